//! Vulkan's plain formats, read from their names.

use std::fmt;
use std::str::FromStr;

use wavesmith_isa::{BufferFormat, DataFormat, NumberFormat};

/// The letters of the components in names: the four channels, then padding and a shared exponent.
const LETTERS: [char; 6] = ['R', 'G', 'B', 'A', 'X', 'E'];

wavesmith_ir::named_enum! {
    /// How a component's bits stand for a number.
    pub(crate) enum Numeric {
        Unorm = "UNORM",
        Snorm = "SNORM",
        Uscaled = "USCALED",
        Sscaled = "SSCALED",
        Uint = "UINT",
        Sint = "SINT",
        Ufloat = "UFLOAT",
        Sfloat = "SFLOAT",
        Srgb = "SRGB",
    }
}

/// The format of a vertex attribute or a colour target. Parse it from Vulkan's name, with or without
/// `VK_FORMAT_`: `"R32G32B32_SFLOAT".parse()`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "String", into = "String"))]
pub struct Format {
    /// From the lowest bits up: each component's index in `LETTERS`, and its width.
    components: [(u8, u8); 4],
    count: u8,
    pub(crate) numeric: Numeric,
    packed: bool,
}

/// A name that is not that of a plain format.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is not a plain Vulkan format, such as R8G8B8A8_UNORM", .0.escape_debug())]
pub struct FormatError(String);

impl Format {
    /// Four components of 32 bits, which pass through as they are.
    pub(crate) const WIDEST: Format = Format {
        components: [(0, 32), (1, 32), (2, 32), (3, 32)],
        count: 4,
        numeric: Numeric::Sfloat,
        packed: false,
    };

