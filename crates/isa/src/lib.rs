//! Internal to Wavesmith: targets, and encoding, decoding, printing and parsing of instructions.
//!
//! [`Opcode`] and the tables behind it are generated from `isa-defs/` at build time. An [`Inst`] means the same
//! on every generation; a [`Target`] says whether it exists there and what else the hardware allows.

mod buffer_format;
mod category;
mod constant;
mod decode;
pub mod descriptor;
mod encode;
mod immediates;
mod inst;
mod layout;
mod matrix;
mod modifiers;
pub mod opcode;
mod operand;
pub mod parse;
mod print;
pub mod registers;
pub mod samples;
mod semantics;
mod shape;
mod spelling;
mod target;
mod wait;

pub use buffer_format::{BufferFormat, DataFormat, NumberFormat};
pub use category::Category;
pub use constant::ConstantForm;
pub use decode::{DecodeError, Decoded, decode};
pub use encode::{
    EncodeError, Illegal, can_dual_issue, encode, encode_dual, encoded_words, is_encodable, share_source_bank,
};
pub use immediates::{Delay, DelayAlu, Depctr, Dependency, Hwreg, message};
pub use inst::{Encoding, Inst, Nsa};
pub use matrix::{Conversion, Element, MATRIX_SIDE, Matrix, MatrixControls, MatrixFamily};
pub use modifiers::*;
pub use opcode::{Format, Immediate, Opcode, OpcodeFlags, OpcodeInfo, OperandClass, OperandInfo, ValueType};
pub use operand::{Operand, Reg, RegRange};
pub use semantics::*;
pub use target::{
    AccessKind, CacheStep, Feature, FlatScratchSetup, Generation, Os, Processor, Properties, Reach, Setting,
    Target, TargetError, Timing, WaveSize,
};
pub use wait::{Counter, Wait};
