//! A pixel wave's side of primitive ordered pixel shading (POPS): how it waits for its turn, and gives it up.

use wavesmith_isa::{Feature, Hwreg, Target};

use super::{Flow, Machine, Stop};
use crate::check::queue::Queue;
use crate::error::Fault;
use crate::wave::Ranking;
use crate::word::Word;

/// A wave sees the low bits of the ids.
const ID_MASK: u32 = 0x3ff;

impl Ranking {
    pub fn new(id: u32, overlapped: Option<u32>) -> Ranking {
        Ranking { id, overlapped, ..Ranking::default() }
    }

    /// Any will do. Each wave is told another, so that one which takes no notice shows.
    fn packer(&self, target: Target) -> u32 {
        self.id % if target.has_feature(Feature::PackerRegister) { 4 } else { 2 }
    }

    /// The SGPR that tells the wave all this.
    pub fn collision(&self, target: Target) -> u32 {
        let own = self.id & ID_MASK;
        let overlap = self.overlapped.map_or(0, |newest| {
            let is_low = newest & ID_MASK > own && target.has_feature(Feature::OverlapWrapBug);
            1 << 31 | ((newest & ID_MASK) - u32::from(is_low)) << 16
        });
        overlap | self.packer(target) << 28 | own
    }

    /// `src_pops_exiting_wave_id`
    pub fn exiting_wave(&self) -> Word {
        if self.has_packer && self.overlapped.is_some() {
            Word::new(self.exiting & ID_MASK)
        } else {
            Word::UNDEFINED
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.awaits_event && self.overlapped.is_some_and(|newest| newest >= self.exiting)
    }
}

impl Machine<'_> {
    fn turn(&mut self) -> Result<&mut Ranking, Fault> {
        self.wave.turn.as_mut().ok_or(Fault::Illegal("the wave's pixels are not ordered"))
    }

    pub(super) fn join_packer(&mut self, field: Hwreg, value: Word) -> Result<(), Fault> {
        let (target, turn) = (self.target, self.turn()?);
        let expected = match target.has_feature(Feature::PackerRegister) {
            true => (Hwreg::PACKER, turn.packer(target) << 1 | 1),
            false => (Hwreg::PACKERS_IN_MODE, 1 << turn.packer(target)),
        };
        if (field, value.field(0, field.size.into())) != (expected.0, Word::new(expected.1)) || turn.has_left
        {
            return Err(Fault::Illegal("the wave joins another packer than its own, or has already left"));
        }
        turn.has_packer = true;
        Ok(())
    }

    /// `s_wait_event`. gfx11 has a bit that turns the wait off, and gfx12 one that turns it on.
    pub(super) fn await_event(&mut self, imm: u16) -> Result<Flow, Fault> {
        let waits =
            if self.target.has_feature(Feature::OptInExportWait) { imm & 2 != 0 } else { imm & 1 == 0 };
        self.turn()?.awaits_event |= waits;
        Ok(Flow::Stop(Stop::Pause))
    }

    /// By the message, or from gfx11 by the last export.
    pub(super) fn leave_ordered_section(&mut self) -> Result<(), Fault> {
        let is_storing = !self.wave.counters.in_flight(Queue::Store).is_empty();
        let turn = self.turn()?;
        if std::mem::replace(&mut turn.has_left, true) {
            return Err(Fault::Illegal("the wave leaves its ordered section twice"));
        } else if is_storing {
            return Err(Fault::Illegal("the wave leaves its ordered section with a store in flight"));
        }
        Ok(())
    }

    pub(super) fn end_turn(&mut self) -> Result<(), Fault> {
        let Some(turn) = &mut self.wave.turn else { return Ok(()) };
        if !std::mem::replace(&mut turn.has_left, true) && turn.has_packer {
            return Err(Fault::Illegal(
                "the wave ends without MSG_ORDERED_PS_DONE, so later ones would wait for ever",
            ));
        }
        Ok(())
    }
}
