//! What happens between passes: cancelling, verifying, timing and showing.

use std::ops::ControlFlow;
use std::time::Instant;

use wavesmith_codegen::Snapshot;
use wavesmith_ir::{Function, Inlinings, Module};
use wavesmith_opt::Policy;

use crate::inspect::{Observer, Step};
use crate::{Error, ErrorKind, OptLevel, Options};

pub(crate) struct Monitor<'a> {
    pub options: &'a Options,
    /// That of the options, unless the input has turned out to need more.
    pub level: OptLevel,
    /// Likewise.
    pub policy: Policy,
    /// A call has stayed that could have been inlined.
    pub kept_calls: bool,
    observer: Option<&'a mut Observer<'a>>,
    /// The function that is being compiled, and its place in the object. They are kept only for an observer.
    entry: String,
    index: usize,
    /// Those of the module, for the forms that have none.
    inlinings: Option<Inlinings>,
    pass_started: Instant,
    /// The last pass that ended, for the message about a panic.
    pub last_pass: &'static str,
    /// Why the compile must stop, once that is so.
    stop: Option<Error>,
}

impl<'a> Monitor<'a> {
    pub fn new(options: &'a Options, observer: Option<&'a mut Observer<'a>>) -> Self {
        Self {
            options,
            level: options.opt_level,
            policy: Policy::ByCost,
            kept_calls: false,
            observer,
            entry: String::new(),
            index: 0,
            inlinings: None,
            pass_started: Instant::now(),
            last_pass: "",
            stop: None,
        }
    }

    pub fn enter(&mut self, entry: &str, index: usize) {
        self.index = index;
        if self.observer.is_some() {
            entry.clone_into(&mut self.entry);
        }
    }

    /// Call this when a pass has ended. `snapshot` is what it left, if there is anything to show,
    /// and `module` has the globals of IR.
    pub fn after(
        &mut self,
        pass: &'static str,
        snapshot: Option<Snapshot<'_>>,
        module: Option<&Module>,
    ) -> ControlFlow<()> {
        self.last_pass = pass;
        let mut stopped = self.options.cancel.as_ref().is_some_and(|cancel| cancel.is_cancelled());
        if let Some(observer) = self.observer.as_mut().filter(|_| self.stop.is_none()) {
            let (entry, index, time) = (&self.entry, self.index, self.pass_started.elapsed());
            if let Some(module) = module {
                self.inlinings.clone_from(&module.inlinings);
            }
            let step =
                Step { entry, index, pass, time, snapshot, module, inlinings: self.inlinings.as_ref() };
            stopped |= observer(&step).is_break();
            self.pass_started = Instant::now();
        }
        if stopped {
            self.stop.get_or_insert_with(|| Error::new(ErrorKind::Cancelled, "the compile was cancelled"));
        }
        if self.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Likewise for a pass over the IR, which is verified here. [`Self::proceed`] tells the result.
    pub fn after_ir(&mut self, pass: &'static str, module: &Module, function: &Function) {
        _ = self.after(pass, Some(Snapshot::Ir(function)), Some(module));
        self.verify(pass, module, function);
    }

    /// Likewise for a function that is simplified before it is inlined. An observer learns only the time.
    pub fn after_callee(&mut self, pass: &'static str, module: &Module, function: &Function) {
        self.enter(&function.name, 0);
        _ = self.after(pass, None, None);
        self.verify(pass, module, function);
    }

    pub fn verify(&mut self, pass: &'static str, module: &Module, function: &Function) {
        if self.options.verify
            && let Err(fault) = wavesmith_ir::verify_function(module, function)
        {
            self.stop
                .get_or_insert_with(|| Error::new(ErrorKind::Internal, format!("after {pass}, {fault}")));
        }
    }

    /// Fails if the compile must stop.
    pub fn proceed(&self) -> Result<(), Error> {
        self.stop.clone().map_or(Ok(()), Err)
    }
}
