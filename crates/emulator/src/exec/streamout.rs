//! The streamout registers that gfx11 keeps in GDS, and the turns that primitive shaders take at them.

use wavesmith_isa::{Opcode, Operand};

use super::{Flow, Machine, required_vgpr};
use crate::check::queue::Queue;
use crate::decode::Op;
use crate::error::Fault;
use crate::registers::FIRST_WIDE_REGISTER;
use crate::word::{Word, lanes};

/// The bits of `ds_ordered_count`'s offset that end the turn and say that no other is wanted.
const RELEASE_AND_DONE: u32 = 0x300;
const INDEX: u32 = 0x3c;

/// How far the running group is with its ordered id.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Turn {
    /// It has no id, or has finished with it.
    #[default]
    None,
    Due(u32),
    Taken(u32),
}

#[derive(Debug, Default)]
pub(crate) struct StreamRegisters {
    /// What each buffer has taken, four that are unused, then the primitives that each stream needed and wrote.
    pub values: [u64; 16],
    pub turn: Turn,
    pub next_id: u32,
}

impl Machine<'_> {
    /// The first active lane gives the amount, and all get the old value.
    pub(super) fn stream_register(&mut self, op: &Op) -> Result<Flow, Fault> {
        let (inst, offset) = (&op.inst, op.inst.modifiers.offset as u32);
        if !self.target.has(Opcode::DsAddGsRegRtn) {
            return Err(Fault::UnknownInstruction);
        }
        let is_ordered = inst.opcode == Opcode::DsOrderedCount;
        let lane =
            lanes(self.wave.exec()).next().ok_or(Fault::Illegal("a GDS instruction has no active lane"))?;
        let amount =
            u64::from(self.vector_address(required_vgpr(inst.sources[usize::from(!is_ordered)])?, lane)?);
        if is_ordered {
            self.take_turn(offset & !INDEX)?;
        }
        let index = (offset & INDEX) as usize / 4;
        let old = self.streams.values[index];
        let new = if inst.opcode == Opcode::DsSubGsRegRtn {
            old.wrapping_sub(amount)
        } else {
            old.wrapping_add(amount)
        };
        let is_wide = index >= FIRST_WIDE_REGISTER;
        self.streams.values[index] = if is_wide { new } else { u64::from(new as u32) };
        let first = required_vgpr(inst.defs[0])?;
        for half in 0..=u16::from(is_wide && !is_ordered) {
            for lane in lanes(self.wave.exec()) {
                self.wave.vector_mut(first + half).set(lane, Word::new((old >> (32 * half)) as u32));
            }
        }
        self.issue(Queue::Lds, op);
        Ok(Flow::Next)
    }

    fn take_turn(&mut self, controls: u32) -> Result<(), Fault> {
        if controls != 0 && controls != RELEASE_AND_DONE {
            return Err(Fault::UnknownInstruction);
        }
        if !self.wave.counters.in_flight(Queue::Lds).is_empty() && matches!(self.streams.turn, Turn::Taken(_))
        {
            return Err(Fault::Illegal("an access is in flight as the ordered turn ends"));
        }
        let id = self.scalar_address(Operand::M0)? as u32;
        if ![Turn::Due(id), Turn::Taken(id)].contains(&self.streams.turn) {
            return Err(Fault::Illegal("ds_ordered_count waits for a turn that will not come"));
        }
        self.streams.turn = if controls == 0 { Turn::Taken(id) } else { Turn::None };
        Ok(())
    }
}
