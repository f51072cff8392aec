//! Runs the passes. It alone verifies, reports to the observer, and names the pass that failed.

use std::fmt;
use std::ops::{ControlFlow, Range};

use cranelift_entity::EntityRef;
use wavesmith_elf::{Item, Resources, SystemValues};
use wavesmith_ir::{Convention, FuncId, Function, GlobalId, Module, Op, SourceLoc, Symbol};
use wavesmith_isa::{Feature, Target};

use crate::abi::{self, Callees, HiddenUse, Launch, Summary};
use crate::analysis::variables::VariableLayout;
use crate::dag::Dag;
use crate::expand_pseudos::{aborts, addresses, assembly, early_exits, frame, waterfalls};
use crate::finish::{
    Cost, Finisher, alu_delays, clauses, dual_issue, emit, flow, hazards, m0_gaps, scalar, shrink, waits,
};
use crate::mir::Phase;
use crate::mir::program::Program;
use crate::mir::text::Code;
use crate::optimize::{dead_code, late_steps, loop_literals, pair_floats, pair_halves, pair_lds};
use crate::prepare::StackUse;
use crate::regalloc::Allocator;
use crate::schedule::{Budget, Pressure, Scheduler};
use crate::structurize::{self, Structure};
use crate::{Error, Options, Result, fix_sgpr_copies, m0, masks, mir, prepare, select, wqm};

