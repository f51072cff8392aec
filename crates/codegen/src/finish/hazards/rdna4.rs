//! gfx12.

use super::rdna3::PendingWrites;
use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{Scalars, VCC};
use wavesmith_isa::{Feature, Format, Target};

/// Trigger: VALU has read an SGPR pair, at any time; one of its registers is rewritten, and then read by VALU,
/// or by either ALU if SALU wrote it.
/// Remedy: wait for `sa_sdst`, or for `va_sdst` or `va_vcc` if VALU wrote it. The pair stays marked.
#[derive(Clone, Default, PartialEq)]
pub struct ValuReadSgpr {
    marked: Scalars,
    rewritten: PendingWrites,
}

/// `set`, with the other register of each aligned pair.
fn whole_pairs(set: Scalars) -> Scalars {
    const LOW_HALVES: Scalars = Scalars::MAX / 3;
    set | (set & LOW_HALVES) << 1 | (set & !LOW_HALVES) >> 1
}

impl Rule for ValuReadSgpr {
    const ERRATUM: Option<Feature> = Some(Feature::ReadSgprHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        self.rewritten.check(next, next.is_valu, remedy);
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        self.rewritten.settle(remedy);
    }

    fn after_unknown_code() -> Self {
        Self { marked: Scalars::MAX, ..Self::default() }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.rewritten.note_waits(issued);
        if issued.is_valu {
            self.marked |= whole_pairs(issued.sgpr_reads());
        } else if issued.format.is_salu() {
            // To read a marked register the scalar unit has waited for the vector unit's writes.
            let reads = issued.sgpr_reads() & self.marked;
            let finished = [VCC, !VCC].into_iter().filter(|group| reads & group != 0).sum::<Scalars>();
            self.rewritten.by_valu &= !finished;
        } else if matches!(issued.format, Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Mimg) {
            self.rewritten = PendingWrites::default();
        }
        self.rewritten.add(issued, issued.sgpr_writes() & self.marked);
    }

    merge_by_union!(marked, rewritten);
}
