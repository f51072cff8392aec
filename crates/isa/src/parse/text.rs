//! The text of one instruction, taken apart: its opcode, its suffix, its operands and its modifiers.

use super::cursor::Cursor;
use super::immediates::Immediates;
use super::modifiers::Named;
use super::operands::{Term, Written};
use super::{Error, ErrorKind, Pending, PendingField, Result};
use crate::layout::{Field, LayoutKind};
use crate::opcode::Spelling;
use crate::spelling::{self, CHANNELS, PARAMETERS};
use crate::{Encoding, Extension, Feature, Format, Immediate, ModifierFlags, Opcode, Target};

/// More than any instruction has.
const MAX_OPERANDS: usize = 8;
/// Longer than any mnemonic.
const MAX_MNEMONIC: usize = 64;

pub(super) struct Text<'a> {
    pub offset: usize,
    /// Where it ends.
    pub end: usize,
    pub opcode: Opcode,
    /// The one that the mnemonic asks for.
    pub encoding: Option<Encoding>,
    pub operands: Vec<Written<'a>>,
    pub named: Named<'a>,
    pub branch: Option<Pending<'a>>,
}

impl<'a> Text<'a> {
    /// Reads to the end of the statement, or to the `::` of a pair.
    pub fn read(text: &mut Cursor<'a>, values: Immediates) -> Result<Self> {
        let start = *text;
        let word = text.word().ok_or_else(|| start.expected("an instruction, a directive or a label"))?;
        let word = word[..word.len().min(MAX_MNEMONIC)].to_ascii_lowercase();
        let suffixes = [
            ("_e64_dpp", Some(Encoding::Long)),
            ("_e32", Some(Encoding::Short)),
            ("_e64", Some(Encoding::Long)),
            ("_dpp", None),
            ("_sdwa", Some(Encoding::Short)),
        ];
        let suffix =
            suffixes.into_iter().find(|(suffix, _)| word.starts_with("v_") && word.ends_with(suffix));
        let (suffix, mut encoding) = suffix.unwrap_or_default();
        let mut mnemonic = word[..word.len() - suffix.len()].to_owned();
        if mnemonic.starts_with("v_dual_") && suffix.is_empty() {
            mnemonic.replace_range(.."v_dual".len(), "v");
            encoding = Some(Encoding::Dual);
        }
        let to_lds = lds_load(values.target, &mnemonic);
        let opcode = to_lds.map_or_else(|| opcode(values.target, &mnemonic, start.offset()), Ok)?;
        let (offset, mut named) = (start.offset(), Named::new(values.target, opcode));
        if to_lds.is_some() {
            named.modifiers.flags |= ModifierFlags::LDS;
        }
        let mut parts =
            Text { offset, end: offset, opcode, encoding, operands: Vec::new(), named, branch: None };
        parts.read_operands(text, values)?;
        parts.end = text.offset();

        let extends = suffix == "_sdwa" || parts.operands.iter().any(|operand| operand.sext);
        if extends && parts.named.sdwa().is_none() {
            return Err(start.error("DPP and SDWA exclude each other"));
        }
        let has_dpp = matches!(parts.named.modifiers.extension, Extension::Dpp(_) | Extension::Dpp8(_));
        if suffix.ends_with("_dpp") && !has_dpp {
            return Err(text.expected("a DPP control such as `row_shr:1`"));
        }
        parts.named.finish()?;
        Ok(parts)
    }

    /// Moves a scalar load's offset from among its operands to its modifiers.
    pub fn settle_offset(&mut self, target: Target) -> Result {
        if self.opcode.format() != Format::Smem {
            return Ok(());
        }
        let (named, info) = (self.named.place_of("offset"), self.opcode.info());
        let (modifiers, index) =
            (&mut self.named.modifiers, (info.defs.len() + info.encoded_sources().count()).saturating_sub(1));
        match (self.operands.get(index).map(|operand| &operand.term), named) {
            (Some(Term::Integer(_)), Some(place)) => {
                return Err(Error::new(place, "the offset is given twice"));
            }
            (Some(&Term::Integer(offset)), None) => {
                let written = self.operands.remove(index);
                let offset = self.opcode.space().and_then(|space| {
                    let bytes = i32::try_from(offset).ok()?.checked_mul(target.offset_unit(space))?;
                    target.takes_offset(space, bytes).then_some(bytes)
                });
                modifiers.offset = offset.ok_or_else(|| written.error("the offset is out of range"))?;
            }
            (_, Some(_))
                if modifiers.offset == 0 && target.has_field(LayoutKind::Smem, Field::HasSoffset) =>
            {
                modifiers.flags |= ModifierFlags::ZERO_OFFSET
            }
            _ => {}
        }
        Ok(())
    }

    fn read_operands(&mut self, text: &mut Cursor<'a>, values: Immediates) -> Result {
        let info = self.opcode.info();
        // The one word that is no ordinary operand, and how many operands come before it.
        let mut special = match (info.format, info.immediate) {
            _ if self.opcode == Opcode::LdsDirectLoad => None,
            // A prefetch has its offset beside its offset register.
            (Format::Smem, Some(_)) => Some(info.encoded_sources().count() + 1),
            (_, Some(Immediate::Hwreg)) => Some(info.defs.len()),
            (_, Some(_)) => Some(info.defs.len() + info.sources.len() - usize::from(info.tied.is_some())),
            (Format::Exp, _) => Some(0),
            (Format::Vintrp | Format::Vop3interp | Format::Ldsdir, _) => Some(1 + info.sources.len().min(1)),
            _ => None,
        };
        let is_done = |text: &Cursor| text.is_at_end() || text.text().starts_with("::");
        loop {
            if special == Some(self.operands.len()) {
                special = None;
                self.read_special(text, values)?;
            } else if is_done(text) {
                return Ok(());
            } else if self.is_at_agpr_16(text) || !self.named.read(text, values)? {
                if self.operands.len() == MAX_OPERANDS {
                    return Err(text.error("too many operands"));
                }
                self.operands.push(text.operand(values.constants)?);
            }
            if text.eat(",") && is_done(text) {
                return Err(text.expected("an operand"));
            }
        }
    }

