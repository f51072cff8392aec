//! The sections and the names of an object, as a disassembly needs them.

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::memory::Memory;
use super::{SectionTable, SymbolTable};
use crate::{Binding, MAX_IMAGE_BYTES, ReadError, Section, SymbolKind, Visibility};

/// Code or data in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LoadedSection<'a> {
    pub kind: Section,
    pub address: u64,
    pub size: u64,
    pub align: u64,
    pub bytes: &'a [u8],
}

/// A symbol with an address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label<'a> {
    pub name: &'a str,
    pub kind: Option<SymbolKind>,
    pub binding: Binding,
    pub visibility: Visibility,
    pub address: u64,
    pub size: u64,
}

/// By ascending address. One that overlaps an earlier one, in memory or by its size in the file, is left out.
pub(super) fn sections<'a>(
    table: &SectionTable<'a>,
    memory: &Memory<'a>,
    file: &'a [u8],
) -> Vec<LoadedSection<'a>> {
    let (mut sections, mut end, mut budget) = (Vec::new(), 0, file.len());
    let addresses = table.section_by_name(LE, Section::Addresses.name().as_bytes()).map(|(index, _)| index);
    for (index, header) in table.enumerate() {
        let has = |flag: elf::SectionFlags| header.sh_flags(LE).0 & flag.0 != 0;
        let kind = match header.sh_type(LE) {
            elf::SHT_NOBITS => Section::Zeroed,
            elf::SHT_PROGBITS if has(elf::SHF_EXECINSTR) => Section::Text,
            elf::SHT_PROGBITS if !has(elf::SHF_WRITE) => Section::ReadOnly,
            elf::SHT_PROGBITS if Some(index) == addresses => Section::Addresses,
            elf::SHT_PROGBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY => Section::Writable,
            _ => continue,
        };
        let (Some(base), Ok(bytes)) = (memory.section_base(index.0), header.data(LE, file)) else { continue };
        let (address, size) = (if memory.linked { header.sh_addr(LE) } else { base }, header.sh_size(LE));
        // A shader that only returns to its epilog has a name, and no code.
        if (size > 0 || kind == Section::Text)
            && address >= end
            && address.saturating_add(size) <= MAX_IMAGE_BYTES
            && bytes.len() <= budget
        {
            (end, budget) = (address + size, budget - bytes.len());
            sections.push(LoadedSection { kind, address, size, align: header.sh_addralign(LE), bytes });
        }
    }
    sections
}

/// By ascending address.
pub(super) fn labels<'a>(
    sections: &SectionTable<'a>,
    memory: &Memory<'a>,
    file: &'a [u8],
) -> Result<Vec<Label<'a>>, ReadError> {
    let mut table = sections.symbols(LE, file, elf::SHT_SYMTAB)?;
    if table.is_empty() {
        table = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
    }
    let mut labels = Vec::new();
    // Symbols can all share one long name, so the work on names needs a bound of its own.
    let mut name_budget = file.len().saturating_mul(16);
    for symbol in table.iter() {
        let kind = match symbol.st_type() {
            elf::STT_FUNC => Some(SymbolKind::Function),
            elf::STT_OBJECT => Some(SymbolKind::Data),
            elf::STT_NOTYPE => None,
            _ => continue,
        };
        let Some(address) = memory.address_of(symbol) else { continue };
        let name = name_of(&table, symbol, &mut name_budget)?;
        let (binding, visibility) = (binding(symbol), visibility(symbol));
        labels.push(Label { name, kind, binding, visibility, address, size: symbol.st_size(LE) });
    }
    labels.sort_by_key(|label| label.address);
    Ok(labels)
}

/// Takes the name's length from `budget`.
pub(super) fn name_of<'a>(
    table: &SymbolTable<'a>,
    symbol: &elf::Sym64<LE>,
    budget: &mut usize,
) -> Result<&'a str, ReadError> {
    let name = table.symbol_name(LE, symbol)?;
    *budget = budget.checked_sub(name.len()).ok_or(ReadError::Damaged("its symbol names overlap"))?;
    str::from_utf8(name).map_err(|_| ReadError::Damaged("a symbol name is not UTF-8"))
}

pub(super) fn binding(symbol: &elf::Sym64<LE>) -> Binding {
    match symbol.st_bind() {
        elf::STB_LOCAL => Binding::Local,
        elf::STB_WEAK => Binding::Weak,
        _ => Binding::Global,
    }
}

pub(super) fn visibility(symbol: &elf::Sym64<LE>) -> Visibility {
    match symbol.st_visibility() {
        elf::STV_DEFAULT => Visibility::Default,
        elf::STV_PROTECTED => Visibility::Protected,
        _ => Visibility::Hidden,
    }
}
