//! Whole graphics pipelines, in a small language of their own.
//!
//! Its shaders compute with words, and pass them on in variables of every shape. The compiler gets them as SPIR-V.
//! [`model`] runs them as Vulkan describes a pipeline, so the expected results owe nothing to the compiler's lowering
//! of the stages or to the emulator's front end. [`amber`] states those results for other drivers to judge.

mod amber;
mod generate;
mod listing;
mod model;
mod run;
mod shrink;
mod spirv;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::generate::generate;
pub use self::shrink::shrink;
use crate::Setup;
use crate::case::SETUP_PREFIX;

/// The pixels of a row, and the rows.
const SIDE: u32 = 16;
/// The layers of the picture, and the viewports, which are all alike.
const LAYERS: u32 = 4;
/// The steps of a position in one pixel.
const SUBPIXELS: u32 = 4;
/// A word is multiplied by this for a 64-bit integer, so that both halves depend on it.
const SPREAD: u64 = 0x2_0000_0003;
/// Half the steps of a position across the picture.
const CLIP_STEPS: f32 = (SIDE * SUBPIXELS / 2) as f32;
/// The results are these counters, and then the sum of each pixel's colours.
const COUNTERS: u32 = 8;
const NOISE_WORDS: u32 = 64;
const PUSHED_WORDS: u32 = 4;
/// Makes integers of the coordinates in a domain, for levels up to 6.
const DOMAIN_STEPS: u32 = 180;
const MAX_CONTROL_POINTS: u32 = 32;
/// In a list of indices.
const RESTART: u32 = u32::MAX;

macro_rules! stored {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)* };
}

stored! {
    struct Pipeline {
        /// In the order in which they run.
        shaders: Vec<Shader>,
        variables: Vec<Variable>,
        call: Call,
        state: State,
    }

    #[derive(Copy, Eq)]
    enum Stage { Vertex, Control, Evaluation, Geometry, Task, Mesh, Fragment }

    struct Shader {
        stage: Stage,
        /// For each patch, input primitive or workgroup.
        invocations: u32,
        /// The most that a geometry or a mesh shader gives.
        vertices: u32,
        primitives: u32,
        /// Of the primitives that leave the stage. For a vertex shader, adjacent vertices count.
        corners: u32,
        /// The variables that it declares.
        variables: Vec<usize>,
        body: Vec<Statement>,
    }

    #[derive(Copy)]
    struct Variable {
        /// The stage that writes it.
        owner: Stage,
        role: Role,
        rate: Rate,
        number: Number,
        components: u32,
        elements: Option<u32>,
        stream: u32,
        /// Its buffer of transform feedback, and its first dword there.
        capture: Option<[u32; 2]>,
    }

    #[derive(Copy)]
    enum Role {
        Varying { location: u32, component: u32, interpolation: Interpolation },
        Position,
        PointSize,
        ClipDistances,
        CullDistances,
        Layer,
        Viewport,
        OuterLevels,
        InnerLevels,
        PrimitiveId,
        Indices,
        Cull,
        Workgroup,
        Payload,
    }

    #[derive(Copy)]
    enum Interpolation { Flat, Smooth, Linear }

    /// What has a variable of its own. A group is a patch or a workgroup.
    #[derive(Copy)]
    enum Rate { Vertex, Primitive, Group }

    /// How a variable holds a word. `Clip` is a float that goes from -1 to 1 in the steps of a position, and
    /// `Index` is an integer below `LAYERS`.
    #[derive(Copy)]
    enum Number { Bool, Index, U16, U32, U64, F16, F32, F64, Clip }

    enum Statement {
        Assign(u32, Expression),
        /// With a value for each scalar of the place.
        Store(Place, Vec<Expression>),
        /// Adds to a counter atomically.
        Count(u32, Expression),
        If(Expression, Vec<Statement>, Vec<Statement>),
        /// The local `counter` goes from the first bound to below the second.
        Loop { counter: u32, bounds: [Expression; 2], step: u32, body: Vec<Statement> },
        BreakIf(Expression),
        ReturnIf(Expression),
        Barrier,
        /// To a stream.
        EmitVertex(u32),
        EndPrimitive(u32),
        /// The vertices and the primitives of a mesh.
        SetOutputs([Expression; 2]),
        /// Ends a task shader, with the columns and the rows of its meshes.
        Launch([Expression; 2]),
    }

    enum Expression {
        Constant(u32),
        Local(u32),
        Source(Source),
        /// A word of a buffer, whose index wraps.
        Noise(Box<Expression>),
        Binary(Operator, Box<[Expression; 2]>),
        /// Of a scalar.
        Load(Box<Place>),
    }

    #[derive(Copy)]
    enum Operator { Add, Multiply, Xor, ShiftRight, Remainder, Less, Equal }

    #[derive(Copy)]
    enum Source {
        Pushed(u32),
        Vertex,
        Instance,
        Invocation,
        Primitive,
        PatchVertices,
        /// In `DOMAIN_STEPS`.
        Coordinate(u32),
        Workgroup(u32),
        IsFront,
    }

    /// A variable, or a part of one.
    struct Place {
        variable: usize,
        /// The vertex or the primitive, in a stage that sees several.
        item: Option<Expression>,
        element: Option<Expression>,
        component: Option<Expression>,
    }

    enum Call {
        Vertices { topology: Topology, indices: Vec<u32>, is_indexed: bool, instances: u32 },
        Meshes([u32; 2]),
    }

    /// A list or a strip of primitives of so many vertices.
    #[derive(Copy)]
    enum Topology { List(u32), Strip(u32), Fan, Patches(u32) }

    #[derive(Default)]
    struct State {
        tessellator: Option<Tessellator>,
        last_vertex_provokes: bool,
        /// Front faces, and back faces.
        cull: [bool; 2],
        /// Where the processor has the legacy stages.
        avoids_ngg: bool,
        ngg_culling: bool,
        patch_size_is_dynamic: bool,
        /// The first and the last stage have the other wave size, as far as they can.
        mixes_waves: bool,
        feedback: Vec<FeedbackBuffer>,
        /// Each stage is compiled alone.
        is_apart: bool,
    }

    /// Its sizes are in dwords. With a stride of 0 nothing is captured in it.
    #[derive(Copy)]
    struct FeedbackBuffer { stream: u32, stride: u32, size: u32 }

    #[derive(Copy)]
    struct Tessellator {
        domain: Domain,
        spacing: Spacing,
        is_clockwise: bool,
        starts_lower_left: bool,
        point_mode: bool,
        /// The stage that has these execution modes.
        declared_by: Stage,
    }

    #[derive(Copy)]
    enum Domain { Isolines, Triangles, Quads }

    #[derive(Copy)]
    enum Spacing { Equal, FractionalEven, FractionalOdd }
}

