use thiserror::Error;

use crate::MAX_IMAGE_BYTES;

/// Why a program cannot be written.
#[derive(Debug, Error)]
pub enum WriteError {
    #[error("the symbol `{}` would be defined twice", .0.escape_debug())]
    DuplicateSymbol(String),
    #[error("`{}` cannot name a symbol: it is empty or holds a NUL character", .0.escape_debug())]
    SymbolName(String),
    #[error("code and global data take more than the limit of {MAX_IMAGE_BYTES} bytes")]
    TooLarge,
    #[error("`{}` is not defined, and a flat image cannot be linked", .0.escape_debug())]
    Undefined(String),
    /// The program is inconsistent: a fault of the compiler, not of its input.
    #[error("{0}")]
    Malformed(&'static str),
    #[error("cannot write the debug information: {0}")]
    Dwarf(String),
    #[error("cannot write the ELF file: {0}")]
    Elf(#[from] object::write::Error),
}

/// Why a file is not a usable code object.
#[derive(Debug, Error)]
pub enum ReadError {
    #[error("not an ELF file")]
    NotElf,
    #[error("not an AMD GPU code object: the ELF file is for another machine")]
    OtherMachine,
    #[error("the code object is for a processor that is not supported (ELF flags {0:#x})")]
    Processor(u32),
    #[error("HSA code object version {0} is not supported; versions 4 to 6 are")]
    Version(u32),
    #[error("damaged ELF file: {0}")]
    Elf(#[from] object::read::Error),
    #[error("damaged code object: {0}")]
    Damaged(&'static str),
    #[error("the debug information cannot be read: {0}")]
    Dwarf(String),
    #[error("the code object takes more than the limit of {MAX_IMAGE_BYTES} bytes of memory")]
    TooLarge,
    #[error("the metadata key `{0}` has a value of the wrong type or range")]
    MetadataKey(&'static str),
    #[error("the symbol `{}` is used but not defined", .0.escape_debug())]
    UndefinedSymbol(String),
    #[error("relocation type {0} is not supported; link the object with `ld.lld -shared`")]
    Relocation(u32),
    #[error("kernel `{}`: {reason}", .kernel.escape_debug())]
    Kernel { kernel: String, reason: &'static str },
}
