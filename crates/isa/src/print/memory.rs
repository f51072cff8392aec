//! Scalar memory, LDS, buffer, flat, image and export instructions.

use super::{Printer, list};
use crate::{Access, BufferFormat, Feature, Format, ModifierFlags, OpcodeFlags, Operand, Scope, spelling};
use std::fmt;

impl Printer<'_, '_> {
    fn cache_policy(&mut self) -> fmt::Result {
        let cache = self.modifiers.cache;
        let opcode = self.inst.opcode;
        let returns = opcode.is_atomic() && self.inst.defs[0] != Operand::Off;
        if !self.target.has_feature(Feature::CacheScopes) {
            let [glc, slc, dlc] = spelling::cache_bits(self.target, self.info.format);
            self.word_if(cache.glc || returns, glc)?;
            self.word_if(cache.slc, slc)?;
            return self.word_if(cache.dlc, dlc);
        }
        let (kind, hints) = spelling::hints(opcode, cache.scope);
        match cache.hint & 7 | u8::from(returns) {
            0 => {}
            hint => write!(self.f, " th:TH_{kind}_{}", hints[usize::from(hint)])?,
        }
        match cache.scope {
            Scope::ComputeUnit => Ok(()),
            scope => write!(self.f, " scope:{}", spelling::SCOPES[scope as usize]),
        }
    }

    /// The one data operand of a buffer or image instruction.
    fn data(&mut self, source: usize) -> fmt::Result {
        if self.inst.opcode.is(OpcodeFlags::STORES) { self.source(source) } else { self.def(0) }
    }

    pub(super) fn scalar_memory(&mut self) -> fmt::Result {
        self.def(0)?;
        let Some(space) = self.inst.opcode.space() else { return Ok(()) };
        self.source(0)?;
        let offset = self.modifiers.offset / self.target.offset_unit(space);
        let text = format_args!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs());
        if self.info.immediate.is_some() {
            self.operand(text)?;
            if self.inst.sources[1].regs().is_some() { self.source(1) } else { self.operand("null") }?;
            return self.operand(self.modifiers.imm);
        }
        if self.inst.sources[1].regs().is_none() {
            self.operand(text)?;
        } else {
            self.source(1)?;
            if offset != 0 || self.modifiers.has(ModifierFlags::ZERO_OFFSET) {
                write!(self.f, " offset:{text}")?;
            }
        }
        self.cache_policy()
    }

    pub(super) fn lds(&mut self) -> fmt::Result {
        self.def(0)?;
        let [first, second] = self.target.lds_data_order(self.inst.opcode);
        [0, first, second].into_iter().try_for_each(|index| self.source(index.into()))?;
        match self.inst.opcode.memory().map(|memory| memory.access) {
            Some(Access::LoadPair { .. } | Access::StorePair { .. }) => {
                let [first, second] = self.modifiers.pair_offsets();
                self.number("offset0", first.into())?;
                self.number("offset1", second.into())
            }
            _ => self.number("offset", self.modifiers.offset),
        }?;
        self.flags(ModifierFlags::GDS)
    }

    pub(super) fn buffer(&mut self) -> fmt::Result {
        if self.inst.opcode.memory().is_none() {
            return self.cache_policy();
        }
        self.data(3)?;
        self.source(1)?;
        self.source(0)?;
        if self.inst.sources[2] == Operand::Const(0) && !self.target.has_feature(Feature::ConstantSoffset) {
            self.operand("null")?;
        } else {
            self.source(2)?;
        }
        if self.info.format == Format::Mtbuf {
            self.buffer_format()?;
        }
        self.flags(ModifierFlags::IDXEN | ModifierFlags::OFFEN)?;
        self.word_if(self.modifiers.has(ModifierFlags::ADDR64), "addr64")?;
        self.number("offset", self.modifiers.offset)?;
        self.cache_policy()?;
        self.flags(ModifierFlags::LDS | ModifierFlags::TFE)
    }

    fn buffer_format(&mut self) -> fmt::Result {
        let bits = self.modifiers.imm;
        let Some(format) = BufferFormat::from_bits(self.target, bits as u8) else {
            return write!(self.f, " format:{bits}");
        };
        let (data, number) =
            (spelling::data_format(format.data), spelling::NUMBER_FORMATS[format.number as usize]);
        if self.target.has_feature(Feature::UnifiedFormats) {
            write!(self.f, " format:[BUF_FMT{data}_{number}]")
        } else {
            write!(self.f, " format:[BUF_DATA_FORMAT{data},BUF_NUM_FORMAT_{number}]")
        }
    }

    pub(super) fn flat(&mut self) -> fmt::Result {
        self.def(0)?;
        [0, 2, 1].into_iter().try_for_each(|index| self.source(index))?;
        self.number("offset", self.modifiers.offset)?;
        self.cache_policy()?;
        if self.names_lds() { Ok(()) } else { self.flags(ModifierFlags::LDS) }
    }

    pub(super) fn image(&mut self) -> fmt::Result {
        let has_dim = self.target.has_feature(Feature::ImageDim);
        match self.inst.defs[0].regs().filter(|result| {
            result.len > 1 && self.modifiers.hides_status() && !self.inst.opcode.is(OpcodeFlags::STORES)
        }) {
            Some(result) => self.operand(result.first.range(result.len - 1)),
            None => self.data(2),
        }?;
        match self.target.image_address_operands(self.inst).as_ref().map(|operands| operands.as_slice()) {
            Some([only]) => self.operand(only),
            Some(several) => self.operand(list(several, ", ")),
            None => self.operand(list(self.inst.image_addresses(), ", ")),
        }?;
        self.source(0)?;
        self.source(1)?;
        if self.inst.opcode.image().is_some_and(|image| image.is_ray()) {
            return self.flags(ModifierFlags::A16);
        }
        write!(self.f, " dmask:{:#x}", self.modifiers.dmask)?;
        if has_dim {
            write!(self.f, " dim:SQ_RSRC_IMG_{}", spelling::DIMS[self.modifiers.dim as usize])?;
        }
        self.flags(ModifierFlags::UNORM)?;
        self.cache_policy()?;
        self.flags(ModifierFlags::R128 | ModifierFlags::A16 | ModifierFlags::TFE | ModifierFlags::LWE)?;
        self.word_if(!has_dim && self.modifiers.dim.is_array(), "da")?;
        self.flags(ModifierFlags::D16)
    }

    pub(super) fn export(&mut self) -> fmt::Result {
        write!(self.f, " {}", spelling::export_target(self.modifiers.imm))?;
        let order = if self.modifiers.has(ModifierFlags::COMPRESSED) { [0, 0, 1, 1] } else { [0, 1, 2, 3] };
        order.into_iter().try_for_each(|index| self.source(index))?;
        self.flags(
            ModifierFlags::DONE | ModifierFlags::COMPRESSED | ModifierFlags::VALID_MASK | ModifierFlags::ROW,
        )
    }
}
