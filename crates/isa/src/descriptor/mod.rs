//! Where the fields of descriptors are.

pub mod buffer;
pub mod bvh;

use crate::Generation;

/// A field of a descriptor: its lowest bit and its width. It may lie across two dwords.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field(pub u32, pub u32);

impl Field {
    /// A field that this generation lacks. It reads as 0.
    pub const ABSENT: Field = Field(0, 0);

    /// The dword in which it starts.
    pub fn dword(self) -> usize {
        self.0 as usize / 32
    }

    /// Where in that dword it starts.
    pub fn shift(self) -> u32 {
        self.0 % 32
    }

    /// Its bits in that dword and the next.
    pub fn mask(self) -> u64 {
        ((1 << self.1) - 1) << self.shift()
    }

    pub fn wide(self, words: &[u32]) -> u64 {
        let next = words.get(self.dword() + 1).copied().unwrap_or(0);
        ((u64::from(next) << 32 | u64::from(words[self.dword()])) & self.mask()) >> self.shift()
    }

    pub fn get(self, words: &[u32]) -> u32 {
        self.wide(words) as u32
    }

    /// Fills the field, which must be zero.
    pub fn set(self, words: &mut [u32], value: impl Into<u64>) {
        let placed = value.into() << self.shift() & self.mask();
        words[self.dword()] |= placed as u32;
        if let Some(next) = words.get_mut(self.dword() + 1) {
            *next |= (placed >> 32) as u32;
        }
    }
}

/// Of a buffer or an image: where each of the four results comes from, in three bits.
pub const SELECT: Field = Field(96, 12);
/// Its values for the constants 0 and 1, and for the first channel. The other channels follow that.
pub const SELECT_ZERO: u8 = 0;
pub const SELECT_ONE: u8 = 1;
pub const SELECT_X: u8 = 4;

/// Of an image: `FIRST_TYPE` plus its `Dim`.
pub const TYPE: Field = Field(124, 4);
pub const FIRST_TYPE: u32 = 8;

/// It holds an image's format and a texel buffer's stride, so it is 0 only in a null descriptor. RADV's is all
/// zeros, and PAL's has a type.
pub const NULL_DWORD: usize = 1;

/// Of a sampler: coordinates count texels.
pub const UNNORMALIZED: Field = Field(15, 1);
/// Of a sampler: coordinates are truncated to their fixed-point form, not rounded.
pub const TRUNC_COORD: Field = Field(27, 1);

/// The fields of an image that move between generations. Extents, levels and layers are those of the last one.
pub struct ImageFields {
    /// The data format on GCN, and the whole format on RDNA.
    pub format: Field,
    pub number_format: Field,
    pub width: Field,
    pub height: Field,
    pub depth: Field,
    pub pitch: Field,
    /// Whether `depth` may hold the pitch in the descriptor of a plain 2D image.
    pub keeps_pitch_in_depth: bool,
    pub base_level: Field,
    /// With several samples, the logarithm of their number.
    pub last_level: Field,
    pub max_mip: Field,
    pub base_layer: Field,
    /// Where it is apart from the depth.
    pub last_layer: Field,
    pub resource_level: Field,
    /// 1 in a view of some slices of a 3D image. They run from `base_layer` to `depth` at the view's own level.
    pub sliced: Field,
    pub write_compression: Field,
    /// Where the driver works out the padding: the index of the tiling mode, and whether levels are padded to powers of two.
    pub tiling: Field,
    pub pads_levels: Field,
}

const GFX8: ImageFields = ImageFields {
    format: Field(52, 6),
    number_format: Field(58, 4),
    width: Field(64, 14),
    height: Field(78, 14),
    depth: Field(128, 13),
    pitch: Field(141, 14),
    keeps_pitch_in_depth: false,
    base_level: Field(108, 4),
    last_level: Field(112, 4),
    max_mip: Field::ABSENT,
    base_layer: Field(160, 13),
    last_layer: Field(173, 13),
    resource_level: Field::ABSENT,
    sliced: Field::ABSENT,
    write_compression: Field::ABSENT,
    tiling: Field(116, 5),
    pads_levels: Field(121, 1),
};
const GFX9: ImageFields = ImageFields {
    max_mip: Field(188, 4),
    last_layer: Field::ABSENT,
    tiling: Field::ABSENT,
    pads_levels: Field::ABSENT,
    ..GFX8
};
const GFX10: ImageFields = ImageFields {
    format: Field(52, 9),
    number_format: Field::ABSENT,
    width: Field(62, 14),
    pitch: Field::ABSENT,
    max_mip: Field(164, 4),
    base_layer: Field(144, 13),
    resource_level: Field(95, 1),
    sliced: Field(160, 4),
    write_compression: Field(212, 1),
    ..GFX9
};
const GFX10_3: ImageFields = ImageFields { keeps_pitch_in_depth: true, ..GFX10 };
const GFX11: ImageFields =
    ImageFields { format: Field(52, 8), max_mip: Field(48, 4), resource_level: Field::ABSENT, ..GFX10_3 };
const GFX12: ImageFields = ImageFields {
    format: Field(49, 8),
    width: Field(62, 16),
    height: Field(78, 16),
    depth: Field(128, 14),
    base_layer: Field(144, 14),
    base_level: Field(57, 5),
    last_level: Field(111, 5),
    max_mip: Field(44, 5),
    sliced: Field(164, 1),
    resource_level: Field::ABSENT,
    ..GFX10_3
};

impl ImageFields {
    pub fn of(generation: Generation) -> &'static ImageFields {
        match generation {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => &GFX8,
            Generation::Gfx9 | Generation::Cdna1 | Generation::Cdna2 | Generation::Cdna3 => &GFX9,
            Generation::Gfx10 => &GFX10,
            Generation::Gfx10_3 => &GFX10_3,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx12 => &GFX12,
        }
    }
}
