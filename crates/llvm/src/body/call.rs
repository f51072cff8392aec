//! Calls of functions and intrinsics.

use wavesmith_ir::Convention;

use super::Translator;
use super::callee::Site;
use super::opcode::Opcode;
use crate::error::{Error, Result};
use crate::intrinsics::{Call, Intrinsic};
use crate::lower::Operand;
use crate::syntax::attributes::ParamAttributes;
use crate::syntax::header::{self, is_convention};
use crate::syntax::ignored::Ignorable;
use crate::syntax::tokens::{Name, Token};
use crate::types::Ty;

impl<'a> Translator<'_, 'a> {
    pub(super) fn call(&mut self) -> Result<Operand> {
        let is_tail = matches!(std::mem::replace(&mut self.keyword, "call"), "tail" | "musttail");
        let flags = self.flags();
        let mut convention = Convention::Function;
        while is_convention(self.tokens.word()) {
            let (at, word) = (self.tokens.offset(), self.tokens.take());
            if !Ignorable::Convention.contains(word) {
                convention = header::convention(word, at)?;
            }
        }
        let result_attributes = self.param_attributes()?;
        let pointer = Ty::Scalar(self.tokens.address_space()?);
        let type_at = self.tokens.offset();
        let result = self.ty()?;
        let (at, spelling) = (self.tokens.offset(), self.tokens.text());
        let mut call = Call::new(flags, result);
        let mut callee = None;
        match self.tokens.peek() {
            Token::Word if spelling == "asm" => return self.assembly(flags, result),
            Token::Global => {
                let name = self.tokens.name(Token::Global)?;
                if let Some(intrinsic) = self.find_intrinsic(&name, at)? {
                    self.arguments(&mut call, None)?;
                    self.keyword = &spelling[1..];
                    return self.intrinsic(intrinsic, call);
                } else if self.context.names_function(&name, at)? {
                    callee = Some(self.context.callee(&name, at)?);
                } else {
                    self.tokens = self.context.outline.tokens(at);
                }
            }
            _ => {}
        }
        let address = if callee.is_none() { self.operand(pointer)? } else { Operand::void() };
        let mut param_attributes = Vec::new();
        self.arguments(&mut call, Some(&mut param_attributes))?;
        let fixed_params = self.fixed_params(type_at, at)?;
        let site = Site { convention, is_tail, fixed_params, result_attributes, param_attributes: &param_attributes };
        match callee {
            Some((id, header)) => self.call_named(id, &header, &site, call),
            None => self.call_through(&address, &site, call),
        }
    }

    /// The parameters of the type between these offsets, if it is that of a variadic function.
    fn fixed_params(&mut self, start: u32, end: u32) -> Result<Option<usize>> {
        let (mut tokens, mut list) = (self.context.outline.tokens(start), None);
        while tokens.offset() < end {
            list = (tokens.peek() == Token::OpenParen).then(|| tokens.clone());
            tokens.skip_group()?;
        }
        let Some(mut tokens) = list else { return Ok(None) };
        tokens.advance();
        let mut count = 0;
        while !matches!(tokens.peek(), Token::Ellipsis | Token::CloseParen) {
            count += usize::from(tokens.peek() == Token::Comma);
            tokens.skip_group()?;
        }
        Ok((tokens.peek() == Token::Ellipsis).then_some(count))
    }

    fn find_intrinsic(&mut self, name: &Name<'a>, at: u32) -> Result<Option<Intrinsic>> {
        let Some(rest) = name.text().strip_prefix("llvm.") else { return Ok(None) };
        if let Some(&known) = self.context.intrinsics.get(name) {
            return Ok(Some(known));
        }
        let unknown = || Error::unsupported(at, format!("the intrinsic `{name}`"));
        let Some(intrinsic) = Intrinsic::from_name(rest) else {
            // A library has code for other processors. The linker refuses the calls that it cannot fold away.
            return if self.context.reach.is_in_library() { Ok(None) } else { Err(unknown()) };
        };
        self.context.intrinsics.insert(name.clone(), intrinsic);
        Ok(Some(intrinsic))
    }

    #[inline]
    fn param_attributes(&mut self) -> Result<ParamAttributes> {
        ParamAttributes::parse(self.context.outline, &mut self.context.types, &mut self.tokens)
    }

    /// Also passes the attributes after them.
    pub(super) fn arguments(&mut self, call: &mut Call<'a>, mut all: Option<&mut Vec<ParamAttributes>>) -> Result<()> {
        self.tokens.expect(Token::OpenParen)?;
        let mut count = 0;
        while self.tokens.list_continues(count, Token::CloseParen)? {
            count += 1;
            let ty = self.ty()?;
            if ty == Ty::Metadata {
                self.metadata_argument(call)?;
                continue;
            }
            let attributes = self.param_attributes()?;
            all.iter_mut().for_each(|all| all.push(attributes));
            if let (Some(known), Some(align)) = (call.aligns.get_mut(call.args.len()), attributes.align) {
                *known = align;
            }
            let arg = self.operand(ty)?;
            self.locals.note_copy(&arg.parts);
            self.check_size()?;
            call.args.push(arg);
        }
        self.call_attributes()
    }

    /// Only strings matter. A value that debug information names does not count as used.
    fn metadata_argument(&mut self, call: &mut Call<'a>) -> Result<()> {
        if self.tokens.eat(Token::Bang) && self.tokens.peek() == Token::String {
            call.strings.push(self.tokens.string()?);
        }
        while !matches!(self.tokens.peek(), Token::Comma | Token::CloseParen) {
            self.tokens.skip_group()?;
        }
        Ok(())
    }

    /// Passes the function attributes and operand bundles after the arguments.
    fn call_attributes(&mut self) -> Result<()> {
        loop {
            match self.tokens.peek() {
                Token::AttributeGroup | Token::String => self.context.check_attribute(&mut self.tokens)?,
                Token::OpenBracket => self.operand_bundles()?,
                Token::Word
                    if !self.tokens.starts_line() && Opcode::from_word(self.tokens.text()).is_none() =>
                {
                    self.context.check_attribute(&mut self.tokens)?;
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
