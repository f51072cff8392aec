//! Has the driver make a ray-tracing pipeline, and launches it.

use anyhow::Result;
use ash::vk::{
    self, BufferUsageFlags as Usage, RayTracingShaderGroupTypeKHR as GroupType, SHADER_UNUSED_KHR as UNUSED,
};
use wavesmith::vulkan::RayGroup;

use super::Vulkan;
use super::pipelines::FLAGS;
use super::resources::HostBuffer;
use crate::suites::scripts::rays::{self, HANDLE_BYTES, RayState, Trace};
use crate::suites::scripts::script::PipelineId;

fn group(given: RayGroup) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let [first, any_hit, intersection] = given.shaders().map(|it| it.unwrap_or(UNUSED));
    let (ty, general, closest_hit) = match given {
        RayGroup::General(_) => (GroupType::GENERAL, first, UNUSED),
        RayGroup::Triangles { .. } => (GroupType::TRIANGLES_HIT_GROUP, UNUSED, first),
        _ => (GroupType::PROCEDURAL_HIT_GROUP, UNUSED, first),
    };
    vk::RayTracingShaderGroupCreateInfoKHR::default()
        .ty(ty)
        .general_shader(general)
        .closest_hit_shader(closest_hit)
        .any_hit_shader(any_hit)
        .intersection_shader(intersection)
}

impl Vulkan<'_> {
    /// Its libraries get the same layout.
    pub(super) fn ray_pipeline(
        &mut self,
        rays: &RayState,
        groups: Vec<RayGroup>,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let libraries = rays.libraries.iter().map(|&library| self.pipeline(library, None, layout));
        let libraries = libraries.collect::<Result<Vec<_>>>()?;
        let groups = Vec::from_iter(groups.into_iter().map(group));
        let linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default()
            .max_pipeline_ray_payload_size(rays.payload_bytes)
            .max_pipeline_ray_hit_attribute_size(rays.attribute_bytes);
        let mut info = vk::RayTracingPipelineCreateInfoKHR::default()
            .flags(FLAGS | rays.flags)
            .stages(stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(rays.recursion_depth)
            .layout(layout);
        if rays.is_library() || !libraries.is_empty() {
            info = info.library_info(&linked).library_interface(&interface);
        }
        let (operation, cache) = Default::default();
        let made = unsafe { self.device.rays.create_ray_tracing_pipelines(operation, cache, &[info], None) };
        Ok(made.map_err(|failure| failure.1)?[0])
    }

    pub(super) fn trace_rays(&mut self, id: PipelineId, trace: &Trace) -> Result<()> {
        let (pipeline, device, mut launch) =
            (&self.script.pipelines[id], self.device, self.prepare(id, None)?);
        let ours = match self.substitute {
            Some(it) => Some((it, self.shaders.compile(pipeline, self.describe(pipeline, &launch, None)?)?)),
            None => None,
        };
        let tables = match &ours {
            Some((substitute, output)) => {
                trace.for_our_code(output, substitute.entry_address(output.elf())?)?
            }
            None => trace.with_handles(|group| unsafe {
                Ok(device.rays.get_ray_tracing_shader_group_handles(
                    launch.handle,
                    group as u32,
                    1,
                    HANDLE_BYTES,
                )?)
            })?,
        };
        let (usage, mut failure) = (Usage::SHADER_BINDING_TABLE_KHR | Usage::INDIRECT_BUFFER, Ok(()));
        let command = tables.write(|bytes| {
            let buffer = HostBuffer::new(&self.objects, bytes, usage);
            buffer.map(|it| it.address).map_err(|error| failure = Err(error)).unwrap_or(0)
        });
        failure?;
        if let Some((_, output)) = &ours {
            rays::set_launch(output, &mut launch.bound.user_data, command)?;
        }
        self.launch(pipeline, &launch, None, |_, commands| unsafe {
            device.more_rays.cmd_trace_rays_indirect2(commands, command)
        })
    }
}
