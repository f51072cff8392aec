//! The driver's work on an input with calls.
//!
//! The roots are optimised first, since only that tells which functions are still needed. An entry point that is
//! left without calls is finished at once. The rest wait until what callers and callees must agree on is settled.

mod agprs;
mod graph;
mod lds;
mod totals;

use std::collections::BTreeMap;

use wavesmith_codegen::{Callees, Callers};
use wavesmith_elf::{Binding, Callable};
use wavesmith_ir::analysis::CallGraph;
use wavesmith_ir::{FuncId, Function, Module, Op, Symbol};
use wavesmith_isa as isa;
use wavesmith_opt::Plan;

use self::graph::Graph;
use self::totals::Totals;
use crate::compiler::{Budget, optimizer_error};
use crate::monitor::Monitor;
use crate::package::Compiled;
use crate::source::{Source, operations};
use crate::{Compiler, Error};

/// Whether the roots are more than entry points that each stand alone.
pub(crate) fn are_needed(module: &Module, roots: &[FuncId]) -> bool {
    let uses_function = |op: Op| op.is_call() || matches!(op, Op::FunctionAddr(_));
    let mut stored = module.globals.values().flat_map(|global| &global.relocations);
    let mut roots = roots.iter().map(|&id| &module.functions[id]);
    stored.any(|pointer| matches!(pointer.target, Symbol::Function(_)))
        || roots.any(|root| !root.signature.convention.is_entry() || operations(root).any(uses_function))
}

/// What code generation is told of the functions round the one that it compiles.
#[derive(Default)]
pub(crate) struct Surroundings {
    pub callees: Callees,
    pub callers: Callers,
}

/// A function that has been optimised, and waits for its callees.
struct Waiting {
    id: FuncId,
    /// Its place in the object.
    index: usize,
    function: Function,
    time: std::time::Duration,
}

fn symbols(function: &Function, is_open: bool) -> Callable {
    let is_public = is_open && function.linkage.is_public();
    let aliases = function.aliases.iter().filter(|_| is_open);
    Callable {
        binding: if is_public { Binding::exported(function.linkage.is_weak()) } else { Binding::Local },
        aliases: aliases.map(|alias| (alias.name.clone(), Binding::exported(alias.weak))).collect(),
        ..Callable::default()
    }
}

/// A function is simplified before its callers are known, and theirs may be larger workgroups than it states. Gives what
/// the functions state that other objects may call.
fn forget_workgroups(source: &mut Source<'_>) -> BTreeMap<FuncId, u32> {
    let mut stated = BTreeMap::new();
    for (id, function) in
        source.module.functions.iter_mut().filter(|it| !it.1.signature.convention.is_entry())
    {
        function.attributes.workgroup_size = None;
        stated.extend(
            function.attributes.max_workgroup_size.take().filter(|_| source.is_open).map(|size| (id, size)),
        );
    }
    stated
}

