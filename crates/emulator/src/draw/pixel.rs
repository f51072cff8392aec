//! The pixel stage: gathers quads into waves, gives them their inputs, and passes on what they export.

use std::rc::Rc;

use wavesmith_isa::registers::spi_shader_pgm_rsrc1_ps::LOAD_PROVOKING_VTX;
use wavesmith_isa::registers::spi_shader_pgm_rsrc2_ps::LOAD_COLLISION_WAVEID;
use wavesmith_isa::registers::*;
use wavesmith_isa::{ExportTarget, Feature};

use super::attributes::{Setup, sees_rotation, terms};
use super::exports::PixelExports;
use super::merge::{self, Sample};
use super::order::{self, Order};
use super::raster::{Face, Interpolants};
use super::require;
use super::state::Draw;
use crate::device::Device;
use crate::error::Error;
use crate::launch::pixel_inputs::{
    InputLayout, PIXEL_INPUT_VGPRS, PixelInput, parameter_bytes, primitive_mask, store_attribute,
};
use crate::launch::runner::Runner;
use crate::launch::shader::Shader;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::output::Export;
use crate::word::{Word, lanes, low_bits, whole_quads};

/// The hardware starts no wave for a pixel shader that has nothing to give.
pub(super) fn has_effects(registers: &RegisterFile) -> bool {
    use db_shader_control::{EXEC_ON_NOOP, KILL_ENABLE};
    [CB_SHADER_MASK, SPI_SHADER_Z_FORMAT, KILL_ENABLE, EXEC_ON_NOOP]
        .iter()
        .any(|&field| registers.is_set(field))
}

/// Two by two fragments of one face.
#[derive(Clone, Copy)]
struct Quad {
    /// Its index in [`Batch::faces`].
    face: usize,
    origin: [u32; 2],
    /// The logarithms of a fragment's width and height in pixels.
    rate: [u32; 2],
    /// For each fragment and each of its pixels, the samples that this invocation stands for. A helper has none.
    coverage: [[u8; 4]; 4],
    /// The sample mask that each fragment reads. With per-sample shading it is still the whole pixel's.
    sample_masks: [u8; 4],
    /// With per-sample shading.
    sample: Option<usize>,
}

impl Quad {
    /// The first of a fragment.
    fn pixel(&self, lane: usize) -> [u32; 2] {
        [0, 1].map(|axis| self.origin[axis] + ((lane as u32 >> axis & 1) << self.rate[axis]))
    }

    /// Each pixel of a fragment, with its coverage.
    fn pixels(&self, lane: usize) -> impl Iterator<Item = ([u32; 2], u8)> + use<> {
        let ([x, y], [wide, high]) = (self.pixel(lane), self.rate);
        let pixels = (0..1 << (wide + high)).map(move |index| [x + (index & wide), y + (index >> wide)]);
        pixels.zip(self.coverage[lane % 4])
    }
}

/// What one wave shades.
#[derive(Default)]
struct Batch {
    faces: Vec<Rc<Setup>>,
    quads: Vec<Quad>,
}

impl Batch {
    fn covered(&self) -> u64 {
        let fragments = self.quads.iter().flat_map(|quad| quad.coverage);
        fragments.zip(0..).map(|(coverage, lane)| u64::from(coverage != [0; 4]) << lane).sum()
    }
}

pub(super) struct PixelStage<'a> {
    runner: Runner<'a>,
    registers: &'a RegisterFile,
    draw: &'a Draw,
    layout: InputLayout,
    user_sgprs: &'a [Word],
    passes_scratch_offset: bool,
    /// How many attributes it reads. On GFX10.3 those of the primitive come last.
    vertex_inputs: usize,
    primitive_inputs: usize,
    tests_early: bool,
    masks_follow_tests: bool,
    per_sample: bool,
    /// Triangles take each rotation in turn, if the shader can tell.
    next_rotation: Option<usize>,
    order: Option<Order>,
    filling: Batch,
    /// Ordered waves that have started, each with its room.
    held: Vec<(usize, Batch)>,
}

