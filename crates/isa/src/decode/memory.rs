//! Scalar memory, LDS, buffer, flat, image and export instructions.

use super::{Decoder, Fields, Read};
use crate::constant::ZERO_CODE;
use crate::layout::{EXPORT_FLAGS, Field, IMAGE_FLAGS, SEGMENTS, code};
use crate::{
    CachePolicy, Dim, Feature, Format, Inst, ModifierFlags, Nsa, Opcode, Operand, Scope, Space, Target,
};

impl Decoder<'_> {
    fn read_offset(&self, fields: &mut Fields, inst: &mut Inst, space: Space) {
        let bits = fields.wide(Field::Offset) as i32;
        let is_signed = *self.target.offset_range(space).start() < 0;
        let spare = if is_signed { 32 - fields.layout.width(Field::Offset) } else { 0 };
        inst.modifiers.offset = (bits << spare >> spare) * self.target.offset_unit(space);
    }

    /// Reads the cache controls, and tells whether the instruction has a result.
    fn read_cache_policy(&self, fields: &mut Fields, inst: &mut Inst) -> bool {
        let cache = &mut inst.modifiers.cache;
        *cache = CachePolicy {
            glc: fields.flag(Field::Glc),
            slc: fields.flag(Field::Slc),
            dlc: fields.flag(Field::Dlc),
            scope: Scope::ALL[usize::from(fields.byte(Field::Scope))],
            hint: fields.byte(Field::Hint),
        };
        if !inst.opcode.is_atomic() {
            return !inst.opcode.info().defs.is_empty() && !inst.modifiers.has(ModifierFlags::LDS);
        }
        let returns = cache.glc || cache.hint & 1 != 0;
        (cache.glc, cache.hint) = (false, cache.hint & !1);
        returns
    }

    fn set_descriptor(&mut self, fields: &mut Fields, field: Field, inst: &mut Inst, index: usize) -> Read {
        let unit = fields.layout.descriptor_unit(field);
        self.set_register_source(inst, index, fields.get(field) * unit)
    }

    /// Sets a source that cannot be a constant, if the opcode has it.
    fn set_register_source(&mut self, inst: &mut Inst, index: usize, code: u16) -> Read {
        if !inst.opcode.info().encoded_sources().any(|encoded| encoded == index) {
            return Ok(());
        }
        self.set_source(inst, index, code)?;
        self.require(inst.sources[index].regs().is_some())
    }

    /// The hardware ignores an address register that is not in use. LLVM leaves 0 there, and ACO the code of the constant 0.
    fn skip_address(&self, fields: &mut Fields) -> Read {
        self.require([0, ZERO_CODE].contains(&fields.byte(Field::Address)))
    }

    pub(super) fn scalar_memory(&mut self, fields: &mut Fields) -> Read<Inst> {
        let mut inst = self.start(fields, Format::Smem)?;
        if self.read_cache_policy(fields, &mut inst) {
            self.set_def(&mut inst, 0, fields.get(Field::Dst))?;
        } else if inst.opcode.info().immediate.is_some() {
            inst.modifiers.imm = fields.get(Field::Dst);
        }
        let Some(space) = inst.opcode.space() else { return Ok(inst) };
        self.set_register_source(&mut inst, 0, 2 * fields.get(Field::Base))?;
        let register = if self.target.has_feature(Feature::NullRegister) {
            self.read_offset(fields, &mut inst, space);
            Some(fields.get(Field::Soffset)).filter(|&code| Some(code) != self.target.null_code())
        } else if fields.flag(Field::HasOffset) {
            self.read_offset(fields, &mut inst, space);
            let has_both = fields.flag(Field::HasSoffset);
            inst.modifiers.flags.set(ModifierFlags::ZERO_OFFSET, has_both && inst.modifiers.offset == 0);
            has_both.then(|| fields.get(Field::Soffset))
        } else if fields.get(Field::Offset) == code::LITERAL {
            let offset = i32::try_from(4 * u64::from(self.word()?)).ok();
            let has_literal = self.target.offset_unit(space) == 4 && self.target.takes_offset(space, 0x400);
            inst.modifiers.offset = offset.filter(|_| has_literal).ok_or(self.unsupported())?;
            None
        } else {
            Some(fields.get(Field::Offset))
        };
        if let Some(code) = register {
            self.set_register_source(&mut inst, 1, code)?;
        }
        Ok(inst)
    }

    pub(super) fn lds(&mut self, fields: &mut Fields) -> Read<Inst> {
        let mut inst = self.start(fields, Format::Ds)?;
        self.read_offset(fields, &mut inst, Space::Lds);
        inst.modifiers.flags = fields.flags(&[(Field::Gds, ModifierFlags::GDS)]);
        if !inst.opcode.info().defs.is_empty() {
            self.set_def(&mut inst, 0, fields.data(Field::Dst))?;
        }
        let [first, second] = self.target.lds_data_order(inst.opcode);
        for (index, field) in [(0, Field::Address), (first, Field::Data), (second, Field::Data1)] {
            let is_data = Target::data_sources(inst.opcode).contains(&index.into());
            let code = if is_data { fields.data(field) } else { fields.vgpr(field) };
            self.set_register_source(&mut inst, index.into(), code)?;
        }
        Ok(inst)
    }

    pub(super) fn buffer(&mut self, fields: &mut Fields, format: Format) -> Read<Inst> {
        let mut inst = self.start(fields, format)?;
        let Some(memory) = inst.opcode.memory() else {
            if self.target.has_feature(Feature::ScopeBits) {
                self.read_cache_policy(fields, &mut inst);
            } else if inst.opcode == Opcode::BufferWbl2 {
                // llc sets bits here that have no syntax, and that its own disassembler refuses.
                let _ = (fields.flag(Field::Glc), fields.flag(Field::Dlc));
            }
            return Ok(inst);
        };
        self.read_offset(fields, &mut inst, memory.space);
        inst.modifiers.flags = fields.flags(&[
            (Field::Offen, ModifierFlags::OFFEN),
            (Field::Idxen, ModifierFlags::IDXEN),
            (Field::Addr64, ModifierFlags::ADDR64),
            (Field::Tfe, ModifierFlags::TFE),
            (Field::Lds, ModifierFlags::LDS),
        ]);
        let data_format = fields.get(Field::Format);
        if format == Format::Mtbuf {
            inst.modifiers.imm = data_format;
        }
        if self.read_cache_policy(fields, &mut inst) {
            self.set_def(&mut inst, 0, fields.data(Field::Data))?;
        }
        self.set_descriptor(fields, Field::Resource, &mut inst, 0)?;
        if self.target.source_dwords(&inst, 1) != 0 {
            self.set_register_source(&mut inst, 1, fields.vgpr(Field::Address))?;
        } else {
            self.skip_address(fields)?;
        }
        let soffset = fields.get(Field::Soffset);
        self.require(soffset != code::LITERAL)?;
        self.set_source(&mut inst, 2, soffset)?;
        if inst.sources[2] == Operand::Null && !self.target.has_feature(Feature::ConstantSoffset) {
            inst.sources[2] = Operand::Const(0);
        }
        self.set_register_source(&mut inst, 3, fields.data(Field::Data))?;
        Ok(inst)
    }

    pub(super) fn flat(&mut self, fields: &mut Fields) -> Read<Inst> {
        let format = *SEGMENTS.get(usize::from(fields.byte(Field::Segment))).ok_or(self.unsupported())?;
        let number = fields.byte(Field::Op);
        let mut inst = self.start(fields, format).or_else(|unknown| {
            let fits =
                |it: &&Opcode| it.format() == format && self.target.lds_load_number(**it) == Some(number);
            let mut inst = Inst::new(*Opcode::ALL.iter().find(fits).ok_or(unknown)?, &[], &[]);
            inst.modifiers.flags = ModifierFlags::LDS;
            Ok(inst)
        })?;
        inst.modifiers.flags |= fields.flags(&[(Field::Lds, ModifierFlags::LDS)]);
        if self.read_cache_policy(fields, &mut inst) {
            self.set_def(&mut inst, 0, fields.data(Field::Dst))?;
        }
        let base = fields.get(Field::Base);
        let Some(space) = inst.opcode.space() else { return Ok(inst) };
        self.read_offset(fields, &mut inst, space);
        let has_base = base != code::NO_BASE && Some(base) != self.target.null_code();
        if has_base {
            self.set_register_source(&mut inst, 1, base)?;
        }
        let has_address = match format {
            Format::Scratch if fields.layout.has(Field::HasAddress) => fields.flag(Field::HasAddress),
            Format::Scratch => base == self.target.null_code().unwrap_or(code::NO_BASE),
            _ => true,
        };
        if has_address {
            self.set_register_source(&mut inst, 0, fields.vgpr(Field::Address))?;
        } else {
            self.skip_address(fields)?;
        }
        self.set_register_source(&mut inst, 2, fields.data(Field::Data))?;
        Ok(inst)
    }

    pub(super) fn image(&mut self, fields: &mut Fields) -> Read<Inst> {
        let mut inst = self.start(fields, Format::Mimg)?;
        let image = inst.opcode.image().ok_or(self.unsupported())?;
        inst.modifiers.flags = fields.flags(&IMAGE_FLAGS);
        inst.modifiers.dmask = fields.byte(Field::Dmask);
        if image.is_ray() {
            let (dmask, flags) = self.target.ray_modifiers();
            self.require(inst.modifiers.dmask == dmask && inst.modifiers.has(flags))?;
            (inst.modifiers.dmask, inst.modifiers.flags) = (0, inst.modifiers.flags - flags);
        }
        inst.modifiers.dim = if fields.flag(Field::Array) {
            Dim::D1Array
        } else {
            Dim::ALL[usize::from(fields.byte(Field::Dim))]
        };
        if self.read_cache_policy(fields, &mut inst) {
            self.set_def(&mut inst, 0, fields.data(Field::Data))?;
        }
        self.set_descriptor(fields, Field::Resource, &mut inst, 0)?;
        self.set_descriptor(fields, Field::Sampler, &mut inst, 1)?;
        self.set_register_source(&mut inst, 2, fields.data(Field::Data))?;

        let mut numbers = u128::from(fields.wide(Field::Address));
        let mut slots = fields.layout.width(Field::Address) / 8;
        for _ in 0..fields.get(Field::Nsa) {
            numbers |= u128::from(self.word()?) << (8 * slots);
            slots += 4;
        }
        let count = self.target.image_address_dwords(image, &inst.modifiers);
        if let Some(parts) = self.target.ray_operands(image, &inst.modifiers).filter(|_| slots > 1) {
            let firsts = numbers.to_le_bytes().into_iter().zip(parts);
            let all: Vec<_> =
                firsts.flat_map(|(first, &len)| (0..len).map(move |it| first.wrapping_add(it))).collect();
            let last = parts[parts.len() - 1];
            let leading = &all[..usize::from(count - last)];
            inst.nsa = Nsa::new(leading).ok_or(self.unsupported())?;
            inst.sources[3] = self.register(code::FIRST_VGPR + u16::from(all[leading.len()]), last)?;
            return Ok(inst);
        }
        let leading = count.min(slots as u8) - 1;
        self.require(leading == 0 || leading + 1 == count || self.target.has_feature(Feature::PartialNsa))?;
        let numbers = numbers.to_le_bytes();
        inst.nsa = Nsa::new(&numbers[..leading.into()]).ok_or(self.unsupported())?;
        inst.sources[3] =
            self.register(code::FIRST_VGPR + u16::from(numbers[usize::from(leading)]), count - leading)?;
        Ok(inst)
    }

    pub(super) fn export(&mut self, fields: &mut Fields) -> Read<Inst> {
        let mut inst = self.start(fields, Format::Exp)?;
        inst.modifiers.flags = fields.flags(&EXPORT_FLAGS);
        inst.modifiers.imm = fields.get(Field::Target);
        let channels = if inst.modifiers.has(ModifierFlags::COMPRESSED) { 2 } else { 1 };
        let enable = fields.get(Field::Enable);
        for (index, number) in (fields.wide(Field::Data) as u32).to_le_bytes().into_iter().enumerate() {
            if enable >> (index * channels) & ((1 << channels) - 1) != 0 {
                inst.sources[index] = Operand::vgpr(number);
            }
        }
        Ok(inst)
    }
}
