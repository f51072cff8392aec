//! The exact remainder of floats, with no loop.
//!
//! Everything rests on one step in doubles: subtracting the nearest multiple of the divisor with a fused
//! multiply-add, which is exact when the result is short enough.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::FloatCond;
use wavesmith_ir::{Flags, Op, Type};

use crate::dag::{Dag, Node};

const MANTISSA_BITS: u64 = f64::MANTISSA_DIGITS as u64;
/// Low bits of a difference of exponents that are handled by squaring. The rest make a power below 2^66.
const SQUARINGS: u32 = 5;

#[derive(Clone, Copy)]
struct Modulus {
    value: Node,
    reciprocal: Node,
}

impl Dag {
    pub(super) fn float_remainder(&mut self, flags: Flags, a: Node, b: Node) -> Node {
        if flags.contains(Flags::APPROXIMATE) {
            let quotient = self.flagged(Op::FDiv, flags, &[a, b]);
            let whole = self.op(Op::FTrunc, &[quotient]);
            return self.residual(a, whole, b);
        }
        let [x, y] = [a, b].map(|operand| self.op(Op::FAbs, &[operand]));
        let magnitude =
            if self.ty(a) == Type::B64 { self.double_remainder(x, y) } else { self.short_remainder(x, y) };
        let is_reduced = self.fcmp(FloatCond::Olt, x, y);
        let remainder = self.op(Op::CopySign, &[magnitude, a]);
        self.select(is_reduced, a, remainder)
    }

    fn modulus(&mut self, value: Node) -> Modulus {
        Modulus { value, reciprocal: self.double_reciprocal(value) }
    }

    /// Takes 51 bits off `value`, or brings it to about half the modulus, of either sign.
    fn reduce_modulo(&mut self, value: Node, modulus: Modulus) -> Node {
        let quotient = self.fmul(value, modulus.reciprocal);
        let whole = self.op(Op::RoundEven, &[quotient]);
        self.residual(value, whole, modulus.value)
    }

    fn make_non_negative(&mut self, value: Node, modulus: Modulus) -> Node {
        let is_negative = self.op_float(Op::FCmp(FloatCond::Olt), value, 0.0);
        let raised = self.op(Op::FAdd, &[value, modulus.value]);
        self.select(is_negative, raised, value)
    }

    /// Exponents of singles differ by at most 277, and of halves by 40.
    fn short_remainder(&mut self, x: Node, y: Node) -> Node {
        let ty = self.ty(x);
        let [x, y] = [x, y].map(|operand| self.typed(Op::FConvert, Type::B64, &[operand]));
        let modulus = self.modulus(y);
        let reduced =
            (0..if ty == Type::B32 { 6 } else { 1 }).fold(x, |rest, _| self.reduce_modulo(rest, modulus));
        let remainder = self.make_non_negative(reduced, modulus);
        self.typed(Op::FConvert, ty, &[remainder])
    }

    /// With mantissas as integers, this is `x * 2^gap` modulo `y`, and the power is found by squaring.
    fn double_remainder(&mut self, x: Node, y: Node) -> Node {
        let [dividend, divisor] = [x, y].map(|operand| {
            let mantissa = self.op(Op::FrexpMant, &[operand]);
            self.op_float(Op::FMul, mantissa, (1u64 << MANTISSA_BITS) as f64)
        });
        let modulus = self.modulus(divisor);
        let exponents = [x, y].map(|operand| self.op(Op::FrexpExp, &[operand]));
        let gap = self.op(Op::ISub, &exponents);
        let seed = [self.float(Type::B64, 1.0), self.op_imm(Op::LShr, gap, SQUARINGS.into())];
        let mut power = self.op(Op::Ldexp, &seed);
        for bit in (0..SQUARINGS).rev() {
            power = self.reduce_modulo(power, modulus);
            let field = [gap, self.u32(bit), self.u32(1)];
            let terms = [self.congruent_product(power, power, modulus), self.op(Op::UBitField, &field)];
            power = self.op(Op::Ldexp, &terms);
        }
        let [power, dividend] = [power, dividend].map(|factor| self.reduce_modulo(factor, modulus));
        let product = self.congruent_product(power, dividend, modulus);
        let reduced = self.reduce_modulo(product, modulus);
        let terms =
            [self.make_non_negative(reduced, modulus), self.op_imm(Op::ISub, exponents[1], MANTISSA_BITS)];
        self.op(Op::Ldexp, &terms)
    }

    /// An integer of at most 53 bits that is congruent to the product of two reduced ones.
    fn congruent_product(&mut self, a: Node, b: Node, modulus: Modulus) -> Node {
        let rounded = self.fmul(a, b);
        let terms = [self.reduce_modulo(rounded, modulus), self.residual(rounded, a, b)];
        self.op(Op::FSub, &terms)
    }
}
