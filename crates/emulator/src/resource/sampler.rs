//! Sampler descriptors.

use wavesmith_isa::Generation;
use wavesmith_isa::descriptor::{TRUNC_COORD, UNNORMALIZED};

use super::Field;
use crate::word::sign_extend;

/// What a coordinate outside the image means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressMode {
    /// The image repeats.
    Repeat = 0,
    /// The image repeats, every second time reversed.
    MirroredRepeat = 1,
    /// The nearest texel.
    ClampToEdge = 2,
    /// The image is mirrored at 0, then the nearest texel.
    MirrorClampToEdge = 3,
    /// The border colour.
    ClampToBorder = 6,
    /// The image is mirrored at 0, then the border colour.
    MirrorClampToBorder = 7,
}

/// How neighbouring texels or levels are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// The nearest one alone.
    Nearest = 0,
    /// By distance.
    Linear = 1,
}

/// A test of one value against another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compare {
    /// Fails.
    Never = 0,
    /// `<`
    Less = 1,
    /// `==`
    Equal = 2,
    /// `<=`
    LessOrEqual = 3,
    /// `>`
    Greater = 4,
    /// `!=`
    NotEqual = 5,
    /// `>=`
    GreaterOrEqual = 6,
    /// Passes.
    Always = 7,
}

impl Compare {
    /// The test with the low three bits of `code`.
    pub fn from_code(code: u32) -> Compare {
        use Compare::*;
        [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always][code as usize % 8]
    }

    /// Whether `new` passes against `stored`.
    pub fn passes<T: PartialOrd>(self, new: T, stored: T) -> bool {
        match new.partial_cmp(&stored) {
            Some(ordering) => self as u32 >> (ordering as i32 + 1) & 1 != 0,
            None => matches!(self, Compare::NotEqual | Compare::Always),
        }
    }
}

/// The colour outside the image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Border {
    /// 0, 0, 0, 0.
    TransparentBlack = 0,
    /// 0, 0, 0, 1.
    OpaqueBlack = 1,
    /// 1, 1, 1, 1.
    OpaqueWhite = 2,
}

/// The contents of a sampler descriptor. Anisotropic filtering is not modelled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sampler {
    /// For each axis.
    pub address_modes: [AddressMode; 3],
    /// Used where a texel covers at least a pixel.
    pub mag_filter: Filter,
    /// Used elsewhere.
    pub min_filter: Filter,
    /// `None` reads the first level only.
    pub mip_filter: Option<Filter>,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// Added to the level of detail.
    pub lod_bias: f32,
    /// The test of instructions that compare.
    pub compare: Compare,
    /// The colour outside the image.
    pub border: Border,
    /// Whether coordinates count texels.
    pub unnormalized: bool,
    /// `TRUNC_COORD`, without which the hardware may round to the texel beyond the nearest.
    pub truncates: bool,
}

const ADDRESS_MODES: [Field; 3] = [Field(0, 3), Field(3, 3), Field(6, 3)];
const COMPARE: Field = Field(12, 3);
/// Cubes with seams, and filters that take the least or the greatest texel.
const UNMODELLED: Field = Field(28, 3);
const LOD_BIAS: Field = Field(64, 14);
const MAG_FILTER: Field = Field(84, 1);
const MIN_FILTER: Field = Field(86, 1);
const MIP_FILTER: Field = Field(90, 2);
const BORDER: Field = Field(126, 2);
/// Levels of detail are fixed-point numbers.
const LOD_SCALE: f32 = 256.0;

fn lod_range(generation: Generation) -> [Field; 2] {
    let width = match generation {
        Generation::Gfx6
        | Generation::Gfx7
        | Generation::Gfx8
        | Generation::Gfx9
        | Generation::Cdna1
        | Generation::Cdna2
        | Generation::Cdna3
        | Generation::Gfx10
        | Generation::Gfx10_3
        | Generation::Gfx11 => 12,
        Generation::Gfx12 => 13,
    };
    [Field(32, width), Field(32 + width, width)]
}

impl Sampler {
    /// A repeating sampler that uses `filter` within and between all levels.
    pub fn new(filter: Filter) -> Sampler {
        Sampler {
            address_modes: [AddressMode::Repeat; 3],
            mag_filter: filter,
            min_filter: filter,
            mip_filter: Some(filter),
            min_lod: 0.0,
            max_lod: 15.0,
            lod_bias: 0.0,
            compare: Compare::Never,
            border: Border::TransparentBlack,
            unnormalized: false,
            truncates: false,
        }
    }

    /// With `TRUNC_COORD` where drivers set it: if both filters take the nearest texel.
    pub fn with_truncation(self) -> Sampler {
        Sampler { truncates: [self.mag_filter, self.min_filter] == [Filter::Nearest; 2], ..self }
    }

    /// The descriptor's four dwords.
    pub fn encode(&self, generation: Generation) -> [u32; 4] {
        let mut descriptor = [0; 4];
        let words = &mut descriptor;
        for (field, mode) in ADDRESS_MODES.into_iter().zip(self.address_modes) {
            field.set(words, mode as u32);
        }
        for (field, lod) in lod_range(generation).into_iter().zip([self.min_lod, self.max_lod]) {
            field.set(words, (lod.clamp(0.0, 15.0) * LOD_SCALE) as u32);
        }
        LOD_BIAS.set(words, (self.lod_bias.clamp(-16.0, 16.0) * LOD_SCALE) as i32 as u32);
        COMPARE.set(words, self.compare as u32);
        UNNORMALIZED.set(words, self.unnormalized);
        TRUNC_COORD.set(words, self.truncates);
        MAG_FILTER.set(words, self.mag_filter as u32);
        MIN_FILTER.set(words, self.min_filter as u32);
        MIP_FILTER.set(words, self.mip_filter.map_or(0, |filter| filter as u32 + 1));
        BORDER.set(words, self.border as u32);
        descriptor
    }

    /// The inverse of [`encode`](Self::encode); `None` for what the fields of a `Sampler` cannot say.
    pub fn decode(words: &[u32; 4], generation: Generation) -> Option<Sampler> {
        use {AddressMode::*, Border::*};
        let address_mode = |field: Field| {
            [Repeat, MirroredRepeat, ClampToEdge, MirrorClampToEdge, ClampToBorder, MirrorClampToBorder]
                .into_iter()
                .find(|&mode| mode as u32 == field.get(words))
        };
        let filter = |code| if code == 0 { Filter::Nearest } else { Filter::Linear };
        let [x, y, z] = ADDRESS_MODES.map(address_mode);
        let [min_lod, max_lod] = lod_range(generation).map(|field| field.get(words) as f32 / LOD_SCALE);
        if UNMODELLED.get(words) != 0 {
            return None;
        }
        Some(Sampler {
            address_modes: [x?, y?, z?],
            mag_filter: filter(MAG_FILTER.get(words)),
            min_filter: filter(MIN_FILTER.get(words)),
            mip_filter: MIP_FILTER.get(words).checked_sub(1).map(filter),
            min_lod,
            max_lod,
            lod_bias: sign_extend(LOD_BIAS.wide(words), LOD_BIAS.1) as f32 / LOD_SCALE,
            compare: Compare::from_code(COMPARE.get(words)),
            border: *[TransparentBlack, OpaqueBlack, OpaqueWhite].get(BORDER.get(words) as usize)?,
            unnormalized: UNNORMALIZED.get(words) != 0,
            truncates: TRUNC_COORD.get(words) != 0,
        })
    }
}
