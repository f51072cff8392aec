//! A relocatable object. PAL places each section itself, so references between them stay relocations.

use object::write::elf::{Rel, Sym, Writer};
use object::{Endianness, elf};

use super::{NOTE_ALIGN, Placed, debug};
use crate::{Binding, Object, Referent, Section, WriteError};

pub(super) fn write(object: &Object) -> Result<Vec<u8>, WriteError> {
    let note_bytes = object.note();
    let debug = debug::sections(object)?;
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let [note, config] = [(".note", &note_bytes), (".AMDGPU.config", &object.config)].map(|(name, bytes)| {
        let placed = Placed::declare_bytes(&mut writer, name, bytes, NOTE_ALIGN);
        Placed { offset: writer.reserve(placed.size, placed.align), ..placed }
    });
    let placed = Section::ALL.map(|section| {
        let placed = Placed::declare_section(&mut writer, object, section);
        Placed { offset: writer.reserve(object.contents(section).bytes.len() as u64, placed.align), ..placed }
    });
    let debug_placed = Vec::from_iter(debug.iter().map(|section| {
        let placed = section.declare(&mut writer);
        Placed { offset: writer.reserve(placed.size, 1), ..placed }
    }));

    // Relocations name their data by the symbol of its section. The local symbols come first.
    writer.reserve_null_symbol_index();
    let section_symbols =
        placed.map(|section| section.name.map_or(0, |_| writer.reserve_symbol_index(Some(section.index)).0));
    let debug_symbols =
        Vec::from_iter(debug_placed.iter().map(|it| writer.reserve_symbol_index(Some(it.index)).0));
    let mut order: Vec<_> = (0..object.symbols.len()).collect();
    let is_local = |index: &usize| object.symbols[*index].binding == Binding::Local;
    order.sort_by_key(|index| !is_local(index));
    let local_symbols = writer.symbol_count() + order.partition_point(is_local) as u32;
    let (mut numbers, mut names) = (vec![0; order.len()], Vec::with_capacity(order.len()));
    for &index in &order {
        numbers[index] = writer.reserve_symbol_index(object.symbols[index].section_index(&placed)).0;
        names.push(writer.add_string(object.symbols[index].name.as_bytes()));
    }
    let own = Section::ALL.map(|section| {
        let own = object.relocations.iter().filter(|relocation| relocation.section == section);
        let entries = Vec::from_iter(own.map(|relocation| Rel {
            r_offset: relocation.offset,
            r_sym: match relocation.referent {
                Referent::Section(section) => section_symbols[section as usize],
                Referent::Symbol(index) => numbers[index],
            },
            r_type: relocation.form.relocation_type(),
            r_addend: relocation.addend,
        }));
        (section.relocations_name(), placed[section as usize].index, entries)
    });
    let of_debug = debug.iter().zip(&debug_placed).map(|(section, placed)| {
        let entries = section.fields.iter().map(|field| Rel {
            r_offset: field.offset,
            r_sym: field.base.map_or(section_symbols[Section::Text as usize], |index| debug_symbols[index]),
            r_type: field.form().relocation_type(),
            r_addend: field.addend,
        });
        (&*section.relocations_name, placed.index, entries.collect())
    });
    let mut tables = Vec::new();
    for (name, section, entries) in own.into_iter().chain(of_debug).filter(|table| !table.2.is_empty()) {
        writer.reserve_section_index();
        let name = writer.add_section_name(name.as_bytes());
        tables.push((name, writer.reserve_relocations(entries.len(), true), section, entries));
    }
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_strtab_section_index();
    let tables_end = writer.reserved_len();
    writer.reserve_symtab();
    writer.reserve_shstrtab()?;
    writer.reserve_strtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&object.file_header(elf::ET_REL))?;
    note.write(&mut writer, &note_bytes);
    config.write(&mut writer, &object.config);
    for (section, placed) in Section::ALL.into_iter().zip(&placed) {
        placed.write(&mut writer, &object.contents(section).bytes);
    }
    debug.iter().zip(&debug_placed).for_each(|(section, placed)| placed.write(&mut writer, &section.bytes));
    for (_, offset, _, entries) in &tables {
        writer.pad_until(*offset);
        entries.iter().for_each(|entry| writer.write_relocation(true, entry));
    }
    writer.pad_until(tables_end);
    writer.write_null_symbol();
    for section in placed.iter().chain(&debug_placed).filter(|section| section.name.is_some()) {
        writer.write_symbol(&Sym {
            section: Some(section.index.0),
            st_name: 0,
            st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_SECTION),
            st_other: elf::SymbolOther(0),
            st_shndx: elf::SHN_UNDEF,
            st_value: 0,
            st_size: 0,
        });
    }
    for (&index, name) in order.iter().zip(names) {
        writer.write_symbol(&object.symbols[index].entry(writer.string_offset(Some(name)), &placed));
    }
    writer.write_shstrtab();
    writer.write_strtab();

    writer.write_null_section_header();
    note.write_header_as(&mut writer, elf::SHT_NOTE, elf::SectionFlags(0));
    config.write_header_as(&mut writer, elf::SHT_PROGBITS, elf::SectionFlags(0));
    for (section, placed) in Section::ALL.into_iter().zip(&placed) {
        placed.write_header(&mut writer, section);
    }
    debug::write_headers(&mut writer, &debug_placed);
    for (name, offset, section, entries) in tables {
        writer.write_relocation_section_header(name, section, symbol_table, offset, entries.len(), true);
    }
    writer.write_symtab_section_header(local_symbols);
    writer.write_shstrtab_section_header();
    writer.write_strtab_section_header();
    Ok(file)
}
