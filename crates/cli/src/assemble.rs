//! `wavesmith asm`: one file of assembly to a code object.

use std::path::PathBuf;

use anyhow::Result;
use wavesmith::Target;

use crate::claims::Claims;
use crate::diagnostics::{Format, Message, Source, Status};
use crate::{files, settings};

const EXAMPLES: &str = "\
Examples:
  wavesmith compile saxpy.ll --target gfx1100 --emit asm -o saxpy.s
  wavesmith asm saxpy.s --target gfx1100 -o saxpy.co";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Assembly in LLVM's syntax, or `-` for standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The processor, as `wavesmith targets` lists it
    #[arg(short, long, value_name = "NAME")]
    target: Target,
    /// The output file, or `-` for standard output [default: the input's name plus .co]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Lanes in a wave [default: the text's, else the processor's]
    #[arg(long, value_name = "LANES", value_parser = settings::wave_sizes())]
    wave: Option<u32>,
}

pub fn run(args: &Args, format: Format) -> Result<Status> {
    let target = settings::in_wave_size(args.target, args.wave)?;
    let output = args.output.clone().unwrap_or_else(|| match args.input.file_name() {
        Some(name) if !files::is_standard(&args.input) => PathBuf::from(name).with_added_extension("co"),
        _ => "stdin.co".into(),
    });
    Claims::of_inputs([args.input.as_path()]).add(&output, "-o")?;
    let sources = [Source::read_for(&args.input, &target)?];
    let object = wavesmith::assemble(&target, &sources[0].bytes)
        .map_err(|error| Message::refusal(&error, &sources))?;
    files::write_binary(&output, object.elf())?;
    object.warnings().iter().for_each(|warning| Message::warning(warning, &sources).print(format));
    Ok(Status::Done)
}
