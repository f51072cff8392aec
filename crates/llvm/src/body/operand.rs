//! Operands: names, literals and constant expressions.

use wavesmith_ir::{Op, Symbol, Type};

use super::Translator;
use crate::error::Result;
use crate::lower::bits::is_undef;
use crate::lower::{Operand, Parts, single};
use crate::syntax::instruction::{Compound, Term, TermKind};
use crate::types::{Scalar, Ty, container};

impl Translator<'_, '_> {
    #[inline]
    pub(super) fn operand(&mut self, term: &Term) -> Result<Operand> {
        let parts = match (&term.kind, term.ty) {
            (&TermKind::Local(local), ty) => self.used_local(local, ty, term.at)?,
            (&TermKind::Bits(bits), Ty::Scalar(scalar)) => single(self.b.constant(scalar.part_type(), bits)),
            _ => self.constant(term)?,
        };
        Ok(Operand { ty: term.ty, parts })
    }

    /// As `operand`, for one that must have the type `ty`.
    #[inline]
    pub(super) fn operand_of_type(&mut self, term: &Term, ty: Ty) -> Result<Operand> {
        self.require_type(term.ty, ty)?;
        self.operand(term)
    }

    fn constant(&mut self, term: &Term) -> Result<Parts> {
        let ty = term.ty;
        match &term.kind {
            TermKind::Undefined => self.undefined(ty),
            TermKind::Zero => self.zeros(ty),
            &TermKind::Global(symbol) => self.global_address(symbol, ty, term.at),
            // As llvm-as folds it. Packing would leave unused constants, and renumber the others.
            TermKind::Compound(compound) if ty.is_packed() && is_all_zeros(compound, ty) => self.zeros(ty),
            TermKind::Compound(compound) => self.compound(compound, ty),
            TermKind::Local(_) | TermKind::Bits(_) => Err(self.wrong_type(ty)),
        }
    }

    fn zeros(&mut self, ty: Ty) -> Result<Parts> {
        Ok(self.part_types(ty)?.iter().map(|&part| self.b.constant(part, 0)).collect())
    }

    fn compound(&mut self, compound: &Compound, ty: Ty) -> Result<Parts> {
        let mut parts = Parts::new();
        match compound {
            Compound::Expression(operation) => {
                let outer = std::mem::replace(&mut self.keyword, operation.keyword);
                let value = self.expression(operation)?;
                self.require_type(value.ty, ty)?;
                self.keyword = outer;
                return self.check_size().map(|()| value.parts);
            }
            Compound::Limbs(limbs) => {
                parts.extend(limbs.iter().map(|&limb| self.b.constant(Type::B64, limb)))
            }
            Compound::Data(bytes) => {
                self.context.types.leaves(ty, self.at)?;
                let part = container(self.member_type(ty, 0).bits());
                for element in bytes.chunks((part.bits() as usize).div_ceil(8)) {
                    let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                    parts.push(self.b.constant(part, bits));
                }
            }
            Compound::Splat(element) => {
                parts =
                    self.operand_of_type(element, self.member_type(ty, 0))?.parts.repeat(ty.length()).into();
            }
            Compound::List(terms) => {
                if let Ty::Aggregate(_) = ty {
                    self.context.types.leaves(ty, self.at)?;
                }
                for (index, term) in terms.iter().enumerate() {
                    parts.extend_from_slice(&self.operand_of_type(term, self.member_type(ty, index))?.parts);
                }
            }
        }
        Ok(if let Ty::Vector(..) = ty { Operand::pack(&mut self.b, ty, parts).parts } else { parts })
    }

    fn member_type(&self, ty: Ty, index: usize) -> Ty {
        self.context
            .types
            .step(ty, Some(index as i64))
            .map_or(ty.element().map_or(Ty::Void, Ty::Scalar), |step| step.ty)
    }

    /// An integer that does not fill its container must have zeros above it, so it gets zeros throughout.
    pub fn undefined(&mut self, ty: Ty) -> Result<Parts> {
        let mut parts = Parts::new();
        for (leaf, _) in self.context.types.leaves(ty, self.at)? {
            let is_full =
                leaf.element().is_some_and(|element| element.bits() % element.part_type().bits() == 0);
            for part in self.part_types(leaf)? {
                parts.push(if is_full { self.b.func.undef(part) } else { self.b.constant(part, 0) });
            }
        }
        Ok(parts)
    }

    pub(super) fn freeze(&mut self, term: &Term) -> Result<Operand> {
        let mut value = self.operand(term)?;
        for part in &mut value.parts {
            if is_undef(&self.b, *part) {
                *part = self.b.constant(self.b.ty(*part), 0);
            }
        }
        Ok(value)
    }

    fn global_address(&mut self, symbol: usize, ty: Ty, at: u32) -> Result<Parts> {
        let (place, space) = self.context.global(symbol, ty, at)?;
        let start = place.base.map(|symbol| {
            let op = match symbol {
                Symbol::Global(id) => Op::GlobalAddr(id),
                Symbol::Function(id) => Op::FunctionAddr(id),
            };
            self.b.typed(op, space.address_type(), &[])
        });
        let address = match start {
            Some(start) if place.offset == 0 => start,
            Some(start) => self.b.op_imm(Op::IAdd, start, place.offset),
            None => self.b.constant(space.address_type(), place.offset),
        };
        let is_flat = ty != Ty::Scalar(Scalar::Ptr(space));
        Ok(single(if is_flat { self.b.op(Op::ToFlat(space), &[address]) } else { address }))
    }
}

fn is_all_zeros(vector: &Compound, ty: Ty) -> bool {
    let is_zero = |term: &Term| term.bits() == Some(0) && ty.element().map(Ty::Scalar) == Some(term.ty);
    match vector {
        Compound::Splat(element) => is_zero(element),
        Compound::List(elements) => elements.iter().all(is_zero),
        _ => false,
    }
}
