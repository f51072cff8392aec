//! Overflow, saturation, fixed point, funnel shifts and bit counts, at any width.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Op, Type, Value};

use super::bits::resize;
use super::int::{Int, select};
use super::{Parts, single};

/// A multiplication or division of fixed-point numbers.
#[derive(Clone, Copy, Debug)]
pub struct Fixed {
    pub divides: bool,
    pub signed: bool,
    pub saturates: bool,
}

impl Int {
    /// `IAdd`, `ISub` or `IMul`, and whether it overflowed.
    pub fn overflowing(
        self,
        b: &mut Builder,
        op: Op,
        signed: bool,
        x: &[Value],
        y: &[Value],
    ) -> (Parts, Value) {
        let result = self.op(b, op, x, y);
        let overflowed = match (op, signed) {
            (Op::IAdd, false) => self.compare(b, IntCond::Ult, &result, x),
            (Op::ISub, false) => self.compare(b, IntCond::Ult, x, y),
            (Op::IAdd | Op::ISub, true) => {
                let fell = self.compare(b, IntCond::Slt, &result, x);
                let should_fall =
                    self.compare_imm(b, if op == Op::IAdd { IntCond::Slt } else { IntCond::Sgt }, y, 0);
                b.op(Op::Xor, &[fell, should_fall])
            }
            _ if self.is_native() => {
                let high = self.op(b, if signed { Op::SMulHi } else { Op::UMulHi }, x, y);
                let fill = if signed {
                    self.op_imm(b, Op::AShr, &result, i64::from(self.0) - 1)
                } else {
                    self.constant(b, 0)
                };
                self.compare(b, IntCond::Ne, &high, &fill)
            }
            _ => {
                let double = Int(2 * self.0);
                let [x, y, narrow] = [x, y, &result].map(|value| self.resize(b, value, double, signed));
                let exact = double.op(b, Op::IMul, &x, &y);
                double.compare(b, IntCond::Ne, &exact, &narrow)
            }
        };
        (result, overflowed)
    }

