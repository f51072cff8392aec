//! The legacy geometry stage. It stores its vertices to the GSVS ring and announces them with messages, and the copy
//! shader then exports them. On GFX8 the ES runs apart, and reaches it through the ESGS ring.
//!
//! A group always gets the end of each ring, so that what it writes beyond its share hits nothing.

use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, WaveSize, message};

use super::assembly::assemble;
use super::batch::{Batch, Input, Limits, Primitive, Reuse};
use super::inputs::{self, Launcher, MAX_GROUP_LANES, MergedGeometry};
use super::outputs::Sink;
use super::require;
use super::rings::{INTERLEAVED_LANES, LANES, RING_UNIT, Rings};
use super::stages::Pair;
use super::state::{ProvokingVertex, Topology};
use super::vertex::VertexStage;
use crate::device::Device;
use crate::error::Error;
use crate::launch::shader::Shader;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::wave::Wave;
use crate::word::{Word, lanes};

const STREAMS: usize = 4;
/// `VGT_GS_MODE.MODE` with a geometry shader.
const SCENARIO_G: u32 = 3;
const MAX_VERTICES: u32 = 1024;
/// The most lanes of GS in a group, with adjacency or instances.
const MAX_WIDE_PRIMITIVES: usize = 128;
/// Any ids will do that a shader cannot take for its waves' indices.
const FIRST_WAVE_ID: u8 = 9;

/// How the vertices of a stream form primitives.
pub(super) fn output_topology(registers: &RegisterFile, stream: usize) -> Result<Topology, Error> {
    use vgt_gs_out_prim_type::*;
    let fields = [OUTPRIM_TYPE, OUTPRIM_TYPE_1, OUTPRIM_TYPE_2, OUTPRIM_TYPE_3];
    let kind = registers.written(fields[if registers.is_set(UNIQUE_TYPE_PER_STREAM) { stream } else { 0 }]);
    let topologies = [Topology::Points, Topology::LineStrip, Topology::TriangleStrip];
    let topology = kind.and_then(|kind| topologies.get(kind as usize).copied());
    topology.ok_or(Error::Contract("VGT_GS_OUT_PRIM_TYPE must name points, lines or triangles"))
}

pub(super) fn check_instanced_primitives(registers: &RegisterFile, invocations: u32) -> Result<(), Error> {
    use vgt_gs_onchip_cntl::{GS_INST_PRIMS_IN_SUBGRP, GS_PRIMS_PER_SUBGRP};
    require(
        invocations == 1
            || registers.get(GS_INST_PRIMS_IN_SUBGRP) == registers.get(GS_PRIMS_PER_SUBGRP) * invocations
            || !registers.has(GS_INST_PRIMS_IN_SUBGRP),
        "GS_INST_PRIMS_IN_SUBGRP must be the primitives of a group times their instances",
    )
}

/// Where the vertices come from.
enum Feed<'a> {
    Apart(Box<Launcher<'a>>),
    Merged(MergedGeometry<'a>),
}

pub(super) struct GeometryStage<'a> {
    feed: Feed<'a>,
    launcher: Launcher<'a>,
    copy: VertexStage<'a>,
    registers: &'a RegisterFile,
    rings: &'a Rings,
    limits: Limits,
    invocations: u32,
    provoking: ProvokingVertex,
}

