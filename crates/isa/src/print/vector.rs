//! Vector ALU and interpolation.

use super::{Printer, list, operand_text};
use crate::constant::FIRST_FLOAT_CODE;
use crate::layout::{Field, LayoutKind, RESULT_BIT};
use crate::spelling::{self, SELECTS, UNUSED};
use crate::{
    Dpp, DppControl, Encoding, Extension, Feature, Format, ModifierFlags, Modifiers, Opcode, OpcodeFlags,
    Operand, OperandClass, OperandInfo, Sdwa, ValueType,
};
use std::fmt;

impl Printer<'_, '_> {
    pub(super) fn vector(&mut self) -> fmt::Result {
        self.f.write_str(self.suffix())?;
        self.vector_def()?;
        if !self.inst.opcode.is_exchange() {
            self.def(1)?;
        }
        let opcode = self.inst.opcode;
        if opcode.is_mfma() {
            return self.mfma();
        }
        (0..self.info.sources.len()).try_for_each(|index| self.vector_source(index))?;
        let byte = self.modifiers.byte(opcode).filter(|_| self.target.has_feature(Feature::ByteSelect));
        if self.info.format == Format::Vop3p {
            self.packed_modifiers()?;
        } else if let Some(byte) = byte {
            self.number("byte_sel", byte.into())?;
        } else if opcode.is_row_swap() {
            self.number("bound_ctrl", (self.modifiers.op_sel >> 1).into())?;
            self.number("fi", (self.modifiers.op_sel & 1).into())?;
        } else if self.inst.encoding == Encoding::Long {
            if opcode.is(OpcodeFlags::TRUTH_TABLE) && self.modifiers.imm != 0 {
                write!(self.f, " bitop3:{:#x}", self.modifiers.imm)?;
            }
            self.op_sel()?;
        }
        self.result_modifiers()?;
        match self.modifiers.extension {
            Extension::None => Ok(()),
            Extension::Dpp(dpp) => self.dpp(dpp),
            Extension::Dpp8(dpp) => {
                write!(self.f, " dpp8:{}", list(dpp.lanes(), ","))?;
                self.number("fi", dpp.fetch_inactive.into())
            }
            Extension::Sdwa(sdwa) => self.sdwa(sdwa),
        }
    }

    fn mfma(&mut self) -> fmt::Result {
        let Modifiers { op_sel, op_sel_hi, neg, .. } = *self.modifiers;
        (0..3).try_for_each(|index| self.source(index))?;
        if self.inst.opcode.has_scales() {
            let row = self.info.sources[3];
            self.inst
                .scales()
                .into_iter()
                .try_for_each(|it| self.operand(operand_text(self.target, it, row)))?;
            if op_sel != 0 {
                self.bit_list("op_sel", op_sel, 0..3)?;
            }
            self.bit_list("op_sel_hi", op_sel_hi, 0..3)?;
        }
        let controls = self.modifiers.controls();
        self.number("cbsz", controls.cbsz.into())?;
        self.number("abid", controls.abid.into())?;
        self.number("blgp", controls.blgp.into())?;
        if neg == 0 { Ok(()) } else { self.bit_list("neg", neg, 0..3) }
    }

