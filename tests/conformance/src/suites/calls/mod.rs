//! Calls between llc's code and ours. A program has two halves, which are compiled apart and linked by lld, in all four
//! pairings. llc's with llc's judges the emulator and the program. The programs are in `tests/conformance/calls`.

mod signatures;
mod sources;

use std::fmt;

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;
use wavesmith::{Abi, Input, OptLevel, Output};
use wavesmith_emulator::Options;
use wavesmith_isa::{Feature, Target};
use wavesmith_test_support::{Arg, INPUT, Launch, OUTPUT, directives, launches, llvm_target_args};

pub(super) use self::sources::with_prelude;
use crate::case::{Case, Outcome, wave_sizes};
use crate::context::{CASE_SEPARATOR, Context};
use crate::{compile, encoding};

const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// llc 22 multiplies the address or the size of a variable allocation by the lanes of a wave.
const LLC_STACK_BYTES: u32 = 240 << 10;
const SECOND_HALF: &str = "\n; second half\n";

/// Two ways to read the neighbouring lane.
const NEIGHBOUR: [&str; 2] = [
    "update.dpp.i32(i32 0, i32 %everywhere, i32 177, i32 15, i32 15, i1 false)",
    "ds.swizzle(i32 %everywhere, i32 32945)",
];

/// llc takes a callee in another object to need no more registers than some function of the caller's module.
const ALL_REGISTERS: &str = r#"
define internal void @all_registers() "amdgpu-flat-work-group-size"="1,64" {
  call void asm sideeffect "", "~{v255},~{sLAST},~{vcc}AGPRS"()
  ret void
}
@all_registers.used = weak hidden addrspace(1) constant ptr @all_registers
"#;

macro_rules! programs {
    ($($file:literal),*) => { &[$(($file, include_str!(concat!("../../../calls/", $file)))),*] };
}

const PROGRAMS: &[(&str, &str)] = programs![
    "signatures.txt",
    "graphics-signatures.txt",
    "inreg-signatures.txt",
    "saved-registers.ll",
    "launch-values.ll",
    "lds.ll",
    "recursion.cpp",
    "virtual.cpp",
    "pointers.cpp",
    "variadic.cpp",
    "stack.cpp",
    "debug.zig"
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Maker {
    Llc,
    Wavesmith,
}

/// One way to build a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Build {
    Whole(Maker),
    Halves([Maker; 2]),
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |maker| if maker == Maker::Llc { "llc" } else { "ours" };
        match *self {
            Build::Whole(maker) => f.write_str(name(maker)),
            Build::Halves([first, second]) => write!(f, "{}+{}", name(first), name(second)),
        }
    }
}

/// A program in LLVM IR, for one target and one level of optimisation.
struct Program<'a> {
    context: &'a Context,
    name: String,
    target: Target,
    level: &'static str,
    whole: Option<Vec<u8>>,
    halves: Option<[Vec<u8>; 2]>,
    launches: Vec<Launch>,
}

pub fn run_with_llc(context: &Context) -> Result<Vec<Case>> {
    run_builds(context, &[Build::Whole(Maker::Llc), Build::Halves([Maker::Llc; 2])])
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    use Maker::{Llc, Wavesmith};
    context.tools.require(&encoding::TOOLS)?;
    let pairings = [[Llc, Wavesmith], [Wavesmith, Llc], [Wavesmith, Wavesmith]].map(Build::Halves);
    run_builds(context, &[&[Build::Whole(Wavesmith)], &pairings[..]].concat())
}

fn run_builds(context: &Context, builds: &[Build]) -> Result<Vec<Case>> {
    context.tools.require(&["llc-22", "ld.lld-22"])?;
    context.tools.require(&sources::TOOLS)?;
    let variants = PROGRAMS.iter().flat_map(|program| ["-O0", "-O2"].map(|level| (program, level)));
    let jobs = variants.enumerate().filter(|_| context.wants_stage("kernel")).flat_map(|(index, variant)| {
        context.targets_of(index).flat_map(wave_sizes).map(move |target| (variant, target))
    });
    let cases =
        jobs.collect::<Vec<_>>().into_par_iter().with_max_len(1).map(|((&(file, text), level), target)| {
            let program = Program::new(context, builds, (file, text), level, target)
                .with_context(|| format!("{file} {level}"))?;
            Ok(program.map(|program| program.cases(builds)).unwrap_or_default())
        });
    Ok(cases.collect::<Result<Vec<_>>>()?.concat())
}

