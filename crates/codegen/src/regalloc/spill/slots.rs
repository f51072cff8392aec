//! Gives a slot to each value that was cut. A parameter that is passed in its slot shares it with its arguments
//! where it can, and a slot is used again once the last point of its values has passed. Free AGPRs are the first slots,
//! and go to what is needed in the deepest loops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;

use super::context::{Context, Decisions, Slot};
use crate::analysis::graph::Node;
use crate::analysis::ranges::{Range, RangeSet};
use crate::mir::Value;
use crate::regalloc::colour::Vacancies;

#[derive(Clone, Copy, Default)]
pub(crate) struct Spills {
    /// This and the next leave out what is in AGPRs.
    pub values: u32,
    pub slots: u32,
    /// One more than the highest AGPR that is a slot.
    pub agprs: u32,
}

/// Values that share a slot.
struct Web {
    values: Vec<Value>,
    ranges: RangeSet,
    /// Reaches over the edges that store to it as well.
    hull: Range,
}

pub(super) fn assign(cx: &Context, decisions: &mut Decisions, agprs: Option<Vacancies>) -> Spills {
    let (mut webs, mut spills) = (find_webs(cx, decisions), Spills::default());
    if let Some(mut agprs) = agprs {
        let depths = deepest_uses(cx);
        webs.sort_by_cached_key(|web| {
            (Reverse(web.values.iter().map(|&it| depths[it]).max()), web.hull.start)
        });
        webs.retain(|web| {
            let Some(number) = agprs.take(web.hull) else { return true };
            spills.agprs = spills.agprs.max(u32::from(number) + 1);
            web.values.iter().for_each(|&value| decisions[value].slot = Some(Slot::Agpr(number)));
            false
        });
    }
    webs.sort_by_key(|web| web.hull.start);
    let (mut free, mut taken) = (BinaryHeap::new(), BinaryHeap::new());
    for web in &webs {
        while let Some(&Reverse((end, slot))) = taken.peek()
            && end <= web.hull.start
        {
            taken.pop();
            free.push(Reverse(slot));
        }
        let slot = free.pop().map_or(spills.slots, |Reverse(slot)| slot);
        taken.push(Reverse((web.hull.end, slot)));
        spills.slots = spills.slots.max(slot + 1);
        spills.values += 1;
        web.values.iter().for_each(|&value| decisions[value].slot = Some(Slot::Own(slot)));
    }
    spills
}

fn deepest_uses(cx: &Context) -> SecondaryMap<Value, u32> {
    let (mut depths, mut node) = (SecondaryMap::<Value, u32>::new(), Node::new(0));
    for it in &cx.liveness.uses {
        while cx.graph.span(node).end <= it.point() {
            node = node.next();
        }
        depths[it.value] = depths[it.value].max(cx.loops.depth(node));
    }
    depths
}

fn find_webs(cx: &Context, decisions: &Decisions) -> Vec<Web> {
    let liveness = cx.liveness;
    let mut webs = Vec::new();
    let mut web_of: SecondaryMap<Value, Option<usize>> = SecondaryMap::new();
    for &value in
        liveness.values.iter().filter(|&&it| decisions[it].is_cut && decisions[it].constant.is_none())
    {
        web_of[value] = Some(webs.len());
        webs.push(Web {
            values: vec![value],
            ranges: RangeSet::new(liveness.ranges(value)),
            hull: liveness.hull(value),
        });
    }
    let mut phis: Vec<_> =
        liveness.phis.iter().filter(|phi| decisions[phi.param].is_passed_in_slot).collect();
    phis.sort_by_key(|phi| Reverse(cx.loops.depth(phi.from)));
    for phi in phis {
        let Some(param) = web_of[phi.param] else { continue };
        webs[param].hull = webs[param].hull.hull(Range::point(cx.graph.span(phi.from).end - 1));
        let Some(arg) = phi.arg.and_then(|arg| web_of[arg]) else { continue };
        let Ok([mut kept, mut gone]) = webs.get_disjoint_mut([param, arg]) else { continue };
        if kept.ranges.overlaps(gone.ranges.ranges()) {
            continue;
        }
        let mut index = param;
        if kept.values.len() < gone.values.len() {
            (kept, gone, index) = (gone, kept, arg);
        }
        gone.values.iter().for_each(|&value| web_of[value] = Some(index));
        kept.values.append(&mut gone.values);
        kept.ranges.absorb(std::mem::take(&mut gone.ranges));
        kept.hull = kept.hull.hull(gone.hull);
    }
    webs.retain(|web| !web.values.is_empty());
    webs
}
