//! Checks operands against the opcode's row and turns them into operand codes.

use super::{AGPR_RESULT, Checked, Encoder, Illegal, require};
use crate::layout::code;
use crate::{
    ConstantForm, Format, ModifierFlags, Opcode, Operand, OperandClass, OperandInfo, Reg, RegRange, Target,
    ValueType,
};

/// Scalar registers with a code from here on are read-only.
const FIRST_READ_ONLY_CODE: u16 = 128;

impl Encoder<'_> {
    #[inline]
    pub(super) fn check_operands(&mut self) -> Checked {
        let (inst, info) = (self.inst, self.info);
        let to_lds = inst.modifiers.has(ModifierFlags::LDS);
        let (defs, spare_defs) = inst.defs.split_at(info.defs.len());
        for (index, (&def, &row)) in defs.iter().zip(info.defs).enumerate() {
            self.defs[index] = match lone_vgpr(def, row).filter(|_| info.format.is_valu() && !to_lds) {
                Some(code) => code,
                None => self.def_code(index, row)?,
            };
        }
        if let Some(index) = spare_defs.iter().position(|def| !matches!(def, Operand::Off)) {
            return Err(Illegal::Def(defs.len() + index));
        }
        let (sources, spare_sources) = inst.sources.split_at(info.sources.len());
        for (index, (&source, &row)) in sources.iter().zip(info.sources).enumerate() {
            self.sources[index] = match lone_vgpr(source, row).filter(|_| info.format != Format::Vop3p) {
                Some(code) => code,
                None => self.source_code(index, row)?,
            };
        }
        if let Some(index) = spare_sources.iter().position(|source| !matches!(source, Operand::Off)) {
            return Err(Illegal::Source(sources.len() + index));
        }
        require(!to_lds || !info.defs.is_empty(), Illegal::Field("lds"))?;
        let may_have_list = || info.format == Format::Mimg || inst.opcode.has_scales();
        require(inst.nsa.vgprs().is_empty() || may_have_list(), Illegal::Encoding)?;
        require(info.tied.is_none_or(|tied| inst.sources[usize::from(tied)] == inst.defs[0]), Illegal::Tie)
    }

    fn def_code(&mut self, index: usize, row: OperandInfo) -> Checked<u16> {
        let (inst, def, wrong) = (self.inst, self.inst.defs[index], Illegal::Def(index));
        if inst.modifiers.has(ModifierFlags::LDS) {
            require(self.target.can_load_to_lds(inst.opcode) && def == Operand::Off, Illegal::Field("lds"))?;
            return Ok(0);
        }
        let code = self.operand_code(def, row, self.target.def_dwords(inst, index), wrong)?;
        require(!(FIRST_READ_ONLY_CODE..code::FIRST_VGPR).contains(&code), wrong)?;
        Ok(code)
    }

    fn source_code(&mut self, index: usize, row: OperandInfo) -> Checked<u16> {
        let (inst, source) = (self.inst, self.inst.sources[index]);
        // The image encoder counts the addresses, which may be split or padded.
        let dwords = match source {
            Operand::Reg(addresses) if self.info.format == Format::Mimg && index == 3 => addresses.len,
            _ => self.target.source_dwords(inst, index),
        };
        match source {
            Operand::Literal(bits) if inst.reads_single_for_half(index) => self.use_literal(bits as u32),
            Operand::Const(bits) if inst.reads_single_for_half(index) => {
                row.ty.inline_code(bits).map(u16::from).ok_or(Illegal::Constant)
            }
            _ => self.operand_code(source, row, dwords, Illegal::Source(index)),
        }
    }

    #[inline]
    fn operand_code(
        &mut self,
        operand: Operand,
        row: OperandInfo,
        dwords: u8,
        wrong: Illegal,
    ) -> Checked<u16> {
        use OperandClass::*;
        match (operand, row.class) {
            (Operand::Reg(range), _) if range.len != dwords || dwords == 0 => Err(wrong),
            (Operand::Reg(range), Any | Vgpr | Agpr) if range.is_agpr() => {
                require(self.target.addressable_agprs() != 0, Illegal::Register)?;
                self.agprs |= match wrong {
                    _ if row.class == Agpr => 0,
                    Illegal::Source(index) => 1 << index,
                    Illegal::Def(index) => AGPR_RESULT << index,
                    _ => 0,
                };
                self.vector_code(range)
            }
            (Operand::Reg(range), Any | Vgpr) if range.is_vgpr() => self.vector_code(range),
            (Operand::Reg(range), Any | Scalar | Sgpr) if !range.is_vgpr() => scalar_code(self.target, range),
            (Operand::Off, _) if row.optional => Ok(0),
            (Operand::Null, Any | Scalar | Sgpr) if dwords <= 2 => {
                self.target.null_code().ok_or(Illegal::Register)
            }
            (Operand::Const(bits), Any | Scalar) => {
                match self.target.constant_form(self.target.resolve(row.ty), bits) {
                    Some(ConstantForm::Inline(code)) => Ok(code.into()),
                    Some(ConstantForm::Literal(word)) => self.use_literal(word),
                    None => Err(Illegal::Constant),
                }
            }
            // An operand of 16 bits sees half of the word, and the other half may hold anything.
            (Operand::Literal(bits), Any | Scalar | Literal) if row.ty.is_16_bit() && bits >> 32 == 0 => {
                self.use_literal(bits as u32)
            }
            (Operand::Const(bits) | Operand::Literal(bits), Any | Scalar | Literal) => {
                self.use_literal(row.ty.literal(bits).ok_or(Illegal::Constant)?)
            }
            (Operand::Symbol(..), Any | Scalar) if dwords == 1 => self.use_literal(0),
            _ => Err(wrong),
        }
    }

    /// An AGPR has the code of the VGPR with its number.
    #[inline]
    fn vector_code(&self, range: RegRange) -> Checked<u16> {
        let number = u16::from(range.first.0 as u8);
        let is_aligned = number % 2 == 0
            || self.target.vgpr_alignment(range.len) == 1
            || self.inst.opcode == Opcode::DsReadB96TrB6;
        require(number + u16::from(range.len) <= 256 && is_aligned, Illegal::Register)?;
        Ok(code::FIRST_VGPR + number)
    }

    fn use_literal(&mut self, word: u32) -> Checked<u16> {
        require(*self.literal.get_or_insert(word) == word, Illegal::Literal)?;
        Ok(code::LITERAL)
    }
}

