//! gfx10.1. The branch distance that it gets wrong is avoided in `emit`.

use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{EXEC, SCC, Scalars};
use wavesmith_isa::{Counter, Dependency, Feature, Format, Inst, Opcode, OpcodeFlags, Operand, Target, Wait};

fn waits_for_zero(issued: &Issue, counter: Counter) -> bool {
    issued.format.is_salu()
        && Wait::from_inst(issued.target, issued.inst).is_some_and(|wait| wait.get(counter) == Some(0))
}

/// Trigger: vector memory or LDS reads an SGPR, m0 or EXEC, and a scalar instruction writes it with no VALU
/// instruction between.
/// Remedy: wait for `vm_vsrc`.
#[derive(Clone, Default, PartialEq)]
pub struct VmemToScalarWrite(Scalars);

impl Rule for VmemToScalarWrite {
    fn applies(target: Target) -> bool {
        target.has_feature(Feature::VmemToScalarWriteHazard)
            || target.has_feature(Feature::VmemToSaveexecHazard)
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if !next.is_valu && next.footprint.writes.scalars & self.0 != 0 {
            remedy.drain(Dependency::VmVsrc);
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        if self.0 != 0 {
            remedy.drain(Dependency::VmVsrc);
        }
    }

    fn after_unknown_code() -> Self {
        Self(!SCC)
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_vector_access() {
            self.0 |= issued.footprint.reads.scalars | EXEC;
        } else if issued.is_valu || issued.drains(Dependency::VmVsrc) {
            self.0 = 0;
        }
    }

    merge_by_union!(0);
}

/// Trigger: a scalar load reads an SGPR, and VALU writes it before the load has finished.
/// Remedy: any instruction that passes through the scalar ALU.
#[derive(Clone, Default, PartialEq)]
pub struct SmemToVectorWrite(Scalars);

impl Rule for SmemToVectorWrite {
    const ERRATUM: Option<Feature> = Some(Feature::SmemToVectorWriteHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.is_valu && next.footprint.writes.scalars & self.0 != 0 {
            remedy.separator = Some(Inst::new(Opcode::SMovB32, &[Operand::Null], &[Operand::Const(0)]));
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        let uses_alu = issued.format.is_salu()
            && !issued.inst.opcode.is(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::BRANCH);
        if issued.format == Format::Smem {
            self.0 |= issued.footprint.reads.scalars;
        } else if self.0 != 0 && (uses_alu || waits_for_zero(issued, Counter::Lds)) {
            self.0 = 0;
        }
    }

    merge_by_union!(0);
}

/// Trigger: something other than VALU reads EXEC, and VALU writes it, with no VALU write of an SGPR between.
/// Remedy: wait for `sa_sdst`.
#[derive(Clone, Default, PartialEq)]
pub struct VcmpxExecWar(bool);

impl Rule for VcmpxExecWar {
    const ERRATUM: Option<Feature> = Some(Feature::VcmpxExecWarHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.0 && next.is_valu && next.footprint.writes.scalars & EXEC != 0 {
            remedy.drain(Dependency::SaSdst);
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        if self.0 {
            remedy.drain(Dependency::SaSdst);
        }
    }

    fn after_unknown_code() -> Self {
        Self(true)
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_valu {
            self.0 &= issued.footprint.writes.scalars & !SCC == 0;
        } else {
            self.0 =
                issued.footprint.reads.scalars & EXEC != 0 || (self.0 && !issued.drains(Dependency::SaSdst));
        }
    }

    merge_by_union!(0);
}

/// Trigger: an LDS access and a vector memory access, in either order, with a branch between.
/// Remedy: wait for the store counter to reach zero. The fields hold a bit for each of the two kinds.
#[derive(Clone, Default, PartialEq)]
pub struct LdsBranchVmemWar {
    since_branch: u8,
    before_branch: u8,
}

impl LdsBranchVmemWar {
    fn kind(issue: &Issue) -> u8 {
        u8::from(issue.format == Format::Ds) | u8::from(issue.format.is_vmem()) << 1
    }
}

impl Rule for LdsBranchVmemWar {
    const ERRATUM: Option<Feature> = Some(Feature::LdsBranchVmemWarHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.is_vector_access() && self.before_branch & !Self::kind(next) != 0 {
            Wait::NONE.with(Counter::Store, 0).emit(next.target, |wait| remedy.separator = Some(wait));
        }
    }

    fn settle(&self, target: Target, remedy: &mut Remedy) {
        if *self != Self::default() {
            Wait::NONE.with(Counter::Store, 0).emit(target, |wait| remedy.separator = Some(wait));
        }
    }

    fn after_unknown_code() -> Self {
        Self { since_branch: 0b11, before_branch: 0b11 }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.inst.opcode.is(OpcodeFlags::BRANCH) {
            self.before_branch |= self.since_branch;
        } else if issued.inst.opcode == Opcode::SWaitcntVscnt && waits_for_zero(issued, Counter::Store) {
            *self = Self::default();
        }
        self.since_branch |= Self::kind(issued);
    }

    merge_by_union!(since_branch, before_branch);
}

/// Trigger: an image instruction with separate addresses, then a buffer access whose offset has bit 1 or 2 set.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct NsaToBuffer(bool);

impl Rule for NsaToBuffer {
    const ERRATUM: Option<Feature> = Some(Feature::NsaToBufferHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        let is_buffer = matches!(next.format, Format::Mubuf | Format::Mtbuf);
        remedy.wait_states(u8::from(self.0 && is_buffer && next.inst.modifiers.offset & 0b110 != 0));
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.0 = !issued.inst.nsa.vgprs().is_empty();
    }

    merge_by_union!(0);
}

/// Trigger: `v_writelane_b32`, and directly after it an image instruction with separate addresses.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct NsaAfterWritelane(bool);

impl Rule for NsaAfterWritelane {
    const ERRATUM: Option<Feature> = Some(Feature::NsaAfterWritelaneHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        remedy.wait_states(u8::from(self.0 && !next.inst.nsa.vgprs().is_empty()));
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.0 = issued.inst.opcode == Opcode::VWritelaneB32;
    }

    merge_by_union!(0);
}
