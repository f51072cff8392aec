//! Cuts loads and stores into pieces that are one instruction each: a byte, 16 bits, or a run of dwords.

use smallvec::SmallVec;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{
    Access, BufferAccess, BufferFormat, Fence, IntCond, MemFlags, Ordering, Space, Spaces, SystemValue,
};
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::descriptor::buffer::STRIDE;
use wavesmith_isa::{Feature, Opcode};

use crate::analysis::legality::vector_space;
use crate::dag::walk::{Nodes, Visit};
use crate::dag::{Dag, Kind, Node};

/// `count` values of one type, starting `offset` bytes into an access.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Piece {
    offset: u32,
    ty: Type,
    count: u32,
}

/// Values with their byte offsets, ascending.
type Bytes = SmallVec<[(u32, Node); 8]>;

impl Dag {
    /// Whether the scalar unit can do this load, given the operands that make its address.
    pub fn is_scalar_load(&self, op: Op, address: &[Node]) -> bool {
        let is_unchanging = match op {
            Op::Load(access) if access.is_plain() && access.align() >= 4 => match access.space {
                Space::Global => access.flags.intersects(MemFlags::INVARIANT | MemFlags::UNCLOBBERED),
                space => space.is_constant(),
            },
            Op::BufferLoad(buffer) => {
                let is_raw = buffer.format == BufferFormat::Raw && !buffer.indexed && !buffer.swizzled;
                let is_cached = buffer.is_plain() && buffer.policy == 0;
                is_raw && is_cached && buffer.align_log2 >= 2 && buffer.flags.contains(MemFlags::INVARIANT)
            }
            _ => false,
        };
        is_unchanging && !self.any_divergent(address)
    }

    /// The instructions through which the vector unit reaches `space` in this function.
    pub fn vector_space(&self, space: Space) -> wavesmith_isa::Space {
        match vector_space(self.target, space) {
            _ if space == Space::Private && self.has_flat_scratch => wavesmith_isa::Space::Scratch,
            // Buffers take offsets and a scalar base. Under HSA their descriptors would depend on the system.
            wavesmith_isa::Space::Flat
                if space != Space::Flat
                    && self.target.has_addr64()
                    && self.convention.is_entry()
                    && !self.is_hsa =>
            {
                wavesmith_isa::Space::Buffer
            }
            usual => usual,
        }
    }

    pub(super) fn legalize_access(&mut self, node: Node, op: Op) -> Visit {
        let args = self.operands(node);
        match op {
            Op::Load(access) => {
                self.fenced(access, |dag, access| dag.legalize_load(node, Op::Load(access), args))
            }
            Op::Store(access) => {
                self.fenced(access, |dag, access| dag.legalize_store(Op::Store(access), &args, 1))
            }
            Op::Atomic(atomic, access) => self.fenced(access, |dag, access| {
                Visit::Replaced(dag.push(Op::Atomic(atomic, access), dag.ty(node), Flags::empty(), &args))
            }),
            Op::BufferLoad(buffer) if buffer.format == BufferFormat::Raw => {
                self.legalize_load(node, op, args)
            }
            Op::BufferStore(buffer) if buffer.format == BufferFormat::Raw => {
                self.legalize_store(op, &args, BufferAccess::ADDRESS_OPERANDS)
            }
            _ => Visit::Kept,
        }
    }

    /// Puts fences round a relaxed access, which `emit` makes afresh.
    fn fenced(&mut self, access: Access, emit: impl FnOnce(&mut Dag, Access) -> Visit) -> Visit {
        let fence = |dag: &mut Dag, ordering| {
            let fence = Fence { ordering, scope: access.scope, spaces: Spaces::all() };
            dag.push(Op::Fence(fence), Type::B32, Flags::empty(), &[]);
        };
        if access.ordering.releases() {
            fence(self, Ordering::Release);
        }
        let ordering =
            if access.ordering == Ordering::NotAtomic { access.ordering } else { Ordering::Relaxed };
        let visit = emit(self, Access { ordering, ..access });
        if access.ordering.acquires() {
            fence(self, Ordering::Acquire);
        }
        visit
    }

    fn legalize_load(&mut self, node: Node, mut op: Op, mut address: Nodes) -> Visit {
        let (ty, count) = (self.ty(node), u32::from(self[node].parts));
        let skipped =
            if let Op::Load(access) = &mut op { self.prepare_load(access, &mut address[0]) } else { 0 };
        let is_scalar = self.is_scalar_load(op, &address);
        let mut loaded = Bytes::new();
        for piece in self.pieces(op, ty, skipped + ty.bytes() * count, is_scalar) {
            let (op, mut address) = self.at_offset(op, &address, piece);
            if is_scalar
                && matches!(op, Op::BufferLoad(_))
                && self.target.has_feature(Feature::ScalarBoundsBug)
            {
                self.confine_to_padding(&mut address, 4 * piece.count);
            }
            let is_whole = (piece.offset, skipped, piece.ty, piece.count) == (0, 0, ty, count);
            if is_whole && self.op_of(node) == Some(op) && self.args(node) == &address[..] {
                return Visit::Kept;
            }
            let load = self.push_parts(op, &address, (0..piece.count).map(|_| piece.ty));
            loaded.extend(
                (0..piece.count).map(|index| (piece.offset + 4 * index, self.part(load, index as usize))),
            );
        }
        for index in 0..count {
            let part = self.part(node, index as usize);
            if self.is_live(part) {
                let value = self.read_bytes(&loaded, skipped + index * ty.bytes(), ty);
                self.replace(part, value);
            }
        }
        Visit::Removed
    }

