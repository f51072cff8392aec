//! A Vulkan shader before stage lowering: its code, and what it asks of the pipeline.

use cranelift_entity::EntityRef;

use crate::feedback::Feedback;
pub use crate::limits::{MAX_LOCATIONS, MAX_STREAMS};
use crate::op::stage::PortSet;
use crate::{FuncId, Function, Module, named_enum};

/// The size of an entry in the ring of task payloads.
pub const MAX_PAYLOAD_BYTES: u32 = 16 << 10;

/// What an intersection shader may report of a hit: `maxRayHitAttributeSize`.
pub const MAX_HIT_ATTRIBUTE_BYTES: u32 = 32;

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
    /// In the order of a pipeline.
    #[derive(PartialOrd, Ord)]
    pub enum ShaderStage {
        Compute = "compute",
        Vertex = "vertex",
        TessellationControl = "tessellation_control",
        TessellationEvaluation = "tessellation_evaluation",
        Geometry = "geometry",
        Task = "task",
        Mesh = "mesh",
        Fragment = "fragment",
        RayGeneration = "ray_generation",
        Intersection = "intersection",
        AnyHit = "any_hit",
        ClosestHit = "closest_hit",
        Miss = "miss",
        Callable = "callable",
    }
}

impl ShaderStage {
    pub fn has_workgroups(self) -> bool {
        matches!(self, ShaderStage::Compute | ShaderStage::Task | ShaderStage::Mesh)
    }

    /// Whether it belongs to a ray-tracing pipeline.
    pub fn is_ray(self) -> bool {
        self >= ShaderStage::RayGeneration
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
        AccelerationStructure = "acceleration_structure",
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

named_enum! {
    pub enum Domain {
        Isolines = "isolines",
        Triangles = "triangles",
        Quads = "quads",
    }
}

named_enum! {
    pub enum Spacing {
        Equal = "equal",
        FractionalOdd = "fractional_odd",
        FractionalEven = "fractional_even",
    }
}

named_enum! {
    pub enum Winding {
        Clockwise = "clockwise",
        CounterClockwise = "counter_clockwise",
    }
}

/// Either tessellation stage may declare each of these.
#[derive(Clone, Copy, Debug, Default)]
pub struct TessellationModes {
    pub domain: Option<Domain>,
    pub spacing: Option<Spacing>,
    pub winding: Option<Winding>,
    pub point_mode: bool,
}

named_enum! {
    /// What a geometry shader takes, or what it or a mesh shader makes.
    pub enum Primitive {
        Point = "points",
        Line = "lines",
        Triangle = "triangles",
        AdjacentLine = "lines_with_adjacency",
        AdjacentTriangle = "triangles_with_adjacency",
    }
}

impl Primitive {
    pub fn vertices(self) -> u32 {
        match self {
            Primitive::Point => 1,
            Primitive::Line => 2,
            Primitive::Triangle => 3,
            Primitive::AdjacentLine => 4,
            Primitive::AdjacentTriangle => 6,
        }
    }
}

/// Covers only what the entry point uses.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub stage: ShaderStage,
    pub resources: Vec<Resource>,
    pub uses_heaps: bool,
    pub has_ray_queries: bool,
    pub push_constant_bytes: u32,
    /// Where the push constants that are indexed dynamically end.
    pub indexed_push_constant_bytes: u64,
    /// It stores to buffers or images, or updates them atomically.
    pub writes_memory: bool,
    /// Such a write can reach a buffer: it is to one, or some resource is said to alias others.
    pub may_write_buffers: bool,
    /// A shader of a ray-tracing pipeline acquires, so even what it only reads may have been written by another.
    pub sees_other_shaders: bool,
    /// It has inputs that make it run once for each sample.
    pub per_sample: bool,
    pub early_fragment_tests: bool,
    /// It has a section that fragments of one pixel pass in turn.
    pub interlocks: bool,
    /// It gives its primitives a shading rate.
    pub has_shading_rate: bool,
    pub post_depth_coverage: bool,
    pub depth_promise: DepthPromise,
    /// Its denormal modes at 32 bits, and at the other widths, are asked for and not merely defaults.
    pub demands_denormals: [bool; 2],
    pub tessellation: TessellationModes,
    /// The control points of a patch, or the most vertices that a geometry or mesh shader makes.
    pub output_vertices: Option<u32>,
    pub input_primitive: Option<Primitive>,
    pub output_primitive: Option<Primitive>,
    /// The outputs with a location that it declares, written or not, for a vertex or primitive and for a patch.
    pub declared_outputs: [PortSet; 2],
    /// How often a geometry shader runs for each primitive.
    pub invocations: Option<u32>,
    /// The most primitives that a mesh shader makes.
    pub output_primitives: Option<u32>,
    /// The size of a task or mesh shader's payload.
    pub payload_bytes: Option<u32>,
    /// A bit for each location that a fragment shader reads, or a mesh shader writes, for a whole primitive.
    pub primitive_locations: u32,
    pub feedback: Feedback,
    /// The size of the payload or the callable data that a ray stage gets from its caller.
    pub incoming_bytes: u32,
    pub hit_attribute_bytes: u32,
}
