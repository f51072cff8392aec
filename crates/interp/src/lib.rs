//! Internal to Wavesmith: the reference meaning of the IR, lane by lane. No stability is promised.
//!
//! It shares no code with the optimiser, the backend or the emulator, so that it can judge them. Where the IR
//! allows more than one result, a [`Scalar`] records which, and a comparison ignores exactly that freedom.
//! A program whose behaviour hangs on such a result, through a branch or an address, is an [`Error`].

mod error;
mod launch;
mod memory;
mod pure;
mod resource;
mod scalar;
mod schedule;
mod wave;

pub use error::{Error, Fault};
pub use launch::{Argument, Dispatch, Exported, Machine, Options, WaveLaunch, WaveOutput};
pub use memory::{Memory, Mismatch};
pub use pure::evaluate;
pub use resource::{Buffer, Image, Resources};
pub use scalar::{Scalar, Tolerance};
