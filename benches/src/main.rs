//! `cargo benchmark`: compiles the same inputs with Wavesmith and with a peer in one run, and sets compile time,
//! memory and the quality of the code side by side.

mod baseline;
mod code;
mod cost;
mod kernels;
mod pipelines;
mod report;
mod runtimes;
mod shaders;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use walkdir::WalkDir;
use wavesmith_isa::Target;
use wavesmith_test_support::Tools;

use crate::report::Comparison;
use crate::runtimes::Runtime;

/// Sets Wavesmith beside `llc-22 -O2` on kernels, and beside RADV with ACO on shaders.
#[derive(Parser)]
#[command(name = "cargo benchmark", bin_name = "cargo benchmark")]
struct Args {
    /// OpenCL (.cl), LLVM IR (.ll) and SPIR-V (.spv) files, or folders of them [default: benches/kernels]
    inputs: Vec<PathBuf>,
    /// The kernels that this runtime makes, for gfx11 and gfx12
    #[arg(long = "runtime", value_enum, value_name = "NAME", value_delimiter = ',')]
    runtimes: Vec<Runtime>,
    /// The processor, with `:wave64` if that is wanted
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',', default_value = "gfx1030")]
    targets: Vec<Target>,
    /// Compile each input this many times, and take the fastest
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Compare only the code. llc's objects then come from the cache
    #[arg(long)]
    no_timing: bool,
    /// Start OpenCL from unlinked bitcode: we link the device libraries, and LLVM runs llvm-link, opt and llc
    #[arg(long, conflicts_with = "runtimes")]
    unlinked: bool,
    /// Link the shaders of each folder into pipelines, and compare those
    #[arg(long, conflicts_with_all = ["runtimes", "unlinked"])]
    pipelines: bool,
    /// Only pipelines of this kind
    #[arg(long = "kind", value_enum, value_delimiter = ',', requires = "pipelines")]
    kinds: Vec<pipelines::Kind>,
    /// Have the primitive shaders of both sides cull
    #[arg(long, requires = "pipelines")]
    ngg_culling: bool,
    /// An option for clang
    #[arg(long = "clang-option", value_name = "OPTION", allow_hyphen_values = true)]
    clang_options: Vec<String>,
    /// A folder with the libraries of another Mesa than the system's
    #[arg(long, value_name = "DIR")]
    mesa: Option<PathBuf>,
    /// Write each kernel's IR and both objects to this folder, or both listings of each pipeline, which is then not timed
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Hold the project's own kernels and shaders against benches/baseline.tsv, or rewrite that file
    #[arg(long, value_enum, exclusive = true)]
    baseline: Option<baseline::Action>,
    /// Compile this file once, and print the peak memory of the process
    #[arg(long, hide = true)]
    memory_probe: Option<PathBuf>,
}

/// What came of the inputs for one peer and target.
struct Results {
    peer: String,
    comparisons: Vec<Comparison>,
    failures: usize,
}

impl Results {
    fn new(peer: String) -> Results {
        Results { peer, comparisons: Vec::new(), failures: 0 }
    }

    fn add(&mut self, name: &str, comparison: Result<Comparison>) {
        match comparison {
            Ok(comparison) => self.comparisons.push(comparison),
            Err(error) => {
                self.failures += 1;
                eprintln!("{name}: {error:#}");
            }
        }
    }
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<()> {
    if let Some(file) = &args.memory_probe {
        return cost::probe_memory(file, args.targets[0], args.unlinked);
    }
    let has_files = args.runtimes.is_empty() || !args.inputs.is_empty();
    let (tools, files) = (Tools::new()?, if has_files { input_files(&args.inputs)? } else { Vec::new() });
    if let Some(action) = args.baseline {
        tools.require(&kernels::TOOLS)?;
        return baseline::run(action, &tools, &files);
    }
    let (spirv, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|(name, _)| name.ends_with(".spv"));
    let mut failures = 0;
    for &target in &args.targets {
        if args.pipelines {
            failures += pipelines::run(args, &spirv, target)?;
            continue;
        }
        let mut print = |results: Results| {
            println!("{target}, wave{}: Wavesmith / {}", target.wave_size().lanes(), results.peer);
            println!("{}", report::render(&results.comparisons));
            failures += results.failures;
        };
        if !others.is_empty() || !args.runtimes.is_empty() {
            print(kernels::run(args, &tools, &others, target)?);
        }
        if !spirv.is_empty() {
            print(shaders::run(args, &spirv, target)?);
        }
    }
    ensure!(failures == 0, "{failures} inputs could not be compared, and are left out above");
    Ok(())
}

/// Each file with its path from the folder that was given.
fn input_files(inputs: &[PathBuf]) -> Result<Vec<(String, PathBuf)>> {
    let own = [Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")];
    let mut files = Vec::new();
    for root in if inputs.is_empty() { &own[..] } else { inputs } {
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            if path
                .extension()
                .is_some_and(|extension| ["cl", "ll", "spv"].iter().any(|known| extension == *known))
            {
                let name = if path == *root { &path } else { path.strip_prefix(root)? };
                files.push((name.display().to_string(), path));
            }
        }
    }
    ensure!(!files.is_empty(), "there is no .cl, .ll or .spv file among the inputs");
    Ok(files)
}
