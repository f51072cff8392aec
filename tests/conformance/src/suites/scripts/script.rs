//! What both script languages are read into.

use std::ops::Range;

use anyhow::{Context, Result};
use wavesmith::Stage;
use wavesmith::vulkan::{DescriptorKind, Rate, SpecValue};
use wavesmith_emulator::draw::{FeedbackBuffer, Topology, Viewport};
use wavesmith_emulator::resource::{self, Dimension};
use wavesmith_isa::Generation;

use super::data::Element;
use super::expect::Expectation;
use super::format::TexelFormat;
use super::rays::{RayState, Structure, StructureId, Trace};
use super::state::{Scissor, State};

/// An index into [`Script::buffers`].
pub type BufferId = usize;
/// An index into [`Script::pipelines`].
pub type PipelineId = usize;

pub const DEFAULT_SIZE: [u32; 2] = [250, 250];
pub const DEFAULT_COLOR_FORMAT: &str = "B8G8R8A8_UNORM";
/// What every Vulkan device offers. A shader may declare more than its script fills.
const LEAST_PUSH_BYTES: usize = 128;

#[derive(Default)]
pub struct Script {
    pub buffers: Vec<Buffer>,
    /// A top level follows its bottom levels.
    pub structures: Vec<Structure>,
    pub pipelines: Vec<Pipeline>,
    /// Each with its line.
    pub commands: Vec<(usize, Command)>,
    /// The features and extensions that it turns on.
    pub features: Vec<String>,
}

impl Script {
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.iter().any(|feature| feature == name)
    }

    pub fn runs_shaders(&self) -> bool {
        self.commands.iter().any(|(_, it)| {
            matches!(it, Command::Dispatch { .. } | Command::Draw { .. } | Command::Trace { .. })
        })
    }

    /// Those of a pipeline's attachments.
    pub fn samples(&self, pipeline: &Pipeline) -> u32 {
        let attachments = pipeline.colors.iter().map(|color| color.buffer).chain(pipeline.depth_stencil);
        attachments.map(|id| self.buffers[id].samples).max().unwrap_or(1)
    }

    /// Each colour attachment that has somewhere to resolve to, and that place.
    pub fn resolves(&self, pipeline: &Pipeline) -> impl Iterator<Item = (BufferId, BufferId)> {
        let colors = pipeline.colors.iter().map(|color| color.buffer);
        colors.filter(|&id| self.buffers[id].samples > 1).zip(pipeline.resolves.iter().copied())
    }

    pub fn add_buffer(&mut self, buffer: Buffer) -> BufferId {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }
}

/// Memory that can be bound as a buffer or as an image.
#[derive(Clone)]
pub struct Buffer {
    pub element: Element,
    /// Each mip level starts as the first of these.
    pub bytes: Vec<u8>,
    pub dimension: Dimension,
    /// The third is the depth, or the number of layers.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
}

impl Buffer {
    pub fn new(element: Element, bytes: Vec<u8>) -> Buffer {
        Buffer { element, bytes, dimension: Dimension::D2, size: [1; 3], levels: 1, samples: 1 }
    }

    pub fn format(&self) -> Result<&TexelFormat> {
        self.element.format.as_ref().context("the buffer has no format")
    }

    pub fn layers(&self) -> u32 {
        if self.dimension == Dimension::D3 { 1 } else { self.size[2] }
    }

