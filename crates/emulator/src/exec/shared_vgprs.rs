//! Shared VGPRs. They follow a wave64's own, and its two halves see the same 32 lanes there.

use super::Machine;
use crate::decode::alu::Alu;
use crate::error::Fault;

const HALF: usize = 32;

impl Machine<'_> {
    /// Executes a vector instruction, and passes what one half writes to shared registers on to the other.
    #[cold]
    pub(super) fn vector_alu_with_sharing(&mut self, alu: &Alu) -> Result<(), Fault> {
        let first = (self.setup.vgprs - self.setup.shared_vgprs) as usize;
        let before = self.wave.vectors[first..].to_vec();
        self.vector_alu(alu)?;
        for (column, old) in self.wave.vectors[first..].iter_mut().zip(before) {
            for lane in 0..HALF {
                // The upper half executes last.
                let from = if column.get(lane + HALF) == old.get(lane) { lane } else { lane + HALF };
                column.set(from ^ HALF, column.get(from));
            }
        }
        Ok(())
    }
}
