//! A graphics pipeline's fixed state, set by the names that Vulkan gives to its fields and values.

use std::ops::Range;

use anyhow::{Result, bail};
use wavesmith_emulator::draw::BlendFactor::{Alpha, Color, OneMinusAlpha, OneMinusColor};
use wavesmith_emulator::draw::BlendInput::{Constant, Destination, SecondSource, Source};
use wavesmith_emulator::draw::{
    Blend, BlendEquation, BlendFactor, BlendOp, DepthBias, PolygonMode, RateCombiner, StencilFace, StencilOp,
    Topology, Viewport,
};
use wavesmith_emulator::resource::Compare;

use super::script::Assembly;
use super::unsupported;
use super::words::{Words, choose};

// Each table is in the order of Vulkan's numbers.

pub const COMPARES: &[(&str, Compare)] = &[
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less_or_equal", Compare::LessOrEqual),
    ("greater", Compare::Greater),
    ("not_equal", Compare::NotEqual),
    ("greater_or_equal", Compare::GreaterOrEqual),
    ("always", Compare::Always),
];

pub const SWITCHES: &[(&str, bool)] = &[("false", false), ("true", true), ("off", false), ("on", true)];

pub const STENCIL_OPS: &[(&str, StencilOp)] = &[
    ("keep", StencilOp::Keep),
    ("zero", StencilOp::Zero),
    ("replace", StencilOp::Replace),
    ("increment_and_clamp", StencilOp::IncrementClamp),
    ("decrement_and_clamp", StencilOp::DecrementClamp),
    ("invert", StencilOp::Invert),
    ("increment_and_wrap", StencilOp::IncrementWrap),
    ("decrement_and_wrap", StencilOp::DecrementWrap),
];

pub const BLEND_FACTORS: &[(&str, BlendFactor)] = &[
    ("zero", BlendFactor::Zero),
    ("one", BlendFactor::One),
    ("src_color", Color(Source)),
    ("one_minus_src_color", OneMinusColor(Source)),
    ("dst_color", Color(Destination)),
    ("one_minus_dst_color", OneMinusColor(Destination)),
    ("src_alpha", Alpha(Source)),
    ("one_minus_src_alpha", OneMinusAlpha(Source)),
    ("dst_alpha", Alpha(Destination)),
    ("one_minus_dst_alpha", OneMinusAlpha(Destination)),
    ("constant_color", Color(Constant)),
    ("one_minus_constant_color", OneMinusColor(Constant)),
    ("constant_alpha", Alpha(Constant)),
    ("one_minus_constant_alpha", OneMinusAlpha(Constant)),
    ("src_alpha_saturate", BlendFactor::SourceAlphaSaturate),
    ("src1_color", Color(SecondSource)),
    ("one_minus_src1_color", OneMinusColor(SecondSource)),
    ("src1_alpha", Alpha(SecondSource)),
    ("one_minus_src1_alpha", OneMinusAlpha(SecondSource)),
];

pub const BLEND_OPS: &[(&str, BlendOp)] = &[
    ("add", BlendOp::Add),
    ("subtract", BlendOp::Subtract),
    ("reverse_subtract", BlendOp::ReverseSubtract),
    ("min", BlendOp::Min),
    ("max", BlendOp::Max),
    // Amber's spellings.
    ("substract", BlendOp::Subtract),
    ("reverse_substract", BlendOp::ReverseSubtract),
];

#[rustfmt::skip]
const LOGIC_OPS: &[(&str, u8)] = &[
    ("clear", 0), ("and", 1), ("and_reverse", 2), ("copy", 3), ("and_inverted", 4), ("no_op", 5), ("xor", 6),
    ("or", 7), ("nor", 8), ("equivalent", 9), ("invert", 10), ("or_reverse", 11), ("copy_inverted", 12),
    ("or_inverted", 13), ("nand", 14), ("set", 15),
];

pub const POLYGON_MODES: &[(&str, PolygonMode)] =
    &[("fill", PolygonMode::Fill), ("line", PolygonMode::Line), ("point", PolygonMode::Point)];
