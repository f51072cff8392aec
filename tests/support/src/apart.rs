//! Compiles each stage of a pipeline alone, as a driver does for shader objects, and joins them.

use anyhow::{Context, Result};
use wavesmith::vulkan::{self, Shader};
use wavesmith::{Options, Output};

/// `linked` is the whole pipeline, whose description says what the stages pass. With `knows_patches`, each
/// tessellation stage is told the other's modes; without, it reads them when drawing.
pub fn compile_apart(
    linked: &Output,
    shaders: &[Shader],
    options: &Options,
    knows_patches: bool,
    mut compile: impl FnMut(Shader, &Options) -> Result<Output>,
) -> Result<Output> {
    let mut options = options.clone();
    options.pipeline = linked.pipeline().context("no pipeline is described")?.clone();
    options.pipeline.layout.iter_mut().for_each(|layout| layout.user_sgprs = Default::default());
    if !knows_patches {
        (options.pipeline.tessellation.domain, options.pipeline.tessellation.output_points) = (None, None);
    }
    let parts = shaders.iter().map(|&shader| compile(shader, &options)).collect::<Result<Vec<_>>>()?;
    Ok(vulkan::join(&Vec::from_iter(&parts))?)
}
