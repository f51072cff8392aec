//! The last passes: from machine instructions in long encodings to finished words. None takes a further register.

pub(crate) mod alu_delays;
pub(crate) mod clauses;
mod cost;
pub(crate) mod dataflow;
pub(crate) mod dual_issue;
pub(crate) mod emit;
pub(crate) mod flow;
mod footprint;
pub mod hazards;
mod islands;
pub(crate) mod m0_gaps;
pub(crate) mod preload;
pub(crate) mod scalar;
pub(crate) mod shrink;
#[cfg(test)]
mod testing;
pub(crate) mod waits;

use crate::mir::program::Instruction;
pub use cost::Cost;
use wavesmith_elf::Reference;
use wavesmith_ir::SourceLoc;

/// One function's machine code.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub words: Vec<u32>,
    /// `data` is the index of a global.
    pub references: Vec<Reference>,
    /// A dual-issue pair counts once.
    pub instructions: u32,
    pub cost: Cost,
    /// Where each instruction comes from, in order.
    pub locs: Vec<SourceLoc>,
}

/// The memory that the passes reuse from one function to the next.
#[derive(Default)]
pub(crate) struct Finisher {
    pub flow: flow::Scratch,
    pub scalar: scalar::Scratch,
    pub editor: dataflow::Editor,
    /// A block is rebuilt here and swapped in, rather than shifted for each insertion.
    pub spare: Vec<Instruction>,
}
