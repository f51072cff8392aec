//! The directives for sections and symbols, and the way to all others.

use wavesmith_elf::{Binding, Section, SymbolKind, Visibility};
use wavesmith_isa::parse::{Cursor, Expression, Statements, Symbol};

use crate::sections::Fate;
use crate::symbols::{Definition, Entry};
use crate::{Assembler, Error, ErrorKind, Result};

/// These say nothing about the code or the data.
const IGNORED: [&str; 4] = [".ident", ".addrsig", ".addrsig_sym", ".no_dead_strip"];
/// LLVM has these, and we do not.
const UNSUPPORTED: [&str; 11] = [
    ".include",
    ".incbin",
    ".altmacro",
    ".irpc",
    ".reloc",
    ".subsection",
    ".symver",
    ".weakref",
    ".octa",
    ".amd_kernel_code_t",
    ".amdgpu_hsa_kernel",
];
const NO_DEBUG_INFORMATION: &str = "debug information other than source lines is left out of the object";
/// A listing with nothing but source lines has these. We write our own.
const LINE_SECTIONS: [&str; 3] = [".debug_abbrev", ".debug_info", ".debug_line"];

impl Assembler<'_> {
    pub(crate) fn directive(
        &mut self,
        name: &str,
        offset: usize,
        text: &mut Cursor,
        following: &mut Statements,
    ) -> Result {
        if self.open_kernel.is_some() {
            return self.kernel_field(name, offset, text);
        }
        match name {
            ".set" | ".equ" | ".equiv" => {
                let (start, symbol) = (*text, text.name()?);
                if name == ".equiv" && self.symbols.is_defined(&symbol) {
                    return Err(start.error(format_args!("`{}` is already defined", symbol.escape_debug())));
                }
                text.expect(",")?;
                self.assign(&symbol, text, start.offset())?;
            }
            ".text" | ".data" | ".rodata" | ".bss" => self.sections.switch(name, Fate::of(name, None, None)),
            ".section" => self.section(text)?,
            ".pushsection" => {
                self.sections.saved.push(self.sections.current);
                self.section(text)?;
            }
            ".popsection" => {
                let saved = self.sections.saved.pop();
                self.sections.current =
                    saved.ok_or_else(|| Error::new(offset, "there is no `.pushsection` to end"))?;
            }
            ".previous" => self.sections.current.reverse(),
            ".globl" | ".global" => self.each_symbol(text, |entry| entry.binding = Some(Binding::Global))?,
            ".weak" => self.each_symbol(text, |entry| entry.binding = Some(Binding::Weak))?,
            ".local" => self.each_symbol(text, |entry| entry.binding = Some(Binding::Local))?,
            ".hidden" | ".internal" => {
                self.each_symbol(text, |entry| entry.visibility = Some(Visibility::Hidden))?
            }
            ".protected" => self.each_symbol(text, |entry| entry.visibility = Some(Visibility::Protected))?,
            ".type" => {
                let id = self.symbols.named(&text.name()?);
                text.eat(",");
                _ = text.eat("@") || text.eat("%");
                let kinds = [Some(SymbolKind::Function), Some(SymbolKind::Data), None];
                let names = ["function", "object", "notype", "STT_FUNC", "STT_OBJECT", "STT_NOTYPE"];
                self.symbols.entries[id.0].kind = kinds[text.keyword(&names)? % kinds.len()];
            }
            ".size" => {
                let id = self.symbols.named(&text.name()?);
                text.expect(",")?;
                self.symbols.entries[id.0].size = Some(self.expression(text)?);
            }
            ".comm" | ".lcomm" | ".amdgpu_lds" => self.reserve(name, text)?,
            ".error" | ".warning" | ".err" => {
                let message = if text.is_at_end() { name.into() } else { text.string()? };
                let message = String::from_utf8_lossy(&message).replace(char::is_control, " ");
                if name != ".warning" {
                    return Err(Error::new(offset, message));
                }
                self.warn(Some(self.origin.place(offset)), message);
            }
            ".file" => self.file_directive(text)?,
            ".loc" => self.loc_directive(offset, text)?,
            _ if name.starts_with(".cfi_") => {
                self.warn(Some(self.origin.place(offset)), NO_DEBUG_INFORMATION.into());
                text.advance(text.text().len());
            }
            _ if IGNORED.contains(&name) => text.advance(text.text().len()),
            _ if UNSUPPORTED.contains(&name) => {
                return Err(Error::new(offset, format_args!("`{name}` is not supported"))
                    .of_kind(ErrorKind::Unsupported));
            }
            _ if self.data(name, offset, text)?
                || self.runtime_directive(name, offset, text, following)? => {}
            _ => return Err(Error::new(offset, format_args!("unknown directive `{name:.60}`"))),
        }
        Ok(())
    }

    fn each_symbol(&mut self, text: &mut Cursor, change: impl Fn(&mut Entry)) -> Result {
        loop {
            let id = self.symbols.named(&text.name()?);
            change(&mut self.symbols.entries[id.0]);
            if !text.eat(",") {
                return Ok(());
            }
        }
    }

    /// `NAME[, "FLAGS"[, @TYPE[, …]]]`. The rest tells a linker what it may merge, and we merge nothing.
    fn section(&mut self, text: &mut Cursor) -> Result {
        let (offset, plain) =
            (text.offset(), text.text().split([',', ' ', '\t', '\r']).next().unwrap_or_default());
        let name = if plain.is_empty() || plain.starts_with('"') {
            text.name()?
        } else {
            text.advance(plain.len());
            plain.into()
        };
        let (mut flags, mut is_zeroed) = (None, None);
        if text.eat(",") {
            flags = Some(if text.text().starts_with('#') { word_flags(text)? } else { text.string()? });
            if text.eat(",") {
                _ = text.eat("@") || text.eat("%");
                is_zeroed = Some(text.name()? == "nobits");
                text.advance(text.text().len());
            }
        }
        let fate = Fate::of(&name, flags.as_deref(), is_zeroed);
        if name.starts_with(".debug_") && !LINE_SECTIONS.contains(&&*name) {
            self.warn(Some(self.origin.place(offset)), NO_DEBUG_INFORMATION.into());
        } else if name.starts_with(".init_array") || name.starts_with(".fini_array") {
            let message = "constructors and destructors become plain data, and nothing calls them";
            self.warn(Some(self.origin.place(offset)), message.into());
        }
        self.sections.switch(&name, fate);
        Ok(())
    }

    /// `NAME, SIZE[, ALIGN]`: a variable without contents. Outside LDS the alignment is a power of two's exponent.
    fn reserve(&mut self, directive: &str, text: &mut Cursor) -> Result {
        let (offset, name) = (text.offset(), text.name()?);
        let (id, is_lds) = (self.symbols.named(&name), directive == ".amdgpu_lds");
        text.expect(",")?;
        let size = self.count(text)?;
        let align = match (text.eat(",").then(|| self.count(text)).transpose()?, is_lds) {
            (bytes, true) => bytes.unwrap_or(4),
            (exponent, false) => 1 << exponent.unwrap_or(0).min(63),
        };
        let entry = &mut self.symbols.entries[id.0];
        let binding = *entry.binding.get_or_insert(if directive == ".lcomm" {
            Binding::Local
        } else {
            Binding::Global
        });
        entry.kind = Some(SymbolKind::Data);
        entry.size = Some((Expression::number(size as i64), 0));
        if is_lds {
            if size > self.target.lds_size().into() || !align.is_power_of_two() {
                let message = format_args!(
                    "LDS has {} bytes, and alignments are powers of two",
                    self.target.lds_size()
                );
                return Err(Error::new(offset, message));
            }
            return self.symbols.define(id, Definition::Lds { align }, offset);
        }
        let current = self.sections.current;
        self.sections
            .switch(if binding == Binding::Local { ".bss" } else { "COMMON" }, Fate::Loaded(Section::Zeroed));
        self.sections.align(align, None, u64::MAX, offset)?;
        self.symbols.define_label(&Symbol::Named(name), self.sections.position(), offset)?;
        self.sections.repeat(&[0], size, offset)?;
        self.sections.current = current;
        Ok(())
    }
}

/// `#alloc,#write`, as older releases of LLVM print flags.
fn word_flags(text: &mut Cursor) -> Result<Vec<u8>> {
    let mut flags = Vec::new();
    while flags.is_empty() || text.eat(",") {
        text.expect("#")?;
        flags.push(b"awx"[text.keyword(&["alloc", "write", "execinstr"])?]);
    }
    Ok(flags)
}
