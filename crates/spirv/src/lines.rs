//! Says what each instruction is. Compiling does not need this.

use crate::binary::{self, Instruction};

const OPERANDS_SHOWN: usize = 12;

/// One instruction of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// In words.
    pub offset: u32,
    /// Its name, and its first operands as numbers.
    pub text: String,
}

/// The instructions whose offsets are wanted, as far as the module is well formed.
pub fn lines(bytes: &[u8], is_wanted: impl Fn(u32) -> bool) -> Vec<Line> {
    let Ok(words) = binary::words(bytes) else { return Vec::new() };
    let line = |inst: Instruction| {
        let operands = inst.rest(0).take(OPERANDS_SHOWN).map(|operand| format!(" {operand}"));
        Line { offset: inst.offset, text: format!("Op{:?}{}", inst.op, operands.collect::<String>()) }
    };
    binary::instructions(&words).filter(|inst| is_wanted(inst.offset)).map(line).collect()
}
