//! Runs the passes. It alone verifies, reports to the observer, and names the pass that failed.

use std::fmt;
use std::ops::ControlFlow;

use wavesmith_elf::{Resources, SystemValues};
use wavesmith_ir::{Convention, Function, Module, SourceLoc};
use wavesmith_isa::Target;

use crate::abi::{self, Launch};
use crate::analysis::variables::VariableLayout;
use crate::dag::Dag;
use crate::finish::{self, Finisher};
use crate::mir::program::Program;
use crate::optimize::{dead_code, pair_lds};
use crate::regalloc::Allocator;
use crate::schedule::{Budget, Pressure, Scheduler};
use crate::structurize::{self, Structure};
use crate::{Error, Options, Result, fix_sgpr_copies, m0, masks, mir, prepare, select, wqm};

type Pass<T> = (&'static str, fn(&mut T) -> Result<()>);

const DAG_PASSES: &[Pass<Dag>] = &[("combine", Dag::combine), ("legalize", Dag::legalize)];

const MACHINE_PASSES: &[Pass<mir::Function>] = &[
    // First, so that folded instructions do not count as users.
    ("machine-dead-code", dead_code::run),
    ("fix-sgpr-copies", fix_sgpr_copies::run),
    ("pair-lds", pair_lds::run),
    // It must see the scalar instructions that have just become vector ones.
    ("wqm", wqm::run),
    ("masks", masks::run),
    ("dead-masks", dead_code::run),
    // After the last removal of dead code, which expects m0 to be set in the block that reads it.
    ("m0", m0::run),
];

/// The passes, in the order that they run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    (["prepare", "structurize", "dag"].into_iter())
        .chain(DAG_PASSES.iter().map(|pass| pass.0))
        .chain(["select"])
        .chain(MACHINE_PASSES.iter().map(|pass| pass.0))
        .chain(["schedule", "regalloc"])
        .chain(finish::pass_names())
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
            Snapshot::Physical(program, target) => program.display(target).fmt(f),
        }
    }
}

/// Is told of each pass that has run. Breaking cancels the compile.
pub type Observer<'a> = dyn FnMut(&'static str, &Snapshot) -> ControlFlow<()> + 'a;

pub struct Output {
    /// Its references name data by `GlobalId`.
    pub function: wavesmith_elf::Function,
    /// The ids that a compute shader's launch must enable.
    pub system: SystemValues,
    pub instructions: u32,
    pub waves_per_simd: u32,
    /// Where each instruction came from.
    pub locs: Vec<SourceLoc>,
}

/// Compiles one function after another, and keeps its memory between them.
#[derive(Default)]
pub struct Backend {
    dag: Dag,
    scheduler: Scheduler,
    allocator: Allocator,
    finisher: Finisher,
}

struct Run<'a, 'b> {
    module: &'a Module,
    verify: bool,
    observer: &'a mut Observer<'b>,
}

impl Run<'_, '_> {
    fn after(&mut self, pass: &'static str, snapshot: Snapshot) -> Result<()> {
        let checked = match snapshot {
            _ if !self.verify => Ok(()),
            Snapshot::Ir(func) | Snapshot::Structured(func, _) => {
                wavesmith_ir::verify_function(self.module, func).map_err(Error::internal)
            }
            Snapshot::Dag(dag) => dag.verify(),
            Snapshot::Machine(func) => mir::verify(func, !matches!(pass, "select" | "machine-dead-code")),
            Snapshot::Physical(..) => Ok(()),
        };
        let goes_on = (self.observer)(pass, &snapshot).is_continue();
        blame(pass, checked)?;
        if goes_on { Ok(()) } else { Err(Error::Cancelled) }
    }
}

fn blame<T>(pass: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Internal(message) => Error::Internal(format!("in `{pass}`: {message}")),
        other => other,
    })
}