/// A name, the phases that it accepts, the phase that it reaches, and its code.
struct Pass(&'static str, Range<Phase>, Phase, Run);

enum Run {
    OnJob(fn(&mut Job) -> Result<()>),
    OnDag(fn(&mut Dag) -> Result<()>),
    OnSsa(fn(&mut mir::Function) -> Result<()>),
    EditSsa(fn(&mut mir::Function)),
    Expand(fn(&mut Program, Target) -> Result<()>),
    Finish(fn(&mut Finisher, &mut Program, Target)),
}

#[rustfmt::skip]
const PASSES: &[Pass] = { use {Phase::*, Run::*}; &[
    Pass("prepare", Input..Prepare, Prepare, OnJob(|job| job.prepare())),
    Pass("structurize", Prepare..Structurize, Structurize, OnJob(|job| job.structurize())),
    Pass("dag", Structurize..Dag, Dag, OnJob(|job| job.build_dag())),
    Pass("combine", Dag..Legalize, Dag, OnDag(|dag| dag.combine())),
    Pass("legalize", Dag..Legalize, Legalize, OnDag(|dag| dag.legalize())),
    Pass("select", Legalize..Select, Select, OnJob(|job| job.select())),
    // First, so that folded instructions do not count as users.
    Pass("machine-dead-code", Select..M0, Select, EditSsa(dead_code::run)),
    Pass("fix-sgpr-copies", Select..Wqm, FixSgprCopies, OnSsa(fix_sgpr_copies::run)),
    Pass("pair-lds", FixSgprCopies..Masks, FixSgprCopies, EditSsa(pair_lds::run)),
    Pass("pair-halves", FixSgprCopies..Wqm, FixSgprCopies, EditSsa(pair_halves::run)),
    Pass("pair-floats", FixSgprCopies..Wqm, FixSgprCopies, EditSsa(pair_floats::run)),
    Pass("loop-literals", FixSgprCopies..Wqm, FixSgprCopies, EditSsa(loop_literals::run)),
    Pass("late-steps", FixSgprCopies..Wqm, FixSgprCopies, EditSsa(late_steps::run)),
    // It must see the scalar instructions that have just become vector ones.
    Pass("wqm", FixSgprCopies..Wqm, Wqm, OnSsa(wqm::run)),
    Pass("masks", Wqm..Masks, Masks, OnSsa(masks::run)),
    Pass("dead-masks", Masks..M0, Masks, EditSsa(dead_code::run)),
    Pass("m0", Masks..M0, M0, EditSsa(m0::run)),
    Pass("schedule", M0..Regalloc, M0, OnJob(|job| job.schedule())),
    Pass("regalloc", M0..Regalloc, Regalloc, OnJob(|job| job.allocate())),
    Pass("frame", Regalloc..Frame, Frame, Expand(frame::run)),
    Pass("waterfalls", Frame..Waterfalls, Waterfalls, Expand(waterfalls::run)),
    Pass("aborts", Waterfalls..Aborts, Aborts, OnJob(|job| aborts::run(&mut job.program, job.target, &mut job.resources))),
    Pass("addresses", Aborts..Addresses, Addresses, Expand(addresses::run)),
    Pass("inline-assembly", Addresses..Assembly, Assembly, Expand(assembly::run)),
    Pass("early-exits", Assembly..EarlyExits, EarlyExits, Expand(early_exits::run)),
    // Joins the blocks that mask operations are spread over.
    Pass("simplify-flow", EarlyExits..Waits, EarlyExits, Finish(|it, code, on| flow::run(&mut it.flow, code, on))),
    Pass("scalar-peepholes", EarlyExits..Shrink, EarlyExits, Finish(|it, code, on| scalar::run(&mut it.scalar, code, on))),
    // Again, for the blocks that have just become empty or cheap.
    Pass("simplify-flow", EarlyExits..Waits, EarlyExits, Finish(|it, code, on| flow::run(&mut it.flow, code, on))),
    Pass("shrink", EarlyExits..Waits, Shrink, Finish(|_, code, on| shrink::run(code, on))),
    Pass("m0-gaps", Shrink..Waits, Shrink, Finish(|_, code, on| m0_gaps::run(code, on))),
    Pass("waits", Shrink..Waits, Waits, Finish(|it, code, on| waits::run(&mut it.editor, code, on))),
    // After the waits, so that no instruction moves above its wait; before hazards, which count instructions.
    Pass("valu-gaps", Waits..DualIssue, Waits, Finish(|_, code, on| hazards::fill::run(code, on))),
    Pass("dual-issue", Waits..DualIssue, DualIssue, Finish(|_, code, on| dual_issue::run(code, on))),
    Pass("hazards", DualIssue..Hazards, Hazards, Finish(|it, code, on| hazards::run(&mut it.editor, code, on))),
    Pass("alu-delays", Hazards..Clauses, Hazards, Finish(|it, code, on| alu_delays::run(&mut it.spare, code, on))),
    Pass("clauses", Hazards..Clauses, Clauses, Finish(|it, code, on| clauses::run(&mut it.spare, code, on))),
]};

/// The passes, in the order that they run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|pass| pass.0)
}

/// A function as some pass left it.
#[derive(Clone, Copy)]
pub enum Snapshot<'a> {
    Ir(&'a Function),
    Structured(&'a Function, &'a Structure),
    Dag(&'a Dag),
    Machine(&'a mir::Function),
    Physical(&'a Program, Target),
}

impl fmt::Display for Snapshot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use wavesmith_ir::text::print_function;
        match *self {
            Snapshot::Ir(func) => f.write_str(&print_function(func, &|_| None)),
            Snapshot::Structured(func, structure) => {
                f.write_str(&print_function(func, &|value| {
                    structure.is_divergent(value).then_some("divergent")
                }))?;
                structure.fmt(f)
            }
            Snapshot::Dag(dag) => dag.fmt(f),
            Snapshot::Machine(func) => f.write_str(&mir::text::print_function(func)),
            Snapshot::Physical(program, target) => f.write_str(&mir::text::print_program(program, target)),
        }
    }
}

/// Is told of each pass that has run. Breaking cancels the compile.
pub type Observer<'a> = dyn FnMut(&'static str, &Snapshot) -> ControlFlow<()> + 'a;

