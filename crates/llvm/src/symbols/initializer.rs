//! The initial values of global variables.

use wavesmith_ir::op::Space;
use wavesmith_ir::{AddressForm, GlobalId, Relocation, Symbol};

use super::Context;
use super::expression::{Constant, signed};
use crate::error::{Error, Result};
use crate::syntax::instruction::{Compound, Term, TermKind};
use crate::types::{Scalar, Ty};

/// Writes a constant into the bytes of a global.
pub(super) struct Initializer<'i, 'a> {
    pub context: &'i mut Context<'a>,
    pub id: GlobalId,
}

impl Initializer<'_, '_> {
    /// Sets `bits` bits, which are still zero, from the bit at `position` on.
    fn write(&mut self, position: u64, bytes: impl Iterator<Item = u8>, bits: u64) {
        let init = &mut self.context.output.module.globals[self.id].init;
        let end = (position + bits).div_ceil(8) as usize;
        init.resize(init.len().max(end), 0);
        let mut carry = 0;
        for (target, byte) in init[(position / 8) as usize..end].iter_mut().zip(bytes.chain([0])) {
            let shifted = u16::from(byte) << (position % 8) | carry;
            *target |= shifted as u8;
            carry = shifted >> 8;
        }
    }

    fn typed_value(&mut self, term: &Term, ty: Ty, position: u64) -> Result<()> {
        if term.ty != ty {
            let message = format!("expected a constant of type `{}`", self.context.types.show(ty));
            return Err(Error::invalid(term.at, message));
        }
        self.value(term, position)
    }

    /// `position` counts bits, because the elements of a vector need not fill whole bytes.
    pub fn value(&mut self, term: &Term, position: u64) -> Result<()> {
        match (&term.kind, term.ty) {
            (TermKind::Zero | TermKind::Undefined, _) => {}
            (TermKind::Bits(bits), ty) => {
                self.write(position, bits.to_le_bytes().into_iter(), ty.bits().into())
            }
            (TermKind::Compound(compound), _) => return self.compound(compound, term, position),
            (_, Ty::Scalar(scalar)) => return self.expression(term, scalar, position),
            _ => return Err(Error::invalid(term.at, "expected a constant")),
        }
        Ok(())
    }

    fn compound(&mut self, compound: &Compound, term: &Term, position: u64) -> Result<()> {
        match (compound, term.ty) {
            (Compound::Limbs(limbs), ty) => {
                self.write(position, limbs.iter().flat_map(|limb| limb.to_le_bytes()), ty.bits().into());
            }
            (Compound::Data(bytes), _) => self.write(position, bytes.iter().copied(), bytes.len() as u64 * 8),
            (Compound::Splat(_) | Compound::List(_), Ty::Vector(length, element)) => {
                for (index, term) in (0..u64::from(length)).zip(term.children().iter().cycle()) {
                    self.typed_value(
                        term,
                        Ty::Scalar(element),
                        position + index * u64::from(element.bits()),
                    )?;
                }
            }
            (Compound::List(terms), Ty::Aggregate(id)) => {
                for (index, term) in (0..).zip(terms) {
                    let Some(member) = self.context.types.member(id, index) else { break };
                    self.typed_value(term, member.ty, position + member.offset * 8)?;
                }
            }
            (_, Ty::Scalar(scalar)) => self.expression(term, scalar, position)?,
            (Compound::Expression(operation), Ty::Vector(..)) => {
                let construct = format!("a vector `{}` in the value of a global", operation.keyword);
                return Err(Error::unsupported(term.at, construct));
            }
            _ => return Err(Error::invalid(term.at, "expected a constant")),
        }
        Ok(())
    }

    fn expression(&mut self, term: &Term, ty: Scalar, position: u64) -> Result<()> {
        let at = term.at;
        let Constant { base, origin, offset } = self.context.constant(term, ty)?;
        let (own, place) = (Symbol::Global(self.id), position / 8);
        let refuse = |what| Err(Error::unsupported(at, format!("{what} in the value of a global")));
        let (target, form, addend) = match (base, origin, ty.bits()) {
            (None, None, bits) => {
                self.write(position, offset.to_le_bytes().into_iter(), bits.min(64).into());
                return Ok(());
            }
            (Some(target), ..) if self.context.space(target) == Space::Lds => {
                return refuse("an LDS address");
            }
            (Some(target), None, 64) => (target, AddressForm::Absolute, offset),
            (Some(target), Some(origin), bits @ (32 | 64)) if origin == own => {
                let form = if bits == 32 { AddressForm::Distance32 } else { AddressForm::Distance64 };
                (target, form, (signed(offset, bits) as u64).wrapping_add(place))
            }
            (_, Some(origin), _) if origin != own => return refuse("a distance from another global"),
            _ => return refuse("a part of an address"),
        };
        self.context.output.module.globals[self.id].relocations.push(Relocation {
            offset: place,
            target,
            addend: addend as i64,
            form,
        });
        Ok(())
    }
}
