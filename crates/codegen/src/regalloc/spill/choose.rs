//! Decides which values lose their register, and where.
//!
//! As in Belady's rule, the victim is the value whose next use is furthest away, but among those whose store and
//! reload would lie in the shallowest loop. A value that a loop uses is fetched again before that loop, and stays
//! to its end unless it is cut inside it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{SecondaryMap, entity_impl};
use wavesmith_ir::analysis::Groups;

use super::context::{Context, Decisions};
use crate::analysis::graph::Node;
use crate::mir::{Function, Value};
use crate::regalloc::bank::Assignment;

/// The registers that copies between slots take on an edge.
const EDGE_TEMPORARIES: u32 = 2;

pub(super) struct Choice {
    /// In order. The value has no register at that point.
    pub cuts: Vec<(Value, u32)>,
    /// In order. The value is wanted in a register at the end of the node, for the loop that follows.
    pub preloads: Vec<(Node, Value)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// An argument for a parameter that is passed in its slot.
    Store,
    /// The end of a loop that uses it. Up to here a cut means a reload in that loop.
    LoopEnd,
    Preload,
    /// It must be in a register at this point and, if set, the next.
    Register {
        through_write: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    value: Value,
    point: u32,
    need: Need,
    depth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Point(u32);
entity_impl!(Point);

#[derive(Clone, Copy)]
enum Event {
    RangeEnds(Value),
    RangeStarts(Value),
    /// An index into the mentions.
    Mention(u32),
    /// An edge with arguments.
    Edge,
    /// A call takes this many registers.
    Call(u32),
}

#[derive(Clone, Copy, Default)]
struct State {
    is_live: bool,
    is_resident: bool,
    /// It cannot be cut before this point.
    locked_until: u32,
    /// The index of its next mention, if that is one of this value.
    next: u32,
    /// Tells its latest entry among the candidates from stale ones.
    version: u32,
}

/// The greatest is cut first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    cost: Reverse<u32>,
    next_use: u32,
    value: Value,
    version: u32,
}

pub(super) fn run(
    func: &Function,
    cx: &Context,
    assignment: &Assignment,
    decisions: &mut Decisions,
) -> Choice {
    limit_params(func, cx, assignment, decisions);
    let (mentions, preloads) = find_mentions(cx, decisions);
    let mut sweep = Sweep {
        cx,
        decisions,
        mentions: &mentions,
        states: SecondaryMap::with_capacity(func.classes.len()),
        candidates: BinaryHeap::new(),
        fresh: Vec::new(),
        resident: 0,
        cuts: Vec::new(),
    };
    for (index, mention) in mentions.iter().enumerate().rev() {
        sweep.states[mention.value].next = index as u32;
    }
    let events = find_events(cx, &mentions);
    (0..cx.graph.points()).for_each(|point| sweep.step(point, &events[Point(point)]));
    let mut cuts = sweep.cuts;
    cuts.sort_unstable();

    // Loading a parameter on the edge only to store it again gains nothing.
    for &(value, point) in cuts.chunk_by(|a, b| a.0 == b.0).map(|own| &own[0]) {
        let life = cx.liveness.life(value);
        if life.node.index() > 0 && life.home.start == cx.graph.span(life.node).start {
            let own = &mentions[mentions.partition_point(|it| it.value < value)..];
            let first_use = own.first().filter(|it| it.value == value).map_or(u32::MAX, |it| it.point);
            decisions[value].is_passed_in_slot |= point < first_use;
        }
    }
    Choice { cuts, preloads }
}

/// Leaves each block only as many parameters in registers as an edge has room to load: those used soonest.
fn limit_params(func: &Function, cx: &Context, assignment: &Assignment, decisions: &mut Decisions) {
    let mut first_use = SecondaryMap::with_default(u32::MAX);
    cx.liveness.uses.iter().rev().for_each(|it| first_use[it.value] = it.end);
    let most = (cx.room.saturating_sub(EDGE_TEMPORARIES) * 7 / 8) as usize;
    let mut params = Vec::new();
    for node in cx.graph.nodes().filter(|_| !cx.liveness.phis.is_empty()) {
        params.clone_from(&cx.bank.links(&func[cx.graph.block(node)]).params);
        params.retain(|&param| assignment[param].bank == cx.bank);
        params.sort_by_key(|&param| first_use[param]);
        for &param in params.iter().skip(most) {
            (decisions[param].is_passed_in_slot, decisions[param].is_cut) = (true, true);
        }
    }
    if cx.room == 0 {
        cx.liveness.values.iter().for_each(|&value| decisions[value].is_cut = true);
    }
}

/// All mentions, in order of their values and then their points, and the preloads among them.
fn find_mentions(cx: &Context, decisions: &Decisions) -> (Vec<Mention>, Vec<(Node, Value)>) {
    let (graph, liveness) = (cx.graph, cx.liveness);
    let (mut mentions, mut preloads) = (Vec::with_capacity(liveness.uses.len()), Vec::new());
    let mut last_loop: SecondaryMap<Value, Option<Node>> = SecondaryMap::new();
    let mut add = |value: Value, node: Node, point: u32, need: Need| {
        mentions.push(Mention { value, point, need, depth: cx.loops.depth(node) });
        let around = cx.loops.innermost(node).filter(|it| it.header > liveness.life(value).node);
        let Some(around) = around.filter(|it| last_loop[value].replace(it.header) != Some(it.header)) else {
            return;
        };
        let point = graph.span(around.last).end - 1;
        mentions.push(Mention { value, point, need: Need::LoopEnd, depth: around.depth });
        if let Some(preheader) = around.preheader {
            let point = graph.span(preheader).end - 1;
            mentions.push(Mention { value, point, need: Need::Preload, depth: around.depth - 1 });
            preloads.push((preheader, value));
        }
    };
    let mut node = Node::new(0);
    for it in &liveness.uses {
        while graph.span(node).end <= it.point() {
            node = node.next();
        }
        add(it.value, node, it.point(), Need::Register { through_write: it.end > it.point() + 1 });
    }
    for phi in &liveness.phis {
        let need = if decisions[phi.param].is_passed_in_slot {
            Need::Store
        } else {
            Need::Register { through_write: false }
        };
        phi.arg.into_iter().for_each(|arg| add(arg, phi.from, graph.span(phi.from).end - 1, need));
    }
    mentions.sort_unstable();
    preloads.sort_unstable();
    preloads.dedup();
    (mentions, preloads)
}

/// By point, and at one point in the order of `Event`'s variants.
fn find_events(cx: &Context, mentions: &[Mention]) -> Groups<Point, Event> {
    let (liveness, mut events) = (cx.liveness, Vec::new());
    let ranges =
        || liveness.values.iter().flat_map(|&value| liveness.ranges(value).iter().map(move |it| (value, it)));
    events.extend(ranges().map(|(value, range)| (Point(range.end), Event::RangeEnds(value))));
    events.extend(ranges().map(|(value, range)| (Point(range.start), Event::RangeStarts(value))));
    events.extend(mentions.iter().zip(0..).map(|(it, index)| (Point(it.point), Event::Mention(index))));
    events.extend(liveness.phis.iter().map(|phi| (Point(cx.graph.span(phi.from).end - 1), Event::Edge)));
    events.extend(liveness.clobbers.iter().map(|it| (Point(it.point), Event::Call(it.count))));
    Groups::new(cx.graph.points() as usize, &events)
}

struct Sweep<'a> {
    cx: &'a Context<'a>,
    decisions: &'a mut Decisions,
    mentions: &'a [Mention],
    states: SecondaryMap<Value, State>,
    candidates: BinaryHeap<Candidate>,
    /// Candidates that are not in the heap yet. Most are stale before any victim is needed.
    fresh: Vec<Candidate>,
    /// How many values are live and in registers.
    resident: u32,
    cuts: Vec<(Value, u32)>,
}

