//! Constant expressions outside a function, which must come down to what a loader can fill in.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Symbol, limits};

use super::Context;
use crate::error::{Error, Result, within};
use crate::syntax::literal;
use crate::syntax::tokens::{Token, Tokens};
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
    /// Reads a value of the type `ty`.
    pub(super) fn constant(&mut self, tokens: &mut Tokens<'a>, ty: Scalar) -> Result<Constant> {
        let (found, constant) = self.expression(tokens, Some(ty))?;
        if found != ty {
            return Err(Error::invalid(tokens.offset(), format!("expected a constant of type `{ty}`")));
        }
        Ok(constant)
    }

    /// Reads a type and a value, or an operation that needs no type before it, as an alias may have.
    pub(super) fn typed_constant(&mut self, tokens: &mut Tokens<'a>) -> Result<(Scalar, Constant)> {
        if matches!(tokens.word(), "addrspacecast" | "bitcast" | "getelementptr" | "inttoptr") {
            return self.expression(tokens, None);
        }
        let ty = self.scalar_type(tokens)?;
        Ok((ty, self.constant(tokens, ty)?))
    }

    fn scalar_type(&mut self, tokens: &mut Tokens<'a>) -> Result<Scalar> {
        let at = tokens.offset();
        match self.types.parse(self.outline, tokens)? {
            Ty::Scalar(scalar) if scalar.bits() <= 64 => Ok(scalar),
            ty => {
                Err(Error::unsupported(at, format!("an expression on `{}` in a global", self.types.show(ty))))
            }
        }
    }

    fn expression(&mut self, tokens: &mut Tokens<'a>, ty: Option<Scalar>) -> Result<(Scalar, Constant)> {
        let at = tokens.offset();
        self.constant_depth += 1;
        within(self.constant_depth, limits::MAX_NESTING, at, "the nesting of the constant")?;
        let (ty, mut constant) = match (tokens.word(), ty) {
            ("", Some(ty)) if tokens.peek() == Token::Global => {
                (ty, self.global(&tokens.name(Token::Global)?, Ty::Scalar(ty), at)?.0)
            }
            ("null" | "zeroinitializer" | "undef" | "poison", Some(ty)) => {
                tokens.advance();
                (ty, Constant::default())
            }
            ("" | "true" | "false", Some(ty)) => (ty, Constant::number(literal::scalar(tokens, ty)?[0])),
            _ => self.operation(tokens)?,
        };
        self.constant_depth -= 1;
        constant.offset &= u64::MAX >> 64u32.saturating_sub(ty.bits());
        Ok((ty, constant))
    }

    fn operation(&mut self, tokens: &mut Tokens<'a>) -> Result<(Scalar, Constant)> {
        let (at, word) = (tokens.offset(), tokens.take());
        let refusal = || Error::unsupported(at, format!("this `{word}` in the value of a global"));
        while matches!(tokens.word(), "nuw" | "nsw" | "nusw" | "exact" | "inbounds" | "inrange" | "nonnull") {
            if tokens.take() == "inrange" {
                tokens.skip_group()?;
            }
        }
        let read = match word {
            "getelementptr" => Self::element_address,
            "trunc" | "zext" | "sext" | "bitcast" | "addrspacecast" | "inttoptr" | "ptrtoint"
            | "ptrtoaddr" => Self::cast,
            "add" | "sub" | "mul" | "shl" | "lshr" | "ashr" | "and" | "or" | "xor" => Self::binary,
            _ => return Err(refusal()),
        };
        tokens.expect(Token::OpenParen)?;
        let result = read(self, tokens, word)?.ok_or_else(refusal)?;
        tokens.expect(Token::CloseParen).map(|()| result)
    }

    fn binary(&mut self, tokens: &mut Tokens<'a>, word: &str) -> Result<Option<(Scalar, Constant)>> {
        let (ty, a) = self.typed_constant(tokens)?;
        tokens.expect(Token::Comma)?;
        let (_, b) = self.typed_constant(tokens)?;
        let numbers = |combine: &dyn Fn(u64, u64) -> u64| {
            Some(Constant::number(combine(a.as_number()?, b.as_number()?)))
        };
        let result = match word {
            "add" => a.plus(b),
            "sub" => a.plus(b.negated()),
            "mul" => numbers(&u64::wrapping_mul),
            "shl" => numbers(&|a, b| a << (b % 64)),
            "lshr" => numbers(&|a, b| a >> (b % 64)),
            "ashr" => numbers(&|a, b| (signed(a, ty.bits()) >> (b % 64)) as u64),
            "and" => numbers(&|a, b| a & b),
            "or" => numbers(&|a, b| a | b),
            _ => numbers(&|a, b| a ^ b),
        };
        Ok(result.map(|result| (ty, result)))
    }

    fn cast(&mut self, tokens: &mut Tokens<'a>, word: &str) -> Result<Option<(Scalar, Constant)>> {
        let (from, value) = self.typed_constant(tokens)?;
        tokens.expect_word("to")?;
        let to = self.scalar_type(tokens)?;
        let result = match (word, value.as_number(), to) {
            _ if from.bits() == to.bits() => Some(value),
            ("addrspacecast", Some(0), Scalar::Ptr(Space::Lds | Space::Private)) => {
                Some(Constant::number(u64::MAX))
            }
            ("addrspacecast", ..) => None,
            ("sext", Some(number), _) => Some(Constant::number(signed(number, from.bits()) as u64)),
            (_, number, _) => (number.is_some() || to.bits() < from.bits()).then_some(value),
        };
        Ok(result.map(|result| (to, result)))
    }

    fn element_address(&mut self, tokens: &mut Tokens<'a>, _: &str) -> Result<Option<(Scalar, Constant)>> {
        let mut ty = self.types.parse(self.outline, tokens)?;
        tokens.expect(Token::Comma)?;
        let (pointer, mut address) = self.typed_constant(tokens)?;
        let mut is_first = true;
        while tokens.eat(Token::Comma) {
            tokens.eat_word("inrange");
            let (at, (index_type, index)) = (tokens.offset(), self.typed_constant(tokens)?);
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
