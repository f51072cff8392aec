//! The vertex stage, legacy or NGG: its input registers, and the vertices that its exports describe.
//!
//! Vertices are never shared between primitives, so a batch of `n` triangles has `3 n` of them.

use std::rc::Rc;

use wavesmith_isa::registers::vgt_shader_stages_en::{
    PRIMGEN_EN, PRIMGEN_PASSTHRU_EN, PRIMGEN_PASSTHRU_NO_MSG,
};
use wavesmith_isa::registers::*;
use wavesmith_isa::{ExportTarget, Feature, Target, message};

use super::require;
use super::ring::{self, MAX_NGG_THREADS, Ring};
use crate::device::Device;
use crate::error::Error;
use crate::launch::runner::Runner;
use crate::launch::shader::{self, Shader};
use crate::memory::Memory;
use crate::options::Statistics;
use crate::output::Export;
use crate::wave::Wave;
use crate::word::{Word, low_bits};

/// An NGG wave has this many system SGPRs before its user data.
const NGG_SYSTEM_SGPRS: usize = 8;
const NULL_PRIMITIVE: u32 = 1 << 31;

pub(super) fn is_ngg(target: Target, registers: &RegisterFile) -> bool {
    registers.is_set(PRIMGEN_EN) || (target.has_feature(Feature::Ngg) && !registers.has(PRIMGEN_EN))
}

/// What the vertex stage says about one vertex.
#[derive(Debug, Clone)]
pub(super) struct Vertex {
    pub position: [f32; 4],
    pub point_size: f32,
    pub layer: u32,
    pub viewport: usize,
    /// 0 where a distance is not enabled.
    pub clip_distances: [f32; 8],
    pub cull_distances: [f32; 8],
    pub attributes: Rc<[[Word; 4]]>,
    /// Those that the thread of its primitive put out, by the same slots.
    pub primitive_attributes: Rc<[[Word; 4]]>,
}

/// The ids that one batch starts from.
struct Batch<'a> {
    ids: &'a [u32],
    instance: u32,
    first_primitive: u32,
}

pub(super) struct VertexStage<'a> {
    runner: Runner<'a>,
    registers: &'a RegisterFile,
    /// From s0 on. Those of the system are filled in later.
    sgprs: Vec<Word>,
    has_scratch: bool,
    is_ngg: bool,
    ring: Option<Ring>,
    /// The slots in use, and whether primitives have any of them.
    attributes: u32,
    has_primitive_attributes: bool,
    corners: usize,
    pub primitives_per_batch: usize,
}