impl Sweep<'_> {
    /// Takes the events of one point.
    fn step(&mut self, point: u32, events: &[Event]) {
        if events.is_empty() {
            return;
        }
        let mut room = self.cx.room;
        for &event in events {
            match event {
                Event::RangeEnds(value) => self.update(value, |state| state.is_live = false),
                Event::RangeStarts(value) => self.start_range(value, point),
                Event::Mention(index) => self.mention(index),
                Event::Edge => room = self.cx.room.saturating_sub(EDGE_TEMPORARIES),
                Event::Call(clobbered) => room = self.cx.room.saturating_sub(clobbered),
            }
        }
        if self.resident > room {
            let is_current = |it: &Candidate| it.version == self.states[it.value].version;
            if self.candidates.len() > 4 * self.resident as usize {
                self.candidates.retain(is_current);
            }
            self.candidates.extend(self.fresh.drain(..).filter(is_current));
        }
        while self.resident > room
            && let Some(candidate) = self.candidates.pop()
        {
            let (value, state) = (candidate.value, self.states[candidate.value]);
            if candidate.version != state.version {
                continue;
            }
            if state.locked_until > point {
                self.fresh.push(candidate);
            } else {
                self.decisions[value].is_cut = true;
                self.cuts.push((value, point));
                self.update(value, |state| state.is_resident = false);
            }
        }
    }

    fn start_range(&mut self, value: Value, point: u32) {
        let life = self.cx.liveness.life(value);
        let is_definition = life.home.start == point && !self.decisions[value].is_passed_in_slot;
        let is_param = point == self.cx.graph.span(life.node).start && life.node.index() > 0;
        self.update(value, |state| {
            state.is_live = true;
            state.is_resident |= is_definition;
            if is_definition && !is_param {
                state.locked_until = point + 1;
            }
        });
    }

    fn mention(&mut self, index: u32) {
        let Mention { value, point, need, .. } = self.mentions[index as usize];
        self.update(value, |state| {
            state.next = index + 1;
            state.is_resident |= need >= Need::Preload;
            if let Need::Register { through_write } = need {
                state.locked_until = point + 1 + u32::from(through_write);
            }
        });
    }

    fn update(&mut self, value: Value, change: impl FnOnce(&mut State)) {
        let state = &mut self.states[value];
        self.resident -= u32::from(state.is_live && state.is_resident);
        change(state);
        state.version += 1;
        if !(state.is_live && state.is_resident) {
            return;
        }
        self.resident += 1;
        let (decision, loops) = (self.decisions[value], &self.cx.loops);
        let next = self.mentions.get(state.next as usize).filter(|it| it.value == value);
        let store_depth = if decision.is_cut { 0 } else { loops.depth(self.cx.liveness.life(value).node) };
        let cost = match next {
            Some(next) if next.need == Need::Store => 0,
            _ if decision.constant.is_some() => 2 * next.map_or(0, |it| it.depth),
            _ => 2 * next.map_or(0, |it| it.depth).max(store_depth) + 1,
        };
        let next_use = next.map_or(u32::MAX, |it| it.point);
        self.fresh.push(Candidate { cost: Reverse(cost), next_use, value, version: state.version });
    }
}
