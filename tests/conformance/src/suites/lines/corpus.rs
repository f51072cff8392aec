//! Each file of the corpus, with and without debug information, must give the same code.
//!
//! LLVM's own tests get theirs from `debugify`, which puts each instruction on a line of its own. So the line that
//! `llvm-objdump` shows for a store tells whether it is the right one.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use wavesmith::{Compiler, Input, Options, Output};
use wavesmith_elf::{CodeObject, SymbolKind};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT};

use super::{TOOLS, instructions, verify};
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::manifest::Row;
use crate::suites::{llvm_amdgpu, piglit, shaders};
use crate::{encoding, spirv};

/// A run that leaves out processors takes only one file in so many. Any other takes each on one processor.
const SAMPLE: usize = 24;
const HEADER_BYTES: usize = 64;

/// A file without debug information, and then with each kind of it. `None` if the outside tools refuse it.
type Variants = fn(&Context, &Row, Target) -> Option<Vec<Vec<u8>>>;

pub fn run(context: &Context) -> Result<Vec<Case>> {
    [&TOOLS[..], &encoding::TOOLS, &spirv::TOOLS]
        .iter()
        .try_for_each(|tools| context.tools.require(tools))?;
    let sets: [(&str, Variants); 6] = [
        (llvm_amdgpu::FOLDER, debugified),
        (llvm_amdgpu::WIDE, debugified),
        (piglit::FOLDER, from_clang),
        (shaders::LLPC, from_glslang),
        (shaders::SPIRV_CROSS, from_glslang),
        (shaders::GLSLANG, from_glslang),
    ];
    let mut cases = Vec::new();
    for (folder, variants) in sets {
        cases.extend(context.for_each_file(folder, |row, target| {
            let turn = BuildHasherDefault::<DefaultHasher>::new().hash_one(row.file()) as usize;
            let is_chosen = match context.targets_per_file < context.targets.len() {
                true => turn % SAMPLE == context.rotation % SAMPLE,
                false => context.targets[turn % context.targets.len()] == target,
            };
            let Some(inputs) = is_chosen.then(|| variants(context, row, target)).flatten() else {
                return Vec::new();
            };
            let mut part = "files that compile";
            let outcome = Outcome::of(|| {
                if !compare(context, row, &inputs, target)? {
                    part = "files that are refused either way";
                }
                Ok(Outcome::Passed)
            });
            vec![Case {
                part: Some(part.into()),
                ..Case::new(format!("{folder}/{}", row.file()), target, outcome)
            }]
        })?);
    }
    Ok(cases)
}

fn debugified(context: &Context, row: &Row, _: Target) -> Option<Vec<Vec<u8>>> {
    let opt = |args: &[&str], text: &[u8]| {
        let args =
            [&["-mtriple=amdgcn-amd-amdhsa", "-disable-verify", "-S", INPUT, "-o", OUTPUT], args].concat();
        context.tools.run("opt-22", &args, text).ok()
    };
    let own = opt(&[], &row.contents().ok()?)?;
    let plain = opt(&["-strip-debug"], &own)?;
    let has_own = String::from_utf8_lossy(&own).contains("!DILocation(");
    let debugified = opt(&["-passes=debugify"], &plain)?;
    Some([plain, debugified].into_iter().chain(has_own.then_some(own)).collect())
}

/// clang's own passes may see a difference, so the plain file is the other one, stripped.
fn from_clang(context: &Context, row: &Row, target: Target) -> Option<Vec<Vec<u8>>> {
    let options = [piglit::clang_options(row).ok()?, vec!["-g"]].concat();
    let text =
        context.tools.opencl_to_ir(&row.folder.join(row.column("source").ok()?), &options, target).ok()?;
    let plain = context.tools.run("opt-22", &["-strip-debug", "-S", INPUT, "-o", OUTPUT], &text).ok()?;
    Some(vec![plain, text])
}

