//! Vector ALU and interpolation.

use super::{DecodeError, Decoder, Fields, Read};
use crate::layout::{Field, LOAD_SCALES, LayoutKind, RESULT_BIT, code};
use crate::{
    Dpp, Dpp8, DppControl, Encoding, Extension, Feature, Format, Inst, ModifierFlags, Modifiers, Omod,
    Opcode, OpcodeFlags, OperandClass, Reg, Sdwa, Select, Unused, ValueType,
};
use std::mem::take;

const SOURCE_FIELDS: [Field; 3] = [Field::Src0, Field::Src1, Field::Src2];

impl Decoder<'_> {
    pub(super) fn short(&mut self, fields: &mut Fields, format: Format) -> Read<Inst> {
        let mut inst = self.start(fields, format)?.with_encoding(Encoding::Short);
        let info = inst.opcode.info();
        let vcc = Reg::VCC_LO.0;
        let mut codes = [fields.get(Field::Src0), fields.vgpr(Field::Src1), vcc];
        let mut result = if format == Format::Vopc { vcc } else { self.result_code(fields, &inst) };
        if inst.opcode.selects_lane() {
            (inst.encoding, codes[1]) = (Encoding::Long, codes[1] - code::FIRST_VGPR);
        }
        if codes[0] == code::SDWA {
            self.sdwa(&mut inst.modifiers, format, &mut codes, &mut result)?;
        }
        codes[0] = self.dpp(&mut inst, codes[0])?;
        if self.target.has_feature(Feature::True16) {
            let sources = info
                .encoded_sources()
                .zip(&mut codes)
                .map(|(index, code)| (&info.sources[index], code, 1 << index));
            for (row, code, bit) in sources.chain(info.defs.first().map(|row| (row, &mut result, RESULT_BIT)))
            {
                if row.ty.is_16_bit() && *code >= code::FIRST_VGPR + code::HIGH_HALF {
                    *code -= code::HIGH_HALF;
                    inst.modifiers.op_sel |= bit;
                }
            }
        }
        self.set_result(&mut inst, result)?;
        if let Some(second) = info.defs.get(1) {
            self.set_def(&mut inst, 1, if second.ty == ValueType::LaneMask { vcc } else { codes[0] })?;
        }
        self.set_sources(&mut inst, |position| codes[position])?;
        Ok(inst)
    }

    fn result_code(&self, fields: &mut Fields, inst: &Inst) -> u16 {
        let is_scalar = inst.opcode.info().defs.first().is_some_and(|row| row.class == OperandClass::Sgpr);
        if is_scalar { fields.get(Field::Dst) } else { fields.vgpr(Field::Dst) }
    }

    fn set_result(&self, inst: &mut Inst, code: u16) -> Read {
        let writes_only_exec =
            inst.opcode.is(OpcodeFlags::WRITES_EXEC) && !self.target.has_feature(Feature::CmpxWritesMask);
        if writes_only_exec || inst.opcode.info().defs.is_empty() {
            Ok(())
        } else {
            self.set_def(inst, 0, code)
        }
    }

    /// Reads a DPP word if `source` announces one, and returns the code of the real source 0.
    fn dpp(&mut self, inst: &mut Inst, source: u16) -> Read<u16> {
        let kind = match source {
            code::DPP16 => LayoutKind::Dpp16,
            code::DPP8 | code::DPP8_FETCH_INACTIVE => LayoutKind::Dpp8,
            _ => return Ok(source),
        };
        let word = &mut self.fields(kind)?;
        inst.modifiers.extension = if kind == LayoutKind::Dpp8 {
            Extension::Dpp8(Dpp8::from_bits(
                word.wide(Field::Control) as u32,
                source == code::DPP8_FETCH_INACTIVE,
            ))
        } else {
            Extension::Dpp(Dpp {
                control: DppControl::from_bits(word.get(Field::Control)).ok_or(self.unsupported())?,
                row_mask: word.byte(Field::RowMask),
                bank_mask: word.byte(Field::BankMask),
                bound_ctrl: word.flag(Field::BoundCtrl),
                fetch_inactive: word.flag(Field::FetchInactive),
            })
        };
        let (neg, abs) = (word.byte(Field::Neg), word.byte(Field::Abs));
        if inst.encoding == Encoding::Short {
            (inst.modifiers.neg, inst.modifiers.abs) = (neg, abs);
        }
        // A long encoding has its own modifiers, which ACO repeats here.
        self.require(neg & !inst.modifiers.neg == 0 && abs & !inst.modifiers.abs == 0)?;
        let source = word.vgpr(Field::Src0);
        self.require(word.is_spent())?;
        Ok(source)
    }

    fn sdwa(
        &mut self,
        modifiers: &mut Modifiers,
        format: Format,
        codes: &mut [u16; 3],
        result: &mut u16,
    ) -> Read {
        let word = &mut self.fields(LayoutKind::Sdwa)?;
        let unsupported = self.unsupported();
        let select = |bits: u8| Select::ALL.get(usize::from(bits)).copied().ok_or(unsupported);
        codes[0] = word.vgpr(Field::Src0);
        let scalar = word.byte(Field::Scalar);
        for index in (0..2).filter(|index| scalar >> index & 1 != 0) {
            codes[index] -= code::FIRST_VGPR;
        }
        let mut sdwa = Sdwa { sext: word.byte(Field::Sext), ..Sdwa::default() };
        sdwa.sources[0] = select(word.byte(Field::Src0Sel))?;
        if format != Format::Vop1 {
            sdwa.sources[1] = select(word.byte(Field::Src1Sel))?;
        }
        if format != Format::Vopc {
            sdwa.dst = select(word.byte(Field::DstSel))?;
            sdwa.unused = *Unused::ALL.get(usize::from(word.byte(Field::DstUnused))).ok_or(unsupported)?;
            read_result_modifiers(word, modifiers);
        } else if word.flag(Field::HasSdst) {
            *result = word.get(Field::Sdst);
        }
        (modifiers.neg, modifiers.abs) = (word.byte(Field::Neg), word.byte(Field::Abs));
        modifiers.extension = Extension::Sdwa(sdwa);
        self.require(word.is_spent())
    }

    pub(super) fn long(&mut self, fields: &mut Fields) -> Read<Inst> {
        let number = fields.get(Field::Op);
        let formats = [Format::Vop3, Format::Vop3interp, Format::Vop1, Format::Vop2, Format::Vopc];
        let find = |format| {
            Opcode::from_number(
                self.target,
                format,
                number.checked_sub(self.target.long_opcode_base(format))?,
            )
        };
        let opcode = formats.into_iter().find_map(find).filter(|opcode| opcode.has_long());
        let opcode = opcode.filter(|&it| !it.selects_lane() || self.target.format(it) == Some(Format::Vop3));
        let mut inst = Inst::new(opcode.ok_or(DecodeError::Unknown(self.words[0]))?, &[], &[]);
        if inst.opcode == Opcode::VNop {
            return Ok(inst.with_encoding(Encoding::Long));
        }
        read_result_modifiers(fields, &mut inst.modifiers);
        inst.modifiers.neg = fields.byte(Field::Neg);
        if inst.opcode.info().defs.len() == 2 && !inst.opcode.is_exchange() {
            self.set_def(&mut inst, 1, fields.get(Field::Sdst))?;
            // Without that feature, the bit is one of the register's.
            inst.modifiers.clamp &= self.target.has_feature(Feature::IntegerClamp);
        } else {
            (inst.modifiers.abs, inst.modifiers.op_sel) =
                (fields.byte(Field::Abs), fields.byte(Field::OpSel));
        }
        if inst.opcode.is(OpcodeFlags::TRUTH_TABLE) {
            let Modifiers { neg, abs, omod, imm, .. } = &mut inst.modifiers;
            *imm = (take(neg) | take(abs) << 3 | (take(omod) as u8) << 6).into();
        }
        if inst.opcode.is_exchange() {
            self.set_def(&mut inst, 1, fields.get(Field::Src0))?;
        }
        if inst.opcode.format() != Format::Vop3interp {
            return self.long_operands(fields, inst);
        }
        let attribute = fields.get(Field::Src0);
        let modifiers = &mut inst.modifiers;
        (modifiers.attribute, modifiers.channel) = (attribute as u8 & 0x3f, attribute as u8 >> 6);
        modifiers.flags.set(ModifierFlags::HIGH, attribute >> 8 != 0);
        (modifiers.neg, modifiers.abs) = (modifiers.neg >> 1, modifiers.abs >> 1);
        self.set_def(&mut inst, 0, fields.vgpr(Field::Dst))?;
        self.set_sources(&mut inst, |position| fields.get(SOURCE_FIELDS[position + 1]))?;
        Ok(inst)
    }

    pub(super) fn packed(&mut self, fields: &mut Fields) -> Read<Inst> {
        if fields.get(Field::Op) == LOAD_SCALES && self.target.has_feature(Feature::Cdna4) {
            return self.scaled_mfma(fields);
        }
        let mut inst = self.start(fields, Format::Vop3p)?;
        if let Some(matrix) = inst.opcode.matrix().filter(|_| inst.opcode.is_mfma()) {
            return self.mfma(fields, inst, matrix);
        }
        let modifiers = &mut inst.modifiers;
        read_result_modifiers(fields, modifiers);
        modifiers.neg = fields.byte(Field::Neg);
        let high =
            if inst.opcode.is(OpcodeFlags::MIXED) { &mut modifiers.abs } else { &mut modifiers.neg_hi };
        *high = fields.byte(Field::NegHi);
        modifiers.op_sel = fields.byte(Field::OpSel);
        modifiers.op_sel_hi = fields.byte(Field::OpSelHi) & ((1 << inst.opcode.info().sources.len()) - 1);
        self.long_operands(fields, inst)
    }

    fn long_operands(&mut self, fields: &mut Fields, mut inst: Inst) -> Read<Inst> {
        let result = self.result_code(fields, &inst);
        self.set_result(&mut inst, result)?;
        let mut codes = SOURCE_FIELDS.map(|field| fields.get(field));
        codes[0] = self.dpp(&mut inst, codes[0])?;
        self.set_sources(&mut inst, |position| codes[position])?;
        Ok(inst)
    }

    pub(super) fn dual(&mut self, fields: &mut Fields) -> Read<[Inst; 2]> {
        let first = fields.vgpr(Field::Dst);
        let second = code::FIRST_VGPR + 2 * fields.get(Field::DstY) + (!first & 1);
        Ok([
            self.dual_half(fields, first, [Field::Op, Field::Src0, Field::Src1])?,
            self.dual_half(fields, second, [Field::OpY, Field::Src0Y, Field::Src1Y])?,
        ])
    }

    fn dual_half(&mut self, fields: &mut Fields, result: u16, [op, src0, src1]: [Field; 3]) -> Read<Inst> {
        let opcode = Opcode::from_dual_number(fields.byte(op)).filter(|&opcode| self.target.has(opcode));
        let opcode = opcode.ok_or(DecodeError::Unknown(self.words[0]))?;
        let mut inst = Inst::new(opcode, &[], &[]).with_encoding(Encoding::Dual);
        self.set_def(&mut inst, 0, result)?;
        let codes = [fields.get(src0), fields.vgpr(src1), Reg::VCC_LO.0];
        self.set_sources(&mut inst, |position| codes[position])?;
        Ok(inst)
    }

    /// VINTRP and LDSDIR.
    pub(super) fn attribute_read(&mut self, fields: &mut Fields, format: Format) -> Read<Inst> {
        let mut inst = self.start(fields, format)?;
        let modifiers = &mut inst.modifiers;
        (modifiers.attribute, modifiers.channel) =
            (fields.byte(Field::Attribute), fields.byte(Field::Channel));
        modifiers.wait = fields.byte(Field::Wait);
        if fields.layout.has(Field::SkipVmemWait) && !fields.flag(Field::SkipVmemWait) {
            modifiers.flags |= ModifierFlags::WAIT_VMEM_SOURCES;
        }
        if inst.opcode == Opcode::VInterpMovF32 {
            modifiers.imm = fields.get(Field::Src0);
        }
        self.set_def(&mut inst, 0, fields.vgpr(Field::Dst))?;
        self.set_sources(&mut inst, |_| fields.vgpr(Field::Src0))?;
        Ok(inst)
    }

    pub(super) fn register_interpolation(&mut self, fields: &mut Fields) -> Read<Inst> {
        let mut inst = self.start(fields, Format::Vinterp)?;
        let modifiers = &mut inst.modifiers;
        read_result_modifiers(fields, modifiers);
        (modifiers.neg, modifiers.op_sel) = (fields.byte(Field::Neg), fields.byte(Field::OpSel));
        modifiers.wait = fields.byte(Field::Wait);
        self.set_def(&mut inst, 0, fields.vgpr(Field::Dst))?;
        self.set_sources(&mut inst, |position| fields.get(SOURCE_FIELDS[position]))?;
        Ok(inst)
    }
}

fn read_result_modifiers(fields: &mut Fields, modifiers: &mut Modifiers) {
    modifiers.clamp = fields.flag(Field::Clamp);
    modifiers.omod = Omod::ALL[usize::from(fields.byte(Field::Omod))];
}
