//! The blocks and instructions of a function.

use std::sync::LazyLock;

use wavesmith_ir::Flags;
use wavesmith_ir::op::{Ordering, Scope};

use super::File;
use super::constant::Parser;
use super::names::Names;
use super::tokens::Token;
use crate::error::{Error, Result};
use crate::syntax::header::Param;
use crate::syntax::instruction::{Instruction, LocalId, Memory, Mention, Term, TermKind};
use crate::syntax::name::Name;
use crate::syntax::opcode::{self, Opcode};
use crate::syntax::outline::Directory;
use crate::types::{Ty, Types};

/// Roughly what clang writes for one instruction.
const BYTES_PER_INSTRUCTION: usize = 40;

pub struct Body<'a> {
    parser: Parser<'a>,
    bytes: usize,
    /// What the last instruction calls its result.
    result: Option<Name<'a>>,
}

impl<'a> Body<'a> {
    pub fn new(file: &'a File<'a>, directory: &'a Directory<'a>, symbol: usize, start: u32) -> Body<'a> {
        let symbol = &directory.symbols.get(symbol);
        let mut parser = Parser::new(file, directory, file.tokens(start));
        parser.names = Names::new((symbol.end - symbol.at) as usize);
        Body { parser, bytes: symbol.end.saturating_sub(start) as usize, result: None }
    }

    pub fn empty() -> Body<'a> {
        static NOTHING: LazyLock<(File, Directory)> = LazyLock::new(Default::default);
        let (file, directory) = &*NOTHING;
        Body { parser: Parser::new(file, directory, file.tokens(0)), bytes: 0, result: None }
    }

    pub fn estimate(&self) -> usize {
        self.bytes / BYTES_PER_INSTRUCTION
    }

    pub fn parameter(&mut self, param: &Param<'a>) -> Result<LocalId> {
        self.parser.names.definition(param.name.clone(), param.at)
    }

    pub fn block(&mut self, is_entry: bool) -> Result<Option<Mention>> {
        let tokens = &mut self.parser.tokens;
        // The order of a value's uses means nothing to the program.
        while !is_entry && tokens.eat_word("uselistorder") {
            while !tokens.eat(Token::Comma) {
                tokens.skip_group()?;
            }
            tokens.skip_group()?;
        }
        if !is_entry && tokens.peek() == Token::CloseBrace {
            return Ok(None);
        }
        let at = tokens.offset();
        let name = if tokens.peek() == Token::Label { Some(tokens.name(Token::Label)?) } else { None };
        Ok(Some(Mention { local: self.parser.names.definition(name, at)?, at }))
    }

    #[inline]
    pub fn instruction(&mut self, types: &mut Types, inst: &mut Instruction<'a>) -> Result<()> {
        let tokens = &mut self.parser.tokens;
        while tokens.eat(Token::DebugRecord) {
            tokens.skip_group()?;
        }
        inst.at = tokens.offset();
        if tokens.peek() == Token::Local {
            self.result = Some(tokens.take_name());
            tokens.expect(Token::Equals)?;
        }
        let operation = &mut inst.operation;
        (operation.keyword, operation.opcode) =
            Opcode::from_word(tokens.word()).ok_or_else(|| tokens.expected("an instruction"))?;
        tokens.advance();
        operation.operands.clear();
        self.parser.statement(types, inst)?;
        inst.attachments.clear();
        while self.parser.tokens.peek() == Token::Attachment {
            inst.attachments.push(self.parser.file.attachment(&mut self.parser.tokens)?);
        }
        Ok(())
    }

    #[inline]
    pub fn result(&mut self, inst: &Instruction, ty: Ty) -> Result<Option<LocalId>> {
        match self.result.take() {
            name if ty != Ty::Void => self.parser.names.definition(name, inst.at).map(Some),
            None => Ok(None),
            Some(_) => Err(Error::invalid(
                inst.at,
                format!("`{}`: it gives no value to name", inst.operation.keyword),
            )),
        }
    }

    pub fn name(&self, local: LocalId) -> String {
        self.parser.names.name(local)
    }
}

