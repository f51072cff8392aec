//! Runs one case and judges it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavesmith::{Compiler, Input, Output, Statistics};
use wavesmith_emulator::WaveResult;
use wavesmith_ir::{Function, Module, verify_function, verify_module};
use wavesmith_isa::ExportTarget;
use wavesmith_opt::{Optimizer, Pass};
use wavesmith_test_support::assemble;

use crate::emulate::World;
use crate::reference::{Actual, Reference};
use crate::{Case, Format, Optimization};

/// VGPRs and SGPRs.
pub(crate) const TIGHT_LIMITS: (u32, u32) = (24, 32);

/// The calling convention has fixed uses for some beyond the smaller limits. AGPRs that are set aside come on top.
fn tight_limits(case: &Case) -> Option<(u32, u32)> {
    let (vgprs, sgprs) = case.setup.tight.then(|| if case.may_call() { (40, 52) } else { TIGHT_LIMITS })?;
    Some((vgprs + case.module.functions[case.entry()].attributes.min_agprs.unwrap_or(0), sgprs))
}

/// What is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Subject {
    /// The code object, on the emulator.
    #[default]
    Compiler,
    /// The IR after each pass of the optimiser, on the interpreter. Without optimisation, each pass runs once,
    /// in a random order.
    Optimizer,
    /// Whole graphics pipelines, on the emulator, against a model of their stages.
    Pipelines,
}

/// A fault of the compiler, or of the tools that judge it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The message without its numbers: failures of one kind probably have one cause.
    pub kind: String,
    pub message: String,
}

impl Failure {
    pub(crate) fn new(stage: &str, error: impl fmt::Display) -> Failure {
        let message = format!("{stage}: {error}");
        let first_line = message.lines().next().unwrap_or_default();
        // Code that the message quotes differs from one program to the next, apart from its first word.
        let parts = first_line.split('`').enumerate();
        let words = parts.flat_map(|(index, part)| {
            part.split_whitespace().take(if index % 2 == 1 { 1 } else { usize::MAX })
        });
        let kept = words.filter(|word| word.contains('_') || !word.contains(|c: char| c.is_ascii_digit()));
        Failure { kind: kept.collect::<Vec<_>>().join(" "), message }
    }

    pub(crate) fn mismatch(message: String) -> Failure {
        Failure { kind: "wrong result".into(), message: format!("wrong result: {message}") }
    }

    fn within(self, pass: &str) -> Failure {
        Failure { kind: format!("{pass}: {}", self.kind), message: format!("{pass}: {}", self.message) }
    }
}

/// What a program was compiled from and to.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The assembly, if the compiler got SPIR-V.
    pub spirv: Option<String>,
    pub statistics: Statistics,
    /// Some function has code of its own.
    pub has_functions: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Passed(Option<Compiled>),
    /// The program has no defined result, so it shows nothing.
    Undefined(String),
    Failed(Failure),
}

/// Checks one case after another with the same compiler, as an application would use it.
#[derive(Default)]
pub struct Checker {
    subject: Subject,
    pub(crate) compiler: Compiler,
    optimizer: Optimizer,
}

impl Checker {
    pub fn new(subject: Subject) -> Checker {
        Checker { subject, ..Checker::default() }
    }

    pub fn check(&mut self, case: &Case) -> Outcome {
        if let Err(error) = verify_module(&case.module) {
            return Outcome::Failed(Failure::new("invalid program", error));
        }
        let mut world = World::new(&case.setup);
        let reference = match Reference::run(case, &case.module, &world) {
            Ok(reference) => reference,
            Err(error) => return Outcome::Undefined(error.to_string()),
        };
        self.guarded(|checker| match checker.subject {
            Subject::Optimizer => checker.check_optimizer(case, &world, &reference).map(|()| None),
            Subject::Compiler | Subject::Pipelines => {
                checker.check_compiler(case, &mut world, &reference).map(Some)
            }
        })
    }

