//! Types, buffers, images and samplers.

use anyhow::{Context, Result, bail};
use wavesmith_emulator::resource::{AddressMode, Border, Dimension, Filter, Sampler};
use wavesmith_test_support::Scalar;

use super::Parser;
use crate::suites::scripts::data::{Dialect, Element, Rules};
use crate::suites::scripts::format::TexelFormat;
use crate::suites::scripts::script::{self, Buffer};
use crate::suites::scripts::state::{COMPARES, SWITCHES};
use crate::suites::scripts::unsupported;
use crate::suites::scripts::words::{Words, choose};

const FILTERS: &[(&str, Filter)] = &[("nearest", Filter::Nearest), ("linear", Filter::Linear)];
const ADDRESS_MODES: &[(&str, AddressMode)] = &[
    ("repeat", AddressMode::Repeat),
    ("mirrored_repeat", AddressMode::MirroredRepeat),
    ("clamp_to_edge", AddressMode::ClampToEdge),
    ("clamp_to_border", AddressMode::ClampToBorder),
    ("mirror_clamp_to_edge", AddressMode::MirrorClampToEdge),
    ("mirrored_clamp_to_edge", AddressMode::MirrorClampToEdge),
];
const BORDERS: &[(&str, Border)] = &[
    ("transparent_black", Border::TransparentBlack),
    ("opaque_black", Border::OpaqueBlack),
    ("opaque_white", Border::OpaqueWhite),
];

/// Its layout depends on the buffer that holds it.
#[derive(Default)]
pub struct Structure<'a> {
    stride: Option<u32>,
    /// Each one's type and offset.
    members: Vec<(&'a str, Option<u32>)>,
}

fn scalar(name: &str) -> Option<Scalar> {
    match name {
        "float16" => Some(Scalar::Float(2)),
        "float" => Some(Scalar::Float(4)),
        "double" => Some(Scalar::Float(8)),
        _ => Scalar::from_name(&name.replace("uint", "u").replace("int", "i")),
    }
}

/// The type of the numbers, the columns and the rows.
fn shape(name: &str) -> Option<(Scalar, usize, usize)> {
    let Some((shape, inner)) = name.strip_suffix('>').and_then(|name| name.split_once('<')) else {
        return Some((scalar(name)?, 1, 1));
    };
    let (columns, rows) = match shape.split_at_checked(3)? {
        ("vec", rows) => ("1", rows),
        ("mat", size) => size.split_once('x')?,
        _ => return None,
    };
    Some((scalar(inner)?, columns.parse().ok()?, rows.parse().ok()?))
}

fn from_text(element: &Element, values: Vec<&str>) -> Result<Vec<u8>> {
    element.encode(values.into_iter(), |scalar, text| Dialect::Amber.bits(scalar, text))
}

