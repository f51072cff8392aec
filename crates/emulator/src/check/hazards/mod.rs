//! Hazards: sequences of instructions that hardware does not interlock.
//!
//! Written apart from the compiler's hazard pass, and in another way: that one searches paths, while this
//! one is a state machine over the instructions that a wave really executes. Each rule runs on the
//! processors that have its erratum.

mod cdna;
mod gcn;
mod graphics;
mod rdna1;
mod rdna3;
mod rdna4;

use wavesmith_isa::{Feature, Target, WaveSize};

use super::effects::{Class, Effects, Registers};
use crate::error::Fault;
use crate::registers::{EXEC, VCC};

const EXEC_SET: u128 = 3 << EXEC;
const VCC_SET: u128 = 3 << VCC;

fn forbid(broken: bool, erratum: Feature, what: &'static str) -> Result<(), Fault> {
    if broken { Err(Fault::Erratum(erratum, what)) } else { Ok(()) }
}

/// Checks an instruction against one erratum, and records what that needs.
type Step = for<'code> fn(&mut History<'code>, &'code Effects) -> Result<(), Fault>;

/// When a rule matters, on a processor that has its erratum.
#[derive(Clone, Copy)]
enum When {
    Always,
    Wave64,
    Replayed,
}

const RULES: &[(Feature, When, Step)] = &[
    (Feature::XnackReplayHazard, When::Replayed, |past, next| past.replay.step(next)),
    (Feature::WaitStateHazard, When::Always, |past, next| past.wait_states.step(next)),
    (Feature::InterpolatedLaneHazard, When::Always, |past, next| gcn::interpolated_lane(past.previous, next)),
    (Feature::ScalarLoadOperandHazard, When::Always, |past, next| past.scalar_writes.step(next)),
    (Feature::ScalarLoadVcczHazard, When::Always, |past, next| past.loaded_vcc.step(next)),
    (Feature::ReadM0Hazard, When::Always, |past, next| gcn::read_m0(past.previous, next)),
    (Feature::PartialVccHazard, When::Always, |past, next| past.vcc.step(next)),
    (Feature::VcmpxPermlaneHazard, When::Always, |past, next| past.permlane.step(next)),
    (Feature::SmemToVectorWriteHazard, When::Always, |past, next| past.rdna1.smem_to_vector_write(next)),
    (Feature::VcmpxExecWarHazard, When::Always, |past, next| past.rdna1.vcmpx_exec_war(next)),
    (Feature::LdsBranchVmemWarHazard, When::Always, |past, next| past.rdna1.lds_branch_vmem_war(next)),
    (Feature::VmemToScalarWriteHazard, When::Always, |past, next| past.rdna1.vmem_to_scalar_write(next)),
    (Feature::NsaClauseBug, When::Always, |past, next| past.rdna1.nsa_in_clause(next)),
    (Feature::NsaAfterWritelaneHazard, When::Always, |past, next| {
        rdna1::nsa_after_writelane(past.previous, next)
    }),
    (Feature::NsaAfterExecWriteHazard, When::Always, |past, next| {
        rdna1::nsa_after_exec_write(past.previous, next)
    }),
    (Feature::FloatAtomicDenormHazard, When::Always, |past, next| past.denorm_mode.step(next)),
    (Feature::TransUseHazard, When::Always, |past, next| past.forwarding.trans_use(next)),
    (Feature::PartialForwardingHazard, When::Wave64, |past, next| past.forwarding.partial_forwarding(next)),
    (Feature::LdsDirectValuHazard, When::Always, |past, next| past.forwarding.parameter_after_valu(next)),
    (Feature::LdsDirectVmemHazard, When::Always, |past, next| past.forwarding.parameter_after_memory(next)),
    (Feature::MaskWriteHazard, When::Wave64, |past, next| past.mask_write.step(next)),
    (Feature::MatrixOperandHazard, When::Always, |past, next| past.matrix.step(next)),
    (Feature::ReadSgprHazard, When::Always, |past, next| past.sgpr_read.step(next)),
    (Feature::NggLaunchHazard, When::Always, |past, next| past.launch.step(next)),
    (Feature::ExportPriorityBug, When::Always, |past, next| past.priority.step(next)),
    (Feature::TransForwardingHazard, When::Always, |past, next| past.cdna.trans_forwarding(next)),
    (Feature::DstSelForwardingHazard, When::Always, |past, next| past.cdna.dst_sel_forwarding(next)),
    (Feature::ValuCoexecutionHazard, When::Always, |past, next| past.cdna.coexecution(next)),
    (Feature::LongStoreHazard, When::Always, |past, next| past.cdna.long_store(next)),
    (Feature::PermlaneSwapHazard, When::Always, |past, next| past.cdna.permlane_swap(next)),
    (Feature::DotHazard, When::Always, |past, next| past.cdna.dot(next)),
    (Feature::DgemmMemoryHazard, When::Always, |past, next| past.cdna.dgemm_memory(next)),
    (Feature::AccvgprHazard, When::Always, |past, next| past.cdna.accvgpr(next)),
    (Feature::MfmaHazard, When::Always, |past, next| past.cdna.mfma(next)),
    // Last, since it may be tolerated and must hide no other fault.
    (Feature::VmemToSaveexecHazard, When::Always, |past, next| past.rdna1.vmem_to_saveexec(next)),
];

