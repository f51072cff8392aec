//! Hazards: sequences of instructions that hardware does not interlock.
//!
//! Written apart from the compiler's hazard pass, and in another way: that one searches paths, while this
//! one is a state machine over the instructions that a wave really executes. Each rule has the name that
//! AMD's other compilers give it.

mod gcn;
mod rdna1;
mod rdna3;
mod rdna4;

use wavesmith_isa::Generation;

use super::effects::{Class, Effects, Registers};
use crate::error::Fault;
use crate::wave::{EXEC, VCC};

const EXEC_SET: u128 = 3 << EXEC;
const VCC_SET: u128 = 3 << VCC;

/// What decides which rules apply.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Chip {
    pub generation: Generation,
    /// RDNA 3.5 mended the forwarding hazards of RDNA 3.
    pub rdna3_forwarding: bool,
    /// Whether memory instructions may be replayed after a page fault.
    pub xnack: bool,
    pub wave64: bool,
}

fn forbid(broken: bool, rule: &'static str) -> Result<(), Fault> {
    if broken { Err(Fault::Hazard(rule)) } else { Ok(()) }
}

/// The hazard state of one wave.
#[derive(Debug)]
pub(crate) struct Hazards<'code> {
    chip: Chip,
    replay: Replay,
    permlane: Permlane,
    gcn: gcn::WaitStates<'code>,
    rdna1: rdna1::Rdna1,
    denorm_mode: rdna1::DenormMode,
    forwarding: rdna3::Forwarding,
    mask_write: rdna3::MaskWrite,
    sgpr_read: rdna4::SgprRead,
}

impl<'code> Hazards<'code> {
    pub fn new(chip: Chip) -> Self {
        Hazards {
            chip,
            replay: Default::default(),
            permlane: Default::default(),
            gcn: Default::default(),
            rdna1: Default::default(),
            denorm_mode: Default::default(),
            forwarding: Default::default(),
            mask_write: Default::default(),
            sgpr_read: Default::default(),
        }
    }

    /// Checks the next instruction against those before it, and records it.
    #[inline]
    pub fn step(&mut self, next: &'code Effects) -> Result<(), Fault> {
        let chip = self.chip;
        if chip.xnack {
            self.replay.step(next, chip.generation)?;
        }
        match chip.generation {
            Generation::Gfx8 | Generation::Gfx9 => self.gcn.step(next, chip.generation),
            Generation::Gfx10 => {
                self.permlane.step(next)?;
                self.rdna1.step(next)?;
                self.denorm_mode.step(next)
            }
            Generation::Gfx10_3 => self.denorm_mode.step(next),
            generation => {
                self.permlane.step(next)?;
                self.forwarding.step(next, chip)?;
                match generation >= Generation::Gfx12 {
                    true => self.sgpr_read.step(next),
                    false if chip.wave64 => self.mask_write.step(next),
                    false => Ok(()),
                }
            }
        }
    }
}

/// After a page fault a whole run of memory instructions is executed again, so it must keep its inputs.
#[derive(Debug, Default)]
struct Replay {
    class: Class,
    reads: Registers,
    writes: Registers,
}

impl Replay {
    fn step(&mut self, next: &Effects, generation: Generation) -> Result<(), Fault> {
        let class = match next.is(Class::VMEM) && generation < Generation::Gfx10 {
            true => Class::VMEM,
            false => next.class & Class::SMEM,
        };
        if class.is_empty() {
            self.class = class;
        } else if class != self.class {
            *self = Replay { class, reads: next.reads, writes: next.writes };
        } else {
            let had_results = self.writes != Registers::default();
            self.reads |= next.reads;
            self.writes |= next.writes;
            let clobbers = had_results && self.reads.meets(&self.writes);
            forbid(clobbers, "XnackReplay: a run of memory instructions overwrites one of its own inputs")?;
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
                "VcmpxPermlane: v_permlane follows v_cmpx with no VALU instruction between",
            )?;
            self.after_cmpx = next.writes.scalar & EXEC_SET != 0;
        }
        Ok(())
    }
}
