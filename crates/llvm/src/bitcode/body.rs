//! The instructions of a function.
//!
//! An operand counts back from the next value. Only one that counts forward is followed by its type, and only where
//! the instruction does not imply that. The locals are the blocks, then the parameters, then the results.

use wavesmith_ir::{Flags, Op};

use super::codes::{self, FLOAT_FLAGS, GEP_FLAGS, WRAP_FLAGS, inst};
use super::constant::Constants;
use super::unit::{Fields, Unit, signed, text};
use super::{File, damaged, metadata};
use crate::error::{Error, Result};
use crate::syntax::header::Param;
use crate::syntax::instruction::{Instruction, LocalId, Mention, Operation, Term, TermKind};
use crate::syntax::metadata::{Attachment, Node};
use crate::syntax::opcode::{Cast, Opcode};
use crate::syntax::outline::Directory;
use crate::types::{Ty, Types};

pub struct Body<'a> {
    pub(super) file: &'a File<'a>,
    pub(super) directory: &'a Directory<'a>,
    unit: &'a Unit,
    /// Its index among the bodies.
    pub(super) index: u32,
    pub(super) constants: Constants<'a>,
    /// The numbers of the first parameter, constant and result.
    first_param: u32,
    first_constant: u32,
    first_result: u32,
    /// Those of the parameters and results so far.
    types: Vec<Ty>,
    /// How many records, instructions and blocks have been read.
    records: usize,
    instructions: u64,
    blocks: u32,
    location: Option<Node>,
}

