//! The primitive shader: [`NggGroup`] runs one group and collects what it exports, and [`NggStage`] feeds it
//! vertices and primitives.

use wavesmith_isa::registers::vgt_shader_stages_en::{
    GS_EN, HS_EN, PRIMGEN_PASSTHRU_EN, PRIMGEN_PASSTHRU_NO_MSG,
};
use wavesmith_isa::registers::*;
use wavesmith_isa::{ExportTarget, Feature, Generation, Target, message};

use super::batch::{Batch, Limits, Reuse};
use super::inputs::{self, Launcher, MAX_GROUP_LANES, MergedGeometry, Start};
use super::outputs::{Layout, Outputs, Sink, Vertex, shading_rate};
use super::state::ProvokingVertex;
use super::{geometry, require, ring, streamout};
use crate::device::Device;
use crate::error::Error;
use crate::launch::shader::Shader;
use crate::memory::Memory;
use crate::options::{Statistics, UndefinedValues};
use crate::wave::Wave;
use crate::word::Word;

const NULL_PRIMITIVE: u32 = 1 << 31;
/// A value of `SPI_SHADER_IDX_FORMAT`.
const TWO_COMPONENTS: u32 = 2;
/// The most vertices, and the most primitives, that one lane of a geometry shader makes.
const AMPLIFIERS: [Field; 2] = [VGT_GS_MAX_VERT_OUT, ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR];

/// Numbers of vertices and of primitives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Counts {
    pub vertices: usize,
    pub primitives: usize,
}

pub(super) struct NggGroup<'a> {
    pub launcher: Launcher<'a>,
    layout: Layout<'a>,
    /// Of the primitives that it exports.
    corners: usize,
    /// The device lets undefined values be exported.
    allows_undefined: bool,
}

impl<'a> NggGroup<'a> {
    pub fn new(
        memory: &mut Memory,
        shader: &'a Shader,
        registers: &'a RegisterFile,
        lanes: usize,
        corners: usize,
    ) -> Result<Self, Error> {
        require(lanes <= MAX_GROUP_LANES, "an NGG group may have 256 lanes at most")?;
        let mut launcher =
            Launcher::new(memory, shader, registers, Some(SPI_SHADER_USER_DATA_ADDR_GS), lanes)?;
        let runner = &mut launcher.runner;
        runner.setup.follows_parameters = true;
        runner.avoid(Feature::NggBug, true, "the vertex shader is a primitive shader");
        runner.avoid(Feature::NggWgpModeBug, shader.setup.wgp, "a primitive shader runs in WGP mode");
        Ok(NggGroup {
            layout: Layout::new(runner.target(), registers),
            launcher,
            corners,
            allows_undefined: false,
        })
    }

    /// Runs `lanes` to their end. They get their user data and s5, and `fill` gives them the rest.
    pub fn run(
        &mut self,
        device: &mut Device,
        name: [u32; 3],
        lanes: usize,
        mut fill: impl FnMut(&mut Wave, Start),
    ) -> Result<(), Error> {
        self.allows_undefined = device.options.undefined != UndefinedValues::Forbid;
        self.layout.ring.inspect(|ring| ring.forget(&mut device.memory));
        let ring_base = self.layout.ring.map(|_| ring::GROUP_PLACE);
        self.launcher.run(device, name, lanes, |wave, start| {
            wave.set_inputs(5, ring_base.or(start.scratch_offset));
            fill(wave, start);
        })?;
        Ok(())
    }

    /// What the group that has run asked for with `GS_ALLOC_REQ`. `None` if the registers say that it asks for nothing.
    pub fn allocation(&self) -> Result<Option<Counts>, Error> {
        let waves = self.launcher.runner.waves();
        let requests = |wave: &Wave| {
            let sent = wave.messages.iter().filter(|sent| sent.code == message::GS_ALLOC_REQ);
            sent.map(|sent| sent.payload).collect::<Vec<_>>()
        };
        let implicit = self.layout.registers.is_set(PRIMGEN_PASSTHRU_NO_MSG);
        require(
            waves.iter().all(|wave| requests(wave).len() == usize::from(wave.index == 0 && !implicit)),
            "wave 0 alone must send GS_ALLOC_REQ, once, unless the registers say that none is sent",
        )?;
        Ok(requests(&waves[0]).first().map(|payload| {
            let [vertices, primitives] = [0, 12].map(|shift| payload.field(shift, 11).bits as usize);
            Counts { vertices, primitives }
        }))
    }

