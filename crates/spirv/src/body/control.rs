//! Blocks, branches, phis and calls.
//!
//! A call is inlined by translating the callee's instructions again. Vulkan forbids recursion, so a function's
//! ids belong to one call at a time. Blocks that no translated branch leads to are passed over.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{LoopControl, Op, SelectionControl};
use wavesmith_ir::op::{IntCond, StageOp};
use wavesmith_ir::{Block, Function, Op as Ir, Terminator, Type, Value, ValueList};

use crate::binary::Instruction;
use crate::code::Run;
use crate::error::{Result, invalid, known_bits, require, unsupported};
use crate::module::ids::Def;
use crate::module::ignored;
use crate::module::survey::{Graph, SourceFunction, is_terminator};
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::Reader;

/// One call that is being inlined.
pub struct Frame {
    function: usize,
    blocks: Range<u32>,
    /// A function of one block has none, and runs on in its caller's block.
    graph: Option<Rc<Graph>>,
    states: Vec<BlockState>,
    /// How many blocks of the graph's order have been visited.
    visited: usize,
    /// The call's offset and block; `None` for the entry point.
    caller: Option<(u32, u32)>,
    /// Where the lanes meet when they have returned.
    exit: Block,
    /// What each return gives.
    returns: SmallVec<[(TypeId, Def); 1]>,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The first of the IR blocks that it becomes.
    first: Option<Block>,
    /// Back edges whose blocks have not been visited.
    awaited: u32,
    /// While the phis of a successor are read: which of its edges comes from here.
    arrival: u32,
}

impl Frame {
    fn local(&self, block: u32) -> Block {
        Block::new((block - self.blocks.start) as usize)
    }

    pub fn dominates(&self, above: u32, below: u32) -> bool {
        let Some(graph) = self.graph.as_ref().filter(|_| self.blocks.contains(&above)) else { return false };
        let above = self.local(above);
        graph.cfg.is_reachable(above) && graph.dominators.dominates(above, self.local(below))
    }
}

/// `OpKill` may leave a helper behind, and `OpTerminateInvocation` may not.
fn ending(op: Op) -> Ir {
    if op == Op::Kill { Ir::Stage(StageOp::Discard) } else { Ir::Kill }
}

impl<'a> Reader<'a> {
    pub fn translate_entry_point(&mut self) -> Result<()> {
        self.jump_to_new_block();
        let body = self.code.block;
        let mut next = Some(self.enter(self.entry.function, None)?);
        while let Some(offset) = next {
            let inst = self.fetch(offset)?;
            next = match inst.op {
                Op::FunctionCall => Some(self.enter(inst.word(2)?, Some(inst))?),
                op if is_terminator(op) => {
                    self.terminate(inst)?;
                    self.settle()?;
                    self.advance()?
                }
                _ => self.translate(inst).map(|()| Some(inst.end()))?,
            };
            self.settle()?;
        }
        self.flow.finish(&mut self.code);
        self.code.block = Function::ENTRY;
        self.finish_prologue(body);
        Ok(())
    }

