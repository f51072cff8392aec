//! Evaluates pure operations on constants.
//!
//! Results are exact, and approximations give the nearest value. Whatever is unspecified, or differs between
//! processors, is left for the hardware to decide.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::op::{IntCond, Space};
use crate::{Attributes, Denormals, Op, Type};

/// The result of a pure operation with one result, if it is sure. `arg_type` is that of the first operand.
pub fn evaluate(
    op: Op,
    arg_type: Type,
    result_type: Type,
    args: &[u64],
    attributes: &Attributes,
) -> Option<u64> {
    let arg = |index: usize| args.get(index).copied().unwrap_or(0);
    let operands = [*args.first()?, arg(1), arg(2)];
    let bits = match op {
        Op::Packed(packed) => {
            let half = |shift: u32| {
                let mut halves = operands.map(|bits| bits >> shift & 0xffff);
                if packed.scalar().is_shift() {
                    halves[1] %= 16;
                }
                Some(evaluate(packed.scalar(), Type::B16, Type::B16, &halves, attributes)? << shift)
            };
            half(0)? | half(16)?
        }
        Op::SToF => {
            from_integer(arg_type.signed(operands[0]).into(), result_type, rounding(result_type, attributes))?
        }
        Op::UToF => from_integer(operands[0].into(), result_type, rounding(result_type, attributes))?,
        _ => integer(op, arg_type, operands).or_else(|| match arg_type {
            Type::B16 => float::<Half>(op, arg_type, result_type, operands, attributes),
            Type::B32 => float::<Single>(op, arg_type, result_type, operands, attributes),
            Type::B64 => float::<Double>(op, arg_type, result_type, operands, attributes),
            Type::Bool | Type::B8 => None,
        })?,
    };
    Some(bits & result_type.mask())
}

/// The float of type `ty` that is nearest to `value`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    convert(Double::from_bits(value.to_bits().into()), ty, Round::NearestTiesToEven)
}

/// The value of a float of type `ty`.
pub fn float_value(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::B64 => f64::from_bits(bits),
        Type::B32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(convert(Half::from_bits(bits.into()), Type::B64, Round::NearestTiesToEven)),
    }
}

/// Whether arithmetic of this width reads and writes denormals as zero.
pub fn flushes(ty: Type, attributes: &Attributes) -> bool {
    attributes.denormals(ty) == Denormals::Flush
}

/// Whether it does neither.
pub fn keeps_denormals(ty: Type, attributes: &Attributes) -> bool {
    attributes.denormals(ty) == Denormals::Preserve
}

/// Compares two integers of type `ty`.
pub fn compare(cond: IntCond, ty: Type, a: u64, b: u64) -> bool {
    let order = if cond.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
    match cond {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::Ult | IntCond::Slt => order.is_lt(),
        IntCond::Ule | IntCond::Sle => order.is_le(),
        IntCond::Ugt | IntCond::Sgt => order.is_gt(),
        IntCond::Uge | IntCond::Sge => order.is_ge(),
    }
}

