//! The pixel stage: gathers quads into waves, gives them their inputs, and passes on what they export.

use std::rc::Rc;

use half::f16;
use wavesmith_elf::pal::{GraphicsRegisters, HardwareStage, SpiPsInputCntl};
use wavesmith_isa::{ExportTarget, Feature};

use super::exports::PixelExports;
use super::merge::{self, Sample};
use super::raster::Face;
use super::state::Draw;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::launch::pal::{self, DriverValues};
use crate::launch::pixel_inputs::{
    InputLayout, PIXEL_INPUT_VGPRS, PixelInput, parameter_bytes, primitive_mask, store_attribute,
};
use crate::launch::runner::Runner;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::word::{Word, lanes, whole_quads};

/// In `SPI_PS_INPUT_CNTL`'s offset: the attribute is a constant or, if flat, comes as its three vertices.
const NO_SOURCE: u8 = 1 << 5;

/// Two by two pixels of one face.
struct Quad {
    /// Its index in [`PixelStage::faces`].
    face: usize,
    origin: [u32; 2],
    /// The samples of each pixel that this invocation stands for. A helper has none.
    coverage: [u8; 4],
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
    registers: &'a GraphicsRegisters,
    draw: &'a Draw,
    layout: InputLayout,
    user_sgprs: Vec<Word>,
    passes_scratch_offset: bool,
    /// The wave that is being filled.
    faces: Vec<Rc<Face>>,
    quads: Vec<Quad>,
}

impl<'a> PixelStage<'a> {
    pub fn new(
        memory: &mut Memory,
        program: &'a Program,
        settings: &HardwareStage,
        registers: &'a GraphicsRegisters,
        values: DriverValues,
        draw: &'a Draw,
    ) -> Result<Self, Error> {
        let mut runner = Runner::new(memory, program, pal::setup(program, settings)?, 1)?;
        let interpolants = registers.spi_ps_in_control.as_ref().map_or(0, |control| control.num_interps);
        super::require(
            usize::from(interpolants) <= registers.spi_ps_input_cntl.len(),
            "each interpolant needs its SPI_PS_INPUT_CNTL",
        )?;
        // The primitive mask follows the user SGPRs.
        runner.check_input_sgprs(settings.user_sgprs as usize + 1);
        let has_parameter = interpolants != 0
            || registers.spi_ps_in_control.as_ref().is_some_and(|control| control.param_gen);
        runner.avoid(
            Feature::PixelLdsBug,
            settings.lds_size != 0 && !has_parameter,
            "a pixel shader has LDS but no parameter",
        );
        runner.setup.unformatted_targets = [
            (registers.spi_shader_col_format.unwrap_or_default().0[0] == 0).then_some(ExportTarget::Mrt(0)),
            (registers.spi_shader_z_format.unwrap_or(0) == 0).then_some(ExportTarget::MrtZ),
        ];
        Ok(PixelStage {
            registers,
            draw,
            layout: InputLayout::of(pal::pipeline(program)?)?,
            user_sgprs: pal::user_sgprs(memory, &runner, settings, &values),
            passes_scratch_offset: settings.scratch_en
                && !runner.target().has_feature(Feature::ArchitectedScratch),
            runner,
            faces: Vec::new(),
            quads: Vec::new(),
        })
    }

    pub fn statistics(&self) -> Statistics {
        self.runner.statistics()
    }

    fn tests_early(&self) -> bool {
        self.registers.db_shader_control.is_some_and(|control| control.depth_before_shader)
    }