impl<'a> GeometryStage<'a> {
    /// `size` is the number of vertices in each primitive that enters it.
    pub fn new(
        memory: &mut Memory,
        (shaders, copy): (&'a Pair, &'a Shader),
        (registers, rings): (&'a RegisterFile, &'a Rings),
        size: usize,
        provoking: ProvokingVertex,
    ) -> Result<Self, Error> {
        require(shaders.second.setup.wave_size == WaveSize::Wave64, "a legacy geometry shader needs wave64")?;
        check_mode(registers, shaders.first.is_none())?;
        let invocations = inputs::invocations(registers);
        let reuse = if registers.is_set(VGT_REUSE_OFF) { Reuse::None } else { Reuse::All };
        let (feed, limits, mut launcher) = if let Some(first) = &shaders.first {
            let has_hull = registers.is_set(vgt_shader_stages_en::HS_EN);
            inputs::check_off_chip(registers, spi_shader_pgm_rsrc2_es::OC_LDS_EN, has_hull)?;
            let primitives = (LANES / invocations as usize).max(1);
            (
                Feed::Apart(Launcher::new(memory, first, registers, None, LANES)?.into()),
                Limits { vertices: MAX_GROUP_LANES, primitives, reuse },
                Launcher::new(memory, &shaders.second, registers, None, LANES)?,
            )
        } else {
            use vgt_gs_onchip_cntl::{ES_VERTS_PER_SUBGRP, GS_PRIMS_PER_SUBGRP};
            let [enough, primitives] =
                [ES_VERTS_PER_SUBGRP, GS_PRIMS_PER_SUBGRP].map(|field| registers.get(field) as usize);
            require(enough > 0 && primitives > 0, "a geometry group must have room for a primitive")?;
            check_instanced_primitives(registers, invocations)?;
            // The hardware counts the vertices only after it has let a whole primitive in.
            let (vertices, threads) = (enough - 1 + size, primitives * invocations as usize);
            let most = if size > 3 || invocations > 1 { MAX_WIDE_PRIMITIVES } else { MAX_GROUP_LANES };
            require(
                vertices <= MAX_GROUP_LANES && threads <= most,
                "a geometry group may have 256 lanes, and 128 primitives with adjacency or instances",
            )?;
            let system = Some(SPI_SHADER_USER_DATA_ADDR_GS);
            (
                Feed::Merged(MergedGeometry::new(shaders.second.program().target(), registers, vertices)?),
                Limits { vertices, primitives, reuse },
                Launcher::new(memory, &shaders.second, registers, system, vertices.max(threads))?,
            )
        };
        let copy = VertexStage::new(memory, copy, registers)?;
        launcher.runner.avoid(
            Feature::TessellatedReuseBug,
            registers.is_set(vgt_shader_stages_en::HS_EN) && !registers.is_set(VGT_REUSE_OFF),
            "a legacy geometry shader follows tessellation, and vertices are reused",
        );
        Ok(GeometryStage { feed, launcher, copy, registers, rings, limits, invocations, provoking })
    }

    pub fn statistics(&self) -> Statistics {
        let mut statistics = self.launcher.runner.statistics();
        statistics += self.copy.statistics();
        if let Feed::Apart(first) = &self.feed {
            statistics += first.runner.statistics();
        }
        statistics
    }

    pub fn shade(&mut self, device: &mut Device, batch: &Batch, sink: &mut Sink) -> Result<(), Error> {
        for group in batch.groups(self.limits) {
            let group = group.instanced(0..self.invocations);
            let (es_offset, at_once) = match self.feed {
                Feed::Apart(_) => (self.run_es(device, &group)?, LANES),
                Feed::Merged(_) => (0, MAX_GROUP_LANES),
            };
            for primitives in group.primitives.chunks(at_once) {
                let base = self.run_gs(device, &group, primitives, es_offset)?;
                let emitted = self.emitted(&group, primitives, base)?;
                for (stream, batch) in emitted.iter().enumerate() {
                    self.copy.shade(device, stream, batch, sink)?;
                }
            }
        }
        Ok(())
    }

    /// Where the share of `waves` starts in a ring, in bytes.
    fn allocate(&self, [ring_size, item_size]: [Field; 2], waves: usize) -> Result<u32, Error> {
        let needed = self.registers.get(item_size).saturating_mul(waves as u32);
        let start = self.registers.get(ring_size).checked_sub(needed);
        Ok(start.ok_or(Error::Contract("the ESGS or the GSVS ring is too small for one group"))? * RING_UNIT)
    }

