//! Internal to Wavesmith: from SSA to machine code. No stability is promised.

mod error;
pub mod finish;
pub mod mir;
pub mod program;
mod regalloc;

pub use error::{Error, Result};

/// Choices that the caller makes for one compile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub max_vgprs: Option<u32>,
    /// Ordinary SGPRs: VCC and the other special ones come on top.
    pub max_sgprs: Option<u32>,
    /// Checks each pass's result, the register allocation included.
    pub verify: bool,
}
