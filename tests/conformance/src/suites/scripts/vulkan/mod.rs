//! Runs a script on a real Vulkan driver, which is loaded into this process.
//!
//! Every command is a submit of its own, between full barriers. Images stay in the general layout.

#![allow(unsafe_code, reason = "Vulkan is a C interface, and each call trusts the handles that it gets")]

mod descriptors;
mod device;
mod feedback;
mod meter;
mod pipelines;
mod rays;
mod rendering;
mod resources;
mod structures;
mod substitute;

use anyhow::{Context, Result};
use ash::vk;
use wavesmith::vulkan as description;
use wavesmith_test_support::set_patch_size;

use self::descriptors::Bound;
pub use self::device::Instance;
use self::device::{Device, Objects};
pub use self::meter::Meter;
use self::pipelines::Key;
use self::resources::{Access, Resource};
pub use self::substitute::Substitute;
use super::driver::Driver;
use super::rays::{StructureId, Trace};
use super::script::{Assembly, BufferId, ClearValues, DrawCall, Groups, Pipeline, PipelineId, Script};
use super::shaders::Shaders;

pub struct Vulkan<'a> {
    script: &'a Script,
    shaders: Shaders<'a>,
    device: &'a Device,
    /// With it, our code runs in place of the driver's.
    substitute: Option<&'a Substitute>,
    pub meter: Option<&'a Meter>,
    objects: Objects<'a>,
    /// One for each of the script's buffers.
    resources: Vec<Resource>,
    /// The address of each of its acceleration structures.
    structures: Vec<u64>,
    pipelines: Vec<(Key, vk::Pipeline)>,
}

/// One draw or dispatch, with all that it needs bound.
struct Launch {
    point: vk::PipelineBindPoint,
    handle: vk::Pipeline,
    bound: Bound,
}

impl<'a> Vulkan<'a> {
    pub fn new(
        script: &'a Script,
        shaders: Shaders<'a>,
        instance: &'a mut Instance,
        substitute: Option<&'a Substitute>,
    ) -> Result<Self> {
        if script.has_feature("VK_KHR_cooperative_matrix") {
            instance.check_matrices(shaders.target.into())?;
        }
        let device = instance.device_for(script)?;
        let objects = Objects::new(device);
        let resources =
            script.buffers.iter().map(|buffer| Resource::new(&objects, buffer)).collect::<Result<_>>()?;
        let structures = structures::build(&objects, &script.structures)?;
        Ok(Vulkan {
            script,
            shaders,
            device,
            substitute,
            meter: None,
            objects,
            resources,
            structures,
            pipelines: Vec::new(),
        })
    }

    fn prepare(&mut self, id: PipelineId, call: Option<&DrawCall>) -> Result<Launch> {
        let bound = self.bind(&self.script.pipelines[id])?;
        let handle = self.pipeline(id, call, bound.pipeline_layout)?;
        let point = match (call, &self.script.pipelines[id].rays) {
            (Some(_), _) => vk::PipelineBindPoint::GRAPHICS,
            (None, Some(_)) => vk::PipelineBindPoint::RAY_TRACING_KHR,
            (None, None) => vk::PipelineBindPoint::COMPUTE,
        };
        Ok(Launch { point, handle, bound })
    }

    /// What the compiler is told of a launch.
    fn describe(
        &self,
        pipeline: &Pipeline,
        launch: &Launch,
        call: Option<&DrawCall>,
    ) -> Result<description::Pipeline> {
        let mut description = match call {
            Some(call) => self.shaders.describe(pipeline, call)?,
            None => description::Pipeline::default(),
        };
        description.layout = Some(launch.bound.layout.clone());
        // The direct runner has fixed vertex input on the processors that have only this wave size.
        description.vertex_input.iter_mut().for_each(|input| input.dynamic = self.shaders.target.is_wave64());
        Ok(description)
    }

    /// Submits what `record` adds, which is the draw of `call` or else a dispatch.
    fn launch(
        &mut self,
        pipeline: &Pipeline,
        launch: &Launch,
        call: Option<&DrawCall>,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        let (device, meter) = (self.device, self.meter);
        let submit = || {
            device.submit(|commands| {
                unsafe { device.raw.cmd_bind_pipeline(commands, launch.point, launch.handle) };
                launch.bound.record(device, commands, launch.point);
                record(&device.raw, commands);
            })
        };
        let submit = || match meter {
            Some(meter) => meter.during(submit),
            None => submit(),
        };
        // RADV sends no packet for a grid that it can see is empty.
        let is_dropped = call.is_some_and(|call| {
            call.indirect.is_none() && matches!(call.assembly, Assembly::MeshTasks(grid) if grid.contains(&0))
        });
        let Some(substitute) = self.substitute.filter(|_| !is_dropped) else { return submit() };
        let call = call.map(|call| self.direct_call(call)).transpose()?;
        let description = self.describe(pipeline, launch, call.as_ref())?;
        let attributes = call.as_ref().map_or(&[][..], |call| call.attributes(pipeline));
        let table = self.shaders.vertex_table(&description, attributes, |id| self.address(id))?;
        let output = self.shaders.compile(pipeline, description)?;
        let buffers =
            attributes.iter().map(|attribute| (attribute, self.resources[attribute.buffer].host.address));
        let vertex_buffers = match table {
            Some(table) => table.as_chunks().0.to_vec(),
            None => substitute.vertex_buffers(self.script, buffers),
        };
        substitute.capture(pipeline.feedback.map(|it| Some(it?.locate(|id| self.address(id)))));
        let (mut user_data, state) = (launch.bound.user_data.clone(), &pipeline.state);
        set_patch_size(
            output.pipeline().context("no pipeline is described")?,
            &mut user_data,
            state.patch_size,
        );
        substitute.during(output.elf(), &user_data, &vertex_buffers, call.as_ref(), state.view_mask, submit)
    }
}