    fn frame(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn state(&mut self, block: u32) -> &mut BlockState {
        let frame = self.frame();
        &mut frame.states[(block - frame.blocks.start) as usize]
    }

    fn jump_to_new_block(&mut self) {
        let block = self.code.func.new_block();
        self.flow.jump(&mut self.code, self.home, block);
        self.flow.start(&mut self.code, block, false);
    }

    /// Begins a function, and gives the offset of its first instruction.
    fn enter(&mut self, id: u32, call: Option<Instruction>) -> Result<u32> {
        let Def::Function(index) = self.ids.get(id).def else {
            return self.unfit(id, "a function");
        };
        let function = index as usize;
        let SourceFunction { offset, blocks, returns, has_loops, is_active, .. } =
            self.survey.functions[function].clone();
        if is_active {
            return unsupported("recursion");
        } else if blocks.is_empty() {
            return unsupported("calling a function that has no body");
        }
        self.survey.functions[function].is_active = true;
        self.work += blocks.len();
        let graph = if blocks.len() > 1 { Some(self.graph(function)?) } else { None };
        let caller = call.map(|call| (call.offset, self.home));
        self.bind_parameters(offset, blocks.start, call)?;

        let (mut exit, mut states) = (self.code.block, Vec::new());
        if graph.is_some() {
            exit = self.code.func.new_block();
            if returns > 1 || has_loops {
                self.jump_to_new_block();
                self.code.func[self.code.block].merge = Some(exit);
            }
            self.jump_to_new_block();
            states = vec![BlockState::default(); blocks.len()];
            states[0].first = Some(self.code.block);
        }
        let start = self.survey.blocks[blocks.start as usize].start;
        let returns = SmallVec::new();
        self.frames.push(Frame { function, blocks, graph, states, visited: 1, caller, exit, returns });
        Ok(start)
    }

    fn bind_parameters(&mut self, function: u32, first_block: u32, call: Option<Instruction>) -> Result<()> {
        let mut arguments = SmallVec::<[(TypeId, Def); 8]>::new();
        for id in call.iter().flat_map(|call| call.rest(3)) {
            arguments.push(self.share(id)?);
        }
        self.work += arguments.len();
        self.home = first_block;
        let (mut arguments, mut inst) = (arguments.into_iter(), self.fetch(function)?);
        while inst.op != Op::Label {
            if inst.op == Op::FunctionParameter {
                let Some((ty, def)) = arguments.next() else { return invalid("it is given no argument") };
                let fits =
                    matches!(self.types[ty].kind, Kind::Pointer(..)) || ty == self.type_of(inst.word(0)?)?;
                require(fits, "its argument has another type")?;
                self.bind(inst.word(1)?, ty, def)?;
                self.qualify_parameter(inst.word(1)?, ty)?;
            }
            self.work += 1;
            inst = self.fetch(inst.end())?;
        }
        require(arguments.next().is_none(), "its function is called with too many arguments")
    }

    /// The type and meaning of `id`, for another id to take on. A pointer stays known at compile time.
    pub(super) fn share(&mut self, id: u32) -> Result<(TypeId, Def)> {
        if self.lookup(id)?.def == Def::Global {
            self.pointer(id)?;
        }
        let entry = self.lookup(id)?;
        match entry.def {
            Def::Value(_) | Def::Null | Def::Undef | Def::Pointer(_) => Ok((entry.ty, entry.def)),
            _ => invalid(format_args!("%{id} is not a value")),
        }
    }

    /// The IR block for a label.
    fn target(&mut self, id: u32) -> Result<Block> {
        let frame = &self.frames[self.frames.len() - 1];
        let block = self.label(id, &frame.blocks)?;
        require(block != frame.blocks.start, "it names the function's first block")?;
        let first = self.state(block).first.unwrap_or_else(|| self.code.func.new_block());
        self.state(block).first = Some(first);
        Ok(first)
    }

    pub(super) fn merge_instruction(&mut self, inst: Instruction) -> Result<()> {
        let merge = Some(self.target(inst.word(0)?)?);
        if inst.op == Op::SelectionMerge {
            self.code.func[self.code.block].merge = merge;
            return known_bits!(SelectionControl, inst.word(1)?, ignored::SELECTION_CONTROL);
        }
        known_bits!(LoopControl, inst.word(2)?, ignored::LOOP_CONTROL)?;
        if let Some(header) = self.state(self.home).first {
            let continue_at = self.target(inst.word(1)?)?;
            let data = &mut self.code.func[header];
            (data.merge, data.continue_at) = (merge, Some(continue_at).filter(|&block| block != header));
        }
        Ok(())
    }

    fn jump(&mut self, label: u32) -> Result<()> {
        let target = self.target(label)?;
        self.flow.jump(&mut self.code, self.home, target);
        Ok(())
    }

    fn terminate(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Op::Branch => self.jump(inst.word(0)?),
            Op::BranchConditional => self.branch(inst),
            Op::Switch => self.switch(inst),
            Op::Return | Op::ReturnValue => self.return_from(inst),
            Op::Unreachable => Ok(()),
            op => {
                self.require_fragment()?;
                let never = self.code.bool(false);
                self.code.effect(ending(op), &[never]);
                self.code.func[self.code.block].terminator = Terminator::Return(ValueList::default());
                Ok(())
            }
        }
    }

    fn branch(&mut self, inst: Instruction) -> Result<()> {
        let (condition, labels) = (self.scalar(inst, 0, Class::Bool)?, [inst.word(1)?, inst.word(2)?]);
        let endings = labels.map(|id| match self.ids.get(id).def {
            Def::Label(block) if self.is_fragment() => self.survey.blocks.get(block as usize)?.only_ends,
            _ => None,
        });
        if let Some(bits) = self.code.func.as_constant(condition) {
            return self.jump(labels[usize::from(bits == 0)]);
        } else if labels[0] == labels[1] {
            return self.jump(labels[0]);
        } else if let [Some(op), None] | [None, Some(op)] = endings {
            // `if (c) discard;` needs no branch.
            let survives = if endings[0].is_some() { self.code.not(condition) } else { condition };
            self.code.effect(ending(op), &[survives]);
            return self.jump(labels[usize::from(endings[0].is_some())]);
        }
        let targets = [self.target(labels[0])?, self.target(labels[1])?];
        self.flow.branch(&mut self.code, self.home, condition, targets);
        Ok(())
    }

