//! Integer arithmetic of the vector unit, and of the scalar unit where it is the same.

use wavesmith_isa::Opcode;

use super::types::{Saturating, each_half};
use super::{Env, Operation, op};
use crate::word::{low_bits, sign_extend};

pub(super) fn operation(opcode: Opcode) -> Option<Operation> {
    sums(opcode).or_else(|| products(opcode)).or_else(|| extremes(opcode)).or_else(|| lanes_of_bytes(opcode))
}

/// An exact unsigned result, and whether it wrapped.
#[inline(always)]
pub(super) fn with_carry(exact: i64) -> (i64, bool) {
    (exact, exact >> 32 != 0)
}

fn sums(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    type U32 = Saturating<u32>;
    Some(match opcode {
        VAddNcU32 => op!(fast U32, |a, b| a + b),
        VSubNcU32 => op!(fast U32, |a, b| a - b),
        VSubrevNcU32 => op!(fast U32, |a, b| b - a),
        VAddNcI32 => op!(Saturating<i32>, |a, b| a + b),
        VSubNcI32 => op!(Saturating<i32>, |a, b| a - b),
        VAddCoU32 | SAddU32 => op!(fast U32 => (U32, bool), |a, b| with_carry(a + b)),
        VSubCoU32 | SSubU32 => op!(fast U32 => (U32, bool), |a, b| with_carry(a - b)),
        VSubrevCoU32 => op!(U32 => (U32, bool), |a, b| with_carry(b - a)),
        VAddCoCiU32 | SAddcU32 => op!(fast U32 => (U32, bool), |a, b, carry| with_carry(a + b + carry)),
        VSubCoCiU32 | SSubbU32 => op!(U32 => (U32, bool), |a, b, borrow| with_carry(a - b - borrow)),
        VSubrevCoCiU32 => op!(U32 => (U32, bool), |a, b, borrow| with_carry(b - a - borrow)),
        VAdd3U32 => op!(fast u32, |a, b, c| a.wrapping_add(b).wrapping_add(c)),
        VXadU32 => op!(u32, |a, b, c| (a ^ b).wrapping_add(c)),
        // A count above 4 counts as 0.
        VLshlAddU64 => op!(fast fn(u64, u32, u64) -> u64, |a, count, c| {
            (a << if count & 7 > 4 { 0 } else { count & 7 }).wrapping_add(c)
        }),
        VLshlAddU32 => op!(fast u32, |a, b, c| a.wrapping_shl(b).wrapping_add(c)),
        VAddLshlU32 => op!(u32, |a, b, c| a.wrapping_add(b).wrapping_shl(c)),
        VAddNcU16 => op!(Saturating<u16>, |a, b| a + b),
        VSubNcU16 => op!(Saturating<u16>, |a, b| a - b),
        VSubrevU16 => op!(Saturating<u16>, |a, b| b - a),
        VAddNcI16 => op!(Saturating<i16>, |a, b| a + b),
        VSubNcI16 => op!(Saturating<i16>, |a, b| a - b),
        VPkAddU16 => op!([Saturating<u16>; 2], |a, b| each_half(a, b, |a, b| a + b)),
        VPkSubU16 => op!([Saturating<u16>; 2], |a, b| each_half(a, b, |a, b| a - b)),
        VPkAddI16 => op!([Saturating<i16>; 2], |a, b| each_half(a, b, |a, b| a + b)),
        VPkSubI16 => op!([Saturating<i16>; 2], |a, b| each_half(a, b, |a, b| a - b)),
        _ => return None,
    })
}

#[inline(always)]
fn unsigned_24(a: i64, b: i64) -> i64 {
    (a & 0xff_ffff) * (b & 0xff_ffff)
}

#[inline(always)]
fn signed_24(a: i64, b: i64) -> i64 {
    sign_extend(a as u64, 24) * sign_extend(b as u64, 24)
}

