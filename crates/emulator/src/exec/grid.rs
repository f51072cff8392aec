//! The barriers of the global wave sync.

use wavesmith_isa::{Opcode, Operand};

use super::{Flow, Machine, Stop, required_vgpr};
use crate::check::queue::Queue;
use crate::decode::{Code, Op};
use crate::error::Fault;
use crate::word::lanes;

/// m0 has the base of the barrier's number from here on.
const BASE_SHIFT: u32 = 16;

impl Machine<'_> {
    /// `ds_gws_init` and `ds_gws_barrier`. The first active lane gives the count.
    pub(super) fn global_wave_sync(&mut self, code: &Code, op: &Op) -> Result<Flow, Fault> {
        let waits = code.ops[self.wave.pc + 1].effects.counter_waits;
        if !waits.is_some_and(|waits| [Queue::Lds, Queue::Load].iter().all(|&queue| waits.drains(queue))) {
            return Err(Fault::Illegal("`s_waitcnt 0` must directly follow the global wave sync"));
        }
        let lane = lanes(self.wave.exec())
            .next()
            .ok_or(Fault::Illegal("the global wave sync has no active lane"))?;
        let count = self.vector_address(required_vgpr(op.inst.sources[0])?, lane)?;
        let id =
            (self.scalar_address(Operand::M0)? >> BASE_SHIFT) as usize + op.inst.modifiers.offset as usize;
        let missing = Fault::Illegal("the barrier of the global wave sync is not initialised");
        self.issue(Queue::Lds, op);
        self.wave.view.note_change(self.launch);
        if op.inst.opcode == Opcode::DsGwsInit {
            return self.grid.initialize(id, count).map(|()| Flow::Next).ok_or(missing);
        }
        let ticket = self.grid.arrive(id, count).ok_or(missing)?;
        if self.grid.admits(ticket) {
            self.launch.publish_all();
        }
        self.wave.ticket = Some(ticket);
        Ok(Flow::Stop(Stop::Pause))
    }

    /// Whether the wave still stands at such a barrier. Its `patience` counts towards the step limit.
    pub(super) fn waits_for_grid(&mut self, patience: u64) -> Result<bool, Fault> {
        self.wave.ticket.take_if(|&mut ticket| self.grid.admits(ticket));
        match self.wave.ticket {
            Some(_) if patience >= self.options.step_limit => {
                Err(Fault::Illegal("the wave waits at a barrier of the grid that too few waves reach"))
            }
            ticket => Ok(ticket.is_some()),
        }
    }
}