    /// Queues the quads of a face, and runs each wave that fills up.
    pub fn shade(&mut self, device: &mut Device, face: Face) -> Result<(), Error> {
        let face = Rc::new(face);
        let [columns, rows] = face.bounds.clone().map(|range| (range.start & !1..range.end).step_by(2));
        let per_sample = self.registers.ps_iter_sample == Some(true);
        for origin in rows.flat_map(|y| columns.clone().map(move |x| [x, y])) {
            let mut whole = Quad { face: 0, origin, coverage: [0; 4], sample: None };
            for lane in 0..4 {
                whole.coverage[lane] = face.coverage(whole.pixel(lane));
                if self.tests_early() {
                    whole.coverage[lane] = self.test(
                        &mut device.memory,
                        &face,
                        whole.pixel(lane),
                        whole.coverage[lane],
                        None,
                        None,
                    )?;
                }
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
            if !self.tests_early() {
                samples = self.test(&mut device.memory, face, pixel, samples, depth, stencil)?;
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

    /// The samples that pass the depth and stencil tests, given what the shader exported for them.
    fn test(
        &self,
        memory: &mut Memory,
        face: &Face,
        pixel: [u32; 2],
        samples: u8,
        depth: Option<f32>,
        stencil: Option<u8>,
    ) -> Result<u8, Error> {
        if self.draw.depth.is_none() && self.draw.stencil.is_none() {
            return Ok(samples);
        }
        lanes(samples.into()).try_fold(0, |passed, sample| {
            let depth = depth.unwrap_or_else(|| face.interpolate(face.sample_position(pixel, sample)).depth);
            let passes = merge::test(
                memory,
                self.draw,
                Sample::of(face, pixel, sample),
                face.is_front,
                depth,
                stencil,
            )?;
            Ok(passed | u8::from(passes) << sample)
        })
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
        let count = self.registers.spi_ps_in_control.as_ref().map_or(0, |control| control.num_interps.into());
        self.runner.setup.lds_bytes = parameter_bytes(count, self.faces.len());

        let (waves, scratch) = self.runner.start_group(memory, 1)?;
        let wave = &mut waves[0];
        wave.set_exec(covered);
        (0..).zip(&self.user_sgprs).for_each(|(register, &word)| wave.set_scalar(register, word));
        let next = wave.set_inputs(self.user_sgprs.len() as u8, [primitive_mask(starts)]);
        wave.set_inputs(next, self.passes_scratch_offset.then_some(scratch.offsets[0]));
        self.layout.fill(wave, whole_quads(covered), |index, lane| inputs[lane][index]);
        for (index, face) in self.faces.iter().enumerate() {
            for (attribute, control) in self.registers.spi_ps_input_cntl[..count].iter().enumerate() {
                store_attribute(
                    self.runner.lds(),
                    attribute,
                    index,
                    self.faces.len(),
                    &terms(face, control),
                );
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
        let control = self.registers.spi_baryc_cntl.unwrap_or_default();
        let (point, position) = if control.pos_float_location == 0 { (centre_point, centre) } else { sample };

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
        if control.front_face_all_bits {
            values[FrontFace.vgprs().start] = face.is_front.into();
        }
        values[Ancillary.vgprs().start] =
            (quad.sample.unwrap_or(0) as u32) << 8 | face.vertices[0].layer << 16;
        // With per-sample shading this is still the whole pixel's, and the shader has to mask it.
        values[Coverage.vgprs().start] =
            if quad.sample.is_some() { face.coverage(pixel) } else { coverage }.into();
        values[FixedPosition.vgprs().start] = pixel[0] | pixel[1] << 16;
        values
    }
}

/// P0, P10 and P20 of each channel of an attribute.
fn terms(face: &Face, control: &SpiPsInputCntl) -> [[Word; 3]; 4] {
    let floats = |values: [f32; 3]| values.map(|value| Word::new(value.to_bits()));
    if control.pt_sprite_tex && face.is_point {
        return [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0; 3], [1.0, 0.0, 0.0]].map(floats);
    }
    let has_source = control.offset & NO_SOURCE == 0;
    if !has_source && !control.flat_shade {
        let [color, alpha] = [2, 1].map(|bit| f32::from(control.default_val & bit != 0));
        return [color, color, color, alpha].map(|value| floats([value, 0.0, 0.0]));
    }
    let slot = usize::from(control.offset & !NO_SOURCE);
    [0, 1, 2, 3].map(|channel| {
        let [a, b, c] = face
            .vertices
            .each_ref()
            .map(|vertex| vertex.attributes.get(slot).map_or(Word::UNDEFINED, |words| words[channel]));
        match (has_source, control.flat_shade) {
            (false, _) => [a, b, c],
            (true, true) => [a, Word::ZERO, Word::ZERO],
            (true, false) => {
                [a, difference(b, a, control.fp16_interp_mode), difference(c, a, control.fp16_interp_mode)]
            }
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
