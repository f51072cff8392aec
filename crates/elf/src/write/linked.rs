//! A linked HSA code object: three segments, with the sections in the order that lld gives them.
//!
//! The file is packed. Each segment lies one page further up in memory than the one before, so that
//! no two share a page and addresses still equal file offsets modulo the page size.

use object::write::StringId;
use object::write::elf::{ProgramHeader, Rel, SectionHeader, Writer};
use object::{Endianness, elf};

use super::{Export, NOTE_ALIGN, Placed, Sections};
use crate::program::Section;
use crate::{OS_ABI_HSA, PointerForm, Program, WriteError, relocation};

/// The ELF ABI version of code object version 5.
const ABI_VERSION: u8 = 3;
const PAGE: u64 = 0x1000;
const PROGRAM_HEADERS: u32 = 5;
const SYMBOL_BYTES: u64 = size_of::<elf::Sym64<Endianness>>() as u64;
const RELOCATION_BYTES: u64 = size_of::<elf::Rela64<Endianness>>() as u64;
const DYNAMIC_BYTES: u64 = size_of::<elf::Dyn64<Endianness>>() as u64;
const BLOOM_SHIFT: u32 = 26;
/// A local symbol for constants that follow the descriptors. A disassembler takes a descriptor to end at the next symbol.
const CONSTANTS: &[u8] = b"__constants";

pub(super) fn write(program: &Program) -> Result<Vec<u8>, WriteError> {
    let mut sections = Sections::new(program, program.kernels().count());
    let note = program.note();
    let mut exports = Export::all(program, &sections);
    let symbols = exports.len() as u32;
    let hashes =
        Hashes { symbols, buckets: (symbols / 4).max(1), bloom_words: (symbols / 8).next_power_of_two() };
    // A GNU hash table needs its symbols grouped by bucket.
    exports.sort_by_cached_key(|export| elf::gnu_hash(export.name.as_bytes()) % hashes.buckets);
    let pointers = program.data.iter().flat_map(|data| &data.pointers);
    let pointer_count = pointers.filter(|pointer| pointer.form == PointerForm::Absolute).count() as u64;

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    let mut plan = Plan::declare(&mut writer, &sections, note.len() as u64, pointer_count, &exports);
    let descriptors_end = Sections::descriptor_offset(program.kernels().count());
    if sections.bytes(Section::ReadOnly).len() as u64 > descriptors_end {
        writer.reserve_symbol_index(Some(plan.section(Section::ReadOnly).index));
        plan.constants = Some((writer.add_string(CONSTANTS), descriptors_end));
    }
    plan.place(&mut writer, &hashes)?;
    let pointers = sections.link(program, plan.sections.map(|section| section.address));

    writer.write_file_header(&program.file_header(OS_ABI_HSA, ABI_VERSION, elf::ET_DYN))?;
    writer.write_align_program_headers();
    for header in plan.program_headers() {
        writer.write_program_header(&header);
    }
    plan.note.write(&mut writer, &note);
    plan.write_dynamic_symbols(&mut writer, &exports, &hashes);
    for (r_offset, value) in pointers {
        let entry = Rel { r_offset, r_sym: 0, r_type: relocation::RELATIVE64, r_addend: value as i64 };
        writer.write_align_relocation();
        writer.write_relocation(true, &entry);
    }
    for section in [Section::ReadOnly, Section::Text] {
        plan.section(section).write(&mut writer, sections.bytes(section));
    }
    plan.write_dynamic(&mut writer)?;
    plan.section(Section::Writable).write(&mut writer, sections.bytes(Section::Writable));
    plan.write_symbols(&mut writer, &exports);
    plan.write_section_headers(&mut writer);
    Ok(file)
}

/// The dimensions of both hash tables.
struct Hashes {
    symbols: u32,
    buckets: u32,
    bloom_words: u32,
}

/// Where everything goes. In the first segment a file offset is also an address.
#[derive(Default)]
struct Plan {
    note: Placed,
    relocations: Placed,
    sections: [Placed; Section::ALL.len()],
    /// For each export, in the dynamic and the static string table.
    names: Vec<(StringId, StringId)>,
    /// The name and offset of [`CONSTANTS`].
    constants: Option<(StringId, u64)>,
    dynsym: u64,
    gnu_hash: u64,
    hash: u64,
    dynstr: u64,
    dynamic: Placed,
    page: u64,
}

