//! Target-independent integer intrinsics, on scalars and vectors of any width.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Flags, Op};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::int::Int;
use crate::lower::int_intrinsics::Fixed;
use crate::lower::{Operand, Parts, vector};
use crate::types::{Scalar, Ty};

#[derive(Clone, Copy, Debug)]
pub enum Integer {
    Binary(Op),
    Abs,
    Count(Op),
    Reverse(Op),
    Funnel {
        left: bool,
    },
    SaturatingShl {
        signed: bool,
    },
    Overflowing {
        op: Op,
        signed: bool,
    },
    Fixed(Fixed),
    /// -1, 0 or 1, given the condition for "less".
    Compare(IntCond),
    Reduce(Op),
}

impl Integer {
    pub fn from_name(name: &str) -> Option<Integer> {
        use Integer::*;
        let signed = name.starts_with('s');
        Some(match name {
            "umin" => Binary(Op::UMin),
            "umax" => Binary(Op::UMax),
            "smin" => Binary(Op::SMin),
            "smax" => Binary(Op::SMax),
            "uadd.sat" => Binary(Op::UAddSat),
            "sadd.sat" => Binary(Op::SAddSat),
            "usub.sat" => Binary(Op::USubSat),
            "ssub.sat" => Binary(Op::SSubSat),
            "abs" => Abs,
            "ctpop" => Count(Op::Popcount),
            "ctlz" => Count(Op::LeadingZeros),
            "cttz" => Count(Op::TrailingZeros),
            "bitreverse" => Reverse(Op::BitReverse),
            "bswap" => Reverse(Op::ByteSwap),
            "fshl" | "fshr" => Funnel { left: name == "fshl" },
            "sshl.sat" | "ushl.sat" => SaturatingShl { signed },
            _ if let "smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix" =
                name.strip_suffix(".sat").unwrap_or(name) =>
            {
                Integer::Fixed(self::Fixed {
                    divides: name.contains("div"),
                    signed,
                    saturates: name.ends_with(".sat"),
                })
            }
            "scmp" => Compare(IntCond::Slt),
            "ucmp" => Compare(IntCond::Ult),
            "sadd.with.overflow" | "uadd.with.overflow" => Overflowing { op: Op::IAdd, signed },
            "ssub.with.overflow" | "usub.with.overflow" => Overflowing { op: Op::ISub, signed },
            "smul.with.overflow" | "umul.with.overflow" => Overflowing { op: Op::IMul, signed },
            _ => Reduce(match name.strip_prefix("vector.reduce.")? {
                "add" => Op::IAdd,
                "mul" => Op::IMul,
                "and" => Op::And,
                "or" => Op::Or,
                "xor" => Op::Xor,
                "umin" => Op::UMin,
                "umax" => Op::UMax,
                "smin" => Op::SMin,
                "smax" => Op::SMax,
                _ => return None,
            }),
        })
    }

    /// How many integers of one type it takes, and whether a constant follows them.
    fn arguments(self) -> (usize, bool) {
        match self {
            Integer::Abs | Integer::Count(Op::LeadingZeros | Op::TrailingZeros) => (1, true),
            Integer::Count(_) | Integer::Reverse(_) | Integer::Reduce(_) => (1, false),
            Integer::Funnel { .. } => (3, false),
            Integer::Fixed(_) => (2, true),
            _ => (2, false),
        }
    }
}

