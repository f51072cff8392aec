//! The kernels that Triton and tinygrad make.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use walkdir::WalkDir;
use wavesmith_isa::{Processor, Target};
use wavesmith_test_support::{directives, installed, launches, output, triton};

use crate::kernels::Workload;
use crate::llvm::Program;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Runtime {
    Triton,
    Tinygrad,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        ["Triton", "tinygrad"][self as usize]
    }

    pub fn serves(target: Target) -> bool {
        // tinygrad takes gfx90a for an RDNA.
        triton::serves(target)
            && target.processor() != Processor::Gfx90a
            && target.wave_size() == target.processor().wave_sizes()[0]
    }

    pub fn workloads(self, target: Target, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Workload>> {
        ensure!(
            Runtime::serves(target),
            "the runtimes' kernels are for CDNA 3 and later, and for RDNA 3 and later in wave32"
        );
        match self {
            Runtime::Triton => Ok(triton::builds(target, is_wanted)?.into_iter().map(of_triton).collect()),
            Runtime::Tinygrad => of_tinygrad(target, is_wanted),
        }
    }
}

fn of_triton(build: triton::Build) -> Workload {
    let ir = in_older_syntax(&build.ir).into_bytes();
    Workload {
        name: format!("triton/{}", build.name),
        ir,
        first_program: Program::Llc,
        launches: vec![build.launch],
    }
}

/// Triton's LLVM is newer than llc, which takes the bits of a float only as those of a double.
fn in_older_syntax(ir: &str) -> String {
    let respell = |piece: &str| {
        let word = piece.trim_end_matches(ends_word);
        let value = match word.strip_prefix("f0x") {
            Some(digits) if digits.len() == 8 => u32::from_str_radix(digits, 16).ok().map(f32::from_bits),
            _ => (word == "-inf").then_some(f32::NEG_INFINITY),
        };
        value.map_or(piece.into(), |value| {
            format!("0x{:016X}{}", f64::from(value).to_bits(), &piece[word.len()..])
        })
    };
    ir.split_inclusive(ends_word).map(respell).collect()
}

fn ends_word(character: char) -> bool {
    " ,)>\n".contains(character)
}

fn of_tinygrad(target: Target, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Workload>> {
    let (packages, folder) = (installed("WAVESMITH_TINYGRAD", "tinygrad/device.py")?, tempfile::tempdir()?);
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("tinygrad_kernels.py")]).arg(folder.path()).env("PYTHONPATH", packages);
    output(python.env("DEV", format!("NULL:AMDLLVM:{}", target.name())).env("PARALLEL", "0"), &[])?;
    let mut workloads = Vec::new();
    for file in WalkDir::new(&folder).min_depth(1).sort_by_file_name() {
        let file = file?;
        let name = file.file_name().to_string_lossy();
        if is_wanted(&name) {
            let (name, ir) = (format!("tinygrad/{name}"), fs::read_to_string(file.path())?);
            let launches = launches(&directives(&ir, ";"))?;
            workloads.push(Workload { name, ir: ir.into(), first_program: Program::Opt, launches });
        }
    }
    Ok(workloads)
}
