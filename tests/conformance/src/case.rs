//! The result of one case on one processor.

use std::panic::{AssertUnwindSafe, catch_unwind};

use wavesmith_isa::{Target, WaveSize};

/// How a case ended, from the best to the worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    /// Wavesmith refuses it by name. It counts as skipped, and must be among the known failures.
    Unsupported(String),
    /// A wrong result, a broken rule or an internal error. It must be among the known failures.
    Failed(String),
}

impl Outcome {
    /// Runs a check, and takes an error or a panic for a failure.
    pub fn of(check: impl FnOnce() -> anyhow::Result<Outcome>) -> Outcome {
        Outcome::attempt(|| check().map(Ok)).unwrap_or_else(|failure| failure)
    }

    /// Likewise for a step that gives a value, or the outcome that ends the case early.
    pub fn attempt<T>(step: impl FnOnce() -> anyhow::Result<Result<T, Outcome>>) -> Result<T, Outcome> {
        match catch_unwind(AssertUnwindSafe(step)) {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => Err(Outcome::Failed(format!("{error:#}"))),
            Err(panic) => {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                Err(Outcome::Failed(format!("panic: {}", message.unwrap_or("no message"))))
            }
        }
    }

    /// The worst outcome of a check over the processor's wave sizes.
    pub fn in_each_wave_size(
        processor: Target,
        mut check: impl FnMut(Target) -> anyhow::Result<Outcome>,
    ) -> Outcome {
        let outcomes = wave_sizes(processor).map(|target| match Outcome::of(|| check(target)) {
            Outcome::Failed(reason) => {
                Outcome::Failed(format!("wave{}: {reason}", target.wave_size().lanes()))
            }
            outcome => outcome,
        });
        outcomes.max().unwrap_or(Outcome::Passed)
    }

    /// Why the case did not pass.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Outcome::Passed => None,
            Outcome::Unsupported(reason) | Outcome::Failed(reason) => Some(reason),
        }
    }
}

/// The processor in each wave size that it has.
pub fn wave_sizes(processor: Target) -> impl Iterator<Item = Target> {
    [WaveSize::Wave32, WaveSize::Wave64]
        .into_iter()
        .filter_map(move |size| processor.with_wave_size(size).ok())
}

/// What a pass shows. Each has a total of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Our code ran and gave the right results.
    Executed,
    /// Our code was made, and other tools read or compared it.
    Compiled,
    /// The emulator or the instruction tables agree with other projects' code.
    Judges,
    /// The scripts and their runner agree with another project's driver.
    Scripts,
}

/// One case on one processor.
#[derive(Clone, Debug)]
pub struct Case {
    /// Unique in its set, and the same on every processor.
    pub name: String,
    pub target: Target,
    /// What it ran on, if that was not the processor.
    pub device: Option<&'static str>,
    /// The part of the set whose share of passes it counts towards, if the set has parts.
    pub part: Option<String>,
    /// Nothing ran, although its set's other cases do.
    pub compiled_only: bool,
    /// The processor runs no such programs, so the refusal needs no entry among the known failures.
    pub is_foreign: bool,
    pub outcome: Outcome,
}

impl Case {
    /// A case of a set without parts.
    pub fn new(name: impl Into<String>, target: Target, outcome: Outcome) -> Self {
        Self {
            name: name.into(),
            target,
            device: None,
            part: None,
            compiled_only: false,
            is_foreign: false,
            outcome,
        }
    }

    pub fn device_name(&self) -> &'static str {
        self.device.unwrap_or(self.target.name())
    }
}
