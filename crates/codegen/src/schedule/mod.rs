//! Reorders the instructions within each block, before allocation. Needs both graphs, and keeps SSA.
//!
//! Occupancy comes first. If pressure costs waves, `sink` moves instructions down to their uses, where that
//! lowers it, and `products` and `recompute` are tried. Then `hoist` issues loads early and in clauses, with the registers that this
//! occupancy leaves free.
//! Where arithmetic can stall, `interleave` spends some on avoiding that, and on dual issue. The program's own
//! `hints` have the last word.

mod chains;
mod files;
mod hints;
mod hoist;
mod interleave;
mod live;
mod order;
mod products;
mod recompute;
mod region;
mod sink;
#[cfg(test)]
mod tests;

use wavesmith_isa::{Feature, Opcode};

use crate::mir::{Block, Function, Inst};
use files::Files;
use hoist::Hoister;
use interleave::Interleaver;
use live::LiveOut;
pub(crate) use live::Pressure;
use region::Region;
use sink::{Manner, Sinker};

const LONG_BLOCK: usize = 96;
const UNROLLED_PRODUCTS: usize = 48;

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub(crate) struct Scheduler {
    live_out: LiveOut,
    region: Region,
    hoister: Hoister,
    sinker: Sinker,
    interleaver: Interleaver,
    peaks: Vec<(Block, Pressure)>,
    unhoisted: Vec<(Block, Vec<Inst>)>,
}

/// The occupancy that a schedule is meant to keep.
#[derive(Clone, Copy, Default)]
pub(crate) struct Budget {
    pub waves: u32,
    /// Whether allocation could well need more registers than that leaves.
    pub is_tight: bool,
}

impl Scheduler {
    /// Leaves `margin` more registers than usual for the gaps between tuples.
    pub(crate) fn run(&mut self, func: &mut Function, margin: Pressure) -> Budget {
        self.unhoisted.drain(..).for_each(|(_, insts)| func.lists.keep(insts));
        self.measure(func);
        let files = Files::new(func, &mut self.region, &self.live_out);
        self.sink(func, files, margin);
        self.order_products(func, files, margin);
        self.recompute(func, files, margin);

        let Scheduler { live_out, region, hoister, interleaver, peaks, unhoisted, .. } = self;
        let waves = files.waves_to_keep(func, peaks);
        let files = files.with_peak(func, highest(peaks));
        let limit = files.room(func, waves) - margin;
        for (block, peak) in peaks.iter_mut() {
            if func[*block].insts.iter().skip(1).any(|inst| region::latency(func, inst).is_some()) {
                region.read(func, *block, live_out);
                let kept = if multiplies(func, *block) { interleave::AHEAD } else { 0 };
                let limit =
                    Pressure { vectors: limit.vectors - kept + files.extra_room(func, *block), ..limit };
                unhoisted.push((*block, hoister.run(func, *block, region, limit)));
                *peak = region.pressure.iter().fold(*peak, |most, &it| most.max(it));
            }
        }
        let sums_stall = func.target.timing(Opcode::VAddF32).latency > 0;
        if sums_stall || func.target.addressable_agprs() > 0 {
            for (block, peak) in peaks.iter_mut() {
                if !gains_by_interleaving(func, *block) || !(sums_stall || multiplies(func, *block)) {
                    continue;
                }
                let limit = Pressure { vectors: limit.vectors + files.extra_room(func, *block), ..limit };
                let is_dear = func.frame.callable || multiplies(func, *block);
                let most = if is_dear { interleave::AHEAD } else { interleave::FAR_AHEAD };
                if region.measured != Some(*block) {
                    region.measure(func, *block, live_out);
                }
                let (old, added) = interleaver.run(func, *block, region, limit, most);
                region.measured = None;
                peak.vectors = peak.vectors.max((peak.vectors + added).min(limit.vectors));
                if is_near(peak.vectors, func.target.max_vgprs_for_waves(waves), func.max_vgprs) {
                    unhoisted.push((*block, std::mem::take(old)));
                }
            }
        }
        for (block, peak) in peaks.iter_mut() {
            if func[*block].insts.iter().any(hints::is_hint) {
                region.measured = None;
                region.read(func, *block, live_out);
                hints::obey(func, *block, region);
                *peak = region.measure(func, *block, live_out);
            }
        }
        let (most, target) = (highest(peaks), func.target);
        let is_tight = is_near(files.in_vgprs(most), target.max_vgprs_for_waves(waves), func.max_vgprs)
            || is_near(most.scalars, target.max_sgprs_for_waves(waves), func.max_sgprs);
        Budget { waves, is_tight }
    }

