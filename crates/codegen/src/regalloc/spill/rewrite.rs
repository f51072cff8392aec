//! Writes the stores and reloads, and makes each use read a copy that is in a register there.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavesmith_ir::SourceLoc;
use wavesmith_ir::analysis::{Cfg, Dominators};
use wavesmith_isa::Opcode;

use super::choose::Choice;
use super::context::{Context, Decisions, Slot};
use super::loops::Loop;
use crate::analysis::graph::Node;
use crate::mir::{Arg, Function, Inst, InstFlags, Op, Pseudo, Value};
use crate::regalloc::bank::{Assignment, Bank};
use crate::regalloc::copies::{ParallelCopy, Step};
use crate::regalloc::operands;

/// The latest value that holds, in a register, one that was cut.
#[derive(Clone, Copy)]
struct Copy {
    value: Value,
    node: Node,
    /// It may not be live at this point or any later one.
    expires: u32,
}

pub(super) fn run(
    func: &mut Function,
    cx: &Context,
    decisions: &Decisions,
    choice: &Choice,
    assignment: &mut Assignment,
) {
    let cfg = Cfg::new(func.blocks.len(), |block| cx.bank.links(&func[block]).successors.iter().copied());
    let mut rewriter = Rewriter {
        dominators: Dominators::of(&cfg),
        mode_switches: find_mode_switches(func, cx),
        copies: SecondaryMap::with_capacity(func.classes.len()),
        is_read: SecondaryMap::with_capacity(func.classes.len()),
        func,
        cx,
        decisions,
        cuts: &choice.cuts,
        preloads: &choice.preloads,
        assignment,
        open_loops: Vec::new(),
        node: Node::new(0),
        out: Vec::new(),
        flags: InstFlags::empty(),
        loc: SourceLoc::default(),
    };
    cx.graph.nodes().for_each(|node| rewriter.block(node));

    let is_read = rewriter.is_read;
    let is_dead_constant = |arg: &Arg| {
        arg.value().is_some_and(|value| {
            decisions[value].constant.is_some() && decisions[value].is_cut && !is_read[value]
        })
    };
    for block in cx.graph.nodes().map(|node| cx.graph.block(node)) {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|inst| !(operands::is_move(inst) && func.defs(inst).iter().all(is_dead_constant)));
        func[block].insts = insts;
        cx.bank.links_mut(&mut func[block]).params.retain(|&param| !decisions[param].is_passed_in_slot);
    }
}

/// The points at which EXEC changes inside a block, if reloads of the bank depend on it.
fn find_mode_switches(func: &Function, cx: &Context) -> Vec<u32> {
    let mut points = Vec::new();
    for node in cx.graph.nodes().filter(|_| cx.bank == Bank::Vector) {
        let data = &func[cx.graph.block(node)];
        let body = data.insts[..data.tail_start()].iter().zip((cx.graph.span(node).start + 2..).step_by(2));
        points.extend(body.filter(|(inst, _)| func.writes_exec(inst)).map(|(_, point)| point));
    }
    points
}

struct Rewriter<'a> {
    func: &'a mut Function,
    cx: &'a Context<'a>,
    decisions: &'a Decisions,
    cuts: &'a [(Value, u32)],
    /// Those that are still to come.
    preloads: &'a [(Node, Value)],
    assignment: &'a mut Assignment,
    dominators: Dominators,
    mode_switches: Vec<u32>,
    copies: SecondaryMap<Value, Option<Copy>>,
    /// Whether a value that was cut is still read from its own register.
    is_read: SecondaryMap<Value, bool>,
    /// The loops around `node`, outermost first.
    open_loops: Vec<Loop>,
    node: Node,
    out: Vec<Inst>,
    /// For new instructions.
    flags: InstFlags,
    loc: SourceLoc,
}

