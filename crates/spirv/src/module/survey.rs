//! One walk over all functions, before any is translated: where their blocks are, and how variables are used.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use spirv::{FunctionControl, GlslStd450Op, Op};
use wavesmith_ir::analysis::{Cfg, Dominators, Groups};
use wavesmith_ir::{Block, reset};

use super::ids::{Def, MODULE_SCOPE};
use super::ignored;
use super::types::TypeId;
use crate::binary::{Instruction, skip_function};
use crate::error::{Result, invalid, known_bits, require};
use crate::reader::Reader;

#[derive(Clone, Copy, Debug)]
pub struct SourceBlock {
    /// The offset of the instruction after its label.
    pub start: u32,
    pub terminator: u32,
    /// The instruction with which it ends the invocation, if it does nothing else.
    pub only_ends: Option<Op>,
}

#[derive(Clone, Debug)]
pub struct SourceFunction {
    /// The offset of its `OpFunction`.
    pub offset: u32,
    pub blocks: Range<u32>,
    /// The index in `Survey::usages` of its first parameter; the others follow.
    first_parameter: u32,
    parameters: u32,
    pub returns: u32,
    pub has_loops: bool,
    /// It is being read, or waits at a call.
    pub is_active: bool,
    graph: Option<Rc<Graph>>,
}

/// The control flow of one function. Its blocks lie between an entry and an exit to which all returns lead.
#[derive(Debug)]
pub struct Graph {
    pub cfg: Cfg,
    pub dominators: Dominators,
}

/// The number of one of a function's `blocks` in its `Graph`. Their end stands for the exit.
pub fn node(blocks: &Range<u32>, block: u32) -> Block {
    Block::from_u32(block - blocks.start + 1)
}

/// What happens to a variable, or to whatever a parameter points to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub is_written: bool,
    /// The id that all stores store, if they write the whole variable and no callee does; else 0.
    pub stored: u32,
    /// An index into it is not a constant.
    pub is_indexed: bool,
    variable: u32,
}

#[derive(Default)]
pub struct Survey {
    pub blocks: Vec<SourceBlock>,
    pub functions: Vec<SourceFunction>,
    /// The first takes the uses of pointers that lead to no known variable.
    pub usages: Vec<Usage>,
    /// For each pointer that a call passes: its usage, the callee's id and the parameter's position.
    arguments: Vec<(u32, u32, u32)>,
    /// The ids of the semantics that an `OpMemoryBarrier` has, until the first barrier folds them into the next field.
    pub fence_semantics: Vec<u32>,
    pub has_global_fence: bool,
}

impl Survey {
    pub fn reset(&mut self) {
        let Survey { blocks, functions, usages, arguments, fence_semantics, has_global_fence } = self;
        blocks.clear();
        functions.clear();
        reset(usages, 1, Usage::default());
        arguments.clear();
        fence_semantics.clear();
        *has_global_fence = false;
    }
}

pub fn is_terminator(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Branch
            | BranchConditional
            | Switch
            | Return
            | ReturnValue
            | Kill
            | TerminateInvocation
            | Unreachable
            | EmitMeshTasksEXT
            | IgnoreIntersectionKHR
            | TerminateRayKHR
    )
}

