//! The named modifiers after an instruction's operands, in any order.

use super::cursor::Cursor;
use super::immediates::Immediates;
use super::{Error, Result};
use crate::layout::{Field, LayoutKind};
use crate::spelling::{self, DIMS, SCOPES, SELECTS, UNUSED};
use crate::{
    Access, Dim, Dpp, Dpp8, DppControl, Extension, Feature, Format, ModifierFlags, Modifiers, Omod, Opcode,
    OpcodeFlags, Scope, Sdwa, Select, Target, Unused,
};

/// The modifiers of one instruction, as they are read.
pub(super) struct Named<'a> {
    opcode: Opcode,
    pub modifiers: Modifiers,
    /// Each name so far, with its place.
    seen: Vec<(&'a str, usize)>,
    /// These count only once a control says that there is DPP.
    dpp: Dpp,
}

impl<'a> Named<'a> {
    pub fn new(target: Target, opcode: Opcode) -> Self {
        let mut modifiers = Modifiers::for_opcode(opcode);
        if opcode.format() == Format::Mtbuf {
            // One 8-bit component, normalised.
            modifiers.imm = 1;
        }
        if opcode.format() == Format::Ldsdir && target.has_field(LayoutKind::Ldsdir, Field::SkipVmemWait) {
            modifiers.flags = ModifierFlags::WAIT_VMEM_SOURCES;
        }
        Named { opcode, modifiers, seen: Vec::new(), dpp: Dpp::new(DppControl::RowMirror) }
    }

