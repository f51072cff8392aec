//! Operands: names, literals and constant expressions.

use wavesmith_ir::{Op, Symbol, limits};

use super::Translator;
use super::opcode::Opcode;
use crate::error::{Error, Result, within};
use crate::lower::bits::is_undef;
use crate::lower::{Operand, Parts, single};
use crate::syntax::literal;
use crate::syntax::tokens::{Token, unescape};
use crate::types::{AggregateId, Members, Scalar, Ty};

impl Translator<'_, '_> {
    /// Reads a type and a value.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.operand(ty)
    }

    /// Reads a type, which must be `ty`, and a value.
    pub(super) fn operand_of_type(&mut self, ty: Ty) -> Result<Operand> {
        let written = self.ty()?;
        self.require_type(written, ty)?;
        self.operand(ty)
    }

    /// Reads a value whose type is known.
    #[inline]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<Operand> {
        let parts = match (self.tokens.peek(), ty) {
            (Token::Local, _) if self.constant_depth == 0 => self.used_local(ty)?,
            (Token::Integer | Token::Float | Token::HexFloat | Token::HexInteger, Ty::Scalar(scalar)) => {
                self.literal(scalar)?
            }
            _ => self.constant(ty)?,
        };
        Ok(Operand { ty, parts })
    }

    fn literal(&mut self, ty: Scalar) -> Result<Parts> {
        Ok(match literal::scalar(&mut self.tokens, ty)?[..] {
            [bits] => single(self.b.constant(ty.part_type(), bits)),
            ref limbs => limbs.iter().map(|&limb| self.b.constant(ty.part_type(), limb)).collect(),
        })
    }

    fn constant(&mut self, ty: Ty) -> Result<Parts> {
        self.constant_depth += 1;
        within(
            self.constant_depth,
            limits::MAX_NESTING,
            self.tokens.offset(),
            "the nesting of the constant",
        )?;
        let parts = match (self.tokens.word(), ty) {
            ("true" | "false", Ty::Scalar(scalar)) => self.literal(scalar),
            ("undef" | "poison", _) => {
                self.tokens.advance();
                self.undefined(ty)
            }
            ("null", Ty::Scalar(scalar)) if scalar.is_pointer() => self.zeros(ty),
            ("zeroinitializer", _) | ("none", Ty::Token) => self.zeros(ty),
            ("c", Ty::Aggregate(id)) => self.string(id),
            ("splat", Ty::Vector(_, element)) => self.splat(ty, element),
            ("", _) if self.tokens.peek() == Token::Global => self.global_address(ty),
            ("", Ty::Vector(_, element)) => self.vector_constant(ty, element),
            ("", Ty::Aggregate(id)) => self.aggregate_constant(id),
            _ => self.constant_expression(ty),
        };
        self.constant_depth -= 1;
        parts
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

    pub(super) fn freeze(&mut self) -> Result<Operand> {
        let mut value = self.typed_operand()?;
        for part in &mut value.parts {
            if is_undef(&self.b, *part) {
                *part = self.b.constant(self.b.ty(*part), 0);
            }
        }
        Ok(value)
    }

    fn zeros(&mut self, ty: Ty) -> Result<Parts> {
        self.tokens.advance();
        Ok(self.part_types(ty)?.iter().map(|&part| self.b.constant(part, 0)).collect())
    }

    fn string(&mut self, id: AggregateId) -> Result<Parts> {
        self.tokens.advance();
        let text = self.tokens.text();
        self.tokens.expect(Token::String)?;
        let bytes = unescape(text);
        if *self.context.types.members(id) != Members::Array(bytes.len() as u64, Ty::int(8)) {
            return Err(self.wrong_type(Ty::Aggregate(id)));
        }
        let types = self.part_types(Ty::Aggregate(id))?;
        Ok(types.iter().zip(bytes).map(|(&ty, byte)| self.b.constant(ty, byte.into())).collect())
    }

    fn splat(&mut self, ty: Ty, element: Scalar) -> Result<Parts> {
        self.tokens.advance();
        self.tokens.expect(Token::OpenParen)?;
        let value = self.operand_of_type(Ty::Scalar(element))?;
        self.tokens.expect(Token::CloseParen)?;
        Ok(Operand::pack(&mut self.b, ty, value.parts.repeat(ty.length()).into()).parts)
    }

    fn vector_constant(&mut self, ty: Ty, element: Scalar) -> Result<Parts> {
        self.tokens.expect(Token::OpenAngle)?;
        let mut elements = Parts::new();
        for index in 0..ty.length() {
            if index > 0 {
                self.comma()?;
            }
            elements.extend_from_slice(&self.operand_of_type(Ty::Scalar(element))?.parts);
        }
        self.tokens.expect(Token::CloseAngle)?;
        Ok(Operand::pack(&mut self.b, ty, elements).parts)
    }

    fn aggregate_constant(&mut self, id: AggregateId) -> Result<Parts> {
        let mut parts = Parts::with_capacity(self.part_types(Ty::Aggregate(id))?.len());
        let (open, close) = self.context.types.members(id).brackets();
        open.iter().try_for_each(|&token| self.tokens.expect(token))?;
        let mut index = 0;
        while let Some(member) = self.context.types.member(id, index) {
            if index > 0 {
                self.comma()?;
            }
            parts.extend_from_slice(&self.operand_of_type(member.ty)?.parts);
            index += 1;
        }
        close.iter().try_for_each(|&token| self.tokens.expect(token))?;
        Ok(parts)
    }

    fn global_address(&mut self, ty: Ty) -> Result<Parts> {
        let at = self.tokens.offset();
        let name = self.tokens.name(Token::Global)?;
        let (place, space) = self.context.global(&name, ty, at)?;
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

    fn constant_expression(&mut self, ty: Ty) -> Result<Parts> {
        let word = self.tokens.word();
        let opcode = match Opcode::from_word(word) {
            Some(opcode @ (Opcode::Integer(_) | Opcode::Float(..) | Opcode::Cast(_))) => opcode,
            Some(opcode @ (Opcode::Compare(_) | Opcode::Expression(_))) => opcode,
            None if matches!(word, "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth") => {
                return Err(Error::unsupported(self.tokens.offset(), format!("`{word}`")));
            }
            _ => {
                return Err(self
                    .tokens
                    .expected(&format!("a value of type `{}`", self.context.types.show(ty))));
            }
        };
        let outer = std::mem::replace(&mut self.keyword, self.tokens.take());
        // The flags stand outside the parentheses, and constants gain nothing from them.
        self.flags();
        if self.tokens.word() == "inrange" {
            self.tokens.skip_keyword()?;
        }
        if !matches!(opcode, Opcode::Compare(_)) {
            self.tokens.expect(Token::OpenParen)?;
        }
        let value = self.instruction(opcode)?;
        self.tokens.expect(Token::CloseParen)?;
        self.require_type(value.ty, ty)?;
        self.keyword = outer;
        Ok(value.parts)
    }
}
