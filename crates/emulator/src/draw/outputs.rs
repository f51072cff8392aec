//! Reads the vertices that the last stage before the rasteriser has exported.

use std::rc::Rc;

use wavesmith_isa::registers::*;
use wavesmith_isa::{ExportTarget, Feature, Target};

use super::require;
use super::ring::Ring;
use crate::error::Error;
use crate::memory::Memory;
use crate::output::Export;
use crate::wave::Wave;
use crate::word::Word;

/// What that stage says about one vertex.
#[derive(Debug, Clone)]
pub(super) struct Vertex {
    pub position: [f32; 4],
    pub point_size: f32,
    /// No position export has an undefined value for it.
    pub is_defined: bool,
    /// In the rasteriser, each corner has those of the provoking vertex.
    pub layer: u32,
    pub viewport: usize,
    /// The logarithms of a fragment's width and height.
    pub shading_rate: [u32; 2],
    /// 0 where a distance is not enabled.
    pub clip_distances: [f32; 8],
    pub cull_distances: [f32; 8],
    pub attributes: Rc<[[Word; 4]]>,
    /// Those that the thread of its primitive put out, by the same slots.
    pub primitive_attributes: Rc<[[Word; 4]]>,
}

/// An exported rate, from its four bits.
pub(super) fn shading_rate(target: Target, bits: u32) -> [u32; 2] {
    let (low, high) = (bits & 3, bits >> 2 & 3);
    if target.has_feature(Feature::WidthFirstRates) { [high, low] } else { [low, high] }
}

/// Takes the corners of each primitive, in the order of the draw.
pub(super) type Sink<'a> = dyn FnMut(&mut crate::Device, Vec<Vertex>) -> Result<(), Error> + 'a;

/// What the registers say about the exports.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub target: Target,
    pub registers: &'a RegisterFile,
    pub ring: Option<Ring>,
    /// The slots in use, and whether primitives have any of them.
    attributes: u32,
    pub has_primitive_attributes: bool,
}

impl<'a> Layout<'a> {
    pub fn new(target: Target, registers: &'a RegisterFile) -> Self {
        use {spi_shader_gs_out_config_ps as new, spi_vs_out_config as old};
        let per_primitive = registers.either([old::PRIM_EXPORT_COUNT, new::PRIM_EXPORT_COUNT]);
        let attributes = match registers.either([old::NO_PC_EXPORT, new::NO_PC_EXPORT]) {
            0 => registers.either([old::VS_EXPORT_COUNT, new::VS_EXPORT_COUNT]) + 1 + per_primitive,
            _ => 0,
        };
        let ring = Ring::of(registers, attributes);
        Layout { target, registers, ring, attributes, has_primitive_attributes: per_primitive != 0 }
    }
}

/// The exports of one group that has ended.
pub(super) struct Outputs<'a> {
    pub layout: Layout<'a>,
    pub waves: &'a [Wave],
    pub memory: &'a Memory,
}

impl Outputs<'_> {
    /// The export that a thread made to `target`, and the thread's lane.
    pub fn export(&self, thread: usize, target: ExportTarget) -> Option<(&Export, usize)> {
        let lanes = self.waves[0].lanes;
        let (row, lane) = ((thread / lanes) as u32, thread % lanes);
        let found = self.waves.iter().find_map(|wave| {
            let in_row = wave.exports.iter().filter(|export| export.row.unwrap_or(wave.index) == row);
            in_row.rev().find(|export| export.target == target && export.lanes >> lane & 1 != 0)
        });
        Some((found?, lane))
    }

    pub fn vertex(&self, thread: usize) -> Result<Vertex, Error> {
        use pa_cl_vs_out_cntl::*;
        let registers = self.layout.registers;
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
        let (mut vectors, mut is_defined) = ([[0; 4]; 4], true);
        for (index, (vector, _)) in (0..).zip(vectors.iter_mut().zip(present).filter(|(_, present)| *present))
        {
            let found = self.export(thread, ExportTarget::Position(index));
            let (export, lane) =
                found.ok_or(Error::Contract("a vertex lacks a position export that the registers list"))?;
            require(
                export.done == (usize::from(index) + 1 == count),
                "the last position export alone must have `done`",
            )?;
            is_defined &= export.data.iter().flatten().all(|words| words[lane].poison == 0);
            *vector = export.channels(lane).map(|word| word.bits);
        }
        let [position, misc, near, far] = vectors;
        let distances = |enabled: u32| {
            std::array::from_fn(|i| {
                if enabled >> i & 1 != 0 { f32::from_bits([near, far][i / 4][i % 4]) } else { 0.0 }
            })
        };
        let has_viewport_with_layer = self.layout.target.has_feature(Feature::ViewportWithLayer);
        let viewport = if has_viewport_with_layer { misc[2] >> 16 } else { misc[3] } & 0xf;
        Ok(Vertex {
            is_defined,
            position: position.map(f32::from_bits),
            point_size: if registers.is_set(USE_VTX_POINT_SIZE) { f32::from_bits(misc[0]) } else { 1.0 },
            layer: if registers.is_set(USE_VTX_RENDER_TARGET_INDX) { misc[2] & 0xffff } else { 0 },
            viewport: if registers.is_set(USE_VTX_VIEWPORT_INDX) { viewport as usize } else { 0 },
            shading_rate: if registers.is_set(USE_VTX_VRS_RATE) {
                shading_rate(self.layout.target, misc[1] >> 2)
            } else {
                [0; 2]
            },
            clip_distances: distances(registers.get(CLIP_DIST_ENA)),
            cull_distances: distances(registers.get(CULL_DIST_ENA)),
            attributes: self.attributes(thread),
            primitive_attributes: Rc::default(),
        })
    }

    pub fn attributes(&self, thread: usize) -> Rc<[[Word; 4]]> {
        let attribute = |slot| match self.layout.ring {
            Some(ring) => ring.attribute(self.memory, thread, slot),
            None => {
                let export = self.export(thread, ExportTarget::Parameter(slot as u8));
                export.map_or([Word::UNDEFINED; 4], |(export, lane)| export.channels(lane))
            }
        };
        (0..self.layout.attributes).map(attribute).collect()
    }
}
