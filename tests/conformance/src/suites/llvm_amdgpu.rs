//! LLVM's own tests of its AMDGPU backend. They have no expected results: each file must compile
//! to something that LLVM's tools accept, or be refused by name.

use anyhow::{Context as _, Result};
use wavesmith::Input;
use wavesmith_isa::{Generation, Processor, Target, WaveSize};
use wavesmith_test_support::Programs;

use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::manifest::Row;
use crate::{compile, encoding};

pub const FOLDER: &str = "llvm-amdgpu";
pub const WIDE: &str = "llvm-wide";

/// The parts of each set. The first is the one that we aim to compile.
const IN_SCOPE: &str = "files that llc compiles";
const OTHER_STAGES: &str = "files for stages that we or the processor lack";
const NOT_FOR_LLC: &str = "files that llc does not compile, or was not tried on";

const CONVENTIONS: [&str; 8] = ["kernel", "cs", "ps", "vs", "gs", "hs", "ls", "es"];
const LACKING: [&str; 2] = ["cs_chain", "cs_chain_preserve"];

pub fn run(context: &Context) -> Result<Vec<Case>> {
    run_set(context, FOLDER, |row, processor| {
        let verdict = llc_verdict(row, processor)?;
        Ok((["yes", "wave64"].contains(&verdict), verdict == "wave64"))
    })
}

/// Tests of calls, inline assembly, matrices, rays and debug information.
pub fn run_wide(context: &Context) -> Result<Vec<Case>> {
    run_set(context, WIDE, |row, processor| {
        let mut tried = row.column("processors")?.split(',').filter_map(|name| name.parse::<Target>().ok());
        Ok((
            tried.any(|other| other.processor().architecture() == processor.processor().architecture()),
            row.column("wave")? == "64",
        ))
    })
}

/// `of_llc` tells whether llc compiles a file, and whether it needs wave64 for that.
fn run_set(
    context: &Context,
    folder: &str,
    of_llc: fn(&Row, Target) -> Result<(bool, bool)>,
) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    context.for_each_file(folder, |row, processor| {
        let (mut part, mut is_foreign) = (IN_SCOPE, false);
        let outcome = Outcome::of(|| {
            let (text, (compiles, wave64)) = (row.contents()?, of_llc(row, processor)?);
            let defines =
                |conventions| defined_in(&String::from_utf8_lossy(&text), conventions).next().is_some();
            is_foreign = [(Programs::Kernels, &CONVENTIONS[..1]), (Programs::Shaders, &CONVENTIONS[1..])]
                .into_iter()
                .any(|(programs, conventions)| !programs.run_on(processor) && defines(conventions));
            if !compiles {
                part = NOT_FOR_LLC;
            } else if is_foreign || defines(&LACKING) {
                part = OTHER_STAGES;
            }
            check(context, row, &text, processor, wave64)
        });
        vec![Case { part: Some(part.to_owned()), is_foreign, ..Case::new(row.file(), processor, outcome) }]
    })
}

/// A file that names its own wave size gets that one.
pub(super) fn in_wave_size(bytes: &[u8], target: Target, wave64: bool) -> Result<Target> {
    let text = String::from_utf8_lossy(bytes);
    let is_wide = wave64 || text.contains("+wavefrontsize64") && !text.contains("+wavefrontsize32");
    Ok(if is_wide { target.with_wave_size(WaveSize::Wave64)? } else { target })
}

/// If the file is refused, each entry point is tried alone and
/// the message counts the refused ones, so that one of them does not hide the rest.
fn check(context: &Context, row: &Row, bytes: &[u8], target: Target, wave64: bool) -> Result<Outcome> {
    let text = String::from_utf8_lossy(bytes);
    let target = in_wave_size(bytes, target, wave64)?;
    let compile = |entry: Option<&str>| {
        let mut options = compile::options();
        options.entry = entry.map(String::from);
        // As llc does, it compiles every function, and leaves undefined symbols to a linker.
        (options.export_functions, options.allow_undefined) = (entry.is_none(), true);
        let output = compile::compile(context, row.file(), Input::LlvmIr(bytes), target, &options)?;
        anyhow::Ok(output.err().unwrap_or(Outcome::Passed))
    };
    let entries: Vec<_> = defined_in(&text, &CONVENTIONS).collect();
    match compile(None)? {
        Outcome::Unsupported(reason) if entries.len() > 1 => {
            let mut refused = 0;
            for &entry in &entries {
                let outcome = compile(Some(entry)).with_context(|| format!("`{entry}` alone"))?;
                refused += usize::from(outcome != Outcome::Passed);
            }
            Ok(Outcome::Unsupported(format!("{refused} of {} entry points: {reason}", entries.len())))
        }
        outcome => Ok(outcome),
    }
}

/// The functions of these conventions.
fn defined_in<'a>(text: &'a str, conventions: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let is_entry =
        move |word: &str| word.strip_prefix("amdgpu_").is_some_and(|name| conventions.contains(&name));
    let definitions = text.lines().filter(|line| line.trim_start().starts_with("define "));
    let entries = definitions.filter(move |line| line.split_whitespace().any(is_entry));
    entries.filter_map(|line| Some(called_names(line).next()?.trim_matches('"')))
}

/// Whether llc compiles the file: `yes`, `no` or `wave64`. A generation without a column in the
/// manifest takes that of the nearest one.
pub(super) fn llc_verdict(row: &Row, target: Target) -> Result<&str> {
    let processor = match target.generation() {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => Processor::Gfx803,
        Generation::Gfx9 | Generation::Cdna1 | Generation::Cdna2 | Generation::Cdna3 => Processor::Gfx900,
        Generation::Gfx10 | Generation::Gfx10_3 => Processor::Gfx1030,
        Generation::Gfx11 => Processor::Gfx1100,
        Generation::Gfx12 => Processor::Gfx1201,
    };
    row.column(processor.name())
}

/// Each `name` in `@name(`.
fn called_names(line: &str) -> impl Iterator<Item = &str> {
    line.split('@').skip(1).filter_map(|rest| Some(rest.split_once('(')?.0.trim_end()))
}