    /// A chain of tests, one for each target, so that the lanes that go to one target go there together.
    fn switch(&mut self, inst: Instruction) -> Result<()> {
        let (selector, default) = (self.scalar(inst, 0, Class::Int)?, inst.word(1)?);
        let ty = self.code.ty(selector);
        let wide = ty == Type::B64;
        require(inst.len() == 2 || wide == self.has_wide_cases(inst), "its cases do not fit its selector")?;
        let mut cases: Vec<(u32, SmallVec<[u64; 2]>)> = Vec::new();
        let mut positions = FxHashMap::default();
        for index in (2..inst.len()).step_by(2 + usize::from(wide)) {
            let (literal, label) =
                (inst.literal(index, wide)? & ty.mask(), inst.word(index + 1 + usize::from(wide))?);
            if label != default {
                let position = *positions.entry(label).or_insert(cases.len());
                cases.extend((position == cases.len()).then(|| (label, SmallVec::new())));
                cases[position].1.push(literal);
            }
        }
        self.work += inst.len();
        if let Some(bits) = self.code.func.as_constant(selector) {
            return self
                .jump(cases.iter().find(|case| case.1.contains(&bits)).map_or(default, |case| case.0));
        } else if cases.is_empty() {
            return self.jump(default);
        }
        for (index, (label, literals)) in cases.iter().enumerate() {
            let condition = self.equals_any(selector, literals);
            let is_last = index + 1 == cases.len();
            let otherwise = if is_last { self.target(default)? } else { self.code.func.new_block() };
            let targets = [self.target(*label)?, otherwise];
            self.flow.branch(&mut self.code, self.home, condition, targets);
            if !is_last {
                self.flow.start(&mut self.code, otherwise, false);
            }
        }
        Ok(())
    }

    fn equals_any(&mut self, value: Value, literals: &[u64]) -> Value {
        let tests =
            self.code.map(literals.len(), |code, index| code.icmp_imm(IntCond::Eq, value, literals[index]));
        self.code.reduce(Ir::Or, tests)
    }

    fn return_from(&mut self, inst: Instruction) -> Result<()> {
        let function = self.frame().function;
        let returned = match inst.op {
            Op::Return => (TypeId::VOID, Def::Value(Run::default())),
            _ if self.survey.functions[function].returns == 1 => self.share(inst.word(0)?)?,
            _ => self.operand(inst.word(0)?).map(|value| (value.ty, Def::Value(value.run)))?,
        };
        let frame = self.frame();
        require(frame.returns.first().is_none_or(|first| first.0 == returned.0), "it returns another type")?;
        frame.returns.push(returned);
        if frame.graph.is_some() {
            let exit = frame.exit;
            self.flow.jump(&mut self.code, self.home, exit);
        }
        Ok(())
    }

    /// After a terminator: the offset at which translation goes on, or `None` at the shader's end.
    fn advance(&mut self) -> Result<Option<u32>> {
        loop {
            if let Some(start) = self.next_block()? {
                return Ok(Some(start));
            }
            let Some(frame) = self.frames.pop() else { return Ok(None) };
            self.survey.functions[frame.function].is_active = false;
            let returned = self.join_returns(&frame);
            let Some((offset, home)) = frame.caller else {
                return if returned.is_some() { self.end_shader().map(|()| None) } else { Ok(None) };
            };
            self.home = home;
            // If the callee never returns, the rest of the caller's block is dead.
            if let Some((ty, def)) = returned {
                let call = self.fetch(offset)?;
                let expected = self.type_of(call.word(0)?)?;
                let is_void = |ty| self.types[ty].kind == Kind::Void;
                require(
                    ty == expected || is_void(ty) && is_void(expected),
                    "the callee returns another type",
                )?;
                self.bind(call.word(1)?, ty, def)?;
                return Ok(Some(call.end()));
            }
        }
    }

    fn join_returns(&mut self, frame: &Frame) -> Option<(TypeId, Def)> {
        let &(ty, def) = frame.returns.first()?;
        if frame.graph.is_some() {
            self.flow.start(&mut self.code, frame.exit, false);
        }
        if frame.returns.len() == 1 {
            return Some((ty, def));
        }
        let runs = frame.returns.iter().map(|returned| match returned.1 {
            Def::Value(run) => run,
            _ => Run::default(),
        });
        Some((ty, Def::Value(self.flow.join(&mut self.code, frame.exit, &runs.collect::<Vec<_>>()))))
    }

