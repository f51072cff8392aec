//! The ring in memory through which attributes go from the vertex stage to the pixel stage, from GFX11.

use wavesmith_isa::registers::{RegisterFile, SPI_ATTRIBUTE_RING_BASE};
use wavesmith_isa::{Feature, Target};

use super::inputs::MAX_GROUP_LANES;
use crate::memory::Memory;
use crate::resource::{BoundsCheck, Buffer, Element, Format, Number, Swizzle};
use crate::word::Word;

pub(super) const BASE_SHIFT: u32 = 16;
/// The unit of a group's place in the ring, and the place that every group gets.
const BLOCK: u32 = 512;
const BLOCKS_BEFORE: u32 = 3;
/// That place, in s5. The bit above it is not part of it.
pub(super) const GROUP_PLACE: u32 = BLOCKS_BEFORE | 1 << 15;
const SWIZZLE: Swizzle = Swizzle::ATTRIBUTE_RING;

fn descriptor(address: u64, bytes: u32, attributes: u32) -> Buffer {
    Buffer {
        stride: attributes * SWIZZLE.element_bytes,
        swizzle: Some(SWIZZLE),
        format: Some(Format::uniform(4, 32, Number::Float)),
        bounds_check: BoundsCheck::Disabled,
        ..Buffer::raw(address, bytes)
    }
}

/// A ring for one group, as PAL describes it to the shader.
pub(super) fn allocate(memory: &mut Memory, target: Target, attributes: u32) -> Option<Buffer> {
    let bytes = BLOCKS_BEFORE * BLOCK + MAX_GROUP_LANES as u32 * attributes * SWIZZLE.element_bytes;
    target
        .has_feature(Feature::AttributeRing)
        .then(|| descriptor(memory.allocate_undefined(bytes as usize), bytes, 1))
}

/// The ring as the hardware reads it.
#[derive(Clone, Copy)]
pub(super) struct Ring(Buffer);

impl Ring {
    /// `attributes` counts those of a vertex and those of a primitive.
    pub fn of(registers: &RegisterFile, attributes: u32) -> Option<Ring> {
        let address = u64::from(registers.get(SPI_ATTRIBUTE_RING_BASE)) << BASE_SHIFT;
        registers.has(SPI_ATTRIBUTE_RING_BASE).then(|| Ring(descriptor(address, 0, attributes)))
    }

    /// Makes what the last group left undefined.
    pub fn forget(self, memory: &mut Memory) {
        if let Some((region, _)) = memory.find_mut(self.0.address) {
            region.forget();
        }
    }

    pub fn attribute(self, memory: &Memory, thread: usize, slot: u32) -> [Word; 4] {
        [0, 4, 8, 12].map(|channel| {
            let offset = slot * SWIZZLE.element_bytes + channel;
            let element =
                Element { index: Some(thread as u32), offset, scalar_offset: BLOCKS_BEFORE * BLOCK, lane: 0 };
            let found = memory.find(self.0.address_of(element));
            found.and_then(|(region, at)| region.load(at, at, 4)).unwrap_or(Word::UNDEFINED)
        })
    }
}
