//! Integer division and remainder.
//!
//! A constant divisor becomes a multiplication (Granlund and Montgomery). Any other goes through a float
//! reciprocal that is pushed low by more than the hardware's error, so that estimates only ever fall short.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Type};

use crate::dag::{Dag, Node};

/// Up to this width of dividend, a single's error cannot carry a quotient over a whole number.
const FLOAT_DIVIDEND_BITS: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Quotient,
    Remainder,
}

/// `n / divisor` is `n * factor >> shift`.
#[derive(Clone, Copy)]
struct Magic {
    factor: u128,
    shift: u32,
}

impl Magic {
    /// The one with the least shift from `least_shift` on that is exact for every `n` up to `largest`.
    fn find(divisor: u64, largest: u64, least_shift: u32) -> Option<Magic> {
        (least_shift..u128::BITS).find_map(|shift| {
            let (power, divisor) = (1u128 << shift, u128::from(divisor));
            let factor = power.div_ceil(divisor);
            ((factor * divisor - power) * u128::from(largest) < power).then_some(Magic { factor, shift })
        })
    }
}

impl Dag {
    pub(super) fn divide(&mut self, op: Op, a: Node, b: Node) -> Node {
        let wanted = if matches!(op, Op::UDiv | Op::SDiv) { Wanted::Quotient } else { Wanted::Remainder };
        let signed =
            matches!(op, Op::SDiv | Op::SRem) && !(self.is_non_negative(a) && self.is_non_negative(b));
        let ty = self.ty(a);
        // At 32 bits, the least signed value divided by -1 would overflow.
        let fits =
            |node| if signed { self.signed_width(node) <= 32 } else { self.unsigned_width(node) <= 32 };
        let is_narrow = fits(a)
            && fits(b)
            && (!signed || self.signed_width(a) < 32 || self.as_constant(b).is_some_and(|it| it != u64::MAX));
        let width = if ty < Type::B64 || is_narrow { Type::B32 } else { Type::B64 };
        let [a, b] = [a, b].map(|operand| self.resize(operand, width, signed));
        let result = self.divide_at_width(wanted, signed, a, b);
        self.resize(result, ty, signed)
    }

    fn divide_at_width(&mut self, wanted: Wanted, signed: bool, a: Node, b: Node) -> Node {
        let ty = self.ty(a);
        let dividend_bits = if signed { self.signed_width(a) } else { self.unsigned_width(a) };
        let shifted_one = self.matching(b, Op::Shl).filter(|&[one, _]| self.as_constant(one) == Some(1));
        let quotient = match (self.as_constant(b), shifted_one) {
            (Some(0), _) => return self.constant(ty, 0),
            (Some(divisor), _) if signed => self.signed_by_constant(a, ty.signed(divisor)),
            (Some(divisor), _) => self.unsigned_by_constant(a, divisor),
            (_, Some([_, exponent])) if !signed && wanted == Wanted::Quotient => {
                self.op(Op::LShr, &[a, exponent])
            }
            (_, Some(_)) if !signed => {
                let mask = self.op_imm(Op::ISub, b, 1);
                return self.op(Op::And, &[a, mask]);
            }
            _ if ty == Type::B32 && dividend_bits <= FLOAT_DIVIDEND_BITS => self.small_quotient(a, b, signed),
            _ if signed => return self.divide_magnitudes(wanted, a, b),
            _ if ty == Type::B32 => return self.divide_dwords(wanted, a, b),
            _ => return self.divide_qwords(wanted, a, b),
        };
        if wanted == Wanted::Quotient { quotient } else { self.left_over(a, quotient, b) }
    }

    /// `a - quotient * b`
    fn left_over(&mut self, a: Node, quotient: Node, b: Node) -> Node {
        let taken = self.op(Op::IMul, &[quotient, b]);
        self.op(Op::ISub, &[a, taken])
    }

    fn unsigned_by_constant(&mut self, a: Node, divisor: u64) -> Node {
        let (ty, largest) = (self.ty(a), self.possible_bits(a));
        if divisor.is_power_of_two() {
            return self.op_imm(Op::LShr, a, divisor.ilog2().into());
        }
        let Some(magic) = Magic::find(divisor, largest, ty.bits()).filter(|_| largest / divisor > 1) else {
            let reaches = self.op_imm(Op::ICmp(IntCond::Uge), a, divisor);
            return self.resize(reaches, ty, false);
        };
        // A 24-bit multiply is four times as fast.
        let fits_dword =
            |it: &Magic| it.shift < 32 && it.factor < 1 << 24 && it.factor * u128::from(largest) < 1 << 32;
        if largest < 1 << 24
            && self.is_divergent(a)
            && let Some(small) = Magic::find(divisor, largest, 0).filter(fits_dword)
        {
            let product = self.op_imm(Op::IMul, a, small.factor as u64);
            return self.op_imm(Op::LShr, product, small.shift.into());
        }
        let shift = u64::from(magic.shift - ty.bits());
        if magic.factor <= ty.mask().into() {
            let high = self.op_imm(Op::UMulHi, a, magic.factor as u64);
            return self.op_imm(Op::LShr, high, shift);
        }
        if divisor.is_multiple_of(2) {
            let narrower = self.op_imm(Op::LShr, a, divisor.trailing_zeros().into());
            return self.unsigned_by_constant(narrower, divisor >> divisor.trailing_zeros());
        }
        // The factor has one bit too many, which adds `a`. Halving first keeps that sum from overflowing.
        let high = self.op_imm(Op::UMulHi, a, magic.factor as u64);
        let gap = self.op(Op::ISub, &[a, high]);
        let half_gap = self.op_imm(Op::LShr, gap, 1);
        let half_sum = self.op(Op::IAdd, &[half_gap, high]);
        self.op_imm(Op::LShr, half_sum, shift - 1)
    }

