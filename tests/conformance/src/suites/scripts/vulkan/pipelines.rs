//! Has the driver compile a script's pipeline.

use std::ffi::CString;
use std::io::Cursor;

use anyhow::{Result, bail};
use ash::vk::{self, PipelineShaderStageCreateFlags as StageFlags};
use wavesmith::vulkan::{Rate, SpecValue};
use wavesmith_emulator::draw::{StencilFace, Viewport};

use super::{Vulkan, resources};
use crate::suites::scripts::script::{Assembly, DrawCall, Pipeline, PipelineId, Shader, SubgroupSize};
use crate::suites::scripts::state::{
    self, BLEND_FACTORS, BLEND_OPS, POLYGON_MODES, RATE_COMBINERS, STENCIL_OPS, State, number,
};
use crate::suites::scripts::unsupported;

pub const FLAGS: vk::PipelineCreateFlags = vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT;

/// The script's pipeline and, for a draw, its topology and whether it brings its own positions.
pub type Key = (PipelineId, Option<(Assembly, bool)>);

/// What the description of a stage points at.
struct StageParts {
    info: vk::PipelineShaderStageCreateInfo<'static>,
    entry: CString,
    constants: Vec<vk::SpecializationMapEntry>,
    values: Vec<u8>,
    subgroup: Option<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>>,
}

