//! The bits of integer and floating-point literals.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, Round, Status};
use smallvec::smallvec;

use super::tokens::{Token, Tokens, small_number};
use crate::error::{Error, Result};
use crate::syntax::instruction::{Compound, Limbs, TermKind};
use crate::types::Scalar;

/// As `scalar`.
#[inline]
pub fn term(tokens: &mut Tokens, ty: Scalar) -> Result<TermKind> {
    if let (Token::Integer, Scalar::Int(bits @ ..=64)) = (tokens.peek(), ty)
        && let Some(number) = small_number(tokens.text().as_bytes())
    {
        tokens.advance();
        return Ok(TermKind::Bits(u64::from(number) & u64::MAX >> (64 - bits)));
    }
    let limbs = scalar(tokens, ty)?;
    Ok(if let [bits] = limbs[..] { TermKind::Bits(bits) } else { Compound::Limbs(limbs).into() })
}

/// Reads a literal of an integer or float type. As in LLVM, an integer that is too large is truncated.
pub fn scalar(tokens: &mut Tokens, ty: Scalar) -> Result<Limbs> {
    let text = tokens.text();
    let limbs = match (tokens.peek(), ty) {
        (Token::Integer, Scalar::Int(bits)) => {
            let digits = text.trim_start_matches('-');
            Some(integer(digits, 10, digits.len() < text.len(), bits.into()))
        }
        (Token::HexInteger, Scalar::Int(bits)) if text.starts_with('u') => {
            Some(integer(&text[3..], 16, false, bits.into()))
        }
        (Token::Word, Scalar::Int(1)) if matches!(text, "true" | "false") => {
            Some(smallvec![u64::from(text == "true")])
        }
        (token @ (Token::Float | Token::HexFloat), _) if ty.is_float() => {
            let inexact =
                || Error::invalid(tokens.offset(), format!("`{text}` is not a value of type `{ty}`"));
            let bits = if token == Token::Float { number(text, ty) } else { bits(text, ty) };
            Some(smallvec![bits.ok_or_else(inexact)?])
        }
        _ => None,
    };
    let limbs = limbs.ok_or_else(|| tokens.expected(&format!("a value of type `{ty}`")))?;
    tokens.advance();
    Ok(limbs)
}

fn integer(digits: &str, radix: u32, negative: bool, bits: u32) -> Limbs {
    let mut limbs: Limbs = smallvec![0; bits.div_ceil(64) as usize];
    let multiply_add = |limbs: &mut [u64], factor: u32, addend: u32| {
        let mut carry = u64::from(addend);
        for limb in limbs {
            (*limb, carry) = limb.carrying_mul(factor.into(), carry);
        }
    };
    for digit in digits.bytes().filter_map(|digit| char::from(digit).to_digit(radix)) {
        multiply_add(&mut limbs, radix, digit);
    }
    if negative {
        limbs.iter_mut().for_each(|limb| *limb = !*limb);
        multiply_add(&mut limbs, 1, 1);
    }
    let top = limbs.len() - 1;
    limbs[top] &= u64::MAX >> (bits.wrapping_neg() % 64);
    limbs
}

/// A number is rounded to the type, but may neither overflow nor vanish.
fn number(text: &str, ty: Scalar) -> Option<u64> {
    // The host reads the common cases much faster.
    let is_plain = |value: f64, is_normal: bool| {
        is_normal || value == 0.0 && text.bytes().all(|byte| !matches!(byte, b'1'..=b'9'))
    };
    match ty {
        Scalar::Float
            if let Ok(value) = text.parse::<f32>()
                && is_plain(value.into(), value.is_normal()) =>
        {
            Some(value.to_bits().into())
        }
        Scalar::Double
            if let Ok(value) = text.parse::<f64>()
                && is_plain(value, value.is_normal()) =>
        {
            Some(value.to_bits())
        }
        Scalar::Half => rounded::<Half>(text),
        Scalar::BFloat => rounded::<BFloat>(text),
        Scalar::Float => rounded::<Single>(text),
        _ => rounded::<Double>(text),
    }
}

fn rounded<F: Float>(text: &str) -> Option<u64> {
    let magnitude = text.trim_start_matches(['+', '-']);
    let payload = |start| u128::from_str_radix(magnitude.strip_prefix(start)?.strip_suffix(')')?, 16).ok();
    let value = match magnitude {
        "inf" => F::INFINITY,
        "qnan" => F::NAN,
        _ if magnitude.starts_with("nan") => F::qnan(Some(payload("nan(0x")?)),
        _ if magnitude.starts_with("snan") => F::snan(Some(payload("snan(0x")?)),
        _ => {
            let parsed = F::from_str_r(magnitude, Round::NearestTiesToEven).ok()?;
            let vanishes = parsed.value.is_zero() && parsed.status != Status::OK;
            (parsed.value.is_finite() && !vanishes).then_some(parsed.value)?
        }
    };
    Some(if text.starts_with('-') { -value } else { value }.to_bits() as u64)
}

/// Without a letter for the type, these are the bits of a double, which a narrower type must hold exactly.
fn bits(text: &str, ty: Scalar) -> Option<u64> {
    let sixteen_bits = |digits| u16::from_str_radix(digits, 16).ok().map(u64::from);
    let value = match (text.split_at(3), ty) {
        (("0xH", digits), Scalar::Half) | (("0xR", digits), Scalar::BFloat) => return sixteen_bits(digits),
        (("f0x", digits), _) => {
            return u64::from_str_radix(digits, 16).ok().filter(|_| 4 * digits.len() == ty.bits() as usize);
        }
        _ => f64::from_bits(u64::from_str_radix(&text[2..], 16).ok()?),
    };
    if ty == Scalar::Double {
        return Some(value.to_bits());
    }
    if value.is_nan() {
        // A conversion would quiet a signalling NaN.
        let fraction_bits = match ty {
            Scalar::Half => 10,
            Scalar::BFloat => 7,
            _ => 23,
        };
        let sign = value.to_bits() >> 63 << (ty.bits() - 1);
        let magnitude = value.to_bits() >> (52 - fraction_bits) & ((1 << (ty.bits() - 1)) - 1);
        return Some(sign | magnitude);
    }
    let (bits, narrowed) = match ty {
        Scalar::Half => {
            let half = half::f16::from_f32(value as f32);
            (half.to_bits().into(), half.to_f32())
        }
        Scalar::BFloat => {
            let upper = (value as f32).to_bits() >> 16;
            (upper, f32::from_bits(upper << 16))
        }
        _ => ((value as f32).to_bits(), value as f32),
    };
    (f64::from(narrowed) == value).then_some(bits.into())
}
