//! Buffer descriptors: their layout, address calculation and range check.

use wavesmith_isa::Generation;
pub use wavesmith_isa::descriptor::buffer::BoundsCheck;
use wavesmith_isa::descriptor::buffer::*;

use super::{Field, Format, Number, SELECT, Select};

/// How a swizzled buffer interleaves its records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Swizzle {
    /// How many bytes of one record lie together.
    pub element_bytes: u32,
    /// How many records are interleaved: 8, 16, 32 or 64.
    pub records: u32,
}

impl Swizzle {
    /// How the ring of vertex attributes is laid out, from GFX11.
    pub const ATTRIBUTE_RING: Swizzle = Swizzle { element_bytes: 16, records: 32 };
}

/// The contents of a buffer descriptor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Buffer {
    /// The first byte.
    pub address: u64,
    /// The size of a record.
    pub stride: u32,
    /// The size: in records with a stride, but in bytes without one and, unless swizzled, on GFX8.
    pub records: u32,
    /// The format for `buffer_load_format` and `buffer_store_format`.
    pub format: Option<Format>,
    /// The order of the channels for those instructions.
    pub select: [Select; 4],
    /// The interleaving, if any.
    pub swizzle: Option<Swizzle>,
    /// Whether each lane's number is added to its index, as for scratch.
    pub add_lane: bool,
    /// The range check.
    pub bounds_check: BoundsCheck,
}

/// Which bytes of a buffer one lane names.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Element {
    /// `None` if the instruction has no index.
    pub index: Option<u32>,
    pub offset: u32,
    pub scalar_offset: u32,
    pub lane: u32,
}

impl Element {
    /// A place in one lane's scratch memory.
    pub fn private(offset: u32, lane: usize) -> Element {
        Element { index: None, offset, scalar_offset: 0, lane: lane as u32 }
    }

