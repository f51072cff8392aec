//! What an entry point must reserve for the functions that it may call.

use cranelift_entity::SecondaryMap;
use wavesmith_codegen::{self as codegen, HiddenUse, Limit};
use wavesmith_ir::analysis::Component;
use wavesmith_ir::{Attributes, Convention, FuncId, LaunchValues};
use wavesmith_isa::Target;

use super::agprs;
use super::graph::{Graph, caller_lanes, waves_needed};
use crate::compiler::{in_mode_of, limit_error};
use crate::package::Compiled;
use crate::source::Source;
use crate::{Error, Options};

#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    uses_vcc: bool,
    uses_flat_scratch: bool,
    /// Of the deepest chain of calls that enters no function twice.
    stack_bytes: u64,
    has_dynamic_stack: bool,
    /// The VGPRs that foreign code may take, if the entry point's own limits leave it as many.
    foreign_vgprs: u32,
    foreign_agprs: agprs::Foreign,
    pub hidden_args: HiddenUse,
}

impl Needs {
    /// For one or the other.
    fn either(mut self, other: Needs) -> Needs {
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.uses_vcc |= other.uses_vcc;
        self.uses_flat_scratch |= other.uses_flat_scratch;
        self.stack_bytes = self.stack_bytes.max(other.stack_bytes);
        self.has_dynamic_stack |= other.has_dynamic_stack;
        self.foreign_vgprs = self.foreign_vgprs.max(other.foreign_vgprs);
        self.foreign_agprs = self.foreign_agprs.max(other.foreign_agprs);
        self.hidden_args |= other.hidden_args;
        self
    }

    /// For one that calls the other.
    fn both(self, other: Needs) -> Needs {
        Needs { stack_bytes: self.stack_bytes + other.stack_bytes, ..self.either(other) }
    }

    pub fn add_to(self, entry: &mut Compiled, machine: Target, options: &Options) -> Result<(), Error> {
        let Compiled { interface, code, .. } = entry;
        let (convention, attributes) = (interface.convention, &interface.attributes);
        let (machine, resources) =
            (in_mode_of(convention, attributes, machine), &mut code.function.resources);
        // A wish for more waves does not bind foreign code.
        let lanes = caller_lanes(convention, attributes, machine);
        let allowed = machine.max_vector_registers_for_waves(machine.min_waves_for_workgroup(lanes));
        let allowed = allowed.min(options.max_vgprs.unwrap_or(u32::MAX));
        resources.sgprs = resources.sgprs.max(self.sgprs);
        (resources.vgprs, resources.agprs) =
            (resources.vgprs.max(self.vgprs), resources.agprs.max(self.agprs));
        let needed = resources.total_vgprs(machine);
        if needed > allowed && resources.agprs > 0 {
            return Err(limit_error(&interface.name, Limit::Vgprs { needed, limit: allowed }));
        }
        self.foreign_agprs.add_to(resources, self.foreign_vgprs, allowed, machine);
        resources.uses_vcc |= self.uses_vcc;
        resources.uses_flat_scratch |= self.uses_flat_scratch;
        resources.uses_dynamic_stack |= self.has_dynamic_stack;
        let (bytes, limit) =
            (u64::from(resources.scratch_bytes) + self.stack_bytes, machine.max_scratch_per_lane());
        if bytes > limit.into() && !self.has_dynamic_stack {
            return Err(limit_error(
                &interface.name,
                Limit::Scratch { bytes, limit, processor: machine.name() },
            ));
        }
        resources.scratch_bytes = bytes.min(limit.into()) as u32;
        let sgprs = resources.total_sgprs(machine);
        let vgprs = resources.total_vgprs(machine);
        code.waves_per_simd = machine.waves_per_simd(vgprs, sgprs, resources.lds_bytes, lanes);
        Ok(())
    }
}

pub(super) struct Totals<'a> {
    graph: &'a Graph,
    /// Each function's own, and with those of its callees once `is_summed`.
    needs: SecondaryMap<FuncId, Needs>,
    is_summed: bool,
}

impl<'a> Totals<'a> {
    /// Foreign code is taken to use all the registers that a function for unknown kernels may.
    pub fn new(source: &Source<'_>, graph: &'a Graph, machine: Target, options: &Options) -> Totals<'a> {
        let waves = waves_needed(Convention::Function, &Attributes::default(), machine);
        let sgprs = options.max_sgprs.unwrap_or(u32::MAX).saturating_sub(machine.extra_sgprs(true, true));
        let foreign = Needs {
            sgprs: machine.max_sgprs_for_waves(waves).min(sgprs),
            foreign_vgprs: machine.max_vgprs_for_waves(waves).min(options.max_vgprs.unwrap_or(u32::MAX)),
            uses_vcc: true,
            uses_flat_scratch: true,
            has_dynamic_stack: true,
            ..Needs::default()
        };
        let agprs = |id| agprs::Foreign::of(&source.module, id, machine, options);
        let mut needs = SecondaryMap::<FuncId, Needs>::new();
        for &id in graph.calls.functions().iter().filter(|&&id| graph.is_foreign(id)) {
            needs[id] = Needs { foreign_agprs: agprs(id), ..foreign };
        }
        needs[graph.any] = if graph.is_foreign(graph.any) { foreign } else { Needs::default() };
        // As in LLVM. An address can come from anywhere, and a runtime then provides a stack of its default size.
        needs[graph.any].has_dynamic_stack = true;
        for &id in graph.calls.functions() {
            let passed = source.module.functions[id].attributes.launch_values;
            let calls_unknown = graph.calls[id].calls_indirectly && graph.is_foreign(graph.any);
            // A declaration speaks for all that its function calls.
            if calls_unknown {
                needs[id].foreign_agprs = needs[id].foreign_agprs.max(agprs(graph.any));
            }
            if (graph.is_foreign(id) || calls_unknown) && passed.contains(LaunchValues::HIDDEN_ARG_PTR) {
                needs[id].hidden_args = HiddenUse::ANY;
            }
        }
        Totals { graph, needs, is_summed: false }
    }

    pub fn record(&mut self, id: FuncId, code: &codegen::Output) {
        let resources = code.function.resources;
        self.needs[id] = self.needs[id].either(Needs {
            sgprs: resources.sgprs,
            vgprs: resources.vgprs,
            agprs: resources.agprs,
            uses_vcc: resources.uses_vcc,
            uses_flat_scratch: resources.uses_flat_scratch,
            stack_bytes: resources.scratch_bytes.into(),
            has_dynamic_stack: resources.uses_dynamic_stack,
            foreign_vgprs: 0,
            foreign_agprs: agprs::Foreign::default(),
            hidden_args: code.hidden_args,
        });
    }

    /// What the callees of an entry point need. Every function must have been recorded.
    pub fn below(&mut self, entry: FuncId) -> Needs {
        if !std::mem::replace(&mut self.is_summed, true) {
            for Component { members, is_cyclic } in &self.graph.components {
                let own = members.iter().map(|&id| std::mem::take(&mut self.needs[id]));
                let own = own.fold(Needs { has_dynamic_stack: *is_cyclic, ..Needs::default() }, Needs::both);
                let callees = members.iter().flat_map(|&id| self.graph.callees(id)).map(|&id| self.needs[id]);
                let total = own.both(callees.fold(Needs::default(), Needs::either));
                members.iter().for_each(|&id| self.needs[id] = total);
            }
        }
        self.needs[entry]
    }
}
