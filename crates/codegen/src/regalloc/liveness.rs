//! Reads a function once for one bank: where each value is live, and all else that later steps need to know.
//!
//! Most values never leave their block. `LiveSpans` follows each of the others, so no table of blocks by values is
//! needed.

mod pieces;

use cranelift_entity::EntityRef;
use wavesmith_ir::reset;
use wavesmith_isa::{OpcodeFlags, Reg};

use super::bank::{Assignment, Bank};
use super::operands;
use crate::analysis::graph::{Graph, Node};
use crate::analysis::live_spans::LiveSpans;
use crate::analysis::ranges::Range;
use crate::mir::registers::Registers;
use crate::mir::{self, Arg, Function, Inst, InstFlags, Value};

/// A read by an instruction, or by something outside the bank at the end of a block.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub value: Value,
    /// The value is needed up to this point: through the write, if results must stay apart from it.
    pub end: u32,
}

impl Use {
    /// The point at which it is read.
    pub fn point(self) -> u32 {
        (self.end - 1) & !1
    }
}

/// An argument of an edge.
#[derive(Clone, Copy)]
pub(super) struct Phi {
    pub from: Node,
    pub param: Value,
    /// Nothing if it is undefined or of another bank.
    pub arg: Option<Value>,
}

/// Consecutive dwords in the function's pool.
#[derive(Clone, Copy, Default)]
pub(super) struct Dwords {
    pub start: u32,
    pub len: u32,
}

impl Dwords {
    fn new(range: std::ops::Range<usize>) -> Dwords {
        Dwords { start: range.start as u32, len: range.len() as u32 }
    }

    pub fn of(self, func: &Function) -> &[Arg] {
        &func.pool()[self.start as usize..][..self.len as usize]
    }
}

/// A source that needs consecutive registers, or those of a result.
#[derive(Clone, Copy)]
pub(super) struct TupleRead {
    pub dwords: Dwords,
    /// The points at which the registers are needed.
    pub range: Range,
    /// The result that starts at the same register. Empty if there is none.
    pub tied: Dwords,
    /// The register that it must be in, if it is a fixed piece.
    pub fixed: Option<Reg>,
    pub loop_depth: u32,
}

/// A result that would best replace one of its instruction's sources.
#[derive(Clone, Copy)]
pub(super) struct Accumulation {
    pub result: Value,
    pub addend: Value,
}

/// The registers that a call changes beside its results, at the point where it gives those.
#[derive(Clone, Copy)]
pub(super) struct Clobber {
    pub point: u32,
    /// In the bank of AGPRs, those stand here as the VGPRs of the same numbers.
    pub registers: Registers,
    /// How many of them values could have. `measure_calls` sets it.
    pub count: u32,
    pub agprs: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Life {
    pub node: Node,
    /// From its definition to its last use in that node.
    pub home: Range,
    /// The latest of its `RemoteUse`s.
    remote: u32,
    /// Its part of `Liveness::ranges`, if it has remote uses.
    first_range: u32,
    end_range: u32,
}

impl Life {
    fn new(node: Node, point: u32) -> Life {
        Life { node, home: Range::point(point), remote: NONE, first_range: 0, end_range: 0 }
    }