    pub fn advanced(self, bytes: u32) -> Element {
        Element { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

impl Buffer {
    /// `bytes` bytes that are addressed by offset.
    pub fn raw(address: u64, bytes: u32) -> Buffer {
        Buffer {
            address,
            stride: 0,
            records: bytes,
            format: Some(Format::uniform(1, 32, Number::Float)),
            select: Select::IDENTITY,
            swizzle: None,
            add_lane: false,
            bounds_check: BoundsCheck::Raw,
        }
    }

    /// `count` records that are addressed by index: a vertex buffer, or with a format a texel buffer.
    pub fn structured(generation: Generation, address: u64, stride: u32, count: u32) -> Buffer {
        let in_bytes = BufferFields::of(generation).records == Records::Bytes;
        let records = if in_bytes { count * stride.max(1) } else { count };
        Buffer { stride, bounds_check: BoundsCheck::Index, ..Buffer::raw(address, records) }
    }

    /// The descriptor that a driver gives a shader for its scratch memory.
    pub(crate) fn scratch(address: u64, lanes: u32) -> Buffer {
        let swizzle = Some(Swizzle { element_bytes: 4, records: lanes });
        Buffer { swizzle, add_lane: true, ..Buffer::raw(address, u32::MAX) }
    }

    /// The descriptor's four dwords. A format that the generation lacks is written as invalid.
    pub fn encode(&self, generation: Generation) -> [u32; 4] {
        let fields = BufferFields::of(generation);
        let mut descriptor = [0; 4];
        let words = &mut descriptor;
        BASE.set(words, self.address);
        STRIDE.set(words, self.stride);
        RECORDS.set(words, self.records);
        SELECT.set(words, Select::encode(self.select));
        ADD_LANE.set(words, self.add_lane);
        if let Some(swizzle) = self.swizzle {
            INDEX_STRIDE.set(words, swizzle.records.ilog2() - 3);
            fields.swizzle.set(words, true);
            fields.element_size.set(words, swizzle.element_bytes.ilog2() - 1);
        }
        if fields.unified_format != Field::ABSENT {
            let code = self.format.and_then(|format| format.unified_code(generation));
            fields.unified_format.set(words, code.unwrap_or(0));
            fields.resource_level.set(words, true);
            BOUNDS_CHECK.set(words, self.bounds_check as u32);
        } else if let Some((data, number)) = self.format.and_then(Format::split_code) {
            DATA_FORMAT.set(words, data);
            NUMBER_FORMAT.set(words, number);
        }
        descriptor
    }

    /// The inverse of [`encode`](Self::encode).
    pub fn decode(words: &[u32; 4], generation: Generation) -> Buffer {
        let fields = BufferFields::of(generation);
        let size = if fields.element_size == Field::ABSENT { 1 } else { fields.element_size.get(words) };
        let switch = if fields.swizzle == Field::ABSENT { fields.element_size } else { fields.swizzle };
        let size = (switch.get(words) != 0).then_some(size);
        let format = if fields.unified_format != Field::ABSENT {
            Format::from_unified_code(fields.unified_format.get(words), generation)
        } else {
            Format::from_split_code(DATA_FORMAT.get(words), NUMBER_FORMAT.get(words))
        };
        use BoundsCheck::*;
        Buffer {
            address: BASE.wide(words),
            stride: STRIDE.get(words),
            records: RECORDS.get(words),
            format,
            select: Select::decode(SELECT.get(words)),
            swizzle: size
                .map(|size| Swizzle { element_bytes: 2 << size, records: 8 << INDEX_STRIDE.get(words) }),
            add_lane: ADD_LANE.get(words) != 0,
            bounds_check: [IndexAndOffset, Index, Disabled, Raw][BOUNDS_CHECK.get(words) as usize],
        }
    }

    /// The address of an element's first byte.
    pub(crate) fn address_of(&self, element: Element) -> u64 {
        let lane = if self.add_lane { element.lane } else { 0 };
        let index = u64::from(element.index.unwrap_or(0).wrapping_add(lane));
        let (stride, offset) = (u64::from(self.stride), u64::from(element.offset));
        let within = match self.swizzle {
            None => index * stride + offset,
            Some(swizzle) => {
                let (size, records) = (u64::from(swizzle.element_bytes), u64::from(swizzle.records));
                let (index_low, offset_low) = (index & (records - 1), offset & (size - 1));
                (index - index_low) * stride + (offset - offset_low) * records + index_low * size + offset_low
            }
        };
        // The sum has as many bits as the base.
        self.address.wrapping_add(u64::from(element.scalar_offset) + within) % (1 << BASE.1)
    }

    /// Whether swizzling tears `size` bytes of an element apart.
    pub(crate) fn splits(&self, element: Element, size: usize) -> bool {
        self.swizzle.is_some_and(|Swizzle { element_bytes, .. }| {
            (element.offset & (element_bytes - 1)) + size as u32 > element_bytes
        })
    }

    /// Whether `size` bytes of an element pass the range check.
    pub(crate) fn contains(&self, element: Element, size: u32, generation: Generation) -> bool {
        let index = element.index.unwrap_or(0);
        let end = u64::from(element.offset) + u64::from(size);
        let index_fits = index < self.records;
        let bytes_fit = |before: u64| before + end + u64::from(element.scalar_offset) <= self.records.into();
        let strided = self.stride != 0;
        match (BufferFields::of(generation).records, self.bounds_check) {
            _ if self.add_lane => true,
            (Records::Bytes, _) if strided && self.swizzle.is_some() => index_fits,
            (Records::Bytes, _) => bytes_fit(u64::from(index) * u64::from(self.stride)),
            (Records::ByStride, _) if strided && element.index.is_some() => index_fits,
            (Records::WithinStride, _) if strided && element.index.is_some() => {
                index_fits && end <= self.stride.into()
            }
            (Records::ByStride | Records::WithinStride, _) => bytes_fit(0),
            (_, BoundsCheck::Index) => index_fits,
            (_, BoundsCheck::Disabled) => self.records != 0,
            (_, BoundsCheck::Raw) if !(strided && self.swizzle.is_some()) => bytes_fit(0),
            (_, BoundsCheck::Raw | BoundsCheck::IndexAndOffset) => index_fits && end <= self.stride.into(),
        }
    }
}
