//! The sets that can be run, one module each.

mod assembler;
mod bitcode;
mod bundles;
mod calls;
mod clients;
mod emulator;
mod hazards;
mod isa_tables;
mod lane_kernels;
mod lavapipe;
mod lines;
mod litmus;
mod llvm_amdgpu;
mod matrix;
mod memory_model;
mod piglit;
mod pixel_shaders;
mod random_rays;
mod ray_instructions;
mod runtime;
pub mod scripts;
mod shaders;
mod triton;

use anyhow::Result;
use wavesmith_test_support::Programs::{self, Kernels, Shaders};

use crate::case::Evidence::{Compiled, Executed, Judges};
use crate::case::{Case, Evidence, Outcome};
use crate::context::Context;

pub struct Suite {
    /// For `--set`, and for its file in `known-failures/`.
    pub name: &'static str,
    /// What a processor must run, if that is the same for all its cases.
    pub programs: Option<Programs>,
    pub evidence: Evidence,
    /// Its folder in the corpus, if it reads one.
    pub folder: Option<&'static str>,
    /// Gives each case once for each of the context's processors. An error, such as a missing tool,
    /// ends the whole run.
    pub run: fn(&Context) -> Result<Vec<Case>>,
}

impl Suite {
    /// Runs it on the processors that can. On the others each file counts as refused, unless the files are spread.
    pub fn cases(&self, context: &mut Context) -> Result<Vec<Case>> {
        let Some(programs) = self.programs else { return (self.run)(context) };
        let all = std::mem::take(&mut context.targets);
        let (able, unable): (Vec<_>, Vec<_>) = all.iter().partition(|&&target| programs.run_on(target));
        let is_spread = context.targets_per_file < all.len();
        context.targets = able;
        let mut cases = if context.targets.is_empty() { Vec::new() } else { (self.run)(context)? };
        if let Some(folder) = self.folder.filter(|_| !is_spread && !unable.is_empty()) {
            context.targets = unable;
            cases.extend(context.for_each_file(folder, |row, target| {
                let outcome = Outcome::Unsupported(format!("{} runs no {}", target.name(), programs.name()));
                vec![Case { is_foreign: true, ..Case::new(row.file(), target, outcome) }]
            })?);
        }
        context.targets = all;
        Ok(cases)
    }
}