pub struct Output {
    /// Its references name data by `GlobalId`, and functions by `FuncId`.
    pub function: wavesmith_elf::Function,
    /// The ids that a compute shader's launch must enable.
    pub system: SystemValues,
    pub instructions: u32,
    pub cost: Cost,
    pub waves_per_simd: u32,
    /// Where each instruction came from.
    pub locs: Vec<SourceLoc>,
    /// For the compiles of its callers.
    pub summary: Summary,
    /// Without what its callees read.
    pub hidden_args: HiddenUse,
}

/// Compiles one function after another, and keeps its memory between them.
#[derive(Default)]
pub struct Backend {
    dag: Dag,
    tables: select::Tables,
    /// The last function, for its memory.
    spent: Option<mir::Function>,
    scheduler: Scheduler,
    allocator: Allocator,
    finisher: Finisher,
}

/// One function on its way through the passes. Its phase says which of its forms is the current one.
struct Job<'a> {
    backend: &'a mut Backend,
    module: &'a Module,
    target: Target,
    options: &'a Options,
    callees: &'a Callees,
    phase: Phase,
    func: &'a mut Function,
    structure: Structure,
    variables: VariableLayout,
    launch: Launch,
    machine: mir::Function,
    budget: Budget,
    program: Program,
    resources: Resources,
    stack: StackUse,
    summary: Summary,
}

