//! Executes one wave: the loop that checks each instruction and hands it to its unit.

mod access;
mod alu;
mod buffer;
mod control;
mod conversion;
mod cross_lane;
mod errata;
mod flat;
mod graphics;
mod grid;
mod image;
mod lds;
mod lds_loads;
mod matrix;
mod mfma;
mod ordered;
mod ray;
mod sample;
mod setup;
mod shared_vgprs;
mod streamout;

use std::ops::Range;

use wavesmith_isa::{Feature, Generation, OpcodeFlags, Operand, Target};

pub(crate) use self::alu::Staging;
pub(crate) use self::graphics::{ATTRIBUTE_BYTES, parameter_offset};
pub(crate) use self::lds::Lds;
pub(crate) use self::setup::{ScratchPlace, Setup};
pub(crate) use self::streamout::{StreamRegisters, Turn};
use crate::check::effects::{Class, Effects, Registers, VectorSet};
use crate::check::hazards::Hazards;
use crate::check::queue::Queue;
use crate::check::visibility::Launch;
use crate::decode::{Action, Code, Op};
use crate::error::{Fault, Register, Sink};
use crate::host::GridSync;
use crate::memory::Memory;
use crate::options::{Options, Step, UndefinedValues};
use crate::registers::{EXEC, NULL, Needs, Vector, scalar_number, vector_number};
use crate::timing::latency;
use crate::wave::Wave;
use crate::word::{Wide, Word};

/// Why a wave's turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It has had its share.
    Pause,
    /// It waits for memory to change.
    Poll,
    Arrive,
    Wait,
    ArriveAndWait,
    End,
}

/// What follows an instruction.
enum Flow {
    Next,
    Jump(usize),
    Stop(Stop),
}

/// One wave and all that it can reach.
pub(crate) struct Machine<'a> {
    pub wave: &'a mut Wave,
    pub memory: &'a mut Memory,
    pub lds: &'a mut Lds,
    pub launch: &'a mut Launch,
    pub grid: &'a mut GridSync,
    pub streams: &'a mut StreamRegisters,
    pub staging: &'a mut Staging,
    pub options: &'a Options,
    pub tolerated: &'a mut Vec<Fault>,
    pub trace: Option<&'a mut Vec<Step>>,
    pub setup: &'a Setup,
    pub target: Target,
    /// The device address of the object's address 0.
    pub base: u64,
}

