//! piglit's OpenCL programs, which state their own results. Run from llc's objects they prove the
//! emulator; run from ours they prove the compiler.

mod header;

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use wavesmith::{Input, Library, Output};
use wavesmith_emulator::{Error, Fault, Options, Space};
use wavesmith_isa::Target;

use self::header::Test;
use super::emulator::without_waits;
use crate::case::{Case, Outcome, wave_sizes};
use crate::context::{CASE_SEPARATOR, Context};
use crate::manifest::Row;
use crate::{compile, encoding};

pub const FOLDER: &str = "piglit-cl";

/// Drivers hand out whole pages.
const PAGE_BYTES: usize = 4096;

/// One test, with the object to run it on.
struct Trial<'a> {
    context: &'a Context,
    row: &'a Row,
    target: Target,
    test: &'a Test,
    object: &'a [u8],
    options: Options,
}

/// A code object, or why there is none.
type Built = Result<Vec<u8>, Outcome>;

type FrontEnd = fn(&Context, &Row, Target) -> Result<Vec<u8>>;

pub fn run(context: &Context) -> Result<Vec<Case>> {
    run_ours(context, to_ir, &[])
}

/// From bitcode that clang has not linked. All cases and threads share the device libraries.
pub fn run_unlinked(context: &Context) -> Result<Vec<Case>> {
    run_ours(context, to_bitcode, &[Library::device_libraries(context.tools.device_libraries()?)?])
}

fn run_ours(context: &Context, front_end: FrontEnd, libraries: &[Library]) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    run_set(context, gives_expected_values, Options::default(), |row, kernel, target| {
        let (ir, mut options) = (front_end(context, row, target)?, compile::options());
        (options.entry, options.libraries) = (kernel.map(String::from), libraries.to_vec());
        Ok(compile::compile(context, row.file(), Input::LlvmIr(&ir), target, &options)?.map(Output::into_elf))
    })
}

pub fn run_with_llc(context: &Context) -> Result<Vec<Case>> {
    run_llc_objects(context, gives_expected_values)
}

/// Shows that the emulator would notice if the waits were missing.
pub fn run_without_waits(context: &Context) -> Result<Vec<Case>> {
    run_llc_objects(context, misses_its_waits)
}

fn run_llc_objects(context: &Context, judge: fn(&Trial) -> Result<Outcome>) -> Result<Vec<Case>> {
    context.tools.require(&["llc-22", "ld.lld-22"])?;
    run_set(context, judge, Options::for_any_compiler(), |row, _, target| {
        let object = context.tools.llc_and_link(&to_ir(context, row, target)?, target)?;
        context.keep(row.file(), target, "llc.co", &object)?;
        Ok(Ok(object))
    })
}

/// `build` is given a file, and the one kernel to compile if the whole file was refused.
fn run_set(
    context: &Context,
    judge: fn(&Trial) -> Result<Outcome>,
    options: Options,
    build: impl Fn(&Row, Option<&str>, Target) -> Result<Built> + Sync,
) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22"])?;
    context.tools.device_libraries()?;
    context.for_each_file(FOLDER, |row, processor| {
        let tests = match row.contents().and_then(|text| header::tests(&String::from_utf8_lossy(&text))) {
            Ok(tests) => tests,
            Err(error) => {
                return vec![Case::new(row.file(), processor, Outcome::Failed(format!("{error:#}")))];
            }
        };
        let build = |target, kernel: Option<&str>| Outcome::attempt(|| build(row, kernel, target));
        let whole_files: HashMap<_, _> =
            wave_sizes(processor).map(|target| (target, build(target, None))).collect();
        let check = |test: Option<&Test>| {
            Outcome::in_each_wave_size(processor, |target| {
                let built = match (&whole_files[&target], test) {
                    (Err(Outcome::Unsupported(_)), Some(test)) => build(target, Some(&test.launch()?.kernel)),
                    (whole_file, _) => whole_file.clone(),
                };
                match (built, test) {
                    (Ok(object), Some(test)) => {
                        judge(&Trial { context, row, target, test, object: &object, options })
                    }
                    (Ok(_), None) => Ok(Outcome::Passed),
                    (Err(outcome), _) => Ok(outcome),
                }
            })
        };
        if tests.is_empty() {
            // Such a file only has to build.
            return vec![Case { compiled_only: true, ..Case::new(row.file(), processor, check(None)) }];
        }
        let names = (1..).map(|number| format!("{}{CASE_SEPARATOR}{number}", row.file()));
        let wanted = names.zip(&tests).filter(|(name, _)| context.wants_case(name));
        wanted.map(|(name, test)| Case::new(name, processor, check(Some(test)))).collect()
    })
}

pub(super) fn to_ir(context: &Context, row: &Row, target: Target) -> Result<Vec<u8>> {
    let ir =
        context.tools.opencl_to_ir(&row.folder.join(row.column("source")?), &clang_options(row)?, target)?;
    context.keep(row.file(), target, "ll", &ir)?;
    Ok(ir)
}

fn to_bitcode(context: &Context, row: &Row, target: Target) -> Result<Vec<u8>> {
    let source = row.folder.join(row.column("source")?);
    let bitcode = context.tools.opencl_to_bitcode(&source, &clang_options(row)?, target)?;
    context.keep(row.file(), target, "bc", &bitcode)?;
    Ok(bitcode)
}

pub(super) fn clang_options(row: &Row) -> Result<Vec<&str>> {
    Ok(row.column("options")?.split_whitespace().filter(|option| *option != "-").collect())
}

fn fault<T>(run: &Result<T>) -> Option<&Fault> {
    run.as_ref().err()?.downcast_ref::<Error>()?.fault()
}

fn misses_its_waits(trial: &Trial) -> Result<Outcome> {
    let run = trial.test.launch()?.emulate(&without_waits(trial.object, trial.target)?, trial.options);
    if !matches!(fault(&run), Some(Fault::MissingWait { .. })) {
        run?;
        bail!("it runs without its waits");
    }
    Ok(Outcome::Passed)
}

fn gives_expected_values(trial: &Trial) -> Result<Outcome> {
    let &Trial { context, row, target, test, object, options } = trial;
    let launch = test.launch()?;
    let mut run = launch.emulate(object, options);
    let overruns =
        |run: &Result<_>| matches!(fault(run), Some(Fault::WildAddress { space: Space::Global, .. }));
    // A few tests run past the end of their own buffers. llc's object tells them from a miscompile.
    if overruns(&run) {
        let reference = context.tools.llc_and_link(&to_ir(context, row, target)?, target)?;
        if overruns(&launch.emulate(&reference, Options::for_any_compiler())) {
            run = launch.emulate_padded(object, options, PAGE_BYTES);
        }
    }
    let (results, _) = run?;
    let verdict = launch.check(&results);
    if test.expects_failure() {
        ensure!(verdict.is_err(), "the results match, but the test expects them not to");
    } else {
        verdict?;
    }
    Ok(Outcome::Passed)
}