impl<'a> Job<'a> {
    fn new(
        backend: &'a mut Backend,
        module: &'a Module,
        func: &'a mut Function,
        target: Target,
        options: &'a Options,
        callees: &'a Callees,
    ) -> Job<'a> {
        let (structure, variables, launch, budget, program, resources, stack, summary) = Default::default();
        let (phase, machine) = (Phase::Input, mir::Function::new(target, func.signature.convention));
        Job {
            backend,
            module,
            target,
            options,
            callees,
            phase,
            func,
            structure,
            variables,
            launch,
            machine,
            budget,
            program,
            resources,
            stack,
            summary,
        }
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.machine.phase, self.program.phase) = (phase, phase, phase);
    }

    fn snapshot(&self) -> Snapshot<'_> {
        match self.phase {
            phase if phase < Phase::Structurize => Snapshot::Ir(self.func),
            phase if phase < Phase::Dag => Snapshot::Structured(self.func, &self.structure),
            phase if phase < Phase::Select => Snapshot::Dag(&self.backend.dag),
            phase if phase < Phase::Regalloc => Snapshot::Machine(&self.machine),
            _ => Snapshot::Physical(&self.program, self.target),
        }
    }

    fn verify(&self) -> Result<()> {
        match self.snapshot() {
            Snapshot::Ir(func) | Snapshot::Structured(func, _) => {
                wavesmith_ir::verify_function(self.module, func).map_err(Error::internal)
            }
            Snapshot::Dag(dag) => dag.verify(),
            Snapshot::Machine(func) => mir::verify(func),
            Snapshot::Physical(program, target) => mir::verify_program(program, target),
        }
    }

    fn run(&mut self, &Pass(name, _, reached, ref run): &Pass, observer: &mut Observer) -> Result<()> {
        let mut result = Ok(());
        match run {
            Run::OnJob(run) => result = run(self),
            Run::OnDag(run) => result = run(&mut self.backend.dag),
            Run::OnSsa(run) => result = run(&mut self.machine),
            Run::EditSsa(run) => run(&mut self.machine),
            Run::Expand(run) => result = run(&mut self.program, self.target),
            Run::Finish(run) => run(&mut self.backend.finisher, &mut self.program, self.target),
        }
        blame(name, result)?;
        self.enter(self.phase.max(reached));
        // The observer sees even a faulty result.
        let goes_on = observer(name, &self.snapshot()).is_continue();
        if self.options.verify {
            blame(name, self.verify())?;
        }
        if goes_on { Ok(()) } else { Err(Error::Cancelled) }
    }

    fn prepare(&mut self) -> Result<()> {
        self.stack = prepare::run(self.func, self.target);
        if self.stack.calls_indirectly {
            // Only the structurizer can tell which targets differ by lane, and it changes the graph.
            let mut copy = self.func.clone();
            let structure = structurize::structurize(&mut copy);
            let mut calls: Vec<_> =
                structure.order.iter().flat_map(|&block| &copy[block].insts).copied().collect();
            calls.retain(|&it| {
                matches!(copy[it].op, Op::CallIndirect(_)) && structure.is_divergent(copy.args(it)[0])
            });
            calls.sort_unstable();
            prepare::loop_over_targets(self.func, &calls);
        }
        Ok(())
    }

    fn structurize(&mut self) -> Result<()> {
        self.structure = structurize::structurize(self.func);
        Ok(())
    }

    fn build_dag(&mut self) -> Result<()> {
        self.variables = VariableLayout::new(self.module, self.func, &self.structure.order, self.target)?;
        self.backend.dag.build(
            self.module,
            self.func,
            &self.structure,
            &self.variables,
            self.target,
            self.options,
        )
    }

    fn select(&mut self) -> Result<()> {
        let Backend { dag, tables, spent, .. } = self.backend;
        self.launch = Launch::new(dag, self.func, &self.variables, self.callees);
        self.machine =
            self.launch.machine_function(dag, self.module, self.func, &self.variables, self.options)?;
        if let Some(old) = spent.take() {
            self.machine.inherit(old);
        }
        select::run(self.module, self.callees, dag, &self.launch, tables, &mut self.machine)
    }

    fn schedule(&mut self) -> Result<()> {
        if !self.options.skip_scheduler {
            self.budget = self.backend.scheduler.run(&mut self.machine, Pressure::default());
        }
        Ok(())
    }

    /// Tuples leave gaps that the scheduler can only guess. If they cost a wave, it gets one more try with less room.
    fn allocate(&mut self) -> Result<()> {
        let Backend { allocator, scheduler, .. } = self.backend;
        let (target, budget, verify) = (self.target, self.budget, self.options.verify);
        let waves = |used: &Resources| {
            target
                .waves_for_vgprs(used.total_vgprs(target))
                .min(target.waves_for_sgprs(used.total_sgprs(target)))
        };
        let spare = budget.is_tight.then(|| self.machine.clone());
        let mut best = allocator.run(&mut self.machine, verify)?;
        if let Some(mut func) = spare.filter(|_| waves(&best.resources) < budget.waves) {
            let margin =
                |used: u32, allowed: u32| if used > allowed { 2 * (used - allowed) as i32 + 1 } else { 0 };
            let vectors =
                margin(best.resources.total_vgprs(target), target.max_vgprs_for_waves(budget.waves));
            let scalars = margin(best.resources.sgprs, target.max_sgprs_for_waves(budget.waves));
            scheduler.unhoist(&mut func);
            scheduler.run(&mut func, Pressure { vectors, scalars });
            let second = allocator.run(&mut func, verify)?;
            if waves(&second.resources) > waves(&best.resources) {
                best = second;
            }
        }
        (self.program, self.resources) = (best.program, best.resources);
        (self.summary.clobbers, self.summary.clobbered_agprs) = (best.clobbers, best.clobbered_agprs);
        Ok(())
    }
}

fn blame<T>(pass: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Internal(message) => Error::Internal(format!("in `{pass}`: {message}")),
        other => other,
    })
}

