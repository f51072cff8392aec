//! Translates one function, an instruction at a time, checking types as it goes.
//!
//! A value that is used before its definition gets placeholders, which are replaced at the end. That is also when
//! phis become the arguments of edges, and when dominance is checked.

mod abi;
mod aggregate;
mod arith;
mod assembly;
mod attachments;
mod call;
mod cast;
mod control;
mod invariant;
mod locals;
mod memory;
mod opcode;
mod operand;
mod switch;

use std::fmt::Display;

use wavesmith_ir::{Builder, Function, SourceLoc, limits};

use crate::error::{Error, Result, within};
use crate::lower::{FREE_EXPANSION, Operand};
use crate::symbols::Context;
use crate::syntax::header::Header;
use crate::syntax::tokens::{Token, Tokens};
use crate::types::{PartTypes, Scalar, ScalarClass, Ty};
use control::Flow;
use locals::Locals;
use opcode::Opcode;

/// Roughly what clang writes for one instruction.
const BYTES_PER_INSTRUCTION: usize = 40;

pub fn translate<'a>(context: &mut Context<'a>, header: &Header<'a>) -> Result<Function> {
    let mut func = Function::new(header.name.clone(), header.convention);
    func.attributes = header.attributes;
    func.signature.vector_hint.clone_from(&header.vector_hint);
    func.loc = SourceLoc(header.at);
    // The runtime can launch every entry point that is defined, whatever its linkage.
    if !header.convention.is_entry() || !header.linkage.has_body() {
        (func.linkage, func.hidden) = (header.linkage, header.hidden);
    }
    if header.convention.is_entry() && !header.linkage.has_body() {
        return Ok(func);
    }
    let body_bytes = if header.linkage.has_body() { header.body.len() } else { 0 };
    func.reserve(
        (body_bytes / BYTES_PER_INSTRUCTION).min(limits::MAX_INSTRUCTIONS) + 2 * header.params.len(),
    );
    let mut b = Builder::new(&mut func, Function::ENTRY);
    b.loc = SourceLoc(header.at);
    let first_assembly = context.output.module.assemblies.len();
    let mut translator = Translator {
        tokens: context.outline.tokens(if header.linkage.has_body() { header.body.start } else { header.at }),
        context,
        header,
        b,
        locals: Locals::new(body_bytes + header.params.len()),
        flow: Flow::default(),
        at: header.at,
        keyword: "define",
        constant_depth: 0,
    };
    let params = translator.receive_params()?;
    if !header.linkage.has_body() {
        func[Function::ENTRY].insts.clear();
        return Ok(func);
    }
    translator.blocks()?;
    translator.finish_control_flow()?;
    translator.finish_params(&params)?;
    if header.is_never_inlined && !header.convention.is_entry() {
        translator.keep_callee_saved(first_assembly);
    }
    Ok(func)
}

pub struct Translator<'t, 'a> {
    pub context: &'t mut Context<'a>,
    pub b: Builder<'t>,
    header: &'t Header<'a>,
    tokens: Tokens<'a>,
    locals: Locals<'a>,
    flow: Flow,
    /// The offset of the current instruction.
    at: u32,
    /// Its opcode or intrinsic, for messages.
    keyword: &'a str,
    /// How many constants enclose the operand that is being read.
    constant_depth: usize,
}

impl Translator<'_, '_> {
    fn blocks(&mut self) -> Result<()> {
        let mut is_entry = true;
        while is_entry || self.tokens.peek() != Token::CloseBrace {
            self.start_block(is_entry)?;
            is_entry = false;
            while !self.statement()? {}
            // The order of a value's uses means nothing to the program.
            while self.tokens.eat_word("uselistorder") {
                self.skip_use_order()?;
            }
        }
        Ok(())
    }

    #[cold]
    fn skip_use_order(&mut self) -> Result<()> {
        while !self.tokens.eat(Token::Comma) {
            self.tokens.skip_group()?;
        }
        self.tokens.skip_group()
    }