pub const RATE_COMBINERS: &[(&str, RateCombiner)] = &[
    ("keep", RateCombiner::Keep),
    ("replace", RateCombiner::Replace),
    ("min", RateCombiner::Min),
    ("max", RateCombiner::Max),
    ("mul", RateCombiner::Multiply),
];
const FRONT_FACES: &[(&str, bool)] = &[("counter_clockwise", false), ("clockwise", true)];
const PROVOKING_VERTICES: &[(&str, bool)] = &[("first_vertex", false), ("last_vertex", true)];
const DOMAIN_ORIGINS: &[(&str, bool)] = &[("upper_left", false), ("lower_left", true)];
const CULL_MODES: &[(&str, u8)] = &[("none", 0), ("front_bit", 1), ("back_bit", 2), ("front_and_back", 3)];
const COMPONENTS: &[(&str, u8)] = &[("r_bit", 1), ("g_bit", 2), ("b_bit", 4), ("a_bit", 8)];

/// Vulkan's name, OpenGL's, and what they mean.
const TOPOLOGIES: &[(&str, &str, Topology)] = &[
    ("POINT_LIST", "GL_POINTS", Topology::Points),
    ("LINE_LIST", "GL_LINES", Topology::Lines),
    ("LINE_STRIP", "GL_LINE_STRIP", Topology::LineStrip),
    ("TRIANGLE_LIST", "GL_TRIANGLES", Topology::Triangles),
    ("TRIANGLE_STRIP", "GL_TRIANGLE_STRIP", Topology::TriangleStrip),
    ("TRIANGLE_FAN", "GL_TRIANGLE_FAN", Topology::TriangleFan),
    ("LINE_LIST_WITH_ADJACENCY", "GL_LINES_ADJACENCY", Topology::AdjacentLines),
    ("LINE_STRIP_WITH_ADJACENCY", "GL_LINE_STRIP_ADJACENCY", Topology::AdjacentLineStrip),
    ("TRIANGLE_LIST_WITH_ADJACENCY", "GL_TRIANGLES_ADJACENCY", Topology::AdjacentTriangles),
    ("TRIANGLE_STRIP_WITH_ADJACENCY", "GL_TRIANGLE_STRIP_ADJACENCY", Topology::AdjacentTriangleStrip),
];

pub fn assembly(name: &str) -> Result<Assembly> {
    match TOPOLOGIES.iter().find(|entry| entry.0 == name || entry.1 == name) {
        Some(entry) => Ok(Assembly::Vertices(entry.2)),
        None if matches!(name, "PATCH_LIST" | "GL_PATCHES") => Ok(Assembly::Patches),
        None => bail!("`{name}` is no topology"),
    }
}

/// Vulkan's number for a value of one of the tables.
pub fn number<T: PartialEq>(table: &[(&str, T)], value: T) -> i32 {
    table.iter().take_while(|entry| entry.1 != value).count() as i32
}

pub fn topology_number(topology: Topology) -> i32 {
    TOPOLOGIES.iter().take_while(|entry| entry.2 != topology).count() as i32
}

/// The columns and the rows that may be written.
pub type Scissor = [Range<u32>; 2];

/// A setting that counts only when it is switched on.
#[derive(Clone, Copy)]
pub struct Switched<T> {
    pub is_on: bool,
    pub setting: T,
}

impl<T: Copy> Switched<T> {
    fn off(setting: T) -> Self {
        Switched { is_on: false, setting }
    }

    pub fn get(&self) -> Option<T> {
        self.is_on.then_some(self.setting)
    }
}

#[derive(Clone)]
pub struct State {
    pub primitive_restart: bool,
    pub patch_size: u32,
    /// Whether it is given with the draw, and so is unknown to the compiler.
    pub patch_size_is_dynamic: bool,
    pub domain_starts_lower_left: bool,
    pub last_vertex_provokes: bool,
    /// The layers that each get the draw as a view of their own. Without multiview it is 0.
    pub view_mask: u32,
    pub discards_primitives: bool,
    pub rasterization_stream: u32,
    /// Our primitive shader culls, where the processor has one.
    pub ngg_culling: bool,
    /// By default, the whole framebuffer is the one viewport, and the scissor of each.
    pub viewports: Vec<(Viewport, Option<Scissor>)>,
    pub alpha_to_coverage: bool,
    /// A fragment's width and height in pixels, and what a primitive's rate does to them.
    pub shading_rate: Option<([u32; 2], RateCombiner)>,
    pub polygon_mode: PolygonMode,
    pub front_is_clockwise: bool,
    pub cull: [bool; 2],
    pub line_width: f32,
    pub depth_clamp: bool,
    pub depth_bias: Switched<DepthBias>,
    pub depth_test: Switched<Compare>,
    pub depth_write: bool,
    pub depth_bounds: Switched<[f32; 2]>,
    pub stencil: Switched<[StencilFace; 2]>,
    pub blend: Switched<Blend>,
    pub logic_op: Switched<u8>,
    pub write_mask: u8,
}

