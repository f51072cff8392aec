//! LLVM's own tests of its AMDGPU backend. They have no expected results: each file must compile
//! to something that LLVM's tools accept, or be refused by name.

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use wavesmith::Input;
use wavesmith_isa::{Generation, Processor, Target, WaveSize};

use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::manifest::Row;
use crate::{compile, encoding};

pub const FOLDER: &str = "llvm-amdgpu";
pub const WIDE: &str = "llvm-wide";

/// The files that we aim to compile have a share of their own.
const IN_SCOPE: &str = "kernels and compute, pixel or vertex shaders that llc compiles";
const OTHERS: &str = "other files";
const CONVENTIONS: [&str; 4] = ["kernel", "cs", "ps", "vs"];

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    context.for_each_file(FOLDER, |row, processor| {
        let mut in_scope = false;
        let outcome = Outcome::of(|| {
            let (text, verdict) = (row.contents()?, llc_verdict(row, processor)?);
            in_scope = ["yes", "wave64"].contains(&verdict)
                && row.column("conventions")?.split(',').all(|convention| CONVENTIONS.contains(&convention))
                && is_self_contained(&String::from_utf8_lossy(&text));
            check(context, row, &text, processor, verdict == "wave64")
        });
        let part = Some(if in_scope { IN_SCOPE } else { OTHERS }.to_owned());
        vec![Case { part, ..Case::new(row.file(), processor, outcome) }]
    })
}

/// Tests of calls, inline assembly, matrices, rays and debug information.
pub fn run_wide(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    context.for_each_file(WIDE, |row, processor| {
        let outcome =
            Outcome::of(|| check(context, row, &row.contents()?, processor, row.column("wave")? == "64"));
        let part = row.column("topic").ok().map(String::from);
        vec![Case { part, ..Case::new(row.file(), processor, outcome) }]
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
        let output = compile::compile(context, row.file(), Input::LlvmIr(bytes), target, &options)?;
        anyhow::Ok(output.err().unwrap_or(Outcome::Passed))
    };
    let entries: Vec<_> = entry_points(&text).collect();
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

fn entry_points(text: &str) -> impl Iterator<Item = &str> {
    let is_entry = |word: &str| word.strip_prefix("amdgpu_").is_some_and(|name| CONVENTIONS.contains(&name));
    let definitions = text.lines().filter(|line| line.trim_start().starts_with("define "));
    let entries = definitions.filter(move |line| line.split_whitespace().any(is_entry));
    entries.filter_map(|line| Some(called_names(line).next()?.trim_matches('"')))
}

/// Whether llc compiles the file: `yes`, `no` or `wave64`. The manifest has a column for each
/// generation but RDNA 1, which takes RDNA 2's.
pub(super) fn llc_verdict(row: &Row, target: Target) -> Result<&str> {
    let processor = match target.generation() {
        Generation::Gfx8 => Processor::Gfx803,
        Generation::Gfx9 => Processor::Gfx900,
        Generation::Gfx10 | Generation::Gfx10_3 => Processor::Gfx1030,
        Generation::Gfx11 => Processor::Gfx1100,
        Generation::Gfx12 => Processor::Gfx1201,
    };
    row.column(processor.name())
}

/// It has no inline assembly, and calls no function that it only declares.
fn is_self_contained(text: &str) -> bool {
    let lines = || text.lines().map(|line| line.split(';').next().unwrap_or(line).trim());
    let declared = lines().filter(|line| line.starts_with("declare ")).flat_map(called_names);
    let undefined: HashSet<_> =
        declared.filter(|name| !name.trim_start_matches('"').starts_with("llvm.")).collect();
    let has_word = |line: &str, word| line.split_whitespace().any(|found| found == word);
    let mut calls = lines().filter(|line| has_word(line, "call") || has_word(line, "callbr"));
    !calls.any(|line| has_word(line, "asm") || called_names(line).any(|name| undefined.contains(name)))
}

/// Each `name` in `@name(`.
fn called_names(line: &str) -> impl Iterator<Item = &str> {
    line.split('@').skip(1).filter_map(|rest| Some(rest.split_once('(')?.0.trim_end()))
}
