//! Orders a block as its hints ask. A hint is a *group*: so many instructions of some kinds, from those before it.
//! Each group goes after the groups before it, with whatever it depends on, and all else keeps its order behind them.
//! Nothing leaves its stretch between two units that order everything.

use smallvec::SmallVec;
use wavesmith_isa::{Format, OpcodeFlags};

use super::region::{Region, Resources, Writers};
use crate::mir::{Block, Function, Inst, Op, Pseudo};

bitflags::bitflags! {
    /// As LLVM numbers them.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Kinds: u16 {
        const ALU = 1 << 0;
        const VALU = 1 << 1;
        const SALU = 1 << 2;
        const MATRIX = 1 << 3;
        const VMEM = 1 << 4;
        const VMEM_READ = 1 << 5;
        const VMEM_WRITE = 1 << 6;
        const LDS = 1 << 7;
        const LDS_READ = 1 << 8;
        const LDS_WRITE = 1 << 9;
        const TRANSCENDENTAL = 1 << 10;
    }
}

impl Kinds {
    fn of(inst: &Inst) -> Kinds {
        let Some(opcode) = inst.opcode() else { return Kinds::empty() };
        let when = |flag, kinds| if opcode.is(flag) { kinds } else { Kinds::empty() };
        let access =
            |any, read, write| any | when(OpcodeFlags::LOADS, read) | when(OpcodeFlags::STORES, write);
        match opcode.format() {
            _ if opcode.matrix().is_some() => Kinds::ALU | Kinds::MATRIX,
            _ if opcode.is(OpcodeFlags::TRANSCENDENTAL) => Kinds::ALU | Kinds::TRANSCENDENTAL,
            format if format.is_valu() => Kinds::ALU | Kinds::VALU,
            format if format.is_salu() && !opcode.is(OpcodeFlags::SIDE_EFFECTS) => Kinds::ALU | Kinds::SALU,
            format if format.is_vmem() => access(Kinds::VMEM, Kinds::VMEM_READ, Kinds::VMEM_WRITE),
            Format::Ds => access(Kinds::LDS, Kinds::LDS_READ, Kinds::LDS_WRITE),
            _ => Kinds::empty(),
        }
    }
}

pub(super) fn is_hint(inst: &Inst) -> bool {
    matches!(inst.op, Op::Pseudo(Pseudo::ScheduleGroup | Pseudo::ScheduleInterleaved))
}

pub(super) fn obey(func: &mut Function, block: Block, region: &Region) {
    let insts = &func[block].insts;
    let mut order = Order::new(func, insts, region);
    let mut start = 0;
    for (end, unit) in region.units.iter().enumerate() {
        // The last unit may hold the block's branch.
        if unit.writes.contains(Resources::ORDER) || end + 1 == region.units.len() {
            order.stretch(start..end + 1);
            start = end + 1;
        }
    }
    let insts = order.placed.iter().flat_map(|&index| &insts[region.units[index].range()]).copied().collect();
    func[block].insts = insts;
}

/// Of a block's units.
struct Order<'a> {
    insts: &'a [Inst],
    region: &'a Region,
    kinds: Vec<Kinds>,
    /// Those that must go before each.
    needs: Vec<SmallVec<[usize; 4]>>,
    is_placed: Vec<bool>,
    placed: Vec<usize>,
    /// For each set of kinds that was asked for, a unit before which all of them are placed.
    cursors: Vec<(Kinds, usize)>,
}

impl<'a> Order<'a> {
    fn new(func: &Function, insts: &'a [Inst], region: &'a Region) -> Self {
        let mut writers = Writers::all(u32::MAX);
        let mut readers: [Vec<usize>; u8::BITS as usize] = Default::default();
        let (mut kinds, mut needs) = (Vec::new(), Vec::new());
        for (index, unit) in region.units.iter().enumerate() {
            let insts = &insts[unit.range()];
            kinds.push(insts.iter().map(Kinds::of).collect());
            let definers =
                insts.iter().flat_map(|inst| func.used_values(inst)).filter_map(|it| region.definer(it));
            let earlier = writers.of(unit.reads | unit.writes).map(|writer| writer as usize);
            let mut own: SmallVec<[usize; 4]> =
                definers.chain(earlier).filter(|&other| other < index).collect();
            unit.writes.positions().for_each(|resource| own.extend(readers[resource].drain(..)));
            unit.reads.positions().for_each(|resource| readers[resource].push(index));
            writers.set(unit.writes, index as u32);
            own.sort_unstable();
            own.dedup();
            needs.push(own);
        }
        Order {
            insts,
            region,
            is_placed: vec![false; kinds.len()],
            kinds,
            needs,
            placed: Vec::new(),
            cursors: Vec::new(),
        }
    }

    /// The last of `units` stays the last.
    fn stretch(&mut self, units: std::ops::Range<usize>) {
        self.cursors.clear();
        let free = units.start..units.end - 1;
        for index in units.clone() {
            for hint in self.insts[self.region.units[index].range()].iter().filter(|inst| is_hint(inst)) {
                if hint.op == Pseudo::ScheduleGroup.into() {
                    let kinds = Kinds::from_bits_truncate(hint.modifiers.imm);
                    self.group(kinds, hint.modifiers.offset as u32, free.start..index);
                    continue;
                }
                let (filler, count) =
                    if hint.modifiers.imm < 2 { (Kinds::LDS, 2) } else { (Kinds::TRANSCENDENTAL, 1) };
                while self.group(filler, count, free.clone()) + self.group(Kinds::MATRIX, 1, free.clone()) > 0
                {
                }
            }
        }
        units.for_each(|index| _ = self.place(index, Kinds::empty()));
    }

    /// Places up to `count` of `units`, and says how many.
    fn group(&mut self, kinds: Kinds, count: u32, units: std::ops::Range<usize>) -> u32 {
        let slot = self.cursors.iter().position(|cursor| cursor.0 == kinds).unwrap_or_else(|| {
            self.cursors.push((kinds, units.start));
            self.cursors.len() - 1
        });
        let mut taken = 0;
        while taken < count && self.cursors[slot].1 < units.end {
            let index = self.cursors[slot].1;
            self.cursors[slot].1 += 1;
            if self.kinds[index].intersects(kinds) {
                taken += self.place(index, kinds);
            }
        }
        taken
    }

    /// Places `unit` after all that it needs, and counts those of `kinds` among them.
    fn place(&mut self, unit: usize, kinds: Kinds) -> u32 {
        let (start, mut work) = (self.placed.len(), vec![unit]);
        while let Some(index) = work.pop() {
            if !std::mem::replace(&mut self.is_placed[index], true) {
                self.placed.push(index);
                work.extend_from_slice(&self.needs[index]);
            }
        }
        self.placed[start..].sort_unstable();
        self.placed[start..].iter().filter(|&&index| self.kinds[index].intersects(kinds)).count() as u32
    }
}
