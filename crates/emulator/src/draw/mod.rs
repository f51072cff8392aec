//! Draws with the shaders that the registers describe, and the state of a [`Draw`].
//!
//! Primitives go in batches through the vertex stage, the rasteriser, the pixel stage and the output
//! merger, and each pixel sees them in order.

mod exports;
mod merge;
mod pixel;
mod raster;
mod ring;
mod state;
mod vertex;

use wavesmith_elf::pal::Stage;
use wavesmith_isa::Target;
use wavesmith_isa::registers::{RegisterFile, SPI_ATTRIBUTE_RING_BASE, db_eqaa, pa_sc_aa_config};

use self::pixel::PixelStage;
use self::raster::Rasteriser;
pub use self::state::*;
use self::vertex::VertexStage;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::launch::pal::{self, DriverValues};
use crate::launch::shader::{Shader, Source};
use crate::options::Statistics;

impl Device {
    /// Runs one draw of a PAL pipeline to its end. The statistics are those of both stages together.
    pub fn draw(&mut self, program: &Program, draw: &Draw) -> Result<Statistics, Error> {
        let graphics = pal::pipeline(program)?.graphics_registers.as_ref();
        let graphics =
            graphics.ok_or_else(|| Error::Launch("the pipeline has no graphics registers".into()))?;
        let interpolants = graphics.spi_ps_in_control.as_ref().map_or(0, |control| control.num_interps);
        require(
            usize::from(interpolants) <= graphics.spi_ps_input_cntl.len(),
            "each interpolant needs its SPI_PS_INPUT_CNTL",
        )?;
        let (target, rasteriser) = (program.target(), Rasteriser::new(draw)?);
        self.with_temporaries(|device| {
            let buffers = draw.vertex_buffers.iter().flat_map(|buffer| buffer.encode(target.generation()));
            let table: Vec<u32> = buffers.chain(draw.vertex_table.iter().copied()).collect();
            let attributes = graphics.spi_vs_out_config.as_ref().map_or(0, |config| config.vs_export_count);
            let values = DriverValues {
                entries: &draw.user_data,
                vertex_buffer_table: Some(device.memory.allocate_words(&table)),
                attribute_ring: ring::allocate(&mut device.memory, target, u32::from(attributes) + 1),
                base_vertex: draw.base_vertex as u32,
                base_instance: draw.instances.start,
                draw_index: draw.draw_index,
                view_index: draw.view_index,
                workgroup_counts: None,
                ..DriverValues::default()
            };
            let mut registers = pal::program_registers(&mut device.memory, program, &values)?;
            let ring = values.attribute_ring.map_or(0, |ring| ring.address);
            registers.set(SPI_ATTRIBUTE_RING_BASE, (ring >> ring::BASE_SHIFT) as u32);
            for field in [db_eqaa::PS_ITER_SAMPLES, pa_sc_aa_config::PS_ITER_SAMPLES] {
                registers.set(field, rasteriser.samples().ilog2());
            }
            run(device, Source::Object(program), &registers, draw, &rasteriser)
        })
    }

    /// Likewise with the shaders that a driver has put in memory and set up in `registers`.
    pub fn draw_registers(
        &mut self,
        target: Target,
        registers: &RegisterFile,
        draw: &Draw,
    ) -> Result<Statistics, Error> {
        let rasteriser = Rasteriser::new(draw)?;
        self.with_temporaries(|device| run(device, Source::Driver(target), registers, draw, &rasteriser))
    }
}

fn run(
    device: &mut Device,
    source: Source,
    registers: &RegisterFile,
    draw: &Draw,
    rasteriser: &Rasteriser,
) -> Result<Statistics, Error> {
    let read = |stage| Shader::read(&device.memory, source, registers, stage);
    let vertex = read(if vertex::is_ngg(source.target(), registers) { Stage::Gs } else { Stage::Vs })?;
    let pixel = pixel::has_effects(registers).then(|| read(Stage::Ps)).transpose()?;
    let corners = draw.topology.corners();
    let mut vertices = VertexStage::new(&mut device.memory, &vertex, registers, corners)?;
    let mut pixels = pixel
        .as_ref()
        .map(|pixel| PixelStage::new(&mut device.memory, pixel, registers, draw))
        .transpose()?;
    let ids = assemble(draw.topology, &draw.indices);
    for instance in 0..draw.instances.len() as u32 {
        let batch = vertices.primitives_per_batch;
        for (first, ids) in (0..).step_by(batch).zip(ids.chunks(batch * corners)) {
            for primitive in vertices.shade(device, ids, instance, first)? {
                rasteriser.draw(&primitive, |face| match &mut pixels {
                    Some(pixels) => pixels.shade(device, face),
                    None => merge::test_face(&mut device.memory, draw, &face),
                })?;
            }
        }
    }
    let mut statistics = vertices.statistics();
    if let Some(pixels) = &mut pixels {
        pixels.flush(device)?;
        statistics += pixels.statistics();
    }
    Ok(statistics)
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
            Topology::Points | Topology::Lines | Topology::Triangles | Topology::Rectangles => {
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

/// Shaders and registers disagree, which would hang the hardware or draw garbage.
fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Contract(rule)) }
}
