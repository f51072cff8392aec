//! A PAL object. PAL places each section itself, so references between them stay relocations.

use object::write::elf::{Rel, SymbolIndex, Writer};
use object::{Endianness, elf};

use super::{Export, NOTE_ALIGN, Placed, Sections};
use crate::program::Section;
use crate::{Half, OS_ABI_PAL, PointerForm, Program, WriteError, relocation};

pub(super) fn write(program: &Program) -> Result<Vec<u8>, WriteError> {
    let sections = Sections::new(program, 0);
    let note_bytes = program.note();
    let exports = Export::all(program, &sections);

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let mut note = Placed::declare(&mut writer, ".note", note_bytes.len() as u64, NOTE_ALIGN);
    note.offset = writer.reserve(note.size, note.align);
    let placed = Section::ALL.map(|section| {
        let placed = Placed::declare_section(&mut writer, &sections, section);
        Placed { offset: writer.reserve(sections.bytes(section).len() as u64, placed.align), ..placed }
    });

    // Relocations name their data by the symbol of its section.
    writer.reserve_null_symbol_index();
    let section_symbols =
        placed.map(|section| section.name.map(|_| writer.reserve_symbol_index(Some(section.index))));
    let local_symbols = writer.symbol_count();
    let mut names = Vec::with_capacity(exports.len());
    for export in &exports {
        writer.reserve_symbol_index(Some(placed[export.section as usize].index));
        names.push(writer.add_string(export.name.as_bytes()));
    }
    let tables: Vec<_> = relocations(program, &sections, section_symbols)
        .into_iter()
        .filter(|table| !table.entries.is_empty())
        .map(|table| {
            writer.reserve_section_index();
            (
                writer.add_section_name(table.name),
                writer.reserve_relocations(table.entries.len(), true),
                table,
            )
        })
        .collect();
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_strtab_section_index();
    let tables_end = writer.reserved_len();
    writer.reserve_symtab();
    writer.reserve_shstrtab()?;
    writer.reserve_strtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&program.file_header(OS_ABI_PAL, 0, elf::ET_REL))?;
    note.write(&mut writer, &note_bytes);
    for (section, placed) in Section::ALL.into_iter().zip(&placed) {
        placed.write(&mut writer, sections.bytes(section));
    }
    for (_, offset, table) in &tables {
        writer.pad_until(*offset);
        table.entries.iter().for_each(|entry| writer.write_relocation(true, entry));
    }
    writer.pad_until(tables_end);
    writer.write_null_symbol();
    for section in placed.iter().filter(|section| section.name.is_some()) {
        writer.write_symbol(&section.local_symbol(0, elf::STT_SECTION, 0, 0));
    }
    for (export, name) in exports.iter().zip(names) {
        writer
            .write_symbol(&export.symbol(writer.string_offset(Some(name)), &placed[export.section as usize]));
    }
    writer.write_shstrtab();
    writer.write_strtab();

    writer.write_null_section_header();
    writer.write_section_header(&note.header(&writer, elf::SHT_NOTE, elf::SectionFlags(0)));
    for (section, placed) in Section::ALL.into_iter().zip(&placed) {
        placed.write_header(&mut writer, section);
    }
    for (name, offset, table) in tables {
        let section = placed[table.section as usize].index;
        writer.write_relocation_section_header(
            name,
            section,
            symbol_table,
            offset,
            table.entries.len(),
            true,
        );
    }
    writer.write_symtab_section_header(local_symbols);
    writer.write_shstrtab_section_header();
    writer.write_strtab_section_header();
    Ok(file)
}

/// The relocations that apply to one section.
struct Table {
    name: &'static [u8],
    section: Section,
    entries: Vec<Rel>,
}

fn relocations(program: &Program, sections: &Sections, symbols: [Option<SymbolIndex>; 4]) -> [Table; 2] {
    let entry = |r_offset, r_type, data: usize, addend: i64| {
        let (section, offset) = sections.data_places[data];
        let r_sym = symbols[section as usize].map_or(0, |symbol| symbol.0);
        Rel { r_offset, r_sym, r_type, r_addend: addend.wrapping_add(offset as i64) }
    };
    let mut text = Table { name: b".rela.text", section: Section::Text, entries: Vec::new() };
    for (function, start) in program.functions.iter().zip(&sections.function_offsets) {
        text.entries.extend(function.references.iter().map(|reference| {
            let kind = if reference.half == Half::Low { relocation::REL32_LO } else { relocation::REL32_HI };
            entry(
                start + u64::from(reference.literal_offset),
                kind,
                reference.data,
                reference.relocation_addend(),
            )
        }));
    }
    let mut data = Table { name: b".rela.data", section: Section::Writable, entries: Vec::new() };
    for (holder, (_, start)) in program.data.iter().zip(&sections.data_places) {
        let pointers = holder.pointers.iter();
        data.entries.extend(pointers.map(|pointer| {
            let kind = match pointer.form {
                PointerForm::Absolute => relocation::ABS64,
                PointerForm::Distance32 => relocation::REL32,
                PointerForm::Distance64 => relocation::REL64,
            };
            entry(start + pointer.offset, kind, pointer.data, pointer.addend)
        }));
    }
    [text, data]
}
