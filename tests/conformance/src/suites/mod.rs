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

use crate::case::Evidence::{Compiled, Executed, Judges};
use crate::case::{Case, Evidence};
use crate::context::Context;

pub struct Suite {
    /// For `--set`, and for its file in `known-failures/`.
    pub name: &'static str,
    pub evidence: Evidence,
    /// Its folder in the corpus, if it reads one.
    pub folder: Option<&'static str>,
    /// Gives each case once for each of the context's processors. An error, such as a missing tool,
    /// ends the whole run.
    pub run: fn(&Context) -> Result<Vec<Case>>,
}

pub const SUITES: &[Suite] = &[
    Suite { name: "hazards", evidence: Compiled, folder: None, run: hazards::run },
    Suite { name: "isa-tables", evidence: Judges, folder: None, run: isa_tables::run },
    Suite {
        name: "piglit-cl-llc",
        evidence: Judges,
        folder: Some(piglit::FOLDER),
        run: piglit::run_with_llc,
    },
    Suite {
        name: "piglit-cl-no-waits",
        evidence: Judges,
        folder: Some(piglit::FOLDER),
        run: piglit::run_without_waits,
    },
    Suite { name: "emulator-hazards", evidence: Judges, folder: None, run: emulator::hazards::run },
    Suite { name: "emulator-folding", evidence: Judges, folder: None, run: emulator::folding::run },
    Suite { name: "emulator-shaders", evidence: Judges, folder: None, run: emulator::shaders::run },
    Suite { name: "calls-llc", evidence: Judges, folder: None, run: calls::run_with_llc },
    Suite { name: "calls", evidence: Executed, folder: None, run: calls::run },
    Suite { name: "piglit-cl", evidence: Executed, folder: Some(piglit::FOLDER), run: piglit::run },
    Suite {
        name: "piglit-cl-unlinked",
        evidence: Executed,
        folder: Some(piglit::FOLDER),
        run: piglit::run_unlinked,
    },
    Suite {
        name: "llvm-amdgpu",
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: llvm_amdgpu::run,
    },
    Suite {
        name: llvm_amdgpu::WIDE,
        evidence: Compiled,
        folder: Some(llvm_amdgpu::WIDE),
        run: llvm_amdgpu::run_wide,
    },
    Suite { name: "bitcode", evidence: Compiled, folder: None, run: bitcode::run },
    Suite {
        name: "bitcode-llvm-amdgpu",
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: bitcode::run_llvm_amdgpu,
    },
    Suite {
        name: "bitcode-llvm-wide",
        evidence: Compiled,
        folder: Some(llvm_amdgpu::WIDE),
        run: bitcode::run_llvm_wide,
    },
    Suite {
        name: "bitcode-piglit-cl",
        evidence: Compiled,
        folder: Some(piglit::FOLDER),
        run: bitcode::run_piglit,
    },
    Suite { name: "assembler", evidence: Compiled, folder: None, run: assembler::run },
    Suite {
        name: "assembler-llvm-amdgpu",
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: assembler::run_llvm_amdgpu,
    },
    Suite {
        name: "assembler-llvm-wide",
        evidence: Compiled,
        folder: Some(llvm_amdgpu::WIDE),
        run: assembler::run_llvm_wide,
    },
    Suite {
        name: "assembler-piglit-cl",
        evidence: Compiled,
        folder: Some(piglit::FOLDER),
        run: assembler::run_piglit,
    },
    Suite { name: "lines", evidence: Compiled, folder: None, run: lines::frames::run },
    Suite {
        name: "lines-corpus",
        evidence: Compiled,
        folder: Some(llvm_amdgpu::FOLDER),
        run: lines::corpus::run,
    },
    Suite { name: "memory-model", evidence: Compiled, folder: None, run: memory_model::kernels::run },
    Suite { name: "memory-model-spirv", evidence: Compiled, folder: None, run: memory_model::shaders::run },
    Suite { name: "litmus", evidence: Executed, folder: None, run: litmus::run },
    Suite { name: "matrix", evidence: Executed, folder: None, run: matrix::run },
    Suite { name: "ray-instructions", evidence: Executed, folder: None, run: ray_instructions::run },
    Suite { name: "random-rays", evidence: Executed, folder: None, run: random_rays::run },
    Suite { name: "pixel-shaders", evidence: Executed, folder: None, run: pixel_shaders::run },
    Suite {
        name: shaders::LLPC,
        evidence: Compiled,
        folder: Some(shaders::LLPC),
        run: |context| shaders::run(context, shaders::LLPC),
    },
    Suite {
        name: shaders::SPIRV_CROSS,
        evidence: Compiled,
        folder: Some(shaders::SPIRV_CROSS),
        run: |context| shaders::run(context, shaders::SPIRV_CROSS),
    },
    Suite {
        name: shaders::GLSLANG,
        evidence: Compiled,
        folder: Some(shaders::GLSLANG),
        run: |context| shaders::run(context, shaders::GLSLANG),
    },
    Suite {
        name: scripts::CTS,
        evidence: Executed,
        folder: Some(scripts::CTS),
        run: |context| scripts::run(context, scripts::CTS),
    },
    Suite {
        name: scripts::AMBER,
        evidence: Executed,
        folder: Some(scripts::AMBER),
        run: |context| scripts::run(context, scripts::AMBER),
    },
    Suite {
        name: scripts::VKRUNNER,
        evidence: Executed,
        folder: Some(scripts::VKRUNNER),
        run: |context| scripts::run(context, scripts::VKRUNNER),
    },
    Suite {
        name: scripts::PIGLIT,
        evidence: Executed,
        folder: Some(scripts::PIGLIT),
        run: |context| scripts::run(context, scripts::PIGLIT),
    },
    Suite {
        name: scripts::OWN_SET,
        evidence: Executed,
        folder: None,
        run: |context| scripts::run(context, scripts::OWN),
    },
    Suite { name: "lavapipe", evidence: Executed, folder: None, run: lavapipe::run },
    Suite { name: "comgr", evidence: Compiled, folder: None, run: clients::run_comgr },
    Suite { name: "tinygrad", evidence: Compiled, folder: None, run: clients::run_tinygrad },
    Suite { name: "bundles", evidence: Executed, folder: None, run: bundles::run },
    Suite { name: "runtime", evidence: Executed, folder: None, run: runtime::run },
    Suite { name: "triton", evidence: Executed, folder: None, run: triton::run },
];
