//! The sets that can be run, one module each.

mod clients;
mod emulator;
mod hazards;
mod isa_tables;
mod lavapipe;
mod llvm_amdgpu;
mod piglit;
mod pixel_shaders;
mod scripts;
mod shaders;

use anyhow::Result;

use crate::case::Case;
use crate::context::Context;

pub struct Suite {
    /// For `--set`, and for its file in `known-failures/`.
    pub name: &'static str,
    /// Its folder in the corpus, if it reads one.
    pub folder: Option<&'static str>,
    /// Gives each case once for each of the context's processors. An error, such as a missing tool,
    /// ends the whole run.
    pub run: fn(&Context) -> Result<Vec<Case>>,
}

pub const SUITES: &[Suite] = &[
    Suite { name: "hazards", folder: None, run: hazards::run },
    Suite { name: "isa-tables", folder: None, run: isa_tables::run },
    Suite { name: "piglit-cl-llc", folder: Some(piglit::FOLDER), run: piglit::run_with_llc },
    Suite { name: "piglit-cl-no-waits", folder: Some(piglit::FOLDER), run: piglit::run_without_waits },
    Suite { name: "emulator-hazards", folder: None, run: emulator::hazards::run },
    Suite { name: "emulator-folding", folder: None, run: emulator::folding::run },
    Suite { name: "emulator-shaders", folder: None, run: emulator::shaders::run },
    Suite { name: "piglit-cl", folder: Some(piglit::FOLDER), run: piglit::run },
    Suite { name: "llvm-amdgpu", folder: Some(llvm_amdgpu::FOLDER), run: llvm_amdgpu::run },
    Suite { name: "pixel-shaders", folder: None, run: pixel_shaders::run },
    Suite {
        name: shaders::LLPC,
        folder: Some(shaders::LLPC),
        run: |context| shaders::run(context, shaders::LLPC),
    },
    Suite {
        name: shaders::SPIRV_CROSS,
        folder: Some(shaders::SPIRV_CROSS),
        run: |context| shaders::run(context, shaders::SPIRV_CROSS),
    },
    Suite {
        name: shaders::GLSLANG,
        folder: Some(shaders::GLSLANG),
        run: |context| shaders::run(context, shaders::GLSLANG),
    },
    Suite {
        name: scripts::CTS,
        folder: Some(scripts::CTS),
        run: |context| scripts::run(context, scripts::CTS),
    },
    Suite {
        name: scripts::AMBER,
        folder: Some(scripts::AMBER),
        run: |context| scripts::run(context, scripts::AMBER),
    },
    Suite {
        name: scripts::VKRUNNER,
        folder: Some(scripts::VKRUNNER),
        run: |context| scripts::run(context, scripts::VKRUNNER),
    },
    Suite {
        name: scripts::PIGLIT,
        folder: Some(scripts::PIGLIT),
        run: |context| scripts::run(context, scripts::PIGLIT),
    },
    Suite { name: "own-scripts", folder: None, run: |context| scripts::run(context, scripts::OWN) },
    Suite { name: "lavapipe", folder: None, run: lavapipe::run },
    Suite { name: "comgr", folder: None, run: clients::run_comgr },
    Suite { name: "tinygrad", folder: None, run: clients::run_tinygrad },
];