/// The code of the usual operand: one VGPR where a dword of that file is taken.
#[inline(always)]
fn lone_vgpr(operand: Operand, row: OperandInfo) -> Option<u16> {
    let Operand::Reg(RegRange { first, len: 1 }) = operand else { return None };
    let takes_it = matches!(row.class, OperandClass::Any | OperandClass::Vgpr)
        && matches!(row.ty, ValueType::B32 | ValueType::F32);
    (takes_it && first.as_vgpr().is_some()).then_some(first.0)
}

#[inline]
fn scalar_code(target: Target, range: RegRange) -> Checked<u16> {
    let (first, len) = (range.first.0, u16::from(range.len));
    require(first % u16::from(target.sgpr_alignment(range.len)) == 0, Illegal::Register)?;
    if u32::from(first + len) <= target.addressable_sgprs() {
        return Ok(first);
    }
    require(len.is_power_of_two(), Illegal::Register)?;
    // An aperture is one operand code, read at either width.
    let is_aperture = (Reg::SHARED_BASE..=Reg::PRIVATE_LIMIT).contains(&range.first) && len == 2;
    let end = first + if is_aperture { 1 } else { len };
    let run = target
        .scalar_runs()
        .into_iter()
        .find(|&(start, count, _)| start.0 <= first && end <= start.0 + count);
    run.map(|(start, _, code)| code + first - start.0).ok_or(Illegal::Register)
}
