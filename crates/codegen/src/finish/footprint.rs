//! The registers that an instruction reads and writes, implicit ones included, as bit sets.

use crate::mir::program::Instruction;
use std::ops::{BitOr, BitOrAssign};
use wavesmith_isa::{Encoding, Feature, Format, Inst, Opcode, OpcodeFlags, Operand, Reg, RegRange, Target};

/// A set of scalar registers, by [`Reg::index`].
pub type Scalars = u128;

pub const VCC: Scalars = 0b11 << Reg::VCC_LO.index();
pub const EXEC: Scalars = 0b11 << Reg::EXEC_LO.index();
pub const M0: Scalars = 1 << Reg::M0.index();
/// SCC borrows an index that no register has.
pub const SCC: Scalars = M0 << 1;

/// The scalar registers in `operand`. Flat scratch and the apertures are left out: no rule concerns them.
#[inline]
pub fn scalars(operand: Operand) -> Scalars {
    match operand {
        Operand::Reg(range) if range.first <= Reg::EXEC_HI => ((1 << range.len) - 1) << range.first.index(),
        Operand::Reg(range) if range.first == Reg::SCC => SCC,
        _ => 0,
    }
}

/// A set of VGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vgprs([u64; 4]);

impl Vgprs {
    pub const NONE: Vgprs = Vgprs([0; 4]);
    const ALL: Vgprs = Vgprs([u64::MAX; 4]);

    /// Adds `range`, if it is made of VGPRs.
    #[inline]
    pub fn insert(&mut self, range: RegRange) {
        let Some(first) = range.first.as_vgpr().map(usize::from) else { return };
        let bits = u128::from((1u64 << range.len) - 1) << (first % 64);
        self.0[first / 64] |= bits as u64;
        self.0[(first / 64 + 1) % 4] |= (bits >> 64) as u64;
    }

    #[inline]
    pub fn of(operand: Operand) -> Vgprs {
        let mut set = Vgprs::NONE;
        operand.regs().into_iter().for_each(|range| set.insert(range));
        set
    }

    #[inline]
    pub fn meets(&self, other: &Vgprs) -> bool {
        (0..4).fold(0, |common, index| common | self.0[index] & other.0[index]) != 0
    }
}

impl BitOr for Vgprs {
    type Output = Vgprs;

    #[inline]
    fn bitor(self, other: Vgprs) -> Vgprs {
        Vgprs(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for Vgprs {
    #[inline]
    fn bitor_assign(&mut self, other: Vgprs) {
        *self = *self | other;
    }
}

/// A set of registers of both files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub scalars: Scalars,
    pub vgprs: Vgprs,
}

impl Registers {
    pub const ALL: Registers = Registers { scalars: Scalars::MAX, vgprs: Vgprs::ALL };

    #[inline]
    pub fn insert(&mut self, range: RegRange) {
        if range.is_vgpr() { self.vgprs.insert(range) } else { self.scalars |= scalars(range.into()) }
    }

    #[inline]
    pub fn meets(&self, other: &Registers) -> bool {
        self.scalars & other.scalars != 0 || self.vgprs.meets(&other.vgprs)
    }

    #[inline]
    pub fn overlaps(&self, range: RegRange) -> bool {
        let mut other = Registers::default();
        other.insert(range);
        self.meets(&other)
    }
}

impl BitOrAssign for Registers {
    #[inline]
    fn bitor_assign(&mut self, other: Registers) {
        self.scalars |= other.scalars;
        self.vgprs |= other.vgprs;
    }
}

/// What an instruction, or a dual-issue pair, touches. Vector instructions read EXEC.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub reads: Registers,
    pub writes: Registers,
}

impl Footprint {
    #[inline]
    pub fn of(target: Target, inst: &Inst) -> Footprint {
        let mut footprint = Footprint::default();
        footprint.add(target, inst);
        footprint
    }

    #[inline]
    pub fn add(&mut self, target: Target, inst: &Inst) {
        let (reads, writes) = implicit_scalars(target, inst.opcode);
        self.reads.scalars |= reads;
        self.writes.scalars |= writes;
        for operand in &inst.sources {
            if let Operand::Reg(range) = operand {
                self.reads.insert(*range);
            }
        }
        for &number in inst.nsa.vgprs() {
            self.reads.vgprs.insert(Reg::vgpr(number).range(1));
        }
        for operand in &inst.defs {
            if let Operand::Reg(range) = operand {
                self.writes.insert(*range);
            }
        }
        if indexes_vgprs(inst.opcode) {
            self.reads.vgprs = Vgprs::ALL;
        }
        if matches!(inst.opcode, Opcode::VMovreldB32 | Opcode::VMovrelsdB32 | Opcode::SSetGprIdxOff) {
            self.writes.vgprs = Vgprs::ALL;
        }
    }
}

fn indexes_vgprs(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::VMovrelsB32 | Opcode::VMovrelsdB32 | Opcode::VMovreldB32 | Opcode::SSetGprIdxOn)
}

/// The scalar registers that `opcode` reads and writes without naming them.
#[inline]
pub fn implicit_scalars(target: Target, opcode: Opcode) -> (Scalars, Scalars) {
    let flags = opcode.info().flags;
    let when = |flag, set: Scalars| if flags.contains(flag) { set } else { 0 };
    let exec = target.by_wave_size(1 << Reg::EXEC_LO.index(), EXEC);
    let vcc = target.by_wave_size(1 << Reg::VCC_LO.index(), VCC);
    let mut reads = when(OpcodeFlags::READS_EXEC, exec)
        | when(OpcodeFlags::READS_VCC, vcc)
        | when(OpcodeFlags::READS_SCC, SCC);
    if target.reads_m0(opcode) {
        // An indexed scalar move may touch any SGPR.
        let is_indexed = opcode.format() == Format::Sop1;
        reads |= if is_indexed { M0 | (M0 - 1) } else { M0 };
    }
    if opcode == Opcode::STrap && target.has_feature(Feature::TrapQueueBug) {
        reads |= scalars(Operand::sgprs(0, 2));
    }
    let writes = when(OpcodeFlags::WRITES_EXEC, exec)
        | when(OpcodeFlags::WRITES_SCC, SCC)
        | when(OpcodeFlags::WRITES_M0, M0);
    (reads, writes)
}

/// The instructions as they are issued, each with its index: one at a time, or the two halves of a pair.
pub fn issues(insts: &[Instruction]) -> impl Iterator<Item = (usize, &[Instruction])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        next += if insts.get(start)?.inst.encoding == Encoding::Dual { 2 } else { 1 };
        Some((start, &insts[start..next]))
    })
}
