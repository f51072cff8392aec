//! Integer operations on constants.
//!
//! Array lengths and workgroup sizes need this at once. It also keeps constant indices constant, and lets the
//! reader pass over the branches that specialisation has turned off.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Type};

/// `a op b` at type `ty`. The caller drops the bits above the result's width.
pub fn binary(op: Op, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let amount = b as u32 % ty.bits();
    Some(match op {
        Op::IAdd | Op::PtrAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::URem => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << amount,
        Op::LShr => a >> amount,
        Op::AShr => (signed_a >> amount) as u64,
        Op::ICmp(cond) => u64::from(match cond {
            IntCond::Eq => a == b,
            IntCond::Ne => a != b,
            IntCond::Ult => a < b,
            IntCond::Ule => a <= b,
            IntCond::Ugt => a > b,
            IntCond::Uge => a >= b,
            IntCond::Slt => signed_a < signed_b,
            IntCond::Sle => signed_a <= signed_b,
            IntCond::Sgt => signed_a > signed_b,
            IntCond::Sge => signed_a >= signed_b,
        }),
        _ => return None,
    })
}

/// Whether `x op constant` is `x`.
pub fn is_identity(op: Op, constant: u64) -> bool {
    match op {
        Op::IAdd | Op::PtrAdd | Op::ISub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => constant == 0,
        Op::IMul | Op::UDiv => constant == 1,
        _ => false,
    }
}
