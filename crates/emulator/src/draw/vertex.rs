//! The vertex stage, legacy or NGG: its input registers, and the vertices that its exports describe.
//!
//! Vertices are never shared between primitives, so a batch of `n` triangles has `3 n` of them.

use std::rc::Rc;

use wavesmith_elf::pal::{GraphicsRegisters, HardwareStage};
use wavesmith_isa::{ExportTarget, Feature, Target, message};

use super::require;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::launch::pal::{self, DriverValues};
use crate::launch::runner::Runner;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::output::Export;
use crate::resource::{BoundsCheck, Buffer, Element, Format, Number, Swizzle};
use crate::wave::Wave;
use crate::word::{Word, low_bits};

/// An NGG wave has this many system SGPRs before its user data.
const NGG_SYSTEM_SGPRS: u8 = 8;
const MAX_NGG_THREADS: u32 = 256;
const NULL_PRIMITIVE: u32 = 1 << 31;
/// The unit of a group's place in the attribute ring, and the place that every group gets.
const RING_BLOCK: u32 = 512;
const RING_BLOCKS_BEFORE: u32 = 3;
const RING_SWIZZLE: Swizzle = Swizzle::ATTRIBUTE_RING;

/// What the vertex stage says about one vertex.
#[derive(Debug, Clone)]
pub(super) struct Vertex {
    pub position: [f32; 4],
    pub point_size: f32,
    pub layer: u32,
    /// 0 where a distance is not enabled.
    pub clip_distances: [f32; 8],
    pub cull_distances: [f32; 8],
    pub attributes: Rc<[[Word; 4]]>,
}

/// The ids that one batch starts from.
struct Batch<'a> {
    ids: &'a [u32],
    instance: u32,
    first_primitive: u32,
}

pub(super) struct VertexStage<'a> {
    runner: Runner<'a>,
    settings: &'a HardwareStage,
    registers: &'a GraphicsRegisters,
    user_sgprs: Vec<Word>,
    is_ngg: bool,
    /// With the stride at which the hardware reads it.
    ring: Option<Buffer>,
    attributes: u32,
    corners: usize,
    pub primitives_per_batch: usize,
}

impl<'a> VertexStage<'a> {
    pub fn new(
        memory: &mut Memory,
        program: &'a Program,
        settings: &'a HardwareStage,
        registers: &'a GraphicsRegisters,
        mut values: DriverValues,
        corners: usize,
    ) -> Result<Self, Error> {
        let (target, setup) = (program.target(), pal::setup(program, settings)?);
        let is_ngg = registers.vgt_shader_stages_en.as_ref().is_some_and(|stages| stages.primgen_en);
        require(
            target.has_feature(if is_ngg { Feature::Ngg } else { Feature::LegacyVertexStage }),
            "the processor lacks this vertex stage",
        )?;
        let (vertices, primitives) = match &registers.vgt_gs_onchip_cntl {
            Some(group) if is_ngg => {
                (group.es_verts_per_subgroup.min(MAX_NGG_THREADS), group.gs_prims_per_subgroup)
            }
            _ => (if is_ngg { 0 } else { setup.wave_size.lanes() }, u32::MAX),
        };
        let primitives_per_batch = (vertices as usize / corners).min(primitives as usize);
        require(primitives_per_batch > 0, "an NGG group must have room for a primitive")?;
        let config = registers.spi_vs_out_config.as_ref().filter(|config| !config.no_pc_export);
        let attributes = config.map_or(0, |config| u32::from(config.vs_export_count) + 1);
        values.attribute_ring = target.has_feature(Feature::AttributeRing).then(|| {
            let bytes =
                RING_BLOCKS_BEFORE * RING_BLOCK + MAX_NGG_THREADS * attributes * RING_SWIZZLE.element_bytes;
            Buffer {
                stride: RING_SWIZZLE.element_bytes,
                swizzle: Some(RING_SWIZZLE),
                format: Some(Format::uniform(4, 32, Number::Float)),
                bounds_check: BoundsCheck::Disabled,
                ..Buffer::raw(memory.allocate_undefined(bytes as usize), bytes)
            }
        });
        let ring = values.attribute_ring.map(|ring| Buffer { stride: attributes * ring.stride, ..ring });
        let mut runner = Runner::new(memory, program, setup, (vertices as usize).div_ceil(setup.lanes()))?;
        runner.setup.follows_parameters = true;
        runner.avoid(Feature::NggBug, is_ngg, "the vertex shader is a primitive shader");
        runner.avoid(Feature::NggWgpModeBug, is_ngg && setup.wgp, "a primitive shader runs in WGP mode");
        let user_sgprs = pal::user_sgprs(memory, &runner, settings, &values);
        Ok(VertexStage {
            runner,
            settings,
            registers,
            user_sgprs,
            is_ngg,
            ring,
            attributes,
            corners,
            primitives_per_batch,
        })
    }