    /// The corners of each primitive that it has exported, and that is not null.
    pub fn primitives(&self, memory: &Memory, allocated: Counts) -> Result<Vec<Vec<Vertex>>, Error> {
        let outputs = Outputs { layout: self.layout, waves: self.launcher.runner.waves(), memory };
        let exports_from =
            |first, target| (first..MAX_GROUP_LANES).any(|thread| outputs.export(thread, target).is_some());
        require(
            !exports_from(allocated.vertices, ExportTarget::Position(0))
                && !exports_from(allocated.primitives, ExportTarget::Primitive),
            "a thread exports a vertex or a primitive that was not allocated",
        )?;
        require(
            allocated.vertices != 0 || allocated.primitives == 0,
            "a group that allocates no vertex must allocate no primitive",
        )?;
        let mut exported = Vec::new();
        for thread in 0..allocated.primitives {
            let found = outputs.export(thread, ExportTarget::Primitive).filter(|(export, _)| export.done);
            let (export, lane) =
                found.ok_or(Error::Contract("each allocated primitive must be exported, with `done`"))?;
            exported.push(export.channels(lane));
        }
        if is_placeholder(&outputs, allocated) {
            return Ok(Vec::new());
        }
        let vertices: Vec<_> =
            (0..allocated.vertices).map(|thread| outputs.vertex(thread)).collect::<Result<_, _>>()?;
        let bits = inputs::index_bits(self.layout.target);
        let has_payload = self.layout.registers.is_set(vgt_draw_payload_cntl::EN_PRIM_PAYLOAD);
        require(
            has_payload == (self.layout.registers.get(SPI_SHADER_IDX_FORMAT) == TWO_COMPONENTS),
            "SPI_SHADER_IDX_FORMAT must have two components exactly with EN_PRIM_PAYLOAD",
        )?;
        let assemble = |(thread, &[packed, payload, ..]): (usize, &[Word; 4])| {
            let is_defined = packed.poison == 0 && (!has_payload || payload.poison == 0);
            require(
                is_defined || self.allows_undefined,
                "a primitive that is not culled has an undefined value",
            )?;
            let [layer, viewport] = self
                .layout
                .target
                .primitive_payload_fields()
                .map(|[offset, width]| payload.field(offset, width).bits);
            let has_rate = self.layout.registers.is_set(vgt_draw_payload_cntl::EN_VRS_RATE);
            let shading_rate =
                shading_rate(self.layout.target, if has_rate { payload.bits >> 28 } else { 0 });
            let shared = self.layout.has_primitive_attributes.then(|| outputs.attributes(thread));
            let corner = |corner| {
                let vertex =
                    vertices.get((packed.bits >> (bits * corner) & ((1 << (bits - 1)) - 1)) as usize);
                let vertex =
                    vertex.ok_or(Error::Contract("a primitive names a vertex that was not allocated"))?;
                require(
                    vertex.is_defined || self.allows_undefined,
                    "a primitive's vertex has an undefined value",
                )?;
                let vertex =
                    Vertex { primitive_attributes: shared.clone().unwrap_or_default(), ..vertex.clone() };
                Ok(if has_payload {
                    Vertex { layer, viewport: viewport as usize, shading_rate, ..vertex }
                } else {
                    vertex
                })
            };
            (0..self.corners as u32).map(corner).collect()
        };
        let is_null = |packed: Word| packed.bits & !packed.poison & NULL_PRIMITIVE != 0;
        exported.iter().enumerate().filter(|(_, words)| !is_null(words[0])).map(assemble).collect()
    }
}

/// Where a group must not be empty, it exports one vertex that has only a position, and has that culled.
fn is_placeholder(outputs: &Outputs, allocated: Counts) -> bool {
    outputs.layout.target.has_feature(Feature::NggEmptyGroupBug)
        && allocated == Counts { vertices: 1, primitives: 1 }
        && outputs.export(0, ExportTarget::Position(0)).is_some_and(|(export, _)| export.done)
        && (1..4).all(|index| outputs.export(0, ExportTarget::Position(index)).is_none())
        && outputs.export(0, ExportTarget::Position(0)).is_some_and(|(export, lane)| {
            export.channels(lane).iter().any(|word| word.poison == 0 && f32::from_bits(word.bits).is_nan())
        })
}

pub(super) struct NggStage<'a> {
    group: NggGroup<'a>,
    inputs: MergedGeometry<'a>,
    limits: Limits,
    invocations: u32,
    /// How many of those share a group.
    invocations_at_once: u32,
    /// The lanes that are started for each of them.
    amplification: usize,
}

