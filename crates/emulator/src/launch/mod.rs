//! Starting waves as the hardware and its drivers do.

mod compute;
pub(crate) mod kernel;
pub(crate) mod runner;
