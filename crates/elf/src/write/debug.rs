//! The sections of debug information, which are not loaded.

use object::elf;
use object::write::elf::Writer;

use super::Placed;
use crate::{Form, Object, WriteError};

pub(super) struct DebugSection {
    pub name: &'static str,
    pub relocations_name: String,
    pub bytes: Vec<u8>,
    pub fields: Vec<Field>,
}

pub(super) struct Field {
    pub offset: u64,
    /// The index of the debug section that it counts from. `None` for the code.
    pub base: Option<usize>,
    pub addend: i64,
}

impl Field {
    pub fn form(&self) -> Form {
        if self.base.is_some() { Form::Absolute32 } else { Form::Absolute64 }
    }
}

#[cfg(feature = "dwarf")]
pub(super) fn sections(object: &Object) -> Result<Vec<DebugSection>, WriteError> {
    use wavesmith_debug::dwarf;

    let Some(lines) = &object.lines else { return Ok(Vec::new()) };
    let field = |dwarf::Field { offset, base, addend }| {
        let base = if let dwarf::Base::Section(index) = base { Some(index) } else { None };
        Field { offset, base, addend }
    };
    let section = |dwarf::Section { name, bytes, fields }| {
        let fields = fields.into_iter().map(field).collect();
        DebugSection { name, relocations_name: format!(".rela{name}"), bytes, fields }
    };
    let sections = dwarf::write(lines).map_err(|error| WriteError::Dwarf(error.to_string()))?;
    Ok(sections.into_iter().map(section).collect())
}

#[cfg(not(feature = "dwarf"))]
pub(super) fn sections(_: &Object) -> Result<Vec<DebugSection>, WriteError> {
    Ok(Vec::new())
}

impl DebugSection {
    pub fn declare(&self, writer: &mut Writer<'_>) -> Placed {
        Placed::declare(writer, self.name, self.bytes.len() as u64, 1)
    }

    /// Fills in the fields, for code at this address.
    pub fn link(&mut self, code: u64) {
        for field in &self.fields {
            let base = if field.base.is_some() { 0 } else { code };
            field
                .form()
                .store(base.wrapping_add_signed(field.addend), &mut self.bytes[field.offset as usize..]);
        }
    }
}

pub(super) fn write_headers(writer: &mut Writer<'_>, sections: &[Placed]) {
    sections.iter().for_each(|it| it.write_header_as(writer, elf::SHT_PROGBITS, elf::SectionFlags(0)));
}
