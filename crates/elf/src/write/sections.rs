//! Lays a program's code and data out in sections, with their symbols and the references between them.

use wavesmith_isa::{Os, Target};

use crate::{
    Binding, CODE_ALIGN, CODE_FILL, Container, Contents, Form, KernelDescriptor, Object, ObjectSymbol, Place,
    PointerForm, Program, Referent, Relocation, Section, SymbolKind, Visibility,
};

/// A local symbol for constants that follow the descriptors. A disassembler takes a descriptor to end at the next symbol.
const CONSTANTS: &str = "__constants";

/// What follows the last function, so that instruction prefetch stays inside the object.
pub(crate) struct CodePadding {
    pub align: u64,
    pub bytes: u64,
}

impl CodePadding {
    /// `s_code_end`.
    pub const CODE_END: u32 = 0xbf9f_0000;

    pub fn of(target: Target) -> Option<Self> {
        let line = target.properties().prefetch_line;
        (line != 0).then_some(Self { align: line, bytes: 3 * line })
    }
}

/// A program's sections. Descriptors come first in theirs, where tinygrad looks.
pub(crate) struct Layout {
    pub object: Object,
    pub function_offsets: Vec<u64>,
    data_places: Vec<(Section, u64)>,
}

impl Layout {
    /// A flat image is made without descriptors.
    pub fn new(program: &Program, with_descriptors: bool) -> Self {
        let system = if matches!(program.container, Container::Hsa) { Os::Hsa } else { Os::Pal };
        let object = Object { version: program.version as u8, ..Object::new(program.target, Some(system)) };
        let mut layout = Self { object, function_offsets: Vec::new(), data_places: Vec::new() };
        layout.add_code(program);
        if with_descriptors {
            layout.add_descriptors(program);
        }
        let descriptors_end = layout.object.contents(Section::ReadOnly).size;
        layout.add_data(program);
        layout.add_references(program);
        let size = layout.object.contents(Section::ReadOnly).size - descriptors_end;
        if size > 0 && system == Os::Hsa {
            let place = Place::In(Section::ReadOnly, descriptors_end);
            let symbol = layout.export(CONSTANTS.into(), SymbolKind::Data, place, size);
            (symbol.binding, symbol.visibility) = (Binding::Local, Visibility::Default);
        }
        layout
    }

    fn export(&mut self, name: String, kind: SymbolKind, place: Place, size: u64) -> &mut ObjectSymbol {
        let (binding, visibility) = (Binding::Global, Visibility::Protected);
        self.object.symbols.push_mut(ObjectSymbol {
            name,
            kind: Some(kind),
            binding,
            visibility,
            place,
            size,
        })
    }

    fn add_code(&mut self, program: &Program) {
        fn fill(text: &mut Vec<u8>, end: u64, word: u32) {
            text.extend(std::iter::repeat_n(word.to_le_bytes(), (end as usize - text.len()) / 4).flatten());
        }
        let mut text = Vec::new();
        for function in &program.functions {
            let start = (text.len() as u64).next_multiple_of(CODE_ALIGN);
            fill(&mut text, start, CODE_FILL);
            text.extend(function.code.iter().flat_map(|word| word.to_le_bytes()));
            self.function_offsets.push(start);
            let place = Place::In(Section::Text, start);
            self.export(function.name.clone(), SymbolKind::Function, place, function.code_bytes().into());
        }
        if let Some(padding) = CodePadding::of(program.target) {
            let end = (text.len() as u64).next_multiple_of(padding.align) + padding.bytes;
            fill(&mut text, end, CodePadding::CODE_END);
        }
        self.object.sections[Section::Text as usize] =
            Contents { size: text.len() as u64, bytes: text, align: CODE_ALIGN };
    }

    fn add_descriptors(&mut self, program: &Program) {
        let (section, size) = (Section::ReadOnly, KernelDescriptor::SIZE as u64);
        for (index, function, kernel) in program.kernels() {
            let bytes = function.descriptor(kernel, program.target, 0).to_bytes(program.target);
            let start = self.add(section, &bytes, size, size);
            self.export(function.descriptor_symbol(), SymbolKind::Data, Place::In(section, start), size);
            // The distance counts from the descriptor, and not from its field.
            let addend = (self.function_offsets[index] + KernelDescriptor::ENTRY_OFFSET_AT) as i64;
            let (offset, referent) =
                (start + KernelDescriptor::ENTRY_OFFSET_AT, Referent::Section(Section::Text));
            self.object.relocations.push(Relocation {
                section,
                offset,
                form: Form::Distance64,
                referent,
                addend,
            });
        }
    }

    fn add_data(&mut self, program: &Program) {
        for data in &program.data {
            let section = data.section();
            let start = self.add(section, &data.bytes, data.size, data.align);
            self.data_places.push((section, start));
            for symbol in &data.symbols {
                let place = Place::In(section, start + symbol.offset);
                let export = self.export(symbol.name.clone(), SymbolKind::Data, place, symbol.size);
                if symbol.weak {
                    export.binding = Binding::Weak;
                }
            }
        }
    }

    fn add(&mut self, section: Section, bytes: &[u8], size: u64, align: u64) -> u64 {
        let contents = &mut self.object.sections[section as usize];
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

    fn add_references(&mut self, program: &Program) {
        let mut refer = |section, offset, form, data: usize, addend: i64| {
            let (home, start) = self.data_places[data];
            let (referent, addend) = (Referent::Section(home), addend.wrapping_add(start as i64));
            self.object.relocations.push(Relocation { section, offset, form, referent, addend });
        };
        for (function, start) in program.functions.iter().zip(&self.function_offsets) {
            for reference in &function.references {
                let (offset, form) =
                    (start + u64::from(reference.literal_offset), Form::DistanceHalf(reference.half));
                refer(Section::Text, offset, form, reference.data, reference.relocation_addend());
            }
        }
        for (holder, &(section, start)) in program.data.iter().zip(&self.data_places) {
            for pointer in &holder.pointers {
                let form = match pointer.form {
                    PointerForm::Absolute => Form::Absolute64,
                    PointerForm::Distance32 => Form::Distance32,
                    PointerForm::Distance64 => Form::Distance64,
                };
                refer(section, start + pointer.offset, form, pointer.data, pointer.addend);
            }
        }
    }
}
