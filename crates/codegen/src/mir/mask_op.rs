//! The scalar operations on lane masks.

use wavesmith_isa::Opcode::{self, *};

/// For wave32 and for wave64.
pub type MaskOp = [Opcode; 2];

pub const MOV: MaskOp = [SMovB32, SMovB64];
pub const AND: MaskOp = [SAndB32, SAndB64];
pub const OR: MaskOp = [SOrB32, SOrB64];
pub const AND_NOT: MaskOp = [SAndNot1B32, SAndNot1B64];
pub const OR_NOT: MaskOp = [SOrNot1B32, SOrNot1B64];
pub const WHOLE_QUADS: MaskOp = [SWqmB32, SWqmB64];
pub const AND_SAVE_EXEC: MaskOp = [SAndSaveexecB32, SAndSaveexecB64];
pub const OR_SAVE_EXEC: MaskOp = [SOrSaveexecB32, SOrSaveexecB64];