impl<'a> VertexStage<'a> {
    pub fn new(
        memory: &mut Memory,
        shader: &'a Shader,
        registers: &'a RegisterFile,
        corners: usize,
    ) -> Result<Self, Error> {
        use {spi_shader_gs_out_config_ps as new, spi_vs_out_config as old};
        let (target, setup) = (shader.program().target(), shader.setup);
        let is_ngg = is_ngg(target, registers);
        require(
            target.has_feature(if is_ngg { Feature::Ngg } else { Feature::LegacyVertexStage }),
            "the processor lacks this vertex stage",
        )?;
        let group = match registers.has(VGT_GS_ONCHIP_CNTL) {
            true => [vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP],
            false => [ge_cntl::VERTS_PER_SUBGRP, ge_cntl::PRIMS_PER_SUBGRP],
        };
        let [vertices, primitives] = match is_ngg {
            true => group.map(|field| registers.get(field).min(MAX_NGG_THREADS)),
            false => [setup.wave_size.lanes(); 2],
        };
        let primitives_per_batch = (vertices as usize / corners).min(primitives as usize);
        require(primitives_per_batch > 0, "an NGG group must have room for a primitive")?;
        let per_primitive = registers.either([old::PRIM_EXPORT_COUNT, new::PRIM_EXPORT_COUNT]);
        let attributes = match registers.either([old::NO_PC_EXPORT, new::NO_PC_EXPORT]) {
            0 => registers.either([old::VS_EXPORT_COUNT, new::VS_EXPORT_COUNT]) + 1 + per_primitive,
            _ => 0,
        };
        let mut runner =
            Runner::new(memory, shader.program(), setup, (vertices as usize).div_ceil(setup.lanes()))?;
        runner.setup.follows_parameters = true;
        runner.avoid(Feature::NggBug, is_ngg, "the vertex shader is a primitive shader");
        runner.avoid(Feature::NggWgpModeBug, is_ngg && setup.wgp, "a primitive shader runs in WGP mode");
        let system =
            shader::words(registers, SPI_SHADER_USER_DATA_ADDR_GS, if is_ngg { NGG_SYSTEM_SGPRS } else { 0 });
        Ok(VertexStage {
            runner,
            registers,
            sgprs: [&system[..], &shader.user_sgprs].concat(),
            has_scratch: shader.has_scratch,
            is_ngg,
            ring: Ring::of(registers, attributes),
            attributes,
            has_primitive_attributes: per_primitive != 0,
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
        self.ring.inspect(|ring| ring.forget(&mut device.memory));
        let count = ids.len().div_ceil(self.runner.setup.lanes());
        let inputs =
            Inputs { target: self.runner.target(), registers: self.registers, corners: self.corners, batch };
        let (waves, scratch) = self.runner.start_group(&mut device.memory, count)?;
        for (wave, &offset) in waves.iter_mut().zip(&scratch.offsets) {
            wave.set_user_sgprs(&self.sgprs);
            let offset = self.has_scratch.then_some(offset);
            if self.is_ngg {
                inputs.set_ngg(wave, count as u32, offset);
            } else {
                wave.set_inputs(self.sgprs.len() as u8, offset);
                inputs.set_legacy(wave);
            }
        }
        self.runner.run_group(device, [first_primitive, instance, 0])?;
        let outputs = Outputs { stage: self, waves: &self.runner.waves()[..count], memory: &device.memory };
        let primitives = match self.is_ngg {
            true => outputs.exported_primitives(ids.len())?,
            false => (0..ids.len() / self.corners)
                .map(|index| (index, [0, 1, 2].map(|corner| index * self.corners + corner)))
                .collect(),
        };
        let assemble = |(primitive, threads): (usize, [usize; 3])| {
            let shared =
                if self.has_primitive_attributes { outputs.attributes(primitive) } else { Rc::default() };
            threads[..self.corners].iter().map(|&thread| outputs.vertex(thread, &shared)).collect()
        };
        primitives.into_iter().map(assemble).collect()
    }
}

struct Inputs<'a> {
    target: Target,
    registers: &'a RegisterFile,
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
        for register in 1..=self.registers.get(spi_shader_pgm_rsrc1_vs::VGPR_COMP_CNT) as usize {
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
        let ring_base = Some(ring::BLOCKS_BEFORE | 1 << 15);
        wave.set_inputs(
            5,
            if self.target.has_feature(Feature::AttributeRing) { ring_base } else { scratch_offset },
        );

        let is_packed = self.target.has_feature(Feature::PackedNggInputs);
        let (vertex_id, instance_id, primitive_id) = if is_packed { (3, 4, 1) } else { (5, 8, 2) };
        wave.set_input(vertex_id, low_bits(vertices), |lane| ids[first + lane]);
        if self.registers.get(spi_shader_pgm_rsrc2_gs::ES_VGPR_COMP_CNT) as usize >= instance_id - vertex_id {
            wave.set_input(instance_id, low_bits(vertices), |_| *instance);
        }

        let (active, last_input) =
            (low_bits(primitives), self.registers.get(spi_shader_pgm_rsrc1_gs::GS_VGPR_COMP_CNT) as usize);
        let index = |lane: usize, corner: usize| {
            if corner < corners { ((first + lane) * corners + corner) as u32 } else { 0 }
        };
        if is_packed || self.registers.is_set(PRIMGEN_PASSTHRU_EN) {
            let bits = index_bits(self.target);
            wave.set_input(0, active, |lane| {
                (0..3).map(|corner| index(lane, corner) << (bits * corner)).sum()
            });
        } else {
            let scale = self.registers.written(VGT_ESGS_RING_ITEMSIZE).unwrap_or(1) & 0xff;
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

    /// For each primitive that an NGG group exports: its thread, and those that hold its corners.
    fn exported_primitives(&self, input_vertices: usize) -> Result<Vec<(usize, [usize; 3])>, Error> {
        let stage = self.stage;
        let requests =
            |wave: &Wave| wave.messages.iter().filter(|sent| sent.code == message::GS_ALLOC_REQ).count();
        let implicit = stage.registers.is_set(PRIMGEN_PASSTHRU_NO_MSG);
        require(
            self.waves.iter().all(|wave| requests(wave) == usize::from(wave.index == 0 && !implicit)),
            "wave 0 alone must send GS_ALLOC_REQ, once, unless the registers say that none is sent",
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
                threads.push((
                    thread,
                    [0, 1, 2].map(|corner| packed as usize >> (bits * corner) & ((1 << (bits - 1)) - 1)),
                ));
            }
        }
        require(
            threads
                .iter()
                .flat_map(|primitive| &primitive.1[..stage.corners])
                .all(|&thread| thread < vertices),
            "a primitive names a vertex that was not allocated",
        )?;
        Ok(threads)
    }

    fn vertex(&self, thread: usize, primitive_attributes: &Rc<[[Word; 4]]>) -> Result<Vertex, Error> {
        use pa_cl_vs_out_cntl::*;
        let registers = self.stage.registers;
        // The exports that are present take consecutive targets.
        let [misc, near, far] = [VS_OUT_MISC_VEC_ENA, VS_OUT_CCDIST0_VEC_ENA, VS_OUT_CCDIST1_VEC_ENA]
            .map(|field| registers.is_set(field));
        let present = [true, misc, near, far];
        let count = present.iter().filter(|&&present| present).count();
        let formats = registers.get(SPI_SHADER_POS_FORMAT);
        require(
            (0..5).filter(|index| formats >> (4 * index) & 0xf != 0).count() == count,
            "SPI_SHADER_POS_FORMAT must list each position export",
        )?;
        let mut vectors = [[0; 4]; 4];
        for (index, (vector, _)) in (0..).zip(vectors.iter_mut().zip(present).filter(|(_, present)| *present))
        {
            let found = self.export(thread, ExportTarget::Position(index));
            let (export, lane) =
                found.ok_or(Error::Contract("a vertex lacks a position export that the registers list"))?;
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
        let has_viewport_with_layer = self.stage.runner.target().has_feature(Feature::ViewportWithLayer);
        let viewport = if has_viewport_with_layer { misc[2] >> 16 } else { misc[3] } & 0xf;
        Ok(Vertex {
            position: position.map(f32::from_bits),
            point_size: if registers.is_set(USE_VTX_POINT_SIZE) { f32::from_bits(misc[0]) } else { 1.0 },
            layer: if registers.is_set(USE_VTX_RENDER_TARGET_INDX) { misc[2] & 0xffff } else { 0 },
            viewport: if registers.is_set(USE_VTX_VIEWPORT_INDX) { viewport as usize } else { 0 },
            clip_distances: distances(registers.get(CLIP_DIST_ENA)),
            cull_distances: distances(registers.get(CULL_DIST_ENA)),
            attributes: self.attributes(thread),
            primitive_attributes: primitive_attributes.clone(),
        })
    }

    fn attributes(&self, thread: usize) -> Rc<[[Word; 4]]> {
        let attribute = |slot| match self.stage.ring {
            Some(ring) => ring.attribute(self.memory, thread, slot),
            None => {
                let export = self.export(thread, ExportTarget::Parameter(slot as u8));
                export.map_or([Word::UNDEFINED; 4], |(export, lane)| export.channels(lane))
            }
        };
        (0..self.stage.attributes).map(attribute).collect()
    }
}
