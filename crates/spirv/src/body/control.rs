//! Blocks, branches and phis.
//!
//! A function's blocks are read in reverse postorder, and those that no branch has led to are passed over. Each
//! becomes the IR block that has its number in the function's `Graph`.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{LoopControl, Op, SelectionControl};
use wavesmith_ir::op::{IntCond, StageOp};
use wavesmith_ir::{Block, Builder, Function, Op as Ir, Type, Value};

use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, known_bits, require};
use crate::module::ids::Def;
use crate::module::ignored;
use crate::module::survey::{Graph, SourceBlock, is_terminator, node};
use crate::module::types::Class;
use crate::reader::Reader;

/// About as many words of SPIR-V give one instruction of the IR.
const WORDS_PER_INSTRUCTION: usize = 5;

/// How far the reading of a function's blocks has come.
#[derive(Default)]
pub struct Walk {
    blocks: Range<u32>,
    /// A function of one block has none.
    graph: Option<Rc<Graph>>,
    /// The position of the current block in the graph's order.
    position: usize,
    /// The positions of the header and the last latch of each loop that may still have blocks to come.
    open_loops: Vec<(usize, usize)>,
    /// For each edge to a block, the SPIR-V block and the IR block that it leaves.
    arrivals: SecondaryMap<Block, SmallVec<[(u32, Block); 2]>>,
    /// The SPIR-V blocks whose phis became parameters.
    joins: Vec<u32>,
}

impl Walk {
    /// For SPIR-V blocks, of which `below` is this function's.
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        let Some(graph) = self.graph.as_ref().filter(|_| self.blocks.contains(&above)) else { return false };
        graph.dominators.dominates(node(&self.blocks, above), node(&self.blocks, below))
    }

    /// Whether `block` dominates `here`, and no block that is still to be read can run between them.
    pub fn lasts(&self, block: Block, here: Block) -> bool {
        self.graph.as_ref().is_none_or(|graph| {
            graph.dominators.dominates(block, here)
                && self.open_loops.last().is_none_or(|&(header, _)| header <= graph.cfg.position(block))
        })
    }
}

/// Where a value was computed: the `Frame::serial` of its function, and its block.
pub type Site = (usize, Block);

/// `OpKill` may leave a helper behind, and `OpTerminateInvocation` may not.
fn ending(op: Op) -> Ir {
    if op == Op::Kill { Ir::Stage(StageOp::Discard) } else { Ir::Kill }
}

impl<'a> Reader<'a> {
    pub fn translate_entry_point(&mut self) -> Result<()> {
        let entry = self.function(self.entry.function)?;
        let mut next = Some(self.begin_function(entry, &[])?);
        while let Some(offset) = next {
            let inst = self.fetch(offset)?;
            next = match inst.op {
                Op::FunctionCall => self.call(inst)?,
                op if is_terminator(op) => {
                    self.terminate(inst)?;
                    self.settle()?;
                    self.advance()?
                }
                _ => self.translate(inst).map(|()| Some(inst.end()))?,
            };
            self.settle()?;
        }
        let (function, mut body) = (&self.survey.functions[entry], Block::new(1));
        if function.returns > 1 || function.has_loops {
            // The lanes meet when they have returned.
            let first = std::mem::replace(&mut body, self.code.func.new_block());
            self.code.func[body].merge = Some(node(&function.blocks, function.blocks.end));
            Builder::new(&mut self.code.func, body).jump(first, &[]);
        }
        self.code.block = Function::ENTRY;
        self.finish_prologue(body);
        Ok(())
    }

    /// Makes the blocks of a function, and gives the offset of its first instruction.
    pub(super) fn begin_walk(&mut self, function: usize) -> Result<u32> {
        let blocks = self.survey.functions[function].blocks.clone();
        let graph = if blocks.len() > 1 { Some(self.graph(function)?) } else { None };
        // The entry point keeps its first block for what is declared outside functions.
        if graph.is_some() || !self.is_in_callee() {
            (0..=blocks.len()).for_each(|_| _ = self.code.func.new_block());
            Builder::new(&mut self.code.func, Function::ENTRY).jump(Block::new(1), &[]);
            self.code.block = Block::new(1);
        }
        self.work += blocks.len();
        self.home = blocks.start;
        let mut arrivals = SecondaryMap::new();
        arrivals.resize(graph.as_ref().map_or(0, |graph| graph.cfg.block_count()));
        self.frame.walk = Walk { blocks, graph, position: 1, arrivals, ..Walk::default() };
        Ok(self.enter_block())
    }

