//! Sections, symbols and relocations: what the writers take, from the compiler and from the assembler alike.

use object::elf;
use wavesmith_debug::Lines;
use wavesmith_isa::{Half, Os, Target};

use crate::relocation;

/// The sections that take up memory, in address order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    ReadOnly,
    Text,
    /// The addresses that code loads through `@gotpcrel32`.
    Addresses,
    Writable,
    Zeroed,
}

impl Section {
    pub const ALL: [Section; 5] =
        [Section::ReadOnly, Section::Text, Section::Addresses, Section::Writable, Section::Zeroed];

    pub fn name(self) -> &'static str {
        &self.relocations_name()[".rela".len()..]
    }

    pub(crate) fn relocations_name(self) -> &'static str {
        match self {
            Section::ReadOnly => ".rela.rodata",
            Section::Text => ".rela.text",
            Section::Addresses => ".rela.got",
            Section::Writable => ".rela.data",
            Section::Zeroed => ".rela.bss",
        }
    }

    /// The arguments of `.section` for it.
    pub(crate) fn declaration(self) -> &'static str {
        match self {
            Section::ReadOnly => ".rodata,\"a\",@progbits",
            Section::Text => ".text,\"ax\",@progbits",
            Section::Addresses => ".got,\"aw\",@progbits",
            Section::Writable => ".data,\"aw\",@progbits",
            Section::Zeroed => ".bss,\"aw\",@nobits",
        }
    }
}

/// What a section holds.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Stays empty for the zeroed section.
    pub bytes: Vec<u8>,
    pub size: u64,
    /// Zero while nothing is in the section.
    pub align: u64,
}

/// Where a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    In(Section, u64),
    /// A plain number.
    Absolute(u64),
    /// In another object.
    Undefined,
    /// In LDS, where a linker puts it.
    Lds {
        align: u64,
    },
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data,
}

/// Which objects see a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local,
    Global,
    Weak,
}

impl Binding {
    /// That of a symbol that other objects see.
    pub fn exported(weak: bool) -> Binding {
        if weak { Binding::Weak } else { Binding::Global }
    }
}

/// What a linker may do with a symbol that is not local.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    /// It becomes local in a linked object.
    Hidden,
    /// No other object replaces it.
    Protected,
}

/// A symbol to write.
#[derive(Clone, Debug)]
pub struct ObjectSymbol {
    pub name: String,
    pub kind: Option<SymbolKind>,
    pub binding: Binding,
    pub visibility: Visibility,
    pub place: Place,
    pub size: u64,
}

/// How a field holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Absolute32,
    Absolute64,
    AbsoluteHalf(Half),
    /// Counted from the field.
    Distance32,
    Distance64,
    DistanceHalf(Half),
    /// The distance to a place that holds the address.
    IndirectHalf(Half),
}

impl Form {
    pub fn bytes(self) -> usize {
        if matches!(self, Form::Absolute64 | Form::Distance64) { 8 } else { 4 }
    }

    pub fn is_distance(self) -> bool {
        matches!(self, Form::Distance32 | Form::Distance64 | Form::DistanceHalf(_))
    }

    /// Stores an address or a distance at the start of `field`.
    pub fn store(self, value: u64, field: &mut [u8]) {
        let value = match self {
            Form::AbsoluteHalf(half) | Form::DistanceHalf(half) | Form::IndirectHalf(half) => {
                half.of(value).into()
            }
            _ => value,
        };
        field[..self.bytes()].copy_from_slice(&value.to_le_bytes()[..self.bytes()]);
    }

    pub(crate) fn relocation_type(self) -> elf::RelocationType {
        match self {
            Form::Absolute32 => relocation::ABS32,
            Form::Absolute64 => relocation::ABS64,
            Form::AbsoluteHalf(Half::Low) => relocation::ABS32_LO,
            Form::AbsoluteHalf(Half::High) => relocation::ABS32_HI,
            Form::Distance32 => relocation::REL32,
            Form::Distance64 => relocation::REL64,
            Form::DistanceHalf(Half::Low) => relocation::REL32_LO,
            Form::DistanceHalf(Half::High) => relocation::REL32_HI,
            Form::IndirectHalf(Half::Low) => relocation::GOTPCREL32_LO,
            Form::IndirectHalf(Half::High) => relocation::GOTPCREL32_HI,
        }
    }
}

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Section(Section),
    /// An index in [`Object::symbols`].
    Symbol(usize),
}

/// A field that holds an address.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub section: Section,
    pub offset: u64,
    pub form: Form,
    pub referent: Referent,
    pub addend: i64,
}

/// The kinds of note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// A MessagePack document.
    Metadata,
    /// The triple and the processor, outside HSA and PAL.
    TargetName,
    /// The (register address, value) pairs of an old PAL.
    PalRegisters,
}

