//! Short expansions of float operations.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::FloatCond;
use wavesmith_ir::{Flags, Op, Type, fold};
use wavesmith_isa::Opcode;

use crate::dag::{Dag, Node};

impl Dag {
    pub(super) fn copy_sign(&mut self, magnitude: Node, sign: Node) -> Node {
        let ty = self.ty(magnitude);
        if ty == Type::B64 {
            let ([low, high], [_, sign]) = (self.halves(magnitude), self.halves(sign));
            let high = self.copy_sign(high, sign);
            return self.concat(low, high);
        }
        let [magnitude, sign] = [magnitude, sign].map(|operand| self.low(operand));
        let mask = ty.sign_bit() - 1;
        let parts = [self.op_imm(Op::And, magnitude, mask), self.op_imm(Op::And, sign, !mask)];
        let joined = self.op(Op::Or, &parts);
        self.resize(joined, ty, false)
    }

    /// Adds the float just below a half: a tie still rounds up to the next whole number, and nothing less does.
    /// A sum that is rounded toward zero takes the half itself.
    pub(super) fn round_half_away(&mut self, x: Node) -> Node {
        let ty = self.ty(x);
        let nearly_half =
            self.constant(ty, fold::float_bits(ty, 0.5) - u64::from(!self.attributes.rounds_toward_zero(ty)));
        let outward = self.op(Op::CopySign, &[nearly_half, x]);
        let sum = self.op(Op::FAdd, &[x, outward]);
        self.op(Op::FTrunc, &[sum])
    }

    /// The hardware's plain minimum and maximum order the zeros already.
    pub(super) fn strict_extremum(&mut self, op: Op, flags: Flags, a: Node, b: Node) -> Option<Node> {
        let has_triple = self.target.has(Opcode::VMinimum3F32) && self.ty(a) != Type::B64;
        if self.target.has(Opcode::VMinimumF32) || has_triple {
            return None;
        }
        let number = self.op(if op == Op::FMinimum { Op::FMin } else { Op::FMax }, &[a, b]);
        if flags.contains(Flags::NO_NANS) {
            return Some(number);
        }
        let (is_ordered, nan) = (self.fcmp(FloatCond::Ord, a, b), self.float(self.ty(a), f64::NAN));
        Some(self.select(is_ordered, number, nan))
    }

    /// Instructions of three operands that only some processors have.
    pub(super) fn missing_ternary(&mut self, op: Op, a: Node, b: Node, c: Node) -> Option<Node> {
        let is_half = self.ty(a) == Type::B16;
        Some(match op {
            Op::FMad if !self.target.has(if is_half { Opcode::VMadF16 } else { Opcode::VMadF32 }) => {
                let product = self.fmul(a, b);
                self.op(Op::FAdd, &[product, c])
            }
            Op::FMed3 if is_half && !self.target.has(Opcode::VMed3F16) => {
                let [lesser, greater] = [Op::FMin, Op::FMax].map(|pick| self.op(pick, &[a, b]));
                let capped = self.op(Op::FMin, &[greater, c]);
                self.op(Op::FMax, &[lesser, capped])
            }
            Op::FmaLegacy if !self.target.has(Opcode::VFmaDx9ZeroF32) => {
                let zeros = [a, b].map(|factor| self.op_float(Op::FCmp(FloatCond::Oeq), factor, 0.0));
                let (has_zero, zero) = (self.op(Op::Or, &zeros), self.u32(0));
                let [a, b] = [a, b].map(|factor| self.select(has_zero, zero, factor));
                self.fma(a, b, c)
            }
            _ => return None,
        })
    }

    /// The exponents that go with halves are 16 bits wide.
    pub(super) fn half_exponent(&mut self, op: Op, ty: Type, args: &[Node]) -> Option<Node> {
        match *args {
            [x] if ty == Type::B32 => {
                let exponent = self.typed(op, Type::B16, &[x]);
                Some(self.resize(exponent, ty, true))
            }
            [x, exponent] if self.signed_width(exponent) > 16 => {
                // Beyond these, every half has overflowed or vanished.
                let capped = self.op_imm(Op::SMin, exponent, 64);
                let clamped = self.op_imm(Op::SMax, capped, -64i64 as u64);
                Some(self.push(op, ty, Flags::empty(), &[x, clamped]))
            }
            _ => None,
        }
    }
}
