//! Code on physical registers: what allocation hands to the last passes.
//!
//! Instructions are in their long encodings, with no waits but those that fences ask for. Blocks form the
//! wave CFG and stand in layout order; many are empty.

use cranelift_entity::{EntityRef, PrimaryMap};
use std::fmt;
use wavesmith_ir::{Block, SourceLoc};
use wavesmith_isa::{Inst, Opcode, Target};

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub blocks: PrimaryMap<Block, BlockData>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Vec<Instruction>,
    pub exit: Exit,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub inst: Inst,
    pub loc: SourceLoc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump(Block),
    /// `opcode` is an `s_cbranch`. One on `execz` only saves time and guards what needs a lane: it may be dropped
    /// if the code that it skips has no loop and is harmless without lanes.
    Branch {
        opcode: Opcode,
        taken: Block,
        otherwise: Block,
    },
    /// `s_endpgm`.
    #[default]
    End,
    /// Runs on past the last instruction, into an epilog that reads the returned registers.
    Epilog,
}

impl Exit {
    /// The blocks that it can lead to.
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let successors = match self {
            Exit::Jump(next) => [Some(next), None],
            Exit::Branch { taken, otherwise, .. } => [Some(taken), Some(otherwise)],
            Exit::End | Exit::Epilog => [None, None],
        };
        successors.into_iter().flatten()
    }

    /// The same exit to other blocks.
    pub fn map(self, mut redirect: impl FnMut(Block) -> Block) -> Exit {
        match self {
            Exit::Jump(next) => Exit::Jump(redirect(next)),
            Exit::Branch { opcode, taken, otherwise } => {
                Exit::Branch { opcode, taken: redirect(taken), otherwise: redirect(otherwise) }
            }
            Exit::End | Exit::Epilog => self,
        }
    }
}

impl Program {
    /// The instructions that the exit of `block` takes in this layout, each with its destination.
    pub fn exit_instructions(&self, block: Block) -> impl Iterator<Item = (Opcode, Option<Block>)> + use<> {
        let next = Block::new(block.index() + 1);
        let go_to = |to: Block| match &self.blocks[to] {
            _ if to == next => None,
            BlockData { insts, exit: Exit::End } if insts.is_empty() => Some((Opcode::SEndpgm, None)),
            _ => Some((Opcode::SBranch, Some(to))),
        };
        let instructions = match self.blocks[block].exit {
            Exit::Jump(to) => [go_to(to), None],
            Exit::Branch { opcode, taken, otherwise } => match opcode.opposite_branch() {
                Some(opposite) if taken == next => [Some((opposite, Some(otherwise))), None],
                _ => [Some((opcode, Some(taken))), go_to(otherwise)],
            },
            Exit::End => [Some((Opcode::SEndpgm, None)), None],
            Exit::Epilog => [None, None],
        };
        instructions.into_iter().flatten()
    }

    /// The blocks as assembly, with each half of a dual-issue pair on a line of its own.
    pub fn display(&self, target: Target) -> impl fmt::Display + '_ {
        fmt::from_fn(move |f| {
            for (block, data) in &self.blocks {
                writeln!(f, "block{}:", block.index())?;
                for instruction in &data.insts {
                    writeln!(f, "    {}", instruction.inst.display(target))?;
                }
                for (opcode, destination) in self.exit_instructions(block) {
                    match destination {
                        Some(to) => writeln!(f, "    {} block{}", opcode.name(), to.index())?,
                        None => writeln!(f, "    {}", opcode.name())?,
                    }
                }
            }
            Ok(())
        })
    }
}
