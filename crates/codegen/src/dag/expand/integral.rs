//! The whole and the fractional part of floats, where an instruction is missing or faulty.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Flags, Op, Type, fold};

use crate::dag::{Dag, Node};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BITS: u32 = u64::BITS - 1 - FRACTION_BITS;
const BIAS: u64 = f64::MAX_EXP as u64 - 1;

impl Dag {
    /// `FTrunc`, `Floor`, `Ceil` or `RoundEven` of a double.
    pub(super) fn integral_double(&mut self, op: Op, x: Node) -> Node {
        if self.attributes.dynamic_rounding || self.attributes.rounds_toward_zero(Type::B64) {
            return self.integral_in_any_mode(op, x);
        }
        if matches!(op, Op::Floor | Op::Ceil) {
            // The fraction of a negative number is rounded, in a way that is not documented.
            return self.integral_in_any_mode(op, x);
        }
        let magnitude = self.op(Op::FAbs, &[x]);
        let whole = if op == Op::FTrunc {
            // That of an infinity is NaN.
            let fraction = self.push(Op::Fract, Type::B64, Flags::empty(), &[magnitude]);
            let finite = self.op(Op::Saturate, &[fraction]);
            self.op(Op::FSub, &[magnitude, finite])
        } else {
            self.nearest_integer(magnitude)
        };
        self.op(Op::CopySign, &[whole, x])
    }

    /// `x` is not negative.
    fn nearest_integer(&mut self, x: Node) -> Node {
        // From this power on, doubles have no fraction.
        let power = 2f64.powi(FRACTION_BITS as i32);
        let has_fraction = self.op_float(Op::FCmp(FloatCond::Olt), x, power);
        let shift = self.float_if(has_fraction, Type::B64, power);
        let raised = self.op(Op::FAdd, &[x, shift]);
        self.op(Op::FSub, &[raised, shift])
    }

    /// No step that matters is rounded.
    fn integral_in_any_mode(&mut self, op: Op, x: Node) -> Node {
        let (cond, step) = match op {
            Op::FTrunc => return self.without_fraction(x),
            Op::RoundEven => return self.nearest_in_any_mode(x),
            Op::Floor => (FloatCond::Olt, -1.0),
            _ => (FloatCond::Ogt, 1.0),
        };
        let whole = self.op(Op::FTrunc, &[x]);
        let (is_beyond, next) = (self.fcmp(cond, x, whole), self.op_float(Op::FAdd, whole, step));
        self.select(is_beyond, next, whole)
    }

    /// Clears the bits below the binary point.
    fn without_fraction(&mut self, x: Node) -> Node {
        let field = [self.op(Op::High, &[x]), self.u32(FRACTION_BITS - 32), self.u32(EXPONENT_BITS)];
        let biased = self.op(Op::UBitField, &field);
        let exponent = self.op_imm(Op::ISub, biased, BIAS);
        let whole_bits = self.op_imm(Op::SMin, exponent, FRACTION_BITS.into());
        let [above_fraction, sign] =
            [FRACTION_BITS, u64::BITS - 1].map(|lowest| self.constant(Type::B64, u64::MAX << lowest));
        let kept = self.op(Op::AShr, &[above_fraction, whole_bits]);
        let is_below_one = self.op_imm(Op::ICmp(IntCond::Slt), exponent, 0);
        let kept = self.select(is_below_one, sign, kept);
        self.op(Op::And, &[x, kept])
    }

    fn nearest_in_any_mode(&mut self, signed: Node) -> Node {
        let x = self.op(Op::FAbs, &[signed]);
        let whole = self.op(Op::FTrunc, &[x]);
        let (rest, halved) = (self.op(Op::FSub, &[x, whole]), self.op_float(Op::FMul, whole, 0.5));
        let pairs = self.op(Op::FTrunc, &[halved]);
        let is_odd = self.fcmp(FloatCond::One, pairs, halved);
        let [reaches_half, passes_half] =
            [FloatCond::Oge, FloatCond::Ogt].map(|cond| self.op_float(Op::FCmp(cond), rest, 0.5));
        let goes_up = self.select(is_odd, reaches_half, passes_half);
        let step = self.float_if(goes_up, Type::B64, 1.0);
        let magnitude = self.op(Op::FAdd, &[whole, step]);
        self.op(Op::CopySign, &[magnitude, signed])
    }

    /// The fraction of `x`, at most the greatest float of type `bound` that is below 1.
    pub(super) fn fraction_below_one(&mut self, x: Node, bound: Type) -> Node {
        let ty = self.ty(x);
        let fraction = self.push(Op::Fract, ty, Flags::empty(), &[x]);
        let greatest = self.float(ty, fold::float_value(bound, fold::float_bits(bound, 1.0) - 1));
        let is_above = self.fcmp(FloatCond::Ogt, fraction, greatest);
        self.select(is_above, greatest, fraction)
    }

    /// `FrexpMant` or `FrexpExp`, where the instruction is right only for finite operands.
    pub(super) fn guarded_frexp(&mut self, op: Op, ty: Type, x: Node) -> Node {
        let magnitude = self.op(Op::FAbs, &[x]);
        let is_finite = self.op_float(Op::FCmp(FloatCond::Olt), magnitude, f64::INFINITY);
        let part = self.push(op, ty, Flags::empty(), &[x]);
        let otherwise = if op == Op::FrexpMant { x } else { self.u32(0) };
        self.select(is_finite, part, otherwise)
    }
}
