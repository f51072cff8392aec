//! Reads the statements of a text in order, and assembles the instructions among them.

use wavesmith_elf::{CODE_FILL, Section};
use wavesmith_isa::parse::{
    self, Cursor, Expression, PendingField, Statement, StatementKind, Statements, Symbol,
};
use wavesmith_isa::{Feature, Opcode};

use crate::sections::Fate;
use crate::symbols::{Id, Value};
use crate::{Assembler, Error, Field, Fixup, Origin, Result};

/// The distance, in words, that a branch must not have with [`Feature::Offset3fBug`].
const FORBIDDEN_DISTANCE: i64 = 0x3f;

impl Assembler<'_> {
    /// Assembles the file, or a text that a macro or a repetition makes. The directive `ending` ends it early.
    /// An error's offset is in `text`.
    pub(crate) fn run(&mut self, text: &str, origin: Origin, ending: Option<&str>) -> Result {
        let outer = std::mem::replace(&mut self.origin, origin);
        let mut statements = parse::statements(text);
        let mut conditions = Vec::new();
        while let Some(statement) = statements.next() {
            let mut statement = statement?;
            if self.is_skipped(&mut statement, &mut conditions)? {
                continue;
            }
            if let StatementKind::Directive(name @ (".end" | ".exitm")) = statement.kind {
                if ending != Some(name) {
                    return Err(Error::new(statement.offset, format_args!("`{name}` cannot end this block")));
                }
                conditions.clear();
                break;
            }
            self.statement(statement, &mut statements, text)?;
        }
        self.origin = outer;
        conditions.last().map_or(Ok(()), |open| Err(Error::new(open.offset, "the condition has no `.endif`")))
    }

    fn statement<'a>(
        &mut self,
        statement: Statement<'a>,
        following: &mut Statements<'a>,
        text: &'a str,
    ) -> Result {
        let Statement { offset, ref kind, mut rest } = statement;
        match kind {
            StatementKind::Label(symbol) => {
                if let Symbol::Named(name) = symbol
                    && let Some(&size) = self.wave_sizes.get(&**name)
                {
                    self.target = self.target.with_wave_size(size).unwrap_or(self.target);
                }
                self.symbols.define_label(symbol, self.sections.position(), offset).map(drop)
            }
            StatementKind::Assignment(name) => self.assign(name, &mut rest, offset),
            _ if self.expand(&statement, following, text)? => Ok(()),
            StatementKind::Directive(name) => {
                self.directive(name, offset, &mut rest, following)?;
                rest.end()
            }
            StatementKind::Instruction if self.open_kernel.is_some() => {
                Err(Error::new(offset, "expected `.end_amdhsa_kernel`"))
            }
            StatementKind::Instruction => self.instruction(rest),
        }
    }

    pub(crate) fn assign(&mut self, name: &str, text: &mut Cursor, offset: usize) -> Result {
        if name == "." {
            return Err(Error::new(offset, "`.` cannot be assigned; use `.org`"));
        }
        let (value, place) = self.expression(text)?;
        self.symbols.assign(name, value, offset, place)?;
        text.end()
    }

    /// An expression, with its place in the file.
    pub(crate) fn expression(&mut self, text: &mut Cursor) -> Result<(Expression<Id>, usize)> {
        let (offset, expression) = (text.offset(), text.expression()?);
        Ok((self.symbols.bind(expression, self.sections.position(), offset)?, self.origin.place(offset)))
    }

    /// An expression that must be a number by now.
    pub(crate) fn number(&mut self, text: &mut Cursor) -> Result<i64> {
        let (offset, (expression, place)) = (text.offset(), self.expression(text)?);
        self.symbols.number(&expression, place).map_err(|error| Error { offset, ..error })
    }

    /// Likewise for one that must not be negative.
    pub(crate) fn count(&mut self, text: &mut Cursor) -> Result<u64> {
        let offset = text.offset();
        self.number(text)?.try_into().map_err(|_| Error::new(offset, "the number must not be negative"))
    }

    fn instruction(&mut self, text: Cursor) -> Result {
        let (offset, mut position) = (text.offset(), self.sections.position());
        let instruction = parse::instruction(self.target, text, &|name| self.symbols.constant(name))?;
        if !matches!(self.sections.fate(), Fate::Loaded(section) if section != Section::Zeroed) {
            return Err(Error::new(offset, "this section cannot hold instructions; put `.text` before them"));
        }
        if !position.offset.is_multiple_of(4) {
            return Err(Error::new(offset, "an instruction must start on a multiple of 4 bytes"));
        }
        self.words.clear();
        instruction.encode(self.target, &mut self.words).map_err(|error| Error::new(offset, error))?;
        for inst in [&instruction.inst].into_iter().chain(&instruction.dual) {
            inst.def_regs().chain(inst.source_regs()).for_each(|range| self.symbols.count(range));
        }
        if let Some(pending) = instruction.pending {
            let value = self.symbols.bind(pending.value, position, pending.offset)?;
            let field = match pending.field {
                PendingField::Literal => {
                    position.offset += 4 * (self.words.len() as u64 - 1);
                    Field::Literal
                }
                // A call would return to the padding, and LLVM leaves it alone.
                PendingField::Branch if instruction.inst.opcode == Opcode::SCallB64 => {
                    Field::Branch(usize::MAX)
                }
                PendingField::Branch => {
                    self.branches += 1;
                    self.words.extend(self.padded.contains(&self.branches).then_some(CODE_FILL));
                    Field::Branch(self.branches)
                }
            };
            self.fixups.push(Fixup { position, field, value, offset: self.origin.place(pending.offset) });
        }
        self.words.iter().try_for_each(|word| self.sections.push(&word.to_le_bytes(), offset))
    }

    /// The distance in words of a branch, if it goes to a whole word of its own section.
    pub(crate) fn distance(fixup: &Fixup, value: Value) -> Option<i64> {
        let is_near = Value { number: 0, ..value } == Value { number: 0, ..fixup.position.value() };
        let bytes = value.number.wrapping_sub(fixup.position.offset as i64 + 4);
        (is_near && bytes % 4 == 0).then_some(bytes / 4)
    }

    /// The branches that an `s_nop` must follow, beyond those that have one.
    pub(crate) fn branches_to_pad(&self) -> Vec<usize> {
        let fixups = self.fixups.iter().take_while(|_| self.target.has_feature(Feature::Offset3fBug));
        let forbidden = |fixup: &Fixup| match fixup.field {
            Field::Branch(number) if number != usize::MAX && !self.padded.contains(&number) => {
                let value = self.symbols.evaluate(&fixup.value, fixup.offset).ok()??;
                (Self::distance(fixup, value)? == FORBIDDEN_DISTANCE).then_some(number)
            }
            _ => None,
        };
        fixups.filter_map(forbidden).collect()
    }
}
