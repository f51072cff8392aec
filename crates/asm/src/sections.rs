//! The sections that the text names, and their bytes. Those of one kind are joined in the object, as a linker does.

use rustc_hash::FxHashMap;
use wavesmith_elf::{CODE_ALIGN, CODE_FILL, MAX_IMAGE_BYTES, Object, Section};

use crate::symbols::Position;
use crate::{Error, Result, limit};

/// The most bytes that all sections together may store. Zeroed ones store none.
pub const MAX_STORED_BYTES: u64 = 1 << 28;
/// The largest alignment.
pub const MAX_ALIGN: u64 = 1 << 24;

/// What becomes of a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Loaded(Section),
    /// Mesa's register values.
    Config,
    /// Comments and debug information.
    Dropped,
}

impl Fate {
    /// For a section with this name and, if they are given, these flags and this type.
    pub fn of(name: &str, flags: Option<&[u8]>, is_zeroed: Option<bool>) -> Fate {
        let is = |family: &str| {
            name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let has = |flag| flags.is_some_and(|flags| flags.contains(&flag));
        let is_writable = [".data", ".bss", ".init_array", ".fini_array"].into_iter().any(is) || has(b'w');
        match () {
            () if name == ".AMDGPU.config" => Fate::Config,
            () if is(".text") || has(b'a') && has(b'x') => Fate::Loaded(Section::Text),
            () if is(".note")
                || !(has(b'a')
                    || is(".rodata")
                    || is_writable && !has(b'w')
                    || is(".data")
                    || is(".bss")) =>
            {
                Fate::Dropped
            }
            () if is_zeroed.unwrap_or(is(".bss")) => Fate::Loaded(Section::Zeroed),
            () => Fate::Loaded(if is_writable { Section::Writable } else { Section::ReadOnly }),
        }
    }
}

pub struct Part {
    pub fate: Fate,
    /// Empty if it is zeroed or dropped.
    pub bytes: Vec<u8>,
    size: u64,
    align: u64,
    /// Where it starts in the object's section of its kind.
    pub start: u64,
}

impl Part {
    fn stores(&self) -> bool {
        !matches!(self.fate, Fate::Dropped | Fate::Loaded(Section::Zeroed))
    }
}

pub struct Sections {
    pub parts: Vec<Part>,
    by_name: FxHashMap<String, usize>,
    /// The current section, and the one before it.
    pub current: [usize; 2],
    /// What `.pushsection` has saved.
    pub saved: Vec<[usize; 2]>,
    stored_bytes: u64,
    loaded_bytes: u64,
}

impl Sections {
    pub fn new() -> Self {
        let (parts, by_name, saved) = Default::default();
        let mut sections =
            Sections { parts, by_name, current: [0; 2], saved, stored_bytes: 0, loaded_bytes: 0 };
        sections.switch(".text", Fate::Loaded(Section::Text));
        sections
    }

    /// A section keeps the fate that it first had.
    pub fn switch(&mut self, name: &str, fate: Fate) {
        let index = self.by_name.get(name).copied().unwrap_or_else(|| {
            self.by_name.insert(name.to_owned(), self.parts.len());
            self.parts.push(Part { fate, bytes: Vec::new(), size: 0, align: 1, start: 0 });
            self.parts.len() - 1
        });
        self.current = [index, self.current[0]];
    }

    pub fn fate(&self) -> Fate {
        self.parts[self.current[0]].fate
    }

    pub fn position(&self) -> Position {
        Position { section: self.current[0], offset: self.parts[self.current[0]].size }
    }

    /// Appends `count` copies of `pattern`, for the statement at `offset`.
    pub fn repeat(&mut self, pattern: &[u8], count: u64, offset: usize) -> Result {
        let part = &mut self.parts[self.current[0]];
        let length = count.saturating_mul(pattern.len() as u64);
        if part.fate == Fate::Loaded(Section::Zeroed) && count > 0 && pattern.iter().any(|&byte| byte != 0) {
            return Err(Error::new(offset, "this section can hold only zeros"));
        }
        let stores = part.stores();
        part.size = part.size.saturating_add(length);
        self.charge(length, stores, offset)?;
        if stores {
            let bytes = &mut self.parts[self.current[0]].bytes;
            match *pattern {
                [byte] => bytes.resize(bytes.len() + count as usize, byte),
                [] => {}
                _ => (0..count).for_each(|_| bytes.extend_from_slice(pattern)),
            }
        }
        Ok(())
    }

    fn charge(&mut self, length: u64, stores: bool, offset: usize) -> Result {
        self.loaded_bytes = self.loaded_bytes.saturating_add(length);
        self.stored_bytes = self.stored_bytes.saturating_add(if stores { length } else { 0 });
        let most = if self.stored_bytes > MAX_STORED_BYTES { MAX_STORED_BYTES } else { MAX_IMAGE_BYTES };
        if self.stored_bytes > MAX_STORED_BYTES || self.loaded_bytes > MAX_IMAGE_BYTES {
            return Err(limit(offset, format!("the sections take more than the limit of {most} bytes")));
        }
        Ok(())
    }

    pub fn push(&mut self, bytes: &[u8], offset: usize) -> Result {
        self.repeat(bytes, 1, offset)
    }

    /// Pads to a multiple of `align`, unless that takes more than `most` bytes. Without a pattern, code gets `s_nop`.
    pub fn align(&mut self, align: u64, pattern: Option<&[u8]>, most: u64, offset: usize) -> Result {
        if align > MAX_ALIGN {
            return Err(limit(offset, format!("the alignment is above the limit of {MAX_ALIGN} bytes")));
        }
        if !align.is_power_of_two() {
            return Err(Error::new(offset, "an alignment must be a power of two"));
        }
        let part = &mut self.parts[self.current[0]];
        let (gap, growth) = (part.size.next_multiple_of(align) - part.size, align.saturating_sub(part.align));
        part.align += growth;
        // The same gap may be needed in front of the section.
        let stores = part.stores();
        self.charge(growth, stores, offset)?;
        let code = CODE_FILL.to_le_bytes();
        let pattern =
            pattern.unwrap_or(if self.fate() == Fate::Loaded(Section::Text) { &code } else { &[0] });
        if gap > most {
            return Ok(());
        }
        self.repeat(&[0], gap % pattern.len() as u64, offset)?;
        self.repeat(pattern, gap / pattern.len() as u64, offset)
    }

    /// Moves the bytes into `object`, and notes where each part starts. A part that holds nothing is left out unless
    /// it `is_named` by a symbol.
    pub fn join(&mut self, object: &mut Object, is_named: &[bool]) {
        for (part, &is_named) in self.parts.iter_mut().zip(is_named) {
            let section = match part.fate {
                Fate::Loaded(section) if part.size > 0 || is_named => section,
                Fate::Config => {
                    object.config = std::mem::take(&mut part.bytes);
                    continue;
                }
                _ => continue,
            };
            let contents = &mut object.sections[section as usize];
            part.start = contents.size.next_multiple_of(part.align);
            contents.size = part.start + part.size;
            contents.align =
                contents.align.max(part.align).max(if section == Section::Text { CODE_ALIGN } else { 1 });
            if part.stores() {
                let fill = if section == Section::Text { CODE_FILL } else { 0 }.to_le_bytes();
                let gap = contents.bytes.len()..part.start as usize;
                contents.bytes.extend(gap.map(|at| fill[at % fill.len()]));
                contents.bytes.append(&mut part.bytes);
            }
        }
    }
}