impl Vulkan<'_> {
    /// Without `call` it is a compute or a ray-tracing pipeline.
    pub(super) fn pipeline(
        &mut self,
        id: PipelineId,
        call: Option<&DrawCall>,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let key = (id, call.map(|call| (call.assembly, call.positions.is_some())));
        if let Some(known) = self.pipelines.iter().find(|known| known.0 == key) {
            return Ok(known.1);
        }
        let pipeline = &self.script.pipelines[id];
        let parts = pipeline.shaders.iter().map(|shader| self.stage(shader)).collect::<Result<Vec<_>>>()?;
        let constants: Vec<_> = (parts.iter())
            .map(|part| vk::SpecializationInfo::default().map_entries(&part.constants).data(&part.values))
            .collect();
        let mut subgroups: Vec<_> = parts.iter().map(|part| part.subgroup).collect();
        let mut stages = Vec::new();
        for ((part, constants), subgroup) in parts.iter().zip(&constants).zip(&mut subgroups) {
            let stage = part.info.name(&part.entry).specialization_info(constants);
            stages.push(subgroup.as_mut().map_or(stage, |size| stage.push_next(size)));
        }
        let made = match (call, &pipeline.rays, &stages[..]) {
            (Some(call), ..) => self.graphics(pipeline, call, &stages, layout)?,
            (None, Some(rays), _) => self.ray_pipeline(rays, pipeline.ray_groups(), &stages, layout)?,
            (None, None, &[stage]) => {
                let info = vk::ComputePipelineCreateInfo::default().flags(FLAGS).stage(stage).layout(layout);
                let made =
                    unsafe { self.device.raw.create_compute_pipelines(Default::default(), &[info], None) };
                made.map_err(|failure| failure.1)?[0]
            }
            _ => bail!("a dispatch takes one shader"),
        };
        self.pipelines.push((key, made));
        self.objects.own(Ok(made), ash::Device::destroy_pipeline)
    }

    fn stage(&self, shader: &Shader) -> Result<StageParts> {
        let stage = match shader.stage {
            "comp" => vk::ShaderStageFlags::COMPUTE,
            "vert" => vk::ShaderStageFlags::VERTEX,
            "tesc" => vk::ShaderStageFlags::TESSELLATION_CONTROL,
            "tese" => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
            "geom" => vk::ShaderStageFlags::GEOMETRY,
            "task" => vk::ShaderStageFlags::TASK_EXT,
            "mesh" => vk::ShaderStageFlags::MESH_EXT,
            "frag" => vk::ShaderStageFlags::FRAGMENT,
            "rgen" => vk::ShaderStageFlags::RAYGEN_KHR,
            "rint" => vk::ShaderStageFlags::INTERSECTION_KHR,
            "rahit" => vk::ShaderStageFlags::ANY_HIT_KHR,
            "rchit" => vk::ShaderStageFlags::CLOSEST_HIT_KHR,
            "rmiss" => vk::ShaderStageFlags::MISS_KHR,
            "rcall" => vk::ShaderStageFlags::CALLABLE_KHR,
            _ => return unsupported(format!("the stage `{}`", shader.stage)),
        };
        let code = ash::util::read_spv(&mut Cursor::new(self.shaders.build(shader)?))?;
        let made = unsafe {
            self.device.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
        };
        let module = self.objects.own(made, ash::Device::destroy_shader_module)?;

        let (mut constants, mut values) = (Vec::new(), Vec::new());
        for &(constant_id, value) in &shader.specialization {
            let SpecValue::Bits(bits) = value else { bail!("scripts specialise by bits") };
            constants.push(vk::SpecializationMapEntry { constant_id, offset: values.len() as u32, size: 4 });
            values.extend((bits as u32).to_le_bytes());
        }
        let lanes = match shader.subgroup_size {
            Some(size) => Some(self.lanes(size)?),
            None => self.narrow_subgroups(stage),
        };
        let mut flags = StageFlags::empty();
        for (is_on, flag) in [
            (shader.full_subgroups, StageFlags::REQUIRE_FULL_SUBGROUPS),
            (shader.varying_subgroups && lanes.is_none(), StageFlags::ALLOW_VARYING_SUBGROUP_SIZE),
        ] {
            flags |= if is_on { flag } else { StageFlags::empty() };
        }
        Ok(StageParts {
            info: vk::PipelineShaderStageCreateInfo::default().flags(flags).stage(stage).module(module),
            entry: CString::new(shader.entry.as_str())?,
            constants,
            values,
            subgroup: lanes.map(|lanes| {
                vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(lanes)
            }),
        })
    }

    /// The target's wave size, if it is the lesser of two. RADV must be asked for that one, or else
    /// `SubgroupSize` stays the greater.
    fn narrow_subgroups(&self, stage: vk::ShaderStageFlags) -> Option<u32> {
        let (offered, lanes) = (&self.device.subgroups, self.shaders.target.wave_size().lanes());
        let is_narrow = (offered.min_subgroup_size..offered.max_subgroup_size).contains(&lanes);
        (is_narrow && offered.required_subgroup_size_stages.contains(stage)).then_some(lanes)
    }

    fn lanes(&self, size: SubgroupSize) -> Result<u32> {
        let (least, greatest) =
            (self.device.subgroups.min_subgroup_size, self.device.subgroups.max_subgroup_size);
        match size {
            SubgroupSize::Least => Ok(least),
            SubgroupSize::Greatest => Ok(greatest),
            SubgroupSize::Exactly(lanes) if (least..=greatest).contains(&lanes) => Ok(lanes),
            SubgroupSize::Exactly(lanes) => unsupported(format!("the device has no subgroups of {lanes}")),
        }
    }

    fn graphics(
        &self,
        pipeline: &Pipeline,
        call: &DrawCall,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let (state, buffers) = (&pipeline.state, &self.script.buffers);
        let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
        for (binding, given) in (0..).zip(call.attributes(pipeline)) {
            let (format, location, offset) =
                (resources::format(&given.format)?, given.location, given.offset);
            if !self.device.buffer_features(format).contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
                return unsupported(format!("the device has no vertex buffers of {format:?}"));
            }
            let input_rate = vk::VertexInputRate::from_raw((given.rate == Rate::Instance).into());
            bindings.push(vk::VertexInputBindingDescription { binding, stride: given.stride, input_rate });
            attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
        }
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let topology = match call.assembly {
            Assembly::Vertices(topology) => vk::PrimitiveTopology::from_raw(state::topology_number(topology)),
            Assembly::Patches => vk::PrimitiveTopology::PATCH_LIST,
            // A pipeline with a mesh shader has no use for it.
            Assembly::MeshTasks(_) => vk::PrimitiveTopology::default(),
        };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(topology)
            .primitive_restart_enable(state.primitive_restart);
        let mut origin = vk::PipelineTessellationDomainOriginStateCreateInfo::default()
            .domain_origin(vk::TessellationDomainOrigin::from_raw(state.domain_starts_lower_left.into()));
        let tessellation = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(state.patch_size)
            .push_next(&mut origin);
        let dynamic = state.patch_size_is_dynamic.then_some(vk::DynamicState::PATCH_CONTROL_POINTS_EXT);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(dynamic.as_slice());

        let (viewports, scissors): (Vec<_>, Vec<_>) = (pipeline.viewports().into_iter())
            .map(
                |(
                    Viewport { origin: [x, y], size: [width, height], depth: [min_depth, max_depth] },
                    [columns, rows],
                )| {
                    let offset = vk::Offset2D { x: columns.start as i32, y: rows.start as i32 };
                    let extent = vk::Extent2D { width: columns.len() as u32, height: rows.len() as u32 };
                    (
                        vk::Viewport { x, y, width, height, min_depth, max_depth },
                        vk::Rect2D { offset, extent },
                    )
                },
            )
            .unzip();
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(self.script.samples(pipeline)))
            .alpha_to_coverage_enable(state.alpha_to_coverage);

        let count = pipeline.colors.iter().map(|color| color.location as usize + 1).max().unwrap_or(0);
        let (mut formats, blends) = (vec![vk::Format::UNDEFINED; count], vec![blending(state); count]);
        for color in &pipeline.colors {
            formats[color.location as usize] = resources::format(buffers[color.buffer].format()?)?;
        }
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .view_mask(state.view_mask);
        if let Some(id) = pipeline.depth_stencil {
            let given = buffers[id].format()?;
            let format = resources::format(given)?;
            [rendering.depth_attachment_format, rendering.stencil_attachment_format] =
                [given.has_depth(), given.has_stencil]
                    .map(|has| if has { format } else { vk::Format::UNDEFINED });
        }
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .logic_op_enable(state.logic_op.is_on)
            .logic_op(vk::LogicOp::from_raw(state.logic_op.setting.into()))
            .attachments(&blends)
            .blend_constants(state.blend.setting.constant);
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(vk::ProvokingVertexModeEXT::from_raw(state.last_vertex_provokes.into()));
        let mut stream = vk::PipelineRasterizationStateStreamCreateInfoEXT::default()
            .rasterization_stream(state.rasterization_stream);
        let (rasterization, tests) =
            (rasterization(state).push_next(&mut provoking).push_next(&mut stream), tests(state));
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(FLAGS)
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .dynamic_state(&dynamic)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut rendering);
        let mut rate = state.shading_rate.map(|([width, height], combiner)| {
            let combiners = [number(RATE_COMBINERS, combiner), 0];
            vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
                .fragment_size(vk::Extent2D { width, height })
                .combiner_ops(combiners.map(vk::FragmentShadingRateCombinerOpKHR::from_raw))
        });
        let info = rate.as_mut().map_or(info, |rate| info.push_next(rate));
        let made = unsafe { self.device.raw.create_graphics_pipelines(Default::default(), &[info], None) };
        Ok(made.map_err(|failure| failure.1)?[0])
    }
}

