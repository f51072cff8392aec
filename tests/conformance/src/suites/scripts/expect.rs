//! What a script expects of a buffer, judged as Amber and VkRunner judge it.

use anyhow::{Context, Result, ensure};
use wavesmith_emulator::resource::{Compare, Number};
use wavesmith_test_support::Scalar;

use super::data::{Dialect, Element, Field};
use super::script::{Buffer, BufferId};
use super::words::Words;

#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

/// One for each component.
pub type Tolerances = [Tolerance; 4];

impl Tolerance {
    /// Amber's, for floats that must be equal.
    pub const EQUAL: Tolerance = Tolerance::Percent(1e-6);
    /// Amber's, for pixels.
    pub const PIXEL: Tolerance = Tolerance::Absolute(0.002);

    /// Reads one number for each component, or one for all.
    pub fn read(words: &mut Words) -> Result<Tolerances> {
        let mut given = Vec::new();
        while words.at_number() {
            let text = words.word()?;
            let value = text.trim_end_matches('%').parse()?;
            let is_percent = text.ends_with('%') || words.eat("%");
            given.push(if is_percent { Tolerance::Percent(value) } else { Tolerance::Absolute(value) });
        }
        let first = *given.first().context("a tolerance is missing")?;
        Ok(given.try_into().unwrap_or([first; 4]))
    }

    fn allows(self, actual: f64, expected: f64) -> bool {
        let limit = match self {
            Tolerance::Absolute(limit) => limit,
            Tolerance::Percent(share) => share / 100.0 * expected.abs(),
        };
        let is_near = expected.is_finite() && (actual - expected).abs() <= limit;
        is_near || actual == expected || actual.is_nan() && expected.is_nan()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Exactly(Compare),
    Near(Tolerances),
}

/// A number as it is compared.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    bits: u64,
    number: f64,
}

pub enum Expectation {
    Values {
        relation: Relation,
        values: Vec<(Field, Value)>,
    },
    /// `area` holds x, y, the width and the height. `color` has three or four components.
    Pixels {
        area: [u32; 4],
        color: Vec<f32>,
        tolerances: Tolerances,
    },
    SameAs(BufferId),
    RootMeanSquare(BufferId, f64),
    /// The earth mover's distance between the histograms of each channel.
    Histograms(BufferId, f64),
}

impl Expectation {
    /// The rest of the line holds numbers that are expected from `offset` on.
    pub fn values(
        words: &mut Words,
        element: &Element,
        offset: u32,
        relation: Relation,
        dialect: Dialect,
    ) -> Result<Expectation> {
        let value = |(field, text): (Field, &str)| {
            let is_half = dialect == Dialect::Amber && field.scalar == Scalar::Float(2);
            let scalar = if is_half { Scalar::Float(4) } else { field.scalar };
            let bits = dialect.bits(scalar, text)?;
            Ok((field, Value { bits, number: scalar.to_f64(bits) }))
        };
        let values: Vec<_> =
            element.places(offset as usize).zip(words.rest_of_line()).map(value).collect::<Result<_>>()?;
        ensure!(!values.is_empty(), "the expected values are missing");
        Ok(Expectation::Values { relation, values })
    }

    /// The buffer that it compares with.
    pub fn other(&self) -> Option<BufferId> {
        match *self {
            Self::SameAs(other) | Self::RootMeanSquare(other, _) | Self::Histograms(other, _) => Some(other),
            Self::Values { .. } | Self::Pixels { .. } => None,
        }
    }

