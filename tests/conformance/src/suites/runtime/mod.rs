//! HIP and OpenCL programs that print, assert, allocate and synchronise their grid, and ordinary ones beside them.
//!
//! Clang's own code for a kernel must pass too. Ours is made of clang's bitcode and the device libraries, for the
//! processor and for its generic target. Each kernel runs as 3 groups of 96, and must store 1 for each work-item.
//! The comments before it say what else happens:
//!
//! - `prints: LINE`, for each line of its output in any order, or `lines: N`, for so many that are all different;
//! - `native`: it prints what its file prints as a program for the host;
//! - `fails: TEXT`: it traps, and its standard error has this text.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context as _, Result, anyhow, ensure};
use rayon::prelude::*;
use wavesmith::{Input, Library};
use wavesmith_emulator::{Argument, Device, Dispatch, Fault, Options, WaveOrder};
use wavesmith_isa::{Processor, Target};
use wavesmith_test_support::{INPUT, OUTPUT, installed, output};

use crate::case::{Case, Outcome};
use crate::context::{CASE_SEPARATOR, Context};
use crate::{compile, encoding};

const GROUP: u32 = 96;
const ITEMS: u32 = 3 * GROUP;
const FORMATS: &str = include_str!("formats.hip");
const PRINTS: &str = concat!(include_str!("prints.hip"), include_str!("formats.hip"));

/// A name, a text, and its options for clang.
const PROGRAMS: [(&str, &str, &str); 5] = [
    ("kernels.hip", include_str!("kernels.hip"), "-x hip"),
    (
        "hostcall.hip",
        concat!(include_str!("prints.hip"), include_str!("formats.hip"), include_str!("services.hip")),
        "-x hip",
    ),
    ("buffered.hip", PRINTS, "-x hip -mprintf-kind=buffered"),
    ("printf.cl", include_str!("printf.cl"), "-x cl"),
    // It still calls `printf`, which is otherwise the first thing that clang's passes replace.
    ("unlowered.cl", include_str!("printf.cl"), "-x cl -Xclang -disable-llvm-passes"),
];

struct Kernel {
    name: &'static str,
    comments: Vec<&'static str>,
}

impl Kernel {
    fn all(text: &'static str) -> Vec<Kernel> {
        let (mut kernels, mut comments) = (Vec::new(), Vec::new());
        for line in text.lines() {
            let starts = ["KERNEL(", "kernel void ", "extern \"C\" __global__ void "];
            match (line.strip_prefix("// "), starts.iter().find_map(|start| line.strip_prefix(start))) {
                (Some(comment), _) => comments.push(comment),
                (_, Some(rest)) => {
                    let name = rest.split(['(', ')']).next().unwrap_or_default();
                    kernels.push(Kernel { name, comments: std::mem::take(&mut comments) });
                }
                _ => comments.clear(),
            }
        }
        kernels
    }

