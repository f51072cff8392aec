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
const TIMED_RUNS: usize = 9;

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
    /// Print the milliseconds that it took. Valgrind cannot run the clock
    #[arg(long, hide = true, requires = "once")]
    print_time: bool,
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
            let module = shape.case(scale)?.module;
            match args.print_time {
                true => println!("{}", milliseconds(&module, &args.target)?),
                false => _ = compile_measured(&module, &args.target)?,
            }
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
        for (scale, cost) in SCALES.into_iter().zip(measure(shape, &args).context(shape.name())?) {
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

/// One cost for each scale.
fn measure(shape: Shape, args: &Args) -> Result<Vec<Cost>> {
    let mut costs = Vec::new();
    for scale in SCALES {
        let module = shape.case(scale)?.module;
        HEAP.reset_peak_usage();
        let before = HEAP.current_usage();
        let emitted = compile_measured(&module, &args.target)?;
        let megabytes = (HEAP.peak_usage() - before) as f64 / 1e6;
        let work = if args.callgrind { count_instructions(shape, scale, &args.target)? / 1e6 } else { 0.0 };
        costs.push(Cost { emitted, work, megabytes });
    }
    // Where the machine's speed drifts, only a short run can fall wholly in a good spell. So the scales take turns,
    // and the mean counts rather than the least.
    for _ in 0..if args.callgrind { 0 } else { TIMED_RUNS } {
        for (scale, cost) in SCALES.into_iter().zip(&mut costs) {
            cost.work += time_in_new_process(shape, scale, &args.target)? / TIMED_RUNS as f64;
        }
    }
    Ok(costs)
}

/// Compiles with a new compiler, and gives the instructions emitted. Callgrind finds this function by name.
#[inline(never)]
fn compile_measured(module: &Module, target: &Target) -> Result<u32> {
    let output = Compiler::new().compile(target, Input::Module(module), &Options::default())?;
    Ok(output.entry_points()[0].statistics.instructions)
}

fn milliseconds(module: &Module, target: &Target) -> Result<f64> {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
    let start = now()?;
    compile_measured(module, target)?;
    Ok((now()? - start).as_secs_f64() * 1e3)
}

fn once(shape: Shape, scale: u32, target: &Target) -> [String; 5] {
    [shape.name(), "--target", &target.to_string(), "--once", &scale.to_string()].map(String::from)
}

/// In one process, a compile would pay for the heap that the one before it left, or gain from it.
fn time_in_new_process(shape: Shape, scale: u32, target: &Target) -> Result<f64> {
    let output = Command::new(std::env::current_exe()?)
        .args(once(shape, scale, target))
        .arg("--print-time")
        .output()?;
    String::from_utf8(output.stdout)?.trim().parse().context("the timed compile failed")
}

fn count_instructions(shape: Shape, scale: u32, target: &Target) -> Result<f64> {
    let profile = tempfile::NamedTempFile::new()?;
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--toggle-collect=*compile_measured*"]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.path().display())).arg(std::env::current_exe()?);
    valgrind.args(once(shape, scale, target));
    ensure!(valgrind.status().context("cannot run valgrind")?.success(), "the compile failed under valgrind");
    let text = std::fs::read_to_string(profile.path())?;
    Ok(text
        .lines()
        .find_map(|line| line.strip_prefix("totals: "))
        .context("the profile has no total")?
        .parse()?)
}
