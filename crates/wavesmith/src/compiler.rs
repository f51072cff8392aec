//! The driver: read, optimise, generate code, write the object.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use wavesmith_codegen::{self as codegen, Backend};
use wavesmith_elf::Container;
use wavesmith_ir::limits::MAX_OBJECT_INSTRUCTIONS;
use wavesmith_ir::{Attributes, Convention, FuncId, Function, Module};
use wavesmith_isa as isa;
use wavesmith_opt::{self as opt, Optimizer, Plan, Policy};

use crate::calls::{self, Surroundings};
use crate::inspect::Observer;
use crate::monitor::Monitor;
use crate::package::{self, Compiled};
use crate::source::Source;
use crate::{Abi, Error, ErrorKind, Input, OptLevel, Options, Output, Target, link};

/// Compiles one input after another, and keeps its working memory between them.
#[derive(Default)]
pub struct Compiler {
    pub(crate) optimizer: Optimizer,
    backend: Backend,
    #[cfg(feature = "spirv")]
    pub(crate) reader: wavesmith_spirv::Memory,
}

impl Compiler {
    /// A compiler that holds no memory yet.
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// Compiles the entry points of `input` into one code object. After an error the compiler can be used again.
    pub fn compile(&mut self, target: &Target, input: Input<'_>, options: &Options) -> Result<Output, Error> {
        let options = &options.unbundled(target)?;
        self.guarded(Monitor::new(options, None), |compiler, monitor| compiler.run(target, input, monitor))
    }

    /// Likewise, and shows `observer` the program after each pass.
    pub fn compile_observed<'a>(
        &mut self,
        target: &Target,
        input: Input<'_>,
        options: &'a Options,
        observer: &'a mut Observer<'a>,
    ) -> Result<Output, Error> {
        let options = &options.unbundled(target)?;
        self.guarded(Monitor::new(options, Some(observer)), |compiler, monitor| {
            compiler.run(target, input, monitor)
        })
    }

    /// A panic is a fault of ours. It must not take the application down with it.
    pub(crate) fn guarded<T>(
        &mut self,
        mut monitor: Monitor<'_>,
        mut work: impl FnMut(&mut Compiler, &mut Monitor<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let attempts = || {
            let may_mend = |result: &Result<T, Error>| {
                result
                    .as_ref()
                    .is_err_and(|error| matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit))
            };
            let mut result = work(self, &mut monitor);
            // Optimisation may remove what the target lacks, or make the code fit.
            if may_mend(&result) && monitor.level == OptLevel::Minimal {
                monitor.level = OptLevel::Full;
                result = work(self, &mut monitor);
            }
            // So may inlining: a call needs registers of its own, and hides its arguments from the callee.
            if may_mend(&result) && monitor.kept_calls {
                monitor.policy = Policy::All;
                let last = work(self, &mut monitor);
                result = if may_mend(&last) { result } else { last };
            }
            result
        };
        catch_unwind(AssertUnwindSafe(attempts)).unwrap_or_else(|panic| {
            *self = Compiler::new();
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let when = match monitor.last_pass {
                "" => "while reading the input".to_owned(),
                pass => format!("in the pass after {pass}"),
            };
            Err(Error::new(ErrorKind::Internal, format!("{} ({when})", text.unwrap_or("panic"))))
        })
    }

    fn run(&mut self, target: &Target, input: Input<'_>, monitor: &mut Monitor<'_>) -> Result<Output, Error> {
        let entry;
        let input = match input {
            Input::Bundle(bytes) => {
                entry = crate::bundle::extract(bytes, Some(target))?;
                Input::detect(&entry.contents)?
            }
            other => other,
        };
        #[cfg(feature = "spirv")]
        if let Input::SpirV(bytes) = input {
            return self.run_spirv(target, bytes, monitor);
        }
        let options = monitor.options;
        let mut result = self.run_module(target, input, monitor);
        match &mut result {
            Ok(output) => output.warnings.iter_mut().for_each(|it| link::find_library(it, input, options)),
            Err(error) => link::find_library(error.diagnostic_mut(), input, options),
        }
        result
    }

    fn run_module(
        &mut self,
        target: &Target,
        input: Input<'_>,
        monitor: &mut Monitor<'_>,
    ) -> Result<Output, Error> {
        let started = Instant::now();
        let (mut source, machine) = Source::load(input, target, monitor.options)?;
        let entries = source.entry_points(monitor.options.entry.as_deref())?;
        let roots: Vec<FuncId> = entries.iter().copied().chain(source.exported_functions()).collect();
        let abi = package::choose_abi(target, roots.iter().map(|&id| &source.module.functions[id]))?;
        package::check_abi(abi, &source.module, &entries)?;

        let mut compiled = if calls::are_needed(&source.module, &roots) {
            self.compile_with_calls(&mut source, roots, machine, monitor)?
        } else {
            self.compile_each(&mut source, &entries, machine, monitor)?
        };
        let container = match abi {
            Abi::Hsa => Container::Hsa,
            Abi::Pal => {
                let entries = compiled.partition_point(|it| it.interface.convention.is_entry());
                Container::Pal(Box::new(package::pipeline::infer(machine, &mut compiled[..entries])))
            }
        };
        let output = package::finish(source, machine, container, compiled, started, monitor.options)?;
        _ = monitor.after("write", None, None);
        Ok(output)
    }

    /// Compiles entry points that use no other function.
    fn compile_each(
        &mut self,
        source: &mut Source<'_>,
        entries: &[FuncId],
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<Vec<Compiled>, Error> {
        let (mut compiled, mut budget) = (Vec::with_capacity(entries.len()), Budget::default());
        for &id in entries {
            let function = &mut source.module.functions[id];
            let mut function = std::mem::replace(function, Function::new("", function.signature.convention));
            monitor.enter(&function.name, compiled.len());
            monitor.after_ir("read", &source.module, &function);
            let entry =
                self.compile_function(source.input, &mut source.module, &mut function, machine, monitor)?;
            budget.spend(entry.code.instructions as usize)?;
            compiled.push(entry);
        }
        Ok(compiled)
    }

    /// Takes an entry point without calls from IR to machine code. `module` has its globals.
    pub(crate) fn compile_function(
        &mut self,
        input: Input<'_>,
        module: &mut Module,
        function: &mut Function,
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<Compiled, Error> {
        let time = self.optimize(input, module, None, function, machine, monitor)?;
        let entry = self.generate(input, module, function, machine, &Surroundings::default(), monitor)?;
        Ok(Compiled { time: entry.time + time, ..entry })
    }

    /// Gives the time that it took.
    pub(crate) fn optimize(
        &mut self,
        input: Input<'_>,
        module: &mut Module,
        plan: Option<&mut Plan>,
        function: &mut Function,
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<Duration, Error> {
        let started = Instant::now();
        monitor.proceed()?;
        function.attributes.wave_size = Some(machine.wave_size().lanes());
        let level = Some(monitor.level).filter(|_| !monitor.options.skip_optimizer);
        let mut observe = |pass: opt::Pass, module: &Module, function: &Function| {
            monitor.after_ir(pass.name(), module, function)
        };
        let optimized = self.optimizer.optimize_planned(module, plan, function, level, &mut observe);
        monitor.proceed()?;
        optimized.map_err(|error| optimizer_error(input, error))?;
        Ok(started.elapsed())
    }

    pub(crate) fn generate(
        &mut self,
        input: Input<'_>,
        module: &Module,
        function: &mut Function,
        machine: isa::Target,
        place: &Surroundings,
        monitor: &mut Monitor<'_>,
    ) -> Result<Compiled, Error> {
        let started = Instant::now();
        let machine = in_mode_of(function.signature.convention, &function.attributes, machine);
        let interface = package::Interface::of(function, input);
        let &Options { max_vgprs, max_sgprs, verify, .. } = monitor.options;
        let skip_scheduler = monitor.level == OptLevel::Minimal;
        let options =
            codegen::Options { max_vgprs, max_sgprs, skip_scheduler, verify, callers: place.callers };
        let mut observe = |pass, snapshot: &codegen::Snapshot<'_>| monitor.after(pass, Some(*snapshot), None);
        let code = self.backend.compile(module, function, machine, &options, &place.callees, &mut observe);
        monitor.proceed()?;
        let code = code.map_err(|mut error| {
            if let (codegen::Error::Unsupported { loc, .. }, Some(inlinings)) =
                (&mut error, &module.inlinings)
            {
                *loc = inlinings.origin(*loc);
            }
            backend_error(input, &interface.name, error)
        })?;
        Ok(Compiled {
            interface,
            #[cfg(feature = "spirv")]
            own: code.function.resources,
            code,
            time: started.elapsed(),
        })
    }
}

/// Holds an object to its limit of instructions.
#[derive(Default)]
pub(crate) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, instructions: usize) -> Result<(), Error> {
        self.0 += instructions;
        if self.0 <= MAX_OBJECT_INSTRUCTIONS {
            return Ok(());
        }
        let message = format!("the entry points exceed the limit of {MAX_OBJECT_INSTRUCTIONS} instructions");
        Err(Error::new(ErrorKind::Limit, message).with_help("compile one entry point at a time"))
    }
}