impl Parser<'_> {
    pub(super) fn structure(&mut self) -> Result<()> {
        let (name, mut structure) = (self.words.word()?, Structure::default());
        if self.words.eat("STRIDE") {
            structure.stride = Some(self.words.integer()?);
        }
        while let Some(ty) = self.words.in_block()? {
            let (_name, mut offset) = (self.words.word()?, None);
            while let Some(keyword) = self.words.maybe_word() {
                match keyword {
                    "OFFSET" => offset = Some(self.words.integer()?),
                    _ => return unsupported(format!("{keyword} in a structure")),
                }
            }
            self.element(ty, Rules::default())?;
            structure.members.push((ty, offset));
        }
        self.structures.insert(name, structure);
        Ok(())
    }

    fn element(&self, name: &str, rules: Rules) -> Result<Element> {
        if let Some(item) = name.strip_suffix("[]") {
            return Ok(self.element(item, rules)?.padded(rules));
        } else if let Some((scalar, columns, rows)) = shape(name) {
            return Ok(Element::numbers(scalar, columns, rows, rules));
        }
        let Some(structure) = self.structures.get(name) else {
            return Ok(Element::texel(TexelFormat::parse(name)?));
        };
        let mut element = Element::default();
        for &(ty, offset) in &structure.members {
            element.add_member(&self.element(ty, rules)?, offset.map(|offset| offset as usize));
        }
        let element = element.padded(rules);
        Ok(Element { stride: structure.stride.map_or(element.stride, |stride| stride as usize), ..element })
    }

    /// An image differs from a buffer only in the keywords that it may have.
    pub(super) fn buffer(&mut self) -> Result<()> {
        let name = self.words.word()?;
        let (mut buffer, mut count) = (Buffer::new(Element::default(), Vec::new()), None);
        while let Some(keyword) = self.words.maybe_word() {
            match keyword {
                "DATA_TYPE" | "FORMAT" => {
                    let ty = self.words.word()?;
                    let std140 = !self.words.eat("STD430") && self.words.eat("STD140");
                    buffer.element = self.element(ty, Rules { std140, ..Rules::default() })?;
                }
                "MIP_LEVELS" => buffer.levels = self.words.integer()?,
                "SAMPLES" => buffer.samples = self.words.integer()?,
                "DIM_1D" => buffer.dimension = Dimension::D1,
                "DIM_2D" => buffer.dimension = Dimension::D2,
                "DIM_3D" => buffer.dimension = Dimension::D3,
                "DIM_1D_ARRAY" => buffer.dimension = Dimension::D1Array,
                "DIM_2D_ARRAY" => buffer.dimension = Dimension::D2Array,
                "DIM_CUBE" => buffer.dimension = Dimension::Cube,
                "SIZE" => count = Some(self.words.integer()? as usize),
                "WIDTH" | "HEIGHT" | "DEPTH" | "LAYERS" => {
                    let axis = choose(keyword, &[("WIDTH", 0), ("HEIGHT", 1), ("DEPTH", 2), ("LAYERS", 2)])?;
                    buffer.size[axis] = self.words.integer()?;
                    count = Some(buffer.texels());
                }
                _ => buffer.bytes = self.initializer(keyword, &buffer.element, count)?,
            }
        }
        let least = count.unwrap_or(0) * buffer.element.stride;
        buffer.bytes.resize(buffer.bytes.len().max(least), 0);
        self.buffers.insert(name, self.script.add_buffer(buffer));
        Ok(())
    }

    fn initializer(&mut self, keyword: &str, element: &Element, count: Option<usize>) -> Result<Vec<u8>> {
        let count = || count.context("the size is missing");
        match keyword {
            "DATA" => from_text(element, self.words.rest_of_block()?),
            "FILL" => {
                // Amber gives an integer the whole part of a fraction.
                let text = self.words.word()?;
                let bits = |scalar: Scalar, _| {
                    Dialect::Amber.bits(scalar, text).or_else(|_| Ok(scalar.nearest(text.parse()?)))
                };
                Ok(element.encode(element.fields.iter(), bits)?.repeat(count()?))
            }
            "SERIES_FROM" => {
                let start = self.words.word()?;
                self.words.expect("INC_BY")?;
                let step = self.words.word()?;
                element.encode(0..count()? * element.fields.len(), |scalar, index| match scalar {
                    Scalar::Float(_) => {
                        Ok(scalar.nearest(start.parse::<f64>()? + index as f64 * step.parse::<f64>()?))
                    }
                    _ => {
                        Ok(scalar.parse(step)?.wrapping_mul(index as u64).wrapping_add(scalar.parse(start)?))
                    }
                })
            }
            "FILE" if self.words.eat("BINARY") => self.file(),
            "FILE" if self.words.eat("TEXT") => {
                let text = String::from_utf8(self.file()?)?;
                let mut words = Words::new(&text, 1);
                from_text(element, std::iter::from_fn(|| words.any_word()).collect())
            }
            "FILE" => unsupported("a buffer from a PNG file"),
            _ => bail!("`{keyword}` is not expected here"),
        }
    }

    pub(super) fn sampler(&mut self) -> Result<()> {
        let (name, words) = (self.words.word()?, &mut self.words);
        let mut sampler = Sampler { max_lod: 1.0, ..Sampler::new(Filter::Nearest) };
        let (mut compares, mut has_integer_border) = (false, false);
        while let Some(keyword) = words.maybe_word() {
            match keyword {
                "MAG_FILTER" => sampler.mag_filter = choose(words.word()?, FILTERS)?,
                "MIN_FILTER" => sampler.min_filter = choose(words.word()?, FILTERS)?,
                "ADDRESS_MODE_U" => sampler.address_modes[0] = choose(words.word()?, ADDRESS_MODES)?,
                "ADDRESS_MODE_V" => sampler.address_modes[1] = choose(words.word()?, ADDRESS_MODES)?,
                "ADDRESS_MODE_W" => sampler.address_modes[2] = choose(words.word()?, ADDRESS_MODES)?,
                "BORDER_COLOR" => {
                    let (kind, color) = words.word()?.split_once('_').unwrap_or_default();
                    (sampler.border, has_integer_border) = (choose(color, BORDERS)?, kind == "int");
                }
                "MIN_LOD" => sampler.min_lod = words.float()?,
                "MAX_LOD" => sampler.max_lod = words.float()?,
                "NORMALIZED_COORDS" => sampler.unnormalized = false,
                "UNNORMALIZED_COORDS" => {
                    (sampler.unnormalized, sampler.min_lod, sampler.max_lod) = (true, 0.0, 0.0)
                }
                "COMPARE" => compares = choose(words.word()?, SWITCHES)?,
                "COMPARE_OP" => sampler.compare = choose(words.word()?, COMPARES)?,
                _ => bail!("`{keyword}` is no setting of a sampler"),
            }
        }
        self.samplers.insert(name, script::Sampler { state: sampler, compares, has_integer_border });
        Ok(())
    }
}
