//! A simple model of time. It ranks two compilations of one program; it does not predict a real GPU.
//!
//! One SIMD runs all the waves. An instruction's issue cycles are lost to every other wave, and so are some stalls.
//! The waves that fit on the SIMD share the rest:
//!
//! ```text
//! cycles = issue cycles + stall cycles / waves in flight
//! ```
//!
//! The figures are those of [`Timing`]. There are no caches and no bandwidth limit.

use wavesmith_isa::{Counter, Decoded, Delay, DelayAlu, Feature, Opcode, Target, Timing};

use crate::check::effects::{Class, Effects, VectorSet, members};
use crate::check::queue::Queue;
use crate::registers::{NULL, VCC};

/// How many cycles ahead of an instruction a bank can read its operands: enough for one with all three in a bank.
const GATHER_CYCLES: u64 = 2;

/// The cycles from an event's issue to its completion.
pub(crate) fn latency(queue: Queue) -> u64 {
    let counter = match queue {
        Queue::Load => Counter::Load,
        Queue::Store => Counter::Store,
        Queue::Sample => Counter::Sample,
        Queue::Ray => Counter::Ray,
        Queue::Lds => Counter::Lds,
        Queue::Scalar => Counter::Scalar,
        Queue::ColorExport
        | Queue::PositionExport
        | Queue::ParameterExport
        | Queue::StoreData
        | Queue::ParameterLoad => Counter::Export,
    };
    Timing::event_latency(counter).into()
}

/// What the model needs to know about an instruction, besides its [`Effects`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Pace {
    timing: Timing,
    /// A stall for its sources holds up the other waves too.
    stalls_in_alu: bool,
    /// It is a select, whose mask is forwarded from a vector instruction without delay.
    is_select: bool,
    /// The cycles that a bank takes for one of its VGPRs, or 0 if banks do not matter.
    bank_cycles: u8,
    delays: Option<DelayAlu>,
}

impl Pace {
    pub fn of(target: Target, decoded: &Decoded, effects: &Effects) -> Pace {
        let (inst, is_valu) = (&decoded.inst, effects.is(Class::VALU));
        let timing = target.timing(inst.opcode);
        let mut opcodes = std::iter::once(inst).chain(&decoded.dual).map(|half| half.opcode);
        let has_banks = is_valu && timing.latency > 0 && !effects.is(Class::MATRIX);
        Pace {
            timing,
            stalls_in_alu: is_valu && target.has_feature(Feature::DelayAlu),
            is_select: opcodes.any(|opcode| matches!(opcode, Opcode::VCndmaskB32 | Opcode::VCndmaskB16)),
            bank_cycles: if has_banks { target.by_wave_size(1, 2) } else { 0 },
            delays: DelayAlu::from_bits(inst.modifiers.imm).filter(|_| inst.opcode == Opcode::SDelayAlu),
        }
    }
}

/// The time of one wave, as if it ran alone, or the sum for several.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clock {
    pub instructions: u64,
    /// With the stalls that no other wave can fill.
    issue: u64,
    stall: u64,
    /// For which the transcendental unit was busy.
    transcendental: u64,
}

impl Clock {
    pub fn now(self) -> u64 {
        self.issue + self.stall
    }

    pub fn stall_until(&mut self, cycle: u64) {
        self.stall += cycle.saturating_sub(self.now());
    }

    fn block_until(&mut self, cycle: u64) {
        self.issue += cycle.saturating_sub(self.now());
    }

    pub fn take_branch(&mut self) {
        self.stall += u64::from(Timing::TAKEN_BRANCH);
    }

    pub fn cycles(self, waves_in_flight: u64) -> u64 {
        (self.issue + self.stall / waves_in_flight).max(self.transcendental)
    }
}

impl std::ops::AddAssign for Clock {
    fn add_assign(&mut self, other: Clock) {
        self.instructions += other.instructions;
        self.issue += other.issue;
        self.stall += other.stall;
        self.transcendental += other.transcendental;
    }
}

/// One wave's ALU results that are under way. Each number is a cycle of its [`Clock`].
#[derive(Debug, Clone)]
pub(crate) struct Pipeline {
    /// When each register can be read.
    scalars: [u64; 128],
    vectors: [u64; crate::registers::VECTORS],
    /// The SGPRs whose last writer is a vector instruction.
    by_valu: u128,
    /// When the latest instructions of each unit end, the newest first.
    valu: [u64; 4],
    transcendental: [u64; 3],
    /// When the latest scalar instruction had been issued.
    salu: u64,
    /// When all that the vector unit writes to VGPRs, to SGPRs and to VCC is there.
    drained: [u64; 3],
    transcendental_free: u64,
    bank_free: [u64; Timing::VGPR_BANKS as usize],
    /// The sources of the latest vector instruction, which the banks' caches hold.
    cached: VectorSet,
    /// What the latest `s_delay_alu` has yet to do.
    delays: DelayAlu,
    /// The instructions that the current clause has left.
    clause: u8,
}

impl Default for Pipeline {
    fn default() -> Self {
        let (by_valu, valu, transcendental, salu, drained, transcendental_free) = Default::default();
        let (bank_free, cached, delays, clause) = Default::default();
        Pipeline {
            scalars: [0; _],
            vectors: [0; _],
            by_valu,
            valu,
            transcendental,
            salu,
            drained,
            transcendental_free,
            bank_free,
            cached,
            delays,
            clause,
        }
    }
}