/// The part of `evaluate` that no float mode affects. The result may have bits above its width.
pub fn integer(op: Op, ty: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    use Op::*;
    let (width, sign) = (ty.bits(), ty.sign_bit());
    let (x, y) = (i128::from(ty.signed(a)), i128::from(ty.signed(b)));
    let saturate = |sum: i128| sum.clamp(-i128::from(sign), i128::from(sign) - 1) as u64;
    let amount = || (width >= 32 || b < width.into()).then(|| b as u32 % width);
    let divisor = || (y != 0 && (a != sign || y != -1)).then_some(y);
    let leading_zeros = |bits: u64| if bits == 0 { u64::MAX } else { (width - 1 - bits.ilog2()).into() };
    let unsigned_24 = || (a & 0xff_ffff) * (b & 0xff_ffff);
    let signed_24 = || ((a as i64) << 40 >> 40) * ((b as i64) << 40 >> 40);
    Some(match op {
        IAdd | PtrAdd => a.wrapping_add(b),
        ISub => a.wrapping_sub(b),
        IMul => a.wrapping_mul(b),
        UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        SMulHi => ((x * y) >> width) as u64,
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => (x / divisor()?) as u64,
        SRem => (x % divisor()?) as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << amount()?,
        LShr => a >> amount()?,
        AShr => (x >> amount()?) as u64,
        FunnelShr => ((u128::from(a) << width | u128::from(b)) >> (c as u32 % width)) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => x.min(y) as u64,
        SMax => x.max(y) as u64,
        IAbs => x.unsigned_abs() as u64,
        UAddSat => a.saturating_add(b).min(ty.mask()),
        USubSat => a.saturating_sub(b),
        SAddSat => saturate(x + y),
        SSubSat => saturate(x - y),
        Popcount => a.count_ones().into(),
        LeadingZeros => leading_zeros(a),
        LeadingSigns => leading_zeros(if x < 0 { !a & ty.mask() } else { a }),
        TrailingZeros if a == 0 => u64::MAX,
        TrailingZeros => a.trailing_zeros().into(),
        BitReverse => a.reverse_bits() >> (64 - width),
        ByteSwap => a.swap_bytes() >> (64 - width),
        UBitField => a >> (b % 32) & ((1 << (c % 32)) - 1),
        SBitField if c % 32 == 0 => 0,
        SBitField => (x >> (b % 32) << (128 - c % 32) >> (128 - c % 32)) as u64,
        ICmp(cond) => compare(cond, ty, a, b).into(),
        Select if a != 0 => b,
        Select => c,
        ZExt | Trunc => a,
        SExt => x as u64,
        Concat => a | b << (width % 64),
        High => a >> (width / 2),
        FNeg => a ^ sign,
        FAbs => a & !sign,
        CopySign => a & !sign | b & sign,
        UMul24 => unsigned_24(),
        UMulHi24 => unsigned_24() >> 32,
        SMul24 => signed_24() as u64,
        SMulHi24 => (signed_24() >> 32) as u64,
        ToBFloat if f32::from_bits(a as u32).is_nan() => a >> 16 | 0x40,
        ToBFloat => (a + 0x7fff + (a >> 16 & 1)) >> 16,
        MbcntLo | MbcntHi if a == 0 => b,
        ToFlat(Space::Lds | Space::Private) if a == ty.mask() => 0,
        FromFlat(Space::Lds | Space::Private) if a == 0 => u64::MAX,
        ToFlat(Space::Global | Space::Constant | Space::Flat) => a,
        FromFlat(Space::Global | Space::Constant | Space::Flat) => a,
        _ => return None,
    })
}

trait Format: Float + FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double> {}

impl Format for Half {}
impl Format for Single {}
impl Format for Double {}

fn bits_of(value: impl Float) -> u64 {
    value.to_bits() as u64
}

fn rounding(ty: Type, attributes: &Attributes) -> Round {
    if attributes.rounds_toward_zero(ty) { Round::TowardZero } else { Round::NearestTiesToEven }
}

fn convert<F: Format>(value: F, ty: Type, round: Round) -> u64 {
    match ty {
        Type::B64 => bits_of(FloatConvert::<Double>::convert_r(value, round, &mut false).value),
        Type::B32 => bits_of(FloatConvert::<Single>::convert_r(value, round, &mut false).value),
        _ => bits_of(FloatConvert::<Half>::convert_r(value, round, &mut false).value),
    }
}

fn from_integer(value: i128, ty: Type, round: Round) -> Option<u64> {
    match ty {
        Type::B16 => Some(bits_of(Half::from_i128_r(value, round).value)),
        Type::B32 => Some(bits_of(Single::from_i128_r(value, round).value)),
        Type::B64 => Some(bits_of(Double::from_i128_r(value, round).value)),
        Type::Bool | Type::B8 => None,
    }
}

/// `bits`, or a zero of its sign if it is a denormal and `flushes` holds.
fn flush(bits: u64, ty: Type, flushes: bool) -> u64 {
    let precision = match ty {
        Type::B64 => Double::PRECISION,
        Type::B32 => Single::PRECISION,
        _ => Half::PRECISION,
    };
    let is_tiny = (bits & !ty.sign_bit()) >> (precision - 1) == 0;
    if is_tiny && flushes { bits & ty.sign_bit() } else { bits }
}

