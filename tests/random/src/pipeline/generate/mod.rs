//! Writes random pipelines whose results Vulkan defines: their stages, their modes and their draw.

mod code;
mod feedback;
mod interfaces;
mod stages;

use fastrand::Rng;
use wavesmith_isa::Feature;

use super::{
    Call, Domain, Pipeline, PipelineCase, RESTART, Shader, Spacing, Stage, State, Tessellator, Topology,
};
use crate::{Features, Setup};

/// About the most primitives that a draw makes.
const PRIMITIVES: u32 = 700;

struct Author {
    rng: Rng,
    features: Features,
    pipeline: Pipeline,
    /// For each variable.
    plans: Vec<interfaces::Plan>,
}

pub fn generate(seed: u64, allowed: Features, mut setup: Setup) -> PipelineCase {
    let mut rng = Rng::with_seed(seed);
    setup.data = rng.u32(..);
    let features = allowed.iter().filter(|&it| Features::STAGES.contains(it) || rng.u32(..4) != 0).collect();
    let (shaders, variables, state) = Default::default();
    let pipeline = Pipeline { shaders, variables, state, call: Call::Meshes([1; 2]) };
    let mut author = Author { rng, features, pipeline, plans: Vec::new() };
    let has_meshes = author.has(Features::MESH) && setup.target.has_feature(Feature::MeshShaders);
    if has_meshes
        && (author.one_in(3) || !author.has(Features::TESSELLATION) && !author.has(Features::GEOMETRY))
    {
        author.mesh_stages();
    } else {
        author.vertex_stages();
    }
    author.add_shader(Stage::Fragment, 1, 0);
    author.pipeline.state.cull = author.pick(&[[false; 2], [false; 2], [false, true], [true, false]]);
    author.pipeline.state.mixes_waves = author.one_in(4);
    for index in 0..author.pipeline.shaders.len() {
        author.declare(index);
        author.write_body(index);
    }
    author.size_draw();
    PipelineCase { pipeline: author.pipeline, setup }
}

