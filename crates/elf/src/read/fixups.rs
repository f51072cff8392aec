//! Relocations, reduced to "write this address there".

use object::read::elf::{Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use super::memory::{Memory, segment_at};
use super::{Header, SectionTable};
use crate::{Half, ReadError, relocation};

type SymbolTable<'a> = object::read::elf::SymbolTable<'a, Header>;

/// Its place is known to lie within the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup {
    pub place: u64,
    value: u64,
    /// The image's address is added to `value`. Otherwise that is a distance or a plain number.
    pub is_address: bool,
    /// `None` for all 64 bits.
    pub half: Option<Half>,
    /// The address that it is about, and the addend. `None` for a plain number.
    pub source: Option<(u64, i64)>,
}

impl Fixup {
    pub fn apply(&self, image: &mut [u8], base: u64) {
        let value = if self.is_address { self.value.wrapping_add(base) } else { self.value };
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
pub(super) fn read(
    sections: &SectionTable<'_>,
    memory: &Memory<'_>,
    file: &[u8],
) -> Result<Vec<Fixup>, ReadError> {
    let mut fixups = Vec::new();
    // Sections can all claim the same bytes, so the file's size has to bound the total.
    let mut budget = file.len() / size_of::<elf::Rel64<LE>>();
    let mut symbols = SymbolTable::default();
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
                fixups.push(resolve(&entry, has_addend, base, &symbols, memory)?);
            }
        }
    }
    fixups.sort_by_key(|fixup| fixup.place);
    Ok(fixups)
}

fn resolve(
    entry: &elf::Rela64<LE>,
    has_addend: bool,
    base: u64,
    symbols: &SymbolTable<'_>,
    memory: &Memory<'_>,
) -> Result<Fixup, ReadError> {
    let (half, relative) = match entry.r_type(LE, false) {
        relocation::ABS32 | relocation::ABS32_LO => (Some(Half::Low), false),
        relocation::ABS32_HI => (Some(Half::High), false),
        relocation::ABS64 | relocation::RELATIVE64 => (None, false),
        relocation::REL32 | relocation::REL32_LO => (Some(Half::Low), true),
        relocation::REL32_HI => (Some(Half::High), true),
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
    let (target, in_image) = symbol_value(entry.r_sym(LE, false), symbols, memory)?;
    let value = target.wrapping_add_signed(addend).wrapping_sub(if relative { place } else { 0 });
    let source = if entry.r_sym(LE, false) == 0 { (addend as u64, 0) } else { (target, addend) };
    Ok(Fixup { place, value, is_address: in_image && !relative, half, source: in_image.then_some(source) })
}

/// The value, and whether it counts from the image's start.
fn symbol_value(
    index: u32,
    symbols: &SymbolTable<'_>,
    memory: &Memory<'_>,
) -> Result<(u64, bool), ReadError> {
    if index == 0 {
        return Ok((0, true));
    }
    let symbol = symbols.symbol(SymbolIndex(index as usize))?;
    match memory.address_of(symbol) {
        Some(address) => Ok((address, true)),
        None if symbol.is_absolute(LE) => Ok((symbol.st_value(LE), false)),
        None => Err(ReadError::UndefinedSymbol(
            String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?).into_owned(),
        )),
    }
}
