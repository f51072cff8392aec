//! Has the driver make a ray-tracing pipeline, and launches it.

use anyhow::Result;
use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType};

use super::Vulkan;
use super::pipelines::FLAGS;
use super::resources::HostBuffer;
use crate::suites::scripts::rays::{HANDLE_BYTES, RayState, Trace};
use crate::suites::scripts::script::PipelineId;

fn group(
    members: &[usize],
    stages: &[vk::PipelineShaderStageCreateInfo],
) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    use vk::ShaderStageFlags as Stage;
    let find = |wanted: Stage| {
        let member = members.iter().find(|&&member| wanted.contains(stages[member].stage));
        member.map_or(vk::SHADER_UNUSED_KHR, |&member| member as u32)
    };
    let group = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(find(Stage::RAYGEN_KHR | Stage::MISS_KHR | Stage::CALLABLE_KHR))
        .closest_hit_shader(find(Stage::CLOSEST_HIT_KHR))
        .any_hit_shader(find(Stage::ANY_HIT_KHR))
        .intersection_shader(find(Stage::INTERSECTION_KHR));
    group.ty(match [group.general_shader, group.intersection_shader] {
        [vk::SHADER_UNUSED_KHR, vk::SHADER_UNUSED_KHR] => GroupType::TRIANGLES_HIT_GROUP,
        [vk::SHADER_UNUSED_KHR, _] => GroupType::PROCEDURAL_HIT_GROUP,
        _ => GroupType::GENERAL,
    })
}

impl Vulkan<'_> {
    /// Its libraries get the same layout.
    pub(super) fn ray_pipeline(
        &mut self,
        rays: &RayState,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let libraries = rays.libraries.iter().map(|&library| self.pipeline(library, None, layout));
        let libraries = libraries.collect::<Result<Vec<_>>>()?;
        let groups = Vec::from_iter(rays.groups.iter().map(|members| group(members, stages)));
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
        let (launch, rays) = (self.prepare(id, None)?, &self.device.rays);
        let (bytes, regions) = trace.lay_out(|group| {
            Ok(unsafe {
                rays.get_ray_tracing_shader_group_handles(launch.handle, group as u32, 1, HANDLE_BYTES)
            }?)
        })?;
        let tables = HostBuffer::new(&self.objects, &bytes, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR)?;
        let ([first, miss, hit, callable], [x, y, z]) = (regions.at(tables.address), trace.size);
        self.launch(&self.script.pipelines[id], &launch, None, |_, commands| unsafe {
            rays.cmd_trace_rays(commands, &first, &miss, &hit, &callable, x, y, z)
        })
    }
}