    pub fn statistics(&self) -> Statistics {
        self.runner.statistics()
    }

    /// Runs one group on the vertices `ids`, and returns the corners of the primitives that come out.
    pub fn shade(
        &mut self,
        device: &mut Device,
        ids: &[u32],
        instance: u32,
        first_primitive: u32,
    ) -> Result<Vec<Vec<Vertex>>, Error> {
        let batch = Batch { ids, instance, first_primitive };
        if let Some((region, _)) = self.ring.and_then(|ring| device.memory.find_mut(ring.address)) {
            region.forget();
        }
        let count = ids.len().div_ceil(self.runner.setup.lanes());
        let inputs =
            Inputs { target: self.runner.target(), registers: self.registers, corners: self.corners, batch };
        let (waves, scratch) = self.runner.start_group(&mut device.memory, count)?;
        for (wave, &offset) in waves.iter_mut().zip(&scratch.offsets) {
            let first_user_sgpr = if self.is_ngg { NGG_SYSTEM_SGPRS } else { 0 };
            (first_user_sgpr..)
                .zip(&self.user_sgprs)
                .for_each(|(register, &word)| wave.set_scalar(register, word));
            let offset = self.settings.scratch_en.then_some(offset);
            if self.is_ngg {
                inputs.set_ngg(wave, count as u32, offset);
            } else {
                wave.set_inputs(self.user_sgprs.len() as u8, offset);
                inputs.set_legacy(wave);
            }
        }
        self.runner.run_group(device, [first_primitive, instance, 0])?;
        let outputs = Outputs { stage: self, waves: &self.runner.waves()[..count], memory: &device.memory };
        let threads =
            if self.is_ngg { outputs.exported_primitives(ids.len())? } else { (0..ids.len()).collect() };
        threads
            .chunks(self.corners)
            .map(|corners| corners.iter().map(|&thread| outputs.vertex(thread)).collect())
            .collect()
    }
}

struct Inputs<'a> {
    target: Target,
    registers: &'a GraphicsRegisters,
    corners: usize,
    batch: Batch<'a>,
}

/// The bits of each vertex index in a primitive's export, with its edge flag.
fn index_bits(target: Target) -> usize {
    if target.has_feature(Feature::PackedNggInputs) { 9 } else { 10 }
}

