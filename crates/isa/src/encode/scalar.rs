//! Scalar ALU and scalar memory.

use super::{Checked, Encoder, Illegal, require};
use crate::layout::{Field, LayoutKind, code};
use crate::{Format, ModifierFlags, Opcode, Operand, Reg};
use std::mem::take;

impl Encoder<'_> {
    pub(super) fn scalar(&mut self) -> Checked {
        let (kind, immediate_field) = match self.format {
            Format::Sop1 => (LayoutKind::Sop1, Field::Src0),
            Format::Sop2 => (LayoutKind::Sop2, Field::Imm),
            Format::Sopc => (LayoutKind::Sopc, Field::Src1),
            Format::Sopk => (LayoutKind::Sopk, Field::Imm),
            _ => (LayoutKind::Sopp, Field::Imm),
        };
        let mut fields = self.start(kind)?;
        fields.set(Field::Dst, self.defs[0])?;
        if self.format != Format::Sopk {
            self.set_sources(&mut fields)?;
        } else if let Some(index) = self.info.encoded_sources().next() {
            fields.set(Field::Dst, self.sources[index])?;
        }
        if self.info.immediate.is_some() {
            fields.set(immediate_field, take(&mut self.left.imm))?;
        }
        match self.inst.opcode {
            Opcode::SSetGprIdxOn | Opcode::SSetGprIdxMode => {
                require(self.inst.modifiers.imm < 16, Illegal::Modifier)?
            }
            Opcode::SWaitcntVscnt
            | Opcode::SWaitcntVmcnt
            | Opcode::SWaitcntExpcnt
            | Opcode::SWaitcntLgkmcnt => {
                require(self.inst.sources[0] == Operand::Null, Illegal::Source(0))?;
            }
            opcode if opcode.names_barrier() => {
                let is_inline = self.inst.sources[0].constant().is_some() && self.sources[0] != code::LITERAL;
                require(is_inline || self.inst.sources[0] == Operand::M0, Illegal::Source(0))?;
            }
            _ => {}
        }
        self.finish(fields)
    }

    pub(super) fn scalar_memory(&mut self) -> Checked {
        let mut fields = self.start(LayoutKind::Smem)?;
        let is_off_limits = |reg| matches!(reg, Reg::M0 | Reg::EXEC_LO | Reg::EXEC_HI);
        require(!self.inst.def_regs().any(|range| is_off_limits(range.first)), Illegal::Def(0))?;
        fields.set(Field::Dst, self.defs[0])?;
        let Some(space) = self.inst.opcode.space() else { return self.finish(fields) };

        require(self.inst.sources[0] != Operand::Null, Illegal::Source(0))?;
        fields.set(Field::Base, self.sources[0] / 2)?;
        // A prefetch has its length in place of the data.
        if self.info.immediate.is_some() {
            fields.set(Field::Dst, take(&mut self.left.imm))?;
        } else {
            self.set_cache_policy(&mut fields)?;
        }
        let offset = self.take_offset(space)?;
        let offset = if self.target.offset_unit(space) == 4 { offset / 4 } else { offset };
        let register = self.inst.sources[1].regs().map(|_| self.sources[1]);
        let can_keep_zero = register.is_some() && offset == 0 && fields.layout.has(Field::HasSoffset);
        let keeps_zero = can_keep_zero && self.take_flag(ModifierFlags::ZERO_OFFSET);
        if let Some(null) = self.target.null_code() {
            fields.set(Field::Soffset, register.unwrap_or(null))?;
            fields.set_signed(Field::Offset, offset)?;
        } else if let (Some(register), 0, false) = (register, offset, keeps_zero) {
            require(register < 128, Illegal::Source(1))?;
            fields.set(Field::Offset, register)?;
        } else if offset > 0xff && fields.layout.width(Field::Offset) == 8 {
            require(register.is_none(), Illegal::Field("soffset"))?;
            fields.set(Field::Offset, code::LITERAL)?;
            self.literal = Some(offset as u32);
        } else {
            fields.set(Field::HasOffset, true)?;
            fields.set_signed(Field::Offset, offset)?;
            fields.set(Field::HasSoffset, register.is_some())?;
            fields.set(Field::Soffset, register.unwrap_or(0))?;
        }
        self.finish(fields)
    }
}
