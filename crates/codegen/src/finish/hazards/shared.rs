//! Rules that hold on several generations.

use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{EXEC, Footprint, Registers};
use wavesmith_isa::{Dependency, Encoding, Feature, Format, Inst, Opcode, OpcodeFlags, Target, Wait};

/// Trigger: with xnack, a page fault repeats a whole run of scalar or of vector memory instructions. So once a
/// run has a result, it may not overwrite any of its inputs, in registers or in memory.
/// Remedy: end the run with `s_nop`.
#[derive(Clone, Default, PartialEq)]
pub struct XnackReplay {
    in_scalar_run: bool,
    in_vector_run: bool,
    reads: Registers,
    writes: Registers,
}

impl XnackReplay {
    fn continues(&self, next: &Issue) -> bool {
        (self.in_scalar_run && next.format == Format::Smem) || (self.in_vector_run && next.format.is_vmem())
    }
}

impl Rule for XnackReplay {
    fn applies(target: Target) -> bool {
        target.has_feature(Feature::XnackReplayHazard) && target.may_replay()
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.continues(next) && self.writes != Registers::default() {
            let Footprint { mut reads, mut writes } = next.footprint;
            reads |= self.reads;
            writes |= self.writes;
            remedy.wait_states(u8::from(next.inst.opcode.is(OpcodeFlags::STORES) || reads.meets(&writes)));
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if (self.in_scalar_run || self.in_vector_run) && !self.continues(issued) {
            *self = Self::default();
        }
        (self.in_scalar_run, self.in_vector_run) = (issued.format == Format::Smem, issued.format.is_vmem());
        if self.in_scalar_run || self.in_vector_run {
            self.reads |= issued.footprint.reads;
            self.writes |= issued.footprint.writes;
        }
    }

    merge_by_union!(in_scalar_run, in_vector_run, reads, writes);
}

/// Trigger: `v_cmpx`, then `v_permlane*` with no other VALU instruction between.
/// Remedy: a move of a VGPR onto itself; `v_nop` would be discarded.
#[derive(Clone, Default, PartialEq)]
pub struct VcmpxPermlane {
    here: bool,
    /// Unknown code may have ended with one.
    elsewhere: bool,
}

impl Rule for VcmpxPermlane {
    const ERRATUM: Option<Feature> = Some(Feature::VcmpxPermlaneHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if (self.here || self.elsewhere)
            && (next.inst.opcode.is_row_permute() || next.inst.opcode == Opcode::VPermlane64B32)
        {
            let source = &next.inst.sources[..1];
            remedy.separator =
                Some(Inst::new(Opcode::VMovB32, source, source).with_encoding(Encoding::Short));
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        if self.here {
            remedy.separator = Some(super::harmless_move());
        }
    }

    fn after_unknown_code() -> Self {
        Self { here: false, elsewhere: true }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_valu && issued.inst.opcode != Opcode::VNop {
            *self = Self { here: issued.footprint.writes.scalars & EXEC != 0, elsewhere: false };
        }
    }

    merge_by_union!(here, elsewhere);
}

/// Trigger: a float atomic, then `s_denorm_mode`, with no VALU instruction or counter wait between.
/// Remedy: 3 wait states. The field holds how many are still to pass.
#[derive(Clone, Default, PartialEq)]
pub struct FloatAtomicToDenormMode(u8);

impl Rule for FloatAtomicToDenormMode {
    const ERRATUM: Option<Feature> = Some(Feature::FloatAtomicDenormHazard);

    #[inline]
    fn guards(_target: Target, inst: &Inst) -> bool {
        inst.opcode == Opcode::SDenormMode
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.inst.opcode == Opcode::SDenormMode {
            remedy.wait_states(self.0);
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.format.is_vmem() && issued.inst.opcode.atomic().is_some_and(|(_, ty)| ty.is_float()) {
            self.0 = 3;
        } else if self.0 != 0 {
            let ends = issued.is_valu || Wait::from_inst(issued.target, issued.inst).is_some();
            self.0 = if ends { 0 } else { self.0.saturating_sub(issued.wait_states()) };
        }
    }

    fn merge(&mut self, other: &Self) {
        self.0 = self.0.max(other.0);
    }
}

/// Trigger: in CU mode a workgroup's release does not wait for vector memory, so a barrier could overtake an
/// access that has not yet left the wave.
/// Remedy: wait for `vm_vsrc` before the barrier.
#[derive(Clone, Default, PartialEq)]
pub struct ReleaseBeforeBarrier(bool);

impl Rule for ReleaseBeforeBarrier {
    fn applies(target: Target) -> bool {
        target.has_feature(Feature::ReleaseBarrierHazard) && target.cu_mode()
    }

    #[inline]
    fn guards(_target: Target, inst: &Inst) -> bool {
        matches!(inst.opcode, Opcode::SBarrier | Opcode::SBarrierSignal)
    }

    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.0 && Self::guards(next.target, next.inst) {
            remedy.drain(Dependency::VmVsrc);
        }
    }

    fn after_unknown_code() -> Self {
        Self(true)
    }

    fn record(&mut self, issued: &Issue) {
        self.0 = issued.format.is_vmem() || (self.0 && !issued.drains(Dependency::VmVsrc));
    }

    merge_by_union!(0);
}

/// Trigger: a scalar write of EXEC, and directly after it an image instruction of 4 or more dwords.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct NsaAfterExecWrite(bool);

impl Rule for NsaAfterExecWrite {
    const ERRATUM: Option<Feature> = Some(Feature::NsaAfterExecWriteHazard);

    #[inline]
    fn guards(_target: Target, inst: &Inst) -> bool {
        // The first two dwords hold one address, and each further dword four.
        inst.nsa.vgprs().len() > 4
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        remedy.wait_states(u8::from(self.0 && Self::guards(next.target, next.inst)));
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.0 = issued.format.is_salu() && issued.footprint.writes.scalars & EXEC != 0;
    }

    merge_by_union!(0);
}
