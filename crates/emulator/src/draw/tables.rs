//! The tables that PAL keeps for transform feedback and for a primitive shader that culls.

use wavesmith_elf::pal::Pipeline;
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

use super::raster::sample_pattern;
use super::state::{Draw, PolygonMode};
use super::streamout::BUFFERS;
use crate::device::Device;
use crate::error::Error;
use crate::memory::Memory;
use crate::registers::FIRST_WIDE_REGISTER;
use crate::resource::{BoundsCheck, Buffer};

/// Places in the control buffer, in dwords. It starts with the offset of each buffer.
const PRIMITIVES_NEEDED: usize = 4;
const PRIMITIVES_WRITTEN: usize = 12;
const ORDERED_PAIRS: usize = 20;
const CONTROL_DWORDS: usize = 28;

/// Places in the culling table, in dwords.
const MODE_CONTROL: usize = 7;
const VIEWPORTS: usize = 13;
const VIEWPORT_DWORDS: usize = 6;
const MAX_VIEWPORTS: usize = 16;
const CULLING_DWORDS: usize = 145;

pub(super) struct FeedbackTables {
    pub descriptors: u64,
    pub control: u64,
    /// In dwords: what each buffer held before, if the counters start from 0.
    offsets: [u32; BUFFERS],
}

fn read_words<const N: usize>(memory: &Memory, address: u64) -> Result<[u32; N], Error> {
    let words = memory.read(address, 4 * N)?.as_chunks().0;
    Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
}

impl FeedbackTables {
    /// Binds the draw's buffers, if the pipeline captures anything.
    pub fn bind(
        memory: &mut Memory,
        (pipeline, target): (&Pipeline, Target),
        draw: &Draw,
        registers: &mut RegisterFile,
    ) -> Result<Option<FeedbackTables>, Error> {
        let Some(strides) = pipeline.streamout_vertex_strides else { return Ok(None) };
        let (mut descriptors, mut control) = ([[0; 4]; BUFFERS], [0; CONTROL_DWORDS]);
        for (index, buffer) in draw.feedback.iter().enumerate() {
            let Some(buffer) = buffer else { continue };
            let [filled] = buffer.counter.map_or(Ok([0]), |address| read_words(memory, address))?;
            let raw = Buffer::raw(buffer.address, buffer.size);
            // None of them keeps a store within the buffer before GFX12.
            let descriptor = if target.has_feature(Feature::LegacyVertexStage) {
                registers.set(VGT_STRMOUT_BUFFER_SIZE.at(index), buffer.size / 4);
                registers.set(VGT_STRMOUT_BUFFER_OFFSET.at(index), filled / 4);
                Buffer { stride: 4 * strides[index], records: !63, bounds_check: BoundsCheck::Index, ..raw }
            } else {
                control[index] = filled / 4;
                Buffer { stride: 1, bounds_check: BoundsCheck::Index, ..raw }
            };
            descriptors[index] = descriptor.encode(target.generation());
        }
        Ok(Some(FeedbackTables {
            descriptors: memory.allocate_words(descriptors.as_flattened()),
            control: memory.allocate_table(control.map(u32::to_le_bytes).as_flattened()),
            offsets: std::array::from_fn(|index| control[index]),
        }))
    }

    /// After the draw: updates its counters.
    pub fn save(&self, device: &mut Device, draw: &Draw) -> Result<(), Error> {
        let control: [u32; CONTROL_DWORDS] = read_words(&device.memory, self.control)?;
        let counters = &mut device.streams.values;
        for (index, buffer) in draw.feedback.iter().enumerate() {
            for (half, first) in [PRIMITIVES_NEEDED, PRIMITIVES_WRITTEN].into_iter().enumerate() {
                let [low, high] = [0, 1].map(|part| u64::from(control[first + 2 * index + part]));
                counters[FIRST_WIDE_REGISTER + 2 * index + half] += high << 32 | low;
            }
            if let Some(address) = buffer.and_then(|buffer| buffer.counter) {
                let written = (counters[index] as u32).wrapping_add(control[ORDERED_PAIRS + 2 * index + 1]);
                device.memory.write(
                    address,
                    &written.wrapping_add(self.offsets[index]).wrapping_mul(4).to_le_bytes(),
                )?;
            }
        }
        Ok(())
    }
}

/// The viewports are scaled so that the samples lie at halves.
pub(super) fn culling_table(memory: &mut Memory, target: Target, draw: &Draw, samples: usize) -> u64 {
    use pa_su_sc_mode_cntl::{CULL_BACK, CULL_FRONT, FACE, POLY_MODE};
    let mut table = [0; CULLING_DWORDS];
    let outlines = draw.polygon_mode != PolygonMode::Fill;
    let mode = [
        (CULL_FRONT, draw.cull[0]),
        (CULL_BACK, draw.cull[1]),
        (FACE, draw.front_is_clockwise),
        (POLY_MODE, outlines),
    ];
    table[MODE_CONTROL] =
        mode.into_iter().map(|(field, is_on)| field.put(target.generation(), is_on.into())).sum();
    let given = &draw.sample_positions[..];
    let is_standard = given.is_empty() || sample_pattern(samples as u32) == Some(given);
    let factor = if is_standard { samples as f32 } else { 16.0 };
    for (index, viewport) in draw.viewports.iter().enumerate().take(MAX_VIEWPORTS) {
        let axes = [0, 1].map(|axis| {
            let scale = viewport.size[axis] / 2.0;
            [scale, viewport.origin[axis] + scale].map(|term| (factor * term).to_bits())
        });
        table[VIEWPORTS + VIEWPORT_DWORDS * index..][..4].copy_from_slice(axes.as_flattened());
    }
    memory.allocate_words(&table)
}
