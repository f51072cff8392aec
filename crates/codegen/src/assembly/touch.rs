//! The registers that an instruction of a block reads and writes.
//!
//! The block is read twice, with different registers standing in for its free operands. A register that is the same
//! both times is named by the text.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use wavesmith_isa::{Inst, OpcodeFlags, Reg, RegRange, Target};

use super::body::Step;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dword {
    Named(Reg),
    /// Of a free operand, by its stand-in in the first reading.
    Free(Reg),
}

impl Dword {
    pub fn reg(self) -> Reg {
        let (Dword::Named(reg) | Dword::Free(reg)) = self;
        reg
    }

    pub fn is_exec(self) -> bool {
        matches!(self, Dword::Named(Reg::EXEC_LO | Reg::EXEC_HI))
    }
}

pub(super) type Dwords = SmallVec<[Dword; 4]>;

/// What the constraints say.
#[derive(Default)]
pub(crate) struct Declared {
    pub inputs: BTreeSet<Dword>,
    pub outputs: BTreeSet<Dword>,
    pub clobbers: BTreeSet<Dword>,
}

/// A step, with the dwords of each operand.
pub(super) struct Touch<'a> {
    pub step: &'a Step,
    /// The last of each are the implicit ones.
    pub reads: SmallVec<[Dwords; 4]>,
    pub writes: SmallVec<[Dwords; 2]>,
}

impl<'a> Touch<'a> {
    pub fn new(target: Target, step: &'a Step, other: &Inst) -> Touch<'a> {
        let dwords = |(first, second): (RegRange, RegRange)| {
            first.iter().map(if first == second { Dword::Named } else { Dword::Free }).collect::<Dwords>()
        };
        let inst = &step.inst;
        let implicit = |rows: [(OpcodeFlags, Option<RegRange>); 3]| {
            let ranges = rows.into_iter().filter(|row| inst.opcode.is(row.0)).filter_map(|row| row.1);
            ranges.map(|range| dwords((range, range)))
        };
        let (scc, m0) = (Some(Reg::SCC.range(1)), Some(Reg::M0.range(1)));
        let reads = implicit([
            (OpcodeFlags::READS_SCC, scc),
            (OpcodeFlags::READS_M0, m0),
            (OpcodeFlags::READS_VCC, target.vcc().regs()),
        ]);
        let writes = implicit([
            (OpcodeFlags::WRITES_SCC, scc),
            (OpcodeFlags::WRITES_M0, m0),
            (OpcodeFlags::WRITES_EXEC, target.exec().regs()),
        ]);
        Touch {
            step,
            reads: inst.source_regs().zip(other.source_regs()).map(dwords).chain(reads).collect(),
            writes: inst.written_regs().zip(other.written_regs()).map(dwords).chain(writes).collect(),
        }
    }

    pub fn written(&self) -> impl Iterator<Item = Dword> {
        self.writes.iter().flatten().copied()
    }

    pub fn read(&self) -> impl Iterator<Item = Dword> {
        self.reads.iter().flatten().copied()
    }
}
