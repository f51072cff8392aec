//! Compares the memory contents of two objects. Both are first relocated to the same addresses, so
//! that a relocated field is equal only if it points at the same thing. This shares no code with the
//! writer or with our reader.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::{Context, Result, bail};
use object::read::elf::{ElfFile64, ElfSymbol64, FileHeader};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags,
    RelocationTarget, SymbolIndex, elf,
};

type File<'a> = ElfFile64<'a, LittleEndian>;

/// Where both objects are put.
struct Addresses {
    sections: BTreeMap<&'static str, u64>,
    /// The pointer to each undefined symbol, in a linked object.
    slots: BTreeMap<String, u64>,
}

const SECTIONS: [&str; 4] = [".text", ".rodata", ".data", ".bss"];

pub fn compare(ours: &[u8], theirs: &[u8]) -> Result<()> {
    let (ours, theirs) = (File::parse(ours)?, File::parse(theirs)?);
    let linked = ours.elf_header().e_type(LittleEndian) == elf::ET_DYN;
    let address = |index: usize, name| match ours.section_by_name(name) {
        Some(section) if linked => section.address(),
        _ => (index as u64) << 31,
    };
    let sections = SECTIONS.into_iter().enumerate().map(|(index, name)| (name, address(index, name)));
    let table = ours.section_by_name(".got").map_or(0..0, |it| it.address()..it.address() + it.size());
    let mut slots = BTreeMap::new();
    for (place, relocation) in
        ours.dynamic_relocations().into_iter().flatten().filter(|it| table.contains(&it.0))
    {
        let RelocationTarget::Symbol(index) = relocation.target() else { bail!("a slot names no symbol") };
        slots.insert(symbol_of(&ours, index)?.name()?.to_owned(), place);
    }
    let addresses = Addresses { sections: sections.collect(), slots };
    for name in SECTIONS {
        let ((our_size, ours), (their_size, theirs)) =
            (load(&ours, name, &addresses)?, load(&theirs, name, &addresses)?);
        let words = ours.as_chunks().0.iter().zip(theirs.as_chunks().0);
        if let Some((index, (&our, &their))) = words.enumerate().find(|(_, (our, their))| our != their) {
            let (our, their) = (u32::from_le_bytes(our), u32::from_le_bytes(their));
            bail!("{name}+{:#x} is {our:08x} in the object but {their:08x} from the assembly", 4 * index);
        }
        if our_size != their_size {
            bail!("{name} has {our_size} bytes in the object but {their_size} from the assembly");
        }
    }
    Ok(())
}

/// A section's size and its relocated contents.
fn load(file: &File<'_>, name: &str, addresses: &Addresses) -> Result<(u64, Vec<u8>)> {
    let Some(section) = file.section_by_name(name) else { return Ok((0, Vec::new())) };
    let (start, mut bytes) = (addresses.sections[name], section.data()?.to_vec());
    let dynamic = file.dynamic_relocations().into_iter().flatten();
    let dynamic = dynamic.filter_map(|(address, relocation)| Some((address.checked_sub(start)?, relocation)));
    for (offset, relocation) in section.relocations().chain(dynamic).filter(|entry| entry.0 < section.size())
    {
        // LLVM's objects for PAL keep the addend in the field itself.
        let stored =
            bytes.get(offset as usize..).and_then(<[u8]>::first_chunk).context("stray relocation")?;
        let addend = match relocation.has_implicit_addend() {
            true => i32::from_le_bytes(*stored).into(),
            false => relocation.addend(),
        };
        let field = field(file, &relocation, addend, start + offset, addresses)?;
        bytes
            .get_mut(offset as usize..offset as usize + field.len())
            .context("stray relocation")?
            .copy_from_slice(&field);
    }
    Ok((section.size(), bytes))
}

/// The symbol that a relocation names.
fn symbol_of<'a, 'f>(file: &'f File<'a>, index: SymbolIndex) -> Result<ElfSymbol64<'a, 'f, LittleEndian>> {
    Ok(match file.dynamic_symbol_table() {
        Some(table) => table.symbol_by_index(index)?,
        None => file.symbol_by_index(index)?,
    })
}

/// The bytes that a relocation at `place` stands for.
fn field(
    file: &File<'_>,
    relocation: &Relocation,
    addend: i64,
    place: u64,
    addresses: &Addresses,
) -> Result<Vec<u8>> {
    let RelocationFlags::Elf { r_type } = relocation.flags() else { bail!("not an ELF relocation") };
    let is_indirect = matches!(r_type.0, 8 | 9);
    let symbol = match relocation.target() {
        RelocationTarget::Symbol(index) => {
            let symbol = symbol_of(file, index)?;
            let name = symbol.name()?;
            match (symbol.section_index(), addresses.slots.get(name)) {
                (Some(section), _) => {
                    let section = addresses.sections.get(file.section_by_index(section)?.name()?);
                    section.context("symbol in an unknown section")? + symbol.address()
                }
                (None, Some(&slot)) if is_indirect => slot,
                (None, _) => BuildHasherDefault::<DefaultHasher>::new().hash_one((name, is_indirect)),
            }
        }
        _ => 0,
    };
    let value = symbol.wrapping_add_signed(addend);
    let distance = value.wrapping_sub(place).to_le_bytes();
    // ABS64 and RELATIVE64, REL64, REL32 and the low halves, the high halves.
    Ok(match r_type.0 {
        3 | 13 => value.to_le_bytes().to_vec(),
        5 => distance.to_vec(),
        4 | 8 | 10 => distance[..4].to_vec(),
        9 | 11 => distance[4..].to_vec(),
        other => bail!("unexpected relocation type {other}"),
    })
}
