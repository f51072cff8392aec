//! Constants that stand in the text of inline assembly.

use wavesmith_ir::assembly::{Constraint, Immediates};
use wavesmith_isa::{Target, ValueType};

use crate::assembly::template::Filling;

/// How an operand with these bits is written, if its constraint takes such a constant.
pub(super) fn filling(target: Target, constraint: &Constraint, bits: u64) -> Option<Filling> {
    let unused = 64u32.checked_sub(constraint.bits.into())?;
    let bits = bits << unused >> unused;
    let signed = if constraint.bits == 1 { bits as i64 } else { (bits << unused) as i64 >> unused };
    let is_inline_integer = ValueType::I64.is_inline(signed as u64) && i8::try_from(signed).is_ok();
    let inline_type = match constraint.bits {
        ..=16 => ValueType::F16,
        17..=32 => ValueType::F32,
        _ => ValueType::F64,
    };
    let kinds = [
        (Immediates::NUMBER | Immediates::ANY, true),
        (Immediates::INLINE_INTEGER, is_inline_integer),
        (Immediates::INLINE, is_inline_integer || target.is_inline(inline_type, bits)),
        (
            Immediates::INLINE_DWORDS,
            [bits as u32, (bits >> 32) as u32].iter().all(|&it| target.is_inline(ValueType::F32, it.into())),
        ),
        (Immediates::SIGNED16, i16::try_from(signed).is_ok()),
        (Immediates::SIGNED32, i32::try_from(signed).is_ok()),
        (Immediates::UNSIGNED32, is_inline_integer || u32::try_from(bits).is_ok()),
    ];
    let fits = kinds.iter().any(|&(kind, holds)| holds && constraint.immediates.intersects(kind));
    let is_number = is_inline_integer || constraint.immediates.contains(Immediates::NUMBER);
    fits.then(|| Filling::Constant(signed, if is_number { signed.to_string() } else { format!("{bits:#x}") }))
}
