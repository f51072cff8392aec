//! The directives for a runtime: the target, kernel descriptors and metadata.

use std::collections::BTreeMap;

use wavesmith_elf::{
    CODE_ALIGN, DESCRIPTOR_SUFFIX, KernelDescriptor, KernelDirectives, Note, Section, SymbolKind, Visibility,
};
use wavesmith_isa::parse::{Cursor, Expression, Statements, Symbol};
use wavesmith_isa::{Feature, Os, Setting, Target};

use crate::sections::Fate;
use crate::symbols::{Base, Id, Position};
use crate::{Assembler, Error, ErrorKind, Field, Fixup, Result, yaml};

const ONE_BLOCK: &str = "an object has only one block of metadata";

/// An `.amdhsa_kernel` block. Its values may name symbols that come later.
pub(crate) struct Kernel {
    code: Id,
    descriptor: Id,
    position: Position,
    /// In the file.
    pub offset: usize,
    /// Each directive's name and value, with their places in the file.
    fields: Vec<(String, usize, Expression<Id>, usize)>,
}

impl Assembler<'_> {
    /// Does the directive `name`, if it is one of these.
    pub(crate) fn runtime_directive(
        &mut self,
        name: &str,
        offset: usize,
        text: &mut Cursor,
        following: &mut Statements,
    ) -> Result<bool> {
        match name {
            ".amdgcn_target" | ".amd_amdgpu_isa" => {
                let (start, id) = (text.offset(), text.name()?);
                self.check_target(&id, start)?;
                if name == ".amd_amdgpu_isa" {
                    self.notes.retain(|note| note.0 != Note::TargetName);
                    self.notes.push((Note::TargetName, id.as_bytes().to_vec()));
                }
            }
            ".amdhsa_code_object_version" => {
                let (start, version) = (*text, self.number(text)?);
                if !(4..=6).contains(&version) {
                    return Err(start
                        .error("the versions of a code object are 4 to 6")
                        .of_kind(ErrorKind::Unsupported));
                }
                if self.target.processor().is_generic() && version < 6 {
                    return Err(start.error(format_args!("{} needs version 6", self.target.name())));
                }
                (self.version, self.system) = (Some(version as u8), self.system.or(Some(Os::Hsa)));
            }
            ".amdhsa_kernel" if !self.target.has_feature(Feature::Hsa) => {
                let message =
                    format_args!("{} has no HSA, so it runs shaders but no kernels", self.target.name());
                return Err(Error::new(offset, message).of_kind(ErrorKind::Unsupported));
            }
            ".amdhsa_kernel" => self.start_kernel(offset, text)?,
            ".amdgpu_metadata" => self.metadata(Os::Hsa, ".end_amdgpu_metadata", offset, following)?,
            ".amdgpu_pal_metadata" => {
                self.metadata(Os::Pal, ".end_amdgpu_pal_metadata", offset, following)?
            }
            ".amd_amdgpu_pal_metadata" => self.pal_registers(offset, text)?,
            _ if name.starts_with(".amdhsa_") || name == ".end_amdhsa_kernel" => {
                return Err(Error::new(
                    offset,
                    format_args!("`{name:.60}` must come after `.amdhsa_kernel`"),
                ));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn require_system(&mut self, system: Os, offset: usize) -> Result {
        match *self.system.get_or_insert(system) {
            chosen if chosen == system => Ok(()),
            chosen => Err(Error::new(
                offset,
                format_args!("this is for {}, but the object is for {}", system.triple(), chosen.triple()),
            )),
        }
    }

    /// The text may choose what the target leaves open.
    fn check_target(&mut self, id: &str, offset: usize) -> Result {
        let (stated, system) = Target::parse_with_os(id).map_err(|error| Error::new(offset, error))?;
        let mut target = self.target;
        let chosen =
            |setting| matches!(setting, Setting::On | Setting::Off).then_some(setting == Setting::On);
        if let (Setting::Any, Some(on)) = (target.xnack(), chosen(stated.xnack())) {
            target = target.with_xnack(on).unwrap_or(target);
        }
        if let (Setting::Any, Some(on)) = (target.sramecc(), chosen(stated.sramecc())) {
            target = target.with_sramecc(on).unwrap_or(target);
        }
        if target.e_flags() != stated.e_flags() {
            return Err(Error::new(
                offset,
                format_args!("the text is for {stated}, but the target is {}", self.target),
            ));
        }
        self.target = target;
        system.map_or(Ok(()), |system| self.require_system(system, offset))
    }

    fn start_kernel(&mut self, offset: usize, text: &mut Cursor) -> Result {
        self.require_system(Os::Hsa, offset)?;
        if !matches!(self.sections.fate(), Fate::Loaded(section) if section != Section::Zeroed) {
            return Err(Error::new(offset, "this section cannot hold a descriptor; put `.rodata` before it"));
        }
        let (name, position) = (text.name()?, self.sections.position());
        let label = Symbol::Named([&name, DESCRIPTOR_SUFFIX].concat().into());
        let descriptor = self.symbols.define_label(&label, position, offset)?;
        self.sections.repeat(&[0], KernelDescriptor::SIZE as u64, offset)?;
        let (code, offset) = (self.symbols.named(&name), self.origin.place(offset));
        self.open_kernel = Some(Kernel { code, descriptor, position, offset, fields: Vec::new() });
        Ok(())
    }

    /// A directive inside the block.
    pub(crate) fn kernel_field(&mut self, name: &str, offset: usize, text: &mut Cursor) -> Result {
        if name == ".end_amdhsa_kernel" {
            self.kernels.extend(self.open_kernel.take());
            return Ok(());
        }
        let name = name
            .strip_prefix(".amdhsa_")
            .ok_or_else(|| Error::new(offset, "expected `.end_amdhsa_kernel`"))?;
        let ((value, value_offset), offset) = (self.expression(text)?, self.origin.place(offset));
        if let Some(kernel) = &mut self.open_kernel {
            kernel.fields.push((name.to_owned(), offset, value, value_offset));
        }
        Ok(())
    }

    /// Fills in a descriptor, once all symbols are known.
    pub(crate) fn finish_kernel(&mut self, kernel: Kernel) -> Result {
        let Kernel { code, descriptor, position, offset, fields } = kernel;
        let mut directives = KernelDirectives::new(self.target);
        for (name, offset, value, value_offset) in fields {
            let value = self.symbols.number(&value, value_offset)?;
            directives.set(&name, value).map_err(|error| Error::new(offset, error))?;
        }
        let bytes = directives.to_bytes().map_err(|error| Error::new(offset, error))?;
        self.sections.parts[position.section].bytes[position.offset as usize..][..bytes.len()]
            .copy_from_slice(&bytes);

        let name = self.symbols.entries[code.0].name.escape_debug().to_string();
        let entry = self.symbols.value(code)?.filter(|value| matches!(value.plus, Some(Base::Section(_))));
        let entry =
            entry.ok_or_else(|| Error::new(offset, format_args!("the kernel has no label `{name}:`")))?;
        let lanes = directives.wave_size().lanes();
        for (holds, problem) in [
            (
                (entry.number as u64).is_multiple_of(CODE_ALIGN),
                "needs `.p2align 8` before its code".to_owned(),
            ),
            (
                position.offset.is_multiple_of(bytes.len() as u64),
                "needs `.p2align 6` before its descriptor".to_owned(),
            ),
            (
                lanes == self.target.wave_size().lanes(),
                format!("starts as wave{lanes}, but was read for the other size"),
            ),
        ] {
            if !holds {
                self.warn(Some(offset), format!("`{name}` {problem}"));
            }
        }

        // The descriptor is seen wherever its kernel is. The distance to the code must not change when the object is loaded.
        let entry = &mut self.symbols.entries[code.0];
        let (binding, visibility) = (entry.binding, entry.visibility);
        entry.visibility.get_or_insert(Visibility::Protected);
        let entry = &mut self.symbols.entries[descriptor.0];
        (entry.kind, entry.size) =
            (Some(SymbolKind::Data), Some((Expression::number(bytes.len() as i64), offset)));
        (entry.binding, entry.visibility) = (entry.binding.or(binding), entry.visibility.or(visibility));
        let position = Position { offset: position.offset + KernelDescriptor::ENTRY_OFFSET_AT, ..position };
        self.fixups.push(Fixup {
            position,
            field: Field::Data(8),
            value: Expression::difference(code, descriptor),
            offset,
        });
        Ok(())
    }

    /// `REGISTER, VALUE, …`. The values of one register are joined.
    fn pal_registers(&mut self, offset: usize, text: &mut Cursor) -> Result {
        self.require_system(Os::Pal, offset)?;
        if self.notes.iter().any(|note| note.0 != Note::TargetName) {
            return Err(Error::new(offset, ONE_BLOCK));
        }
        let mut registers = BTreeMap::<u32, u32>::new();
        while registers.is_empty() || text.eat(",") {
            let register = self.number(text)? as u32;
            text.expect(",")?;
            *registers.entry(register).or_default() |= self.number(text)? as u32;
        }
        let words = registers.into_iter().flat_map(<[u32; 2]>::from);
        self.notes.push((Note::PalRegisters, words.flat_map(u32::to_le_bytes).collect()));
        Ok(())
    }

    fn metadata(&mut self, system: Os, end: &str, offset: usize, following: &mut Statements) -> Result {
        self.require_system(system, offset)?;
        if self.notes.iter().any(|note| note.0 != Note::TargetName) {
            return Err(Error::new(offset, ONE_BLOCK));
        }
        let start = following.next_line();
        let text = following
            .verbatim_until(end)
            .ok_or_else(|| Error::new(offset, format_args!("the block has no `{end}`")))?;
        let document = yaml::to_msgpack(text, system)
            .map_err(|error| Error { offset: start + error.offset, ..error })?;
        self.notes.push((Note::Metadata, document));
        self.metadata = Some((self.origin.place(start), text.to_owned()));
        Ok(())
    }
}
