//! Calls, once their arguments have registers.

use cranelift_entity::entity_impl;

use super::registers::Registers;
use super::{Arg, Function, Inst, Op, Piece, Pseudo};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "c");

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// All are fixed, but for the clobbers of VCC and m0. The callee's address is among them.
    pub pieces: Vec<Piece>,
    /// The SGPRs and VGPRs that the callee may change, the results among them.
    pub clobbers: Registers,
    /// It may also change this many AGPRs, from a0 on.
    pub clobbered_agprs: u32,
    /// The callee returns to this function's caller, so the code after the call is never reached.
    pub is_tail: bool,
}

impl Function {
    /// The call that `inst` stands for, if it is a `Pseudo::Call`.
    #[inline]
    pub fn call(&self, inst: &Inst) -> Option<&Call> {
        if !matches!(inst.op, Op::Pseudo(Pseudo::Call)) {
            return None;
        }
        if let [Arg::Call(id)] = *self.source(inst, 2) { self.calls.get(id) } else { None }
    }

    /// What the calls that come back may change.
    pub fn clobbered_by_calls(&self) -> Registers {
        self.calls
            .values()
            .filter(|call| !call.is_tail)
            .fold(Registers::default(), |all, it| all | it.clobbers)
    }
}
