//! The pixel stage: gathers quads into waves, gives them their inputs, and passes on what they export.

use std::rc::Rc;

use half::f16;
use wavesmith_isa::registers::*;
use wavesmith_isa::{ExportTarget, Feature};

use super::exports::PixelExports;
use super::merge::{self, Sample};
use super::raster::Face;
use super::state::{Draw, ProvokingVertex};
use crate::device::Device;
use crate::error::Error;
use crate::launch::pixel_inputs::{
    InputLayout, PIXEL_INPUT_VGPRS, PixelInput, parameter_bytes, primitive_mask, store_attribute,
};
use crate::launch::runner::Runner;
use crate::launch::shader::Shader;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::word::{Word, lanes, low_bits, whole_quads};

/// In `SPI_PS_INPUT_CNTL`'s offset: the attribute is a constant or, if flat, comes as its three vertices.
const NO_SOURCE: u32 = 1 << 5;

/// The hardware starts no wave for a pixel shader that has nothing to give.
pub(super) fn has_effects(registers: &RegisterFile) -> bool {
    use db_shader_control::{EXEC_ON_NOOP, KILL_ENABLE};
    [CB_SHADER_MASK, SPI_SHADER_Z_FORMAT, KILL_ENABLE, EXEC_ON_NOOP]
        .iter()
        .any(|&field| registers.is_set(field))
}

/// Two by two pixels of one face.
struct Quad {
    /// Its index in [`PixelStage::faces`].
    face: usize,
    origin: [u32; 2],
    /// The samples of each pixel that this invocation stands for. A helper has none.
    coverage: [u8; 4],
    /// The sample mask that each pixel reads. With per-sample shading it is still the whole pixel's.
    sample_masks: [u8; 4],
    /// With per-sample shading.
    sample: Option<usize>,
}

