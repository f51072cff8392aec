//! What both script languages are read into.

use std::ops::Range;

use wavesmith::Stage;
use wavesmith::vulkan::{DescriptorKind, Rate, SpecValue};
use wavesmith_emulator::draw::Topology;
use wavesmith_emulator::resource::{Dimension, Sampler};

use super::data::Element;
use super::expect::Expectation;
use super::format::TexelFormat;
use super::state::State;

/// An index into [`Script::buffers`].
pub type BufferId = usize;

pub const DEFAULT_SIZE: [u32; 2] = [250, 250];
pub const DEFAULT_COLOR_FORMAT: &str = "B8G8R8A8_UNORM";

#[derive(Default)]
pub struct Script {
    pub buffers: Vec<Buffer>,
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
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
}

impl Buffer {
    pub fn new(element: Element, bytes: Vec<u8>) -> Buffer {
        Buffer { element, bytes, dimension: Dimension::D2, size: [1; 3], levels: 1, samples: 1 }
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
        }
    }

    /// `None` for a stage that the compiler has no name for.
    pub fn compiler_stage(&self) -> Option<Stage> {
        match self.stage {
            "comp" => Some(Stage::Compute),
            "vert" => Some(Stage::Vertex),
            "frag" => Some(Stage::Fragment),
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
    pub size: [u32; 2],
    pub state: State,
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
            size: DEFAULT_SIZE,
            state: State::default(),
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

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub buffer: Option<BufferId>,
    pub sampler: Option<Sampler>,
    /// With the dynamic offset added.
    pub offset: u32,
    /// By default, all that follows the offset.
    pub range: Option<u32>,
    pub base_level: u32,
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

#[derive(Clone, Copy)]
pub struct Attachment {
    pub location: u32,
    pub buffer: BufferId,
    pub level: u32,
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

pub struct DrawCall {
    pub topology: Topology,
    /// Replaces the pipeline's attributes.
    pub positions: Option<Attribute>,
    pub is_indexed: bool,
    /// For an indexed draw, the offset that is added to each index.
    pub first: u32,
    pub count: u32,
    pub instances: Range<u32>,
}

/// `pipeline` is an index into [`Script::pipelines`].
pub enum Command {
    Write { buffer: BufferId, offset: usize, bytes: Vec<u8> },
    Copy { from: BufferId, to: BufferId },
    Clear { pipeline: usize, values: ClearValues },
    Dispatch { pipeline: usize, groups: [u32; 3] },
    Draw { pipeline: usize, call: DrawCall },
    Expect { buffer: BufferId, expectation: Expectation },
}
