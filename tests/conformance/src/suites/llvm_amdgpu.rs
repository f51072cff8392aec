//! LLVM's own tests of its AMDGPU backend. They have no expected results: each file must compile
//! to something that LLVM's tools accept, or be refused by name.

use std::collections::HashSet;

use anyhow::Result;
use wavesmith::Input;
use wavesmith_isa::{Generation, Processor, Target, WaveSize};

use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::manifest::Row;
use crate::{compile, encoding};

pub const FOLDER: &str = "llvm-amdgpu";

/// The files that we aim to compile. A refusal of any other is a right answer.
const IN_SCOPE: &str = "kernels and compute, pixel or vertex shaders that llc compiles";
const OTHERS: &str = "other files";
const CONVENTIONS: [&str; 4] = ["kernel", "cs", "ps", "vs"];

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    context.for_each_file(FOLDER, |row, processor| {
        let mut in_scope = false;
        let outcome = Outcome::of(|| {
            if row.file().ends_with(".mir") {
                return Ok(Outcome::Skipped("LLVM's machine IR is not an input format".into()));
            }
            let (text, verdict) = (row.contents()?, llc_verdict(row, processor)?);
            in_scope = verdict != "no"
                && row.column("conventions")?.split(',').all(|convention| CONVENTIONS.contains(&convention))
                && is_self_contained(&String::from_utf8_lossy(&text));
            let target =
                if verdict == "wave64" { processor.with_wave_size(WaveSize::Wave64)? } else { processor };
            Ok(match check(context, row, &text, target)? {
                Outcome::Unsupported(reason) if !in_scope => Outcome::Skipped(reason),
                outcome => outcome,
            })
        });
        let part = Some(if in_scope { IN_SCOPE } else { OTHERS }.to_owned());
        vec![Case { part, ..Case::new(row.file(), processor, outcome) }]
    })
}

/// A file that names its own wave size gets that one.
fn check(context: &Context, row: &Row, text: &[u8], mut target: Target) -> Result<Outcome> {
    let names = |feature: &str| String::from_utf8_lossy(text).contains(feature);
    if names("+wavefrontsize64") && !names("+wavefrontsize32") {
        target = target.with_wave_size(WaveSize::Wave64)?;
    }
    let output = compile::compile(context, row.file(), Input::LlvmIr(text), target, &compile::options())?;
    Ok(output.err().unwrap_or(Outcome::Passed))
}

/// Whether llc compiles the file: `yes`, `no` or `wave64`. The manifest has a column for each
/// generation but RDNA 1, which takes RDNA 2's.
fn llc_verdict(row: &Row, target: Target) -> Result<&str> {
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
