//! The short seeded run, the shapes that broke other compilers, and the programs that once broke this one.

mod accumulators;
mod edge_values;
mod robustness;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use wavesmith_isa::Target;
use wavesmith_random::Optimization::{Full, Light, None as Unoptimized};
use wavesmith_random::{Campaign, Case, Checker, Optimization, Outcome, Report, Shape, Subject, kernel};

/// Two turns through every target, register limit and level of optimisation.
const SEEDS: u64 = 120;

fn main() {
    let mut trials = vec![
        Trial::test("seeded::compiler", || seeded(Subject::Compiler)),
        Trial::test("seeded::optimizer", || seeded(Subject::Optimizer)),
        Trial::test("seeded::pipelines", pipelines),
        Trial::test("output-is-deterministic", robustness::output_is_deterministic),
        Trial::test("unreached-blocks-are-ignored", robustness::unreached_blocks_are_ignored),
    ];
    for processor in ["gfx908", "gfx90a", "gfx942"] {
        trials.push(Trial::test(format!("accumulators::{processor}"), move || {
            accumulators::agree_with_the_model(processor)
        }));
    }
    for &shape in Shape::ALL {
        let variants = [(false, Full), (true, Unoptimized)];
        trials.push(Trial::test(format!("shapes::{shape}"), move || {
            none_of(failures(shape.case(1)?, &variants))
        }));
        // Large enough for liveness to take shortcuts, and for the planner to place every value.
        trials.push(Trial::test(format!("large-shapes::{shape}"), move || {
            let targets = ["gfx900".parse()?, "gfx1201".parse()?];
            none_of(failures_on(targets, shape.case(12)?, &[(false, Unoptimized)]))
        }));
        trials.push(Trial::test(format!("small-stack::{shape}"), move || {
            robustness::fits_a_small_stack(shape)
        }));
    }
    // Large enough for liveness to use up its budget, and for both banks to spill.
    trials.push(Trial::test("ranges-without-holes", || {
        let targets = ["gfx900".parse()?, "gfx1201".parse()?];
        none_of(failures_on(targets, Shape::LoopNestValues.case(24)?, &[(false, Unoptimized)]))
    }));
    for (name, text) in files("known-faults") {
        let variants = [(false, Unoptimized), (true, Unoptimized), (true, Full)];
        trials.push(Trial::test(name, move || none_of(failures(kernel(&text)?, &variants))));
    }
    for (name, case) in edge_values::cases() {
        let variants = [(false, Light); 3];
        trials.push(Trial::test(format!("edge-values::{name}"), move || none_of(failures(case, &variants))));
    }
    trials.extend(files("found").into_iter().map(|(name, text)| Trial::test(name, move || replay(&text))));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn files(folder: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &Path| {
        (format!("{folder}::{}", path.file_stem().unwrap().display()), fs::read_to_string(path).unwrap())
    };
    paths.iter().map(|path| read(path)).collect()
}

fn none_of(failures: Vec<String>) -> Result<(), Failed> {
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn run(subject: Subject) -> Result<Report, Failed> {
    let (campaign, mut checker, mut report) = (Campaign::default(), Checker::new(subject), Report::default());
    // A few more seeds make up for those without a defined result.
    for seed in 0..SEEDS * 21 / 20 {
        if report.passed + report.failed() as u64 == SEEDS {
            break;
        }
        let program = campaign.program_for(subject, seed)?;
        report.add(seed, &program, &program.check(&mut checker));
    }
    Ok(report)
}

fn pipelines() -> Result<(), Failed> {
    let report = run(Subject::Pipelines)?;
    let is_searching = report.drawing >= SEEDS * 3 / 4 && !report.pipeline_traits.contains(&0);
    if report.passed == SEEDS && is_searching { Ok(()) } else { Err(report.into()) }
}

fn seeded(subject: Subject) -> Result<(), Failed> {
    let report = run(subject)?;
    let is_searching = report.passed >= SEEDS * 19 / 20 && report.nested_divergent_loops >= SEEDS / 5;
    let spills = subject == Subject::Optimizer || report.spilling >= SEEDS / 5;
    let calls = subject == Subject::Optimizer || report.calling >= SEEDS / 5;
    let has_spirv =
        subject == Subject::Optimizer || report.spirv >= SEEDS / 4 && !report.spirv_traits.contains(&0);
    if report.failed() == 0 && is_searching && spills && calls && has_spirv {
        Ok(())
    } else {
        Err(report.into())
    }
}

fn replay(text: &str) -> Result<(), Failed> {
    match Checker::default().check(&text.parse::<Case>()?) {
        Outcome::Passed(_) => Ok(()),
        Outcome::Undefined(error) => Err(error.into()),
        Outcome::Failed(failure) => Err(failure.message.into()),
    }
}

/// Runs on every generation in each wave size, with these register limits and optimisations. Successive runs
/// differ in their data, order of waves, direction of error, and CU mode. Gives the failures.
fn failures(case: Case, variants: &[(bool, Optimization)]) -> Vec<String> {
    failures_on(Target::representatives(), case, variants)
}

fn failures_on(
    targets: impl IntoIterator<Item = Target>,
    mut case: Case,
    variants: &[(bool, Optimization)],
) -> Vec<String> {
    let mut checker = Checker::default();
    let mut failures = Vec::new();
    for target in targets {
        for (index, &(tight, optimization)) in variants.iter().enumerate() {
            case.setup.target = if index == 1 { target.with_cu_mode(true) } else { target };
            (case.setup.tight, case.setup.optimization) = (tight, optimization);
            case.setup.data += 1;
            match checker.check(&case) {
                Outcome::Passed(_) => {}
                Outcome::Undefined(error) => failures.push(format!("{}: {error}", case.setup)),
                Outcome::Failed(failure) => failures.push(format!("{}: {}", case.setup, failure.message)),
            }
        }
    }
    failures
}