/// A code object before it has addresses.
#[derive(Clone, Debug)]
pub struct Object {
    /// The header's `e_flags`.
    pub flags: u32,
    /// `None` for no system at all.
    pub system: Option<Os>,
    /// HSA only: 4 to 6.
    pub version: u8,
    /// Whether to write a shared object, in which each relocation [is linkable](Self::can_link), or a relocatable one.
    pub linked: bool,
    /// In the order of [`Section::ALL`].
    pub sections: [Contents; Section::ALL.len()],
    pub symbols: Vec<ObjectSymbol>,
    pub relocations: Vec<Relocation>,
    pub notes: Vec<(Note, Vec<u8>)>,
    /// The (register address, value) pairs for Mesa. A linked object has none.
    pub config: Vec<u8>,
    /// Their addresses count from the start of [`Section::Text`].
    pub lines: Option<Box<Lines>>,
}

impl Object {
    /// One that holds nothing. For HSA it is linked.
    pub fn new(target: Target, system: Option<Os>) -> Object {
        Object {
            flags: target.e_flags() | if system == Some(Os::Hsa) { target.generic_e_flags() } else { 0 },
            system,
            version: crate::hsa::Version::least_for(target) as u8,
            linked: system == Some(Os::Hsa),
            sections: Default::default(),
            symbols: Vec::new(),
            relocations: Vec::new(),
            notes: Vec::new(),
            config: Vec::new(),
            lines: None,
        }
    }

    pub fn contents(&self, section: Section) -> &Contents {
        &self.sections[section as usize]
    }

    pub(crate) fn place_of(&self, referent: Referent) -> Place {
        match referent {
            Referent::Section(section) => Place::In(section, 0),
            Referent::Symbol(index) => self.symbols[index].place,
        }
    }

    /// Whether a linked object can hold `relocation`: as a known distance, or as a pointer that the loader fills in.
    pub fn can_link(&self, relocation: &Relocation) -> bool {
        let is_pointer = relocation.form == Form::Absolute64 && relocation.section == Section::Writable
            || matches!(relocation.form, Form::IndirectHalf(_));
        match (self.place_of(relocation.referent), relocation.referent) {
            (Place::In(..), _) => is_pointer || relocation.form.is_distance(),
            (Place::Undefined, Referent::Symbol(index)) => {
                is_pointer && self.symbols[index].visibility == Visibility::Default
            }
            _ => false,
        }
    }

    /// Turns each indirect reference into the distance to a pointer in [`Section::Addresses`].
    pub(crate) fn add_address_table(&mut self) {
        let mut slots = rustc_hash::FxHashMap::default();
        for index in 0..self.relocations.len() {
            let relocation = self.relocations[index];
            let (Form::IndirectHalf(half), Referent::Symbol(symbol)) = (relocation.form, relocation.referent)
            else {
                continue;
            };
            let offset = *slots.entry(symbol).or_insert_with(|| {
                let table = &mut self.sections[Section::Addresses as usize];
                let offset = table.size;
                (table.size, table.align) = (offset + 8, 8);
                table.bytes.resize(table.size as usize, 0);
                let (section, form) = (Section::Addresses, Form::Absolute64);
                self.relocations.push(Relocation { section, offset, form, addend: 0, ..relocation });
                offset as i64
            });
            let (form, referent) = (Form::DistanceHalf(half), Referent::Section(Section::Addresses));
            self.relocations[index] =
                Relocation { form, referent, addend: relocation.addend.wrapping_add(offset), ..relocation };
        }
    }
}

/// A pointer that the loader fills in: the address `value` of this object, or that many bytes past a symbol of another.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub address: u64,
    pub import: Option<usize>,
    pub value: u64,
}

impl Object {
    /// Fills in the distances, given each section's address. The pointers depend on where the loader puts it all.
    pub(crate) fn link(&mut self, addresses: [u64; Section::ALL.len()]) -> Vec<Pointer> {
        let mut pointers = Vec::new();
        for &Relocation { section, offset, form, referent, addend } in &self.relocations {
            let (import, base) = match (self.place_of(referent), referent) {
                (Place::In(section, offset), _) => (None, addresses[section as usize].wrapping_add(offset)),
                (_, Referent::Symbol(index)) => (Some(index), 0),
                (_, Referent::Section(_)) => (None, 0),
            };
            let (address, value) = (addresses[section as usize] + offset, base.wrapping_add_signed(addend));
            if form.is_distance() {
                form.store(
                    value.wrapping_sub(address),
                    &mut self.sections[section as usize].bytes[offset as usize..],
                );
            } else {
                pointers.push(Pointer { address, import, value });
            }
        }
        pointers
    }
}
