//! Descriptors that differ by lane. One that comes straight from a table is given as its address, so that the loop
//! over its values compares two dwords and loads it on the scalar unit.

use wavesmith_ir::Op;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::Space;

use super::Selector;
use super::emit::Args;
use crate::dag::{Kind, Node};

/// How far a sampler may lie after its image. Every target's scalar loads reach that.
const FURTHEST_SAMPLER: u64 = 1 << 12;

/// Where the first dword of a descriptor is loaded from.
#[derive(Clone, Copy)]
struct Entry {
    address: Node,
    base: Node,
    offset: u64,
}

impl Selector<'_> {
    fn table_entry(&self, dwords: &[Node]) -> Option<Entry> {
        let dag = self.dag;
        let place = |dword: Node| {
            let Kind::Part(index) = dag[dword].kind else { return None };
            let load = dag.arg(dword, 0);
            let Op::Load(access) = dag.op_of(load)? else { return None };
            let address = dag.arg(load, 0);
            let (base, offset) = dag.matching_imm(address, Op::IAdd).unwrap_or((address, 0));
            let is_table = access.space == Space::Constant && access.is_plain() && access.align() >= 4;
            is_table.then_some((Entry { address, base, offset }, 4 * u64::from(index)))
        };
        let (first, 0) = place(*dwords.first().filter(|&&first| dag.is_divergent(first))?)? else {
            return None;
        };
        let follows = |(&dword, distance): (&Node, u64)| {
            place(dword).is_some_and(|(entry, inside)| {
                entry.base == first.base
                    && entry.offset.wrapping_add(inside) == first.offset.wrapping_add(distance)
            })
        };
        let is_whole = dwords.iter().zip((0..).step_by(4)).all(follows);
        (is_whole && self.in_vgpr(first.address)).then_some(first)
    }

    /// The operand for a buffer's descriptor.
    pub(super) fn descriptor(&mut self, dwords: &[Node]) -> Args {
        let Some(entry) = self.table_entry(dwords) else { return self.tuple(dwords) };
        self.place(entry.address).iter().map(|&half| self.vgpr(half)).collect()
    }

    /// The operands for an image and its sampler, and how far a sampler that shares the image's address lies after it.
    pub(super) fn image_descriptors(&mut self, image: &[Node], sampler: &[Node]) -> ([Args; 2], u16) {
        let first = self.descriptor(image);
        let Some(entry) = self.table_entry(image) else { return ([first, self.descriptor(sampler)], 0) };
        let beside = self.table_entry(sampler).filter(|other| other.base == entry.base);
        match beside
            .map(|other| other.offset.wrapping_sub(entry.offset))
            .filter(|&gap| gap < FURTHEST_SAMPLER)
        {
            Some(gap) => ([first.clone(), first], gap as u16),
            None => ([first, self.tuple(sampler)], 0),
        }
    }
}