impl Plan {
    fn section(&self, section: Section) -> &Placed {
        &self.sections[section as usize]
    }

    /// Numbers the sections and symbols, in the order in which they will be written.
    fn declare<'a>(
        writer: &mut Writer<'a>,
        sections: &Sections,
        note_bytes: u64,
        pointers: u64,
        exports: &'a [Export],
    ) -> Self {
        let mut plan =
            Self { note: Placed::declare(writer, ".note", note_bytes, NOTE_ALIGN), ..Self::default() };
        writer.reserve_dynsym_section_index();
        writer.reserve_gnu_hash_section_index();
        writer.reserve_hash_section_index();
        writer.reserve_dynstr_section_index();
        // tinygrad refuses this section, so it exists only when data holds pointers.
        if pointers > 0 {
            plan.relocations = Placed::declare(writer, ".rela.dyn", pointers * RELOCATION_BYTES, 8);
        }
        for section in Section::ALL {
            if section == Section::Writable {
                writer.reserve_dynamic_section_index();
            }
            plan.sections[section as usize] = Placed::declare_section(writer, sections, section);
        }
        writer.reserve_symtab_section_index();
        writer.reserve_shstrtab_section_index();
        writer.reserve_strtab_section_index();

        writer.reserve_null_dynamic_symbol_index();
        writer.reserve_null_symbol_index();
        for export in exports {
            let name = export.name.as_bytes();
            plan.names.push((writer.add_dynamic_string(name), writer.add_string(name)));
            writer.reserve_dynamic_symbol_index();
            writer.reserve_symbol_index(Some(plan.section(export.section).index));
        }
        plan
    }

    fn place(&mut self, writer: &mut Writer<'_>, hashes: &Hashes) -> Result<(), WriteError> {
        self.page = self.sections.iter().map(|section| section.align).fold(PAGE, u64::max);
        let page = self.page;
        let reserve = |writer: &mut Writer<'_>, placed: &mut Placed, segment: u64| {
            placed.offset = writer.reserve(placed.size, placed.align.max(1));
            placed.address = placed.offset + segment * page;
        };
        writer.reserve_file_header();
        writer.reserve_program_headers(PROGRAM_HEADERS);
        reserve(writer, &mut self.note, 0);
        self.dynsym = writer.reserve_dynsym();
        self.gnu_hash = writer.reserve_gnu_hash(hashes.bloom_words, hashes.buckets, hashes.symbols);
        self.hash = writer.reserve_hash(hashes.buckets, hashes.symbols + 1);
        self.dynstr = writer.reserve_dynstr()?;
        reserve(writer, &mut self.relocations, 0);

        let entries = self.dynamic_entries(0).len();
        let [read_only, text, writable, zeroed] = &mut self.sections;
        reserve(writer, read_only, 0);
        reserve(writer, text, 1);
        self.dynamic.offset = writer.reserve_dynamic(entries);
        self.dynamic.address = self.dynamic.offset + 2 * page;
        self.dynamic.size = entries as u64 * DYNAMIC_BYTES;
        reserve(writer, writable, 2);
        zeroed.offset = writable.offset + writable.size;
        zeroed.address = (writable.address + writable.size).next_multiple_of(zeroed.align);

        writer.reserve_symtab();
        writer.reserve_shstrtab()?;
        writer.reserve_strtab()?;
        // The HSA runtime takes the end of this table for the end of the file.
        writer.reserve_section_headers();
        Ok(())
    }

    fn program_headers(&self) -> [ProgramHeader; PROGRAM_HEADERS as usize] {
        let [read_only, text, writable, zeroed] = &self.sections;
        // A segment runs from its first section to the last one in the file and the last in memory.
        let segment = |p_type, p_flags, p_align, [first, in_file, in_memory]: [&Placed; 3]| ProgramHeader {
            p_type,
            p_flags,
            p_offset: first.offset,
            p_vaddr: first.address,
            p_paddr: first.address,
            p_filesz: in_file.offset + in_file.size - first.offset,
            p_memsz: in_memory.address + in_memory.size - first.address,
            p_align,
        };
        [
            segment(elf::PT_LOAD, elf::PF_R, self.page, [&Placed::default(), read_only, read_only]),
            segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, self.page, [text; 3]),
            segment(elf::PT_LOAD, elf::PF_R | elf::PF_W, self.page, [&self.dynamic, writable, zeroed]),
            segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, 8, [&self.dynamic; 3]),
            segment(elf::PT_NOTE, elf::PF_R, NOTE_ALIGN, [&self.note; 3]),
        ]
    }

    fn dynamic_entries(&self, string_bytes: u64) -> Vec<(elf::DynamicTag, u64)> {
        let mut entries = vec![
            (elf::DT_SYMTAB, self.dynsym),
            (elf::DT_SYMENT, SYMBOL_BYTES),
            (elf::DT_STRTAB, self.dynstr),
            (elf::DT_STRSZ, string_bytes),
            (elf::DT_GNU_HASH, self.gnu_hash),
            (elf::DT_HASH, self.hash),
        ];
        if self.relocations.size > 0 {
            entries.extend([
                (elf::DT_RELA, self.relocations.address),
                (elf::DT_RELASZ, self.relocations.size),
                (elf::DT_RELAENT, RELOCATION_BYTES),
            ]);
        }
        entries.push((elf::DT_NULL, 0));
        entries
    }

    fn write_dynamic(&self, writer: &mut Writer<'_>) -> Result<(), WriteError> {
        writer.pad_until(self.dynamic.offset);
        for (tag, value) in self.dynamic_entries(writer.dynstr_len().into()) {
            writer.write_dynamic(tag, value)?;
        }
        Ok(())
    }

    fn write_dynamic_symbols(&self, writer: &mut Writer<'_>, exports: &[Export], hashes: &Hashes) {
        writer.write_null_dynamic_symbol();
        for (export, &(name, _)) in exports.iter().zip(&self.names) {
            let name = writer.dynamic_string_offset(Some(name));
            writer.write_dynamic_symbol(&export.symbol(name, self.section(export.section)));
        }
        let name = |index: u32| exports[index as usize].name.as_bytes();
        writer.write_gnu_hash(1, BLOOM_SHIFT, hashes.bloom_words, hashes.buckets, hashes.symbols, |index| {
            elf::gnu_hash(name(index))
        });
        writer.write_hash(hashes.buckets, hashes.symbols + 1, |index| {
            Some(elf::hash(name(index.checked_sub(1)?)))
        });
        writer.write_dynstr();
    }

    fn write_symbols(&self, writer: &mut Writer<'_>, exports: &[Export]) {
        writer.pad_until(self.section(Section::Zeroed).offset);
        writer.write_null_symbol();
        if let Some((name, offset)) = self.constants {
            let (section, name) = (self.section(Section::ReadOnly), writer.string_offset(Some(name)));
            writer.write_symbol(&section.local_symbol(name, elf::STT_OBJECT, offset, section.size - offset));
        }
        for (export, &(_, name)) in exports.iter().zip(&self.names) {
            writer
                .write_symbol(&export.symbol(writer.string_offset(Some(name)), self.section(export.section)));
        }
        writer.write_shstrtab();
        writer.write_strtab();
    }

    fn write_section_headers(&self, writer: &mut Writer<'_>) {
        writer.write_null_section_header();
        writer.write_section_header(&self.note.header(writer, elf::SHT_NOTE, elf::SHF_ALLOC));
        writer.write_dynsym_section_header(self.dynsym, 1);
        writer.write_gnu_hash_section_header(self.gnu_hash);
        writer.write_hash_section_header(self.hash);
        writer.write_dynstr_section_header(self.dynstr);
        if self.relocations.size > 0 {
            let header = self.relocations.header(writer, elf::SHT_RELA, elf::SHF_ALLOC);
            let sh_link = writer.dynsym_index().0;
            writer.write_section_header(&SectionHeader { sh_link, sh_entsize: RELOCATION_BYTES, ..header });
        }
        for section in Section::ALL {
            if section == Section::Writable {
                writer.write_dynamic_section_header(self.dynamic.address);
            }
            self.section(section).write_header(writer, section);
        }
        writer.write_symtab_section_header(1 + u32::from(self.constants.is_some()));
        writer.write_shstrtab_section_header();
        writer.write_strtab_section_header();
    }
}
