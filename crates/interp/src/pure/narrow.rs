//! Conversions of 8-bit floats, and the dot products of narrow ones.

use wavesmith_ir::op::{Element, Float8, FloatDot};
use wavesmith_ir::{Op, Type};

use super::format::{Format, power_of_two};
use super::{MAX_OPERANDS, Pure};
use crate::Scalar;

/// The value of the low bits.
fn widen(element: Element, bits: u64) -> f64 {
    match element {
        Element::BFloat16 => Format::SINGLE.widen(bits << 16 & 0xffff_0000),
        Element::E5M2 => Format::HALF.widen(bits << 8 & 0xff00),
        Element::E4M3 if bits & 0x7f == 0x7f => f64::NAN,
        // As a half with one exponent bit to spare, whose bias is greater by 8.
        Element::E4M3 => Format::HALF.widen((bits & 0x80) << 8 | (bits & 0x7f) << 7) * power_of_two(8),
        _ => Format::HALF.widen(bits & 0xffff),
    }
}

fn single(format: Element, bits: u64) -> Scalar {
    let value = widen(format, bits);
    if value.is_nan() { Format::SINGLE.nan(false) } else { Scalar::exact(Format::SINGLE.narrow(value)) }
}

/// The two floats between which `value` lies, and how far towards the second it is. Beyond the greatest finite one
/// comes an infinity or a NaN, where the next would be.
fn neighbours(format: Element, value: f64) -> Option<([u64; 2], f64)> {
    let below = (0..0x7f).take_while(|&bits| widen(format, bits) <= value.abs()).last()?;
    let (low, high) = (widen(format, below), widen(format, below + 1));
    let gap = if high.is_finite() { high - low } else { low - widen(format, below - 1) };
    let sign = u64::from(value.is_sign_negative()) << 7;
    let above = below + u64::from(low.is_finite());
    Some(([below | sign, above | sign], (value.abs() - low) / gap))
}

fn nearest(format: Element, value: f64) -> Scalar {
    neighbours(format, value).map_or(Scalar::any(Type::B8), |([below, above], part)| {
        let byte = if part < 0.5 || (part == 0.5 && below % 2 == 0) { below } else { above };
        if widen(format, byte).is_nan() { Scalar::partial(0x7f, 0x80) } else { Scalar::exact(byte) }
    })
}

fn with_byte(dword: Scalar, byte: u8, new: Scalar) -> Scalar {
    let (shift, kept) = (8 * byte, !(0xff << (8 * byte)));
    Scalar::partial(
        dword.bits & kept | new.bits << shift,
        dword.unspecified & kept | new.unspecified << shift,
    )
}

impl Pure<'_> {
    /// `None` if it is not one of these operations.
    pub(super) fn narrow_floats(&self, [a, b, c, _]: [u64; MAX_OPERANDS]) -> Option<Scalar> {
        Some(match self.op {
            Op::FromFloat8(Float8 { format, byte }) => single(format, a >> (8 * byte)),
            Op::FromFloat8Pair(Float8 { format, byte }) => {
                let [low, high] = [byte, byte + 1].map(|byte| single(format, a >> (8 * byte)));
                low.joined(high, 32)
            }
            Op::ToFloat8Pair(Float8 { format, byte }) => {
                let [low, high] = [a, b].map(|bits| nearest(format, self.read(bits)));
                with_byte(with_byte(Scalar::exact(c), byte, low), byte + 1, high)
            }
            Op::ToFloat8Stochastic(Float8 { format, byte }) => {
                let choices = neighbours(format, self.read(a)).filter(|it| !widen(format, it.0[1]).is_nan());
                let either =
                    |([below, above], _): ([u64; 2], f64)| Scalar::exact(below).either(Scalar::exact(above));
                with_byte(Scalar::exact(c), byte, choices.map_or(Scalar::any(Type::B8), either))
            }
            Op::ToBFloat => match Format::SINGLE.widen(a) {
                value if value.is_nan() => Scalar::partial(0x7fc0, 0x803f),
                _ => Scalar::exact((a >> 16) + u64::from((a & 0xffff, a >> 16 & 1) > (0x8000, 0))),
            },
            Op::FloatDot(dot) => self.narrow_dot(dot, a, b, c),
            _ => return None,
        })
    }

    /// Only a sum of small whole numbers is the same in any order and precision.
    fn narrow_dot(&self, dot: FloatDot, a: u64, b: u64, c: u64) -> Scalar {
        let shifts = (0..32).step_by(dot.first.bits() as usize);
        let start = if self.result == Type::B16 { widen(dot.first, c) } else { Format::SINGLE.widen(c) };
        let terms =
            shifts.map(|shift| widen(dot.first, a >> shift) * widen(dot.second, b >> shift)).chain([start]);
        let sum: f64 = terms.clone().sum();
        let sum = if dot.saturate { sum.clamp(0.0, 1.0) } else { sum };
        match (self.result, dot.first) {
            _ if sum == 0.0 || !terms.into_iter().all(|term| term.abs() <= 64.0 && term.fract() == 0.0) => {
                self.any()
            }
            (Type::B16, Element::BFloat16) => Scalar::exact(Format::SINGLE.narrow(sum) >> 16),
            (ty, _) => Scalar::exact(Format::of(ty).narrow(sum)),
        }
    }
}