impl Compiler {
    /// Compiles the roots and the functions that they still use once they are optimised. Entry points come first.
    pub(crate) fn compile_with_calls(
        &mut self,
        source: &mut Source<'_>,
        mut roots: Vec<FuncId>,
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<Vec<Compiled>, Error> {
        let input = source.input;
        let stated_sizes = forget_workgroups(source);
        let mut plan = self.plan_calls(source, &mut roots, machine, monitor)?;
        let mut calls = CallGraph::from_roots(&source.module, &roots);
        let (mut compiled, mut waiting, mut budget) = (Vec::new(), Vec::new(), Budget::default());
        while let Some(id) = calls.pending() {
            if !source.module.functions[id].linkage.has_body() {
                continue;
            }
            let original = &mut source.module.functions[id];
            let is_entry = original.signature.convention.is_entry();
            let mut function = if is_entry && !plan.is_called(id) {
                std::mem::replace(original, original.stub())
            } else {
                original.clone()
            };
            let (module, index) = (&mut source.module, compiled.len());
            monitor.enter(&function.name, index);
            monitor.after_ir("read", module, &function);
            let time = self.optimize(input, module, Some(&mut plan), &mut function, machine, monitor)?;
            calls.add(module, id, &function);
            monitor.kept_calls |= calls[id].callees.iter().any(|&callee| plan.could_inline(callee));
            if is_entry && calls[id].callees.is_empty() && !calls[id].calls_indirectly {
                let mut entry =
                    self.generate(input, module, &mut function, machine, &Surroundings::default(), monitor)?;
                budget.spend(entry.code.instructions as usize)?;
                (entry.interface.id, entry.time) = (Some(id), entry.time + time);
                compiled.push(Some(entry));
            } else {
                budget.spend(function.inst_count())?;
                waiting.push(Waiting { id, index, function, time });
                compiled.push(None);
            }
        }
        for Waiting { id, function, .. } in &mut waiting {
            if let Some(&size) = stated_sizes.get(id) {
                function.attributes.max_workgroup_size = Some(size);
            }
        }
        if !waiting.is_empty() {
            self.generate_together(source, calls, waiting, &mut compiled, machine, monitor)?;
        }
        Ok(compiled.into_iter().flatten().collect())
    }

    fn plan_calls(
        &mut self,
        source: &mut Source<'_>,
        roots: &mut Vec<FuncId>,
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<Plan, Error> {
        let (input, module) = (source.input, &mut source.module);
        for function in module.functions.values_mut() {
            function.attributes.wave_size = Some(machine.wave_size().lanes());
        }
        let mut plan =
            Plan::new(module, roots, monitor.policy).map_err(|error| optimizer_error(input, error))?;
        roots.sort_by_key(|&id| !module.functions[id].signature.convention.is_entry());
        if !monitor.options.skip_optimizer {
            let prepared =
                self.optimizer.prepare_callees(module, &mut plan, &mut |pass, module, function| {
                    monitor.after_callee(pass.name(), module, function);
                });
            monitor.proceed()?;
            prepared.map_err(|error| optimizer_error(input, error))?;
        }
        Ok(plan)
    }

    fn generate_together(
        &mut self,
        source: &mut Source<'_>,
        calls: CallGraph,
        mut waiting: Vec<Waiting>,
        compiled: &mut [Option<Compiled>],
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<(), Error> {
        for Waiting { id, function, .. } in &mut waiting {
            std::mem::swap(&mut source.module.functions[*id], function);
        }
        let graph = Graph::new(source, calls, waiting.iter().map(|it| it.id));
        graph.settle_launch_values(&mut source.module, machine);
        let callers = graph.settle_limits(&mut source.module, machine);
        agprs::settle(&graph, &mut source.module, machine, monitor.options);
        let mut totals = Totals::new(source, &graph, machine, monitor.options);
        lds::place(source, &graph, machine)?;

        // Callees first, so that their callers know which registers they leave alone.
        let order = graph.calls.direct_components().into_iter().flat_map(|component| component.members);
        let mut ranks = vec![0; source.module.functions.len()];
        order.enumerate().for_each(|(rank, id)| ranks[id.as_u32() as usize] = rank);
        waiting
            .sort_by_key(|it| (it.function.signature.convention.is_entry(), ranks[it.id.as_u32() as usize]));
        let (mut place, mut budget) = (Surroundings::default(), Budget::default());
        for Waiting { id, index, time, .. } in waiting {
            let function = &mut source.module.functions[id];
            let function = std::mem::replace(function, function.stub());
            let (is_entry, linkage) = (function.signature.convention.is_entry(), function.linkage);
            let callable = (!is_entry).then(|| symbols(&function, source.is_open));
            let reached = is_entry.then(|| totals.below(id));
            place.callers = callers[id];
            place.callees.hidden_args = reached.map(|reached| reached.hidden_args).unwrap_or_default();
            monitor.enter(&function.name, index);
            let mut done =
                self.generate(source.input, &source.module, &mut { function }, machine, &place, monitor)?;
            budget.spend(done.code.instructions as usize)?;
            (done.interface.id, done.time) = (Some(id), done.time + time);
            done.code.function.callable = callable;
            if let Some(reached) = reached {
                reached.add_to(&mut done, machine, monitor.options)?;
            } else {
                totals.record(id, &done.code);
                if !(source.is_open && linkage.is_weak()) {
                    place.callees.known.insert(id, done.code.summary);
                }
            }
            compiled[index] = Some(done);
        }
        Ok(())
    }
}
