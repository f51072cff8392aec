//! Global memory through buffer instructions, on targets where those take a 64-bit address.

use wavesmith_ir::Op;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_isa::descriptor::buffer;
use wavesmith_isa::{ModifierFlags, Space};

use super::Selector;
use super::address::Wrap;
use super::emit::{Args, Dwords};
use crate::dag::Node;
use crate::mir::Arg;

/// The last dword of a descriptor. Untyped accesses need some data format, and this one has 32 bits.
const UNTYPED: u32 = 4 << (buffer::DATA_FORMAT.0 % 32);
/// A term that is known to be this narrow goes in VGPRs, and the other in the descriptor.
const WIDEST_OFFSET: u32 = 40;
/// The most bytes that one access moves.
const WIDEST_ACCESS: u64 = 16;

/// The operands of a buffer instruction that say where it goes.
pub(super) struct BufferAddress {
    pub descriptor: Args,
    pub vector: Dwords,
    pub scalar: Dwords,
    pub offset: i32,
    pub flags: ModifierFlags,
}

impl Selector<'_> {
    /// The uniform part of `address` becomes the base of a buffer without an end.
    pub(super) fn global_as_buffer(&mut self, address: Node) -> BufferAddress {
        let (dag, range) = (self.dag, self.func.target.offset_range(Space::Buffer));
        let (rest, mut offset) = self.split_offset(address, range.clone(), Wrap::Same);
        let rest = rest.unwrap_or(address);
        let is_scalar = |node: Node| !dag.is_divergent(node) && !self.in_vgpr(node);
        let mut orders = dag.matching(rest, Op::IAdd).into_iter().flat_map(|[a, b]| [(a, b), (b, a)]);
        let sum = orders.find(|&(base, term)| is_scalar(base) && dag.signed_width(term) <= WIDEST_OFFSET);
        // A 32-bit offset is checked against the size, so it must stay clear of the largest.
        let is_short =
            |term| dag.possible_bits(term) < u64::from(u32::MAX) - *range.end() as u64 - WIDEST_ACCESS;
        let (base, vector, flags) = match sum {
            _ if is_scalar(rest) => (Some(rest), Dwords::NONE, ModifierFlags::empty()),
            Some((base, term)) if is_short(term) => {
                let vector;
                (vector, offset) = match dag.matching(term, Op::Concat) {
                    Some([low, _]) => self.absorb(low, offset, &range),
                    None => (self.place(term).low(), offset),
                };
                (Some(base), vector, ModifierFlags::OFFEN)
            }
            Some((base, term)) => (Some(base), self.place(term), ModifierFlags::ADDR64),
            None => (None, self.place(rest), ModifierFlags::ADDR64),
        };
        let start = base.map_or(Dwords::pair(Arg::Const(0), Arg::Const(0)), |base| self.place(base));
        // If the narrow term is the pointer, the base is an offset and may be negative. The sum has 48 bits.
        let (high, clears_stride) = match start[1] {
            Arg::Const(bits) => (Arg::Const(bits & 0xffff), false),
            high => (high, !vector.is_empty() && base.is_some_and(|it| dag.possible_bits(it) >> 48 != 0)),
        };
        let parts = Args::from_slice(&[start[0], high, Arg::Const(u32::MAX), Arg::Const(UNTYPED)]);
        let descriptor = self.assemble(parts, base.as_slice(), u32::MAX, clears_stride);
        BufferAddress { descriptor, vector, scalar: Dwords::constant(0), offset, flags }
    }
}
