//! Rules that hold wherever a node is made, and never add work. The optimiser has done the algebra of the input;
//! these clean up after splitting and widening, and use the known bits.

use smallvec::SmallVec;
use wavesmith_ir::op::{Effect, IntCond};
use wavesmith_ir::{Flags, Op, Type, fold};

use super::{Dag, Kind, Node};

impl Dag {
    /// Something simpler with the same value, if there is one.
    pub(super) fn simplify(&mut self, kind: Kind, ty: Type, flags: Flags, args: &[Node]) -> Option<Node> {
        let op = match kind {
            Kind::Op(op) if !args.is_empty() => op,
            Kind::AnyExt => return self.simplify_any_ext(args[0]),
            _ => return None,
        };
        if op.effect() != Effect::Pure {
            let is_copy = matches!(op, Op::LoopOut | Op::ReadFirstLane | Op::ReadLane | Op::Shuffle);
            return (is_copy && matches!(self[args[0]].kind, Kind::Const(_) | Kind::Undef))
                .then_some(args[0]);
        }
        if self.as_constant(args[0]).is_some() {
            let constants: Option<SmallVec<[u64; 4]>> =
                args.iter().map(|&arg| self.as_constant(arg)).collect();
            let folded =
                constants.and_then(|it| fold::evaluate(op, self.ty(args[0]), ty, &it, &self.attributes));
            if let Some(bits) = folded {
                return Some(self.constant(ty, bits));
            }
            if let [a, b] = *args
                && op.is_commutative()
                && self.as_constant(b).is_none()
            {
                return Some(self.make(op, ty, flags, &[b, a]));
            }
        }
        match *args {
            [a] => self.simplify_unary(op, ty, a),
            [a, b] if op == Op::Concat => self.simplify_concat(a, b),
            [a, b] => {
                self.as_constant(b).and_then(|constant| self.simplify_with_constant(op, flags, a, constant))
            }
            [condition, a, b] if op == Op::Select => match self.as_constant(condition) {
                Some(holds) => Some(if holds != 0 { a } else { b }),
                None if a == b || self[b].kind == Kind::Undef => Some(a),
                None => (self[a].kind == Kind::Undef).then_some(b),
            },
            _ => None,
        }
        .or_else(|| {
            let can_vanish =
                matches!(op, Op::And | Op::LShr | Op::AShr | Op::High | Op::UBitField | Op::UMulHi);
            (can_vanish && self.possible_result(op, ty, flags, args) & ty.mask() == 0)
                .then(|| self.constant(ty, 0))
        })
    }

    fn simplify_any_ext(&mut self, value: Node) -> Option<Node> {
        match self[value].kind {
            Kind::Const(bits) => Some(self.constant(Type::B32, self.ty(value).signed(bits) as u64)),
            Kind::Undef => Some(self.undef(Type::B32)),
            Kind::Op(Op::Trunc) => Some(self.low(self.arg(value, 0))),
            _ => None,
        }
    }

    fn simplify_unary(&mut self, op: Op, ty: Type, value: Node) -> Option<Node> {
        let inner = |dag: &Dag, index| dag.arg(value, index);
        Some(match (op, self[value].kind) {
            (Op::Trunc | Op::High | Op::FNeg, Kind::Undef) => self.undef(ty),
            (Op::High, Kind::Op(Op::Concat)) => inner(self, 1),
            (Op::Trunc, Kind::Op(Op::Concat | Op::Trunc)) => self.resize(inner(self, 0), ty, false),
            // Legalising makes an extension from 8 to 16 bits into exactly this.
            (Op::Trunc, Kind::Op(Op::ZExt | Op::SExt) | Kind::AnyExt)
                if ty == Type::B16 && self.ty(inner(self, 0)) < ty =>
            {
                return None;
            }
            (Op::Trunc, Kind::Op(Op::ZExt) | Kind::AnyExt) => self.resize(inner(self, 0), ty, false),
            (Op::Trunc | Op::SExt, Kind::Op(Op::SExt)) => self.resize(inner(self, 0), ty, true),
            (Op::ZExt | Op::SExt, Kind::Op(Op::ZExt)) => self.resize(inner(self, 0), ty, false),
            (Op::SExt, _) if self.is_non_negative(value) => self.resize(value, ty, false),
            (Op::ZExt, Kind::Op(Op::Trunc)) if ty == Type::B32 => {
                let wide = self.low(value);
                self.op_imm(Op::And, wide, self.ty(value).mask())
            }
            (Op::SExt, Kind::Op(Op::Trunc)) if ty == Type::B32 => {
                let wide = self.low(value);
                self.sign_extend_field(wide, self.ty(value).bits())
            }
            (Op::SToF, _) if self.ty(value) == Type::B32 && self.unsigned_width(value) <= 8 => {
                self.typed(Op::UToF, ty, &[value])
            }
            (Op::FNeg, Kind::Op(Op::FNeg)) => inner(self, 0),
            (Op::FAbs, Kind::Op(Op::FNeg | Op::FAbs)) => self.op(Op::FAbs, &[inner(self, 0)]),
            _ => return None,
        })
    }