    /// The IR's four saturating operations, for widths that it lacks.
    pub(super) fn saturating(self, b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Parts {
        let signed = matches!(op, Op::SAddSat | Op::SSubSat);
        let adds = matches!(op, Op::UAddSat | Op::SAddSat);
        let (result, overflowed) = self.overflowing(b, if adds { Op::IAdd } else { Op::ISub }, signed, x, y);
        let limit = if signed { self.signed_limit(b, x) } else { self.extreme(b, false, adds) };
        select(b, overflowed, &limit, &result)
    }

    pub fn saturating_shl(self, b: &mut Builder, signed: bool, x: &[Value], amount: &[Value]) -> Parts {
        let result = self.op(b, Op::Shl, x, amount);
        let restored = self.op(b, if signed { Op::AShr } else { Op::LShr }, &result, amount);
        let overflowed = self.compare(b, IntCond::Ne, &restored, x);
        let limit = if signed { self.signed_limit(b, x) } else { self.extreme(b, false, true) };
        select(b, overflowed, &limit, &result)
    }

    /// Operands and result have `scale` bits of fraction. It rounds down, as llc does.
    pub fn fixed_point(self, b: &mut Builder, fixed: Fixed, scale: i64, x: &[Value], y: &[Value]) -> Parts {
        let Fixed { divides, signed, saturates } = fixed;
        let double = Int(2 * self.0);
        let [x, y] = [x, y].map(|value| self.resize(b, value, double, signed));
        let mut exact = if divides {
            let dividend = double.op_imm(b, Op::Shl, &x, scale);
            if signed {
                double.floored_quotient(b, &dividend, &y)
            } else {
                double.op(b, Op::UDiv, &dividend, &y)
            }
        } else {
            let product = double.op(b, Op::IMul, &x, &y);
            double.op_imm(b, if signed { Op::AShr } else { Op::LShr }, &product, scale)
        };
        let bounds: &[(Op, bool)] =
            if signed { &[(Op::SMin, true), (Op::SMax, false)] } else { &[(Op::UMin, true)] };
        for &(op, greatest) in bounds.iter().filter(|_| saturates) {
            let bound = self.extreme(b, signed, greatest);
            let bound = self.resize(b, &bound, double, signed);
            exact = double.op(b, op, &exact, &bound);
        }
        double.resize(b, &exact, self, false)
    }

    fn floored_quotient(self, b: &mut Builder, x: &[Value], y: &[Value]) -> Parts {
        let quotient = self.op(b, Op::SDiv, x, y);
        let (taken, signs) = (self.op(b, Op::IMul, &quotient, y), self.op(b, Op::Xor, x, y));
        let conditions = [self.compare(b, IntCond::Ne, &taken, x), self.is_negative(b, &signs)];
        let was_raised = b.op(Op::And, &conditions);
        let step = Int(1).resize(b, &[was_raised], self, false);
        self.op(b, Op::ISub, &quotient, &step)
    }

    /// The extreme that has the sign of `x`.
    fn signed_limit(self, b: &mut Builder, x: &[Value]) -> Parts {
        let negative = self.is_negative(b, x);
        let (least, greatest) = (self.extreme(b, true, false), self.extreme(b, true, true));
        select(b, negative, &least, &greatest)
    }

    /// `llvm.fshl` or `llvm.fshr`.
    pub fn funnel(
        self,
        b: &mut Builder,
        left: bool,
        high: &[Value],
        low: &[Value],
        amount: &[Value],
    ) -> Parts {
        let width = i64::from(self.0);
        if self.0 == 1 {
            return single(if left { high[0] } else { low[0] });
        }
        if self.is_native() {
            let (mut high, mut low) = (high[0], low[0]);
            let mut amount = resize(b, amount[0], Type::B32, false);
            match b.func.as_constant(amount).map(|amount| amount as u32 % self.0) {
                Some(0) => return single(if left { high } else { low }),
                Some(constant) => amount = b.u32(if left { self.0 - constant } else { constant }),
                None if left && high == low => {
                    let zero = b.u32(0);
                    amount = b.op(Op::ISub, &[zero, amount]);
                }
                // Left by n is right by 1 and then by width - 1 - n.
                None if left => {
                    let one = b.u32(1);
                    (high, low) = (b.op_imm(Op::LShr, high, 1), b.op(Op::FunnelShr, &[high, low, one]));
                    amount = b.not(amount);
                }
                None => {}
            }
            return single(b.op(Op::FunnelShr, &[high, low, amount]));
        }
        let amount = if self.0.is_power_of_two() {
            self.op_imm(b, Op::And, amount, width - 1)
        } else {
            self.op_imm(b, Op::URem, amount, width)
        };
        let last = self.constant(b, width - 1);
        let rest = self.op(b, Op::ISub, &last, &amount);
        let ((own, along), (other, against)) =
            if left { ((high, Op::Shl), (low, Op::LShr)) } else { ((low, Op::LShr), (high, Op::Shl)) };
        let own = self.op(b, along, own, &amount);
        let entering = self.op_imm(b, against, other, 1);
        let entering = self.op(b, against, &entering, &rest);
        self.op(b, Op::Or, &own, &entering)
    }

    /// `Popcount`, `LeadingZeros` or `TrailingZeros`, as a `B32`. Zero has as many zeros as bits, if `of_zero`.
    pub fn count(self, b: &mut Builder, op: Op, x: &[Value], of_zero: bool) -> Value {
        let ty = self.part_type().max(Type::B8);
        let total = ty.bits() * x.len() as u32;
        let mut count = None;
        for (index, &limb) in x.iter().enumerate() {
            let limb = resize(b, limb, ty, false);
            let mut here = b.op(op, &[limb]);
            // A limb without ones counts -1, which stays the greatest number when bits are set in it.
            let passed = 64 * if op == Op::LeadingZeros { x.len() - 1 - index } else { index };
            if passed > 0 && op != Op::Popcount {
                here = b.op_imm(Op::Or, here, passed as u64);
            }
            let combine = if op == Op::Popcount { Op::IAdd } else { Op::UMin };
            count = Some(count.map_or(here, |earlier| b.op(combine, &[earlier, here])));
        }
        let mut count = count.unwrap_or_else(|| b.u32(0));
        if of_zero && op != Op::Popcount {
            count = b.op_imm(Op::UMin, count, if op == Op::LeadingZeros { total } else { self.0 }.into());
        }
        if op == Op::LeadingZeros && total > self.0 {
            count = b.op_imm(Op::ISub, count, (total - self.0).into());
        }
        count
    }

    /// `BitReverse` or `ByteSwap`.
    pub fn reverse(self, b: &mut Builder, op: Op, x: &[Value]) -> Parts {
        if self.0 == 1 {
            return single(x[0]);
        }
        let reversed: Parts = x.iter().rev().map(|&limb| b.op(op, &[limb])).collect();
        match Int(self.part_type().bits() * x.len() as u32) {
            whole if whole == self => reversed,
            whole => whole.op_imm(b, Op::LShr, &reversed, (whole.0 - self.0).into()),
        }
    }
}