impl Rewriter<'_> {
    fn block(&mut self, node: Node) {
        let (cx, block, span) = (self.cx, self.cx.graph.block(node), self.cx.graph.span(node));
        self.node = node;
        while self.open_loops.pop_if(|it| it.last < node).is_some() {}
        self.open_loops.extend(cx.loops.innermost(node).filter(|it| it.header == node));
        let tail_start = self.func[block].tail_start();
        let mut insts = std::mem::take(&mut self.func[block].insts);
        self.flags = InstFlags::empty();

        for param in cx.bank.links(&self.func[block]).params.clone() {
            if !self.decisions[param].is_passed_in_slot {
                self.define(param, span.start);
            }
        }
        // A tail holds no vector code, and the lanes of the block are gone after it.
        let (body, tail) = insts.split_at(if cx.bank.holds_vgprs() { tail_start } else { insts.len() });
        let mut skipped = 0;
        if node.index() == 0 {
            if cx.bank.holds_vgprs() {
                skipped = operands::launch_length(self.func, body);
                self.out.extend_from_slice(&body[..skipped]);
            }
            self.func.inputs.clone().into_iter().for_each(|(input, _)| self.define(input, span.start));
        }
        for (inst, point) in body.iter().zip((span.start + 1..).step_by(2)).skip(skipped) {
            self.inst(inst, point);
        }
        self.end_block(span.end - 1);
        self.out.extend_from_slice(tail);
        insts.clear();
        insts.append(&mut self.out);
        self.func[block].insts = insts;
    }

    fn inst(&mut self, inst: &Inst, point: u32) {
        (self.flags, self.loc) = (inst.flags & InstFlags::TAIL, inst.loc);
        let writes_other_lanes = self.cx.bank == Bank::Vector && inst.flags.contains(InstFlags::WHOLE_WAVE);
        let end = point + 1 + u32::from(operands::clobbers_early(self.func, inst));
        for index in 0..self.func.sources(inst).len() {
            let Some(value) = self.cut_value(self.func.sources(inst)[index]) else { continue };
            let copy = self.reaching_copy(value, end).unwrap_or_else(|| match writes_other_lanes {
                true => {
                    let copy = self.load(value, Bank::WholeWave);
                    self.func.whole_wave.push(copy);
                    copy
                }
                false => self.reload(value, point),
            });
            self.func.sources_mut(inst)[index] = copy.into();
        }
        self.out.push(*inst);
        for index in 0..self.func.defs(inst).len() {
            if let Some(value) = self.func.defs(inst)[index].value() {
                self.define(value, point + 1);
            }
        }
    }

    fn cut_value(&self, arg: Arg) -> Option<Value> {
        arg.value().filter(|&value| self.decisions[value].is_cut)
    }

    fn define(&mut self, value: Value, point: u32) {
        if self.decisions[value].is_cut {
            self.copies[value] = Some(Copy { value, node: self.node, expires: self.next_cut(value, point) });
            self.decisions[value].slot.into_iter().for_each(|slot| self.store(value, slot));
        }
    }

    /// The first point from `point` on at which `value` has no register.
    fn next_cut(&self, value: Value, point: u32) -> u32 {
        if self.cx.room == 0 {
            return point + 1;
        }
        let cut = self.cuts.get(self.cuts.partition_point(|&cut| cut < (value, point)));
        cut.filter(|cut| cut.0 == value).map_or(u32::MAX, |cut| cut.1)
    }

    /// When a reload of `value` at `point` expires.
    fn expiry(&self, value: Value, point: u32) -> u32 {
        let switch = self.mode_switches.get(self.mode_switches.partition_point(|&it| it < point));
        self.next_cut(value, point).min(switch.copied().unwrap_or(u32::MAX))
    }

    /// A copy of `value` that may stay live up to `end`, in this node.
    fn reaching_copy(&mut self, value: Value, end: u32) -> Option<Value> {
        let (copy, graph) = (self.copies[value]?, self.cx.graph);
        // It is live all round the loops that it enters.
        let entered = self.open_loops.get(self.open_loops.partition_point(|it| it.header <= copy.node));
        let end = entered.map_or(end, |it| end.max(graph.span(it.last).end));
        let reaches = end <= copy.expires
            && (copy.value == value
                || self.dominators.dominates(graph.block(copy.node), graph.block(self.node)));
        self.is_read[value] |= reaches && copy.value == value;
        reaches.then_some(copy.value)
    }

    fn reload(&mut self, value: Value, point: u32) -> Value {
        let copy = self.load(value, self.cx.bank);
        self.copies[value] = Some(Copy { value: copy, node: self.node, expires: self.expiry(value, point) });
        copy
    }

    /// A new value of `bank` that holds `value`.
    fn load(&mut self, value: Value, bank: Bank) -> Value {
        self.load_from(value, self.decisions[value].slot, bank)
    }

    /// Without a slot, `value` is a constant.
    fn load_from(&mut self, value: Value, slot: Option<Slot>, bank: Bank) -> Value {
        let copy = self.assignment.new_copy(self.func, bank, value);
        let mov = if bank.holds_vgprs() { Opcode::VMovB32 } else { Opcode::SMovB32 };
        let (op, source) = match slot {
            Some(slot) => (Op::Pseudo(Pseudo::Reload), slot.operand(self.cx.bank)),
            None => (mov.into(), Arg::Const(self.decisions[value].constant.unwrap_or_default())),
        };
        let inst = self.func.new_inst(op, &[&[copy.into()]], &[&[source]]);
        self.emit(inst);
        copy
    }

    fn store(&mut self, value: Value, slot: Slot) {
        let inst = self.func.new_inst(Pseudo::Spill, &[], &[&[value.into()], &[slot.operand(self.cx.bank)]]);
        self.emit(inst);
    }

    fn emit(&mut self, mut inst: Inst) {
        inst.loc = self.loc;
        self.out.push(inst.with_flags(self.flags));
    }

    /// `arg`, in a register at `point`.
    fn fetch(&mut self, arg: Arg, point: u32) -> Arg {
        let Some(value) = self.cut_value(arg) else { return arg };
        self.reaching_copy(value, point + 1).unwrap_or_else(|| self.reload(value, point)).into()
    }

    /// All loads for the edge come before its stores, which may overwrite their slots.
    fn end_block(&mut self, point: u32) {
        let (bank, block) = (self.cx.bank, self.cx.graph.block(self.node));
        self.preload(point);
        let links = bank.links(&self.func[block]);
        let params = match links.successors[..] {
            [next] if bank != Bank::WholeWave => bank.links(&self.func[next]).params.clone(),
            _ => Vec::new(),
        };
        if bank != Bank::Vector || params.is_empty() {
            for index in 0..self.func[block].lane.args.len() {
                self.func[block].lane.args[index] = self.fetch(self.func[block].lane.args[index], point);
            }
        }
        if params.is_empty() {
            return;
        }
        let (mut in_registers, mut in_slots) = (Vec::new(), Vec::new());
        let args = std::mem::take(&mut bank.links_mut(&mut self.func[block]).args);
        for (arg, param) in args.into_iter().zip(params) {
            match self.decisions[param].slot.filter(|_| self.decisions[param].is_passed_in_slot) {
                Some(slot) => in_slots.extend(arg.value().map(|value| (slot, value))),
                None => in_registers.push(self.fetch(arg, point)),
            }
        }
        bank.links_mut(&mut self.func[block]).args = in_registers;
        self.pass_in_slots(&in_slots, point);
    }

    fn preload(&mut self, point: u32) {
        let cx = self.cx;
        while let Some((&(node, value), rest)) = self.preloads.split_first()
            && node == self.node
        {
            self.preloads = rest;
            let Some(entered) = cx.loops.innermost(cx.graph.successors(node)[0]) else { continue };
            let end = cx.graph.span(entered.last).end;
            if self.decisions[value].is_cut
                && end <= self.expiry(value, point)
                && self.reaching_copy(value, end).is_none()
            {
                self.reload(value, point);
            }
        }
    }

    fn pass_in_slots(&mut self, args: &[(Slot, Value)], point: u32) {
        let bank = self.cx.bank;
        let (mut between_slots, mut others) = (ParallelCopy::default(), Vec::new());
        let mut contents = FxHashMap::default();
        for &(to, value) in args {
            let decision = self.decisions[value];
            if decision.slot == Some(to) {
                continue;
            }
            match (
                if decision.is_cut { self.reaching_copy(value, point + 1) } else { Some(value) },
                decision.slot,
            ) {
                (None, Some(from)) => {
                    between_slots.add(to, from);
                    contents.insert(from, value);
                }
                (copy, _) => others.push((to, value, copy)),
            }
        }
        let mut steps = Vec::new();
        between_slots.drain_into(&mut steps);
        for step in steps {
            match step {
                Step::Move { to, from } => {
                    let copy = self.load_from(contents[&from], Some(from), bank);
                    self.store(copy, to);
                }
                Step::Swap(a, b) => {
                    let [in_a, in_b] = [a, b].map(|slot| self.load_from(contents[&slot], Some(slot), bank));
                    self.store(in_a, b);
                    self.store(in_b, a);
                    contents.insert(b, contents[&a]);
                }
            }
        }
        for (to, value, copy) in others {
            let copy = copy.unwrap_or_else(|| self.load(value, bank));
            self.store(copy, to);
        }
    }
}
