//! Launches a ray-tracing pipeline, with a binding table of its groups in their order.

use anyhow::{Context, Result};
use wavesmith::Stage;
use wavesmith::vulkan::{RayGroup, RayPipeline};
use wavesmith_elf::pal;
use wavesmith_emulator::{Device, Program};
use wavesmith_scene::Launch;

/// A ray's offset and stride into the hit records are each below this.
const RECORDS_OF_A_GEOMETRY: usize = 16;

/// Gives the address of the launch. The hit groups repeat, so that each of so many `geometries` finds records.
pub fn describe(
    device: &mut Device,
    program: &Program,
    pipeline: &RayPipeline,
    size: [u32; 3],
    geometries: usize,
) -> Result<u64> {
    let code = program.entry_address(pal::Stage::Cs).context("it has no entry point")?;
    let records = |wanted: Option<Stage>| {
        let stage = |group: &RayGroup| match *group {
            RayGroup::General(shader) => Some(pipeline.shaders[shader as usize].stage),
            _ => None,
        };
        let groups = pipeline.groups.iter().zip(0..).filter(|group| stage(group.0) == wanted);
        Vec::from_iter(groups.filter_map(|group| Some(pipeline.handle(group.1, code)?.to_vec())))
    };
    // Without a group, a ray finds null records.
    let padded = |mut records: Vec<_>| {
        records.resize(records.len().max(1), vec![0; RayPipeline::HANDLE_BYTES]);
        records
    };
    let generation = records(Some(Stage::RayGeneration)).into_iter().next();
    let launch = Launch {
        generation: generation.context("it has no ray generation shader")?,
        miss: padded(records(Some(Stage::Miss))),
        hit: padded(records(None)).into_iter().cycle().take(RECORDS_OF_A_GEOMETRY * geometries).collect(),
        callable: records(Some(Stage::Callable)),
        size,
    };
    Ok(launch.write(|bytes| device.memory.allocate(bytes)))
}
