//! Moves, logic, shifts and bit fields of the vector unit, and of the scalar unit where they are the same.

use wavesmith_isa::Opcode;

use super::types::each_half;
use super::{Operation, op};
use crate::word::low_bits;

/// Bit `4 * a + 2 * b + c` of `table`, for each bit of the three.
#[inline]
fn by_table(table: u8, [a, b, c]: [u32; 3]) -> u32 {
    let spread = |bits: u8| u32::from(bits & 1).wrapping_neg();
    let term =
        |row: u8| !(a ^ spread(row >> 2) | b ^ spread(row >> 1) | c ^ spread(row)) & spread(table >> row);
    (0..8).fold(0, |result, row| result | term(row))
}

fn shifted_bytes(values: [i32; 2], count: i32, lowest: i32) -> u16 {
    u16::from_le_bytes(values.map(|value| value.wrapping_shr(count as u32).clamp(lowest, lowest + 255) as u8))
}

pub(super) fn operation(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VAccvgprReadB32 | VAccvgprWriteB32 | VAccvgprMovB32 => op!(fast u32, |a| a),
        VMovB64 => op!(fast u64, |a| a),
        VPkMovB32 => op!(fast fn(u32, u32) -> u64, |low, high| u64::from(high) << 32 | u64::from(low)),
        VMovB32 | VMovB16 | VMovrelsB32 | VMovreldB32 | VMovrelsdB32 | SMovB32 | SMovkI32 => {
            op!(fast u32, |a| a)
        }
        VCndmaskB32 | VCndmaskB16 => {
            op!(fast fn(u32, u32, bool) -> u32, |a, b, select| if select { b } else { a })
        }
        VNotB32 => op!(fast u32, |a| !a),
        VNotB16 => op!(u16, |a| !a),
        VAndB32 | VAndB16 => op!(fast u32, |a, b| a & b),
        VOrB32 | VOrB16 => op!(fast u32, |a, b| a | b),
        VXorB32 | VXorB16 => op!(fast u32, |a, b| a ^ b),
        VXnorB32 => op!(u32, |a, b| !(a ^ b)),
        VOr3B32 => op!(fast u32, |a, b, c| a | b | c),
        VXor3B32 => op!(fast u32, |a, b, c| a ^ b ^ c),
        VBitop3B32 => op!(fast u32, |a, b, c; env| by_table(env.source_kinds, [a, b, c])),
        VBitop3B16 => op!(u32 => u16, |a, b, c; env| by_table(env.source_kinds, [a, b, c]) as u16),
        VAshrPkI8I32 => op!(i32 => u16, |a, b, count| shifted_bytes([a, b], count, i8::MIN.into())),
        VAshrPkU8I32 => op!(i32 => u16, |a, b, count| shifted_bytes([a, b], count, 0)),
        VAndOrB32 => op!(fast u32, |a, b, c| a & b | c),
        VLshlOrB32 => op!(fast u32, |a, b, c| a.wrapping_shl(b) | c),
        VBfiB32 => op!(fast u32, |mask, a, b| mask & a | !mask & b),
        VLshlrevB32 => op!(fast u32, |count, a| a.wrapping_shl(count)),
        VLshrrevB32 => op!(fast u32, |count, a| a.wrapping_shr(count)),
        VAshrrevI32 => op!(fast fn(u32, i32) -> i32, |count, a| a.wrapping_shr(count)),
        VLshlrevB64 => op!(fast fn(u32, u64) -> u64, |count, a| a.wrapping_shl(count)),
        VLshrrevB64 => op!(fn(u32, u64) -> u64, |count, a| a.wrapping_shr(count)),
        VAshrrevI64 => op!(fn(u32, i64) -> i64, |count, a| a.wrapping_shr(count)),
        VLshlB32 => op!(u32, |a, count| a.wrapping_shl(count)),
        VLshrB32 => op!(u32, |a, count| a.wrapping_shr(count)),
        VAshrI32 => op!(fn(i32, u32) -> i32, |a, count| a.wrapping_shr(count)),
        VLshlB64 => op!(fn(u64, u32) -> u64, |a, count| a.wrapping_shl(count)),
        VLshrB64 => op!(fn(u64, u32) -> u64, |a, count| a.wrapping_shr(count)),
        VAshrI64 => op!(fn(i64, u32) -> i64, |a, count| a.wrapping_shr(count)),
        VLshlrevB16 => op!(u16, |count, a| a << (count & 15)),
        VLshrrevB16 => op!(u16, |count, a| a >> (count & 15)),
        VAshrrevI16 => op!(i16, |count, a| a >> (count & 15)),
        VPkLshlrevB16 => op!([u16; 2], |count, a| each_half(count, a, |count, a| a << (count & 15))),
        VPkLshrrevB16 => op!([u16; 2], |count, a| each_half(count, a, |count, a| a >> (count & 15))),
        VPkAshrrevI16 => op!([i16; 2], |count, a| each_half(count, a, |count, a| a >> (count & 15))),
        VBfeU32 => op!(fast u32, |a, offset, width| a.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width)),
        VBfeI32 => {
            op!(fn(i32, u32, u32) -> i32, |a, offset, width| signed_field(a.into(), offset % 32, width % 32)
                as i32)
        }
        VBfmB32 | SBfmB32 => op!(u32, |width, offset| (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset)),
        VAlignbitB32 => op!(u32, |high, low, count| (join(high, low) >> (count % 32)) as u32),
        VAlignbyteB32 => op!(u32, |high, low, count| (join(high, low) >> (count % 4 * 8)) as u32),
        VPermB32 => op!(u32, |high, low, selectors| {
            u32::from_le_bytes(
                selectors.to_le_bytes().map(|selector| permuted_byte(join(high, low), selector)),
            )
        }),
        VBfrevB32 | SBrevB32 => op!(u32, |a| a.reverse_bits()),
        VClzI32U32 | SClzI32U32 => op!(u32, |a| found(a.leading_zeros(), 32)),
        VCtzI32B32 | SCtzI32B32 => op!(u32, |a| found(a.trailing_zeros(), 32)),
        VClsI32 | SClsI32 => op!(i32 => u32, |a| found((a ^ a >> 31).leading_zeros(), 32)),
        VBcntU32B32 => op!(u32, |a, b| a.count_ones().wrapping_add(b)),
        VMbcntLoU32B32 => {
            op!(u32, |mask, b, lane| (join(0, mask) & low_bits(lane % 64)).count_ones().wrapping_add(b))
        }
        VMbcntHiU32B32 => {
            op!(u32, |mask, b, lane| (join(mask, 0) & low_bits(lane % 64)).count_ones().wrapping_add(b))
        }
        _ => return None,
    })
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// A search's position, or -1 if it ran through all `width` bits.
pub(super) fn found(position: u32, width: u32) -> u32 {
    if position == width { u32::MAX } else { position }
}

/// A field that passes the top of `value` takes copies of its sign.
pub(super) fn signed_field(value: i64, offset: u32, width: u32) -> i64 {
    crate::word::sign_extend((value >> offset) as u64, width.min(64))
}

fn permuted_byte(bytes: u64, selector: u8) -> u8 {
    match selector {
        0..8 => bytes.to_le_bytes()[usize::from(selector)],
        8..12 => (bytes.to_le_bytes()[usize::from(selector - 8) * 2 + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }
}