    /// Leaves the current block, and starts the next one of its function that is reached.
    fn next_block(&mut self) -> Result<Option<u32>> {
        let Some(graph) = self.frame().graph.clone() else { return Ok(None) };
        let base = self.frame().blocks.start;
        loop {
            let left = Block::new((self.home - base) as usize);
            self.work += graph.successors[left].len();
            for &header in graph.successors[left].iter().filter(|&&to| graph.cfg.is_retreating(left, to)) {
                self.count_back_edge(base + header.index() as u32)?;
            }
            let Some(&next) = graph.cfg.order().get(self.frame().visited) else { return Ok(None) };
            self.frame().visited += 1;
            self.home = base + next.index() as u32;
            let first = self.state(self.home).first;
            if let Some(block) = first.filter(|&block| self.flow.arrival_count(block) > 0) {
                let sources = graph.cfg.predecessors(next).iter();
                let awaited = sources.filter(|&&from| graph.cfg.is_retreating(from, next)).count() as u32;
                self.state(self.home).awaited = awaited;
                self.flow.start(&mut self.code, block, awaited > 0);
                return self.start_phis(block, awaited > 0).map(Some);
            }
        }
    }

    /// After the last back edge of a loop, its phis and variables get their arguments.
    fn count_back_edge(&mut self, header: u32) -> Result<()> {
        let state = self.state(header);
        let awaited = state.awaited;
        state.awaited = awaited.saturating_sub(1);
        let Some(block) = state.first.filter(|_| awaited == 1) else { return Ok(()) };
        let mut offset = self.survey.blocks[header as usize].start;
        while let Some(phi) = self.next_phi(&mut offset)? {
            for (index, input) in self.phi_inputs(phi, block)?.into_iter().enumerate() {
                self.flow.pass(&self.code, block, index, input);
            }
        }
        self.flow.close(&mut self.code, block);
        Ok(())
    }

    /// Defines the phis of the current block, and gives the offset after them.
    fn start_phis(&mut self, block: Block, is_loop_header: bool) -> Result<u32> {
        let mut offset = self.survey.blocks[self.home as usize].start;
        while let Some(phi) = self.next_phi(&mut offset)? {
            let ty = self.type_of(phi.word(0)?)?;
            let value = if is_loop_header {
                let shape = self.undef(ty)?;
                self.flow.add_parameters(&mut self.code, block, shape)
            } else {
                let inputs = self.phi_inputs(phi, block)?;
                self.flow.join(&mut self.code, block, &inputs)
            };
            self.define(phi.word(1)?, ty, value)?;
        }
        Ok(offset)
    }

    fn next_phi(&mut self, offset: &mut u32) -> Result<Option<Instruction<'a>>> {
        loop {
            self.settle()?;
            let inst = self.fetch(*offset)?;
            if inst.op != Op::Phi && !self.has_no_effect(inst) {
                return Ok(None);
            }
            *offset = inst.end();
            if inst.op == Op::Phi {
                return Ok(Some(inst));
            }
        }
    }

    /// The phi's value on each edge of `block`, each looked up at the end of the block that it comes from.
    fn phi_inputs(&mut self, phi: Instruction, block: Block) -> Result<SmallVec<[Run; 4]>> {
        let (count, blocks) = (self.flow.arrival_count(block), self.frame().blocks.clone());
        let shape = self.type_of(phi.word(0)?).and_then(|ty| self.undef(ty))?;
        for index in 0..count {
            self.state(self.flow.arrival(block, index).source).arrival = index as u32;
        }
        self.work += count + phi.len();
        let (home, current) = (self.home, self.code.block);
        let mut inputs: SmallVec<[Option<Run>; 4]> = SmallVec::from_elem(None, count);
        for index in (2..phi.len()).step_by(2) {
            let source = self.label(phi.word(index + 1)?, &blocks)?;
            let position = self.state(source).arrival as usize;
            if position < count && self.flow.arrival(block, position).source == source {
                (self.home, self.offset) = (source, self.survey.blocks[source as usize].terminator);
                self.code.block = self.flow.arrival(block, position).from;
                let input = self.operand(phi.word(index)?);
                (self.home, self.offset, self.code.block) = (home, phi.offset, current);
                let input = input?.run;
                require(self.code.same_types(shape, input), "one of its values has another type")?;
                inputs[position] = Some(input);
            }
        }
        inputs
            .into_iter()
            .collect::<Option<_>>()
            .map_or_else(|| invalid("it lacks a predecessor's value"), Ok)
    }
}