    pub fn texels(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    pub fn set_size(&mut self, size: [u32; 3]) {
        self.size = size;
        self.bytes.resize(self.texels() * self.element.stride, 0);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Glsl(String),
    Hlsl(String),
    Assembly(String),
    Binary(Vec<u8>),
}

impl Source {
    pub fn passthrough() -> Source {
        let text =
            "#version 430\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }";
        Source::Glsl(text.to_owned())
    }
}

/// Which of the processor's wave sizes a shader asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubgroupSize {
    Least,
    Greatest,
    Exactly(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    /// As a file's extension names it.
    pub stage: &'static str,
    pub source: Source,
    /// By default, the manifest's.
    pub environment: Option<String>,
    /// Options of spirv-opt.
    pub passes: Vec<String>,
    pub entry: String,
    pub specialization: Vec<(u32, SpecValue)>,
    pub subgroup_size: Option<SubgroupSize>,
    /// Only other drivers heed these two. Our waves are always filled in order, and their size never varies.
    pub full_subgroups: bool,
    pub varying_subgroups: bool,
}

impl Shader {
    pub fn new(stage: &'static str, source: Source) -> Shader {
        Shader {
            stage,
            source,
            environment: None,
            passes: Vec::new(),
            entry: "main".to_owned(),
            specialization: Vec::new(),
            subgroup_size: None,
            full_subgroups: false,
            varying_subgroups: false,
        }
    }

    /// `None` for a stage that the compiler has no name for.
    pub fn compiler_stage(&self) -> Option<Stage> {
        match self.stage {
            "comp" => Some(Stage::Compute),
            "vert" => Some(Stage::Vertex),
            "tesc" => Some(Stage::TessellationControl),
            "tese" => Some(Stage::TessellationEvaluation),
            "geom" => Some(Stage::Geometry),
            "task" => Some(Stage::Task),
            "mesh" => Some(Stage::Mesh),
            "frag" => Some(Stage::Fragment),
            "rgen" => Some(Stage::RayGeneration),
            "rint" => Some(Stage::Intersection),
            "rahit" => Some(Stage::AnyHit),
            "rchit" => Some(Stage::ClosestHit),
            "rmiss" => Some(Stage::Miss),
            "rcall" => Some(Stage::Callable),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Pipeline {
    pub shaders: Vec<Shader>,
    pub bindings: Vec<Binding>,
    pub push_constants: Option<BufferId>,
    pub attributes: Vec<Attribute>,
    pub indices: Option<BufferId>,
    pub colors: Vec<Attachment>,
    pub depth_stencil: Option<BufferId>,
    /// One for each colour attachment with several samples.
    pub resolves: Vec<BufferId>,
    /// Each draw begins and ends transform feedback with these.
    pub feedback: [Option<FeedbackTarget>; 4],
    pub size: [u32; 2],
    pub state: State,
    /// Makes it a ray-tracing pipeline.
    pub rays: Option<RayState>,
}

impl Pipeline {
    pub fn has_stage(&self, stage: &str) -> bool {
        self.shaders.iter().any(|shader| shader.stage == stage)
    }

    /// Each with its scissor.
    pub fn viewports(&self) -> Vec<(Viewport, Scissor)> {
        let whole = Viewport { origin: [0.0; 2], size: self.size.map(|it| it as f32), depth: [0.0, 1.0] };
        let (default, given) = ([(whole, None)], &self.state.viewports);
        let given = if given.is_empty() { default.iter() } else { given.iter() }.cloned();
        given.map(|(viewport, scissor)| (viewport, scissor.unwrap_or(self.size.map(|end| 0..end)))).collect()
    }

    pub fn padded_push_constants(mut bytes: Vec<u8>) -> Vec<u8> {
        bytes.resize(bytes.len().next_multiple_of(4).max(LEAST_PUSH_BYTES), 0);
        bytes
    }
}

impl Default for Pipeline {
    fn default() -> Self {
        Pipeline {
            shaders: Vec::new(),
            bindings: Vec::new(),
            push_constants: None,
            attributes: Vec::new(),
            indices: None,
            colors: Vec::new(),
            depth_stencil: None,
            resolves: Vec::new(),
            feedback: [None; 4],
            size: DEFAULT_SIZE,
            state: State::default(),
            rays: None,
        }
    }
}

#[derive(Clone)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    pub is_dynamic: bool,
    pub elements: Vec<Descriptor>,
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub state: resource::Sampler,
    /// Only other drivers heed these two. On the hardware, the instruction and the image decide.
    pub compares: bool,
    pub has_integer_border: bool,
}

/// The first level and the first layer of an image that are seen.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub level: u32,
    pub layer: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    /// Without it or a structure, all but a sampler is a null descriptor.
    pub buffer: Option<BufferId>,
    pub structure: Option<StructureId>,
    pub sampler: Option<Sampler>,
    /// With the dynamic offset added.
    pub offset: u32,
    /// By default, all that follows the offset.
    pub range: Option<u32>,
    pub view: View,
}

impl Descriptor {
    pub fn bytes(&self, buffer: &Buffer) -> u32 {
        self.range.unwrap_or((buffer.bytes.len() as u32).saturating_sub(self.offset))
    }
}

#[derive(Clone)]
pub struct Attribute {
    pub location: u32,
    pub buffer: BufferId,
    pub format: TexelFormat,
    pub rate: Rate,
    pub offset: u32,
    pub stride: u32,
}

impl Attribute {
    /// That of its buffer, which is at `address`.
    pub fn descriptor(&self, script: &Script, generation: Generation, address: u64) -> resource::Buffer {
        let count = (script.buffers[self.buffer].bytes.len() as u32).div_ceil(self.stride.max(1));
        resource::Buffer::structured(generation, address, self.stride, count)
    }
}

#[derive(Clone, Copy)]
pub struct FeedbackTarget {
    pub buffer: BufferId,
    pub offset: u32,
    pub size: u32,
    /// Says how many bytes are filled, before the draw and after it.
    pub counter: Option<BufferId>,
}

impl FeedbackTarget {
    pub fn locate(self, address: impl Fn(BufferId) -> u64) -> FeedbackBuffer {
        let counter = self.counter.map(&address);
        FeedbackBuffer { address: address(self.buffer) + u64::from(self.offset), size: self.size, counter }
    }
}

#[derive(Clone, Copy)]
pub struct Attachment {
    pub location: u32,
    pub buffer: BufferId,
    pub view: View,
}

#[derive(Clone, Copy)]
pub struct ClearValues {
    pub color: [f32; 4],
    pub depth: f32,
    pub stencil: u32,
}

impl Default for ClearValues {
    fn default() -> Self {
        ClearValues { color: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

/// Where the primitives of a draw come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Assembly {
    Vertices(Topology),
    /// Of the size that the pipeline's state gives.
    Patches,
    /// This many workgroups of the task shader or, without one, of the mesh shader.
    MeshTasks([u32; 3]),
}

#[derive(Clone)]
pub struct DrawCall {
    pub assembly: Assembly,
    /// Replaces the pipeline's attributes.
    pub positions: Option<Attribute>,
    pub is_indexed: bool,
    /// For an indexed draw, the offset that is added to each index.
    pub first: u32,
    pub first_index: u32,
    pub count: u32,
    pub instances: Range<u32>,
    /// Holds Vulkan's indirect command, which takes the place of the numbers above.
    pub indirect: Option<BufferId>,
}

impl DrawCall {
    pub fn attributes<'a>(&'a self, pipeline: &'a Pipeline) -> &'a [Attribute] {
        self.positions.as_ref().map_or(&pipeline.attributes[..], std::slice::from_ref)
    }
}

impl Default for DrawCall {
    fn default() -> Self {
        DrawCall {
            assembly: Assembly::Vertices(Topology::Triangles),
            positions: None,
            is_indexed: false,
            first: 0,
            first_index: 0,
            count: 0,
            instances: 0..1,
            indirect: None,
        }
    }
}

/// The workgroup counts of a dispatch.
#[derive(Clone, Copy)]
pub enum Groups {
    Direct([u32; 3]),
    Indirect(BufferId),
}

pub enum Command {
    Write { buffer: BufferId, offset: usize, bytes: Vec<u8> },
    Copy { from: BufferId, to: BufferId },
    CopyAddress { of: BufferId, to: BufferId },
    CopyStructureAddress { of: StructureId, to: BufferId },
    Clear { pipeline: PipelineId, values: ClearValues },
    Dispatch { pipeline: PipelineId, groups: Groups },
    Draw { pipeline: PipelineId, call: DrawCall },
    Trace { pipeline: PipelineId, trace: Trace },
    Expect { buffer: BufferId, expectation: Expectation },
}
