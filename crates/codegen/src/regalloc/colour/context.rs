//! What every step of colouring reads.

use crate::analysis::graph::Graph;
use crate::mir::Function;
use crate::regalloc::bank::Bank;
use crate::regalloc::liveness::Liveness;

/// One bank of a function, once it is spilled.
#[derive(Clone, Copy)]
pub(in crate::regalloc) struct Context<'a> {
    pub func: &'a Function,
    pub bank: Bank,
    pub graph: &'a Graph,
    pub liveness: &'a Liveness,
    /// Registers that no value may have.
    pub reserved: &'a [u16],
    /// How many registers arrive filled.
    pub launched: u32,
    /// Whether no whole-wave VGPRs will lie above it.
    pub is_topmost: bool,
    pub verify: bool,
}

impl Context<'_> {
    pub fn limit(&self) -> u32 {
        self.bank.limit(self.func)
    }

    /// How many SGPRs the bank may take without losing a wave that its pressure allows. 0 for VGPRs.
    pub fn free_sgprs(&self) -> u32 {
        if self.bank != Bank::Scalar {
            return 0;
        }
        let target = self.func.target;
        let waves = target.waves_for_sgprs(self.fewest_registers() + target.extra_sgprs(true, false));
        target.max_sgprs_for_waves(waves.min(self.func.max_waves)).min(self.limit())
    }

    /// No colouring takes fewer.
    pub fn fewest_registers(&self) -> u32 {
        (self.liveness.pressure + self.reserved.len() as u32).max(self.launched)
    }
}
