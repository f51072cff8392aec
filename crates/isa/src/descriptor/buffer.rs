//! The fields of buffer descriptors.

use super::Field;
use crate::Generation;

pub const BASE: Field = Field(0, 48);
pub const STRIDE: Field = Field(48, 14);
pub const RECORDS: Field = Field(64, 32);
pub const NUMBER_FORMAT: Field = Field(108, 3);
pub const DATA_FORMAT: Field = Field(111, 4);
pub const INDEX_STRIDE: Field = Field(117, 2);
pub const ADD_LANE: Field = Field(119, 1);
pub const BOUNDS_CHECK: Field = Field(124, 2);

/// What differs between generations.
pub struct BufferFields {
    /// Where it is absent, an element size other than 0 turns swizzling on.
    pub swizzle: Field,
    pub element_size: Field,
    pub unified_format: Field,
    pub resource_level: Field,
    pub records: Records,
}

/// What the number of records counts.
#[derive(PartialEq)]
pub enum Records {
    Bytes,
    ByStride,
    /// As `ByStride`, but the offset of an indexed access must also lie within the stride.
    WithinStride,
    ByBoundsCheck,
}

impl BufferFields {
    pub fn of(generation: Generation) -> BufferFields {
        let (none, switch) = (Field::ABSENT, Field(63, 1));
        let (swizzle, element_size, unified_format, resource_level, records) = match generation {
            Generation::Gfx6 | Generation::Gfx7 => (switch, Field(115, 2), none, none, Records::WithinStride),
            Generation::Gfx8 => (switch, Field(115, 2), none, none, Records::Bytes),
            Generation::Gfx9 | Generation::Cdna1 | Generation::Cdna2 | Generation::Cdna3 => {
                (switch, none, none, none, Records::ByStride)
            }
            Generation::Gfx10 | Generation::Gfx10_3 => {
                (switch, none, Field(108, 7), Field(120, 1), Records::ByBoundsCheck)
            }
            Generation::Gfx11 | Generation::Gfx12 => {
                (none, Field(62, 2), Field(108, 6), none, Records::ByBoundsCheck)
            }
        };
        BufferFields { swizzle, element_size, unified_format, resource_level, records }
    }
}

/// What RDNA compares with the number of records. GCN decides this from the stride.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BoundsCheck {
    /// The index, and also the offset with the stride.
    IndexAndOffset = 0,
    /// The index.
    Index = 1,
    /// Nothing, unless there are no records.
    Disabled = 2,
    /// The offset in bytes.
    Raw = 3,
}
