//! A Vulkan shader before stage lowering: its code, and what it asks of the pipeline.

use cranelift_entity::EntityRef;

use crate::{FuncId, Function, Module, named_enum};

/// Locations that a stage's inputs or outputs may use.
pub const MAX_LOCATIONS: usize = 32;

/// The first function is the entry point, which has no parameters. It and its callees use `Op::Stage`.
#[derive(Clone, Debug)]
pub struct Shader {
    pub module: Module,
    pub interface: Interface,
}

impl Shader {
    pub fn function(&self) -> &Function {
        &self.module.functions[FuncId::new(0)]
    }

    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.module.functions[FuncId::new(0)]
    }
}

named_enum! {
    #[derive(PartialOrd, Ord)]
    pub enum ShaderStage {
        Compute = "compute",
        Vertex = "vertex",
        Fragment = "fragment",
    }
}

named_enum! {
    pub enum ResourceKind {
        UniformBuffer = "uniform_buffer",
        StorageBuffer = "storage_buffer",
        UniformTexelBuffer = "uniform_texel_buffer",
        StorageTexelBuffer = "storage_texel_buffer",
        Sampler = "sampler",
        SampledImage = "sampled_image",
        CombinedImageSampler = "combined_image_sampler",
        StorageImage = "storage_image",
        InputAttachment = "input_attachment",
    }
}

/// A variable that is bound through a descriptor set. Several may share a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    pub kind: ResourceKind,
    /// The number of descriptors; `None` for an array without a size.
    pub count: Option<u32>,
    /// It is read as an image with several samples, which may be compressed.
    pub uses_fmask: bool,
}

named_enum! {
    /// How the depth that a fragment shader writes relates to the interpolated one.
    pub enum DepthPromise {
        Any = "any",
        Less = "less",
        Greater = "greater",
    }
}

/// Covers only what the entry point uses.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub stage: ShaderStage,
    pub resources: Vec<Resource>,
    pub push_constant_bytes: u32,
    /// Where the push constants that are indexed dynamically end.
    pub indexed_push_constant_bytes: u64,
    /// It stores to buffers or images, or updates them atomically.
    pub writes_memory: bool,
    /// It has inputs that make it run once for each sample.
    pub per_sample: bool,
    pub early_fragment_tests: bool,
    pub post_depth_coverage: bool,
    pub depth_promise: DepthPromise,
}
