//! The spelling of a call.

use super::constant::Parser;
use super::tokens::Token;
use crate::error::Result;
use crate::syntax::header::is_convention;
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::{CallSite, Callee, InlineAssembly, Instruction, Tail, Term};
use crate::syntax::opcode::Opcode;
use crate::types::{Ty, Types};

impl<'a> Parser<'a> {
    pub(super) fn call(&mut self, types: &mut Types, inst: &mut Instruction<'a>) -> Result<()> {
        let (operation, site) = (&mut inst.operation, &mut inst.call);
        site.tail = match std::mem::replace(&mut operation.keyword, "call") {
            "tail" => Tail::May,
            "musttail" => Tail::Must,
            "notail" => Tail::Never,
            _ => Tail::None,
        };
        if site.tail != Tail::None {
            self.tokens.expect_word("call")?;
        }
        operation.flags = self.flags();
        site.convention = "";
        while self.tokens.peek() == Token::Word && is_convention(self.tokens.text()) {
            site.convention = self.tokens.take();
        }
        site.result_attributes = self.file.param_attributes(types, &mut self.tokens)?;
        let pointer = Ty::Scalar(self.tokens.address_space()?);
        let type_start = self.tokens.offset();
        operation.ty = self.ty(types)?;
        site.at = self.tokens.offset();
        site.fixed_params = self.fixed_params(type_start, site.at)?;
        site.callee = self.callee(types, pointer, &mut operation.operands)?;
        self.arguments(types, site, &mut operation.operands)?;
        self.call_attributes(site)
    }

    /// Looks again at the type between two offsets, if it is that of a variadic function.
    #[inline]
    fn fixed_params(&self, start: u32, end: u32) -> Result<Option<usize>> {
        let spelling = self.file.text.as_bytes()[start as usize..end as usize].trim_ascii_end();
        if !spelling.strip_suffix(b")").is_some_and(|rest| rest.trim_ascii_end().ends_with(b"...")) {
            return Ok(None);
        }
        let mut tokens = self.file.tokens(start);
        let mut params = tokens.clone();
        while tokens.offset() < end {
            params = tokens.clone();
            tokens.skip_group()?;
        }
        params.advance();
        let mut commas = 0;
        while params.offset() < end {
            commas += usize::from(params.peek() == Token::Comma);
            params.skip_group()?;
        }
        Ok(Some(commas))
    }

    /// `scratch` is empty, before and after.
    fn callee(&mut self, types: &mut Types, ty: Ty, scratch: &mut Vec<Term>) -> Result<Callee<'a>> {
        let at = self.tokens.offset();
        match self.tokens.peek() {
            Token::Global => {
                let name = self.tokens.take_name();
                if name.text().starts_with("llvm.") {
                    return Ok(Callee::Intrinsic(name));
                }
                Ok(Callee::Value(Term { ty, at, kind: self.symbol(&name, at)? }))
            }
            Token::Word if self.tokens.eat_word("asm") => {
                let mut has_side_effects = false;
                while matches!(self.tokens.word(), "sideeffect" | "alignstack" | "inteldialect" | "unwind") {
                    has_side_effects |= self.tokens.take() == "sideeffect";
                }
                let text = self.tokens.string()?;
                self.comma()?;
                let constraints = self.tokens.string()?;
                Ok(Callee::Assembly(InlineAssembly { text, constraints, has_side_effects }))
            }
            Token::Word | Token::Local => {
                self.term(types, ty, scratch).map(|()| Callee::Value(scratch.remove(0)))
            }
            _ => Err(self.tokens.expected("a function")),
        }
    }

    fn arguments(&mut self, types: &mut Types, site: &mut CallSite<'a>, terms: &mut Vec<Term>) -> Result<()> {
        site.param_attributes.clear();
        site.strings.clear();
        self.tokens.expect(Token::OpenParen)?;
        let mut count = 0;
        while self.tokens.list_continues(count, Token::CloseParen)? {
            count += 1;
            let ty = self.ty(types)?;
            if ty != Ty::Metadata {
                site.param_attributes.push(self.file.param_attributes(types, &mut self.tokens)?);
                self.term(types, ty, terms)?;
                continue;
            }
            // Only strings matter. A value that debug information names does not count as used.
            if self.tokens.eat(Token::Bang) && self.tokens.peek() == Token::String {
                site.strings.push(self.tokens.string()?);
            }
            while !matches!(self.tokens.peek(), Token::Comma | Token::CloseParen) {
                self.tokens.skip_group()?;
            }
        }
        Ok(())
    }

    /// Reads the function attributes and operand bundles after the arguments.
    fn call_attributes(&mut self, site: &mut CallSite) -> Result<()> {
        site.attributes.clear();
        loop {
            match self.tokens.peek() {
                Token::AttributeGroup | Token::String => site.attributes.push(self.tokens.attribute_set()?),
                Token::OpenBracket => self.operand_bundles()?,
                Token::Word
                    if !self.tokens.starts_line() && Opcode::from_word(self.tokens.text()).is_none() =>
                {
                    site.attributes.push(self.tokens.attribute_set()?);
                }
                _ => return Ok(()),
            }
        }
    }

    fn operand_bundles(&mut self) -> Result<()> {
        self.tokens.advance();
        let mut count = 0;
        while self.tokens.list_continues(count, Token::CloseBracket)? {
            count += 1;
            let at = self.tokens.offset();
            Ignorable::Bundle.check(&self.tokens.string()?, at)?;
            self.tokens.skip_group()?;
        }
        Ok(())
    }
}
