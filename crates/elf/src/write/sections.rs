//! Lays code and data out in sections, and resolves the references between them.

use wavesmith_isa::Target;

use crate::program::Section;
use crate::{CODE_ALIGN, KernelDescriptor, PointerForm, Program};

/// What follows the last function, so that instruction prefetch stays inside the object.
pub(crate) struct CodePadding {
    pub align: u64,
    pub bytes: u64,
}

impl CodePadding {
    /// `s_nop 0`, which LLVM's assembler also puts between functions.
    const NOP: u32 = 0xbf80_0000;
    /// `s_code_end`.
    pub const CODE_END: u32 = 0xbf9f_0000;

    pub fn of(target: Target) -> Option<Self> {
        let line = target.properties().prefetch_line;
        (line != 0).then_some(Self { align: line, bytes: 3 * line })
    }
}

#[derive(Default)]
struct Contents {
    /// Stays empty for the zeroed section.
    bytes: Vec<u8>,
    size: u64,
    /// Zero while nothing is in the section.
    align: u64,
}

/// The contents of a program's sections. Descriptors come first in theirs, where tinygrad looks.
pub(crate) struct Sections {
    contents: [Contents; Section::ALL.len()],
    /// A flat image has none.
    descriptors: usize,
    pub function_offsets: Vec<u64>,
    pub data_places: Vec<(Section, u64)>,
}

impl Sections {
    /// With room for `count` descriptors.
    pub fn new(program: &Program, count: usize) -> Self {
        let mut sections = Self {
            contents: Default::default(),
            descriptors: count,
            function_offsets: Vec::new(),
            data_places: Vec::new(),
        };
        sections.add_code(program);
        let size = KernelDescriptor::SIZE as u64;
        for _ in 0..count {
            sections.add(Section::ReadOnly, &[], size, size);
        }
        for data in &program.data {
            let section = data.section();
            let offset = sections.add(section, &data.bytes, data.size, data.align);
            sections.data_places.push((section, offset));
        }
        sections
    }

    fn add_code(&mut self, program: &Program) {
        fn fill(text: &mut Vec<u8>, end: u64, word: u32) {
            text.extend(std::iter::repeat_n(word.to_le_bytes(), (end as usize - text.len()) / 4).flatten());
        }
        let mut text = Vec::new();
        for function in &program.functions {
            let start = (text.len() as u64).next_multiple_of(CODE_ALIGN);
            fill(&mut text, start, CodePadding::NOP);
            text.extend(function.code.iter().flat_map(|word| word.to_le_bytes()));
            self.function_offsets.push(start);
        }
        if let Some(padding) = CodePadding::of(program.target) {
            let end = (text.len() as u64).next_multiple_of(padding.align) + padding.bytes;
            fill(&mut text, end, CodePadding::CODE_END);
        }
        self.contents[Section::Text as usize] =
            Contents { size: text.len() as u64, bytes: text, align: CODE_ALIGN };
    }

    fn add(&mut self, section: Section, bytes: &[u8], size: u64, align: u64) -> u64 {
        let contents = &mut self.contents[section as usize];
        let offset = contents.size.next_multiple_of(align);
        // A scalar load reads whole dwords, also of a shorter value at the section's end.
        contents.size = (offset + size).next_multiple_of(4);
        contents.align = contents.align.max(align).max(4);
        if section != Section::Zeroed {
            contents.bytes.resize(contents.size as usize, 0);
            contents.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        offset
    }

    /// Size and alignment of a section that holds anything.
    pub fn extent(&self, section: Section) -> Option<(u64, u64)> {
        let contents = &self.contents[section as usize];
        (contents.align != 0).then_some((contents.size, contents.align))
    }

    pub fn bytes(&self, section: Section) -> &[u8] {
        &self.contents[section as usize].bytes
    }

    pub fn descriptor_offset(function: usize) -> u64 {
        (function * KernelDescriptor::SIZE) as u64
    }

    fn patch(&mut self, section: Section, offset: u64, bytes: &[u8]) {
        self.contents[section as usize].bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Fills in descriptors and references to data, given each section's address. Returns the
    /// pointers in data, which depend on where the loader puts it all, as (place, value) addresses.
    pub fn link(&mut self, program: &Program, addresses: [u64; Section::ALL.len()]) -> Vec<(u64, u64)> {
        let data: Vec<u64> =
            self.data_places.iter().map(|&(section, offset)| addresses[section as usize] + offset).collect();
        let text = addresses[Section::Text as usize];
        for (index, function) in program.functions.iter().enumerate() {
            let start = self.function_offsets[index];
            for reference in &function.references {
                let pc = text + start + u64::from(reference.pc_offset);
                let distance = data[reference.data].wrapping_add_signed(reference.addend).wrapping_sub(pc);
                let literal = reference.half.of(distance).to_le_bytes();
                self.patch(Section::Text, start + u64::from(reference.literal_offset), &literal);
            }
        }
        for (index, function, kernel) in program.kernels().take(self.descriptors) {
            let offset = Self::descriptor_offset(index);
            let entry = text + self.function_offsets[index];
            let entry_offset = entry.wrapping_sub(addresses[Section::ReadOnly as usize] + offset) as i64;
            let descriptor = function.descriptor(kernel, program.target, entry_offset);
            self.patch(Section::ReadOnly, offset, &descriptor.to_bytes(program.target));
        }
        let mut pointers = Vec::new();
        for (index, holder) in program.data.iter().enumerate() {
            let (section, start) = self.data_places[index];
            for pointer in &holder.pointers {
                let place = data[index] + pointer.offset;
                let value = data[pointer.data].wrapping_add_signed(pointer.addend);
                if pointer.form == PointerForm::Absolute {
                    pointers.push((place, value));
                } else {
                    let distance = value.wrapping_sub(place).to_le_bytes();
                    self.patch(section, start + pointer.offset, &distance[..pointer.form.bytes() as usize]);
                }
            }
        }
        pointers
    }
}