    /// Whether it is live in one node only.
    pub fn is_local(&self) -> bool {
        self.remote == NONE
    }
}

/// A use outside the node of the definition.
#[derive(Clone, Copy)]
struct RemoteUse {
    node: Node,
    end: u32,
    previous: u32,
}

const NONE: u32 = u32::MAX;

/// All lists are in layout order.
#[derive(Default)]
pub(super) struct Liveness {
    pub values: Vec<Value>,
    pub uses: Vec<Use>,
    pub phis: Vec<Phi>,
    pub tuple_results: Vec<Dwords>,
    pub fixed_results: Vec<(Value, Reg)>,
    pub tuple_reads: Vec<TupleRead>,
    /// Only those whose addend dies.
    pub accumulations: Vec<Accumulation>,
    /// The most values that are live at one point.
    pub pressure: u32,
    pub clobbers: Vec<Clobber>,
    /// The same at calls, with their clobbers. `measure_calls` sets it.
    pub pressure_at_calls: u32,
    /// Those of `tuple_results` that come from memory.
    loaded_tuples: Vec<Dwords>,
    /// Meaningful for `values` only.
    lives: Vec<Life>,
    ranges: Vec<Range>,
    remote_uses: Vec<RemoteUse>,
    spans: LiveSpans,
    pieces: Vec<Range>,
    pressure_steps: Vec<i32>,
}

impl Liveness {
    pub fn compute(&mut self, func: &Function, bank: Bank, graph: &Graph, assignment: &Assignment) {
        self.clear(func, graph);
        let mut scan = Scan { out: self, func, bank, assignment, node: Node::new(0), loop_depth: 0 };
        graph.nodes().for_each(|node| scan.block(graph, node));

        for index in 0..self.values.len() {
            let value = self.values[index];
            if !self.life(value).is_local() {
                self.walk(graph, value);
            }
        }
        self.measure_pressure(graph);
        let mut accumulations = std::mem::take(&mut self.accumulations);
        accumulations.retain(|it| self.ends_at(it.addend, self.life(it.result).home.start));
        self.accumulations = accumulations;
    }

    pub fn measure_calls(&mut self, func: &Function, bank: Bank, reserved: &[u16]) {
        let limit = bank.limit(func);
        let is_for_values = |number: &u32| *number < limit && !reserved.contains(&(*number as u16));
        let (mut live, mut counted) = (0, 0);
        self.pressure_at_calls = 0;
        for clobber in &mut self.clobbers {
            let end = clobber.point as usize + 1;
            live += self.pressure_steps[std::mem::replace(&mut counted, end)..end].iter().sum::<i32>();
            clobber.count =
                clobber.registers.numbers(bank.holds_vgprs()).filter(is_for_values).count() as u32;
            self.pressure_at_calls = self.pressure_at_calls.max(live as u32 + clobber.count);
        }
    }

    /// Keeps the unread dwords of a load live until one of the others has been read. Whatever took their registers
    /// earlier would have to wait for the load. `pressure` does not count them. Says whether there were any.
    pub fn hold_unread_results(&mut self, func: &Function, graph: &Graph) -> bool {
        let mut holds = false;
        for result in &self.loaded_tuples {
            let values = || result.of(func).iter().filter_map(|arg| arg.value());
            let read_until = |life: Life| match life.home.len() {
                1 => (!life.is_local()).then(|| graph.span(life.node).end),
                _ => Some(life.home.end),
            };
            let Some(end) = values().filter_map(|value| read_until(self.lives[value.index()])).min() else {
                continue;
            };
            for value in values() {
                let life = &mut self.lives[value.index()];
                if life.is_local() && life.home.end < end {
                    (life.home.end, holds) = (end, true);
                }
            }
        }
        holds
    }

    /// How many values are live at each point.
    pub fn live_counts(&self) -> impl Iterator<Item = i32> {
        self.pressure_steps.iter().scan(0, |live, step| {
            *live += step;
            Some(*live)
        })
    }

    pub fn life(&self, value: Value) -> &Life {
        &self.lives[value.index()]
    }

    pub fn ranges(&self, value: Value) -> &[Range] {
        let life = self.life(value);
        match life.is_local() {
            true => std::slice::from_ref(&life.home),
            false => &self.ranges[life.first_range as usize..life.end_range as usize],
        }
    }

    /// From its first point to its last.
    pub fn hull(&self, value: Value) -> Range {
        let ranges = self.ranges(value);
        Range { start: ranges[0].start, end: ranges[ranges.len() - 1].end }
    }

    fn ends_at(&self, value: Value, point: u32) -> bool {
        self.ranges(value).binary_search_by_key(&point, |range| range.end).is_ok()
    }