    /// `other` is the contents of [`Self::other`].
    pub fn check(&self, buffer: &Buffer, bytes: &[u8], other: &[u8]) -> Result<()> {
        let pairs = || -> Result<Vec<(Field, [u64; 2])>> {
            ensure!(other.len() == bytes.len(), "the buffers differ in size");
            let fields = buffer.element.places(0).take_while(|field| field.offset < bytes.len());
            fields.map(|field| Ok((field, [field.read(bytes)?, field.read(other)?]))).collect()
        };
        match *self {
            Expectation::Values { relation, ref values } => {
                values.iter().try_for_each(|&(field, expected)| check_value(bytes, field, relation, expected))
            }
            Expectation::Pixels { area, ref color, tolerances } => {
                check_pixels(buffer, bytes, area, color, tolerances)
            }
            Expectation::SameAs(_) if other == bytes => Ok(()),
            Expectation::SameAs(_) => {
                let pairs = pairs()?;
                let mut different = pairs.iter().filter(|(_, [a, b])| a != b);
                let &(field, bits) = different.next().context("the buffers differ in their padding")?;
                let ([a, b], more) = (bits.map(|bits| field.scalar.show(bits)), different.count());
                anyhow::bail!("byte {} holds {a} and {b}; {more} more numbers differ", field.offset)
            }
            Expectation::RootMeanSquare(_, limit) => {
                let pairs = pairs()?;
                let square = |&(field, [a, b]): &(Field, [u64; 2])| {
                    (field.scalar.to_f64(a) - field.scalar.to_f64(b)).powi(2)
                };
                let error = (pairs.iter().map(square).sum::<f64>() / pairs.len() as f64).sqrt();
                ensure!(error <= limit, "the root mean square error is {error}, over {limit}");
                Ok(())
            }
            Expectation::Histograms(_, limit) => {
                let distance = histogram_distance(&pairs()?)?;
                ensure!(distance <= limit, "the histograms are {distance} apart, over {limit}");
                Ok(())
            }
        }
    }
}

fn check_value(bytes: &[u8], field: Field, relation: Relation, expected: Value) -> Result<()> {
    let (scalar, bits) = (field.scalar, field.read(bytes)?);
    let actual = scalar.to_f64(bits);
    let holds = match (relation, scalar) {
        (Relation::Near(tolerances), _) => tolerances[field.component].allows(actual, expected.number),
        (Relation::Exactly(compare @ (Compare::Equal | Compare::NotEqual)), Scalar::Float(_)) => {
            Tolerance::EQUAL.allows(actual, expected.number) == (compare == Compare::Equal)
        }
        (Relation::Exactly(compare), Scalar::Float(_)) => compare.passes(actual, expected.number),
        (Relation::Exactly(compare), _) => compare.passes(scalar.rank(bits), scalar.rank(expected.bits)),
    };
    let wanted = || match relation {
        Relation::Exactly(compare) => format!("{compare:?}"),
        Relation::Near(tolerances) => format!("within {:?} of", tolerances[field.component]),
    };
    ensure!(holds, "byte {} holds {}, not {} {}", field.offset, scalar.show(bits), wanted(), expected.number);
    Ok(())
}

fn check_pixels(
    buffer: &Buffer,
    bytes: &[u8],
    area: [u32; 4],
    color: &[f32],
    within: Tolerances,
) -> Result<()> {
    let ([left, top, width, height], [columns, rows, _]) = (area, buffer.size);
    ensure!(left + width <= columns && top + height <= rows, "the area is outside the image");
    let format = buffer.format()?;
    let (hardware, positions, stride) = (format.hardware(), format.positions(), buffer.element.stride);
    let number = |bits: u32| match hardware.number {
        Number::Uint => f64::from(bits),
        Number::Sint => f64::from(bits as i32),
        _ => f32::from_bits(bits).into(),
    };
    let mut last_good = None;
    for (x, y) in (top..top + height).flat_map(|y| (left..left + width).map(move |x| (x, y))) {
        let texel = &bytes[(y * columns + x) as usize * stride..][..stride];
        if last_good.replace(texel) != Some(texel) {
            let channels = hardware.unpack_bytes(texel);
            let actual = positions.map(|position| position.map(|at| number(channels[at])));
            let matches = |channel: usize| {
                actual[channel].is_none_or(|actual| within[channel].allows(actual, color[channel].into()))
            };
            let shown = || actual.iter().flatten().map(|&value| value as f32).collect::<Vec<_>>();
            ensure!((0..color.len()).all(matches), "pixel {x},{y} is {:?}, not {color:?}", shown());
        }
    }
    Ok(())
}

fn histogram_distance(pairs: &[(Field, [u64; 2])]) -> Result<f64> {
    const BINS: usize = 256;
    let mut surplus = [[0i64; BINS]; 4];
    for &(field, [a, b]) in pairs {
        ensure!(field.scalar == Scalar::Unsigned(1), "histograms are of unsigned bytes");
        surplus[field.component][a as usize] += 1;
        surplus[field.component][b as usize] -= 1;
    }
    let moved = |bins: &[i64; BINS]| {
        bins.iter().fold((0, 0), |(carried, sum), bin| (carried + bin, sum + i64::abs(carried + bin))).1
    };
    let texels = pairs.iter().filter(|pair| pair.0.component == 0).count();
    Ok(surplus.iter().map(moved).max().unwrap_or(0) as f64 / (texels * BINS) as f64)
}
