//! Compares. The predicate is in the [`Env`](super::Env), so there is one operation for each type.

use wavesmith_isa::{Compare, NumberType, Predicate};

use super::float::in_class;
use super::types::F16;
use super::{Env, Operation, op};

pub(super) fn operation(compare: Compare) -> Option<Operation> {
    use NumberType as Type;
    Some(match (compare.ty, compare.predicate) {
        (Type::F16, Predicate::Class) => op!(fn(u64, u32) -> bool, |a, mask| in_class(a, 16, 10, mask)),
        (Type::F32, Predicate::Class) => op!(fn(u64, u32) -> bool, |a, mask| in_class(a, 32, 23, mask)),
        (Type::F64, Predicate::Class) => op!(fn(u64, u32) -> bool, |a, mask| in_class(a, 64, 52, mask)),
        (Type::F16, _) => op!(F16 => bool, |a, b; env| holds(a, b, env)),
        (Type::F32, _) => op!(fast f32 => bool, |a, b; env| holds(a, b, env)),
        (Type::F64, _) => op!(f64 => bool, |a, b; env| holds(a, b, env)),
        (Type::I16, _) => op!(i16 => bool, |a, b; env| holds(a, b, env)),
        (Type::U16, _) => op!(u16 => bool, |a, b; env| holds(a, b, env)),
        (Type::I32, _) => op!(fast i32 => bool, |a, b; env| holds(a, b, env)),
        (Type::U32, _) => op!(fast u32 => bool, |a, b; env| holds(a, b, env)),
        (Type::I64, _) => op!(i64 => bool, |a, b; env| holds(a, b, env)),
        (Type::U64, _) => op!(u64 => bool, |a, b; env| holds(a, b, env)),
        (Type::V2F16 | Type::V2BF16, _) => return None,
    })
}

/// [`Predicate::holds`] without a branch, so that a wave's compares vectorise.
#[inline(always)]
fn holds<T: PartialOrd>(a: T, b: T, env: &Env) -> bool {
    let accepts = |outcome: Predicate| env.predicate as u8 & outcome as u8 != 0;
    let (less, equal, greater) = (a < b, a == b, a > b);
    less & accepts(Predicate::Lt)
        | equal & accepts(Predicate::Eq)
        | greater & accepts(Predicate::Gt)
        | !(less | equal | greater) & accepts(Predicate::U)
}
