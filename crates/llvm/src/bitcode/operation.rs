//! The operations that instructions and constants number alike.

use super::{File, codes};
use crate::error::Result;
use crate::syntax::instruction::Operation;
use crate::syntax::opcode::{Cast, Opcode};
use crate::types::{Scalar, Ty};

impl Operation {
    /// Takes the opcode of a keyword.
    #[inline(always)]
    pub(super) fn name(&mut self, word: &str) {
        (self.keyword, self.opcode) = Opcode::from_word(word).unwrap_or(("", Opcode::Unsupported));
    }
}

/// The operands and the type of the operation have been read.
impl File<'_> {
    fn name(&self, operation: &mut Operation, word: Option<&str>, number: u64, at: u32) -> Result<()> {
        operation.name(word.unwrap_or_default());
        if operation.keyword.is_empty() { Err(self.unknown(at, "operation", number)) } else { Ok(()) }
    }

    pub(super) fn unary(&self, operation: &mut Operation, number: u64, at: u32) -> Result<()> {
        self.name(operation, (number == 0).then_some("fneg"), number, at)
    }

    pub(super) fn binary(&self, operation: &mut Operation, number: u64, at: u32) -> Result<()> {
        let is_float = operation.operands[0].ty.element().is_some_and(Scalar::is_float);
        self.name(operation, codes::binary(number, is_float), number, at)
    }

    pub(super) fn cast(&self, operation: &mut Operation, number: u64, at: u32) -> Result<()> {
        self.name(operation, codes::cast(number), number, at)?;
        // A byte type is read as an integer, but unlike one it can be bitcast to and from a pointer.
        if self.has_byte_types && operation.opcode == Opcode::Cast(Cast::Bits) {
            let is_pointer = |ty: Ty| ty.element().is_some_and(Scalar::is_pointer);
            match (is_pointer(operation.operands[0].ty), is_pointer(operation.ty)) {
                (false, true) => operation.opcode = Opcode::Cast(Cast::IntToPtr),
                (true, false) => operation.opcode = Opcode::Cast(Cast::PtrToInt),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn comparison(&self, operation: &mut Operation, number: u64, at: u32) -> Result<()> {
        let integer = codes::integer_condition(number).map(|cond| ("icmp", Opcode::IntCompare(cond)));
        let either =
            integer.or(codes::float_condition(number).map(|cond| ("fcmp", Opcode::FloatCompare(cond))));
        (operation.keyword, operation.opcode) =
            either.ok_or_else(|| self.unknown(at, "condition", number))?;
        Ok(())
    }
}
