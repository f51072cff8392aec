//! Lets the emulator play the GPU for Mesa's RADV.
//!
//! Preloaded in front of Mesa's amdgpu drm-shim, this library takes each submit and runs its PM4 packets at once, on
//! the driver's own memory. `WAVESMITH_GPU` names the processor. A packet or a register value that is not modelled
//! ends the process with `error: MESSAGE` and status 3, as does a fault of a shader.
//!
//! Images are neither tiled nor compressed, so a program must turn compression off and must not look at their bytes.

mod addresses;
mod contract;
mod launches;
mod mesh;
mod packet;
mod preload;
mod processor;
mod queues;
mod state;
mod targets;
#[cfg(test)]
mod tests;
mod transfers;
