//! Operands, and the operations that may stand in a constant as well as on their own.

use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Flags, limits};

use super::names::Names;
use super::tokens::{Token, Tokens, unescape};
use super::{File, literal};
use crate::error::{Error, Result, within};
use crate::syntax::instruction::{Compound, Operation, Term, TermKind};
use crate::syntax::name::Name;
use crate::syntax::opcode::{Cast, Opcode};
use crate::syntax::outline::Directory;
use crate::types::{Members, Scalar, Ty, Types};

pub struct Parser<'a> {
    pub file: &'a File<'a>,
    directory: &'a Directory<'a>,
    pub tokens: Tokens<'a>,
    pub names: Names<'a>,
    /// How many constants enclose the operand that is being read.
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(file: &'a File<'a>, directory: &'a Directory<'a>, tokens: Tokens<'a>) -> Parser<'a> {
        Parser { file, directory, tokens, names: Names::default(), depth: 0 }
    }

    #[inline]
    pub fn ty(&mut self, types: &mut Types) -> Result<Ty> {
        types.parse(self.file, &mut self.tokens)
    }

    pub fn sized_type(&mut self, types: &mut Types) -> Result<Ty> {
        types.parse_sized(self.file, &mut self.tokens)
    }

    #[inline]
    pub fn comma(&mut self) -> Result<()> {
        self.tokens.expect(Token::Comma)
    }

    /// Reads a type and a value, and gives the type.
    pub fn typed(&mut self, types: &mut Types, terms: &mut Vec<Term>) -> Result<Ty> {
        let ty = self.ty(types)?;
        self.term(types, ty, terms).map(|()| ty)
    }

    /// Reads so many types and values, with commas between them.
    pub fn several(&mut self, types: &mut Types, count: u64, terms: &mut Vec<Term>) -> Result<()> {
        for index in 0..count {
            if index > 0 {
                self.comma()?;
            }
            self.typed(types, terms)?;
        }
        Ok(())
    }

    /// Reads a value whose type is known.
    pub fn term(&mut self, types: &mut Types, ty: Ty, terms: &mut Vec<Term>) -> Result<()> {
        let at = self.tokens.offset();
        let kind = match (self.tokens.peek(), ty) {
            (Token::Local, _) if self.depth == 0 => {
                TermKind::Local(self.names.local(self.tokens.take_name()))
            }
            (Token::Integer | Token::Float | Token::HexFloat | Token::HexInteger, Ty::Scalar(scalar)) => {
                literal::term(&mut self.tokens, scalar)?
            }
            _ => self.constant(types, ty)?,
        };
        terms.push(Term { ty, at, kind });
        Ok(())
    }

    pub fn symbol(&self, name: &Name<'a>, at: u32) -> Result<TermKind> {
        let undeclared = || Error::invalid(at, format!("`@{name}` is not declared"));
        self.directory.symbols.find(name).map(TermKind::Global).ok_or_else(undeclared)
    }

    pub fn constant(&mut self, types: &mut Types, ty: Ty) -> Result<TermKind> {
        let at = self.tokens.offset();
        self.depth += 1;
        within(self.depth, limits::MAX_NESTING, at, "the nesting of the constant")?;
        let kind = match (self.tokens.word(), ty) {
            ("undef" | "poison", _) => self.pass(TermKind::Undefined),
            ("null", Ty::Scalar(scalar)) if scalar.is_pointer() => self.pass(TermKind::Zero),
            ("zeroinitializer", _) | ("none", Ty::Token) => self.pass(TermKind::Zero),
            ("", _) if self.tokens.peek() == Token::Global => {
                let name = self.tokens.take_name();
                self.symbol(&name, at)?
            }
            ("" | "true" | "false", Ty::Scalar(scalar)) => literal::term(&mut self.tokens, scalar)?,
            ("c", Ty::Aggregate(id)) => self.string(types.members(id))?,
            ("splat", Ty::Vector(..)) => {
                self.tokens.advance();
                let mut element = self.list(types, 1, (&[Token::OpenParen], &[Token::CloseParen]))?;
                Compound::Splat(element.remove(0)).into()
            }
            ("", Ty::Vector(length, _)) => {
                let brackets = (&[Token::OpenAngle][..], &[Token::CloseAngle][..]);
                Compound::List(self.list(types, length.into(), brackets)?).into()
            }
            ("", Ty::Aggregate(id)) => {
                let members = types.members(id);
                let (count, brackets) = (members.count(), members.brackets());
                Compound::List(self.list(types, count, brackets)?).into()
            }
            _ => self.expression(types, ty)?.into_kind(ty),
        };
        self.depth -= 1;
        Ok(kind)
    }

    fn pass(&mut self, kind: TermKind) -> TermKind {
        self.tokens.advance();
        kind
    }

    fn string(&mut self, members: &Members) -> Result<TermKind> {
        self.tokens.advance();
        let (at, text) = (self.tokens.offset(), self.tokens.text());
        self.tokens.expect(Token::String)?;
        let bytes = unescape(text);
        if *members != Members::Array(bytes.len() as u64, Ty::int(8)) {
            return Err(Error::invalid(at, format!("the string has the type `[{} x i8]`", bytes.len())));
        }
        Ok(Compound::Data(bytes).into())
    }

    fn list(
        &mut self,
        types: &mut Types,
        count: u64,
        (open, close): (&[Token], &[Token]),
    ) -> Result<Vec<Term>> {
        let mut terms = Vec::with_capacity(count.min(1024) as usize);
        open.iter().try_for_each(|&token| self.tokens.expect(token))?;
        self.several(types, count, &mut terms)?;
        close.iter().try_for_each(|&token| self.tokens.expect(token))?;
        Ok(terms)
    }

    fn expression(&mut self, types: &mut Types, ty: Ty) -> Result<Operation> {
        let word = self.tokens.word();
        let Some((keyword, opcode)) = Opcode::from_word(word).filter(|(_, opcode)| opcode.may_be_constant())
        else {
            return Err(match word {
                "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth" => {
                    Error::unsupported(self.tokens.offset(), format!("`{word}`"))
                }
                _ => self.tokens.expected(&format!("a value of type `{}`", types.show(ty))),
            });
        };
        let mut operation = Operation { keyword, opcode, ..Operation::default() };
        self.tokens.advance();
        self.flags();
        if self.tokens.word() == "inrange" {
            self.tokens.skip_keyword()?;
        }
        self.condition(&mut operation.opcode)?;
        self.tokens.expect(Token::OpenParen)?;
        self.operands(types, &mut operation)?;
        self.tokens.expect(Token::CloseParen).map(|()| operation)
    }

    /// Reads the promises and fast-math flags after an opcode.
    #[inline]
    pub fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while self.tokens.peek() == Token::Word {
            flags |= match self.tokens.text().as_bytes() {
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"nsw" => Flags::NO_SIGNED_WRAP,
                b"exact" | b"disjoint" => Flags::EXACT,
                b"inbounds" => Flags::IN_BOUNDS,
                b"nneg" | b"samesign" | b"nusw" | b"nonnull" => Flags::empty(),
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFS,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::RECIPROCAL,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                b"fast" => crate::syntax::opcode::FAST,
                _ => break,
            };
            self.tokens.advance();
        }
        flags
    }

    /// Reads that of a comparison.
    #[inline]
    pub fn condition(&mut self, opcode: &mut Opcode) -> Result<()> {
        let named = match opcode {
            Opcode::IntCompare(_) => IntCond::from_name(self.tokens.word()).map(Opcode::IntCompare),
            Opcode::FloatCompare(_) => FloatCond::from_name(self.tokens.word()).map(Opcode::FloatCompare),
            _ => return Ok(()),
        };
        *opcode = named.ok_or_else(|| self.tokens.expected("a condition"))?;
        self.tokens.advance();
        Ok(())
    }

    /// Reads those of an opcode that may be constant.
    #[inline]
    pub fn operands(&mut self, types: &mut Types, operation: &mut Operation) -> Result<()> {
        let terms = &mut operation.operands;
        match operation.opcode {
            Opcode::Cast(_) => self.cast(types, operation),
            Opcode::ElementPointer => {
                operation.ty = self.sized_type(types)?;
                self.comma()?;
                self.typed(types, terms)?;
                while self.tokens.eat(Token::Comma) {
                    self.tokens.eat_word("inrange");
                    self.typed(types, terms)?;
                }
                Ok(())
            }
            Opcode::Negate => self.several(types, 1, terms),
            Opcode::ExtractElement => self.several(types, 2, terms),
            Opcode::Select | Opcode::InsertElement | Opcode::Shuffle => self.several(types, 3, terms),
            _ if self.depth > 0 => self.several(types, 2, terms),
            _ => {
                let ty = self.typed(types, terms)?;
                self.comma()?;
                self.term(types, ty, terms)
            }
        }
    }

    fn cast(&mut self, types: &mut Types, operation: &mut Operation) -> Result<()> {
        let is_bitcast = operation.opcode == Opcode::Cast(Cast::Bits);
        let from_bytes = is_bitcast && self.tokens.is_byte_type();
        let from = self.typed(types, &mut operation.operands)?;
        self.tokens.expect_word("to")?;
        let to_bytes = is_bitcast && self.tokens.is_byte_type();
        operation.ty = self.ty(types)?;
        // A byte type is read as an integer, but unlike one it can be bitcast to and from a pointer.
        let is_pointer = |ty: Ty| ty.element().is_some_and(Scalar::is_pointer);
        if from_bytes && is_pointer(operation.ty) {
            operation.opcode = Opcode::Cast(Cast::IntToPtr);
        } else if to_bytes && is_pointer(from) {
            operation.opcode = Opcode::Cast(Cast::PtrToInt);
        }
        Ok(())
    }
}
