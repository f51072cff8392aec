//! Image descriptors, and where an image's texels lie.

use wavesmith_isa::Generation;
use wavesmith_isa::descriptor::{FIRST_TYPE, ImageFields, NULL_DWORD, TYPE};

use super::{Field, Format, Number, SELECT, Select};
use crate::error::Error;
use crate::memory::Memory;

/// The shape of an image, numbered as instructions number it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    /// A row.
    D1,
    /// A rectangle.
    D2,
    /// A box.
    D3,
    /// Six faces, or an array of such cubes.
    Cube,
    /// An array of rows.
    D1Array,
    /// An array of rectangles.
    D2Array,
    /// A rectangle with several samples for each texel.
    D2Multisample,
    /// An array of those.
    D2MultisampleArray,
}

impl Dimension {
    /// The shape with the low three bits of `code`.
    pub(crate) fn from_code(code: u32) -> Dimension {
        use Dimension::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Multisample, D2MultisampleArray][code as usize % 8]
    }

    /// How many coordinates are filtered and have gradients.
    pub(crate) fn axes(self) -> usize {
        match self {
            Dimension::D1 | Dimension::D1Array => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    /// Whether a layer or a face follows those coordinates.
    pub(crate) fn is_layered(self) -> bool {
        matches!(
            self,
            Dimension::Cube | Dimension::D1Array | Dimension::D2Array | Dimension::D2MultisampleArray
        )
    }

    pub(crate) fn is_multisample(self) -> bool {
        matches!(self, Dimension::D2Multisample | Dimension::D2MultisampleArray)
    }
}

/// The contents of an image descriptor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Image {
    /// The first byte, a multiple of 256.
    pub address: u64,
    /// The shape.
    pub dimension: Dimension,
    /// The texel format.
    pub format: Format,
    /// The order of the channels.
    pub select: [Select; 4],
    /// The width, the height, and the depth or the number of layers (six for each cube), of level 0.
    pub size: [u32; 3],
    /// The number of mip levels, counted from level 0.
    pub levels: u32,
    /// The samples in each texel.
    pub samples: u32,
    /// The level that the shader sees as its first.
    pub base_level: u32,
    /// The layer that the shader sees as its first.
    pub base_layer: u32,
    /// Stores may compress, from gfx1010 on. RADV sets this in storage images, and PAL in any.
    pub write_compression: bool,
    /// For an FMASK, the samples of its image.
    pub fmask_samples: Option<u32>,
    /// How the texels lie in memory.
    pub storage: Storage,
}

/// How an image's texels lie in memory. Rows, columns and samples follow each other in that order, untiled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Layer by layer, each with all its levels, and no gaps.
    Dense {
        /// How many levels the image has after the last one of this view.
        further_levels: u32,
    },
    /// Level by level, each with all its layers and padded as before GFX9, whose drivers work out where a level starts.
    Padded {
        /// The texels in a row of the first level.
        pitch: u32,
        /// The layers of the whole image.
        layers: u32,
        /// The rows of its tiles: 1 without any. A later level that is smaller than a macro tile has micro tiles.
        tile_rows: u32,
        /// Whether each extent is padded to a power of two, as it is in an image with levels.
        has_levels: bool,
    },
}

/// Two of the tiling modes before GFX9. The first has no padding.
const LINEAR_GENERAL: u32 = 31;
const LINEAR_ALIGNED: u32 = 8;
const MICRO_TILE_SIDE: u32 = 8;

