//! Reads an instruction with pieces.

use wavesmith_isa::OpcodeFlags;

use super::{Clobber, Dwords, Scan, TupleRead};
use crate::analysis::ranges::Range;
use crate::mir::pieces::Located;
use crate::mir::registers::Registers;
use crate::mir::{Class, Inst, InstFlags, Site};
use crate::regalloc::bank::Bank;

impl Scan<'_> {
    pub(super) fn pieces(&mut self, inst: &Inst, located: Located, point: u32) {
        let func = self.func;
        let is_early = inst.flags.contains(InstFlags::EARLY_CLOBBER);
        let vector_bank =
            if inst.flags.contains(InstFlags::WHOLE_WAVE) { Bank::WholeWave } else { Bank::Vector };
        for (piece, positions) in located.iter().filter(|it| !it.0.list.is_result()) {
            let dwords = Dwords::new(positions.clone());
            let range =
                Range { start: point, end: point + 1 + u32::from(is_early && !piece.is_replaced(&located)) };
            dwords.of(func).iter().for_each(|&arg| self.read(arg, range.end));
            let bank = match piece.list.class() {
                Class::Vgpr if piece.is_in_agprs(&located) => Bank::Accumulator,
                Class::Vgpr => vector_bank,
                _ => Bank::Scalar,
            };
            if bank == self.bank && (piece.dwords > 1 || !matches!(piece.site, Site::Any | Site::Agprs)) {
                let tied = match piece.site {
                    Site::Tied(result) => Dwords::new(located[usize::from(result)].1.clone()),
                    Site::Any | Site::Agprs | Site::Fixed(_) => Dwords::default(),
                };
                let read =
                    TupleRead { dwords, range, tied, fixed: piece.fixed(), loop_depth: self.loop_depth };
                self.out.tuple_reads.push(read);
            }
        }
        func.defs(inst).iter().for_each(|&def| self.define(def, point + 1));
        // The frame sees to whole-wave values.
        if let Some(call) = func.call(inst).filter(|call| !call.is_tail && self.bank != Bank::WholeWave) {
            let results = located.iter().filter(|it| it.0.list.is_result()).filter_map(|it| it.0.fixed());
            let registers = match self.bank {
                Bank::Accumulator => Registers::vgprs(0..call.clobbered_agprs),
                _ => call.clobbers - results.collect(),
            };
            self.out.clobbers.push(Clobber {
                point: point + 1,
                registers,
                count: 0,
                agprs: call.clobbered_agprs,
            });
        }
        for (piece, positions) in located.into_iter().filter(|it| it.0.list.is_result()) {
            let Some(first) = self.own(func.pool()[positions.start]) else { continue };
            self.out.fixed_results.extend(piece.fixed().map(|reg| (first, reg)));
            let tuple = (piece.dwords > 1).then(|| Dwords::new(positions));
            self.out.tuple_results.extend(tuple);
            self.out.loaded_tuples.extend(tuple.filter(|_| inst.is(OpcodeFlags::LOADS)));
        }
    }
}
