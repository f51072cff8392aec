//! Limits on the size of a module. Readers and passes refuse what exceeds them, naming the limit.

/// Bytes of one input file.
pub const MAX_INPUT_BYTES: usize = 256 << 20;
/// Depth of nested types and constants.
pub const MAX_NESTING: usize = 64;
/// Elements of one vector.
pub const MAX_VECTOR_LENGTH: usize = 4096;
/// Scalars in one value held in registers, such as an array or a struct.
pub const MAX_AGGREGATE_SCALARS: usize = 16_384;
/// Bytes of all initialised and zero-filled globals of a module.
pub const MAX_DATA_BYTES: u64 = 256 << 20;
/// Instructions of one function, after inlining and unrolling.
pub const MAX_INSTRUCTIONS: usize = 4_000_000;
/// Instructions that wide vectors and integers may become in one module, beyond those that the input spells out.
pub const MAX_EXPANSION: usize = 250_000;
/// Instructions that inlining may add to one function, beyond those of its callees.
pub const MAX_INLINED: usize = 1_000_000;
/// Machine instructions of one code object.
pub const MAX_OBJECT_INSTRUCTIONS: usize = 8_000_000;
/// Nodes that legalisation may make for one function. Each can cost 1 KiB by the time that it is encoded.
pub const MAX_LEGAL_EXPANSION: usize = 2_000_000;
/// Values that one load or store moves.
pub const MAX_ACCESS_VALUES: usize = 16;
/// Bits of one operand of inline assembly.
pub const MAX_ASSEMBLY_OPERAND_BITS: u32 = 1024;
/// Dwords of all outputs of one block of inline assembly, and those of all its inputs.
pub const MAX_ASSEMBLY_DWORDS: usize = 255;
/// Bytes of the text of all inline assembly in one function, after inlining and unrolling.
pub const MAX_ASSEMBLY_BYTES: usize = 16 << 20;

/// Locations that a stage's inputs or outputs may use.
pub const MAX_LOCATIONS: usize = 32;
/// The streams that a geometry shader may emit to.
pub const MAX_STREAMS: usize = 4;
