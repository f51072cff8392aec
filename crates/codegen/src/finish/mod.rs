//! Everything after register allocation: from a [`Program`] in long encodings to finished words.

mod alu_delays;
mod clauses;
mod dataflow;
mod dual_issue;
mod emit;
mod flow;
mod footprint;
pub mod hazards;
mod islands;
mod scalar;
mod shrink;
#[cfg(test)]
mod testing;
mod waits;

use crate::Result;
use crate::mir::program::{Instruction, Program};
use wavesmith_elf::DataReference;
use wavesmith_ir::SourceLoc;
use wavesmith_isa::Target;

/// One function's machine code.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub words: Vec<u32>,
    /// `data` is the index of a global.
    pub references: Vec<DataReference>,
    /// A dual-issue pair counts once.
    pub instructions: u32,
    /// Where each instruction comes from, in order.
    pub locs: Vec<SourceLoc>,
}

/// The memory that the passes reuse from one function to the next.
#[derive(Default)]
pub struct Finisher {
    flow: flow::Scratch,
    scalar: scalar::Scratch,
    editor: dataflow::Editor,
    /// A block is rebuilt here and swapped in, rather than shifted for each insertion.
    spare: Vec<Instruction>,
}

type Pass = fn(&mut Finisher, &mut Program, Target);

const PASSES: [(&str, Pass); 9] = [
    // Joins the blocks that mask operations are spread over.
    ("simplify-flow", |finisher, program, target| flow::run(&mut finisher.flow, program, target)),
    ("scalar-peepholes", |finisher, program, target| scalar::run(&mut finisher.scalar, program, target)),
    // Again, for the blocks that have just become empty or cheap.
    ("simplify-flow", |finisher, program, target| flow::run(&mut finisher.flow, program, target)),
    ("shrink", |_, program, target| shrink::run(program, target)),
    ("waits", |finisher, program, target| waits::run(&mut finisher.editor, program, target)),
    // After the waits, so that no instruction moves above its wait; before hazards, which count instructions.
    ("dual-issue", |_, program, target| dual_issue::run(program, target)),
    // Nothing may be moved or removed from here on.
    ("hazards", |finisher, program, target| hazards::run(&mut finisher.editor, program, target)),
    ("alu-delays", |finisher, program, target| alu_delays::run(&mut finisher.spare, program, target)),
    // Last, since nothing may be put inside a clause.
    ("clauses", |finisher, program, target| clauses::run(&mut finisher.spare, program, target)),
];

pub(crate) fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.into_iter().map(|pass| pass.0)
}

impl Finisher {
    /// Runs the passes, shows each result to `after_pass`, and encodes. No further register is used, but
    /// branches of any length are reached.
    pub fn run(
        &mut self,
        mut program: Program,
        target: Target,
        after_pass: &mut dyn FnMut(&'static str, &Program) -> Result<()>,
    ) -> Result<Code> {
        for (name, pass) in PASSES {
            pass(self, &mut program, target);
            after_pass(name, &program)?;
        }
        emit::run(&mut program, target)
    }
}
