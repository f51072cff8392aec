//! Which registers a function writes, and so which it must save for its caller.

use wavesmith_ir::Convention;
use wavesmith_isa::Reg;

use super::bank::{Assignment, Bank};
use super::liveness::Liveness;
use crate::mir::convention::RETURN_ADDRESS;
use crate::mir::registers::Registers;
use crate::mir::{Function, Value, convention};

/// The registers of `bank` that hold anything but the value with which they arrived.
pub(super) fn written(
    func: &Function,
    bank: Bank,
    liveness: &Liveness,
    assignment: &Assignment,
) -> Registers {
    let reg =
        |number: u16| if bank.holds_vgprs() { Reg::vgpr(number as u8) } else { Reg::sgpr(number as u8) };
    // Only `amdgpu_gfx` preserves registers that carry arguments.
    let is_input = |value: Value| func.inputs.iter().any(|input| input.0 == value);
    let may_stay = bank == Bank::Scalar && func.convention == Convention::GraphicsFunction;
    let values = liveness.values.iter().filter(|&&value| !(may_stay && is_input(value)));
    let mut written: Registers = values.map(|&value| reg(assignment[value].number)).collect();
    for read in &liveness.tuple_reads {
        let base = assignment.tuples[read.dwords.start as usize];
        for (arg, number) in read.dwords.of(func).iter().zip(base.number..) {
            let is_in_place = |value| assignment[value].bank == bank && assignment[value].number == number;
            if !arg.value().is_some_and(is_in_place) {
                written.insert(reg(number).range(1));
            }
        }
    }
    written
}

/// Those of `written` that the caller expects back. Assembly may be written for LLVM 20, which preserves all SGPRs
/// from the return address on.
pub(super) fn to_save(func: &Function, written: Registers) -> Registers {
    let results: Registers = func.outputs.iter().copied().collect();
    let by_assembly = func.overwritten & Registers::sgprs(RETURN_ADDRESS.index() as u32..func.max_sgprs);
    let sgprs = func.frame.call_sgprs;
    let own: Registers =
        sgprs.callee().iter().filter(|_| !func.calls.is_empty()).chain([sgprs.spare()]).collect();
    ((written & convention::preserved(func.convention, func.target)) | (by_assembly - own)) - results
}
