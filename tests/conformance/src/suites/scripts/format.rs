//! Vulkan's formats, as a driver describes them to the hardware. The compiler's own reading of the names is
//! not used, so that the two check each other.

use anyhow::{Context, Result};
use wavesmith_emulator::resource::{Format, Number, Select};
use wavesmith_test_support::Scalar;

use super::words::choose;

const NUMBERS: &[(&str, Number)] = &[
    ("UNORM", Number::Unorm),
    ("SNORM", Number::Snorm),
    ("USCALED", Number::Uscaled),
    ("SSCALED", Number::Sscaled),
    ("UINT", Number::Uint),
    ("SINT", Number::Sint),
    ("SFLOAT", Number::Float),
    ("UFLOAT", Number::Float),
    ("SRGB", Number::Srgb),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub name: String,
    /// The letter and the width of each channel, from the lowest bits up. A stencil is not among them.
    channels: Vec<(char, u8)>,
    number: Number,
    /// The stencil values follow the last depth, a byte for each.
    pub has_stencil: bool,
}

impl TexelFormat {
    pub const STENCIL: Format = Format::uniform(1, 8, Number::Uint);

    pub fn parse(name: &str) -> Result<TexelFormat> {
        Self::from_name(name).with_context(|| format!("`{name}` is no type or format"))
    }

    fn from_name(name: &str) -> Option<TexelFormat> {
        let (depth, has_stencil) = name.strip_suffix("S8_UINT").map_or((name, false), |depth| (depth, true));
        let (channels, number) = match depth.trim_end_matches('_') {
            "" if has_stencil => (Vec::new(), Number::Uint),
            "D24_UNORM" | "X8_D24_UNORM_PACK32" => (vec![('D', 24), ('X', 8)], Number::Unorm),
            plain => {
                let mut parts = plain.split('_');
                let (layout, number) = (parts.next()?, choose(parts.next()?, NUMBERS).ok()?);
                let widths = layout.split(char::is_alphabetic).skip(1).map(|width| width.parse().ok());
                let letters = layout.chars().filter(char::is_ascii_alphabetic);
                let channels = letters.zip(widths).map(|(letter, width)| Some((letter, width?)));
                let mut channels = channels.collect::<Option<Vec<_>>>()?;
                if parts.next().is_some() {
                    channels.reverse();
                }
                ((1..=4).contains(&channels.len()).then_some(channels)?, number)
            }
        };
        Some(TexelFormat { name: name.to_owned(), channels, number, has_stencil })
    }

    /// The format with `count` channels of this type.
    pub fn of_numbers(scalar: Scalar, count: usize) -> TexelFormat {
        let (suffix, number) = match scalar {
            Scalar::Unsigned(_) => ("UINT", Number::Uint),
            Scalar::Signed(_) => ("SINT", Number::Sint),
            Scalar::Float(_) => ("SFLOAT", Number::Float),
        };
        let channels: Vec<_> = "RGBA".chars().take(count).map(|c| (c, 8 * scalar.size() as u8)).collect();
        let layout: String = channels.iter().map(|(letter, width)| format!("{letter}{width}")).collect();
        TexelFormat { name: format!("{layout}_{suffix}"), channels, number, has_stencil: false }
    }

    /// The numbers by which a script gives one texel. A packed format takes one.
    pub fn scalars(&self) -> Vec<Scalar> {
        let scalar = |&(_, width): &(char, u8)| match self.number {
            Number::Float => Scalar::Float(usize::from(width / 8)),
            Number::Snorm | Number::Sscaled | Number::Sint => Scalar::Signed(usize::from(width / 8)),
            _ => Scalar::Unsigned(usize::from(width / 8)),
        };
        let is_packed = self.name.contains("PACK") || self.position('X').is_some();
        let mut scalars: Vec<Scalar> = match is_packed {
            true => vec![Scalar::Unsigned(self.hardware().bytes())],
            false => self.channels.iter().map(scalar).collect(),
        };
        scalars.extend(self.has_stencil.then_some(Scalar::Unsigned(1)));
        scalars
    }

    pub fn has_depth(&self) -> bool {
        self.position('D').is_some()
    }

    fn position(&self, letter: char) -> Option<usize> {
        self.channels.iter().position(|channel| channel.0 == letter)
    }

    /// Where red, green, blue and alpha are among the channels.
    pub fn positions(&self) -> [Option<usize>; 4] {
        [if self.has_depth() { 'D' } else { 'R' }, 'G', 'B', 'A'].map(|letter| self.position(letter))
    }

    fn is_one_long_integer(&self) -> bool {
        self.channels == [('R', 64)] && self.number != Number::Float
    }

    pub fn hardware(&self) -> Format {
        if self.channels.is_empty() {
            return Self::STENCIL;
        } else if self.is_one_long_integer() {
            return Format::uniform(2, 32, self.number);
        }
        let bits = std::array::from_fn(|index| self.channels.get(index).map_or(0, |channel| channel.1));
        Format { bits, number: self.number }
    }

    pub fn select(&self) -> [Select; 4] {
        if self.channels.is_empty() {
            return Select::IDENTITY;
        } else if self.is_one_long_integer() {
            return [Select::X, Select::Y, Select::One, Select::Zero];
        }
        let (positions, absent) = (self.positions(), [Select::Zero, Select::Zero, Select::Zero, Select::One]);
        [0, 1, 2, 3].map(|channel| positions[channel].map_or(absent[channel], |at| Select::IDENTITY[at]))
    }
}
