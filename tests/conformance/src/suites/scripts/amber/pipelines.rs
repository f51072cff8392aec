//! What stands between `PIPELINE` and its `END`.

use anyhow::{Context, Result, bail, ensure};
use wavesmith::vulkan::{DescriptorKind, Rate, SpecValue};
use wavesmith_emulator::draw::Viewport;
use wavesmith_test_support::Scalar;

use super::{Names, Parser, STAGES, find};
use crate::suites::scripts::data::Element;
use crate::suites::scripts::format::TexelFormat;
use crate::suites::scripts::rays::RayState;
use crate::suites::scripts::script::{
    Attachment, Attribute, Binding, Buffer, ClearValues, DEFAULT_COLOR_FORMAT, Descriptor, FeedbackTarget,
    Pipeline, Shader, SubgroupSize, View,
};
use crate::suites::scripts::state::{SWITCHES, State};
use crate::suites::scripts::words::{Words, choose};

/// The colour attachment of a pipeline that names none.
const DEFAULT_FRAMEBUFFER: &str = "framebuffer";

const KINDS: &[(&str, DescriptorKind)] = &[
    ("uniform", DescriptorKind::UniformBuffer),
    ("inline_uniform", DescriptorKind::InlineUniformBlock),
    ("storage", DescriptorKind::StorageBuffer),
    ("uniform_texel_buffer", DescriptorKind::UniformTexelBuffer),
    ("storage_texel_buffer", DescriptorKind::StorageTexelBuffer),
    ("storage_image", DescriptorKind::StorageImage),
    ("sampled_image", DescriptorKind::SampledImage),
    ("combined_image_sampler", DescriptorKind::CombinedImageSampler),
];

// Amber's keywords, and the fields of the state that they set.

const DEPTH_FIELDS: &[(&str, &str)] = &[
    ("TEST", "depthTestEnable"),
    ("WRITE", "depthWriteEnable"),
    ("COMPARE_OP", "depthCompareOp"),
    ("CLAMP", "depthClampEnable"),
];
const BOUNDS_FIELDS: &[(&str, &str)] = &[("min", "minDepthBounds"), ("max", "maxDepthBounds")];
const BIAS_FIELDS: &[(&str, &str)] = &[
    ("constant", "depthBiasConstantFactor"),
    ("clamp", "depthBiasClamp"),
    ("slope", "depthBiasSlopeFactor"),
];
const STENCIL_FIELDS: &[(&str, &str)] = &[
    ("FAIL_OP", "failOp"),
    ("PASS_OP", "passOp"),
    ("DEPTH_FAIL_OP", "depthFailOp"),
    ("COMPARE_OP", "compareOp"),
    ("COMPARE_MASK", "compareMask"),
    ("WRITE_MASK", "writeMask"),
    ("REFERENCE", "reference"),
];
const BLEND_FIELDS: &[(&str, &str)] = &[
    ("SRC_COLOR_FACTOR", "srcColorBlendFactor"),
    ("DST_COLOR_FACTOR", "dstColorBlendFactor"),
    ("COLOR_OP", "colorBlendOp"),
    ("SRC_ALPHA_FACTOR", "srcAlphaBlendFactor"),
    ("DST_ALPHA_FACTOR", "dstAlphaBlendFactor"),
    ("ALPHA_OP", "alphaBlendOp"),
];

/// What later statements need to know of a pipeline.
#[derive(Clone, Default)]
pub struct Declared<'a> {
    pub index: usize,
    pub clear: ClearValues,
    is_graphics: bool,
    is_depth_only: bool,
    /// Whether it has no colour attachment of its own.
    uses_default_framebuffer: bool,
    pub shader_names: Vec<&'a str>,
    /// With those of its libraries, in Vulkan's order.
    pub group_names: Vec<&'a str>,
    /// Each record's group and data.
    pub tables: Names<'a, Vec<(&'a str, Vec<u32>)>>,
}

impl<'a> Parser<'a> {
    pub(super) fn pipeline(&mut self) -> Result<()> {
        let (is_graphics, rays) = match self.words.word()? {
            "graphics" => (true, None),
            "compute" => (false, None),
            "raytracing" | "ray_tracing" => {
                (false, Some(RayState { recursion_depth: 1, ..RayState::default() }))
            }
            other => bail!("`{other}` is no kind of pipeline"),
        };
        let name = self.words.word()?;
        self.pipeline_body(
            name,
            Declared { is_graphics, ..Declared::default() },
            Pipeline { rays, ..Pipeline::default() },
        )
    }

