//! Internal to Wavesmith: runs code objects on the CPU, strictly.
//!
//! The emulator judges the compiler, so the two share only the tables of `isa-defs` and the object reader.
//! Whatever hardware could get wrong is an [`Error`] that names the instruction: see [`Fault`].
//!
//! Make a [`Device`], [`load`](Device::load) an object into it, fill its [`Memory`], and launch.

mod alu;
mod check;
mod column;
mod decode;
mod device;
pub mod draw;
mod error;
mod exec;
mod host;
mod launch;
mod memory;
mod options;
mod output;
mod rays;
mod registers;
pub mod resource;
mod timing;
mod wave;
mod word;

pub use column::MAX_LANES;
pub use device::{Device, Program, check_hazards};
pub use error::{Error, Fault, Register, Sink, Site, Space, StaleRead, Staleness, Trap};
pub use host::Console;
pub use launch::kernel::{Argument, Dispatch};
pub use launch::pixel_inputs::{PIXEL_INPUT_VGPRS, PixelInput};
pub use launch::single_wave::{Primitive, Sgpr, Vgprs, WaveLaunch, WaveResult};
pub use memory::Memory;
pub use options::{Approximation, Options, Statistics, Step, Synchronization, UndefinedValues, WaveOrder};
pub use output::{Export, Message};
pub use word::Word;