/// The rows of a tiling mode's tiles, as the kernel sets Pitcairn, Bonaire and Polaris up.
fn tile_rows(generation: Generation, mode: u32, texel_bytes: u32) -> u32 {
    let rows_of = |modes: &[(&[u32], u32)]| modes.iter().find(|it| it.0.contains(&mode)).map(|it| it.1);
    let macro_tiled = [0, 1, 2, 3, 4, 10, 14, 28];
    let rows = match generation {
        Generation::Gfx6 => rows_of(&[
            (&[14], 512),
            (&[0, 1, 2, 10, 15, 21], 256),
            (&[3, 6, 11, 12, 16, 17, 22, 23], 128),
            (&[5, 24], 64),
        ]),
        Generation::Gfx7 => rows_of(&[(&[0], 128), (&macro_tiled, if texel_bytes == 1 { 128 } else { 64 })]),
        Generation::Gfx8 => rows_of(&[(&macro_tiled, 128)]),
        Generation::Gfx9
        | Generation::Cdna1
        | Generation::Cdna2
        | Generation::Cdna3
        | Generation::Gfx10
        | Generation::Gfx10_3
        | Generation::Gfx11
        | Generation::Gfx12 => None,
    };
    rows.unwrap_or(if mode == LINEAR_ALIGNED { 1 } else { MICRO_TILE_SIDE })
}

const BASE: Field = Field(0, 40);

/// The FMASK formats with a fragment for each sample: their samples, and their place among all FMASK formats.
const FMASK_FORMATS: [(u32, u32); 3] = [(2, 3), (4, 5), (8, 10)];

/// The format and the number format of the FMASK format at `place`.
fn fmask_code(place: u32, generation: Generation) -> Option<(u32, u32)> {
    match generation {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => Some((44 + place, Number::Uint as u32)),
        Generation::Gfx9 | Generation::Cdna1 | Generation::Cdna2 | Generation::Cdna3 => Some((45, place)),
        Generation::Gfx10 | Generation::Gfx10_3 => Some((156 + place, 0)),
        Generation::Gfx11 | Generation::Gfx12 => None,
    }
}

fn fmask_texel(samples: u32) -> Format {
    Format::uniform(1, if samples == 8 { 32 } else { 8 }, Number::Uint)
}

impl Image {
    /// An image with one level and one sample, at address 0 until the caller places it.
    pub fn new(dimension: Dimension, format: Format, size: [u32; 3]) -> Image {
        let select = Select::IDENTITY;
        Image {
            address: 0,
            dimension,
            format,
            select,
            size,
            levels: 1,
            samples: 1,
            base_level: 0,
            base_layer: 0,
            write_compression: false,
            fmask_samples: None,
            storage: Storage::Dense { further_levels: 0 },
        }
    }

    /// The FMASK of this image of 2, 4 or 8 samples, at address 0 until the caller places it. Each texel says
    /// for each sample which of the image's samples holds its colour, in [`fragment_bits`](Self::fragment_bits).
    pub fn fmask(&self) -> Image {
        let dimension = if self.dimension.is_layered() { Dimension::D2Array } else { Dimension::D2 };
        Image {
            select: [Select::X; 4],
            base_layer: self.base_layer,
            fmask_samples: Some(self.samples),
            ..Image::new(dimension, fmask_texel(self.samples), self.size)
        }
    }

    /// The bits for each of `samples` samples in an FMASK's memory. A load widens them to 4.
    pub fn fragment_bits(samples: u32) -> u32 {
        samples.ilog2().next_power_of_two()
    }

