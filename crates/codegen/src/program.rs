//! Code on physical registers: what allocation hands to the last passes.
//!
//! Instructions are in their long encodings, with no waits but those that fences ask for. Blocks form the
//! wave CFG and stand in layout order; many are empty.

use cranelift_entity::PrimaryMap;
use wavesmith_ir::{Block, SourceLoc};
use wavesmith_isa::{Inst, Opcode};

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub blocks: PrimaryMap<Block, BlockData>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub insts: Vec<Instruction>,
    pub exit: Exit,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// `Operand::Literal(2 * g)` in an `s_add_u32` stands for the low half of the distance from the result of
    /// the last `s_getpc_b64` to global `g`, and `Literal(2 * g + 1)` in an `s_addc_u32` for the high half.
    pub inst: Inst,
    pub loc: SourceLoc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump(Block),
    /// `opcode` is an `s_cbranch`. One on `execz` only saves time and guards what needs a lane: it may be dropped
    /// if the code that it skips has no loop and is harmless without lanes.
    Branch {
        opcode: Opcode,
        taken: Block,
        otherwise: Block,
    },
    /// `s_endpgm`.
    #[default]
    End,
    /// Runs on past the last instruction, into an epilog that reads the returned registers.
    Epilog,
}
