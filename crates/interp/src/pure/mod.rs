//! Operations that depend only on one lane's operands.

mod division_steps;
mod float;
pub(crate) mod format;
mod integer;
mod narrow;
mod packed;

use wavesmith_ir::op::AtomicOp;
use wavesmith_ir::{Attributes, Denormals, Flags, Op, Type};

pub(crate) use division_steps::div_scale;
use format::Format;

use crate::{Scalar, Tolerance};

/// The most operands of an operation here.
pub(crate) const MAX_OPERANDS: usize = 4;

/// An operation with everything but its operands' values.
#[derive(Clone, Copy)]
pub(crate) struct Pure<'a> {
    pub op: Op,
    pub flags: Flags,
    pub attributes: &'a Attributes,
    /// Of the first operand.
    pub ty: Type,
    pub result: Type,
}

/// The result of an arithmetic operation, in the float modes of `attributes`.
///
/// An operation that needs a lane, a launch or memory, or has several results, gives any value.
pub fn evaluate(
    op: Op,
    flags: Flags,
    attributes: &Attributes,
    arg_types: &[Type],
    result: Type,
    args: &[Scalar],
) -> Scalar {
    match arg_types.first() {
        Some(&ty) if args.len() <= MAX_OPERANDS => Pure { op, flags, attributes, ty, result }.apply(args),
        _ => Scalar::any(result),
    }
}