impl<'a> Parser<'a> {
    /// Reads from the opcode up to the attachments.
    #[inline]
    fn statement(&mut self, types: &mut Types, inst: &mut Instruction<'a>) -> Result<()> {
        let operation = &mut inst.operation;
        let terms = &mut operation.operands;
        match operation.opcode {
            Opcode::Call => self.call(types, inst),
            Opcode::Load | Opcode::Store => self.access(types, inst),
            Opcode::Update(_) | Opcode::CompareExchange(_) => self.atomic(types, inst),
            Opcode::Fence => self.synchronisation(inst.at).map(|sync| inst.memory.sync = Some(sync)),
            Opcode::Alloca(_) => self.alloca(types, inst),
            Opcode::Phi => self.phi(types, inst),
            Opcode::Branch => self.branch(types, inst),
            Opcode::Switch => self.switch(types, inst),
            Opcode::Return => match self.ty(types)? {
                Ty::Void => Ok(()),
                ty => self.term(types, ty, terms),
            },
            Opcode::Unreachable => Ok(()),
            Opcode::Freeze => self.several(types, 1, terms),
            Opcode::ExtractValue => self.several(types, 1, terms).and_then(|()| self.indices(terms)),
            Opcode::InsertValue => self.several(types, 2, terms).and_then(|()| self.indices(terms)),
            Opcode::VaArg => {
                self.typed(types, terms)?;
                self.comma()?;
                self.sized_type(types).map(|ty| operation.ty = ty)
            }
            Opcode::Unsupported => {
                Err(Error::unsupported(inst.at, format_args!("the instruction `{}`", operation.keyword)))
            }
            _ => {
                operation.flags = self.flags();
                self.condition(&mut operation.opcode)?;
                self.operands(types, operation)
            }
        }
    }

    fn indices(&mut self, terms: &mut Vec<Term>) -> Result<()> {
        self.comma()?;
        loop {
            let at = self.tokens.offset();
            terms.push(Term { ty: Ty::I32, at, kind: TermKind::Bits(self.tokens.integer()?) });
            if !self.tokens.eat(Token::Comma) {
                return Ok(());
            }
        }
    }

    fn label(&mut self, labels: &mut Vec<Mention>) -> Result<()> {
        let at = self.tokens.offset();
        let name = self.tokens.name(Token::Local)?;
        labels.push(Mention { local: self.names.local(name), at });
        Ok(())
    }

    /// Reads `, label %name`.
    fn next_target(&mut self, labels: &mut Vec<Mention>) -> Result<()> {
        self.comma()?;
        self.tokens.expect_word("label")?;
        self.label(labels)
    }

    fn branch(&mut self, types: &mut Types, inst: &mut Instruction) -> Result<()> {
        inst.labels.clear();
        if self.tokens.eat_word("label") {
            return self.label(&mut inst.labels);
        }
        self.typed(types, &mut inst.operation.operands)?;
        self.next_target(&mut inst.labels)?;
        self.next_target(&mut inst.labels)
    }

    fn switch(&mut self, types: &mut Types, inst: &mut Instruction) -> Result<()> {
        inst.labels.clear();
        self.typed(types, &mut inst.operation.operands)?;
        self.next_target(&mut inst.labels)?;
        self.tokens.expect(Token::OpenBracket)?;
        while !self.tokens.eat(Token::CloseBracket) {
            self.typed(types, &mut inst.operation.operands)?;
            self.next_target(&mut inst.labels)?;
        }
        Ok(())
    }