    /// Makes room for the instructions of the current block, and gives the offset of the first.
    fn enter_block(&mut self) -> u32 {
        let SourceBlock { start, terminator, .. } = self.survey.blocks[self.home as usize];
        self.code.func[self.code.block].insts.reserve((terminator - start) as usize / WORDS_PER_INSTRUCTION);
        start
    }

    pub(super) fn site(&self) -> Site {
        (self.frame.serial, self.code.block)
    }

    /// Whether what was computed at `site` can be used where code is being appended.
    pub(super) fn is_available(&self, (serial, block): Site) -> bool {
        let dominates = |graph: &Rc<Graph>| graph.dominators.dominates(block, self.code.block);
        serial == self.frame.serial && self.frame.walk.graph.as_ref().is_none_or(dominates)
    }

    /// The IR block for a label.
    fn target(&self, id: u32) -> Result<Block> {
        let blocks = &self.frame.walk.blocks;
        let block = self.label(id, blocks)?;
        require(block != blocks.start, "it names the function's first block")?;
        Ok(node(blocks, block))
    }

    pub(super) fn merge_instruction(&mut self, inst: Instruction) -> Result<()> {
        let header = self.code.block;
        self.code.func[header].merge = Some(self.target(inst.word(0)?)?);
        if inst.op == Op::SelectionMerge {
            return known_bits!(SelectionControl, inst.word(1)?, ignored::SELECTION_CONTROL);
        }
        known_bits!(LoopControl, inst.word(2)?, ignored::LOOP_CONTROL)?;
        self.code.func[header].continue_at =
            Some(self.target(inst.word(1)?)?).filter(|&block| block != header);
        Ok(())
    }

