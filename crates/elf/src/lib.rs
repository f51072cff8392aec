//! Internal to Wavesmith: HSA and PAL code objects.
//!
//! A [`Program`] holds finished machine code and its data. It is written as an ELF file
//! ([`Program::to_elf`]), as a flat image ([`Program::to_raw`]) or as assembly
//! ([`Program::to_assembly`]). Descriptors and metadata are all derived from the one
//! [`Resources`] and [`Mode`] of each function, so they cannot disagree.
//!
//! The ELF writers take an [`Object`], which the assembler also fills.
//!
//! [`CodeObject::parse`] reads our objects and LLVM's, linked or not.

mod assembly;
mod descriptor;
mod directives;
mod disassembly;
mod error;
pub mod hsa;
mod line_directives;
mod listing;
mod metadata;
pub mod pal;
mod program;
mod raw;
mod read;
mod registers;
mod relocation;
mod unplaced;
mod write;

pub use descriptor::{KernelDescriptor, KernelInputs, UserSgprs};
pub use directives::{DirectiveError, KernelDirectives};
pub use error::{ReadError, WriteError};
pub use listing::{Line, Listing};
pub use program::{
    Callable, Container, Data, DataPointer, DataSymbol, Function, Half, Import, Item, Kernel, PointerForm,
    Program, Reference,
};
pub use raw::RawProgram;
pub use read::{CodeObject, LoadedKernel, Segment, Symbol};
pub use registers::{FloatMode, Mode, ProgramRegisters, Resources, SystemValues};
pub use unplaced::{
    Binding, Contents, Form, Note, Object, ObjectSymbol, Place, Referent, Relocation, Section, SymbolKind,
    Visibility,
};

/// The most memory that a loaded object may take, in bytes.
pub const MAX_IMAGE_BYTES: u64 = 1 << 30;

/// Whether this build writes and reads source lines.
pub const HAS_DWARF: bool = cfg!(feature = "dwarf");

/// Entry points are aligned to this many bytes.
pub const CODE_ALIGN: u64 = 256;

/// `s_nop 0`, with which code is aligned.
pub const CODE_FILL: u32 = 0xbf80_0000;

const OS_ABI_HSA: object::elf::OsAbi = object::elf::OsAbi(64);
const OS_ABI_PAL: object::elf::OsAbi = object::elf::OsAbi(65);
const OS_ABI_MESA: object::elf::OsAbi = object::elf::OsAbi(66);
const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_METADATA: object::elf::NoteType = object::elf::NoteType(32);
/// A kernel's descriptor has the kernel's name with this ending.
pub const DESCRIPTOR_SUFFIX: &str = ".kd";