fn float<F: Format>(
    op: Op,
    ty: Type,
    result_type: Type,
    raw: [u64; 3],
    attributes: &Attributes,
) -> Option<u64> {
    use Op::*;
    let read = |bits| flush(bits, ty, attributes.denormals(ty).flushes_inputs());
    let write = |bits, ty| flush(bits, ty, attributes.denormals(ty).flushes_outputs());
    let [a, b, c] = raw.map(|bits| F::from_bits(read(bits).into()));
    let unchanged = |index: usize| write(read(raw[index]), ty) == raw[index];
    let one = F::from_u128(1).value;
    let integral = |round| a.round_to_integral(round).value;
    let round = rounding(result_type, attributes);
    let result = match op {
        FCmp(cond) => {
            let outcome = a.partial_cmp(&b).map_or(3, |order| order as i8 + 1);
            return Some(cond as u64 >> outcome & 1);
        }
        FClass => return Some(raw[1] >> class(F::from_bits(raw[0].into())) & 1),
        FConvert => return Some(write(convert(a, result_type, round), result_type)),
        FToS | FToU => return to_integer(a, result_type, op == FToS),
        FAdd => a.add_r(b, round).value,
        FSub => a.sub_r(b, round).value,
        FMulLegacy if a.is_denormal() || b.is_denormal() => return None,
        FMulLegacy if a.is_zero() || b.is_zero() => F::ZERO,
        FMulLegacy => Some(a.mul_r(b, round).value).filter(|product| !product.is_denormal())?,
        FMul => a.mul_r(b, round).value,
        FDiv => a.div_r(b, round).value,
        FRem => a.c_fmod(b).value,
        Fma | FMulAdd => a.mul_add_r(b, c, round).value,
        Canonicalize if a.is_nan() => F::NAN,
        Canonicalize => a,
        Sqrt => F::from_bits(float_bits(ty, float_value(ty, bits_of(a)).sqrt()).into()),
        Floor => integral(self::Round::TowardNegative),
        Ceil => integral(self::Round::TowardPositive),
        FTrunc => integral(self::Round::TowardZero),
        RoundEven => integral(self::Round::NearestTiesToEven),
        Op::Round => integral(self::Round::NearestTiesToAway),
        Fract if a.is_finite() => {
            a.sub_r(integral(self::Round::TowardNegative), round).value.min(one.next_down().value)
        }
        Ldexp => a.scalbn_r((raw[1] as i32).clamp(-4096, 4096), round),
        // Processors differ in whether the rest flush their operands.
        _ if !unchanged(0) => return None,
        FrexpExp | FrexpMant if a.is_finite_non_zero() => {
            let mut exponent = 0;
            let mantissa = a.frexp(&mut exponent);
            return Some(if op == FrexpExp { exponent as u64 } else { bits_of(mantissa) });
        }
        Saturate if a > F::ZERO => a.min(one),
        Saturate if !a.is_neg_zero() && !a.is_signaling() => F::ZERO,
        FMin | FMax | FMinimum | FMaximum if !unchanged(1) || a.is_signaling() || b.is_signaling() => {
            return None;
        }
        FMin | FMax if a.is_nan() => b,
        FMin | FMax if b.is_nan() => a,
        FMin | FMinimum => a.minimum(b),
        FMax | FMaximum => a.maximum(b),
        _ if ty == Type::B64 && !matches!(op, Rcp | Rsq) || a.is_denormal() => return None,
        _ => {
            let nearest = F::from_bits(float_bits(ty, approximation(op, float_value(ty, raw[0]))?).into());
            (!nearest.is_denormal()).then_some(nearest)?
        }
    };
    Some(write(bits_of(if result.is_nan() { F::NAN } else { result }), ty))
}

/// A function that the hardware approximates, with enough precision for 32 bits.
fn approximation(op: Op, x: f64) -> Option<f64> {
    let sine = |turns: f64| {
        let near_zero = turns - (turns * 2.0).round() / 2.0;
        let sign = if (turns * 2.0).round() % 2.0 == 0.0 { 1.0 } else { -1.0 };
        sign * (near_zero * std::f64::consts::TAU).sin() + 0.0
    };
    Some(match op {
        Op::Rcp => x.recip(),
        Op::Rsq => x.sqrt().recip(),
        Op::NativeSqrt => x.sqrt(),
        Op::Exp2 | Op::NativeExp2 => x.exp2(),
        Op::Exp => x.exp(),
        Op::Exp10 => 10f64.powf(x),
        Op::Log2 | Op::NativeLog2 => x.log2(),
        Op::Log => x.ln(),
        Op::Log10 => x.log10(),
        Op::SinTurns if x == 0.0 => x,
        Op::SinTurns if x.abs() <= 256.0 => sine(x),
        Op::CosTurns if x.abs() <= 256.0 => sine(x + 0.25),
        _ => return None,
    })
}

/// The bit of `Op::FClass` that stands for `value`.
fn class(value: impl Float) -> u32 {
    if value.is_nan() {
        return u32::from(!value.is_signaling());
    }
    let magnitude =
        u32::from(!value.is_zero()) + u32::from(value.is_normal()) + 2 * u32::from(value.is_infinite());
    if value.is_negative() { 5 - magnitude } else { 6 + magnitude }
}

