//! Operations as Vulkan has them. Stage lowering rewrites them all, before any other pass runs.

mod ports;
mod rays;

pub use self::ports::{Port, PortBank, PortSet, Ports};
pub use self::rays::{RAY_BYTES, RayAction, RayField, RayOp};
use super::{Dim, ImageAccess, ImageFlags, ImageKind};
use crate::text::{Parsed, Text, Tokens, print_after_dot};
use crate::{Type, limits, named_enum, record};

macro_rules! stage_operations {
    ($($(#[$doc:meta])* $name:ident $(($detail:ty))? = $text:literal,)*) => {
        /// Operands and results are `B32` unless said.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum StageOp { $($(#[$doc])* $name $(($detail))?,)* }

        impl Text for StageOp {
            fn print(&self, out: &mut String) {
                out.push_str(match self { $(StageOp::$name { .. } => $text,)* });
                $($(if let StageOp::$name(detail) = self {
                    print_after_dot::<$detail>(detail, out);
                })?)*
            }

            fn parse(tokens: &mut Tokens) -> Parsed<StageOp> {
                Ok(match tokens.word()? {
                    $($text => StageOp::$name $((tokens.after_dot::<$detail>()?))?,)*
                    other => return Err(tokens.error(format!("unknown stage operation `{other}`"))),
                })
            }
        }
    };
}

stage_operations! {
    /// Array element; gives the descriptor's dwords.
    Descriptor(DescriptorUse) = "descriptor",
    /// Gives the address of a descriptor heap, in `Space::Constant32`.
    Heap(Heap) = "heap",
    /// Byte offset, a multiple of `1 << n`; gives 1 to 16 values of any one type.
    PushConstant(u8) = "push_constant",
    ReadBuiltIn(BuiltInPart) = "read_built_in",
    /// Takes the value. This and `Output` stand directly before `End`.
    WriteBuiltIn(BuiltInPart) = "write_built_in",
    /// Takes what its `Sampling` asks for; gives one dword of an input.
    Input(Varying) = "input",
    /// Takes the same; gives a barycentric coordinate.
    Weight(Weight) = "weight",
    /// Takes one dword of an output.
    Output(Varying) = "output",
    /// Vertex, offset in ports; gives 1 to 16 dwords from consecutive ports.
    LoadPorts(Ports) = "load_ports",
    /// Vertex, offset in ports, then 1 to 16 dwords.
    StorePorts(Ports) = "store_ports",
    /// Adds the outputs of a geometry shader to the strip of this stream.
    EmitVertex(u8) = "emit_vertex",
    /// Ends that strip.
    EndPrimitive(u8) = "end_primitive",
    /// The numbers of vertices and primitives that a mesh shader's workgroup makes.
    SetMeshOutputs = "set_mesh_outputs",
    /// The mesh workgroups along each axis. It ends the task shader, so its block's end is unreachable.
    EmitMeshTasks = "emit_mesh_tasks",
    /// Gives the descriptor of a buffer that starts with the workgroup's payload.
    TaskPayload = "task_payload",
    /// The operands of `OpTraceRayKHR`: the structure (2), flags, mask, the offset and the stride of hit records, the
    /// miss record, origin (3), least distance, direction (3), greatest distance, and the payload's private address.
    Trace = "trace",
    /// The record, and the private address of the data.
    ExecuteCallable = "execute_callable",
    /// The distance and the kind of a hit; gives 1 if it is accepted, and else 0.
    ReportHit = "report_hit",
    /// This and the next end an any-hit shader, so their block's end is unreachable.
    IgnoreHit = "ignore_hit",
    EndRay = "end_ray",
    Texture(Texture) = "texture",
    /// The descriptor, then for `Property::Size` the mip level.
    Query(Query) = "query",
    /// An FMASK's descriptor, then a texel's coordinates; gives the fragment of each sample, in 4 bits.
    FragmentMask(Dim) = "fragment_mask",
    /// Also takes a sample and the image's number of samples; gives its fragment.
    Fragment(Dim) = "fragment",
    Ray(RayOp) = "ray",
    /// Waits until the fragments before it at its pixel have ended.
    Interlock = "interlock",
    /// As `Op::Kill`, but the lanes may go on as helpers.
    Discard = "discard",
    /// Where the lanes that were not killed finish. A shader has at most one.
    End = "end",
}

named_enum! {
    pub enum DescriptorPart {
        Buffer = "buffer",
        Image = "image",
        Sampler = "sampler",
        /// A null descriptor where the image has none.
        Fmask = "fmask",
        /// That of an acceleration structure.
        Address = "address",
    }
}

named_enum! {
    pub enum Heap {
        Resources = "resources",
        Samplers = "samplers",
    }
}

impl DescriptorPart {
    pub fn dwords(self) -> usize {
        match self {
            DescriptorPart::Image | DescriptorPart::Fmask => ImageAccess::DESCRIPTOR_DWORDS,
            DescriptorPart::Buffer | DescriptorPart::Sampler => 4,
            DescriptorPart::Address => 2,
        }
    }
}

record! {
    pub struct DescriptorUse {
        /// An index into `Interface::resources`.
        resource: u16,
        part: DescriptorPart,
    }
}

named_enum! {
    /// The built-in variables that the other operations cannot express. Booleans are 0 or 1.
    pub enum BuiltIn {
        WorkgroupCount = "workgroup_count",
        VertexIndex = "vertex_index",
        InstanceIndex = "instance_index",
        BaseVertex = "base_vertex",
        BaseInstance = "base_instance",
        DrawIndex = "draw_index",
        ViewIndex = "view_index",
        DeviceIndex = "device_index",
        Position = "position",
        PointSize = "point_size",
        ClipDistance = "clip_distance",
        CullDistance = "cull_distance",
        Layer = "layer",
        ViewportIndex = "viewport_index",
        PrimitiveId = "primitive_id",
        FragCoord = "frag_coord",
        /// The pixel's x and y as integers.
        PixelCoord = "pixel_coord",
        /// The layer that input attachments are read from.
        AttachmentLayer = "attachment_layer",
        PointCoord = "point_coord",
        FrontFacing = "front_facing",
        SampleId = "sample_id",
        SamplePosition = "sample_position",
        SampleMask = "sample_mask",
        /// The two weights divided by w, and 1 / w.
        PullModel = "pull_model",
        /// In Vulkan's bits.
        ShadingRate = "shading_rate",
        FragmentSize = "fragment_size",
        FragmentInvocations = "fragment_invocations",
        FragDepth = "frag_depth",
        StencilRef = "stencil_ref",
        InvocationId = "invocation_id",
        PatchVertices = "patch_vertices",
        TessCoord = "tess_coord",
        TessLevelOuter = "tess_level_outer",
        TessLevelInner = "tess_level_inner",
        /// This and the next three are what system values are in a compute shader, for a mesh shader.
        WorkgroupId = "workgroup_id",
        LocalId = "local_id",
        LocalIndex = "local_index",
        SubgroupId = "subgroup_id",
        PrimitiveIndices = "primitive_indices",
        CullPrimitive = "cull_primitive",
        LaunchId = "launch_id",
        LaunchSize = "launch_size",
        RayFlags = "ray_flags",
        CullMask = "cull_mask",
        WorldOrigin = "world_origin",
        WorldDirection = "world_direction",
        ObjectOrigin = "object_origin",
        ObjectDirection = "object_direction",
        TMin = "t_min",
        TMax = "t_max",
        HitKind = "hit_kind",
        InstanceId = "instance_id",
        CustomIndex = "custom_index",
        GeometryIndex = "geometry_index",
        ObjectToWorld = "object_to_world",
        WorldToObject = "world_to_object",
        HitPositions = "hit_positions",
        /// The private address of the payload or the callable data that the caller has passed.
        IncomingData = "incoming_data",
        /// That of the hit attributes.
        HitAttributes = "hit_attributes",
        /// The halves of the address of the data in the shader's record.
        ShaderRecord = "shader_record",
    }
}

record! {
    pub struct BuiltInPart {
        built_in: BuiltIn,
        /// The component or array element.
        index: u8,
    }
}

named_enum! {
    /// What a dword holds. Narrower values are widened, and a 64-bit value is two unsigned dwords.
    pub enum Number {
        Float = "float",
        Signed = "signed",
        Unsigned = "unsigned",
    }
}

named_enum! {
    pub enum Interpolation {
        /// Also any input of a vertex shader.
        Flat = "flat",
        Perspective = "perspective",
        Linear = "linear",
        /// Not interpolated: one vertex's value, where vertices are in the order that Vulkan gives them.
        PerVertex = "per_vertex",
        /// Likewise, but they are in the hardware's order.
        Explicit = "explicit",
    }
}

named_enum! {
    /// Where in the pixel an input is interpolated.
    pub enum Sampling {
        Center = "center",
        Centroid = "centroid",
        Sample = "sample",
        /// Takes the sample's number.
        AtSample = "at_sample",
        /// Takes x and y, in pixels from the centre.
        AtOffset = "at_offset",
        /// Takes the vertex, as a constant below 3.
        AtVertex = "at_vertex",
    }
}

impl Sampling {
    fn operands(self) -> usize {
        match self {
            Sampling::Center | Sampling::Centroid | Sampling::Sample => 0,
            Sampling::AtSample | Sampling::AtVertex => 1,
            Sampling::AtOffset => 2,
        }
    }
}

record! {
    /// The share of one vertex in a fragment.
    pub struct Weight {
        vertex: u8,
        /// Vertices are in the hardware's order, and not in Vulkan's.
        explicit: bool,
        interpolation: Interpolation,
        sampling: Sampling,
    }
}

record! {
    /// One dword of a vertex attribute, a varying or a colour.
    pub struct Varying {
        location: u8,
        component: u8,
        /// The second colour of dual-source blending.
        second_source: bool,
        number: Number,
        interpolation: Interpolation,
        sampling: Sampling,
    }
}

record! {
    /// An image access with Vulkan's addresses: an offset has a signed value for each axis, layers are not
    /// rounded, and a sampled cube has a direction, three gradients for each screen axis and maybe a layer.
    pub struct Texture {
        access: ImageAccess,
        /// A sampled cube has a layer.
        cube_array: bool,
        /// The texels are integers.
        integer: bool,
        storage: bool,
    }
}

impl Texture {
    pub fn is_sampled_cube(self) -> bool {
        self.access.dim == Dim::Cube && self.access.sampler_dwords() > 0
    }

    /// The number of components in an offset or a gradient.
    pub fn axes(self) -> usize {
        if self.is_sampled_cube() { 3 } else { self.access.dim.gradients() }
    }

    pub fn coordinates(self) -> usize {
        self.access.dim.coordinates() + usize::from(self.cube_array)
    }

    fn operands(self) -> usize {
        let (access, count) = (self.access, |flags| (self.access.variant & flags).iter().count());
        ImageAccess::DESCRIPTOR_DWORDS
            + access.sampler_dwords()
            + access.data_operands()
            + (count(ImageFlags::OFFSET) + 2 * count(ImageFlags::GRADIENTS)) * self.axes()
            + count(ImageFlags::BIAS | ImageFlags::COMPARE | ImageFlags::LEVEL | ImageFlags::CLAMP)
            + self.coordinates()
    }
}

named_enum! {
    pub enum Property {
        /// Of an image: its extent along each axis, then its layers, which for cubes are whole cubes.
        Size = "size",
        Levels = "levels",
        Samples = "samples",
        /// Of a texel buffer.
        Texels = "texels",
        /// Of a uniform or storage buffer.
        Bytes = "bytes",
        /// Of an image or a texel buffer, from four dwords: 0 for a null descriptor, else 1.
        Bound = "bound",
    }
}

record! {
    pub struct Query {
        property: Property,
        dim: Dim,
    }
}

impl StageOp {
    /// Whether it can take `args` and give `results`.
    pub fn fits(self, args: &[Type], results: &[Type]) -> bool {
        let dwords = |types: &[Type], count| types.len() == count && types.iter().all(|&ty| ty == Type::B32);
        let (taken, given) = match self {
            StageOp::Descriptor(used) => (1, used.part.dwords()),
            StageOp::PushConstant(_) => {
                let is_run = results.iter().all(|&ty| ty == results[0] && ty != Type::Bool);
                return dwords(args, 1) && is_run && (1..=limits::MAX_ACCESS_VALUES).contains(&results.len());
            }
            StageOp::ReadBuiltIn(_) | StageOp::Heap(_) => (0, 1),
            StageOp::WriteBuiltIn(_) | StageOp::Output(_) => (1, 0),
            StageOp::Input(Varying { sampling, .. }) | StageOp::Weight(Weight { sampling, .. }) => {
                (sampling.operands(), 1)
            }
            StageOp::Interlock => (0, 0),
            StageOp::Texture(texture @ Texture { access, .. }) => {
                let given = access.data_results() + usize::from(access.has_status());
                if access.kind == ImageKind::Atomic {
                    return args.len() == texture.operands() && results.len() == given;
                }
                (texture.operands(), given)
            }
            StageOp::Query(Query { property: Property::Size, dim }) => {
                let layers = matches!(dim, Dim::D1Array | Dim::D2Array | Dim::D2MsaaArray);
                let cubes = dim == Dim::Cube && results.len() == 3;
                (ImageAccess::DESCRIPTOR_DWORDS + 1, dim.gradients() + usize::from(layers || cubes))
            }
            StageOp::Query(Query {
                property: Property::Texels | Property::Bytes | Property::Bound, ..
            }) => (4, 1),
            StageOp::Query(_) => (ImageAccess::DESCRIPTOR_DWORDS, 1),
            StageOp::FragmentMask(dim) => (ImageAccess::DESCRIPTOR_DWORDS + dim.coordinates(), 1),
            StageOp::Fragment(dim) => (ImageAccess::DESCRIPTOR_DWORDS + dim.coordinates() + 2, 1),
            StageOp::Ray(op) => return dwords(args, op.operands()) && results == op.results(),
            StageOp::Discard => return args == [Type::Bool] && results.is_empty(),
            StageOp::LoadPorts(_) => (2, results.len().clamp(1, limits::MAX_ACCESS_VALUES)),
            StageOp::StorePorts(_) => (args.len().clamp(3, 2 + limits::MAX_ACCESS_VALUES), 0),
            StageOp::SetMeshOutputs => (2, 0),
            StageOp::EmitMeshTasks => (3, 0),
            StageOp::TaskPayload => (0, 4),
            StageOp::Trace => (16, 0),
            StageOp::ExecuteCallable => (2, 0),
            StageOp::ReportHit => (2, 1),
            StageOp::IgnoreHit | StageOp::EndRay => (0, 0),
            StageOp::EmitVertex(_) | StageOp::EndPrimitive(_) | StageOp::End => (0, 0),
        };
        dwords(args, taken) && dwords(results, given)
    }
}
