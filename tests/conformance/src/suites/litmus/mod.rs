//! Litmus tests of the memory model, on the emulator, with our code, llc's and ACO's.
//!
//! The code must give an allowed outcome in several orders of its waves, with no report. Then each of its waits,
//! invalidates and cache bits is taken out in turn. The emulator must report a stale read exactly where [`rules`] says
//! that the program needs it.

mod damage;
mod objects;
mod old_code;
mod programs;
mod rules;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use rayon::prelude::*;
use wavesmith_emulator::{Fault, WaveOrder};
use wavesmith_isa::{CachePolicy, Target};
use wavesmith_test_support::{Programs, Radv, Work};

use self::damage::{Damage, Listing};
use self::objects::Object;
use self::programs::{Language, Program};
use self::rules::{Executed, Rule};
use super::memory_model::modes;
use crate::case::{Case, Outcome, wave_sizes};
use crate::context::Context;
use crate::driver::mesa_folder;

/// How many orders the code runs in, and in how many a needed part has to be missed.
const ORDERS: usize = 8;
const ORDERS_TO_MISS: usize = 200;

/// What became of the damages.
#[derive(Clone, Copy, Default)]
struct Tally {
    objects: usize,
    /// Needed by the rules, and reported.
    needed: usize,
    /// Reported because a register or an erratum needs it.
    otherwise_needed: usize,
    spare: usize,
}

fn orders(count: usize) -> impl Iterator<Item = WaveOrder> {
    [WaveOrder::Forward, WaveOrder::Backward].into_iter().chain((0..).map(WaveOrder::Shuffled)).take(count)
}

/// The addresses that a wave executed, for each wave of each run.
fn run_intact(program: &Program, object: &Object) -> Result<HashSet<Vec<u64>>> {
    let mut paths = HashSet::new();
    for (order, run) in orders(ORDERS).zip(object.runs(program, orders(ORDERS))?) {
        let (cells, trace) = run.with_context(|| format!("{order:?}"))?;
        program.check(&cells).with_context(|| format!("{order:?}"))?;
        let mut waves = BTreeMap::<u32, Vec<u64>>::new();
        trace.into_iter().for_each(|step| waves.entry(step.wave).or_default().push(step.address));
        paths.extend(waves.into_values());
    }
    Ok(paths)
}

/// Gives a line for each damage.
fn check(program: &Program, object: &Object, tally: &mut Tally) -> Result<String> {
    let (paths, listing) = (run_intact(program, object)?, Listing::of(object)?);
    let broken_by = |damage: Option<&Damage>| -> Option<Rule> {
        let executed = |&address: &u64| {
            let intact = &listing.insts[&address];
            let inst = damage.filter(|it| it.address == address).map_or(intact, |it| &it.inst);
            Executed { address, inst, is_shared: intact.modifiers.cache != CachePolicy::default() }
        };
        paths.iter().filter_map(|path| rules::broken(program, object.target, path.iter().map(executed))).min()
    };
    if let Some(rule) = broken_by(None) {
        bail!("the code breaks the rule {rule:?}, and is not reported");
    }
    tally.objects += 1;
    let mut verdicts = String::new();
    for damage in listing.damages(object.target) {
        let (rule, what) = (broken_by(Some(&damage)), &damage.what);
        let damaged = listing.apply(object, &damage)?;
        let count = if rule.is_some() { ORDERS_TO_MISS } else { ORDERS };
        let report = damaged.runs(program, orders(count))?.find_map(Result::err);
        match (rule, &report, report.as_ref().and_then(|error| error.fault())) {
            (Some(_), _, Some(Fault::Stale(_))) => tally.needed += 1,
            (_, _, Some(Fault::MissingWait { .. } | Fault::Erratum(..) | Fault::DistantErratum(..))) => {
                tally.otherwise_needed += 1
            }
            (None, None, _) => tally.spare += 1,
            (Some(rule), None, _) => bail!("{what} breaks the rule {rule:?}, and is not reported"),
            (_, Some(error), _) => bail!("{what} breaks {rule:?} of the rules, and gives: {error}"),
        }
        verdicts += &report
            .map_or_else(|| format!("{what}: no rule needs it\n"), |error| format!("{what}: {error}\n"));
    }
    Ok(verdicts)
}