fn rasterization<'a>(state: &State) -> vk::PipelineRasterizationStateCreateInfo<'a> {
    let ([front, back], bias) = (state.cull.map(u32::from), state.depth_bias);
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(state.depth_clamp)
        .rasterizer_discard_enable(state.discards_primitives)
        .polygon_mode(vk::PolygonMode::from_raw(number(POLYGON_MODES, state.polygon_mode)))
        .cull_mode(vk::CullModeFlags::from_raw(front | back << 1))
        .front_face(vk::FrontFace::from_raw(state.front_is_clockwise.into()))
        .depth_bias_enable(bias.is_on)
        .depth_bias_constant_factor(bias.setting.constant)
        .depth_bias_clamp(bias.setting.clamp)
        .depth_bias_slope_factor(bias.setting.slope)
        .line_width(state.line_width)
}

fn tests(state: &State) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let op = |op| vk::StencilOp::from_raw(number(STENCIL_OPS, op));
    let [front, back] = state.stencil.setting.map(|face: StencilFace| vk::StencilOpState {
        fail_op: op(face.fail),
        pass_op: op(face.pass),
        depth_fail_op: op(face.depth_fail),
        compare_op: vk::CompareOp::from_raw(face.compare as i32),
        compare_mask: face.compare_mask.into(),
        write_mask: face.write_mask.into(),
        reference: face.reference.into(),
    });
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.depth_test.is_on)
        .depth_write_enable(state.depth_write)
        .depth_compare_op(vk::CompareOp::from_raw(state.depth_test.setting as i32))
        .depth_bounds_test_enable(state.depth_bounds.is_on)
        .min_depth_bounds(state.depth_bounds.setting[0])
        .max_depth_bounds(state.depth_bounds.setting[1])
        .stencil_test_enable(state.stencil.is_on)
        .front(front)
        .back(back)
}

fn blending(state: &State) -> vk::PipelineColorBlendAttachmentState {
    let factor = |factor| vk::BlendFactor::from_raw(number(BLEND_FACTORS, factor));
    let (color, alpha) = (state.blend.setting.color, state.blend.setting.alpha);
    vk::PipelineColorBlendAttachmentState {
        blend_enable: state.blend.is_on.into(),
        src_color_blend_factor: factor(color.source),
        dst_color_blend_factor: factor(color.destination),
        color_blend_op: vk::BlendOp::from_raw(number(BLEND_OPS, color.op)),
        src_alpha_blend_factor: factor(alpha.source),
        dst_alpha_blend_factor: factor(alpha.destination),
        alpha_blend_op: vk::BlendOp::from_raw(number(BLEND_OPS, alpha.op)),
        color_write_mask: vk::ColorComponentFlags::from_raw(state.write_mask.into()),
    }
}
