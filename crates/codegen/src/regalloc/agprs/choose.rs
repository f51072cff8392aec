//! Decides which webs go to AGPRs.

use std::cmp::Reverse;

use super::Room;
use super::webs::{Step, WebData, Webs};
use crate::analysis::graph::Graph;
use crate::mir::Function;
use crate::regalloc::liveness::Liveness;

/// A value that is made in more loops than this does not count as invariant in any.
const TOLD_DEPTHS: usize = 4;

/// What is to be said for moving a web, from the most to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Merit {
    /// It takes fewer copies there.
    Saving,
    /// Its copies are few, and outside the loops that use it.
    Cheap,
    /// It takes no more copies than spilling it would.
    Even,
    /// Likewise, but it is an accumulator that a loop would copy. What the loop only reads is cheaper to spill.
    Dear,
}

impl Merit {
    fn of(WebData { copies, saved_copies, served, is_accumulator, .. }: &WebData) -> Option<Merit> {
        let uses = served.count + saved_copies.count;
        let is_outside = copies.depth < served.depth.max(saved_copies.depth);
        match () {
            () if uses == 0 => None,
            () if saved_copies.count >= copies.count.max(1) => Some(Merit::Saving),
            () if is_outside || (copies.depth == 0 && 4 * copies.count <= uses) => Some(Merit::Cheap),
            () if copies.count > uses => None,
            () => Some(if copies.depth > 0 && *is_accumulator { Merit::Dear } else { Merit::Even }),
        }
    }
}

/// The values that are live at each point.
struct Pressure {
    vgprs: Vec<i32>,
    agprs: Vec<i32>,
}

pub(super) fn run(func: &Function, graph: &Graph, liveness: &Liveness, webs: &mut Webs, room: Room) {
    let mut pressure = Pressure::new(func, graph, liveness, &mut webs.required);
    let merits = webs.all.iter().filter_map(|(web, data)| Some((Merit::of(data)?, Reverse(data.area), web)));
    let mut order: Vec<_> = merits.collect();
    order.sort_by_key(|&(merit, area, _)| (merit, area));
    let (vgprs, mut is_short, mut has_invariants) = (room.vgprs as i32, None, true);
    for (merit, _, web) in order {
        if merit == Merit::Dear && is_short != Some(false) && std::mem::take(&mut has_invariants) {
            is_short.get_or_insert_with(|| highest(&pressure.vgprs) > vgprs);
            pressure.leave_out_invariants(func, graph, liveness, webs);
        }
        let data = &mut webs.all[web];
        let (agprs, crowd) = match merit {
            Merit::Saving => (room.agprs, i32::MIN),
            _ if !*is_short.get_or_insert_with(|| highest(&pressure.vgprs) > vgprs) => return,
            // Tuples leave gaps.
            Merit::Cheap => (room.spare_agprs, vgprs - vgprs / 8),
            Merit::Even => (room.spare_agprs, vgprs - vgprs / 16),
            Merit::Dear => (room.spare_agprs, vgprs),
        };
        data.steps.sort_unstable_by_key(|step| step.point);
        let helps = |(points, change): Stretch| change.vgprs < 0 && highest(&pressure.vgprs[points]) > crowd;
        let fits = |(points, change): Stretch| {
            change.agprs <= 0 || highest(&pressure.agprs[points]) + change.agprs <= agprs as i32
        };
        data.is_moved = stretches(&data.steps).any(helps) && stretches(&data.steps).all(fits);
        if data.is_moved {
            pressure.apply(&data.steps);
        }
    }
}

fn highest(counts: &[i32]) -> i32 {
    counts.iter().copied().max().unwrap_or(0)
}

/// Some points, and the sum of the steps before them.
type Stretch = (std::ops::Range<usize>, Step);

/// Needs `steps` in order.
fn stretches(steps: &[Step]) -> impl Iterator<Item = Stretch> {
    let sums = steps.windows(2).scan(Step { point: 0, vgprs: 0, agprs: 0 }, |sum, pair| {
        (sum.vgprs, sum.agprs) = (sum.vgprs + pair[0].vgprs, sum.agprs + pair[0].agprs);
        Some((pair[0].point as usize..pair[1].point as usize, *sum))
    });
    sums.filter(|(points, sum)| !points.is_empty() && (sum.vgprs, sum.agprs) != (0, 0))
}

impl Pressure {
    fn new(func: &Function, graph: &Graph, liveness: &Liveness, required: &mut [Step]) -> Pressure {
        let mut pressure =
            Pressure { vgprs: liveness.live_counts().collect(), agprs: vec![0; graph.points() as usize + 1] };
        required.sort_unstable();
        pressure.apply(required);
        for clobber in &liveness.clobbers {
            pressure.vgprs[clobber.point as usize] += clobber.count as i32;
            pressure.agprs[clobber.point as usize] += clobber.agprs.min(func.max_agprs) as i32;
        }
        pressure
    }

    /// Takes out of each loop the VGPRs that were made outside it.
    fn leave_out_invariants(&mut self, func: &Function, graph: &Graph, liveness: &Liveness, webs: &Webs) {
        let depth = |node| func[graph.block(node)].loop_depth;
        // For each depth of a definition, how the number of such values changes from point to point.
        let mut steps = vec![[0; TOLD_DEPTHS]; self.vgprs.len()];
        for &value in &liveness.values {
            let (life, web) = (liveness.life(value), webs.of_values[value].expand());
            let made_at = depth(life.node) as usize;
            if !life.is_local() && made_at < TOLD_DEPTHS && web.is_none_or(|web| !webs.all[web].is_moved) {
                for range in liveness.ranges(value) {
                    steps[range.start as usize][made_at] += 1;
                    steps[range.end as usize][made_at] -= 1;
                }
            }
        }
        let mut live = [0; TOLD_DEPTHS];
        for node in graph.nodes() {
            let points = graph.span(node).start as usize..graph.span(node).end as usize;
            for (step, vgprs) in steps[points.clone()].iter().zip(&mut self.vgprs[points]) {
                live = std::array::from_fn(|made_at| live[made_at] + step[made_at]);
                *vgprs -= live.iter().take(depth(node) as usize).sum::<i32>();
            }
        }
    }

    fn apply(&mut self, steps: &[Step]) {
        for (points, change) in stretches(steps) {
            self.vgprs[points.clone()].iter_mut().for_each(|count| *count += change.vgprs);
            self.agprs[points].iter_mut().for_each(|count| *count += change.agprs);
        }
    }
}
