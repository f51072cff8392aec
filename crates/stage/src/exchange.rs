//! Where ports wait for the next stage: packed in LDS or in a ring, or in the lane's own registers.

use smallvec::SmallVec;
use wavesmith_ir::op::stage::{Port, PortSet, Ports};
use wavesmith_ir::op::{Access, BufferAccess, IntCond, MemFlags, Space};
use wavesmith_ir::{Flags, Op, SlotData, SourceLoc, Type, Value};

use crate::description::UserSgpr;
use crate::lowering::{Lowering, PortValues};

/// The rings' descriptors, by their first dwords in the global table.
#[derive(Clone, Copy)]
pub enum RingSlot {
    VerticesOut = 8,
    VerticesIn = 12,
    EmittedOut = 16,
    EmittedIn = 32,
    TessellationFactors = 36,
    Patches = 40,
    TaskPayloads = 52,
    TaskDraws = 56,
}

#[derive(Clone, Copy)]
pub struct Ring {
    pub descriptor: [Value; 4],
    /// Where the part of this wave or group starts.
    pub base: Value,
    pub access: BufferAccess,
}

impl Ring {
    pub fn new(lowering: &mut Lowering, slot: RingSlot, base: Value) -> Ring {
        let table = lowering.user_sgpr(UserSgpr::GlobalTable);
        let dwords = lowering.load_table(table, 4 * slot as u32, 4);
        let swizzled = matches!(slot, RingSlot::VerticesOut | RingSlot::EmittedOut);
        // The two stages may run on different compute units.
        let access =
            BufferAccess { flags: MemFlags::COHERENT, align_log2: 2, swizzled, ..BufferAccess::default() };
        Ring { descriptor: std::array::from_fn(|index| dwords[index]), base, access }
    }

    fn operands(self, lowering: &mut Lowering, offset: Value) -> SmallVec<[Value; 16]> {
        self.descriptor.into_iter().chain([lowering.code.u32(0), offset, self.base]).collect()
    }

    pub fn store(self, lowering: &mut Lowering, offset: Value, values: &[Value]) {
        let mut args = self.operands(lowering, offset);
        args.extend_from_slice(values);
        lowering.code.effect(Op::BufferStore(self.access), &args);
    }
}

/// The distance, in bytes, between records of this many dwords in LDS. It keeps the widest accesses aligned, and
/// spreads neighbours over the banks.
pub fn lds_stride(dwords: u32) -> u32 {
    4 * if dwords <= 2 { dwords } else { 4 * (dwords.div_ceil(4) | 1) }
}

/// One access: its address, its alignment, and its dwords, each with its rank.
type Run<'a, T> = (Value, u32, &'a [(u32, T)]);

/// The ports of one vertex or patch in memory.
#[derive(Clone, Copy)]
pub struct Record {
    pub ports: PortSet,
    /// `None` for LDS.
    ring: Option<Ring>,
    address: Value,
    align: u32,
    /// The bytes from one port to the next.
    spacing: u32,
}

impl Record {
    /// Element `index` of an array with this stride, which starts at a multiple of 16.
    pub fn in_lds(
        lowering: &mut Lowering,
        ports: PortSet,
        start: Value,
        index: Value,
        stride: u32,
    ) -> Record {
        let offset = lowering.scaled(index, stride);
        let address = lowering.advance(start, offset);
        Record { ports, ring: None, address, align: 1 << (stride | 16).trailing_zeros(), spacing: 4 }
    }

    pub fn in_ring(ring: Ring, ports: PortSet, offset: Value, spacing: u32) -> Record {
        Record { ports, ring: Some(ring), address: offset, align: 4, spacing }
    }

    /// The most dwords in one access.
    fn width(self) -> u32 {
        if self.spacing == 4 && !self.ring.is_some_and(|ring| ring.access.swizzled) { 4 } else { 1 }
    }

