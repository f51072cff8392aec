//! Texel formats: their numbers on each generation, and conversion to and from register values.

use half::f16;
use wavesmith_isa::Generation;

use crate::word::{low_bits, sign_extend};

/// How the bits of a channel are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Number {
    /// 0 to 1.
    Unorm = 0,
    /// -1 to 1.
    Snorm = 1,
    /// An unsigned integer, read as a float.
    Uscaled = 2,
    /// A signed integer, read as a float.
    Sscaled = 3,
    /// An unsigned integer.
    Uint = 4,
    /// A signed integer.
    Sint = 5,
    /// A float of 32 or 16 bits, or an unsigned one of 11 or 10.
    Float = 7,
    /// Like `Unorm`, with the sRGB curve on all channels but the fourth.
    Srgb = 9,
}

/// The format of a texel or of a buffer element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    /// The width of each channel from the lowest bits up; 0 for one that is absent.
    pub bits: [u8; 4],
    /// The meaning of every channel.
    pub number: Number,
}

/// The channel widths of each data format, by its number on GCN.
const DATA_FORMATS: [[u8; 4]; 21] = [
    [0; 4],
    [8, 0, 0, 0],
    [16, 0, 0, 0],
    [8, 8, 0, 0],
    [32, 0, 0, 0],
    [16, 16, 0, 0],
    [11, 11, 10, 0],
    [10, 11, 11, 0],
    [2, 10, 10, 10],
    [10, 10, 10, 2],
    [8; 4],
    [32, 32, 0, 0],
    [16; 4],
    [32, 32, 32, 0],
    [32; 4],
    [0; 4],
    [5, 6, 5, 0],
    [5, 5, 5, 1],
    [1, 5, 5, 5],
    [4; 4],
    [24, 8, 0, 0],
];

/// The data formats from this one on are for images only.
const FIRST_IMAGE_FORMAT: u32 = 16;

/// RDNA numbers the pairs of data format and number in runs: (first code, data format, numbers).
type Run = (u32, usize, &'static [Number]);

const ALL: &[Number] = &[
    Number::Unorm,
    Number::Snorm,
    Number::Uscaled,
    Number::Sscaled,
    Number::Uint,
    Number::Sint,
    Number::Float,
];
const FIXED: &[Number] = ALL.split_at(6).0;
const WIDE: &[Number] = ALL.split_at(4).1;
const FLOAT: &[Number] = &[Number::Float];
const UNORM: &[Number] = &[Number::Unorm];
const SRGB: &[Number] = &[Number::Srgb];
const UNSCALED: &[Number] = &[Number::Unorm, Number::Snorm, Number::Uint, Number::Sint];

#[rustfmt::skip]
const GFX10_RUNS: &[Run] = &[
    (1, 1, FIXED), (7, 2, ALL), (14, 3, FIXED), (20, 4, WIDE), (23, 5, ALL), (30, 6, ALL), (37, 7, ALL),
    (44, 8, FIXED), (50, 9, FIXED), (56, 10, FIXED), (62, 11, WIDE), (65, 12, ALL), (72, 13, WIDE),
    (75, 14, WIDE), (128, 1, SRGB), (129, 3, SRGB), (130, 10, SRGB), (133, 16, UNORM), (134, 17, UNORM),
    (135, 18, UNORM), (136, 19, UNORM), (141, 20, UNORM),
];
#[rustfmt::skip]
const GFX11_RUNS: &[Run] = &[
    (1, 1, FIXED), (7, 2, ALL), (14, 3, FIXED), (20, 4, WIDE), (23, 5, ALL), (30, 6, FLOAT), (31, 7, FLOAT),
    (32, 8, UNSCALED), (36, 9, FIXED), (42, 10, FIXED), (48, 11, WIDE), (51, 12, ALL), (58, 13, WIDE),
    (61, 14, WIDE), (64, 1, SRGB), (65, 3, SRGB), (66, 10, SRGB), (68, 16, UNORM), (69, 17, UNORM),
    (70, 18, UNORM), (71, 19, UNORM), (76, 20, UNORM),
];

fn runs(generation: Generation) -> &'static [Run] {
    match generation {
        Generation::Gfx6
        | Generation::Gfx7
        | Generation::Gfx8
        | Generation::Gfx9
        | Generation::Cdna1
        | Generation::Cdna2
        | Generation::Cdna3
        | Generation::Gfx10
        | Generation::Gfx10_3 => GFX10_RUNS,
        Generation::Gfx11 | Generation::Gfx12 => GFX11_RUNS,
    }
}

