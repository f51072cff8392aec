//! Starts the waves of the stages before the rasteriser, and fills the registers that several of them have.

use std::ops::Range;

use wavesmith_isa::registers::vgt_shader_stages_en::{GS_EN, PRIMGEN_PASSTHRU_EN};
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

use super::batch::{Batch, Input, Primitive};
use super::require;
use crate::device::Device;
use crate::error::Error;
use crate::launch::runner::Runner;
use crate::launch::shader::{self, Shader};
use crate::memory::Memory;
use crate::wave::Wave;
use crate::word::{Word, low_bits};

/// The most lanes in a group of any of these stages.
pub(super) const MAX_GROUP_LANES: usize = 256;
/// A merged or an NGG wave has this many system SGPRs before its user data.
const SYSTEM_SGPRS: usize = 8;

/// One hardware stage.
pub(super) struct Launcher<'a> {
    pub runner: Runner<'a>,
    /// From s0 on. Those of the system are filled in later.
    sgprs: Vec<Word>,
    has_scratch_offset: bool,
}

/// What a stage's own system SGPRs depend on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Start {
    /// The first SGPR after the user data.
    pub next_sgpr: u8,
    pub scratch_offset: Option<u32>,
    /// How many the group has.
    pub waves: u32,
}

impl<'a> Launcher<'a> {
    /// For groups of up to `lanes`. A merged stage has `system`: the registers that give it s0 and s1.
    pub fn new(
        memory: &mut Memory,
        shader: &'a Shader,
        registers: &RegisterFile,
        system: Option<Field>,
        lanes: usize,
    ) -> Result<Self, Error> {
        let runner =
            Runner::new(memory, shader.program(), shader.setup, lanes.div_ceil(shader.setup.lanes()))?;
        let system = system.map_or(Vec::new(), |first| shader::words(registers, first, SYSTEM_SGPRS));
        Ok(Launcher {
            has_scratch_offset: shader.has_scratch
                && !runner.target().has_feature(Feature::ArchitectedScratch),
            runner,
            sgprs: [&system[..], &shader.user_sgprs].concat(),
        })
    }

    /// Starts the waves for `lanes`, with their user data. `fill` gives each one its other registers.
    pub fn start(
        &mut self,
        memory: &mut Memory,
        lanes: usize,
        mut fill: impl FnMut(&mut Wave, Start),
    ) -> Result<(), Error> {
        let count = lanes.div_ceil(self.runner.setup.lanes());
        let (waves, scratch) = self.runner.start_group(memory, count)?;
        for (wave, &offset) in waves.iter_mut().zip(&scratch.offsets) {
            wave.set_user_sgprs(&self.sgprs);
            let scratch_offset = self.has_scratch_offset.then_some(offset);
            fill(wave, Start { next_sgpr: self.sgprs.len() as u8, scratch_offset, waves: count as u32 });
        }
        Ok(())
    }

    /// Starts them, and runs them to their end.
    pub fn run(
        &mut self,
        device: &mut Device,
        name: [u32; 3],
        lanes: usize,
        fill: impl FnMut(&mut Wave, Start),
    ) -> Result<&[Wave], Error> {
        self.start(&mut device.memory, lanes, fill)?;
        self.runner.run_group(device, name)
    }
}

/// Those of a group's `count` threads that fall to `wave`.
pub(super) fn share(wave: &Wave, count: usize) -> Range<usize> {
    let first = wave.index as usize * wave.lanes;
    first.min(count)..(first + wave.lanes).min(count)
}

/// Gives the first lanes of a VGPR a value for each of `items`, where there is one.
pub(super) fn fill<T>(wave: &mut Wave, register: usize, items: &[T], value: impl Fn(&T) -> Option<Word>) {
    if let Some(column) = wave.vectors.get_mut(register) {
        for (lane, item) in items.iter().enumerate() {
            column.set(lane, value(item).unwrap_or(Word::UNDEFINED));
        }
    }
}

/// For a stage that is not merged. A merged one has to set EXEC itself.
pub(super) fn activate(wave: &mut Wave, lanes: usize) {
    wave.set_exec(low_bits(lanes as u32));
}

/// Fills the VGPRs of a VS or an ES from `first` on. `last` is its `VGPR_COMP_CNT`.
pub(super) fn set_vertices(wave: &mut Wave, target: Target, first: usize, last: u32, inputs: &[Input]) {
    let is_packed = target.has_feature(Feature::PackedNggInputs);
    let has_instance_second = is_packed || target.has_feature(Feature::InstanceIdInV1);
    for index in 0..=last as usize {
        fill(wave, first + index, inputs, |&input| {
            let values = match input {
                Input::Vertex { id, instance } => [
                    Some(id),
                    has_instance_second.then_some(instance),
                    None,
                    (!is_packed).then_some(instance),
                ],
                Input::Domain { coordinates: [u, v], patch, patch_id } => {
                    [u.to_bits(), v.to_bits(), patch, patch_id].map(Some)
                }
                Input::Emitted(offset) => [Some(offset), None, None, None],
            };
            values[index].map(Word::new)
        });
    }
}

