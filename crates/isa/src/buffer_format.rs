//! The formats of typed buffers and of images, and their numbers on each generation.

use crate::{Feature, Target};

macro_rules! data_formats {
    ($($name:ident $(= $number:literal)?: $bits:expr,)*) => {
        /// The widths of a texel's components, highest first as AMD names them. The order is that of `dfmt`, from 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DataFormat { $($name $(= $number)?,)* }

        impl DataFormat {
            /// Every data format.
            pub const ALL: [DataFormat; 14] = [$(Self::$name,)*];

            /// The width of each component, starting with x in the lowest bits.
            pub fn component_bits(self) -> &'static [u8] {
                match self { $(Self::$name => &$bits,)* }
            }
        }
    };
}

data_formats! {
    D8 = 1: [8],
    D16: [16],
    D8_8: [8; 2],
    D32: [32],
    D16_16: [16; 2],
    D10_11_11: [11, 11, 10],
    D11_11_10: [10, 11, 11],
    D10_10_10_2: [2, 10, 10, 10],
    D2_10_10_10: [10, 10, 10, 2],
    D8_8_8_8: [8; 4],
    D32_32: [32; 2],
    D16_16_16_16: [16; 4],
    D32_32_32: [32; 3],
    D32_32_32_32: [32; 4],
}

impl DataFormat {
    /// The size of a texel.
    pub fn bytes(self) -> u32 {
        u32::from(self.component_bits().iter().sum::<u8>()) / 8
    }

    /// The number formats that go with it, in the order in which gfx10 and later number the pairs.
    fn number_formats(self, target: Target) -> &'static [NumberFormat] {
        use NumberFormat::*;
        let is_trimmed = target.has_feature(Feature::FewerFormats);
        match self {
            Self::D10_11_11 | Self::D11_11_10 if is_trimmed => &[Float],
            Self::D10_10_10_2 if is_trimmed => &[Unorm, Snorm, Uint, Sint],
            _ => match self.component_bits()[0] {
                32 => &[Uint, Sint, Float],
                16 => &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float],
                _ if self.component_bits().len() == 3 => &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float],
                _ => &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint],
            },
        }
    }
}

/// How a component's bits stand for a number. The discriminant is `nfmt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberFormat {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float = 7,
}

/// A format of a typed buffer. Images number these formats in the same way, and have more besides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferFormat {
    pub data: DataFormat,
    pub number: NumberFormat,
}

impl BufferFormat {
    /// The formats of `target`, each with its number: `dfmt | nfmt << 4` before gfx10, then a running count.
    pub fn all(target: Target) -> impl Iterator<Item = (BufferFormat, u8)> {
        let pairs = move |data: DataFormat| {
            data.number_formats(target).iter().map(move |&number| Self { data, number })
        };
        DataFormat::ALL.into_iter().flat_map(pairs).zip(1..).map(move |(format, count)| {
            let split = format.data as u8 | (format.number as u8) << 4;
            (format, if target.has_feature(Feature::UnifiedFormats) { count } else { split })
        })
    }

    /// Its number on `target`, for `Modifiers::imm` or a descriptor.
    pub fn bits(self, target: Target) -> Option<u8> {
        Self::all(target).find(|&(format, _)| format == self).map(|(_, bits)| bits)
    }

    /// The format with this number on `target`.
    pub fn from_bits(target: Target, bits: u8) -> Option<Self> {
        Self::all(target).find(|&(_, number)| number == bits).map(|(format, _)| format)
    }
}