fn case_name(program: &str, build: Build, kernel: &str) -> String {
    format!("{program} {build}{CASE_SEPARATOR}{kernel}")
}

fn launch(kernel: &str, items: u32, arg: Arg) -> Launch {
    let (kernel, size) = (kernel.to_owned(), [items, 1, 1]);
    Launch {
        kernel,
        grid: size,
        group: size,
        offset: [0; 3],
        dimensions: 1,
        dynamic_lds_bytes: 0,
        args: vec![arg],
    }
}

impl<'a> Program<'a> {
    /// Gives nothing if `--case` leaves it out.
    fn new(
        context: &'a Context,
        builds: &[Build],
        (file, text): (&str, &'static str),
        level: &'static str,
        target: Target,
    ) -> Result<Option<Self>> {
        let (tools, name) = (&context.tools, format!("{file} {level} wave{}", target.wave_size().lanes()));
        let wants =
            |kernel: &str| builds.iter().any(|&build| context.wants_case(&case_name(&name, build, kernel)));
        let is_wanted = if file.ends_with(".txt") {
            signatures::lines(text).any(|line| wants(line.0))
        } else {
            wants("k")
        };
        if !is_wanted {
            return Ok(None);
        }
        // Zig says that xnack is off.
        let without_xnack =
            format!("{}:xnack-", target.name()).parse::<Target>().ok().filter(|_| file.ends_with(".zig"));
        let target = without_xnack.map_or(Ok(target), |it| it.with_wave_size(target.wave_size()))?;
        let module = |text: &str| {
            let flags = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}";
            format!("target triple = \"{TRIPLE}\"\n{text}\n{flags}\n").into_bytes()
        };
        let (whole, halves, launches) = match file.rsplit('.').next() {
            Some("txt") => {
                let (halves, launches) = signatures::write(text, wants)?;
                (None, Some(halves.map(|half| module(&half))), launches)
            }
            Some("ll") => {
                let [with_dpp, without] = NEIGHBOUR;
                let text = &text
                    .replace(with_dpp, if target.has_feature(Feature::Dpp) { with_dpp } else { without });
                let (first, second) = text.split_once(SECOND_HALF).context("it has one half")?;
                (None, Some([first, second].map(module)), launches(&directives(text, ";"))?)
            }
            Some("cpp") => {
                let to_ir = |half| sources::cpp_to_ir(tools, text, level, half, target);
                let halves = [to_ir(Some(0))?, to_ir(Some(1))?];
                (Some(to_ir(None)?), Some(halves), vec![sources::cpp_launch(tools, text)?])
            }
            Some("zig") => (
                Some(sources::zig_to_ir(tools, text, target)?),
                None,
                vec![sources::zig_launch(tools, text)?],
            ),
            _ => bail!("its language is unknown"),
        };
        Ok(Some(Program { context, name, target, level, whole, halves, launches }))
    }

    /// One for each build and launch.
    fn cases(&self, builds: &[Build]) -> Vec<Case> {
        let (mut relocatables, mut cases) = (Relocatables::default(), Vec::new());
        for &build in builds {
            let named =
                self.launches.iter().map(|launch| (case_name(&self.name, build, &launch.kernel), launch));
            let wanted: Vec<_> = named.filter(|(name, _)| self.context.wants_case(name)).collect();
            let Some(built) = wanted.first().and_then(|_| self.build(build, &mut relocatables)) else {
                continue;
            };
            cases.extend(wanted.into_iter().map(|(name, launch)| {
                let outcome = built.as_ref().map(|object| Outcome::of(|| self.check(launch, build, object)));
                Case::new(name, self.target, outcome.unwrap_or_else(Outcome::clone))
            }));
        }
        cases
    }

    fn check(&self, launch: &Launch, build: Build, object: &[u8]) -> Result<Outcome> {
        let options = match build {
            Build::Whole(Maker::Wavesmith) | Build::Halves([Maker::Wavesmith, Maker::Wavesmith]) => {
                Options::default()
            }
            _ if self.name.starts_with("stack") => {
                Options { stack_bytes: LLC_STACK_BYTES, ..Options::for_any_compiler() }
            }
            _ => Options::for_any_compiler(),
        };
        launch.check(&launch.emulate(object, options)?.0)?;
        Ok(Outcome::Passed)
    }

