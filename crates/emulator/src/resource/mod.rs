//! Buffers, images and samplers: their descriptors, their texel formats and how they are filtered.
//!
//! Descriptors have each generation's real layout. Texels lie in memory untiled, in the order that
//! [`Image::texel_address`] gives.

mod buffer;
mod format;
mod image;
mod sampler;
pub(crate) mod texture;

pub(crate) use buffer::Element;
pub use buffer::{BoundsCheck, Buffer, Swizzle};
pub use format::{Format, Number, Select};
pub use image::{Dimension, Image};
pub use sampler::{AddressMode, Border, Compare, Filter, Sampler};

use crate::word::low_bits;

/// A field of a descriptor: its lowest bit and its width. It may lie across two dwords.
#[derive(Debug, Clone, Copy)]
struct Field(u32, u32);

impl Field {
    /// A field that this generation lacks. It reads as 0.
    const ABSENT: Field = Field(0, 0);

    fn wide(self, words: &[u32]) -> u64 {
        let first = self.0 as usize / 32;
        let next = words.get(first + 1).copied().unwrap_or(0);
        (u64::from(next) << 32 | u64::from(words[first])) >> (self.0 % 32) & low_bits(self.1)
    }

    fn get(self, words: &[u32]) -> u32 {
        self.wide(words) as u32
    }

    /// Fills the field, which must be zero.
    fn set(self, words: &mut [u32], value: impl Into<u64>) {
        let first = self.0 as usize / 32;
        let placed = (value.into() & low_bits(self.1)) << (self.0 % 32);
        words[first] |= placed as u32;
        if let Some(next) = words.get_mut(first + 1) {
            *next |= (placed >> 32) as u32;
        }
    }
}

/// Where the four result channels come from, in buffer and image descriptors alike.
const SELECT: Field = Field(96, 12);
