//! Instructions that do the work of two or three nodes.

use smallvec::SmallVec;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::FloatCond;
use wavesmith_ir::{Denormals, Flags, Op, Type};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{Modifiers, ValueType};

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;
use crate::mir::Arg;

/// Of `v_lshl_add_u64`.
const MAX_WIDE_SHIFT: u64 = 4;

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

/// The same for 16 bits.
fn three_halves(outer: Op, inner: Op) -> Option<Opcode> {
    Some(match (outer, inner) {
        (Op::UMin, Op::UMin) => VMin3U16,
        (Op::UMax, Op::UMax) => VMax3U16,
        (Op::SMin, Op::SMin) => VMin3I16,
        (Op::SMax, Op::SMax) => VMax3I16,
        (Op::FMin, Op::FMin) => VMin3F16,
        (Op::FMax, Op::FMax) => VMax3F16,
        (Op::FMin, Op::FMax) => VMaxminF16,
        (Op::FMax, Op::FMin) => VMinmaxF16,
        _ => return None,
    })
}

impl Selector<'_> {
    /// The operands of a binary node, in each order that it allows.
    fn orders(&self, node: Node, op: Op) -> impl Iterator<Item = (Node, Node)> + use<> {
        let orders = self.dag.matching(node, op).map(|[a, b]| [(a, b), (b, a)]);
        orders.into_iter().flatten().take(if op.is_commutative() { 2 } else { 1 })
    }

    pub(super) fn scalar_not(&mut self, node: Node, ty: Type) -> Option<Dwords> {
        let value = self.dag.complement_of(node)?;
        Some(self.alu(if ty == Type::B64 { SNotB64 } else { SNotB32 }, &[value]))
    }

    pub(super) fn scalar_with_inverted(&mut self, node: Node, op: Op, ty: Type) -> Option<Dwords> {
        let operands =
            self.orders(node, op).find_map(|(inner, other)| Some([other, self.dag.complement_of(inner)?]))?;
        let opcodes = if op == Op::And { [SAndNot1B32, SAndNot1B64] } else { [SOrNot1B32, SOrNot1B64] };
        Some(self.alu(opcodes[usize::from(ty == Type::B64)], &operands))
    }

    pub(super) fn scalar_shift_add(&mut self, node: Node) -> Option<Dwords> {
        let (opcode, operands) = self.orders(node, Op::IAdd).find_map(|(inner, other)| {
            let (value, amount) = self.dag.matching_imm(inner, Op::Shl)?;
            let opcodes = [SLshl1AddU32, SLshl2AddU32, SLshl3AddU32, SLshl4AddU32];
            let opcode = *opcodes.get((amount as usize).checked_sub(1)?)?;
            (self.is_foldable(inner) && self.func.target.has(opcode)).then_some((opcode, [value, other]))
        })?;
        Some(self.alu(opcode, &operands))
    }

    /// A 64-bit sum in one instruction, which also shifts a term a little. It spares the carry's wait states.
    pub(super) fn wide_shift_add(&mut self, node: Node) -> Option<Dwords> {
        let dag = self.dag;
        if !(self.func.target.has(VLshlAddU64) && dag.is_divergent(node)) {
            return None;
        }
        let shifted = self.orders(node, Op::IAdd).find_map(|(term, other)| {
            let (value, amount) = dag.matching_imm(term, Op::Shl)?;
            let is_here = dag.is_divergent(term) && dag[term].block == self.block;
            (is_here && amount <= MAX_WIDE_SHIFT).then_some(([value, other], amount))
        });
        let (terms, amount) = shifted.unwrap_or(([dag.arg(node, 0), dag.arg(node, 1)], 0));
        let [first, second] = terms.map(|term| match dag.as_constant(term) {
            Some(bits) if !ValueType::B64.is_inline(bits) => self.wide_constant(bits),
            _ => self.place(term),
        });
        Some(self.compute(VLshlAddU64, &[&first, &[Arg::Const(amount as u32)], &second]))
    }

    /// Those of [`Self::orders`] whose first operand is vector work that `node` may take over.
    fn foldable_orders(&self, node: Node, op: Op) -> impl Iterator<Item = (Node, Node)> {
        self.orders(node, op).filter(|&(inner, _)| self.dag.is_divergent(inner) && self.is_foldable(inner))
    }

    /// A sum with a count of bits or a 24-bit product.
    pub(super) fn accumulate(&mut self, node: Node) -> Option<Dwords> {
        let dag = self.dag;
        let (opcode, inner, other) = self.foldable_orders(node, Op::IAdd).find_map(|(inner, other)| {
            let opcode = match dag.matching(inner, Op::Popcount) {
                Some([bits]) if dag.ty(bits) == Type::B32 => VBcntU32B32,
                _ => [VMadU32U24, VMadI32I24][usize::from(self.is_24_bit_product(inner)?)],
            };
            Some((opcode, dag.args(inner), other))
        })?;
        Some(match *inner {
            [bits] => self.alu(opcode, &[bits, other]),
            _ => self.alu(opcode, &[inner[0], inner[1], other]),
        })
    }

    pub(super) fn and_with_inverted(&mut self, node: Node) -> Option<Dwords> {
        let (mask, other) = self
            .foldable_orders(node, Op::And)
            .find_map(|(inner, other)| Some((self.dag.complement_of(inner)?, other)))?;
        Some(self.compute(VBfiB32, &[&self.place(mask), &[Arg::Const(0)], &self.place(other)]))
    }

    /// A product with one more than a power of two.
    pub(super) fn product_by_shift_add(&mut self, node: Node) -> Option<Dwords> {
        let (value, factor) = self.dag.matching_imm(node, Op::IMul)?;
        let (value, below) = (self.place(value), factor.checked_sub(1).filter(|it| it.is_power_of_two())?);
        (self.func.target.has(VLshlAddU32) && self.is_24_bit_product(node).is_none())
            .then(|| self.compute(VLshlAddU32, &[&value, &[Arg::Const(below.ilog2())], &value]))
    }

    pub(super) fn three_operand(&mut self, node: Node, op: Op) -> Option<Dwords> {
        let dag = self.dag;
        let is_moved = |&arg: &Node| matches!(dag.op_of(arg), Some(Op::Dpp(_)));
        let (opcode, operands) = self.orders(node, op).find_map(|(inner, other)| {
            let table = if dag.ty(node) == Type::B16 { three_halves } else { three_operand };
            let opcode = table(op, dag.op_of(inner)?).filter(|&opcode| dag.target.has(opcode))?;
            let operands = [dag.arg(inner, 0), dag.arg(inner, 1), other];
            // A shift is worth repeating in each of its users, which then need not wait for it.
            let is_shared_shift = opcode == VLshlAddU32 && dag[inner].block == self.block;
            let is_own = self.is_foldable(inner) || (is_shared_shift && self.in_vgpr(inner));
            (is_own && !operands.iter().any(is_moved) && self.fits_bus(opcode, &operands))
                .then_some((opcode, operands))
        })?;
        Some(self.alu(opcode, &operands))
    }

    /// On targets that have these only with three operands.
    pub(super) fn strict_extremum(&mut self, node: Node, op: Op) -> Option<Dwords> {
        let (dag, is_greatest) = (self.dag, usize::from(op == Op::FMaximum));
        let [a, b] = dag.matching(node, op).filter(|_| !dag.target.has(VMinimumF32))?;
        let nested = self.orders(node, op).find_map(|(inner, other)| {
            let [x, y] = dag.matching(inner, op).filter(|_| self.is_foldable(inner))?;
            Some([x, y, other])
        });
        let operands = nested.unwrap_or([a, b, b]);
        if dag.ty(node) == Type::B32 {
            return Some(self.alu([VMinimum3F32, VMaximum3F32][is_greatest], &operands));
        }
        // Both halves of the result come from the low halves.
        let opcode = [VPkMinimum3F16, VPkMaximum3F16][is_greatest];
        let [a, b, c] = operands.map(|operand| self.whole_source(VAddF16, 0, operand));
        Some(self.compute_with(
            opcode,
            &[&a, &b, &c],
            Modifiers { op_sel_hi: 0, ..Modifiers::for_opcode(opcode) },
        ))
    }

    /// The truth table of `node` in terms of `leaves`, which get those that it needs. It looks through `depth` levels
    /// of logic, and counts in `saved` the instructions that then have no other use.
    fn truth_table(
        &self,
        node: Node,
        depth: u8,
        leaves: &mut SmallVec<[Node; 3]>,
        saved: &mut u8,
    ) -> Option<u8> {
        const COLUMNS: [u8; 3] = [0xf0, 0xcc, 0xaa];
        let dag = self.dag;
        match dag.as_constant(node) {
            Some(0) => return Some(0),
            Some(0xffff_ffff) => return Some(0xff),
            _ => {}
        }
        if let Some(op @ (Op::And | Op::Or | Op::Xor)) = dag.op_of(node)
            && depth > 0
            && dag[node].block == self.block
            && dag.is_divergent(node)
            && !leaves.contains(&node)
        {
            let before = (leaves.len(), *saved);
            let mut operand = |index| self.truth_table(dag.arg(node, index), depth - 1, leaves, saved);
            if let Some((a, b)) = operand(0).and_then(|a| Some((a, operand(1)?))) {
                *saved += u8::from(dag[node].uses == 1);
                return Some(match op {
                    Op::And => a & b,
                    Op::Or => a | b,
                    _ => a ^ b,
                });
            }
            leaves.truncate(before.0);
            *saved = before.1;
        }
        let known = leaves.iter().position(|&leaf| leaf == node);
        let column = *COLUMNS.get(known.unwrap_or(leaves.len()))?;
        leaves.extend(known.is_none().then_some(node));
        Some(column)
    }

    /// Any logic on three values. A deep look can spend them all on one side, so shallower ones follow.
    pub(super) fn by_truth_table(&mut self, node: Node) -> Option<Dwords> {
        let dag = self.dag;
        if !dag.target.has(VBitop3B32) || !dag.args(node).iter().any(|&arg| self.is_foldable(arg)) {
            return None;
        }
        let (table, operands) = [6, 3, 2].into_iter().find_map(|depth| {
            let (mut leaves, mut saved) = (SmallVec::new(), 0);
            let table = self.truth_table(node, depth, &mut leaves, &mut saved)?;
            let filler = *leaves.iter().find(|&&leaf| self.in_vgpr(leaf))?;
            let operands = [0, 1, 2].map(|index| leaves.get(index).copied().unwrap_or(filler));
            let is_encodable = |&leaf: &Node| {
                dag.as_constant(leaf).is_none_or(|bits| dag.target.is_inline(ValueType::B32, bits))
                    && !matches!(dag.op_of(leaf), Some(Op::Dpp(_)))
            };
            (saved > u8::from(dag[node].uses == 1)
                && operands.iter().all(is_encodable)
                && self.fits_bus(VBitop3B32, &operands))
            .then_some((table, operands))
        })?;
        let (inst, [result, _]) = self.alu_inst(VBitop3B32, &operands, Modifiers::imm(table.into()));
        self.push(inst);
        Some(result)
    }

    /// Whether a long instruction on `operands` needs no copy first, which would undo the saving.
    pub(super) fn fits_bus(&self, opcode: Opcode, operands: &[Node]) -> bool {
        let (target, ty) = (self.func.target, opcode.info().sources[0].ty);
        let (mut scalars, mut literals) = (0, 0);
        for &operand in operands.iter().filter(|&&operand| !self.in_vgpr(operand)) {
            match self.dag.as_constant(operand) {
                Some(bits) => literals += u8::from(!target.is_inline(ty, bits)),
                None => scalars += 1,
            }
        }
        literals <= 1 && scalars + literals <= target.constant_bus_limit(opcode)
    }

    /// A clamp between constants.
    pub(super) fn median(&mut self, node: Node, op: Op) -> Option<Dwords> {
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

    /// A select between a constant and a result of arithmetic, which is quiet and flushed, by their order. The instructions
    /// put -0 below +0, so a zero will do only where it is the one that they choose.
    pub(super) fn bound_by_constant(&mut self, node: Node) -> Option<Dwords> {
        let dag = self.dag;
        let [condition, a, b] = dag.matching(node, Op::Select).filter(|_| dag.ty(node) == Type::B32)?;
        let (Op::FCmp(cond), &[x, bound]) = dag.source(condition)? else { return None };
        let cond = match () {
            () if [a, b] == [x, bound] => cond,
            () if [b, a] == [x, bound] => cond.inverse(),
            () => return None,
        };
        let bits = dag.as_constant(bound)? as u32;
        let opcode = match (cond, f32::from_bits(bits).is_normal()) {
            (FloatCond::Ogt | FloatCond::Oge, true) => VMaxF32,
            (FloatCond::Olt | FloatCond::Ole, true) => VMinF32,
            (FloatCond::Ogt, false) if bits == 0 => VMaxF32,
            _ => return None,
        };
        let is_plain = matches!(dag.op_of(x)?, Op::FAdd | Op::FSub | Op::FMul | Op::Fma)
            && matches!(dag.attributes.f32_denormals, Denormals::Preserve | Denormals::Flush);
        (is_plain && dag.is_divergent(node)).then(|| self.alu(opcode, &[x, bound]))
    }

    /// Bits picked from two values by a mask.
    pub(super) fn bit_select(&mut self, node: Node, op: Op) -> Option<Dwords> {
        let dag = self.dag;
        let are_opposite = |mask: Node, other: Node| {
            self.dag.complement_of(other) == Some(mask)
                || dag
                    .as_constant(mask)
                    .zip(dag.as_constant(other))
                    .is_some_and(|(a, b)| a ^ b == u32::MAX.into())
        };
        let mut orders = self.orders(node, op).filter(|&(first, _)| self.is_foldable(first));
        let operands = orders.find_map(|(first, second)| {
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
        })?;
        Some(self.alu(VBfiB32, &operands))
    }
}
