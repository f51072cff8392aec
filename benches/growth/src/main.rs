//! `cargo growth`: compiles each shape at 1, 10 and 100 times a usual size, and fails if ten times the size
//! costs more than 15 times the work or the memory.

use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use peak_alloc::PeakAlloc;
use rustix::time::{ClockId, clock_gettime};
use wavesmith::ir::Module;
use wavesmith::{Compiler, Input, Options, Target};
use wavesmith_random::Shape;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const SCALES: [u32; 3] = [1, 10, 100];
const MOST_GROWTH: f64 = 15.0;
const TIMED_RUNS: usize = 5;

/// Measures how compile time and memory grow with the size of a function.
#[derive(Parser)]
#[command(name = "cargo growth", bin_name = "cargo growth")]
struct Args {
    /// The shapes [default: all]
    #[arg(value_parser = shape)]
    shapes: Vec<Shape>,
    #[arg(long, default_value = "gfx1030")]
    target: Target,
    /// Count the compiler's instructions with callgrind instead of timing it. A busy machine cannot disturb that
    #[arg(long)]
    callgrind: bool,
    /// Only compile once at this scale, for a profiler
    #[arg(long, value_name = "SCALE")]
    once: Option<u32>,
}

fn shape(name: &str) -> Result<Shape> {
    let names: Vec<_> = Shape::ALL.iter().map(|shape| shape.name()).collect();
    let found = Shape::ALL.iter().find(|shape| shape.name() == name);
    found.copied().with_context(|| format!("the shapes are {}", names.join(", ")))
}

struct Cost {
    emitted: u32,
    /// Milliseconds, or millions of instructions.
    work: f64,
    megabytes: f64,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let shapes = if args.shapes.is_empty() { Shape::ALL } else { &args.shapes };
    if let Some(scale) = args.once {
        for shape in shapes {
            compile_measured(&shape.case(scale)?.module, &args.target)?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let unit = if args.callgrind { "M instr." } else { "CPU ms" };
    println!(
        "{:16} {:>5} {:>9} {unit:>10} {:>7} {:>9} {:>7}",
        "shape", "scale", "emitted", "growth", "peak MB", "growth"
    );
    let mut holds = true;
    for &shape in shapes {
        let mut smaller: Option<Cost> = None;
        for scale in SCALES {
            let cost = measure(shape, scale, &args).with_context(|| format!("{shape} at scale {scale}"))?;
            let growth =
                smaller.map(|smaller| [cost.work / smaller.work, cost.megabytes / smaller.megabytes]);
            holds &= growth.iter().flatten().all(|&factor| factor <= MOST_GROWTH);
            let [work, memory] =
                growth.map_or(Default::default(), |growth| growth.map(|factor| format!("{factor:.1}x")));
            println!(
                "{:16} {scale:5} {:9} {:10.2} {work:>7} {:9.2} {memory:>7}",
                shape.name(),
                cost.emitted,
                cost.work,
                cost.megabytes
            );
            smaller = Some(cost);
        }
    }
    println!("Growth is {} {MOST_GROWTH}x.", if holds { "within" } else { "NOT within" });
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn measure(shape: Shape, scale: u32, args: &Args) -> Result<Cost> {
    let module = shape.case(scale)?.module;
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let emitted = compile_measured(&module, &args.target)?;
    let megabytes = (HEAP.peak_usage() - before) as f64 / 1e6;
    let work = if args.callgrind {
        count_instructions(shape, scale, &args.target)? / 1e6
    } else {
        fastest_milliseconds(&module, &args.target)?
    };
    Ok(Cost { emitted, work, megabytes })
}

/// Compiles with a new compiler, and gives the instructions emitted. Callgrind finds this function by name.
#[inline(never)]
fn compile_measured(module: &Module, target: &Target) -> Result<u32> {
    let output = Compiler::new().compile(target, Input::Module(module), &Options::default())?;
    Ok(output.entry_points()[0].statistics.instructions)
}

fn fastest_milliseconds(module: &Module, target: &Target) -> Result<f64> {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
    let mut fastest = Duration::MAX;
    for _ in 0..TIMED_RUNS {
        let start = now()?;
        compile_measured(module, target)?;
        fastest = fastest.min(now()? - start);
    }
    Ok(fastest.as_secs_f64() * 1e3)
}

fn count_instructions(shape: Shape, scale: u32, target: &Target) -> Result<f64> {
    let profile = tempfile::NamedTempFile::new()?;
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--toggle-collect=*compile_measured*"]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.path().display())).arg(std::env::current_exe()?);
    valgrind.args([shape.name(), "--target", &target.to_string(), "--once", &scale.to_string()]);
    ensure!(valgrind.status().context("cannot run valgrind")?.success(), "the compile failed under valgrind");
    let text = std::fs::read_to_string(profile.path())?;
    Ok(text
        .lines()
        .find_map(|line| line.strip_prefix("totals: "))
        .context("the profile has no total")?
        .parse()?)
}
