//! Constant expressions outside a function, which must come down to what a loader can fill in.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Op, Symbol, limits};

use super::Context;
use crate::error::{Error, Result, within};
use crate::syntax::instruction::{Compound, Operation, Term, TermKind};
use crate::syntax::opcode::{Cast, Opcode};
use crate::types::{Scalar, Ty};

/// The address of `base`, less that of `origin`, plus `offset`, in the width of its type.
#[derive(Clone, Copy, Default)]
pub struct Constant {
    pub base: Option<Symbol>,
    pub origin: Option<Symbol>,
    pub offset: u64,
}

impl Constant {
    pub(super) fn number(offset: u64) -> Constant {
        Constant { offset, ..Constant::default() }
    }

    fn as_number(self) -> Option<u64> {
        (self.base.is_none() && self.origin.is_none()).then_some(self.offset)
    }

    fn negated(self) -> Constant {
        Constant { base: self.origin, origin: self.base, offset: self.offset.wrapping_neg() }
    }

    fn plus(mut self, mut other: Constant) -> Option<Constant> {
        if self.base == other.origin {
            (self.base, other.origin) = (None, None);
        }
        if self.origin == other.base {
            (self.origin, other.base) = (None, None);
        }
        Some(Constant {
            base: only(self.base, other.base)?,
            origin: only(self.origin, other.origin)?,
            offset: self.offset.wrapping_add(other.offset),
        })
    }
}

/// Whichever there is, unless there are both.
fn only(a: Option<Symbol>, b: Option<Symbol>) -> Option<Option<Symbol>> {
    (a.is_none() || b.is_none()).then_some(a.or(b))
}

/// The value of the low `bits` bits, of which there are 1 to 64.
pub(super) fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

impl<'a> Context<'a> {
    /// The value of a term of the type `ty`.
    pub(super) fn constant(&mut self, term: &Term, ty: Scalar) -> Result<Constant> {
        let mismatch = || Error::invalid(term.at, format!("expected a constant of type `{ty}`"));
        self.constant_depth += 1;
        within(self.constant_depth, limits::MAX_NESTING, term.at, "the nesting of the constant")?;
        let mut constant = match &term.kind {
            &TermKind::Global(symbol) => self.global(symbol, Ty::Scalar(ty), term.at)?.0,
            TermKind::Zero | TermKind::Undefined => Constant::default(),
            &TermKind::Bits(bits) => Constant::number(bits),
            TermKind::Compound(compound) if let Compound::Expression(operation) = &**compound => {
                let (found, constant) = self.operation(operation, term.at)?;
                Some(constant).filter(|_| found == ty).ok_or_else(mismatch)?
            }
            _ => return Err(mismatch()),
        };
        self.constant_depth -= 1;
        constant.offset &= u64::MAX >> 64u32.saturating_sub(ty.bits());
        Ok(constant)
    }

    pub fn typed_constant(&mut self, term: &Term) -> Result<(Scalar, Constant)> {
        let ty = self.scalar_type(term.ty, term.at)?;
        Ok((ty, self.constant(term, ty)?))
    }

    fn scalar_type(&self, ty: Ty, at: u32) -> Result<Scalar> {
        match ty {
            Ty::Scalar(scalar) if scalar.bits() <= 64 => Ok(scalar),
            _ => {
                Err(Error::unsupported(at, format!("an expression on `{}` in a global", self.types.show(ty))))
            }
        }
    }

    fn operation(&mut self, operation: &Operation, at: u32) -> Result<(Scalar, Constant)> {
        let terms = &operation.operands[..];
        let result = match operation.opcode {
            Opcode::ElementPointer => self.element_address(operation.ty, terms)?,
            Opcode::Integer(op) => self.binary(op, terms)?,
            Opcode::Cast(
                Cast::FloatTrunc | Cast::FloatExtend | Cast::FloatToInt { .. } | Cast::IntToFloat { .. },
            ) => None,
            Opcode::Cast(cast) => self.cast(cast, &terms[0], self.scalar_type(operation.ty, at)?)?,
            _ => None,
        };
        result.ok_or_else(|| {
            Error::unsupported(at, format!("this `{}` in the value of a global", operation.keyword))
        })
    }

    fn binary(&mut self, op: Op, terms: &[Term]) -> Result<Option<(Scalar, Constant)>> {
        let ((ty, a), (_, b)) = (self.typed_constant(&terms[0])?, self.typed_constant(&terms[1])?);
        let numbers = |combine: &dyn Fn(u64, u64) -> u64| {
            Some(Constant::number(combine(a.as_number()?, b.as_number()?)))
        };
        let result = match op {
            Op::IAdd => a.plus(b),
            Op::ISub => a.plus(b.negated()),
            Op::IMul => numbers(&u64::wrapping_mul),
            Op::Shl => numbers(&|a, b| a << (b % 64)),
            Op::LShr => numbers(&|a, b| a >> (b % 64)),
            Op::AShr => numbers(&|a, b| (signed(a, ty.bits()) >> (b % 64)) as u64),
            Op::And => numbers(&|a, b| a & b),
            Op::Or => numbers(&|a, b| a | b),
            Op::Xor => numbers(&|a, b| a ^ b),
            _ => None,
        };
        Ok(result.map(|result| (ty, result)))
    }

    fn cast(&mut self, cast: Cast, term: &Term, to: Scalar) -> Result<Option<(Scalar, Constant)>> {
        let (from, value) = self.typed_constant(term)?;
        let result = match (cast, value.as_number(), to) {
            (Cast::AddressSpace, ..) if [from, to].iter().any(|it| matches!(it, Scalar::Inert(_))) => None,
            _ if from.bits() == to.bits() => Some(value),
            (Cast::AddressSpace, Some(0), Scalar::Ptr(Space::Lds | Space::Private)) => {
                Some(Constant::number(u64::MAX))
            }
            (Cast::AddressSpace, ..) => None,
            (Cast::Extend { signed: true }, Some(number), _) => {
                Some(Constant::number(signed(number, from.bits()) as u64))
            }
            (_, number, _) => (number.is_some() || to.bits() < from.bits()).then_some(value),
        };
        Ok(result.map(|result| (to, result)))
    }

    fn element_address(&mut self, mut ty: Ty, terms: &[Term]) -> Result<Option<(Scalar, Constant)>> {
        let (pointer, mut address) = self.typed_constant(&terms[0])?;
        let mut is_first = true;
        for term in &terms[1..] {
            let (at, (index_type, index)) = (term.at, self.typed_constant(term)?);
            let Some(index) = index.as_number() else { return Ok(None) };
            let index = signed(index, index_type.bits());
            let step = if is_first { Some(self.types.stride(ty)) } else { self.types.step(ty, Some(index)) };
            let step = step.ok_or_else(|| Error::invalid(at, "the index does not fit the type"))?;
            address.offset = address.offset.wrapping_add(step.bytes(index));
            (ty, is_first) = (step.ty, false);
        }
        Ok(Some((pointer, address)))
    }
}
