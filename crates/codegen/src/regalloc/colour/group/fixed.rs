//! Puts fixed pieces in the pinned group.

use wavesmith_isa::Reg;

use super::build::{Builder, number_in};
use super::{Column, Group};
use crate::analysis::ranges::Range;
use crate::regalloc::liveness::{Dwords, TupleRead};

impl<'a> Builder<'a> {
    pub(super) fn fixed_registers(&self) -> impl Iterator<Item = Reg> + use<'a> {
        let sources = self.liveness.tuple_reads.iter().filter_map(|read| read.fixed);
        self.liveness.fixed_results.iter().map(|&(_, reg)| reg).chain(sources)
    }

    /// Claims their registers before any merge can take them. `pinned` is the column of register 0.
    pub(super) fn pin_pieces(&mut self, pinned: Column) {
        let (liveness, bank) = (self.liveness, self.bank);
        let column = |reg: Reg| number_in(bank, reg).map(|number| Column(pinned.0 + number));
        for &(value, reg) in &liveness.fixed_results {
            column(reg).into_iter().for_each(|column| self.insert(value, column));
        }
        for (index, read) in liveness.tuple_reads.iter().enumerate() {
            if let Some(column) = read.fixed.and_then(column) {
                self.out.columns[column].ranges.insert(read.range);
                self.out.read_columns[index] = column;
            }
        }
    }

    pub(super) fn pin_clobbers(&mut self, pinned: Column, reserved: &[u16]) {
        let width = self.out.groups[Group::PINNED].width() as u32;
        for clobber in &self.liveness.clobbers {
            let numbers =
                clobber.registers.numbers(self.bank.holds_vgprs()).take_while(|&number| number < width);
            for number in numbers.filter(|&number| !reserved.contains(&(number as u16))) {
                self.out.columns[Column(pinned.0 + number)].ranges.insert(Range::point(clobber.point));
            }
        }
    }

    /// Moves each fixed source into its register for life, if that is free. Neighbours go together, since they may be
    /// one tuple.
    pub(super) fn fill_fixed_reads(&mut self) {
        let continues = |a: &TupleRead, b: &TupleRead| {
            a.range == b.range
                && a.dwords.start + 1 == b.dwords.start
                && a.fixed.map(|reg| reg.offset(1)) == b.fixed
        };
        let mut index = 0;
        for run in self.liveness.tuple_reads.chunk_by(|a, b| a.fixed.is_some() && continues(a, b)) {
            if run[0].fixed.is_some() {
                let dwords = Dwords { len: run.len() as u32, ..run[0].dwords };
                self.fill_read(&TupleRead { dwords, ..run[0] }, self.out.read_columns[index]);
            }
            index += run.len();
        }
    }
}