    fn signed_by_constant(&mut self, a: Node, divisor: i64) -> Node {
        let (ty, magnitude) = (self.ty(a), divisor.unsigned_abs());
        let sign = self.sign_mask(a);
        let quotient = match Magic::find(magnitude, ty.sign_bit(), ty.bits()) {
            Some(magic) if !magnitude.is_power_of_two() => {
                let mut high = self.op_imm(Op::SMulHi, a, magic.factor as u64);
                if magic.factor >= ty.sign_bit().into() {
                    high = self.op(Op::IAdd, &[high, a]);
                }
                let floor = self.op_imm(Op::AShr, high, (magic.shift - ty.bits()).into());
                self.op(Op::ISub, &[floor, sign])
            }
            _ => {
                let toward_zero = self.op_imm(Op::And, sign, magnitude - 1);
                let sum = self.op(Op::IAdd, &[a, toward_zero]);
                self.op_imm(Op::AShr, sum, magnitude.ilog2().into())
            }
        };
        let zero = self.constant(ty, 0);
        if divisor < 0 { self.op(Op::ISub, &[zero, quotient]) } else { quotient }
    }

    /// Half a unit more in the dividend keeps the exact quotient `1 / 2b` away from any whole number.
    fn small_quotient(&mut self, a: Node, b: Node, signed: bool) -> Node {
        let (to_float, to_integer) = if signed { (Op::SToF, Op::FToS) } else { (Op::UToF, Op::FToU) };
        let [a, b] = [a, b].map(|operand| self.typed(to_float, Type::B32, &[operand]));
        let mut half = self.float(Type::B32, 0.5);
        if signed {
            half = self.op(Op::CopySign, &[half, a]);
        }
        let (dividend, reciprocal) = (self.op(Op::FAdd, &[a, half]), self.op(Op::Rcp, &[b]));
        let quotient = self.fmul(dividend, reciprocal);
        self.typed(to_integer, Type::B32, &[quotient])
    }

    fn divide_magnitudes(&mut self, wanted: Wanted, a: Node, b: Node) -> Node {
        let [dividend, divisor] =
            [a, b].map(|it| if self.is_non_negative(it) { it } else { self.op(Op::IAbs, &[it]) });
        let magnitude = self.divide_at_width(wanted, false, dividend, divisor);
        let signs = match () {
            () if wanted == Wanted::Remainder || self.is_non_negative(b) => a,
            () => self.op(Op::Xor, &[a, b]),
        };
        let sign = self.sign_mask(signs);
        self.negate_by_mask(magnitude, sign)
    }

    /// After one Newton step in integers, the reciprocal is less than 2 below `2^32 / b`.
    fn divide_dwords(&mut self, wanted: Wanted, a: Node, b: Node) -> Node {
        let divisor = self.typed(Op::UToF, Type::B32, &[b]);
        let reciprocal = self.op(Op::Rcp, &[divisor]);
        let scaled = self.op_float(Op::FMul, reciprocal, 2f64.powi(32) * (1.0 - 2f64.powi(-21)));
        let estimate = self.typed(Op::FToU, Type::B32, &[scaled]);
        let zero = self.u32(0);
        let negated = self.op(Op::ISub, &[zero, b]);
        let error = self.op(Op::IMul, &[negated, estimate]);
        let correction = self.op(Op::UMulHi, &[estimate, error]);
        let inverse = self.op(Op::IAdd, &[estimate, correction]);
        let quotient = self.op(Op::UMulHi, &[a, inverse]);
        let remainder = self.left_over(a, quotient, b);
        self.make_up_shortfall(wanted, [quotient, remainder], b, 2)
    }

    /// A reciprocal of 40 bits gives the top of the quotient, and then the rest from what is left over.
    fn divide_qwords(&mut self, wanted: Wanted, a: Node, b: Node) -> Node {
        let divisor = self.typed(Op::UToF, Type::B64, &[b]);
        let estimate = self.op(Op::Rcp, &[divisor]);
        let reciprocal = self.refine_reciprocal(divisor, estimate, 1.0 - 2f64.powi(-40));
        let (mut quotient, mut remainder) = (self.constant(Type::B64, 0), a);
        for width in [Type::B64, Type::B32] {
            let dividend = self.typed(Op::UToF, Type::B64, &[remainder]);
            let part = self.fmul(dividend, reciprocal);
            let part = self.typed(Op::FToU, width, &[part]);
            let part = self.resize(part, Type::B64, false);
            quotient = self.op(Op::IAdd, &[part, quotient]);
            remainder = self.left_over(remainder, part, b);
        }
        self.make_up_shortfall(wanted, [quotient, remainder], b, 1)
    }

    /// Corrects a quotient that is at most `steps` too small.
    fn make_up_shortfall(
        &mut self,
        wanted: Wanted,
        [mut quotient, mut remainder]: [Node; 2],
        b: Node,
        steps: u32,
    ) -> Node {
        for _ in 0..steps {
            let is_short = self.icmp(IntCond::Uge, remainder, b);
            let next = self.op_imm(Op::IAdd, quotient, 1);
            quotient = self.select(is_short, next, quotient);
            // If nothing more can be taken, the difference wraps round and is the larger.
            let reduced = self.op(Op::ISub, &[remainder, b]);
            remainder = if self.ty(b) == Type::B32 {
                self.op(Op::UMin, &[remainder, reduced])
            } else {
                self.select(is_short, reduced, remainder)
            };
        }
        if wanted == Wanted::Quotient { quotient } else { remainder }
    }
}