pub const SUITES: &[Suite] = &[
    Suite { name: "hazards", programs: None, evidence: Compiled, folder: None, run: hazards::run },
    Suite { name: "isa-tables", programs: None, evidence: Judges, folder: None, run: isa_tables::run },
    Suite {
        name: "piglit-cl-llc",
        programs: Some(Kernels),
        evidence: Judges,
        folder: Some(piglit::FOLDER),
        run: piglit::run_with_llc,
    },
    Suite {
        name: "piglit-cl-no-waits",
        programs: Some(Kernels),
        evidence: Judges,
        folder: Some(piglit::FOLDER),
        run: piglit::run_without_waits,
    },
    Suite {
        name: "emulator-hazards",
        programs: None,
        evidence: Judges,
        folder: None,
        run: emulator::hazards::run,
    },
    Suite {
        name: "emulator-folding",
        programs: Some(Kernels),
        evidence: Judges,
        folder: None,
        run: emulator::folding::run,
    },
    Suite {
        name: "emulator-shaders",
        programs: Some(Shaders),
        evidence: Judges,
        folder: None,
        run: emulator::shaders::run,
    },
    Suite {
        name: "calls-llc",
        programs: Some(Kernels),
        evidence: Judges,
        folder: None,
        run: calls::run_with_llc,
    },
    Suite { name: "calls", programs: Some(Kernels), evidence: Executed, folder: None, run: calls::run },
    Suite {
        name: "piglit-cl",
        programs: Some(Kernels),
        evidence: Executed,
        folder: Some(piglit::FOLDER),
        run: piglit::run,
    },
    Suite {
        name: "piglit-cl-unlinked",
        programs: Some(Kernels),
        evidence: Executed,
        folder: Some(piglit::FOLDER),
        run: piglit::run_unlinked,
    },
    Suite {
        name: "llvm-amdgpu",
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: llvm_amdgpu::run,
    },
    Suite {
        name: llvm_amdgpu::WIDE,
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::WIDE),
        run: llvm_amdgpu::run_wide,
    },
    Suite { name: "bitcode", programs: Some(Kernels), evidence: Compiled, folder: None, run: bitcode::run },
    Suite {
        name: "bitcode-llvm-amdgpu",
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: bitcode::run_llvm_amdgpu,
    },
    Suite {
        name: "bitcode-llvm-wide",
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::WIDE),
        run: bitcode::run_llvm_wide,
    },
    Suite {
        name: "bitcode-piglit-cl",
        programs: Some(Kernels),
        evidence: Compiled,
        folder: Some(piglit::FOLDER),
        run: bitcode::run_piglit,
    },
    Suite { name: "assembler", programs: None, evidence: Compiled, folder: None, run: assembler::run },
    Suite {
        name: "assembler-llvm-amdgpu",
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: assembler::run_llvm_amdgpu,
    },
    Suite {
        name: "assembler-llvm-wide",
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::WIDE),
        run: assembler::run_llvm_wide,
    },
    Suite {
        name: "assembler-piglit-cl",
        programs: Some(Kernels),
        evidence: Compiled,
        folder: Some(piglit::FOLDER),
        run: assembler::run_piglit,
    },
    Suite { name: "lines", programs: None, evidence: Compiled, folder: None, run: lines::frames::run },
    Suite {
        name: "lines-corpus",
        programs: None,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: lines::corpus::run,
    },
    Suite {
        name: "memory-model",
        programs: None,
        evidence: Compiled,
        folder: None,
        run: memory_model::kernels::run,
    },
    Suite {
        name: "memory-model-spirv",
        programs: Some(Shaders),
        evidence: Compiled,
        folder: None,
        run: memory_model::shaders::run,
    },
    Suite { name: "litmus", programs: None, evidence: Executed, folder: None, run: litmus::run },
    Suite { name: "matrix", programs: Some(Kernels), evidence: Executed, folder: None, run: matrix::run },
    Suite {
        name: "ray-instructions",
        programs: Some(Kernels),
        evidence: Executed,
        folder: None,
        run: ray_instructions::run,
    },
    Suite {
        name: "random-rays",
        programs: Some(Shaders),
        evidence: Executed,
        folder: None,
        run: random_rays::run,
    },
    Suite {
        name: "pixel-shaders",
        programs: Some(Shaders),
        evidence: Executed,
        folder: None,
        run: pixel_shaders::run,
    },
    Suite {
        name: shaders::LLPC,
        programs: Some(Shaders),
        evidence: Compiled,
        folder: Some(shaders::LLPC),
        run: |context| shaders::run(context, shaders::LLPC),
    },
    Suite {
        name: shaders::SPIRV_CROSS,
        programs: Some(Shaders),
        evidence: Compiled,
        folder: Some(shaders::SPIRV_CROSS),
        run: |context| shaders::run(context, shaders::SPIRV_CROSS),
    },
    Suite {
        name: shaders::GLSLANG,
        programs: Some(Shaders),
        evidence: Compiled,
        folder: Some(shaders::GLSLANG),
        run: |context| shaders::run(context, shaders::GLSLANG),
    },
    Suite {
        name: scripts::CTS,
        programs: Some(Shaders),
        evidence: Executed,
        folder: Some(scripts::CTS),
        run: |context| scripts::run(context, scripts::CTS),
    },
    Suite {
        name: scripts::AMBER,
        programs: Some(Shaders),
        evidence: Executed,
        folder: Some(scripts::AMBER),
        run: |context| scripts::run(context, scripts::AMBER),
    },
    Suite {
        name: scripts::VKRUNNER,
        programs: Some(Shaders),
        evidence: Executed,
        folder: Some(scripts::VKRUNNER),
        run: |context| scripts::run(context, scripts::VKRUNNER),
    },
    Suite {
        name: scripts::PIGLIT,
        programs: Some(Shaders),
        evidence: Executed,
        folder: Some(scripts::PIGLIT),
        run: |context| scripts::run(context, scripts::PIGLIT),
    },
    Suite {
        name: scripts::OWN_SET,
        programs: Some(Shaders),
        evidence: Executed,
        folder: None,
        run: |context| scripts::run(context, scripts::OWN),
    },
    Suite { name: "lavapipe", programs: Some(Shaders), evidence: Executed, folder: None, run: lavapipe::run },
    Suite {
        name: "comgr",
        programs: Some(Kernels),
        evidence: Compiled,
        folder: None,
        run: clients::run_comgr,
    },
    Suite {
        name: "tinygrad",
        programs: Some(Kernels),
        evidence: Compiled,
        folder: None,
        run: clients::run_tinygrad,
    },
    Suite { name: "bundles", programs: Some(Kernels), evidence: Executed, folder: None, run: bundles::run },
    Suite { name: "runtime", programs: Some(Kernels), evidence: Executed, folder: None, run: runtime::run },
    Suite { name: "triton", programs: Some(Kernels), evidence: Executed, folder: None, run: triton::run },
];
