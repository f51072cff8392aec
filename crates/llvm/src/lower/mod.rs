//! Builds LLVM's operations out of the IR's scalar ones. Operands have been type-checked, so nothing here fails.

pub mod access;
pub mod bits;
pub mod float;
pub mod int;
pub mod int_intrinsics;
pub mod power;
pub mod transfer;
pub mod vector;
mod wide;

use smallvec::SmallVec;
use wavesmith_ir::{Builder, Value};

use crate::types::Ty;

/// The scalar instructions that each instruction of the text may become without counting towards
/// `limits::MAX_EXPANSION`, so that a long file of ordinary vector code is not refused.
pub const FREE_EXPANSION: usize = 64;

/// The IR values that hold one LLVM value: see `types`.
pub type Parts = SmallVec<[Value; 4]>;

#[inline]
pub fn single(value: Value) -> Parts {
    Parts::from_buf_and_len([value; 4], 1)
}

/// An LLVM value.
#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Ty,
    pub parts: Parts,
}

impl Operand {
    pub fn void() -> Operand {
        Operand { ty: Ty::Void, parts: Parts::new() }
    }

    #[inline]
    pub fn single(ty: Ty, value: Value) -> Operand {
        Operand { ty, parts: single(value) }
    }

    /// The value of a constant integer of up to 64 bits, zero-extended.
    pub fn as_constant(&self, b: &Builder) -> Option<u64> {
        match (self.ty, &self.parts[..]) {
            (Ty::Scalar(scalar), &[value]) if scalar.is_int() => b.func.as_constant(value),
            _ => None,
        }
    }
}

/// Builds `do { state = body(state) } while again`, where `body` gives both. Gives the last state.
pub fn do_while(
    b: &mut Builder,
    initial: &[Value],
    body: &mut impl FnMut(&mut Builder, &[Value]) -> (Parts, Value),
) -> Parts {
    let (header, exit) = (b.func.new_block(), b.func.new_block());
    let state: Parts = initial.iter().map(|&value| b.func.add_param(header, b.func.ty(value))).collect();
    b.jump(header, initial);
    b.block = header;
    let (next, again) = body(b, &state);
    b.branch(again, (header, &next), (exit, &[]));
    b.block = exit;
    next
}

/// Builds `if condition { then() } else { otherwise }`.
pub fn if_then(
    b: &mut Builder,
    condition: Value,
    otherwise: &[Value],
    then: &mut dyn FnMut(&mut Builder) -> Parts,
) -> Parts {
    let (taken, join) = (b.func.new_block(), b.func.new_block());
    b.branch(condition, (taken, &[]), (join, otherwise));
    b.block = taken;
    let values = then(b);
    b.jump(join, &values);
    b.block = join;
    otherwise.iter().map(|&value| b.func.add_param(join, b.func.ty(value))).collect()
}
