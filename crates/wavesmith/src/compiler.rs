//! The driver: read, optimise, generate code, write the object.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use wavesmith_codegen::{self as codegen, Backend};
use wavesmith_elf::Container;
use wavesmith_ir::limits::MAX_OBJECT_INSTRUCTIONS;
use wavesmith_ir::{Attributes, Convention, Function, Module};
use wavesmith_isa as isa;
use wavesmith_opt::{self as opt, Optimizer};

use crate::inspect::Observer;
use crate::monitor::Monitor;
use crate::package::{self, Compiled};
use crate::source::{Source, locate};
use crate::{Abi, Error, ErrorKind, Input, OptLevel, Options, Output, Target};

/// Compiles one input after another, and keeps its working memory between them.
#[derive(Default)]
pub struct Compiler {
    optimizer: Optimizer,
    backend: Backend,
}

impl Compiler {
    /// A compiler that holds no memory yet.
    pub fn new() -> Compiler {
        Compiler::default()
    }

    /// Compiles the entry points of `input` into one code object. After an error the compiler can be used again.
    pub fn compile(&mut self, target: &Target, input: Input<'_>, options: &Options) -> Result<Output, Error> {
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
        let attempts = || match work(self, &mut monitor) {
            // Optimisation may remove what the target lacks, or make the code fit.
            Err(error)
                if monitor.level == OptLevel::Minimal
                    && matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit) =>
            {
                monitor.level = OptLevel::Full;
                work(self, &mut monitor)
            }
            result => result,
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
        let started = Instant::now();
        let (mut source, machine) = Source::load(input, target, monitor.options)?;
        let entries = source.entry_points(monitor.options.entry.as_deref())?;
        let abi = package::choose_abi(target, entries.iter().map(|&id| &source.module.functions[id]))?;
        package::check_abi(abi, &source.module, &entries)?;

        let calls_entry_points = source.calls_entry_points();
        let (mut compiled, mut instructions) = (Vec::with_capacity(entries.len()), 0);
        for id in entries {
            let function = source.take(id, calls_entry_points);
            monitor.enter(&function.name);
            monitor.after_ir("read", &source.module, &function);
            let mut entry = self.compile_function(input, &source.module, function, machine, monitor)?;
            entry.interface.id = Some(id);
            instructions += entry.code.instructions as usize;
            if instructions > MAX_OBJECT_INSTRUCTIONS {
                let message =
                    format!("the entry points exceed the limit of {MAX_OBJECT_INSTRUCTIONS} instructions");
                return Err(
                    Error::new(ErrorKind::Limit, message).with_help("compile one entry point at a time")
                );
            }
            compiled.push(entry);
        }

        let container = match abi {
            Abi::Hsa => Container::Hsa,
            Abi::Pal => Container::Pal(Box::new(package::pipeline::infer(machine, &mut compiled))),
        };
        let output = package::finish(source, machine, container, compiled, started, monitor.options)?;
        _ = monitor.after("write", None, None);
        Ok(output)
    }

    /// Takes one entry point from IR to machine code. `module` has its callees and globals.
    pub(crate) fn compile_function(
        &mut self,
        input: Input<'_>,
        module: &Module,
        mut function: Function,
        machine: isa::Target,
        monitor: &mut Monitor<'_>,
    ) -> Result<Compiled, Error> {
        let started = Instant::now();
        monitor.proceed()?;
        let machine = in_mode_of(function.signature.convention, &function.attributes, machine);
        function.attributes.wave_size = Some(machine.wave_size().lanes());
        let optimized = if monitor.options.skip_optimizer {
            self.optimizer.run_pass(opt::Pass::Inline, module, &mut function).map(drop)
        } else {
            let level = monitor.level;
            let mut observe =
                |pass: opt::Pass, function: &Function| monitor.after_ir(pass.name(), module, function);
            self.optimizer.optimize(module, &mut function, level, &mut observe)
        };
        monitor.proceed()?;
        optimized.map_err(|error| optimizer_error(input, error))?;

        let interface = package::Interface::of(&function);
        let &Options { max_vgprs, max_sgprs, verify, .. } = monitor.options;
        let skip_scheduler = monitor.level == OptLevel::Minimal;
        let options = codegen::Options { max_vgprs, max_sgprs, skip_scheduler, verify };
        let mut observe = |pass, snapshot: &codegen::Snapshot<'_>| monitor.after(pass, Some(*snapshot), None);
        let code = self.backend.compile(module, function, machine, &options, &mut observe);
        monitor.proceed()?;
        let code = code.map_err(|error| backend_error(input, &interface.name, error))?;
        Ok(Compiled { interface, code, time: started.elapsed() })
    }
}

/// The machine as one entry point sees it. Each has its own descriptor, and so its own choice of CU mode.
pub(crate) fn in_mode_of(
    convention: Convention,
    attributes: &Attributes,
    machine: isa::Target,
) -> isa::Target {
    let can_hang = convention == Convention::Primitive && machine.has_feature(isa::Feature::NggWgpModeBug);
    machine.with_cu_mode(machine.cu_mode() || attributes.cu_mode || can_hang)
}

pub(crate) fn optimizer_error(input: Input<'_>, error: opt::Error) -> Error {
    let kind =
        if matches!(error, opt::Error::TooLarge { .. }) { ErrorKind::Limit } else { ErrorKind::Unsupported };
    Error::new(kind, &error).at(locate(input, error.loc()))
}

pub(crate) fn backend_error(input: Input<'_>, entry: &str, error: codegen::Error) -> Error {
    let (kind, location) = match error {
        codegen::Error::Unsupported { loc, .. } => (ErrorKind::Unsupported, locate(input, loc)),
        codegen::Error::Limit(_) => (ErrorKind::Limit, None),
        codegen::Error::Cancelled => (ErrorKind::Cancelled, None),
        codegen::Error::Internal(_) => (ErrorKind::Internal, None),
    };
    Error::new(kind, format!("in `{entry}`: {error}")).at(location)
}
