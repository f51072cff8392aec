//! Orders a block as its hints ask. A hint is a *group*: so many instructions of some kinds, from those before it.
//! Each group goes after the groups before it, with whatever it depends on, and all else keeps its order behind them.

use std::ops::Range;

use wavesmith_isa::{Format, Modifiers, OpcodeFlags};

use super::order::Order;
use super::region::Region;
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
    let (insts, mut order) = (&func[block].insts, Order::new(func, block, region));
    let kinds: Vec<Kinds> =
        region.units.iter().map(|unit| insts[unit.range()].iter().map(Kinds::of).collect()).collect();
    for stretch in Order::stretches(region) {
        let mut groups = Groups { order: &mut order, kinds: &kinds, cursors: Vec::new() };
        let movable = stretch.start..stretch.end - 1;
        for index in stretch.clone() {
            for hint in insts[region.units[index].range()].iter().filter(|inst| is_hint(inst)) {
                let Modifiers { imm, offset: size, .. } = hint.modifiers;
                if hint.op == Pseudo::ScheduleGroup.into() {
                    groups.place(Kinds::from_bits_truncate(imm), size as u32 as usize, stretch.start..index);
                    continue;
                }
                let (filler, count) = if imm < 2 { (Kinds::LDS, 2) } else { (Kinds::TRANSCENDENTAL, 1) };
                while groups.place(filler, count, movable.clone())
                    + groups.place(Kinds::MATRIX, 1, movable.clone())
                    > 0
                {}
            }
        }
        stretch.for_each(|index| _ = order.place(index));
    }
    order.apply(func, block, region);
}

/// Those of one stretch.
struct Groups<'a> {
    order: &'a mut Order,
    /// Of each unit.
    kinds: &'a [Kinds],
    /// For each set of kinds that was asked for, a unit before which all of them are placed.
    cursors: Vec<(Kinds, usize)>,
}

impl Groups<'_> {
    /// Places up to `count` of `units`, and says how many.
    fn place(&mut self, kinds: Kinds, count: usize, units: Range<usize>) -> usize {
        let slot = self.cursors.iter().position(|cursor| cursor.0 == kinds).unwrap_or_else(|| {
            self.cursors.push((kinds, units.start));
            self.cursors.len() - 1
        });
        let (cursor, belongs) =
            (&mut self.cursors[slot].1, |index: usize| self.kinds[index].intersects(kinds));
        let mut taken = 0;
        while taken < count && *cursor < units.end {
            if belongs(*cursor) {
                taken += self.order.place(*cursor).iter().filter(|&&index| belongs(index)).count();
            }
            *cursor += 1;
        }
        taken
    }
}