impl Pipeline {
    /// Moves `clock` past the issue of an instruction.
    #[inline]
    pub fn issue(&mut self, clock: &mut Clock, pace: &Pace, effects: &Effects) {
        clock.instructions += 1;
        if let Some(delays) = pace.delays {
            self.delays = delays;
            return;
        }
        let (asked, sources) = (self.asked_for(effects), self.sources_ready(pace, effects));
        // A clause keeps its unit from the other waves, even while it is idle.
        if self.clause > 0 {
            clock.block_until(asked.max(sources));
        }
        self.clause = effects.clause_length.max(self.clause.saturating_sub(1));
        clock.stall_until(asked);
        if pace.timing.transcendental > 0 {
            clock.stall_until(self.transcendental_free);
        }
        match pace.stalls_in_alu {
            true => clock.block_until(sources),
            false => clock.stall_until(sources),
        }
        if pace.bank_cycles > 0 {
            clock.block_until(self.gather(clock.now(), pace, effects.reads.vector));
        }
        if pace.timing.latency > 0 {
            self.start(clock.now(), pace.timing, effects);
        }
        clock.issue += u64::from(pace.timing.issue);
        clock.stall += u64::from(effects.extra_states);
        clock.transcendental += u64::from(pace.timing.transcendental);
    }

    /// The end of what `s_delay_alu` and the instruction itself ask it to wait for.
    fn asked_for(&mut self, effects: &Effects) -> u64 {
        let first = std::mem::take(&mut self.delays.first);
        let second =
            if self.delays.skip == 0 { std::mem::take(&mut self.delays.second) } else { Delay::None };
        self.delays.skip = self.delays.skip.saturating_sub(1);
        let end = |delay| match delay {
            Delay::None | Delay::FmaAccumulate => 0,
            Delay::Valu(back) => self.valu[usize::from(back) - 1],
            Delay::Transcendental(back) => self.transcendental[usize::from(back) - 1],
            Delay::SaluCycles(cycles) => self.salu + u64::from(cycles),
        };
        let waits = effects.alu_waits;
        let drains = [waits.va_vdst == 0, waits.va_sdst, waits.va_vcc].into_iter().zip(self.drained);
        drains.filter(|drain| drain.0).fold(end(first).max(end(second)), |last, drain| last.max(drain.1))
    }

    fn sources_ready(&self, pace: &Pace, effects: &Effects) -> u64 {
        let forwarded = if pace.is_select { effects.lane_mask & self.by_valu } else { 0 };
        let scalars = members(effects.reads.scalar & !forwarded & !(1 << NULL)).map(|it| self.scalars[it]);
        scalars.chain(effects.reads.vector.members().map(|it| self.vectors[it])).max().unwrap_or(0)
    }

    /// Reads `sources` from their banks, and gives the cycle at which the instruction can start.
    fn gather(&mut self, now: u64, pace: &Pace, sources: VectorSet) -> u64 {
        let mut end = 0;
        for register in (sources & !self.cached).members() {
            // A new result is forwarded.
            if self.vectors[register] + GATHER_CYCLES <= now || self.vectors[register] == 0 {
                let free = &mut self.bank_free[register % usize::from(Timing::VGPR_BANKS)];
                *free = now.saturating_sub(GATHER_CYCLES).max(*free) + u64::from(pace.bank_cycles);
                end = end.max(*free);
            }
        }
        self.cached = sources;
        end.saturating_sub(pace.timing.issue.into())
    }

    fn start(&mut self, now: u64, timing: Timing, effects: &Effects) {
        let (ready, writes) = (now + u64::from(timing.latency), effects.writes);
        members(writes.scalar).for_each(|register| self.scalars[register] = ready);
        if !effects.is(Class::VALU) {
            self.by_valu &= !writes.scalar;
            self.salu = now + u64::from(timing.issue);
            return;
        }
        writes.vector.members().for_each(|register| self.vectors[register] = ready);
        self.by_valu |= writes.scalar;
        let vcc = 3 << VCC;
        let written = [!writes.vector.is_empty(), writes.scalar & !vcc != 0, writes.scalar & vcc != 0];
        for (drained, _) in self.drained.iter_mut().zip(written).filter(|counter| counter.1) {
            *drained = ready.max(*drained);
        }
        let unit = match effects.is(Class::TRANSCENDENTAL) {
            true => &mut self.transcendental[..],
            false => &mut self.valu[..],
        };
        unit.copy_within(..unit.len() - 1, 1);
        unit[0] = ready;
        self.transcendental_free = self.transcendental_free.max(now + u64::from(timing.transcendental));
    }
}

/// How many waves one SIMD holds, given their VGPRs and each one's share of its workgroup's LDS.
pub(crate) fn waves_in_flight(target: Target, vgprs: u32, lds_per_wave: u32) -> u64 {
    let lds_per_simd = target.properties().lds_bytes / target.properties().simds_per_cu;
    target.waves_for_vgprs(vgprs).min(lds_per_simd / lds_per_wave.max(1)).max(1).into()
}
