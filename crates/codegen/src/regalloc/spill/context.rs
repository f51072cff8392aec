//! What the steps of spilling share.

use cranelift_entity::SecondaryMap;

use super::loops::Loops;
use crate::analysis::graph::Graph;
use crate::mir::{Arg, Value};
use crate::regalloc::bank::Bank;
use crate::regalloc::liveness::Liveness;

/// What is known and decided about one value.
#[derive(Clone, Copy, Default)]
pub(super) struct Decision {
    pub constant: Option<u32>,
    pub is_cut: bool,
    /// A parameter that arrives in its slot.
    pub is_passed_in_slot: bool,
    pub slot: Option<Slot>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Slot {
    /// In the bank's own area.
    Own(u32),
    Agpr(u8),
}

impl Slot {
    pub fn operand(self, bank: Bank) -> Arg {
        match self {
            Slot::Own(index) => bank.slot(index),
            Slot::Agpr(number) => Bank::Accumulator.slot(number.into()),
        }
    }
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
