//! The rules about time that hardware leaves to the compiler: waits, hazards and the memory model.
//!
//! Instructions take effect at once in the emulator. These checkers follow each wave's executed stream
//! and fault wherever hardware could have seen something else.

pub(crate) mod counters;
pub(crate) mod effects;
pub(crate) mod hazards;
pub(crate) mod queue;
pub(crate) mod rings;
pub(crate) mod visibility;