    /// The format with this `VkFormat`, if it is one that a vertex attribute can have.
    pub fn of_vertex_attribute(number: u32) -> Option<Format> {
        use Numeric::*;
        const FIXED: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
        const HALF: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Sfloat];
        const WIDE: &[Numeric] = &[Uint, Sint, Sfloat];
        let (rgba, bgra) = ([0, 1, 2, 3], [2, 1, 0, 3]);
        // Formats of one width come by their number of components, and then by their kind of number.
        let run = |first, step, width, kinds| {
            let count = (number - first) / step + 1;
            (first + (count - 1) * step, rgba, count, [width; 4], kinds)
        };
        let (first, letters, count, widths, kinds) = match number {
            9..=29 => run(9, 7, 8, FIXED),
            30..=36 => (30, bgra, 3, [8; 4], FIXED),
            37..=43 => (37, rgba, 4, [8; 4], FIXED),
            44..=50 => (44, bgra, 4, [8; 4], FIXED),
            51..=57 => (51, rgba, 4, [8; 4], FIXED),
            58..=63 => (58, bgra, 4, [10, 10, 10, 2], FIXED),
            64..=69 => (64, rgba, 4, [10, 10, 10, 2], FIXED),
            70..=97 => run(70, 7, 16, HALF),
            98..=109 => run(98, 3, 32, WIDE),
            110..=121 => run(110, 3, 64, WIDE),
            122 => (122, rgba, 3, [11, 11, 10, 0], &[Ufloat][..]),
            _ => return None,
        };
        let component = |at: usize| if at < count as usize { (letters[at], widths[at]) } else { (0, 0) };
        Some(Format {
            components: std::array::from_fn(component),
            count: count as u8,
            numeric: *kinds.get((number - first) as usize)?,
            packed: matches!(number, 51..=69 | 122),
        })
    }

    fn components(&self) -> &[(u8, u8)] {
        &self.components[..self.count.into()]
    }

    /// The width of each component, from the lowest bits up.
    pub(crate) fn widths(&self) -> impl ExactSizeIterator<Item = u8> + Clone {
        self.components().iter().map(|component| component.1)
    }

    pub(crate) fn widest(&self) -> u8 {
        self.widths().max().unwrap_or(0)
    }

    pub(crate) fn bytes(&self) -> u32 {
        self.widths().map(u32::from).sum::<u32>() / 8
    }

    /// Whether all components have one width.
    pub(crate) fn is_even(&self) -> bool {
        self.widths().all(|width| width == self.widest())
    }

    /// The hardware's format for the first `count` components, which some targets may lack.
    pub(crate) fn of_buffer(&self, count: usize) -> Option<BufferFormat> {
        let number = match self.numeric {
            Numeric::Unorm => NumberFormat::Unorm,
            Numeric::Snorm => NumberFormat::Snorm,
            Numeric::Uscaled => NumberFormat::Uscaled,
            Numeric::Sscaled => NumberFormat::Sscaled,
            Numeric::Uint => NumberFormat::Uint,
            Numeric::Sint => NumberFormat::Sint,
            Numeric::Ufloat | Numeric::Sfloat => NumberFormat::Float,
            Numeric::Srgb => return None,
        };
        let fits = |data: &DataFormat| data.component_bits().iter().copied().eq(self.widths().take(count));
        Some(BufferFormat { data: DataFormat::ALL.into_iter().find(fits)?, number })
    }

    /// Where a channel is among the components; 0 is red.
    pub(crate) fn position(&self, channel: usize) -> Option<usize> {
        self.components().iter().position(|component| usize::from(component.0) == channel)
    }

    fn parse(name: &str) -> Option<Format> {
        let mut parts = name.strip_prefix("VK_FORMAT_").unwrap_or(name).split('_');
        let (layout, numeric, pack) = (parts.next()?, parts.next()?, parts.next());
        let numeric = Numeric::from_name(numeric)?;
        let mut format = Format { components: [(0, 0); 4], count: 0, numeric, packed: pack.is_some() };
        let mut widths = layout.split(LETTERS);
        widths.next().filter(|before| before.is_empty())?;
        for (letter, width) in layout.matches(LETTERS).zip(widths) {
            let index = LETTERS.iter().position(|&known| letter.starts_with(known))?;
            format.position(index).is_none().then_some(())?;
            *format.components.get_mut(usize::from(format.count))? = (index as u8, width.parse().ok()?);
            format.count += 1;
        }
        let bits: u32 = format.widths().map(u32::from).sum();
        let is_sound = match pack {
            // A packed format is named from its highest bits down.
            Some(pack) => {
                format.components[..format.count.into()].reverse();
                matches!(bits, 8 | 16 | 32)
                    && pack == format!("PACK{bits}")
                    && format.widths().all(|width| width > 0)
            }
            None => {
                matches!(format.widest(), 8 | 16 | 32 | 64)
                    && format.widths().all(|width| width == format.widest())
            }
        };
        (is_sound && parts.next().is_none()).then_some(format)
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(name: &str) -> Result<Format, FormatError> {
        Format::parse(&name.to_ascii_uppercase()).ok_or_else(|| FormatError(name.to_owned()))
    }
}

impl TryFrom<String> for Format {
    type Error = FormatError;

    fn try_from(name: String) -> Result<Format, FormatError> {
        name.parse()
    }
}

impl From<Format> for String {
    fn from(format: Format) -> String {
        format.to_string()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut components = self.components().to_vec();
        if self.packed {
            components.reverse();
        }
        components
            .iter()
            .try_for_each(|&(letter, width)| write!(f, "{}{width}", LETTERS[usize::from(letter)]))?;
        write!(f, "_{}", self.numeric.name())?;
        if self.packed { write!(f, "_PACK{}", self.widths().sum::<u8>()) } else { Ok(()) }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_the_order_in_memory() {
        let bgra: Format = "VK_FORMAT_B8G8R8A8_UNORM".parse().unwrap();
        assert_eq!([0, 1, 2, 3].map(|channel| bgra.position(channel)), [Some(2), Some(1), Some(0), Some(3)]);
        let packed: Format = "a2b10g10r10_snorm_pack32".parse().unwrap();
        assert_eq!((packed.widths().collect::<Vec<_>>(), packed.position(0)), (vec![10, 10, 10, 2], Some(0)));
        assert_eq!(packed.to_string(), "A2B10G10R10_SNORM_PACK32");
    }

    #[test]
    fn other_names_are_refused() {
        for name in
            ["", "_UNORM", "R8", "R8R8_UINT", "R8G16_UINT", "R5G6B5_UNORM", "R8_UNORM_PACK16", "D32_SFLOAT"]
        {
            assert!(name.parse::<Format>().is_err(), "{name}");
        }
    }
}
