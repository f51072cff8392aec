//! The floats that matrices are made of: bfloat16, and those of 8, 6 and 4 bits. No mode flushes their denormals.

use rustc_apfloat::ieee::{BFloat, Double};
use rustc_apfloat::{Float, FloatConvert};
use wavesmith_isa::{Element, Feature, Opcode, Target};

use super::types::{Flushed, Unflushed};
use super::{Env, Operation, op};
use crate::word::low_bits;

/// What a format has beyond its finite values.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// The greatest exponent is for infinities and NaNs.
    Ieee,
    /// All ones is a NaN of either sign.
    LastIsNan,
    /// The pattern of -0 is the only NaN.
    UnsignedZero,
    None,
}

/// A binary format, of any width.
#[derive(Clone, Copy)]
pub(crate) struct Floats {
    bits: u32,
    fraction_bits: u32,
    /// The low bits of the fraction that count for nothing.
    ignored: u64,
    specials: Specials,
}

/// For an exponent that a double has.
fn exp2(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Floats {
    pub const E4M3: Floats = Floats::new(8, 3, Specials::LastIsNan);
    pub const E5M2: Floats = Floats::new(8, 2, Specials::Ieee);
    const E4M3_FNUZ: Floats = Floats::new(8, 3, Specials::UnsignedZero);
    const E5M2_FNUZ: Floats = Floats::new(8, 2, Specials::UnsignedZero);

    const fn new(bits: u32, fraction_bits: u32, specials: Specials) -> Floats {
        Floats { bits, fraction_bits, ignored: 0, specials }
    }

    /// `None` for integers.
    pub fn of(element: Element, target: Target) -> Option<Floats> {
        let is_fnuz = target.has_feature(Feature::FnuzFloats);
        Some(match element {
            Element::F64 => Floats::new(64, 52, Specials::Ieee),
            Element::F32 => Floats::new(32, 23, Specials::Ieee),
            Element::Xf32 => Floats { ignored: 0x1fff, ..Floats::new(32, 23, Specials::Ieee) },
            Element::F16 => Floats::new(16, 10, Specials::Ieee),
            Element::Bf16 => Floats::new(16, 7, Specials::Ieee),
            Element::Fp8 if is_fnuz => Floats::E4M3_FNUZ,
            Element::Bf8 if is_fnuz => Floats::E5M2_FNUZ,
            Element::Fp8 => Floats::E4M3,
            Element::Bf8 => Floats::E5M2,
            Element::Fp6 => Floats::new(6, 3, Specials::None),
            Element::Bf6 => Floats::new(6, 2, Specials::None),
            Element::Fp4 => Floats::new(4, 1, Specials::None),
            _ => return None,
        })
    }

    /// The value of a scale, which is the exponent of a single.
    pub fn power_of_two(scale: u32) -> f64 {
        if scale == 0xff { f64::NAN } else { exp2(scale as i32 - 127) }
    }

    fn sign(self) -> u32 {
        1 << (self.bits - 1)
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.bits - 2 - self.fraction_bits)) - i32::from(self.specials == Specials::UnsignedZero)
    }

    /// The bits of the greatest finite value.
    fn greatest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign() - 1 - (1 << self.fraction_bits),
            Specials::LastIsNan => self.sign() - 2,
            Specials::UnsignedZero | Specials::None => self.sign() - 1,
        }
    }

    /// The value of the low bits.
    #[inline]
    pub fn widen(self, bits: u64) -> f64 {
        if self.bits == 64 {
            return f64::from_bits(bits);
        }
        let magnitude = (bits & !self.ignored & low_bits(self.bits - 1)) as u32;
        let is_negative = bits as u32 & self.sign() != 0;
        let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
        let steps = magnitude - (binade << self.fraction_bits);
        let value = match self.specials {
            Specials::UnsignedZero if is_negative && magnitude == 0 => f64::NAN,
            _ if magnitude <= self.greatest() => {
                f64::from(steps) * exp2(binade as i32 + self.least_exponent() - self.fraction_bits as i32)
            }
            Specials::Ieee if magnitude == self.greatest() + 1 => f64::INFINITY,
            _ => f64::NAN,
        };
        f64::from_bits(value.to_bits() | u64::from(is_negative) << 63)
    }

    /// Rounds to nearest even. With `random` bits, their top ones are added to those that a single has beyond this
    /// format, which are then cut off. If it `saturates`, a finite value stays finite.
    pub fn narrow(self, value: f64, random: Option<u32>, saturates: bool) -> u32 {
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(self.least_exponent(), 128);
        let steps = value.abs() * exp2(self.fraction_bits as i32 - exponent);
        let steps = random.map_or(steps.round_ties_even(), |random| {
            let extra_bits = 23 - self.fraction_bits;
            (steps + f64::from(random >> (32 - extra_bits)) / f64::from(1 << extra_bits)).floor()
        });
        let bits =
            (((exponent - self.least_exponent()) as u32) << self.fraction_bits).saturating_add(steps as u32);
        let is_bounded = self.specials == Specials::None || saturates && value.is_finite();
        let magnitude = match self.specials {
            Specials::UnsignedZero if value.is_nan() => self.sign(),
            _ if value.is_nan() => self.sign() - 1,
            _ => bits.min(self.greatest() + u32::from(!is_bounded)),
        };
        let has_sign =
            value.is_sign_negative() && (magnitude != 0 || self.specials != Specials::UnsignedZero);
        magnitude | if has_sign { self.sign() } else { 0 }
    }

    fn single(self, bits: u32) -> f32 {
        self.widen(bits.into()) as f32
    }

    fn pair(self, values: [f32; 2], env: &Env) -> u16 {
        u16::from_le_bytes(
            values.map(|value| self.narrow(value.into(), None, env.mode.clamps_overflow()) as u8),
        )
    }

    fn stochastic(self, value: f32, random: u32, env: &Env) -> u32 {
        self.narrow(value.into(), Some(random), env.mode.clamps_overflow())
    }

    fn unpack(self, pair: u16) -> u64 {
        let [low, high] = pair.to_le_bytes().map(|byte| u64::from(self.single(byte.into()).to_bits()));
        high << 32 | low
    }
}

