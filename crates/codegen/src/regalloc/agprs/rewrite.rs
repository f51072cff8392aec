//! Puts the values of the moved webs in their bank, and copies each that an operand wants in the other file.
//!
//! A copy runs with the lanes of the instruction that it serves, as a reload or a store does.

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesmith_isa::{Opcode, ValueType};

use super::ports::{self, Ports};
use super::webs::{Web, Webs};
use crate::analysis::graph::Graph;
use crate::mir::{Arg, Block, Function, Inst, InstFlags, Value};
use crate::regalloc::bank::{Assignment, Bank};
use crate::regalloc::liveness::Liveness;
use crate::regalloc::operands;

pub(super) fn run(
    func: &mut Function,
    graph: &Graph,
    liveness: &Liveness,
    webs: &Webs,
    assignment: &mut Assignment,
) {
    for (value, web) in webs.of_values.iter() {
        if web.expand().is_some_and(|web| webs.all[web].is_moved) {
            assignment[value].bank = Bank::Accumulator;
        }
    }
    let mut rewriter = Rewriter {
        func,
        liveness,
        webs,
        assignment,
        sets: &webs.of_sets,
        constants: SecondaryMap::new(),
        is_read: EntitySet::new(),
        reads: SecondaryMap::new(),
        stretch: 0,
        out: Vec::new(),
    };
    graph.nodes().for_each(|node| rewriter.block(graph.block(node)));

    let Rewriter { constants, is_read, .. } = rewriter;
    let is_dead = |arg: &Arg| arg.value().is_some_and(|it| constants[it].is_some() && !is_read.contains(it));
    for block in graph.nodes().map(|node| graph.block(node)) {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|inst| !matches!(func.defs(inst), [only] if is_dead(only)));
        func[block].insts = insts;
    }
}

struct Rewriter<'a> {
    func: &'a mut Function,
    liveness: &'a Liveness,
    webs: &'a Webs,
    assignment: &'a mut Assignment,
    /// Those that are still to come.
    sets: &'a [Web],
    /// The VGPRs that hold an inline constant, which an AGPR can be given directly.
    constants: SecondaryMap<Value, Option<u32>>,
    is_read: EntitySet<Value>,
    /// The last copy of an AGPR in a VGPR, and the stretch that it serves.
    reads: SecondaryMap<Value, Option<(Value, u32)>>,
    /// Counts the runs of instructions with the same lanes.
    stretch: u32,
    out: Vec<Inst>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        self.stretch += 1;
        let tail_start = self.func[block].tail_start();
        let mut insts = std::mem::take(&mut self.func[block].insts);
        let (body, tail) = insts.split_at(tail_start);
        body.iter().for_each(|&inst| self.inst(inst));
        for index in 0..self.func[block].lane.args.len() {
            let in_agpr = match self.func[block].lane.successors[..] {
                [next] => self.is_agpr(self.func[next].lane.params[index]),
                _ => false,
            };
            self.func[block].lane.args[index] = self.fetch(self.func[block].lane.args[index], in_agpr);
        }
        self.out.extend_from_slice(tail);
        insts.clear();
        insts.append(&mut self.out);
        self.func[block].insts = insts;
    }

    fn is_agpr(&self, value: Value) -> bool {
        self.assignment[value].bank == Bank::Accumulator
    }

    fn wants_agpr(&self, ports: &Ports, position: usize) -> bool {
        ports::at(ports, position)
            .is_some_and(|port| port.is_required || self.webs.all[self.sets[port.set as usize]].is_moved)
    }

    fn inst(&mut self, mut inst: Inst) {
        let (ports, first) = (ports::of(self.func, &inst), self.out.len());
        if let Some((value, bits)) = self.inline_constant(&inst) {
            if self.is_agpr(value) {
                inst = self.copy(value, Arg::Const(bits)).at(inst.loc);
                return self.out.push(inst);
            }
            self.constants[value] = Some(bits);
        }
        for (index, position) in (0..self.func.sources(&inst).len()).zip(inst.source_dwords(0).start..) {
            let arg = self.fetch(self.func.sources(&inst)[index], self.wants_agpr(&ports, position));
            self.func.sources_mut(&inst)[index] = arg;
        }
        self.out.push(inst);
        for (index, position) in (0..self.func.defs(&inst).len()).zip(inst.def_dwords(0).start..) {
            let in_agpr = self.wants_agpr(&ports, position);
            let Some(value) = self.func.defs(&inst)[index].value().filter(|&it| self.is_agpr(it) != in_agpr)
            else {
                continue;
            };
            let brief = self.new_copy(value, in_agpr);
            self.func.defs_mut(&inst)[index] = brief.into();
            if self.liveness.hull(value).len() > 1 {
                let copy = self.copy(value, brief.into());
                self.out.push(copy);
            }
        }
        self.out[first..].iter_mut().for_each(|added| added.loc = inst.loc);
        self.sets = &self.sets[ports::sets(&ports) as usize..];
        self.stretch += u32::from(self.func.writes_exec(&inst));
    }

    fn inline_constant(&self, inst: &Inst) -> Option<(Value, u32)> {
        let is_plain = inst.opcode() == Some(Opcode::VMovB32)
            && operands::is_move(inst)
            && !inst.flags.contains(InstFlags::WHOLE_WAVE);
        match (self.func.defs(inst), self.func.sources(inst)) {
            (&[Arg::Value(value)], &[Arg::Const(bits)]) if is_plain => {
                let is_inline = ValueType::B32.inline_code(bits.into()).is_some();
                (is_inline && self.assignment[value].bank != Bank::WholeWave).then_some((value, bits))
            }
            _ => None,
        }
    }

    /// `arg` in an AGPR, or else in its own kind of register.
    fn fetch(&mut self, arg: Arg, in_agpr: bool) -> Arg {
        let Some(value) = arg.value() else { return arg };
        let constant = self.constants[value].filter(|_| in_agpr);
        if constant.is_none() {
            self.is_read.insert(value);
        }
        if self.is_agpr(value) == in_agpr {
            return arg;
        }
        if let Some((copy, _)) = self.reads[value].filter(|read| read.1 == self.stretch) {
            return copy.into();
        }
        let copy = self.new_copy(value, in_agpr);
        let inst = self.copy(copy, constant.map_or(arg, Arg::Const));
        self.out.push(inst);
        if !in_agpr {
            self.reads[value] = Some((copy, self.stretch));
        }
        copy.into()
    }

    fn new_copy(&mut self, value: Value, in_agpr: bool) -> Value {
        self.assignment.new_copy(self.func, if in_agpr { Bank::Accumulator } else { Bank::Vector }, value)
    }

    fn copy(&mut self, to: Value, from: Arg) -> Inst {
        let opcode = if self.is_agpr(to) { Opcode::VAccvgprWriteB32 } else { Opcode::VAccvgprReadB32 };
        self.func.new_inst(opcode, &[&[to.into()]], &[&[from]])
    }
}
