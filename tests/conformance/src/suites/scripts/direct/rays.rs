//! Builds a script's acceleration structures with our own builder, and launches its ray-tracing pipelines.

use anyhow::{Context, Result};
use ash::vk::GeometryFlagsKHR;
use wavesmith_elf::pal::Stage;
use wavesmith_emulator::Memory;
use wavesmith_isa::Target;
use wavesmith_scene::{Builder, Geometry, Instance, InstanceFlags, Primitives, Shape, Structure};

use super::Direct;
use crate::suites::scripts::rays::{self, Level, Trace};
use crate::suites::scripts::script::{PipelineId, Script};

/// Gives the address of each structure. They are null on a processor without rays, for which the compiler will refuse.
pub fn build(script: &Script, target: Target, shape: Shape, memory: &mut Memory) -> Result<Vec<u64>> {
    let Ok(mut builder) = Builder::new(target) else { return Ok(vec![0; script.structures.len()]) };
    builder.shape = shape;
    let (mut built, mut addresses) = (Vec::<Structure>::new(), Vec::new());
    for given in &script.structures {
        let structure = match &given.level {
            Level::Bottom(list) => builder.bottom_level(&Vec::from_iter(list.iter().map(geometry)))?,
            Level::Top(list) => {
                let instances = list.iter().map(|it| Instance {
                    transform: it.transform,
                    custom_index: it.custom_index,
                    mask: it.mask,
                    record_offset: it.record_offset,
                    flags: InstanceFlags::from_bits_retain(it.flags.as_raw()),
                    ..Instance::new(&built[it.bottom], addresses[it.bottom])
                });
                builder.top_level(&Vec::from_iter(instances))?
            }
        };
        addresses.push(memory.allocate(structure.bytes()));
        built.push(structure);
    }
    Ok(addresses)
}

fn geometry(given: &rays::Geometry) -> Geometry {
    let primitives = match given.shape {
        rays::Shape::Triangles => Primitives::Triangles(given.corners.as_chunks().0.to_vec()),
        rays::Shape::Boxes => Primitives::Boxes(given.corners.as_chunks().0.to_vec()),
    };
    Geometry { primitives, opaque: given.flags.contains(GeometryFlagsKHR::OPAQUE) }
}

impl Direct<'_> {
    pub(super) fn trace_rays(&mut self, id: PipelineId, trace: &Trace) -> Result<()> {
        let (index, mut user_data) = self.prepare(&self.script.pipelines[id], Default::default())?;
        let (output, program) = &self.loaded[index];
        let code = program.entry_address(Stage::Cs).context("the pipeline has no entry point")?;
        let command = trace.for_our_code(output, code)?.write(|bytes| self.device.memory.allocate(bytes));
        rays::set_launch(output, &mut user_data, command)?;
        let groups = output.rays().context("it is no ray-tracing pipeline")?.workgroups(trace.size);
        self.device.dispatch_pipeline(program, groups, &user_data)?;
        Ok(())
    }
}
