//! Takes values apart and puts them together, without changing their bits.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Flags, Op, Type, Value};

use super::Parts;
use crate::types::{Ty, container};

pub fn is_undef(b: &Builder, value: Value) -> bool {
    value == b.func.undef(b.ty(value))
}

/// Truncates or extends to any type, `Bool` included. Constants stay constants.
pub fn resize(b: &mut Builder, value: Value, to: Type, signed: bool) -> Value {
    let from = b.ty(value);
    if from == to {
        value
    } else if let Some(bits) = b.func.as_constant(value) {
        b.constant(to, if signed { from.signed(bits) as u64 } else { bits })
    } else if to == Type::Bool {
        let (lowest, zero) = (b.op_imm(Op::And, value, 1), b.constant(from, 0));
        b.icmp(IntCond::Ne, lowest, zero)
    } else {
        b.resize(value, to, signed)
    }
}

/// Clears all but the lowest `bits` bits.
pub fn mask(b: &mut Builder, value: Value, bits: u32) -> Value {
    let ty = b.ty(value);
    if bits >= ty.bits() {
        return value;
    }
    let mask = (1 << bits) - 1;
    match b.func.as_constant(value) {
        Some(constant) => b.constant(ty, constant & mask),
        None => b.op_imm(Op::And, value, mask),
    }
}

/// Copies bit `bits - 1` into all above it.
pub fn sign_extend(b: &mut Builder, value: Value, bits: u32) -> Value {
    let ty = b.ty(value);
    if bits >= ty.bits() {
        return value;
    }
    if let Some(constant) = b.func.as_constant(value) {
        return b.constant(ty, ((constant << (64 - bits)) as i64 >> (64 - bits)) as u64);
    }
    let spare = u64::from(ty.bits() - bits);
    let raised = b.op_imm(Op::Shl, value, spare);
    b.op_imm(Op::AShr, raised, spare)
}

/// The lower or upper half of a value of at least 16 bits.
pub fn half(b: &mut Builder, value: Value, upper: bool) -> Value {
    let ty = container(b.ty(value).bits() / 2);
    if let Some(bits) = b.func.as_constant(value) {
        return b.constant(ty, if upper { bits >> ty.bits() } else { bits });
    }
    match b.func.producer(value) {
        Some(inst) if matches!(b.func[inst].op, Op::Concat) => b.func.args(inst)[usize::from(upper)],
        _ if is_undef(b, value) => b.func.undef(ty),
        _ => b.typed(if upper { Op::High } else { Op::Trunc }, ty, &[value]),
    }
}

pub fn concat(b: &mut Builder, low: Value, high: Value) -> Value {
    let half_bits = b.ty(low).bits();
    let ty = container(half_bits * 2);
    let bits = |value| if is_undef(b, value) { Some(0) } else { b.func.as_constant(value) };
    match (bits(low), bits(high)) {
        _ if is_undef(b, low) && is_undef(b, high) => b.func.undef(ty),
        (Some(low), Some(high)) => b.constant(ty, low | high << half_bits),
        _ => b.typed(Op::Concat, ty, &[low, high]),
    }
}

/// The parts of a scalar or vector, moved down so that each element starts where the one before it ends.
pub fn without_gaps(b: &mut Builder, ty: Ty, parts: &[Value]) -> Parts {
    if Bits::is_dense(ty) {
        return Parts::from_slice(parts);
    }
    let width = ty.bits() as usize / ty.length();
    let mut limbs = Parts::from_elem(b.constant(Type::B64, 0), ty.bits().div_ceil(64) as usize);
    for (index, element) in parts.chunks(width.div_ceil(64)).enumerate() {
        let (first, skipped) = (index * width / 64, (index * width % 64) as u64);
        for (position, &part) in (first..).zip(element) {
            for (position, op, amount) in
                [(position, Op::Shl, skipped), (position + 1, Op::LShr, 64 - skipped)]
            {
                if let Some(limb) = limbs.get_mut(position).filter(|_| amount < 64) {
                    let piece = b.op_imm(op, part, amount);
                    *limb = b.op(Op::Or, &[*limb, piece]);
                }
            }
        }
    }
    limbs
}

/// A string of bits, held `stride` to a value, the lowest first. Zeros follow its end.
#[derive(Clone, Copy)]
pub struct Bits<'v> {
    pub parts: &'v [Value],
    pub stride: u32,
}

impl<'v> Bits<'v> {
    /// Whether the parts of this scalar or vector follow one another with no gap.
    pub fn is_dense(ty: Ty) -> bool {
        ty.length() == 1 || ty.element().is_some_and(|element| element.bits() % element.part_bits() == 0)
    }

    /// The bits of a scalar or vector whose parts have no gaps.
    pub fn of(ty: Ty, parts: &'v [Value]) -> Bits<'v> {
        Bits { parts, stride: ty.parts().1 }
    }

    /// Reads a scalar or vector from the bit at `offset` on.
    pub fn read(self, b: &mut Builder, offset: u32, ty: Ty) -> Parts {
        if Bits::is_dense(ty) {
            return self.split(b, offset, ty.bits(), ty.parts().1);
        }
        let width = ty.bits() / ty.length() as u32;
        (0..ty.length() as u32).flat_map(|index| self.split(b, offset + index * width, width, 64)).collect()
    }

    /// Cuts `length` bits, from `offset` on, into values of `stride` bits each.
    pub fn split(self, b: &mut Builder, offset: u32, length: u32, stride: u32) -> Parts {
        let pieces = (0..length).step_by(stride as usize).map(|start| {
            let piece = self.field(b, offset + start, stride.min(length - start));
            resize(b, piece, container(stride), false)
        });
        pieces.collect()
    }

    /// Up to 64 bits, in their container.
    fn field(self, b: &mut Builder, offset: u32, width: u32) -> Value {
        let ty = container(width);
        let (first, skipped) = ((offset / self.stride) as usize, offset % self.stride);
        let Some(&part) = self.parts.get(first) else { return b.constant(ty, 0) };
        if skipped == 0 && width == self.stride {
            return part;
        }
        if skipped + width <= self.stride {
            return field_of(b, part, skipped, width);
        }
        if width == ty.bits() && width > 8 {
            let low = self.field(b, offset, width / 2);
            let high = self.field(b, offset + width / 2, width / 2);
            return concat(b, low, high);
        }
        let taken = self.stride - skipped;
        let [low, high] = [(offset, taken), (offset + taken, width - taken)].map(|(offset, width)| {
            let piece = self.field(b, offset, width);
            resize(b, piece, ty, false)
        });
        if let (Some(low), Some(high)) = (b.func.as_constant(low), b.func.as_constant(high)) {
            return b.constant(ty, low | high << taken);
        }
        let high = b.op_imm(Op::Shl, high, taken.into());
        b.flagged(Op::Or, Flags::EXACT, &[low, high])
    }
}

fn field_of(b: &mut Builder, mut value: Value, mut offset: u32, width: u32) -> Value {
    loop {
        let half_bits = b.ty(value).bits() / 2;
        let upper = offset >= half_bits;
        if half_bits < 8 || (!upper && offset + width > half_bits) {
            break;
        }
        value = half(b, value, upper);
        offset %= half_bits;
    }
    if offset > 0 {
        value = match b.func.as_constant(value) {
            Some(bits) => b.constant(b.ty(value), bits >> offset),
            None => b.op_imm(Op::LShr, value, offset.into()),
        };
    }
    let narrowed = resize(b, value, container(width), false);
    mask(b, narrowed, width)
}
