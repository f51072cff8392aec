//! The memory model: for each way to synchronise, our code must guarantee all that a peer's does.
//!
//! This reads the code, where the set `litmus` runs it. A case is one row of a table of small programs, in both WGP and
//! CU mode. The case `control` damages our code, and passes only if the comparison notices each time.

pub mod guarantees;
pub mod kernels;
mod shader_text;
pub mod shaders;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith_elf::{CodeObject, Symbol};
use wavesmith_isa::{CachePolicy, Inst, Opcode, Scope, Target, Wait, decode};

use crate::case::{Case, Outcome};
use crate::context::Context;
use guarantees::{Guarantees, Role};

const CONTROL: &str = "control";
/// A failure names this many of its row's programs.
const SHOWN: usize = 4;

struct Row<P> {
    name: String,
    programs: Vec<P>,
}

/// One program on one target.
struct Comparison {
    name: String,
    target: Target,
    ours: Vec<Inst>,
    /// What the peer's code guarantees, and the program asks for.
    wanted: Guarantees,
}

impl Comparison {
    /// What `code` lacks, if anything.
    fn weakness(&self, code: &[Inst]) -> Option<String> {
        let given = guarantees::of(self.target, code);
        let mut missing: Vec<_> = self.wanted.difference(&given).map(|it| format!("{it:?}")).collect();
        missing.sort();
        let mode = if self.target.cu_mode() { "CU" } else { "WGP" };
        (!missing.is_empty()).then(|| format!("{} in {mode} mode lacks {}", self.name, missing.join(", ")))
    }

    /// Drops each invalidate and each of the subject's cache bits in turn, then all waits. The subject must acquire.
    fn control(&self) -> Result<()> {
        ensure!(self.weakness(&self.ours).is_none(), "{} is weaker as it is", self.name);
        let mut damaged = Vec::new();
        for (at, inst) in self.ours.iter().enumerate() {
            let (mut code, cache) = (self.ours.clone(), inst.modifiers.cache);
            if guarantees::invalidates(inst.opcode) {
                code.remove(at);
                damaged.push((inst.opcode.name(), code));
            } else if guarantees::role(inst, false) == Some(Role::Subject) {
                let weaker = [
                    ("glc", CachePolicy { glc: false, ..cache }),
                    ("dlc", CachePolicy { dlc: false, ..cache }),
                    ("scope", CachePolicy { scope: cache.scope.min(Scope::ShaderEngine), ..cache }),
                ];
                for (bit, policy) in weaker.into_iter().filter(|(_, policy)| *policy != cache) {
                    code[at].modifiers.cache = policy;
                    damaged.push((bit, code.clone()));
                }
            }
        }
        ensure!(damaged.len() >= 2, "{} has no invalidate or no cache bit to drop", self.name);
        let hasty = self.ours.iter().filter(|inst| Wait::from_inst(self.target, inst).is_none());
        damaged.push(("waits", hasty.copied().collect()));
        for (what, code) in damaged {
            ensure!(self.weakness(&code).is_some(), "{} passes without its {what}", self.name);
        }
        Ok(())
    }
}

/// Runs the rows, and `control` on a program that acquires at the device's scope. `compare` is given a row and a processor.
fn run<P: Sync>(
    context: &Context,
    rows: Vec<Row<P>>,
    control: P,
    compare: impl Fn(&Row<P>, Target) -> Result<Vec<Comparison>> + Sync,
) -> Vec<Case> {
    let control = Row { name: CONTROL.into(), programs: vec![control] };
    let jobs: Vec<_> = (rows.iter().enumerate())
        .flat_map(|(index, row)| context.targets_of(index).map(move |target| (row, target)))
        .chain(context.targets.iter().map(|&target| (&control, target)))
        .filter(|(row, target)| {
            context.wants_case(&row.name)
                && (target.has(Opcode::FlatLoadB32) || !row.name.starts_with("flat/"))
        })
        .collect();
    let check = |(row, target): (&Row<P>, Target)| {
        let mut counts = (0, 0);
        let outcome = Outcome::of(|| {
            let comparisons = compare(row, target)?;
            if row.name == CONTROL {
                return comparisons.iter().try_for_each(Comparison::control).map(|()| Outcome::Passed);
            }
            let weaker: Vec<_> = comparisons.iter().filter_map(|it| it.weakness(&it.ours)).collect();
            counts = (comparisons.len(), weaker.len());
            let shown = weaker[..weaker.len().min(SHOWN)].join("\n    ");
            ensure!(weaker.is_empty(), "{} of {} are weaker\n    {shown}", counts.1, counts.0);
            Ok(Outcome::Passed)
        });
        (Case::new(&row.name, target, outcome), counts)
    };
    let (cases, counts): (Vec<_>, Vec<_>) = jobs.into_par_iter().with_max_len(1).map(check).unzip();
    let (all, weaker) = counts.iter().fold((0, 0), |sum, row| (sum.0 + row.0, sum.1 + row.1));
    println!("  {all} combinations compared, {weaker} weaker");
    cases
}

/// The processor in WGP mode, if it has that, and in CU mode.
pub fn modes(processor: Target) -> Vec<Target> {
    let mut modes = vec![processor.with_cu_mode(false), processor.with_cu_mode(true)];
    modes.dedup();
    modes
}

/// `target` in the mode that a pipeline states. A compute shader with LDS may choose CU mode.
pub fn in_mode_of(object: &CodeObject, target: Target) -> Target {
    let mut stages = object.pipeline().into_iter().flat_map(|pipeline| &pipeline.hardware_stages);
    target.with_cu_mode(target.cu_mode() || stages.any(|(_, stage)| stage.wgp_mode == Some(false)))
}

fn function(object: &CodeObject, name: &str, target: Target) -> Result<Vec<Inst>> {
    let bytes = object.symbol(name).and_then(|&Symbol { address, size, .. }| object.bytes(address, size));
    let bytes = bytes.with_context(|| format!("there is no function `{name}`"))?;
    let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (mut code, mut rest) = (Vec::new(), &words[..]);
    while !rest.is_empty() {
        let decoded = decode(target, rest)?;
        code.push(decoded.inst);
        rest = &rest[decoded.words..];
    }
    Ok(code)
}

/// Every pair of an item of each.
fn pairs<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).collect()
}
