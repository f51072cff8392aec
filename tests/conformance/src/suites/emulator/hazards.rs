//! The emulator's hazard and wait checks against llc's own passes, on machine IR.
//!
//! For each rule, a sequence that breaks it must fault as it is, and pass once llc has mended it. Random
//! sequences that llc has mended must all pass. No lane is active, so that no access needs memory.

use std::fmt::Write;

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;
use wavesmith_emulator::{Device, Options, Program, Sgpr, UndefinedValues, WaveLaunch};
use wavesmith_isa::{Feature, Target, WaveSize};
use wavesmith_test_support::{INPUT, OUTPUT, llvm_target_args};

use super::scramble;
use crate::case::{Case, Outcome};
use crate::context::Context;

const INSTRUCTIONS: &str = include_str!("hazard-instructions.txt");
const RULES: &str = include_str!("hazard-rules.txt");
const RANDOM_FUNCTIONS: u64 = 400;
const RANDOM_LENGTH: u64 = 24;
const WITH_PASSES: &str = "-start-before=si-insert-waitcnts";
const WITHOUT_PASSES: &str = "-start-after=amdgpu-wait-sgpr-hazards";

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["llc-22"])?;
    let cases = context.targets.par_iter().flat_map_iter(|&processor| {
        let target = processor.with_wave_size(WaveSize::Wave64).unwrap_or(processor);
        let rules = rows(RULES, target)
            .map(|(text, steps)| (text, Outcome::of(|| check_rule(context, target, text, steps))));
        let random = ("random sequences", Outcome::of(|| check_random(context, target)));
        rules.chain([random]).map(|(name, outcome)| Case::new(name, processor, outcome)).collect::<Vec<_>>()
    });
    Ok(cases.filter(|case| context.wants_case(&case.name)).collect())
}

/// The last two columns of the rows whose first column holds a prefix of the processor's name, unless a later
/// one with `-` before it matches too.
fn rows(table: &'static str, target: Target) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        let mut columns = line.split('|').map(str::trim);
        let prefixes = columns.next()?.split(' ');
        let mut signed =
            prefixes.map(|word| word.strip_prefix('-').map_or((word, true), |rest| (rest, false)));
        let (_, applies) = signed.rfind(|(prefix, _)| target.name().starts_with(prefix))?;
        applies.then_some((columns.next()?, columns.next()?))
    })
}

fn check_rule(context: &Context, target: Target, text: &str, steps: &str) -> Result<Outcome> {
    let steps = steps.split(';').map(|step| {
        let (name, digits) = step.trim().split_once(' ').unwrap_or((step.trim(), ""));
        let (_, template) =
            rows(INSTRUCTIONS, target).find(|row| row.0 == name).context("no such instruction")?;
        Ok(instantiate(
            template,
            digits.bytes().map(|digit| u64::from(digit - b'0')).chain(std::iter::repeat(0)),
        ))
    });
    let body = [steps.collect::<Result<Vec<_>>>()?];
    let (mut device, program) = load(context, target, &body, WITH_PASSES)?;
    execute(&mut device, &program, 0).context("after llc's passes")?;
    let (mut device, program) = load(context, target, &body, WITHOUT_PASSES)?;
    let Err(error) = execute(&mut device, &program, 0) else { bail!("it runs without llc's passes") };
    ensure!(error.to_string().contains(text), "another fault: {error}");
    Ok(Outcome::Passed)
}

fn check_random(context: &Context, target: Target) -> Result<Outcome> {
    let templates: Vec<_> = rows(INSTRUCTIONS, target).map(|row| row.1).collect();
    let step = |seed: u64| {
        let template = templates[scramble(seed) as usize % templates.len()];
        instantiate(template, (1..).map(|operand| scramble(seed << 8 | operand << 4) % 4))
    };
    let bodies: Vec<Vec<_>> = (0..RANDOM_FUNCTIONS)
        .map(|function| (0..RANDOM_LENGTH).map(|at| step(function << 20 | at)).collect())
        .collect();
    let (mut device, program) = load(context, target, &bodies, WITH_PASSES)?;
    (0..bodies.len())
        .try_for_each(|index| execute(&mut device, &program, index).with_context(|| format!("f{index}")))?;
    Ok(Outcome::Passed)
}

/// Replaces `%v`, `%s` and `%p` by a VGPR, an SGPR and a lane mask, and `%=` by the first of them.
fn instantiate(template: &str, mut numbers: impl Iterator<Item = u64>) -> String {
    let mut pieces = template.split('%');
    let (mut text, mut first) = (pieces.next().unwrap_or_default().to_owned(), None);
    for piece in pieces {
        let mut number = || numbers.next().unwrap_or(0);
        let register = match &piece[..1] {
            "v" => format!("$vgpr{}", number()),
            "s" => format!("$sgpr{}", number()),
            "p" => ["$sgpr0_sgpr1", "$sgpr2_sgpr3", "$vcc"][number() as usize % 3].to_owned(),
            _ => first.clone().unwrap_or_default(),
        };
        text = text + &register + &piece[1..];
        first.get_or_insert(register);
    }
    text
}

fn load(
    context: &Context,
    target: Target,
    bodies: &[Vec<String>],
    passes: &str,
) -> Result<(Device, Program)> {
    let mut module = String::from("--- |\n");
    for index in 0..bodies.len() {
        writeln!(module, "  define amdgpu_ps void @f{index}() {{ ret void }}")?;
    }
    for (index, body) in bodies.iter().enumerate() {
        writeln!(
            module,
            "...\n---\nname: f{index}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n  bb.0:"
        )?;
        let mut block = 0;
        for instruction in body {
            if instruction.starts_with("S_CBRANCH") {
                block += 1;
                writeln!(
                    module,
                    "    {}\n  bb.{block}:",
                    instruction.replace("NEXT", &format!("%bb.{block}"))
                )?;
            } else {
                writeln!(module, "    {instruction}")?;
            }
        }
        writeln!(module, "    S_ENDPGM 0")?;
    }
    let mut args = llvm_target_args(target).to_vec();
    args.extend(
        ["-x=mir", "-mtriple=amdgcn--amdpal", passes, "-filetype=obj", INPUT, "-o", OUTPUT].map(String::from),
    );
    let object = context.tools.run("llc-22", &args, module.as_bytes())?;
    context.keep(&format!("hazards-{}{passes}", bodies.len()), target, "o", &object)?;
    // Only ACO knows this erratum.
    let tolerate = &[Feature::InterpolatedLaneHazard];
    let mut device =
        Device::new(Options { undefined: UndefinedValues::Allow, tolerate, ..Options::default() });
    let program = device.load(&object)?;
    Ok((device, program))
}

fn execute(device: &mut Device, program: &Program, index: usize) -> Result<()> {
    let mut sgprs = vec![Sgpr::Value(0); 16];
    // The empty buffer has an address, since GCN 1 and 2 fault on a null descriptor.
    sgprs[8] = Sgpr::Value(0x1000);
    device.run_wave(
        program,
        &WaveLaunch { exec: 0, sgprs, ..WaveLaunch::new(&format!("f{index}"), WaveSize::Wave64) },
    )?;
    Ok(())
}
