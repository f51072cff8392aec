//! Writes ELF files. There is no linker after us, so an HSA object leaves here fully linked.

mod linked;
mod relocatable;
mod sections;

use object::elf;
use object::write::StringId;
use object::write::elf::{FileHeader, SectionHeader, SectionIndex, Sym, Writer};

pub(crate) use sections::{CodePadding, Sections};

use crate::program::Section;
use crate::{Container, KernelDescriptor, NOTE_METADATA, NOTE_OWNER, Program, WriteError};

const NOTE_ALIGN: u64 = 4;

impl Program {
    /// The code object.
    pub fn to_elf(&self) -> Result<Vec<u8>, WriteError> {
        self.check()?;
        match self.container {
            Container::Hsa => linked::write(self),
            Container::Pal(_) => relocatable::write(self),
        }
    }

    /// The contents of `.note`.
    fn note(&self) -> Vec<u8> {
        let document = self.with_metadata(crate::metadata::to_msgpack);
        let header = [NOTE_OWNER.len() as u32 + 1, document.len() as u32, NOTE_METADATA.0];
        let mut note = Vec::with_capacity(document.len() + 24);
        note.extend(header.iter().flat_map(|word| word.to_le_bytes()));
        for (part, terminator) in [(NOTE_OWNER, 1), (&document[..], 0)] {
            note.extend_from_slice(part);
            note.resize((note.len() + terminator).next_multiple_of(NOTE_ALIGN as usize), 0);
        }
        note
    }

    fn file_header(&self, os_abi: elf::OsAbi, abi_version: u8, e_type: elf::FileType) -> FileHeader {
        let e_flags = elf::FileFlags(self.target.e_flags());
        FileHeader { os_abi, abi_version, e_type, e_machine: elf::EM_AMDGPU, e_entry: 0, e_flags }
    }
}

/// A symbol that the loader can look up.
struct Export {
    name: String,
    kind: elf::SymbolType,
    weak: bool,
    section: Section,
    offset: u64,
    size: u64,
}

impl Export {
    fn all(program: &Program, sections: &Sections) -> Vec<Export> {
        let functions =
            program.functions.iter().zip(&sections.function_offsets).map(|(function, &offset)| Export {
                name: function.name.clone(),
                kind: elf::STT_FUNC,
                weak: false,
                section: Section::Text,
                offset,
                size: function.code_bytes().into(),
            });
        let descriptors = program.kernels().map(|(index, function, _)| Export {
            name: function.descriptor_symbol(),
            kind: elf::STT_OBJECT,
            weak: false,
            section: Section::ReadOnly,
            offset: Sections::descriptor_offset(index),
            size: KernelDescriptor::SIZE as u64,
        });
        let data = program.data.iter().zip(&sections.data_places).flat_map(|(data, &(section, offset))| {
            data.symbols.iter().map(move |symbol| Export {
                name: symbol.name.clone(),
                kind: elf::STT_OBJECT,
                weak: symbol.weak,
                section,
                offset: offset + symbol.offset,
                size: symbol.size,
            })
        });
        functions.chain(descriptors).chain(data).collect()
    }

    fn symbol(&self, st_name: u32, section: &Placed) -> Sym {
        Sym {
            st_info: elf::SymbolInfo::new(if self.weak { elf::STB_WEAK } else { elf::STB_GLOBAL }, self.kind),
            st_other: elf::SymbolOther(0).with_visibility(elf::STV_PROTECTED),
            ..section.local_symbol(st_name, self.kind, self.offset, self.size)
        }
    }
}

/// Where a section went in the file and in memory.
#[derive(Clone, Copy, Default)]
struct Placed {
    /// `None` if the section is left out.
    name: Option<StringId>,
    index: SectionIndex,
    offset: u64,
    address: u64,
    size: u64,
    align: u64,
}

impl Placed {
    /// Gives the section the next index. Its place comes later.
    fn declare(writer: &mut Writer<'_>, name: &'static str, size: u64, align: u64) -> Self {
        let name = Some(writer.add_section_name(name.as_bytes()));
        Self { name, index: writer.reserve_section_index(), size, align, ..Self::default() }
    }

    /// Likewise, but leaves out a section that holds nothing.
    fn declare_section(writer: &mut Writer<'_>, sections: &Sections, section: Section) -> Self {
        match sections.extent(section) {
            Some((size, align)) => Self::declare(writer, section.name(), size, align),
            None => Self { align: 1, ..Self::default() },
        }
    }

    fn local_symbol(&self, st_name: u32, kind: elf::SymbolType, offset: u64, st_size: u64) -> Sym {
        Sym {
            section: Some(self.index.0),
            st_name,
            st_info: elf::SymbolInfo::new(elf::STB_LOCAL, kind),
            st_other: elf::SymbolOther(0),
            st_shndx: elf::SHN_UNDEF,
            st_value: self.address + offset,
            st_size,
        }
    }

    fn write(&self, writer: &mut Writer<'_>, bytes: &[u8]) {
        if !bytes.is_empty() {
            writer.pad_until(self.offset);
            writer.write(bytes);
        }
    }

    fn header(
        &self,
        writer: &Writer<'_>,
        sh_type: elf::SectionType,
        sh_flags: elf::SectionFlags,
    ) -> SectionHeader {
        SectionHeader {
            sh_name: writer.section_name_offset(self.name),
            sh_type,
            sh_flags,
            sh_addr: self.address,
            sh_offset: self.offset,
            sh_size: self.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.align,
            sh_entsize: 0,
        }
    }

    fn write_header(&self, writer: &mut Writer<'_>, section: Section) {
        let (kind, flags) = match section {
            Section::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Section::Text => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Section::Writable => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Section::Zeroed => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
        };
        if self.name.is_some() {
            writer.write_section_header(&self.header(writer, kind, flags));
        }
    }
}
