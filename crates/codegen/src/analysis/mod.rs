//! Analyses that more than one pass uses.

pub mod jump_pointers;
pub mod legality;
pub mod live_spans;
pub mod variables;