impl Translator<'_, '_> {
    pub(super) fn integer_intrinsic(&mut self, integer: Integer, call: &Call) -> Result<Parts> {
        let (count, has_constant) = integer.arguments();
        if call.args.len() != count + usize::from(has_constant) {
            return Err(self.wrong_count());
        }
        let (args, ty) = (&call.args[..count], call.args[0].ty);
        args.iter().try_for_each(|arg| self.require_type(arg.ty, ty))?;
        let constant = if has_constant { self.immediate(&call.args[count])? } else { 0 };
        let element = self.element(ty, Scalar::is_int)?;
        let int = Int(element.bits());
        let compute: &mut dyn FnMut(&mut Builder, &[Parts]) -> Parts = match integer {
            Integer::Overflowing { op, signed } => return self.overflowing(op, signed, int, call),
            Integer::Compare(less) => return self.three_way_compare(less, int, call),
            Integer::Reduce(op) => {
                self.require_type(call.result, Ty::Scalar(element))?;
                return Ok(self.reduce_vector(op, Flags::empty(), element, &args[0]).parts);
            }
            Integer::Binary(op) => {
                self.require_type(call.result, ty)?;
                return Ok(vector::apply(&mut self.b, op, Flags::empty(), element, args).parts);
            }
            Integer::Reverse(Op::ByteSwap) if !int.0.is_multiple_of(16) => return Err(self.wrong_type(ty)),
            Integer::Reverse(op) => &mut move |b, x| int.reverse(b, op, &x[0]),
            Integer::Abs => &mut |b, x| int.abs(b, &x[0]),
            Integer::Funnel { left } => &mut move |b, x| int.funnel(b, left, &x[0], &x[1], &x[2]),
            Integer::SaturatingShl { signed } => &mut move |b, x| int.saturating_shl(b, signed, &x[0], &x[1]),
            Integer::Fixed(fixed) if constant.saturating_add(fixed.signed.into()) > int.0.into() => {
                return Err(self.invalid("the scale is too large for the type"));
            }
            Integer::Fixed(fixed) => {
                &mut move |b, x| int.fixed_point(b, fixed, constant as i64, &x[0], &x[1])
            }
            Integer::Count(op) => &mut move |b, x| {
                let count = int.count(b, op, &x[0], constant == 0);
                Int(32).resize(b, &[count], int, false)
            },
        };
        self.require_type(call.result, ty)?;
        Ok(vector::map(&mut self.b, ty, args, compute).parts)
    }

    fn overflowing(&mut self, op: Op, signed: bool, int: Int, call: &Call) -> Result<Parts> {
        let ty = call.args[0].ty;
        let pair = self.pair_type(ty, ty.with_element(Scalar::Int(1)))?;
        self.require_type(call.result, pair)?;
        let mut overflows = Parts::new();
        let mut result = vector::map(&mut self.b, ty, &call.args, &mut |b, x| {
            let (value, overflowed) = int.overflowing(b, op, signed, &x[0], &x[1]);
            overflows.push(overflowed);
            value
        });
        result.parts.extend(overflows);
        Ok(result.parts)
    }

    fn three_way_compare(&mut self, less: IntCond, int: Int, call: &Call) -> Result<Parts> {
        let element = self.element(call.result, |element| element.is_int() && element.bits() > 1)?;
        self.require_type(call.result, call.args[0].ty.with_element(element))?;
        let result = Int(element.bits());
        let compare = &mut |b: &mut Builder, x: &[Parts]| {
            let [above, below] = [less.swapped(), less].map(|cond| {
                let holds = int.compare(b, cond, &x[0], &x[1]);
                Int(1).resize(b, &[holds], result, false)
            });
            result.op(b, Op::ISub, &above, &below)
        };
        Ok(vector::map(&mut self.b, call.result, &call.args, compare).parts)
    }

    /// Combines the elements in any order: halves of the vector while they are whole parts, then one by one.
    pub(super) fn reduce_vector(
        &mut self,
        op: Op,
        flags: Flags,
        element: Scalar,
        vector: &Operand,
    ) -> Operand {
        let mut vector = vector.clone();
        while vector.parts.len().is_multiple_of(2) && vector.ty.length().is_multiple_of(2) {
            let ty = Ty::Vector(vector.ty.length() as u16 / 2, element);
            let (lower, upper) = vector.parts.split_at(vector.parts.len() / 2);
            let halves = [lower, upper].map(|parts| Operand { ty, parts: parts.into() });
            vector = vector::apply(&mut self.b, op, flags, element, &halves);
        }
        let first = Operand { ty: Ty::Scalar(element), parts: vector.element(&mut self.b, 0) };
        self.fold_elements(op, flags, element, first, &vector, 1)
    }

    /// Combines `initial` with the elements from `start` on, in order.
    pub(super) fn fold_elements(
        &mut self,
        op: Op,
        flags: Flags,
        element: Scalar,
        initial: Operand,
        vector: &Operand,
        start: usize,
    ) -> Operand {
        (start..vector.ty.length()).fold(initial, |so_far, index| {
            let next = Operand { ty: so_far.ty, parts: vector.element(&mut self.b, index) };
            vector::apply(&mut self.b, op, flags, element, &[so_far, next])
        })
    }
}
