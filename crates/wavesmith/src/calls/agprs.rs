//! Where AGPRs share a file with the VGPRs, a wave's start at one place, so all its functions must agree on that.
//!
//! Between objects, LLVM's default holds: in the largest workgroup, each kind has half of the registers.

use wavesmith_codegen as codegen;
use wavesmith_elf::Resources;
use wavesmith_ir::{Attributes, Convention, FuncId, Module};
use wavesmith_isa::{Feature, Target};

use super::graph::{Graph, waves_needed};
use crate::Options;

/// Of both kinds together.
fn registers(convention: Convention, attributes: &Attributes, machine: Target, options: &Options) -> u32 {
    let waves = waves_needed(convention, attributes, machine);
    machine.max_vector_registers_for_waves(waves).min(options.max_vgprs.unwrap_or(u32::MAX))
}

/// What foreign code has of each kind, unless it says otherwise.
fn half(machine: Target) -> u32 {
    registers(Convention::Function, &Attributes::default(), machine, &Options::default()) / 2
}

/// The AGPRs that the foreign function `id` may use, or the target of an indirect call.
pub(super) fn of_foreign(module: &Module, id: FuncId, machine: Target, options: &Options) -> u32 {
    let all = registers(Convention::Function, &Attributes::default(), machine, options);
    if !machine.has_feature(Feature::UnifiedRegisters) {
        return all.min(machine.addressable_agprs());
    }
    let stated = module.functions.get(id).and_then(|function| function.attributes.min_agprs);
    stated.unwrap_or(all.saturating_sub(half(machine))).min(machine.addressable_agprs())
}

/// Makes every function leave room for the AGPRs that any of them needs. Needs their other limits settled.
pub(super) fn settle(graph: &Graph, module: &mut Module, machine: Target, options: &Options) {
    if !machine.has_feature(Feature::UnifiedRegisters) {
        return;
    }
    let members = || graph.members.iter().copied();
    let is_entry = |module: &Module, id: FuncId| module.functions[id].signature.convention.is_entry();
    let own = members().map(|id| codegen::agprs_needed(module, &module.functions[id])).max().unwrap_or(0);
    let callees = members().flat_map(|id| graph.callees(id)).filter(|&&id| graph.is_foreign(id));
    let for_callees = callees.map(|&id| of_foreign(module, id, machine, options)).max().unwrap_or(0);
    let has_foreign_callers =
        members().any(|id| !is_entry(module, id) && graph.has_foreign_callers(module, id));
    let (half, for_others) =
        (half(machine), for_callees.max(if has_foreign_callers { half(machine) } else { 0 }));
    for id in members() {
        let function = &mut module.functions[id];
        let (convention, attributes) = (function.signature.convention, &mut function.attributes);
        let all = registers(convention, attributes, machine, options);
        attributes.min_agprs = Some(own.max(for_others.min(all.saturating_sub(half))));
        // A foreign caller may also have set none aside.
        if has_foreign_callers && !convention.is_entry() && all <= machine.addressable_vgprs() {
            attributes.max_agprs = Some(own);
        }
    }
}

/// Adds what foreign code may take, as far as `allowed` goes. In a shared file, its AGPRs come first.
pub(super) fn add_foreign(
    resources: &mut Resources,
    [vgprs, agprs]: [u32; 2],
    allowed: u32,
    machine: Target,
) {
    resources.agprs = resources.agprs.max(agprs.min(machine.agprs_beside(resources.vgprs, allowed)));
    let shared = if machine.has_feature(Feature::UnifiedRegisters) { resources.agprs } else { 0 };
    resources.vgprs = resources.vgprs.max(vgprs.min(machine.vgprs_beside(shared, allowed)));
}
