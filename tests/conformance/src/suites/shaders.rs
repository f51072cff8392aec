//! Single Vulkan shaders from other projects' tests. They have no expected results: each must compile, with
//! default state, to something that LLVM's tools accept, or be refused by name.

use std::path::Path;

use anyhow::{Result, bail};
use wavesmith::Input;

use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::manifest::Row;
use crate::{compile, encoding, spirv};

pub const LLPC: &str = "llpc-shaderdb";
pub const SPIRV_CROSS: &str = "spirv-cross";
pub const GLSLANG: &str = "glslang";

pub fn run(context: &Context, folder: &str) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    context.tools.require(&spirv::TOOLS)?;
    context.for_each_file(folder, |row, target| {
        let outcome = Outcome::of(|| {
            let module = build(context, row)?;
            context.keep(row.file(), target, "spv", &module)?;
            let output =
                compile::compile(context, row.file(), Input::SpirV(&module), target, &compile::options())?;
            Ok(output.err().unwrap_or(Outcome::Passed))
        });
        vec![Case {
            part: Some(format!("{} shaders", row.part("vertex and fragment"))),
            ..Case::new(row.file(), target, outcome)
        }]
    })
}

fn build(context: &Context, row: &Row) -> Result<Vec<u8>> {
    let (text, environment) = (row.contents()?, row.column("target_env")?);
    match (row.column("format")?, Path::new(row.file()).extension().and_then(|extension| extension.to_str()))
    {
        ("spvasm", _) => spirv::assemble(&context.tools, &text, environment),
        ("glsl", Some(stage)) => spirv::from_glsl(&context.tools, &text, stage, environment),
        (format, _) => bail!("the format `{format}` is unknown"),
    }
}
