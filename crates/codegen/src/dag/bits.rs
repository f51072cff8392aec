//! What is known of each node's bits. It is computed when the node is made, from its operands alone.

use wavesmith_ir::op::SystemValue;
use wavesmith_ir::{Flags, Op, Type};

use super::{Dag, Kind, Node};

#[derive(Clone, Copy, Debug)]
pub(super) struct Known {
    /// The bits that may be set.
    possible: u64,
    /// How many of the highest bits are equal; at least 1.
    signs: u8,
}

/// All bits up to the highest one of `most`.
fn up_to(most: u128) -> u64 {
    u64::try_from(most).map_or(u64::MAX, |most| u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0))
}

/// All bits from number `zeros` on.
fn from_bit(zeros: u32) -> u64 {
    u64::MAX.checked_shl(zeros).unwrap_or(0)
}

impl Dag {
    /// The bits of `node` that may be set; also an upper bound on its unsigned value.
    pub fn possible_bits(&self, node: Node) -> u64 {
        self[node].known.possible
    }

    /// The width of the narrowest unsigned integer that is sure to hold `node`.
    pub fn unsigned_width(&self, node: Node) -> u32 {
        u64::BITS - self.possible_bits(node).leading_zeros()
    }

    /// The width of the narrowest signed integer that is sure to hold `node`.
    pub fn signed_width(&self, node: Node) -> u32 {
        self.ty(node).bits() + 1 - u32::from(self[node].known.signs)
    }

    pub fn is_non_negative(&self, node: Node) -> bool {
        self.possible_bits(node) & self.ty(node).sign_bit() == 0
    }

    /// The most lanes in a workgroup.
    pub fn max_workgroup_size(&self) -> u32 {
        let exact = self.attributes.workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        let limit = self.target.max_workgroup_size();
        exact.or(self.attributes.max_workgroup_size).unwrap_or(limit).max(1)
    }

    pub(super) fn compute_known(&self, kind: Kind, ty: Type, flags: Flags, args: &[Node]) -> Known {
        let (possible, width) = match kind {
            Kind::Const(bits) => (bits, 65 - (ty.signed(bits) ^ ty.signed(bits) >> 63).leading_zeros()),
            Kind::Op(op) if ty != Type::Bool => {
                (self.possible_result(op, ty, flags, args), self.signed_result_width(op, ty, args))
            }
            _ => (u64::MAX, ty.bits()),
        };
        let possible = possible & ty.mask();
        let width = width.min(65 - possible.leading_zeros()).min(ty.bits());
        Known { possible, signs: (ty.bits() + 1 - width) as u8 }
    }

    pub(super) fn possible_result(&self, op: Op, ty: Type, flags: Flags, args: &[Node]) -> u64 {
        let bits = |index: usize| self.possible_bits(args[index]);
        let wide = |index: usize| u128::from(bits(index));
        let zeros = |index: usize| bits(index).trailing_zeros();
        let amount = |index: usize| self.as_constant(args[index]).map(|amount| amount as u32 % ty.bits());
        let stays_positive =
            || flags.contains(Flags::NO_SIGNED_WRAP) && args.iter().all(|&it| self.is_non_negative(it));
        let positive = || if stays_positive() { !ty.sign_bit() } else { u64::MAX };
        match op {
            Op::And => bits(0) & bits(1),
            Op::Or | Op::Xor | Op::UMax | Op::SMin => bits(0) | bits(1),
            Op::Select => bits(1) | bits(2),
            Op::IAdd if bits(0) & bits(1) == 0 => bits(0) | bits(1),
            Op::IAdd => up_to(wide(0) + wide(1)) & from_bit(zeros(0).min(zeros(1))) & positive(),
            Op::ISub => from_bit(zeros(0).min(zeros(1))),
            Op::IMul | Op::UMul24 => up_to(wide(0) * wide(1)) & from_bit(zeros(0) + zeros(1)) & positive(),
            Op::UMulHi => up_to((wide(0) * wide(1)) >> ty.bits()),
            Op::Shl => amount(1).map_or(from_bit(zeros(0)), |amount| bits(0) << amount),
            Op::AShr if !self.is_non_negative(args[0]) => u64::MAX,
            Op::LShr | Op::AShr => amount(1).map_or(up_to(wide(0)), |amount| bits(0) >> amount),
            Op::UMin => up_to(wide(0).min(wide(1))),
            Op::SMax if args.iter().any(|&arg| self.is_non_negative(arg)) => {
                (bits(0) | bits(1)) & !ty.sign_bit()
            }
            Op::UBitField => match (amount(1), amount(2)) {
                (Some(offset), Some(width)) => bits(0) >> offset & !from_bit(width),
                (_, width) => !from_bit(width.unwrap_or(31)),
            },
            Op::SExt if self.is_non_negative(args[0]) => bits(0),
            Op::ZExt | Op::Trunc | Op::LoopOut | Op::ReadFirstLane => bits(0),
            Op::High => bits(0) >> ty.bits(),
            Op::Concat => bits(0) | bits(1) << (ty.bits() / 2),
            Op::Popcount => up_to(self.ty(args[0]).bits().into()),
            Op::MbcntLo => up_to(wide(1) + if self.target.is_wave64() { 32 } else { 31 }),
            Op::MbcntHi => up_to(wide(1) + 31),
            Op::System(value) => self.possible_system_value(value),
            _ => u64::MAX,
        }
    }

    fn possible_system_value(&self, value: SystemValue) -> u64 {
        let below = |count: u32| up_to(count.saturating_sub(1).into());
        let local_id = |axis: usize| {
            below(self.attributes.workgroup_size.map_or(self.max_workgroup_size(), |it| it[axis]))
        };
        let lanes = self.target.wave_size().lanes();
        match value {
            SystemValue::LocalIdX => local_id(0),
            SystemValue::LocalIdY => local_id(1),
            SystemValue::LocalIdZ => local_id(2),
            SystemValue::LaneId => below(lanes),
            SystemValue::WaveId => below(self.max_workgroup_size().div_ceil(lanes)),
            _ => u64::MAX,
        }
    }

    fn signed_result_width(&self, op: Op, ty: Type, args: &[Node]) -> u32 {
        let width = |index: usize| self.signed_width(args[index]);
        let amount = |index: usize| self.as_constant(args[index]).map(|amount| amount as u32 % ty.bits());
        match op {
            Op::SExt | Op::Trunc | Op::LoopOut => width(0),
            Op::And | Op::Or | Op::Xor | Op::SMin | Op::SMax => width(0).max(width(1)),
            Op::Select => width(1).max(width(2)),
            Op::IAdd | Op::ISub => width(0).max(width(1)) + 1,
            Op::IMul => width(0) + width(1),
            Op::AShr => width(0).saturating_sub(amount(1).unwrap_or(0)).max(1),
            Op::Shl => width(0) + amount(1).unwrap_or(ty.bits()),
            Op::SBitField => amount(2).unwrap_or(32).max(1),
            Op::Concat if ty == Type::B64 && self.matching_imm(args[1], Op::AShr) == Some((args[0], 31)) => {
                width(0)
            }
            _ => ty.bits(),
        }
    }
}