fn products(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VMulLoU32 | SMulI32 | SMulkI32 => op!(fast u32, |a, b| a.wrapping_mul(b)),
        VMulHiU32 | SMulHiU32 => op!(fast u32, |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        VMulHiI32 | SMulHiI32 => op!(i32, |a, b| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        VMulU32U24 => op!(fast Saturating<u32>, |a, b| unsigned_24(a, b)),
        VMulI32I24 => op!(Saturating<i32>, |a, b| signed_24(a, b)),
        VMulHiU32U24 => op!(Saturating<u32>, |a, b| unsigned_24(a, b) >> 32),
        VMulHiI32I24 => op!(Saturating<i32>, |a, b| signed_24(a, b) >> 32),
        VMadU32U24 => op!(fast Saturating<u32>, |a, b, c| unsigned_24(a, b) + c),
        VMadI32I24 => op!(Saturating<i32>, |a, b, c| signed_24(a, b) + c),
        VMadU64U32 => op!(fast fn(u32, u32, u64) -> (u64, bool), |a, b, c; env| {
            let (sum, carry) = (u64::from(a) * u64::from(b)).overflowing_add(c);
            (if carry && env.clamp { u64::MAX } else { sum }, carry)
        }),
        VMadI64I32 => op!(fn(i32, i32, i64) -> (i64, bool), |a, b, c; env| {
            let product = i64::from(a) * i64::from(b);
            let bit_64 = i128::from(product) + i128::from(c) < 0;
            (if env.clamp { product.saturating_add(c) } else { product.wrapping_add(c) }, bit_64)
        }),
        VMulLoU16 => op!(u16, |a, b| a.wrapping_mul(b)),
        VMadU16 | VMadLegacyU16 => op!(Saturating<u16>, |a, b, c| a * b + c),
        VMadI16 | VMadLegacyI16 => op!(Saturating<i16>, |a, b, c| a * b + c),
        VMadU32U16 => op!(Saturating<u32>, |a, b, c| a * b + c),
        VMadI32I16 => {
            op!(fn(Saturating<i16>, Saturating<i16>, Saturating<i32>) -> Saturating<i32>, |a, b, c| a * b + c)
        }
        VPkMulLoU16 => op!([u16; 2], |a, b| each_half(a, b, u16::wrapping_mul)),
        VPkMadU16 => op!([Saturating<u16>; 2], |a, b, c| [0, 1].map(|i| a[i] * b[i] + c[i])),
        VPkMadI16 => op!([Saturating<i16>; 2], |a, b, c| [0, 1].map(|i| a[i] * b[i] + c[i])),
        _ => return None,
    })
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

fn extremes(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VMinI32 => op!(fast i32, |a, b| a.min(b)),
        VMaxI32 => op!(fast i32, |a, b| a.max(b)),
        VMinU32 => op!(fast u32, |a, b| a.min(b)),
        VMaxU32 => op!(fast u32, |a, b| a.max(b)),
        VMin3I32 => op!(i32, |a, b, c| a.min(b).min(c)),
        VMax3I32 => op!(i32, |a, b, c| a.max(b).max(c)),
        VMed3I32 => op!(i32, |a, b, c| median(a, b, c)),
        VMin3U32 => op!(u32, |a, b, c| a.min(b).min(c)),
        VMax3U32 => op!(u32, |a, b, c| a.max(b).max(c)),
        VMed3U32 => op!(u32, |a, b, c| median(a, b, c)),
        VMinmaxI32 => op!(i32, |a, b, c| a.min(b).max(c)),
        VMaxminI32 => op!(i32, |a, b, c| a.max(b).min(c)),
        VMinmaxU32 => op!(u32, |a, b, c| a.min(b).max(c)),
        VMaxminU32 => op!(u32, |a, b, c| a.max(b).min(c)),
        VMinI16 => op!(i16, |a, b| a.min(b)),
        VMaxI16 => op!(i16, |a, b| a.max(b)),
        VMinU16 => op!(u16, |a, b| a.min(b)),
        VMaxU16 => op!(u16, |a, b| a.max(b)),
        VMin3I16 => op!(i16, |a, b, c| a.min(b).min(c)),
        VMax3I16 => op!(i16, |a, b, c| a.max(b).max(c)),
        VMed3I16 => op!(i16, |a, b, c| median(a, b, c)),
        VMin3U16 => op!(u16, |a, b, c| a.min(b).min(c)),
        VMax3U16 => op!(u16, |a, b, c| a.max(b).max(c)),
        VMed3U16 => op!(u16, |a, b, c| median(a, b, c)),
        VPkMinI16 => op!([i16; 2], |a, b| each_half(a, b, Ord::min)),
        VPkMaxI16 => op!([i16; 2], |a, b| each_half(a, b, Ord::max)),
        VPkMinU16 => op!([u16; 2], |a, b| each_half(a, b, Ord::min)),
        VPkMaxU16 => op!([u16; 2], |a, b| each_half(a, b, Ord::max)),
        _ => return None,
    })
}

