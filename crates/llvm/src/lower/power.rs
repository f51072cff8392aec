//! `llvm.pow` and `llvm.powi`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Builder, Flags, Op, Type, Value};

use super::bits::resize;
use super::float::{self, compare_with, with_constant};
use super::int::Int;
use super::{Parts, do_while};

/// The classes of `Op::FClass` that are positive and finite.
const POSITIVE_FINITE: u32 = 0b01_1000_0000;
/// With an exponent past this, every power of a single other than 1 has overflowed or vanished.
const EXPONENT_LIMIT: f32 = (1u64 << 40) as f32;
/// A power of two past which every single has.
const SCALE_LIMIT: f32 = 256.0;

/// C's `pow`, for halves and singles. `is_precise` asks for all the bits of a single.
pub fn real(b: &mut Builder, flags: Flags, is_precise: bool, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let [x, y] = [x, y].map(|value| float::widen(b, value, Type::B32));
    let base = b.op(Op::FAbs, &[x]);
    // No half is a denormal single.
    let precision =
        if ty == Type::B16 || is_precise { Flags::APPROXIMATE } else { flags & Flags::APPROXIMATE };
    // Zero times anything is zero here, so `x^0` and `1^y` are always 1.
    let logarithm = b.flagged(Op::Log2, precision, &[base]);
    let product = b.op(Op::FMulLegacy, &[y, logarithm]);
    let mut magnitude = b.flagged(Op::Exp2, precision, &[product]);
    if is_precise {
        // Unlike a class test, a compare takes a denormal as the mode has it.
        let (zero, classes) = (b.f32(0.0), b.u32(POSITIVE_FINITE));
        let tests = [b.op(Op::FClass, &[base, classes]), b.fcmp(FloatCond::Ogt, base, zero)];
        let conditions = [b.op(Op::And, &tests), b.fcmp(FloatCond::Ord, y, y)];
        let (is_ordinary, precise) = (b.op(Op::And, &conditions), precise_power(b, base, y));
        magnitude = b.select(is_ordinary, precise, magnitude);
    }
    let result = with_sign(b, flags, magnitude, x, y);
    if ty == Type::B32 { result } else { b.typed(Op::FConvert, ty, &[result]) }
}

/// An odd exponent keeps the sign of the base. A negative finite base has only whole powers.
fn with_sign(b: &mut Builder, flags: Flags, magnitude: Value, x: Value, y: Value) -> Value {
    let half = with_constant(b, Op::FMul, y, 0.5);
    let [is_whole, is_even] = [y, half].map(|value| {
        let whole = b.op(Op::FTrunc, &[value]);
        b.fcmp(FloatCond::Oeq, whole, value)
    });
    let is_not_even = b.not(is_even);
    let (is_odd, signed) = (b.op(Op::And, &[is_whole, is_not_even]), b.op(Op::CopySign, &[magnitude, x]));
    let result = b.select(is_odd, signed, magnitude);
    if flags.contains(Flags::NO_NANS) {
        return result;
    }
    let bounds = [(FloatCond::Uge, 0.0), (FloatCond::Oeq, f64::NEG_INFINITY)];
    let exists = bounds.into_iter().fold(is_whole, |exists, (cond, bound)| {
        let holds = compare_with(b, cond, x, bound);
        b.op(Op::Or, &[exists, holds])
    });
    let nan = b.f32(f32::NAN);
    b.select(exists, result, nan)
}

/// For a positive finite base. The whole part of `y * log2(x)` is applied exactly.
fn precise_power(b: &mut Builder, x: Value, y: Value) -> Value {
    let clamp = |b: &mut Builder, value, limit: f32| {
        let args = [value, b.f32(-limit), b.f32(limit)];
        b.op(Op::FMed3, &args)
    };
    let ([head, tail], y) = (long_log2(b, x), clamp(b, y, EXPONENT_LIMIT));
    let exponent = b.op(Op::FMul, &[y, head]);
    let nearest = b.op(Op::RoundEven, &[exponent]);
    let whole = clamp(b, nearest, SCALE_LIMIT);
    let start = b.op(Op::FNeg, &[whole]);
    let fraction = [head, tail].into_iter().fold(start, |sum, part| b.op(Op::Fma, &[y, part, sum]));
    let terms = [b.op(Op::NativeExp2, &[fraction]), b.typed(Op::FToS, Type::B32, &[whole])];
    b.op(Op::Ldexp, &terms)
}

