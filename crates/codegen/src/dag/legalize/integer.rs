//! Widens narrow integers and splits wide ones.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode;

use crate::dag::{Dag, Kind, Node};

impl Dag {
    /// Leaves extensions from 8 or 16 to 32 bits, truncations, halves of a `B64`, and concatenations from 16 bits.
    pub(super) fn legalize_resize(&mut self, op: Op, ty: Type, args: &[Node]) -> Option<Node> {
        let (value, from, signed) = (args[0], self.ty(args[0]), op == Op::SExt);
        Some(match op {
            Op::ZExt | Op::SExt if from == Type::Bool => {
                let (one, zero) =
                    (self.constant(ty, if signed { u64::MAX } else { 1 }), self.constant(ty, 0));
                self.select(value, one, zero)
            }
            Op::ZExt | Op::SExt if ty != Type::B32 => {
                let low = self.resize(value, Type::B32, signed);
                if ty == Type::B16 {
                    return Some(self.resize(low, ty, false));
                }
                let high = if signed { self.op_imm(Op::AShr, low, 31) } else { self.u32(0) };
                self.concat(low, high)
            }
            Op::High if ty != Type::B32 => {
                let wide = self.low(value);
                let shifted = self.op_imm(Op::LShr, wide, ty.bits().into());
                self.resize(shifted, ty, false)
            }
            Op::Concat if ty == Type::B16 => {
                let (low, high) = (self.resize(value, Type::B32, false), self.low(args[1]));
                let high = self.op_imm(Op::Shl, high, 8);
                let both = self.op(Op::Or, &[high, low]);
                self.resize(both, ty, false)
            }
            _ => return None,
        })
    }

    pub(super) fn legalize_integer(&mut self, op: Op, ty: Type, args: &[Node]) -> Option<Node> {
        match if let Op::ICmp(_) = op { self.ty(args[0]) } else { ty } {
            Type::Bool if op == Op::Select => {
                let otherwise = self.not(args[0]);
                let arms = [self.op(Op::And, &[args[0], args[1]]), self.op(Op::And, &[otherwise, args[2]])];
                Some(self.op(Op::Or, &arms))
            }
            Type::Bool | Type::B32 => None,
            Type::B64 => self.split(op, args),
            Type::B16
                if self.any_divergent(args)
                    && needs_extension(op).is_some()
                    && self.has_16_bit_arithmetic() =>
            {
                None
            }
            Type::B16 if let Some(high) = self.on_high_halves(op, args) => Some(high),
            Type::B8 | Type::B16 => Some(self.widen(op, ty, args)),
        }
    }

    /// Bits that are all in high halves are combined where they lie.
    fn on_high_halves(&mut self, op: Op, args: &[Node]) -> Option<Node> {
        if !matches!(op, Op::And | Op::Or | Op::Xor | Op::Select) || !self.any_divergent(args) {
            return None;
        }
        let mut is_any_high = false;
        let whole = |&arg: &Node| match (self.ty(arg), self.as_constant(arg), self.home(arg)) {
            (Type::Bool, ..) => Some(arg),
            (_, Some(bits), _) => Some(self.constant(Type::B32, bits << 16)),
            (_, _, (whole, true)) if self.ty(whole) == Type::B32 => {
                is_any_high = true;
                Some(whole)
            }
            _ => None,
        };
        let wholes: smallvec::SmallVec<[Node; 3]> = args.iter().map(whole).collect::<Option<_>>()?;
        let result = is_any_high.then(|| self.op(op, &wholes))?;
        Some(self.op(Op::High, &[result]))
    }

    fn widen(&mut self, op: Op, ty: Type, args: &[Node]) -> Node {
        let wide: smallvec::SmallVec<[Node; 3]> = (args.iter())
            .map(|&arg| match needs_extension(op) {
                _ if self.ty(arg) == Type::Bool => arg,
                Some(signed) => self.resize(arg, Type::B32, signed),
                None => self.low(arg),
            })
            .collect();
        let result = self.op(if op == Op::IMul && self.any_divergent(args) { Op::UMul24 } else { op }, &wide);
        self.resize(result, ty, false)
    }

    /// Whether the halves of `value` are at hand as separate nodes, so that splitting it may simplify things.
    fn is_split(&self, value: Node) -> bool {
        matches!(self[value].kind, Kind::Const(_) | Kind::Undef | Kind::Op(Op::Concat))
    }

    fn split(&mut self, op: Op, args: &[Node]) -> Option<Node> {
        let stays_whole = !self.any_divergent(args) && !args.iter().any(|&arg| self.is_split(arg));
        let [low, high] = match op {
            Op::And | Op::Or | Op::Xor if !stays_whole => {
                let (a, b) = (self.halves(args[0]), self.halves(args[1]));
                [0, 1].map(|half| self.op(op, &[a[half], b[half]]))
            }
            Op::Select => {
                let (a, b) = (self.halves(args[1]), self.halves(args[2]));
                [0, 1].map(|half| self.select(args[0], a[half], b[half]))
            }
            Op::IAdd if self.possible_bits(args[1]) as u32 == 0 => {
                let (a, b) = (self.halves(args[0]), self.halves(args[1]));
                [a[0], self.op(op, &[a[1], b[1]])]
            }
            Op::Shl | Op::LShr | Op::AShr => self.split_shift(op, args[0], self.as_constant(args[1])?)?,
            Op::ICmp(IntCond::Eq | IntCond::Ne)
                if !self.target.has(Opcode::SCmpEqU64) && !self.any_divergent(args) =>
            {
                let difference = self.op(Op::Xor, args);
                let halves = self.halves(difference);
                let either = self.op(Op::Or, &halves);
                return Some(self.op_imm(op, either, 0));
            }
            Op::ICmp(cond @ (IntCond::Slt | IntCond::Sgt)) => {
                // Only the sign matters to `x < 0` and `x > -1`.
                let bound = if cond == IntCond::Slt { 0 } else { u64::MAX };
                self.as_constant(args[1]).filter(|&constant| constant == bound)?;
                let high = self.op(Op::High, &args[..1]);
                return Some(self.op_imm(op, high, bound));
            }
            _ => return None,
        };
        Some(self.concat(low, high))
    }

    fn split_shift(&mut self, op: Op, value: Node, amount: u64) -> Option<[Node; 2]> {
        let is_small = op == Op::LShr && self.unsigned_width(value) <= 32;
        if amount < 32 && !is_small {
            return None;
        }
        let ([low, high], zero) = (self.halves(value), self.u32(0));
        Some(match op {
            _ if amount < 32 => [self.op_imm(op, low, amount), zero],
            Op::Shl => [zero, self.op_imm(op, low, amount - 32)],
            Op::LShr => [self.op_imm(op, high, amount - 32), zero],
            _ => [self.op_imm(op, high, amount - 32), self.op_imm(op, high, 31)],
        })
    }
}

/// If the bits above a narrow operand affect `op`: whether it is signed.
fn needs_extension(op: Op) -> Option<bool> {
    match op {
        Op::LShr | Op::UMin | Op::UMax => Some(false),
        Op::AShr | Op::SMin | Op::SMax => Some(true),
        Op::ICmp(cond) => Some(cond.is_signed()),
        _ => None,
    }
}
