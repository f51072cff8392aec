//! The rules about time that hardware leaves to the compiler: waits and hazards.
//!
//! Instructions take effect at once in the emulator. These checkers follow each wave's executed stream
//! and fault wherever hardware could have seen something else.

pub(crate) mod counters;
pub(crate) mod effects;
pub(crate) mod hazards;

use wavesmith_isa::Target;

use crate::decode::Code;
use crate::error::Fault;

/// Applies the hazard rules alone to instructions that are taken to run in the order given.
pub fn check_hazards(target: Target, words: &[u32]) -> Result<(), Fault> {
    let code = Code::decode(target, &[(0, words.to_vec())]);
    let mut hazards = hazards::Hazards::new(target, target.wave_size());
    code.ops.iter().try_for_each(|op| hazards.step(&op.effects))
}
