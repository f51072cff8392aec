//! Kernels, beside `llc -O2`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavesmith::Input;
use wavesmith_emulator::Options;
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, Launch, OUTPUT, Tools, directives, launches};

use crate::code::Code;
use crate::cost::{Cost, Llvm, Program, Wavesmith};
use crate::report::{Comparison, Sample};
use crate::{Args, Results};

pub const TOOLS: [&str; 5] = ["clang-22", "opt-22", "llc-22", "ld.lld-22", "llvm-objdump-22"];

/// One input, ready for both compilers.
pub struct Workload {
    pub name: String,
    pub ir: Vec<u8>,
    /// Otherwise LLVM's side starts with `opt -O2`.
    pub is_optimized: bool,
    pub launches: Vec<Launch>,
}

pub fn run(args: &Args, tools: &Tools, files: &[(String, PathBuf)], target: Target) -> Result<Results> {
    tools.require(&TOOLS)?;
    let timer = |program| Llvm::new(program, target, args.runs);
    let llvm =
        (!args.no_timing).then(|| anyhow::Ok([timer(Program::Opt)?, timer(Program::Llc)?])).transpose()?;
    let start_up = llvm.as_ref().map(|[_, llc]| format!(", its start-up of {:.1?} taken off", llc.start_up));
    let mut results = Results::new(format!("llc -O2{}", start_up.unwrap_or_default()));
    let mut wavesmith = Wavesmith::new(target);
    for (name, path) in files {
        let workload = Workload::load(tools, name, path, &args.clang_options, target);
        results.add(name, workload.and_then(|it| compare(&it, args, tools, &mut wavesmith, llvm.as_ref())));
    }
    for runtime in &args.runtimes {
        for workload in runtime.workloads(target, |_| true)? {
            results.add(&workload.name, compare(&workload, args, tools, &mut wavesmith, llvm.as_ref()));
        }
    }
    Ok(results)
}

impl Workload {
    pub fn load(
        tools: &Tools,
        name: &str,
        path: &Path,
        clang_options: &[String],
        target: Target,
    ) -> Result<Workload> {
        let source = fs::read(path)?;
        let is_opencl = path.extension().is_some_and(|extension| extension == "cl");
        let launches =
            launches(&directives(&String::from_utf8_lossy(&source), if is_opencl { "//" } else { ";" }))?;
        let options: Vec<_> = clang_options.iter().map(String::as_str).collect();
        let ir = if is_opencl { tools.opencl_to_ir(path, &options, target)? } else { source };
        Ok(Workload { name: name.to_owned(), ir, is_optimized: true, launches })
    }

    pub fn for_llc(&self, tools: &Tools, target: Target) -> Result<Vec<u8>> {
        if self.is_optimized {
            return Ok(self.ir.clone());
        }
        let mut args = Program::Opt.args(target);
        args.extend([INPUT, "-o", OUTPUT].map(String::from));
        tools.run(Program::Opt.name(), &args, &self.ir)
    }
}

fn compare(
    workload: &Workload,
    args: &Args,
    tools: &Tools,
    wavesmith: &mut Wavesmith,
    llvm: Option<&[Llvm; 2]>,
) -> Result<Comparison> {
    let target = wavesmith.target;
    let keep = |extension: &str, bytes: &[u8]| {
        let name = format!("{}.{}.{extension}", workload.name.replace('/', "-"), target.name());
        args.keep.iter().try_for_each(|folder| {
            fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(&name), bytes))
        })
    };
    keep("ll", &workload.ir)?;
    let for_llc = workload.for_llc(tools, target)?;
    let theirs = tools.llc_and_link(&for_llc, target)?;
    keep("llc.co", &theirs)?;
    let ours = wavesmith.compile(Input::LlvmIr(&workload.ir))?.into_elf();
    keep("co", &ours)?;

    let (our_cycles, their_cycles) = execute(&workload.launches, &ours, &theirs)?.unzip();
    let measure = |[opt, llc]: &[Llvm; 2]| {
        let mut theirs = llc.cost(&for_llc)?;
        if !workload.is_optimized {
            theirs.time += opt.cost(&workload.ir)?.time;
        }
        anyhow::Ok((wavesmith.cost(&workload.ir, args.runs)?, theirs))
    };
    let (our_cost, their_cost) = llvm.map(measure).transpose()?.unzip();
    let sample = |object: &[u8], cost: Option<Cost>, cycles| {
        anyhow::Ok(Sample { code: Code::of(tools, object, target)?, cost, cycles })
    };
    Ok(Comparison {
        name: workload.name.clone(),
        ours: sample(&ours, our_cost, our_cycles)?,
        peer: sample(&theirs, their_cost, their_cycles)?,
    })
}

/// Runs both objects on the same data, and gives the modelled cycles of each if their results agree.
pub fn execute(launches: &[Launch], ours: &[u8], theirs: &[u8]) -> Result<Option<(u64, u64)>> {
    let mut cycles = (0, 0);
    for launch in launches {
        let (reference, their_run) =
            launch.emulate(theirs, Options::for_any_compiler()).context("running llc's object")?;
        let (results, our_run) = launch.emulate(ours, Options::default()).context("running our object")?;
        launch
            .check_against(&reference, &results)
            .with_context(|| format!("`{}` differs from llc's", launch.kernel))?;
        cycles = (cycles.0 + our_run.cycles, cycles.1 + their_run.cycles);
    }
    Ok((!launches.is_empty()).then_some(cycles))
}