    /// [`size`](Self::size) at a mip level.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let shrink = |extent: u32| extent.checked_shr(level).unwrap_or(0).max(1);
        let [width, height, depth] = self.size;
        [shrink(width), shrink(height), if self.dimension == Dimension::D3 { shrink(depth) } else { depth }]
    }

    /// The texels that a level has room for along each axis. In a dense array, that is for one layer.
    fn stored_size(&self, level: u32) -> [u64; 3] {
        let [width, height, depth] = self.level_size(level);
        let is_3d = self.dimension == Dimension::D3;
        let Storage::Padded { pitch, layers, tile_rows, has_levels } = self.storage else {
            return [width, height, if is_3d { depth } else { 1 }].map(u64::from);
        };
        let pad = |extent: u32| if has_levels { extent.next_power_of_two() } else { extent };
        let rows = (pad(self.size[1]) >> level).max(1).next_multiple_of(if level == 0 {
            tile_rows
        } else {
            tile_rows.min(MICRO_TILE_SIDE)
        });
        // A row and a slice each fill whole bursts of memory.
        let bytes = (self.format.bytes() as u32 * self.samples).next_power_of_two();
        let least_row = if tile_rows > 1 { MICRO_TILE_SIDE } else { (64 / bytes).max(MICRO_TILE_SIDE) };
        let columns = if level == 0 {
            pitch
        } else {
            (pad(self.size[0]) >> level).max(least_row).max((256 / bytes).max(64) / rows)
        };
        [columns, rows, if is_3d { (pad(layers) >> level).max(1) } else { pad(layers) }].map(u64::from)
    }

    fn texel_bytes(&self) -> u64 {
        u64::from(self.samples) * self.format.bytes() as u64
    }

    /// The bytes that a dense image takes.
    pub fn bytes(&self) -> usize {
        let layers = if self.dimension == Dimension::D3 { 1 } else { self.size[2] };
        self.level_offset(self.levels).saturating_mul(layers.into()) as usize
    }

    /// Where the first layer of `level` starts.
    pub fn level_offset(&self, level: u32) -> u64 {
        let texels = |level| self.stored_size(level).iter().product::<u64>();
        (0..level).map(texels).sum::<u64>().saturating_mul(self.texel_bytes())
    }

    /// The bytes from one layer or slice of `level` to the next.
    pub fn slice_bytes(&self, level: u32) -> u64 {
        match self.storage {
            Storage::Dense { further_levels } if self.dimension != Dimension::D3 => {
                self.level_offset(self.levels + further_levels)
            }
            _ => self.stored_size(level)[..2].iter().product::<u64>() * self.texel_bytes(),
        }
    }

    /// Where a texel lies.
    pub fn texel_address(&self, level: u32, position: [u32; 3], sample: u32) -> u64 {
        let [x, y, z] = position.map(u64::from);
        let slice = if z == 0 { 0 } else { z.wrapping_mul(self.slice_bytes(level)) };
        let index =
            (y * self.stored_size(level)[0] + x).wrapping_mul(self.samples.into()) | u64::from(sample);
        let offset = index.wrapping_mul(self.format.bytes() as u64).wrapping_add(self.level_offset(level));
        self.address.wrapping_add(slice).wrapping_add(offset)
    }

    /// The channels of the texel at `address`, in their order in memory.
    pub(crate) fn read(&self, memory: &Memory, address: u64) -> Result<[u32; 4], Error> {
        let mut channels = self.format.unpack_bytes(memory.read(address, self.format.bytes())?);
        if let Some(samples) = self.fmask_samples {
            let bits = Image::fragment_bits(samples);
            channels[0] = (0..samples).map(|at| Field(at * bits, bits).get(&channels[..1]) << (4 * at)).sum();
        }
        Ok(channels)
    }

    /// The descriptor's eight dwords. A format that the generation lacks is written as invalid, and the
    /// storage as dense.
    pub fn encode(&self, generation: Generation) -> [u32; 8] {
        let layout = ImageFields::of(generation);
        let mut descriptor = [0; 8];
        let words = &mut descriptor;
        let fmask = FMASK_FORMATS.iter().find(|format| Some(format.0) == self.fmask_samples);
        let (format, number) = match fmask {
            Some(&(_, place)) => fmask_code(place, generation).unwrap_or_default(),
            None if layout.number_format != Field::ABSENT => self.format.split_code().unwrap_or_default(),
            None => (self.format.unified_code(generation).unwrap_or(0), 0),
        };
        let dimension = self.dimension;
        let last_level = if dimension.is_multisample() { self.samples.ilog2() } else { self.levels - 1 };
        let further_levels =
            if let Storage::Dense { further_levels } = self.storage { further_levels } else { 0 };
        let [last_x, last_y, last_z] = self.size.map(|extent| extent - 1);
        BASE.set(words, self.address >> 8);
        TYPE.set(words, FIRST_TYPE + dimension as u32);
        SELECT.set(words, Select::encode(self.select));
        for (field, value) in [
            (layout.format, format),
            (layout.number_format, number),
            (layout.width, last_x),
            (layout.pitch, last_x),
            (layout.height, last_y),
            (layout.depth, last_z),
            (layout.last_layer, last_z),
            (layout.base_layer, self.base_layer),
            (layout.sliced, (dimension == Dimension::D3 && self.base_layer != 0).into()),
            (layout.base_level, self.base_level),
            (layout.last_level, last_level),
            (layout.max_mip, last_level + further_levels),
            (layout.tiling, LINEAR_GENERAL),
            (layout.resource_level, 1),
            (layout.write_compression, self.write_compression.into()),
        ] {
            field.set(words, value);
        }
        descriptor
    }

    /// A shader may give a null descriptor a number format, as ACO does for a gather on GFX8.
    pub(crate) fn is_null(words: &[u32; 8], generation: Generation) -> bool {
        words[NULL_DWORD] & !(ImageFields::of(generation).number_format.mask() as u32) == 0
    }

    /// The inverse of [`encode`](Self::encode); `None` unless the words describe an image.
    pub fn decode(words: &[u32; 8], generation: Generation) -> Option<Image> {
        let layout = ImageFields::of(generation);
        let dimension = Dimension::from_code(TYPE.get(words).checked_sub(FIRST_TYPE)?);
        let code = (layout.format.get(words), layout.number_format.get(words));
        let fmask = FMASK_FORMATS.iter().find(|format| fmask_code(format.1, generation) == Some(code));
        let format = match fmask {
            Some(&(samples, _)) => fmask_texel(samples),
            None if layout.number_format != Field::ABSENT => Format::from_split_code(code.0, code.1)?,
            None => Format::from_unified_code(code.0, generation)?,
        };
        let layers_apart = layout.last_layer != Field::ABSENT && dimension != Dimension::D3;
        let depth = match dimension {
            _ if layers_apart => layout.last_layer,
            Dimension::D2 if layout.keeps_pitch_in_depth => Field::ABSENT,
            _ => layout.depth,
        };
        let last_level = layout.last_level.get(words);
        let (levels, samples) =
            if dimension.is_multisample() { (1, 1 << last_level) } else { (last_level + 1, 1) };
        // The first slice of a 3D image counts only in a sliced view. GFX9 keeps it for the shader to read.
        let drops_slice = layout.sliced != Field::ABSENT || layout.last_layer != Field::ABSENT;
        let is_whole = dimension == Dimension::D3 && drops_slice && layout.sliced.get(words) == 0;
        let storage = match layout.tiling.get(words) {
            mode if layout.tiling != Field::ABSENT && mode != LINEAR_GENERAL => Storage::Padded {
                pitch: layout.pitch.get(words) + 1,
                layers: (layout.depth.get(words) + 1) * if dimension == Dimension::Cube { 6 } else { 1 },
                tile_rows: tile_rows(generation, mode, format.bytes() as u32 * samples),
                has_levels: layout.pads_levels.get(words) != 0,
            },
            // A linear image whose rows are longer than it is wide.
            _ if depth == Field::ABSENT && layout.depth.get(words) > layout.width.get(words) => {
                Storage::Padded {
                    pitch: layout.depth.get(words) + 1,
                    layers: 1,
                    tile_rows: 1,
                    has_levels: false,
                }
            }
            _ => Storage::Dense { further_levels: layout.max_mip.get(words).saturating_sub(last_level) },
        };
        let image = Image {
            storage,
            address: BASE.wide(words) << 8,
            dimension,
            format,
            select: Select::decode(SELECT.get(words)),
            size: [layout.width, layout.height, depth].map(|field| field.get(words) + 1),
            levels,
            samples,
            base_level: layout.base_level.get(words),
            base_layer: if is_whole { 0 } else { layout.base_layer.get(words) },
            write_compression: layout.write_compression.get(words) != 0,
            fmask_samples: fmask.map(|format| format.0),
        };
        (image.base_level < image.levels && image.base_layer < image.size[2]).then_some(image)
    }
}