impl<'a> PixelStage<'a> {
    pub fn new(
        memory: &mut Memory,
        shader: &'a Shader,
        registers: &'a RegisterFile,
        draw: &'a Draw,
    ) -> Result<Self, Error> {
        use {spi_ps_in_control as old, spi_shader_gs_out_config_ps as new};
        let mut runner = Runner::new(memory, shader.program(), shader.setup, 1)?;
        let vertex_inputs = registers.either([old::NUM_INTERP, new::NUM_INTERP]) as usize;
        // The primitive mask follows the user SGPRs.
        runner.check_input_sgprs(
            shader.user_sgprs.len() + 1 + usize::from(registers.is_set(LOAD_PROVOKING_VTX)),
        );
        let has_parameter = vertex_inputs != 0 || registers.is_set(old::PARAM_GEN);
        runner.avoid(
            Feature::PixelLdsBug,
            shader.setup.lds_bytes != 0 && !has_parameter,
            "a pixel shader has LDS but no parameter",
        );
        runner.setup.unformatted_targets = [
            (registers.get(SPI_SHADER_COL_FORMAT) & 0xf == 0).then_some(ExportTarget::Mrt(0)),
            (!registers.is_set(SPI_SHADER_Z_FORMAT)).then_some(ExportTarget::MrtZ),
        ];
        // On GFX12 RADV still sets the first of these, and PAL the second.
        let iterates =
            registers.either([pa_sc_mode_cntl_1::PS_ITER_SAMPLE, pa_sc_shader_control::PS_ITER_SAMPLE]);
        let iterations = registers.either([db_eqaa::PS_ITER_SAMPLES, pa_sc_aa_config::PS_ITER_SAMPLES]);
        Ok(PixelStage {
            registers,
            draw,
            layout: InputLayout::new(
                registers.get(spi_ps_input_ena::INPUTS),
                registers.get(spi_ps_input_addr::INPUTS),
            )?,
            user_sgprs: &shader.user_sgprs,
            passes_scratch_offset: shader.has_scratch
                && !runner.target().has_feature(Feature::ArchitectedScratch),
            vertex_inputs,
            primitive_inputs: registers.either([old::NUM_PRIM_INTERP, new::NUM_PRIM_INTERP]) as usize,
            tests_early: registers.is_set(db_shader_control::DEPTH_BEFORE_SHADER),
            masks_follow_tests: registers.is_set(db_shader_control::PRE_SHADER_DEPTH_COVERAGE_ENABLE),
            per_sample: iterates != 0 && iterations != 0,
            next_rotation: sees_rotation(registers, vertex_inputs).then_some(0),
            order: Order::new(registers, runner.target())?,
            runner,
            filling: Batch::default(),
            held: Vec::new(),
        })
    }

    pub fn statistics(&self) -> Statistics {
        self.runner.statistics()
    }