    /// Reads one instruction, and says whether it ended the block.
    fn statement(&mut self) -> Result<bool> {
        while self.tokens.eat(Token::DebugRecord) {
            self.tokens.skip_group()?;
        }
        self.at = self.tokens.offset();
        self.b.loc = SourceLoc(self.at);
        let name = if self.tokens.peek() == Token::Local {
            let name = self.tokens.name(Token::Local)?;
            self.tokens.expect(Token::Equals)?;
            Some(name)
        } else {
            None
        };
        let opcode =
            Opcode::from_word(self.tokens.word()).ok_or_else(|| self.tokens.expected("an instruction"))?;
        self.keyword = self.tokens.take();
        let first_inst = self.b.func.inst_count();
        self.flow.accepts_phis &= matches!(opcode, Opcode::Phi);
        let result = self.instruction(opcode)?;
        self.attachments(first_inst)?;
        if result.ty != Ty::Void {
            self.define(name, result)?;
        } else if name.is_some() {
            return Err(self.invalid("it gives no value to name"));
        }
        self.context.expansion += (self.b.func.inst_count() - first_inst).saturating_sub(FREE_EXPANSION);
        let what = "the number of scalar instructions that wide vectors and integers expand to";
        within(self.context.expansion, limits::MAX_EXPANSION, self.at, what)?;
        self.check_size().map(|()| matches!(opcode, Opcode::Terminator(_)))
    }

    /// One instruction of the text can stand for thousands of scalar ones.
    #[inline]
    fn check_size(&self) -> Result<()> {
        let func = &self.b.func;
        let size = func.value_count().max(func.inst_count()).max(self.locals.copied_parts / 8);
        within(size, limits::MAX_INSTRUCTIONS, self.at, "the number of scalar instructions")
    }

    fn instruction(&mut self, opcode: Opcode) -> Result<Operand> {
        match opcode {
            Opcode::Integer(op) => self.arithmetic(op, Scalar::is_int, 2),
            Opcode::Float(op, arity) => self.arithmetic(op, Scalar::is_float, arity),
            Opcode::Cast(cast) => self.cast(cast),
            Opcode::Compare(read) | Opcode::Expression(read) | Opcode::Statement(read) => read(self),
            Opcode::Effect(read) | Opcode::Terminator(read) => read(self).map(|()| Operand::void()),
            Opcode::Phi => self.phi(),
            Opcode::Unsupported => Err(self.unsupported(format_args!("the instruction `{}`", self.keyword))),
        }
    }

    #[inline]
    fn ty(&mut self) -> Result<Ty> {
        self.context.types.parse(self.context.outline, &mut self.tokens)
    }

    fn sized_type(&mut self) -> Result<Ty> {
        self.context.types.parse_sized(self.context.outline, &mut self.tokens)
    }

    #[inline]
    fn comma(&mut self) -> Result<()> {
        self.tokens.expect(Token::Comma)
    }

    pub fn part_types(&self, ty: Ty) -> Result<PartTypes> {
        self.context.types.part_types(ty, self.at)
    }

    /// An error in the current instruction.
    #[cold]
    pub fn invalid(&self, message: impl Display) -> Error {
        Error::invalid(self.at, format!("`{}`: {message}", self.keyword))
    }

    #[cold]
    pub fn unsupported(&self, construct: impl Display) -> Error {
        Error::unsupported(self.at, construct)
    }

    /// Refuses this use of the current instruction or intrinsic.
    #[cold]
    pub fn unsupported_use(&self, how: impl Display) -> Error {
        self.unsupported(format_args!("`{}` {how}", self.keyword))
    }

    #[cold]
    pub fn wrong_type(&self, ty: Ty) -> Error {
        self.invalid(format_args!("the type `{}` does not fit here", self.context.types.show(ty)))
    }

    #[inline]
    pub fn require_type(&self, actual: Ty, expected: Ty) -> Result<()> {
        if actual == expected {
            return Ok(());
        }
        let [actual, expected] = [actual, expected].map(|ty| self.context.types.show(ty));
        Err(self.invalid(format_args!("expected `{expected}`, found `{actual}`")))
    }

    /// The element of a scalar or vector, which must be of the class.
    #[inline]
    pub fn element(&self, ty: Ty, class: ScalarClass) -> Result<Scalar> {
        ty.element().filter(|&element| class(element)).ok_or_else(|| self.wrong_type(ty))
    }

    /// As `element`, but not for a vector.
    pub fn scalar(&self, ty: Ty, class: ScalarClass) -> Result<Scalar> {
        match ty {
            Ty::Scalar(scalar) if class(scalar) => Ok(scalar),
            _ => Err(self.wrong_type(ty)),
        }
    }
}