    /// Moved on by the dynamic offset of an access. The record has all that the offset can reach.
    fn at(mut self, lowering: &mut Lowering, ports: Ports, offset: Value) -> Record {
        if ports.fixed().is_none() {
            let bytes = lowering.scaled(offset, self.spacing);
            self.address = self.add(lowering, bytes);
            self.align = 1 << (self.align | (4 * u32::from(ports.step))).trailing_zeros();
        }
        self
    }

    fn add(self, lowering: &mut Lowering, bytes: Value) -> Value {
        if self.ring.is_some() {
            lowering.sum(self.address, bytes)
        } else {
            lowering.advance(self.address, bytes)
        }
    }

    /// Groups dwords, each with its rank, into accesses.
    fn accesses<'a, T>(self, lowering: &mut Lowering, dwords: &'a [(u32, T)]) -> SmallVec<[Run<'a, T>; 8]> {
        // In LDS, an access that starts between two aligned places ends at the second.
        let follows =
            |a: &(u32, T), b: &(u32, T)| a.0 + 1 == b.0 && (self.ring.is_some() || !b.0.is_multiple_of(4));
        let runs = dwords.chunk_by(follows).flat_map(|run| run.chunks(self.width() as usize));
        runs.map(|run| {
            let bytes = run[0].0 * self.spacing;
            let offset = lowering.code.u32(bytes);
            (self.add(lowering, offset), 1 << (self.align | bytes).trailing_zeros(), run)
        })
        .collect()
    }

    /// Gives the dwords in the order of `ranks`.
    fn load_ranks(self, lowering: &mut Lowering, ranks: impl Iterator<Item = u32>) -> Vec<Value> {
        let (ranks, mut values): (Vec<_>, Vec<_>) = (ranks.map(|rank| (rank, ())).collect(), Vec::new());
        for (address, align, run) in self.accesses(lowering, &ranks) {
            let (op, args) = match self.ring {
                Some(ring) => (Op::BufferLoad(ring.access), ring.operands(lowering, address)),
                None => (Op::Load(Access::new(Space::Lds, align)), SmallVec::from_slice(&[address])),
            };
            values.extend(lowering.code.inst(op, Flags::empty(), &args, &[Type::B32; 4][..run.len()]));
        }
        values
    }

    fn store_ranks(self, lowering: &mut Lowering, dwords: &[(u32, Value)]) {
        for (address, align, run) in self.accesses(lowering, dwords) {
            let args: SmallVec<[Value; 5]> =
                [address].into_iter().chain(run.iter().map(|dword| dword.1)).collect();
            match self.ring {
                Some(ring) => ring.store(lowering, address, &args[1..]),
                None => lowering.code.effect(Op::Store(Access::new(Space::Lds, align)), &args),
            }
        }
    }

    /// Those of `wanted` that it has.
    pub fn load(self, lowering: &mut Lowering, wanted: PortSet) -> Outputs {
        let ports = || (wanted & self.ports).iter();
        let values = self.load_ranks(lowering, ports().map(|port| self.ports.rank(port)));
        Outputs(ports().zip(values).map(|(port, value)| (port, value, lowering.code.loc)).collect())
    }

    /// Leaves out what it has no room for.
    pub fn store(self, lowering: &mut Lowering, values: &Outputs) {
        let kept = values.0.iter().filter(|entry| self.ports.contains(entry.0));
        let mut dwords: Vec<_> = kept.map(|&(port, value, _)| (self.ports.rank(port), value)).collect();
        dwords.sort_by_key(|dword| dword.0);
        self.store_ranks(lowering, &dwords);
    }

    /// The rank of dword `index` of an access, if the record has it.
    fn rank(self, ports: Ports, index: usize) -> Option<u32> {
        let port = Port(ports.skip(index as u8).first);
        self.ports.contains(port).then(|| self.ports.rank(port))
    }

    /// Fills in the dwords of a load that are `wanted`, and that it has.
    pub fn load_into(
        self,
        lowering: &mut Lowering,
        ports: Ports,
        offset: Value,
        wanted: &[bool],
        values: &mut PortValues,
    ) {
        let own: SmallVec<[(usize, u32); 16]> = (0..wanted.len())
            .filter(|&index| wanted[index] && values[index].is_none())
            .filter_map(|index| Some((index, self.rank(ports, index)?)))
            .collect();
        let loaded = self.at(lowering, ports, offset).load_ranks(lowering, own.iter().map(|it| it.1));
        own.into_iter().zip(loaded).for_each(|((index, _), value)| values[index] = Some(value));
    }

    /// Stores the dwords of an access that it has.
    pub fn store_from(self, lowering: &mut Lowering, ports: Ports, offset: Value, values: &[Value]) {
        let dwords =
            values.iter().enumerate().filter_map(|(index, &value)| Some((self.rank(ports, index)?, value)));
        self.at(lowering, ports, offset).store_ranks(lowering, &Vec::from_iter(dwords));
    }
}