    fn phi(&mut self, types: &mut Types, inst: &mut Instruction) -> Result<()> {
        inst.labels.clear();
        self.flags();
        let operation = &mut inst.operation;
        operation.ty = self.sized_type(types)?;
        let mut has_more = self.tokens.peek() == Token::OpenBracket;
        while has_more {
            self.tokens.expect(Token::OpenBracket)?;
            self.term(types, operation.ty, &mut operation.operands)?;
            self.comma()?;
            self.label(&mut inst.labels)?;
            self.tokens.expect(Token::CloseBracket)?;
            has_more = self.tokens.eat(Token::Comma);
        }
        Ok(())
    }

    fn alloca(&mut self, types: &mut Types, inst: &mut Instruction) -> Result<()> {
        let operation = &mut inst.operation;
        (operation.ty, operation.flags) = (self.sized_type(types)?, Flags::empty());
        inst.memory = Memory::default();
        while self.tokens.eat(Token::Comma) {
            if self.tokens.eat_word("align") {
                inst.memory.align = Some(self.tokens.alignment()?);
            } else if self.tokens.word() == "addrspace" || !operation.operands.is_empty() {
                operation.opcode = Opcode::Alloca(self.tokens.address_space()?);
            } else {
                self.typed(types, &mut operation.operands)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn access(&mut self, types: &mut Types, inst: &mut Instruction) -> Result<()> {
        let (is_atomic, is_volatile) = (self.tokens.eat_word("atomic"), self.tokens.eat_word("volatile"));
        let operation = &mut inst.operation;
        operation.ty = self.sized_type(types)?;
        if matches!(operation.opcode, Opcode::Store) {
            self.term(types, operation.ty, &mut operation.operands)?;
        }
        self.comma()?;
        self.typed(types, &mut operation.operands)?;
        let sync = if is_atomic { Some(self.synchronisation(inst.at)?) } else { None };
        inst.memory = Memory { align: self.final_alignment()?, is_volatile, sync };
        Ok(())
    }

    fn atomic(&mut self, types: &mut Types, inst: &mut Instruction) -> Result<()> {
        let operation = &mut inst.operation;
        let compares = matches!(operation.opcode, Opcode::CompareExchange(_));
        if compares {
            self.tokens.eat_word("weak");
        }
        let is_volatile = self.tokens.eat_word("volatile");
        if !compares {
            let op = opcode::atomic_op(self.tokens.word());
            operation.opcode = Opcode::Update(op.ok_or_else(|| self.tokens.expected("an atomic operation"))?);
            self.tokens.advance();
        }
        self.several(types, 2 + u64::from(compares), &mut operation.operands)?;
        let sync = Some(self.synchronisation(inst.at)?);
        if compares {
            operation.opcode = Opcode::CompareExchange(self.ordering()?);
        }
        inst.memory = Memory { align: self.final_alignment()?, is_volatile, sync };
        Ok(())
    }

    #[inline]
    fn final_alignment(&mut self) -> Result<Option<u32>> {
        if !self.tokens.eat(Token::Comma) {
            return Ok(None);
        }
        self.tokens.expect_word("align")?;
        self.tokens.alignment().map(Some)
    }

    /// Reads an optional `syncscope(...)`, and an ordering.
    fn synchronisation(&mut self, at: u32) -> Result<(Scope, Ordering)> {
        let mut scope = Scope::System;
        if self.tokens.eat_word("syncscope") {
            self.tokens.expect(Token::OpenParen)?;
            scope = opcode::scope(&self.tokens.string()?, at)?;
            self.tokens.expect(Token::CloseParen)?;
        }
        Ok((scope, self.ordering()?))
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let ordering = match self.tokens.word() {
            "unordered" | "monotonic" => Ordering::Relaxed,
            "acquire" => Ordering::Acquire,
            "release" => Ordering::Release,
            "acq_rel" => Ordering::AcqRel,
            "seq_cst" => Ordering::SeqCst,
            _ => return Err(self.tokens.expected("an ordering")),
        };
        self.tokens.advance();
        Ok(ordering)
    }
}
