//! The records of `alloca`, loads, stores and atomics.

use wavesmith_ir::op::{Ordering, Scope};

use super::codes::{self, inst};
use super::symbol::alignment;
use super::unit::Fields;
use super::{Body, damaged};
use crate::error::{Error, Result};
use crate::syntax::instruction::{Instruction, Memory};
use crate::syntax::opcode::{self, Opcode};
use crate::types::{Scalar, Types};

impl Body<'_> {
    pub(super) fn alloca(
        &mut self,
        types: &mut Types,
        fields: &mut Fields,
        inst: &mut Instruction,
    ) -> Result<()> {
        const EXPLICIT_TYPE: u64 = 1 << 6;
        const SPECIAL_USES: [(u64, &str); 2] = [(1 << 5, "inalloca"), (1 << 7, "swifterror")];
        let (file, at, operation) = (self.file, fields.at, &mut inst.operation);
        operation.ty = file.sized_type(types, fields.next()?, at)?;
        let count_type = file.ty(types, fields.next()?, at)?;
        operation.operands.push(self.constant(types, fields, count_type)?);
        let bits = fields.next()?;
        if let Some((_, word)) = SPECIAL_USES.iter().find(|special| bits & special.0 != 0) {
            return Err(Error::unsupported(at, format_args!("`alloca {word}`")));
        }
        if bits & EXPLICIT_TYPE == 0 {
            return Err(damaged(at, "an `alloca` has no type"));
        }
        inst.memory = Memory { align: alignment(bits & 31 | bits >> 8 << 5), ..Memory::default() };
        let space = if fields.rest.is_empty() { file.stack_space } else { fields.next()? };
        (operation.keyword, operation.opcode) =
            ("alloca", Opcode::Alloca(Scalar::supported_pointer(space, at)?));
        Ok(())
    }

    pub(super) fn access(
        &mut self,
        types: &mut Types,
        code: u32,
        fields: &mut Fields,
        inst: &mut Instruction,
    ) -> Result<()> {
        let (operation, pointer) = (&mut inst.operation, self.typed(types, fields)?);
        if let inst::LOAD | inst::ATOMIC_LOAD = code {
            operation.name("load");
            operation.ty = self.file.sized_type(types, fields.next()?, fields.at)?;
        } else {
            operation.name("store");
            operation.operands.push(self.typed(types, fields)?);
            types.require_size(operation.operands[0].ty, fields.at)?;
        }
        operation.operands.push(pointer);
        let (align, is_volatile) = (alignment(fields.next()?), fields.next()? != 0);
        let is_atomic = matches!(code, inst::ATOMIC_LOAD | inst::ATOMIC_STORE);
        let sync = if is_atomic { Some(self.synchronisation(fields)?) } else { None };
        if is_atomic && fields.optional() != 0 {
            return Err(Error::unsupported(
                fields.at,
                format_args!("`{} atomic elementwise`", operation.keyword),
            ));
        }
        inst.memory = Memory { align, is_volatile, sync };
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        types: &mut Types,
        code: u32,
        fields: &mut Fields,
        inst: &mut Instruction,
    ) -> Result<()> {
        let (at, operation) = (fields.at, &mut inst.operation);
        if code == inst::FENCE {
            operation.name("fence");
            inst.memory = Memory { sync: Some(self.synchronisation(fields)?), ..Memory::default() };
            return Ok(());
        }
        operation.operands.push(self.typed(types, fields)?);
        if code == inst::UPDATE {
            operation.operands.push(self.typed(types, fields)?);
            let number = fields.next()?;
            let word =
                codes::update(number).ok_or_else(|| self.file.unknown(at, "atomic operation", number))?;
            let op = opcode::atomic_op(word)
                .ok_or_else(|| Error::unsupported(at, format!("`atomicrmw {word}`")))?;
            (operation.keyword, operation.opcode) = ("atomicrmw", Opcode::Update(op));
        } else {
            self.pair(types, fields, &mut operation.operands)?;
        }
        let (is_volatile, sync) = (fields.next()? != 0, Some(self.synchronisation(fields)?));
        if code == inst::COMPARE_EXCHANGE {
            (operation.keyword, operation.opcode) = ("cmpxchg", Opcode::CompareExchange(ordering(fields)?));
            // Whether it is weak, which only permits.
            fields.next()?;
        }
        inst.memory = Memory { align: alignment(fields.optional()), is_volatile, sync };
        Ok(())
    }

    fn synchronisation(&self, fields: &mut Fields) -> Result<(Scope, Ordering)> {
        let (ordering, number) = (ordering(fields)?, fields.next()? as usize);
        // A module that has only these two need not name them.
        let named =
            self.file.scopes.get(number).map(String::as_str).or(["singlethread", ""].get(number).copied());
        let name = named.ok_or_else(|| damaged(fields.at, "a scope is not defined"))?;
        Ok((opcode::scope(name, fields.at)?, ordering))
    }
}

fn ordering(fields: &mut Fields) -> Result<Ordering> {
    Ok(match fields.next()? {
        1 | 2 => Ordering::Relaxed,
        3 => Ordering::Acquire,
        4 => Ordering::Release,
        5 => Ordering::AcqRel,
        6 => Ordering::SeqCst,
        _ => return Err(damaged(fields.at, "an atomic instruction has no ordering")),
    })
}
