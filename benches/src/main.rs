//! `cargo benchmark`: compiles the same inputs with Wavesmith and with `llc -O2` in one run, and
//! sets compile time, memory and the quality of the code side by side.

mod baseline;
mod code;
mod cost;
mod report;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use walkdir::WalkDir;
use wavesmith_emulator::Options;
use wavesmith_isa::Target;
use wavesmith_test_support::{Launch, Tools, directives, launches};

use crate::code::Code;
use crate::cost::{Cost, Llc, Wavesmith};
use crate::report::{Comparison, Sample};

/// Sets Wavesmith beside `llc-22 -O2`.
#[derive(Parser)]
#[command(name = "cargo benchmark", bin_name = "cargo benchmark")]
struct Args {
    /// OpenCL (.cl) and LLVM IR (.ll) files, or folders of them [default: benches/kernels]
    inputs: Vec<PathBuf>,
    /// The processor, with `:wave64` if that is wanted
    #[arg(long = "target", value_name = "NAME", value_delimiter = ',', default_value = "gfx1030")]
    targets: Vec<Target>,
    /// Compile each input this many times, and take the fastest
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Compare only the code. llc's objects then come from the cache
    #[arg(long)]
    no_timing: bool,
    /// An option for clang
    #[arg(long = "clang-option", value_name = "OPTION", allow_hyphen_values = true)]
    clang_options: Vec<String>,
    /// Write each input's IR and both objects to this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Hold the project's own kernels against benches/baseline.tsv, or rewrite that file
    #[arg(long, value_enum, exclusive = true)]
    baseline: Option<baseline::Action>,
    /// Compile this file once, and print the peak memory of the process
    #[arg(long, hide = true)]
    memory_probe: Option<PathBuf>,
}

/// One input, ready for both compilers.
struct Workload {
    name: String,
    ir: Vec<u8>,
    launches: Vec<Launch>,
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
        return cost::probe_memory(file, args.targets[0]);
    }
    let tools = Tools::new()?;
    tools.require(&["clang-22", "llc-22", "ld.lld-22", "llvm-objdump-22"])?;
    let files = input_files(&args.inputs)?;
    if let Some(action) = args.baseline {
        return baseline::run(action, &tools, &files);
    }
    let mut failures = 0;
    for &target in &args.targets {
        let llc = (!args.no_timing).then(|| Llc::new(target, args.runs)).transpose()?;
        let mut wavesmith = Wavesmith::new(target);
        let mut comparisons = Vec::new();
        for (name, path) in &files {
            let workload = Workload::load(&tools, name, path, &args.clang_options, target);
            match workload.and_then(|workload| compare(&workload, args, &tools, &mut wavesmith, llc.as_ref()))
            {
                Ok(comparison) => comparisons.push(comparison),
                Err(error) => {
                    failures += 1;
                    eprintln!("{name} on {target}: {error:#}");
                }
            }
        }
        let start_up =
            llc.map(|llc| format!(", its start-up of {:.1?} taken off", llc.start_up)).unwrap_or_default();
        println!("{target}, wave{}: Wavesmith / llc -O2{start_up}", target.wave_size().lanes());
        println!("{}", report::render(&comparisons));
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
            if path.extension().is_some_and(|extension| extension == "cl" || extension == "ll") {
                let name = if path == *root { &path } else { path.strip_prefix(root)? };
                files.push((name.display().to_string(), path));
            }
        }
    }
    ensure!(!files.is_empty(), "there is no .cl or .ll file among the inputs");
    Ok(files)
}

impl Workload {
    fn load(
        tools: &Tools,
        name: &str,
        path: &Path,
        clang_options: &[String],
        target: Target,
    ) -> Result<Workload> {
        let source = fs::read(path)?;
        let is_opencl = path.extension().is_some_and(|extension| extension == "cl");
        let launches =
            launches(&directives(&String::from_utf8_lossy(&source), if is_opencl { "//" } else { ";" }))?;
        let options: Vec<_> = clang_options.iter().map(String::as_str).collect();
        let ir = if is_opencl { tools.opencl_to_ir(path, &options, target)? } else { source };
        Ok(Workload { name: name.to_owned(), ir, launches })
    }
}

fn compare(
    workload: &Workload,
    args: &Args,
    tools: &Tools,
    wavesmith: &mut Wavesmith,
    llc: Option<&Llc>,
) -> Result<Comparison> {
    let target = wavesmith.target;
    let keep = |extension: &str, bytes: &[u8]| {
        let name = format!("{}.{}.{extension}", workload.name.replace('/', "-"), target.name());
        args.keep.iter().try_for_each(|folder| {
            fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(&name), bytes))
        })
    };
    keep("ll", &workload.ir)?;
    let theirs = tools.llc_and_link(&workload.ir, target)?;
    keep("llc.co", &theirs)?;
    let ours = wavesmith.compile(&workload.ir)?.into_elf();
    keep("co", &ours)?;

    let (our_cycles, their_cycles) = execute(&workload.launches, &ours, &theirs)?.unzip();
    let measure = |llc: &Llc| anyhow::Ok((wavesmith.cost(&workload.ir, args.runs)?, llc.cost(&workload.ir)?));
    let (our_cost, their_cost) = llc.map(measure).transpose()?.unzip();
    let sample = |object: &[u8], cost: Option<Cost>, cycles| {
        anyhow::Ok(Sample { code: Code::of(tools, object, target)?, cost, cycles })
    };
    Ok(Comparison {
        name: workload.name.clone(),
        ours: sample(&ours, our_cost, our_cycles)?,
        peer: sample(&theirs, their_cost, their_cycles)?,
    })
}

/// Runs both objects on the same data, and gives the modelled cycles of each if their results agree.
fn execute(launches: &[Launch], ours: &[u8], theirs: &[u8]) -> Result<Option<(u64, u64)>> {
    let mut cycles = (0, 0);
    for launch in launches {
        let (reference, their_run) =
            launch.emulate(theirs, Options::default()).context("running llc's object")?;
        let (results, our_run) = launch.emulate(ours, Options::default()).context("running our object")?;
        launch
            .check_against(&reference, &results)
            .with_context(|| format!("`{}` differs from llc's", launch.kernel))?;
        cycles = (cycles.0 + our_run.cycles, cycles.1 + their_run.cycles);
    }
    Ok((!launches.is_empty()).then_some(cycles))
}