fn to_integer(value: impl Float, ty: Type, signed: bool) -> Option<u64> {
    let width = ty.bits();
    let (least, greatest) =
        if signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) };
    let whole = value.to_i128(128).value;
    let is_in_range = !value.is_nan() && (least..=greatest).contains(&whole);
    (is_in_range || ty == Type::B32)
        .then(|| if value.is_nan() { 0 } else { whole.clamp(least, greatest) as u64 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type::{B8, B16, B32, B64, Bool};
    use crate::op::{FloatCond, Packed};

    fn fold(op: Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
        evaluate(op, from, to, args, &Attributes::default())
    }

    fn f(value: f32) -> u64 {
        value.to_bits().into()
    }

    #[test]
    fn integers_keep_their_width() {
        assert_eq!(fold(Op::SAddSat, B8, B8, &[0x90, 0x90]), Some(0x80));
        assert_eq!(fold(Op::SMulHi, B64, B64, &[u64::MAX, 2]), Some(u64::MAX));
        assert_eq!(fold(Op::LeadingZeros, B16, B32, &[0x100]), Some(7));
        assert_eq!(fold(Op::LeadingSigns, B32, B32, &[0xffff_0000]), Some(16));
        assert_eq!(fold(Op::SBitField, B32, B32, &[0x0f00, 8, 4]), Some(0xffff_ffff));
        assert_eq!(fold(Op::SExt, Bool, B16, &[1]), Some(0xffff));
        assert_eq!(fold(Op::Packed(Packed::ISub), B32, B32, &[0x5_0000, 0x1_0001]), Some(0x4_ffff));
    }

    #[test]
    fn unspecified_results_are_left_alone() {
        assert_eq!(fold(Op::UDiv, B32, B32, &[1, 0]), None);
        assert_eq!(fold(Op::SRem, B8, B8, &[0x80, 0xff]), None);
        assert_eq!(fold(Op::Shl, B16, B16, &[1, 16]), None);
        assert_eq!(fold(Op::FToU, B32, B64, &[f(-1.0)]), None);
    }

    #[test]
    fn each_width_rounds_as_its_mode_says() {
        let attributes = Attributes { f32_toward_zero: true, ..Attributes::default() };
        let fold = |op, from, to, args: &[u64]| evaluate(op, from, to, args, &attributes);
        assert_eq!(fold(Op::UToF, B32, B32, &[u32::MAX.into()]), Some(0x4f7f_ffff));
        assert_eq!(fold(Op::SToF, B32, B32, &[0x8000_0001]), Some(0xceff_ffff));
        assert_eq!(fold(Op::Ldexp, B32, B32, &[f(1.0), 200]), Some(f(f32::MAX)));
        assert_eq!(fold(Op::UToF, B32, B16, &[4095]), Some(0x6c00));
    }

    #[test]
    fn floats_round_once() {
        assert_eq!(fold(Op::FConvert, B64, B16, &[0x3ff0_0200_0000_0001]), Some(0x3c01));
        assert_eq!(fold(Op::FToS, B32, B32, &[f(3e20)]), Some(0x7fff_ffff));
        assert_eq!(fold(Op::FToU, B32, B32, &[f(f32::NEG_INFINITY)]), Some(0));
        assert_eq!(fold(Op::Fract, B32, B32, &[f(-1e-20)]), Some(0x3f7f_ffff));
        assert_eq!(fold(Op::FCmp(FloatCond::Ult), B32, Bool, &[f(f32::NAN), 0]), Some(1));
        assert_eq!(fold(Op::FCmp(FloatCond::Olt), B32, Bool, &[f(-1.0), 0]), Some(1));
        assert_eq!(fold(Op::FClass, B32, Bool, &[0x8000_0001, 1 << 4]), Some(1));
        assert_eq!(fold(Op::CosTurns, B32, B32, &[f(0.5)]), Some(f(-1.0)));
    }

    #[test]
    fn denormal_modes_are_honoured() {
        let flushing = Attributes { f32_denormals: Denormals::Flush, ..Attributes::default() };
        let tiny = [f(f32::MIN_POSITIVE), f(-0.5)];
        assert_eq!(fold(Op::FMul, B32, B32, &tiny), Some(0x8040_0000));
        assert_eq!(evaluate(Op::FMul, B32, B32, &tiny, &flushing), Some(0x8000_0000));
        assert_eq!(evaluate(Op::FNeg, B32, B32, &[1], &flushing), Some(0x8000_0001));
    }
}
