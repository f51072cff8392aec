//! The source lines of an object.

use std::borrow::Cow;

use object::read::elf::{FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex, elf};
use wavesmith_debug::{Lines, dwarf};

use super::memory::Memory;
use super::{Header, SectionTable};
use crate::{Form, ReadError, relocation};

/// Those that lines and frames are read from.
const NAMES: [&str; 9] = [
    ".debug_line",
    ".debug_info",
    ".debug_abbrev",
    ".debug_addr",
    ".debug_line_str",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
];

pub(super) fn lines(file: &[u8]) -> Result<Option<Lines>, ReadError> {
    let header = Header::parse(file)?;
    let sections = header.sections(LE, file)?;
    if sections.section_by_name(LE, NAMES[0].as_bytes()).is_none() {
        return Ok(None);
    }
    let memory = Memory::new(header, &sections, file)?;
    let mut contents = Vec::new();
    for name in NAMES {
        let Some((index, section)) = sections.section_by_name(LE, name.as_bytes()) else { continue };
        if section.sh_flags(LE).0 & elf::SHF_COMPRESSED.0 != 0 {
            return Err(ReadError::Dwarf("it is compressed".into()));
        }
        let mut bytes = Cow::Borrowed(section.data(LE, file)?);
        if !memory.linked {
            relocate(bytes.to_mut(), index, &sections, &memory, file)?;
        }
        contents.push((name, bytes));
    }
    let section = |name: &str| contents.iter().find(|it| it.0 == name).map_or(&[][..], |it| &it.1);
    dwarf::read(section).map(Some).map_err(ReadError::Dwarf)
}

fn relocate(
    bytes: &mut [u8],
    index: SectionIndex,
    sections: &SectionTable<'_>,
    memory: &Memory<'_>,
    file: &[u8],
) -> Result<(), ReadError> {
    let is_own = |it: &&elf::SectionHeader64<LE>| {
        matches!(it.sh_type(LE), elf::SHT_REL | elf::SHT_RELA) && it.sh_info(LE) as usize == index.0
    };
    let Some(table) = sections.iter().find(is_own) else { return Ok(()) };
    let symbols = sections.symbol_table_by_index(LE, file, table.link(LE))?;
    let (plain, explicit) = (table.rel(LE, file)?, table.rela(LE, file)?);
    let plain = plain.into_iter().flat_map(|table| table.0).map(|entry| (elf::Rela64::from(*entry), false));
    let explicit = explicit.into_iter().flat_map(|table| table.0).map(|entry| (*entry, true));
    for (entry, has_addend) in plain.chain(explicit) {
        let form = match entry.r_type(LE, false) {
            relocation::ABS32 => Form::Absolute32,
            relocation::ABS64 => Form::Absolute64,
            // No line depends on another kind.
            _ => continue,
        };
        let field =
            bytes.get_mut(entry.r_offset(LE) as usize..).and_then(|rest| rest.get_mut(..form.bytes()));
        let field = field.ok_or(ReadError::Damaged("a relocation is outside its section"))?;
        let stored = field.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte));
        let symbol = symbols.symbol(SymbolIndex(entry.r_sym(LE, false) as usize))?;
        let base = memory.address_of(symbol).unwrap_or(symbol.st_value(LE));
        form.store(base.wrapping_add_signed(if has_addend { entry.r_addend(LE) } else { stored }), field);
    }
    Ok(())
}