impl Driver for Vulkan<'_> {
    fn write(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffer(buffer, Access::Write)?;
        self.resources[buffer].host.write(offset, bytes)
    }

    fn read(&mut self, buffer: BufferId) -> Result<Vec<u8>> {
        self.buffer(buffer, Access::Read)?;
        Ok(self.resources[buffer].host.read(self.script.buffers[buffer].bytes.len()))
    }

    fn address(&self, buffer: BufferId) -> u64 {
        self.resources[buffer].host.address
    }

    fn structure_address(&self, structure: StructureId) -> u64 {
        self.structures[structure]
    }

    fn clear(&mut self, pipeline: PipelineId, values: ClearValues) -> Result<()> {
        let pipeline = &self.script.pipelines[pipeline];
        let targets = self.targets(pipeline, Some(values))?;
        self.device.submit(|commands| targets.render(&self.device.raw, commands, || ()))?;
        self.resolve(pipeline)
    }

    fn dispatch(&mut self, id: PipelineId, groups: Groups) -> Result<()> {
        let counts = self.counts(groups)?;
        let indirect = match groups {
            Groups::Direct(_) => None,
            Groups::Indirect(buffer) => Some(self.buffer(buffer, Access::Read)?),
        };
        let launch = self.prepare(id, None)?;
        self.launch(&self.script.pipelines[id], &launch, None, |device, commands| match indirect {
            Some(buffer) => unsafe { device.cmd_dispatch_indirect(commands, buffer, 0) },
            None => unsafe { device.cmd_dispatch(commands, counts[0], counts[1], counts[2]) },
        })
    }

    fn draw(&mut self, id: PipelineId, call: &DrawCall) -> Result<()> {
        let pipeline = &self.script.pipelines[id];
        let vertex_buffers = call.attributes(pipeline).iter().map(|it| self.buffer(it.buffer, Access::Read));
        let vertex_buffers = vertex_buffers.collect::<Result<Vec<_>>>()?;
        let indices = call.is_indexed.then(|| self.indices(pipeline)).transpose()?;
        let indirect = call.indirect.map(|buffer| self.buffer(buffer, Access::Read)).transpose()?;
        let (targets, launch) = (self.targets(pipeline, None)?, self.prepare(id, Some(call))?);
        let (feedback, whole) = (self.feedback(pipeline)?, self.device);
        let DrawCall { first, first_index, count, .. } = *call;
        let (base, instances) = (call.instances.start, call.instances.len() as u32);
        let Device { dynamic, meshes, .. } = self.device;
        self.launch(pipeline, &launch, Some(call), |device, commands| {
            targets.render(device, commands, || unsafe {
                if let Assembly::MeshTasks([x, y, z]) = call.assembly {
                    return match indirect {
                        Some(buffer) => meshes.cmd_draw_mesh_tasks_indirect(commands, buffer, 0, 1, 0),
                        None => meshes.cmd_draw_mesh_tasks(commands, x, y, z),
                    };
                }
                if pipeline.state.patch_size_is_dynamic {
                    dynamic.cmd_set_patch_control_points(commands, pipeline.state.patch_size);
                }
                for (binding, &buffer) in (0..).zip(&vertex_buffers) {
                    device.cmd_bind_vertex_buffers(commands, binding, &[buffer], &[0]);
                }
                if let Some((buffer, ty)) = indices {
                    device.cmd_bind_index_buffer(commands, buffer, 0, ty);
                }
                feedback.capture(whole, commands, || match (indirect, call.is_indexed) {
                    (Some(buffer), true) => device.cmd_draw_indexed_indirect(commands, buffer, 0, 1, 0),
                    (Some(buffer), false) => device.cmd_draw_indirect(commands, buffer, 0, 1, 0),
                    (None, true) => {
                        device.cmd_draw_indexed(commands, count, instances, first_index, first as i32, base)
                    }
                    (None, false) => device.cmd_draw(commands, count, instances, first, base),
                })
            })
        })?;
        self.resolve(pipeline)
    }

    fn trace(&mut self, id: PipelineId, trace: &Trace) -> Result<()> {
        self.trace_rays(id, trace)
    }

    fn compile(&mut self, id: PipelineId) -> Result<()> {
        let pipeline = &self.script.pipelines[id];
        let mut call = (!pipeline.has_stage("comp") && pipeline.rays.is_none()).then(DrawCall::default);
        if let Some(call) = call.as_mut().filter(|_| pipeline.has_stage("tese")) {
            call.assembly = Assembly::Patches;
        }
        self.prepare(id, call.as_ref())?;
        if self.substitute.is_some() {
            self.shaders.compile(pipeline, description::Pipeline::default())?;
        }
        Ok(())
    }
}

impl Vulkan<'_> {
    fn indices(&mut self, pipeline: &Pipeline) -> Result<(vk::Buffer, vk::IndexType)> {
        let id = pipeline.indices.context("the pipeline has no indices")?;
        let ty = match self.script.buffers[id].element.fields.first().map(|field| field.scalar.size()) {
            Some(1) => vk::IndexType::UINT8_EXT,
            Some(2) => vk::IndexType::UINT16,
            _ => vk::IndexType::UINT32,
        };
        Ok((self.buffer(id, Access::Read)?, ty))
    }
}
