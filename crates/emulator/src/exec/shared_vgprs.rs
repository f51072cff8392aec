//! Shared VGPRs. They follow a wave64's own, and its two halves see the same 32 lanes there.

use super::{Flow, Machine};
use crate::decode::{Code, Op};
use crate::error::Fault;

const HALF: usize = 32;

impl Machine<'_> {
    /// Executes an instruction, and passes what one half writes to shared registers on to the other.
    #[cold]
    pub(super) fn execute_with_sharing(&mut self, code: &Code, op: &Op) -> Result<Flow, Fault> {
        let first = (self.setup.vgprs - self.setup.shared_vgprs) as usize;
        let before = self.wave.vectors[first..].to_vec();
        let flow = self.execute(code, op)?;
        for (column, old) in self.wave.vectors[first..].iter_mut().zip(before) {
            for lane in 0..HALF {
                // The upper half executes last.
                let from = if column.get(lane + HALF) == old.get(lane) { lane } else { lane + HALF };
                column.set(from ^ HALF, column.get(from));
            }
        }
        Ok(flow)
    }
}
