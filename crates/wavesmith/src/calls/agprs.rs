//! Where AGPRs share a file with the VGPRs, a wave's start at one place, so all its functions must agree on that.
//!
//! Between objects nothing is agreed. In the largest workgroup, LLVM lets a function have half of the registers of each
//! kind, or all as VGPRs if it says that it needs no AGPRs. Ours keep to what is safe either way.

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

/// The AGPRs for foreign code: those that go before its VGPRs, and those that it gets if there is room.
#[derive(Clone, Copy, Default)]
pub(super) struct Foreign {
    least: u32,
    most: u32,
}

impl Foreign {
    /// Of the function `id`, or of the target of an indirect call.
    pub fn of(module: &Module, id: FuncId, machine: Target, options: &Options) -> Foreign {
        let all = registers(Convention::Function, &Attributes::default(), machine, options);
        let stated = module.functions.get(id).and_then(|function| function.attributes.min_agprs);
        let [least, most] = match stated {
            _ if !machine.has_feature(Feature::UnifiedRegisters) => [all; 2],
            Some(count) => [count; 2],
            // LLVM spills only to those that a callee need not save, which are a quarter.
            None => [3 * half(machine) / 2, half(machine)].map(|vgprs| all.saturating_sub(vgprs)),
        }
        .map(|count| count.min(machine.addressable_agprs()));
        Foreign { least, most }
    }

    pub fn max(self, other: Foreign) -> Foreign {
        Foreign { least: self.least.max(other.least), most: self.most.max(other.most) }
    }

    /// Adds them and its `vgprs`, as far as `allowed` goes.
    pub fn add_to(self, resources: &mut Resources, vgprs: u32, allowed: u32, machine: Target) {
        resources.agprs = resources.agprs.max(self.least.min(machine.agprs_beside(resources.vgprs, allowed)));
        let shared = if machine.has_feature(Feature::UnifiedRegisters) { resources.agprs } else { 0 };
        resources.vgprs = resources.vgprs.max(vgprs.min(machine.vgprs_beside(shared, allowed)));
        resources.agprs = resources.agprs.max(self.most.min(machine.agprs_beside(resources.vgprs, allowed)));
    }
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
    let for_callees = callees.map(|&id| Foreign::of(module, id, machine, options).least).max().unwrap_or(0);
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