impl Machine<'_> {
    /// Executes up to `length.end` instructions, or from `length.start` on until the wave waits for memory to change.
    /// After a fault the program counter names the culprit.
    pub fn run<'code>(
        &mut self,
        code: &'code Code,
        hazards: &mut Hazards<'code>,
        length: Range<u64>,
    ) -> Result<Stop, Fault> {
        if self.waits_for_grid(length.start)? {
            return Ok(Stop::Poll);
        }
        for executed in 0..length.end {
            let op = &code.ops[self.wave.pc];
            if Some(op.address) == self.setup.epilog {
                self.check_waits(Registers::ALL, Registers::default())?;
                return Ok(Stop::End);
            }
            self.admit(op)?;
            hazards.step(&op.effects).or_else(|fault| self.options.raise(fault, self.tolerated))?;
            let flow = if self.setup.shared_vgprs == 0 {
                self.execute(code, op)
            } else {
                self.execute_with_sharing(code, op)
            }?;
            if op.effects.writes.scalar >> EXEC != 0 {
                self.forbid_undefined(self.wave.mask(EXEC).poison != 0, Sink::Branch, None)?;
            }
            match flow {
                Flow::Next => self.wave.pc += 1,
                Flow::Jump(index) => {
                    self.wave.pc = index;
                    self.wave.clock.take_branch();
                }
                Flow::Stop(Stop::Poll) if executed < length.start => self.wave.pc += 1,
                Flow::Stop(stop) => {
                    self.wave.pc += 1;
                    return Ok(stop);
                }
            }
        }
        Ok(Stop::Pause)
    }

    /// Counts the instruction, and checks that its registers exist and are free.
    #[inline]
    fn admit(&mut self, op: &Op) -> Result<(), Fault> {
        if self.wave.clock.instructions >= self.options.step_limit {
            return Err(Fault::StepLimit(self.options.step_limit));
        }
        if let Some(trace) = &mut self.trace {
            trace.push(Step { wave: self.wave.view.agent.serial, address: op.address });
        }
        self.claim(op.needs)
            .or_else(|fault| if self.may_export_any_vgpr(op) { Ok(()) } else { Err(fault) })?;
        self.check_shift_amount(&op.inst)?;
        if let Some(waits) = op.effects.counter_waits {
            let ready = self.wave.counters.wait(waits);
            self.wave.clock.stall_until(ready);
            self.note_arrivals();
        }
        self.wave.pipeline.issue(&mut self.wave.clock, &op.pace, &op.effects);
        self.wave.counters.check(&op.effects, || self.lanes_of(op))
    }

    #[inline]
    fn claim(&mut self, needs: Needs) -> Result<(), Fault> {
        if needs.vgprs > self.setup.vgprs {
            let register = Register::Vector(needs.vgprs - 1);
            return Err(Fault::RegisterOutOfRange { register, allocated: self.setup.vgprs });
        }
        if needs.agprs > self.setup.agprs {
            let register = Register::Accumulation(needs.agprs - 1);
            return Err(Fault::RegisterOutOfRange { register, allocated: self.setup.agprs });
        }
        let Some(sgprs) = self.setup.sgprs else { return Ok(()) };
        let used = &mut self.wave.used;
        used.sgprs = used.sgprs.max(needs.sgprs);
        used.special_sgprs = used.special_sgprs.max(needs.special_sgprs);
        let allocated = sgprs.saturating_sub(used.special_sgprs);
        if used.sgprs > allocated {
            return Err(Fault::RegisterOutOfRange { register: Register::Scalar(used.sgprs - 1), allocated });
        }
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, code: &Code, op: &Op) -> Result<Flow, Fault> {
        match &op.action {
            Action::Scalar(alu) => self.scalar_alu(alu),
            Action::Vector(alu) => self.vector_alu(alu)?,
            Action::Dual(pair) => self.dual_alu(pair),
            Action::Exchange(registers) => self.exchange(*registers)?,
            Action::Branch(target) => return self.branch(op, *target),
            Action::Nothing if op.effects.alu_waits.vm_vsrc => self.wave.view.send_all(&self.wave.counters),
            Action::Nothing => {}
            Action::Control => return self.control(code, op),
            Action::CrossLane => self.cross_lane(op)?,
            Action::Convert(conversion) => self.convert_floats(&op.inst, *conversion)?,
            Action::Matrix(matrix) if op.inst.opcode.is_mfma() => self.mfma(&op.inst, *matrix)?,
            Action::Matrix(matrix) => self.matrix_product(&op.inst, *matrix)?,
            Action::Memory(memory) => return self.access(op, |this| this.memory_instruction(op, *memory)),
            Action::Image(image) if image.is_ray() => {
                return self.access(op, |this| this.intersect_rays(op, *image));
            }
            Action::BvhStack => return self.access(op, |this| this.bvh_stack(op)),
            Action::Image(image) => {
                self.check_image_errata(&op.inst, *image)?;
                return self.access(op, |this| this.image_instruction(op, *image));
            }
            Action::Interpolate => self.interpolate(op)?,
            Action::Export => self.export(op)?,
            Action::Refuse(fault) => return Err(fault.clone()),
        }
        Ok(Flow::Next)
    }

    /// Runs an instruction that reaches memory.
    #[inline]
    fn access(&mut self, op: &Op, run: impl FnOnce(&mut Self) -> Result<(), Fault>) -> Result<Flow, Fault> {
        self.wave.view.begin(&self.wave.counters, op.address, op.request);
        run(self)?;
        if self.target.has_feature(Feature::StoreDataHazard)
            && op.effects.is(Class::VMEM)
            && op.inst.opcode.is(OpcodeFlags::STORES)
        {
            self.issue(Queue::StoreData, op);
        }
        Ok(if self.wave.view.is_waiting() { Flow::Stop(Stop::Poll) } else { Flow::Next })
    }

    fn generation(&self) -> Generation {
        self.target.generation()
    }

    /// The lanes that count for the wait check.
    fn active_lanes(&self) -> u64 {
        if self.options.waits_by_lane { self.wave.exec() } else { u64::MAX }
    }

    fn lanes_of(&self, op: &Op) -> u64 {
        if self.options.waits_by_lane && op.keeps_to_its_lanes() { self.wave.exec() } else { u64::MAX }
    }

    /// The wait check for registers that are only known as the instruction runs.
    fn check_waits(&self, reads: Registers, writes: Registers) -> Result<(), Fault> {
        self.wave.counters.check(&Effects { reads, writes, ..Effects::default() }, || self.active_lanes())
    }

    /// Both checks for a VGPR that is only known as the instruction runs.
    fn claim_vgpr(&mut self, number: u32, written: bool) -> Result<Vector, Fault> {
        self.claim(Needs { vgprs: number.saturating_add(1), ..Needs::default() })?;
        let set = Registers { scalar: 0, vector: VectorSet::range(number as Vector, 1) };
        self.check_waits(set, if written { set } else { Registers::default() })?;
        Ok(number as Vector)
    }

    fn issue(&mut self, queue: Queue, op: &Op) {
        self.issue_owning(queue, op, true);
    }

    /// An event that does not `own` the instruction's registers only counts.
    fn issue_owning(&mut self, queue: Queue, op: &Op, owns: bool) {
        let (idle, now) = (Effects::default(), self.wave.clock.now());
        let (effects, ready) = if owns { (&op.effects, now + latency(queue)) } else { (&idle, now) };
        self.wave.counters.issue(queue, effects, self.lanes_of(op), op.address, ready);
    }

    #[inline]
    fn forbid_undefined(&self, undefined: bool, sink: Sink, lane: Option<usize>) -> Result<(), Fault> {
        let allowed = || match self.options.undefined {
            UndefinedValues::Forbid => false,
            UndefinedValues::AllowStores => matches!(sink, Sink::Memory | Sink::Export),
            UndefinedValues::Allow => true,
        };
        if undefined && let Some(fault) = &self.wave.stale_fetch {
            return Err(fault.clone());
        }
        if undefined && !allowed() {
            return Err(Fault::Undefined { sink, lane: lane.map(|lane| lane as u32) });
        }
        Ok(())
    }

    /// A scalar operand or a constant that is part of an address. `Off` is 0.
    fn scalar_address(&self, operand: Operand) -> Result<u64, Fault> {
        let value = self.read_scalar(operand);
        self.forbid_undefined(value.poison != 0, Sink::Address, None)?;
        Ok(value.bits)
    }

    /// One lane of a VGPR that is part of an address.
    #[inline]
    fn vector_address(&self, register: Vector, lane: usize) -> Result<u32, Fault> {
        let word = self.wave.vector(register).get(lane);
        self.forbid_undefined(word.poison != 0, Sink::Address, Some(lane))?;
        Ok(word.bits)
    }

    /// The dwords of a descriptor. Those that the operand lacks are 0.
    fn descriptor<const N: usize>(&self, operand: Operand) -> Result<[u32; N], Fault> {
        let (first, count) = (scalar_register(operand), operand.regs().map_or(0, |range| range.len));
        let words: [Word; N] = std::array::from_fn(|i| {
            if i < count.into() { self.wave.scalar(first + i as u8) } else { Word::ZERO }
        });
        self.forbid_undefined(words.iter().any(|word| word.poison != 0), Sink::Address, None)?;
        Ok(words.map(|word| word.bits))
    }

    /// Writes one SGPR or a pair, as the operand says.
    fn write_scalar(&mut self, operand: Operand, value: Wide) {
        match operand.regs().is_some_and(|range| range.len > 1) {
            true => self.wave.set_pair(scalar_register(operand), value),
            false => self.wave.set_scalar(scalar_register(operand), value.low()),
        }
    }
}

/// The first register of a scalar operand; `NULL` if it has none.
fn scalar_register(operand: Operand) -> u8 {
    operand.regs().and_then(|range| scalar_number(range.first)).unwrap_or(NULL)
}

/// The first register of an operand that is made of VGPRs or AGPRs.
fn vector_register(operand: Operand) -> Option<Vector> {
    vector_number(operand.regs()?.first)
}

/// The same, where the instruction means nothing without it.
fn required_vgpr(operand: Operand) -> Result<Vector, Fault> {
    vector_register(operand).ok_or(Fault::UnknownInstruction)
}
