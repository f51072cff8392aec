//! Finds the entries in each form of a bundle.

use std::borrow::Cow;
use std::ops::Range;

use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use super::{MAGIC, compressed, damaged};
use crate::input::BYTE_ORDER_MARK;
use crate::{Error, ErrorKind, MAX_INPUT_BYTES, Target};

const MAX_ENTRIES: usize = 1024;
const MAX_ID_BYTES: usize = 1024;
/// The section in which a host's object keeps a whole bundle.
const FAT_BINARY: &[u8] = b".hip_fatbin";

pub(super) struct Bundle<'a> {
    bytes: Cow<'a, [u8]>,
    is_text: bool,
    pub parts: Vec<Part>,
}

pub(super) struct Part {
    /// The kind of offloading, a triple and a target id, joined by hyphens.
    pub id: String,
    range: Range<usize>,
}

impl Part {
    fn new(id: &[u8], range: Range<usize>) -> Part {
        Part { id: String::from_utf8_lossy(&id[..id.len().min(MAX_ID_BYTES)]).into_owned(), range }
    }

    fn triple(&self) -> &str {
        self.id.split_once('-').map_or("", |(_, triple)| triple)
    }

    pub fn target(&self) -> Option<Target> {
        // Newer versions of clang also give the generation in the triple's first part.
        format!("amdgcn-{}", self.triple().split_once('-')?.1).parse().ok()
    }
}

/// Whether a file is an offload bundle, as far as its start or its section names tell.
pub fn is_bundle(file: &[u8]) -> bool {
    file.starts_with(MAGIC.as_bytes())
        || file.starts_with(compressed::MAGIC)
        || is_text(file)
        || !host_sections(file).is_empty()
}

impl<'a> Bundle<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, Error> {
        if file.len() > MAX_INPUT_BYTES {
            let message = format!("the input is larger than the limit of {MAX_INPUT_BYTES} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let file = match &host_sections(file)[..] {
            [(FAT_BINARY, range)] => &file[range.clone()],
            _ => file,
        };
        let bytes = match file.starts_with(compressed::MAGIC) {
            true => Cow::Owned(compressed::expand(file)?),
            false => Cow::Borrowed(file),
        };
        let is_text = is_text(&bytes);
        let parts = if bytes.starts_with(MAGIC.as_bytes()) {
            binary_parts(&bytes)?
        } else if is_text {
            text_parts(&bytes)
        } else {
            let sections = host_sections(&bytes).into_iter();
            sections
                .filter_map(|(name, range)| Some(Part::new(name.strip_prefix(MAGIC.as_bytes())?, range)))
                .collect()
        };
        match parts.len() {
            0 => Err(Error::new(ErrorKind::Invalid, "the input is no offload bundle, or an empty one")),
            1..=MAX_ENTRIES => Ok(Bundle { bytes, is_text, parts }),
            _ => Err(too_many()),
        }
    }

    /// The entries for AMD GPUs. There is at least one.
    pub fn gpu_parts(&self) -> Result<Vec<&Part>, Error> {
        let is_ours = |part: &&Part| ["amdgcn", "amdgpu"].iter().any(|name| part.triple().starts_with(name));
        let parts: Vec<_> = self.parts.iter().filter(is_ours).collect();
        if parts.is_empty() {
            let first = self.parts[0].id.escape_debug();
            let message = format!("the bundle has no entry for an AMD GPU; its first is `{first}`");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // Otherwise a small file could stand for a thousand large ones.
        if parts.iter().map(|part| part.range.len()).sum::<usize>() > self.bytes.len() {
            return Err(damaged("its entries overlap"));
        }
        Ok(parts)
    }

    pub fn bytes_of(&self, part: &Part) -> &[u8] {
        &self.bytes[part.range.clone()]
    }

    /// Likewise, but a text keeps its place.
    pub fn contents(&self, part: &Part) -> Vec<u8> {
        let before = &self.bytes[..if self.is_text { part.range.start } else { 0 }];
        let blank = before.iter().map(|&byte| if byte == b'\n' { byte } else { b' ' });
        blank.chain(self.bytes_of(part).iter().copied()).collect()
    }
}

