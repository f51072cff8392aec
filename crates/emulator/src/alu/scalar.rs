//! Operations that only the scalar unit has. After an instruction's own sources come its 16-bit
//! immediate, then SCC or EXEC, where it reads them.

use wavesmith_isa::Opcode;

use super::bits::{found, signed_field};
use super::integer::with_carry;
use super::types::{Saturating, Tested};
use super::{Operation, op};
use crate::word::{lanes, low_bits, whole_quads};

pub(super) fn operation(opcode: Opcode) -> Option<Operation> {
    logic(opcode).or_else(|| arithmetic(opcode)).or_else(|| bit_fields(opcode))
}

fn logic(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        SMovB64 => op!(u64, |a| a),
        SCselectB32 | SCselectB64 | SCmovB32 | SCmovB64 => op!(u64, |a, b, scc| if scc != 0 { a } else { b }),
        SCmovkI32 => op!(u32, |old, new, scc| if scc != 0 { new } else { old }),
        SNotB32 => op!(u32 => Tested<u32>, |a| !a),
        SNotB64 => op!(u64 => Tested<u64>, |a| !a),
        SAndB32 | SAndB64 | SAndSaveexecB32 | SAndSaveexecB64 => op!(u64 => Tested<u64>, |a, b| a & b),
        SOrB32 | SOrB64 | SOrSaveexecB32 | SOrSaveexecB64 => op!(u64 => Tested<u64>, |a, b| a | b),
        SXorB32 | SXorB64 | SXorSaveexecB32 | SXorSaveexecB64 => op!(u64 => Tested<u64>, |a, b| a ^ b),
        SNandB32 | SNandSaveexecB32 => op!(u32 => Tested<u32>, |a, b| !(a & b)),
        SNandB64 | SNandSaveexecB64 => op!(u64 => Tested<u64>, |a, b| !(a & b)),
        SNorB32 | SNorSaveexecB32 => op!(u32 => Tested<u32>, |a, b| !(a | b)),
        SNorB64 | SNorSaveexecB64 => op!(u64 => Tested<u64>, |a, b| !(a | b)),
        SXnorB32 | SXnorSaveexecB32 => op!(u32 => Tested<u32>, |a, b| !(a ^ b)),
        SXnorB64 | SXnorSaveexecB64 => op!(u64 => Tested<u64>, |a, b| !(a ^ b)),
        SAndNot1B32 | SAndNot1B64 | SAndNot1SaveexecB32 | SAndNot1SaveexecB64 | SAndNot1WrexecB32
        | SAndNot1WrexecB64 => op!(u64 => Tested<u64>, |a, b| a & !b),
        SAndNot0SaveexecB32 | SAndNot0SaveexecB64 | SAndNot0WrexecB32 | SAndNot0WrexecB64 => {
            op!(u64 => Tested<u64>, |a, b| !a & b)
        }
        SOrNot1B32 | SOrNot1SaveexecB32 => op!(u32 => Tested<u32>, |a, b| a | !b),
        SOrNot1B64 | SOrNot1SaveexecB64 => op!(u64 => Tested<u64>, |a, b| a | !b),
        SOrNot0SaveexecB32 => op!(u32 => Tested<u32>, |a, b| !a | b),
        SOrNot0SaveexecB64 => op!(u64 => Tested<u64>, |a, b| !a | b),
        SWqmB32 | SWqmB64 => op!(u64 => Tested<u64>, |a| whole_quads(a)),
        SQuadmaskB32 | SQuadmaskB64 => {
            op!(u64 => Tested<u64>, |a| lanes(a).fold(0, |quads, lane| quads | 1 << (lane / 4)))
        }
        _ => return None,
    })
}

fn arithmetic(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    type U32 = Saturating<u32>;
    Some(match opcode {
        SAddI32 | SAddkI32 => op!(i32 => (i32, bool), |a, b| a.overflowing_add(b)),
        SSubI32 => op!(i32 => (i32, bool), |a, b| a.overflowing_sub(b)),
        SLshl1AddU32 => op!(U32 => (U32, bool), |a, b| with_carry((a << 1) + b)),
        SLshl2AddU32 => op!(U32 => (U32, bool), |a, b| with_carry((a << 2) + b)),
        SLshl3AddU32 => op!(U32 => (U32, bool), |a, b| with_carry((a << 3) + b)),
        SLshl4AddU32 => op!(U32 => (U32, bool), |a, b| with_carry((a << 4) + b)),
        SAddNcU64 => op!(u64, |a, b| a.wrapping_add(b)),
        SSubNcU64 => op!(u64, |a, b| a.wrapping_sub(b)),
        SMulU64 => op!(u64, |a, b| a.wrapping_mul(b)),
        SAbsI32 => op!(i32 => Tested<i32>, |a| a.wrapping_abs()),
        SAbsdiffI32 => op!(i32 => Tested<i32>, |a, b| a.wrapping_sub(b).wrapping_abs()),
        SMinI32 => op!(i32 => (i32, bool), |a, b| (a.min(b), a < b)),
        SMaxI32 => op!(i32 => (i32, bool), |a, b| (a.max(b), a > b)),
        SMinU32 => op!(u32 => (u32, bool), |a, b| (a.min(b), a < b)),
        SMaxU32 => op!(u32 => (u32, bool), |a, b| (a.max(b), a > b)),
        SSextI32I8 => op!(i32, |a| (a as i8).into()),
        _ => return None,
    })
}