    pub(super) fn derived_pipeline(&mut self) -> Result<()> {
        let name = self.words.word()?;
        self.words.expect("FROM")?;
        let parent = find(&self.pipelines, self.words.word()?)?;
        let mut pipeline = self.script.pipelines[parent.index].clone();
        if parent.uses_default_framebuffer {
            pipeline.colors.clear();
        }
        self.pipeline_body(name, Declared { clear: ClearValues::default(), ..parent.clone() }, pipeline)
    }

    fn pipeline_body(
        &mut self,
        name: &'a str,
        mut declared: Declared<'a>,
        mut pipeline: Pipeline,
    ) -> Result<()> {
        while let Some(keyword) = self.words.in_block()? {
            match keyword {
                "ATTACH" => self.attach(&mut declared, &mut pipeline)?,
                "SHADER_OPTIMIZATION" | "SUBGROUP" => {
                    let name = self.words.word()?;
                    let index = declared.shader_names.iter().position(|&attached| attached == name);
                    let shader = &mut pipeline.shaders[index.context("the shader is not attached")?];
                    match keyword {
                        "SUBGROUP" => self.subgroup(shader)?,
                        _ => {
                            shader.passes = self.words.rest_of_block()?.into_iter().map(Into::into).collect()
                        }
                    }
                }
                "FRAMEBUFFER_SIZE" => pipeline.size = self.words.several(Words::integer)?,
                "DEPTH_ONLY" => declared.is_depth_only = true,
                "BIND" => self.bind(&mut pipeline)?,
                "VERTEX_DATA" => self.vertex_data(&mut pipeline)?,
                "INDEX_DATA" => pipeline.indices = Some(self.buffer_id()?),
                _ if pipeline.rays.is_some() => self.ray_state(keyword, &mut declared, &mut pipeline)?,
                _ => fixed_state(keyword, &mut self.words, &mut pipeline.state)?,
            }
        }
        declared.uses_default_framebuffer =
            declared.is_graphics && !declared.is_depth_only && pipeline.colors.is_empty();
        if declared.uses_default_framebuffer {
            let blank = Buffer::new(Element::texel(TexelFormat::parse(DEFAULT_COLOR_FORMAT)?), Vec::new());
            let buffer =
                self.buffers.entry(DEFAULT_FRAMEBUFFER).or_insert_with(|| self.script.add_buffer(blank));
            pipeline.colors.push(Attachment { location: 0, buffer: *buffer, view: View::default() });
        }
        let others = pipeline.depth_stencil.iter().chain(&pipeline.resolves).map(|&buffer| (buffer, 0));
        for (buffer, level) in
            pipeline.colors.iter().map(|color| (color.buffer, color.view.level)).chain(others)
        {
            let buffer = &mut self.script.buffers[buffer];
            buffer.set_size([pipeline.size[0] << level, pipeline.size[1] << level, buffer.layers()]);
        }
        self.pipelines.insert(name, Declared { index: self.script.pipelines.len(), ..declared });
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    /// A shader takes the place of an earlier one for its stage, except in a ray-tracing pipeline.
    fn attach(&mut self, declared: &mut Declared<'a>, pipeline: &mut Pipeline) -> Result<()> {
        let name = self.words.word()?;
        let mut shader = find(&self.shaders, name)?.clone();
        while let Some(keyword) = self.words.maybe_word() {
            match keyword {
                "TYPE" => shader.stage = choose(self.words.word()?, STAGES)?,
                "ENTRY_POINT" => shader.entry = self.words.word()?.to_owned(),
                "SPECIALIZE" => {
                    let id = self.words.integer()?;
                    self.words.expect("AS")?;
                    let scalar =
                        if self.words.word()? == "float" { Scalar::Float(4) } else { Scalar::Unsigned(4) };
                    shader.specialization.push((id, SpecValue::Bits(scalar.parse(self.words.word()?)?)));
                }
                _ => bail!("`{keyword}` is not expected here"),
            }
        }
        let earlier = pipeline.shaders.iter().position(|other| other.stage == shader.stage);
        if let Some(index) = earlier.filter(|_| pipeline.rays.is_none()) {
            pipeline.shaders.remove(index);
            declared.shader_names.remove(index);
        }
        pipeline.shaders.push(shader);
        declared.shader_names.push(name);
        Ok(())
    }

    fn subgroup(&mut self, shader: &mut Shader) -> Result<()> {
        while let Some(keyword) = self.words.in_block()? {
            match (keyword, self.words.word()?) {
                ("FULLY_POPULATED", switch) => shader.full_subgroups = choose(switch, SWITCHES)?,
                ("VARYING_SIZE", switch) => shader.varying_subgroups = choose(switch, SWITCHES)?,
                ("REQUIRED_SIZE", "MIN") => shader.subgroup_size = Some(SubgroupSize::Least),
                ("REQUIRED_SIZE", "MAX") => shader.subgroup_size = Some(SubgroupSize::Greatest),
                ("REQUIRED_SIZE", lanes) => {
                    shader.subgroup_size = Some(SubgroupSize::Exactly(lanes.parse()?))
                }
                _ => bail!("`{keyword}` is no setting of subgroups"),
            }
        }
        Ok(())
    }

    fn bind(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let what = self.words.word()?.trim_end_matches("_ARRAY");
        let mut elements = Vec::new();
        while !matches!(self.words.peek(), Some("AS" | "DESCRIPTOR_SET")) {
            elements.push(match what {
                "SAMPLER" => Descriptor {
                    sampler: Some(*find(&self.samplers, self.words.word()?)?),
                    ..Default::default()
                },
                _ if self.words.eat("NULL") => Descriptor::default(),
                "ACCELERATION_STRUCTURE" => Descriptor {
                    structure: Some(*find(&self.scenes, self.words.word()?)?),
                    ..Default::default()
                },
                _ => Descriptor { buffer: Some(self.buffer_id()?), ..Default::default() },
            });
        }
        let role = if self.words.eat("AS") { self.words.word()? } else { what };
        match (role, elements.first().and_then(|first| first.buffer)) {
            ("color", Some(buffer)) => {
                let location = self.words.integer_after("LOCATION")?;
                let level = if self.words.eat("BASE_MIP_LEVEL") { self.words.integer()? } else { 0 };
                let layer = if self.words.eat("BASE_ARRAY_LAYER") { self.words.integer()? } else { 0 };
                pipeline.colors.retain(|color| color.location != location);
                pipeline.colors.push(Attachment { location, buffer, view: View { level, layer } });
            }
            ("depth_stencil", buffer) => pipeline.depth_stencil = buffer,
            ("resolve", buffer) => pipeline.resolves.extend(buffer),
            ("push_constant", buffer) => pipeline.push_constants = buffer,
            ("feedback", Some(buffer)) => {
                let place = pipeline.feedback.get_mut(self.words.integer_after("INDEX")? as usize);
                let offset = if self.words.eat("OFFSET") { self.words.integer()? } else { 0 };
                let rest = (self.script.buffers[buffer].bytes.len() as u32).saturating_sub(offset);
                let size = if self.words.eat("SIZE") { self.words.integer()? } else { rest };
                let counter = self.words.eat("COUNTER").then(|| self.buffer_id()).transpose()?;
                *place.context("there are four feedback buffers")? =
                    Some(FeedbackTarget { buffer, offset, size, counter });
            }
            _ => {
                let binding = self.descriptors(role, elements)?;
                pipeline
                    .bindings
                    .retain(|other| (other.set, other.binding) != (binding.set, binding.binding));
                pipeline.bindings.push(binding);
            }
        }
        Ok(())
    }

    fn descriptors(&mut self, role: &str, mut elements: Vec<Descriptor>) -> Result<Binding> {
        let kind = match role {
            "SAMPLER" | "sampler" => DescriptorKind::Sampler,
            "ACCELERATION_STRUCTURE" => DescriptorKind::AccelerationStructure,
            _ => choose(role.trim_end_matches("_dynamic"), KINDS)?,
        };
        if self.words.eat("SAMPLER") {
            let sampler = *find(&self.samplers, self.words.word()?)?;
            elements.iter_mut().for_each(|element| element.sampler = Some(sampler));
        }
        let (set, binding) =
            (self.words.integer_after("DESCRIPTOR_SET")?, self.words.integer_after("BINDING")?);
        while let Some(keyword) = self.words.maybe_word() {
            let mut value = self.words.integer()?;
            for element in &mut elements {
                match keyword {
                    "BASE_MIP_LEVEL" => element.view.level = value,
                    "BASE_ARRAY_LAYER" => element.view.layer = value,
                    "OFFSET" | "DESCRIPTOR_OFFSET" => element.offset += value,
                    "DESCRIPTOR_RANGE" => element.range = Some(value).filter(|&range| range != u32::MAX),
                    _ => bail!("`{keyword}` is not expected here"),
                }
                if self.words.at_number() {
                    value = self.words.integer()?;
                }
            }
        }
        Ok(Binding { set, binding, kind, is_dynamic: role.ends_with("_dynamic"), elements })
    }

    fn vertex_data(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let (buffer, location) = (self.buffer_id()?, self.words.integer_after("LOCATION")?);
        let (mut element, words) = (self.script.buffers[buffer].element.clone(), &mut self.words);
        let (mut rate, mut offset, mut stride) = (Rate::Vertex, 0, None);
        while let Some(keyword) = words.maybe_word() {
            match keyword {
                "RATE" => {
                    rate = choose(words.word()?, &[("vertex", Rate::Vertex), ("instance", Rate::Instance)])?
                }
                "FORMAT" => element = Element::texel(TexelFormat::parse(words.word()?)?),
                "OFFSET" => offset = words.integer()?,
                "STRIDE" => stride = Some(words.integer()?),
                _ => bail!("`{keyword}` is not expected here"),
            }
        }
        let stride = stride.unwrap_or(element.stride as u32);
        let format = element.format.context("the vertex data has no format")?;
        pipeline.attributes.retain(|attribute| attribute.location != location);
        pipeline.attributes.push(Attribute { location, buffer, format, rate, offset, stride });
        Ok(())
    }
}

fn viewport(words: &mut Words, state: &mut State) -> Result<()> {
    let origin = words.several(Words::float)?;
    words.expect("SIZE")?;
    let mut viewport = Viewport { origin, size: words.several(Words::float)?, depth: [0.0, 1.0] };
    let (mut index, mut scissor) = (0, None);
    while let Some(keyword) = words.maybe_word() {
        match keyword {
            "INDEX" => index = words.integer()? as usize,
            "SCISSOR" => {
                let [x, y, width, height] = words.several(Words::integer)?;
                scissor = Some([x..x + width, y..y + height]);
            }
            _ => viewport.depth[choose(keyword, &[("MIN_DEPTH", 0), ("MAX_DEPTH", 1)])?] = words.float()?,
        }
    }
    ensure!(
        index <= state.viewports.len(),
        "viewport {index} comes before viewport {}",
        state.viewports.len()
    );
    state.viewports.truncate(index);
    state.viewports.push((viewport, scissor));
    Ok(())
}

fn fixed_state(keyword: &str, words: &mut Words, state: &mut State) -> Result<()> {
    match keyword {
        "POLYGON_MODE" => state.set("polygonMode", words)?,
        "PATCH_CONTROL_POINTS" => state.set("patchControlPoints", words)?,
        "ALPHA_TO_COVERAGE" => state.set("alphaToCoverageEnable", words)?,
        "STATE" => state.set(words.word()?, words)?,
        "VIEWPORT" => viewport(words, state)?,
        "DEPTH" => {
            while let Some(keyword) = words.in_block()? {
                if let "BIAS" | "BOUNDS" = keyword {
                    // Amber keeps the bounds, but never turns their test on.
                    state.depth_bias.is_on |= keyword == "BIAS";
                    while let Some(part) = words.maybe_word() {
                        state.set(
                            choose(part, if keyword == "BIAS" { BIAS_FIELDS } else { BOUNDS_FIELDS })?,
                            words,
                        )?;
                    }
                } else {
                    state.set(choose(keyword, DEPTH_FIELDS)?, words)?;
                }
            }
        }
        "STENCIL" => {
            let faces = words.word()?.split("_and_");
            while let Some(keyword) = words.in_block()? {
                let value = *words;
                for face in faces.clone() {
                    *words = value;
                    match keyword {
                        "TEST" => state.set("stencilTestEnable", words)?,
                        _ => state.set(&format!("{face}.{}", choose(keyword, STENCIL_FIELDS)?), words)?,
                    }
                }
            }
        }
        "BLEND" => {
            state.blend.is_on = true;
            while let Some(keyword) = words.in_block()? {
                state.set(choose(keyword, BLEND_FIELDS)?, words)?;
            }
        }
        _ => bail!("`{keyword}` is no part of a pipeline"),
    }
    Ok(())
}
