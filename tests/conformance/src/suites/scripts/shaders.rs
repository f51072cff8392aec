//! Makes SPIR-V of a script's shaders, describes their pipelines to the compiler, and compiles them.

use std::rc::Rc;

use anyhow::Result;
use ash::vk::PipelineCreateFlags as Flags;
use wavesmith::vulkan::{self, Primitives, ProvokingVertex, VertexAttribute, VertexBinding, VertexInput};
use wavesmith::{Output, Stage};
use wavesmith_isa::Target;
use wavesmith_test_support::compile_apart;

use super::script::{
    Assembly, Attribute, BufferId, DrawCall, Pipeline, PipelineId, Script, Shader, Source, SubgroupSize,
};
use super::{Unsupported, unsupported};
use crate::case::wave_sizes;
use crate::context::Context;
use crate::manifest::Row;
use crate::{compile, spirv};

/// The emulator's limit.
const MAX_SAMPLES: u32 = 8;

struct Compiled {
    shaders: Vec<Shader>,
    libraries: Vec<PipelineId>,
    description: vulkan::Pipeline,
    output: Rc<Output>,
}

pub struct Shaders<'a> {
    context: &'a Context,
    row: &'a Row,
    script: &'a Script,
    pub target: Target,
    /// Each stage is compiled alone.
    pub is_apart: bool,
    compiled: Vec<Compiled>,
}

impl<'a> Shaders<'a> {
    pub fn new(context: &'a Context, row: &'a Row, script: &'a Script, target: Target) -> Self {
        Shaders { context, row, script, target, is_apart: false, compiled: Vec::new() }
    }

    /// The state of a draw that bears on the code. Each attribute has a binding of its own.
    pub fn describe(&self, pipeline: &Pipeline, call: &DrawCall) -> Result<vulkan::Pipeline> {
        let mut input = VertexInput::default();
        for (number, attribute) in (0..).zip(call.attributes(pipeline)) {
            let mut binding = VertexBinding::new(number, attribute.rate);
            binding.alignment = Some(1 << (attribute.stride | 16).trailing_zeros());
            input.bindings.push(binding);
            let format = attribute.format.name.parse()?;
            input.attributes.push(VertexAttribute::new(attribute.location, number, format, attribute.offset));
        }
        let (mut description, mut targets) = (vulkan::Pipeline::default(), Vec::new());
        for color in &pipeline.colors {
            let format = self.script.buffers[color.buffer].format()?;
            let mut target = vulkan::ColorTarget::new(color.location, format.name.parse()?);
            (target.blend, target.dual_source) =
                (pipeline.state.blend.is_on, pipeline.state.reads_second_source());
            target.write_mask = Some(pipeline.state.write_mask.into());
            targets.push(target);
        }
        let samples = self.script.samples(pipeline);
        if samples > MAX_SAMPLES {
            return unsupported(format!("{samples} samples"));
        }
        description.multisample.samples = Some(samples);
        description.multisample.alpha_to_coverage = pipeline.state.alpha_to_coverage;
        (description.vertex_input, description.color_targets) = (Some(input), Some(targets));
        let state = &pipeline.state;
        description.multiview = state.view_mask != 0;
        (description.ngg_culling, description.rasterization_stream) =
            (state.ngg_culling, state.rasterization_stream);
        description.coarse_shading = state.shading_rate.is_some();
        if state.last_vertex_provokes {
            description.provoking_vertex = ProvokingVertex::Last;
        }
        match call.assembly {
            Assembly::Vertices(topology) => {
                description.primitives =
                    [Primitives::Points, Primitives::Lines, Primitives::Triangles][topology.corners() - 1];
            }
            Assembly::Patches => {
                description.tessellation.control_points =
                    (!state.patch_size_is_dynamic).then_some(state.patch_size);
                description.tessellation.lower_left_origin = state.domain_starts_lower_left;
            }
            Assembly::MeshTasks(_) => description.vertex_input = None,
        }
        Ok(description)
    }

    /// If the vertex input is dynamic, its table. `address` gives that of a buffer.
    pub fn vertex_table(
        &self,
        description: &vulkan::Pipeline,
        attributes: &[Attribute],
        address: impl Fn(BufferId) -> u64,
    ) -> Result<Option<Vec<u32>>> {
        let Some(input) = description.vertex_input.as_ref().filter(|input| input.dynamic) else {
            return Ok(None);
        };
        let buffer = |it: &Attribute| {
            let bytes = self.script.buffers[it.buffer].bytes.len() as u64;
            vulkan::VertexBuffer::new(address(it.buffer), bytes, it.stride)
        };
        let buffers = Vec::from_iter(attributes.iter().map(buffer));
        Ok(Some(wavesmith::Target::from(self.target).vertex_table(input, &buffers)?.into()))
    }