/// The sum of `term` over the fields of `width` bits of two dwords. `signs` has a bit for each signed one.
fn sum_fields(a: i64, b: i64, width: u32, signs: u8, term: fn(i64, i64) -> i64) -> i64 {
    let field = |value: i64, shift: u32, signed: bool| {
        let bits = value as u64 >> shift & low_bits(width);
        if signed { sign_extend(bits, width) } else { bits as i64 }
    };
    (0..32)
        .step_by(width as usize)
        .map(|at| term(field(a, at, signs & 1 != 0), field(b, at, signs & 2 != 0)))
        .sum()
}

fn dot(a: i64, b: i64, width: u32, signs: u8) -> i64 {
    sum_fields(a, b, width, signs, |a, b| a * b)
}

fn distance(a: i64, b: i64, width: u32) -> i64 {
    sum_fields(a, b, width, 0, |a, b| (a - b).abs())
}

/// Zero bytes of the reference `b` do not count.
fn masked_distance(a: i64, b: i64) -> i64 {
    sum_fields(a, b, 8, 0, |a, b| if b == 0 { 0 } else { (a - b).abs() })
}

/// Four 16-bit sums of `distance`, each with `a` moved on by a byte.
fn sliding(a: u64, b: u64, sums: u64, env: &Env, distance: fn(i64, i64) -> i64) -> u64 {
    (0..4).fold(0, |packed, i| {
        let sum = distance((a >> (8 * i)) as i64, b as i64) as u64 + (sums >> (16 * i) & 0xffff);
        packed | (if env.clamp { sum.min(0xffff) } else { sum & 0xffff }) << (16 * i)
    })
}

fn lanes_of_bytes(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    const BOTH_SIGNED: u8 = 3;
    Some(match opcode {
        VDot2U32U16 => op!(Saturating<u32>, |a, b, c| dot(a, b, 16, 0) + c),
        VDot4U32U8 => op!(Saturating<u32>, |a, b, c| dot(a, b, 8, 0) + c),
        VDot8U32U4 => op!(Saturating<u32>, |a, b, c| dot(a, b, 4, 0) + c),
        VDot2I32I16 | VDot2cI32I16 => op!(Saturating<i32>, |a, b, c| dot(a, b, 16, BOTH_SIGNED) + c),
        VDot4I32I8 | VDot4cI32I8 => op!(Saturating<i32>, |a, b, c| dot(a, b, 8, BOTH_SIGNED) + c),
        VDot8I32I4 | VDot8cI32I4 => op!(Saturating<i32>, |a, b, c| dot(a, b, 4, BOTH_SIGNED) + c),
        VDot4I32Iu8 => op!(Saturating<i32>, |a, b, c; env| dot(a, b, 8, env.source_kinds) + c),
        VDot8I32Iu4 => op!(Saturating<i32>, |a, b, c; env| dot(a, b, 4, env.source_kinds) + c),
        VSadU8 => op!(Saturating<u32>, |a, b, c| distance(a, b, 8) + c),
        VSadHiU8 => op!(Saturating<u32>, |a, b, c| (distance(a, b, 8) << 16) + c),
        VSadU16 => op!(Saturating<u32>, |a, b, c| distance(a, b, 16) + c),
        VSadU32 => op!(Saturating<u32>, |a, b, c| distance(a, b, 32) + c),
        VMsadU8 => op!(Saturating<u32>, |a, b, c| masked_distance(a, b) + c),
        VQsadPkU16U8 => op!(u64, |a, b, c; env| sliding(a, b, c, env, |a, b| distance(a, b, 8))),
        VMqsadPkU16U8 => op!(u64, |a, b, c; env| sliding(a, b, c, env, masked_distance)),
        VLerpU8 => op!(u32, |a, b, round| {
            let byte = |value: u32, i: usize| u16::from(value.to_le_bytes()[i]);
            u32::from_le_bytes(std::array::from_fn(|i| {
                ((byte(a, i) + byte(b, i) + byte(round, i) % 2) / 2) as u8
            }))
        }),
        _ => return None,
    })
}
