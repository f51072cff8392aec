//! Dispatches a compute shader of a PAL pipeline.

use anyhow::{Context, Result};
use wavesmith::vulkan::{Pipeline, RayPipeline};
use wavesmith_elf::pal::{ApiStage, Stage};
use wavesmith_emulator::{Device, Program, Statistics};

use super::{Arg, Args, rays};
use crate::bind;
use crate::data::Results;
use crate::diagnostics::wrong_usage;

/// A shader in LLVM IR or IR text has no `description`: its arguments are the user data.
pub fn launch<'a>(
    args: &'a Args,
    device: &mut Device,
    program: &mut Program,
    description: Option<&Pipeline>,
    rays: Option<&RayPipeline>,
    results: &mut Results<'a>,
) -> Result<Statistics> {
    let metadata = program.pipeline().context("it holds no kernel or shader")?;
    // A task shader runs on the same stage.
    let is_compute = metadata.shaders.iter().all(|shader| shader.0 != ApiStage::Task);
    metadata.stage(Stage::Cs).filter(|_| is_compute).context(match metadata.hardware_stages.is_empty() {
        true if rays.is_some() => "it has no ray generation shader",
        true => "it holds several shaders and is no pipeline; compile one of them, with --entry",
        false => "it holds no kernel or compute shader; `wavesmith draw` runs graphics shaders",
    })?;
    let size = program.fix_group_size(args.group_size.map(|given| given.sizes));
    let size = size.ok_or_else(|| wrong_usage("the shader has no fixed size; give --group-size"))?;
    if args.group_size.is_some_and(|given| given.sizes != size) {
        let [x, y, z] = size;
        return Err(wrong_usage(format!("the shader has workgroups of {x},{y},{z}; leave out --group-size")));
    }
    if args.lds > 0 {
        return Err(wrong_usage("--lds is for kernels; a shader has only the LDS that it declares"));
    }
    args.grid_size(size)?;
    let mut user_data = match description {
        Some(_) if !args.args.is_empty() => {
            return Err(wrong_usage(
                "a Vulkan shader takes --bind BINDING=DATA and --push in place of --arg; an object also needs \
                 the --pipeline that `wavesmith compile --pipeline-out` wrote",
            ));
        }
        Some(description) => args.bindings.user_data(device, program, description, results)?,
        None if !args.bindings.is_empty() => {
            return Err(wrong_usage(
                "this shader takes its user data from --arg; --bind and --push are for SPIR-V",
            ));
        }
        None => {
            let mut entries = Vec::new();
            for arg in &args.args {
                entries.extend(match arg {
                    Arg::Value(data) => data.load()?,
                    Arg::Buffer(resource) => results.buffer(device, resource)?.0.to_le_bytes().into(),
                    Arg::Local(_) => return Err(wrong_usage("only a kernel takes a pointer to LDS")),
                });
                entries.resize(entries.len().next_multiple_of(4), 0);
            }
            bind::to_words(&entries)
        }
    };
    let mut groups = args.groups.sizes;
    if let Some((rays, entry)) = rays.zip(description.and_then(|description| description.rays.launch_entry)) {
        if groups != [1; 3] {
            return Err(wrong_usage("a ray-tracing pipeline takes --launch, and not --groups"));
        }
        let size = args.launch.map_or([1; 3], |launch| launch.sizes);
        let address = rays::describe(device, program, rays, size, results.geometries.max(1))?;
        user_data[entry as usize..][..2].copy_from_slice(&bind::to_words(&address.to_le_bytes()));
        groups = rays.workgroups(size);
    }
    Ok(device.dispatch_pipeline(program, groups, &user_data)?)
}
