//! The floats that matrices are made of: bfloat16, and the two kinds of 8 bits. No mode flushes their denormals.

use rustc_apfloat::ieee::{BFloat, Double};
use rustc_apfloat::{Float, FloatConvert};
use wavesmith_isa::Opcode;

use super::types::{Flushed, Unflushed};
use super::{Env, Operation, op};

#[derive(Clone, Copy)]
pub(crate) struct Float8 {
    fraction_bits: u32,
    /// The bits of the greatest finite value. The next ones are an infinity, or a NaN if they are the last.
    greatest: u32,
}

impl Float8 {
    pub const E4M3: Float8 = Float8 { fraction_bits: 3, greatest: 0x7e };
    pub const E5M2: Float8 = Float8 { fraction_bits: 2, greatest: 0x7b };
    const NAN: u32 = 0x7f;
    const SIGN: u32 = 0x80;

    fn least_exponent(self) -> i32 {
        2 - (1 << (6 - self.fraction_bits))
    }

    /// The value of the low byte.
    pub fn widen(self, bits: u32) -> f64 {
        let magnitude = bits & Self::NAN;
        let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
        let steps = magnitude - (binade << self.fraction_bits);
        let value = match magnitude {
            _ if magnitude <= self.greatest => {
                f64::from(steps << binade) * 2f64.powi(self.least_exponent() - self.fraction_bits as i32)
            }
            _ if magnitude == self.greatest + 1 && magnitude != Self::NAN => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & Self::SIGN == 0 { value } else { -value }
    }

    /// `round` gets the magnitude in units of the last place.
    fn narrow(self, value: f32, env: &Env, round: impl Fn(f64) -> f64) -> u32 {
        let exponent = ((value.to_bits() >> 23 & 0xff) as i32 - 127).max(self.least_exponent());
        let steps = round(f64::from(value.abs()) * 2f64.powi(self.fraction_bits as i32 - exponent));
        let bits =
            (((exponent - self.least_exponent()) as u32) << self.fraction_bits).saturating_add(steps as u32);
        let limit = self.greatest + u32::from(value.is_infinite() || !env.mode.clamps_overflow());
        (if value.is_nan() { Self::NAN } else { bits.min(limit) }) | value.to_bits() >> 24 & Self::SIGN
    }

    fn pair(self, values: [f32; 2], env: &Env) -> u16 {
        u16::from_le_bytes(values.map(|value| self.narrow(value, env, f64::round_ties_even) as u8))
    }

    /// The top bits of `random` are added to those that a single has beyond this format, which are then cut off.
    fn stochastic(self, value: f32, random: u32, env: &Env) -> u32 {
        let extra_bits = 23 - self.fraction_bits;
        let nudge = f64::from(random >> (32 - extra_bits)) / f64::from(1 << extra_bits);
        self.narrow(value, env, |steps| (steps + nudge).floor())
    }

    fn unpack(self, pair: u16) -> u64 {
        let [low, high] =
            pair.to_le_bytes().map(|byte| u64::from((self.widen(byte.into()) as f32).to_bits()));
        high << 32 | low
    }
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

fn float8_dot([first, second]: [Float8; 2], a: u32, b: u32, sum: f32) -> f32 {
    let products = [0, 8, 16, 24].map(|shift| first.widen(a >> shift) * second.widen(b >> shift));
    products.into_iter().fold(f64::from(sum), |sum, product| sum + product) as f32
}

pub(super) fn operation(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    const FP8: Float8 = Float8::E4M3;
    const BF8: Float8 = Float8::E5M2;
    type Single = Unflushed<f32>;
    Some(match opcode {
        VCvtF32Fp8 => op!(u32 => Single, |a| FP8.widen(a) as f32),
        VCvtF32Bf8 => op!(u32 => Single, |a| BF8.widen(a) as f32),
        VCvtPkF32Fp8 => op!(u16 => u64, |a| FP8.unpack(a)),
        VCvtPkF32Bf8 => op!(u16 => u64, |a| BF8.unpack(a)),
        VCvtPkFp8F32 => op!(f32 => u16, |a, b; env| FP8.pair([a, b], env)),
        VCvtPkBf8F32 => op!(f32 => u16, |a, b; env| BF8.pair([a, b], env)),
        VCvtSrFp8F32 => op!(fn(f32, u32) -> u32, |a, random; env| FP8.stochastic(a, random, env)),
        VCvtSrBf8F32 => op!(fn(f32, u32) -> u32, |a, random; env| BF8.stochastic(a, random, env)),
        VDot4F32Fp8Fp8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([FP8, FP8], a, b, c)),
        VDot4F32Fp8Bf8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([FP8, BF8], a, b, c)),
        VDot4F32Bf8Fp8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([BF8, FP8], a, b, c)),
        VDot4F32Bf8Bf8 => op!(fn(u32, u32, Single) -> Single, |a, b, c| float8_dot([BF8, BF8], a, b, c)),
        VDot2F32Bf16 => {
            op!(fn(u32, u32, Flushed) -> Flushed, |a, b, c| (bfloat_dot(a, b) + f64::from(c)) as f32)
        }
        VDot2Bf16Bf16 => op!(u32 => u16, |a, b, c| narrow_to_bfloat(bfloat_dot(a, b) + widen_bfloat(c))),
        _ => return None,
    })
}
