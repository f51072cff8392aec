//! The named registers that are wholly written on every path to each instruction of a block.

use wavesmith_isa::{Extension, Opcode, Reg};

use super::touch::{Dword, Touch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Written([u64; Reg::COUNT.div_ceil(64)]);

impl Written {
    pub fn contains(&self, reg: Reg) -> bool {
        self.0[reg.index() / 64] >> (reg.index() % 64) & 1 != 0
    }
}

/// What is never reached has them all.
pub(super) fn written_before(touches: &[Touch]) -> Vec<Written> {
    let writes_exec = touches.iter().any(|touch| touch.written().any(Dword::is_exec));
    let mut before = vec![Written([u64::MAX; _]); touches.len() + 1];
    before[0] = Written([0; _]);
    let mut work = vec![0];
    while let Some(index) = work.pop() {
        let Some(touch) = touches.get(index) else { continue };
        let (inst, mut after) = (&touch.step.inst, before[index]);
        // The lanes or bits that a write leaves out keep what they had.
        let may_be_partial = writes_exec || inst.modifiers.extension != Extension::None;
        for dword in touch.written() {
            if let Dword::Named(reg) = dword
                && !(reg.is_vgpr() && may_be_partial)
            {
                after.0[reg.index() / 64] |= 1 << (reg.index() % 64);
            }
        }
        for next in
            touch.step.destination.into_iter().chain((inst.opcode != Opcode::SBranch).then_some(index + 1))
        {
            let common = Written(std::array::from_fn(|word| before[next].0[word] & after.0[word]));
            if std::mem::replace(&mut before[next], common) != common {
                work.push(next);
            }
        }
    }
    before
}