    /// Ends the current block with edges to `targets`, which get their arguments later.
    fn leave<const N: usize>(&mut self, targets: [Block; N]) -> Builder<'_> {
        targets
            .into_iter()
            .for_each(|target| self.frame.walk.arrivals[target].push((self.home, self.code.block)));
        Builder::new(&mut self.code.func, self.code.block)
    }

    fn jump(&mut self, label: u32) -> Result<()> {
        self.target(label).map(|target| self.leave([target]).jump(target, &[]))
    }

    fn fork(&mut self, condition: Value, targets: [Block; 2]) {
        self.leave(targets).branch(condition, (targets[0], &[]), (targets[1], &[]));
    }

    fn terminate(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Op::Branch => self.jump(inst.word(0)?),
            Op::BranchConditional => self.branch(inst),
            Op::Switch => self.switch(inst),
            Op::Return | Op::ReturnValue => {
                let Walk { blocks, graph, .. } = &self.frame.walk;
                if graph.is_some() {
                    Builder::new(&mut self.code.func, self.code.block).jump(node(blocks, blocks.end), &[]);
                }
                self.note_result(inst)
            }
            Op::Unreachable => Ok(()),
            // No lane goes on after any of the rest, so the block's end stays unreachable, in a callee too.
            Op::EmitMeshTasksEXT => self.emit_mesh_tasks(inst),
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => self.end_any_hit(inst.op),
            op => {
                self.require_fragment()?;
                let never = self.code.bool(false);
                self.code.effect(ending(op), &[never]);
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
        self.fork(condition, [self.target(labels[0])?, self.target(labels[1])?]);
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
            self.fork(condition, [self.target(*label)?, otherwise]);
            self.code.block = otherwise;
        }
        Ok(())
    }

    fn equals_any(&mut self, value: Value, literals: &[u64]) -> Value {
        let tests =
            self.code.map(literals.len(), |code, index| code.icmp_imm(IntCond::Eq, value, literals[index]));
        self.code.reduce(Ir::Or, tests)
    }

    /// At the end of a block: the offset at which reading goes on, or `None` at the shader's end.
    pub(super) fn advance(&mut self) -> Result<Option<u32>> {
        let walk = &mut self.frame.walk;
        let Some(graph) = walk.graph.clone() else { return self.end_function() };
        for (position, &block) in graph.cfg.order().iter().enumerate().skip(walk.position + 1) {
            if walk.arrivals[block].is_empty() {
                continue;
            }
            while walk.open_loops.pop_if(|&mut (_, latch)| latch < position).is_some() {}
            let last_source = graph.cfg.predecessors(block).last().map(|&from| graph.cfg.position(from));
            let latch = last_source.filter(|&source| source >= position);
            walk.open_loops.extend(latch.map(|latch| (position, latch)));
            walk.position = position;
            (self.home, self.code.block) = (walk.blocks.start + block.as_u32() - 1, block);
            let is_join = latch.is_some() || walk.arrivals[block].len() > 1;
            return self.define_phis(is_join).map(Some);
        }
        walk.open_loops.clear();
        self.code.block = node(&walk.blocks, walk.blocks.end);
        std::mem::take(&mut walk.joins).into_iter().try_for_each(|join| self.pass_phi_inputs(join))?;
        self.end_function()
    }

    /// Gives the offset after the phis of the current block.
    fn define_phis(&mut self, is_join: bool) -> Result<u32> {
        let mut offset = self.enter_block();
        while let Some(phi) = self.next_phi(&mut offset)? {
            let ty = self.type_of(phi.word(0)?)?;
            let value = match is_join {
                true => self.undef(ty).map(|shape| self.code.add_params(self.code.block, shape))?,
                false => self.phi_inputs(phi)?[0],
            };
            self.define(phi.word(1)?, ty, value)?;
        }
        if !self.code.func[self.code.block].params.is_empty() {
            self.frame.walk.joins.push(self.home);
        }
        Ok(offset)
    }

    fn pass_phi_inputs(&mut self, join: u32) -> Result<()> {
        let (block, mut offset) =
            (node(&self.frame.walk.blocks, join), self.survey.blocks[join as usize].start);
        let mut lists = vec![Scalars::new(); self.frame.walk.arrivals[block].len()];
        self.home = join;
        while let Some(phi) = self.next_phi(&mut offset)? {
            for (list, input) in lists.iter_mut().zip(self.phi_inputs(phi)?) {
                list.extend_from_slice(self.code.get(input));
            }
        }
        for (&(_, from), list) in self.frame.walk.arrivals[block].iter().zip(lists) {
            let args = self.code.func.new_list(&list);
            let edges = self.code.func[from].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.block == block).for_each(|edge| edge.args = args);
        }
        Ok(())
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

    /// The phi's value on each edge to its block, each looked up at the end of the block that it comes from.
    fn phi_inputs(&mut self, phi: Instruction) -> Result<SmallVec<[Run; 4]>> {
        let (home, current, blocks) = (self.home, self.code.block, self.frame.walk.blocks.clone());
        let shape = self.type_of(phi.word(0)?).and_then(|ty| self.undef(ty))?;
        let pair = |index| Result::Ok((self.label(phi.word(index + 1)?, &blocks)?, phi.word(index)?));
        let mut pairs = SmallVec::<[_; 4]>::new();
        (2..phi.len()).step_by(2).try_for_each(|index| pair(index).map(|pair| pairs.push(pair)))?;
        pairs.sort_unstable();
        self.work += phi.len();
        let mut inputs = SmallVec::new();
        for (source, _) in self.frame.walk.arrivals[node(&blocks, home)].clone() {
            let Ok(index) = pairs.binary_search_by_key(&source, |pair| pair.0) else {
                return invalid("it lacks a predecessor's value");
            };
            (self.home, self.offset) = (source, self.survey.blocks[source as usize].terminator);
            self.code.block = node(&blocks, source);
            let input = self.operand(pairs[index].1);
            (self.home, self.offset, self.code.block) = (home, phi.offset, current);
            let input = input?.run;
            require(self.code.same_types(shape, input), "one of its values has another type")?;
            inputs.push(input);
            self.work += input.len();
            self.settle()?;
        }
        Ok(inputs)
    }
}
