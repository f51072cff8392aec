//! Puts fixed pieces in the pinned group.

use wavesmith_isa::Reg;

use super::Column;
use super::build::{Builder, number_in};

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

    /// Moves each fixed source into its register for life, if that is free.
    pub(super) fn fill_fixed_reads(&mut self) {
        let reads = self.liveness.tuple_reads.iter().enumerate();
        for (index, read) in reads.filter(|(_, read)| read.fixed.is_some()) {
            self.fill_read(read, self.out.read_columns[index]);
        }
    }
}
