//! Runs a file's launches: compiled on the emulator, and as it is on the interpreter.

use anyhow::{Context, Result, bail, ensure};
use wavesmith::Output;
use wavesmith::vulkan::Layout;
use wavesmith_emulator::{Approximation, Options, WaveOrder};
use wavesmith_interp::{self as interp, Argument, Machine};
use wavesmith_ir::{ArgKind, Function, Module, Op};
use wavesmith_isa::Target;
use wavesmith_test_support::{Arg, Launch, shade};

use crate::file::TestFile;

/// The fewest VGPRs and SGPRs that the compiler promises to manage with.
const TIGHT: [u32; 2] = [24, 32];
/// The same where calls remain.
const TIGHT_WITH_CALLS: [u32; 2] = [40, 52];

/// As the file asks, with few registers and with the waves in reverse order, and with `-O0`.
pub fn on_emulator(file: &TestFile, launches: &[Launch], target: Target) -> Result<()> {
    let makes_calls = !file.compile(target, &file.options)?.functions().is_empty();
    let tight = with_few_registers(file, if makes_calls { TIGHT_WITH_CALLS } else { TIGHT });
    let approximations = approximations(file)?;
    for (options, wave_order, variant) in [
        (&file.options, WaveOrder::Forward, "plain"),
        (&tight, WaveOrder::Backward, "few registers, last wave first"),
        (&with_o0(file), WaveOrder::Forward, "-O0"),
    ] {
        let output = file.compile(target, options).context(variant)?;
        for (index, launch) in launches.iter().enumerate() {
            for &approximation in &approximations {
                let options = Options { wave_order, approximation, ..Options::default() };
                let run = match layout(&output) {
                    Some(layout) => launch.emulate_pipeline(output.elf(), layout, options),
                    None => launch.emulate(output.elf(), options).map(|(results, _)| results),
                };
                run.and_then(|results| launch.check(&results)).with_context(|| {
                    format!(
                        "run {} of `{}` ({variant}; {approximation:?} approximations)",
                        index + 1,
                        launch.kernel
                    )
                })?;
            }
        }
    }
    Ok(())
}

fn layout(output: &Output) -> Option<&Layout> {
    output.pipeline()?.layout.as_ref()
}

fn with_few_registers(file: &TestFile, [vgprs, sgprs]: [u32; 2]) -> wavesmith::Options {
    let mut tight = file.options.clone();
    tight.max_vgprs = tight.max_vgprs.or(Some(vgprs));
    tight.max_sgprs = tight.max_sgprs.or(Some(sgprs));
    tight
}

fn with_o0(file: &TestFile) -> wavesmith::Options {
    let mut options = file.options.clone();
    options.opt_level = wavesmith::OptLevel::Minimal;
    options
}

/// What a pixel shader does, which must be the same on each target, with few registers, and with `-O0`.
pub fn on_quads(file: &TestFile) -> Result<String> {
    let tight = with_few_registers(file, TIGHT);
    let mut first = None;
    for &target in &file.targets {
        for (options, variant) in
            [(&file.options, "plain"), (&tight, "few registers"), (&with_o0(file), "-O0")]
        {
            let output = file.compile(target, options).with_context(|| format!("{target}, {variant}"))?;
            let shaded = shade(
                output.elf(),
                &output.entry_points()[0].symbol,
                layout(&output),
                target,
                Options::default(),
            );
            let shaded = shaded.with_context(|| format!("{target}, {variant}"))?;
            let expected = first.get_or_insert_with(|| shaded.clone());
            ensure!(
                *expected == shaded,
                "{target} ({variant}) gives\n{shaded}but the first gave\n{expected}"
            );
        }
    }
    first.context("there is no target")
}

fn approximations(file: &TestFile) -> Result<Vec<Approximation>> {
    let extra = file.words("approximations").map(|word| match word {
        "low" => Ok(Approximation::Low),
        "high" => Ok(Approximation::High),
        _ => bail!("approximations are `low` or `high`, not `{word}`"),
    });
    [Ok(Approximation::Nearest)].into_iter().chain(extra).collect()
}

/// Whether the file is among the tests of inline assembly, matrices or a kernel's own buffer descriptors, and holds
/// what only a processor can run.
pub fn holds_instructions(file: &TestFile) -> bool {
    let is_unmodelled = |func: &Function| {
        let mut insts = func.blocks.values().flat_map(|block| &block.insts);
        insts.any(|&inst| match func[inst].op {
            Op::BufferLoad(buffer) => buffer.format.has_status(),
            Op::LoadToLds(load) => load.is_buffer,
            op => matches!(op, Op::MatrixProduct(_) | Op::ConvertFloats(_)),
        })
    };
    ["assembly", "matrices", "intrinsics/buffer-"].iter().any(|folder| file.name.starts_with(folder))
        && file.read().is_ok_and(|module| {
            module.assemblies.values().any(|it| !it.text.is_empty())
                || module.functions.values().any(is_unmodelled)
        })
}

/// Shows that the expected values are what the input means, in each wave size of the file's targets.
pub fn on_interpreter(file: &TestFile, launches: &[Launch]) -> Result<()> {
    let module = file.read()?;
    for wave_size in [32, 64]
        .into_iter()
        .filter(|&lanes| file.targets.iter().any(|target| target.wave_size().lanes() == lanes))
    {
        for (index, launch) in launches.iter().enumerate() {
            let run = interpret(&module, launch, wave_size).and_then(|results| launch.check(&results));
            run.with_context(|| format!("run {} of `{}` in wave{wave_size}", index + 1, launch.kernel))?;
        }
    }
    Ok(())
}

fn interpret(module: &Module, launch: &Launch, wave_size: u32) -> Result<Vec<Vec<u8>>> {
    let kernel = module
        .entry_points()
        .find(|&id| module.functions[id].name == launch.kernel)
        .context("no such kernel")?;
    let kind = |index: usize| module.functions[kernel].signature.kernel_args.get(index).map(|arg| arg.kind);
    let mut machine = Machine::new(module, interp::Options { wave_size, ..interp::Options::default() });
    let mut buffers = Vec::new();
    let arguments = launch.args.iter().enumerate().map(|(index, arg)| match arg {
        Arg::Value(values) => Argument::Value(values.to_bytes()),
        Arg::Unbacked(size) if kind(index) == Some(ArgKind::DynamicLds) => Argument::Local(*size),
        Arg::Unbacked(_) => Argument::Buffer(0),
        Arg::Buffer(buffer) => {
            let bytes = buffer.initial_bytes();
            let address = machine.memory.allocate(&bytes);
            buffers.push((address, bytes.len()));
            Argument::Buffer(address)
        }
    });
    let dispatch = interp::Dispatch {
        dimensions: launch.dimensions,
        global_offset: launch.offset,
        ..interp::Dispatch::new(launch.grid, launch.group, arguments.collect())
    };
    machine.dispatch(kernel, &dispatch)?;
    buffers.into_iter().map(|(address, size)| Ok(machine.memory.read(address, size as _)?)).collect()
}
