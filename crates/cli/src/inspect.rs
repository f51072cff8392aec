//! The commands that only print: `opt`, `disasm` and `targets`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use wavesmith::{Target, inspect};

use crate::claims::Claims;
use crate::diagnostics::{Message, Source, Status};
use crate::files;
use crate::settings::DEFAULT_TARGET;
use crate::table::{self, row};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  wavesmith opt kernel.ll --passes inline\n  wavesmith opt loop.mir --passes fix-sgpr-copies,wqm"
)]
pub struct OptArgs {
    /// IR or machine IR text, or anything that `compile` reads
    file: PathBuf,
    /// The passes to run, in this order
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = PossibleValuesParser::new(inspect::pass_names()))]
    passes: Vec<String>,
    /// The processor, for the passes that need one
    #[arg(long, value_name = "NAME", default_value = DEFAULT_TARGET)]
    target: Target,
    /// Where to write the result
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn opt(args: &OptArgs) -> Result<Status> {
    Claims::of_inputs([args.file.as_path()]).add(&args.output, "-o")?;
    let source = Source::read_for(&args.file, &args.target)?;
    let passes: Vec<_> = args.passes.iter().map(String::as_str).collect();
    let text = inspect::run_passes(&args.target, &source.bytes, &passes)
        .map_err(|error| Message::refusal(&error, &[source]))?;
    files::write(&args.output, text.as_bytes())?;
    Ok(Status::Done)
}

#[derive(clap::Args)]
pub struct DisasmArgs {
    /// A code object, from Wavesmith or from LLVM, or an offload bundle of them
    object: PathBuf,
    /// Of a bundle, print only the object that fits this processor
    #[arg(short, long, value_name = "NAME")]
    target: Option<Target>,
}

pub fn disasm(args: &DisasmArgs) -> Result<Status> {
    let source = match &args.target {
        Some(target) => Source::read_for(&args.object, target)?,
        None => Source::read(&args.object)?,
    };
    let listing = inspect::disassemble_with_source(&source.bytes, |path| {
        std::fs::read(files::find_source(path, &args.object)?).ok()
    })
    .with_context(|| source.name.clone())?;
    files::print(listing.as_bytes())?;
    Ok(Status::Done)
}

#[derive(clap::Args)]
pub struct TargetsArgs {
    /// List the multiplies of cooperative matrices that this processor has instead
    #[arg(long, value_name = "NAME")]
    matrices: Option<Target>,
}

fn matrices(target: Target) -> Result<Status> {
    let mut rows = vec![row!["MxNxK", "A", "B", "C", "result", "saturating", "scope"]];
    rows.extend(target.cooperative_matrices().map(|it| {
        let (shape, saturating) =
            (format!("{}x{}x{}", it.m, it.n, it.k), if it.saturating { "yes" } else { "no" });
        row![shape, it.a, it.b, it.c, it.result, saturating, "subgroup"]
    }));
    let text = match rows.len() {
        1 => format!("{} has no cooperative matrices\n", target.name()),
        _ => table::render(&rows, rows[0].len()),
    };
    files::print(text.as_bytes())?;
    Ok(Status::Done)
}

pub fn targets(args: &TargetsArgs) -> Result<Status> {
    if let Some(target) = args.matrices {
        return matrices(target);
    }
    let row = |target: Target| {
        let sizes: Vec<_> = target.wave_sizes().map(|lanes| format!("wave{lanes}")).collect();
        row![target.name(), target.architecture(), sizes.join(" ")]
    };
    files::print(table::render(&Target::all().map(row).collect::<Vec<_>>(), 3).as_bytes())?;
    Ok(Status::Done)
}
