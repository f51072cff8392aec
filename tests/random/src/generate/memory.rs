//! Loads, stores, atomics and barriers.
//!
//! A work-item writes only its own memory, with two exceptions: counters, each of which takes one commutative
//! operation whose result is not used, and mailboxes, which others read between two barriers.

use cranelift_entity::EntityRef;
use fastrand::Rng;
use wavesmith_ir::op::{Access, AtomicOp, Fence, IntCond, MemFlags, Ordering, Scope, Space, Spaces};
use wavesmith_ir::{
    Builder, Flags, Global, GlobalId, Module, Op, Relocation, Slot, SlotData, SourceLoc, Type, Value,
};

use super::{Class, PINNED, Writer};
use crate::Features;
use crate::layout::{
    COUNTER_BYTES, INDEXED_BYTES, INPUT_BYTES, MAILBOX_OFFSET, OWN_BYTES, OWN_OFFSET, Pointer, RECORD_BYTES,
    UNIFORM_WORDS, WORDS_OFFSET,
};

const TABLE_BYTES: u32 = 64;
/// Of each work-item, in LDS and at least in each slot. In LDS a mailbox follows.
const LOCAL_BYTES: u32 = 32;
const LDS_STRIDE: u32 = 48;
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

/// The module's variables.
pub(super) struct Globals {
    table: Option<GlobalId>,
    /// Holds a pointer to `table`.
    indirect: Option<GlobalId>,
    lds: Option<GlobalId>,
    lds_counter: Option<GlobalId>,
}

impl Globals {
    pub fn declare(module: &mut Module, rng: &mut Rng, features: Features, group_size: u32) -> Globals {
        let blank = |name: &str, space, size: u32| Global {
            name: name.into(),
            space,
            size: size.into(),
            align: 16,
            read_only: space != Space::Lds,
            ..Global::default()
        };
        let table = features.contains(Features::GLOBAL).then(|| {
            let init = (0..TABLE_BYTES - 8).map(|_| rng.u8(..)).collect();
            module.globals.push(Global { init, ..blank("table", Space::Constant, TABLE_BYTES) })
        });
        let indirect = table.filter(|_| rng.u32(..4) == 0).map(|target| {
            let relocations = vec![Relocation { target, addend: 16, ..Relocation::default() }];
            module.globals.push(Global { relocations, ..blank("indirect", Space::Constant, 8) })
        });
        let [lds_counter, lds] = [("counter", 4), ("shared", LDS_STRIDE * group_size)].map(|(name, size)| {
            features.contains(Features::LDS).then(|| module.globals.push(blank(name, Space::Lds, size)))
        });
        Globals { table, indirect, lds, lds_counter }
    }
}

/// Memory that starts at a multiple of 16 bytes.
#[derive(Clone, Copy)]
struct Region {
    space: Space,
    base: Value,
    bytes: u32,
}

impl Region {
    /// It is not one of the module's variables.
    fn is_buffer(self) -> bool {
        self.space == Space::Global || self.bytes == INPUT_BYTES
    }
}

/// Loads one of the arguments' pointers.
pub(super) fn pointer(code: &mut Builder, arguments: Value, which: Pointer) -> Value {
    let address = code.op_imm(Op::PtrAdd, arguments, 8 * which as u64);
    code.load(Access::new(Space::Constant, 8), Type::B64, address)
}

