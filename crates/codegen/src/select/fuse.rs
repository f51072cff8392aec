//! Instructions that do the work of two or three nodes.

use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::Opcode::{self, *};

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;
use crate::mir::Arg;

/// The instruction for `outer(inner(a, b), c)`, which takes `a`, `b`, `c`.
fn three_operand(outer: Op, inner: Op) -> Option<Opcode> {
    Some(match (outer, inner) {
        (Op::IAdd, Op::Shl) => VLshlAddU32,
        (Op::IAdd, Op::IAdd) => VAdd3U32,
        (Op::IAdd, Op::Xor) => VXadU32,
        (Op::Shl, Op::IAdd) => VAddLshlU32,
        (Op::Or, Op::Shl) => VLshlOrB32,
        (Op::Or, Op::And) => VAndOrB32,
        (Op::Or, Op::Or) => VOr3B32,
        (Op::Xor, Op::Xor) => VXor3B32,
        (Op::UMin, Op::UMin) => VMin3U32,
        (Op::UMax, Op::UMax) => VMax3U32,
        (Op::SMin, Op::SMin) => VMin3I32,
        (Op::SMax, Op::SMax) => VMax3I32,
        (Op::FMin, Op::FMin) => VMin3F32,
        (Op::FMax, Op::FMax) => VMax3F32,
        (Op::UMin, Op::UMax) => VMaxminU32,
        (Op::UMax, Op::UMin) => VMinmaxU32,
        (Op::SMin, Op::SMax) => VMaxminI32,
        (Op::SMax, Op::SMin) => VMinmaxI32,
        (Op::FMin, Op::FMax) => VMaxminF32,
        (Op::FMax, Op::FMin) => VMinmaxF32,
        _ => return None,
    })
}