    /// Runs the waves of an ES that is not merged. Gives the place of the first one in the ESGS ring.
    fn run_es(&mut self, device: &mut Device, group: &Batch) -> Result<u32, Error> {
        let registers = self.registers;
        let base =
            self.allocate([VGT_ESGS_RING_SIZE, VGT_ESGS_RING_ITEMSIZE], group.inputs.len().div_ceil(LANES))?;
        let Feed::Apart(launcher) = &mut self.feed else { return Ok(base) };
        Rings::forget(&mut device.memory, self.rings.es_to_gs);
        let (target, last) =
            (launcher.runner.target(), registers.get(spi_shader_pgm_rsrc1_es::VGPR_COMP_CNT));
        for (index, vertices) in (0..).zip(group.inputs.chunks(LANES)) {
            let offset = base + index * registers.get(VGT_ESGS_RING_ITEMSIZE) * RING_UNIT;
            launcher.run(device, group.name(), vertices.len(), |wave, start| {
                // The SGPR after the off-chip offset says whether the patch is off the chip.
                let next =
                    wave.set_inputs(start.next_sgpr, group.off_chip) + u8::from(group.off_chip.is_some());
                wave.set_inputs(next, [offset].into_iter().chain(start.scratch_offset));
                inputs::activate(wave, vertices.len());
                inputs::set_vertices(wave, target, 0, last, vertices);
            })?;
        }
        Ok(base)
    }

    /// Gives the place of the first wave in the GSVS ring.
    fn run_gs(
        &mut self,
        device: &mut Device,
        group: &Batch,
        primitives: &[Primitive],
        es_offset: u32,
    ) -> Result<u32, Error> {
        let registers = self.registers;
        let waves = primitives.len().div_ceil(LANES);
        let base = self.allocate([VGT_GSVS_RING_SIZE, VGT_GSVS_RING_ITEMSIZE], waves)?;
        Rings::forget(&mut device.memory, self.rings.gs_to_vs);
        let lanes = match self.feed {
            Feed::Apart(_) => primitives.len(),
            Feed::Merged(_) => primitives.len().max(group.inputs.len()),
        };
        self.launcher.run(device, group.name(), lanes, |wave, start| {
            let offset = base + wave.index * registers.get(VGT_GSVS_RING_ITEMSIZE) * RING_UNIT;
            if let Feed::Merged(merged) = self.feed {
                wave.set_inputs(2, [offset]);
                wave.set_inputs(5, start.scratch_offset);
                return merged.set(wave, start, group, wave_id(wave));
            }
            wave.set_inputs(
                start.next_sgpr,
                [offset, wave_id(wave).into()].into_iter().chain(start.scratch_offset),
            );
            inputs::activate(wave, primitives.len());
            let wave_dwords = registers.get(VGT_ESGS_RING_ITEMSIZE) * LANES as u32;
            for (corner, register) in [0, 1, 3, 4, 5, 6].into_iter().enumerate().take(group.size) {
                inputs::fill(wave, register, primitives, |primitive| {
                    let (index, lanes) = (primitive.vertices[corner], LANES as u32);
                    Some(Word::new(es_offset / 4 + index / lanes * wave_dwords + index % lanes))
                });
            }
            inputs::fill(wave, 2, primitives, |primitive| Some(Word::new(primitive.id)));
            inputs::fill(wave, 7, primitives, |primitive| Some(Word::new(primitive.invocation)));
        })?;
        Ok(base)
    }

    /// The primitives of each stream, from the messages of the waves that have run.
    fn emitted(&self, group: &Batch, primitives: &[Primitive], base: u32) -> Result<Vec<Batch>, Error> {
        let registers = self.registers;
        let max_vertices = registers.get(VGT_GS_MAX_VERT_OUT);
        let mut strips = Vec::new();
        for wave in self.launcher.runner.waves() {
            strips.extend(read_messages(wave, inputs::share(wave, primitives.len()).len(), max_vertices)?);
        }
        let stream = |stream: usize| {
            let topology = output_topology(registers, stream)?;
            let mut batch = Batch { size: topology.corners(), instance: group.instance, ..Batch::default() };
            let lane_dwords = registers.get(VGT_GS_VERT_ITEMSIZE.at(stream)) * max_vertices;
            for ((thread, strips), primitive) in (0..).zip(&strips).zip(primitives) {
                let (wave, lane) = (thread / LANES as u32, thread % LANES as u32);
                let before = wave * registers.get(VGT_GSVS_RING_ITEMSIZE) + stream_offset(registers, stream);
                let within = lane % INTERLEAVED_LANES;
                let start = base / 4 + before * LANES as u32 + (lane - within) * lane_dwords + within;
                for corners in assemble(topology, self.provoking, &strips[stream]).chunks(batch.size) {
                    let first = batch.inputs.len() as u32;
                    batch.inputs.extend(
                        corners.iter().map(|vertex| Input::Emitted(start + vertex * INTERLEAVED_LANES)),
                    );
                    batch.primitives.push(Primitive::new(&[first, first + 1, first + 2], primitive.id));
                }
            }
            Ok(batch)
        };
        (0..STREAMS).map(stream).collect()
    }
}

