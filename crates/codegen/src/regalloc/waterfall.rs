//! Expands an instruction whose scalar operands differ by lane into a loop over their distinct values.

use wavesmith_isa::{Inst, RegRange, Target};

use super::lower::Emitter;
use crate::{Error, Result};

/// `inst` has VGPRs in scalar operands. `temporaries` overlaps none of its sources, and SCC is dead.
pub(super) fn expand(target: Target, inst: Inst, temporaries: RegRange, out: &mut Emitter) -> Result<()> {
    let _ = (target, inst, temporaries, out.next_block());
    Err(Error::unsupported("a descriptor that differs by lane", Default::default()))
}