impl Author {
    fn has(&self, feature: Features) -> bool {
        self.features.contains(feature)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// From 1 to `most`: mostly small, and often a power of two.
    fn size(&mut self, most: u32) -> u32 {
        match self.rng.u32(..6) {
            0 => 1 << self.rng.u32(..=most.ilog2()),
            1 | 2 => self.rng.u32(1..=most),
            _ => self.rng.u32(1..=most.min(4)),
        }
    }

    fn add_shader(&mut self, stage: Stage, invocations: u32, corners: u32) -> &mut Shader {
        let (vertices, primitives, variables, body) = Default::default();
        let shaders = &mut self.pipeline.shaders;
        shaders.push(Shader { stage, invocations, vertices, primitives, corners, variables, body });
        shaders.last_mut().unwrap()
    }

    fn mesh_stages(&mut self) {
        if self.rng.bool() {
            let invocations = self.size(256);
            self.add_shader(Stage::Task, invocations, 0);
        }
        let (invocations, corners) = (self.size(256), self.pick(&[1, 2, 3, 3]));
        let limits = ((self.size(256) + corners).min(256), self.size(256));
        let shader = self.add_shader(Stage::Mesh, invocations, corners);
        (shader.vertices, shader.primitives) = limits;
    }

    fn vertex_stages(&mut self) {
        use Topology::{Fan, List, Patches, Strip};
        let has_patches = self.has(Features::TESSELLATION) && self.rng.bool();
        let has_geometry =
            self.has(Features::GEOMETRY) && self.rng.u32(..5) < if has_patches { 2 } else { 3 };
        let topologies =
            [List(1), List(2), Strip(2), List(3), Strip(3), Fan, List(4), Strip(4), List(6), Strip(6)];
        let topology = match has_patches {
            true => Patches(self.size(32)),
            false => self.pick(&topologies[..if has_geometry { 10 } else { 6 }]),
        };
        let corners = match topology {
            List(corners) | Strip(corners) | Patches(corners) => corners,
            Fan => 3,
        };
        self.add_shader(Stage::Vertex, 1, corners);
        let tessellator = has_patches.then(|| self.tessellation_stages());
        if has_geometry {
            let invocations = if self.rng.bool() { 1 } else { self.size(32) };
            let corners = self.pick(&[1, 2, 3, 3]);
            self.add_shader(Stage::Geometry, invocations, corners);
        }
        self.pipeline.call = Call::Vertices {
            topology,
            indices: Vec::new(),
            is_indexed: self.rng.bool(),
            instances: self.size(3),
        };
        self.pipeline.state = State {
            tessellator,
            last_vertex_provokes: self.one_in(3),
            avoids_ngg: self.one_in(3),
            ngg_culling: self.one_in(2),
            patch_size_is_dynamic: has_patches && self.one_in(3),
            is_apart: self.one_in(4),
            ..State::default()
        };
    }

    fn tessellation_stages(&mut self) -> Tessellator {
        let inputs = self.pipeline.shaders[0].corners;
        let outputs = if self.one_in(3) { inputs } else { self.size(32) };
        self.add_shader(Stage::Control, outputs, outputs);
        let domain = self.pick(&[Domain::Isolines, Domain::Triangles, Domain::Quads]);
        let point_mode = self.one_in(3);
        let corners = if point_mode { 1 } else { 2 + u32::from(domain != Domain::Isolines) };
        self.add_shader(Stage::Evaluation, 1, corners);
        // No levels of odd spacing give a quad whose triangles Vulkan defines.
        let spacings = [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd];
        Tessellator {
            domain,
            spacing: self.pick(&spacings[..if domain == Domain::Quads && !point_mode { 2 } else { 3 }]),
            is_clockwise: self.rng.bool(),
            starts_lower_left: self.one_in(3),
            point_mode,
            declared_by: self.pick(&[Stage::Control, Stage::Evaluation, Stage::Evaluation]),
        }
    }

    /// Whether the geometry shader's input primitives may start at any corner.
    fn inputs_may_turn(&self) -> bool {
        let Call::Vertices { topology, .. } = self.pipeline.call else { return false };
        self.pipeline.shader(Stage::Geometry).is_some()
            && matches!(topology, Topology::Strip(3 | 6) | Topology::Fan | Topology::Patches(_))
    }

    /// The more primitives the stages make of each input, the fewer inputs there are.
    fn size_draw(&mut self) {
        let growth = self.pipeline.shaders.iter().map(|shader| match shader.stage {
            Stage::Evaluation => 10,
            Stage::Geometry => shader.invocations * shader.vertices.min(40).div_ceil(3),
            Stage::Task => 4,
            Stage::Mesh => shader.primitives.max(shader.invocations).max(16) / 2,
            Stage::Vertex | Stage::Control | Stage::Fragment => 1,
        });
        let most = (PRIMITIVES / growth.product::<u32>()).max(2);
        let Call::Vertices { topology, is_indexed, instances, .. } = self.pipeline.call else {
            let rows = self.size(3).min(most);
            self.pipeline.call = Call::Meshes([self.rng.u32(1..=(most / rows).min(8)), rows]);
            return;
        };
        let primitives = self.rng.u32(1..=most).div_ceil(instances);
        let (count, has_strips) = match topology {
            Topology::List(corners) | Topology::Patches(corners) => {
                (primitives * corners + self.rng.u32(..corners), false)
            }
            Topology::Strip(6) => (2 * primitives + 4, true),
            Topology::Strip(_) | Topology::Fan => (primitives + 3, true),
        };
        let indices = if is_indexed { self.indices(count, has_strips) } else { (0..count).collect() };
        self.pipeline.call = Call::Vertices { topology, indices, is_indexed, instances };
    }

    /// They repeat, but never within a primitive of a strip or a fan.
    fn indices(&mut self, count: u32, has_strips: bool) -> Vec<u32> {
        let (range, mut indices, mut start) = (self.pick(&[12, 40, 1000]), Vec::new(), 0);
        while indices.len() < count as usize {
            let (index, run) = (self.rng.u32(..range), &indices[start..]);
            if has_strips && self.one_in(20) {
                indices.push(RESTART);
                start = indices.len();
            } else if !has_strips || !run.iter().rev().take(8).chain(run.first()).any(|&it| it == index) {
                indices.push(index);
            }
        }
        indices
    }
}
