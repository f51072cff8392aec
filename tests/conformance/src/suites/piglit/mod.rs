//! piglit's OpenCL programs, which state their own results. Run from llc's objects they prove the
//! emulator; run from ours they prove the compiler.

mod header;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use wavesmith::{Input, Output};
use wavesmith_emulator::Options;
use wavesmith_isa::Target;

use self::header::Test;
use crate::case::{Case, Outcome, wave_sizes};
use crate::context::{CASE_SEPARATOR, Context};
use crate::manifest::Row;
use crate::{compile, encoding};

pub const FOLDER: &str = "piglit-cl";

/// A code object, or why there is none.
type Built = Result<Vec<u8>, Outcome>;

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&encoding::TOOLS)?;
    run_set(context, |row, ir, kernel, target| {
        let mut options = compile::options();
        options.entry = kernel.map(String::from);
        Ok(compile::compile(context, row.file(), Input::LlvmIr(ir), target, &options)?.map(Output::into_elf))
    })
}

pub fn run_with_llc(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["llc-22", "ld.lld-22"])?;
    run_set(context, |row, ir, _, target| {
        let object = context.tools.llc_and_link(ir, target)?;
        context.keep(row.file(), target, "llc.co", &object)?;
        Ok(Ok(object))
    })
}

/// `build` is given a file's IR, and the one kernel to compile if the whole file was refused.
fn run_set(
    context: &Context,
    build: impl Fn(&Row, &[u8], Option<&str>, Target) -> Result<Built> + Sync,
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
        let build = |target, kernel: Option<&str>| {
            Outcome::attempt(|| build(row, &to_ir(context, row, target)?, kernel, target))
        };
        let whole_files: HashMap<_, _> =
            wave_sizes(processor).map(|target| (target, build(target, None))).collect();
        let check = |test: Option<&Test>| {
            Outcome::in_each_wave_size(processor, |target| {
                let built = match (&whole_files[&target], test) {
                    (Err(Outcome::Unsupported(_)), Some(test)) => build(target, Some(&test.launch()?.kernel)),
                    (whole_file, _) => whole_file.clone(),
                };
                match (built, test) {
                    (Ok(object), Some(test)) => execute(test, &object),
                    (Ok(_), None) => Ok(Outcome::Passed),
                    (Err(outcome), _) => Ok(outcome),
                }
            })
        };
        if tests.is_empty() {
            // Such a file only has to build.
            return vec![Case::new(row.file(), processor, check(None))];
        }
        let names = (1..).map(|number| format!("{}{CASE_SEPARATOR}{number}", row.file()));
        let wanted = names.zip(&tests).filter(|(name, _)| context.wants_case(name));
        wanted.map(|(name, test)| Case::new(name, processor, check(Some(test)))).collect()
    })
}

fn to_ir(context: &Context, row: &Row, target: Target) -> Result<Vec<u8>> {
    let options: Vec<_> = row.column("options")?.split_whitespace().filter(|option| *option != "-").collect();
    let ir = context.tools.opencl_to_ir(&row.folder.join(row.column("source")?), &options, target)?;
    context.keep(row.file(), target, "ll", &ir)?;
    Ok(ir)
}

fn execute(test: &Test, object: &[u8]) -> Result<Outcome> {
    let launch = test.launch()?;
    let (results, _) = launch.emulate(object, Options::default())?;
    let verdict = launch.check(&results);
    if test.expects_failure() {
        ensure!(verdict.is_err(), "the results match, but the test expects them not to");
    } else {
        verdict?;
    }
    Ok(Outcome::Passed)
}