    /// Makes a failure of a panic.
    pub(crate) fn guarded(
        &mut self,
        check: impl FnOnce(&mut Self) -> Result<Option<Compiled>, Failure>,
    ) -> Outcome {
        let checked = catch_unwind(AssertUnwindSafe(|| check(self))).unwrap_or_else(|panic| {
            *self = Checker::new(self.subject);
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Failure::new("panic", text.unwrap_or_default()))
        });
        checked.map_or_else(Outcome::Failed, Outcome::Passed)
    }

    /// Compiles with all verifiers on.
    pub fn compile(&mut self, case: &Case) -> Result<Output, Failure> {
        self.compile_from(case, spirv(case)?.as_deref())
    }

    fn compile_from(&mut self, case: &Case, spirv: Option<&str>) -> Result<Output, Failure> {
        let setup = &case.setup;
        let mut options = wavesmith::Options::default();
        options.verify = true;
        (options.max_vgprs, options.max_sgprs) = tight_limits(case).unzip();
        options.skip_optimizer = setup.optimization == Optimization::None;
        options.opt_level = setup.optimization.level();
        let binary = spirv
            .map(assemble)
            .transpose()
            .map_err(|error| Failure::new("assembler", format!("{error:#}")))?;
        let module = case.compiled_module();
        let input = binary.as_deref().map_or(Input::Module(&module), Input::SpirV);
        self.compiler
            .compile(&setup.target.into(), input, &options)
            .map_err(|error| Failure::new("compiler", error))
    }

    fn check_compiler(
        &mut self,
        case: &Case,
        world: &mut World,
        reference: &Reference,
    ) -> Result<Compiled, Failure> {
        let spirv = spirv(case)?;
        let output = self.compile_from(case, spirv.as_deref())?;
        let statistics = output.entry_points()[0].statistics;
        let least_sgprs = case.setup.target.fixed_sgprs().unwrap_or(0);
        let used = case.setup.target.vector_registers(statistics.vgprs, statistics.agprs);
        if tight_limits(case)
            .is_some_and(|(vgprs, sgprs)| used > vgprs || statistics.sgprs > sgprs.max(least_sgprs))
        {
            return Err(Failure::new("limits", format!("{used} VGPRs and {} SGPRs", statistics.sgprs)));
        }
        let wave = world.run(case, &output).map_err(|error| Failure::new("emulator", error))?;
        let outputs = reference
            .outputs()
            .map(|(address, size)| world.device.memory.read(address, size).unwrap_or_default().to_vec());
        let pixels = wave.as_ref().map_or(Ok(Vec::new()), exported_pixels)?;
        reference.compare(&Actual { outputs, pixels })?;
        Ok(Compiled { spirv, statistics, has_functions: !output.functions().is_empty() })
    }

    fn check_optimizer(&mut self, case: &Case, world: &World, reference: &Reference) -> Result<(), Failure> {
        let mut function = case.module.functions[case.entry()].clone();
        function.attributes.wave_size = Some(case.setup.lanes());
        let (mut module, mut grown) = (case.module.clone(), case.module.clone());
        let mut check = |grown: &Module, function: &Function| {
            verify_function(grown, function).map_err(|error| Failure::new("invalid", error))?;
            module.globals.clone_from(&grown.globals);
            module.functions[case.entry()] = function.clone();
            let after =
                Reference::run(case, &module, world).map_err(|error| Failure::new("undefined", error))?;
            reference.compare(&after.representative())
        };
        if case.setup.optimization == Optimization::None {
            let mut passes = Pass::ALL.to_vec();
            fastrand::Rng::with_seed(case.setup.data.into()).shuffle(&mut passes[1..]);
            return passes.into_iter().try_for_each(|pass| {
                let ran = self.optimizer.run_pass(pass, &mut grown, &mut function);
                ran.map_err(|error| Failure::new("optimiser", error))?;
                check(&grown, &function).map_err(|failure| failure.within(pass.name()))
            });
        }
        let mut verdict = Ok(());
        let optimized = self.optimizer.optimize(
            &mut grown,
            &mut function,
            case.setup.optimization.level(),
            &mut |pass, grown, function| {
                if verdict.is_ok() {
                    verdict = check(grown, function).map_err(|failure| failure.within(pass.name()));
                }
            },
        );
        verdict.and(optimized.map_err(|error| Failure::new("optimiser", error)))
    }
}

fn spirv(case: &Case) -> Result<Option<String>, Failure> {
    let text = (case.setup.format == Format::Spirv).then(|| case.spirv());
    text.transpose().map_err(|error| Failure::new("not SPIR-V", error))
}

/// A wave must end with exactly one export that is `done`, whose lanes are the pixels that survive.
fn exported_pixels(wave: &WaveResult) -> Result<Vec<(usize, [u32; 4])>, Failure> {
    let ([export], true) = (&wave.exports[..], wave.exports.iter().all(|export| export.done)) else {
        return Err(Failure::new("exports", "the wave did not end with one final export"));
    };
    let is_color = export.target == ExportTarget::Mrt(0);
    let lanes = (0..64).filter(|lane| is_color && export.lanes >> lane & 1 != 0);
    Ok(lanes
        .map(|lane| {
            (lane, export.data.each_ref().map(|channel| channel.as_ref().map_or(0, |words| words[lane].bits)))
        })
        .collect())
}
