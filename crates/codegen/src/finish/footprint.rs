//! The registers that an instruction reads and writes, implicit ones included, as bit sets.

use crate::mir::program::Instruction;
pub use crate::mir::registers::{EXEC, M0, Registers, SCC, Scalars, VCC, Vgprs, scalars};
use wavesmith_isa::{
    Encoding, Feature, Format, Inst, ModifierFlags, Opcode, OpcodeFlags, Operand, Reg, Target,
};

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
        let (reads, writes) = implicit_scalars(target, inst.opcode, inst.modifiers.flags);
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
        if inst.opcode.walks_bvh() {
            inst.updated_regs().for_each(|range| self.writes.insert(range));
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

const IMPLICIT: OpcodeFlags = OpcodeFlags::READS_EXEC
    .union(OpcodeFlags::READS_VCC)
    .union(OpcodeFlags::READS_SCC)
    .union(OpcodeFlags::READS_M0)
    .union(OpcodeFlags::WRITES_EXEC)
    .union(OpcodeFlags::WRITES_SCC)
    .union(OpcodeFlags::WRITES_M0);

/// The scalar registers that `opcode` reads and writes without naming them.
#[inline]
pub fn implicit_scalars(target: Target, opcode: Opcode, modifiers: ModifierFlags) -> (Scalars, Scalars) {
    let flags = opcode.info().flags;
    let exec = target.by_wave_size(1 << Reg::EXEC_LO.index(), EXEC);
    if opcode.format().is_vop() && flags & IMPLICIT == OpcodeFlags::READS_EXEC {
        return (exec, 0);
    }
    let when = |flag, set: Scalars| if flags.contains(flag) { set } else { 0 };
    let vcc = target.by_wave_size(1 << Reg::VCC_LO.index(), VCC);
    let mut reads = when(OpcodeFlags::READS_EXEC, exec)
        | when(OpcodeFlags::READS_VCC, vcc)
        | when(OpcodeFlags::READS_SCC, SCC);
    if target.reads_m0(opcode, modifiers) {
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