impl Writer<'_> {
    fn advanced(&mut self, base: Value, offset: Value) -> Value {
        let offset = self.code.resize(offset, self.code.ty(base), true);
        let flags = if self.chance(50) { Flags::IN_BOUNDS } else { Flags::empty() };
        self.code.flagged(Op::PtrAdd, flags, &[base, offset])
    }

    fn advanced_by(&mut self, base: Value, offset: u32) -> Value {
        let offset = self.code.constant(self.code.ty(base), offset.into());
        self.advanced(base, offset)
    }

    /// A constant and a variable part, multiples of `align`, whose sum is at most `last`; and the largest value
    /// of the variable part.
    pub(super) fn offset_parts(&mut self, last: u32, align: u32) -> (u32, Option<(Value, u32)>) {
        let steps = last / align;
        if steps == 0 || self.chance(35) {
            return (self.below(steps + 1) * align, None);
        }
        let span = (1 << (1 + self.below((steps + 1).ilog2()))) - 1;
        let word = self.word(0);
        let variable = self.at(PINNED, |writer| {
            let index = writer.code.op_imm(Op::And, word, span.into());
            writer.code.op_imm(Op::Shl, index, align.ilog2().into())
        });
        (self.below(steps - span + 1) * align, Some((variable, span * align)))
    }

    fn address_in(&mut self, region: Region, bytes: u32, align: u32) -> Value {
        let parts = self.offset_parts(region.bytes - bytes, align);
        self.at(PINNED, |writer| match (parts, writer.below(6)) {
            ((constant, None), _) => writer.advanced_by(region.base, constant),
            ((constant, Some((variable, largest))), 0) => {
                let top = writer.code.u32(constant + largest);
                let offset = writer.code.op(Op::ISub, &[top, variable]);
                writer.advanced(region.base, offset)
            }
            ((constant, Some((variable, _))), 1) => {
                // On the way the address lies past its object, and a negative constant brings it back.
                let beyond = writer.code.op_imm(Op::IAdd, variable, (constant + 64).into());
                let beyond = writer.code.resize(beyond, region.space.address_type(), false);
                let address = writer.code.op(Op::PtrAdd, &[region.base, beyond]);
                writer.code.op_imm(Op::PtrAdd, address, -64i64 as u64)
            }
            ((constant, Some((variable, _))), _) => {
                let address = writer.advanced(region.base, variable);
                writer.advanced_by(address, constant)
            }
        })
    }

    fn load_from(&mut self, region: Region, ty: Type, count: u32, flags: MemFlags) -> Vec<Value> {
        let align = self.alignment(ty, count);
        let address = self.address_in(region, ty.bytes() * count, align);
        let op = Op::Load(Access { flags, ..Access::new(region.space, align) });
        self.code.inst(op, Flags::empty(), &[address], &vec![ty; count as usize]).collect()
    }

    pub(super) fn alignment(&mut self, ty: Type, count: u32) -> u32 {
        match self.below(10) {
            0 if self.has(Features::UNALIGNED) => 1 << self.below(ty.bytes().ilog2() + 1),
            1..5 => ty.bytes(),
            _ => (ty.bytes() * count).next_power_of_two().min(16),
        }
    }

    /// In SPIR-V the arguments are push constants, which serve only for single words.
    fn input_region(&mut self, is_for_word: bool) -> Region {
        if self.uniform && (is_for_word || !self.shared.is_spirv) && self.chance(50) {
            let base = self.code.op_imm(Op::PtrAdd, self.anchors.arguments, WORDS_OFFSET.into());
            return Region { space: Space::Constant, base, bytes: 4 * UNIFORM_WORDS };
        }
        let space = if self.uniform { Space::Constant } else { Space::Global };
        let region = Region { space, base: self.anchors.input, bytes: INPUT_BYTES / 2 };
        if self.uniform {
            return region;
        }
        let offset = self.code.op_imm(Op::And, self.anchors.lane_noise, (INPUT_BYTES / 2 - 16).into());
        Region { base: self.advanced(region.base, offset), bytes: 128, ..region }
    }

    pub(super) fn read_input(&mut self, ty: Type) -> Value {
        let region = self.input_region(ty == Type::B32);
        let offset = self.below(region.bytes / ty.bytes()) * ty.bytes();
        let address = self.advanced_by(region.base, offset);
        self.code.load(Access::new(region.space, ty.bytes()), ty, address)
    }

    pub(super) fn read_input_tuple(&mut self) -> Vec<Value> {
        let (region, count) = (self.input_region(false), self.pick(&[2, 3, 4, 4, 4, 8, 16]));
        self.load_from(region, Type::B32, count, MemFlags::empty())
    }

    fn read_only_region(&mut self) -> Region {
        let Globals { table, indirect, .. } = self.shared.globals;
        let input = Region { space: Space::Global, base: self.anchors.input, bytes: INPUT_BYTES };
        let address_of = |writer: &mut Self, id| writer.code.typed(Op::GlobalAddr(id), Type::B64, &[]);
        match (self.below(8), table, indirect) {
            (2 | 3, ..) if self.shared.is_spirv => input,
            (0 | 1, Some(table), _) => {
                Region { space: Space::Constant, base: address_of(self, table), bytes: TABLE_BYTES }
            }
            (2, Some(table), _) => {
                let base = address_of(self, table);
                Region {
                    space: Space::Constant32,
                    base: self.code.resize(base, Type::B32, false),
                    bytes: TABLE_BYTES,
                }
            }
            (3, _, Some(indirect)) => {
                let holder = address_of(self, indirect);
                let base = self.code.load(Access::new(Space::Constant, 8), Type::B64, holder);
                Region { space: Space::Constant, base, bytes: TABLE_BYTES - 16 }
            }
            (4, ..) => Region { space: Space::Constant, ..input },
            (5, ..) if self.has(Features::FLAT) => Region { space: Space::Flat, ..input },
            _ => input,
        }
    }

    fn lds_of(&mut self, lds: GlobalId, local: Value) -> Value {
        let base = self.code.typed(Op::GlobalAddr(lds), Type::B32, &[]);
        let offset = self.code.op_imm(Op::IMul, local, LDS_STRIDE.into());
        self.advanced(base, offset)
    }

    /// Memory of this work-item alone. Helper lanes cannot store to global memory, so pixels keep none there.
    fn own_region(&mut self) -> Option<Region> {
        let slots = self.code.func.slots.len() as u32;
        self.at(PINNED, |writer| match (writer.below(3), writer.shared.globals.lds) {
            (0, Some(lds)) => Some(Region {
                space: Space::Lds,
                base: writer.lds_of(lds, writer.anchors.local),
                bytes: LOCAL_BYTES,
            }),
            (1, _) if writer.shared.is_spirv => {
                let indexed: Vec<_> =
                    writer.in_memory.iter().filter(|it| it.bytes >= INDEXED_BYTES).collect();
                let variable = writer.shared.rng.choice(indexed)?;
                Some(Region { space: Space::Private, base: variable.address, bytes: variable.bytes })
            }
            (1, _) if slots > 0 => {
                let slot = Slot::new(writer.below(slots) as usize);
                let bytes = writer.code.func.slots[slot].size;
                Some(Region { space: Space::Private, base: writer.code.op(Op::SlotAddr(slot), &[]), bytes })
            }
            _ if writer.has(Features::GLOBAL) && !writer.shared.is_pixel => {
                let base = writer.advanced_by(writer.anchors.record, OWN_OFFSET);
                Some(Region { space: Space::Global, base, bytes: OWN_BYTES })
            }
            _ => None,
        })
    }

    /// Sometimes reaches own memory through a flat address, which may point into either of two spaces.
    fn writable_region(&mut self) -> Option<Region> {
        let first = self.own_region()?;
        if !self.has(Features::FLAT) || self.chance(70) {
            return Some(first);
        }
        let (second, condition) = (self.own_region().unwrap_or(first), self.leaf(Class::BOOL));
        let [one, other] = [first, second].map(|region| {
            self.at(PINNED, |writer| writer.code.typed(Op::ToFlat(region.space), Type::B64, &[region.base]))
        });
        let base = self.at(PINNED, |writer| writer.code.select(condition, one, other));
        if self.chance(25) {
            let space = self.pick(&[Space::Lds, Space::Private]);
            let is_there = self.code.op(Op::IsSpace(space), &[base]);
            self.consume(is_there, Class::BOOL);
        }
        if first.space == second.space && self.chance(30) {
            let base = self.at(PINNED, |writer| writer.code.op(Op::FromFlat(first.space), &[base]));
            return Some(Region { base, bytes: LOCAL_BYTES, ..first });
        }
        Some(Region { space: Space::Flat, base, bytes: LOCAL_BYTES })
    }

    fn fill(&mut self, space: Space, base: Value, bytes: u32) {
        for offset in (0..bytes).step_by(16) {
            let mut args = vec![self.at(PINNED, |writer| writer.advanced_by(base, offset))];
            args.extend((0..4).map(|_| self.word(0)));
            self.code.effect(Op::Store(Access::new(space, 16)), &args);
        }
    }

    pub(super) fn initialize_private(&mut self, is_entry_point: bool) {
        if self.shared.is_spirv {
            return self.declare_in_memory(is_entry_point);
        }
        for _ in 0..if self.has(Features::PRIVATE) { self.below(3) } else { 0 } {
            let size = self.pick(&[LOCAL_BYTES, LOCAL_BYTES, 2 * LOCAL_BYTES]);
            let slot = self.code.func.slots.push(SlotData { size, align: 16 });
            let base = self.at(PINNED, |writer| writer.code.op(Op::SlotAddr(slot), &[]));
            self.fill(Space::Private, base, size);
        }
    }

    pub(super) fn initialize_lds(&mut self) {
        let Globals { lds: Some(lds), lds_counter: Some(counter), .. } = self.shared.globals else { return };
        let base = self.at(PINNED, |writer| writer.lds_of(lds, writer.anchors.local));
        self.fill(Space::Lds, base, LDS_STRIDE);
        if self.has(Features::BARRIERS | Features::ATOMICS) {
            self.inseparably(|writer| {
                let (address, zero) =
                    (writer.code.typed(Op::GlobalAddr(counter), Type::B32, &[]), writer.code.u32(0));
                writer.code.store(Access::new(Space::Lds, 4), address, zero);
                writer.barrier(Spaces::LDS);
            });
        }
    }

    fn inseparably<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.shared.last_location += 1;
        self.at(SourceLoc(self.shared.last_location), write)
    }

    pub(super) fn memory_statement(&mut self) {
        match self.below(20) {
            0..3 if self.has(Features::ATOMICS) => self.own_atomic(),
            3 if self.has(Features::ATOMICS) => self.count(),
            4 if self.has(Features::ATOMICS | Features::FLOAT) && !self.shared.is_spirv => {
                self.float_atomic()
            }
            5..9 if self.has(Features::BARRIERS) && self.context.lockstep => self.exchange(),
            9..12 if self.has(Features::GLOBAL) => {
                let uniform = self.chance(40);
                self.uniformly(uniform, |writer| {
                    let (region, flags) =
                        (writer.read_only_region(), writer.pick(&[MemFlags::empty(), MemFlags::INVARIANT]));
                    writer.load_some(region, flags);
                });
            }
            _ => {
                let Some(region) = self.writable_region() else { return };
                // Neighbouring accesses give the optimiser something to merge and to forward.
                for _ in 0..1 + self.below(3) {
                    let special =
                        self.pick(&[MemFlags::VOLATILE, MemFlags::NON_TEMPORAL, MemFlags::COHERENT]);
                    let flags = if self.chance(12) { special } else { MemFlags::empty() };
                    if self.chance(50) {
                        self.load_some(region, flags)
                    } else {
                        self.store_some(region, flags)
                    }
                }
            }
        }
    }

    /// A type, and how many values of it one access moves.
    pub(super) fn run_of_values(&mut self, is_buffer: bool) -> (Type, u32) {
        // Variables of SPIR-V hold only words.
        let ty = if is_buffer || !self.shared.is_spirv { self.int_type() } else { Type::B32 };
        (ty, self.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 8]).min(LOCAL_BYTES / ty.bytes()))
    }

    fn load_some(&mut self, region: Region, flags: MemFlags) {
        let (ty, count) = self.run_of_values(region.is_buffer());
        for value in self.load_from(region, ty, count, flags) {
            if self.chance(80) {
                self.consume(value, Class::Int(ty));
            }
        }
    }

    fn store_some(&mut self, region: Region, flags: MemFlags) {
        let (ty, count) = self.run_of_values(region.is_buffer());
        let align = self.alignment(ty, count);
        let mut args = vec![self.address_in(region, ty.bytes() * count, align)];
        args.extend((0..count).map(|_| self.expression(Class::Int(ty), u32::from(count < 3))));
        self.code.effect(Op::Store(Access { flags, ..Access::new(region.space, align) }), &args);
    }

    fn atomic_access(&mut self, space: Space, ty: Type) -> Access {
        let ordering = if self.chance(60) { Ordering::Relaxed } else { self.pick(&Ordering::ALL[1..]) };
        let flags = if self.chance(70) { MemFlags::NOT_REMOTE } else { MemFlags::empty() };
        Access { ordering, flags, scope: self.pick(&Scope::ALL[1..]), ..Access::new(space, ty.bytes()) }
    }

    fn own_atomic(&mut self) {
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
    fn float_atomic(&mut self) {
        let op = self.pick(&AtomicOp::ALL[AtomicOp::FAdd as usize..]);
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

    fn count(&mut self) {
        let (uniform, ty) = (self.chance(40), self.int_type().max(Type::B32));
        let in_lds =
            self.shared.globals.lds_counter.filter(|_| self.has(Features::BARRIERS) && self.chance(50));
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

    fn barrier(&mut self, spaces: Spaces) {
        let fence = |ordering| Op::Fence(Fence { ordering, scope: Scope::Workgroup, spaces });
        for op in [fence(Ordering::Release), Op::Barrier, fence(Ordering::Acquire)] {
            self.code.effect(op, &[]);
        }
    }

    /// Posts a value, and reads another work-item's.
    fn exchange(&mut self) {
        let (posted, uniform) = (self.word(1), self.chance(30));
        let choice = self.uniformly(uniform, |writer| writer.word(0));
        let lds = self.shared.globals.lds.filter(|_| self.shared.is_spirv || self.chance(70));
        // The buffers of SPIR-V are not declared coherent.
        if lds.is_none() && self.shared.is_spirv {
            return;
        }
        let space = if lds.is_some() { Space::Lds } else { Space::Global };
        let [own, other] = self.at(PINNED, |writer| {
            let size = writer.shared.group_size;
            let wide = writer.code.op_imm(Op::And, choice, (size.next_power_of_two() - 1).into());
            let (exists, first) =
                (writer.code.op_imm(Op::ICmp(IntCond::Ult), wide, size.into()), writer.code.u32(0));
            let partner = writer.code.select(exists, wide, first);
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

    fn mailbox(&mut self, lds: Option<GlobalId>, local: Value) -> Value {
        if let Some(lds) = lds {
            let base = self.lds_of(lds, local);
            return self.advanced_by(base, LOCAL_BYTES);
        }
        let group = self.code.op(Op::System(wavesmith_ir::op::SystemValue::GroupIdX), &[]);
        let first = self.code.op_imm(Op::IMul, group, self.shared.group_size.into());
        let item = self.code.op(Op::IAdd, &[first, local]);
        let offset = self.code.op_imm(Op::IMul, item, RECORD_BYTES.into());
        let records = pointer(&mut self.code, self.anchors.arguments, Pointer::Records);
        let record = self.advanced(records, offset);
        self.advanced_by(record, MAILBOX_OFFSET)
    }
}
