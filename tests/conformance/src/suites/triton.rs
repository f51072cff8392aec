//! Kernels that Triton compiles. Its LLVM IR, unchanged, must give through us what its own binary gives.

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith::Input;
use wavesmith_emulator::Options;
use wavesmith_isa::Target;
use wavesmith_test_support::triton::{self, Build};

use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::{compile, encoding};

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["python3"])?;
    context.tools.require(&encoding::TOOLS)?;
    let on_target = |&target: &Target| {
        let builds =
            triton::builds(target, |name| context.wants_stage("kernel") && context.wants_case(name))?;
        let case =
            |build: &Build| Case::new(&build.name, target, Outcome::of(|| check(context, build, target)));
        Ok(builds.iter().map(case).collect())
    };
    let targets = context.targets.par_iter().filter(|&&target| triton::serves(target));
    Ok(targets.map(on_target).collect::<Result<Vec<Vec<Case>>>>()?.into_iter().flatten().collect())
}

fn check(context: &Context, Build { name, ir, object, launch }: &Build, target: Target) -> Result<Outcome> {
    let (expected, _) =
        launch.emulate(object, Options::for_any_compiler()).context("running Triton's binary")?;
    for ((index, buffer), bytes) in launch.buffers().zip(&expected) {
        let is_written = *bytes != buffer.initial_bytes();
        ensure!(
            is_written == buffer.after.is_some(),
            "Triton's binary does not use argument {index} as stated"
        );
    }
    let ours =
        match compile::compile(context, name, Input::LlvmIr(ir.as_bytes()), target, &compile::options())? {
            Ok(ours) => ours,
            Err(refusal) => return Ok(refusal),
        };
    launch.check_against(&expected, &launch.emulate(ours.elf(), Options::default())?.0)?;
    Ok(Outcome::Passed)
}
