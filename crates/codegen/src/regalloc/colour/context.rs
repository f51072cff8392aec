//! What every step of colouring reads.

use crate::mir::Function;
use crate::regalloc::bank::Bank;
use crate::regalloc::graph::Graph;
use crate::regalloc::liveness::Liveness;

/// One bank of a function, once it is spilled.
#[derive(Clone, Copy)]
pub(in crate::regalloc) struct Context<'a> {
    pub func: &'a Function,
    pub bank: Bank,
    pub graph: &'a Graph,
    pub liveness: &'a Liveness,
    /// Registers that no value may have.
    pub reserved: &'a [u16],
    pub verify: bool,
}
