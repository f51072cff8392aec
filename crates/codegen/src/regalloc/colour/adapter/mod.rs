//! Shows a bank to regalloc2.

mod chains;
mod ion;
mod singles;
mod tuples;

pub(super) use ion::Ion;
pub(super) use singles::Singles;
pub(super) use tuples::Tuples;
