//! Keeps the code for the project's own kernels and shaders right, and from getting longer or losing occupancy.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wavesmith::{Input, Output};
use wavesmith_emulator::Options;
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT, Programs, Tools, directives, launches};

use crate::code::Code;
use crate::cost::Wavesmith;
use crate::kernels::{Workload, execute};
use crate::runtimes::Runtime;

const HEADER: &str = "file\tkernel\ttarget\tinstructions\twaves_per_simd\n";

const SHADERS: [&str; 7] = [
    "benches/shaders/compact.comp",
    "benches/shaders/lights.frag",
    "benches/shaders/skin.vert",
    "examples/scale.comp",
    "examples/scene/knot.frag",
    "examples/scene/knot.vert",
    "examples/scene/tiles.frag",
];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Action {
    Check,
    Update,
}

/// A line of the file: its first three columns, then instructions and waves.
type Entry = (String, [u32; 2]);

pub fn run(action: Action, tools: &Tools, files: &[(String, PathBuf)]) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("baseline.tsv");
    let entries = [measure_kernels(tools, files)?, measure_shaders(tools)?].concat();
    if action == Action::Update {
        let lines =
            entries.iter().map(|(key, [instructions, waves])| format!("{key}\t{instructions}\t{waves}\n"));
        return Ok(fs::write(path, [HEADER.to_owned()].into_iter().chain(lines).collect::<String>())?);
    }
    let recorded = read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut worse, mut better) = (0, 0);
    for (key, [instructions, waves]) in &entries {
        let Some([old_instructions, old_waves]) = recorded.get(key) else {
            bail!("the baseline lacks {key}")
        };
        if instructions > old_instructions || waves < old_waves {
            worse += 1;
            println!(
                "{key}: instructions {old_instructions} -> {instructions}, waves {old_waves} -> {waves}"
            );
        } else if instructions < old_instructions || waves > old_waves {
            better += 1;
        }
    }
    println!("of {} figures, {better} are better than the baseline and {worse} worse", entries.len());
    ensure!(
        worse == 0,
        "if that is the price of something else, record it with `cargo benchmark --baseline update`"
    );
    check_matrix_loops(tools)
}

/// The inner loop of each fp16 matmul has no more instructions for a product than llc's.
fn check_matrix_loops(tools: &Tools) -> Result<()> {
    let mut longer = 0;
    for target in Target::representatives().filter(|&target| Runtime::serves(target)) {
        for runtime in [Runtime::Triton, Runtime::Tinygrad] {
            let workloads = runtime.workloads(target, |name| name.starts_with("matmul_f16"))?;
            ensure!(!workloads.is_empty(), "a runtime has no fp16 matmul");
            for workload in workloads {
                let find =
                    |object: &[u8]| Code::of(tools, object, target)?.matrix_loop.context("no matrix loop");
                let ours = find(Wavesmith::new(target).compile(Input::LlvmIr(&workload.ir))?.elf())?;
                let theirs =
                    find(&tools.llc_and_link(&workload.steps_before_llc(tools, &[], target)?.1, target)?)?;
                println!("{} on {target}: {ours:?}, and llc's {theirs:?}", workload.name);
                longer +=
                    u32::from(ours.instructions * theirs.products > theirs.instructions * ours.products);
            }
        }
    }
    ensure!(longer == 0, "{longer} inner loops are longer than llc's");
    Ok(())
}

/// Every kernel on each generation in each wave size. Code that gives wrong results is never recorded.
fn measure_kernels(tools: &Tools, files: &[(String, PathBuf)]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (name, path) in files {
        for target in Programs::Kernels.representatives() {
            let compile = || {
                let workload = Workload::load(tools, name, path, &[], false, target)?;
                let output = Wavesmith::new(target).compile(Input::LlvmIr(&workload.ir))?;
                execute(&workload.launches, output.elf(), &tools.llc_and_link(&workload.ir, target)?)?;
                anyhow::Ok(output)
            };
            entries.extend(figures(name, target, compile())?);
        }
    }
    Ok(entries)
}

/// Likewise the GLSL shaders, each alone. Those with a launch must give its results.
fn measure_shaders(tools: &Tools) -> Result<Vec<Entry>> {
    let (root, mut entries) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), Vec::new());
    for path in SHADERS.map(|path| root.join(path)) {
        let [name, stage] =
            [path.file_name(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
        let source = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let args = ["-V", "--target-env", "vulkan1.2", "-S", &stage, INPUT, "-o", OUTPUT];
        let spirv = tools.run("glslangValidator", &args, source.as_bytes())?;
        for target in Programs::Shaders.representatives() {
            let compile = || {
                let output = Wavesmith::new(target).compile(Input::SpirV(&spirv))?;
                let layout =
                    output.pipeline().and_then(|it| it.layout.as_ref()).context("it has no layout")?;
                for launch in launches(&directives(&source, "//"))? {
                    launch.check(&launch.emulate_pipeline(output.elf(), layout, Options::default())?)?;
                }
                anyhow::Ok(output)
            };
            entries.extend(figures(&name, target, compile())?);
        }
    }
    Ok(entries)
}

fn figures(name: &str, target: Target, output: Result<Output>) -> Result<Vec<Entry>> {
    let spelling = wavesmith::Target::from(target);
    let output = output.with_context(|| format!("{name} on {spelling}"))?;
    let entries = output.entry_points().iter().map(|entry| {
        let figures = [entry.statistics.instructions, entry.statistics.waves_per_simd];
        (format!("{name}\t{}\t{spelling}", entry.name), figures)
    });
    Ok(entries.collect())
}

fn read(path: &Path) -> Result<HashMap<String, [u32; 2]>> {
    let entry = |line: &str| match line.rsplitn(3, '\t').collect::<Vec<_>>()[..] {
        [waves, instructions, key] => Ok((key.to_owned(), [instructions.parse()?, waves.parse()?])),
        _ => bail!("too few columns: {line}"),
    };
    fs::read_to_string(path)?.lines().skip(1).map(entry).collect()
}
