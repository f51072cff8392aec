//! Internal to Wavesmith: target-neutral optimisation. No stability is promised.
//!
//! Every pass takes a valid function and leaves one, with no aliases. None changes which lanes run a convergent
//! operation together, and none gives up precision that flags did not allow.

mod inline;

use wavesmith_ir::{Function, Module, SourceLoc, limits, named_enum};

named_enum! {
    /// A step that can be run alone.
    pub enum Pass {
        Inline = "inline",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("recursion is not supported: `{function}` calls itself, directly or not")]
    Recursion { function: String, loc: SourceLoc },
    #[error("`{function}` exceeds the limit of {} instructions after inlining", limits::MAX_INSTRUCTIONS)]
    TooLarge { function: String, loc: SourceLoc },
}

impl Error {
    pub fn loc(&self) -> SourceLoc {
        match *self {
            Error::Recursion { loc, .. } | Error::TooLarge { loc, .. } => loc,
        }
    }
}

/// What passes may know about the code that will be generated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Folds `SystemValue::WaveSize`.
    pub wave_size: Option<u32>,
    /// The input has not been through an optimiser, so loops and small branches are worth restructuring.
    pub restructure: bool,
}

/// Owns the memory that passes reuse from one function to the next.
#[derive(Default)]
pub struct Optimizer {
    inliner: inline::Inliner,
}

impl Optimizer {
    /// Leaves `func` optimised and free of calls. `module` gives its callees and globals, and need not hold it.
    /// `observe` sees the function after each pass that ran.
    pub fn optimize(
        &mut self,
        module: &Module,
        func: &mut Function,
        options: Options,
        observe: &mut dyn FnMut(Pass, &Function),
    ) -> Result<(), Error> {
        self.run_pass(Pass::Inline, module, func, options)?;
        observe(Pass::Inline, func);
        Ok(())
    }

    /// Runs one pass, and tells whether it changed anything.
    pub fn run_pass(
        &mut self,
        pass: Pass,
        module: &Module,
        func: &mut Function,
        _options: Options,
    ) -> Result<bool, Error> {
        match pass {
            Pass::Inline => self.inliner.run(module, func),
        }
    }
}
