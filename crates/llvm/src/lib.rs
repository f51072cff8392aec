//! Internal to Wavesmith: reads LLVM IR text into the SSA IR. No stability is promised.

mod error;
mod source_lines;

use wavesmith_ir::Module;

pub use error::{Error, ErrorKind, Warning};
pub use source_lines::{SourceLine, SourceLines};

/// What to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Reads only this entry point and what it calls. If there is no such entry point, the module is empty.
    pub entry: Option<&'a str>,
    /// Fills `Output::source_lines`.
    pub source_lines: bool,
}

/// A module, and what its text says about the machine that it was written for.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The entry points in the order of the text, and the functions and globals that they reach. It is well
    /// formed, and each `SourceLoc` is a byte offset in the text.
    pub module: Module,
    /// The `"target-cpu"` of the first entry point that has one.
    pub target_cpu: Option<String>,
    /// The wave size of the first entry point whose `"target-features"` name one.
    pub wave_size: Option<u32>,
    pub triple: Option<String>,
    pub warnings: Vec<Warning>,
    pub source_lines: SourceLines,
}

/// Reads the bytes of a `.ll` file.
pub fn read(_text: &[u8], _options: &Options) -> Result<Output, Error> {
    Err(Error::unsupported(0, "LLVM IR"))
}
