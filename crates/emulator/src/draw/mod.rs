//! Draws with a PAL graphics pipeline, from its metadata alone.
//!
//! Primitives go in batches through the vertex stage, the rasteriser, the pixel stage and the output
//! merger, and each pixel sees them in order. Only one viewport is modelled.

mod exports;
mod merge;
mod pixel;
mod raster;
mod state;
mod vertex;

use wavesmith_elf::pal::Stage;

use self::pixel::PixelStage;
use self::raster::Rasteriser;
pub use self::state::*;
use self::vertex::VertexStage;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::launch::pal::{self, DriverValues};
use crate::options::Statistics;

impl Device {
    /// Runs one draw to its end. The statistics are those of both stages together.
    pub fn draw(&mut self, program: &Program, draw: &Draw) -> Result<Statistics, Error> {
        let pipeline = pal::pipeline(program)?;
        let missing = |what: &str| Error::Launch(format!("the pipeline has no {what}"));
        let registers = pipeline.graphics_registers.as_ref().ok_or_else(|| missing("graphics registers"))?;
        let is_ngg = registers.vgt_shader_stages_en.as_ref().is_some_and(|stages| stages.primgen_en);
        let vertex = pipeline
            .stage(if is_ngg { Stage::Gs } else { Stage::Vs })
            .ok_or_else(|| missing("vertex stage"))?;
        let pixel = pipeline.stage(Stage::Ps);
        if pixel.is_none() && draw.depth.is_some() {
            return Err(missing("pixel stage, and drawing only depth is not modelled"));
        }
        let rasteriser = Rasteriser::new(draw)?;
        self.with_temporaries(|device| {
            let generation = program.target().generation();
            let table: Vec<u32> =
                draw.vertex_buffers.iter().flat_map(|buffer| buffer.encode(generation)).collect();
            let values = DriverValues {
                entries: &draw.user_data,
                vertex_buffer_table: Some(device.memory.allocate_words(&table)),
                base_vertex: draw.base_vertex as u32,
                base_instance: draw.instances.start,
                draw_index: draw.draw_index,
                view_index: draw.view_index,
                ..DriverValues::default()
            };
            let corners = draw.topology.corners();
            let mut vertices =
                VertexStage::new(&mut device.memory, program, vertex, registers, values, corners)?;
            let mut pixels = pixel
                .map(|pixel| PixelStage::new(&mut device.memory, program, pixel, registers, values, draw))
                .transpose()?;
            let ids = assemble(draw.topology, &draw.indices);
            for instance in 0..draw.instances.len() as u32 {
                let batch = vertices.primitives_per_batch;
                for (first, ids) in (0..).step_by(batch).zip(ids.chunks(batch * corners)) {
                    for primitive in vertices.shade(device, ids, instance, first)? {
                        if let Some(pixels) = &mut pixels {
                            rasteriser.draw(&primitive, |face| pixels.shade(device, face))?;
                        }
                    }
                }
            }
            let mut statistics = vertices.statistics();
            if let Some(pixels) = &mut pixels {
                pixels.flush(device)?;
                statistics += pixels.statistics();
            }
            Ok(statistics)
        })
    }
}

impl Topology {
    /// The vertices of one primitive.
    pub fn corners(self) -> usize {
        match self {
            Topology::Points => 1,
            Topology::Lines | Topology::LineStrip | Topology::AdjacentLines | Topology::AdjacentLineStrip => {
                2
            }
            _ => 3,
        }
    }
}

/// The vertex ids of each primitive in turn.
fn assemble(topology: Topology, indices: &[Option<u32>]) -> Vec<u32> {
    let mut ids = Vec::new();
    for run in indices.split(Option::is_none) {
        let run: Vec<u32> = run.iter().flatten().copied().collect();
        let windows = run.windows(topology.corners());
        match topology {
            Topology::Points | Topology::Lines | Topology::Triangles => {
                ids.extend(run.chunks_exact(topology.corners()).flatten());
            }
            Topology::LineStrip => ids.extend(windows.flatten()),
            Topology::TriangleStrip => {
                ids.extend(windows.enumerate().flat_map(|(i, w)| [w[0], w[1 + i % 2], w[2 - i % 2]]));
            }
            Topology::TriangleFan => ids.extend(windows.flat_map(|w| [w[1], w[2], run[0]])),
            Topology::AdjacentLines => ids.extend(run.chunks_exact(4).flat_map(|w| [w[1], w[2]])),
            Topology::AdjacentLineStrip => ids.extend(run.windows(4).flat_map(|w| [w[1], w[2]])),
            Topology::AdjacentTriangles => ids.extend(run.chunks_exact(6).flat_map(|w| [w[0], w[2], w[4]])),
            Topology::AdjacentTriangleStrip => {
                let windows = run.windows(6).step_by(2).enumerate();
                ids.extend(windows.flat_map(|(i, w)| [w[0], w[2 + i % 2 * 2], w[4 - i % 2 * 2]]));
            }
        }
    }
    ids
}

/// Shaders and metadata disagree, which would hang the hardware or draw garbage.
fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Contract(rule)) }
}
