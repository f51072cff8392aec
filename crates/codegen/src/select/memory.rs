//! Loads, stores and atomics through an address.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{self as ir, AtomicOp, BufferFormat, MemFlags, Ordering};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::{
    Access, AccessKind, Feature, Half, Memory, ModifierFlags, Modifiers, Opcode, Space, Target,
};

use super::Selector;
use super::address::{Address, Wrap};
use super::emit::{Args, Dwords};
use super::global::BufferAddress;
use crate::analysis::legality::atomic_opcode;
use crate::dag::Node;
use crate::mir::{Arg, Class, InstFlags};

/// What an access moves, whichever instructions do it.
pub(super) struct Transfer {
    pub kind: AccessKind,
    pub atomic: Option<AtomicOp>,
    /// Of each value.
    pub ty: Type,
    pub signed: bool,
    /// What is written; for a compare-and-swap the new value, then the expected one.
    pub data: Args,
    /// The register in whose high half lies the one value that is written.
    holder: Option<Arg>,
    pub result_dwords: usize,
}

impl Transfer {
    /// The scope of a buffer or image access with this `scope` field, if it is atomic.
    pub fn atomic_scope(&self, scope: ir::Scope) -> Option<ir::Scope> {
        (self.atomic.is_some() || scope > ir::Scope::Lane).then_some(scope)
    }

    /// Whether it is a store that needs `glc`, as it may write part of a dword.
    pub fn must_evict(&self, target: Target, has_format: bool) -> bool {
        target.has_feature(Feature::NarrowStoreBug)
            && self.kind == AccessKind::Store
            && (has_format || self.ty < Type::B32)
    }

    pub fn bytes(&self) -> u8 {
        let dwords = if self.kind == AccessKind::Load { self.result_dwords } else { self.data.len() };
        if self.ty < Type::B32 { self.ty.bytes() as u8 } else { 4 * dwords as u8 }
    }
}

pub(super) fn order_flags(flags: MemFlags, is_atomic: bool) -> InstFlags {
    match () {
        () if is_atomic || flags.contains(MemFlags::VOLATILE) => InstFlags::ORDERED,
        () if flags.contains(MemFlags::INVARIANT) => InstFlags::INVARIANT,
        () => InstFlags::empty(),
    }
}

