//! What the steps of spilling share.

use cranelift_entity::SecondaryMap;

use super::loops::Loops;
use crate::analysis::graph::Graph;
use crate::mir::Value;
use crate::regalloc::bank::Bank;
use crate::regalloc::liveness::Liveness;

/// What is known and decided about one value.
#[derive(Clone, Copy, Default)]
pub(super) struct Decision {
    pub constant: Option<u32>,
    pub is_cut: bool,
    /// A parameter that arrives in its slot.
    pub is_passed_in_slot: bool,
    pub slot: Option<u32>,
}

pub(super) type Decisions = SecondaryMap<Value, Decision>;

/// The analyses that all steps share.
pub(super) struct Context<'a> {
    pub bank: Bank,
    pub graph: &'a Graph,
    pub liveness: &'a Liveness,
    pub loops: Loops,
    /// The most values that may be live at once. With 0, every use gets a reload of its own.
    pub room: u32,
}
