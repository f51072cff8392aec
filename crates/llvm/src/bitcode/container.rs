//! What surrounds a module: the wrapper, the writer's name, and the table of the symbols' names.

use super::codes::block;
use super::damaged;
use super::stream::{Block, BlockInfo, Cursor, Span};
use super::unit::{blob, text};
use crate::error::{Error, Result};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// Whether a file starts as bitcode does, bare or wrapped.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub struct Container<'a> {
    /// Such as `LLVM19.1.7`.
    pub producer: String,
    pub info: BlockInfo,
    pub module: Span,
    pub names: &'a [u8],
}

impl<'a> Container<'a> {
    pub fn read(file: &'a [u8]) -> Result<Container<'a>> {
        let (bytes, start) = unwrap(file)?;
        let mut cursor = Cursor::new(bytes, start + MAGIC.len() as u32);
        let (mut producer, mut info, mut module, mut names) =
            (String::new(), BlockInfo::default(), None, None);
        let mut operands = Vec::new();
        // An archiver or a linker may pad the file.
        while bytes[cursor.offset() as usize..].iter().any(|byte| !matches!(byte, 0 | b'\n')) {
            let at = cursor.offset();
            if module.is_some() && bytes[at as usize..].starts_with(MAGIC) {
                return Err(Error::unsupported(at, "bitcode with several modules"));
            }
            if cursor.fixed(2) != 1 {
                return Err(damaged(at, "something other than a block stands outside the module"));
            }
            let span = cursor.block()?;
            match span.id {
                block::INFO => info = BlockInfo::read(bytes, span)?,
                block::MODULE if module.is_some() => {
                    return Err(Error::unsupported(at, "bitcode with several modules"));
                }
                block::MODULE => module = Some(span),
                block::IDENTIFICATION | block::NAMES => {
                    let mut block = Block::new(bytes, span, &info);
                    while let Some(record) = block.next_record(&mut operands)? {
                        match (span.id, record.code, record.of(&operands)) {
                            (block::NAMES, 1, range) => names = blob(bytes, range),
                            (block::IDENTIFICATION, 1, letters) => producer = text(letters),
                            (block::IDENTIFICATION, 2, &[epoch]) if epoch != 0 => {
                                return Err(Error::unsupported(at, format_args!("bitcode of epoch {epoch}")));
                            }
                            _ => {}
                        }
                    }
                }
                // Such as the symbol table for linkers, which repeats what the module says.
                _ => {}
            }
        }
        let missing = |what| damaged(cursor.offset(), &format!("it has no {what}; is it cut short?"));
        let module = module.ok_or_else(|| missing("module"))?;
        Ok(Container { producer, info, module, names: names.ok_or_else(|| missing("table of names"))? })
    }
}

/// The file up to the end of the bitstream, and the offset of its start.
fn unwrap(file: &[u8]) -> Result<(&[u8], u32)> {
    if file.starts_with(MAGIC) {
        return Ok((file, 0));
    }
    let mut header = Cursor::new(file, 8);
    let (start, size) = (header.fixed(32) as usize, header.fixed(32) as usize);
    match file.get(start..start.saturating_add(size)) {
        Some(stream) if stream.starts_with(MAGIC) && start % 4 == 0 => {
            Ok((&file[..start + size], start as u32))
        }
        _ => Err(damaged(0, "its wrapper points at no bitcode; is it cut short?")),
    }
}
