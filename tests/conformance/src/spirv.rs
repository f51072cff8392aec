//! Makes SPIR-V of shader text, with glslang and SPIRV-Tools.

use anyhow::Result;
use wavesmith_test_support::{INPUT, OUTPUT, Tools};

/// The programs that this module runs.
pub const TOOLS: [&str; 3] = ["glslangValidator", "spirv-as", "spirv-opt"];

/// `environment` is named as spirv-as names it: `vulkan1.1`, `spv1.4` or `vulkan1.1spv1.4`.
pub fn assemble(tools: &Tools, text: &[u8], environment: &str) -> Result<Vec<u8>> {
    tools.run("spirv-as", &["--target-env", environment, INPUT, "-o", OUTPUT], text)
}

/// `stage` is named as a file's extension names it.
pub fn from_glsl(tools: &Tools, text: &[u8], stage: &str, environment: &str) -> Result<Vec<u8>> {
    glslang(tools, text, stage, environment, &[])
}

pub fn from_hlsl(tools: &Tools, text: &[u8], stage: &str, environment: &str, entry: &str) -> Result<Vec<u8>> {
    glslang(tools, text, stage, environment, &["-D", "-e", entry])
}

pub fn glslang(tools: &Tools, text: &[u8], stage: &str, environment: &str, more: &[&str]) -> Result<Vec<u8>> {
    let environment = match environment.split_once("spv") {
        Some((_, version)) => format!("spirv{version}"),
        None => environment.to_owned(),
    };
    let args = [&["-V", "--target-env", &environment, "-S", stage, INPUT, "-o", OUTPUT], more].concat();
    tools.run("glslangValidator", &args, text)
}

pub fn optimize(tools: &Tools, module: &[u8], passes: &[String]) -> Result<Vec<u8>> {
    let args: Vec<&str> = passes.iter().map(String::as_str).chain([INPUT, "-o", OUTPUT]).collect();
    tools.run("spirv-opt", &args, module)
}