    fn said(&self, key: &'static str) -> impl Iterator<Item = &'static str> {
        self.comments.iter().filter_map(move |comment| comment.strip_prefix(key))
    }

    /// Gives its sorted lines.
    fn run(&self, object: &[u8], processor: Target, options: Options, native: &str) -> Result<Vec<String>> {
        let mut device = Device::new(options);
        let mut program = device.load(object)?;
        program.move_to(processor)?;
        let out = device.memory.allocate(&[0; 4 * ITEMS as usize]);
        let dispatch = Dispatch::new(self.name, [ITEMS, 1, 1], [GROUP, 1, 1], vec![Argument::Buffer(out)]);
        let outcome = device.run(&program, &Dispatch { dynamic_lds_bytes: 4 * GROUP, ..dispatch });
        let (printed, errors) =
            (str::from_utf8(&device.console.output)?, str::from_utf8(&device.console.errors)?);
        if let Some(message) = self.said("fails: ").next() {
            let has_trapped = outcome.as_ref().is_err_and(|error| error.fault() == Some(&Fault::Trapped));
            ensure!(has_trapped && errors.contains(message), "it ends with {outcome:?} and `{errors}`");
        } else {
            outcome?;
            let results = device.memory.read(out, 4 * ITEMS as usize)?.as_chunks().0;
            let wrong = results.iter().position(|&result| u32::from_le_bytes(result) != 1);
            ensure!(wrong.is_none() && errors.is_empty(), "work-item {wrong:?} fails; `{errors}`");
        }

        let mut lines: Vec<_> = printed.lines().map(String::from).collect();
        let mut expected: Vec<_> = match self.said("native").next() {
            Some(_) => native.lines().collect(),
            None => self.said("prints: ").collect(),
        };
        lines.sort();
        expected.sort();
        if let Some(count) = self.said("lines: ").next() {
            let counts = [lines.len(), BTreeSet::from_iter(&lines).len()];
            ensure!(
                counts == [count.parse::<usize>()?; 2],
                "it prints {} lines, {} of them different",
                counts[0],
                counts[1]
            );
        } else {
            let wrong = lines.iter().zip(&expected).find(|(line, expected)| line != expected);
            ensure!(lines == expected, "it prints {} lines for {}: {wrong:?}", lines.len(), expected.len());
        }
        Ok(lines)
    }
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22", "c++"])?;
    context.tools.require(&encoding::TOOLS)?;
    let mut options = compile::options();
    options.libraries.push(Library::device_libraries(context.tools.device_libraries()?)?);
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("formats");
    output(Command::new("c++").args(["-w", "-x", "c++", "-", "-o"]).arg(&program), FORMATS.as_bytes())?;
    let native = output(&mut Command::new(program), &[])?;

    let jobs: Vec<_> = (PROGRAMS.iter().enumerate())
        .flat_map(|(index, program)| context.targets_of(index).map(move |target| (program, target)))
        .collect();
    let check = |(&(file, text, flags), target): (&(&str, &'static str, &str), Target)| {
        let name = |kernel: &Kernel| format!("{file}{CASE_SEPARATOR}{}", kernel.name);
        let mut kernels = Kernel::all(text);
        kernels.retain(|kernel| context.wants_stage("kernel") && context.wants_case(&name(kernel)));
        if kernels.is_empty() {
            return Ok(Vec::new());
        }
        let theirs =
            clang(context, text, flags.trim_end_matches(" -Xclang -disable-llvm-passes"), false, target);
        let bitcode = clang(context, text, flags, true, target)?;
        context.keep(file, target, "bc", &bitcode)?;
        let generic = Processor::ALL.iter().find(|generic| generic.members().contains(&target.processor()));
        let ours: Vec<_> = ([target].into_iter().chain(generic.map(|&generic| Target::new(generic))))
            .map(|target| {
                Outcome::attempt(|| {
                    compile::compile(context, file, Input::LlvmIr(&bitcode), target, &options)
                })
            })
            .collect();
        let outcome = |kernel: &Kernel| {
            let mut printed = Vec::new();
            for (object, wave_order) in ours.iter().zip([WaveOrder::Forward, WaveOrder::Shuffled(1)]) {
                let object = match object {
                    Ok(object) => object,
                    Err(refusal) => return Ok(refusal.clone()),
                };
                let lines =
                    kernel.run(object.elf(), target, Options { wave_order, ..Options::default() }, &native);
                printed.push(lines.with_context(|| format!("our code for {}", object.target().name()))?);
            }
            // It comes last, so that a fault of LLVM's hides none of ours.
            let theirs = theirs.as_ref().map_err(|error| anyhow!("clang makes no object: {error}"))?;
            let expected =
                kernel.run(theirs, target, Options::for_any_compiler(), &native).context("clang's code")?;
            ensure!(printed.iter().all(|lines| *lines == expected), "clang's code prints other lines");
            Ok(Outcome::Passed)
        };
        Ok(kernels
            .iter()
            .map(|kernel| Case::new(name(kernel), target, Outcome::of(|| outcome(kernel))))
            .collect())
    };
    Ok(jobs.into_par_iter().map(check).collect::<Result<Vec<Vec<Case>>>>()?.into_iter().flatten().collect())
}

/// A linked object, or bitcode without the device libraries. HIP's headers are those that Triton ships.
fn clang(context: &Context, text: &str, flags: &str, is_bitcode: bool, target: Target) -> Result<Vec<u8>> {
    let mut args: Vec<String> =
        flags.split(' ').chain(["-O2", "-w", INPUT, "-o", OUTPUT]).map(String::from).collect();
    if flags.contains("hip") {
        let hip = installed("WAVESMITH_TRITON", "triton/__init__.py")?.join("triton/backends/amd");
        args.extend([format!("--hip-path={}", hip.display()), format!("--offload-arch={}", target.name())]);
        args.extend(
            ["--hip-version=7.1", "--offload-device-only", "--no-gpu-bundle-output", "-c"].map(String::from),
        );
    } else {
        args.extend(["--target=amdgcn-amd-amdhsa".to_owned(), format!("-mcpu={}", target.name())]);
        // The call of `__printf_alloc` appears only after the libraries have been linked once.
        args.extend(["-Xclang", "-mlink-builtin-bitcode-postopt"].map(String::from));
    }
    match is_bitcode {
        true => args.extend(["-nogpulib", "-emit-llvm", "-c"].map(String::from)),
        false => args.push(format!("--rocm-device-lib-path={}", context.tools.device_libraries()?.display())),
    }
    context.tools.run("clang-22", &args, text.as_bytes())
}
