//! Float operations and conversions that the IR lacks. A `bfloat` is computed as a `float`, and rounded back.

use smallvec::SmallVec;
use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Builder, Flags, Op, Type, Value};

use super::bits::{self, concat, sign_extend};
use super::int::{Int, select};
use super::{Parts, single};
use crate::types::Scalar;

/// The nearest constant of an IR float type.
pub fn constant(b: &mut Builder, ty: Type, value: f64) -> Value {
    let bits = match ty {
        Type::B64 => value.to_bits(),
        Type::B32 => (value as f32).to_bits().into(),
        _ => ::half::f16::from_f32(value as f32).to_bits().into(),
    };
    b.constant(ty, bits)
}

/// `value op constant`
pub fn with_constant(b: &mut Builder, op: Op, value: Value, number: f64) -> Value {
    let number = constant(b, b.ty(value), number);
    b.op(op, &[value, number])
}

pub fn compare_with(b: &mut Builder, cond: FloatCond, value: Value, number: f64) -> Value {
    with_constant(b, Op::FCmp(cond), value, number)
}

/// The value in a type that the IR computes with.
pub fn promote(b: &mut Builder, ty: Scalar, value: Value) -> Value {
    if ty != Scalar::BFloat {
        return value;
    }
    let zero = b.constant(Type::B16, 0);
    concat(b, zero, value)
}

/// Undoes `promote`, rounding to nearest even.
pub fn demote(b: &mut Builder, ty: Scalar, value: Value) -> Value {
    if ty != Scalar::BFloat {
        return value;
    }
    b.typed(Op::ToBFloat, Type::B16, &[value])
}

/// An IR operation whose operands and result all have the type `ty`.
pub fn apply(b: &mut Builder, ty: Scalar, op: Op, flags: Flags, args: &[Value]) -> Value {
    if ty != Scalar::BFloat || matches!(op, Op::FNeg | Op::FAbs | Op::CopySign) {
        return b.inst(op, flags, args, &[ty.part_type()]).at(0);
    }
    let args: SmallVec<[Value; 4]> = args.iter().map(|&arg| promote(b, ty, arg)).collect();
    if op == Op::Fma && !flags.contains(Flags::APPROXIMATE) {
        return fused_bfloat(b, [args[0], args[1], args[2]]);
    }
    let result = b.flagged(op, flags, &args);
    demote(b, ty, result)
}

/// A product can be a tie that an addend of any smallness breaks, so the sum is rounded to odd (Knuth's two-sum).
fn fused_bfloat(b: &mut Builder, args: [Value; 3]) -> Value {
    let [x, y, addend] = args.map(|arg| widen(b, arg, Type::B64));
    let product = b.op(Op::FMul, &[x, y]);
    let sum = b.op(Op::FAdd, &[product, addend]);
    let addend_kept = b.op(Op::FSub, &[sum, product]);
    let product_kept = b.op(Op::FSub, &[sum, addend_kept]);
    let lost = [[product, product_kept], [addend, addend_kept]].map(|terms| b.op(Op::FSub, &terms));
    let error = b.op(Op::FAdd, &lost);
    // Its sign says whether the exact sum is nearer to zero.
    let outward = b.op(Op::FMul, &[error, sum]);
    let [grew, inexact] = [FloatCond::Olt, FloatCond::One].map(|cond| compare_with(b, cond, outward, 0.0));
    let odd = made_odd(b, sum, grew, inexact);
    convert(b, Flags::empty(), Scalar::Double, Scalar::BFloat, odd)
}

pub fn convert(b: &mut Builder, flags: Flags, from: Scalar, to: Scalar, value: Value) -> Value {
    let value = promote(b, from, value);
    let ty = if to == Scalar::BFloat { Type::B32 } else { to.part_type() };
    let mut result =
        if b.ty(value) == ty { value } else { b.inst(Op::FConvert, flags, &[value], &[ty]).at(0) };
    if (from, to) == (Scalar::Double, Scalar::BFloat) {
        result = round_to_odd(b, value, result);
    }
    demote(b, to, result)
}

