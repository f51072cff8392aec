//! Vector ALU: the short and long encodings, DPP, SDWA and interpolation.

use super::{Checked, Encoder, Fields, Illegal, require};
use crate::layout::{Field, LayoutKind, RESULT_BIT, code};
use crate::{
    DppControl, Encoding, Extension, Feature, Format, Matrix, ModifierFlags, Opcode, OpcodeFlags, Operand,
    OperandClass, OperandInfo, Reg, RegRange, Sdwa, Select, Unused, ValueType,
};
use std::mem::take;

/// The different scalar values that an instruction reads.
#[derive(Default)]
pub(super) struct ConstantBus {
    registers: [Option<RegRange>; 6],
    /// Bit n is set if the literal is read as n dwords.
    literal_widths: u8,
}

impl ConstantBus {
    fn add(&mut self, range: RegRange) {
        if let Some(slot) = self.registers.iter_mut().find(|slot| slot.is_none_or(|seen| seen == range)) {
            *slot = Some(range);
        }
    }

    pub fn count(&self) -> u8 {
        self.registers.iter().flatten().count() as u8 + self.literal_widths.count_ones() as u8
    }
}

impl Encoder<'_> {
    pub(super) fn vector(&mut self) -> Checked {
        let opcode = self.inst.opcode;
        self.check_masks()?;
        // One scalar always fits the bus.
        let scalars = self.sources[..self.info.sources.len()].iter().filter(|&&code| code < code::FIRST_VGPR);
        if scalars.count() + usize::from(opcode.is(OpcodeFlags::READS_VCC | OpcodeFlags::READS_M0)) > 1 {
            let mut bus = ConstantBus::default();
            self.add_scalar_reads(&mut bus);
            require(bus.count() <= self.target.constant_bus_limit(opcode), Illegal::ConstantBus)?;
        }
        if opcode.is_exchange() {
            require(self.inst.defs[1] == self.inst.sources[0], Illegal::Tie)?;
        }
        if self.format == Format::Vop3p
            && let Some(matrix) = opcode.matrix().filter(|_| opcode.is_mfma())
        {
            return self.mfma(matrix);
        }
        let extension = take(&mut self.left.extension);
        if let Extension::Sdwa(sdwa) = extension {
            return self.sdwa(sdwa);
        }
        let mut fields = match self.inst.encoding {
            _ if self.format == Format::Vop2 && opcode.selects_lane() => self.lane_access()?,
            Encoding::Short => self.short()?,
            Encoding::Long => self.long()?,
            Encoding::Dual => return Err(Illegal::Encoding),
        };
        if extension != Extension::None {
            return self.dpp(fields, extension);
        }
        fields.set(Field::Src0, self.sources[0])?;
        self.finish(fields)
    }

    #[inline]
    pub(super) fn add_scalar_reads(&self, bus: &mut ConstantBus) {
        let opcode = self.inst.opcode;
        for (index, row) in self.info.sources.iter().enumerate() {
            match self.inst.sources[index] {
                // The lane select has a path of its own from m0.
                Operand::M0 if opcode == Opcode::VWritelaneB32 && index == 1 => {}
                Operand::Reg(range) if !range.is_vgpr() => bus.add(range),
                _ if self.sources[index] == code::LITERAL => {
                    bus.literal_widths |= row.ty.dwords(self.target.wave_size()).unwrap_or(1);
                }
                _ => {}
            }
        }
        if opcode.is(OpcodeFlags::READS_VCC) {
            bus.add(Reg::VCC_LO.range(self.target.wave_size().mask_dwords()));
        }
        if opcode.is(OpcodeFlags::READS_M0) {
            bus.add(Reg::M0.range(1));
        }
    }

    /// What the row alone does not say about lane masks and lane selects.
    #[inline]
    fn check_masks(&self) -> Checked {
        let inst = self.inst;
        let is_special = |operand: Operand| {
            operand.regs().is_some_and(|range| range.first > Reg::ttmp(15) && !range.is_vgpr())
        };
        if self.format == Format::Vopc && inst.opcode.is(OpcodeFlags::WRITES_EXEC) {
            require(
                (inst.defs[0] != Operand::Off) == self.target.has_feature(Feature::CmpxWritesMask),
                Illegal::Def(0),
            )?;
        }
        if self.info.sources.get(2).is_some_and(|row| row.ty == ValueType::LaneMask) {
            require(!is_special(inst.sources[2]), Illegal::Source(2))?;
        }
        if inst.opcode == Opcode::VAccvgprWriteB32 && !self.target.has_feature(Feature::UnifiedRegisters) {
            require(inst.sources[0].regs().is_none_or(RegRange::is_vgpr), Illegal::Source(0))?;
        }
        if inst.opcode.selects_lane() {
            require(self.sources[1] != code::LITERAL, Illegal::Literal)?;
        }
        match self.info.defs {
            [.., row] if row.class == OperandClass::Sgpr => {
                let index = self.info.defs.len() - 1;
                let is_exec = row.ty == ValueType::LaneMask && inst.defs[index] == self.target.exec();
                require(!is_special(inst.defs[index]) || (is_exec && index == 0), Illegal::Def(index))
            }
            _ => Ok(()),
        }
    }

    /// The short encodings have no field for a lane mask.
    #[inline]
    pub(super) fn require_implicit_masks(&self, first_def: usize) -> Checked {
        if !self.info.has_masks() {
            return Ok(());
        }
        let vcc = self.target.vcc();
        let is_wrong = |(row, &operand): (&OperandInfo, &Operand)| {
            row.ty == ValueType::LaneMask && operand != vcc && operand != Operand::Off
        };
        let mut defs = self.info.defs.iter().zip(&self.inst.defs).skip(first_def);
        require(
            !defs.any(is_wrong) && !self.info.sources.iter().zip(&self.inst.sources).any(is_wrong),
            Illegal::Encoding,
        )
    }

    #[inline]
    fn start_short(&self) -> Checked<Fields> {
        self.start(match self.format {
            Format::Vop1 => LayoutKind::Vop1,
            Format::Vop2 => LayoutKind::Vop2,
            Format::Vopc => LayoutKind::Vopc,
            _ => return Err(Illegal::Encoding),
        })
    }

    /// Everything but source 0, which DPP moves to its own word.
    #[inline]
    fn short(&mut self) -> Checked<Fields> {
        let mut fields = self.start_short()?;
        self.require_implicit_masks(0)?;
        if self.info.has_halves() && self.target.has_feature(Feature::True16) {
            self.fold_halves()?;
        }
        if self.format != Format::Vopc {
            fields.set(Field::Dst, self.defs[0] as u8)?;
        }
        if let Some(index) = self.info.encoded_sources().nth(1) {
            require(self.sources[index] >= code::FIRST_VGPR, Illegal::Source(index))?;
            fields.set(Field::Src1, self.sources[index] as u8)?;
        }
        Ok(fields)
    }

    /// Likewise for VOP2's access to one lane, whose 8-bit fields can hold scalar operands.
    fn lane_access(&self) -> Checked<Fields> {
        require(self.inst.encoding == Encoding::Long, Illegal::Encoding)?;
        let mut fields = self.start_short()?;
        fields.set(Field::Dst, self.defs[0] as u8)?;
        fields.set(Field::Src1, self.sources[1])?;
        Ok(fields)
    }

    /// Moves `op_sel` into the top bit of each 16-bit VGPR operand's number.
    fn fold_halves(&mut self) -> Checked {
        let selectable =
            if self.target.has_feature(Feature::True16Syntax) { self.inst.modifiers.op_sel } else { 0 };
        let result = self.info.defs.first().map(|row| (row, &mut self.defs[0], RESULT_BIT));
        let sources = self.info.sources.iter().zip(&mut self.sources).zip(0..);
        let sources = sources.filter(|&(_, index)| self.info.tied != Some(index));
        for (row, code, bit) in sources.map(|((row, code), index)| (row, code, 1 << index)).chain(result) {
            if row.ty.is_16_bit() && *code >= code::FIRST_VGPR {
                require(*code & code::HIGH_HALF == 0, Illegal::Register)?;
                if selectable & bit != 0 {
                    *code |= code::HIGH_HALF;
                    self.left.op_sel &= !bit;
                }
            }
        }
        Ok(())
    }

    /// Everything but source 0.
    fn long(&mut self) -> Checked<Fields> {
        let opcode = self.inst.opcode;
        require(opcode.has_long(), Illegal::Encoding)?;
        require(self.literal.is_none() || self.target.has_feature(Feature::Vop3Literal), Illegal::Literal)?;
        self.number += self.target.long_opcode_base(self.format);
        let mut fields =
            self.start(if self.format == Format::Vop3p { LayoutKind::Vop3p } else { LayoutKind::Vop3 })?;
        // From gfx10 `v_cmpx` names EXEC in the field of the mask that it no longer writes.
        let result = if self.format == Format::Vopc && self.inst.defs[0] == Operand::Off {
            Reg::EXEC_LO.0
        } else {
            self.defs[0]
        };
        fields.set(Field::Dst, result as u8)?;
        for (index, field) in self.info.encoded_sources().skip(1).zip([Field::Src1, Field::Src2]) {
            fields.set(field, self.sources[index])?;
        }
        if let Some(matrix) = opcode.matrix() {
            self.set_matrix_modifiers(matrix, &mut fields)?;
        } else if self.format == Format::Vop3p {
            self.set_packed_modifiers(&mut fields)?;
        } else if opcode.is(OpcodeFlags::TRUTH_TABLE) {
            let table = take(&mut self.left.imm);
            require(table <= 0xff, Illegal::Field("bitop3"))?;
            fields.set(Field::Neg, table & 7)?;
            fields.set(Field::Abs, table >> 3 & 7)?;
            fields.set(Field::Omod, table >> 6)?;
            fields.set(Field::OpSel, self.take_op_sel())?;
        } else {
            let floats = self.info.float_sources();
            fields.set(Field::Neg, take_bits(&mut self.left.neg, floats))?;
            if self.info.defs.len() == 2 && !opcode.is_exchange() {
                fields.set(Field::Sdst, self.defs[1])?;
            } else {
                fields.set(Field::Abs, take_bits(&mut self.left.abs, floats))?;
                fields.set(Field::OpSel, self.take_op_sel())?;
            }
        }
        self.set_result_modifiers(&mut fields)?;
        Ok(fields)
    }

    #[inline]
    fn take_op_sel(&mut self) -> u8 {
        if self.left.op_sel == 0 || !self.target.has_op_sel(self.inst.opcode) {
            return 0;
        }
        let mut selectable = self.info.selectable_halves();
        // LLVM spells these two's halves only as suffixes, which scalar sources do not take.
        if matches!(self.inst.opcode, Opcode::VCndmaskB16 | Opcode::VFmacF16) {
            selectable &= !self.scalar_sources();
        }
        take_bits(&mut self.left.op_sel, selectable)
    }

    /// A bit for each of the first two sources that is not a VGPR.
    fn scalar_sources(&self) -> u8 {
        u8::from(self.sources[0] < code::FIRST_VGPR) | u8::from(self.sources[1] < code::FIRST_VGPR) << 1
    }

    fn set_matrix_modifiers(&mut self, matrix: Matrix, fields: &mut Fields) -> Checked {
        let fits = match self.inst.sources[2] {
            Operand::Const(bits) => self.inst.opcode.takes_as_accumulator(bits),
            other => other.is_vgpr(),
        };
        require(fits, Illegal::Source(2))?;
        require(take(&mut self.left.op_sel_hi) == 0b111, Illegal::Modifier)?;
        let allowed = self.target.matrix_modifiers(matrix);
        fields.set(Field::Neg, take_bits(&mut self.left.neg, allowed.neg))?;
        fields.set(Field::NegHi, take_bits(&mut self.left.neg_hi, allowed.neg_hi))?;
        fields.set(Field::OpSel, take_bits(&mut self.left.op_sel, allowed.op_sel))?;
        fields.set(Field::OpSelHi, 0b111u8)
    }

    fn set_packed_modifiers(&mut self, fields: &mut Fields) -> Checked {
        let opcode = self.inst.opcode;
        let present = (1 << self.info.encoded_sources().count()) - 1;
        // llc also sets these bits on packed integers.
        let signed =
            if self.info.defs[0].ty == ValueType::V2B16 { present } else { self.info.float_sources() };
        let negatable = if opcode.is(OpcodeFlags::SIGN_MODIFIERS) { 0b11 } else { signed };
        fields.set(Field::Neg, take_bits(&mut self.left.neg, negatable))?;
        // Mixed precision has no high halves to negate, and uses those bits for `abs`.
        let high = if opcode.is(OpcodeFlags::MIXED) { &mut self.left.abs } else { &mut self.left.neg_hi };
        fields.set(Field::NegHi, take_bits(high, signed))?;
        if !self.target.has_op_sel(opcode) {
            require(take(&mut self.left.op_sel_hi) == present, Illegal::Modifier)?;
            return fields.set(Field::OpSelHi, 0b111u8);
        }
        fields.set(Field::OpSel, take_bits(&mut self.left.op_sel, present))?;
        // LLVM sets the bit of a source that is not there.
        fields.set(Field::OpSelHi, take_bits(&mut self.left.op_sel_hi, present) | 0b111 & !present)
    }

    #[inline]
    fn set_result_modifiers(&mut self, fields: &mut Fields) -> Checked {
        if self.left.clamp && self.target.takes_clamp(self.inst.opcode) {
            fields.set(Field::Clamp, take(&mut self.left.clamp))?;
        }
        if self.inst.opcode.is(OpcodeFlags::OMOD) {
            fields.set(Field::Omod, take(&mut self.left.omod) as u8)?;
        }
        Ok(())
    }

    fn dpp(&mut self, mut fields: Fields, extension: Extension) -> Checked {
        let is_long = self.inst.encoding == Encoding::Long;
        let has_form = self.target.has_feature(Feature::LongDpp) || !is_long;
        let is_wide = || {
            matches!(extension, Extension::Dpp(dpp) if matches!(dpp.control, DppControl::RowShare(_)))
                && self.target.has_wide_dpp(self.inst.opcode)
        };
        require(has_form && (self.target.has_dpp(self.inst.opcode) || is_wide()), Illegal::Encoding)?;
        require(self.literal.is_none(), Illegal::Literal)?;
        // LLVM gives the dot products of 8-bit floats no scalar addend here.
        let is_strict = self.format == Format::Vop3p && self.info.sources[0].ty == ValueType::B32;
        let vectors = match self.target.has_feature(Feature::ScalarDppSource) && self.format != Format::Vop3p
        {
            _ if is_strict => 3,
            true => 1,
            false => 2,
        };
        for index in self.info.encoded_sources().take(vectors) {
            require(self.sources[index] >= code::FIRST_VGPR, Illegal::Source(index))?;
        }
        let (mut word, announcement) = match extension {
            Extension::Dpp(dpp) => {
                let mut word = Fields::new(self.target, LayoutKind::Dpp16)?;
                let control = dpp.control.bits().filter(|_| self.target.has_dpp_control(dpp.control));
                word.set(Field::Control, control.ok_or(Illegal::Field("dpp_ctrl"))?)?;
                word.set(Field::RowMask, dpp.row_mask)?;
                word.set(Field::BankMask, dpp.bank_mask)?;
                word.set(Field::BoundCtrl, dpp.bound_ctrl)?;
                word.set(Field::FetchInactive, dpp.fetch_inactive)?;
                if !is_long {
                    word.set(Field::Neg, take_bits(&mut self.left.neg, self.info.float_sources()))?;
                    word.set(Field::Abs, take_bits(&mut self.left.abs, self.info.float_sources()))?;
                }
                (word, code::DPP16)
            }
            Extension::Dpp8(dpp) => {
                let mut word = Fields::new(self.target, LayoutKind::Dpp8)?;
                word.set(Field::Control, dpp.bits())?;
                (word, if dpp.fetch_inactive { code::DPP8_FETCH_INACTIVE } else { code::DPP8 })
            }
            Extension::None | Extension::Sdwa(_) => return Err(Illegal::Encoding),
        };
        fields.set(Field::Src0, announcement)?;
        word.set(Field::Src0, self.sources[0] as u8)?;
        self.finish(fields)?;
        self.finish(word)
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> Checked {
        require(
            self.inst.encoding == Encoding::Short && self.target.has_sdwa(self.inst.opcode),
            Illegal::Encoding,
        )?;
        require(self.literal.is_none(), Illegal::Literal)?;
        let mut fields = self.start_short()?;
        let mut word = Fields::new(self.target, LayoutKind::Sdwa)?;
        fields.set(Field::Src0, code::SDWA)?;
        word.set(Field::Src0, self.sources[0] as u8)?;
        word.set(Field::Src0Sel, sdwa.sources[0] as u8)?;
        let mut present = 0b01;
        if self.format == Format::Vop1 {
            require(sdwa.sources[1] == Select::Dword, Illegal::Modifier)?;
        } else {
            present = 0b11;
            fields.set(Field::Src1, self.sources[1] as u8)?;
            word.set(Field::Src1Sel, sdwa.sources[1] as u8)?;
        }
        word.set(Field::Scalar, self.scalar_sources() & present)?;
        let floats = self.info.float_sources();
        let extended = if self.inst.opcode.widens_fp8() { 0 } else { present & !floats };
        require(sdwa.sext & !extended == 0, Illegal::Modifier)?;
        word.set(Field::Sext, sdwa.sext)?;
        word.set(Field::Neg, take_bits(&mut self.left.neg, floats))?;
        word.set(Field::Abs, take_bits(&mut self.left.abs, floats))?;

        let is_whole = sdwa.dst == Select::Dword;
        if self.format == Format::Vopc {
            require(is_whole && sdwa.unused == Unused::Pad, Illegal::Modifier)?;
            if self.inst.defs[0] != self.target.vcc() && self.inst.defs[0] != Operand::Off {
                word.set(Field::HasSdst, true)?;
                word.set(Field::Sdst, self.defs[0])?;
            }
        } else {
            self.require_implicit_masks(1)?;
            require(is_whole || self.info.tied.is_none(), Illegal::Modifier)?;
            require(
                is_whole && sdwa.unused == Unused::Pad || !self.inst.opcode.widens_fp8(),
                Illegal::Modifier,
            )?;
            fields.set(Field::Dst, self.defs[0] as u8)?;
            word.set(Field::DstSel, sdwa.dst as u8)?;
            word.set(Field::DstUnused, sdwa.unused as u8)?;
            word.set(Field::Clamp, take(&mut self.left.clamp))?;
            if self.info.defs[0].ty.is_float() {
                word.set(Field::Omod, take(&mut self.left.omod) as u8)?;
            }
        }
        self.finish(fields)?;
        self.finish(word)
    }

    pub(super) fn interpolation(&mut self) -> Checked {
        let mut fields = self.start(match self.format {
            Format::Vintrp => LayoutKind::Vintrp,
            Format::Vop3interp => LayoutKind::Vop3,
            Format::Vinterp => LayoutKind::Vinterp,
            _ => LayoutKind::Ldsdir,
        })?;
        fields.set(Field::Dst, self.defs[0] as u8)?;
        if self.format == Format::Vinterp {
            self.set_sources(&mut fields)?;
            fields.set(Field::Neg, take(&mut self.left.neg))?;
            fields.set(Field::OpSel, self.take_op_sel())?;
            fields.set(Field::Wait, take(&mut self.left.wait))?;
            self.set_result_modifiers(&mut fields)?;
            return self.finish(fields);
        }

        let (attribute, channel) = (take(&mut self.left.attribute), take(&mut self.left.channel));
        require(
            self.inst.opcode != Opcode::LdsDirectLoad || (attribute, channel) == (0, 0),
            Illegal::Modifier,
        )?;
        require(attribute <= 32 && channel < 4, Illegal::Field("attribute"))?;
        if self.format == Format::Vop3interp {
            let high = self.take_flag(ModifierFlags::HIGH);
            fields.set(Field::Src0, u16::from(attribute | channel << 6) | u16::from(high) << 8)?;
            fields.set(Field::Src1, self.sources[0])?;
            fields.set(Field::Src2, self.sources[1])?;
            fields.set(Field::Neg, take_bits(&mut self.left.neg, self.info.float_sources()) << 1)?;
            fields.set(Field::Abs, take_bits(&mut self.left.abs, self.info.float_sources()) << 1)?;
            self.set_result_modifiers(&mut fields)?;
            return self.finish(fields);
        }

        fields.set(Field::Attribute, attribute)?;
        fields.set(Field::Channel, channel)?;
        if self.format == Format::Ldsdir {
            fields.set(Field::Wait, take(&mut self.left.wait))?;
            if fields.layout.has(Field::SkipVmemWait) {
                fields.set(Field::SkipVmemWait, !self.take_flag(ModifierFlags::WAIT_VMEM_SOURCES))?;
            }
        } else if self.inst.opcode == Opcode::VInterpMovF32 {
            require(self.left.imm < 3, Illegal::Field("parameter"))?;
            fields.set(Field::Src0, take(&mut self.left.imm))?;
        } else {
            fields.set(Field::Src0, self.sources[0] as u8)?;
        }
        self.finish(fields)
    }
}

/// Removes the `allowed` bits from `bits` and returns them.
#[inline]
fn take_bits(bits: &mut u8, allowed: u8) -> u8 {
    let taken = *bits & allowed;
    *bits &= !allowed;
    taken
}
