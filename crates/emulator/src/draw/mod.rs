//! Draws with the shaders that the registers describe, and the state of a [`Draw`].
//!
//! Primitives go in batches through the front end, the rasteriser, the pixel stage and the output
//! merger, and each pixel sees them in order.

mod assembly;
mod attributes;
mod batch;
mod exports;
mod front_end;
mod geometry;
mod hull;
mod inputs;
mod merge;
mod mesh;
mod ngg;
mod order;
mod outputs;
mod pixel;
mod raster;
mod ring;
mod rings;
mod stages;
mod state;
mod streamout;
mod tables;
mod task;
mod tessellator;
mod vertex;

use wavesmith_elf::pal::Stage;
use wavesmith_isa::Target;
use wavesmith_isa::registers::{
    RegisterFile, SPI_ATTRIBUTE_RING_BASE, db_eqaa, pa_sc_aa_config, vgt_ls_hs_config, vgt_primitive_type,
    vgt_shader_stages_en,
};

use self::outputs::Vertex;
use self::pixel::PixelStage;
use self::raster::Rasteriser;
use self::rings::Rings;
use self::stages::Stages;
pub use self::state::*;
use self::tables::FeedbackTables;
pub use self::task::{MeshRegisters, Tasks};
use crate::device::{Device, Program};
use crate::error::Error;
use crate::launch::pal::{self, DriverValues, Slot};
use crate::launch::shader::{Shader, Source};
use crate::options::Statistics;

impl Device {
    /// Runs one draw of a PAL pipeline to its end. The statistics are those of all stages together.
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
            let attributes = graphics.spi_vs_out_config.as_ref().map_or(0, |config| {
                u32::from(config.vs_export_count) + u32::from(config.prim_export_count.unwrap_or(0))
            });
            let attribute_ring = ring::allocate(&mut device.memory, target, attributes + 1);
            let mut descriptors = Vec::from_iter(attribute_ring.map(|ring| (Slot::Attributes, ring)));
            let mut registers = pal::stage_registers(program)?;
            let rings = Rings::allocate(&mut device.memory, target, &mut registers, &mut descriptors);
            set_patch_size(&mut registers, draw.topology);
            let pipeline = pal::pipeline(program)?;
            let feedback =
                FeedbackTables::bind(&mut device.memory, (pipeline, target), draw, &mut registers)?;
            let control =
                pipeline.stage(Stage::Cs).map(|_| task::allocate_rings(&mut device.memory, &mut descriptors));
            let values = DriverValues {
                entries: &draw.user_data,
                vertex_buffer_table: Some(device.memory.allocate_words(&table)),
                rings: &descriptors,
                base_vertex: draw.base_vertex as u32,
                base_instance: draw.instances.start,
                draw_index: draw.draw_index,
                view_index: draw.view_index,
                workgroup_counts: None,
                streamout_table: feedback.as_ref().map(|tables| tables.descriptors),
                streamout_control: feedback.as_ref().map(|tables| tables.control),
                culling_table: Some(tables::culling_table(
                    &mut device.memory,
                    target,
                    draw,
                    rasteriser.samples(),
                )),
            };
            pal::load_user_data(&mut device.memory, program, &values, &mut registers)?;
            let ring = attribute_ring.map_or(0, |ring| ring.address);
            registers.set(SPI_ATTRIBUTE_RING_BASE, (ring >> ring::BASE_SHIFT) as u32);
            for field in [db_eqaa::PS_ITER_SAMPLES, pa_sc_aa_config::PS_ITER_SAMPLES] {
                registers.set(field, rasteriser.samples().ilog2());
            }
            let [task, mesh] = MeshRegisters::of(pipeline, target.generation());
            mesh.write(&mut registers, draw.mesh_groups, 0);
            if let Some(control) = control {
                let tasks = Tasks { registers: &registers, control, task, mesh };
                return run_tasks(device, Source::Object(program), (&tasks, &registers), draw, &rasteriser);
            }
            let statistics = run(device, Source::Object(program), (&registers, &rings), draw, &rasteriser)?;
            feedback.iter().try_for_each(|tables| tables.save(device, draw))?;
            Ok(statistics)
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
        self.with_temporaries(|device| {
            run(device, Source::Driver(target), (registers, &Rings::default()), draw, &rasteriser)
        })
    }

    /// Likewise with a task shader before the mesh shader.
    pub fn draw_tasks(
        &mut self,
        target: Target,
        tasks: &Tasks,
        registers: &RegisterFile,
        draw: &Draw,
    ) -> Result<Statistics, Error> {
        let rasteriser = Rasteriser::new(draw)?;
        self.with_temporaries(|device| {
            run_tasks(device, Source::Driver(target), (tasks, registers), draw, &rasteriser)
        })
    }
}

fn run_tasks(
    device: &mut Device,
    source: Source,
    state: (&Tasks, &RegisterFile),
    draw: &Draw,
    rasteriser: &Rasteriser,
) -> Result<Statistics, Error> {
    require(state.1.is_set(vgt_shader_stages_en::GS_FAST_LAUNCH), "a task shader needs a mesh shader")?;
    task::run(device, source, state, draw.mesh_groups, |device, registers, mesh_groups| {
        let draw = Draw { mesh_groups, ..draw.clone() };
        device
            .with_temporaries(|device| run(device, source, (registers, &Rings::default()), &draw, rasteriser))
    })
}

fn run(
    device: &mut Device,
    source: Source,
    state @ (registers, _): (&RegisterFile, &Rings),
    draw: &Draw,
    rasteriser: &Rasteriser,
) -> Result<Statistics, Error> {
    device.load_stream_counters(registers);
    let stages = Stages::read(&device.memory, source, registers)?;
    let pixel =
        pixel::has_effects(registers).then(|| Shader::read(&device.memory, source, registers, Stage::Ps));
    let pixel = pixel.transpose()?;
    let mut pixels = pixel
        .as_ref()
        .map(|pixel| PixelStage::new(&mut device.memory, pixel, registers, draw))
        .transpose()?;
    let mut rasterise = |device: &mut Device, mut corners: Vec<Vertex>| {
        let Vertex { layer, viewport, shading_rate, .. } =
            corners[draw.provoking_vertex.corner(corners.len())];
        corners.iter_mut().for_each(|corner| {
            (corner.layer, corner.viewport, corner.shading_rate) = (layer, viewport, shading_rate)
        });
        rasteriser.draw(&corners, |face| match &mut pixels {
            Some(pixels) => pixels.shade(device, face),
            None => merge::test_face(&mut device.memory, draw, &face),
        })
    };
    let mut statistics = front_end::run(device, &stages, state, draw, &mut rasterise)?;
    if let Some(pixels) = &mut pixels {
        pixels.flush(device)?;
        statistics += pixels.statistics();
    }
    Ok(statistics)
}

/// A pipeline whose metadata gives no size for its patches takes the draw's.
fn set_patch_size(registers: &mut RegisterFile, topology: Topology) {
    let Topology::Patches(size) = topology else { return };
    for field in [vgt_ls_hs_config::HS_NUM_INPUT_CP, vgt_primitive_type::NUM_INPUT_CP] {
        if !registers.is_set(field) {
            registers.set(field, size.into());
        }
    }
}

/// Shaders and registers disagree, which would hang the hardware or draw garbage.
fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Contract(rule)) }
}
