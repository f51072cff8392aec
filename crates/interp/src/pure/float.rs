//! Float arithmetic on fully specified operands.
//!
//! Halves and singles are computed as doubles and rounded again, which is exact for the basic operations
//! because a double has more than twice their precision.

use std::cmp::Ordering;
use std::f64::consts::TAU;

use wavesmith_ir::{Flags, Op, Type};

use super::format::{Format, scale, split};
use super::{MAX_OPERANDS, Pure};
use crate::{Scalar, Tolerance};

/// The error of the hardware's 64-bit approximations, as a power of two of the result.
const DOUBLE_APPROXIMATION_BITS: i32 = 22;

impl Pure<'_> {
    /// `None` if it is not a float operation.
    pub(super) fn float(&self, bits: [u64; MAX_OPERANDS]) -> Option<Scalar> {
        let format = Format::of(self.ty);
        let inputs = &bits[..self.float_operands()?];
        let breaks_promise = |value: f64| {
            self.flags.contains(Flags::NO_NANS) && value.is_nan()
                || self.flags.contains(Flags::NO_INFS) && value.is_infinite()
        };
        if inputs.iter().any(|&input| breaks_promise(format.widen(input))) {
            return Some(self.any());
        }
        let mut result = self.unpromised(bits, inputs);
        if self.flags.contains(Flags::NO_SIGNED_ZEROS) {
            for index in (0..inputs.len()).filter(|&index| self.read(inputs[index]) == 0.0) {
                let mut flipped = bits;
                flipped[index] ^= format.sign();
                result = result.either(self.unpromised(flipped, inputs));
            }
        }
        if matches!(self.op, Op::FCmp(_) | Op::FClass | Op::FrexpExp | Op::FToS | Op::FToU) {
            return Some(result);
        }
        let value = Format::of(self.result).widen(result.bits);
        if value == 0.0 && self.flags.contains(Flags::NO_SIGNED_ZEROS) {
            result.unspecified |= self.result.sign_bit();
        }
        Some(if breaks_promise(value) { self.any() } else { result })
    }

    /// How many leading operands are floats, if it is a float operation.
    fn float_operands(&self) -> Option<usize> {
        use Op::*;
        Some(match self.op {
            SToF | UToF => 0,
            Saturate | Canonicalize | Sqrt | Floor | Ceil | FTrunc | RoundEven | Round | Fract | Ldexp
            | FrexpMant | FrexpExp | Exp2 | Exp | Exp10 | Log2 | Log | Log10 | FClass | FConvert | FToS
            | FToU | Rcp | Rsq | NativeSqrt | NativeExp2 | NativeLog2 | SinTurns | CosTurns | TrigPreop => 1,
            FAdd | FSub | FMul | FDiv | FRem | FMin | FMax | FMinimum | FMaximum | FCmp(_) | FMulLegacy => 2,
            Fma | FMulAdd | FMed3 | FMad | FmaLegacy | DivFmas | DivFixup | CubeId | CubeSc | CubeTc
            | CubeMa => 3,
            _ => return None,
        })
    }

    /// The result without regard to the flags that promise something of the operands.
    fn unpromised(&self, bits: [u64; MAX_OPERANDS], inputs: &[u64]) -> Scalar {
        let format = Format::of(self.ty);
        let has_signalling = inputs.iter().any(|&input| format.is_signalling(input));
        let has_denormal = inputs.iter().any(|&input| format.is_denormal(input));
        let picks = matches!(self.op, Op::FMin | Op::FMax | Op::FMed3 | Op::Saturate);
        if picks && has_signalling {
            return self.any();
        }
        let mut result = self.computed(bits, has_denormal);
        // These hand an operand on, which some processors do without flushing it.
        let hands_on = picks || matches!(self.op, Op::FMinimum | Op::FMaximum | Op::FRem);
        if hands_on && has_denormal && self.flushes(self.ty) {
            result = self.any();
        }
        let surely_quiets = self.op == Op::Canonicalize && self.attributes.ieee;
        if result.tolerance == Tolerance::Nan && has_signalling && !surely_quiets {
            result = Format::of(self.result).nan(false);
        }
        result
    }

    fn computed(&self, bits: [u64; MAX_OPERANDS], has_denormal: bool) -> Scalar {
        let format = Format::of(self.ty);
        let [a, b, c] = [bits[0], bits[1], bits[2]].map(|bits| self.read(bits));
        let value = match self.op {
            Op::FAdd => return self.regrouped(a + b, a + b - a == b && a + b - b == a),
            Op::FSub => return self.regrouped(a - b, a - (a - b) == b && a - b + b == a),
            Op::FMul => return self.product(a, b),
            Op::FDiv => return self.quotient(a, b, has_denormal),
            Op::FRem if self.flags.intersects(Flags::APPROXIMATE | Flags::RECIPROCAL) => return self.any(),
            Op::FRem => a % b,
            Op::Fma => self.fused(a, b, c),
            Op::FMulAdd => return self.fused_or_not(a, b, c),
            Op::FMad => return self.rounded_twice(bits),
            Op::FMulLegacy if a == 0.0 || b == 0.0 => return either_zero(self.ty),
            Op::FMulLegacy => a * b,
            Op::FmaLegacy if (a == 0.0 || b == 0.0) && c == 0.0 => return either_zero(self.ty),
            Op::FmaLegacy if a == 0.0 || b == 0.0 => c,
            Op::FmaLegacy => self.fused(a, b, c),
            Op::FMin | Op::FMax if a == 0.0 && b == 0.0 => return self.write(a).either(self.write(b)),
            Op::FMin => a.min(b),
            Op::FMax => a.max(b),
            Op::FMinimum | Op::FMaximum if a.is_nan() || b.is_nan() => f64::NAN,
            Op::FMinimum => std::cmp::min_by(a, b, f64::total_cmp),
            Op::FMaximum => std::cmp::max_by(a, b, f64::total_cmp),
            Op::FMed3 => return self.median([a, b, c]),
            Op::Saturate if a == 0.0 => return self.write(a).either(Scalar::exact(0)),
            Op::Saturate if a.is_nan() => 0.0,
            Op::Saturate => a.clamp(0.0, 1.0),
            Op::Canonicalize | Op::FConvert => a,
            Op::Sqrt => return self.root(a, has_denormal),
            Op::Floor => a.floor(),
            Op::Ceil => a.ceil(),
            Op::FTrunc => a.trunc(),
            Op::RoundEven => a.round_ties_even(),
            Op::Round => a.round(),
            Op::Fract if !a.is_finite() => f64::NAN,
            Op::Fract => (a - a.floor()).min(format.widen(format.narrow(1.0) - 1)),
            Op::Ldexp => scale(a, bits[1] as i32),
            Op::FrexpMant | Op::FrexpExp if has_denormal && self.flushes(self.ty) => return self.any(),
            Op::FrexpMant => split(a).0,
            Op::FrexpExp => return (split(a).1 as u32).into(),
            Op::FCmp(cond) => return (cond as u8 & outcome(a, b) != 0).into(),
            Op::FClass => return (bits[1] >> class(format, bits[0]) & 1 != 0).into(),
            Op::FToS | Op::FToU => return self.to_integer(a),
            Op::SToF => self.rounded_integer(self.ty.signed(bits[0]).into()),
            Op::UToF => self.rounded_integer(bits[0].into()),
            Op::CubeId | Op::CubeSc | Op::CubeTc | Op::CubeMa => return self.cube([a, b, c], has_denormal),
            Op::DivFmas | Op::DivFixup | Op::TrigPreop => return self.division_step(bits),
            _ => return self.transcendental(a, has_denormal),
        };
        self.write(value)
    }

    pub(super) fn read(&self, bits: u64) -> f64 {
        let format = Format::of(self.ty);
        format.widen(if self.attributes.denormals(self.ty).flushes_inputs() {
            format.flushed(bits)
        } else {
            bits
        })
    }

    pub(super) fn write(&self, value: f64) -> Scalar {
        let format = Format::of(self.result);
        if value.is_nan() {
            return format.nan(true);
        }
        let bits = format.narrow(value);
        if !self.attributes.denormals(self.result).flushes_outputs() {
            return Scalar::exact(bits);
        }
        // Whether a value is flushed before or after it is rounded is open.
        let is_borderline = format.magnitude(bits) == format.least_normal()
            && (self.result == Type::B64 || value.abs() < format.widen(format.least_normal()));
        Scalar::partial(format.flushed(bits), if is_borderline { format.least_normal() } else { 0 })
    }

    pub(super) fn fused(&self, a: f64, b: f64, c: f64) -> f64 {
        if self.ty == Type::B32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) }
    }

    /// Regrouping is taken to be harmless only where nothing is rounded.
    fn regrouped(&self, value: f64, is_exact_double: bool) -> Scalar {
        let result = self.write(value);
        let is_exact = || is_exact_double && self.read(result.bits) == value;
        if self.flags.contains(Flags::REASSOCIATE) && !is_exact() { self.any() } else { result }
    }

    fn product(&self, a: f64, b: f64) -> Scalar {
        let value = a * b;
        if !self.flags.intersects(Flags::CONTRACT | Flags::REASSOCIATE) {
            return self.write(value);
        }
        let is_exact_double = a == 0.0 || b == 0.0 || value.abs() > 1e-270 && a.mul_add(b, -value) == 0.0;
        let mut result = self.regrouped(value, is_exact_double);
        if result.unspecified == 0 && !(is_exact_double && self.read(result.bits) == value) {
            result.tolerance = Tolerance::Fusable;
        }
        result
    }

    fn fused_or_not(&self, a: f64, b: f64, c: f64) -> Scalar {
        let (format, product) = (Format::of(self.ty), self.write(a * b));
        let [fused, apart] = [self.fused(a, b, c), self.read(product.bits) + c].map(|sum| self.write(sum));
        match u8::try_from(format.distance(fused.bits, apart.bits)) {
            _ if product.unspecified != 0 && product.tolerance != Tolerance::Nan => self.any(),
            Ok(ulps @ 1..) if fused.unspecified | apart.unspecified == 0 => {
                Scalar::near(self.ty, fused.bits, Tolerance::Ulps(ulps))
            }
            _ => fused.either(apart),
        }
    }

    fn rounded_twice(&self, bits: [u64; MAX_OPERANDS]) -> Scalar {
        let format = Format::of(self.ty);
        let [a, b, c] = [bits[0], bits[1], bits[2]].map(|bits| format.widen(bits));
        let product = format.widen(format.narrow(a * b));
        let is_tiny = |value: f64| value != 0.0 && value.abs() < format.widen(format.least_normal());
        // Processors without the instruction follow the function's mode instead of always flushing.
        if [a, b, c, a * b, product + c].into_iter().any(is_tiny) {
            self.any()
        } else {
            self.write(product + c)
        }
    }

    fn quotient(&self, a: f64, b: f64, has_denormal: bool) -> Scalar {
        let format = Format::of(self.ty);
        if self.flags.intersects(Flags::RECIPROCAL | Flags::APPROXIMATE) {
            let reciprocal = format.narrow(1.0 / b);
            let is_moderate = (2..2 * format.bias() - 1).contains(&format.biased_exponent(reciprocal));
            return if is_moderate { self.approximately(a / b, 3, has_denormal) } else { self.any() };
        }
        self.within(a / b, if self.is_relaxed() { 3 } else { 0 })
    }

    fn root(&self, value: f64, has_denormal: bool) -> Scalar {
        if self.flags.contains(Flags::APPROXIMATE) {
            return self.approximately(value.sqrt(), 1, has_denormal);
        }
        self.within(value.sqrt(), if self.is_relaxed() { 2 } else { 0 })
    }

    fn is_relaxed(&self) -> bool {
        self.flags.contains(Flags::RELAXED) && self.ty == Type::B32
    }

    fn transcendental(&self, a: f64, has_denormal: bool) -> Scalar {
        let value = match self.op {
            Op::Exp2 | Op::NativeExp2 => a.exp2(),
            Op::Exp => a.exp(),
            Op::Exp10 => 10f64.powf(a),
            Op::Log2 | Op::NativeLog2 => a.log2(),
            Op::Log => a.ln(),
            Op::Log10 => a.log10(),
            Op::Rcp => 1.0 / a,
            Op::Rsq => 1.0 / a.sqrt(),
            Op::NativeSqrt => a.sqrt(),
            _ if a.is_nan() || a.abs() > 256.0 => return self.any(),
            _ => {
                let angle = TAU * (a - a.round());
                let value = if self.op == Op::SinTurns { angle.sin() } else { angle.cos() };
                let power = if self.ty == Type::B16 { 9 } else { 20 };
                return Scalar::near(self.ty, Format::of(self.ty).narrow(value), Tolerance::Absolute(power));
            }
        };
        match self.op {
            Op::Rcp | Op::Rsq | Op::NativeSqrt | Op::NativeExp2 | Op::NativeLog2 => {
                self.approximately(value, 1, has_denormal)
            }
            _ if !self.flags.contains(Flags::APPROXIMATE) => self.within(value, 3),
            // The operand is scaled first, and the error of that grows with it.
            Op::Exp | Op::Exp10 if a.abs() > 16.0 => self.any(),
            Op::Exp | Op::Exp10 => self.approximately(value, 4 + 8 * a.abs().ceil() as u8, has_denormal),
            _ => self.approximately(value, 3, has_denormal),
        }
    }

    /// As `within`, for a result that comes straight from one of the hardware's approximations.
    fn approximately(&self, value: f64, ulps: u8, has_denormal: bool) -> Scalar {
        let format = Format::of(self.ty);
        let is_tiny = value != 0.0 && value.abs() < 2.0 * format.widen(format.least_normal());
        match self.ty {
            Type::B32 if has_denormal || is_tiny => self.any(),
            Type::B64 => {
                let error = value.abs() * 0.5f64.powi(DOUBLE_APPROXIMATION_BITS);
                match u8::try_from(-split(error).1) {
                    Ok(power) if error.is_normal() => {
                        Scalar::near(self.ty, value.to_bits(), Tolerance::Absolute(power))
                    }
                    _ => self.any(),
                }
            }
            _ => self.within(value, ulps),
        }
    }

    fn within(&self, value: f64, ulps: u8) -> Scalar {
        let (format, nearest) = (Format::of(self.result), self.write(value));
        if ulps == 0 || value.is_nan() {
            return nearest;
        }
        let from_flushing = format.magnitude(format.narrow(value)).abs_diff(format.least_normal());
        if self.flushes(self.result) && from_flushing <= ulps.into() {
            return self.any();
        }
        Scalar::near(self.result, nearest.bits, Tolerance::Ulps(ulps))
    }

    fn median(&self, mut values: [f64; 3]) -> Scalar {
        if values.iter().any(|value| value.is_nan()) {
            return self.any();
        }
        values.sort_by(f64::total_cmp);
        if values[1] == 0.0 { either_zero(self.ty) } else { self.write(values[1]) }
    }

    fn to_integer(self, value: f64) -> Scalar {
        let mask = self.result.mask();
        let lowest = if self.op == Op::FToS { -i128::from(self.result.sign_bit()) } else { 0 };
        let whole = value as i128;
        let clamped = whole.clamp(lowest, lowest + i128::from(mask));
        if self.result != Type::B32 && (value.is_nan() || whole != clamped) {
            return self.any();
        }
        Scalar::exact(clamped as u64 & mask)
    }

    /// Going through a double would round a 64-bit integer twice.
    fn rounded_integer(&self, value: i128) -> f64 {
        if self.result == Type::B32 { (value as f32).into() } else { value as f64 }
    }

    fn cube(&self, [x, y, z]: [f64; 3], has_denormal: bool) -> Scalar {
        if has_denormal || [x, y, z].iter().any(|value| value.is_nan()) {
            return self.any();
        }
        let (axis, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
            (2.0, z, if z < 0.0 { -x } else { x }, -y)
        } else if y.abs() >= x.abs() {
            (1.0, y, x, if y < 0.0 { -z } else { z })
        } else {
            (0.0, x, if x < 0.0 { z } else { -z }, -y)
        };
        self.write(match self.op {
            Op::CubeId => 2.0 * axis + f64::from(major < 0.0),
            Op::CubeSc => s,
            Op::CubeTc => t,
            _ => 2.0 * major,
        })
    }
}

fn either_zero(ty: Type) -> Scalar {
    Scalar::partial(0, ty.sign_bit())
}

/// Numbered as in `FloatCond`.
fn outcome(a: f64, b: f64) -> u8 {
    match a.partial_cmp(&b) {
        Some(Ordering::Less) => 1,
        Some(Ordering::Equal) => 2,
        Some(Ordering::Greater) => 4,
        None => 8,
    }
}

/// Numbered as in `Op::FClass`.
fn class(format: Format, bits: u64) -> u32 {
    if format.is_nan(bits) {
        return u32::from(!format.is_signalling(bits));
    }
    let bounds = [1, format.least_normal(), format.infinity()];
    let rank = bounds.iter().filter(|&&bound| format.magnitude(bits) >= bound).count() as u32;
    if bits & format.sign() == 0 { 6 + rank } else { 5 - rank }
}
