//! Starting waves as the hardware and its drivers do.

mod compute;
mod dispatch;
mod group;
mod group_size;
pub(crate) mod kernel;
pub(crate) mod pal;
pub(crate) mod pixel_inputs;
mod residents;
pub(crate) mod runner;
mod scratch;
pub(crate) mod shader;
pub(crate) mod single_wave;
mod turns;