impl Inputs<'_> {
    fn set_legacy(&self, wave: &mut Wave) {
        let Batch { ids, instance, first_primitive } = self.batch;
        let active = low_bits(ids.len() as u32);
        wave.set_exec(active);
        wave.set_input(0, active, |lane| ids[lane]);
        for register in 1..=usize::from(self.registers.vs_vgpr_comp_cnt.unwrap_or(0).min(3)) {
            match register {
                1 if !self.target.has_feature(Feature::InstanceIdInV1) => {}
                2 => wave.set_input(register, active, |lane| first_primitive + (lane / self.corners) as u32),
                _ => wave.set_input(register, active, |_| instance),
            }
        }
    }

    fn set_ngg(&self, wave: &mut Wave, waves: u32, scratch_offset: Option<u32>) {
        let (Batch { ids, instance, first_primitive }, corners) = (&self.batch, self.corners);
        let (first, lanes) = (wave.index as usize * wave.lanes, wave.lanes);
        let totals = [ids.len(), ids.len() / corners];
        let [vertices, primitives] = totals.map(|total| total.saturating_sub(first).min(lanes) as u32);
        // The shader has to set EXEC itself.
        wave.set_exec(1);
        let group_info = (totals[0] << 12 | totals[1] << 22) as u32;
        wave.set_inputs(2, [group_info, vertices | primitives << 8 | wave.index << 24 | waves << 28]);
        let ring_base = Some(RING_BLOCKS_BEFORE | 1 << 15);
        wave.set_inputs(
            5,
            if self.target.has_feature(Feature::AttributeRing) { ring_base } else { scratch_offset },
        );

        let is_packed = self.target.has_feature(Feature::PackedNggInputs);
        let (vertex_id, instance_id, primitive_id) = if is_packed { (3, 4, 1) } else { (5, 8, 2) };
        wave.set_input(vertex_id, low_bits(vertices), |lane| ids[first + lane]);
        if usize::from(self.registers.es_vgpr_comp_cnt.unwrap_or(0)) >= instance_id - vertex_id {
            wave.set_input(instance_id, low_bits(vertices), |_| *instance);
        }

        let (active, last_input) =
            (low_bits(primitives), usize::from(self.registers.gs_vgpr_comp_cnt.unwrap_or(0)));
        let index = |lane: usize, corner: usize| {
            if corner < corners { ((first + lane) * corners + corner) as u32 } else { 0 }
        };
        if is_packed
            || self.registers.vgt_shader_stages_en.as_ref().is_some_and(|stages| stages.primgen_passthru_en)
        {
            let bits = index_bits(self.target);
            wave.set_input(0, active, |lane| {
                (0..3).map(|corner| index(lane, corner) << (bits * corner)).sum()
            });
        } else {
            let scale = self.registers.vgt_esgs_ring_itemsize.unwrap_or(1) & 0xff;
            wave.set_input(0, active, |lane| (index(lane, 0) * scale) | (index(lane, 1) * scale) << 16);
            wave.set_input(1, if last_input >= 1 { active } else { 0 }, |lane| index(lane, 2) * scale);
        }
        if last_input >= primitive_id {
            wave.set_input(primitive_id, active, |lane| first_primitive + (first + lane) as u32);
        }
    }
}

struct Outputs<'a> {
    stage: &'a VertexStage<'a>,
    waves: &'a [Wave],
    memory: &'a Memory,
}