impl<'a> Body<'a> {
    pub fn new(
        file: &'a File<'a>,
        directory: &'a Directory<'a>,
        index: u32,
        params: usize,
    ) -> Result<Body<'a>> {
        let unit = file.function(index)?;
        let first_param = (file.symbols.len() + file.unit.constants.len()) as u32;
        let first_constant = first_param + params as u32;
        Ok(Body {
            file,
            directory,
            unit,
            index,
            constants: Constants::new(file, Some((unit, first_constant.into()))),
            first_param,
            first_constant,
            first_result: first_constant + unit.constants.len() as u32,
            types: Vec::with_capacity(params + unit.instructions.len()),
            records: 0,
            instructions: 0,
            blocks: 0,
            location: None,
        })
    }

    pub fn estimate(&self) -> usize {
        self.unit.instructions.len() + self.unit.blocks as usize
    }

    #[inline]
    fn define(&mut self, ty: Ty) -> LocalId {
        self.types.push(ty);
        LocalId::from_u32(self.unit.blocks + self.types.len() as u32 - 1)
    }

    pub fn parameter(&mut self, param: &Param) -> Result<LocalId> {
        Ok(self.define(param.ty))
    }

    #[inline]
    pub fn result(&mut self, _: &Instruction, ty: Ty) -> Result<Option<LocalId>> {
        Ok((ty != Ty::Void).then(|| self.define(ty)))
    }

    pub fn block(&mut self, _: bool) -> Result<Option<Mention>> {
        match (self.unit.instructions.get(self.records), self.blocks < self.unit.blocks) {
            (None, false) => Ok(None),
            (Some(record), true) => {
                self.blocks += 1;
                Ok(Some(Mention { local: LocalId::from_u32(self.blocks - 1), at: record.at }))
            }
            _ => Err(damaged(self.unit.instructions[0].at, "the function has a wrong number of blocks")),
        }
    }

    /// Its own, or else one that says what it is.
    pub fn name(&self, local: LocalId) -> String {
        let (is_block, index) = match local.as_u32().checked_sub(self.unit.blocks) {
            None => (true, local.as_u32()),
            Some(index) => (false, index),
        };
        let is_param = self.first_param + index < self.first_constant;
        let constants = if is_param { 0 } else { self.unit.constants.len() as u32 };
        let wanted = (is_block, if is_block { index } else { self.first_param + constants + index }.into());
        let mut name = format!("{}{index}", if is_block { "block" } else { "value" });
        // The message is about another fault than one among the names.
        _ = self.file.value_names(self.unit, |is_block, number, letters| {
            if (is_block, number) == wanted {
                name = text(letters).escape_debug().to_string();
            }
        });
        name
    }

    pub fn instruction(&mut self, types: &mut Types, inst: &mut Instruction<'a>) -> Result<()> {
        let unit = self.unit;
        let record = loop {
            let ended = || damaged(unit.instructions[0].at, "the last block has no terminator");
            let record = *unit.instructions.get(self.records).ok_or_else(ended)?;
            self.records += 1;
            if record.code != inst::BUNDLE {
                break record;
            }
            self.bundle(record.fields(&unit.operands))?;
        };
        let (at, fields) = (record.at, &mut record.fields(&unit.operands));
        (inst.at, inst.operation.flags) = (at, Flags::empty());
        inst.operation.operands.clear();
        inst.labels.clear();
        self.statement(types, record.code, fields, inst)?;
        if fields.rest.iter().any(|&operand| operand != 0) {
            return Err(self.file.unknown(at, "a longer form of instruction record", record.code.into()));
        }
        inst.attachments.clear();
        if let Some(next) = unit.instructions.get(self.records)
            && let inst::LOCATION | inst::SAME_LOCATION = next.code
        {
            if next.code == inst::LOCATION {
                self.location = Some(metadata::location(self.index, self.records));
            }
            inst.attachments.extend(self.location.map(|node| Attachment { name: "dbg", node, at }));
            self.records += 1;
        }
        for pairs in unit.attached_to(self.instructions) {
            self.file.attachments(self.index + 1, pairs, at, &mut inst.attachments)?;
        }
        self.instructions += 1;
        Ok(())
    }

    /// The number of the value that an operand counts back to.
    #[inline]
    pub(super) fn absolute(&self, distance: u64) -> u32 {
        self.next_value().wrapping_sub(distance as u32)
    }

    #[inline]
    fn next_value(&self) -> u32 {
        self.first_param + (self.types.len() + self.unit.constants.len()) as u32
    }

    /// `ty` is the type of a value that is not defined yet.
    pub(super) fn value(&mut self, types: &mut Types, number: u32, ty: Ty, at: u32) -> Result<Term> {
        let index = match number {
            _ if number >= self.first_result => number - self.first_param - self.unit.constants.len() as u32,
            _ if (self.first_param..self.first_constant).contains(&number) => number - self.first_param,
            _ => return self.constants.term(types, number.into(), at),
        };
        let ty = match self.types.get(index as usize) {
            Some(&ty) => ty,
            None if index as usize - self.types.len() < self.unit.instructions.len() => ty,
            None => return Err(damaged(at, "a value is not defined")),
        };
        Ok(Term { ty, at, kind: TermKind::Local(LocalId::from_u32(self.unit.blocks + index)) })
    }

    /// Reads an operand, and its type if that follows.
    #[inline]
    pub(super) fn typed(&mut self, types: &mut Types, fields: &mut Fields) -> Result<Term> {
        let number = self.absolute(fields.next()?);
        let is_early = number >= self.next_value();
        let ty = if is_early { self.file.ty(types, fields.next()?, fields.at)? } else { Ty::Void };
        self.value(types, number, ty, fields.at)
    }

    /// Reads an operand whose type is implied.
    #[inline]
    pub(super) fn implied(&mut self, types: &mut Types, fields: &mut Fields, ty: Ty) -> Result<Term> {
        self.value(types, self.absolute(fields.next()?), ty, fields.at)
    }

    /// Reads two operands of one type.
    #[inline]
    pub(super) fn pair(
        &mut self,
        types: &mut Types,
        fields: &mut Fields,
        terms: &mut Vec<Term>,
    ) -> Result<()> {
        let first = self.typed(types, fields)?;
        let second = self.implied(types, fields, first.ty)?;
        terms.extend([first, second]);
        Ok(())
    }

    /// Reads a constant by its own number.
    pub(super) fn constant(&mut self, types: &mut Types, fields: &mut Fields, ty: Ty) -> Result<Term> {
        self.value(types, fields.next()?.try_into().unwrap_or(u32::MAX), ty, fields.at)
    }

    fn label(&self, fields: &mut Fields) -> Result<Mention> {
        match fields.next()? {
            block if block < self.unit.blocks.into() => {
                Ok(Mention { local: LocalId::from_u32(block as u32), at: fields.at })
            }
            _ => Err(damaged(fields.at, "a block is not defined")),
        }
    }

    #[inline]
    fn statement(
        &mut self,
        types: &mut Types,
        code: u32,
        fields: &mut Fields,
        inst: &mut Instruction<'a>,
    ) -> Result<()> {
        match code {
            inst::CALL => self.call(types, fields, inst),
            inst::LOAD | inst::ATOMIC_LOAD | inst::STORE | inst::ATOMIC_STORE => {
                self.access(types, code, fields, inst)
            }
            inst::COMPARE_EXCHANGE | inst::UPDATE | inst::FENCE => self.atomic(types, code, fields, inst),
            inst::ALLOCA => self.alloca(types, fields, inst),
            inst::PHI | inst::BRANCH | inst::SWITCH => self.control(types, code, fields, inst),
            _ => self.operation(types, code, fields, &mut inst.operation),
        }
    }

    fn operation(
        &mut self,
        types: &mut Types,
        code: u32,
        fields: &mut Fields,
        operation: &mut Operation,
    ) -> Result<()> {
        let (file, at, terms) = (self.file, fields.at, &mut operation.operands);
        match code {
            inst::BINARY => {
                self.pair(types, fields, terms)?;
                file.binary(operation, fields.next()?, at)?;
            }
            inst::COMPARE => {
                self.pair(types, fields, terms)?;
                file.comparison(operation, fields.next()?, at)?;
            }
            inst::UNARY => {
                terms.push(self.typed(types, fields)?);
                file.unary(operation, fields.next()?, at)?;
            }
            inst::CAST => {
                terms.push(self.typed(types, fields)?);
                operation.ty = file.ty(types, fields.next()?, at)?;
                file.cast(operation, fields.next()?, at)?;
            }
            inst::SELECT => {
                self.pair(types, fields, terms)?;
                terms.insert(0, self.typed(types, fields)?);
                operation.name("select");
            }
            inst::GEP => {
                operation.flags = codes::flags(fields.next()?, GEP_FLAGS);
                operation.ty = file.sized_type(types, fields.next()?, at)?;
                while terms.is_empty() || !fields.rest.is_empty() {
                    terms.push(self.typed(types, fields)?);
                }
                operation.name("getelementptr");
            }
            _ => return self.plain_operation(types, code, fields, operation),
        }
        let meanings = match operation.opcode {
            Opcode::ElementPointer => return Ok(()),
            Opcode::Integer(Op::IAdd | Op::ISub | Op::IMul | Op::Shl) => WRAP_FLAGS,
            Opcode::Integer(_) => &[Flags::EXACT],
            Opcode::Float(_) | Opcode::Negate | Opcode::FloatCompare(_) | Opcode::Select => FLOAT_FLAGS,
            Opcode::Cast(Cast::FloatTrunc | Cast::FloatExtend) => FLOAT_FLAGS,
            // Promises that nothing uses.
            _ => &[],
        };
        if let bits @ 1.. = fields.optional() {
            operation.flags = codes::flags(bits, meanings);
        }
        Ok(())
    }

    /// One that has no flags.
    fn plain_operation(
        &mut self,
        types: &mut Types,
        code: u32,
        fields: &mut Fields,
        operation: &mut Operation,
    ) -> Result<()> {
        let (file, at, terms) = (self.file, fields.at, &mut operation.operands);
        let (word, typed) = match code {
            inst::RETURN => ("ret", usize::from(!fields.rest.is_empty())),
            inst::UNREACHABLE => ("unreachable", 0),
            inst::FREEZE => ("freeze", 1),
            inst::EXTRACT_VALUE => ("extractvalue", 1),
            inst::INSERT_VALUE => ("insertvalue", 2),
            inst::EXTRACT_ELEMENT => ("extractelement", 2),
            inst::INSERT_ELEMENT => {
                terms.push(self.typed(types, fields)?);
                terms.push(self.implied(
                    types,
                    fields,
                    terms[0].ty.element().map_or(Ty::Void, Ty::Scalar),
                )?);
                ("insertelement", 1)
            }
            inst::SHUFFLE => self.pair(types, fields, terms).map(|()| ("shufflevector", 1))?,
            inst::VA_ARG => {
                let list = file.ty(types, fields.next()?, at)?;
                terms.push(self.implied(types, fields, list)?);
                operation.ty = file.sized_type(types, fields.next()?, at)?;
                ("va_arg", 0)
            }
            _ if let Some(word) = codes::refused_instruction(code) => {
                return Err(Error::unsupported(at, format_args!("the instruction `{word}`")));
            }
            _ => return Err(file.unknown(at, "instruction record", code.into())),
        };
        for _ in 0..typed {
            terms.push(self.typed(types, fields)?);
        }
        while matches!(code, inst::EXTRACT_VALUE | inst::INSERT_VALUE)
            && (terms.len() == typed || !fields.rest.is_empty())
        {
            terms.push(Term { ty: Ty::I32, at, kind: TermKind::Bits(fields.next()?) });
        }
        operation.name(word);
        Ok(())
    }

    fn control(
        &mut self,
        types: &mut Types,
        code: u32,
        fields: &mut Fields,
        inst: &mut Instruction,
    ) -> Result<()> {
        let Instruction { operation, labels, .. } = inst;
        if code == inst::BRANCH {
            operation.name("br");
            labels.push(self.label(fields)?);
            if !fields.rest.is_empty() {
                labels.push(self.label(fields)?);
                operation.operands.push(self.implied(types, fields, Ty::BOOL)?);
            }
            return Ok(());
        }
        let ty = self.file.sized_type(types, fields.next()?, fields.at)?;
        operation.ty = ty;
        if code == inst::SWITCH {
            operation.name("switch");
            operation.operands.push(self.implied(types, fields, ty)?);
            labels.push(self.label(fields)?);
            while !fields.rest.is_empty() {
                operation.operands.push(self.constant(types, fields, ty)?);
                labels.push(self.label(fields)?);
            }
            return Ok(());
        }
        operation.name("phi");
        while fields.rest.len() > 1 {
            let number = self.absolute(signed(fields.next()?) as u64);
            operation.operands.push(self.value(types, number, ty, fields.at)?);
            labels.push(self.label(fields)?);
        }
        // Its fast-math flags.
        fields.optional();
        Ok(())
    }
}
