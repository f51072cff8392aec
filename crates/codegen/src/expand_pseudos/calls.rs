//! Writes the code with which a function starts, calls and returns.
//!
//! VCC and SCC are dead at all three, and so is the spare one of `Frame::call_sgprs`. Saves count from the stack pointer, which is the
//! frame's base until the prologue moves it, and again once the epilogue has moved it back.

use wavesmith_isa::{Inst, Opcode, Operand, Reg, Target};

use super::slots::{Direction, Slots};
use crate::Result;
use crate::mir::Frame;
use crate::mir::convention::{self, FRAME_POINTER, RETURN_ADDRESS, SCRATCH_DESCRIPTOR, STACK_POINTER};
use crate::mir::program::{Builder, Exit};
use crate::mir::registers::Registers;

pub(super) struct Linkage {
    slots: Slots,
}

impl Linkage {
    pub fn new(frame: &Frame, target: Target) -> Linkage {
        let frame = Frame { far_offset: Some(frame.call_sgprs.spare()), ..*frame };
        Linkage { slots: Slots { frame, target, base: frame.callable.then_some(STACK_POINTER) } }
    }

    fn frame(&self) -> &Frame {
        &self.slots.frame
    }

    /// The frame's size, as the stack pointer counts.
    fn size(&self) -> Operand {
        Operand::Const(
            u64::from(self.frame().scratch_bytes()) * u64::from(self.frame().scale(self.slots.target)),
        )
    }

    fn switch_float_mode(&self, bits: u32, out: &mut Builder) {
        if self.frame().switches_float_mode {
            out.push(Frame::set_float_mode(bits));
        }
    }

    pub fn enter(&self, out: &mut Builder) -> Result<()> {
        let (frame, stack) = (self.frame(), STACK_POINTER.into());
        if !frame.callable {
            out.push(Inst::new(Opcode::SMovB32, &[stack], &[self.size()]));
            return Ok(());
        }
        self.switch_float_mode(frame.float_mode, out);
        // Far offsets carry SCC along, so it must be defined.
        if frame.is_far(self.slots.target, frame.scratch_bytes()) {
            out.push(Inst::new(Opcode::SCmpEqU32, &[], &[stack, stack]));
        }
        self.transfer_all_lanes(Direction::Store, frame.whole_wave, frame.start_of_saves(), out)?;
        self.transfer_saved(Direction::Store, out)?;
        if frame.has_stack {
            out.push(Inst::new(Opcode::SMovB32, &[FRAME_POINTER.into()], &[stack]));
            out.push(Inst::new(Opcode::SAddU32, &[stack], &[stack, self.size()]));
        }
        Ok(())
    }

    /// Restores what the caller expects, and jumps to the pair from `address` on.
    pub fn leave(&self, address: Reg, out: &mut Builder) -> Result<()> {
        let frame = self.frame();
        self.switch_float_mode(frame.callers_float_mode, out);
        if frame.has_stack {
            out.push(Inst::new(Opcode::SMovB32, &[STACK_POINTER.into()], &[FRAME_POINTER.into()]));
        }
        self.transfer_saved(Direction::Load, out)?;
        self.transfer_all_lanes(Direction::Load, frame.whole_wave, frame.start_of_saves(), out)?;
        out.push(Inst::new(Opcode::SSetpcB64, &[], &[address.range(2).into()]));
        Ok(())
    }

    pub fn tail_call(&self, out: &mut Builder) -> Result<()> {
        self.leave(self.frame().call_sgprs.callee().first, out)?;
        out.end_block(Exit::Return);
        Ok(())
    }

    pub fn call(&self, out: &mut Builder) -> Result<()> {
        let frame = self.frame();
        let in_body = Linkage { slots: Slots { base: frame.base(), ..self.slots } };
        in_body.transfer_all_lanes(
            Direction::Store,
            frame.saved_at_calls,
            frame.start_of_call_saves(),
            out,
        )?;
        // A callee preserves the descriptor where it gets it, which need not be where an entry point keeps it.
        let elsewhere = frame.descriptor_sgprs.filter(|&first| first != SCRATCH_DESCRIPTOR);
        elsewhere.into_iter().for_each(|home| copy_descriptor(SCRATCH_DESCRIPTOR, home, out));
        let (link, callee) = (RETURN_ADDRESS.range(2), frame.call_sgprs.callee());
        self.switch_float_mode(frame.callers_float_mode, out);
        out.push(Inst::new(Opcode::SSwappcB64, &[link.into()], &[callee.into()]));
        self.switch_float_mode(frame.float_mode, out);
        elsewhere.into_iter().for_each(|home| copy_descriptor(home, SCRATCH_DESCRIPTOR, out));
        in_body.transfer_all_lanes(Direction::Load, frame.saved_at_calls, frame.start_of_call_saves(), out)
    }

    /// The preserved registers that the function writes: SGPRs in lanes, and VGPRs and AGPRs in scratch.
    fn transfer_saved(&self, direction: Direction, out: &mut Builder) -> Result<()> {
        let frame = self.frame();
        let start = frame.start_of_saves() + 4 * frame.whole_wave.count(true);
        self.transfer_vgprs(direction, frame.saved, start, out)?;
        let agprs = convention::clobbered_agprs(self.slots.target)..;
        let offsets = (start + 4 * frame.saved.count(true)..frame.start_of_call_saves()).step_by(4);
        for (offset, number) in offsets.zip(agprs) {
            self.slots.access(direction, Reg::agpr(number as u8), offset, out)?;
        }
        for (number, lane) in frame.saved.numbers(false).zip(frame.scalars_in_lanes..) {
            out.push(self.slots.lane_move(direction, Reg::sgpr(number as u8), lane));
        }
        Ok(())
    }

    fn transfer_all_lanes(
        &self,
        direction: Direction,
        set: Registers,
        start: u32,
        out: &mut Builder,
    ) -> Result<()> {
        if set.is_empty() {
            return Ok(());
        }
        let target = self.slots.target;
        let widen = target.by_wave_size(Opcode::SOrSaveexecB32, Opcode::SOrSaveexecB64);
        out.push(Inst::new(widen, &[target.vcc()], &[Operand::int(-1)]));
        self.transfer_vgprs(direction, set, start, out)?;
        let mov = target.by_wave_size(Opcode::SMovB32, Opcode::SMovB64);
        out.push(Inst::new(mov, &[target.exec()], &[target.vcc()]));
        Ok(())
    }

    fn transfer_vgprs(
        &self,
        direction: Direction,
        set: Registers,
        start: u32,
        out: &mut Builder,
    ) -> Result<()> {
        let mut places = set.numbers(true).zip((start..).step_by(4));
        places.try_for_each(|(number, offset)| {
            self.slots.access(direction, Reg::vgpr(number as u8), offset, out)
        })
    }
}

fn copy_descriptor(to: Reg, from: Reg, out: &mut Builder) {
    for half in [0, 2] {
        let [to, from] = [to, from].map(|first| first.offset(half).range(2).into());
        out.push(Inst::new(Opcode::SMovB64, &[to], &[from]));
    }
}