impl Default for State {
    fn default() -> Self {
        let replace =
            BlendEquation { source: BlendFactor::One, destination: BlendFactor::Zero, op: BlendOp::Add };
        let face = StencilFace {
            compare: Compare::Always,
            reference: 0,
            compare_mask: u8::MAX,
            write_mask: u8::MAX,
            fail: StencilOp::Keep,
            depth_fail: StencilOp::Keep,
            pass: StencilOp::Keep,
        };
        State {
            primitive_restart: false,
            patch_size: 3,
            patch_size_is_dynamic: false,
            domain_starts_lower_left: false,
            last_vertex_provokes: false,
            view_mask: 0,
            discards_primitives: false,
            rasterization_stream: 0,
            ngg_culling: false,
            viewports: Vec::new(),
            alpha_to_coverage: false,
            shading_rate: None,
            polygon_mode: PolygonMode::Fill,
            front_is_clockwise: false,
            cull: [false; 2],
            line_width: 1.0,
            depth_clamp: false,
            depth_bias: Switched::off(DepthBias::default()),
            depth_test: Switched::off(Compare::Always),
            depth_write: false,
            depth_bounds: Switched::off([0.0; 2]),
            stencil: Switched::off([face; 2]),
            blend: Switched::off(Blend { color: replace, alpha: replace, constant: [0.0; 4] }),
            logic_op: Switched::off(0),
            write_mask: 0xf,
        }
    }
}

/// A value of an enumeration, with or without the prefix of its name.
fn named<T: Copy>(words: &mut Words, prefix: &str, table: &[(&str, T)]) -> Result<T> {
    choose(words.word()?.trim_start_matches(prefix), table)
}

/// Names and numbers joined by `|`.
fn flags(words: &mut Words, prefix: &str, table: &[(&str, u8)]) -> Result<u8> {
    let text = words.rest_of_line().concat();
    let flag = |name: &str| match Words::new(name, 0).integer() {
        Ok(bits) => Ok(bits as u8),
        Err(_) => choose(name.trim_start_matches(prefix), table),
    };
    text.split('|').try_fold(0, |bits, name| Ok(bits | flag(name)?))
}

impl State {
    pub fn views(&self) -> impl Iterator<Item = u32> {
        (0..u32::BITS).filter(|view| self.view_mask.max(1) >> view & 1 != 0)
    }

    pub fn reads_second_source(&self) -> bool {
        let equations = self.blend.get().into_iter().flat_map(|blend| [blend.color, blend.alpha]);
        equations.flat_map(|equation| [equation.source, equation.destination]).any(|factor| {
            matches!(factor, Color(of) | OneMinusColor(of) | Alpha(of) | OneMinusAlpha(of) if of == SecondSource)
        })
    }

