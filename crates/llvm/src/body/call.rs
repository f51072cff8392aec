//! Calls of functions and intrinsics.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Flags, Op, Type};

use super::Translator;
use super::opcode::Opcode;
use crate::error::{Error, Result};
use crate::intrinsics::{Call, Intrinsic};
use crate::lower::{Operand, Parts, transfer};
use crate::syntax::attributes::ParamAttributes;
use crate::syntax::header::is_convention;
use crate::syntax::ignored::Ignorable;
use crate::syntax::tokens::{Name, Token};
use crate::types::{Scalar, Ty};

impl<'a> Translator<'_, 'a> {
    pub(super) fn call(&mut self) -> Result<Operand> {
        self.keyword = "call";
        let flags = self.flags();
        while is_convention(self.tokens.word()) {
            self.tokens.advance();
        }
        self.param_attributes()?;
        self.tokens.address_space()?;
        let result = self.ty()?;
        let (at, spelling) = (self.tokens.offset(), self.tokens.text());
        let name = match self.tokens.peek() {
            Token::Global => self.tokens.name(Token::Global)?,
            Token::Word if spelling == "asm" => return self.assembly(flags, result),
            Token::Word | Token::Local => return Err(Error::unsupported(at, "an indirect call")),
            _ => return Err(self.tokens.expected("a function")),
        };
        let intrinsic = self.find_intrinsic(&name, at)?;
        let mut call = Call::new(flags, result);
        self.arguments(&mut call)?;
        match intrinsic {
            Some(intrinsic) => {
                self.keyword = &spelling[1..];
                self.intrinsic(intrinsic, call)
            }
            None => self.call_function(&name, call, at),
        }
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
    pub(super) fn arguments(&mut self, call: &mut Call<'a>) -> Result<()> {
        self.tokens.expect(Token::OpenParen)?;
        let mut count = 0;
        while self.tokens.list_continues(count, Token::CloseParen)? {
            count += 1;
            let ty = self.ty()?;
            if ty == Ty::Metadata {
                self.metadata_argument(call)?;
                continue;
            }
            let align = self.param_attributes()?.align;
            if let (Some(known), Some(align)) = (call.aligns.get_mut(call.args.len()), align) {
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
                Token::AttributeGroup | Token::String => {
                    _ = self.context.check_attribute(&mut self.tokens)?
                }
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

    fn call_function(&mut self, name: &Name<'a>, call: Call, at: u32) -> Result<Operand> {
        let (id, callee) = self.context.callee(name, at)?;
        if callee.convention.is_entry() {
            return Err(Error::unsupported(at, format!("a call to the entry point `@{name}`")));
        }
        let params = callee.params.iter().map(|param| param.ty);
        if callee.result != call.result || !params.eq(call.args.iter().map(|arg| arg.ty)) {
            return Err(self.invalid(format_args!("the types do not match the definition of `@{name}`")));
        }
        let mut args = Parts::new();
        for (param, arg) in callee.params.iter().zip(call.args) {
            let arg = match param.attributes.by_value {
                Some(ty) => self.copy_argument(&arg, ty, param.attributes.align)?,
                None => arg,
            };
            args.extend_from_slice(&arg.parts);
        }
        let types = self.part_types(call.result)?;
        let parts = self.b.inst(Op::Call(id), Flags::empty(), &args, &types).collect();
        Ok(Operand { ty: call.result, parts })
    }

    /// Gives a `byval` argument a copy of its own.
    fn copy_argument(&mut self, pointer: &Operand, ty: Ty, align: Option<u32>) -> Result<Operand> {
        let layout = self.context.types.layout(ty);
        let slot = self.new_slot(layout.size, align.unwrap_or(layout.align))?;
        let copy = Operand::single(Ty::Scalar(Scalar::Ptr(Space::Private)), slot);
        let (to, from) =
            (self.place(&copy, align.unwrap_or(layout.align))?, self.place(pointer, align.unwrap_or(1))?);
        let length = self.b.constant(Type::B32, layout.size);
        transfer::copy(&mut self.b, to, from, length);
        match pointer.ty {
            ty if ty == copy.ty => Ok(copy),
            ty @ Ty::Scalar(Scalar::Ptr(Space::Flat)) => self.cast_address_space(copy, ty),
            _ => Err(self.unsupported("`byval` outside private memory")),
        }
    }
}