impl Selector<'_> {
    /// The operands of a binary node, in each order that it allows.
    fn orders(&self, node: Node, op: Op) -> impl Iterator<Item = (Node, Node)> + use<> {
        let orders = self.dag.matching(node, op).map(|[a, b]| [(a, b), (b, a)]);
        orders.into_iter().flatten().take(if op.is_commutative() { 2 } else { 1 })
    }

    /// The operand of `node`, if that flips all its bits.
    pub(super) fn inverted(&self, node: Node) -> Option<Node> {
        self.dag
            .matching_imm(node, Op::Xor)
            .filter(|&(_, mask)| mask == self.dag.ty(node).mask())
            .map(|(value, _)| value)
    }

    pub(super) fn fused_scalar(&mut self, node: Node, op: Op, ty: Type) -> Option<Dwords> {
        let wide = usize::from(ty == Type::B64);
        if let Some(value) = self.inverted(node) {
            return Some(self.alu([SNotB32, SNotB64][wide], &[value]));
        }
        let (opcode, a, b) = self.orders(node, op).find_map(|(inner, other)| match op {
            Op::And => Some(([SAndNot1B32, SAndNot1B64][wide], other, self.inverted(inner)?)),
            Op::Or => Some(([SOrNot1B32, SOrNot1B64][wide], other, self.inverted(inner)?)),
            Op::IAdd if self.is_foldable(inner) && self.func.target.has(SLshl1AddU32) => {
                let (value, amount) = self.dag.matching_imm(inner, Op::Shl)?;
                let opcodes = [SLshl1AddU32, SLshl2AddU32, SLshl3AddU32, SLshl4AddU32];
                Some((*opcodes.get((amount as usize).checked_sub(1)?)?, value, other))
            }
            _ => None,
        })?;
        Some(self.alu(opcode, &[a, b]))
    }

    /// For integer operations on dwords.
    pub(super) fn fused_vector(&mut self, node: Node, op: Op) -> Option<Dwords> {
        use Op::*;
        if !matches!(op, IAdd | IMul | Shl | And | Or | Xor | UMin | UMax | SMin | SMax) {
            return None;
        }
        if let Some(operands) = self.as_bit_select(node, op) {
            return Some(self.alu(VBfiB32, &operands));
        }
        if let Some(median) = self.median(node, op) {
            return Some(median);
        }
        let dag = self.dag;
        for (inner, other) in self.orders(node, op) {
            let is_own = dag.is_divergent(inner) && self.is_foldable(inner);
            match (op, dag.op_of(inner)) {
                (IAdd, Some(Popcount)) if is_own && dag.ty(dag.arg(inner, 0)) == Type::B32 => {
                    return Some(self.alu(VBcntU32B32, &[dag.arg(inner, 0), other]));
                }
                (IAdd, _) if is_own && let Some(signed) = self.is_24_bit_product(inner) => {
                    let opcode = if signed { VMadI32I24 } else { VMadU32U24 };
                    return Some(self.alu(opcode, &[dag.arg(inner, 0), dag.arg(inner, 1), other]));
                }
                (And, _) if is_own && let Some(mask) = self.inverted(inner) => {
                    return Some(
                        self.compute(VBfiB32, &[&self.place(mask), &[Arg::Const(0)], &self.place(other)]),
                    );
                }
                (IMul, _) if dag.target.has(VLshlAddU32) && self.is_24_bit_product(node).is_none() => {
                    let below = dag.as_constant(other)?.checked_sub(1).filter(|it| it.is_power_of_two())?;
                    let value = self.place(inner);
                    return Some(self.compute(VLshlAddU32, &[&value, &[Arg::Const(below.ilog2())], &value]));
                }
                _ => {}
            }
        }
        self.three_operand(node, op)
    }

    pub(super) fn fused_float(&mut self, node: Node, op: Op) -> Option<Dwords> {
        match op {
            Op::FMul => self.with_output_modifier(node).or_else(|| self.mixed_precision(node, op)),
            Op::Fma | Op::FAdd | Op::FSub => self.mixed_precision(node, op),
            Op::FMin | Op::FMax if self.dag.ty(node) == Type::B32 => {
                self.median(node, op).or_else(|| self.three_operand(node, op))
            }
            _ => None,
        }
    }

    fn three_operand(&mut self, node: Node, op: Op) -> Option<Dwords> {
        let dag = self.dag;
        let is_moved = |&arg: &Node| matches!(dag.op_of(arg), Some(Op::Dpp(_)));
        let (opcode, operands) = self.orders(node, op).find_map(|(inner, other)| {
            let opcode = three_operand(op, dag.op_of(inner)?).filter(|&opcode| dag.target.has(opcode))?;
            let operands = [dag.arg(inner, 0), dag.arg(inner, 1), other];
            // A shift is worth repeating in each of its users, which then need not wait for it.
            let is_shared_shift = opcode == VLshlAddU32 && dag[inner].block == self.block;
            let is_own = self.is_foldable(inner) || (is_shared_shift && self.in_vgpr(inner));
            (is_own && !operands.iter().any(is_moved) && self.fits_bus(opcode, &operands))
                .then_some((opcode, operands))
        })?;
        Some(self.alu(opcode, &operands))
    }

    /// Whether a long instruction on `operands` needs no copy first, which would undo the saving.
    pub(super) fn fits_bus(&self, opcode: Opcode, operands: &[Node]) -> bool {
        let (target, ty) = (self.func.target, opcode.info().sources[0].ty);
        let (mut scalars, mut literals) = (0, 0);
        for &operand in operands.iter().filter(|&&operand| !self.in_vgpr(operand)) {
            match self.dag.as_constant(operand) {
                Some(bits) => literals += u8::from(!ty.is_inline(bits)),
                None => scalars += 1,
            }
        }
        literals <= 1 && scalars + literals <= target.constant_bus_limit(opcode)
    }

    /// A clamp between constants.
    fn median(&mut self, node: Node, op: Op) -> Option<Dwords> {
        let dag = self.dag;
        let (inner_op, opcode) = match op {
            Op::UMin => (Op::UMax, VMed3U32),
            Op::SMin => (Op::SMax, VMed3I32),
            Op::UMax => (Op::UMin, VMed3U32),
            Op::SMax => (Op::SMin, VMed3I32),
            // With a quiet NaN both give the lower bound; a signalling one matters only in IEEE mode.
            Op::FMin if !dag.attributes.ieee || dag[node].flags.contains(Flags::NO_NANS) => {
                (Op::FMax, VMed3F32)
            }
            _ => return None,
        };
        let (inner, outer_bound) = dag.matching_imm(node, op)?;
        let (value, inner_bound) = dag.matching_imm(inner, inner_op)?;
        let folded = wavesmith_ir::fold::evaluate(
            op,
            Type::B32,
            Type::B32,
            &[inner_bound, outer_bound],
            &dag.attributes,
        );
        let is_number = opcode != VMed3F32
            || [inner_bound, outer_bound].iter().all(|&it| !f32::from_bits(it as u32).is_nan());
        (self.is_foldable(inner) && is_number && folded == Some(inner_bound))
            .then(|| self.alu(opcode, &[value, dag.arg(inner, 1), dag.arg(node, 1)]))
    }

    /// The mask, and the values for its set and clear bits, if `node` picks bits from two values.
    fn as_bit_select(&self, node: Node, op: Op) -> Option<[Node; 3]> {
        let dag = self.dag;
        let are_opposite = |mask: Node, other: Node| {
            self.inverted(other) == Some(mask)
                || dag
                    .as_constant(mask)
                    .zip(dag.as_constant(other))
                    .is_some_and(|(a, b)| a ^ b == u32::MAX.into())
        };
        self.orders(node, op).filter(|&(first, _)| self.is_foldable(first)).find_map(|(first, second)| {
            self.orders(first, Op::And).find_map(|(mask, set)| match op {
                Op::Or => self
                    .orders(second, Op::And)
                    .find(|&(other, _)| are_opposite(mask, other))
                    .map(|(_, clear)| [mask, set, clear]),
                Op::Xor => self
                    .orders(set, Op::Xor)
                    .find(|&(_, clear)| clear == second)
                    .map(|(set, clear)| [mask, set, clear]),
                _ => None,
            })
        })
    }
}
