//! Turns the sections, symbols and fixups into an object, once the text has ended.

use wavesmith_elf::{
    Binding, CodeObject, Form, Half, Object, ObjectSymbol, Place, ReadError, Referent, Relocation, Section,
};
use wavesmith_isa::Os;
use wavesmith_isa::parse::Specifier;

use crate::data::check_width;
use crate::sections::Fate;
use crate::symbols::{Base, Definition, Id, Position, Value};
use crate::{Assembled, Assembler, Error, Field, Fixup, Result};

/// The symbols for the address of scratch, which Mesa fills in.
const SCRATCH_SYMBOLS: [&str; 2] = ["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"];

/// A fixup that is an address.
struct Reference {
    position: Position,
    form: Form,
    base: Base,
    addend: i64,
    /// In the file.
    offset: usize,
}

impl Assembler<'_> {
    /// Offsets are in the file from here on.
    pub(crate) fn finish(mut self) -> Result<Assembled> {
        if let Some(kernel) = &self.open_kernel {
            return Err(Error::new(kernel.offset, "the block has no `.end_amdhsa_kernel`"));
        }
        self.symbols.is_complete = true;
        std::mem::take(&mut self.kernels).into_iter().try_for_each(|kernel| self.finish_kernel(kernel))?;
        let mut references = Vec::new();
        for fixup in std::mem::take(&mut self.fixups) {
            references.extend(self.resolve(&fixup)?);
        }

        let mut object = Object::new(self.target, self.system);
        if self.system != Some(Os::Hsa) {
            object.flags = self.target.short_e_flags();
        }
        object.version = self.version.unwrap_or(object.version);
        object.notes = std::mem::take(&mut self.notes);
        let written = self.written_symbols(&references)?;
        self.join_sections(&mut object, &written, &references);
        let mut numbers = vec![0; self.symbols.entries.len()];
        for &(id, value) in &written {
            numbers[id.0] = object.symbols.len();
            object.symbols.push(self.object_symbol(id, value)?);
        }
        for reference in references {
            self.relocate(&mut object, reference, &numbers)?;
        }
        self.finish_lines(&mut object);
        let awaits_linker = !object.linked && self.system == Some(Os::Hsa);
        let elf = object.into_elf().map_err(|error| Error::new(0, error))?;
        self.check_loading(&elf, awaits_linker)?;
        Ok(Assembled { elf, warnings: self.warnings })
    }

    /// Fills in a field that is a number. One that is an address is left to the object.
    fn resolve(&mut self, fixup: &Fixup) -> Result<Option<Reference>> {
        let Fixup { position, field, offset, .. } = *fixup;
        let mut value = self.symbols.evaluate(&fixup.value, offset)?.unwrap_or(Value::number(0));
        let undefined = self.symbols.undefined_in(value);
        let (number, bytes) = match (field, value.as_number(), value.specifier) {
            (Field::Branch(_), ..) => {
                let distance = Self::distance(fixup, value).ok_or_else(|| match undefined {
                    Some(entry) => entry.undefined(offset),
                    None => Error::new(offset, "a branch must go to an instruction of its own section"),
                })?;
                let message = format_args!(
                    "the branch goes {distance} words, and reaches only {} either way",
                    i16::MAX
                );
                (i16::try_from(distance).map_err(|_| Error::new(offset, message))?.into(), 2)
            }
            (Field::Literal | Field::Data(4), Some(number), Some(Specifier::Absolute(half))) => {
                (half.of(number as u64).into(), 4)
            }
            (_, Some(_), Some(_)) => return Err(fixup.specifier_error(value.specifier)),
            (Field::Literal, Some(number), None) => (number, 4),
            (Field::Data(bytes), Some(number), None) => (number, bytes),
            (_, None, _) => {
                // Another object can define only what is declared, or what is asked for through a pointer.
                let is_pointer =
                    matches!(value.specifier, Some(Specifier::Indirect(_))) || field == Field::Data(8);
                let is_scratch = undefined.is_some_and(|entry| SCRATCH_SYMBOLS.contains(&&*entry.name));
                if let Some(entry) = undefined {
                    let is_declared =
                        entry.binding.is_some() || entry.visibility.is_some() || entry.kind.is_some();
                    let is_outside = is_declared || is_pointer || is_scratch || value.specifier.is_some();
                    if entry.is_temporary || entry.binding == Some(Binding::Local) || !is_outside {
                        return Err(entry.undefined(offset));
                    }
                }
                let is_difference = value.minus == position.value().plus;
                if is_difference {
                    value = Value {
                        number: value.number.wrapping_add(position.offset as i64),
                        minus: None,
                        ..value
                    };
                }
                let (Some(mut base), None) = (value.plus, value.minus) else {
                    return Err(undefined.map_or_else(
                        || Error::new(offset, "only an address in this section can be taken from another"),
                        |entry| entry.undefined(offset),
                    ));
                };
                let form = form(field, value.specifier, is_difference, is_scratch);
                let form = form.ok_or_else(|| fixup.specifier_error(value.specifier))?;
                // The pointer is to the symbol itself, and the addend belongs to the distance to that pointer.
                if let (Form::IndirectHalf(_), Base::Section(_)) = (form, base) {
                    let mut named = fixup.value.symbols().copied();
                    let own =
                        |id| Some((id, self.symbols.value(id).ok()?.filter(|it| it.plus == Some(base))?));
                    let (id, own) =
                        named.find_map(own).ok_or_else(|| fixup.specifier_error(value.specifier))?;
                    (base, value.number) = (Base::Outside(id), value.number.wrapping_sub(own.number));
                }
                return Ok(Some(Reference { position, form, base, addend: value.number, offset }));
            }
        };
        check_width(number, bytes, offset)?;
        let field = &mut self.sections.parts[position.section].bytes[position.offset as usize..][..bytes];
        field.copy_from_slice(&number.to_le_bytes()[..bytes]);
        Ok(None)
    }

    /// The symbols that go into the object, with their values.
    fn written_symbols(&self, references: &[Reference]) -> Result<Vec<(Id, Value)>> {
        let mut is_used = vec![false; self.symbols.entries.len()];
        for reference in references {
            if let Base::Outside(id) = reference.base {
                is_used[id.0] = true;
            }
        }
        let mut written = Vec::new();
        for ((index, entry), is_used) in self.symbols.entries.iter().enumerate().zip(is_used) {
            let is_exported = entry.binding.is_some_and(|binding| binding != Binding::Local);
            let value = match self.symbols.value(Id(index)) {
                Ok(value) => value.unwrap_or(Value::number(0)),
                Err(error) if is_exported => return Err(error),
                // llc counts the registers of functions that other objects define.
                Err(_) => continue,
            };
            let is_wanted = match (value.plus, value.minus) {
                (Some(Base::Section(part)), None) => {
                    matches!(self.sections.parts[part].fate, Fate::Loaded(_))
                }
                (None, None) => is_exported,
                _ => matches!(entry.definition, Definition::Lds { .. }),
            };
            if is_used || is_wanted && !entry.is_temporary {
                written.push((Id(index), value));
            }
        }
        Ok(written)
    }

    fn join_sections(&mut self, object: &mut Object, written: &[(Id, Value)], references: &[Reference]) {
        let mut is_named = vec![false; self.sections.parts.len()];
        let bases = written.iter().filter_map(|(_, value)| value.plus);
        for base in bases.chain(references.iter().map(|reference| reference.base)) {
            if let Base::Section(part) = base {
                is_named[part] = true;
            }
        }
        // The loader has to write to a constant that holds pointers.
        for reference in references.iter().filter(|it| it.form == Form::Absolute64 && object.linked) {
            let part = &mut self.sections.parts[reference.position.section];
            if part.fate == Fate::Loaded(Section::ReadOnly) {
                part.fate = Fate::Loaded(Section::Writable);
            }
        }
        self.sections.join(object, &is_named);
    }

    /// Where a place in one of the text's sections is in the object.
    pub(crate) fn place(&self, part: usize, offset: i64) -> Option<(Section, u64)> {
        let part = &self.sections.parts[part];
        let Fate::Loaded(section) = part.fate else { return None };
        Some((section, part.start.wrapping_add_signed(offset)))
    }

    fn object_symbol(&self, id: Id, value: Value) -> Result<ObjectSymbol> {
        let entry = &self.symbols.entries[id.0];
        let place = match (value.plus, &entry.definition) {
            (_, &Definition::Lds { align }) => Place::Lds { align },
            (Some(Base::Section(part)), _)
                if let Some((section, offset)) = self.place(part, value.number) =>
            {
                Place::In(section, offset)
            }
            (Some(_), _) => Place::Undefined,
            (None, _) => Place::Absolute(value.number as u64),
        };
        let aliased = || self.symbols.aliased(id).take_while(|_| value.plus.is_some());
        let kind = entry.kind.or_else(|| aliased().find_map(|entry| entry.kind));
        let size = entry.size.as_ref().or_else(|| aliased().find_map(|entry| entry.size.as_ref()));
        let size = size.map(|(size, offset)| self.symbols.number(size, *offset)).transpose()?;
        let binding = match (entry.binding.unwrap_or_default(), place) {
            (Binding::Local, Place::Undefined) => Binding::Global,
            (binding, _) => binding,
        };
        let (name, visibility) = (entry.name.clone(), entry.visibility.unwrap_or_default());
        Ok(ObjectSymbol { name, kind, binding, visibility, place, size: size.unwrap_or(0) as u64 })
    }

    fn relocate(&mut self, object: &mut Object, reference: Reference, numbers: &[usize]) -> Result {
        let Reference { position, form, base, addend, offset: in_file } = reference;
        let not_loaded =
            || Error::new(in_file, "a section that is not loaded has no addresses, and can hold none");
        let (section, offset) =
            self.place(position.section, position.offset as i64).ok_or_else(not_loaded)?;
        let (referent, addend) = match base {
            Base::Section(part) => {
                let (section, offset) = self.place(part, addend).ok_or_else(not_loaded)?;
                (Referent::Section(section), offset as i64)
            }
            Base::Outside(id) => (Referent::Symbol(numbers[id.0]), addend),
        };
        let relocation = Relocation { section, offset, form, referent, addend };
        object.relocations.push(relocation);
        if object.linked && !object.can_link(&relocation) {
            object.linked = false;
            let cause = match base {
                Base::Outside(id) => {
                    format!("`{}` has no address here", self.symbols.entries[id.0].name.escape_debug())
                }
                Base::Section(_) => "a loader cannot fill in this address".to_owned(),
            };
            self.warn(Some(in_file), format!("{cause}, so the object is relocatable, and must be linked"));
        }
        Ok(())
    }

    /// Reads the object as `wavesmith run` will. Wrong metadata is an error, and what other objects may mend a warning.
    fn check_loading(&mut self, elf: &[u8], awaits_linker: bool) -> Result {
        let place = |word: &str| {
            let (start, text) = self.metadata.as_ref()?;
            Some(start + text.find(word).unwrap_or(0))
        };
        match CodeObject::parse(elf).and_then(|object| object.check_loadable()) {
            Err(error @ ReadError::MetadataKey(key)) => {
                return Err(Error::new(place(key).unwrap_or(0), error));
            }
            Err(error) if !awaits_linker => {
                let offset = if let ReadError::Kernel { kernel, .. } = &error { place(kernel) } else { None };
                self.warn(offset, format!("the object cannot be loaded as it is: {error}"));
            }
            _ => {}
        }
        Ok(())
    }
}

/// How a field holds an address. As in LLVM, a literal without a specifier holds a distance.
fn form(field: Field, specifier: Option<Specifier>, is_difference: bool, is_scratch: bool) -> Option<Form> {
    let is_word = matches!(field, Field::Literal | Field::Data(4));
    Some(match (specifier, field) {
        (None | Some(Specifier::Relative64), Field::Data(8)) if is_difference => Form::Distance64,
        (None, _) if is_difference && is_word => Form::Distance32,
        _ if is_difference => return None,
        (None, Field::Literal) if is_scratch => Form::AbsoluteHalf(Half::Low),
        (None, Field::Literal) => Form::Distance32,
        (None, Field::Data(4)) => Form::Absolute32,
        (None | Some(Specifier::Absolute64), Field::Data(8)) => Form::Absolute64,
        (Some(Specifier::Relative64), Field::Data(8)) => Form::Distance64,
        (Some(Specifier::Absolute(half)), _) if is_word => Form::AbsoluteHalf(half),
        (Some(Specifier::Relative(half)), _) if is_word => Form::DistanceHalf(half),
        (Some(Specifier::Indirect(half)), _) if is_word => Form::IndirectHalf(half),
        _ => return None,
    })
}