    /// Where the modifier `name` was written.
    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.seen.iter().find(|seen| seen.0 == name).map(|seen| seen.1)
    }

    /// The names and places of all of them.
    pub fn all(&self) -> &[(&'a str, usize)] {
        &self.seen
    }

    /// Passes a modifier if one comes next.
    pub fn read(&mut self, text: &mut Cursor<'a>, values: Immediates) -> Result<bool> {
        let (start, mut after) = (*text, *text);
        let Some(name) = after.word() else { return Ok(false) };
        let has_value = !after.text().starts_with("::") && after.eat(":");
        let is_known = match self.opcode.format() {
            format if format.is_salu() => false,
            _ if has_value => self.with_value(name, &mut after, values)?,
            _ => self.flag(name, values),
        };
        if !is_known && has_value {
            let mnemonic = values.target.mnemonic(self.opcode);
            return Err(start
                .error(format_args!("`{mnemonic}` has no modifier `{name}` on {}", values.target.name())));
        }
        if is_known {
            if self.place_of(name).is_some() {
                return Err(start.error(format_args!("`{name}` is given twice")));
            }
            self.seen.push((name, start.offset()));
            *text = after;
        }
        Ok(is_known)
    }

    fn flag(&mut self, name: &str, values: Immediates) -> bool {
        let (format, modifiers) = (self.opcode.format(), &mut self.modifiers);
        let (stem, on) = name.strip_prefix("no").map_or((name, true), |stem| (stem, false));
        let has_bits = !format.is_valu() && !values.target.has_feature(Feature::CacheScopes);
        let [glc, slc, dlc] = spelling::cache_bits(values.target, format);
        match stem {
            "clamp" => modifiers.clamp = on,
            _ if format.is_vop() => return self.dpp_control(values.target, name, None),
            _ if has_bits && stem == glc => modifiers.cache.glc = on,
            _ if has_bits && stem == slc => modifiers.cache.slc = on,
            _ if has_bits && stem == dlc => modifiers.cache.dlc = on,
            "da" if format == Format::Mimg && !values.target.has_feature(Feature::ImageDim) => {
                modifiers.dim = if on { Dim::D1Array } else { Dim::D1 }
            }
            "addr64" if matches!(format, Format::Mubuf | Format::Mtbuf) => {
                modifiers.flags.set(ModifierFlags::ADDR64, on)
            }
            "row_en" if format != Format::Exp => return false,
            _ => match spelling::FLAGS.iter().find(|flag| flag.1 == stem) {
                Some(&(flag, _)) => modifiers.flags.set(flag, on),
                None => return false,
            },
        }
        true
    }

    fn with_value(&mut self, name: &str, text: &mut Cursor, values: Immediates) -> Result<bool> {
        let (format, modifiers) = (self.opcode.format(), &mut self.modifiers);
        match name {
            "mul" | "div" if format.is_valu() => {
                let start = *text;
                modifiers.omod = match (name, text.constant(values.constants)?) {
                    (_, 1) => Omod::None,
                    ("mul", 2) => Omod::Mul2,
                    ("mul", 4) => Omod::Mul4,
                    ("div", 2) => Omod::Div2,
                    _ => return Err(start.error("the output modifiers are mul:2, mul:4 and div:2")),
                }
            }
            "op_sel" if format != Format::Vop3p => {
                let bits = list(text, values, 1, 1..=4)?;
                let places = spelling::op_sel_bits(self.opcode).enumerate();
                modifiers.op_sel = places.map(|(index, bit)| (bits as u8 >> index & 1) << bit).sum();
            }
            "wait_exp" if format == Format::Vinterp => modifiers.wait = values.up_to(text, 7)? as u8,
            "wait_vdst" | "wait_va_vdst" if format == Format::Ldsdir => {
                modifiers.wait = values.up_to(text, 15)? as u8
            }
            "wait_vm_vsrc" if format == Format::Ldsdir => {
                modifiers.flags.set(ModifierFlags::WAIT_VMEM_SOURCES, values.up_to(text, 1)? == 0)
            }
            _ if self.opcode.is_mfma() => return self.mfma(name, text, values),
            _ if format.is_vop() => return self.vector(name, text, values),
            _ => return self.memory(name, text, values),
        }
        Ok(true)
    }

    fn mfma(&mut self, name: &str, text: &mut Cursor, values: Immediates) -> Result<bool> {
        let (modifiers, has_scales) = (&mut self.modifiers, self.opcode.has_scales());
        let mut controls = modifiers.controls();
        match name {
            "cbsz" => controls.cbsz = values.up_to(text, 7)? as u8,
            "abid" => controls.abid = values.up_to(text, 15)? as u8,
            "blgp" => controls.blgp = values.up_to(text, 7)? as u8,
            "neg" => modifiers.neg = list(text, values, 1, 1..=3)? as u8,
            "op_sel" if has_scales => modifiers.op_sel = list(text, values, 1, 1..=4)? as u8 & 0b11,
            "op_sel_hi" if has_scales => modifiers.op_sel_hi = list(text, values, 1, 1..=4)? as u8 & 0b11,
            _ => return Ok(false),
        }
        *modifiers = modifiers.with_controls(controls);
        Ok(true)
    }

    fn vector(&mut self, name: &str, text: &mut Cursor, values: Immediates) -> Result<bool> {
        let modifiers = &mut self.modifiers;
        let is_packed = self.opcode.format() == Format::Vop3p;
        let is_sparse = self.opcode.matrix().is_some_and(|matrix| matrix.sparse);
        let sources = (1 << self.opcode.info().encoded_sources().count()) - 1;
        let bits = |text: &mut Cursor| list(text, values, 1, 1..=4).map(|bits| bits as u8 & sources);
        let select = |text: &mut Cursor| text.keyword(&SELECTS).map(|index| Select::ALL[index]);
        match name {
            "index_key" if is_sparse => modifiers.op_sel = values.up_to(text, 3)? as u8,
            "bitop3" if self.opcode.is(OpcodeFlags::TRUTH_TABLE) => {
                modifiers.imm = values.up_to(text, 0xff)?
            }
            "fi" | "bound_ctrl" if self.opcode.is_row_swap() => {
                modifiers.op_sel |= (values.up_to(text, 1)? as u8) << u8::from(name != "fi")
            }
            "byte_sel"
                if modifiers.byte(self.opcode).is_some()
                    && values.target.has_feature(Feature::ByteSelect) =>
            {
                *modifiers = modifiers.with_byte(self.opcode, values.up_to(text, 3)? as u8)
            }
            "op_sel" if !is_sparse => modifiers.op_sel = bits(text)?,
            "op_sel_hi" if is_packed => modifiers.op_sel_hi = bits(text)?,
            "neg_lo" if is_packed && !self.opcode.is(OpcodeFlags::MIXED) => modifiers.neg = bits(text)?,
            "neg_hi" if is_packed => modifiers.neg_hi = bits(text)?,
            "row_mask" => self.dpp.row_mask = values.up_to(text, 15)? as u8,
            "bank_mask" => self.dpp.bank_mask = values.up_to(text, 15)? as u8,
            "bound_ctrl" => {
                self.dpp.bound_ctrl =
                    values.up_to(text, 1)? == 1 || !values.target.has_feature(Feature::PlainBoundCtrl)
            }
            "fi" => self.dpp.fetch_inactive = values.up_to(text, 1)? == 1,
            "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel" => {
                let Some(sdwa) = self.sdwa() else { return Ok(false) };
                match name {
                    "dst_sel" => sdwa.dst = select(text)?,
                    "dst_unused" => sdwa.unused = Unused::ALL[text.keyword(&UNUSED)?],
                    _ => sdwa.sources[usize::from(name == "src1_sel")] = select(text)?,
                }
            }
            _ if modifiers.extension != Extension::None => return Ok(false),
            "dpp8" => {
                modifiers.extension = Extension::Dpp8(Dpp8::from_bits(list(text, values, 3, 8..=8)?, false))
            }
            "quad_perm" => {
                let control = DppControl::QuadPerm(list(text, values, 2, 4..=4)? as u8);
                modifiers.extension = Extension::Dpp(Dpp::new(control));
            }
            _ if !dpp_controls().any(|control| spelling::dpp_control(values.target, control).0 == name) => {
                return Ok(false);
            }
            _ => {
                let (start, count) = (*text, values.up_to(text, 31)? as u8);
                if !self.dpp_control(values.target, name, Some(count)) {
                    return Err(start.error(format_args!("`{name}` cannot be {count}")));
                }
            }
        }
        Ok(true)
    }

    fn dpp_control(&mut self, target: Target, name: &str, count: Option<u8>) -> bool {
        let is_candidate = name.contains('_') && self.modifiers.extension == Extension::None;
        let mut controls = dpp_controls().take_while(|_| is_candidate);
        let control = controls.find(|&control| spelling::dpp_control(target, control) == (name, count));
        control.map(|control| self.modifiers.extension = Extension::Dpp(Dpp::new(control))).is_some()
    }

    /// Turns SDWA on, unless there is DPP.
    pub fn sdwa(&mut self) -> Option<&mut Sdwa> {
        if self.modifiers.extension == Extension::None {
            let unused = if self.opcode.format() == Format::Vopc || self.opcode.widens_fp8() {
                Unused::Pad
            } else {
                Unused::Preserve
            };
            self.modifiers.extension = Extension::Sdwa(Sdwa { unused, ..Sdwa::default() });
        }
        if let Extension::Sdwa(sdwa) = &mut self.modifiers.extension { Some(sdwa) } else { None }
    }

    fn memory(&mut self, name: &str, text: &mut Cursor, values: Immediates) -> Result<bool> {
        let (format, modifiers, target) = (self.opcode.format(), &mut self.modifiers, values.target);
        let access = self.opcode.memory().map(|memory| memory.access);
        let is_pair = matches!(access, Some(Access::LoadPair { .. } | Access::StorePair { .. }));
        let has_scopes = target.has_feature(Feature::CacheScopes);
        let is_split = format == Format::Mtbuf && !target.has_feature(Feature::UnifiedFormats);
        match name {
            "offset" if self.opcode == Opcode::DsSwizzleB32 && text.eat_call("swizzle") => {
                modifiers.offset = values.swizzle(text)?.into()
            }
            "offset" if !is_pair => {
                modifiers.offset =
                    text.constant_in(values.constants, i32::MIN.into(), i32::MAX.into())? as i32
            }
            "offset0" if is_pair => modifiers.offset |= i32::from(values.up_to(text, 0xff)?),
            "offset1" if is_pair => modifiers.offset |= i32::from(values.up_to(text, 0xff)?) << 8,
            "format" if format == Format::Mtbuf => modifiers.imm = values.buffer_format(text)?,
            "dfmt" if is_split => modifiers.imm = modifiers.imm & !0xf | values.up_to(text, 15)?,
            "nfmt" if is_split => modifiers.imm = modifiers.imm & 0xf | values.up_to(text, 7)? << 4,
            // llc passes on whatever bits an intrinsic gives it, and only four count.
            "dmask" if format == Format::Mimg => modifiers.dmask = values.up_to(text, u16::MAX)? as u8 & 0xf,
            "dim" if format == Format::Mimg && target.has_feature(Feature::ImageDim) => {
                text.eat("SQ_RSRC_IMG_");
                modifiers.dim = Dim::ALL[text.keyword(&DIMS)?];
            }
            "scope" if has_scopes && text.is_at_number() => {
                modifiers.cache.scope = Scope::ALL[usize::from(values.up_to(text, 3)?)]
            }
            "scope" if has_scopes => modifiers.cache.scope = Scope::ALL[text.keyword(&SCOPES)?],
            "th" if has_scopes => modifiers.cache.hint = hint(self.opcode, text)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Joins the parts of DPP, once all modifiers are read.
    pub fn finish(&mut self) -> Result {
        let parts = ["row_mask", "bank_mask", "bound_ctrl", "fi"];
        let unused = match &mut self.modifiers.extension {
            Extension::Dpp(dpp) => {
                *dpp = Dpp { control: dpp.control, ..self.dpp };
                &[]
            }
            Extension::Dpp8(dpp) => {
                dpp.fetch_inactive = self.dpp.fetch_inactive;
                &parts[..3]
            }
            _ if self.opcode.is_row_swap() => &parts[..2],
            _ => &parts[..],
        };
        match self.seen.iter().find(|seen| unused.contains(&seen.0)) {
            Some(&(name, offset)) => {
                Err(Error::new(offset, format_args!("`{name}` needs a DPP control such as `row_shr:1`")))
            }
            None => Ok(()),
        }
    }
}

/// All but the permutations of quads.
fn dpp_controls() -> impl Iterator<Item = DppControl> {
    (0x100..0x170).filter_map(DppControl::from_bits)
}

/// `[a,b,…]`, with `width` bits for each number and the first one lowest.
fn list(
    text: &mut Cursor,
    values: Immediates,
    width: u32,
    counts: std::ops::RangeInclusive<u32>,
) -> Result<u32> {
    text.expect("[")?;
    let (mut bits, mut count) = (0, 0);
    loop {
        bits |= u32::from(values.up_to(text, (1 << width) - 1)?) << (width * count);
        count += 1;
        if count == *counts.end() || counts.contains(&count) && !text.text().starts_with(',') {
            return text.expect("]").map(|()| bits);
        }
        text.expect(",")?;
    }
}

fn hint(opcode: Opcode, text: &mut Cursor) -> Result<u8> {
    let word = text.token();
    let (kind, _) = spelling::hints(opcode, Scope::System);
    let name = word.strip_prefix("TH_").and_then(|rest| rest.strip_prefix(kind)?.strip_prefix('_'));
    let name = if word == "TH_DEFAULT" { Some("RT") } else { name.filter(|name| !name.is_empty()) };
    let name = name.map(|name| if name == "RT_RETURN" { "RETURN" } else { name });
    let hint = [Scope::System, Scope::Device]
        .into_iter()
        .find_map(|scope| spelling::hints(opcode, scope).1.iter().position(|known| Some(*known) == name));
    let hint = hint.ok_or_else(|| text.expected(format_args!("a hint such as TH_{kind}_NT")))?;
    text.advance(word.len());
    Ok(hint as u8)
}
