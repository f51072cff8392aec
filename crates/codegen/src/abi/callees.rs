//! What the compile of one function tells that of its callers.

use rustc_hash::FxHashMap;
use wavesmith_ir::op::{MachineOp, Ordering, Space};
use wavesmith_ir::{FuncId, LaunchValues, Op};
use wavesmith_isa::{Feature, Target};

use super::{HiddenUse, TRAP_ABORT};
use crate::mir::registers::Registers;

/// Of a function and all that it calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The SGPRs and VGPRs that may differ when it returns.
    pub(crate) clobbers: Registers,
    /// Likewise this many AGPRs, from a0 on.
    pub(crate) clobbered_agprs: u32,
    pub(crate) uses_scratch: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Callees {
    /// Any other function may do all that its convention allows.
    pub known: FxHashMap<FuncId, Summary>,
    /// For a kernel: what all the functions that it reaches read of the hidden arguments.
    pub hidden_args: HiddenUse,
}

impl Callees {
    pub(crate) fn of(&self, call: Op) -> Option<&Summary> {
        if let Op::Call(id) = call { self.known.get(&id) } else { None }
    }
}

/// The launch values that the code for `op` reads on `target`.
pub fn launch_values_read(op: Op, target: Target) -> LaunchValues {
    let needs_aperture = match op {
        Op::ToFlat(space) | Op::IsSpace(space) => matches!(space, Space::Lds | Space::Private),
        Op::Atomic(_, access) => access.space == Space::Flat,
        Op::Load(access) | Op::Store(access) => {
            access.space == Space::Flat && access.ordering != Ordering::NotAtomic
        }
        _ => false,
    };
    match op {
        _ if needs_aperture && !target.has_feature(Feature::ApertureRegisters) => {
            LaunchValues::HIDDEN_ARG_PTR
        }
        Op::Machine(MachineOp::Trap, TRAP_ABORT) if target.has_feature(Feature::TrapQueueBug) => {
            LaunchValues::QUEUE_PTR
        }
        _ => LaunchValues::read_by(op),
    }
}
