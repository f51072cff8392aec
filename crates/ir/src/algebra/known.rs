//! What is known of the bits of a result, from what is known of its operands.

use super::ValueGraph;
use crate::op::SystemValue;
use crate::{Attributes, Flags, Op, Type};

/// The bits that a number up to `most` may have.
fn up_to(most: impl Into<u128>) -> u64 {
    u64::try_from(most.into()).map_or(u64::MAX, |most| u64::MAX.unbounded_shr(most.leading_zeros()))
}

/// The bits that a multiple of `2^log2` may have.
pub fn multiples_of_power(log2: u32) -> u64 {
    u64::MAX.unbounded_shl(log2)
}

/// The amount of a shift, if it is constant and the result is specified.
fn amount<G: ValueGraph>(g: &G, ty: Type, value: G::Value) -> Option<u32> {
    let amount = g.as_constant(value)? as u32;
    (ty >= Type::B32 || amount < ty.bits()).then_some(amount % ty.bits())
}

/// The bits that may be set in the result of `op`. A caller that may still drop `flags` passes none.
#[inline]
pub fn possible_bits<G: ValueGraph>(g: &G, op: Op, ty: Type, flags: Flags, args: &[G::Value]) -> u64 {
    use Op::*;
    let bits = |index: usize| g.possible_bits(args[index]);
    let wide = |index: usize| u128::from(bits(index));
    let zeros = |index: usize| bits(index).trailing_zeros();
    let amount = |index: usize| amount(g, ty, args[index]);
    let divisor = || g.as_constant(args[1]).filter(|&divisor| divisor != 0);
    let stays_positive =
        || flags.contains(Flags::NO_SIGNED_WRAP) && args.iter().all(|&it| g.is_non_negative(it));
    let positive = || if stays_positive() { !ty.sign_bit() } else { u64::MAX };
    let aligned = || multiples_of_power(zeros(0).min(zeros(1)));
    let possible = match op {
        And => bits(0) & bits(1),
        SMax if args.iter().any(|&arg| g.is_non_negative(arg)) => (bits(0) | bits(1)) & !ty.sign_bit(),
        Or | Xor | UMax | SMin | SMax => bits(0) | bits(1),
        UMin => up_to(bits(0).min(bits(1))) & (bits(0) | bits(1)),
        Select => bits(1) | bits(2),
        IAdd | PtrAdd if bits(0) & bits(1) == 0 => bits(0) | bits(1),
        IAdd | PtrAdd => up_to(wide(0) + wide(1)) & aligned() & positive(),
        ISub => aligned(),
        IMul | UMul24 => up_to(wide(0) * wide(1)) & multiples_of_power(zeros(0) + zeros(1)) & positive(),
        UMulHi => up_to((wide(0) * wide(1)) >> ty.bits()),
        UDiv if let Some(divisor) = divisor() => up_to(bits(0) / divisor),
        URem if let Some(divisor) = divisor() => up_to(divisor - 1),
        AShr if !g.is_non_negative(args[0]) => u64::MAX,
        Shl if let Some(amount) = amount(1) => bits(0) << amount,
        LShr | AShr if let Some(amount) = amount(1) => bits(0) >> amount,
        Shl if ty >= Type::B32 => multiples_of_power(zeros(0)),
        LShr | AShr if ty >= Type::B32 => up_to(bits(0)),
        UBitField => {
            amount(1).map_or(u64::MAX, |offset| bits(0) >> offset)
                & !multiples_of_power(amount(2).unwrap_or(31))
        }
        ZExt | Trunc | LoopOut | ReadFirstLane => bits(0),
        SExt => g.ty(args[0]).signed(bits(0)) as u64,
        High => bits(0) >> ty.bits(),
        Concat => bits(0) | bits(1) << (ty.bits() / 2),
        Popcount => up_to(g.ty(args[0]).bits()),
        MbcntLo if g.attributes().wave_size != Some(32) => up_to(wide(1) + 32),
        MbcntLo | MbcntHi => up_to(wide(1) + 31),
        System(value) => possible_system_value(value, g.attributes()),
        _ => u64::MAX,
    };
    possible & ty.mask()
}

fn possible_system_value(value: SystemValue, attributes: &Attributes) -> u64 {
    let below = |count: u32| up_to(count.saturating_sub(1));
    let lanes = attributes.workgroup_lanes();
    let local_id = |axis: usize| below(attributes.workgroup_size.map_or(lanes, |size| size[axis]));
    match value {
        SystemValue::LocalIdX => local_id(0),
        SystemValue::LocalIdY => local_id(1),
        SystemValue::LocalIdZ => local_id(2),
        SystemValue::LaneId => below(attributes.wave_size.unwrap_or(64)),
        SystemValue::WaveId => below(lanes.div_ceil(attributes.wave_size.unwrap_or(32))),
        SystemValue::KernargPtr => multiples_of_power(4),
        SystemValue::HiddenArgPtr | SystemValue::DispatchPtr => multiples_of_power(3),
        _ => u64::MAX,
    }
}

/// The width of the narrowest signed integer that is sure to hold the result of `op`, with these possible bits.
#[inline]
pub fn signed_width<G: ValueGraph>(g: &G, op: Op, ty: Type, args: &[G::Value], possible: u64) -> u32 {
    use Op::*;
    let width = |index: usize| g.signed_width(args[index]);
    let amount = |index: usize| amount(g, ty, args[index]);
    let by_signs = match op {
        SExt | Trunc | LoopOut => width(0),
        And | Or | Xor | SMin | SMax => width(0).max(width(1)),
        Select => width(1).max(width(2)),
        IAdd | ISub => width(0).max(width(1)) + 1,
        IMul => width(0) + width(1),
        AShr => width(0).saturating_sub(amount(1).unwrap_or(0)).max(1),
        Shl => width(0) + amount(1).unwrap_or(ty.bits()),
        SBitField => amount(2).unwrap_or(32).max(1),
        Concat if ty == Type::B64 && g.matching_imm(args[1], AShr) == Some((args[0], 31)) => width(0),
        _ => ty.bits(),
    };
    by_signs.min(65 - possible.leading_zeros()).min(ty.bits())
}