impl<'a> NggStage<'a> {
    /// `size` is the number of vertices in each primitive that enters it.
    pub fn new(
        memory: &mut Memory,
        shader: &'a Shader,
        registers: &'a RegisterFile,
        size: usize,
        provoking: ProvokingVertex,
    ) -> Result<Self, Error> {
        let (target, has_geometry) = (shader.program().target(), registers.is_set(GS_EN));
        let fields = match registers.has(VGT_GS_ONCHIP_CNTL) {
            true => [vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP],
            false => [ge_cntl::VERTS_PER_SUBGRP, ge_cntl::PRIMS_PER_SUBGRP],
        };
        let [vertices, mut primitives] = fields.map(|field| registers.get(field) as usize);
        require(vertices >= size && primitives > 0, "an NGG group must have room for a primitive")?;
        require(vertices >= least_vertices(target, size), "an NGG group has room for too few vertices")?;
        let invocations = inputs::invocations(registers);
        let takes_turns = registers.is_set(vgt_gs_instance_cnt::EN_MAX_VERT_OUT_PER_GS_INSTANCE);
        let invocations_at_once = if takes_turns { 1 } else { invocations };
        require(!takes_turns || primitives == 1, "a group for each instance must have one primitive")?;
        let mut amplification = 1;
        if has_geometry {
            require(
                !registers.is_set(PRIMGEN_PASSTHRU_EN) && !registers.is_set(PRIMGEN_PASSTHRU_NO_MSG),
                "a geometry shader cannot pass its primitives through",
            )?;
            geometry::check_instanced_primitives(registers, invocations)?;
            amplification = AMPLIFIERS.iter().fold(1, |most, &field| most.max(registers.get(field) as usize));
        } else {
            require(invocations == 1, "only a geometry shader has instances")?;
            primitives = primitives.min(MAX_GROUP_LANES);
        }
        let lanes = vertices.max(primitives * invocations_at_once as usize * amplification);
        let corners = if has_geometry { geometry::output_topology(registers, 0)?.corners() } else { size };
        let mut group = NggGroup::new(memory, shader, registers, lanes, corners)?;
        // Without compaction, the places of vertices that were not emitted are exported too.
        group.launcher.runner.setup.follows_vertices = has_geometry;
        group.launcher.runner.avoid(
            Feature::TessellatedInstancesBug,
            takes_turns && registers.is_set(HS_EN),
            "each instance has a group of its own after tessellation",
        );
        let reuse = if registers.is_set(VGT_REUSE_OFF) {
            Reuse::None
        } else if registers.is_set(vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE) {
            Reuse::AllBut(provoking.corner(size))
        } else {
            Reuse::All
        };
        Ok(NggStage {
            group,
            inputs: MergedGeometry::new(target, registers, vertices)?,
            limits: Limits { vertices, primitives, reuse },
            invocations,
            invocations_at_once,
            amplification,
        })
    }

    pub fn statistics(&self) -> Statistics {
        self.group.launcher.runner.statistics()
    }

    pub fn shade(&mut self, device: &mut Device, batch: &Batch, sink: &mut Sink) -> Result<(), Error> {
        for group in batch.groups(self.limits) {
            for first in (0..self.invocations).step_by(self.invocations_at_once as usize) {
                let primitives =
                    self.run(device, &group.instanced(first..first + self.invocations_at_once))?;
                primitives.into_iter().try_for_each(|corners| sink(device, corners))?;
            }
        }
        Ok(())
    }

    fn run(&mut self, device: &mut Device, group: &Batch) -> Result<Vec<Vec<Vertex>>, Error> {
        let entering = Counts { vertices: group.inputs.len(), primitives: group.primitives.len() };
        let lanes = entering.vertices.max(entering.primitives * self.amplification);
        let registers = self.group.layout.registers;
        // With a geometry shader s2 counts the most that can come out, and only s3 what goes in.
        let [vertices, primitives] = match registers.is_set(GS_EN) {
            true => AMPLIFIERS.map(|field| entering.primitives as u32 * registers.get(field)),
            false => [entering.vertices as u32, entering.primitives as u32],
        };
        let id = streamout::begin_group(device, registers);
        self.group.run(device, group.name(), lanes, |wave, start| {
            wave.set_inputs(2, [id | vertices << 12 | primitives << 22]);
            self.inputs.set(wave, start, group, 0);
        })?;
        streamout::end_group(device)?;
        let allocated = self.group.allocation()?.unwrap_or(entering);
        require(
            allocated == entering || !registers.is_set(PRIMGEN_PASSTHRU_EN),
            "a group that passes its primitives through must allocate what entered it",
        )?;
        require(
            allocated.vertices <= registers.get(GE_MAX_OUTPUT_PER_SUBGROUP).max(1) as usize,
            "a group allocates more vertices than GE_MAX_OUTPUT_PER_SUBGROUP",
        )?;
        let factor = registers.get(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR).max(1) as usize;
        require(
            allocated.primitives <= entering.primitives * factor,
            "a group allocates more primitives than PRIM_AMP_FACTOR allows",
        )?;
        self.group.primitives(&device.memory, allocated)
    }
}

/// The lowest limit on a group's vertices that the hardware works with.
fn least_vertices(target: Target, size: usize) -> usize {
    match target.generation() {
        Generation::Gfx10 => 23 + size,
        Generation::Gfx10_3 => 29,
        Generation::Gfx6
        | Generation::Gfx7
        | Generation::Gfx8
        | Generation::Gfx9
        | Generation::Cdna1
        | Generation::Cdna2
        | Generation::Cdna3
        | Generation::Gfx11
        | Generation::Gfx12 => size,
    }
}