/// `log2(x)` as the sum of two singles, to about 29 bits: `ln(m) = 2 atanh(s)`, where `s = (m - 1) / (m + 1)`.
fn long_log2(b: &mut Builder, x: Value) -> [Value; 2] {
    let fma = |b: &mut Builder, x, y, z| b.op(Op::Fma, &[x, y, z]);
    let (mantissa, exponent) = (b.op(Op::FrexpMant, &[x]), b.op(Op::FrexpExp, &[x]));
    let is_low = compare_with(b, FloatCond::Olt, mantissa, FRAC_1_SQRT_2);
    let shift = resize(b, is_low, Type::B32, false);
    let (mantissa, exponent) = (b.op(Op::Ldexp, &[mantissa, shift]), b.op(Op::ISub, &[exponent, shift]));

    let [below, above] = [-1.0, 1.0].map(|term| with_constant(b, Op::FAdd, mantissa, term));
    let reciprocal = b.op(Op::Rcp, &[above]);
    let s = b.op(Op::FMul, &[below, reciprocal]);
    // `above` was rounded, but it is `2 + below`, which was not.
    let (minus_s, two) = (b.op(Op::FNeg, &[s]), b.f32(2.0));
    let residual = [two, below].into_iter().fold(below, |rest, part| fma(b, minus_s, part, rest));
    let s_tail = b.op(Op::FMul, &[residual, reciprocal]);

    let (square, last) = (b.op(Op::FMul, &[s, s]), b.f32(1.0 / 11.0));
    let series = [9.0, 7.0, 5.0, 3.0].into_iter().fold(last, |sum, divisor: f32| {
        let coefficient = b.f32(divisor.recip());
        fma(b, sum, square, coefficient)
    });
    let series = fma(b, series, s, s_tail);
    let rest = fma(b, series, square, s_tail);

    let factor = (2.0 * LOG2_E) as f32;
    let (factor, factor_tail) = (b.f32(factor), b.f32((2.0 * LOG2_E - f64::from(factor)) as f32));
    let whole = b.typed(Op::SToF, Type::B32, &[exponent]);
    let head = fma(b, s, factor, whole);
    let taken = b.op(Op::FSub, &[whole, head]);
    let terms = [(s, factor), (s, factor_tail), (rest, factor)];
    [head, terms.into_iter().fold(taken, |sum, (x, y)| fma(b, x, y, sum))]
}

/// `x` to the power of a signed integer, by repeated squaring.
pub fn whole(b: &mut Builder, flags: Flags, x: Value, int: Int, exponent: &[Value]) -> Value {
    let exponent = int.sign_filled(b, exponent)[0];
    let constant = b.func.as_constant(exponent).map(|bits| b.ty(exponent).signed(bits));
    if let Some(power @ 0..) = constant {
        return by_constant(b, flags, x, power.unsigned_abs());
    }
    // The positive power can overflow where its reciprocal does not.
    let (ty, x, flags) = (b.ty(x), float::widen(b, x, Type::B32), flags - Flags::NO_INFS);
    let exponent = resize(b, exponent, b.ty(exponent).max(Type::B32), true);
    let positive = match constant {
        Some(power) => by_constant(b, flags, x, power.unsigned_abs()),
        None => by_variable(b, flags, x, exponent),
    };
    let one = float::constant(b, b.ty(x), 1.0);
    let reciprocal = b.flagged(Op::FDiv, flags, &[one, positive]);
    let is_negative = b.op_imm(Op::ICmp(IntCond::Slt), exponent, 0);
    let result = b.select(is_negative, reciprocal, positive);
    if ty == Type::B16 { b.typed(Op::FConvert, ty, &[result]) } else { result }
}

fn by_constant(b: &mut Builder, flags: Flags, x: Value, exponent: u64) -> Value {
    let Some(highest) = exponent.checked_ilog2() else { return float::constant(b, b.ty(x), 1.0) };
    (0..highest).rev().fold(x, |power, bit| {
        let square = b.flagged(Op::FMul, flags, &[power, power]);
        if exponent >> bit & 1 == 1 { b.flagged(Op::FMul, flags, &[square, x]) } else { square }
    })
}

/// To the power of the exponent's magnitude, a bit of which each trip takes.
fn by_variable(b: &mut Builder, flags: Flags, x: Value, exponent: Value) -> Value {
    let initial = [float::constant(b, b.ty(x), 1.0), x, b.op(Op::IAbs, &[exponent])];
    let state = do_while(b, &initial, &mut |b, state| {
        let (power, factor, bits) = (state[0], state[1], state[2]);
        let (is_set, product) =
            (resize(b, bits, Type::Bool, false), b.flagged(Op::FMul, flags, &[power, factor]));
        let next = [
            b.select(is_set, product, power),
            b.flagged(Op::FMul, flags, &[factor, factor]),
            b.op_imm(Op::LShr, bits, 1),
        ];
        (Parts::from_slice(&next), b.op_imm(Op::ICmp(IntCond::Ne), next[2], 0))
    });
    state[0]
}
