//! What the register files allow: the waves for a pressure, and the pressure for some waves.
//!
//! Pressure counts the values that allocation will put in AGPRs among the others.

use wavesmith_isa::Feature;

use super::live::{LiveOut, Pressure};
use super::products::is_product;
use super::region::Region;
use super::{highest, interleave, multiplies};
use crate::mir::{Block, Function};

/// The VGPRs for loads that start early in a loop of matrix products.
const MATRIX_LOADS: i32 = 16;
/// The same for a wave that has its SIMD to itself. The rest of the AGPRs are left for spills.
const LONE_LOADS: i32 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Files {
    /// Where AGPRs are a file of their own: about how many accumulators they hold.
    apart: i32,
    /// Where they are not: those for a function with products that the VGPRs cannot hold.
    spare: i32,
}

impl Files {
    pub fn new(func: &Function, region: &mut Region, live_out: &LiveOut) -> Files {
        if func.max_agprs == 0 || func.target.has_feature(Feature::UnifiedRegisters) {
            return Files::default();
        }
        let mut most = 0;
        for (block, data) in func.blocks.iter().filter(|(_, data)| data.insts.iter().any(is_product)) {
            region.measure(func, block, live_out);
            let products = || data.insts.iter().filter(|inst| is_product(inst));
            let results = products().flat_map(|inst| func.defined_values(inst));
            let widest = products().map(|inst| func.defs(inst).len()).max().unwrap_or(0);
            most = most.max(widest).max(results.filter(|&value| region.locals[value].outlives).count());
        }
        Files { apart: most.min(func.max_agprs as usize) as i32, spare: 0 }
    }

    /// Given the lowest pressure that was found.
    pub fn with_peak(self, func: &Function, peak: Pressure) -> Files {
        let is_beyond =
            func.target.has_feature(Feature::UnifiedRegisters) && peak.vectors > func.max_vgprs as i32;
        if !is_beyond || !func.insts().any(is_product) {
            return self;
        }
        let (agprs, wanted) =
            (func.spare_agprs() as i32, peak.vectors + LONE_LOADS - self.room(func, 1).vectors);
        Files { spare: wanted.min(agprs - agprs / 8), ..self }
    }

    pub fn in_vgprs(self, pressure: Pressure) -> i32 {
        (pressure.vectors - self.apart).max(0)
    }

    /// What `block` has beyond `room`. Only around products can the AGPRs be counted on.
    pub fn extra_room(self, func: &Function, block: Block) -> i32 {
        let data = &func[block];
        match self.apart + self.spare > 0 && (data.loop_depth > 0 || data.insts.iter().any(is_product)) {
            true => self.spare,
            false => -self.apart,
        }
    }

    /// The best occupancy that is still possible. But a loop of matrix products is kept busy by loads that start
    /// early, rather than by other waves, so it gets room for those.
    pub fn waves_to_keep(self, func: &Function, peaks: &[(Block, Pressure)]) -> u32 {
        let best = self.waves(func, highest(peaks));
        let fits = |peak: &Pressure, waves| {
            peak.vectors + MATRIX_LOADS + interleave::AHEAD <= self.room(func, waves).vectors
        };
        let crowded = peaks.iter().filter(|(block, peak)| !fits(peak, best) && multiplies(func, *block));
        crowded
            .map(|(_, peak)| (1..best).rfind(|&waves| fits(peak, waves)).unwrap_or(1))
            .min()
            .unwrap_or(best)
    }

    /// The occupancy that `pressure` allows at best.
    pub fn waves(self, func: &Function, pressure: Pressure) -> u32 {
        let target = func.target;
        let sgprs = (pressure.scalars as u32).min(func.max_sgprs) + target.extra_sgprs(true, false);
        let most = target.vector_registers(func.max_vgprs, func.spare_agprs());
        let vgprs = (self.in_vgprs(pressure).max(self.apart) as u32).min(most);
        target.waves_for_vgprs(vgprs).min(target.waves_for_sgprs(sgprs)).min(func.max_waves)
    }

    /// The pressure that allocation can be expected to fit in the registers of `waves`. Tuples leave gaps, the more so
    /// among SGPRs, which are aligned and must also hold the scratch descriptor.
    pub fn room(self, func: &Function, waves: u32) -> Pressure {
        let waves = waves.min(func.max_waves);
        let vgprs = func.target.max_vgprs_for_waves(waves).min(func.max_vgprs) as i32;
        let sgprs = func.target.max_sgprs_for_waves(waves).min(func.max_sgprs) as i32;
        Pressure { vectors: vgprs - vgprs / 8 - 1 + self.apart, scalars: sgprs - sgprs / 8 - 4 }
    }
}
