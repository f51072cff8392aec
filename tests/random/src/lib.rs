//! Random programs for Wavesmith.
//!
//! [`generate`] writes a program from a seed. A [`Checker`] runs it on the reference interpreter and, compiled,
//! on the emulator, and compares what they leave. The compiler gets it as IR or as SPIR-V.
//! [`shrink`] makes a failing program small, and a [`Case`]
//! prints as IR text that holds all that is needed to run it again. A [`PipelineCase`] is a whole graphics pipeline,
//! which is held against a model of its own.

mod campaign;
mod case;
mod check;
mod data;
mod emulate;
mod features;
mod generate;
mod layout;
mod pipeline;
mod program;
mod reference;
mod shapes;
mod shrink;
mod spirv;
mod written;

pub use campaign::{Campaign, Report};
pub use case::{Case, Format, Optimization, Setup};
pub use check::{Checker, Compiled, Failure, Outcome, Subject};
pub use data::float_bits;
pub use features::Features;
pub use generate::{Generated, generate};
pub use pipeline::PipelineCase;
pub use program::Program;
pub use shapes::Shape;
pub use shrink::shrink;
pub use written::kernel;