    /// Reads the value of a field.
    pub fn set(&mut self, field: &str, words: &mut Words) -> Result<()> {
        let switch = |words: &mut Words| named(words, "VK_", SWITCHES);
        let factor = |words: &mut Words| named(words, "VK_BLEND_FACTOR_", BLEND_FACTORS);
        let blend_op = |words: &mut Words| {
            named(words, "VK_BLEND_OP_", BLEND_OPS).or_else(|_| unsupported("advanced blend operations"))
        };
        let Blend { color, alpha, .. } = &mut self.blend.setting;
        match field {
            // Each draw names its own topology.
            "topology" => _ = words.word()?,
            "patchControlPoints" => {
                (self.patch_size, self.patch_size_is_dynamic) = (words.integer()?, words.eat("DYNAMIC"));
            }
            "domainOrigin" => self.domain_starts_lower_left = choose(words.word()?, DOMAIN_ORIGINS)?,
            "provokingVertexMode" => self.last_vertex_provokes = choose(words.word()?, PROVOKING_VERTICES)?,
            "viewMask" => self.view_mask = words.integer()?,
            "primitiveRestartEnable" => self.primitive_restart = switch(words)?,
            "rasterizerDiscardEnable" => self.discards_primitives = switch(words)?,
            "rasterizationStream" => self.rasterization_stream = words.integer()?,
            "nggCulling" => self.ngg_culling = switch(words)?,
            "polygonMode" => self.polygon_mode = named(words, "VK_POLYGON_MODE_", POLYGON_MODES)?,
            "frontFace" => self.front_is_clockwise = named(words, "VK_FRONT_FACE_", FRONT_FACES)?,
            "cullMode" => {
                let bits = flags(words, "VK_CULL_MODE_", CULL_MODES)?;
                self.cull = [bits & 1 != 0, bits & 2 != 0];
            }
            "alphaToCoverageEnable" => self.alpha_to_coverage = switch(words)?,
            "fragmentSize" => {
                self.shading_rate =
                    Some(([words.integer()?, words.integer()?], choose(words.word()?, RATE_COMBINERS)?));
            }
            "lineWidth" => self.line_width = words.float()?,
            "depthClampEnable" => self.depth_clamp = switch(words)?,
            "depthBiasEnable" => self.depth_bias.is_on = switch(words)?,
            "depthBiasConstantFactor" => self.depth_bias.setting.constant = words.float()?,
            "depthBiasClamp" => self.depth_bias.setting.clamp = words.float()?,
            "depthBiasSlopeFactor" => self.depth_bias.setting.slope = words.float()?,
            "depthTestEnable" => self.depth_test.is_on = switch(words)?,
            "depthWriteEnable" => self.depth_write = switch(words)?,
            "depthCompareOp" => self.depth_test.setting = named(words, "VK_COMPARE_OP_", COMPARES)?,
            "depthBoundsTestEnable" => self.depth_bounds.is_on = switch(words)?,
            "minDepthBounds" => self.depth_bounds.setting[0] = words.float()?,
            "maxDepthBounds" => self.depth_bounds.setting[1] = words.float()?,
            "stencilTestEnable" => self.stencil.is_on = switch(words)?,
            "blendEnable" => self.blend.is_on = switch(words)?,
            "srcColorBlendFactor" => color.source = factor(words)?,
            "dstColorBlendFactor" => color.destination = factor(words)?,
            "colorBlendOp" => color.op = blend_op(words)?,
            "srcAlphaBlendFactor" => alpha.source = factor(words)?,
            "dstAlphaBlendFactor" => alpha.destination = factor(words)?,
            "alphaBlendOp" => alpha.op = blend_op(words)?,
            "logicOpEnable" => self.logic_op.is_on = switch(words)?,
            "logicOp" => self.logic_op.setting = named(words, "VK_LOGIC_OP_", LOGIC_OPS)?,
            "colorWriteMask" => self.write_mask = flags(words, "VK_COLOR_COMPONENT_", COMPONENTS)?,
            _ => match field.split_once('.') {
                Some(("front", field)) => set_stencil(&mut self.stencil.setting[0], field, words)?,
                Some(("back", field)) => set_stencil(&mut self.stencil.setting[1], field, words)?,
                _ => bail!("`{field}` is no command"),
            },
        }
        Ok(())
    }
}

fn set_stencil(face: &mut StencilFace, field: &str, words: &mut Words) -> Result<()> {
    let op = |words: &mut Words| named(words, "VK_STENCIL_OP_", STENCIL_OPS);
    match field {
        "failOp" => face.fail = op(words)?,
        "passOp" => face.pass = op(words)?,
        "depthFailOp" => face.depth_fail = op(words)?,
        "compareOp" => face.compare = named(words, "VK_COMPARE_OP_", COMPARES)?,
        "compareMask" => face.compare_mask = words.integer()? as u8,
        "writeMask" => face.write_mask = words.integer()? as u8,
        "reference" => face.reference = words.integer()? as u8,
        _ => bail!("`{field}` is no part of the stencil test"),
    }
    Ok(())
}
