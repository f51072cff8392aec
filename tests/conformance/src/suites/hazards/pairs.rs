//! CDNA's wait states, for each pair of the instructions in `pairs.txt`, at once and across a branch.
//!
//! We must add exactly llc's wait states, in no more instructions. The emulator must accept them, and object to one less.

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith_isa::{Inst, Opcode, Target};

use super::{diamond, listings, mend, remedies, short_path, verdict};
use crate::case::{Case, Outcome};
use crate::context::Context;

/// The name and the last column of the rows for `target` that have one of `roles`.
fn rows(roles: &[&str], target: Target) -> Vec<(&'static str, &'static str)> {
    let generation = format!("{:?}", target.generation()).to_lowercase();
    let rows = include_str!("pairs.txt").lines().filter_map(|line| {
        let [role, name, targets, last] = Vec::from_iter(line.split('|').map(str::trim))[..] else {
            return None;
        };
        let is_meant = targets.split(' ').any(|word| word == generation || word == target.name());
        (roles.contains(&role) && is_meant).then_some((name, last))
    });
    rows.collect()
}

/// Spells out the tuples and the implicit operands.
fn expand(short: &str) -> Result<String> {
    let mut text = short.replace("...", "implicit $mode, implicit $exec");
    while let Some(open) = text.find('[') {
        let close = text.find(']').context("a tuple has no end")?;
        let (first, last) = text[open + 1..close].split_once(':').context("a tuple has no range")?;
        let file = &text[open - 1..open];
        let names = Vec::from_iter((first.parse::<u8>()?..=last.parse()?).map(|it| format!("{file}gpr{it}")));
        text.replace_range(open - 1..=close, &names.join("_"));
    }
    Ok(text)
}

pub(super) fn run(context: &Context) -> Vec<Case> {
    let firsts =
        |&target: &Target| rows(&["first", "both"], target).into_iter().map(move |row| (target, row));
    let jobs = context
        .targets
        .iter()
        .flat_map(firsts)
        .map(|(target, row)| (format!("after {}", row.0), target, row));
    let jobs = Vec::from_iter(jobs.filter(|job| context.wants_case(&job.0)));
    let case = |(name, target, first)| Case::new(name, target, Outcome::of(|| check(context, first, target)));
    jobs.into_par_iter().map(case).collect()
}

fn check(context: &Context, (name, first): (&str, &str), target: Target) -> Result<Outcome> {
    let (first, thens) = (expand(first)?, rows(&["then", "both"], target));
    let texts = thens.iter().map(|then| expand(then.1)).collect::<Result<Vec<_>>>()?;
    let bodies = texts.iter().flat_map(|then| {
        [Vec::new(), diamond()]
            .map(|between| Vec::from_iter(first.split("; ").chain(between).chain([&then[..]])))
    });
    let mut faults = Vec::new();
    for (index, programs) in mend(&context.tools, &Vec::from_iter(bodies), target)?.iter().enumerate() {
        let then = thens[index / 2].0;
        let [is_more, is_less] = ["more", "less"].map(|role| {
            rows(&[role], target).iter().any(|row| row.0 == name && row.1.split(", ").any(|it| it == then))
        });
        if let Err(fault) = compare(target, programs.each_ref().map(short_path), is_more, is_less) {
            let listings = if faults.is_empty() { listings(programs, target) } else { String::new() };
            faults.push(format!("before {then}: {fault:#}\n{listings}"));
        }
    }
    ensure!(faults.is_empty(), faults.concat());
    Ok(Outcome::Passed)
}

fn compare(
    target: Target,
    [_, mut theirs, ours]: [Vec<Inst>; 3],
    is_more: bool,
    is_less: bool,
) -> Result<()> {
    let [needed, added] = [&theirs, &ours].map(|insts| remedies(insts)[0]);
    ensure!(added == needed || is_more && added > needed, "we add {added} wait states, and llc {needed}");
    ensure!(ours.len() <= theirs.len() || is_more, "we add more instructions");
    verdict(target, &theirs)?.context("the emulator objects to llc's code")?;
    verdict(target, &ours)?.context("the emulator objects to our code")?;
    let Some(at) = theirs.iter().rposition(|inst| inst.opcode == Opcode::SNop) else { return Ok(()) };
    match theirs[at].modifiers.imm.checked_sub(1) {
        Some(shorter) => theirs[at].modifiers.imm = shorter,
        None => _ = theirs.remove(at),
    }
    ensure!(verdict(target, &theirs)?.is_err() || is_less, "the emulator accepts one wait state less");
    Ok(())
}
