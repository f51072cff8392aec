//! The memory that every program is launched with.
//!
//! A program gets one block of arguments: as its kernel arguments, or in a pixel shader through a pointer. It
//! holds four pointers and then uniform random words.

use wavesmith_ir::op::Dim;

/// The buffers, in the order of their pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// A record for each work-item.
    Records,
    /// Random bytes that nothing writes.
    Input,
    Descriptors,
    /// Cells that all work-items update atomically.
    Counters,
}

pub const POINTERS: [Pointer; 4] =
    [Pointer::Records, Pointer::Input, Pointer::Descriptors, Pointer::Counters];
pub const WORDS_OFFSET: u32 = 8 * POINTERS.len() as u32;
pub const UNIFORM_WORDS: u32 = 16;

pub const INPUT_BYTES: u32 = 2048;
pub const COUNTER_BYTES: u32 = 128;

/// A record starts with results, which are never read back and so may be unspecified.
pub const RECORD_BYTES: u32 = 512;
pub const RESULT_BYTES: u32 = 432;
/// Then comes a cell that other work-items read after a barrier, and then the work-item's own memory.
pub const MAILBOX_OFFSET: u32 = RESULT_BYTES;
/// The rest of a mailbox holds a message: its flag, and its two words.
pub const FLAG_IN_MAILBOX: u32 = 4;
pub const WORDS_IN_MAILBOX: u32 = 8;
pub const OWN_OFFSET: u32 = 448;
pub const OWN_BYTES: u32 = RECORD_BYTES - OWN_OFFSET;

/// Bytes from one descriptor to the next.
pub const DESCRIPTOR_SPACING: u32 = 32;
/// The input as a structured buffer has records of this size.
pub const INPUT_STRIDE: u32 = 16;
/// The width and height of a sampled image, which has a full chain of levels.
pub const IMAGE_SIDE: u32 = 8;
pub const IMAGE_LEVELS: u32 = 4;
/// Its depth or layers.
pub const IMAGE_DEPTH: u32 = 2;
pub const SAMPLED_DIMS: [Dim; 5] = [Dim::D2, Dim::D1, Dim::D3, Dim::D1Array, Dim::D2Array];

/// The entries of the descriptor table. Those that come in pairs differ in their contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    /// A pair: each half of the input, by offset.
    RawInput = 0,
    /// A pair: each half of the input, by index.
    StructuredInput = 2,
    RawRecords = 4,
    StructuredRecords,
    /// The records as an image of four channels, one to a row.
    RecordTexels,
    /// The same with one channel.
    RecordWords,
    Sampler,
    /// A pair for each of `SAMPLED_DIMS`.
    Sampled,
    /// These two serve SPIR-V, which has no other way to a buffer.
    WholeInput = Descriptor::Sampled as isize + 2 * SAMPLED_DIMS.len() as isize,
    Counters,
}

/// Whether the entry, which is not the second of a pair, is the first of one.
pub fn starts_pair(entry: u32) -> bool {
    entry < Descriptor::RawRecords as u32
        || (Descriptor::Sampled as u32..Descriptor::WholeInput as u32).contains(&entry)
}

/// In SPIR-V, a slot with this alignment is a `Private` variable, and any other a `Function` variable.
pub const PRIVATE_ALIGN: u32 = 64;
/// Only slots of at least this size are indexed by a value.
pub const INDEXED_BYTES: u32 = 32;

/// Interpolated attributes of a pixel shader.
pub const ATTRIBUTES: u8 = 3;
/// Where a shader gets the arguments' address.
pub const ARGUMENT_SGPRS: [u8; 2] = [2, 3];
/// A pixel shader's SGPRs: PAL's global table, an unused one, the arguments' address, the primitive mask.
pub const PIXEL_SGPRS: u8 = 5;