    /// Keeps a scalar load of `bytes` within its buffer and the page that a driver maps after it. What was out of range
    /// stays so.
    fn confine_to_padding(&mut self, address: &mut [Node], bytes: u32) {
        const PAGE_BYTES: u64 = 4096;
        let &mut [_, high, records, _, _, ref mut offset, ref mut scalar_offset] = address else { return };
        let sum = self.op(Op::IAdd, &[*offset, *scalar_offset]);
        if self.possible_bits(sum) + u64::from(bytes) <= PAGE_BYTES {
            return;
        }
        // With a stride, the records are no bytes.
        let stride = self.op_imm(Op::And, high, STRIDE.mask());
        let [zero, most] = [0, u32::MAX.into()].map(|bits| self.constant(Type::B32, bits));
        let is_raw = self.op(Op::ICmp(IntCond::Eq), &[stride, zero]);
        let limit = self.op(Op::Select, &[is_raw, records, most]);
        (*offset, *scalar_offset) = (self.op(Op::UMin, &[sum, limit]), zero);
    }

    /// Widens a 32-bit address. A narrow load of launch data moves back to the start of its dword, so that the
    /// scalar unit can do it; this gives the bytes that it went back by.
    fn prepare_load(&mut self, access: &mut Access, address: &mut Node) -> u32 {
        if access.space == Space::Constant32 {
            (access.space, *address) = (Space::Constant, self.complete_address(*address));
        }
        let (base, offset) = self.matching_imm(*address, Op::IAdd).unwrap_or((*address, 0));
        use SystemValue::{DispatchPtr, HiddenArgPtr, KernargPtr};
        let is_launch_data =
            matches!(self[base].kind, Kind::Op(Op::System(KernargPtr | HiddenArgPtr | DispatchPtr)));
        if access.align() >= 4 || !access.is_plain() || !is_launch_data {
            return 0;
        }
        (access.align_log2, *address) = (2, self.op_imm(Op::IAdd, base, offset & !3));
        offset as u32 & 3
    }

    fn legalize_store(&mut self, op: Op, args: &[Node], address_operands: usize) -> Visit {
        let (address, values) = args.split_at(address_operands);
        let ty = self.ty(values[0]);
        let stored: Bytes = (0..).step_by(ty.bytes() as usize).zip(values.iter().copied()).collect();
        for piece in self.pieces(op, ty, ty.bytes() * values.len() as u32, false) {
            let (op, mut args) = self.at_offset(op, address, piece);
            args.extend(
                (0..piece.count).map(|index| self.read_bytes(&stored, piece.offset + 4 * index, piece.ty)),
            );
            self.push(op, Type::B32, Flags::empty(), &args);
        }
        Visit::Removed
    }

    /// The operation and address operands for `piece`. A narrow piece claims no alignment for the scalar unit.
    fn at_offset(&mut self, mut op: Op, address: &[Node], piece: Piece) -> (Op, Nodes) {
        if let Some(align_log2) = op.align_log2_mut() {
            let kept = piece.offset.trailing_zeros().min((*align_log2).into()) as u8;
            *align_log2 = if piece.ty < Type::B32 { kept.min(1) } else { kept };
        }
        let (index, mut address) = (op.address_operand(), Nodes::from_slice(address));
        if piece.offset > 0 {
            let offset = self.constant(self.ty(address[index]), piece.offset.into());
            address[index] = self.flagged(Op::IAdd, Flags::NO_UNSIGNED_WRAP, &[address[index], offset]);
        }
        if matches!(op, Op::Load(it) | Op::Store(it) if matches!(it.space, Space::Global | Space::Constant)) {
            address[0] = self.near_far_offset(address[0]).unwrap_or(address[0]);
        }
        (op, address)
    }

