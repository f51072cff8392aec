//! Integer arithmetic at any width.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Flags, Op, Type, Value};

use super::bits::{self, mask, sign_extend};
use super::{Parts, single, wide};
use crate::types::container;

/// An integer type, by its width. Its values are given as their parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int(pub u32);

impl Int {
    /// Whether the IR has this very width.
    #[inline]
    pub fn is_native(self) -> bool {
        matches!(self.0, 8 | 16 | 32 | 64)
    }

    pub fn is_wide(self) -> bool {
        self.0 > 64
    }

    pub fn part_type(self) -> Type {
        container(self.0)
    }

    pub fn part_count(self) -> usize {
        self.0.div_ceil(64) as usize
    }

    /// The bits that the last part holds.
    pub fn top_bits(self) -> u32 {
        (self.0 - 1) % 64 + 1
    }

    /// A sign-extended constant.
    pub fn constant(self, b: &mut Builder, value: i64) -> Parts {
        let limbs = (0..self.part_count()).map(|index| if index == 0 { value } else { value >> 63 });
        let parts = limbs.map(|limb| b.constant(self.part_type(), limb as u64)).collect();
        self.masked(b, parts)
    }

    /// The least or greatest value.
    pub fn extreme(self, b: &mut Builder, signed: bool, greatest: bool) -> Parts {
        let mut parts = self.constant(b, -i64::from(greatest));
        if signed {
            let sign = 1 << (self.top_bits() - 1);
            parts[self.part_count() - 1] =
                b.constant(self.part_type(), if greatest { sign - 1 } else { sign });
        }
        parts
    }

    /// Restores the zeros above the value.
    pub fn masked(self, b: &mut Builder, mut parts: Parts) -> Parts {
        let top = parts.len() - 1;
        parts[top] = mask(b, parts[top], self.top_bits());
        parts
    }

    /// Fills the container with the sign.
    pub fn sign_filled(self, b: &mut Builder, value: &[Value]) -> Parts {
        let mut parts = Parts::from_slice(value);
        parts[value.len() - 1] = sign_extend(b, value[value.len() - 1], self.top_bits());
        parts
    }

    pub fn resize(self, b: &mut Builder, value: &[Value], to: Int, signed: bool) -> Parts {
        if self.is_native() && to.is_native() {
            return single(bits::resize(b, value[0], to.part_type(), signed));
        }
        let signed = signed && to.0 > self.0;
        let mut parts = if signed { self.sign_filled(b, value) } else { Parts::from_slice(value) };
        parts[0] = bits::resize(b, parts[0], to.part_type(), signed);
        let fill = match parts[parts.len() - 1] {
            top if signed && to.part_count() > parts.len() => b.op_imm(Op::AShr, top, 63),
            _ => b.constant(Type::B64, 0),
        };
        parts.resize(to.part_count(), fill);
        if signed || to.0 < self.0 { to.masked(b, parts) } else { parts }
    }

    /// Any IR operation on two integers. The amount of a shift has this type too.
    #[inline]
    pub fn binary(self, b: &mut Builder, op: Op, flags: Flags, x: &[Value], y: &[Value]) -> Parts {
        if self.is_native() {
            let y = if op.is_shift() { bits::resize(b, y[0], Type::B32, false) } else { y[0] };
            return single(b.inst(op, flags, &[x[0], y], &[self.part_type()]).at(0));
        }
        self.op(b, op, x, y)
    }

    /// As `binary`, with no flags.
    pub fn op(self, b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Parts {
        use Op::*;
        match op {
            _ if self.is_native() => self.binary(b, op, Flags::empty(), x, y),
            And | Or | Xor => x.iter().zip(y).map(|(&x, &y)| b.op(op, &[x, y])).collect(),
            UAddSat | USubSat | SAddSat | SSubSat => self.saturating(b, op, x, y),
            UMin | UMax | SMin | SMax if self.is_wide() || self.0 == 1 => {
                let less = if matches!(op, SMin | SMax) { IntCond::Slt } else { IntCond::Ult };
                let is_less = self.compare(b, less, x, y);
                if matches!(op, UMin | SMin) { select(b, is_less, x, y) } else { select(b, is_less, y, x) }
            }
            IAdd | ISub if self.0 == 1 => self.op(b, Xor, x, y),
            IMul if self.0 == 1 => self.op(b, And, x, y),
            // With one bit, the only divisor is 1 and the only shift is by 0.
            URem | SRem if self.0 == 1 => self.constant(b, 0),
            _ if self.0 == 1 => single(x[0]),
            _ if self.is_wide() => wide::binary(b, self, op, x, y),
            _ => {
                let signed = matches!(op, SDiv | SRem | AShr | SMin | SMax);
                let x = if signed { self.sign_filled(b, x) } else { single(x[0]) };
                let y = if signed && op != AShr { self.sign_filled(b, y) } else { single(y[0]) };
                let result = Int(self.part_type().bits()).op(b, op, &x, &y);
                if matches!(op, URem | LShr | UMin | UMax) { result } else { self.masked(b, result) }
            }
        }
    }

    pub fn op_imm(self, b: &mut Builder, op: Op, x: &[Value], y: i64) -> Parts {
        let y = self.constant(b, y);
        self.op(b, op, x, &y)
    }

    pub fn compare(self, b: &mut Builder, cond: IntCond, x: &[Value], y: &[Value]) -> Value {
        if self.is_native() {
            return b.typed(Op::ICmp(cond), Type::Bool, &[x[0], y[0]]);
        }
        if self.0 == 1 {
            if matches!(cond, IntCond::Eq | IntCond::Ne) {
                let differ = b.op(Op::Xor, &[x[0], y[0]]);
                return if cond == IntCond::Eq { b.not(differ) } else { differ };
            }
            let [x, y] = [x[0], y[0]].map(|bit| bits::resize(b, bit, Type::B32, cond.is_signed()));
            return b.icmp(cond, x, y);
        }
        let [x, y] =
            [x, y].map(|side| if cond.is_signed() { self.sign_filled(b, side) } else { side.into() });
        wide::compare(b, cond, &x, &y)
    }

    pub fn compare_imm(self, b: &mut Builder, cond: IntCond, x: &[Value], y: i64) -> Value {
        let y = self.constant(b, y);
        self.compare(b, cond, x, &y)
    }

    pub fn is_negative(self, b: &mut Builder, x: &[Value]) -> Value {
        let top = sign_extend(b, x[x.len() - 1], self.top_bits());
        Int(self.part_type().bits()).compare_imm(b, IntCond::Slt, &[top], 0)
    }

    pub fn negate_if(self, b: &mut Builder, condition: Value, x: &[Value]) -> Parts {
        let zero = self.constant(b, 0);
        let negated = self.op(b, Op::ISub, &zero, x);
        select(b, condition, &negated, x)
    }

    pub fn abs(self, b: &mut Builder, x: &[Value]) -> Parts {
        if self.is_native() {
            return single(b.op(Op::IAbs, x));
        }
        let negative = self.is_negative(b, x);
        self.negate_if(b, negative, x)
    }
}

/// Chooses between two values of any one type.
pub fn select(b: &mut Builder, condition: Value, if_true: &[Value], if_false: &[Value]) -> Parts {
    let parts = if_true.iter().zip(if_false);
    parts.map(|(&x, &y)| if x == y { x } else { b.typed(Op::Select, b.ty(x), &[condition, x, y]) }).collect()
}
