//! Buffers and images. The layout of a descriptor is the target's business, so the host says what each means.

use std::collections::BTreeMap;

/// Memory behind a buffer descriptor. Formatted accesses see four 32-bit channels as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub address: u64,
    /// Bytes in a record, or 0 if the buffer is addressed by offset alone.
    pub stride: u32,
    /// Records, or bytes without a stride.
    pub records: u32,
}

/// An image of 32-bit channels. It is sampled at the nearest texel of the nearest level, repeats, and
/// compares with "less or equal".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The width, the height, and the depth or the number of layers, of level 0.
    pub size: [u32; 3],
    /// One, for atomics, or four.
    pub channels: u32,
    /// Where each level starts, and the bytes from one of its slices to the next. A slice's rows are packed.
    pub levels: Vec<(u64, u64)>,
}

/// What each descriptor stands for.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub buffers: BTreeMap<[u32; 4], Buffer>,
    pub images: BTreeMap<[u32; 8], Image>,
}
