//! Analyses of a graph of blocks. They serve the machine IR too.

mod cfg;
mod dominators;
mod groups;
mod loops;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use groups::Groups;
pub use loops::{Loop, LoopData, Loops};
