//! The bits of integer and floating-point literals.

use smallvec::{SmallVec, smallvec};

use super::tokens::{Token, Tokens};
use crate::error::{Error, Result};
use crate::types::Scalar;

/// 64 bits each, the lowest first.
pub type Limbs = SmallVec<[u64; 2]>;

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
        (Token::Float | Token::HexFloat, _) if ty.is_float() => {
            let inexact =
                || Error::invalid(tokens.offset(), format!("`{text}` is not a value of type `{ty}`"));
            Some(smallvec![float(text, ty).ok_or_else(inexact)?])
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

/// Decimal and plain hex literals are doubles, which a narrower type must hold exactly.
fn float(text: &str, ty: Scalar) -> Option<u64> {
    let sixteen_bits = |digits| u16::from_str_radix(digits, 16).ok().map(u64::from);
    let value = match (text.get(..3), ty) {
        (Some("0xH"), Scalar::Half) | (Some("0xR"), Scalar::BFloat) => return sixteen_bits(&text[3..]),
        _ if let Some(digits) = text.strip_prefix("0x") => {
            f64::from_bits(u64::from_str_radix(digits, 16).ok()?)
        }
        _ => text.parse().ok()?,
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