impl Format {
    /// `count` channels of `bits` bits each.
    pub const fn uniform(count: usize, bits: u8, number: Number) -> Format {
        let mut format = Format { bits: [0; 4], number };
        let mut channel = 0;
        while channel < count {
            format.bits[channel] = bits;
            channel += 1;
        }
        format
    }

    /// The size of one texel.
    pub fn bytes(self) -> usize {
        self.bits.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    /// How many channels a texel has.
    pub fn channels(self) -> usize {
        self.bits.iter().filter(|&&bits| bits != 0).count()
    }

    /// Whether registers hold the channels as integers rather than as floats.
    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// Whether an image descriptor can name it. GCN has the same formats as RDNA 1.
    pub fn suits_images(self, generation: Generation) -> bool {
        self.unified_code(generation).is_some()
    }

    /// Whether a buffer descriptor can.
    pub fn suits_buffers(self, generation: Generation) -> bool {
        let is_plain = self.split_code().is_some_and(|(data, _)| data < FIRST_IMAGE_FORMAT);
        is_plain && self.number != Number::Srgb && self.suits_images(generation)
    }

    /// The format with GCN's data format and number format.
    pub fn from_split_code(data: u32, number: u32) -> Option<Format> {
        let bits = *DATA_FORMATS.get(data as usize).filter(|bits| bits[0] != 0)?;
        let number = *ALL.iter().chain(SRGB).find(|&&candidate| candidate as u32 == number)?;
        Some(Format { bits, number })
    }

    pub(crate) fn split_code(self) -> Option<(u32, u32)> {
        let data = DATA_FORMATS.iter().position(|&bits| bits == self.bits)?;
        Some((data as u32, self.number as u32))
    }

    /// The format with RDNA's single number.
    pub(crate) fn from_unified_code(code: u32, generation: Generation) -> Option<Format> {
        let &(first, data, numbers) = runs(generation).iter().rfind(|run| run.0 <= code)?;
        Some(Format { bits: DATA_FORMATS[data], number: *numbers.get((code - first) as usize)? })
    }

    pub(crate) fn unified_code(self, generation: Generation) -> Option<u32> {
        runs(generation).iter().filter(|run| DATA_FORMATS[run.1] == self.bits).find_map(
            |&(first, _, numbers)| {
                Some(first + numbers.iter().position(|&number| number == self.number)? as u32)
            },
        )
    }

    /// The register value that stands for 1.
    pub(crate) fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// The register values of the little-endian `texel`. Absent channels read as 0, 0, 0, 1.
    pub fn unpack(self, mut texel: u128) -> [u32; 4] {
        let mut values = [0, 0, 0, self.one()];
        for (channel, value) in values.iter_mut().enumerate().take(self.channels()) {
            let width = u32::from(self.bits[channel]);
            *value = decode(self.channel_number(channel), (texel as u64 & low_bits(width)) as u32, width);
            texel >>= width;
        }
        values
    }

    /// [`unpack`](Self::unpack), of a texel as it lies in memory.
    pub fn unpack_bytes(self, texel: &[u8]) -> [u32; 4] {
        let mut bytes = [0; 16];
        bytes[..self.bytes()].copy_from_slice(&texel[..self.bytes()]);
        self.unpack(u128::from_le_bytes(bytes))
    }

    /// The texel that is nearest to these register values.
    pub fn pack(self, values: [u32; 4]) -> u128 {
        (0..self.channels()).rev().fold(0, |texel, channel| {
            let width = u32::from(self.bits[channel]);
            let field = u64::from(encode(self.channel_number(channel), values[channel], width));
            texel << width | u128::from(field & low_bits(width))
        })
    }

    fn channel_number(self, channel: usize) -> Number {
        if self.number == Number::Srgb && channel == 3 { Number::Unorm } else { self.number }
    }
}

/// The register value of one channel.
pub(crate) fn decode(number: Number, field: u32, width: u32) -> u32 {
    let signed = sign_extend(field.into(), width);
    let value = match number {
        Number::Uint => return field,
        Number::Sint => return signed as u32,
        Number::Float if width == 32 => return field,
        Number::Float => f16::from_bits((field << 15u32.saturating_sub(width)) as u16).to_f32(),
        Number::Unorm => field as f32 / low_bits(width) as f32,
        Number::Snorm => (signed as f32 / low_bits(width - 1) as f32).max(-1.0),
        Number::Uscaled => field as f32,
        Number::Sscaled => signed as f32,
        Number::Srgb => match field as f32 / low_bits(width) as f32 {
            curved if curved <= 0.04045 => curved / 12.92,
            curved => ((curved + 0.055) / 1.055).powf(2.4),
        },
    };
    value.to_bits()
}

/// The bits of one channel, sign-extended.
pub(crate) fn encode(number: Number, register: u32, width: u32) -> u32 {
    let (unsigned_max, signed_max) = (low_bits(width) as f64, low_bits(width - 1) as f64);
    let value = f64::from(f32::from_bits(register));
    let scaled = match number {
        Number::Float if width == 32 => return register,
        Number::Float if width == 16 => return f16::from_f32(value as f32).to_bits().into(),
        Number::Float if value < 0.0 => return 0,
        Number::Float => return u32::from(f16::from_f32(value.abs() as f32).to_bits()) >> (15 - width),
        Number::Uint => f64::from(register).min(unsigned_max),
        Number::Sint => f64::from(register as i32).clamp(-signed_max - 1.0, signed_max),
        Number::Unorm => value.clamp(0.0, 1.0) * unsigned_max,
        Number::Snorm => value.clamp(-1.0, 1.0) * signed_max,
        Number::Uscaled => value.clamp(0.0, unsigned_max),
        Number::Sscaled => value.clamp(-signed_max - 1.0, signed_max),
        Number::Srgb => match value.clamp(0.0, 1.0) {
            linear if linear <= 0.003_130_8 => linear * 12.92 * unsigned_max,
            linear => (1.055 * linear.powf(1.0 / 2.4) - 0.055) * unsigned_max,
        },
    };
    scaled.round_ties_even() as i64 as u32
}

/// Where one channel of a result comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Select {
    /// The constant 0.
    Zero = 0,
    /// The constant 1.
    One = 1,
    /// The first channel in memory.
    X = 4,
    /// The second.
    Y = 5,
    /// The third.
    Z = 6,
    /// The fourth.
    W = 7,
}

