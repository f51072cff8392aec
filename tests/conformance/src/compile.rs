//! Compiles with Wavesmith, and has LLVM's tools judge the result.

use std::cell::RefCell;

use anyhow::Result;
use wavesmith::vulkan::Shader;
use wavesmith::{Abi, Compiler, ErrorKind, Input, Options, Output};
use wavesmith_isa::Target;

use crate::case::Outcome;
use crate::context::Context;
use crate::encoding;
use crate::reproduce::Dumps;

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
    compile_for(context, file, input, (target, None), options)
}

/// Likewise, for an ABI that the input may not imply.
pub fn compile_for(
    context: &Context,
    file: &str,
    input: Input<'_>,
    (target, abi): (Target, Option<Abi>),
    options: &Options,
) -> Result<Result<Output, Outcome>> {
    let (mut dumps, public) = (Dumps::new(options), wavesmith::Target::from(target));
    let result = COMPILER.with_borrow_mut(|compiler| {
        compiler.compile_observed(
            &abi.map_or(public, |abi| public.with_abi(abi)),
            input,
            options,
            &mut |step| dumps.observe(step),
        )
    });
    let output = accept(context, file, target, result, matches!(input, Input::SpirV(_)).then_some(dumps))?;
    if let Ok(output) = &output {
        encoding::check(&context.tools, output.elf(), &output.assembly()?, output.target().into())?;
    }
    Ok(output)
}

/// Likewise for the shaders of a pipeline, but without the encoding checks.
pub fn link(
    context: &Context,
    file: &str,
    shaders: &[Shader<'_>],
    target: Target,
    options: &Options,
) -> Result<Result<Output, Outcome>> {
    let mut dumps = Dumps::new(options);
    let result = COMPILER.with_borrow_mut(|compiler| {
        compiler.link_observed(&target.into(), shaders, options, &mut |step| dumps.observe(step))
    });
    accept(context, file, target, result, Some(dumps))
}

fn accept(
    context: &Context,
    file: &str,
    target: Target,
    result: Result<Output, wavesmith::Error>,
    dumps: Option<Dumps>,
) -> Result<Result<Output, Outcome>> {
    let output = match result {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::Internal => {
            return Err(anyhow::Error::new(error).context("internal error"));
        }
        // Only the first line is listed. The place, which moves with the tool that made the input, follows.
        Err(error) => {
            return Ok(Err(Outcome::Unsupported(format!("{}\n    {error}", error.diagnostic().message))));
        }
    };
    if context.keep.is_some() {
        context.keep(file, target, "co", output.elf())?;
        context.keep(file, target, "s", output.assembly()?.as_bytes())?;
    }
    if let Some(dumps) = dumps {
        COMPILER.with_borrow_mut(|compiler| dumps.check(compiler, &target.into(), &output))?;
    }
    Ok(Ok(output))
}