    fn measure(&mut self, func: &Function) {
        self.live_out.compute(func);
        self.peaks.clear();
        self.region.measured = None;
        for (block, _) in func.blocks.iter().filter(|(_, data)| !data.insts.is_empty()) {
            self.peaks.push((block, self.region.measure(func, block, &self.live_out)));
        }
    }

    fn sink(&mut self, func: &mut Function, files: Files, margin: Pressure) {
        let Scheduler { live_out, region, sinker, peaks, .. } = self;
        let goal = files.room(func, files.waves(func, highest(peaks)) + 1) - margin;
        let most_scalars = highest(peaks).scalars.max(goal.scalars);
        for manner in [Manner::Safe, Manner::Eager] {
            for (block, peak) in peaks.iter_mut().filter(|(_, peak)| peak.exceeds(goal)) {
                // No order helps with SGPRs that outlive the block.
                if peak.vectors <= goal.vectors && live_out.total(*block).scalars > goal.scalars {
                    continue;
                }
                region.read(func, *block, live_out);
                sinker.run(func, *block, region, manner);
                let lowered = region.measure(func, *block, live_out);
                // Fewer VGPRs may have been bought with SGPRs.
                let ceiling = Pressure { vectors: peak.vectors.max(goal.vectors), scalars: most_scalars };
                match lowered.exceeds(ceiling) || !peak.exceeds(lowered) {
                    true => {
                        sinker.undo(func, *block);
                        region.measured = None;
                    }
                    false => *peak = lowered,
                }
            }
        }
    }

    /// Keeps the new order only if it lowers the pressure.
    fn order_products(&mut self, func: &mut Function, files: Files, margin: Pressure) {
        let Scheduler { live_out, region, sinker, peaks, .. } = self;
        let goal = files.room(func, func.max_waves) - margin;
        for (block, peak) in peaks.iter_mut().filter(|(_, peak)| peak.vectors > goal.vectors) {
            if func[*block].insts.iter().any(products::is_product) {
                region.read(func, *block, live_out);
                let old = products::by_depth(func, *block, region);
                region.read(func, *block, live_out);
                sinker.run(func, *block, region, Manner::Safe);
                let lowered = region.measure(func, *block, live_out);
                match lowered.vectors < peak.vectors && lowered.scalars <= peak.scalars.max(goal.scalars) {
                    true => *peak = lowered,
                    false => (func[*block].insts, region.measured) = (old, None),
                }
            }
        }
    }

    /// Keeps the added instructions only if they win a wave.
    fn recompute(&mut self, func: &mut Function, files: Files, margin: Pressure) {
        let most = highest(&self.peaks);
        let before = files.waves(func, most);
        if files.waves(func, Pressure { vectors: 0, ..most }) == before {
            return;
        }
        let goal = files.room(func, before + 1).vectors;
        let is_crowded = |block| {
            self.peaks.binary_search_by_key(&block, |it| it.0).is_ok_and(|at| self.peaks[at].1.vectors > goal)
        };
        let Some(mut old_code) = recompute::run(func, is_crowded) else { return };
        let old = (std::mem::take(&mut self.live_out), std::mem::take(&mut self.peaks));
        self.measure(func);
        let lowered = highest(&self.peaks);
        if files.waves(func, lowered) > before
            && lowered.scalars <= most.scalars.max(files.room(func, before).scalars)
        {
            self.sink(func, files, margin);
        } else {
            recompute::exchange(func, &mut old_code);
            (self.live_out, self.peaks) = old;
            self.region.measured = None;
        }
    }

    /// Takes back what was started early in the function that was last scheduled.
    pub(crate) fn unhoist(&mut self, func: &mut Function) {
        self.unhoisted.drain(..).rev().for_each(|(block, insts)| func[block].insts = insts);
    }
}

/// Where a stall takes no instruction, only long blocks and loops repay the time.
fn gains_by_interleaving(func: &Function, block: Block) -> bool {
    let data = &func[block];
    let is_dear = func.target.has_feature(Feature::DelayAlu) || data.loop_depth > 0;
    data.insts.len() >= if is_dear { 2 } else { LONG_BLOCK }
}

/// Whether gaps could take `pressure` beyond `registers`, and `limit` would allow that.
fn is_near(pressure: i32, registers: u32, limit: u32) -> bool {
    3 * pressure as u32 > 2 * registers && registers < limit
}

fn highest(peaks: &[(Block, Pressure)]) -> Pressure {
    peaks.iter().fold(Pressure::default(), |most, it| most.max(it.1))
}

/// Whether it is a loop of matrix products, or as long as one that has been unrolled.
fn multiplies(func: &Function, block: Block) -> bool {
    let (insts, least) = (&func[block].insts, if func[block].loop_depth > 0 { 1 } else { UNROLLED_PRODUCTS });
    insts.len() >= least && insts.iter().filter(|inst| products::is_product(inst)).nth(least - 1).is_some()
}
