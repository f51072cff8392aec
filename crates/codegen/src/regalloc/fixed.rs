//! Keeps short the lives of values that must be in one register.
//!
//! A value has one register for life, and two that need the same could not both have it. So a fixed result is copied
//! at once, and so is a launch input whose register some piece names or a call changes. Grouping takes the copy out again wherever the
//! register is free for long enough. A fixed source needs nothing here: like a tuple, it is built for its instruction.

use cranelift_entity::EntitySet;
use wavesmith_isa::Opcode;

use super::bank::{Assignment, Place};
use super::operands;
use crate::mir::{Arg, Class, Function, Inst, InstFlags, Value, pieces};
use crate::{Error, Result};

pub(super) fn split(func: &mut Function, assignment: &mut Assignment) -> Result<()> {
    if func.named_registers().next().is_none() {
        return Ok(());
    }
    let mut is_read = EntitySet::new();
    is_read.extend(func.insts().flat_map(|inst| func.used_values(inst)));
    let passed = func.blocks.values().flat_map(|data| data.lane.args.iter().chain(&data.wave.args));
    is_read.extend(passed.filter_map(|arg| arg.value()));
    for block in func.blocks.keys() {
        let mut insts = Vec::with_capacity(func[block].insts.len());
        for inst in std::mem::take(&mut func[block].insts) {
            insts.push(inst);
            let Some(located) = func.pieces(&inst).map(|it| pieces::locate(&inst, it)) else { continue };
            // `agprs` makes the copies for its own.
            for (piece, positions) in
                located.into_iter().filter(|it| it.0.fixed().is_some_and(|reg| !reg.is_agpr()))
            {
                // Only the ordinary VGPRs have their numbers before allocation.
                if inst.flags.contains(InstFlags::WHOLE_WAVE) && piece.list.class() == Class::Vgpr {
                    let message = "an operand cannot be fixed to a VGPR with all lanes on";
                    return Err(Error::unsupported(message, inst.loc));
                }
                let value = func.pool()[positions.start].value().filter(|_| piece.list.is_result());
                if let Some(value) = value.filter(|&value| is_read.contains(value)) {
                    let (brief, copy) = copy_into(func, assignment, value);
                    let position = positions.start - inst.def_dwords(0).start;
                    func.defs_mut(&inst)[position] = brief.into();
                    insts.push(copy.at(inst.loc));
                }
            }
        }
        func[block].insts = insts;
    }
    split_inputs(func, assignment);
    Ok(())
}

fn split_inputs(func: &mut Function, assignment: &mut Assignment) {
    let (mut scalar_copies, mut vector_copies) = (Vec::new(), Vec::new());
    let clobbered = func.clobbered_by_calls();
    for index in 0..func.inputs.len() {
        let (value, reg) = func.inputs[index];
        if clobbered.contains(reg) || func.named_registers().any(|named| named == reg) {
            let (brief, copy) = copy_into(func, assignment, value);
            func.inputs[index].0 = brief;
            if reg.is_vgpr() { &mut vector_copies } else { &mut scalar_copies }.push(copy);
        }
    }
    let all_lanes_on = operands::launch_length(func, &func[Function::ENTRY].insts);
    let entry = &mut func[Function::ENTRY];
    let position = all_lanes_on.min(entry.tail_start());
    entry.insts.splice(position..position, vector_copies);
    entry.insts.splice(..0, scalar_copies);
}

/// A new value, and a copy of it that defines `value`.
fn copy_into(func: &mut Function, assignment: &mut Assignment, value: Value) -> (Value, Inst) {
    let bank = assignment[value].bank;
    let brief = assignment.new_value(func, Place::first_of(bank));
    let mov = if bank.holds_vgprs() { Opcode::VMovB32 } else { Opcode::SMovB32 };
    (brief, func.new_inst(mov, &[&[Arg::Value(value)]], &[&[brief.into()]]).with_flags(InstFlags::KEPT_COPY))
}
