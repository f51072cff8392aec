//! Starting waves as the hardware and its drivers do.

pub(crate) mod compute;
pub(crate) mod dispatch;
mod group;
mod group_size;
pub(crate) mod kernel;
pub(crate) mod pal;
pub(crate) mod pixel_inputs;
mod residents;
pub(crate) mod runner;
mod runtime;
mod scratch;
pub(crate) mod shader;
pub(crate) mod single_wave;
mod turns;

use wavesmith_isa::{Target, WaveSize};

use crate::Error;

/// `target` in the wave size of a launch.
fn target_in(target: Target, wave_size: WaveSize) -> Result<Target, Error> {
    target.with_wave_size(wave_size).map_err(|_| Error::Launch("this processor has no wave32".into()))
}
