//! Exponentials and logarithms, from the hardware's base 2 ones, which flush denormal singles.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::FloatCond;
use wavesmith_ir::{Flags, Op, Type, fold};

use crate::dag::{Dag, Node};

/// A power of two that lifts every denormal single to a normal one.
const LIFT: i32 = 32;
/// A power of two past which every single has overflowed or vanished.
const EXPONENT_LIMIT: f64 = 256.0;

impl Dag {
    fn needs_denormals(&self, ty: Type, flags: Flags) -> bool {
        ty == Type::B32 && !fold::flushes(ty, &self.attributes) && !flags.contains(Flags::APPROXIMATE)
    }

    pub(super) fn exponential(&mut self, op: Op, flags: Flags, x: Node) -> Node {
        let ty = self.ty(x);
        let log2_of_base = match op {
            Op::Exp => LOG2_E,
            Op::Exp10 => LOG2_10,
            _ if self.needs_denormals(ty, flags) => {
                let is_tiny = self.op_float(Op::FCmp(FloatCond::Olt), x, (f32::MIN_EXP - 1).into());
                let terms = [x, self.float_if(is_tiny, ty, LIFT.into())];
                let lifted = self.op(Op::FAdd, &terms);
                let power = self.op(Op::NativeExp2, &[lifted]);
                return self.scale_if(is_tiny, power, -LIFT);
            }
            _ => return self.op(Op::NativeExp2, &[x]),
        };
        if ty == Type::B16 {
            let single = self.typed(Op::FConvert, Type::B32, &[x]);
            let power = self.exponential(op, Flags::APPROXIMATE, single);
            return self.typed(Op::FConvert, ty, &[power]);
        }
        if flags.contains(Flags::APPROXIMATE) {
            let exponent = self.op_float(Op::FMul, x, log2_of_base);
            return self.op(Op::NativeExp2, &[exponent]);
        }
        // Cut to a single, not rounded, so that an infinity does not meet a tail of the other sign.
        let head = f64::from_bits(
            log2_of_base.to_bits() & u64::MAX << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS),
        );
        // The whole part of the exponent is applied exactly. Past the limit, the rest overflows or vanishes.
        let [head, tail, lowest, highest] =
            [head, log2_of_base - head, -EXPONENT_LIMIT, EXPONENT_LIMIT].map(|it| self.float(ty, it));
        let exponent = self.fmul(x, head);
        let nearest = self.op(Op::RoundEven, &[exponent]);
        let whole = self.op(Op::FMed3, &[nearest, lowest, highest]);
        let start = self.op(Op::FNeg, &[whole]);
        let fraction = [head, tail].into_iter().fold(start, |sum, factor| self.fma(x, factor, sum));
        let terms = [self.op(Op::NativeExp2, &[fraction]), self.typed(Op::FToS, Type::B32, &[whole])];
        self.op(Op::Ldexp, &terms)
    }

    /// One multiplication changes the base. With it the error is under 2 ulp for `Log` and 2.6 for `Log10`.
    pub(super) fn logarithm(&mut self, op: Op, flags: Flags, x: Node) -> Node {
        let ty = self.ty(x);
        let factor = match op {
            Op::Log => LN_2,
            Op::Log10 => LOG10_2,
            _ => 1.0,
        };
        if !self.needs_denormals(ty, flags) {
            let log2 = self.op(Op::NativeLog2, &[x]);
            return if op == Op::Log2 { log2 } else { self.op_float(Op::FMul, log2, factor) };
        }
        let is_tiny = self.op_float(Op::FCmp(FloatCond::Olt), x, f32::MIN_POSITIVE.into());
        let lifted = self.scale_if(is_tiny, x, LIFT);
        let log2 = self.op(Op::NativeLog2, &[lifted]);
        let correction = self.float_if(is_tiny, ty, -f64::from(LIFT) * factor);
        if op == Op::Log2 {
            return self.op(Op::FAdd, &[log2, correction]);
        }
        let factor = self.float(ty, factor);
        self.fma(log2, factor, correction)
    }
}
