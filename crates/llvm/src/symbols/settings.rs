//! What a module says of itself and of its machine: named metadata, module flags and attribute groups.

use wavesmith_ir::Convention;

use super::Context;
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::syntax::attributes::{AttributeSet, CalleeAttributes, FunctionAttributes};
use crate::syntax::ignored::Ignorable;
use crate::syntax::metadata::{Item, Node};
use crate::syntax::name::Name;
use crate::syntax::symbol::SymbolKind;

impl<'a> Context<'a> {
    pub fn read_settings(&mut self) -> Result<()> {
        let outline = self.outline;
        for &(ref name, at, node) in &outline.named_metadata {
            let read = match &**name {
                "llvm.module.flags" => Self::module_flag,
                "llvm.printf.fmts" => Self::printf_format,
                _ => {
                    Ignorable::NamedMetadata.check(name, at)?;
                    continue;
                }
            };
            for item in outline.tuple(node)? {
                let Item::Node(entry) = item else {
                    return Err(Error::invalid(at, format!("`!{name}` must list nodes")));
                };
                read(self, entry)?;
            }
        }
        self.check_library_version()
    }

    fn module_flag(&mut self, node: Node) -> Result<()> {
        let at = self.outline.node_offset(node);
        let [_, Item::String(name), value] = &self.outline.tuple(node)?[..] else {
            return Err(Error::invalid(at, "a module flag must be a behaviour, a name and a value"));
        };
        match (&**name, value) {
            ("amdhsa_code_object_version" | "amdgpu_code_object_version", &Item::Integer(version)) => {
                self.output.code_object_version = Some((version / 100) as u32);
                self.note_version(version, at)
            }
            ("amdgpu.xnack", &Item::Integer(on)) => agree(&mut self.output.xnack, Some(on != 0), "xnack", at),
            ("amdgpu.sramecc", &Item::Integer(on)) => {
                agree(&mut self.output.sramecc, Some(on != 0), "sramecc", at)
            }
            // Any mode, or the relaxed one. The strict one forbids joining accesses.
            ("amdgpu.buffer.oob.mode" | "amdgpu.tbuffer.oob.mode", Item::Integer(0 | 1)) => Ok(()),
            (name, _) => Ignorable::ModuleFlag.check(name, at),
        }
    }

    fn printf_format(&mut self, node: Node) -> Result<()> {
        if let Some(Item::String(format)) = self.outline.tuple(node)?.first() {
            if format.contains(char::REPLACEMENT_CHARACTER) {
                return Err(Error::unsupported(
                    self.outline.node_offset(node),
                    "a printf format that is not UTF-8",
                ));
            }
            self.output.module.printf_formats.push(format.to_string());
        }
        Ok(())
    }

    /// The device library chooses the layout of the hidden arguments by this constant.
    fn check_library_version(&mut self) -> Result<()> {
        let outline = self.outline;
        let index = outline.symbols.find(&Name::Text("__oclc_ABI_version".into()));
        let Some(index) = index.filter(|&index| outline.symbols.kind(index) == SymbolKind::Data) else {
            return Ok(());
        };
        if !outline.linkage(index)?.has_body() {
            return Ok(());
        }
        let value = outline.value(&mut self.types, index)?;
        let version = value.bits().ok_or_else(|| Error::invalid(value.at, "expected an integer"))?;
        self.note_version(version as i64, outline.symbols.get(index).at)
    }

    /// Versions 5 and 6 have the same hidden arguments.
    fn note_version(&mut self, version: i64, at: u32) -> Result<()> {
        self.is_for_version_4 |= version == 400;
        if matches!(version, 400 | 500 | 600) {
            return Ok(());
        }
        let message = format!(
            "IR for code object version {} is not supported; make it again with `-mcode-object-version=5`",
            version / 100
        );
        Err(Error::new(ErrorKind::Unsupported, at, message))
    }

    /// Adds a set to `attributes`.
    pub fn read_attributes(
        &mut self,
        set: AttributeSet,
        attributes: &mut FunctionAttributes<'a>,
    ) -> Result<()> {
        if !self.outline.attributes(set, attributes)? {
            let message = "this attribute group is not defined, and is taken to be empty";
            self.output.warnings.push(Warning { offset: set.at as usize, message: message.to_owned() });
        }
        Ok(())
    }

    /// What the attributes of a call, or of a function that is no entry point, say. Many share one group.
    pub fn callee_attributes(&mut self, sets: &[AttributeSet]) -> Result<CalleeAttributes> {
        let group = if let [only] = sets { only.group } else { None };
        if let Some(&known) = group.and_then(|group| self.checked_groups.get(&group)) {
            return Ok(known);
        }
        let mut attributes = FunctionAttributes::new(Convention::Function);
        for &set in sets {
            self.outline.attributes(set, &mut attributes)?;
            self.note_origin(&attributes, set.at)?;
        }
        self.checked_groups.extend(group.map(|group| (group, attributes.of_function())));
        Ok(attributes.of_function())
    }

    /// Records the machine that some code was made for.
    pub fn note_origin(&mut self, attributes: &FunctionAttributes, at: u32) -> Result<()> {
        if let Some(processor) = &attributes.processor
            && !self.output.processors.contains(&**processor)
        {
            self.output.processors.insert(processor.to_string());
        }
        // Those of calls and of intrinsics name no processor, and say nothing either way.
        if attributes.processor.is_some() || !attributes.float_flags.is_empty() {
            *self.output.links.float_flags.get_or_insert(attributes.float_flags) &= attributes.float_flags;
        }
        if let Some(lanes) = attributes.to_ir().wave_size
            && *self.output.wave_size.get_or_insert(lanes) != lanes
        {
            let message =
                "the functions were made for different wave sizes; compile one entry point at a time";
            return Err(Error::new(ErrorKind::Unsupported, at, message.into()));
        }
        agree(&mut self.output.xnack, attributes.xnack, "xnack", at)?;
        agree(&mut self.output.sramecc, attributes.sramecc, "sramecc", at)
    }
}

/// A code object has one setting for all its code.
fn agree(setting: &mut Option<bool>, stated: Option<bool>, name: &str, at: u32) -> Result<()> {
    if stated.is_some_and(|stated| *setting.get_or_insert(stated) != stated) {
        return Err(Error::invalid(at, format!("the module asks for `{name}` both on and off")));
    }
    Ok(())
}
