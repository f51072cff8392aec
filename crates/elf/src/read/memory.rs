//! Where the parts of an object lie in memory.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use super::{Header, SectionTable};
use crate::{MAX_IMAGE_BYTES, ReadError};

/// A range of memory with one set of permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    pub address: u64,
    pub size: u64,
    /// Its contents before relocation. Zeros follow, up to `size`.
    pub bytes: &'a [u8],
    pub writable: bool,
    pub executable: bool,
}

/// The segment that holds all of this range.
pub(super) fn segment_at<'s, 'a>(
    segments: &'s [Segment<'a>],
    address: u64,
    size: u64,
) -> Option<&'s Segment<'a>> {
    let segment = segments[..segments.partition_point(|segment| segment.address <= address)].last()?;
    (address.checked_add(size)? <= segment.address + segment.size).then_some(segment)
}

pub(super) struct Memory<'a> {
    pub segments: Vec<Segment<'a>>,
    /// By section index: what to add to a value in that section, if it is loaded.
    section_bases: Vec<Option<u64>>,
    pub linked: bool,
}

impl<'a> Memory<'a> {
    pub fn new(header: &Header, sections: &SectionTable<'a>, file: &'a [u8]) -> Result<Self, ReadError> {
        let linked = match header.e_type(LE) {
            elf::ET_DYN => true,
            elf::ET_REL => false,
            _ => return Err(ReadError::Damaged("it is neither a shared nor a relocatable object")),
        };
        let mut memory = Self { segments: Vec::new(), section_bases: Vec::new(), linked };
        if linked {
            for segment in header.program_headers(LE, file)? {
                if segment.p_type(LE) == elf::PT_LOAD {
                    memory.push_segment(segment, file)?;
                }
            }
        }
        for section in sections.iter() {
            let loaded = section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0;
            let base = match loaded {
                false => None,
                true if linked => Some(0),
                true => Some(memory.push_section(section, file)?),
            };
            memory.section_bases.push(base);
        }
        Ok(memory)
    }

    fn end(&self) -> u64 {
        self.segments.last().map_or(0, |segment| segment.address + segment.size)
    }

    fn push_segment(&mut self, header: &elf::ProgramHeader64<LE>, file: &'a [u8]) -> Result<(), ReadError> {
        let flags = header.p_flags(LE).0;
        self.push(Segment {
            address: header.p_vaddr(LE),
            size: header.p_memsz(LE),
            bytes: header.data(LE, file).map_err(|_| ReadError::Damaged("a segment is outside the file"))?,
            writable: flags & elf::PF_W.0 != 0,
            executable: flags & elf::PF_X.0 != 0,
        })
    }

    fn push_section(&mut self, header: &elf::SectionHeader64<LE>, file: &'a [u8]) -> Result<u64, ReadError> {
        let flags = header.sh_flags(LE).0;
        let address =
            self.end().checked_next_multiple_of(header.sh_addralign(LE).max(1)).ok_or(ReadError::TooLarge)?;
        self.push(Segment {
            address,
            size: header.sh_size(LE),
            bytes: header.data(LE, file)?,
            writable: flags & elf::SHF_WRITE.0 != 0,
            executable: flags & elf::SHF_EXECINSTR.0 != 0,
        })?;
        Ok(address)
    }

    fn push(&mut self, segment: Segment<'a>) -> Result<(), ReadError> {
        if segment.address.saturating_add(segment.size) > MAX_IMAGE_BYTES {
            return Err(ReadError::TooLarge);
        }
        if segment.address < self.end() || segment.bytes.len() as u64 > segment.size {
            return Err(ReadError::Damaged("its segments overlap or do not ascend"));
        }
        if segment.size > 0 {
            self.segments.push(segment);
        }
        Ok(())
    }

    pub fn section_base(&self, index: usize) -> Option<u64> {
        *self.section_bases.get(index)?
    }

    /// `None` for a symbol that is undefined, absolute or in a section that is not loaded.
    pub fn address_of(&self, symbol: &elf::Sym64<LE>) -> Option<u64> {
        let index = symbol.st_shndx(LE).0;
        let base = self.section_base(usize::from(index)).filter(|_| index < elf::SHN_LORESERVE)?;
        base.checked_add(symbol.st_value(LE))
    }
}
