//! Kernels that Triton compiles. Its LLVM IR, unchanged, must give through us what its own binary gives.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith::Input;
use wavesmith_emulator::Options;
use wavesmith_isa::{Generation, Target};
use wavesmith_test_support::{Arg, Launch, directives, launches};

use super::clients::{installed, output};
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::{compile, encoding};

const KERNELS: &str = include_str!("kernels.py");

pub fn run(context: &Context) -> Result<Vec<Case>> {
    let packages = installed("WAVESMITH_TRITON", "triton/backends/amd/compiler.py")?;
    context.tools.require(&["python3"])?;
    context.tools.require(&encoding::TOOLS)?;
    let mut launches = launches(&directives(KERNELS, "#"))?;
    launches.retain(|launch| context.wants_stage("kernel") && context.wants_case(&launch.kernel));
    let on_target = |&target: &Target| {
        // Triton reads a kernel's source from its file.
        let folder = tempfile::tempdir()?;
        let (folder, script) = (folder.path(), folder.path().join("kernels.py"));
        fs::write(&script, KERNELS)?;
        let mut python = Command::new("python3");
        python.arg(&script).arg(target.name()).arg(folder);
        output(python.env("PYTHONPATH", &packages).env("TRITON_CACHE_DIR", folder), &[])?;
        let case = |launch: &Launch| {
            Case::new(&launch.kernel, target, Outcome::of(|| check(context, folder, launch.clone(), target)))
        };
        Ok(launches.iter().map(case).collect())
    };
    let targets = context.targets.par_iter().filter(|target| match target.generation() {
        Generation::Gfx11 | Generation::Gfx12 => true,
        // Triton refuses these.
        Generation::Gfx8 | Generation::Gfx9 | Generation::Gfx10 | Generation::Gfx10_3 => false,
    });
    Ok(targets.map(on_target).collect::<Result<Vec<Vec<Case>>>>()?.into_iter().flatten().collect())
}

fn check(context: &Context, folder: &Path, mut launch: Launch, target: Target) -> Result<Outcome> {
    let file = folder.join(&launch.kernel);
    let sizes = fs::read_to_string(file.with_extension("launch"))?;
    let (lanes, lds) = sizes.split_once(' ').context("expected lanes and bytes of LDS")?;
    (launch.group[0], launch.dynamic_lds_bytes) = (lanes.parse()?, lds.parse()?);
    launch.grid[0] *= launch.group[0];
    // Triton appends two pointers to scratch memory, which these kernels do not use.
    launch.args.extend([Arg::Unbacked(0), Arg::Unbacked(0)]);

    let theirs = fs::read(file.with_extension("hsaco"))?;
    let (expected, _) =
        launch.emulate(&theirs, Options::for_any_compiler()).context("running Triton's binary")?;
    for ((index, buffer), bytes) in launch.buffers().zip(&expected) {
        let is_written = *bytes != buffer.initial_bytes();
        ensure!(
            is_written == buffer.after.is_some(),
            "Triton's binary does not use argument {index} as stated"
        );
    }
    let ir = fs::read(file.with_extension("ll"))?;
    let ours =
        match compile::compile(context, &launch.kernel, Input::LlvmIr(&ir), target, &compile::options())? {
            Ok(ours) => ours,
            Err(refusal) => return Ok(refusal),
        };
    launch.check_against(&expected, &launch.emulate(ours.elf(), Options::default())?.0)?;
    Ok(Outcome::Passed)
}
