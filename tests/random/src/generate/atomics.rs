//! Atomics and barriers.
//!
//! A work-item writes only its own memory, with two exceptions besides messages: counters, each of which takes one commutative
//! operation whose result is not used, and mailboxes, which others read between two barriers.

use wavesmith_ir::op::{Access, AtomicOp, Fence, IntCond, MemFlags, Ordering, Scope, Space, Spaces};
use wavesmith_ir::{GlobalId, Op, Type, Value};

use super::memory::{LOCAL_BYTES, pointer};
use super::{Class, PINNED, Writer};
use crate::Features;
use crate::layout::{COUNTER_BYTES, MAILBOX_OFFSET, Pointer, RECORD_BYTES};

/// The operation of each counter, at 32 bits and in the next cell at 64.
const COUNTING: [AtomicOp; 8] = [
    AtomicOp::Add,
    AtomicOp::Sub,
    AtomicOp::And,
    AtomicOp::Or,
    AtomicOp::Xor,
    AtomicOp::SMin,
    AtomicOp::UMax,
    AtomicOp::SMax,
];

impl Writer<'_> {
    fn atomic_access(&mut self, space: Space, ty: Type) -> Access {
        let ordering = if self.chance(60) { Ordering::Relaxed } else { self.pick(&Ordering::ALL[1..]) };
        let flags = if self.chance(70) { MemFlags::NOT_REMOTE } else { MemFlags::empty() };
        Access { ordering, flags, scope: self.pick(&Scope::ALL[1..]), ..Access::new(space, ty.bytes()) }
    }

    pub(super) fn own_atomic(&mut self) {
        let Some(region) = self.writable_region() else { return };
        let ty = match region.space {
            _ if !self.shared.is_spirv => self.int_type(),
            Space::Global => self.int_type().max(Type::B32),
            Space::Lds => Type::B32,
            _ => return,
        };
        let (access, address) =
            (self.atomic_access(region.space, ty), self.address_in(region, ty.bytes(), ty.bytes()));
        let operand = self.expression(Class::Int(ty), 1);
        let ordering =
            |writer: &mut Self, special| writer.pick(&[Ordering::Relaxed, special, Ordering::SeqCst]);
        let old = match self.below(12) {
            0 => {
                let ordering = ordering(self, Ordering::Release);
                return self.code.store(Access { ordering, ..access }, address, operand);
            }
            1 => {
                let ordering = ordering(self, Ordering::Acquire);
                self.code.load(Access { ordering, ..access }, ty, address)
            }
            2 => {
                let found = self.code.load(Access::new(region.space, ty.bytes()), ty, address);
                let succeeds = self.leaf(Class::BOOL);
                let expected = self.code.select(succeeds, found, operand);
                self.code.typed(Op::Atomic(AtomicOp::CompareSwap, access), ty, &[address, expected, operand])
            }
            3 => {
                let fence = Fence {
                    ordering: self.pick(&Ordering::ALL[2..]),
                    scope: access.scope,
                    spaces: Spaces::all(),
                };
                return self.code.effect(Op::Fence(fence), &[]);
            }
            _ => {
                let op = self.pick_atomic(&AtomicOp::ALL[..AtomicOp::FAdd as usize]);
                self.code.typed(
                    Op::Atomic(op, access),
                    ty,
                    &[address, operand, operand][..=op.operand_count()],
                )
            }
        };
        if self.chance(70) {
            self.consume(old, Class::Int(ty));
        }
    }

    /// Works on a result, because what it leaves may be unspecified.
    pub(super) fn float_atomic(&mut self) {
        let op = self.pick(&AtomicOp::ALL[AtomicOp::FAdd as usize..=AtomicOp::PackedFMax as usize]);
        let is_packed = op as usize >= AtomicOp::PackedFAdd as usize;
        if is_packed && !self.has(Features::HALF) {
            return;
        }
        let ty = if is_packed { Type::B32 } else { self.float_type() };
        let [start, operand] = [(); 2].map(|()| match is_packed {
            true => {
                let halves = [(); 2].map(|()| self.tame_float(Type::B16, 0));
                self.code.op(Op::Concat, &halves)
            }
            false => self.tame_float(ty, 0),
        });
        let address = self.result_address(ty.bytes());
        self.code.store(Access::new(Space::Global, ty.bytes()), address, start);
        let flags = self.pick(&[MemFlags::empty(), MemFlags::NATIVE_FLOAT]);
        let access = Access { flags, ..self.atomic_access(Space::Global, ty) };
        let old = self.code.typed(Op::Atomic(op, access), ty, &[address, operand]);
        if self.chance(50) {
            self.observe(old);
        }
    }

    pub(super) fn count(&mut self) {
        let (uniform, ty) = (self.chance(40), self.int_type().max(Type::B32));
        let in_lds = self.shared.globals.lds_counter.filter(|_| self.shared.counts_in_lds && self.chance(50));
        let (op, space, ty, address) = match in_lds {
            Some(counter) => (
                AtomicOp::Add,
                Space::Lds,
                Type::B32,
                self.code.typed(Op::GlobalAddr(counter), Type::B32, &[]),
            ),
            _ => self.at(PINNED, |writer| {
                let cell = writer.below(COUNTER_BYTES / 16);
                let base = pointer(&mut writer.code, writer.anchors.arguments, Pointer::Counters);
                let address = writer.advanced_by(base, 16 * cell + if ty == Type::B64 { 8 } else { 0 });
                (COUNTING[cell as usize], Space::Global, ty, address)
            }),
        };
        let operand = self.uniformly(uniform, |writer| writer.expression(Class::Int(ty), 1));
        let access = Access { scope: Scope::Agent, ..self.atomic_access(space, ty) };
        self.code.typed(Op::Atomic(op, access), ty, &[address, operand]);
    }

    pub(super) fn barrier(&mut self, spaces: Spaces) {
        let fence = |ordering| Op::Fence(Fence { ordering, scope: Scope::Workgroup, spaces });
        for op in [fence(Ordering::Release), Op::Barrier, fence(Ordering::Acquire)] {
            self.code.effect(op, &[]);
        }
    }

    /// Posts a value, and reads another work-item's.
    pub(super) fn exchange(&mut self) {
        let (posted, uniform) = (self.word(1), self.chance(30));
        let choice = self.uniformly(uniform, |writer| writer.word(0));
        let lds = self.shared.globals.lds.filter(|_| self.shared.is_spirv || self.chance(70));
        // The buffers of SPIR-V are not declared coherent.
        if lds.is_none() && self.shared.is_spirv {
            return;
        }
        let space = if lds.is_some() { Space::Lds } else { Space::Global };
        let [own, other] = self.at(PINNED, |writer| {
            let partner = writer.limited(choice, writer.shared.group_size);
            [writer.anchors.local, partner].map(|local| writer.mailbox(lds, local))
        });
        let counter =
            self.shared.globals.lds_counter.filter(|_| lds.is_some() && self.has(Features::ATOMICS));
        let received = self.inseparably(|writer| {
            let access = Access::new(space, 4);
            writer.code.store(access, own, posted);
            writer.barrier(space.writable());
            let counter = counter.map(|counter| writer.code.typed(Op::GlobalAddr(counter), Type::B32, &[]));
            let addresses = [other].into_iter().chain(counter);
            let received: Vec<Value> =
                addresses.map(|address| writer.code.load(access, Type::B32, address)).collect();
            writer.barrier(space.writable());
            received
        });
        received.into_iter().for_each(|value| self.consume(value, Class::WORD));
    }

    /// A number below `count` that depends on `choice`.
    pub(super) fn limited(&mut self, choice: Value, count: u32) -> Value {
        let wide = self.code.op_imm(Op::And, choice, (count.next_power_of_two() - 1).into());
        let (exists, first) =
            (self.code.op_imm(Op::ICmp(IntCond::Ult), wide, count.into()), self.code.u32(0));
        self.code.select(exists, wide, first)
    }

    pub(super) fn mailbox(&mut self, lds: Option<GlobalId>, local: Value) -> Value {
        if let Some(lds) = lds {
            let base = self.lds_of(lds, local);
            return self.advanced_by(base, LOCAL_BYTES);
        }
        let group = self.code.op(Op::System(wavesmith_ir::op::SystemValue::GroupIdX), &[]);
        let first = self.code.op_imm(Op::IMul, group, self.shared.group_size.into());
        let item = self.code.op(Op::IAdd, &[first, local]);
        self.mailbox_of_item(item)
    }

    pub(super) fn mailbox_of_item(&mut self, item: Value) -> Value {
        let offset = self.code.op_imm(Op::IMul, item, RECORD_BYTES.into());
        let records = pointer(&mut self.code, self.anchors.arguments, Pointer::Records);
        let record = self.advanced(records, offset);
        self.advanced_by(record, MAILBOX_OFFSET)
    }
}