    fn clear(&mut self, func: &Function, graph: &Graph) {
        self.values.clear();
        self.uses.clear();
        self.phis.clear();
        self.tuple_results.clear();
        self.fixed_results.clear();
        self.loaded_tuples.clear();
        self.clobbers.clear();
        self.tuple_reads.clear();
        self.accumulations.clear();
        self.ranges.clear();
        self.remote_uses.clear();
        self.spans.start(graph);
        self.lives.resize(self.lives.len().max(func.classes.len()), Life::new(Node::invalid(), 0));
    }

    fn walk(&mut self, graph: &Graph, value: Value) {
        let life = self.lives[value.index()];
        let remote = |index: u32| self.remote_uses.get(index as usize);
        let uses = std::iter::successors(remote(life.remote), |it| remote(it.previous));
        let spans = self.spans.find(graph, life.node.raw_u32(), uses.clone().map(|it| it.node.raw_u32()));
        self.pieces.clear();
        self.pieces.extend(spans.iter().map(|span| {
            let [first, last] = [span.start, span.end - 1].map(|node| graph.span(Node::new(node as usize)));
            Range { start: first.start.max(life.home.start), end: last.end }
        }));
        let later_uses = uses.filter(|it| it.node > life.node);
        self.pieces.extend(later_uses.map(|it| Range { start: graph.span(it.node).start, end: it.end }));
        self.pieces.sort_unstable_by_key(|piece| piece.start);

        let first_range = self.ranges.len() as u32;
        let mut open = life.home;
        for &piece in &self.pieces {
            if piece.start > open.end {
                self.ranges.push(std::mem::replace(&mut open, piece));
            }
            open.end = open.end.max(piece.end);
        }
        self.ranges.push(open);
        self.lives[value.index()] = Life { first_range, end_range: self.ranges.len() as u32, ..life };
    }

    pub fn measure_pressure(&mut self, graph: &Graph) {
        let mut steps = std::mem::take(&mut self.pressure_steps);
        reset(&mut steps, graph.points() as usize + 1, 0);
        for range in self.values.iter().flat_map(|&value| self.ranges(value)) {
            steps[range.start as usize] += 1;
            steps[range.end as usize] -= 1;
        }
        let (mut live, mut most) = (0, 0);
        for step in &steps {
            live += step;
            most = most.max(live);
        }
        (self.pressure, self.pressure_steps) = (most as u32, steps);
    }
}

struct Scan<'a> {
    out: &'a mut Liveness,
    func: &'a Function,
    bank: Bank,
    assignment: &'a Assignment,
    node: Node,
    loop_depth: u32,
}

