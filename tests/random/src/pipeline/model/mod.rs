//! What a draw must leave, by Vulkan's description of the pipeline. Whatever that leaves open is an error.

mod feedback;
mod invocations;
mod primitives;

use anyhow::{Context, Result, ensure};

use self::invocations::{Inputs, Item};
use self::primitives::{Primitive, assemble, cover, tessellate};
use super::{
    COUNTERS, Call, LAYERS, Pipeline, PipelineCase, RESTART, Role, SIDE, SUBPIXELS, Shader, Source, Stage,
    Topology,
};

/// Bounds the work on a shrunk pipeline.
const MAX_MESHES: u32 = 8;

pub struct Results {
    /// The counters, and then the sum of each pixel's colours.
    pub sums: Vec<u32>,
    /// The last colour of each pixel in each layer. The primitives of a patch come in no defined order, so it has none.
    pub picture: Option<Vec<u32>>,
    /// Each buffer of transform feedback, with its counter.
    pub captured: Vec<Vec<u32>>,
}

struct Model<'a> {
    pipeline: &'a Pipeline,
    noise: Vec<u32>,
    pushed: Vec<u32>,
    results: Results,
}

pub fn results(case: &PipelineCase) -> Result<Results> {
    let (pipeline, [noise, pushed], pixels) = (&case.pipeline, case.data(), (SIDE * SIDE) as usize);
    let picture = pipeline.state.tessellator.is_none().then(|| vec![0; LAYERS as usize * pixels]);
    let captured = pipeline.state.feedback.iter().map(|buffer| buffer.blank()).collect();
    let results = Results { sums: vec![0; COUNTERS as usize + pixels], picture, captured };
    let mut model = Model { pipeline, noise, pushed, results };
    match &pipeline.call {
        Call::Vertices { topology, indices, instances, .. } => {
            (0..*instances).try_for_each(|instance| model.instance(*topology, indices, instance))?
        }
        Call::Meshes(counts) => model.workgroups(&pipeline.shaders[0], *counts, Item::default())?,
    }
    Ok(model.results)
}

fn words<const N: usize>(item: &Item, variable: Option<usize>) -> Result<[u32; N]> {
    let mut words = [0; N];
    for (scalar, word) in (0..).zip(&mut words) {
        *word = item.read(variable, scalar)?;
    }
    Ok(words)
}