fn wave_id(wave: &Wave) -> u8 {
    FIRST_WAVE_ID + wave.index as u8
}

/// The dwords of each lane that lie before a stream in the GSVS ring.
fn stream_offset(registers: &RegisterFile, stream: usize) -> u32 {
    stream.checked_sub(1).map_or(0, |index| registers.get(VGT_GSVS_RING_OFFSET.at(index)))
}

fn check_mode(registers: &RegisterFile, is_merged: bool) -> Result<(), Error> {
    use vgt_gs_mode::{CUT_MODE, MODE, ONCHIP};
    require(registers.get(MODE) == SCENARIO_G, "VGT_GS_MODE must be scenario G")?;
    require(
        registers.get(ONCHIP) == u32::from(is_merged),
        "VGT_GS_MODE.ONCHIP must keep the vertices of a merged ES on the chip, and nothing else",
    )?;
    let max_vertices = registers.get(VGT_GS_MAX_VERT_OUT);
    require(
        max_vertices <= MAX_VERTICES >> registers.get(CUT_MODE),
        "VGT_GS_MAX_VERT_OUT is more than CUT_MODE has room for",
    )?;
    let end = |stream| {
        let size = registers.get(VGT_GS_VERT_ITEMSIZE.at(stream)).saturating_mul(max_vertices);
        stream_offset(registers, stream).saturating_add(size)
    };
    require(
        (1..STREAMS).all(|stream| stream_offset(registers, stream) == end(stream - 1))
            && end(STREAMS - 1) <= registers.get(VGT_GSVS_RING_ITEMSIZE),
        "the streams must follow one another in the GSVS ring, within VGT_GSVS_RING_ITEMSIZE",
    )?;
    require(
        registers.get(VGT_GSVS_RING_ITEMSIZE) < 1 << 15,
        "VGT_GSVS_RING_ITEMSIZE does not fit its 15 bits",
    )
}

/// For each of the `threads` lanes of GS and each stream: the numbers of its vertices, with `None` for each cut.
fn read_messages(
    wave: &Wave,
    threads: usize,
    max_vertices: u32,
) -> Result<Vec<[Vec<Option<u32>>; STREAMS]>, Error> {
    let Some((last, others)) = wave.messages.split_last() else {
        return require(threads == 0, "each wave of a geometry shader must send GS_DONE")
            .map(|()| Vec::new());
    };
    require(threads != 0, "a wave without lanes of the geometry shader must send no message")?;
    require(last.code == message::GS_DONE, "the last message of a geometry shader must be GS_DONE")?;
    require(
        wave.messages.iter().all(|sent| sent.payload.field(0, 8) == Word::new(wave_id(wave).into())),
        "the messages of a geometry shader must have the wave's id in m0",
    )?;
    let mut strips = vec![<[Vec<_>; STREAMS]>::default(); threads];
    let mut counts = vec![[0; STREAMS]; threads];
    for sent in others {
        let stream = usize::from(sent.code >> message::GS_STREAM_SHIFT) % STREAMS;
        let operations = sent.code & (message::GS_EMIT | message::GS_CUT);
        require(
            operations != 0
                && sent.code == message::GS | operations | (stream as u16) << message::GS_STREAM_SHIFT,
            "before GS_DONE a geometry shader may only emit and cut",
        )?;
        require(sent.lanes != 0, "a geometry shader emits or cuts with no lane active, which can hang")?;
        for lane in lanes(sent.lanes) {
            require(lane < threads, "a lane that has no primitive emits or cuts")?;
            let (strip, count) = (&mut strips[lane][stream], &mut counts[lane][stream]);
            if operations & message::GS_EMIT != 0 {
                require(*count < max_vertices, "a lane emits more vertices than VGT_GS_MAX_VERT_OUT")?;
                strip.push(Some(*count));
                *count += 1;
            }
            if operations & message::GS_CUT != 0 {
                strip.push(None);
            }
        }
    }
    Ok(strips)
}