impl Select {
    /// Every channel in its place.
    pub const IDENTITY: [Select; 4] = [Select::X, Select::Y, Select::Z, Select::W];
    /// For texels stored as blue, green, red, alpha.
    pub const BGRA: [Select; 4] = [Select::Z, Select::Y, Select::X, Select::W];

    pub(crate) fn decode(field: u32) -> [Select; 4] {
        use Select::*;
        [0, 3, 6, 9].map(|shift| [Zero, One, Zero, Zero, X, Y, Z, W][(field >> shift & 7) as usize])
    }

    pub(crate) fn encode(selects: [Select; 4]) -> u32 {
        selects.iter().rev().fold(0, |field, &select| field << 3 | select as u32)
    }

    fn channel(self) -> Option<usize> {
        (self as usize).checked_sub(Select::X as usize)
    }

    /// Arranges channels from memory for the shader.
    pub(crate) fn gather(selects: [Select; 4], channels: [u32; 4], one: u32) -> [u32; 4] {
        selects
            .map(|select| [0, one, 0, 0, channels[0], channels[1], channels[2], channels[3]][select as usize])
    }

    /// Arranges the shader's values for memory.
    pub fn scatter<T: Copy + Default>(selects: [Select; 4], values: [T; 4]) -> [T; 4] {
        let mut channels = [T::default(); 4];
        for (select, value) in selects.into_iter().zip(values).rev() {
            if let Some(channel) = select.channel() {
                channels[channel] = value;
            }
        }
        channels
    }
}
