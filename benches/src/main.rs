//! `cargo benchmark`: compiles the same inputs with Wavesmith and with a peer in one run, and sets compile time,
//! memory and the quality of the code side by side.

mod baseline;
mod code;
mod cost;
mod kernels;
mod llvm;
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

use crate::kernels::Workload;
use crate::report::{Overview, Results};
use crate::runtimes::Runtime;

/// Sets Wavesmith beside `llc-22 -O2` on kernels, and beside RADV with ACO on shaders.
#[derive(Parser)]
#[command(name = "cargo benchmark", bin_name = "cargo benchmark")]
struct Args {
    /// OpenCL (.cl), LLVM IR (.ll) and SPIR-V (.spv, .spirv) files, or folders of them, each summed up apart [default: benches/kernels]
    inputs: Vec<PathBuf>,
    /// The kernels that this runtime makes, from CDNA 3 and RDNA 3 on
    #[arg(long = "runtime", value_enum, value_name = "NAME", value_delimiter = ',')]
    runtimes: Vec<Runtime>,
    /// The processor, with `:wave64` if that is wanted
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',', default_value = "gfx1030")]
    targets: Vec<Target>,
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
    /// Compile this file once, and print the time and the peak memory of the process
    #[arg(long, hide = true)]
    probe: Option<PathBuf>,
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
    if let Some(file) = &args.probe {
        return cost::probe(file, args.targets[0], args.unlinked);
    }
    let has_files = args.runtimes.is_empty() || !args.inputs.is_empty();
    let (tools, sets) = (Tools::new()?, if has_files { input_sets(&args.inputs)? } else { Vec::new() });
    let all_files = || Vec::from_iter(sets.iter().flat_map(|set| set.files.iter().cloned()));
    if let Some(action) = args.baseline {
        tools.require(&kernels::TOOLS)?;
        return baseline::run(action, &tools, &all_files());
    }
    let (mut overview, mut failures) = (Overview::default(), 0);
    for &target in &args.targets {
        if args.pipelines {
            let spirv = Vec::from_iter(all_files().into_iter().filter(is_spirv));
            failures += pipelines::run(args, &spirv, target)?;
            continue;
        }
        let mut print = |set: &str, results: Results| {
            let title = format!("{target}, wave{}, {set}", target.wave_size().lanes());
            println!("{title}: Wavesmith / {}\n{}", results.peer, report::render(&results.comparisons));
            overview.add(&title, &results.comparisons, results.failures);
            failures += results.failures;
        };
        for set in &sets {
            let (spirv, others): (Vec<_>, Vec<_>) = set.files.iter().cloned().partition(is_spirv);
            if !others.is_empty() {
                let workloads = others.iter().map(|(name, path)| {
                    (
                        name.clone(),
                        Workload::load(&tools, name, path, &args.clang_options, args.unlinked, target),
                    )
                });
                print(&format!("kernels of {}", set.name), kernels::run(args, &tools, workloads, target)?);
            }
            if !spirv.is_empty() {
                print(&format!("shaders of {}", set.name), shaders::run(args, &spirv, target)?);
            }
        }
        for runtime in &args.runtimes {
            if !Runtime::serves(target) && args.targets.iter().copied().any(Runtime::serves) {
                println!("{} makes no kernels for {target}.\n", runtime.name());
                continue;
            }
            let workloads =
                runtime.workloads(target, |_| true)?.into_iter().map(|it| (it.name.clone(), Ok(it)));
            print(&format!("kernels of {}", runtime.name()), kernels::run(args, &tools, workloads, target)?);
        }
    }
    if !args.pipelines {
        println!("{}", overview.render());
    }
    ensure!(failures == 0, "{failures} inputs could not be compared, and are left out above");
    Ok(())
}

/// The files of one folder that was given, each with its path from there; or all that were given by name.
struct Set {
    name: String,
    files: Vec<(String, PathBuf)>,
}

fn is_spirv((name, _): &(String, PathBuf)) -> bool {
    name.ends_with(".spv") || name.ends_with(".spirv")
}

fn input_sets(inputs: &[PathBuf]) -> Result<Vec<Set>> {
    const EXTENSIONS: [&str; 4] = ["cl", "ll", "spv", "spirv"];
    let own = [Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")];
    let mut sets = vec![Set { name: "the named files".into(), files: Vec::new() }];
    for root in if inputs.is_empty() { &own[..] } else { inputs } {
        let name = if inputs.is_empty() { "benches/kernels".into() } else { root.display().to_string() };
        let mut files = Vec::new();
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known)) {
                match path == *root {
                    true => sets[0].files.push((name.clone(), path)),
                    false => files.push((path.strip_prefix(root)?.display().to_string(), path)),
                }
            }
        }
        sets.push(Set { name, files });
    }
    sets.retain(|set| !set.files.is_empty());
    ensure!(!sets.is_empty(), "there is no .cl, .ll or .spv file among the inputs");
    Ok(sets)
}
