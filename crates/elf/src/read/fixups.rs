//! Relocations, reduced to "write this address there".

use object::read::elf::{Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use super::layout::{binding, name_of, visibility};
use super::memory::{Memory, segment_at};
use super::{SectionTable, SymbolTable};
use crate::{Binding, Half, ReadError, Visibility, relocation};

/// Its place is known to lie within the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup<'a> {
    pub place: u64,
    value: u64,
    /// Otherwise `value` is a distance or a plain number.
    pub is_address: bool,
    /// `None` for all 64 bits.
    pub half: Option<Half>,
    /// It is the distance to a pointer that a linker has yet to make.
    pub is_indirect: bool,
    /// What it is about, and the addend. `None` for a plain number.
    pub source: Option<(Source<'a>, i64)>,
}

/// What a relocation names.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source<'a> {
    Address(u64),
    Undefined { name: &'a str, binding: Binding, visibility: Visibility },
}

impl Fixup<'_> {
    /// Why a loader cannot apply it, with no other object at hand.
    pub fn check(&self) -> Result<(), ReadError> {
        match self.source {
            Some((Source::Undefined { name, binding, .. }, _))
                if binding != Binding::Weak || !self.is_address =>
            {
                Err(ReadError::UndefinedSymbol(name.to_owned()))
            }
            _ if self.is_indirect => Err(ReadError::Relocation(relocation::GOTPCREL32_LO.0)),
            _ => Ok(()),
        }
    }

    pub fn apply(&self, image: &mut [u8], base: u64) {
        let is_in_image = self.is_address && matches!(self.source, Some((Source::Address(_), _)));
        let value = if is_in_image { self.value.wrapping_add(base) } else { self.value };
        let place = &mut image[self.place as usize..];
        match self.half {
            Some(half) => place[..4].copy_from_slice(&half.of(value).to_le_bytes()),
            None => place[..8].copy_from_slice(&value.to_le_bytes()),
        }
    }
}

/// The 64-bit distance that a relocation writes at `place`.
pub(super) fn distance_at(fixups: &[Fixup], place: u64) -> Option<i64> {
    let fixup = fixups[fixups.binary_search_by_key(&place, |fixup| fixup.place).ok()?];
    (!fixup.is_address && fixup.half.is_none()).then_some(fixup.value as i64)
}

/// All relocations of loaded memory, by ascending place.
pub(super) fn read<'a>(
    sections: &SectionTable<'a>,
    memory: &Memory<'_>,
    file: &'a [u8],
) -> Result<Vec<Fixup<'a>>, ReadError> {
    let mut fixups = Vec::new();
    // Sections can all claim the same bytes, so the file's size has to bound the total.
    let mut budget = file.len() / size_of::<elf::Rel64<LE>>();
    let mut symbols = SymbolTable::default();
    // Likewise for the names of undefined symbols, which each use repeats.
    let mut name_budget = file.len().saturating_mul(256);
    for (index, section) in sections.enumerate() {
        // A linked object's loader sees only the relocations that are themselves loaded.
        let applies_to = if memory.linked { index.0 } else { section.sh_info(LE) as usize };
        let Some(base) = memory.section_base(applies_to) else { continue };
        let (plain, explicit) = (section.rel(LE, file)?, section.rela(LE, file)?);
        let Some(link) = plain.map(|table| table.1).or(explicit.map(|table| table.1)) else { continue };
        if link.0 != 0 && link != symbols.section() {
            if symbols.section().0 != 0 {
                return Err(ReadError::Damaged("its relocations use several symbol tables"));
            }
            symbols = sections.symbol_table_by_index(LE, file, link)?;
        }
        let plain =
            plain.into_iter().flat_map(|table| table.0).map(|entry| (elf::Rela64::from(*entry), false));
        let explicit = explicit.into_iter().flat_map(|table| table.0).map(|entry| (*entry, true));
        for (entry, has_addend) in plain.chain(explicit) {
            budget = budget.checked_sub(1).ok_or(ReadError::Damaged("its relocation sections overlap"))?;
            if entry.r_type(LE, false) != relocation::NONE {
                let target = symbol_value(entry.r_sym(LE, false), &symbols, memory, &mut name_budget)?;
                fixups.push(resolve(&entry, has_addend, base, target, memory)?);
            }
        }
    }
    fixups.sort_by_key(|fixup| fixup.place);
    Ok(fixups)
}

fn resolve<'a>(
    entry: &elf::Rela64<LE>,
    has_addend: bool,
    base: u64,
    (target, source): (u64, Option<Source<'a>>),
    memory: &Memory<'_>,
) -> Result<Fixup<'a>, ReadError> {
    let is_indirect =
        [relocation::GOTPCREL32_LO, relocation::GOTPCREL32_HI].contains(&entry.r_type(LE, false));
    let (half, relative) = match entry.r_type(LE, false) {
        relocation::ABS32 | relocation::ABS32_LO => (Some(Half::Low), false),
        relocation::ABS32_HI => (Some(Half::High), false),
        relocation::ABS64 | relocation::RELATIVE64 => (None, false),
        relocation::REL32 | relocation::REL32_LO | relocation::GOTPCREL32_LO => (Some(Half::Low), true),
        relocation::REL32_HI | relocation::GOTPCREL32_HI => (Some(Half::High), true),
        relocation::REL64 => (None, true),
        other => return Err(ReadError::Relocation(other.0)),
    };
    let place = base.saturating_add(entry.r_offset(LE));
    let width = if half.is_some() { 4 } else { 8 };
    let segment = segment_at(&memory.segments, place, width)
        .ok_or(ReadError::Damaged("a relocation is outside the image"))?;
    let stored = segment.bytes.get((place - segment.address) as usize..).unwrap_or_default();
    let addend = match half {
        _ if has_addend => entry.r_addend(LE),
        Some(_) => stored.first_chunk().map_or(0, |bytes| i32::from_le_bytes(*bytes).into()),
        None => stored.first_chunk().map_or(0, |bytes| i64::from_le_bytes(*bytes)),
    };
    let value = target.wrapping_add_signed(addend).wrapping_sub(if relative { place } else { 0 });
    let source = match entry.r_sym(LE, false) {
        0 => Some((Source::Address(addend as u64), 0)),
        _ => source.map(|source| (source, addend)),
    };
    Ok(Fixup { place, value, is_address: source.is_some() && !relative, half, is_indirect, source })
}

/// The value, and what it stands for unless it is a plain number.
fn symbol_value<'a>(
    index: u32,
    symbols: &SymbolTable<'a>,
    memory: &Memory<'_>,
    name_budget: &mut usize,
) -> Result<(u64, Option<Source<'a>>), ReadError> {
    if index == 0 {
        return Ok((0, Some(Source::Address(0))));
    }
    let symbol = symbols.symbol(SymbolIndex(index as usize))?;
    match memory.address_of(symbol) {
        Some(address) => Ok((address, Some(Source::Address(address)))),
        None if symbol.is_absolute(LE) => Ok((symbol.st_value(LE), None)),
        None => {
            let name = name_of(symbols, symbol, name_budget)?;
            Ok((
                0,
                Some(Source::Undefined { name, binding: binding(symbol), visibility: visibility(symbol) }),
            ))
        }
    }
}
