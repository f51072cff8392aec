//! Compiles with Wavesmith, and has LLVM's tools judge the result.

use std::cell::RefCell;

use anyhow::Result;
use wavesmith::{Compiler, ErrorKind, Input, Options, Output};
use wavesmith_isa::Target;

use crate::case::Outcome;
use crate::context::Context;
use crate::encoding;

thread_local! {
    /// One compiler serves many cases, as it does in a driver, so that stale state shows.
    static COMPILER: RefCell<Compiler> = RefCell::default();
}

/// The default options, with the compiler's own checks on.
pub fn options() -> Options {
    let mut options = Options::default();
    options.verify = true;
    options
}

/// Gives the output if it passes the encoding checks, or the refusal as an outcome. An internal
/// error is an error. `file` names what `--keep` saves. It needs [`encoding::TOOLS`].
pub fn compile(
    context: &Context,
    file: &str,
    input: Input<'_>,
    target: Target,
    options: &Options,
) -> Result<Result<Output, Outcome>> {
    let output = match COMPILER.with_borrow_mut(|compiler| compiler.compile(&target.into(), input, options)) {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::Internal => {
            return Err(anyhow::Error::new(error).context("internal error"));
        }
        Err(error) => return Ok(Err(Outcome::Unsupported(error.to_string()))),
    };
    let assembly = output.assembly()?;
    context.keep(file, target, "co", output.elf())?;
    context.keep(file, target, "s", assembly.as_bytes())?;
    encoding::check(&context.tools, output.elf(), &assembly, target)?;
    Ok(Ok(output))
}