/// The width in the control operand of `s_bfe`.
fn field_width(control: u32) -> u32 {
    (control >> 16 & 0x7f).min(64)
}

fn bit_fields(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        SLshlB32 => op!(u32 => Tested<u32>, |a, count| a.wrapping_shl(count)),
        SLshrB32 => op!(u32 => Tested<u32>, |a, count| a.wrapping_shr(count)),
        SAshrI32 => op!(fn(i32, u32) -> Tested<i32>, |a, count| a.wrapping_shr(count)),
        SLshlB64 => op!(fn(u64, u32) -> Tested<u64>, |a, count| a.wrapping_shl(count)),
        SLshrB64 => op!(fn(u64, u32) -> Tested<u64>, |a, count| a.wrapping_shr(count)),
        SAshrI64 => op!(fn(i64, u32) -> Tested<i64>, |a, count| a.wrapping_shr(count)),
        SBfeU32 => {
            op!(u32 => Tested<u32>, |a, field| a.wrapping_shr(field) & low_bits(field_width(field)) as u32)
        }
        SBfeU64 => {
            op!(fn(u64, u32) -> Tested<u64>, |a, field| a.wrapping_shr(field) & low_bits(field_width(field)))
        }
        SBfeI32 => op!(fn(i32, u32) -> Tested<i32>, |a, field| signed_field(
            a.into(),
            field % 32,
            field_width(field)
        ) as i32),
        SBfeI64 => {
            op!(fn(i64, u32) -> Tested<i64>, |a, field| signed_field(a, field % 64, field_width(field)))
        }
        SBfmB64 => op!(u32 => u64, |width, offset| low_bits(width % 64).wrapping_shl(offset)),
        SBitset0B32 => op!(u32, |bit, old| old & !1u32.wrapping_shl(bit)),
        SBitset1B32 => op!(u32, |bit, old| old | 1u32.wrapping_shl(bit)),
        SBitset0B64 => op!(fn(u32, u64) -> u64, |bit, old| old & !1u64.wrapping_shl(bit)),
        SBitset1B64 => op!(fn(u32, u64) -> u64, |bit, old| old | 1u64.wrapping_shl(bit)),
        SBitcmp0B32 => op!(u32 => bool, |a, bit| a.wrapping_shr(bit) & 1 == 0),
        SBitcmp1B32 => op!(u32 => bool, |a, bit| a.wrapping_shr(bit) & 1 != 0),
        SBitcmp0B64 => op!(fn(u64, u32) -> bool, |a, bit| a.wrapping_shr(bit) & 1 == 0),
        SBitcmp1B64 => op!(fn(u64, u32) -> bool, |a, bit| a.wrapping_shr(bit) & 1 != 0),
        SBitreplicateB64B32 => {
            op!(u64, |a| lanes(a & low_bits(32)).fold(0, |doubled, bit| doubled | 3 << (2 * bit)))
        }
        SBrevB64 => op!(u64, |a| a.reverse_bits()),
        SBcnt0I32B32 => op!(u32 => Tested<u32>, |a| a.count_zeros()),
        SBcnt0I32B64 => op!(u64 => Tested<u32>, |a| a.count_zeros()),
        SBcnt1I32B32 | SBcnt1I32B64 => op!(u64 => Tested<u32>, |a| a.count_ones()),
        SFf0I32B32 => op!(u32, |a| found(a.trailing_ones(), 32)),
        SFf0I32B64 => op!(u64 => u32, |a| found(a.trailing_ones(), 64)),
        SCtzI32B64 => op!(u64 => u32, |a| found(a.trailing_zeros(), 64)),
        SClzI32U64 => op!(u64 => u32, |a| found(a.leading_zeros(), 64)),
        SClsI32I64 => op!(i64 => u32, |a| found((a ^ a >> 63).leading_zeros(), 64)),
        SPackLlB32B16 => op!([u16; 2], |a, b| [a[0], b[0]]),
        SPackLhB32B16 => op!([u16; 2], |a, b| [a[0], b[1]]),
        SPackHlB32B16 => op!([u16; 2], |a, b| [a[1], b[0]]),
        SPackHhB32B16 => op!([u16; 2], |a, b| [a[1], b[1]]),
        _ => return None,
    })
}