/// The cases of our code and of the peer's, for some programs on one processor.
fn run_programs(
    context: &Context,
    mesa: &Path,
    programs: &[&Program],
    processor: Target,
) -> Result<(Vec<Case>, Tally)> {
    // Each wave size goes with one of the modes, and each program with another pairing than the one before.
    let sizes: Vec<Target> = wave_sizes(processor).collect();
    let mut drivers: Vec<Option<Radv>> = sizes.iter().map(|_| None).collect();
    let (mut cases, mut tally) = (Vec::new(), Tally::default());
    for program in programs {
        let first = usize::from(program.has_fences);
        let size = |index: usize| sizes[(first + index) % sizes.len()];
        let targets: Vec<Target> =
            (0..modes(processor).len()).map(|index| modes(size(index))[index]).collect();
        let input = objects::input(&context.tools, program)?;
        let ours = targets.iter().map(|&target| Object::ours(program, &input, target)).collect();
        let (peer, theirs): (_, Result<Vec<Object>>) = match program.language {
            Language::Llvm => {
                ("llc", targets.iter().map(|&it| Object::from_llc(&context.tools, &input, it)).collect())
            }
            Language::Spirv => {
                let radv = match &mut drivers[first % sizes.len()] {
                    Some(radv) => radv,
                    none => none.insert(Radv::start(Some(mesa), size(0), Work::Listing)?),
                };
                ("aco", Object::from_aco(radv, program, &input, size(0)).map(|object| vec![object]))
            }
        };
        for (compiler, objects) in [("wavesmith", ours), (peer, theirs)] {
            let name = format!("{program}/{compiler}");
            let outcome = Outcome::of(|| {
                let objects: Vec<Object> = objects?;
                for object in objects {
                    let mode = if object.target.cu_mode() { "cu" } else { "wgp" };
                    context.keep(&name, object.target, &format!("{mode}.co"), &object.file)?;
                    let verdicts =
                        check(program, &object, &mut tally).with_context(|| format!("in {mode} mode"))?;
                    context.keep(&name, object.target, &format!("{mode}.txt"), verdicts.as_bytes())?;
                }
                Ok(Outcome::Passed)
            });
            cases.push(Case { part: Some(compiler.into()), ..Case::new(name, processor, outcome) });
        }
    }
    Ok((cases, tally))
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22", "llc-22", "llvm-mc-22", "glslangValidator", "cc"])?;
    let (mesa, all) = (mesa_folder()?, Program::all());
    let is_wanted = |program: &Program| {
        let stage = if program.language == Language::Llvm { "kernel" } else { "compute" };
        let could_match = |filter: &String| filter.contains(&program.to_string());
        context.wants_stage(stage)
            && (context.wants_case(&program.to_string()) || context.case_filters.iter().any(could_match))
    };
    // One job keeps its drivers for many programs.
    let jobs = context
        .targets
        .iter()
        .flat_map(|&processor| [Language::Llvm, Language::Spirv].map(|it| (processor, it)))
        .filter(|&(processor, language)| match language {
            Language::Llvm => Programs::Kernels.run_on(processor),
            Language::Spirv => Programs::Shaders.run_on(processor),
        });
    let run_job = |(processor, language): (Target, Language)| {
        let is_due = |&(index, program): &(usize, &Program)| {
            program.language == language
                && is_wanted(program)
                && context.targets_of(index).any(|it| it == processor)
        };
        let programs: Vec<_> = all.iter().enumerate().filter(is_due).map(|(_, program)| program).collect();
        run_programs(context, &mesa, &programs, processor)
    };
    let results: Vec<_> =
        jobs.collect::<Vec<_>>().into_par_iter().with_max_len(1).map(run_job).collect::<Result<_>>()?;
    let sum = |field: fn(&Tally) -> usize| results.iter().map(|(_, tally)| field(tally)).sum::<usize>();
    println!(
        "  {} objects; of their parts {} are needed and reported, {} serve a register or an erratum, {} are spare",
        sum(|it| it.objects),
        sum(|it| it.needed),
        sum(|it| it.otherwise_needed),
        sum(|it| it.spare)
    );
    let old = context.targets.iter().filter(|target| {
        target.name() == old_code::PROCESSOR
            && context.wants_case(old_code::NAME)
            && context.wants_stage("kernel")
    });
    let old = old.map(|&target| {
        let outcome = Outcome::of(|| old_code::check(&context.tools, target).map(|()| Outcome::Passed));
        Case { part: Some("wavesmith 0.1".into()), ..Case::new(old_code::NAME, target, outcome) }
    });
    Ok(results.into_iter().flat_map(|(cases, _)| cases).chain(old).collect())
}