    /// Gives nothing if the program has no such form.
    fn build(&self, build: Build, made: &mut Relocatables) -> Option<Built> {
        let link = |objects: &[(&str, &[u8])]| {
            let args: Vec<_> = objects.iter().map(|file| file.0).chain(["-shared", "-o", OUTPUT]).collect();
            let linked = self.context.tools.run_on("ld.lld-22", &args, objects)?;
            self.context.keep(&format!("{} {build}", self.name), self.target, "co", &linked)?;
            Ok(Ok(linked))
        };
        Some(match (build, &self.whole, &self.halves) {
            (Build::Whole(Maker::Llc), Some(ir), _) => {
                Outcome::attempt(|| link(&[("whole", &self.llc(ir)?)]))
            }
            (Build::Whole(Maker::Wavesmith), Some(ir), _) => {
                Outcome::attempt(|| Ok(self.compile("whole", ir, false)?.map(Output::into_elf)))
            }
            (Build::Halves(makers), _, Some(halves)) => {
                let [first, second] = [0, 1].map(|half| {
                    let make = || Outcome::attempt(|| self.half(half, &halves[half], makers[half]));
                    made[half][makers[half] as usize].get_or_insert_with(make).clone()
                });
                let both = first.and_then(|first| Ok([first, second?]));
                both.and_then(|[first, second]| {
                    Outcome::attempt(|| link(&[("first", &first), ("second", &second)]))
                })
            }
            _ => return None,
        })
    }

    fn half(&self, index: usize, ir: &[u8], maker: Maker) -> Result<Built> {
        if maker == Maker::Llc {
            let last = self.target.allocatable_sgprs().min(102) - 1;
            let agprs = if self.target.addressable_agprs() == 0 { "" } else { ",~{a255}" };
            let all_registers = ALL_REGISTERS.replace("LAST", &last.to_string()).replace("AGPRS", agprs);
            return self.llc(&[ir, all_registers.as_bytes()].concat()).map(Ok);
        }
        match self.compile(["first", "second"][index], ir, true)? {
            Ok(output) => encoding::assemble_with_llvm(
                &self.context.tools,
                output.assembly()?.as_bytes(),
                TRIPLE,
                self.target,
            )
            .map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    fn llc(&self, ir: &[u8]) -> Result<Vec<u8>> {
        let tools = &self.context.tools;
        let run = |options: &[&str]| {
            let options = [self.level, INPUT, "-o", OUTPUT]
                .iter()
                .chain(options)
                .map(|&option| option.to_owned())
                .collect::<Vec<_>>();
            tools.run("llc-22", &[&llvm_target_args(self.target)[..], &options].concat(), ir)
        };
        if !String::from_utf8_lossy(ir).contains(&format!("define {}", signatures::GRAPHICS)) {
            return run(&["-filetype=obj"]);
        }
        // llc refuses these functions for HSA, so its listing for no system is assembled for that.
        let listing = String::from_utf8(run(&["-mtriple=amdgcn--"])?)?;
        let lines: Vec<_> = listing.lines().filter(|line| !line.contains(".amd_amdgpu_isa")).collect();
        encoding::assemble_with_llvm(
            tools,
            format!(".amdhsa_code_object_version 5\n{}\n", lines.join("\n")).as_bytes(),
            TRIPLE,
            self.target,
        )
    }

    fn compile(&self, part: &str, ir: &[u8], is_half: bool) -> Result<Result<Output, Outcome>> {
        let (name, mut options) = (format!("{} {part}", self.name), compile::options());
        self.context.keep(&name, self.target, "ll", ir)?;
        // Unoptimised IR is compiled both ways.
        options.opt_level = if self.level == "-O0" && (is_half || self.halves.is_none()) {
            OptLevel::Minimal
        } else {
            OptLevel::Full
        };
        (options.export_functions, options.allow_undefined) = (is_half, is_half);
        let compiled = compile::compile_for(
            self.context,
            &name,
            Input::LlvmIr(ir),
            (self.target, Some(Abi::Hsa)),
            &options,
        )?;
        // What is refused with its calls is compiled again without them.
        let has_lost_calls = compiled.as_ref().is_ok_and(|output| output.functions().is_empty());
        ensure!(is_half || !has_lost_calls, "every call was inlined");
        Ok(compiled)
    }
}

/// An object, or why there is none.
type Built = Result<Vec<u8>, Outcome>;
/// By half and by maker.
type Relocatables = [[Option<Built>; 2]; 2];
