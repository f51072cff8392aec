//! Internal to Wavesmith: the assembler. It reads what llc and we print, and writes a code object.
//!
//! One pass over the text fills the sections, since no instruction's size depends on a later symbol. A field whose
//! value is not known yet is left as a fixup. When the text ends, each fixup becomes a number or a relocation, and
//! `wavesmith-elf` does the linker's work. `wavesmith_isa::parse` reads the instructions and the expressions.

mod data;
mod directives;
mod expansion;
mod finish;
mod kernel;
mod lines;
mod sections;
mod statements;
mod symbols;
mod wave_size;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use wavesmith_elf::Note;
pub use wavesmith_isa::parse::{Error, ErrorKind};
use wavesmith_isa::parse::{Expression, Specifier};
use wavesmith_isa::{Os, Target, WaveSize};

use crate::sections::Sections;
use crate::symbols::{Id, Position, Symbols};

/// How often the text may be read again, to move branches off the one distance that an erratum forbids.
const MAX_PASSES: usize = 16;

type Result<T = ()> = std::result::Result<T, Error>;

/// What to assemble for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub target: Target,
    /// Otherwise the text's descriptors or metadata decide.
    pub wave_size_is_fixed: bool,
    /// Otherwise the text's directives decide.
    pub system: Option<Os>,
}

/// A code object, and what its author should know.
#[derive(Clone, Debug)]
pub struct Assembled {
    pub elf: Vec<u8>,
    /// Each with its place in the text, if it has one.
    pub warnings: Vec<(Option<usize>, String)>,
}

/// Assembles a whole file.
pub fn assemble(mut request: Request, text: &str) -> Result<Assembled> {
    if !request.wave_size_is_fixed
        && let Some(target) =
            wave_size::first_stated(text).and_then(|size| request.target.with_wave_size(size).ok())
    {
        request.target = target;
    }
    let (mut padded, wave_sizes) = (BTreeSet::new(), wave_size::of_functions(text));
    for _ in 0..MAX_PASSES {
        let mut assembler = Assembler::new(request, &padded, &wave_sizes);
        assembler.run(text, Origin::At(0), Some(".end"))?;
        let more = assembler.branches_to_pad();
        if more.is_empty() {
            return assembler.finish();
        }
        padded.extend(more);
    }
    Err(limit(0, format!("the branches still move after the limit of {MAX_PASSES} passes")))
}

fn limit(offset: usize, message: String) -> Error {
    Error::new(offset, message).of_kind(ErrorKind::Limit)
}

/// Where the text that is being read lies in the file.
#[derive(Clone, Copy)]
enum Origin {
    At(usize),
    /// It is made by the macro that is used here.
    Macro(usize),
}

impl Origin {
    fn place(self, offset: usize) -> usize {
        match self {
            Origin::At(start) => start + offset,
            Origin::Macro(site) => site,
        }
    }
}

/// The kinds of field that an expression fills.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    /// The distance in the branch with this number.
    Branch(usize),
    Literal,
    /// This many bytes.
    Data(usize),
}

struct Fixup {
    position: Position,
    field: Field,
    value: Expression<Id>,
    /// In the file.
    offset: usize,
}

impl Fixup {
    fn specifier_error(&self, specifier: Option<Specifier>) -> Error {
        let message = match specifier {
            Some(_) => "this kind of address does not fit here",
            None => "an address does not fit here",
        };
        Error::new(self.offset, message)
    }
}

struct Assembler<'p> {
    target: Target,
    system: Option<Os>,
    version: Option<u8>,
    symbols: Symbols,
    sections: Sections,
    fixups: Vec<Fixup>,
    kernels: Vec<kernel::Kernel>,
    /// The `.amdhsa_kernel` block that has not ended yet.
    open_kernel: Option<kernel::Kernel>,
    notes: Vec<(Note, Vec<u8>)>,
    /// The metadata's place in the file, and its text.
    metadata: Option<(usize, String)>,
    warnings: Vec<(Option<usize>, String)>,
    origin: Origin,
    expansion: expansion::State,
    lines: lines::State,
    branches: usize,
    /// The numbers of the branches that get an `s_nop` after them.
    padded: &'p BTreeSet<usize>,
    /// Of the functions of a pipeline whose stages differ in it.
    wave_sizes: &'p BTreeMap<&'p str, WaveSize>,
    words: Vec<u32>,
}

impl<'p> Assembler<'p> {
    fn new(
        request: Request,
        padded: &'p BTreeSet<usize>,
        wave_sizes: &'p BTreeMap<&'p str, WaveSize>,
    ) -> Self {
        Assembler {
            target: request.target,
            system: request.system,
            version: None,
            symbols: Symbols::new(request.target),
            sections: Sections::new(),
            fixups: Vec::new(),
            kernels: Vec::new(),
            open_kernel: None,
            notes: Vec::new(),
            metadata: None,
            warnings: Vec::new(),
            origin: Origin::At(0),
            expansion: expansion::State::default(),
            lines: lines::State::default(),
            branches: 0,
            padded,
            wave_sizes,
            words: Vec::new(),
        }
    }

    /// Says a thing once, however often it happens. `offset` is in the file.
    fn warn(&mut self, offset: Option<usize>, message: String) {
        const MAX_WARNINGS: usize = 20;
        if self.warnings.len() < MAX_WARNINGS && self.warnings.iter().all(|(_, said)| *said != message) {
            self.warnings.push((offset, message));
        }
    }
}
