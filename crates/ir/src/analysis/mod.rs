//! Analyses of a graph of blocks. They serve the machine IR too. And the graph of calls.

mod calls;
mod cfg;
mod dominators;
mod groups;
mod loops;

pub use calls::{CallGraph, CallNode, Component, components};
pub use cfg::Cfg;
pub use dominators::Dominators;
pub use groups::Groups;
pub use loops::{Loop, LoopData, Loops};