    /// Cuts a constant that no instruction has room for into a round part, which neighbours share, and the rest.
    fn near_far_offset(&mut self, address: Node) -> Option<Node> {
        let (base, offset) = self.matching_imm(address, Op::IAdd).filter(|_| self.is_divergent(address))?;
        let range = self.target.offset_range(self.vector_space(Space::Global));
        if *range.end() == 0 || i32::try_from(offset as i64).is_ok_and(|offset| range.contains(&offset)) {
            return None;
        }
        let near = offset & *range.end() as u64;
        let table = self.matching(base, Op::IAdd).filter(|&[table, index]| {
            !self.is_divergent(table)
                && self.matching_imm(index, Op::Concat).is_some_and(|(_, high)| high == 0)
        });
        let far = self.op_imm(Op::IAdd, table.map_or(base, |[table, _]| table), offset - near);
        let far = table.map_or(far, |[_, index]| self.op(Op::IAdd, &[far, index]));
        // Simplifying would join the two parts again.
        let near = self.constant(Type::B64, near);
        Some(self.push(Op::IAdd, Type::B64, Flags::empty(), &[far, near]))
    }

    /// The value of type `ty` that starts `offset` bytes into `bytes`.
    fn read_bytes(&mut self, bytes: &Bytes, offset: u32, ty: Type) -> Node {
        let (start, holder) = bytes[bytes.partition_point(|&(start, _)| start <= offset) - 1];
        let (inside, room) = (offset - start, self.ty(holder).bytes());
        if let Some(half) = Type::from_bits(ty.bits() / 2).filter(|_| inside + ty.bytes() > room) {
            let (low, high) =
                (self.read_bytes(bytes, offset, half), self.read_bytes(bytes, offset + half.bytes(), half));
            return self.concat(low, high);
        }
        if inside == 0 {
            return self.resize(holder, ty, false);
        }
        let wide = if room < 4 { self.low(holder) } else { holder };
        let shifted = self.op_imm(Op::LShr, wide, (8 * inside).into());
        self.resize(shifted, ty, false)
    }

    fn pieces(&self, op: Op, element: Type, size: u32, is_scalar: bool) -> SmallVec<[Piece; 4]> {
        let (space, align) = match op {
            Op::Load(access) | Op::Store(access) => (Some(access.space), access.align()),
            Op::BufferLoad(it) | Op::BufferStore(it) => {
                (None, element.bytes().max(1 << it.align_log2.min(8)))
            }
            _ => (None, 1),
        };
        let is_atomic = matches!(op, Op::Load(it) | Op::Store(it) if it.ordering != Ordering::NotAtomic);
        // HSA runs with unaligned access to global memory turned on.
        let any_alignment = self.is_hsa && matches!(space, Some(Space::Global | Space::Constant));
        let (mut pieces, mut offset) = (SmallVec::new(), 0u32);
        while offset < size {
            let (left, align) = (size - offset, align.min(1 << offset.trailing_zeros().min(8)));
            let (ty, count) = match left.min(if any_alignment { 4 } else { align }) {
                _ if is_scalar => (Type::B32, self.scalar_dwords(space, left.div_ceil(4), align)),
                1 => (Type::B8, 1),
                2 | 3 => (Type::B16, 1),
                // Half of a value must never be seen. `prepare` has dealt with private memory behind a flat address.
                _ if is_atomic && space != Some(Space::Private) && align >= 8 && left >= 8 => (Type::B32, 2),
                _ => (Type::B32, self.vector_dwords(space, left / 4, align)),
            };
            pieces.push(Piece { offset, ty, count });
            offset += ty.bytes() * count;
        }
        pieces
    }

    /// A scalar load may read more than is wanted where that cannot fault: in a buffer, or within its alignment.
    fn scalar_dwords(&self, space: Option<Space>, wanted: u32, align: u32) -> u32 {
        let rounded_up = wanted.next_power_of_two();
        let may_overrun = match space {
            None => !self.target.has_feature(Feature::ScalarOverrunBug),
            Some(_) => align >= 4 * rounded_up,
        };
        match wanted.min(16) {
            3 if self.target.has(Opcode::SLoadB96) => 3,
            3 | 6 | 7 | 12..16 if may_overrun => rounded_up,
            wanted => 1 << wanted.ilog2(),
        }
    }

    fn vector_dwords(&self, space: Option<Space>, wanted: u32, align: u32) -> u32 {
        let must_be_aligned = self.target.has_feature(Feature::LdsMisalignedBug);
        match (space, wanted.min(4)) {
            (Some(Space::Private), _) if !self.has_flat_scratch => 1,
            (Some(Space::Flat), _) if !self.target.has_feature(Feature::WideFlatScratch) => 1,
            (Some(Space::Flat), wanted) if must_be_aligned && align < 16 => wanted.min(align / 4),
            // Below their full alignment, two and four dwords take the instructions with two addresses.
            (Some(Space::Lds), 3) if align < 16 => 2,
            (Some(Space::Lds), 3) if !self.target.has(Opcode::DsLoadB96) => 2,
            (_, 3) if !self.target.has(Opcode::BufferLoadB96) => 2,
            (Some(Space::Lds), 4) if align < 8 => 2,
            (_, wanted) => wanted,
        }
    }
}