/// Turns the nearest float to a double into its odd neighbour if it is inexact, so that it can be rounded again.
fn round_to_odd(b: &mut Builder, exact: Value, nearest: Value) -> Value {
    let widened = b.typed(Op::FConvert, Type::B64, &[nearest]);
    let [exact, widened] = [exact, widened].map(|value| b.op(Op::FAbs, &[value]));
    let [grew, inexact] = [FloatCond::Ogt, FloatCond::One].map(|cond| b.fcmp(cond, widened, exact));
    made_odd(b, nearest, grew, inexact)
}

fn made_odd(b: &mut Builder, nearest: Value, grew: Value, inexact: Value) -> Value {
    let step = b.typed(Op::SExt, b.ty(nearest), &[grew]);
    let truncated = b.op(Op::IAdd, &[nearest, step]);
    let sticky = b.typed(Op::ZExt, b.ty(nearest), &[inexact]);
    b.op(Op::Or, &[truncated, sticky])
}

pub fn from_int(b: &mut Builder, from: Int, signed: bool, to: Scalar, value: &[Value]) -> Value {
    let op = if signed { Op::SToF } else { Op::UToF };
    let result = match to {
        Scalar::BFloat if from.0 > 24 => from_long_int(b, from, signed, value, Int(24), Type::B32),
        // Every integer that a half can hold is exact as a float.
        _ if from.is_wide() => from_long_int(b, from, signed, value, Int(64), to.part_type().max(Type::B32)),
        _ => {
            let filled = if signed { sign_extend(b, value[0], from.0) } else { value[0] };
            let filled = if from.0 == 1 { bits::resize(b, filled, Type::B32, signed) } else { filled };
            b.typed(op, if to == Scalar::BFloat { Type::B32 } else { to.part_type() }, &[filled])
        }
    };
    if to == Scalar::Half && b.ty(result) != Type::B16 {
        return b.typed(Op::FConvert, Type::B16, &[result]);
    }
    demote(b, to, result)
}

/// Converts the `kept` leading bits, with the lowest of them set if any below is, and scales the result.
fn from_long_int(b: &mut Builder, from: Int, signed: bool, value: &[Value], kept: Int, to: Type) -> Value {
    let negative = if signed { from.is_negative(b, value) } else { b.bool(false) };
    let magnitude = if signed { from.negate_if(b, negative, value) } else { value.into() };
    let zeros = from.count(b, Op::LeadingZeros, &magnitude, true);
    let most = b.u32(from.0 - kept.0);
    let dropped = b.op(Op::USubSat, &[most, zeros]);
    let amount = Int(32).resize(b, &[dropped], from, false);
    let leading = from.op(b, Op::LShr, &magnitude, &amount);
    let restored = from.op(b, Op::Shl, &leading, &amount);
    let inexact = from.compare(b, IntCond::Ne, &restored, &magnitude);
    let leading = from.resize(b, &leading, kept, false)[0];
    let sticky = bits::resize(b, inexact, kept.part_type(), false);
    let leading = b.op(Op::Or, &[leading, sticky]);
    let converted = b.typed(Op::UToF, to, &[leading]);
    let scaled = b.op(Op::Ldexp, &[converted, dropped]);
    let negated = b.op(Op::FNeg, &[scaled]);
    b.select(negative, negated, scaled)
}

pub fn to_int(b: &mut Builder, from: Scalar, to: Int, signed: bool, value: Value) -> Parts {
    let value = promote(b, from, value);
    if !to.is_wide() {
        let ty = if to.is_native() { to.part_type() } else { to.part_type().max(Type::B32) };
        let converted = b.typed(if signed { Op::FToS } else { Op::FToU }, ty, &[value]);
        return Int(ty.bits()).resize(b, &[converted], to, false);
    }
    let value = widen(b, value, Type::B64);
    let mut rest = b.op(Op::FAbs, &[value]);
    let mut limbs = Parts::new();
    for index in (0..to.part_count() as i32).rev() {
        let [down, up] = [-64 * index, 64 * index].map(|exponent| b.u32(exponent as u32));
        let scaled = b.op(Op::Ldexp, &[rest, down]);
        let digit = b.op(Op::FTrunc, &[scaled]);
        limbs.insert(0, b.typed(Op::FToU, Type::B64, &[digit]));
        let taken = b.op(Op::Ldexp, &[digit, up]);
        rest = b.op(Op::FSub, &[rest, taken]);
    }
    let limbs = to.masked(b, limbs);
    if !signed {
        return limbs;
    }
    let zero = constant(b, Type::B64, 0.0);
    let negative = b.fcmp(FloatCond::Olt, value, zero);
    to.negate_if(b, negative, &limbs)
}

