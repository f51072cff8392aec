//! Internal to Wavesmith: reads LLVM IR, as text or as bitcode, into the SSA IR. No stability is promised.
//!
//! One quick walk finds where each function, global and metadata node stands (`text`, `bitcode`). Only what an entry
//! point reaches is then read, an instruction at a time, into records that both formats share (`syntax`), and these
//! are type-checked and translated (`body`, `intrinsics`, `symbols`). Vectors, aggregates and integers of unusual
//! widths become scalars on the way (`lower`).
//!
//! Whatever is read is obeyed, or is on the list in `syntax::ignored`, or is refused by name.

mod bitcode;
mod body;
mod error;
mod intrinsics;
mod library;
mod lower;
mod symbols;
mod syntax;
mod text;
mod types;

use std::collections::BTreeSet;

use wavesmith_debug::SourceMap;
use wavesmith_ir::{Links, Module};

pub use bitcode::is_bitcode;
pub use error::{Error, ErrorKind, Warning};
pub use library::Parsed;

use symbols::{Context, Reach};
use syntax::outline::{Contents, Outline};

/// What to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Reads only this entry point, the kernels that the runtime launches itself, and what they call.
    pub entry: Option<&'a str>,
    /// Fills `Output::source_map`.
    pub source_lines: bool,
    /// Also reads all that another module can name. A module without entry points is always read so.
    pub export_functions: bool,
}

/// A module, and what its text says about the machine that it was written for.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The entry points in the order of the text, and the functions and globals that they reach. It is well
    /// formed, and each `SourceLoc` is a byte offset in the text.
    pub module: Module,
    /// Those that the triple names, and the `"target-cpu"` of each function that was read.
    pub processors: BTreeSet<String>,
    /// The wave size of the first entry point whose `"target-features"` name one.
    pub wave_size: Option<u32>,
    /// Whether the code was made for xnack on or off, if it says.
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
    /// That of the module's flag: 5 or 6.
    pub code_object_version: Option<u32>,
    /// For a linker. Only [`Parsed`] fills all of it.
    pub links: Links,
    pub warnings: Vec<Warning>,
    pub source_map: SourceMap,
}

/// Reads the bytes of a `.bc` or `.ll` file. The offsets of a text count in what `String::from_utf8_lossy` makes of it.
pub fn read(bytes: &[u8], options: &Options) -> Result<Output, Error> {
    read_outline(&Outline::of(&Contents::new(bytes))?, options, Reach::All)
}

/// For each offset in bitcode, the name of the function or variable that it belongs to, if any.
pub fn symbols_at(bitcode: &[u8], offsets: &[u32]) -> Vec<Option<String>> {
    let contents = Contents::new(bitcode);
    let outline = Outline::of(&contents).ok();
    offsets.iter().map(|&offset| Some(outline.as_ref()?.symbol_at(offset)?.to_string())).collect()
}

fn read_outline(outline: &Outline, options: &Options, reach: Reach) -> Result<Output, Error> {
    let mut context = Context::new(outline, options.source_lines, reach);
    context.read_settings()?;
    context.request_roots(options)?;
    context.finish()
}
