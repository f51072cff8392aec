//! Integer arithmetic on fully specified operands.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Flags, Op};

use super::{MAX_OPERANDS, Pure};
use crate::Scalar;

impl Pure<'_> {
    /// `None` if it is not an integer operation.
    pub(super) fn integer(&self, [a, b, c, _]: [u64; MAX_OPERANDS]) -> Option<Scalar> {
        let (ty, width) = (self.ty, self.ty.bits());
        let (x, y) = (ty.signed(a), ty.signed(b));
        let (wide_x, wide_y) = (i128::from(x), i128::from(y));
        let largest = i128::from(ty.mask() >> 1);
        let clamp = |exact: i128| exact.clamp(-largest - 1, largest) as u64;
        let none_if_all = |count: u32, all: u32| if count == all { u64::MAX } else { count.into() };
        let bits = match self.op {
            Op::IAdd | Op::PtrAdd => {
                return Some(self.wrapped(u128::from(a) + u128::from(b), wide_x + wide_y));
            }
            Op::ISub => return Some(self.wrapped(u128::from(a).wrapping_sub(b.into()), wide_x - wide_y)),
            Op::IMul => return Some(self.wrapped(u128::from(a) * u128::from(b), wide_x * wide_y)),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                return Some(self.divided(a, b).unwrap_or(self.any()));
            }
            Op::Shl | Op::LShr | Op::AShr => return Some(self.shifted(a, b)),
            Op::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
            Op::SMulHi => ((wide_x * wide_y) >> width) as u64,
            Op::FunnelShr => ((u128::from(a) << width | u128::from(b)) >> (c % u64::from(width))) as u64,
            Op::UMin => a.min(b),
            Op::UMax => a.max(b),
            Op::SMin => x.min(y) as u64,
            Op::SMax => x.max(y) as u64,
            Op::IAbs => x.unsigned_abs(),
            Op::UAddSat => a.saturating_add(b).min(ty.mask()),
            Op::USubSat => a.saturating_sub(b),
            Op::SAddSat => clamp(wide_x + wide_y),
            Op::SSubSat => clamp(wide_x - wide_y),
            Op::Popcount => a.count_ones().into(),
            Op::LeadingZeros => none_if_all(a.leading_zeros() - (64 - width), width),
            Op::TrailingZeros => none_if_all(a.trailing_zeros(), 64),
            Op::LeadingSigns => none_if_all(((x ^ x >> 63) as u32).leading_zeros(), 32),
            Op::BitReverse => a.reverse_bits() >> (64 - width),
            Op::ByteSwap => a.swap_bytes() >> (64 - width),
            Op::UBitField => a >> (b % 32) & ((1 << (c % 32)) - 1),
            Op::SBitField if c % 32 == 0 => 0,
            Op::SBitField => (x >> (b % 32) << (64 - c % 32) >> (64 - c % 32)) as u64,
            Op::ICmp(cond) => compare(cond, a.cmp(&b), x.cmp(&y)).into(),
            Op::UMul24 => (a & 0xff_ffff) * (b & 0xff_ffff),
            Op::UMulHi24 => ((a & 0xff_ffff) * (b & 0xff_ffff)) >> 32,
            Op::SMul24 => ((x << 40 >> 40) * (y << 40 >> 40)) as u64,
            Op::SMulHi24 => (((x << 40 >> 40) * (y << 40 >> 40)) >> 32) as u64,
            _ => return None,
        };
        Some(Scalar::exact(bits & self.result.mask()))
    }

    /// Cuts a result to the type, given its true value for unsigned and for signed operands.
    fn wrapped(&self, unsigned: u128, signed: i128) -> Scalar {
        let bits = unsigned as u64 & self.ty.mask();
        let broken = self.flags.contains(Flags::NO_UNSIGNED_WRAP) && unsigned != bits.into()
            || self.flags.contains(Flags::NO_SIGNED_WRAP) && signed != self.ty.signed(bits).into();
        if broken { self.any() } else { Scalar::exact(bits) }
    }

    fn divided(&self, a: u64, b: u64) -> Option<Scalar> {
        let ty = self.ty;
        let (quotient, remainder) = if matches!(self.op, Op::UDiv | Op::URem) {
            (a.checked_div(b)?, a % b)
        } else if a == ty.sign_bit() && b == ty.mask() {
            return None;
        } else {
            (ty.signed(a).checked_div(ty.signed(b))? as u64, (ty.signed(a) % ty.signed(b)) as u64)
        };
        let bits = if matches!(self.op, Op::UDiv | Op::SDiv) { quotient } else { remainder };
        (remainder == 0 || !self.flags.contains(Flags::EXACT)).then_some(Scalar::exact(bits & ty.mask()))
    }

    fn shifted(&self, value: u64, amount: u64) -> Scalar {
        let (width, signed) = (u64::from(self.ty.bits()), self.ty.signed(value));
        if width < 32 && amount >= width {
            return self.any();
        }
        let amount = amount % width;
        match self.op {
            Op::Shl => self.wrapped(u128::from(value) << amount, i128::from(signed) << amount),
            _ if self.flags.contains(Flags::EXACT) && value >> amount << amount != value => self.any(),
            Op::LShr => Scalar::exact(value >> amount),
            _ => Scalar::exact((signed >> amount) as u64 & self.ty.mask()),
        }
    }
}

fn compare(cond: IntCond, unsigned: std::cmp::Ordering, signed: std::cmp::Ordering) -> bool {
    match cond {
        IntCond::Eq => unsigned.is_eq(),
        IntCond::Ne => unsigned.is_ne(),
        IntCond::Ult => unsigned.is_lt(),
        IntCond::Ule => unsigned.is_le(),
        IntCond::Ugt => unsigned.is_gt(),
        IntCond::Uge => unsigned.is_ge(),
        IntCond::Slt => signed.is_lt(),
        IntCond::Sle => signed.is_le(),
        IntCond::Sgt => signed.is_gt(),
        IntCond::Sge => signed.is_ge(),
    }
}