impl Backend {
    /// `func` is left fit only for its memory. `module` has its globals, and the signatures of its callees. The resources are those of `func` alone.
    pub fn compile(
        &mut self,
        module: &Module,
        func: &mut Function,
        target: Target,
        options: &Options,
        callees: &Callees,
        observer: &mut Observer,
    ) -> Result<Output> {
        if func.signature.convention == Convention::Kernel && !target.has_feature(Feature::Hsa) {
            let message = format!("{} has no HSA, so it runs shaders but no kernels", target.name());
            return Err(Error::unsupported(message, SourceLoc::default()));
        }
        let mut job = Job::new(self, module, func, target, options, callees);
        PASSES.iter().try_for_each(|pass| job.run(pass, observer))?;
        let Job { variables, launch, machine, mut program, mut resources, stack, mut summary, .. } = job;
        let mut code = blame("emit", emit::run(&mut program, target))?;
        if launch.inputs.preloaded_dwords != 0
            && let Some(segment) = launch.field(wavesmith_ir::op::SystemValue::KernargPtr)
        {
            blame("emit", crate::finish::preload::run(&mut code, target, segment.reg, launch.preloaded()))?;
        }
        self.spent = Some(machine);
        self.allocator.recycle(program);
        for reference in &mut code.references {
            reference.indirect = !module.defines(match reference.item {
                Item::Function(index) => Symbol::Function(FuncId::new(index)),
                Item::Data(index) | Item::Import(index) => Symbol::Global(GlobalId::new(index)),
            });
        }

        (resources.lds_bytes, resources.uses_dynamic_stack) = (variables.lds_bytes, stack.allocates);
        let (sgprs, lanes) = (resources.total_sgprs(target), abi::workgroup_size(&self.dag));
        let is_kernel = func.signature.convention == Convention::Kernel;
        if is_kernel {
            resources.lds_bytes = resources.lds_bytes.max(target.min_workgroup_lds(lanes));
        }
        summary.uses_scratch = resources.scratch_bytes > 0
            || variables.has_private_access
            || variables.exposes_frame
            || variables.reads_stack_pointer
            || launch.callees_use_scratch;
        let hidden_args = abi::hidden_use(&self.dag);
        let mut all_hidden_args = callees.hidden_args;
        all_hidden_args |= hidden_args;
        Ok(Output {
            summary,
            hidden_args,
            system: launch.inputs.system,
            instructions: code.instructions,
            cost: code.cost,
            waves_per_simd: target.waves_per_simd(
                resources.total_vgprs(target),
                sgprs,
                resources.lds_bytes,
                lanes,
            ),
            locs: code.locs,
            function: wavesmith_elf::Function {
                code: code.words,
                references: code.references,
                mode: abi::mode(func, target),
                kernel: is_kernel
                    .then(|| launch.kernel(&self.dag, func, resources.scratch_bytes > 0, all_hidden_args)),
                callable: None,
                resources,
                name: std::mem::take(&mut func.name),
            },
        })
    }

    /// Runs exactly these passes on machine IR, and prints the result. Passes may be left out between them, as long
    /// as the code verifies in the phase that the next one needs.
    pub fn run_passes(&mut self, code: Code, target: Target, names: &[&str]) -> Result<String> {
        let (module, options) = (Module::default(), Options { verify: true, ..Options::default() });
        let (callees, mut func) = (Callees::default(), Function::new("", Convention::Kernel));
        let mut job = Job::new(self, &module, &mut func, target, &options, &callees);
        match code {
            Code::Ssa(func) => (job.phase, job.machine) = (func.phase, *func),
            Code::Physical(program) => (job.phase, job.program) = (program.phase, *program),
        }
        for name in names {
            let refuse = |why| Error::unsupported(format!("`{name}` {why}"), SourceLoc::default());
            let pass = PASSES.iter().find(|pass| pass.0 == *name && pass.1.start >= Phase::Select);
            let pass = pass.ok_or_else(|| refuse("is not a pass on machine IR".to_owned()))?;
            let Range { start, end } = pass.1;
            if job.phase >= end || (job.phase < Phase::Regalloc && start >= Phase::Regalloc) {
                return Err(refuse(format!("runs between `{start}` and `{end}`, not after `{}`", job.phase)));
            }
            job.enter(job.phase.max(start));
            job.verify().map_err(|error| refuse(format!("needs `{start}` to have run: {error}")))?;
            job.run(pass, &mut |_, _| ControlFlow::Continue(()))?;
        }
        Ok(job.snapshot().to_string())
    }
}
