//! A simple model of time. It ranks two compilations of one program; it does not predict a real GPU.
//!
//! One SIMD runs all the waves. Each instruction takes issue cycles, which no other wave can use. A wave
//! also stalls: at a wait until its event's fixed latency is over, after a taken branch, and at a barrier
//! until the slowest wave arrives. The waves that fit on the SIMD share their stalls:
//!
//! ```text
//! cycles = issue cycles + stall cycles / waves in flight
//! ```
//!
//! There are no caches, no bandwidth limit, no bank conflicts and no latency between ALU instructions.

use wavesmith_isa::Generation;

use crate::check::counters::Queue;

const BRANCH_STALL: u64 = 16;

/// How long an instruction keeps the vector unit busy, compared with an add.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rate {
    Full = 1,
    /// Transcendentals, 32-bit multiplies and 64-bit shifts.
    Quarter = 4,
    /// Double-precision arithmetic.
    Sixteenth = 16,
}

/// The issue cycles of an instruction; `rate` is `None` for a scalar one.
pub(crate) fn issue_cycles(generation: Generation, lanes: usize, rate: Option<Rate>) -> u8 {
    let simd_width = if generation < Generation::Gfx10 { 16 } else { 32 };
    rate.map_or(1, |rate| (lanes / simd_width) as u8 * rate as u8)
}

/// The cycles from an event's issue to its completion.
pub(crate) fn latency(queue: Queue) -> u64 {
    match queue {
        Queue::Load | Queue::Store => 320,
        Queue::Sample => 400,
        Queue::Lds => 64,
        Queue::Scalar => 48,
        Queue::ColorExport | Queue::PositionExport | Queue::ParameterExport | Queue::ParameterLoad => 16,
    }
}

/// The time of one wave, as if it ran alone.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clock {
    pub instructions: u64,
    pub issue: u64,
    pub stall: u64,
}

impl Clock {
    pub fn now(self) -> u64 {
        self.issue + self.stall
    }

    pub fn stall_until(&mut self, cycle: u64) {
        self.stall += cycle.saturating_sub(self.now());
    }

    pub fn take_branch(&mut self) {
        self.stall += BRANCH_STALL;
    }
}

/// How many waves one SIMD holds, given their VGPRs and each one's share of its workgroup's LDS.
pub(crate) fn waves_in_flight(generation: Generation, lanes: usize, vgprs: u32, lds_per_wave: u32) -> u64 {
    // The register file in VGPRs of 32 lanes, the unit in which it is handed out, and the share of LDS.
    let (slots, file, granule, lds) = match generation {
        Generation::Gfx8 | Generation::Gfx9 => (10, 512, 8, 16 << 10),
        Generation::Gfx10 => (20, 1024, 8, 32 << 10),
        Generation::Gfx10_3 => (16, 1024, 16, 32 << 10),
        _ => (16, 1536, 24, 32 << 10),
    };
    let by_registers = file / (vgprs.max(1) * (lanes as u32 / 32)).next_multiple_of(granule);
    by_registers.min(lds / lds_per_wave.max(1)).clamp(1, slots).into()
}
