//! Liveness of registers in finished code, along the path of the program counter.
//!
//! A write counts as replacing the whole register. Where lanes take different arms of a branch, a
//! VGPR that both arms write therefore counts as free between the two writes.

use wavesmith_elf::Line;
use wavesmith_isa::{Opcode, Reg, RegRange};

/// One bit for each of [`Reg::index`]. SGPRs are at the start of the first word, and VGPRs and AGPRs fill the last four.
#[derive(Clone, Copy, Default, PartialEq)]
struct Registers([u128; Reg::COUNT / 128]);

impl Registers {
    fn of(ranges: impl Iterator<Item = RegRange>) -> Registers {
        let mut set = Registers::default();
        let counted =
            ranges.flat_map(RegRange::iter).filter(|reg| reg.is_vgpr() || reg.index() <= Reg::VCC_HI.index());
        counted.for_each(|reg| set.0[reg.index() / 128] |= 1 << (reg.index() % 128));
        set
    }

    fn combine(self, other: Registers, words: impl Fn(u128, u128) -> u128) -> Registers {
        Registers(std::array::from_fn(|index| words(self.0[index], other.0[index])))
    }

    fn counts(self) -> [u32; 2] {
        let [sgprs, _, vectors @ ..] = self.0.map(u128::count_ones);
        [sgprs, vectors.iter().sum()]
    }
}

/// The SGPRs and VGPRs that are live before each instruction or after it, whichever are more.
pub(super) fn live_registers(lines: &[Line]) -> Vec<[u32; 2]> {
    let mut before = vec![Registers::default(); lines.len() + 1];
    let mut counts = vec![[0; 2]; lines.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, line) in lines.iter().enumerate().rev() {
            let insts =
                || line.decoded.iter().flat_map(|decoded| [&decoded.inst].into_iter().chain(&decoded.dual));
            let falls_through = !insts().any(|inst| matches!(inst.opcode, Opcode::SBranch | Opcode::SEndpgm));
            let branch =
                line.branch_target().map(|offset| lines.partition_point(|line| line.offset < offset));
            let successors = branch.into_iter().chain(falls_through.then_some(index + 1));
            let after =
                successors.fold(Registers::default(), |live, next| live.combine(before[next], |a, b| a | b));
            let written = Registers::of(insts().flat_map(|inst| inst.def_regs()));
            let read = Registers::of(insts().flat_map(|inst| inst.source_regs()));
            let live = after.combine(written, |a, b| a & !b).combine(read, |a, b| a | b);
            changed |= live != std::mem::replace(&mut before[index], live);
            counts[index] = [0, 1].map(|file| live.counts()[file].max(after.counts()[file]));
        }
    }
    counts
}
