//! Analyses that more than one pass uses.

pub mod graph;
pub mod jump_pointers;
pub mod legality;
pub mod live_spans;
pub mod ranges;
pub mod variables;
