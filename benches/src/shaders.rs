//! Vulkan shaders, beside RADV with ACO.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use wavesmith::{EntryPoint, Input};
use wavesmith_isa::Target;
use wavesmith_test_support::{Compiled, Radv, Work};

use crate::code::Code;
use crate::cost::{Cost, Wavesmith};
use crate::report::{Comparison, Sample};
use crate::{Args, Results};

pub fn run(args: &Args, files: &[(String, PathBuf)], target: Target) -> Result<Results> {
    let runs = if args.no_timing { 0 } else { args.runs };
    let start = || Radv::start(args.mesa.as_deref(), target, Work::Timing(runs));
    let (mut radv, mut wavesmith) = (start()?, Wavesmith::new(target));
    let mut results = Results::new(format!("RADV with ACO, {}", radv.version));
    for (name, path) in files {
        results.add(name, compare(name, path, runs, &mut wavesmith, &mut radv));
        if radv.has_ended()? {
            radv = start()?;
        }
    }
    Ok(results)
}

fn compare(
    name: &str,
    path: &Path,
    runs: u32,
    wavesmith: &mut Wavesmith,
    radv: &mut Radv,
) -> Result<Comparison> {
    let spirv = fs::read(path)?;
    let output = wavesmith.compile(Input::SpirV(&spirv))?;
    let [entry] = output.entry_points() else { bail!("the module has several entry points") };
    let code = our_code(entry);
    let time = (runs > 0).then(|| wavesmith.time(Input::SpirV(&spirv), runs)).transpose()?;
    let ours = Sample { code, cost: time.map(Cost::of_time), cycles: None };
    Ok(Comparison { name: name.to_owned(), ours, peer: sample(radv, &spirv)? })
}

fn sample(radv: &mut Radv, spirv: &[u8]) -> Result<Sample> {
    let compiled = radv.compile(spirv)?;
    let time = Duration::from_nanos(compiled.figure("Nanoseconds")?);
    let cost = (!time.is_zero()).then_some(Cost::of_time(time));
    Ok(Sample { code: their_code(&compiled)?, cost, cycles: None })
}

pub fn our_code(entry: &EntryPoint) -> Code {
    Code {
        instructions: entry.statistics.instructions.into(),
        matrix_loop: None,
        registers: None,
        waves_per_simd: entry.statistics.waves_per_simd.into(),
    }
}

pub fn their_code(compiled: &Compiled) -> Result<Code> {
    Ok(Code {
        instructions: compiled.figure("Instructions")?,
        matrix_loop: None,
        // RADV gives what it allocates, which is not comparable with what Wavesmith uses.
        registers: None,
        waves_per_simd: compiled.figure("Subgroups per SIMD")? as f64,
    })
}
