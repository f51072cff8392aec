//! Moves values from the vector bank to the accumulation registers.
//!
//! Until here every such value is a VGPR. `ports` finds the operands that may or must be AGPRs. `webs` joins the
//! values that are best in one file, and counts the copies that it would take to move them. `choose` moves the webs
//! that save copies, and then, while VGPRs are short, those that cost fewest. `rewrite` adds the copies.
//!
//! The result is right whatever is chosen, and the AGPRs are never spilled: a web that finds no room stays a set of
//! VGPRs, which are copied for each instruction that demands otherwise.

mod choose;
mod ports;
mod rewrite;
mod webs;

use wavesmith_isa::Feature;

use super::bank::Assignment;
use super::liveness::Liveness;
use crate::analysis::graph::Graph;
use crate::mir::{Function, InstFlags};
use crate::{Error, Result};

/// How many values may be live at once.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub vgprs: u32,
    pub agprs: u32,
    /// The part of `agprs` that takes nothing from the VGPRs.
    pub spare_agprs: u32,
}

/// Whether `func` cannot do without AGPRs.
pub(super) fn are_required(func: &Function) -> Result<bool> {
    let mut are_required = func.kept.iter().any(|reg| reg.is_agpr());
    if func.target.has_feature(Feature::UnifiedRegisters) && func.assemblies.is_empty() {
        return Ok(are_required);
    }
    for inst in func.insts().filter(|inst| ports::of(func, inst).iter().any(|port| port.is_required)) {
        // They are allocated along the lane graph.
        if inst.flags.contains(InstFlags::WHOLE_WAVE) {
            return Err(Error::unsupported("an operand cannot be in AGPRs with all lanes on", inst.loc));
        }
        are_required = true;
    }
    Ok(are_required)
}

/// Takes the graph and the liveness of the vector bank.
pub(super) fn run(
    func: &mut Function,
    graph: &Graph,
    liveness: &Liveness,
    assignment: &mut Assignment,
    room: Room,
) {
    let mut webs = webs::find(func, graph, liveness, assignment);
    choose::run(func, graph, liveness, &mut webs, room);
    rewrite::run(func, graph, liveness, &webs, assignment);
}