impl Selector<'_> {
    pub(super) fn access(&mut self, node: Node, op: Op) -> Dwords {
        if op.has_side_effect() {
            self.drain_scalar_loads();
        }
        match op {
            Op::Load(access) if self.dag.is_scalar_load(op, self.dag.args(node)) => {
                self.scalar_load(node, access)
            }
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => self.vector_access(node, access),
            Op::BufferLoad(buffer) | Op::BufferStore(buffer) | Op::BufferAtomic(_, buffer) => {
                self.buffer_access(node, buffer)
            }
            Op::ImageRead(image) | Op::ImageWrite(image) => self.image_access(node, image),
            Op::LoadTransposed(element_bytes) => self.transposed_load(node, element_bytes),
            Op::LoadColumns(element_bits) => self.column_load(node, element_bits),
            Op::LoadToLds(load) => self.load_to_lds(node, load),
            Op::IntersectRay(test) => self.intersect_ray(node, test),
            Op::BvhStack(stack) => self.bvh_stack(node, stack),
            Op::Fence(fence) => {
                self.fence(fence);
                Dwords::NONE
            }
            _ => Dwords::NONE,
        }
    }

    /// Whether `node` is a load that fills the rest of the register of a narrow value.
    pub(super) fn is_extending_load(&self, node: Node) -> bool {
        match self.dag.op_of(node) {
            Some(Op::BufferLoad(buffer)) => buffer.format == BufferFormat::Raw,
            op => matches!(op, Some(Op::Load(_))),
        }
    }

    /// `values` are the operands after the address.
    pub(super) fn transfer(&self, node: Node, values: &[Node]) -> Transfer {
        let dag = self.dag;
        let (kind, atomic) = match dag.op_of(node) {
            Some(Op::Atomic(op, _) | Op::BufferAtomic(op, _)) => (AccessKind::Atomic, Some(op)),
            Some(Op::ImageWrite(image)) if image.kind == ir::ImageKind::Atomic => {
                (AccessKind::Atomic, Some(image.atomic))
            }
            _ => (if values.is_empty() { AccessKind::Load } else { AccessKind::Store }, None),
        };
        let ty = dag.ty(values.first().copied().unwrap_or(node));
        Transfer {
            kind,
            atomic,
            ty,
            signed: kind == AccessKind::Load
                && ty < Type::B32
                && self.extends_sign[dag.part(node, 0).index()],
            data: if let (Some(_), &[expected, new]) = (atomic, values) {
                self.tuple(&[new, expected])
            } else {
                self.tuple(values)
            },
            holder: match *values {
                [value]
                    if ty == Type::B16
                        && let (whole, true) = self.half(value) =>
                {
                    Some(whole)
                }
                _ => None,
            },
            result_dwords: match kind {
                AccessKind::Atomic if dag[node].uses > 0 => ty.bytes().div_ceil(4) as usize,
                _ => dag[node].parts.into(),
            },
        }
    }

    /// The instruction for `transfer` in `space`. An atomic that exists only with a result, as the clamping subtraction
    /// does, gets one.
    pub(super) fn memory_opcode(&mut self, space: Space, transfer: &mut Transfer) -> Option<Opcode> {
        let (target, bytes) = (self.func.target, transfer.bytes());
        let opcode = match transfer.atomic {
            Some(op) => {
                let with_result = |returns| atomic_opcode(target, space, op, transfer.ty, returns);
                let opcode = with_result(transfer.result_dwords > 0).or_else(|| with_result(true));
                let def = opcode.and_then(|opcode| opcode.info().defs.first());
                if def
                    .is_some_and(|def| !def.optional || matches!(op, AtomicOp::SubSat | AtomicOp::OrderedAdd))
                {
                    transfer.result_dwords = transfer.ty.bytes() as usize / 4;
                }
                opcode
            }
            None if transfer.kind == AccessKind::Store => {
                let of_high = Memory { space, access: Access::Store { bytes, half: Some(Half::High) } };
                match transfer.holder.and_then(|holder| Some((holder, of_high.opcode()?))) {
                    Some((holder, opcode)) if target.has(opcode) => {
                        transfer.data[0] = holder;
                        Some(opcode)
                    }
                    _ => Memory { space, access: Access::store(bytes) }.opcode(),
                }
            }
            None => {
                Memory { space, access: Access::Load { bytes, signed: transfer.signed, half: None } }.opcode()
            }
        };
        if opcode.is_none() {
            self.refuse(&format!("such access of {bytes} bytes"));
        }
        opcode
    }

    /// Gives a load's parts their registers, or an atomic its result.
    pub(super) fn deliver(&mut self, node: Node, result: &[Arg]) -> Dwords {
        self.set_parts(node, result.iter().map(|&dword| dword.into()));
        Dwords::of(&result[..result.len().min(self.dag.ty(node).bytes().div_ceil(4) as usize)])
    }

    pub(super) fn emit_scalar_load(
        &mut self,
        node: Node,
        space: Space,
        sources: [&[Arg]; 2],
        offset: i32,
        flags: InstFlags,
    ) -> Dwords {
        let mut transfer = self.transfer(node, &[]);
        let result = self.new_tuple(Class::Sgpr, transfer.result_dwords);
        if let Some(opcode) = self.memory_opcode(space, &mut transfer) {
            let inst = self.func.new_inst(opcode, &[&result], &sources);
            self.push(inst.with_modifiers(Modifiers::offset(offset)).with_flags(flags));
        }
        self.deliver(node, &result)
    }

    fn scalar_load(&mut self, node: Node, access: ir::Access) -> Dwords {
        if self.preloaded.len != 0
            && let Some(dwords) = self.preloaded_arguments(node)
        {
            return self.deliver(node, &dwords);
        }
        let Address { vector: register, scalar: base, offset } = self.scalar_address(self.dag.arg(node, 0));
        self.scalar_load_may_race |= !access.is_invariant();
        let flags = if access.is_invariant() { InstFlags::INVARIANT } else { InstFlags::empty() };
        self.emit_scalar_load(node, Space::Scalar, [&base, &register], offset, flags)
    }

    fn vector_access(&mut self, node: Node, access: ir::Access) -> Dwords {
        let (space, args) = (self.dag.vector_space(access.space), self.dag.args(node));
        let mut transfer = self.transfer(node, &args[1..]);
        let opcode = self.memory_opcode(space, &mut transfer);
        if transfer.kind == AccessKind::Store {
            self.share_constants(&mut transfer.data);
        }
        let result = self.new_tuple(Class::Vgpr, transfer.result_dwords);
        let Some(opcode) = opcode else { return self.deliver(node, &result) };
        let is_atomic = access.ordering != Ordering::NotAtomic || transfer.atomic.is_some();
        let mut cache = self.cache_policy(transfer.kind, access.flags, is_atomic.then_some(access.scope));
        cache.glc |= transfer.must_evict(self.func.target, false);
        let inst = match space {
            Space::Lds => self.lds_inst(opcode, args[0], access.align(), &transfer, &result),
            Space::Buffer => {
                let BufferAddress { descriptor, vector, scalar, offset, flags } = match access.space {
                    ir::Space::Private => self.private_as_buffer(args[0]),
                    _ => self.global_as_buffer(args[0]),
                };
                let sources: [&[Arg]; 4] = [&descriptor, &vector, &scalar, &transfer.data];
                let inst = self.func.new_inst(opcode, &[&result], &sources[..opcode.info().sources.len()]);
                inst.with_modifiers(Modifiers { offset, cache, flags, ..Modifiers::default() })
            }
            _ => {
                let Address { vector, scalar, offset } = match space {
                    Space::Scratch => self.private_address(args[0], space),
                    _ => self.vector_address(args[0], space),
                };
                let sources: [&[Arg]; 3] = [&vector, &scalar, &transfer.data];
                let inst = self.func.new_inst(opcode, &[&result], &sources[..opcode.info().sources.len()]);
                inst.with_modifiers(Modifiers { offset, cache, ..Modifiers::default() })
            }
        };
        let constant = if access.space.is_constant() { MemFlags::INVARIANT } else { MemFlags::empty() };
        self.push(inst.with_flags(order_flags(access.flags | constant, is_atomic)));
        if space != Space::Lds {
            self.complete_volatile(transfer.kind, access.flags);
        }
        self.deliver(node, &result)
    }

    fn private_as_buffer(&self, address: Node) -> BufferAddress {
        let Address { vector, scalar, offset } = self.private_address(address, Space::Buffer);
        let scalar = if scalar.is_empty() { Dwords::constant(0) } else { scalar };
        let flags = if vector.is_empty() { ModifierFlags::empty() } else { ModifierFlags::OFFEN };
        BufferAddress {
            descriptor: Args::from_slice(&[Arg::ScratchDescriptor]),
            vector,
            scalar,
            offset,
            flags,
        }
    }

    /// Dwords that are not aligned as a whole go as two elements with an offset each.
    fn lds_inst(
        &mut self,
        opcode: Opcode,
        address: Node,
        align: u32,
        transfer: &Transfer,
        result: &[Arg],
    ) -> crate::mir::Inst {
        let (target, bytes) = (self.func.target, transfer.bytes());
        if target.has_feature(Feature::LdsNeedsM0) {
            self.set_m0(Dwords::constant(u32::MAX));
        }
        let (element, stride64) = (bytes / 2, false);
        let pair = match transfer.kind {
            _ if bytes < 8 || (align >= bytes.into() && target.has(opcode)) => None,
            AccessKind::Load => {
                Memory { space: Space::Lds, access: Access::LoadPair { bytes: element, stride64 } }.opcode()
            }
            AccessKind::Store => {
                Memory { space: Space::Lds, access: Access::StorePair { bytes: element, stride64 } }.opcode()
            }
            AccessKind::Atomic => None,
        };
        let range =
            if pair.is_some() { 0..=254 * i32::from(element) } else { target.offset_range(Space::Lds) };
        let wrap = if target.has_feature(Feature::LdsOffsetBug) { Wrap::Never } else { Wrap::Same };
        let (base, offset) = match self.split_offset(address, range, wrap) {
            (_, offset) if pair.is_some() && offset % i32::from(element) != 0 => (Some(address), 0),
            split => split,
        };
        let base = base.map_or(Dwords::constant(0), |base| self.place(base));
        let opcode = pair.unwrap_or(opcode);
        let operands = opcode.info().sources.len();
        let (first, second) = transfer.data.split_at(transfer.data.len() / if operands == 3 { 2 } else { 1 });
        let inst = self.func.new_inst(opcode, &[result], &[&base[..], first, second][..operands]);
        inst.with_modifiers(match pair {
            Some(_) => {
                Modifiers::pair((offset / i32::from(element)) as u8, (offset / i32::from(element)) as u8 + 1)
            }
            None => Modifiers::offset(offset),
        })
    }
}