fn too_many() -> Error {
    Error::new(ErrorKind::Limit, format!("the bundle exceeds the limit of {MAX_ENTRIES} entries"))
}

/// A linked program has one bundle for each of its source files, with zeros between them.
pub(super) fn check_end(rest: &[u8]) -> Result<(), Error> {
    let rest = &rest[rest.iter().position(|&byte| byte != 0).unwrap_or(rest.len())..];
    if rest.starts_with(MAGIC.as_bytes()) || rest.starts_with(compressed::MAGIC) {
        return Err(Error::new(ErrorKind::Unsupported, "the input holds several offload bundles")
            .with_help("give the object or the bundle of one source file"));
    }
    Ok(())
}

/// Takes a little-endian number of `N` bytes from the front.
pub(super) fn number<const N: usize>(bytes: &mut &[u8]) -> Result<usize, Error> {
    let (first, rest) = bytes.split_first_chunk::<N>().ok_or_else(|| damaged("it ends inside its header"))?;
    *bytes = rest;
    let value = first.iter().rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte));
    Ok(usize::try_from(value).unwrap_or(usize::MAX))
}

fn binary_parts(file: &[u8]) -> Result<Vec<Part>, Error> {
    let mut header = &file[MAGIC.len()..];
    let count = number::<8>(&mut header)?;
    if count > MAX_ENTRIES {
        return Err(too_many());
    }
    let mut parts = Vec::with_capacity(count);
    for _ in 0..count {
        let (offset, size) = (number::<8>(&mut header)?, number::<8>(&mut header)?);
        let id_size = number::<8>(&mut header)?;
        let id = header.split_off(..id_size).ok_or_else(|| damaged("it ends inside its header"))?;
        let end = offset.checked_add(size).filter(|&end| end <= file.len());
        parts.push(Part::new(id, offset..end.ok_or_else(|| damaged("an entry lies beyond its end"))?));
    }
    check_end(&file[parts.iter().map(|part| part.range.end).max().unwrap_or(file.len())..])?;
    Ok(parts)
}

/// What follows the magic in a comment of LLVM IR, assembly or C that starts with it.
fn marker(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii_start();
    let comment = ["; ", "# ", "// "].iter().find_map(|start| line.strip_prefix(start.as_bytes()))?;
    comment.strip_prefix(MAGIC.as_bytes())
}

fn is_text(file: &[u8]) -> bool {
    marker(file).is_some_and(|rest| rest.starts_with(b"__START__ "))
}

/// An entry ends at the next marker. It stops after one entry too many.
fn text_parts(file: &[u8]) -> Vec<Part> {
    let (mut parts, mut end) = (Vec::<Part>::new(), 0);
    for line in file.split_inclusive(|&byte| byte == b'\n') {
        let start = end;
        end += line.len();
        let Some(rest) = marker(line) else { continue };
        if let Some(open) = parts.last_mut() {
            open.range.end = open.range.end.min(start);
        }
        parts.extend(rest.strip_prefix(b"__START__ ").map(|id| Part::new(id.trim_ascii(), end..file.len())));
        if parts.len() > MAX_ENTRIES {
            break;
        }
    }
    parts
}

/// The sections of a host's ELF file that hold a bundle or an entry, with their places.
fn host_sections(file: &[u8]) -> Vec<(&[u8], Range<usize>)> {
    let header = elf::FileHeader64::<LE>::parse(file).ok().filter(|it| it.e_machine(LE) != elf::EM_AMDGPU);
    let Some(sections) = header.and_then(|header| header.sections(LE, file).ok()) else { return Vec::new() };
    let found = sections.iter().filter_map(|section| {
        let name = sections.section_name(LE, section).ok()?;
        let size = section.data(LE, file).ok()?.len();
        let start = section.sh_offset(LE) as usize;
        (size != 0 && (name == FAT_BINARY || name.starts_with(MAGIC.as_bytes())))
            .then_some((name, start..start + size))
    });
    found.take(MAX_ENTRIES + 1).collect()
}