impl<'a> Pure<'a> {
    /// `op` from `ty` to `ty`, without flags.
    pub fn plain(op: Op, attributes: &'a Attributes, ty: Type) -> Pure<'a> {
        Pure { op, flags: Flags::empty(), attributes, ty, result: ty }
    }

    pub fn apply(&self, args: &[Scalar]) -> Scalar {
        if let Some(result) = self.move_bits(args) {
            return result;
        }
        let mut bits = [0; MAX_OPERANDS];
        let mut is_plain = true;
        for (to, arg) in bits.iter_mut().zip(args) {
            *to = arg.bits;
            is_plain &= arg.unspecified == 0 && arg.tolerance == Tolerance::None;
        }
        if is_plain {
            return self.on_bits(bits);
        }
        let may_fuse = self.flags.contains(Flags::CONTRACT) && matches!(self.op, Op::FAdd | Op::FSub);
        if may_fuse && args.iter().any(|arg| arg.tolerance == Tolerance::Fusable) {
            return self.any();
        }
        self.on_each_choice(args, bits, 0)
    }

    fn any(&self) -> Scalar {
        Scalar::any(self.result)
    }

    /// Whether inputs or outputs are flushed.
    fn flushes(&self, ty: Type) -> bool {
        self.attributes.denormals(ty) != Denormals::Preserve
    }

    fn on_bits(&self, args: [u64; MAX_OPERANDS]) -> Scalar {
        match self.integer(args) {
            Some(result) => result,
            None => self
                .float(args)
                .or_else(|| self.packed_bits(args))
                .or_else(|| self.narrow_floats(args))
                .unwrap_or(self.any()),
        }
    }

    /// Tries all that the operands from `index` on may be, if each is a NaN or lacks at most one bit.
    fn on_each_choice(&self, args: &[Scalar], mut bits: [u64; MAX_OPERANDS], index: usize) -> Scalar {
        let Some(arg) = args.get(index) else { return self.on_bits(bits) };
        let format = Format::of(self.ty);
        let choices = if arg.unspecified == 0 {
            return self.on_each_choice(args, bits, index + 1);
        } else if arg.unspecified.is_power_of_two() {
            [arg.bits, arg.bits ^ arg.unspecified]
        } else if arg.tolerance == Tolerance::Nan && self.ignores_nan_payload(index) {
            [arg.bits, arg.bits ^ arg.unspecified & format.quiet_bit() | 1]
        } else if matches!(arg.tolerance, Tolerance::Ulps(_)) {
            // No bound is kept, but the likely bits are: the optimiser's tests compare those.
            return Scalar { bits: self.on_bits(bits).bits, ..self.any() };
        } else {
            return self.any();
        };
        let [first, second] = choices.map(|choice| {
            bits[index] = choice;
            self.on_each_choice(args, bits, index + 1)
        });
        first.either(second)
    }

    fn ignores_nan_payload(&self, index: usize) -> bool {
        let rule = self.op.shape().map(|shape| shape.args[index]);
        rule == Some(wavesmith_ir::op::TypeRule::F) || matches!(self.op, Op::FMulLegacy | Op::FmaLegacy)
    }

    /// Operations through which unspecified bits can be followed one by one.
    fn move_bits(&self, args: &[Scalar]) -> Option<Scalar> {
        let (a, ty, mask) = (args[0], self.ty, self.result.mask());
        let ones = |value: Scalar| value.bits & !value.unspecified;
        let zeros = |value: Scalar| !value.bits & !value.unspecified;
        let loose = || a.unspecified | args[1].unspecified;
        let moved = match self.op {
            Op::And => Scalar::partial(a.bits & args[1].bits, loose() & !zeros(a) & !zeros(args[1])),
            Op::Or if self.flags.contains(Flags::EXACT) && !zeros(a) & !zeros(args[1]) != 0 => self.any(),
            Op::Or => Scalar::partial(a.bits | args[1].bits, loose() & !ones(a) & !ones(args[1])),
            Op::Xor => Scalar::partial(a.bits ^ args[1].bits, loose()),
            Op::Select => a.known().map_or(args[1].either(args[2]), |holds| args[2 - holds as usize]),
            Op::ZExt => a.field(0, ty),
            Op::SExt => a.rearranged(|bits| ty.signed(bits) as u64 & mask),
            Op::Trunc => a.field(0, self.result),
            Op::High => a.field(self.result.bits(), self.result),
            Op::Concat => a.joined(args[1], ty.bits()),
            Op::Shl | Op::LShr | Op::AShr if a.unspecified != 0 && self.flags.is_empty() => {
                let amount =
                    args[1].known().filter(|&amount| ty >= Type::B32 || amount < ty.bits().into())?;
                a.rearranged(|bits| self.on_bits([bits, amount, 0, 0]).bits)
            }
            Op::UBitField | Op::SBitField if a.unspecified != 0 => {
                let (offset, width) = args[1].known().zip(args[2].known())?;
                a.rearranged(|bits| self.on_bits([bits, offset, width, 0]).bits)
            }
            Op::FNeg => return Some(self.with_sign(a, Scalar::partial(!a.bits, a.unspecified))),
            Op::FAbs => return Some(self.with_sign(a, Scalar::exact(0))),
            Op::CopySign => return Some(self.with_sign(a, args[1])),
            Op::Packed(packed) => self.on_halves(packed.scalar(), args),
            _ => return None,
        };
        Some(moved)
    }

    fn with_sign(&self, value: Scalar, sign: Scalar) -> Scalar {
        let (bit, format) = (self.ty.sign_bit(), Format::of(self.ty));
        let may_be =
            |flag, holds: bool| self.flags.contains(flag) && (holds || value.unspecified & !bit != 0);
        if may_be(Flags::NO_NANS, format.is_nan(value.bits))
            || may_be(Flags::NO_INFS, format.magnitude(value.bits) == format.infinity())
        {
            return self.any();
        }
        let mut signed = Scalar {
            bits: value.bits & !bit | sign.bits & bit,
            unspecified: value.unspecified & !bit | sign.unspecified & bit,
            tolerance: value.tolerance,
        };
        let is_zero = |value: Scalar| format.magnitude(value.bits & !value.unspecified) == 0;
        if self.flags.contains(Flags::NO_SIGNED_ZEROS)
            && (is_zero(value) || self.op == Op::CopySign && is_zero(sign))
        {
            signed.unspecified |= bit;
        }
        if matches!(value.tolerance, Tolerance::Ulps(_) | Tolerance::Absolute(_)) {
            let keeps_error = self.op != Op::CopySign || sign.unspecified & bit == 0;
            return if keeps_error { Scalar { unspecified: self.ty.mask(), ..signed } } else { self.any() };
        }
        signed
    }

    fn on_halves(&self, op: Op, args: &[Scalar]) -> Scalar {
        let on_half = Pure { op, ty: Type::B16, result: Type::B16, ..*self };
        let [low, high] = [0, 16].map(|offset| {
            let mut halves = [Scalar::exact(0); 3];
            halves.iter_mut().zip(args).for_each(|(half, arg)| *half = arg.field(offset, Type::B16));
            if op.is_shift() {
                halves[1] = halves[1].rearranged(|amount| amount & 15);
            }
            on_half.apply(&halves[..args.len()])
        });
        low.joined(high, 16)
    }
}

/// What an atomic operation leaves in memory.
pub(crate) fn update(
    op: AtomicOp,
    attributes: &Attributes,
    ty: Type,
    old: Scalar,
    operands: &[Scalar],
) -> Scalar {
    use wavesmith_ir::op::Packed;
    let operand = operands[0];
    let through = |op| Pure::plain(op, attributes, ty).apply(&[old, operand]);
    let on_known = |new: fn(u64, u64) -> u64| match (old.known(), operand.known()) {
        (Some(old), Some(operand)) => Scalar::exact(new(old, operand)),
        _ => Scalar::any(ty),
    };
    match op {
        AtomicOp::Swap => operand,
        AtomicOp::CompareSwap => match (old.known(), operand.known()) {
            (Some(found), Some(expected)) if found == expected => operands[1],
            (Some(_), Some(_)) => old,
            _ => old.either(operands[1]),
        },
        AtomicOp::Add => through(Op::IAdd),
        AtomicOp::Sub => through(Op::ISub),
        AtomicOp::And => through(Op::And),
        AtomicOp::Nand => {
            Pure::plain(Op::Xor, attributes, ty).apply(&[through(Op::And), Scalar::exact(ty.mask())])
        }
        AtomicOp::Or => through(Op::Or),
        AtomicOp::Xor => through(Op::Xor),
        AtomicOp::SMin => through(Op::SMin),
        AtomicOp::SMax => through(Op::SMax),
        AtomicOp::UMin => through(Op::UMin),
        AtomicOp::UMax => through(Op::UMax),
        AtomicOp::IncWrap => on_known(|old, limit| if old >= limit { 0 } else { old + 1 }),
        AtomicOp::DecWrap => on_known(|old, limit| if old == 0 || old > limit { limit } else { old - 1 }),
        AtomicOp::SubIfAbove => on_known(|old, operand| old.checked_sub(operand).unwrap_or(old)),
        AtomicOp::SubSat => through(Op::USubSat),
        AtomicOp::FAdd => through(Op::FAdd),
        AtomicOp::FSub => through(Op::FSub),
        AtomicOp::FMin => through(Op::FMin),
        AtomicOp::FMax => through(Op::FMax),
        AtomicOp::FMinimum => through(Op::FMinimum),
        AtomicOp::FMaximum => through(Op::FMaximum),
        AtomicOp::PackedFAdd => through(Op::Packed(Packed::FAdd)),
        AtomicOp::PackedFSub => through(Op::Packed(Packed::FSub)),
        AtomicOp::PackedFMin => through(Op::Packed(Packed::FMin)),
        AtomicOp::PackedFMax => through(Op::Packed(Packed::FMax)),
        AtomicOp::PackedBfloatAdd => {
            let sum = |shift: u32| {
                let [old, operand] = [old.known()?, operands[0].known()?]
                    .map(|it| Scalar::exact((it >> shift & 0xffff) << 16));
                let bits = Pure::plain(Op::FAdd, attributes, ty).apply(&[old, operand]).known()?;
                Some((bits + 0x7fff + (bits >> 16 & 1)) >> 16 << shift)
            };
            sum(0).zip(sum(16)).map_or(Scalar::any(ty), |(low, high)| Scalar::exact(low | high))
        }
        AtomicOp::OrderedAdd => on_known(|old, operand| match old as u32 == operand as u32 {
            true => (old >> 32).wrapping_add(operand >> 32) << 32 | old.wrapping_add(1) & 0xfff,
            false => old,
        }),
    }
}
