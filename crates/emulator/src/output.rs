//! What a wave hands to the fixed-function hardware.

use wavesmith_isa::ExportTarget;

use crate::column::MAX_LANES;
use crate::word::Word;

/// One executed export instruction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Export {
    /// Where it goes.
    pub target: ExportTarget,
    /// The lanes that were active.
    pub lanes: u64,
    /// Each enabled source register, by lane. A compressed export has the first two only.
    pub data: [Option<[Word; MAX_LANES]>; 4],
    /// Before GFX11: each register holds two 16-bit channels.
    pub compressed: bool,
    /// It is the last of its kind.
    pub done: bool,
    /// `lanes` tells which pixels are still alive.
    pub valid_mask: bool,
    /// The wave of the group whose threads it stands for, if it names one.
    pub row: Option<u32>,
}

impl Export {
    /// The four registers in one lane. One that is not enabled is undefined.
    pub fn channels(&self, lane: usize) -> [Word; 4] {
        self.data.each_ref().map(|register| register.as_ref().map_or(Word::UNDEFINED, |words| words[lane]))
    }
}

/// One executed `s_sendmsg`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Message {
    /// The instruction's operand.
    pub code: u16,
    /// The value of m0.
    pub payload: Word,
    /// The lanes that were active.
    pub lanes: u64,
}
