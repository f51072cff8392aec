//! The state of a draw that does not come from the shaders' metadata. It follows Vulkan's.

use crate::resource::{Buffer, Compare, Image};

/// One draw call. The base vertex, the first instance and the four fields after the instances only fill the user
/// data of a PAL pipeline.
#[derive(Debug, Clone, PartialEq)]
pub struct Draw {
    /// How vertices form primitives.
    pub topology: Topology,
    /// Which vertex of a primitive gives its flat attributes, its layer and its viewport.
    pub provoking_vertex: ProvokingVertex,
    /// The vertex ids, before `base_vertex` is added. `None` ends a strip or a fan.
    pub indices: Vec<Option<u32>>,
    /// The first vertex, or the vertex offset of an indexed draw.
    pub base_vertex: i32,
    /// The instances.
    pub instances: std::ops::Range<u32>,
    /// The draw's index in a multi-draw.
    pub draw_index: u32,
    /// The view, with multiview.
    pub view_index: u32,
    /// The workgroups of a mesh pipeline's task shader, or else of its mesh shader. They take the place of the
    /// topology, the indices and the instances.
    pub mesh_groups: [u32; 3],
    /// The client's user data entries, as for [`Device::dispatch_pipeline`](crate::Device::dispatch_pipeline).
    pub user_data: Vec<u32>,
    /// The vertex buffer table, by binding.
    pub vertex_buffers: Vec<Buffer>,
    /// The rest of that table, or all of one that has another form.
    pub vertex_table: Vec<u32>,
    /// The buffers of transform feedback. Only a PAL pipeline takes them from here.
    pub feedback: [Option<FeedbackBuffer>; 4],
    /// Where clip space lands. A primitive's provoking vertex chooses one.
    pub viewports: Vec<Viewport>,
    /// For each viewport, the columns and the rows that may be written.
    pub scissors: Vec<[std::ops::Range<u32>; 2]>,
    /// How triangles are drawn.
    pub polygon_mode: PolygonMode,
    /// Whether triangles that wind clockwise on the screen face the viewer.
    pub front_is_clockwise: bool,
    /// Whether front faces, and whether back faces, are dropped.
    pub cull: [bool; 2],
    /// In pixels.
    pub line_width: f32,
    /// Whether a line is a rectangle. Otherwise it is widened along its minor axis.
    pub strict_lines: bool,
    /// Whether primitives are clipped to the near and the far plane.
    pub depth_clip: bool,
    /// For each viewport, the range that depth is clamped to. Without one it is not clamped.
    pub depth_limits: Vec<[f32; 2]>,
    /// Where the samples of a pixel lie, in sixteenths. Without any, the targets' samples lie as is standard.
    pub sample_positions: Vec<[u8; 2]>,
    /// The samples that may be covered.
    pub sample_mask: u8,
    /// Whether the first colour's alpha says what share of the samples is covered.
    pub alpha_to_coverage: bool,
    /// The logarithms of a fragment's width and height in pixels. From gfx10.3 each may be 1.
    pub shading_rate: [u32; 2],
    /// What a primitive's own rate does to that.
    pub rate_combiner: RateCombiner,
    /// Added to the depth of triangles.
    pub depth_bias: DepthBias,
    /// By location.
    pub color_targets: Vec<Option<ColorTarget>>,
    /// The depth buffer and its test.
    pub depth: Option<DepthTarget>,
    /// The stencil buffer and its test.
    pub stencil: Option<StencilTarget>,
}

impl Draw {
    /// One instance of `vertices` consecutive vertices, over `width` by `height` pixels, with no target yet.
    pub fn new(topology: Topology, vertices: u32, [width, height]: [u32; 2]) -> Draw {
        Draw {
            topology,
            provoking_vertex: ProvokingVertex::First,
            indices: (0..vertices).map(Some).collect(),
            base_vertex: 0,
            instances: 0..1,
            draw_index: 0,
            view_index: 0,
            mesh_groups: [0; 3],
            user_data: Vec::new(),
            vertex_buffers: Vec::new(),
            feedback: [None; 4],
            vertex_table: Vec::new(),
            viewports: vec![Viewport {
                origin: [0.0; 2],
                size: [width as f32, height as f32],
                depth: [0.0, 1.0],
            }],
            scissors: vec![[0..width, 0..height]],
            polygon_mode: PolygonMode::Fill,
            front_is_clockwise: false,
            cull: [false; 2],
            line_width: 1.0,
            strict_lines: true,
            depth_clip: true,
            depth_limits: vec![[0.0, 1.0]],
            sample_positions: Vec::new(),
            sample_mask: u8::MAX,
            alpha_to_coverage: false,
            shading_rate: [0; 2],
            rate_combiner: RateCombiner::Keep,
            depth_bias: DepthBias::default(),
            color_targets: Vec::new(),
            depth: None,
            stencil: None,
        }
    }

    /// The logarithms of the width and height of a primitive's fragments, which span at most two pixels.
    pub(super) fn fragment_rate(&self, primitive: [u32; 2]) -> [u32; 2] {
        [0, 1].map(|axis| {
            let (own, other) = (self.shading_rate[axis], primitive[axis]);
            let combined = match self.rate_combiner {
                RateCombiner::Keep => own,
                RateCombiner::Replace => other,
                RateCombiner::Min => own.min(other),
                RateCombiner::Max => own.max(other),
                RateCombiner::Multiply => own + other,
            };
            combined.min(1)
        })
    }

    pub(super) fn images(&self) -> impl Iterator<Item = &Image> {
        let colors = self.color_targets.iter().flatten().map(|target| &target.image);
        colors
            .chain(self.depth.iter().map(|target| &target.image))
            .chain(self.stencil.iter().map(|target| &target.image))
    }
}