impl Outputs<'_> {
    /// The export that a thread made to `target`, and the thread's lane.
    fn export(&self, thread: usize, target: ExportTarget) -> Option<(&Export, usize)> {
        let lanes = self.stage.runner.setup.lanes();
        let (wave, lane) = (self.waves.get(thread / lanes)?, thread % lanes);
        Some((
            wave.exports.iter().rfind(|export| export.target == target && export.lanes >> lane & 1 != 0)?,
            lane,
        ))
    }

    /// The threads that hold the corners of each primitive that an NGG group exports.
    fn exported_primitives(&self, input_vertices: usize) -> Result<Vec<usize>, Error> {
        let stage = self.stage;
        let requests =
            |wave: &Wave| wave.messages.iter().filter(|sent| sent.code == message::GS_ALLOC_REQ).count();
        let implicit = stage
            .registers
            .vgt_shader_stages_en
            .as_ref()
            .is_some_and(|stages| stages.primgen_passthru_no_msg);
        require(
            self.waves.iter().all(|wave| requests(wave) == usize::from(wave.index == 0 && !implicit)),
            "wave 0 alone must send GS_ALLOC_REQ, once, unless the metadata says that none is sent",
        )?;
        let request = self.waves[0].messages.iter().find(|sent| sent.code == message::GS_ALLOC_REQ);
        let counts = request.map(|sent| [0, 12].map(|shift| sent.payload.field(shift, 11).bits as usize));
        let [vertices, primitives] = counts.unwrap_or([input_vertices, input_vertices / stage.corners]);
        let bits = index_bits(stage.runner.target());
        let mut threads = Vec::new();
        for thread in 0..primitives {
            let found = self.export(thread, ExportTarget::Primitive).filter(|(export, _)| export.done);
            let (export, lane) =
                found.ok_or(Error::Contract("each allocated primitive must be exported, with `done`"))?;
            let packed = export.channels(lane)[0].bits;
            if packed & NULL_PRIMITIVE == 0 {
                threads.extend(
                    (0..stage.corners)
                        .map(|corner| packed as usize >> (bits * corner) & ((1 << (bits - 1)) - 1)),
                );
            }
        }
        require(
            threads.iter().all(|&thread| thread < vertices),
            "a primitive names a vertex that was not allocated",
        )?;
        Ok(threads)
    }

    fn vertex(&self, thread: usize) -> Result<Vertex, Error> {
        let registers = self.stage.registers;
        let control = registers.pa_cl_vs_out_cntl.unwrap_or_default();
        // The exports that are present take consecutive targets.
        let present = [
            true,
            control.vs_out_misc_vec_ena,
            control.vs_out_cc_dist0_vec_ena,
            control.vs_out_cc_dist1_vec_ena,
        ];
        let count = present.iter().filter(|&&present| present).count();
        let formats = registers.spi_shader_pos_format.unwrap_or_default();
        require(
            formats.iter().filter(|&&format| format != 0).count() == count,
            "SPI_SHADER_POS_FORMAT must list each position export",
        )?;
        let mut vectors = [[0; 4]; 4];
        for (index, (vector, _)) in (0..).zip(vectors.iter_mut().zip(present).filter(|(_, present)| *present))
        {
            let found = self.export(thread, ExportTarget::Position(index));
            let (export, lane) =
                found.ok_or(Error::Contract("a vertex lacks a position export that the metadata lists"))?;
            require(
                export.done == (usize::from(index) + 1 == count),
                "the last position export alone must have `done`",
            )?;
            *vector = export.channels(lane).map(|word| word.bits);
        }
        let [position, misc, near, far] = vectors;
        let distances = |enabled: u32| {
            std::array::from_fn(|i| {
                if enabled >> i & 1 != 0 { f32::from_bits([near, far][i / 4][i % 4]) } else { 0.0 }
            })
        };
        Ok(Vertex {
            position: position.map(f32::from_bits),
            point_size: if control.use_vtx_point_size { f32::from_bits(misc[0]) } else { 1.0 },
            layer: if control.use_vtx_render_target_indx { misc[2] & 0xffff } else { 0 },
            clip_distances: distances(control.bits()),
            cull_distances: distances(control.bits() >> 8),
            attributes: (0..self.stage.attributes).map(|slot| self.attribute(thread, slot)).collect(),
        })
    }

    fn attribute(&self, thread: usize, slot: u32) -> [Word; 4] {
        let Some(ring) = self.stage.ring else {
            let export = self.export(thread, ExportTarget::Parameter(slot as u8));
            return export.map_or([Word::UNDEFINED; 4], |(export, lane)| export.channels(lane));
        };
        [0, 4, 8, 12].map(|channel| {
            let offset = slot * RING_SWIZZLE.element_bytes + channel;
            let element = Element {
                index: Some(thread as u32),
                offset,
                scalar_offset: RING_BLOCKS_BEFORE * RING_BLOCK,
                lane: 0,
            };
            let found = self.memory.find(ring.address_of(element));
            found.and_then(|(region, at)| region.load(at, at, 4)).unwrap_or(Word::UNDEFINED)
        })
    }
}