impl Scan<'_> {
    /// `arg`, if it is a value of this bank.
    fn own(&self, arg: Arg) -> Option<Value> {
        arg.value().filter(|&value| self.assignment[value].bank == self.bank)
    }

    fn block(&mut self, graph: &Graph, node: Node) {
        let (func, span) = (self.func, graph.span(node));
        let data = &func[graph.block(node)];
        (self.node, self.loop_depth) = (node, data.loop_depth);
        if node.index() == 0 {
            func.inputs.iter().for_each(|&(input, _)| self.define(input.into(), span.start));
        }
        let links = self.bank.links(data);
        links.params.iter().for_each(|&param| self.define(param.into(), span.start));
        for (inst, point) in data.insts.iter().zip((span.start + 1..).step_by(2)) {
            self.inst(inst, point);
        }

        let has_phis = self.bank != Bank::WholeWave && links.successors.len() == 1;
        if has_phis {
            let params = &self.bank.links(&func[links.successors[0]]).params;
            for (&arg, &param) in links.args.iter().zip(params) {
                if self.own(param.into()).is_none() {
                    continue;
                }
                let arg = self.own(arg);
                arg.into_iter().for_each(|arg| self.extend(arg, span.end));
                self.out.phis.push(Phi { from: node, param, arg });
            }
        }
        if !(has_phis && self.bank.follows_lanes()) {
            // Results of the function, and whole-wave values that ordinary parameters take.
            data.lane.args.iter().for_each(|&arg| self.read(arg, span.end));
        }
    }

    fn inst(&mut self, inst: &Inst, point: u32) {
        let func = self.func;
        if self.bank.holds_vgprs() && inst.opcode().is_some_and(|opcode| opcode.format().is_salu()) {
            return;
        }
        if let Some(pieces) = func.pieces(inst) {
            return self.pieces(inst, mir::pieces::locate(inst, pieces), point);
        }
        if inst.walks_bvh()
            && let Some(located) = mir::rays::locate(func, inst)
        {
            return self.pieces(inst, located, point);
        }
        // A tuple of VGPRs may be built from another bank, but none of SGPRs is.
        if self.bank == Bank::Scalar && !func.operands(inst).iter().any(|&arg| self.own(arg).is_some()) {
            return;
        }
        let tied = operands::tied_source(func, inst);
        let untied_end = point + 1 + u32::from(operands::clobbers_early(func, inst));
        if tied.is_none() && !inst.has_wide_source() {
            func.sources(inst).iter().for_each(|&arg| self.read(arg, untied_end));
        } else {
            for index in 0..inst.source_count() {
                let is_tied = tied == Some(index);
                let range = Range { start: point, end: if is_tied { point + 1 } else { untied_end } };
                self.source(inst, index, range, is_tied);
            }
        }

        let defs = func.defs(inst);
        defs.iter().for_each(|&def| self.define(def, point + 1));
        if defs.len() > 1 {
            for result in (0..Inst::MAX_DEFS).map(|index| Dwords::new(inst.def_dwords(index))) {
                if result.len > 1 && self.own(result.of(func)[0]).is_some() {
                    self.out.tuple_results.push(result);
                    self.out.loaded_tuples.extend(inst.is(OpcodeFlags::LOADS).then_some(result));
                }
            }
        } else if let Some(result) = defs.first().and_then(|&def| self.own(def))
            && let Some(addend) = operands::accumulator(func, inst).and_then(|addend| self.own(addend.into()))
        {
            self.out.accumulations.push(Accumulation { result, addend });
        }
    }

    fn source(&mut self, inst: &Inst, index: usize, range: Range, is_tied: bool) {
        let func = self.func;
        let mut positions = inst.source_dwords(index);
        func.source(inst, index).iter().for_each(|&arg| self.read(arg, range.end));
        positions.start += operands::loose_dwords(inst, index, positions.len());
        let dwords = Dwords::new(positions);
        if dwords.len <= u32::from(!is_tied) {
            return;
        }
        let tied = if is_tied { Dwords::new(inst.def_dwords(0)) } else { Dwords::default() };
        let Some(sample) = tied.of(func).iter().chain(dwords.of(func)).find_map(|arg| arg.value()) else {
            return;
        };
        // The copies that build a tuple write the lanes that its instruction runs.
        let bank = match self.assignment[sample].bank {
            bank if is_tied || !matches!(bank, Bank::Vector | Bank::WholeWave) => bank,
            _ if inst.flags.contains(InstFlags::WHOLE_WAVE) => Bank::WholeWave,
            _ => Bank::Vector,
        };
        if bank == self.bank {
            self.out.tuple_reads.push(TupleRead {
                dwords,
                range,
                tied,
                fixed: None,
                loop_depth: self.loop_depth,
            });
        }
    }

    fn define(&mut self, def: Arg, point: u32) {
        let Some(value) = self.own(def) else { return };
        self.out.values.push(value);
        self.out.lives[value.index()] = Life::new(self.node, point);
    }

    #[inline]
    fn read(&mut self, arg: Arg, end: u32) {
        if let Some(value) = self.own(arg) {
            self.out.uses.push(Use { value, end });
            self.extend(value, end);
        }
    }

    #[inline]
    fn extend(&mut self, value: Value, end: u32) {
        let life = &mut self.out.lives[value.index()];
        if life.node == self.node {
            life.home.end = life.home.end.max(end);
        } else {
            let previous = std::mem::replace(&mut life.remote, self.out.remote_uses.len() as u32);
            self.out.remote_uses.push(RemoteUse { node: self.node, end, previous });
        }
    }
}