/// Where transform feedback writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FeedbackBuffer {
    /// The first byte.
    pub address: u64,
    /// In bytes.
    pub size: u32,
    /// The address of a dword that says how many bytes are filled, before the draw and after it.
    pub counter: Option<u64>,
}

/// How vertices form primitives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topology {
    /// Each vertex alone.
    Points,
    /// Each two.
    Lines,
    /// Each with the next.
    LineStrip,
    /// Each three.
    Triangles,
    /// Each with the next two.
    TriangleStrip,
    /// Each with the next and the very first.
    TriangleFan,
    /// The middle two of each four.
    AdjacentLines,
    /// A strip without its first and last vertex.
    AdjacentLineStrip,
    /// Triangles of every second vertex.
    AdjacentTriangles,
    /// A strip of every second vertex.
    AdjacentTriangleStrip,
    /// Each three are corners of an upright rectangle, which is neither clipped nor culled.
    Rectangles,
    /// Each so many are the control points of a patch.
    Patches(u8),
}

/// The vertex that stands for its whole primitive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProvokingVertex {
    /// The first.
    First,
    /// The last.
    Last,
}

/// The mapping from normalised device coordinates to pixels and depths.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Viewport {
    /// The corner at -1, -1.
    pub origin: [f32; 2],
    /// The width and the height, which may be negative.
    pub size: [f32; 2],
    /// The depths of the near and the far plane.
    pub depth: [f32; 2],
}

/// What is drawn of a triangle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PolygonMode {
    /// Its area.
    Fill,
    /// Its edges.
    Line,
    /// Its corners.
    Point,
}

/// How the shading rates of a draw and of a primitive make one, along each axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RateCombiner {
    /// The draw's.
    Keep,
    /// The primitive's.
    Replace,
    /// The finer.
    Min,
    /// The coarser.
    Max,
    /// The product of the extents.
    Multiply,
}

/// An offset to a triangle's depth.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct DepthBias {
    /// In units of the least difference that the depth buffer resolves.
    pub constant: f32,
    /// In units of the triangle's greatest change of depth per pixel.
    pub slope: f32,
    /// The limit of the sum, unless it is 0.
    pub clamp: f32,
}

/// An image that takes a pixel shader's colour, at its base level.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ColorTarget {
    /// The pixels.
    pub image: Image,
    /// Bit n lets channel n be written.
    pub write_mask: u8,
    /// `None` replaces the old colour.
    pub blend: Option<Blend>,
    /// Replaces blending. It is Vulkan's number for the operation, whose bits are its truth table.
    pub logic_op: Option<u8>,
}

impl From<Image> for ColorTarget {
    fn from(image: Image) -> Self {
        ColorTarget { image, write_mask: 0xf, blend: None, logic_op: None }
    }
}

/// How a new colour is combined with the old one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Blend {
    /// For red, green and blue.
    pub color: BlendEquation,
    /// For alpha.
    pub alpha: BlendEquation,
    /// What the constant factors read.
    pub constant: [f32; 4],
}

/// `op(new * source, old * destination)`
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlendEquation {
    /// The factor of the new colour.
    pub source: BlendFactor,
    /// The factor of the old colour.
    pub destination: BlendFactor,
    /// How the two are combined.
    pub op: BlendOp,
}

/// A factor of a blend.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlendFactor {
    /// 0.
    Zero,
    /// 1.
    One,
    /// The same channel of a colour.
    Color(BlendInput),
    /// 1 less that.
    OneMinusColor(BlendInput),
    /// The alpha of a colour.
    Alpha(BlendInput),
    /// 1 less that.
    OneMinusAlpha(BlendInput),
    /// The lesser of the new alpha and 1 less the old; 1 for alpha itself.
    SourceAlphaSaturate,
}

/// A colour that a blend factor reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlendInput {
    /// The new one.
    Source,
    /// The old one.
    Destination,
    /// [`Blend::constant`].
    Constant,
    /// The shader's second colour, in dual-source blending.
    SecondSource,
}

/// How the two terms of a blend are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlendOp {
    /// New plus old.
    Add,
    /// New less old.
    Subtract,
    /// Old less new.
    ReverseSubtract,
    /// The lesser, without the factors.
    Min,
    /// The greater, without the factors.
    Max,
}

/// A depth buffer: an image with one float or normalised channel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DepthTarget {
    /// The depths.
    pub image: Image,
    /// The test of the new depth against the old.
    pub compare: Compare,
    /// Whether a depth that passes is stored.
    pub write: bool,
    /// The range in which the old depth must lie.
    pub bounds: Option<[f32; 2]>,
}

/// A stencil buffer: an image with one unsigned byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StencilTarget {
    /// The values.
    pub image: Image,
    /// For front faces, then for back faces.
    pub faces: [StencilFace; 2],
}

/// The stencil test of one side of a primitive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StencilFace {
    /// The test of the reference against the stored value.
    pub compare: Compare,
    /// Used unless the shader exports one.
    pub reference: u8,
    /// The bits that are tested.
    pub compare_mask: u8,
    /// The bits that are written.
    pub write_mask: u8,
    /// The update if the stencil test fails.
    pub fail: StencilOp,
    /// The update if only the depth test fails.
    pub depth_fail: StencilOp,
    /// The update if both pass.
    pub pass: StencilOp,
}

/// An update of a stencil value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StencilOp {
    /// None.
    Keep,
    /// To 0.
    Zero,
    /// To the reference.
    Replace,
    /// Up by 1, to at most 255.
    IncrementClamp,
    /// Down by 1, to at least 0.
    DecrementClamp,
    /// Flips all bits.
    Invert,
    /// Up by 1.
    IncrementWrap,
    /// Down by 1.
    DecrementWrap,
}
