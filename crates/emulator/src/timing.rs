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

use wavesmith_isa::Target;

use crate::check::queue::Queue;

const BRANCH_STALL: u64 = 16;
/// The lanes of all the SIMDs of a compute unit.
const CU_LANES: u32 = 64;

/// How long an instruction keeps the vector unit busy, compared with an add.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rate {
    Full = 1,
    /// Transcendentals, 32-bit multiplies and 64-bit shifts.
    Quarter = 4,
    /// Double-precision arithmetic, and matrix products.
    Sixteenth = 16,
}

/// The issue cycles of an instruction; `rate` is `None` for a scalar one.
pub(crate) fn issue_cycles(target: Target, rate: Option<Rate>) -> u8 {
    let simd_width = CU_LANES / target.properties().simds_per_cu;
    rate.map_or(1, |rate| (target.wave_size().lanes() / simd_width) as u8 * rate as u8)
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
pub(crate) fn waves_in_flight(target: Target, vgprs: u32, lds_per_wave: u32) -> u64 {
    let lds_per_simd = target.properties().lds_bytes / target.properties().simds_per_cu;
    target.waves_for_vgprs(vgprs).min(lds_per_simd / lds_per_wave.max(1)).max(1).into()
}