    /// `a16` is also a modifier of image instructions, where only the first operand can be an AGPR.
    fn is_at_agpr_16(&self, text: &Cursor<'a>) -> bool {
        text.text().starts_with("a16") && (self.opcode.image().is_none() || self.operands.is_empty())
    }

    fn read_special(&mut self, text: &mut Cursor<'a>, values: Immediates) -> Result {
        let (info, modifiers, start) = (self.opcode.info(), &mut self.named.modifiers, *text);
        match info.immediate {
            Some(Immediate::Branch) => match { start }.operand(values.constants)?.term {
                Term::Open(_) => {
                    let value = text.expression()?;
                    self.branch =
                        Some(Pending { field: PendingField::Branch, value, offset: start.offset() });
                }
                Term::Integer(_) => modifiers.imm = values.read(text, Immediate::Branch)?,
                _ => return Err(start.expected("a label")),
            },
            Some(kind) => modifiers.imm = values.read(text, kind)?,
            None if info.format == Format::Exp => {
                let word = text.word().unwrap_or_default();
                let found = (0..64).find(|&bits| spelling::export_target(bits).to_string() == word);
                modifiers.imm = found.ok_or_else(|| start.expected("a target such as `mrt0` or `pos0`"))?;
            }
            None => {
                if self.opcode == Opcode::VInterpMovF32 {
                    modifiers.imm = text.keyword(&PARAMETERS)? as u16;
                    text.eat(",");
                }
                let start = *text;
                let attribute = text.word().and_then(|word| {
                    let (number, channel) = word.strip_prefix("attr")?.split_once('.')?;
                    Some((number.parse().ok()?, CHANNELS.iter().position(|known| *known == channel)? as u8))
                });
                (modifiers.attribute, modifiers.channel) =
                    attribute.ok_or_else(|| start.expected("an attribute such as `attr0.x`"))?;
            }
        }
        Ok(())
    }
}

/// The load that `mnemonic` sends to LDS, if it is of that kind.
fn lds_load(target: Target, mnemonic: &str) -> Option<Opcode> {
    let (space, size) = mnemonic.split_once("_load_lds_")?;
    opcode(target, &format!("{space}_load_{size}"), 0).ok().filter(|&it| target.lds_load_number(it).is_some())
}

/// The opcode that `target` calls `mnemonic`, or else the one that an ancestor of it does.
fn opcode(target: Target, mnemonic: &str, offset: usize) -> Result<Opcode> {
    // LLVM reads these two with and without their type.
    let mnemonic = match mnemonic {
        "v_accvgpr_read" => Opcode::VAccvgprReadB32.name(),
        "v_accvgpr_write" => Opcode::VAccvgprWriteB32.name(),
        _ => mnemonic,
    };
    let present = Spelling::all(mnemonic).filter(|spelling| target.has(spelling.opcode));
    if let Some(own) = present.clone().find(|spelling| target.mnemonic(spelling.opcode) == mnemonic) {
        return Ok(own.opcode);
    }
    // The LDS compare-and-stores got new names because their operands changed places.
    let is_reordered = |opcode: Opcode| {
        opcode.format() == Format::Ds
            && opcode.is_atomic()
            && opcode.info().sources.len() == 3
            && !target.has_feature(Feature::LdsCompareFirst)
    };
    let inherited = present.clone().filter(|spelling| spelling.heirs >> target.generation() as u32 & 1 != 0);
    // Where two meanings had the name, the ancestor with fewer heirs is the nearer.
    let nearest = inherited.filter(|it| !is_reordered(it.opcode)).min_by_key(|it| it.heirs.count_ones());
    if let Some(alias) = nearest {
        return Ok(alias.opcode);
    }
    let name = target.name();
    Err(match (present.clone().next(), Spelling::all(mnemonic).next()) {
        (Some(other), _) => {
            let own = target.mnemonic(other.opcode);
            Error::new(offset, format_args!("{name} has no `{mnemonic}`; it has `{own}`"))
        }
        (None, Some(_)) => {
            Error::new(offset, format_args!("{name} has no `{mnemonic}`")).of_kind(ErrorKind::Unsupported)
        }
        (None, None) => {
            let known =
                Opcode::ALL.iter().filter(|&&opcode| target.has(opcode)).map(|&it| target.mnemonic(it));
            let is_alike = |known: &&str| {
                known.len().abs_diff(mnemonic.len()) <= 2 && known.get(..2) == mnemonic.get(..2)
            };
            let nearest =
                known.filter(is_alike).map(|known| (strsim::levenshtein(mnemonic, known), known)).min();
            let advice =
                nearest.filter(|it| it.0 <= 2).map(|(_, known)| format!("; did you mean `{known}`?"));
            Error::new(offset, format_args!("unknown instruction `{mnemonic}`{}", advice.unwrap_or_default()))
        }
    })
}
