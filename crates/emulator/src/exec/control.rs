//! Branches, calls, barriers, messages, hardware registers and cache control.

use wavesmith_isa::{Feature, Format, Hwreg, Inst, Opcode, Operand, message};

use super::{Flow, Machine, Stop, scalar_register};
use crate::check::effects::{Registers, scalar_set};
use crate::check::queue::Queue;
use crate::decode::{Code, Op};
use crate::error::{Fault, Sink};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::output::Message;
use crate::registers::{EXEC, M0, Needs, VCC};
use crate::word::{Wide, Word};

/// The operand of a barrier instruction that names the whole workgroup.
const WORKGROUP_BARRIER: u16 = u16::MAX;
/// The bit of an interrupt's payload that makes the kernel driver abort the queue.
const WAVE_ABORT: u32 = 1 << 10;

impl Machine<'_> {
    #[inline]
    pub(super) fn branch(&mut self, op: &Op, target: Option<usize>) -> Result<Flow, Fault> {
        use Opcode::*;
        let (value, taken_if_zero) = match op.inst.opcode {
            SCbranchScc0 => (self.wave.scc.into(), true),
            SCbranchScc1 => (self.wave.scc.into(), false),
            SCbranchVccz => (self.wave.mask(VCC), true),
            SCbranchVccnz => (self.wave.mask(VCC), false),
            SCbranchExecz => (self.wave.mask(EXEC), true),
            SCbranchExecnz => (self.wave.mask(EXEC), false),
            _ => (Wide::new(0), true),
        };
        // One defined bit that is set decides the test.
        self.forbid_undefined(value.poison != 0 && value.bits & !value.poison == 0, Sink::Branch, None)?;
        if op.inst.opcode == SCallB64 {
            self.write_next_address(op);
        }
        if (value.bits == 0) != taken_if_zero {
            return Ok(Flow::Next);
        }
        target.map(Flow::Jump).ok_or_else(|| Fault::WildJump(op.branch_target()))
    }

    pub(super) fn control(&mut self, code: &Code, op: &Op) -> Result<Flow, Fault> {
        use Opcode::*;
        let inst = &op.inst;
        let imm = inst.modifiers.imm;
        match inst.opcode {
            SEndpgm => {
                self.avoid(
                    Feature::TrapNopBug,
                    self.wave.has_lost_abort,
                    "the wave ends after s_trap 2, and the abort is lost",
                )?;
                self.end_turn()?;
                return Ok(Flow::Stop(Stop::End));
            }
            SSleep if self.wave.turn.is_some() => return Ok(Flow::Stop(Stop::Pause)),
            SSleep => {}
            SWaitEvent => return self.await_event(imm),
            SSendmsg if imm == message::ORDERED_PS_DONE && self.wave.turn.is_some() => {
                self.leave_ordered_section()?
            }
            STrap => return self.trap(imm),
            SBarrier => return self.barrier(),
            DsGwsInit | DsGwsBarrier => return self.global_wave_sync(code, op),
            DsOrderedCount | DsAddGsRegRtn | DsSubGsRegRtn => return self.stream_register(op),
            SBarrierSignal if inst.sources[0].constant().is_some_and(|id| id as u16 == WORKGROUP_BARRIER) => {
                return Ok(Flow::Stop(Stop::Arrive));
            }
            SBarrierWait if imm == WORKGROUP_BARRIER => return Ok(Flow::Stop(Stop::Wait)),
            SSetpcB64 | SSwappcB64 => {
                let target = self.read_scalar(inst.sources[0]);
                self.forbid_undefined(target.poison != 0, Sink::Branch, None)?;
                self.write_next_address(op);
                return code.index_of(target.bits.wrapping_sub(self.base)).map(Flow::Jump);
            }
            SGetpcB64 => self.write_next_address(op),
            SMovrelsB32 | SMovrelsB64 | SMovreldB32 | SMovreldB64 => self.move_relative(inst)?,
            SSetGprIdxOn => {
                let m0 = self.wave.scalar(M0).with_field(0, 8, self.read_scalar(inst.sources[0]).low());
                self.wave.set_scalar(M0, m0.with_field(12, 4, Word::new(imm.into())));
                self.wave.indexed_operands = imm as u8 & 0xf;
            }
            SSetGprIdxOff => self.wave.indexed_operands = 0,
            SGetregB32 => self.get_register(inst),
            SSetregB32 | SSetregImm32B32 => {
                self.set_register(Hwreg::from_bits(imm), self.read_scalar(inst.sources[0]).low())?;
            }
            SRoundMode => {
                self.set_register(Hwreg { id: Hwreg::MODE, offset: 0, size: 4 }, Word::new(imm.into()))?
            }
            SDenormMode => {
                self.set_register(Hwreg { id: Hwreg::MODE, offset: 4, size: 4 }, Word::new(imm.into()))?
            }
            SSendmsg => self.send_message(imm)?,
            SSendmsgRtnB32 if imm == message::RTN_GET_DOORBELL => {
                self.write_scalar(inst.defs[0], Wide::new(0));
                self.issue(Queue::Scalar, op);
            }
            SMemtime | SMemrealtime | SSendmsgRtnB32 | SSendmsgRtnB64 => {
                self.write_scalar(inst.defs[0], Wide::new(self.wave.clock.now()));
                self.issue(Queue::Scalar, op);
            }
            GlobalInv | GlobalWb | GlobalWbinv => self.control_caches(op),
            opcode if matches!(opcode.format(), Format::Smem | Format::Mubuf) => self.control_caches(op),
            _ => return Err(Fault::UnknownInstruction),
        }
        Ok(Flow::Next)
    }

    fn send_message(&mut self, code: u16) -> Result<(), Fault> {
        let payload = self.wave.scalar(M0);
        match code {
            message::INTERRUPT if payload.bits & WAVE_ABORT != 0 && self.wave.has_lost_abort => {
                return Err(Fault::Trapped);
            }
            message::GS_ALLOC_REQ => {
                self.forbid_undefined(payload.poison != 0, Sink::Branch, None)?;
                if !self.wave.exports.is_empty() {
                    return Err(Fault::Illegal("a wave exports before it sends GS_ALLOC_REQ"));
                }
                let is_empty = payload.field(12, 11).bits == 0;
                self.avoid(Feature::NggEmptyGroupBug, is_empty, "a group allocates no primitive")?;
            }
            message::GS_DONE
                if self.target.has_feature(Feature::LegacyVertexStage)
                    && !self.wave.counters.in_flight(Queue::Store).is_empty() =>
            {
                return Err(Fault::Illegal(
                    "stores are in flight at GS_DONE, so the copy shader could miss them",
                ));
            }
            _ => {}
        }
        self.wave.messages.push(Message { code, payload, lanes: self.wave.exec() });
        Ok(())
    }

    /// A write-back counts as a store. Only that of a chip with several L2 caches has an effect within the device.
    fn control_caches(&mut self, op: &Op) {
        use Opcode::*;
        // Only HSA maps shared memory as volatile.
        if self.setup.queue.is_some() || !matches!(op.inst.opcode, BufferWbinvl1Vol | SDcacheInvVol) {
            self.wave.view.invalidate(&self.wave.counters, op.invalidates);
        }
        match op.inst.opcode {
            GlobalInv => self.issue(Queue::Load, op),
            BufferWbl2 => {
                if op.inst.modifiers.cache.dlc {
                    self.wave.view.write_back(&self.wave.counters);
                }
                self.issue(Queue::Store, op)
            }
            GlobalWb | GlobalWbinv => self.issue(Queue::Store, op),
            _ => {}
        }
    }

    fn write_next_address(&mut self, op: &Op) {
        self.write_scalar(op.inst.defs[0], Wide::new(self.base + op.next_address()));
    }

    fn barrier(&mut self) -> Result<Flow, Fault> {
        let busy = |queue| !self.wave.counters.in_flight(queue).is_empty();
        let is_busy = [Queue::Load, Queue::Lds, Queue::Scalar].into_iter().any(busy);
        self.avoid(Feature::BarrierDrainHazard, is_busy, "a memory access is in flight at s_barrier")?;
        Ok(Flow::Stop(Stop::ArriveAndWait))
    }

    fn move_relative(&mut self, inst: &Inst) -> Result<(), Fault> {
        let index = self.scalar_address(Operand::M0)?;
        let count = inst.defs[0].regs().map_or(1, |range| range.len);
        let reads = matches!(inst.opcode, Opcode::SMovrelsB32 | Opcode::SMovrelsB64);
        let first = u64::from(scalar_register(if reads { inst.sources[0] } else { inst.defs[0] })) + index;
        let exists = first + u64::from(count) <= VCC.into();
        let (indexed, set) = match exists {
            true => (
                Operand::sgprs(first as u8, count),
                Registers { scalar: scalar_set(first as u8, count.into()), ..Registers::default() },
            ),
            false => Default::default(),
        };
        self.check_waits(set, Registers::default())?;
        if reads {
            let value =
                if exists { self.read_scalar(indexed) } else { Wide::join(Word::UNDEFINED, Word::UNDEFINED) };
            self.write_scalar(inst.defs[0], value);
        } else if exists {
            self.claim(Needs { sgprs: first as u32 + u32::from(count), ..Needs::default() })?;
            self.write_scalar(indexed, self.read_scalar(inst.sources[0]));
        } else {
            return Err(Fault::Illegal("m0 indexes beyond the SGPRs"));
        }
        Ok(())
    }

    /// Registers that describe the wave's place in the chip read as 0.
    fn get_register(&mut self, inst: &Inst) {
        let field = Hwreg::from_bits(inst.modifiers.imm);
        let register = match field.id {
            Hwreg::MODE => Word::new(self.wave.mode.0),
            Hwreg::SH_MEM_BASES => Word::new(SHARED_APERTURE | PRIVATE_APERTURE >> 16),
            Hwreg::FLAT_SCRATCH_LO => self.wave.flat_scratch[0],
            Hwreg::FLAT_SCRATCH_HI => self.wave.flat_scratch[1],
            Hwreg::SHADER_CYCLES => Word::new(self.wave.clock.now() as u32),
            Hwreg::SHADER_CYCLES_HI => Word::new((self.wave.clock.now() >> 32) as u32),
            _ => Word::ZERO,
        };
        self.write_scalar(inst.defs[0], register.field(field.offset.into(), field.size.into()).into());
    }

    fn set_register(&mut self, field: Hwreg, value: Word) -> Result<(), Fault> {
        let updated = |old: Word| old.with_field(field.offset.into(), field.size.into(), value);
        match field.id {
            _ if self.wave.turn.is_some() && [Hwreg::PACKER, Hwreg::PACKERS_IN_MODE].contains(&field) => {
                self.join_packer(field, value)?
            }
            Hwreg::MODE => {
                let mode = updated(Word::new(self.wave.mode.0));
                self.forbid_undefined(mode.poison != 0, Sink::Branch, None)?;
                self.wave.mode.0 = mode.bits;
            }
            Hwreg::FLAT_SCRATCH_LO => self.wave.flat_scratch[0] = updated(self.wave.flat_scratch[0]),
            Hwreg::FLAT_SCRATCH_HI => self.wave.flat_scratch[1] = updated(self.wave.flat_scratch[1]),
            // No access fails without a fault.
            _ if field == Hwreg::MEMORY_VIOLATION && value == Word::ZERO => {}
            _ => return Err(Fault::UnknownInstruction),
        }
        Ok(())
    }
}
