//! The types of elements, by LLVM's software floats.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use wavesmith_isa::{Element, Feature, Target};

/// An element as one target has it.
#[derive(Clone, Copy)]
pub struct Format {
    pub element: Element,
    is_fnuz: bool,
}

impl Format {
    pub fn new(element: Element, target: Target) -> Format {
        let is_float8 = matches!(element, Element::Fp8 | Element::Bf8);
        Format { element, is_fnuz: is_float8 && target.has_feature(Feature::FnuzFloats) }
    }

    /// The magnitudes in order, for the formats that the software lacks, from their definitions: the bits of the
    /// fraction, and the bias.
    fn table(self) -> Option<Vec<f64>> {
        let (fraction, bias) = match self.element {
            Element::Fp8 if self.is_fnuz => (3, 8),
            Element::Bf8 if self.is_fnuz => (2, 16),
            Element::Fp6 => (3, 1),
            Element::Bf6 => (2, 3),
            Element::Fp4 => (1, 1),
            _ => return None,
        };
        let magnitude = |bits: i32| {
            let (exponent, part) =
                (bits >> fraction, f64::from(bits % (1 << fraction)) / f64::from(1 << fraction));
            if exponent == 0 { part * 2f64.powi(1 - bias) } else { (1.0 + part) * 2f64.powi(exponent - bias) }
        };
        // The last is the one that would come next.
        Some((0..=self.sign() as i32).map(magnitude).collect())
    }

    pub fn sign(self) -> u64 {
        1 << (self.element.bits() - 1)
    }

    pub fn rounded(self, value: f64, round: Round) -> u64 {
        fn bits<T: Float>(value: f64, round: Round) -> u64
        where
            Double: FloatConvert<T>,
        {
            Double::from_bits(value.to_bits().into()).convert_r(round, &mut false).value.to_bits() as u64
        }
        match self.element {
            _ if let Some(table) = self.table() => self.look_up(&table, value, round),
            Element::F64 => value.to_bits(),
            Element::F32 | Element::Xf32 => bits::<Single>(value, round),
            Element::F16 => bits::<Half>(value, round),
            Element::Bf16 => bits::<BFloat>(value, round),
            Element::Fp8 => bits::<Float8E4M3FN>(value, round),
            Element::Bf8 => bits::<Float8E5M2>(value, round),
            _ => value as i64 as u64,
        }
    }

    fn look_up(self, table: &[f64], value: f64, round: Round) -> u64 {
        let below = table.partition_point(|&it| it <= value.abs()).clamp(1, table.len() - 1) - 1;
        let [under, over] = [value.abs() - table[below], table[below + 1] - value.abs()];
        let goes_up = match round {
            _ if over <= 0.0 => true,
            Round::NearestTiesToEven => over < under || over == under && below % 2 == 1,
            Round::TowardPositive => under > 0.0 && value > 0.0,
            _ => false,
        };
        let (magnitude, sign) =
            (below as u64 + u64::from(goes_up), u64::from(value.is_sign_negative()) * self.sign());
        match self.is_fnuz {
            true if value.is_nan() => self.sign(),
            true if magnitude == 0 => 0,
            true => magnitude | sign,
            false => magnitude.min(self.sign() - 1) | sign,
        }
    }

    pub fn encode(self, value: f64) -> u64 {
        self.rounded(value, Round::NearestTiesToEven)
    }

    /// The value of the low bits of a float of at most 32.
    pub fn decode(self, bits: u64) -> f64 {
        fn value<T: Float + FloatConvert<Double>>(bits: u64) -> f64 {
            f64::from_bits(T::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64)
        }
        let bits = bits % (2 * self.sign());
        match self.element {
            _ if self.is_fnuz && bits == self.sign() => f64::NAN,
            _ if let Some(table) = self.table() => {
                table[(bits % self.sign()) as usize] * if bits < self.sign() { 1.0 } else { -1.0 }
            }
            Element::Fp8 => value::<Float8E4M3FN>(bits),
            Element::Bf8 => value::<Float8E5M2>(bits),
            Element::F16 => value::<Half>(bits),
            Element::Bf16 => value::<BFloat>(bits),
            _ => value::<Single>(bits),
        }
    }

    /// The bits of a result, and those that matter: of a NaN, the ones that all have.
    pub fn expected(self, bits: u64) -> (u64, u64) {
        let quiet = match self.element {
            _ if self.is_fnuz || !self.decode(bits).is_nan() => return (bits, u64::MAX),
            Element::F32 => 0x7fc0_0000,
            Element::F16 => 0x7e00,
            Element::Bf16 => 0x7fc0,
            _ => 0x7e,
        };
        (quiet, quiet)
    }
}
