//! Accesses through a buffer descriptor.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{BufferAccess, BufferFormat};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::{Access, AccessKind, Feature, Half, Memory, ModifierFlags, Modifiers, Opcode, Space};

use super::Selector;
use super::address::Wrap;
use super::emit::{Args, Dwords};
use super::memory::{Transfer, order_flags};
use crate::dag::Node;
use crate::mir::{Arg, Class, InstFlags};

impl Selector<'_> {
    /// Where data can be in either register file, the bit of `tfe` says in which.
    pub(super) fn require_fault_status(&mut self) {
        if self.func.target.has_feature(Feature::UnifiedRegisters) {
            self.refuse("loads with a fault status");
        }
    }

    pub(super) fn buffer_access(&mut self, node: Node, buffer: BufferAccess) -> Dwords {
        let (dag, target) = (self.dag, self.func.target);
        let (address, values) = dag.args(node).split_at(BufferAccess::ADDRESS_OPERANDS);
        let &[.., index, offset, scalar_offset] = address else { return Dwords::NONE };
        let descriptor = self.descriptor(&address[..4]);
        if matches!(dag.op_of(node), Some(op @ Op::BufferLoad(_)) if dag.is_scalar_load(op, address)) {
            return self.scalar_buffer_load(node, &descriptor, offset, scalar_offset);
        }
        let mut transfer = self.transfer(node, values);
        let is_d16 =
            !matches!(buffer.format, BufferFormat::Raw | BufferFormat::RawSparse) && transfer.ty == Type::B16;
        let opcode = match buffer.format {
            BufferFormat::Raw => self.memory_opcode(Space::Buffer, &mut transfer),
            BufferFormat::RawSparse => {
                transfer.result_dwords -= 1;
                let opcode = self.memory_opcode(Space::Buffer, &mut transfer);
                transfer.result_dwords += 1;
                opcode
            }
            _ => self.format_opcode(buffer, &mut transfer, values),
        };
        let result = self.new_tuple(Class::Vgpr, transfer.result_dwords);
        let Some(opcode) = opcode else { return self.deliver(node, &result) };

        if transfer.kind == AccessKind::Store {
            self.share_constants(&mut transfer.data);
        }
        let wrap = if buffer.swizzled { Wrap::Never } else { Wrap::Same };
        let (base, offset) = self.split_offset(offset, target.offset_range(Space::Buffer), wrap);
        let parts = [(buffer.indexed.then_some(index), ModifierFlags::IDXEN), (base, ModifierFlags::OFFEN)];
        let (mut vector, mut modifiers) = (Args::new(), Modifiers::offset(offset));
        for (part, flag) in parts {
            vector.extend(part.map(|part| self.place(part)[0]));
            modifiers.flags.set(flag, part.is_some());
        }
        modifiers.imm = if buffer.format == BufferFormat::Typed { buffer.typed_format.into() } else { 0 };
        let scope = transfer.atomic_scope(buffer.scope);
        modifiers.cache = target.with_llvm_policy(
            self.cache_policy(transfer.kind, buffer.flags, scope),
            transfer.kind,
            buffer.policy,
        );
        modifiers.cache.glc |= transfer.must_evict(target, buffer.format != BufferFormat::Raw);
        let scalar = match self.place(scalar_offset)[0] {
            constant @ Arg::Const(1..) if !target.has_feature(Feature::ConstantSoffset) => {
                self.copy(Class::Sgpr, constant).into()
            }
            scalar => scalar,
        };
        let has_status = buffer.format.has_status();
        if has_status {
            self.require_fault_status();
            // A texel that is not resident is not written, so the results start as zeros.
            transfer.data = result.iter().map(|_| Arg::Const(0)).collect();
            modifiers.flags |= ModifierFlags::TFE;
        }
        let sources: [&[Arg]; 4] = [&descriptor, &vector, &[scalar], &transfer.data];
        let count = opcode.info().sources.len() + usize::from(has_status);
        let mut inst = self.func.new_inst(opcode, &[&result], &sources[..count]);
        inst.flags = order_flags(buffer.flags, scope.is_some());
        inst.flags.set(InstFlags::TIED, has_status);
        // The last load of a run that a page fault may repeat would otherwise overwrite the offset of all, and need a break.
        if target.may_replay() && transfer.kind == AccessKind::Load && !has_status {
            inst.flags.set(InstFlags::EARLY_CLOBBER, base.is_some_and(|base| dag[base].uses > 1));
        }
        inst.flags.set(
            InstFlags::DIVERGENT_OPERAND,
            dag.any_divergent(&address[..4]) || dag.is_divergent(scalar_offset),
        );
        self.push(inst.with_modifiers(modifiers));
        self.complete_volatile(transfer.kind, buffer.flags);
        if is_d16 {
            self.deliver_halves(node, &result, dag[node].parts.into())
        } else {
            self.deliver(node, &result)
        }
    }

    /// The instruction that converts by a format. It packs the data of a 16-bit one.
    fn format_opcode(
        &mut self,
        buffer: BufferAccess,
        transfer: &mut Transfer,
        values: &[Node],
    ) -> Option<Opcode> {
        let components =
            transfer.result_dwords.max(values.len()) as u8 - u8::from(buffer.format == BufferFormat::Sparse);
        let half = (transfer.ty == Type::B16).then_some(Half::Low);
        if half.is_some() {
            transfer.data = self.halves_as_data(values);
            transfer.result_dwords = self.func.target.d16_dwords(transfer.result_dwords as u8).into();
        }
        let space = if buffer.format == BufferFormat::Typed { Space::TypedBuffer } else { Space::Buffer };
        let access = match transfer.kind {
            AccessKind::Load => Access::LoadFormat { components, half },
            _ => Access::StoreFormat { components, half },
        };
        let opcode = Memory { space, access }.opcode();
        if opcode.is_none() {
            self.refuse("such a formatted buffer access");
        }
        opcode
    }

    fn scalar_buffer_load(
        &mut self,
        node: Node,
        descriptor: &[Arg],
        offset: Node,
        scalar_offset: Node,
    ) -> Dwords {
        let target = self.func.target;
        let (mut base, mut immediate) =
            self.split_offset(offset, target.offset_range(Space::ScalarBuffer), Wrap::Never);
        let has_scalar_offset = self.dag.as_constant(scalar_offset) != Some(0);
        if immediate % 4 != 0
            || ((base.is_some() || has_scalar_offset) && !target.has_smem_register_and_offset())
        {
            (base, immediate) = (Some(offset), 0);
        }
        let register = match (base, has_scalar_offset) {
            (None, false) => Dwords::NONE,
            (None, true) => self.place(scalar_offset),
            (Some(base), false) => self.place(base),
            (Some(base), true) => self.alu(Opcode::SAddI32, &[base, scalar_offset]),
        };
        self.emit_scalar_load(
            node,
            Space::ScalarBuffer,
            [descriptor, &register],
            immediate,
            InstFlags::INVARIANT,
        )
    }

    /// 16-bit values in pairs, the first in the low half.
    pub(super) fn pack_pairs(&mut self, values: &[Node]) -> Args {
        let pair = |pair: &[Node]| match *pair {
            [low, high] => self.pack(low, high),
            _ => self.pack_halves(self.half(pair[0]), (Arg::Undef, false)),
        };
        values.chunks(2).map(pair).collect()
    }

    /// 16-bit values as the data of a format or image instruction.
    pub(super) fn halves_as_data(&mut self, values: &[Node]) -> Args {
        if self.func.target.has_feature(Feature::UnpackedD16) {
            self.tuple(values)
        } else {
            self.pack_pairs(values)
        }
    }

    /// Gives the first `count` parts of `node` the 16-bit results in `result`, and a further one its last dword.
    pub(super) fn deliver_halves(&mut self, node: Node, result: &[Arg], count: usize) -> Dwords {
        let parts = usize::from(self.dag[node].parts);
        let is_packed = result.len() < parts;
        let place = |index: usize| match (is_packed, index % 2) {
            _ if index >= count => result[result.len() - 1].into(),
            (false, _) => result[index].into(),
            (true, 0) => result[index / 2].into(),
            (true, _) => self.compute(Opcode::VLshrrevB32, &[&[Arg::Const(16)], &[result[index / 2]]]),
        };
        let places: smallvec::SmallVec<[Dwords; 5]> = (0..parts).map(place).collect();
        self.set_parts(node, places)
    }
}