impl Quad {
    fn pixel(&self, lane: usize) -> [u32; 2] {
        [self.origin[0] + lane as u32 % 2, self.origin[1] + lane as u32 / 2 % 2]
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
    /// The wave that is being filled.
    faces: Vec<Rc<Face>>,
    quads: Vec<Quad>,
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
        runner.check_input_sgprs(shader.user_sgprs.len() + 1);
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
            runner,
            faces: Vec::new(),
            quads: Vec::new(),
        })
    }

    pub fn statistics(&self) -> Statistics {
        self.runner.statistics()
    }

    /// Queues the quads of a face, and runs each wave that fills up.
    pub fn shade(&mut self, device: &mut Device, face: Face) -> Result<(), Error> {
        let face = Rc::new(face);
        let [columns, rows] = face.bounds.clone().map(|range| (range.start & !1..range.end).step_by(2));
        let per_sample = self.per_sample;
        for origin in rows.flat_map(|y| columns.clone().map(move |x| [x, y])) {
            let mut whole = Quad { face: 0, origin, coverage: [0; 4], sample_masks: [0; 4], sample: None };
            for lane in 0..4 {
                let (pixel, samples) = (whole.pixel(lane), face.coverage(whole.pixel(lane)));
                whole.coverage[lane] = samples;
                if self.tests_early {
                    whole.coverage[lane] = merge::test_pixel(
                        &mut device.memory,
                        self.draw,
                        &face,
                        pixel,
                        samples,
                        (None, None),
                    )?;
                }
                let is_tested = self.masks_follow_tests || whole.coverage[lane] == 0;
                whole.sample_masks[lane] = if is_tested { whole.coverage[lane] } else { samples };
            }
            for sample in 0..if per_sample { face.samples() } else { 1 } {
                let coverage =
                    whole.coverage.map(|samples| if per_sample { samples & 1 << sample } else { samples });
                if coverage != [0; 4] {
                    self.push(
                        device,
                        &face,
                        Quad { coverage, sample: per_sample.then_some(sample), ..whole },
                    )?;
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, device: &mut Device, face: &Rc<Face>, quad: Quad) -> Result<(), Error> {
        if !self.faces.last().is_some_and(|last| Rc::ptr_eq(last, face)) {
            self.faces.push(face.clone());
        }
        self.quads.push(Quad { face: self.faces.len() - 1, ..quad });
        if self.quads.len() * 4 == self.runner.setup.lanes() { self.flush(device) } else { Ok(()) }
    }

    /// Runs the wave that is being filled, full or not.
    pub fn flush(&mut self, device: &mut Device) -> Result<(), Error> {
        let Some(&Quad { origin: [x, y], .. }) = self.quads.first() else { return Ok(()) };
        let covered = self.start_wave(&mut device.memory)?;
        self.runner.run_group(device, [x, y, 0])?;
        let exports =
            PixelExports::new(&self.runner.waves()[0].exports, self.registers, self.runner.target())?;
        for lane in lanes(exports.survivors(covered)?) {
            let quad = &self.quads[lane / 4];
            let (face, pixel) = (&self.faces[quad.face], quad.pixel(lane));
            let (depth, stencil, sample_mask) = exports.depth(lane);
            let mut samples = quad.coverage[lane % 4] & sample_mask;
            if self.draw.alpha_to_coverage
                && let Some(alpha) = exports.coverage_alpha(lane)?
            {
                samples &= low_bits((alpha.clamp(0.0, 1.0) * face.samples() as f32).round() as u32) as u8;
            }
            if !self.tests_early {
                samples =
                    merge::test_pixel(&mut device.memory, self.draw, face, pixel, samples, (depth, stencil))?;
            }
            for (location, target) in self.draw.color_targets.iter().enumerate() {
                let Some((target, color)) = target.as_ref().zip(exports.color(location, lane)) else {
                    continue;
                };
                for sample in lanes(samples.into()) {
                    merge::write_color(&mut device.memory, target, Sample::of(face, pixel, sample), &color)?;
                }
            }
        }
        self.faces.clear();
        self.quads.clear();
        Ok(())
    }

    /// Fills the wave's registers and LDS, and returns its covered lanes.
    fn start_wave(&mut self, memory: &mut Memory) -> Result<u64, Error> {
        let lanes = 0..self.quads.len() * 4;
        let covered =
            lanes.clone().map(|lane| u64::from(self.quads[lane / 4].coverage[lane % 4] != 0) << lane).sum();
        let inputs: Vec<_> = lanes.map(|lane| self.inputs(&self.quads[lane / 4], lane % 4)).collect();
        let starts = self
            .quads
            .windows(2)
            .rev()
            .fold(0, |starts, pair| starts << 1 | u32::from(pair[0].face != pair[1].face));
        let count = self.vertex_inputs + self.primitive_inputs;
        self.runner.setup.lds_bytes = parameter_bytes(count, self.faces.len());

        let (waves, scratch) = self.runner.start_group(memory, 1)?;
        let wave = &mut waves[0];
        wave.set_exec(covered);
        wave.set_user_sgprs(self.user_sgprs);
        let next = wave.set_inputs(self.user_sgprs.len() as u8, [primitive_mask(starts)]);
        wave.set_inputs(next, self.passes_scratch_offset.then_some(scratch.offsets[0]));
        self.layout.fill(wave, whole_quads(covered), |index, lane| inputs[lane][index]);
        for (index, face) in self.faces.iter().enumerate() {
            for attribute in 0..count {
                let is_per_primitive = attribute >= self.vertex_inputs;
                let terms =
                    terms(face, self.registers, attribute, is_per_primitive, self.draw.provoking_vertex);
                store_attribute(self.runner.lds(), attribute, index, self.faces.len(), &terms);
            }
        }
        Ok(covered)
    }

    fn inputs(&self, quad: &Quad, lane: usize) -> [u32; PIXEL_INPUT_VGPRS] {
        use PixelInput::*;
        let (face, pixel, coverage) = (&self.faces[quad.face], quad.pixel(lane), quad.coverage[lane]);
        let centre_point = pixel.map(|coordinate| f64::from(coordinate) + 0.5);
        let centre = face.interpolate(centre_point);
        let at = |sample| {
            (face.sample_position(pixel, sample), face.interpolate(face.sample_position(pixel, sample)))
        };
        let sample = quad.sample.map_or((centre_point, centre), at);
        let partly_covered = coverage != 0 && (coverage.count_ones() as usize) < face.samples();
        let centroid = if partly_covered { at(coverage.trailing_zeros() as usize).1 } else { centre };
        let is_at_sample = self.registers.is_set(spi_baryc_cntl::POS_FLOAT_LOCATION);
        let (point, position) = if is_at_sample { sample } else { (centre_point, centre) };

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
        values[Ancillary.vgprs().start] =
            (quad.sample.unwrap_or(0) as u32) << 8 | face.vertices[0].layer << 16;
        values[Coverage.vgprs().start] = quad.sample_masks[lane].into();
        values[FixedPosition.vgprs().start] = pixel[0] | pixel[1] << 16;
        values
    }
}

/// P0, P10 and P20 of each channel of an attribute.
fn terms(
    face: &Face,
    registers: &RegisterFile,
    attribute: usize,
    is_per_primitive: bool,
    provoking: ProvokingVertex,
) -> [[Word; 3]; 4] {
    use spi_ps_input_cntl::*;
    let [offset, default] = [OFFSET, DEFAULT_VAL].map(|field| registers.get(field.at(attribute)));
    let [is_flat, is_sprite, has_halves, is_marked] =
        [FLAT_SHADE, PT_SPRITE_TEX, FP16_INTERP_MODE, PRIM_ATTR]
            .map(|field| registers.is_set(field.at(attribute)));
    let floats = |values: [f32; 3]| values.map(|value| Word::new(value.to_bits()));
    if is_sprite && face.is_point && registers.is_set(spi_interp_control_0::PNT_SPRITE_ENA) {
        return [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3], [1.0, 0.0, 0.0]].map(floats);
    }
    let has_source = offset & NO_SOURCE == 0;
    if !has_source && !is_flat {
        let [color, alpha] = [2, 1].map(|bit| f32::from(default & bit != 0));
        return [color, color, color, alpha].map(|value| floats([value, 0.0, 0.0]));
    }
    let slot = (offset & !NO_SOURCE) as usize;
    if is_per_primitive || is_marked {
        let words = face.vertices[0].primitive_attributes.get(slot).unwrap_or(&[Word::UNDEFINED; 4]);
        return words.map(|word| [word, Word::ZERO, Word::ZERO]);
    }
    [0, 1, 2, 3].map(|channel| {
        let [a, b, c] = face
            .vertices
            .each_ref()
            .map(|vertex| vertex.attributes.get(slot).map_or(Word::UNDEFINED, |words| words[channel]));
        match (has_source, is_flat) {
            (false, _) => [a, b, c],
            (true, true) => [[a, b, c][provoking.corner(3)], Word::ZERO, Word::ZERO],
            (true, false) => [a, difference(b, a, has_halves), difference(c, a, has_halves)],
        }
    })
}

fn difference(to: Word, from: Word, halves: bool) -> Word {
    if !halves {
        return Word::tainted(
            (f32::from_bits(to.bits) - f32::from_bits(from.bits)).to_bits(),
            to.poison | from.poison != 0,
        );
    }
    [0, 16].into_iter().fold(Word::ZERO, |word, offset| {
        let [to, from] = [to, from].map(|word| word.field(offset, 16));
        let bits = (f16::from_bits(to.bits as u16) - f16::from_bits(from.bits as u16)).to_bits();
        word.with_field(offset, 16, Word::tainted(bits.into(), to.poison | from.poison != 0))
    })
}
