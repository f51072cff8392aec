//! The pixel shaders among the file tests, compiled by llc and by us. Both must export and store the same.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use wavesmith::Input;
use wavesmith_emulator::Options;
use wavesmith_isa::{Feature, Target};
use wavesmith_test_support::{directives, shade};

use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::{compile, encoding};

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    context.tools.require(&["llc-22"])?;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../files/pixels");
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        context.wants_stage("fragment") && path.extension().is_some_and(|extension| extension == "ll")
    });
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let (name, text) =
            (path.file_name().unwrap_or_default().to_string_lossy(), fs::read_to_string(&path)?);
        let directives = directives(&text, ";");
        let words = |key: &'static str| {
            directives.iter().filter(move |it| it.key == key).flat_map(|it| it.text.split_whitespace())
        };
        let targets = words("targets").map(str::parse).collect::<Result<Vec<Target>, _>>()?;
        let is_meant = |processor: Target| {
            targets.is_empty() || targets.iter().any(|it| it.generation() == processor.generation())
        };
        for function in words("pixels").filter(|_| context.wants_case(&name)) {
            for &processor in context.targets.iter().filter(|&&processor| is_meant(processor)) {
                let outcome = Outcome::in_each_wave_size(processor, |target| {
                    check(context, &name, &text, function, target)
                });
                cases.push(Case::new(&*name, processor, outcome));
            }
        }
    }
    Ok(cases)
}

/// A line that permutes quads by DPP, as a swizzle. llc does not do that where there is no DPP.
fn swizzled(line: &str) -> Option<String> {
    const QUAD_MODE: u32 = 0x8000;
    let (result, call) = line.trim().split_once(" = call ")?;
    let (ty, call) = call.split_once(" @llvm.amdgcn.update.dpp.")?;
    let [_, value, control, "i32 15", "i32 15", "i1 true)"] = call.split(", ").collect::<Vec<_>>()[..] else {
        return None;
    };
    let pattern = QUAD_MODE | u32::from(control.strip_prefix("i32 ")?.parse::<u8>().ok()?);
    Some(format!(
        "{result}.bits = bitcast {value} to i32
        {result}.moved = call i32 @llvm.amdgcn.ds.swizzle(i32 {result}.bits, i32 {pattern})
        {result} = bitcast i32 {result}.moved to {ty}"
    ))
}

fn check(context: &Context, name: &str, text: &str, function: &str, target: Target) -> Result<Outcome> {
    let output =
        match compile::compile(context, name, Input::LlvmIr(text.as_bytes()), target, &compile::options())? {
            Ok(output) => output,
            Err(refusal) => return Ok(refusal),
        };
    let ours = shade(output.elf(), &output.entry_points()[0].symbol, None, target, Options::default())?;
    let for_llc =
        |line| swizzled(line).filter(|_| !target.has_feature(Feature::Dpp)).unwrap_or(line.to_owned());
    let text = text.lines().map(for_llc).collect::<Vec<_>>().join("\n");
    let object = context.tools.llc(text.as_bytes(), "amdgcn-amd-amdpal", target)?;
    context.keep(name, target, "llc.co", &object)?;
    let theirs = shade(&object, function, None, target, Options::for_any_compiler())
        .map_err(|error| error.context("llc's code"))?;
    ensure!(ours == theirs, "we give\n{ours}but llc gives\n{theirs}");
    Ok(Outcome::Passed)
}