/// What the rules remember of the instructions that a wave has executed.
#[derive(Debug, Default)]
struct History<'code> {
    previous: Option<&'code Effects>,
    replay: Replay,
    permlane: Permlane,
    wait_states: gcn::WaitStates<'code>,
    vcc: gcn::VccFlag,
    scalar_writes: gcn::ScalarWrites,
    loaded_vcc: gcn::LoadedVccFlag,
    cdna: cdna::Recent<'code>,
    rdna1: rdna1::Rdna1,
    denorm_mode: rdna1::DenormMode,
    forwarding: rdna3::Forwarding,
    mask_write: rdna3::MaskWrite,
    matrix: rdna3::MatrixResult,
    sgpr_read: rdna4::SgprRead,
    launch: graphics::Launch,
    priority: graphics::Priority,
}

/// The hazard state of one wave.
#[derive(Debug)]
pub(crate) struct Hazards<'code> {
    steps: Vec<Step>,
    /// Whether a rule looks at what is under way in the vector pipeline.
    follows_pipeline: bool,
    past: History<'code>,
    /// What a pass that sees one function at a time knows. It starts again at each call and return.
    since_call: Option<Box<History<'code>>>,
}

impl<'code> Hazards<'code> {
    pub fn new(target: Target, wave_size: WaveSize) -> Self {
        let matters = |when| match when {
            When::Always => true,
            When::Wave64 => wave_size == WaveSize::Wave64,
            When::Replayed => target.may_replay(),
        };
        let rules = RULES.iter().filter(|&&(erratum, when, _)| target.has_feature(erratum) && matters(when));
        let replay =
            Replay { repeats_vectors: target.has_feature(Feature::ReplaysVectorMemory), ..Replay::default() };
        Hazards {
            follows_pipeline: rules.clone().any(|rule| rdna3::Forwarding::ERRATA.contains(&rule.0)),
            steps: rules.map(|rule| rule.2).collect(),
            past: History { replay, wait_states: gcn::WaitStates::new(target), ..History::default() },
            since_call: None,
        }
    }

    /// Checks the next instruction, alone and against those before it, and records it.
    #[inline]
    pub fn step(&mut self, next: &'code Effects) -> Result<(), Fault> {
        let mut verdict = self.past.step(&self.steps, self.follows_pipeline, next);
        if let Some(recent) = &mut self.since_call {
            let within_function = recent.step(&self.steps, self.follows_pipeline, next);
            if let Err(Fault::Erratum(erratum, what) | Fault::DistantErratum(erratum, what)) = verdict {
                verdict = within_function.and(Err(Fault::DistantErratum(erratum, what)));
            }
        }
        if next.is(Class::CALL) || next.is(Class::BRANCH) && next.reads.scalar & !(VCC_SET | EXEC_SET) != 0 {
            let replay = Replay { repeats_vectors: self.past.replay.repeats_vectors, ..Replay::default() };
            let wait_states = self.past.wait_states.emptied();
            self.since_call = Some(Box::new(History { replay, wait_states, ..History::default() }));
        }
        verdict.and_then(|()| next.erratum.as_deref().cloned().map_or(Ok(()), Err))
    }
}

impl<'code> History<'code> {
    #[inline]
    fn step(&mut self, steps: &[Step], follows_pipeline: bool, next: &'code Effects) -> Result<(), Fault> {
        if follows_pipeline {
            self.forwarding.apply_waits(next);
        }
        // Every rule records the instruction, since the run may go on after a fault.
        let mut verdict = Ok(());
        for step in steps {
            verdict = verdict.and(step(self, next));
        }
        if follows_pipeline {
            self.forwarding.record(next);
        }
        self.previous = Some(next);
        verdict
    }
}

/// How many instructions of a run llc's hazard pass compares the next one with.
const LLC_LOOK_BACK: usize = 4;

/// After a page fault a whole run of memory instructions is executed again, so it must keep its inputs.
#[derive(Debug, Default)]
struct Replay {
    repeats_vectors: bool,
    class: Class,
    reads: Registers,
    writes: Registers,
    /// What the last instructions of the run read and write, the newest first.
    latest: [(Registers, Registers); LLC_LOOK_BACK + 1],
}

impl Replay {
    fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        let class = match next.is(Class::VMEM) && self.repeats_vectors {
            true => Class::VMEM,
            false => next.class & Class::SMEM,
        };
        if class.is_empty() {
            self.class = class;
        } else if class != self.class {
            (self.class, self.reads, self.writes) = (class, next.reads, next.writes);
            self.latest = Default::default();
            self.latest[0] = (next.reads, next.writes);
        } else {
            self.latest.rotate_right(1);
            self.latest[0] = (next.reads, next.writes);
            let had_results = self.writes != Registers::default();
            self.reads |= next.reads;
            self.writes |= next.writes;
            let clobbers = had_results && self.reads.meets(&self.writes);
            if clobbers {
                let (erratum, what) = (
                    Feature::XnackReplayHazard,
                    "a run of memory instructions overwrites one of its own inputs",
                );
                let is_near = self
                    .latest
                    .iter()
                    .any(|reader| self.latest.iter().any(|writer| reader.0.meets(&writer.1)));
                return Err(if is_near {
                    Fault::Erratum(erratum, what)
                } else {
                    Fault::DistantErratum(erratum, what)
                });
            }
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
struct Permlane {
    after_cmpx: bool,
}

impl Permlane {
    fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.is(Class::VALU) && !next.is(Class::VECTOR_NOP) {
            forbid(
                self.after_cmpx && next.is(Class::PERMLANE),
                Feature::VcmpxPermlaneHazard,
                "v_permlane follows v_cmpx with no VALU instruction between",
            )?;
            self.after_cmpx = next.writes.scalar & EXEC_SET != 0;
        }
        Ok(())
    }
}