/// What `v_prng_b32` gives.
pub(crate) fn next_random(bits: u32) -> u32 {
    bits << 1 ^ if bits >> 31 != 0 { 197 } else { 0 }
}

/// The value of the low half.
pub(crate) fn widen_bfloat(bits: u32) -> f64 {
    f32::from_bits(bits << 16).into()
}

pub(crate) fn narrow_to_bfloat(value: f64) -> u16 {
    let narrow: BFloat = Double::from_bits(value.to_bits().into()).convert(&mut false).value;
    narrow.to_bits() as u16
}

fn bfloat_dot(a: u32, b: u32) -> f64 {
    widen_bfloat(a) * widen_bfloat(b) + widen_bfloat(a >> 16) * widen_bfloat(b >> 16)
}

fn float8_dot([first, second]: [Floats; 2], a: u32, b: u32, sum: f32) -> f32 {
    let products =
        [0, 8, 16, 24].map(|shift| first.widen((a >> shift).into()) * second.widen((b >> shift).into()));
    products.into_iter().fold(f64::from(sum), |sum, product| sum + product) as f32
}

type Single = Unflushed<f32>;

/// The four conversions of one 8-bit format.
macro_rules! conversions {
    ($format:expr) => {
        [
            op!(u32 => Single, |a| $format.single(a)),
            op!(u16 => u64, |a| $format.unpack(a)),
            op!(f32 => u16, |a, b; env| $format.pair([a, b], env)),
            op!(fn(f32, u32) -> u32, |a, random; env| $format.stochastic(a, random, env)),
        ]
    };
}

pub(super) fn operation(opcode: Opcode, target: Target) -> Option<Operation> {
    use Opcode::*;
    const FP8: Floats = Floats::E4M3;
    const BF8: Floats = Floats::E5M2;
    let (fp8, bf8) = match target.has_feature(Feature::FnuzFloats) {
        true => (conversions!(Floats::E4M3_FNUZ), conversions!(Floats::E5M2_FNUZ)),
        false => (conversions!(FP8), conversions!(BF8)),
    };
    Some(match opcode {
        VCvtF32Fp8 => fp8[0],
        VCvtF32Bf8 => bf8[0],
        VCvtPkF32Fp8 => fp8[1],
        VCvtPkF32Bf8 => bf8[1],
        VCvtPkFp8F32 => fp8[2],
        VCvtPkBf8F32 => bf8[2],
        VCvtSrFp8F32 => fp8[3],
        VCvtSrBf8F32 => bf8[3],
        VCvtF32Bf16 => op!(u16 => u32, |a| u32::from(a) << 16),
        VCvtPkBf16F32 => op!(f32 => u32, |a, b| {
            u32::from(narrow_to_bfloat(b.into())) << 16 | u32::from(narrow_to_bfloat(a.into()))
        }),
        VPrngB32 => op!(u32, |a| next_random(a)),
        VDot4F32Fp8Fp8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([FP8, FP8], a, b, c)),
        VDot4F32Fp8Bf8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([FP8, BF8], a, b, c)),
        VDot4F32Bf8Fp8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([BF8, FP8], a, b, c)),
        VDot4F32Bf8Bf8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([BF8, BF8], a, b, c)),
        VDot2F32Bf16 | VDot2cF32Bf16 => {
            op!(fn(u32, u32, Flushed) -> Flushed, |a, b, c| (bfloat_dot(a, b) + f64::from(c)) as f32)
        }
        VDot2Bf16Bf16 => op!(u32 => u16, |a, b, c| narrow_to_bfloat(bfloat_dot(a, b) + widen_bfloat(c))),
        _ => return None,
    })
}
