//! What an atomic stores, given the old value, its data and the value that it compares with.

use wavesmith_isa::{AtomicOp, NumberType};

use super::float::{max, min};
use super::narrow::{narrow_to_bfloat, widen_bfloat};
use super::types::{F16, Unflushed, each_half};
use super::{Operation, op};

/// Unsigned sources are zero-extended, and the caller drops the bits beyond the type.
pub(crate) fn operation(op: AtomicOp, ty: NumberType) -> Option<Operation> {
    use {AtomicOp::*, NumberType as Type};
    Some(match (op, ty) {
        (Add, Type::F32) => op!(f32, |old, data| old + data),
        (Add, Type::V2F16) => op!([F16; 2], |old, data| each_half(old, data, |old, data| old + data)),
        (Add, Type::F64) => op!(Unflushed<f64>, |old, data| old + data),
        (Add, Type::V2BF16) => op!([u16; 2], |old, data| {
            each_half(old, data, |old, data| {
                narrow_to_bfloat(widen_bfloat(old.into()) + widen_bfloat(data.into()))
            })
        }),
        (Min, Type::F32) => op!(f32, |old, data| min(old, data, false)),
        (Max, Type::F32) => op!(f32, |old, data| max(old, data, false)),
        (Min, Type::F64) => op!(f64, |old, data| min(old, data, false)),
        (Max, Type::F64) => op!(f64, |old, data| max(old, data, false)),
        (CompareSwap, Type::F32) => op!(f32, |old, data, expected| if old == expected { data } else { old }),
        (CompareSwap, Type::F64) => op!(f64, |old, data, expected| if old == expected { data } else { old }),
        _ if ty.is_float() => return None,
        (Min, Type::I32) => op!(i32, |old, data| old.min(data)),
        (Max, Type::I32) => op!(i32, |old, data| old.max(data)),
        (Min, Type::I64) => op!(i64, |old, data| old.min(data)),
        (Max, Type::I64) => op!(i64, |old, data| old.max(data)),
        (Min, _) => op!(u64, |old, data| old.min(data)),
        (Max, _) => op!(u64, |old, data| old.max(data)),
        (Swap, _) => op!(u64, |_old, data| data),
        (CompareSwap, _) => op!(u64, |old, data, expected| if old == expected { data } else { old }),
        (Add, _) => op!(u64, |old, data| old.wrapping_add(data)),
        (Sub, _) => op!(u64, |old, data| old.wrapping_sub(data)),
        (ReverseSub, _) => op!(u64, |old, data| data.wrapping_sub(old)),
        (SubClamp, _) => op!(u64, |old, data| old.saturating_sub(data)),
        (CondSub, _) => op!(u64, |old, data| old.checked_sub(data).unwrap_or(old)),
        (OrderedAdd, _) => op!(u64, |old, data| if old as u32 == data as u32 {
            (old >> 32).wrapping_add(data >> 32) << 32 | old.wrapping_add(1) & 0xfff
        } else {
            old
        }),
        (And, _) => op!(u64, |old, data| old & data),
        (Or, _) => op!(u64, |old, data| old | data),
        (Xor, _) => op!(u64, |old, data| old ^ data),
        (Inc, _) => op!(u64, |old, data| if old >= data { 0 } else { old + 1 }),
        (Dec, _) => op!(u64, |old, data| if old == 0 || old > data { data } else { old - 1 }),
    })
}