    /// The low `width` bits of a `B32`, sign-extended.
    pub(super) fn sign_extend_field(&mut self, value: Node, width: u32) -> Node {
        if self.signed_width(value) <= width {
            return value;
        }
        let shifted =
            self.matching_imm(value, Op::LShr).filter(|&(_, offset)| offset + u64::from(width) <= 32);
        let (source, offset) = shifted.unwrap_or((value, 0));
        if offset + u64::from(width) == 32 {
            return self.op_imm(Op::AShr, source, offset);
        }
        let args = [source, self.u32(offset as u32), self.u32(width)];
        self.op(Op::SBitField, &args)
    }

    fn simplify_concat(&mut self, low: Node, high: Node) -> Option<Node> {
        let [whole] = self.matching(low, Op::Trunc)?;
        let shifted = || self.matching(high, Op::Trunc).and_then(|[it]| self.matching_imm(it, Op::LShr));
        let is_high = self.matching(high, Op::High) == Some([whole])
            || shifted() == Some((whole, self.ty(low).bits().into()));
        (is_high && self.ty(whole).bits() == 2 * self.ty(low).bits()).then_some(whole)
    }

    fn simplify_with_constant(&mut self, op: Op, flags: Flags, value: Node, constant: u64) -> Option<Node> {
        let (ty, possible) = (self.ty(value), self.possible_bits(value));
        let width = u64::from(ty.bits());
        Some(match op {
            Op::IAdd | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr if constant == 0 => value,
            Op::Shl | Op::LShr | Op::AShr if constant >= width => self.op_imm(op, value, constant % width),
            Op::And if possible & !constant == 0 => value,
            Op::UMin if possible <= constant => value,
            Op::Or if possible & !constant == 0 => self.constant(ty, constant),
            Op::IMul if constant == 0 => self.constant(ty, 0),
            Op::IMul if constant.is_power_of_two() => {
                let amount = self.u32(constant.ilog2());
                self.flagged(Op::Shl, flags & Flags::NO_UNSIGNED_WRAP, &[value, amount])
            }
            Op::ISub => self.op_imm(Op::IAdd, value, constant.wrapping_neg()),
            Op::AShr if self.is_non_negative(value) => self.op_imm(Op::LShr, value, constant),
            Op::IAdd | Op::And | Op::Xor if let Some((inner, first)) = self.matching_imm(value, op) => {
                let both = fold::evaluate(op, ty, ty, &[first, constant], &self.attributes)?;
                let (both, kept) =
                    (self.constant(ty, both), flags & self[value].flags & Flags::NO_UNSIGNED_WRAP);
                self.flagged(op, kept, &[inner, both])
            }
            Op::Shl | Op::LShr
                if let Some((inner, first)) = self.matching_imm(value, op)
                    && first + constant < width =>
            {
                self.op_imm(op, inner, first + constant)
            }
            // In this order the two are one bit field.
            Op::LShr
                if ty == Type::B32
                    && let Some((inner, mask)) = self.matching_imm(value, Op::And)
                    && ((mask >> constant) + 1).is_power_of_two() =>
            {
                let shifted = self.op_imm(op, inner, constant);
                self.op_imm(Op::And, shifted, mask >> constant)
            }
            Op::ICmp(IntCond::Ult | IntCond::Ne) if possible < constant => self.constant(Type::Bool, 1),
            Op::ICmp(IntCond::Ugt) if possible <= constant => self.constant(Type::Bool, 0),
            _ => return None,
        })
    }
}
