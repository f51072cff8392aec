//! The initial values of global variables.

use wavesmith_ir::op::Space;
use wavesmith_ir::{AddressForm, GlobalId, Relocation, Symbol};

use super::Context;
use super::expression::{Constant, signed};
use crate::error::{Error, Result};
use crate::syntax::literal;
use crate::syntax::tokens::{Token, Tokens, unescape};
use crate::types::{AggregateId, Members, Scalar, Ty};

/// Writes a constant into the bytes of a global.
pub(super) struct Initializer<'i, 'a> {
    pub context: &'i mut Context<'a>,
    pub tokens: &'i mut Tokens<'a>,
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

    fn typed_value(&mut self, ty: Ty, position: u64) -> Result<()> {
        let at = self.tokens.offset();
        if self.context.types.parse(self.context.outline, self.tokens)? != ty {
            return Err(Error::invalid(
                at,
                format!("expected a constant of type `{}`", self.context.types.show(ty)),
            ));
        }
        self.value(ty, position)
    }

    /// `position` counts bits, because the elements of a vector need not fill whole bytes.
    pub fn value(&mut self, ty: Ty, position: u64) -> Result<()> {
        match (ty, self.tokens.word()) {
            (_, "zeroinitializer" | "undef" | "poison") => self.tokens.advance(),
            (Ty::Aggregate(id), "c") => self.string(id, position)?,
            (Ty::Aggregate(id), _) => self.aggregate(id, position)?,
            (Ty::Vector(length, element), word @ ("" | "splat")) => {
                let is_splat = word == "splat";
                self.tokens.eat_word("splat");
                self.tokens.expect(if is_splat { Token::OpenParen } else { Token::OpenAngle })?;
                let first = self.tokens.clone();
                for index in 0..u64::from(length) {
                    if is_splat {
                        *self.tokens = first.clone();
                    } else if index > 0 {
                        self.tokens.expect(Token::Comma)?;
                    }
                    self.typed_value(Ty::Scalar(element), position + index * u64::from(element.bits()))?;
                }
                self.tokens.expect(if is_splat { Token::CloseParen } else { Token::CloseAngle })?;
            }
            (Ty::Scalar(scalar), word) if scalar.is_pointer() || !matches!(word, "" | "true" | "false") => {
                self.expression(scalar, position)?;
            }
            (Ty::Scalar(scalar), _) => {
                let limbs = literal::scalar(self.tokens, scalar)?;
                self.write(position, limbs.iter().flat_map(|limb| limb.to_le_bytes()), scalar.bits().into());
            }
            (Ty::Vector(..), word) => {
                return Err(Error::unsupported(
                    self.tokens.offset(),
                    format!("a vector `{word}` in the value of a global"),
                ));
            }
            _ => return Err(self.tokens.expected("a constant")),
        }
        Ok(())
    }

    fn string(&mut self, id: AggregateId, position: u64) -> Result<()> {
        self.tokens.advance();
        let (at, text) = (self.tokens.offset(), self.tokens.text());
        self.tokens.expect(Token::String)?;
        let bytes = unescape(text);
        let length = bytes.len() as u64;
        if *self.context.types.members(id) != Members::Array(length, Ty::int(8)) {
            return Err(Error::invalid(at, format!("the string has the type `[{length} x i8]`")));
        }
        self.write(position, bytes.into_iter(), length * 8);
        Ok(())
    }

    fn aggregate(&mut self, id: AggregateId, position: u64) -> Result<()> {
        let (open, close) = self.context.types.members(id).brackets();
        open.iter().try_for_each(|&token| self.tokens.expect(token))?;
        let mut index = 0;
        while let Some(member) = self.context.types.member(id, index) {
            if index > 0 {
                self.tokens.expect(Token::Comma)?;
            }
            self.typed_value(member.ty, position + member.offset * 8)?;
            index += 1;
        }
        close.iter().try_for_each(|&token| self.tokens.expect(token))
    }

    fn expression(&mut self, ty: Scalar, position: u64) -> Result<()> {
        let at = self.tokens.offset();
        let Constant { base, origin, offset } = self.context.constant(self.tokens, ty)?;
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