/// `llvm.fptosi.sat` or `llvm.fptoui.sat`.
pub fn to_int_saturating(b: &mut Builder, from: Scalar, to: Int, signed: bool, value: Value) -> Parts {
    if to.0 == 32 {
        return to_int(b, from, to, signed, value);
    }
    let value = promote(b, from, value);
    let value = widen(b, value, Type::B32);
    let ty = b.ty(value);
    let mut result =
        to_int(b, if ty == Type::B64 { Scalar::Double } else { Scalar::Float }, to, signed, value);
    let end = 2f64.powi((to.0 - u32::from(signed)) as i32);
    for (cond, bound, greatest) in
        [(FloatCond::Oge, end, true), (FloatCond::Ole, if signed { -end } else { 0.0 }, false)]
    {
        let bound = constant(b, ty, bound);
        let (beyond, extreme) = (b.fcmp(cond, value, bound), to.extreme(b, signed, greatest));
        result = select(b, beyond, &extreme, &result);
    }
    let (is_nan, zero) = (b.fcmp(FloatCond::Uno, value, value), to.constant(b, 0));
    select(b, is_nan, &zero, &result)
}

/// Converts to `ty` if that is wider.
pub fn widen(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.ty(value) < ty { b.typed(Op::FConvert, ty, &[value]) } else { value }
}

/// `llvm.minimumnum` or `llvm.maximumnum`: as `FMin` or `FMax`, but also for signalling NaNs and signed zeros.
pub fn min_max_number(b: &mut Builder, op: Op, flags: Flags, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|value| b.op(Op::Canonicalize, &[value]));
    let result = b.flagged(op, flags, &[x, y]);
    if flags.contains(Flags::NO_SIGNED_ZEROS) {
        return result;
    }
    let equal = b.fcmp(FloatCond::Oeq, x, y);
    let merged = b.op(if op == Op::FMin { Op::Or } else { Op::And }, &[x, y]);
    b.select(equal, merged, result)
}

/// `SinTurns` or `CosTurns` of `x * scale` turns. The product of halves would lose the angle's low bits.
pub fn trigonometric(b: &mut Builder, op: Op, flags: Flags, x: Value, scale: f64) -> Value {
    let ty = b.ty(x);
    let x = if flags.contains(Flags::APPROXIMATE) { x } else { widen(b, x, Type::B32) };
    let scale = constant(b, b.ty(x), scale);
    let turns = b.flagged(Op::FMul, flags, &[x, scale]);
    let result = b.flagged(op, flags, &[turns]);
    if b.ty(result) == ty { result } else { b.typed(Op::FConvert, ty, &[result]) }
}

/// The fraction that `llvm.modf` gives: it has the sign of `x`, and is zero for an infinity.
pub fn signed_fraction(b: &mut Builder, x: Value) -> Value {
    let (magnitude, zero) = (b.op(Op::FAbs, &[x]), b.constant(b.ty(x), 0));
    let is_infinite = compare_with(b, FloatCond::Oeq, magnitude, f64::INFINITY);
    let fraction = b.op(Op::Fract, &[magnitude]);
    let fraction = b.select(is_infinite, zero, fraction);
    b.op(Op::CopySign, &[fraction, x])
}

/// Runs `compute` on promoted operands, and rounds its result back.
pub fn promoted(
    b: &mut Builder,
    ty: Scalar,
    args: &[Parts],
    compute: &dyn Fn(&mut Builder, &[Value]) -> Value,
) -> Parts {
    let args: Parts = args.iter().map(|arg| promote(b, ty, arg[0])).collect();
    let result = compute(b, &args);
    single(demote(b, ty, result))
}