/// The bits of each vertex index in a primitive's export, with its edge flag.
pub(super) fn index_bits(target: Target) -> u32 {
    if target.has_feature(Feature::PackedNggInputs) { 9 } else { 10 }
}

/// The shader that follows the tessellator must ask for its place in the off-chip ring, and no other may.
pub(super) fn check_off_chip(registers: &RegisterFile, enable: Field, is_domain: bool) -> Result<(), Error> {
    require(registers.is_set(enable) == is_domain, "OC_LDS_EN must be on exactly for a domain shader")
}

/// The instances of the geometry shader.
pub(super) fn invocations(registers: &RegisterFile) -> u32 {
    use vgt_gs_instance_cnt::{CNT, ENABLE};
    if registers.is_set(ENABLE) { registers.get(CNT).max(1) } else { 1 }
}

/// The inputs of a GS that is merged with its ES, whether it is a legacy one or a primitive shader.
#[derive(Clone, Copy)]
pub(super) struct MergedGeometry<'a> {
    target: Target,
    registers: &'a RegisterFile,
    /// What a vertex's index is multiplied by.
    scale: u32,
}

impl<'a> MergedGeometry<'a> {
    /// For groups of up to `vertices`.
    pub fn new(target: Target, registers: &'a RegisterFile, vertices: usize) -> Result<Self, Error> {
        let has_hull = registers.is_set(vgt_shader_stages_en::HS_EN);
        check_off_chip(registers, spi_shader_pgm_rsrc2_gs::OC_LDS_EN, has_hull)?;
        let scale = registers.written(VGT_ESGS_RING_ITEMSIZE).unwrap_or(1);
        require(
            u64::from(scale) * (vertices.saturating_sub(1) as u64) <= u16::MAX.into(),
            "VGT_ESGS_RING_ITEMSIZE makes the offset of a vertex overflow 16 bits",
        )?;
        Ok(MergedGeometry { target, registers, scale })
    }

    /// Fills all but s2 and s5. `id` is the one that a legacy wave sends with its messages.
    pub fn set(self, wave: &mut Wave, start: Start, group: &Batch, id: u8) {
        let inputs = &group.inputs[share(wave, group.inputs.len())];
        let primitives = &group.primitives[share(wave, group.primitives.len())];
        wave.set_exec(1);
        let counts = inputs.len() as u32 | (primitives.len() as u32) << 8;
        let info = counts | u32::from(id) << 16 | wave.index << 24 | start.waves << 28;
        wave.set_inputs(3, [info].into_iter().chain(group.off_chip));
        let first = if self.target.has_feature(Feature::PackedNggInputs) { 3 } else { 5 };
        let last = self.registers.get(spi_shader_pgm_rsrc2_gs::ES_VGPR_COMP_CNT);
        set_vertices(wave, self.target, first, last, inputs);
        // With five or six vertices all of them are loaded, where the count cannot say so.
        let last = match self.registers.get(spi_shader_pgm_rsrc1_gs::GS_VGPR_COMP_CNT) as usize {
            _ if group.size > 4 && first == 5 => 4,
            last => last.min(first - 1),
        };
        for register in 0..=last {
            fill(wave, register, primitives, |primitive| self.vgpr(register, primitive, group.size));
        }
    }

    fn vgpr(self, register: usize, primitive: &Primitive, size: usize) -> Option<Word> {
        let has_geometry = self.registers.is_set(GS_EN);
        // Without a geometry shader the word can be exported as it is.
        let blank = if has_geometry { Word::UNDEFINED } else { Word::ZERO };
        let indices = |corners: Range<usize>, stride: u32, width: u32, scale: u32| {
            let present = primitive.vertices[..size.min(corners.end)].iter().skip(corners.start);
            (0..).zip(present).fold(blank, |word, (place, &index)| {
                word.with_field(place * stride, width, Word::new(index * scale))
            })
        };
        let bits = index_bits(self.target);
        let packed = |first: usize| indices(first..first + 3, bits, bits - 1, 1);
        let pair = |first: usize| indices(first..first + 2, 16, 16, self.scale);
        let (id, invocation) = (Word::new(primitive.id), Word::new(primitive.invocation));
        Some(match (self.target.has_feature(Feature::PackedNggInputs), register) {
            (true, 0) => packed(0).with_field(27, 5, invocation),
            (true, 1) | (false, 2) => id,
            (true, _) => packed(3),
            (false, 0) if self.registers.is_set(PRIMGEN_PASSTHRU_EN) => packed(0),
            (false, 0 | 1) => pair(2 * register),
            // Edge flags follow it.
            (false, 3) if self.target.has_feature(Feature::Ngg) => blank.with_field(0, 8, invocation),
            (false, 3) => invocation,
            (false, _) => pair(4),
        })
    }
}