impl Number {
    /// The bits of a word that it keeps.
    fn mask(self) -> u32 {
        match self {
            Number::Bool => 1,
            Number::Index => LAYERS - 1,
            Number::Clip => 0x7f,
            Number::F16 => 0x3ff,
            Number::U16 | Number::F32 => 0xffff,
            Number::U32 | Number::U64 | Number::F64 => u32::MAX,
        }
    }

    fn dwords(self) -> u32 {
        if matches!(self, Number::U64 | Number::F64) { 2 } else { 1 }
    }
}

impl Variable {
    fn scalars(&self) -> u32 {
        self.components * self.elements.unwrap_or(1)
    }
}

impl FeedbackBuffer {
    /// What it holds before the draw. Its counter follows it.
    fn blank(&self) -> Vec<u32> {
        [vec![0xcdcd_cdcd; self.size as usize], vec![0]].concat()
    }
}

impl Pipeline {
    fn shader(&self, stage: Stage) -> Option<&Shader> {
        self.shaders.iter().find(|shader| shader.stage == stage)
    }

    fn previous(&self, stage: Stage) -> Option<&Shader> {
        self.shaders.iter().take_while(|shader| shader.stage != stage).last()
    }

    fn find(&self, owner: Stage, role: Role) -> Option<usize> {
        self.variables.iter().position(|it| it.owner == owner && it.role == role)
    }

    /// The length of the array that `shader` sees a variable in, if it sees one for each vertex or primitive.
    fn items(&self, shader: &Shader, variable: &Variable) -> Option<u32> {
        match (variable.rate, shader.stage, variable.owner == shader.stage) {
            (Rate::Vertex, Stage::Control, true) => Some(shader.invocations),
            (Rate::Vertex, Stage::Control | Stage::Evaluation, false) => Some(MAX_CONTROL_POINTS),
            (Rate::Vertex, Stage::Geometry, false) => self.previous(shader.stage).map(|it| it.corners),
            (Rate::Vertex, Stage::Mesh, true) => Some(shader.vertices),
            (Rate::Primitive, Stage::Mesh, true) => Some(shader.primitives),
            _ => None,
        }
    }
}

impl Stage {
    /// As a file's extension names it.
    fn extension(self) -> &'static str {
        ["vert", "tesc", "tese", "geom", "task", "mesh", "frag"][self as usize]
    }
}

/// A pipeline, its draw, and how it is compiled.
#[derive(Clone, Debug)]
pub struct PipelineCase {
    pipeline: Pipeline,
    pub setup: Setup,
}

impl PipelineCase {
    /// The SPIR-V assembly of each stage, with the stage's extension.
    pub fn spirv(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.pipeline.shaders.iter().map(|it| (it.stage.extension(), spirv::write(&self.pipeline, it)))
    }

    /// Whether its draw must colour a pixel, and so shows what the stages passed on.
    pub fn draws(&self) -> bool {
        model::results(self)
            .is_ok_and(|results| results.sums[COUNTERS as usize..].iter().any(|&sum| sum != 0))
    }

    /// The words of the buffer that shaders read, and the push constants.
    fn data(&self) -> [Vec<u32>; 2] {
        let mut rng = fastrand::Rng::with_seed(self.setup.data.into());
        [NOISE_WORDS, PUSHED_WORDS].map(|count| (0..count).map(|_| rng.u32(..)).collect())
    }
}

impl fmt::Display for PipelineCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = serde_json::to_string(&self.pipeline).map_err(|_| fmt::Error)?;
        self.pipeline.to_string().lines().try_for_each(|line| writeln!(f, "; {line}"))?;
        writeln!(f, "{SETUP_PREFIX} {}\n{text}", self.setup)
    }
}

impl FromStr for PipelineCase {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<PipelineCase> {
        let line = text.lines().find(|line| !line.starts_with(';')).context("there is no pipeline")?;
        Ok(PipelineCase { pipeline: serde_json::from_str(line)?, setup: Setup::read(text)? })
    }
}