/// The machine as one entry point sees it. Each has its own descriptor, and so its own choice of CU mode.
pub(crate) fn in_mode_of(
    convention: Convention,
    attributes: &Attributes,
    machine: isa::Target,
) -> isa::Target {
    // LLVM has one convention for geometry shaders with and without NGG.
    let may_be_ngg = matches!(convention, Convention::Primitive | Convention::Geometry);
    let can_hang = may_be_ngg && machine.has_feature(isa::Feature::NggWgpModeBug);
    machine.with_cu_mode(machine.cu_mode() || attributes.cu_mode || can_hang)
}

pub(crate) fn optimizer_error(input: Input<'_>, error: opt::Error) -> Error {
    let kind =
        if matches!(error, opt::Error::TooLarge { .. }) { ErrorKind::Limit } else { ErrorKind::Unsupported };
    Error::new(kind, &error).at_source(input, error.loc())
}

pub(crate) fn limit_error(function: &str, limit: codegen::Limit) -> Error {
    Error::new(ErrorKind::Limit, format!("in `{function}`: {limit}"))
}

pub(crate) fn backend_error(input: Input<'_>, entry: &str, error: codegen::Error) -> Error {
    let (kind, loc) = match error {
        codegen::Error::Unsupported { loc, .. } => (ErrorKind::Unsupported, Some(loc)),
        codegen::Error::Limit(_) => (ErrorKind::Limit, None),
        codegen::Error::Cancelled => (ErrorKind::Cancelled, None),
        codegen::Error::Internal(_) => (ErrorKind::Internal, None),
    };
    Error::new(kind, format!("in `{entry}`: {error}")).at_source(input, loc.unwrap_or_default())
}
