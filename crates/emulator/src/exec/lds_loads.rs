//! Loads from memory straight into LDS. The bytes change at once, and belong to the load until its wave has waited.

use wavesmith_isa::{Access, Inst, ModifierFlags, Operand};

use super::Machine;
use super::access::{Destination, Place, parts, wild};
use crate::check::queue::Queue;
use crate::decode::Op;
use crate::error::{Fault, Register};

/// A load that is in flight.
#[derive(Debug)]
pub(super) struct Arrival {
    to: Destination,
    lanes: u64,
    wave: u32,
    /// Its number among that wave's loads.
    event: u32,
    instruction: u64,
}

impl Machine<'_> {
    /// `None` if the load goes to registers.
    #[inline]
    pub(super) fn lds_destination(&self, inst: &Inst, access: Access) -> Result<Option<Destination>, Fault> {
        if !inst.modifiers.has(ModifierFlags::LDS) || self.wave.exec() == 0 {
            return Ok(None);
        }
        let Access::Load { bytes, .. } = access else { return Err(Fault::UnknownInstruction) };
        let base = (self.scalar_address(Operand::M0)? as u32).wrapping_add_signed(inst.modifiers.offset);
        Ok(Some(Destination { base, stride: u32::from(bytes).next_power_of_two().max(4) }))
    }

    pub(super) fn load_to_lds(
        &mut self,
        access: Access,
        from: Place,
        to: Destination,
        lane: usize,
    ) -> Result<(), Fault> {
        let Access::Load { bytes, signed, .. } = access else { return Err(Fault::UnknownInstruction) };
        let start = to.base.wrapping_add(to.stride * lane as u32);
        for (offset, size) in parts(bytes) {
            let word = self.load(from, offset, size, Some(lane))?;
            let word = if signed { word.sign_extended(8 * size as u32) } else { word };
            let stored = self.lds.region.store(start as usize + offset as usize, 4, word);
            stored.ok_or_else(|| wild(Place::Local(start), offset, 4, Some(lane)))?;
        }
        Ok(())
    }

    /// Counts a vector memory instruction.
    pub(super) fn issue_transfer(&mut self, op: &Op, queue: Queue, to: Option<Destination>) {
        if let Some(to) = to {
            let (lanes, wave, event) =
                (self.wave.exec(), self.wave.index, self.wave.counters.in_flight(queue).end);
            self.lds.arrivals.push(Arrival { to, lanes, wave, event, instruction: op.address });
            self.wave.view.note_change(self.launch);
        }
        self.issue(queue, op);
    }

    /// Forgets the wave's loads that have finished.
    #[inline]
    pub(super) fn note_arrivals(&mut self) {
        if !self.lds.arrivals.is_empty() {
            let (wave, oldest) = (self.wave.index, self.wave.counters.in_flight(Queue::Load).start);
            self.lds.arrivals.retain(|load| load.wave != wave || load.event >= oldest);
        }
    }

    /// Faults if a load is on its way to these bytes of LDS.
    #[cold]
    pub(super) fn check_arrivals(&mut self, address: u64, size: usize) -> Result<(), Fault> {
        self.note_arrivals();
        let covers = |load: &&Arrival| {
            [address, address + size as u64 - 1].into_iter().any(|byte| {
                let lane = (byte as u32).wrapping_sub(load.to.base) / load.to.stride;
                load.lanes.checked_shr(lane).is_some_and(|lanes| lanes & 1 != 0)
            })
        };
        self.lds.arrivals.iter().find(covers).map_or(Ok(()), |load| {
            let register = Register::Lds(address as u32);
            Err(Fault::MissingWait { register, counter: "vmcnt", issued_at: load.instruction })
        })
    }
}
