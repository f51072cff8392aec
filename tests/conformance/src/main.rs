//! `cargo conformance`: checks Wavesmith against outside test suites and tools.
//!
//! Each suite is one module of [`suites`]. The run fails if a case's outcome is not the one that
//! `known-failures/` records for it, whether it is worse or better.

mod case;
mod compile;
mod context;
mod driver;
mod encoding;
mod known_failures;
mod manifest;
mod reproduce;
mod spirv;
mod suites;
mod summary;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use wavesmith_isa::{Processor, Target};
use wavesmith_test_support::Tools;

use crate::context::Context;
use crate::driver::{Code, Driver, Mesa};
use crate::known_failures::KnownFailures;
use crate::suites::{SUITES, Suite, scripts};
use crate::summary::Summary;

/// One processor of each generation, and gfx950 for all that it adds.
const DEFAULT_TARGETS: [&str; 12] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
    "gfx1100", "gfx1201",
];

/// What a manifest's stage column can hold.
const STAGES: [&str; 9] =
    ["kernel", "compute", "fragment", "vertex", "mixed", "geometry", "tessellation", "mesh", "rays"];

/// Checks Wavesmith against outside test suites and tools.
#[derive(Parser)]
#[command(name = "cargo conformance", bin_name = "cargo conformance")]
struct Args {
    /// The folder with one subfolder for each set [default: $WAVESMITH_CORPUS]
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Run this set [default: all]
    #[arg(long = "set", value_name = "NAME", value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.name)))]
    sets: Vec<String>,
    /// Run on this processor, in each of its wave sizes
    #[arg(long = "target", value_name = "NAME", default_values = DEFAULT_TARGETS)]
    targets: Vec<Target>,
    /// Run each file of the corpus on only this many of the processors, in rotation [default: all]
    #[arg(long, value_name = "N")]
    spread: Option<NonZeroUsize>,
    /// Where the rotation of --spread starts [default: a number that changes with each commit]
    #[arg(long, value_name = "N", requires = "spread")]
    rotation: Option<usize>,
    /// Run the files that a manifest gives this stage [default: all]
    #[arg(long = "stage", value_name = "NAME", value_parser = STAGES)]
    stages: Vec<String>,
    /// Run the cases whose name contains this text, and say why each one does not pass
    #[arg(long = "case", value_name = "TEXT")]
    cases: Vec<String>,
    /// Run the sets of scripts on one of Mesa's Vulkan drivers, from $WAVESMITH_MESA
    #[arg(long, value_name = "NAME")]
    driver: Option<Driver>,
    /// Whose code RADV runs [default: aco]
    #[arg(long, value_name = "NAME")]
    code: Option<Code>,
    /// Run no set, but compare what our code and ACO's execute for the compute shaders, fragment shaders and scripts in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["corpus", "sets", "stages", "spread", "driver", "update_known_failures"])]
    measure: Option<PathBuf>,
    /// Be the process in which the driver runs
    #[arg(long, hide = true, requires = "driver")]
    serve: bool,
    /// Write the inputs and outputs of the cases that run to this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Record the outcomes of the cases that run as the known ones
    #[arg(long)]
    update_known_failures: bool,
    /// Threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Whether every outcome was the expected one.
fn run(mut args: Args) -> Result<bool> {
    let mesa = Mesa::choose(args.driver, args.code)?;
    let corpus = args.measure.clone().or(args.corpus);
    let corpus = corpus.or_else(|| std::env::var_os("WAVESMITH_CORPUS").map(PathBuf::from));
    let corpus = corpus.context("name the corpus with --corpus DIR or WAVESMITH_CORPUS")?;
    ensure!(corpus.is_dir(), "the corpus {} is not a folder", corpus.display());
    args.targets.sort_by_key(|target| target.processor() as usize);
    args.targets.dedup_by_key(|target| target.name());
    if mesa == Some(Mesa::Lavapipe) {
        // It is the same for every processor.
        args.targets = vec![Target::new(Processor::Gfx803)];
    }
    let rotation = args.spread.map_or(0, |_| {
        let rotation = args.rotation.or_else(commit_number).unwrap_or(0);
        println!("--rotation {rotation} repeats this run's choice of processors");
        rotation
    });
    let mut context = Context {
        corpus,
        rotation,
        targets_per_file: args.spread.map_or(usize::MAX, NonZeroUsize::get),
        targets: args.targets,
        stages: args.stages,
        case_filters: args.cases,
        keep: args.keep,
        mesa,
        tools: Tools::new()?,
    };
    if let Some(mesa) = mesa.filter(|_| args.serve) {
        return scripts::serve(&context, mesa).map(|()| true);
    }
    rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0)).build_global()?;
    if args.measure.is_some() {
        return scripts::measure(&context).map(|()| true);
    }

    let mut summary = Summary::new(mesa);
    for suite in selected_suites(&args.sets, &context)? {
        let started = std::time::Instant::now();
        let mut cases = suite.cases(&mut context).with_context(|| format!("cannot run {}", suite.name))?;
        cases.retain(|case| context.wants_case(&case.name));
        let mut known = KnownFailures::load(suite.name, mesa)?;
        if args.update_known_failures {
            known.update(&cases)?;
        }
        summary.report(suite, &cases, &known, !context.case_filters.is_empty(), started.elapsed());
    }
    Ok(summary.finish())
}

/// The first digits of the checkout's commit, so that in time every file meets every processor.
fn commit_number() -> Option<usize> {
    let git = Command::new("git").args(["-C", env!("CARGO_MANIFEST_DIR"), "rev-parse", "HEAD"]).output();
    usize::from_str_radix(str::from_utf8(git.ok()?.stdout.get(..7)?).ok()?, 16).ok()
}

/// A corpus may lack some sets, but not one that is asked for by name, and not all of them.
fn selected_suites(names: &[String], context: &Context) -> Result<Vec<&'static Suite>> {
    let has_folder = |suite: &Suite| suite.folder.map(|folder| context.corpus.join(folder).is_dir());
    let can_run = |name: &str| context.mesa.is_none() || scripts::SETS.contains(&name);
    if let Some(name) = names.iter().find(|name| !can_run(name)) {
        bail!("{name} is no set of scripts, so it does not run with --driver");
    }
    let suites = || SUITES.iter().filter(|suite| can_run(suite.name));
    if !names.is_empty() {
        return Ok(suites().filter(|suite| names.iter().any(|name| name == suite.name)).collect());
    }
    let any_set = suites().any(|suite| has_folder(suite) == Some(true));
    ensure!(any_set, "{} holds none of the sets", context.corpus.display());
    let (absent, present): (Vec<_>, Vec<_>) = suites().partition(|suite| has_folder(suite) == Some(false));
    absent.iter().for_each(|suite| println!("{}: not in this corpus", suite.name));
    Ok(present)
}
