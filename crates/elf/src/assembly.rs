//! A program as text that LLVM's assembler turns into the same code, descriptors and metadata.

use std::fmt::{self, Write};

use crate::registers::RegisterFields;
use crate::write::CodePadding;
use crate::{
    CODE_ALIGN, Container, Data, DataReference, Function, Half, Kernel, KernelDirectives, Listing,
    PointerForm, Program, Section, WriteError,
};

impl Program {
    /// The assembly file. Its instructions are decoded from the finished code.
    pub fn to_assembly(&self) -> Result<String, WriteError> {
        self.check()?;
        let mut out = String::new();
        self.write_assembly(&mut out).map_err(|_| WriteError::Malformed("cannot format assembly"))?;
        Ok(out)
    }

    /// The decoded code of the function with this index.
    pub fn listing(&self, index: usize) -> Listing<'_> {
        let function = &self.functions[index];
        Listing::new(
            RegisterFields::of(self.target).target_in(function.mode.wave_size),
            index,
            &function.code,
            &function.references,
        )
    }

    fn write_assembly(&self, out: &mut String) -> fmt::Result {
        let is_hsa = matches!(self.container, Container::Hsa);
        if is_hsa {
            writeln!(out, "\t.amdgcn_target \"{}\"", self.target_id())?;
            writeln!(out, "\t.amdhsa_code_object_version {}", self.version as u8)?;
        }
        writeln!(out, "\t.text")?;
        for (index, function) in self.functions.iter().enumerate() {
            writeln!(out, "\n\t.p2align {}", CODE_ALIGN.ilog2())?;
            write_export(out, &function.name, "function", false)?;
            writeln!(out, "{}:", Name(&function.name))?;
            self.listing(index).write(out, None)?;
            writeln!(out, "\t.size {0}, .-{0}", Name(&function.name))?;
        }
        if let Some(CodePadding { align, bytes }) = CodePadding::of(self.target) {
            let word = CodePadding::CODE_END;
            writeln!(out, "\n\t.p2alignl {}, {word:#x}\n\t.fill {}, 4, {word:#x}", align.ilog2(), bytes / 4)?;
        }
        for (_, function, kernel) in self.kernels() {
            self.write_descriptor(out, function, kernel)?;
        }
        for (index, data) in self.data.iter().enumerate() {
            write_data(out, index, data)?;
        }
        let directive = if is_hsa { "amdgpu_metadata" } else { "amdgpu_pal_metadata" };
        writeln!(out, "\n\t.{directive}")?;
        self.with_metadata(|document| crate::metadata::write_yaml(document, out))?;
        writeln!(out, "\t.end_{directive}")
    }

    fn write_descriptor(&self, out: &mut String, function: &Function, kernel: &Kernel) -> fmt::Result {
        let bytes = function.descriptor(kernel, self.target, 0).to_bytes(self.target);
        writeln!(out, "\n\t.section {}\n\t.p2align 6", Section::ReadOnly.declaration())?;
        KernelDirectives::from_bytes(&bytes, self.target, Some(function.resources)).write(out, &function.name)
    }
}

fn write_export(out: &mut String, name: &str, kind: &str, weak: bool) -> fmt::Result {
    let (name, binding) = (Name(name), if weak { "weak" } else { "globl" });
    writeln!(out, "\t.{binding} {name}\n\t.protected {name}\n\t.type {name},@{kind}")
}

fn write_data(out: &mut String, index: usize, data: &Data) -> fmt::Result {
    writeln!(out, "\n\t.section {}\n\t.p2align {}", data.section().declaration(), data.align.ilog2())?;
    for symbol in &data.symbols {
        let name = Name(&symbol.name);
        write_export(out, &symbol.name, "object", symbol.weak)?;
        match symbol.offset {
            0 => writeln!(out, "{name}:")?,
            offset => writeln!(out, "\t.set {name}, {}+{offset}", DataLabel(index))?,
        }
        writeln!(out, "\t.size {name}, {}", symbol.size)?;
    }
    writeln!(out, "{}:", DataLabel(index))?;
    let mut pointers = data.pointers.clone();
    pointers.sort_by_key(|pointer| pointer.offset);
    let mut written = 0;
    for pointer in pointers {
        write_part(out, data, written..pointer.offset)?;
        let (directive, origin) = match pointer.form {
            PointerForm::Absolute => ("quad", ""),
            PointerForm::Distance32 => ("long", "-."),
            PointerForm::Distance64 => ("quad", "-."),
        };
        writeln!(out, "\t.{directive} {}{:+}{origin}", DataLabel(pointer.data), pointer.addend)?;
        written = pointer.offset + pointer.form.bytes();
    }
    write_part(out, data, written..data.size)?;
    writeln!(out, "\t.p2align 2")
}

fn write_part(out: &mut String, data: &Data, range: std::ops::Range<u64>) -> fmt::Result {
    let stored = data.bytes.get(range.start as usize..).unwrap_or_default();
    write_bytes(out, stored, range.end.saturating_sub(range.start) as usize)
}

/// Writes `length` bytes: those that are `stored`, and then zeros.
pub(crate) fn write_bytes(out: &mut String, stored: &[u8], length: usize) -> fmt::Result {
    let stored = &stored[..stored.len().min(length)];
    let significant = stored.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    for line in stored[..significant].chunks(16) {
        for (index, byte) in line.iter().enumerate() {
            write!(out, "{}{byte:#04x}", if index == 0 { "\t.byte " } else { ", " })?;
        }
        writeln!(out)?;
    }
    if significant < length {
        writeln!(out, "\t.zero {}", length - significant)?;
    }
    Ok(())
}

/// References go through labels of our own: a variable may be called `v0` or `exec`.
struct DataLabel(usize);

impl fmt::Display for DataLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".Ldata{}", self.0)
    }
}

/// The operand that stands for the literal in assembly.
impl fmt::Display for DataReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let half = if self.half == Half::Low { "lo" } else { "hi" };
        write!(f, "{}@rel32@{half}{:+}", DataLabel(self.data), self.relocation_addend())
    }
}

/// A symbol, in quotes unless it is a plain identifier.
pub(crate) struct Name<'a>(pub &'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self.0.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
        if plain {
            return f.write_str(self.0);
        }
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                _ if c.is_control() => write!(f, "{}", c.escape_default())?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
