//! Conversions.

use wavesmith_ir::op::{IntCond, Space, SystemValue};
use wavesmith_ir::{Builder, Flags, Op, Type, Value};

use super::Translator;
use crate::error::Result;
use crate::lower::bits::{Bits, concat, half, without_gaps};
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, float, single, vector};
use crate::syntax::instruction::Term;
use crate::syntax::opcode::Cast;
use crate::types::{Scalar, Ty};

impl Translator<'_, '_> {
    pub(super) fn cast(&mut self, cast: Cast, flags: Flags, term: &Term, ty: Ty) -> Result<Operand> {
        let value = self.operand(term)?;
        self.convert(cast, flags, value, ty)
    }

    /// What `addrspacecast` does.
    pub fn cast_address_space(&mut self, value: Operand, ty: Ty) -> Result<Operand> {
        self.convert(Cast::AddressSpace, Flags::empty(), value, ty)
    }

    fn convert(&mut self, cast: Cast, flags: Flags, value: Operand, ty: Ty) -> Result<Operand> {
        let (from, to) = match (value.ty.element(), ty.element()) {
            (Some(from), Some(to)) if is_valid(cast, value.ty, from, ty, to) => (from, to),
            _ => {
                let [from, to] = [value.ty, ty].map(|ty| self.context.types.show(ty));
                return Err(self.invalid(format_args!("it cannot turn `{from}` into `{to}`")));
            }
        };
        if cast == Cast::Bits {
            return Ok(self.bitcast(value, ty));
        }
        let is_buffer = |pointer| matches!(pointer, Scalar::Resource | Scalar::BufferPtr);
        let are_alike =
            matches!((from, to), (Scalar::Ptr(_), Scalar::Ptr(_))) || is_buffer(from) && is_buffer(to);
        if cast == Cast::AddressSpace && !are_alike {
            return Err(self.unsupported_use(format_args!("from `{from}` to `{to}`")));
        }
        Ok(match ty {
            Ty::Scalar(_) => Operand { ty, parts: convert(&mut self.b, cast, flags, from, to, &value.parts) },
            _ => vector::map(&mut self.b, ty, &[value], &mut |b, args| {
                convert(b, cast, flags, from, to, &args[0])
            }),
        })
    }

    fn bitcast(&mut self, value: Operand, ty: Ty) -> Operand {
        if value.ty.parts() == ty.parts() && Bits::is_dense(value.ty) && Bits::is_dense(ty) {
            return Operand { ty, ..value };
        }
        let dense = without_gaps(&mut self.b, value.ty, &value.parts);
        Operand { ty, parts: Bits::of(value.ty, &dense).read(&mut self.b, 0, ty) }
    }

    /// Refuses to treat as plain bits a vector whose elements end within their last part, such as `<2 x i65>`.
    pub fn require_dense(&self, ty: Ty) -> Result<()> {
        if Bits::is_dense(ty) {
            return Ok(());
        }
        Err(self.unsupported_use(format_args!("of `{}`", self.context.types.show(ty))))
    }
}

fn is_valid(cast: Cast, from_type: Ty, from: Scalar, to_type: Ty, to: Scalar) -> bool {
    let elements_fit = match cast {
        Cast::Bits if from.is_pointer() || to.is_pointer() => {
            return from == to && from_type.length() == to_type.length();
        }
        Cast::Bits => return from_type.bits() == to_type.bits(),
        Cast::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Cast::Extend { .. } => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Cast::FloatTrunc => from.is_float() && to.is_float() && from.bits() > to.bits(),
        Cast::FloatExtend => from.is_float() && to.is_float() && from.bits() < to.bits(),
        Cast::FloatToInt { .. } => from.is_float() && to.is_int(),
        Cast::IntToFloat { .. } => from.is_int() && to.is_float(),
        Cast::PtrToInt => from.is_pointer() && to.is_int(),
        Cast::IntToPtr => from.is_int() && to.is_pointer(),
        Cast::AddressSpace => from.is_pointer() && to.is_pointer() && from != to,
    };
    elements_fit && from_type.with_element(to) == to_type
}

fn convert(b: &mut Builder, cast: Cast, flags: Flags, from: Scalar, to: Scalar, value: &[Value]) -> Parts {
    let (from_int, to_int) = (Int(from.bits()), Int(to.bits()));
    match (cast, from, to) {
        (Cast::Extend { signed }, ..) => from_int.resize(b, value, to_int, signed),
        (Cast::FloatTrunc | Cast::FloatExtend, ..) => single(float::convert(b, flags, from, to, value[0])),
        (Cast::FloatToInt { signed }, ..) => float::to_int(b, from, to_int, signed, value[0]),
        (Cast::IntToFloat { signed }, ..) => single(float::from_int(b, from_int, signed, to, value)),
        (Cast::AddressSpace, Scalar::Ptr(from), Scalar::Ptr(to)) => {
            single(change_space(b, from, to, value[0]))
        }
        (Cast::AddressSpace, Scalar::Resource, _) => [b.u32(0)].iter().chain(value).copied().collect(),
        (Cast::AddressSpace, ..) => Parts::from_slice(&value[1..]),
        (_, Scalar::Resource | Scalar::BufferPtr, _) | (_, _, Scalar::Resource | Scalar::BufferPtr) => {
            Bits::of(Ty::Scalar(from), value).read(b, 0, Ty::Scalar(to))
        }
        _ => from_int.resize(b, value, to_int, false),
    }
}

fn change_space(b: &mut Builder, from: Space, to: Space, address: Value) -> Value {
    use Space::*;
    match (from, to) {
        (Global | Constant, Global | Constant) => address,
        (Global | Constant | Flat, Constant32) => half(b, address, false),
        (Constant32, Global | Constant | Flat) => {
            let counter = b.typed(Op::System(SystemValue::ProgramCounter), Type::B64, &[]);
            let high = half(b, counter, true);
            concat(b, address, high)
        }
        (Flat, _) => b.typed(Op::FromFlat(to), to.address_type(), &[address]),
        (_, Flat) => b.op(Op::ToFlat(from), &[address]),
        // No object lies in both spaces, so only null has a counterpart.
        _ => {
            let null = |space: Space| if matches!(space, Lds | Private) { -1 } else { 0 };
            let is_null = Int(from.address_type().bits()).compare_imm(b, IntCond::Eq, &[address], null(from));
            let (null, other) =
                (b.constant(to.address_type(), null(to) as u64), b.func.undef(to.address_type()));
            b.select(is_null, null, other)
        }
    }
}