/// Values by port, each with the place where it is written.
#[derive(Clone, Default)]
pub struct Outputs(pub Vec<(Port, Value, SourceLoc)>);

impl Outputs {
    pub fn get(&self, port: Port) -> Option<Value> {
        self.0.iter().find(|entry| entry.0 == port).map(|entry| entry.1)
    }
}

/// Ports that the lane keeps to itself. The optimiser turns them into values.
#[derive(Default)]
pub struct Held {
    pub ports: PortSet,
    addresses: Vec<Value>,
}

/// A dword of the lane's own.
pub fn new_variable(lowering: &mut Lowering) -> Value {
    let slot = lowering.code.func.slots.push(SlotData { size: 4, align: 4 });
    lowering.code.op(Op::SlotAddr(slot), &[])
}

pub fn read_variable(lowering: &mut Lowering, address: Value) -> Value {
    lowering.code.load(Access::new(Space::Private, 4), Type::B32, address)
}

pub fn write_variable(lowering: &mut Lowering, address: Value, value: Value) {
    lowering.code.store(Access::new(Space::Private, 4), address, value);
}

impl Held {
    /// The current block must dominate all accesses.
    pub fn new(lowering: &mut Lowering, ports: PortSet) -> Held {
        Held { ports, addresses: ports.iter().map(|_| new_variable(lowering)).collect() }
    }

    /// The variables that dword `index` of an access may be, each with the offset that picks it.
    fn candidates(&self, ports: Ports, index: usize) -> impl Iterator<Item = (Value, u8)> {
        let all = ports.offsets().map(move |offset| (Port(ports.skip(index as u8).first + offset), offset));
        all.filter(|it| self.ports.contains(it.0))
            .map(|(port, offset)| (self.addresses[self.ports.rank(port) as usize], offset))
    }

    pub fn load(&self, lowering: &mut Lowering, wanted: PortSet) -> Outputs {
        let own = self.ports.iter().zip(&self.addresses).filter(|it| wanted.contains(it.0));
        Outputs(
            own.map(|(port, &address)| (port, read_variable(lowering, address), lowering.code.loc)).collect(),
        )
    }

    /// It must have all their ports.
    pub fn store(&self, lowering: &mut Lowering, values: &Outputs) {
        for &(port, value, _) in &values.0 {
            write_variable(lowering, self.addresses[self.ports.rank(port) as usize], value);
        }
    }

    pub fn load_into(&self, lowering: &mut Lowering, ports: Ports, offset: Value, values: &mut PortValues) {
        for (index, chosen) in values.iter_mut().enumerate() {
            for (address, selector) in self.candidates(ports, index) {
                let value = read_variable(lowering, address);
                *chosen = Some(chosen.map_or(value, |earlier| {
                    let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), offset, selector.into());
                    lowering.code.select(is_it, value, earlier)
                }));
            }
        }
    }

    pub fn store_from(&self, lowering: &mut Lowering, ports: Ports, offset: Value, values: &[Value]) {
        for (index, &new) in values.iter().enumerate() {
            for (address, selector) in self.candidates(ports, index) {
                let mut value = new;
                if ports.fixed().is_none() {
                    let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), offset, selector.into());
                    let old = read_variable(lowering, address);
                    value = lowering.code.select(is_it, new, old);
                }
                write_variable(lowering, address, value);
            }
        }
    }
}
