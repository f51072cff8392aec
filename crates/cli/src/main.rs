//! The `wavesmith` program.

mod assemble;
mod bind;
mod claims;
mod compare;
mod compile;
mod constants;
mod data;
mod diagnostics;
mod draw;
mod extent;
mod files;
mod inspect;
mod mesh;
mod numbers;
mod picture;
mod run;
mod settings;
mod stats;
mod table;
mod unit;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::diagnostics::{Fault, Format, Status};

const EXAMPLES: &str = "\
Examples:
  wavesmith compile saxpy.ll --target gfx1030 -o saxpy.co
  wavesmith compile shaders --target gfx1030,gfx1100 --out-dir build --stats build/stats.jsonl
  wavesmith run saxpy.ll --group-size 64 --arg out:256:r.bin --arg f32:2 --arg in:x.bin --arg in:y.bin
  wavesmith draw plasma.frag.spv --size 640x360 -o plasma.png

Exit status: 0 done, 1 input refused or run failed, 2 wrong usage, 3 internal error.";

/// A fast shader compiler for AMD GCN and RDNA GPUs.
#[derive(Parser)]
#[command(name = "wavesmith", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The form of errors and warnings on standard error
    #[arg(long, global = true, value_enum, default_value_t, value_name = "FORMAT", display_order = 900)]
    message_format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Compile LLVM IR, SPIR-V, IR text or pipeline files to code objects
    Compile(Box<compile::Args>),
    /// Assemble a listing, ours or llc's, to a code object
    Asm(assemble::Args),
    /// Run a kernel or a compute shader on the emulator
    Run(Box<run::Args>),
    /// Draw with Vulkan shaders on the emulator, and write a PNG file
    Draw(Box<draw::Args>),
    /// Run single passes on IR or machine IR, and print the result
    Opt(inspect::OptArgs),
    /// Print the instructions of a code object
    Disasm(inspect::DisasmArgs),
    /// Set two builds, two files or two targets side by side
    Compare(Box<compare::Args>),
    /// List the supported processors
    Targets(inspect::TargetsArgs),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let Cli { command, message_format: format } = Cli::parse();
    let result = diagnostics::catching_panics(|| match command {
        Command::Compile(args) => compile::run(&args, format),
        Command::Asm(args) => assemble::run(&args, format),
        Command::Run(args) => run::run(&args, format),
        Command::Draw(args) => draw::run(&args, format),
        Command::Opt(args) => inspect::opt(&args),
        Command::Disasm(args) => inspect::disasm(&args),
        Command::Compare(args) => compare::run(&args, format),
        Command::Targets(args) => inspect::targets(&args),
        Command::Completions { shell } => completions(shell),
    });
    let status = result.unwrap_or_else(|error| {
        let Fault { message, status } = error.into();
        message.print(format);
        status
    });
    ExitCode::from(status as u8)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wavesmith", &mut script);
    files::print(&script)?;
    Ok(Status::Done)
}