/// Tuples leave gaps that the scheduler can only guess. If they cost a wave, it gets one more try with less room.
fn allocate(
    allocator: &mut Allocator,
    scheduler: &mut Scheduler,
    mut func: mir::Function,
    budget: Budget,
    verify: bool,
) -> Result<(Program, Resources)> {
    let spare = budget.is_tight.then(|| func.clone());
    let first = allocator.run(&mut func, verify)?;
    let target = func.target;
    let waves = |(_, used): &(Program, Resources)| {
        target.waves_for_vgprs(used.vgprs).min(target.waves_for_sgprs(used.total_sgprs(target)))
    };
    let Some(mut func) = spare.filter(|_| waves(&first) < budget.waves) else { return Ok(first) };
    let margin = |used: u32, allowed: u32| if used > allowed { 2 * (used - allowed) as i32 + 1 } else { 0 };
    let vectors = margin(first.1.vgprs, target.max_vgprs_for_waves(budget.waves));
    let scalars = margin(first.1.sgprs, target.max_sgprs_for_waves(budget.waves));
    scheduler.unhoist(&mut func);
    scheduler.run(&mut func, Pressure { vectors, scalars });
    let second = allocator.run(&mut func, verify)?;
    Ok(if waves(&second) > waves(&first) { second } else { first })
}

impl Backend {
    /// `func` is an entry point without calls, and `module` has its globals.
    pub fn compile(
        &mut self,
        module: &Module,
        mut func: Function,
        target: Target,
        options: &Options,
        observer: &mut Observer,
    ) -> Result<Output> {
        let (mut run, dag) = (Run { module, verify: options.verify, observer }, &mut self.dag);
        prepare::run(&mut func, target);
        run.after("prepare", Snapshot::Ir(&func))?;
        let structure = structurize::structurize(&mut func);
        run.after("structurize", Snapshot::Structured(&func, &structure))?;

        let layout = VariableLayout::new(module, &func, &structure.order, target)?;
        dag.build(&func, &structure, &layout, target)?;
        run.after("dag", Snapshot::Dag(dag))?;
        for &(name, pass) in DAG_PASSES {
            blame(name, pass(dag))?;
            run.after(name, Snapshot::Dag(dag))?;
        }

        let launch = Launch::new(dag, &func, &layout);
        let mut machine = launch.machine_function(dag, &func, &layout, options)?;
        blame("select", select::run(dag, &launch, &mut machine))?;
        run.after("select", Snapshot::Machine(&machine))?;
        for &(name, pass) in MACHINE_PASSES {
            blame(name, pass(&mut machine))?;
            run.after(name, Snapshot::Machine(&machine))?;
        }
        let budget = match options.skip_scheduler {
            true => Budget::default(),
            false => self.scheduler.run(&mut machine, Pressure::default()),
        };
        run.after("schedule", Snapshot::Machine(&machine))?;

        let allocated = allocate(&mut self.allocator, &mut self.scheduler, machine, budget, options.verify);
        let (program, mut resources) = blame("regalloc", allocated)?;
        run.after("regalloc", Snapshot::Physical(&program, target))?;
        let after_pass = &mut |name, program: &Program| run.after(name, Snapshot::Physical(program, target));
        let code = blame("finish", self.finisher.run(program, target, after_pass))?;

        resources.lds_bytes = layout.lds_bytes;
        let lanes = abi::workgroup_size(dag);
        let is_kernel = func.signature.convention == Convention::Kernel;
        Ok(Output {
            system: launch.system_values(),
            instructions: code.instructions,
            waves_per_simd: target.waves_per_simd(
                resources.vgprs,
                resources.total_sgprs(target),
                layout.lds_bytes,
                lanes,
            ),
            locs: code.locs,
            function: wavesmith_elf::Function {
                code: code.words,
                references: code.references,
                mode: abi::mode(&func, target),
                kernel: is_kernel.then(|| launch.kernel(dag, &func, resources.scratch_bytes > 0)),
                resources,
                name: func.name,
            },
        })
    }

    /// Runs one pass on machine IR, and verifies the result.
    pub fn run_machine_pass(&mut self, name: &str, func: &mut mir::Function) -> Result<()> {
        if name == "schedule" {
            self.scheduler.run(func, Pressure::default());
            return blame(name, mir::verify(func, false));
        }
        let unknown =
            || Error::unsupported(format!("`{name}` is not a pass on machine IR"), SourceLoc::default());
        let (_, pass) = MACHINE_PASSES.iter().find(|pass| pass.0 == name).ok_or_else(unknown)?;
        blame(name, pass(func).and_then(|()| mir::verify(func, name == "fix-sgpr-copies")))
    }
}
