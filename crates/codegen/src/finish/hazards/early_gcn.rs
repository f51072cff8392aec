//! What gfx6 and gfx7 have beyond the hazards of all GCN.

use super::gcn::History;
use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{Scalars, VCC, Vgprs};
use wavesmith_isa::{Counter, Feature, Format, Inst, Opcode, Space, Target, Wait};

/// Trigger: a branch tests VCC's zero flag, and a scalar load may have ended since VCC was written.
/// Remedy: wait for the loads, then copy VCC onto itself.
#[derive(Clone, Default, PartialEq)]
pub struct ScalarLoadVccz {
    is_loading: bool,
    is_corrupt: bool,
}

impl Rule for ScalarLoadVccz {
    const ERRATUM: Option<Feature> = Some(Feature::ScalarLoadVcczHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.is_corrupt && matches!(next.inst.opcode, Opcode::SCbranchVccz | Opcode::SCbranchVccnz) {
            let (wait, vcc) = (Wait::NONE.with(Counter::Lds, 0), [next.target.vcc()]);
            remedy.separator = Some(match self.is_loading {
                true => Inst::with_imm(Opcode::SWaitcnt, wait.pack(next.target)),
                false => Inst::new(Opcode::SMovB64, &vcc, &vcc),
            });
        }
    }

    /// A function waits for its loads when it starts and when it leaves.
    fn after_unknown_code() -> Self {
        Self { is_loading: false, is_corrupt: true }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.format == Format::Smem {
            *self = Self { is_loading: true, is_corrupt: true };
        } else if issued.inst.opcode == Opcode::SWaitcnt {
            self.is_loading &=
                Wait::unpack(issued.target, issued.inst.modifiers.imm).get(Counter::Lds) != Some(0);
        } else if issued.footprint.writes.scalars & VCC == VCC {
            self.is_corrupt = self.is_loading;
        }
    }

    merge_by_union!(is_loading, is_corrupt);
}

/// Trigger: a scalar load reads an SGPR that VALU has written, or one from a buffer an SGPR that SALU has.
/// Remedy: 4 wait states.
#[derive(Clone, Default, PartialEq)]
pub struct ScalarLoadOperand {
    valu_writes: History<Scalars, 4>,
    salu_writes: History<Scalars, 4>,
}

impl Rule for ScalarLoadOperand {
    const ERRATUM: Option<Feature> = Some(Feature::ScalarLoadOperandHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.format == Format::Smem {
            let is_read = |written: &Scalars| written & next.footprint.reads.scalars != 0;
            remedy.wait_states(self.valu_writes.missing(4, is_read));
            if next.inst.opcode.memory().is_some_and(|memory| memory.space == Space::ScalarBuffer) {
                remedy.wait_states(self.salu_writes.missing(4, is_read));
            }
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        // The jump is a wait state itself.
        for writes in [&self.valu_writes, &self.salu_writes] {
            remedy.wait_states(writes.missing(3, |&written| written != 0));
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        let written_if = |condition: bool| if condition { issued.footprint.writes.scalars } else { 0 };
        for _ in 0..issued.wait_states() {
            self.valu_writes.push(written_if(issued.is_valu));
            self.salu_writes.push(written_if(issued.format.is_salu()));
        }
    }

    fn merge(&mut self, other: &Self) {
        self.valu_writes.merge(&other.valu_writes);
        self.salu_writes.merge(&other.salu_writes);
    }
}

/// Trigger: an interpolation, and the next instruction reads one lane of its result.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct InterpolatedLane(Vgprs);

impl Rule for InterpolatedLane {
    const ERRATUM: Option<Feature> = Some(Feature::InterpolatedLaneHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if matches!(next.inst.opcode, Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32) {
            remedy.wait_states(self.0.meets(&next.footprint.reads.vgprs).into());
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.0 = if issued.format == Format::Vintrp { issued.footprint.writes.vgprs } else { Vgprs::NONE };
    }

    merge_by_union!(0);
}