fn from_glslang(context: &Context, row: &Row, _: Target) -> Option<Vec<Vec<u8>>> {
    let (text, environment) = (row.contents().ok()?, row.column("target_env").ok()?);
    if row.column("format").ok()? == "spvasm" {
        let module = spirv::assemble(&context.tools, &text, environment).ok()?;
        let passes = ["--skip-validation", "--strip-debug", "--strip-nonsemantic"].map(String::from);
        return Some(vec![spirv::optimize(&context.tools, &module, &passes).ok()?, module]);
    }
    let stage = Path::new(row.file()).extension()?.to_str()?;
    let build = |flags| spirv::glslang(&context.tools, &text, stage, environment, flags).ok();
    Some([build(&[])?].into_iter().chain(build(&["-g"])).chain(build(&["-gVS"])).collect())
}

/// Says whether the file compiles.
fn compare(context: &Context, row: &Row, inputs: &[Vec<u8>], target: Target) -> Result<bool> {
    let target = llvm_amdgpu::in_wave_size(&inputs[0], target, false)?;
    let (mut compiler, mut options) = (Compiler::new(), Options::default());
    options.allow_undefined = true;
    // Why a file fails either way is for its own set to judge.
    let mut compile =
        |bytes| Input::detect(bytes).and_then(|input| compiler.compile(&target.into(), input, &options));
    let plain = compile(&inputs[0]);
    for (index, input) in inputs.iter().enumerate().skip(1) {
        context.keep(row.file(), target, &format!("{index}.in"), input)?;
        context.keep(row.file(), target, "0.in", &inputs[0])?;
        match (&plain, compile(input)) {
            (Ok(plain), Ok(output)) => {
                check(context, plain, &output, input, target).with_context(|| format!("variant {index}"))?
            }
            (Err(_), Err(_)) => {}
            (Ok(_), Err(error)) => bail!("only variant {index} is refused: {error}"),
            (Err(error), Ok(_)) => bail!("only the plain file is refused: {error}"),
        }
    }
    Ok(plain.is_ok())
}

fn check(context: &Context, plain: &Output, output: &Output, input: &[u8], target: Target) -> Result<()> {
    let (without, with) = (CodeObject::parse(plain.elf())?, CodeObject::parse(output.elf())?);
    // A linked object's first segment has the header of the file, which says where its sections are listed.
    let memory =
        |object: &CodeObject| object.image(0).split_off(if object.pal.is_some() { 0 } else { HEADER_BYTES });
    ensure!(memory(&without) == memory(&with) && without.pal == with.pal, "the code differs");
    ensure!(without.lines()?.is_none(), "the plain file has lines");
    let text = String::from_utf8_lossy(input);
    let is_debugified = text.contains("!llvm.debugify");
    if with.lines()?.is_none() {
        let has_code = with.symbols.iter().any(|it| it.kind == SymbolKind::Function && it.size > 4);
        // `debugify` passes over a function that a linker may replace.
        let mut definitions = text.lines().filter(|line| line.starts_with("define "));
        let has_lines = is_debugified && definitions.all(|line| line.contains("!dbg"));
        ensure!(!(has_code && has_lines), "the object has no lines");
        return Ok(());
    }
    verify(&context.tools, output.elf())?;
    encoding::check(&context.tools, output.elf(), &output.assembly()?, output.target().into())?;
    if is_debugified {
        check_stores(context, output, &text, target)?;
    }
    Ok(())
}

/// What writes global memory or LDS must be on the line of an instruction that can.
fn check_stores(context: &Context, output: &Output, text: &str, target: Target) -> Result<()> {
    let lines = text.lines().filter_map(|line| {
        let (node, rest) = line.split_once(" = !DILocation(line: ")?;
        Some((node, rest.split(',').next()?.parse::<u32>().ok()?))
    });
    let lines: HashMap<_, _> = lines.collect();
    let located = text
        .lines()
        .filter_map(|line| Some((*lines.get(line.split_once("!dbg ")?.1.split(',').next()?)?, line)));
    let located: HashMap<_, _> = located.collect();
    for instruction in instructions(&context.tools, output.elf(), target)? {
        let writes = ["global_store", "global_atomic", "flat_store", "flat_atomic", "ds_write", "ds_store"];
        if let Some(source) = located
            .get(&instruction.line)
            .filter(|_| writes.iter().any(|it| instruction.mnemonic.starts_with(it)))
        {
            let can_write = source
                .split_whitespace()
                .any(|word| ["store", "atomicrmw", "cmpxchg", "call"].contains(&word));
            ensure!(can_write, "`{}` is on the line of `{}`", instruction.mnemonic, source.trim());
        }
    }
    Ok(())
}