    /// The same shaders and description give the same object again.
    pub fn compile(&mut self, pipeline: &Pipeline, mut description: vulkan::Pipeline) -> Result<Rc<Output>> {
        description.robust_buffer_access = self.script.has_feature("robustBufferAccess");
        // Each dispatch ends before the next begins.
        description.exclusive_compute = true;
        description.robust_image_access = self.script.has_feature("robustImageAccess2");
        for shader in &pipeline.shaders {
            self.require_subgroup_size(shader, &mut description.subgroup_sizes)?;
        }
        if let Some(rays) = &pipeline.rays {
            description.rays.groups = pipeline.ray_groups();
            description.rays.skip_triangles = rays.flags.contains(Flags::RAY_TRACING_SKIP_TRIANGLES_KHR);
            description.rays.skip_boxes = rays.flags.contains(Flags::RAY_TRACING_SKIP_AABBS_KHR);
            description.rays.max_recursion_depth = Some(rays.recursion_depth);
            description.rays.library = Some(self.is_apart || rays.is_library() || !rays.libraries.is_empty());
        }
        let ids = Vec::from_iter(pipeline.rays.iter().flat_map(|rays| rays.libraries.clone()));
        let libraries = ids.iter().map(|&id| self.compile(&self.script.pipelines[id], description.clone()));
        let libraries = libraries.collect::<Result<Vec<_>>>()?;
        let is_same = |other: &&Compiled| {
            other.shaders == pipeline.shaders && other.description == description && other.libraries == ids
        };
        if let Some(compiled) = self.compiled.iter().find(is_same) {
            return Ok(compiled.output.clone());
        }
        let target = self.target;
        let name = format!("{}.{}", self.row.file(), self.compiled.len());
        let modules = pipeline.shaders.iter().map(|shader| self.build(shader)).collect::<Result<Vec<_>>>()?;
        let mut shaders = Vec::new();
        for (given, module) in pipeline.shaders.iter().zip(&modules) {
            self.context.keep(&name, target, &format!("{}.spv", given.stage), module)?;
            let mut shader = vulkan::Shader::new(module);
            (shader.entry, shader.stage) = (Some(given.entry.as_str()), given.compiler_stage());
            shader.specialization = Some(&given.specialization);
            shaders.push(shader);
        }
        let mut options = compile::options();
        options.pipeline = description;
        let link = |shaders: &[vulkan::Shader], options: &_| -> Result<Output> {
            let output = compile::link(self.context, &name, shaders, target, options)?;
            Ok(output.map_err(|refusal| Unsupported(refusal.reason().unwrap_or_default().to_owned()))?)
        };
        let mut output = link(&shaders, &options)?;
        if !libraries.is_empty() {
            let parts = [&output].into_iter().chain(libraries.iter().map(Rc::as_ref));
            output = vulkan::join(&Vec::from_iter(parts))?;
        } else if self.is_apart && shaders.len() > 1 && pipeline.rays.is_none() {
            output = compile_apart(&output, &shaders, &options, false, |shader, options| {
                link(&[shader], options)
            })?;
        }
        let (shaders, output) = (pipeline.shaders.clone(), Rc::new(output));
        self.compiled.push(Compiled {
            shaders,
            libraries: ids,
            description: options.pipeline,
            output: output.clone(),
        });
        Ok(output)
    }

    fn require_subgroup_size(&self, shader: &Shader, sizes: &mut vulkan::SubgroupSizes) -> Result<()> {
        let mut offered = wave_sizes(self.target).map(|target| target.wave_size().lanes());
        let lanes = match shader.subgroup_size {
            None => return Ok(()),
            Some(SubgroupSize::Least) => offered.next(),
            Some(SubgroupSize::Greatest) => offered.last(),
            Some(SubgroupSize::Exactly(lanes)) => offered.find(|&other| other == lanes),
        };
        let size = match shader.compiler_stage() {
            Some(Stage::Vertex) => &mut sizes.vertex,
            Some(Stage::TessellationControl) => &mut sizes.tessellation_control,
            Some(Stage::TessellationEvaluation) => &mut sizes.tessellation_evaluation,
            Some(Stage::Geometry) => &mut sizes.geometry,
            Some(Stage::Task) => &mut sizes.task,
            Some(Stage::Mesh) => &mut sizes.mesh,
            Some(Stage::Fragment) => &mut sizes.fragment,
            _ => &mut sizes.compute,
        };
        *size = lanes;
        lanes.map_or_else(|| unsupported("a subgroup size that the processor lacks"), |_| Ok(()))
    }

    pub fn build(&self, shader: &Shader) -> Result<Vec<u8>> {
        let tools = &self.context.tools;
        let environment = shader.environment.as_deref().map_or_else(|| self.row.column("target_env"), Ok)?;
        let module = match &shader.source {
            Source::Glsl(text) => spirv::from_glsl(tools, text.as_bytes(), shader.stage, environment)?,
            Source::Hlsl(text) => {
                spirv::from_hlsl(tools, text.as_bytes(), shader.stage, environment, &shader.entry)?
            }
            Source::Assembly(text) => spirv::assemble(tools, text.as_bytes(), environment)?,
            Source::Binary(bytes) => bytes.clone(),
        };
        if shader.passes.is_empty() { Ok(module) } else { spirv::optimize(tools, &module, &shader.passes) }
    }
}