impl Reader<'_> {
    pub fn survey_functions(&mut self, mut offset: u32) -> Result<()> {
        while (offset as usize) < self.words.len() {
            let inst = self.fetch(offset)?;
            offset = match inst.op {
                Op::Function => match self.survey_function(inst) {
                    Ok(end) => end,
                    Err(cause) => {
                        self.postpone(inst.word(1)?, cause)?;
                        skip_function(self.words, offset)?
                    }
                },
                _ if self.has_no_effect(inst) => inst.end(),
                _ => return invalid("it stands between functions"),
            };
        }
        self.pass_usages_to_callers();
        Ok(())
    }

    /// Gives the offset after the function.
    fn survey_function(&mut self, header: Instruction) -> Result<u32> {
        let index = self.survey.functions.len() as u32;
        self.bind(header.word(1)?, self.type_of(header.word(0)?)?, Def::Function(index))?;
        known_bits!(FunctionControl, header.word(2)?, ignored::FUNCTION_CONTROL)?;
        let first_block = self.survey.blocks.len() as u32;
        let mut function = SourceFunction {
            offset: header.offset,
            blocks: first_block..first_block,
            first_parameter: self.survey.usages.len() as u32,
            parameters: 0,
            returns: 0,
            has_loops: false,
            is_active: false,
            graph: None,
        };
        let mut offset = header.end();
        loop {
            let inst = self.fetch(offset)?;
            offset = inst.end();
            match inst.op {
                Op::FunctionParameter if function.blocks.is_empty() => {
                    function.parameters += 1;
                    self.survey_variable(inst)?;
                }
                Op::Label => {
                    self.bind(inst.word(0)?, TypeId::VOID, Def::Label(function.blocks.end))?;
                    function.blocks.end += 1;
                    offset = self.survey_block(offset, &mut function)?;
                }
                Op::FunctionEnd => break,
                _ if self.has_no_effect(inst) => {}
                _ => return invalid("it stands outside a block"),
            }
        }
        self.survey.functions.push(function);
        Ok(offset)
    }

    /// Gives the offset after the block.
    fn survey_block(&mut self, start: u32, function: &mut SourceFunction) -> Result<u32> {
        let (mut offset, mut is_empty) = (start, true);
        loop {
            self.offset = offset;
            let inst = Instruction::at(self.words, offset)?;
            match inst.op {
                Op::MemoryBarrier => self.survey.fence_semantics.push(inst.word(1)?),
                Op::Variable => self.survey_variable(inst)?,
                Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject => {
                    self.survey_derived_pointer(inst)?;
                }
                Op::Store => self.survey_store(inst.word(0)?, inst.word(1)?),
                Op::CopyMemory | Op::CopyMemorySized => self.survey_store(inst.word(0)?, 0),
                Op::ExtInst
                    if [GlslStd450Op::Modf as u32, GlslStd450Op::Frexp as u32].contains(&inst.word(3)?) =>
                {
                    self.survey_store(inst.optional(5).unwrap_or(0), 0);
                }
                Op::FunctionCall => {
                    let callee = inst.word(2)?;
                    let arguments =
                        inst.rest(3).zip(0..).map(|(id, at)| (self.ids.get(id).usage, callee, at));
                    self.survey.arguments.extend(arguments.filter(|argument| argument.0 != 0));
                }
                Op::LoopMerge => function.has_loops = true,
                Op::Label | Op::Function | Op::FunctionEnd => {
                    return invalid("the block before it has no end");
                }
                op if is_terminator(op) => {
                    function.returns += u32::from(matches!(op, Op::Return | Op::ReturnValue));
                    let only_ends =
                        (is_empty && matches!(op, Op::Kill | Op::TerminateInvocation)).then_some(op);
                    self.survey.blocks.push(SourceBlock { start, terminator: offset, only_ends });
                    return Ok(inst.end());
                }
                _ => {}
            }
            is_empty = is_empty && self.has_no_effect(inst);
            offset = inst.end();
        }
    }

    pub(super) fn survey_variable(&mut self, inst: Instruction) -> Result<()> {
        let variable = inst.word(1)?;
        self.ids.entry(variable)?.usage = self.survey.usages.len() as u32;
        self.survey.usages.push(Usage { variable, ..Usage::default() });
        Ok(())
    }

    fn survey_derived_pointer(&mut self, inst: Instruction) -> Result<()> {
        let usage = self.ids.get(inst.word(2)?).usage;
        if usage != 0 {
            // Only constants have a value yet.
            let is_indexed = inst.rest(3).any(|index| !matches!(self.ids.get(index).def, Def::Value(_)));
            self.survey.usages[usage as usize].is_indexed |= is_indexed;
            self.ids.entry(inst.word(1)?)?.usage = usage;
        }
        Ok(())
    }

    fn survey_store(&mut self, pointer: u32, value: u32) {
        let usage = &mut self.survey.usages[self.ids.get(pointer).usage as usize];
        let is_same = usage.variable == pointer && (!usage.is_written || usage.stored == value);
        usage.stored = if is_same { value } else { 0 };
        usage.is_written = true;
    }

    /// What a callee does to a parameter, it does to the arguments. Each usage changes at most twice.
    fn pass_usages_to_callers(&mut self) {
        let Survey { functions, usages, arguments, .. } = &mut self.survey;
        let links: Vec<(Block, u32)> = (arguments.iter())
            .filter_map(|&(argument, callee, position)| {
                let Def::Function(callee) = self.ids.get(callee).def else { return None };
                let callee = &functions[callee as usize];
                let parameter = Block::new((callee.first_parameter + position) as usize);
                (position < callee.parameters).then_some((parameter, argument))
            })
            .collect();
        if links.is_empty() {
            return;
        }
        let passed_as = Groups::new(usages.len(), &links);
        let mut changed: Vec<usize> = (0..usages.len()).collect();
        while let Some(parameter) = changed.pop() {
            let Usage { is_written, is_indexed, .. } = usages[parameter];
            for &argument in &passed_as[Block::new(parameter)] {
                let usage = &mut usages[argument as usize];
                let before = (usage.is_written, usage.is_indexed);
                usage.is_indexed |= is_indexed;
                if is_written {
                    (usage.is_written, usage.stored) = (true, 0);
                }
                if before != (usage.is_written, usage.is_indexed) {
                    changed.push(argument as usize);
                }
            }
        }
    }

    /// The block that `id` labels, which must be one of `blocks`.
    pub fn label(&self, id: u32, blocks: &Range<u32>) -> Result<u32> {
        match self.ids.get(id).def {
            Def::Label(block) if blocks.contains(&block) => Ok(block),
            _ => invalid(format_args!("%{id} is not a block of this function")),
        }
    }

    /// Whether the literals of an `OpSwitch` take two words. The selector may not have been translated yet.
    pub fn has_wide_cases(&self, inst: Instruction) -> bool {
        let is_label =
            |index| inst.optional(index).is_some_and(|id| matches!(self.ids.get(id).def, Def::Label(_)));
        !(inst.len().is_multiple_of(2) && (3..inst.len()).step_by(2).all(is_label))
    }

    /// The control flow of a function, which is worked out when it is first called.
    pub fn graph(&mut self, function: usize) -> Result<Rc<Graph>> {
        if let Some(graph) = &self.survey.functions[function].graph {
            return Ok(graph.clone());
        }
        let (blocks, call) = (self.survey.functions[function].blocks.clone(), self.offset);
        let local = |block| node(&blocks, block);
        let mut edges = Vec::with_capacity(2 * blocks.len());
        edges.push((Block::new(0), local(blocks.start)));
        for block in blocks.clone() {
            let inst = self.fetch(self.survey.blocks[block as usize].terminator)?;
            let (targets, step) = match inst.op {
                Op::Branch => (0..1, 1),
                Op::BranchConditional => (1..3, 1),
                Op::Switch => (1..inst.len(), 2 + usize::from(self.has_wide_cases(inst))),
                Op::Return | Op::ReturnValue => {
                    edges.push((local(block), local(blocks.end)));
                    continue;
                }
                _ => continue,
            };
            for index in targets.step_by(step) {
                let target = self.label(inst.word(index)?, &blocks)?;
                require(target != blocks.start, "it branches to the function's first block")?;
                edges.push((local(block), local(target)));
            }
        }
        self.fetch(self.survey.functions[function].offset)?;
        let successors = Groups::new(blocks.len() + 2, &edges);
        let cfg = Cfg::new(blocks.len() + 2, |block| successors[block].iter().copied());
        let dominators = Dominators::of(&cfg);
        require(dominators.is_reducible(&cfg), "its control flow is not structured: a loop has two entries")?;
        self.fetch(call)?;
        let graph = Rc::new(Graph { cfg, dominators });
        self.survey.functions[function].graph = Some(graph.clone());
        Ok(graph)
    }

    /// Whether `id` is a constant or an undefined value that is declared outside functions.
    pub fn is_module_value(&self, id: u32) -> bool {
        let entry = self.ids.get(id);
        entry.home == MODULE_SCOPE && matches!(entry.def, Def::Value(_) | Def::Null)
    }
}
