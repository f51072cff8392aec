//! Splits addresses into the bases and offsets that memory instructions take.

use std::ops::RangeInclusive;

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::SystemValue;
use wavesmith_ir::{Flags, Op};
use wavesmith_isa::Space;

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;
use crate::mir::Arg;

/// Tables of descriptors and constants often reach further than this.
const SHORT_REACH: i32 = 1 << 12;

/// Either base may be empty.
pub(super) struct Address {
    pub vector: Dwords,
    pub scalar: Dwords,
    pub offset: i32,
}

/// What must hold for a constant to be added by the instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrap {
    /// The instruction adds as `IAdd` does.
    Same,
    /// It adds in more bits, or checks the base alone.
    Never,
}

impl Selector<'_> {
    /// `node` as a base and a constant within `range`. A constant has no base.
    pub(super) fn split_offset(
        &self,
        node: Node,
        range: RangeInclusive<i32>,
        wrap: Wrap,
    ) -> (Option<Node>, i32) {
        let (dag, ty) = (self.dag, self.dag.ty(node));
        let fitting = |bits: u64| i32::try_from(ty.signed(bits)).ok().filter(|offset| range.contains(offset));
        if let Some(offset) =
            dag.as_constant(node).and_then(fitting).filter(|&offset| offset >= 0 && ty.bits() == 32)
        {
            return (None, offset);
        }
        let disjoint = || {
            dag.matching_imm(node, Op::Or).filter(|&(base, bits)| {
                dag.possible_bits(base) & bits == 0 || dag[node].flags.contains(Flags::EXACT)
            })
        };
        let split = dag.matching_imm(node, Op::IAdd).or_else(disjoint).and_then(|(base, bits)| {
            let cannot_wrap = dag[node].flags.contains(Flags::NO_UNSIGNED_WRAP)
                || dag.op_of(node) == Some(Op::Or)
                || dag.is_non_negative(base);
            fitting(bits)
                .filter(|&offset| wrap == Wrap::Same || (cannot_wrap && offset >= 0))
                .map(|offset| (Some(base), offset))
        });
        split.unwrap_or((Some(node), 0))
    }

    /// A 64-bit address as a scalar base, and perhaps an unsigned 32-bit offset from it.
    fn split_base(&self, address: Node) -> Option<(Node, Option<Node>)> {
        let dag = self.dag;
        let is_scalar = |node: Node| !dag.is_divergent(node) && !self.in_vgpr(node);
        let with_offset = |base: Node, offset: Node| {
            let (low, high) = dag.matching_imm(offset, Op::Concat)?;
            (high == 0 && is_scalar(base)).then_some((base, Some(low)))
        };
        let sum = dag
            .matching(address, Op::IAdd)
            .and_then(|[a, b]| with_offset(a, b).or_else(|| with_offset(b, a)));
        sum.or((!dag.is_divergent(address)).then_some((address, None)))
    }

    /// Moves a constant from a 32-bit offset to the immediate, which holds `offset` so far.
    pub(super) fn absorb(&self, part: Node, offset: i32, range: &RangeInclusive<i32>) -> (Dwords, i32) {
        let (rest, more) = self.split_offset(part, 0..=range.end() - offset, Wrap::Never);
        (rest.map_or(Dwords::constant(0), |rest| self.place(rest)), offset + more)
    }

    pub(super) fn scalar_address(&self, address: Node) -> Address {
        let target = self.func.target;
        let range = 0..=*target.offset_range(Space::Scalar).end();
        let (base, offset) = self.split_offset(address, range.clone(), Wrap::Same);
        let base = base.unwrap_or(address);
        let (arguments, hidden) = self.hidden_args;
        if self.dag.op_of(base) == Some(Op::System(SystemValue::HiddenArgPtr))
            && let Some(offset) = offset.checked_add_unsigned(hidden).filter(|offset| range.contains(offset))
        {
            return Address { vector: Dwords::NONE, scalar: arguments, offset };
        }
        // Where the immediate is short, a register holds a larger constant.
        if let Some((base, far)) = self.dag.matching_imm(base, Op::IAdd)
            && *range.end() < SHORT_REACH
            && far % 4 == 0
            && offset == 0
            && let Ok(far @ 0..) = i32::try_from(far)
        {
            return Address { vector: Dwords::constant(far as u32), scalar: self.place(base), offset };
        }
        // The hardware drops the low bits of each part, so each must be a multiple of 4 on its own.
        let is_aligned = |part: Node| self.dag.possible_bits(part).is_multiple_of(4) && offset % 4 == 0;
        match self.split_base(base) {
            _ if offset % 4 != 0 => Address { vector: Dwords::NONE, scalar: self.place(address), offset: 0 },
            Some((base, Some(part)))
                if is_aligned(part) && (offset == 0 || target.has_smem_register_and_offset()) =>
            {
                Address { vector: self.place(part), scalar: self.place(base), offset }
            }
            _ => Address { vector: Dwords::NONE, scalar: self.place(base), offset },
        }
    }

    /// For global and flat instructions.
    pub(super) fn vector_address(&self, address: Node, space: Space) -> Address {
        let range = self.func.target.offset_range(space);
        // The base alone decides which memory a flat address is in.
        let is_inside = space == Space::Global || self.dag[address].flags.contains(Flags::IN_BOUNDS);
        let (base, offset) =
            self.split_offset(address, range.clone(), if is_inside { Wrap::Same } else { Wrap::Never });
        let base = base.unwrap_or(address);
        match self.split_base(base).filter(|&(base, _)| space == Space::Global && !self.in_vgpr(base)) {
            Some((base, part)) => {
                let (vector, offset) =
                    part.map_or((Dwords::constant(0), offset), |part| self.absorb(part, offset, &range));
                Address { vector, scalar: self.place(base), offset }
            }
            None => Address { vector: self.place(base), scalar: Dwords::NONE, offset },
        }
    }

    /// The vector and the scalar part of a global address, with nothing left for the immediate.
    pub(super) fn whole_global_address(&self, address: Node) -> [Dwords; 2] {
        match self.split_base(address).filter(|&(base, _)| !self.in_vgpr(base)) {
            Some((base, part)) => {
                [part.map_or(Dwords::constant(0), |part| self.place(part)), self.place(base)]
            }
            None => [self.place(address), Dwords::NONE],
        }
    }

    /// The register parts of a scratch address must not be negative.
    pub(super) fn private_address(&self, address: Node, space: Space) -> Address {
        let (base, offset) =
            self.split_offset(address, 0..=*self.func.target.offset_range(space).end(), Wrap::Never);
        if let Some(reg) = base.and_then(|base| self.stack_register(base)) {
            return Address { vector: Dwords::NONE, scalar: Arg::Fixed(reg).into(), offset };
        }
        let place = base.map_or(Dwords::NONE, |base| self.place(base));
        match space == Space::Scratch && matches!(*place, [Arg::Value(_)]) && !self.func.is_vgpr(place[0]) {
            true => Address { vector: Dwords::NONE, scalar: place, offset },
            false => Address { vector: place, scalar: Dwords::NONE, offset },
        }
    }
}