    /// Queues the quads of a face, and runs each wave that fills up.
    pub fn shade(&mut self, device: &mut Device, face: Face) -> Result<(), Error> {
        let rate = self.draw.fragment_rate(face.vertices[0].shading_rate);
        let has_rates = GE_VRS_RATE.exists(self.runner.target().generation());
        require(
            rate == [0; 2] || has_rates && !self.per_sample && !self.layout.has(PixelInput::Coverage),
            "coarse shading needs gfx10.3, and a shader that neither runs for each sample nor reads their mask",
        )?;
        self.next_rotation = self.next_rotation.map(|rotation| (rotation + 1) % 3);
        let setup = Rc::new(Setup { face, rotation: self.next_rotation });
        let (face, per_sample) = (&setup.face, self.per_sample);
        let [columns, rows] = [0, 1].map(|axis| {
            let (range, side) = (&face.bounds[axis], 2 << rate[axis]);
            (range.start / side * side..range.end).step_by(side as usize)
        });
        for origin in rows.flat_map(|y| columns.clone().map(move |x| [x, y])) {
            let mut whole =
                Quad { face: 0, origin, rate, coverage: [[0; 4]; 4], sample_masks: [0; 4], sample: None };
            for lane in 0..4 {
                for (index, (pixel, _)) in whole.pixels(lane).enumerate() {
                    let samples = face.coverage(pixel);
                    let passed = match self.tests_early {
                        true => merge::test_pixel(
                            &mut device.memory,
                            self.draw,
                            face,
                            pixel,
                            samples,
                            (None, None),
                        )?,
                        false => samples,
                    };
                    whole.coverage[lane][index] = passed;
                    whole.sample_masks[lane] =
                        if self.masks_follow_tests || passed == 0 { passed } else { samples };
                }
            }
            for sample in 0..if per_sample { face.samples() } else { 1 } {
                let own = if per_sample { 1 << sample } else { u8::MAX };
                let coverage = whole.coverage.map(|pixels| pixels.map(|samples| samples & own));
                if coverage != [[0; 4]; 4] {
                    self.push(
                        device,
                        &setup,
                        Quad { coverage, sample: per_sample.then_some(sample), ..whole },
                    )?;
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, device: &mut Device, setup: &Rc<Setup>, quad: Quad) -> Result<(), Error> {
        let layer = setup.face.vertices[0].layer;
        let places =
            || (0..4).flat_map(|lane| quad.pixels(lane)).map(|([x, y], samples)| ([x, y, layer], samples));
        if self
            .order
            .as_ref()
            .is_some_and(|order| places().any(|(place, samples)| order.collides(place, samples)))
        {
            self.launch(device)?;
        }
        if let Some(order) = &mut self.order {
            places().for_each(|(place, samples)| order.cover(place, samples));
        }
        let Batch { faces, quads } = &mut self.filling;
        if !faces.last().is_some_and(|last| Rc::ptr_eq(last, setup)) {
            faces.push(setup.clone());
        }
        quads.push(Quad { face: faces.len() - 1, ..quad });
        if quads.len() * 4 == self.runner.setup.lanes() { self.launch(device) } else { Ok(()) }
    }

    /// Shades all that has been queued.
    pub fn flush(&mut self, device: &mut Device) -> Result<(), Error> {
        self.launch(device)?;
        self.run_held(device)
    }

    /// Starts the wave that is being filled, full or not.
    fn launch(&mut self, device: &mut Device) -> Result<(), Error> {
        let batch = std::mem::take(&mut self.filling);
        let Some(&Quad { origin: [x, y], .. }) = batch.quads.first() else { return Ok(()) };
        self.start_wave(&mut device.memory, &batch)?;
        if self.order.is_none() {
            self.runner.run_group(device, [x, y, 0])?;
            return self.merge(&mut device.memory, &batch, &self.runner.waves()[0].exports);
        }
        self.held.push((self.runner.hold_group(device, [x, y, 0])?, batch));
        if self.held.len() == order::WAVES { self.run_held(device) } else { Ok(()) }
    }

    fn run_held(&mut self, device: &mut Device) -> Result<(), Error> {
        order::run(device, &mut self.runner, &Vec::from_iter(self.held.iter().map(|held| held.0)))?;
        for (room, batch) in std::mem::take(&mut self.held) {
            let exports = std::mem::take(&mut self.runner.first_wave(room).exports);
            require(!exports.is_empty(), "an ordered pixel shader must export something")?;
            self.merge(&mut device.memory, &batch, &exports)?;
        }
        self.runner.release_groups();
        Ok(())
    }

    fn merge(&self, memory: &mut Memory, batch: &Batch, exports: &[Export]) -> Result<(), Error> {
        let exports = PixelExports::new(exports, self.registers, self.runner.target())?;
        for lane in lanes(exports.survivors(batch.covered())?) {
            let quad = &batch.quads[lane / 4];
            let face = &batch.faces[quad.face].face;
            let (depth, stencil, mut sample_mask) = exports.depth(lane);
            if self.draw.alpha_to_coverage
                && let Some(alpha) = exports.coverage_alpha(lane)?
            {
                sample_mask &= low_bits((alpha.clamp(0.0, 1.0) * face.samples() as f32).round() as u32) as u8;
            }
            for (pixel, coverage) in quad.pixels(lane) {
                let mut samples = coverage & sample_mask;
                if !self.tests_early {
                    samples = merge::test_pixel(memory, self.draw, face, pixel, samples, (depth, stencil))?;
                }
                for (location, target) in self.draw.color_targets.iter().enumerate() {
                    let Some((target, color)) = target.as_ref().zip(exports.color(location, lane)) else {
                        continue;
                    };
                    for sample in lanes(samples.into()) {
                        merge::write_color(memory, target, Sample::of(face, pixel, sample), &color)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Fills the wave's registers and LDS.
    fn start_wave(&mut self, memory: &mut Memory, batch: &Batch) -> Result<(), Error> {
        let (Batch { faces, quads }, covered, target) = (batch, batch.covered(), self.runner.target());
        let fragments = quads.iter().flat_map(|quad| (0..4).map(move |lane| (quad, lane)));
        let inputs: Vec<_> =
            fragments.map(|(quad, lane)| self.inputs(&faces[quad.face], quad, lane)).collect();
        let starts = quads
            .windows(2)
            .rev()
            .fold(0, |starts, pair| starts << 1 | u32::from(pair[0].face != pair[1].face));
        let rotations = quads.iter().rev().fold(0, |bits, quad| bits << 2 | faces[quad.face].first() as u32);
        let count = self.vertex_inputs + self.primitive_inputs;
        self.runner.setup.lds_bytes = parameter_bytes(count, faces.len());

        let (waves, scratch) = self.runner.start_group(memory, 1)?;
        let wave = &mut waves[0];
        wave.set_exec(covered);
        wave.set_user_sgprs(self.user_sgprs);
        wave.turn = self.order.as_mut().map(Order::next_turn);
        let system = [
            Some(primitive_mask(starts)),
            wave.turn
                .filter(|_| self.registers.is_set(LOAD_COLLISION_WAVEID))
                .map(|turn| turn.collision(target)),
            self.registers.is_set(LOAD_PROVOKING_VTX).then_some(rotations),
            self.passes_scratch_offset.then_some(scratch.offsets[0]),
        ];
        wave.set_inputs(self.user_sgprs.len() as u8, system.into_iter().flatten());
        self.layout.fill(wave, whole_quads(covered), |index, lane| inputs[lane][index]);
        for (index, face) in faces.iter().enumerate() {
            for attribute in 0..count {
                let is_per_primitive = attribute >= self.vertex_inputs;
                let terms =
                    terms(face, self.registers, attribute, is_per_primitive, self.draw.provoking_vertex);
                store_attribute(self.runner.lds(), attribute, index, faces.len(), &terms);
            }
        }
        Ok(())
    }

    fn inputs(&self, setup: &Setup, quad: &Quad, lane: usize) -> [u32; PIXEL_INPUT_VGPRS] {
        use PixelInput::*;
        let (face, pixel) = (&setup.face, quad.pixel(lane));
        let interpolate = |point| {
            let drawn = face.interpolate(point);
            Interpolants {
                perspective: setup.weights(drawn.perspective),
                linear: setup.weights(drawn.linear),
                ..drawn
            }
        };
        let centre_point = [0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(1 << quad.rate[axis]) / 2.0);
        let centre = interpolate(centre_point);
        let at = |pixel, sample| {
            (face.sample_position(pixel, sample), interpolate(face.sample_position(pixel, sample)))
        };
        let sample = quad.sample.map_or((centre_point, centre), |sample| at(pixel, sample));
        let is_whole =
            quad.pixels(lane).all(|(_, coverage)| coverage.count_ones() as usize == face.samples());
        let first_covered = quad.pixels(lane).find(|&(_, coverage)| coverage != 0 && !is_whole);
        let centroid =
            first_covered.map_or(centre, |(pixel, coverage)| at(pixel, coverage.trailing_zeros() as usize).1);
        let is_at_sample = self.registers.is_set(spi_baryc_cntl::POS_FLOAT_LOCATION);
        let (point, mut position) = if is_at_sample { sample } else { (centre_point, centre) };
        if quad.rate[0] == 1 && self.runner.target().has_feature(Feature::CoarseDepthBug) {
            position.depth = face.interpolate([point[0] - 0.125, point[1]]).depth;
        }

        let mut values = [0; PIXEL_INPUT_VGPRS];
        let mut set = |input: PixelInput, floats: &[f32]| {
            values[input.vgprs().start..]
                .iter_mut()
                .zip(floats)
                .for_each(|(value, float)| *value = float.to_bits());
        };
        set(PerspectiveSample, &sample.1.perspective);
        set(PerspectiveCenter, &centre.perspective);
        set(PerspectiveCentroid, &centroid.perspective);
        set(
            PullModel,
            &[centre.perspective[0], centre.perspective[1], 1.0].map(|weight| weight * centre.inverse_w),
        );
        set(LinearSample, &sample.1.linear);
        set(LinearCenter, &centre.linear);
        set(LinearCentroid, &centroid.linear);
        set(PositionX, &[point[0] as f32, point[1] as f32, position.depth, position.inverse_w.recip()]);
        set(FrontFace, &[if face.is_front { 1.0 } else { -1.0 }]);
        if self.registers.is_set(spi_baryc_cntl::FRONT_FACE_ALL_BITS) {
            values[FrontFace.vgprs().start] = face.is_front.into();
        }
        values[Ancillary.vgprs().start] = quad.rate[0] << 2
            | quad.rate[1] << 4
            | (quad.sample.unwrap_or(0) as u32) << 8
            | face.vertices[0].layer << 16;
        values[Coverage.vgprs().start] = quad.sample_masks[lane].into();
        values[FixedPosition.vgprs().start] = pixel[0] | pixel[1] << 16;
        values
    }
}
