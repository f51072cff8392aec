//! Conversions that take more than one instruction. Each rounds only once.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::FloatCond;
use wavesmith_ir::{Op, Type};

use crate::dag::{Dag, Node};

const DWORD: f64 = (1u64 << 32) as f64;

impl Dag {
    /// The high dword, made odd if the low one is not zero: enough for a later rounding to come out right.
    fn with_sticky_bit(&mut self, wide: Node) -> Node {
        let [low, high] = self.halves(wide);
        let sticky = self.op_imm(Op::UMin, low, 1);
        self.op(Op::Or, &[high, sticky])
    }

    pub(in crate::dag) fn round_to_bfloat(&mut self, value: Node) -> Node {
        let upper = self.op_imm(Op::LShr, value, 16);
        let odd = self.op_imm(Op::And, upper, 1);
        let biased = self.op_imm(Op::IAdd, value, 0x7fff);
        let rounded = self.op(Op::IAdd, &[biased, odd]);
        let quieted = self.op_imm(Op::Or, value, 0x40_0000);
        let is_nan = self.fcmp(FloatCond::Uno, value, value);
        let result = self.select(is_nan, quieted, rounded);
        self.op(Op::High, &[result])
    }

    pub(super) fn convert_float(&mut self, ty: Type, mut value: Node) -> Option<Node> {
        match (self.ty(value), ty) {
            (Type::B16, Type::B64) => {}
            (Type::B64, Type::B16) => {
                // A single holds these 21 bits exactly.
                let halves = [self.u32(0), self.with_sticky_bit(value)];
                value = self.op(Op::Concat, &halves);
            }
            _ => return None,
        }
        let single = self.typed(Op::FConvert, Type::B32, &[value]);
        Some(self.typed(Op::FConvert, ty, &[single]))
    }

    pub(super) fn float_to_integer(&mut self, op: Op, ty: Type, value: Node) -> Option<Node> {
        let (from, signed) = (self.ty(value), op == Op::FToS);
        let through = match (from, ty) {
            (Type::B16, Type::B16) | (Type::B32 | Type::B64, Type::B32) => return None,
            (Type::B16, Type::B32) => {
                let single = self.typed(Op::FConvert, Type::B32, &[value]);
                return Some(self.typed(op, ty, &[single]));
            }
            (Type::B32 | Type::B64, Type::B64) => return Some(self.float_to_qword(value, signed)),
            (Type::B16, Type::B8) => Type::B16,
            _ => Type::B32,
        };
        let integer = self.typed(op, through, &[value]);
        Some(self.resize(integer, ty, signed))
    }

    fn float_to_qword(&mut self, mut value: Node, signed: bool) -> Node {
        let ty = self.ty(value);
        if signed && ty == Type::B32 {
            // The low dword of a negative number has more bits than a single holds.
            let (magnitude, sign) = (self.op(Op::FAbs, &[value]), self.sign_mask(value));
            let (magnitude, sign) = (self.float_to_qword(magnitude, false), self.concat(sign, sign));
            return self.negate_by_mask(magnitude, sign);
        }
        if signed {
            value = self.op(Op::FTrunc, &[value]);
        }
        let scaled = self.op_float(Op::FMul, value, DWORD.recip());
        let high = self.op(if signed { Op::Floor } else { Op::FTrunc }, &[scaled]);
        let step = self.float(ty, -DWORD);
        let low = self.fma(high, step, value);
        let halves = [(Op::FToU, low), (if signed { Op::FToS } else { Op::FToU }, high)];
        let halves = halves.map(|(op, half)| self.typed(op, Type::B32, &[half]));
        self.op(Op::Concat, &halves)
    }

    pub(super) fn integer_to_float(&mut self, op: Op, ty: Type, value: Node) -> Option<Node> {
        let (from, signed) = (self.ty(value), op == Op::SToF);
        let width = if signed { self.signed_width(value) } else { self.unsigned_width(value) };
        let through = match (from, ty) {
            (Type::B16, Type::B16) | (Type::B32, Type::B32 | Type::B64) => return None,
            (_, Type::B16) if width <= 16 => Type::B16,
            // What a single rounds is too large for a half anyway.
            (_, Type::B16) => {
                let single = self.typed(op, Type::B32, &[value]);
                return Some(self.typed(Op::FConvert, ty, &[single]));
            }
            _ if width <= 32 => Type::B32,
            (_, Type::B32) => return Some(self.qword_to_single(op, value)),
            _ => {
                let [low, high] = self.halves(value);
                let terms =
                    [self.typed(op, ty, &[high]), self.float(ty, DWORD), self.typed(Op::UToF, ty, &[low])];
                return Some(self.op(Op::Fma, &terms));
            }
        };
        let integer = self.resize(value, through, signed);
        Some(self.typed(op, ty, &[integer]))
    }

    /// Shifts the leading bits into the high dword, converts that, and scales back.
    fn qword_to_single(&mut self, op: Op, value: Node) -> Node {
        let [low, high] = self.halves(value);
        let (spare_bits, most) = if op == Op::SToF {
            // A sign bit must be left, even if the high dword is nothing else.
            let (signs, difference) = (self.op(Op::LeadingSigns, &[high]), self.op(Op::Xor, &[low, high]));
            let differs = self.sign_mask(difference);
            (self.op_imm(Op::ISub, signs, 1), self.op_imm(Op::IAdd, differs, 32))
        } else {
            (self.op(Op::LeadingZeros, &[high]), self.u32(32))
        };
        let shift = self.op(Op::UMin, &[spare_bits, most]);
        let shifted = self.op(Op::Shl, &[value, shift]);
        let (top, dword) = (self.with_sticky_bit(shifted), self.u32(32));
        let terms = [self.typed(op, Type::B32, &[top]), self.op(Op::ISub, &[dword, shift])];
        self.op(Op::Ldexp, &terms)
    }
}