    fn suffix(&self) -> &'static str {
        let has_both =
            self.target.has_short(self.inst.opcode) && !self.inst.opcode.is(OpcodeFlags::SHORT_ONLY);
        match (self.modifiers.extension, self.inst.encoding) {
            (Extension::None, Encoding::Short) if has_both => "_e32",
            (Extension::None, Encoding::Long) if has_both || self.inst.opcode == Opcode::VNop => "_e64",
            (Extension::None, _) => "",
            (Extension::Sdwa(_), _) => "_sdwa",
            (_, Encoding::Long) => "_e64_dpp",
            _ => "_dpp",
        }
    }

    /// `.l` or `.h`, where the syntax names halves of VGPRs.
    fn half(&self, operand: Operand, row: OperandInfo, bit: u8) -> &'static str {
        let is_named =
            self.target.has_feature(Feature::True16Syntax) && !self.inst.opcode.is(OpcodeFlags::MIXED);
        match is_named && operand.is_vgpr() && row.ty.is_16_bit() {
            false => "",
            true if self.modifiers.op_sel & bit != 0 => ".h",
            true => ".l",
        }
    }

    fn vector_def(&mut self) -> fmt::Result {
        self.def(0)?;
        self.info
            .defs
            .first()
            .map_or(Ok(()), |&row| self.f.write_str(self.half(self.inst.defs[0], row, RESULT_BIT)))
    }

    fn vector_source(&mut self, index: usize) -> fmt::Result {
        let (operand, Some(&row)) = (self.inst.sources[index], self.info.sources.get(index)) else {
            return Ok(());
        };
        let is_implicit = self.inst.encoding == Encoding::Dual && row.ty == ValueType::LaneMask;
        if is_implicit || self.info.tied == Some(index as u8) {
            return Ok(());
        }
        let is_packed = self.info.format == Format::Vop3p && !self.inst.opcode.is(OpcodeFlags::MIXED);
        let has = |bits: u8| !is_packed && row.class != OperandClass::Literal && bits >> index & 1 != 0;
        let sext = if let Extension::Sdwa(sdwa) = self.modifiers.extension { sdwa.sext } else { 0 };
        let bar = if has(self.modifiers.abs) { "|" } else { "" };
        let (open, close) = match has(self.modifiers.neg) {
            // A minus sign would become part of the constant.
            true if operand.constant().is_some() => ("neg(", ")"),
            true => ("-", ""),
            false if has(sext) => ("sext(", ")"),
            false => ("", ""),
        };
        let splats = self.inst.opcode == Opcode::VPkFmacF16 && self.target.has_feature(Feature::SplatFmac);
        let operand = match operand {
            // The assembler wants a float as the value that both halves get.
            Operand::Const(bits) if splats && row.ty.inline_code(bits) >= Some(FIRST_FLOAT_CODE) => {
                Operand::Const((bits & 0xffff) * 0x1_0001)
            }
            _ => operand,
        };
        let (text, half) = (operand_text(self.target, operand, row), self.half(operand, row, 1 << index));
        self.operand(format_args!("{open}{bar}{text}{half}{bar}{close}"))
    }

    fn bit_list(
        &mut self,
        name: &str,
        bits: u8,
        positions: impl Iterator<Item = usize> + Clone,
    ) -> fmt::Result {
        write!(self.f, " {name}:{}", list(positions.map(|position| bits >> position & 1), ","))
    }

    fn op_sel(&mut self) -> fmt::Result {
        let operands = [self.inst.sources[0], self.inst.sources[1], self.inst.sources[2], self.inst.defs[0]];
        let shows_as_half = |index: usize| {
            self.target.has_feature(Feature::True16Syntax)
                && operands[index].is_vgpr()
                && !self.inst.opcode.is_row_permute()
        };
        if (0..4).all(|index| self.modifiers.op_sel >> index & 1 == 0 || shows_as_half(index)) {
            return Ok(());
        }
        self.bit_list("op_sel", self.modifiers.op_sel, spelling::op_sel_bits(self.inst.opcode))
    }

    fn packed_modifiers(&mut self) -> fmt::Result {
        let Modifiers { op_sel, op_sel_hi, neg, neg_hi, .. } = *self.modifiers;
        let is_mixed = self.inst.opcode.is(OpcodeFlags::MIXED);
        let is_sparse = self.inst.opcode.matrix().is_some_and(|matrix| matrix.sparse);
        self.number("index_key", if is_sparse { op_sel.into() } else { 0 })?;
        let lists = [
            ("op_sel", if is_sparse { 0 } else { op_sel }, 0),
            ("op_sel_hi", op_sel_hi, Modifiers::for_opcode(self.inst.opcode).op_sel_hi),
            ("neg_lo", if is_mixed { 0 } else { neg }, 0),
            ("neg_hi", neg_hi, 0),
        ];
        let sources = 0..self.info.encoded_sources().count();
        let mut changed = lists.into_iter().filter(|&(_, bits, default)| bits != default);
        changed.try_for_each(|(name, bits, _)| self.bit_list(name, bits, sources.clone()))
    }

    fn result_modifiers(&mut self) -> fmt::Result {
        self.word_if(self.modifiers.clamp, "clamp")?;
        self.f.write_str(["", " mul:2", " mul:4", " div:2"][self.modifiers.omod as usize])
    }

    fn dpp(&mut self, dpp: Dpp) -> fmt::Result {
        let f = &mut *self.f;
        match (dpp.control, spelling::dpp_control(self.target, dpp.control)) {
            (DppControl::QuadPerm(lanes), (name, _)) => {
                write!(f, " {name}:{}", list([0, 2, 4, 6].map(|shift| lanes >> shift & 3), ","))
            }
            (_, (name, Some(count))) => write!(f, " {name}:{count}"),
            (_, (name, None)) => write!(f, " {name}"),
        }?;
        write!(f, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
        self.number("bound_ctrl", dpp.bound_ctrl.into())?;
        self.number("fi", dpp.fetch_inactive.into())
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> fmt::Result {
        if self.info.format != Format::Vopc && !self.inst.opcode.widens_fp8() {
            write!(
                self.f,
                " dst_sel:{} dst_unused:{}",
                SELECTS[sdwa.dst as usize], UNUSED[sdwa.unused as usize]
            )?;
        }
        let mut selects = sdwa.sources.into_iter().take(self.info.sources.len()).enumerate();
        selects.try_for_each(|(index, select)| write!(self.f, " src{index}_sel:{}", SELECTS[select as usize]))
    }

    pub(super) fn interpolation(&mut self) -> fmt::Result {
        let Modifiers { attribute, channel, wait, imm, .. } = *self.modifiers;
        if self.info.format == Format::Vintrp {
            self.f.write_str("_e32")?;
        }
        self.vector_def()?;
        if self.info.format == Format::Vinterp {
            (0..3).try_for_each(|index| self.vector_source(index))?;
            self.result_modifiers()?;
            self.op_sel()?;
            return write!(self.f, " wait_exp:{wait}");
        }
        if self.inst.opcode == Opcode::VInterpMovF32 {
            self.operand(spelling::PARAMETERS.get(usize::from(imm)).unwrap_or(&"invalid"))?;
        }
        self.vector_source(0)?;
        if self.inst.opcode != Opcode::LdsDirectLoad {
            self.operand(format_args!("attr{attribute}.{}", spelling::CHANNELS[usize::from(channel & 3)]))?;
        }
        self.vector_source(1)?;
        self.flags(ModifierFlags::HIGH)?;
        match (self.info.format, self.target.has_field(LayoutKind::Ldsdir, Field::SkipVmemWait)) {
            (Format::Ldsdir, false) => write!(self.f, " wait_vdst:{wait}"),
            (Format::Ldsdir, true) => {
                let skips = !self.modifiers.has(ModifierFlags::WAIT_VMEM_SOURCES);
                write!(self.f, " wait_va_vdst:{wait} wait_vm_vsrc:{}", u8::from(skips))
            }
            _ => self.result_modifiers(),
        }
    }
}