impl<'a> Model<'a> {
    fn shader(&self, stage: Stage) -> Result<&'a Shader> {
        self.pipeline.shader(stage).context("a stage is missing")
    }

    fn add(&mut self, index: u32, word: u32) {
        let sum = &mut self.results.sums[index as usize];
        *sum = sum.wrapping_add(word);
    }

    fn instance(&mut self, topology: Topology, indices: &[u32], instance: u32) -> Result<()> {
        let mut primitives = Vec::new();
        for run in indices.split(|&index| index == RESTART) {
            let vertices = run.iter().map(|&index| {
                let sources = vec![(Source::Vertex, index), (Source::Instance, instance)];
                Ok(Item(
                    self.run(self.shader(Stage::Vertex)?, &Inputs { sources, ..Inputs::default() })?.cells,
                    0,
                ))
            });
            primitives.extend(assemble(topology, &vertices.collect::<Result<Vec<_>>>()?));
        }
        (0..).zip(primitives).try_for_each(|(id, primitive)| match topology {
            Topology::Patches(_) => self.patch(primitive.vertices, id),
            _ => self.geometry(primitive, id),
        })
    }

    fn patch(&mut self, vertices: Vec<Item>, id: u32) -> Result<()> {
        let (pipeline, control) = (self.pipeline, self.shader(Stage::Control)?);
        let sources = |size| vec![(Source::Primitive, id), (Source::PatchVertices, size)];
        let inputs = Inputs { sources: sources(vertices.len() as u32), vertices, ..Inputs::default() };
        let whole = Item(self.run(control, &inputs)?.cells, 0);
        let outer = words(&whole, pipeline.find(Stage::Control, Role::OuterLevels))?;
        let inner = words(&whole, pipeline.find(Stage::Control, Role::InnerLevels))?;
        let vertices = (0..control.invocations).map(|vertex| Item(whole.0.clone(), vertex)).collect();
        let mut inputs = Inputs { vertices, whole, sources: Vec::new() };
        for primitive in
            tessellate(pipeline.state.tessellator.context("there is no tessellator")?, outer, inner)?
        {
            let primitive = primitive.try_map(|&[u, v]| {
                inputs.sources = sources(control.invocations);
                inputs.sources.extend([(Source::Coordinate(0), u), (Source::Coordinate(1), v)]);
                Ok(Item(self.run(self.shader(Stage::Evaluation)?, &inputs)?.cells, 0))
            })?;
            self.geometry(primitive, id)?;
        }
        Ok(())
    }

    fn geometry(&mut self, primitive: Primitive<Item>, id: u32) -> Result<()> {
        let Some(shader) = self.pipeline.shader(Stage::Geometry) else {
            self.capture(0, &primitive)?;
            return self.rasterize(&primitive, Item::default(), id);
        };
        let mut inputs = Inputs { vertices: primitive.vertices, ..Inputs::default() };
        for invocation in 0..shader.invocations {
            inputs.sources = vec![(Source::Primitive, id), (Source::Invocation, invocation)];
            for (stream, strips) in (0..).zip(self.run(shader, &inputs)?.streams) {
                for primitive in
                    strips.iter().flat_map(|strip| assemble(Topology::Strip(shader.corners), strip))
                {
                    self.capture(stream, &primitive)?;
                    if stream == 0 {
                        self.rasterize(&primitive, Item::default(), id)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn workgroups(&mut self, shader: &Shader, [columns, rows]: [u32; 2], payload: Item) -> Result<()> {
        ensure!(columns.max(rows) <= MAX_MESHES, "there are too many workgroups");
        for (x, y) in (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y))) {
            let sources = vec![(Source::Workgroup(0), x), (Source::Workgroup(1), y)];
            let outputs =
                self.run(shader, &Inputs { sources, whole: payload.clone(), vertices: Vec::new() })?;
            let counts = outputs.counts.context("the counts are not set")?;
            let item = |index| Item(outputs.cells.clone(), index);
            if shader.stage == Stage::Task {
                self.workgroups(self.shader(Stage::Mesh)?, counts, item(0))?;
                continue;
            }
            ensure!(counts[0] <= shader.vertices && counts[1] <= shader.primitives, "the mesh is too large");
            let [indices, cull] =
                [Role::Indices, Role::Cull].map(|role| self.pipeline.find(Stage::Mesh, role));
            for whole in (0..counts[1]).map(item) {
                let vertices = (0..shader.corners).map(|corner| whole.read(indices, corner).map(item));
                let primitive = Primitive::new(vertices.collect::<Result<_>>()?);
                if cull.is_none() || whole.read(cull, 0)? == 0 {
                    self.rasterize(&primitive, whole, 0)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a distance is negative in all its vertices.
    fn is_outside(&self, primitive: &Primitive<Item>, last: Stage) -> Result<bool> {
        let mut is_outside = false;
        for id in [Role::ClipDistances, Role::CullDistances]
            .into_iter()
            .filter_map(|it| self.pipeline.find(last, it))
        {
            for plane in 0..self.pipeline.variables[id].scalars() {
                let distances = primitive.try_map(|vertex| vertex.read(Some(id), plane))?.vertices;
                is_outside |= distances.iter().all(|&distance| distance < SIDE * SUBPIXELS / 2);
            }
        }
        Ok(is_outside)
    }

    /// A primitive's pixels all have the same colour.
    fn rasterize(&mut self, primitive: &Primitive<Item>, whole: Item, id: u32) -> Result<()> {
        let (pipeline, shader) = (self.pipeline, self.shader(Stage::Fragment)?);
        let last = pipeline.previous(Stage::Fragment).context("no stage makes vertices")?.stage;
        let corners = primitive.try_map(|vertex| {
            let [x, y, z, w] = words(vertex, pipeline.find(last, Role::Position))?;
            let is_plain = w == SIDE * SUBPIXELS && (w / 2..w).contains(&z);
            let is_small =
                primitive.vertices.len() > 1 || vertex.read(pipeline.find(last, Role::PointSize), 0)? == 1;
            ensure!(is_plain && is_small, "the model lacks perspective, clipping and large points");
            Ok([x, y])
        })?;
        if self.is_outside(primitive, last)? {
            return Ok(());
        }
        let (is_front, pixels) = cover(&corners.vertices)?;
        if pixels.is_empty() || primitive.vertices.len() == 3 && pipeline.state.cull[usize::from(!is_front)] {
            return Ok(());
        }
        let provoking =
            &primitive.vertices[if pipeline.state.last_vertex_provokes { primitive.last } else { 0 }];
        let layer = pipeline.find(last, Role::Layer);
        let layer =
            layer.map_or(Ok(0), |_| if last == Stage::Mesh { &whole } else { provoking }.read(layer, 0))?;
        let sources = vec![(Source::Primitive, id), (Source::IsFront, is_front.into())];
        let outputs = self.run(shader, &Inputs { vertices: vec![provoking.clone()], whole, sources })?;
        let color = Item(outputs.cells, 0).read(shader.variables.last().copied(), 0)?;
        for pixel in pixels {
            self.add(COUNTERS + pixel, color);
            self.results
                .picture
                .iter_mut()
                .for_each(|picture| picture[(layer * SIDE * SIDE + pixel) as usize] = color);
        }
        Ok(())
    }
}
