//! LDS, buffer, flat, image and export instructions.

use super::{AGPR_RESULT, Checked, Encoder, Fields, Illegal, require};
use crate::layout::{EXPORT_FLAGS, Field, IMAGE_FLAGS, LayoutKind, SEGMENTS, code};
use crate::{
    ExportTarget, Feature, Format, Image, ImageOp, Lod, ModifierFlags, Modifiers, Opcode, OpcodeFlags,
    Operand, Reg, Space, Target,
};
use std::mem::take;

impl Encoder<'_> {
    pub(super) fn take_offset(&mut self, space: Space) -> Checked<i32> {
        require(self.target.takes_offset(space, self.left.offset), Illegal::Field("offset"))?;
        Ok(take(&mut self.left.offset))
    }

    pub(super) fn set_cache_policy(&mut self, fields: &mut Fields) -> Checked {
        let mut cache = take(&mut self.left.cache);
        if self.inst.opcode.is_atomic() {
            let is_float = self.inst.opcode.atomic().is_some_and(|(_, ty)| ty.is_float());
            let takes_dlc = self.target.has_feature(Feature::ScopeBits)
                || self.target.has_feature(Feature::NoncoherentL2) && !is_float;
            require(
                !cache.glc && (!cache.dlc || takes_dlc) && matches!(cache.hint, 0 | 2),
                Illegal::Modifier,
            )?;
            let returns = self.inst.defs[0] != Operand::Off;
            require(returns || !self.target.atomic_must_return(self.inst.opcode), Illegal::Def(0))?;
            require(!returns || !self.target.atomic_cannot_return(self.inst.opcode), Illegal::Def(0))?;
            if self.target.has_feature(Feature::CacheScopes) {
                cache.hint |= u8::from(returns);
            } else {
                cache.glc = returns;
            }
        } else if !self.inst.opcode.is(OpcodeFlags::STORES) {
            let hints = if self.inst.opcode.is(OpcodeFlags::LOADS) { 7 } else { 1 };
            require(cache.hint < hints, Illegal::Field("hint"))?;
        }
        fields.set(Field::Glc, cache.glc)?;
        fields.set(Field::Slc, cache.slc)?;
        fields.set(Field::Dlc, cache.dlc)?;
        fields.set(Field::Scope, cache.scope as u8)?;
        fields.set(Field::Hint, cache.hint)
    }

    fn set_flags(&mut self, fields: &mut Fields, flags: &[(Field, ModifierFlags)]) -> Checked {
        flags.iter().try_for_each(|&(field, flag)| fields.set(field, self.take_flag(flag)))
    }

    /// One bit says that the result and all the data are in AGPRs.
    #[inline]
    fn set_register_kind(&mut self, fields: &mut Fields) -> Checked {
        if self.agprs == 0 {
            return Ok(());
        }
        let mut data = u8::from(self.defs[0] != 0) * AGPR_RESULT;
        for index in Target::data_sources(self.inst.opcode) {
            data |= u8::from(self.sources[index] != 0) << index;
        }
        require(take(&mut self.agprs) == data && fields.layout.has(Field::Acc), Illegal::Agpr)?;
        fields.set(Field::Acc, true)
    }

    /// Buffers and images have one field for the data, whichever way it goes.
    fn set_data(&mut self, fields: &mut Fields, source: usize) -> Checked {
        self.set_register_kind(fields)?;
        let (def, data) = (self.defs[0], self.sources[source]);
        require(def == 0 || data == 0 || def == data, Illegal::Tie)?;
        fields.set(Field::Data, def.max(data) as u8)
    }

    fn set_descriptor(&self, fields: &mut Fields, field: Field, source: usize) -> Checked {
        let unit = fields.layout.descriptor_unit(field);
        fields.set(field, self.sources[source] / unit)
    }

    /// The code of source `index`, or 0 if it is the tied one.
    fn untied(&self, index: u8) -> u8 {
        if self.info.tied == Some(index) { 0 } else { self.sources[usize::from(index)] as u8 }
    }

    pub(super) fn lds(&mut self) -> Checked {
        let mut fields = self.start(LayoutKind::Ds)?;
        fields.set_signed(Field::Offset, self.take_offset(Space::Lds)?)?;
        let (opcode, is_global) = (self.inst.opcode, self.take_flag(ModifierFlags::GDS));
        let is_local_only =
            matches!(opcode, Opcode::DsPermuteB32 | Opcode::DsBpermuteB32 | Opcode::DsBvhStackRtnB32);
        require(
            if is_global { !is_local_only } else { !opcode.is(OpcodeFlags::GDS_ONLY) },
            Illegal::Field("gds"),
        )?;
        if is_global && !self.target.has_feature(Feature::Gds) {
            require(opcode.is(OpcodeFlags::GDS_ONLY), Illegal::Field("gds"))?;
            // The global wave sync reads its data as if from a pair.
            require(self.sources[0].is_multiple_of(self.target.vgpr_alignment(2).into()), Illegal::Register)?;
        }
        fields.set(Field::Gds, is_global)?;
        self.set_register_kind(&mut fields)?;
        fields.set(Field::Dst, self.defs[0] as u8)?;
        fields.set(Field::Address, self.untied(0))?;
        let [first, second] = self.target.lds_data_order(self.inst.opcode);
        fields.set(Field::Data, self.untied(first))?;
        fields.set(Field::Data1, self.untied(second))?;
        self.finish(fields)
    }

    pub(super) fn buffer(&mut self) -> Checked {
        let is_typed = self.format == Format::Mtbuf;
        let mut fields = self.start(if is_typed { LayoutKind::Mtbuf } else { LayoutKind::Mubuf })?;
        let Some(memory) = self.inst.opcode.memory() else {
            if self.target.has_feature(Feature::ScopeBits) && !self.left.cache.slc {
                self.set_cache_policy(&mut fields)?;
            }
            return self.finish(fields);
        };

        fields.set_signed(Field::Offset, self.take_offset(memory.space)?)?;
        self.set_cache_policy(&mut fields)?;
        self.set_flags(
            &mut fields,
            &[(Field::Offen, ModifierFlags::OFFEN), (Field::Idxen, ModifierFlags::IDXEN)],
        )?;
        if self.take_flag(ModifierFlags::ADDR64) {
            require(
                !self.inst.modifiers.flags.intersects(ModifierFlags::OFFEN | ModifierFlags::IDXEN),
                Illegal::Modifier,
            )?;
            fields.set(Field::Addr64, true)?;
        }
        if self.inst.modifiers.has(ModifierFlags::LDS) {
            self.set_flags(&mut fields, &[(Field::Lds, ModifierFlags::LDS)])?;
        } else if !self.inst.opcode.is(OpcodeFlags::STORES) && self.info.tied.is_none() {
            self.set_flags(&mut fields, &[(Field::Tfe, ModifierFlags::TFE)])?;
        }
        let has_address = self.target.source_dwords(self.inst, 1) != 0;
        require(has_address == (self.inst.sources[1] != Operand::Off), Illegal::Source(1))?;
        self.set_descriptor(&mut fields, Field::Resource, 0)?;
        fields.set(Field::Address, self.sources[1] as u8)?;
        let soffset = match (self.inst.sources[2], self.target.null_code()) {
            (Operand::Const(0), Some(null)) if !self.target.has_feature(Feature::ConstantSoffset) => null,
            _ => self.sources[2],
        };
        fields.set(Field::Soffset, soffset)?;
        self.set_data(&mut fields, 3)?;
        if is_typed {
            fields.set(Field::Format, take(&mut self.left.imm))?;
        } else if fields.layout.has(Field::Format) {
            // LLVM writes the default format here.
            fields.set(Field::Format, 1u8)?;
        }
        self.finish(fields)
    }

    pub(super) fn flat(&mut self) -> Checked {
        let own_number = self.target.lds_load_number(self.inst.opcode);
        if let Some(number) = own_number.filter(|_| self.left.has(ModifierFlags::LDS)) {
            self.number = number.into();
            self.take_flag(ModifierFlags::LDS);
        }
        let mut fields = self.start(LayoutKind::Flat)?;
        self.set_register_kind(&mut fields)?;
        let segment = SEGMENTS.iter().position(|&format| format == self.format).ok_or(Illegal::Encoding)?;
        fields.set(Field::Segment, segment as u8)?;
        self.set_cache_policy(&mut fields)?;
        if own_number.is_none() {
            self.set_flags(&mut fields, &[(Field::Lds, ModifierFlags::LDS)])?;
        }
        if let Some(space) = self.inst.opcode.space() {
            fields.set_signed(Field::Offset, self.take_offset(space)?)?;
        }
        fields.set(Field::Dst, self.defs[0] as u8)?;
        fields.set(Field::Address, self.untied(0))?;
        fields.set(Field::Data, self.untied(2))?;

        let [has_address, has_base] = [0, 1].map(|index| self.inst.sources[index] != Operand::Off);
        let has_address_bit = fields.layout.has(Field::HasAddress);
        if self.format == Format::Scratch {
            require(self.target.has_scratch_mode(has_address, has_base), Illegal::Encoding)?;
            fields.set(Field::HasAddress, has_address && has_address_bit)?;
        }
        let base = match self.target.null_code() {
            _ if has_base => {
                let is_ordinary = self.inst.sources[1].regs().is_some_and(|range| range.first < Reg::M0);
                require(is_ordinary, Illegal::Source(1))?;
                self.sources[1]
            }
            Some(null) if has_address || has_address_bit || self.format == Format::Global => null,
            None if self.format == Format::Flat => 0,
            _ => code::NO_BASE,
        };
        fields.set(Field::Base, base)?;
        self.finish(fields)
    }

    pub(super) fn image(&mut self) -> Checked {
        let image = self.inst.opcode.image().ok_or(Illegal::Encoding)?;
        let mut fields = self.start(self.target.image_layout(image))?;
        if image.is_ray() {
            let is_plain = self.left
                == Modifiers { flags: self.left.flags & ModifierFlags::A16, ..Modifiers::default() };
            let takes_a16 = matches!(image.op, ImageOp::Intersect | ImageOp::Intersect64);
            require(is_plain && (takes_a16 || self.left.flags.is_empty()), Illegal::Modifier)?;
            let (dmask, flags) = self.target.ray_modifiers();
            fields.set(Field::Dmask, dmask)?;
            IMAGE_FLAGS.iter().try_for_each(|&(field, flag)| fields.set(field, flags.contains(flag)))?;
        } else {
            self.check_image_modifiers(image)?;
        }
        self.set_cache_policy(&mut fields)?;
        self.set_flags(&mut fields, &IMAGE_FLAGS)?;
        fields.set(Field::Dmask, take(&mut self.left.dmask))?;
        let dim = take(&mut self.left.dim);
        if fields.layout.has(Field::Dim) {
            fields.set(Field::Dim, dim as u8)?;
        } else {
            fields.set(Field::Array, dim.is_array())?;
        }
        self.set_descriptor(&mut fields, Field::Resource, 0)?;
        self.set_descriptor(&mut fields, Field::Sampler, 1)?;
        self.set_data(&mut fields, 2)?;

        let operands = self.target.image_address_operands(self.inst).ok_or(Illegal::Source(3))?;
        let mut numbers = [0; 16];
        for (number, operand) in numbers.iter_mut().zip(operands.as_slice()) {
            *number = operand.first.0 as u8;
        }
        if fields.layout.width(Field::Address) > 8 {
            fields.set(Field::Address, u128::from_le_bytes(numbers) as u64)?;
            return self.finish(fields);
        }
        let further_words = (operands.as_slice().len() - 1).div_ceil(4);
        fields.set(Field::Address, numbers[0])?;
        fields.set(Field::Nsa, further_words as u8)?;
        self.finish(fields)?;
        for &word in &numbers[1..].as_chunks().0[..further_words] {
            self.words.push(u32::from_le_bytes(word));
        }
        Ok(())
    }

    fn check_image_modifiers(&self, image: Image) -> Checked {
        let modifiers = &self.inst.modifiers;
        let is_valid_mask = match image.op {
            ImageOp::Atomic(..) if image.is_compare_swap() => matches!(modifiers.dmask, 0x3 | 0xf),
            ImageOp::Atomic(..) => matches!(modifiers.dmask, 0x1 | 0x3),
            _ if self.target.image_returns_four(image) => modifiers.dmask.count_ones() == 1,
            _ => true,
        };
        require(is_valid_mask, Illegal::Field("dmask"))?;
        if self.inst.opcode == Opcode::ImageMsaaLoad {
            require(modifiers.dim.is_multisampled(), Illegal::Field("dim"))?;
        }
        if image.has_sampler() || image.lod == Lod::Level {
            require(!modifiers.dim.is_multisampled(), Illegal::Field("dim"))?;
        }
        let mut refused = ModifierFlags::empty();
        refused.set(ModifierFlags::TFE | ModifierFlags::LWE, self.inst.opcode.is(OpcodeFlags::STORES));
        refused.set(
            ModifierFlags::D16,
            matches!(image.op, ImageOp::Atomic(..) | ImageOp::ResInfo | ImageOp::GetLod),
        );
        require(!modifiers.flags.intersects(refused), Illegal::Modifier)
    }

    pub(super) fn export(&mut self) -> Checked {
        let mut fields = self.start(LayoutKind::Exp)?;
        let destination = ExportTarget::from_bits(self.left.imm);
        require(
            destination.is_some_and(|destination| self.target.has_export(destination)),
            Illegal::Field("target"),
        )?;
        fields.set(Field::Target, take(&mut self.left.imm))?;
        self.set_flags(&mut fields, &EXPORT_FLAGS)?;
        let channels = if self.inst.modifiers.has(ModifierFlags::COMPRESSED) { 2 } else { 1 };
        let present = (0..4).filter(|&index| self.inst.sources[index] != Operand::Off);
        fields.set(
            Field::Enable,
            present.map(|index| ((1u8 << channels) - 1) << (index * channels)).sum::<u8>(),
        )?;
        fields.set(Field::Data, u32::from_le_bytes(self.sources.map(|code| code as u8)))?;
        self.finish(fields)
    }
}
