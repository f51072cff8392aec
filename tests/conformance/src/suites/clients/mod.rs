//! Programs that load code objects for a living read ours: AMD's code object manager, which HIP
//! uses, and tinygrad's ELF loader. The objects are those of the benchmark's kernels.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith::{Compiler, Input, Options};
use wavesmith_elf::CodeObject;
use wavesmith_isa::Target;
use wavesmith_test_support::{installed, output};

use crate::case::{Case, Outcome};
use crate::context::Context;

/// Between them these have LDS, scratch, local pointers, hidden arguments and two kernels in one object.
const KERNELS: [&str; 4] = ["nbody.cl", "sha256.cl", "sort.cl", "traverse.cl"];

/// Builds a C program that uses comgr, in `folder`.
pub fn comgr_client(folder: &Path, source: &[u8]) -> Result<PathBuf> {
    let prefix = installed("WAVESMITH_COMGR", "include/amd_comgr/amd_comgr.h")?;
    let (client, libraries) = (folder.join("client"), prefix.join("lib"));
    let mut compile = Command::new("cc");
    compile
        .args(["-x", "c", "-", "-o"])
        .arg(&client)
        .arg("-I")
        .arg(prefix.join("include"))
        .arg("-L")
        .arg(&libraries);
    output(compile.arg(format!("-Wl,-rpath,{}", libraries.display())).arg("-lamd_comgr"), source)?;
    Ok(client)
}

pub fn run_comgr(context: &Context) -> Result<Vec<Case>> {
    let folder = tempfile::tempdir()?;
    let client = comgr_client(folder.path(), include_bytes!("comgr.c"))?;
    for_each_kernel(context, |ir, target| {
        let file =
            Compiler::new().compile(&target.into(), Input::LlvmIr(ir), &Options::default())?.into_elf();
        let (read, expected) =
            (output(&mut Command::new(&client), &file)?, comgr_report(&CodeObject::parse(&file)?, target)?);
        ensure!(read == expected, "comgr reads\n{read}instead of\n{expected}");
        Ok(())
    })
}

fn comgr_report(object: &CodeObject<'_>, target: Target) -> Result<String> {
    let mut report = format!("amdgcn-amd-amdhsa--{target}\n");
    for of in object.kernels.iter().map(|kernel| &kernel.metadata) {
        for name in [&of.name, &of.symbol] {
            let symbol = object.symbol(name).context("a symbol is missing")?;
            writeln!(report, "{name} {} {}", symbol.address, symbol.size)?;
        }
        let sizes = [of.kernarg_segment_size, of.group_segment_fixed_size, of.private_segment_fixed_size];
        for number in sizes.into_iter().chain([
            of.wavefront_size,
            of.sgpr_count,
            of.vgpr_count,
            of.max_flat_workgroup_size,
        ]) {
            writeln!(report, "{number}")?;
        }
        for arg in &of.args {
            writeln!(report, "{} {} {}", arg.value_kind.keyword(), arg.offset, arg.size)?;
        }
    }
    Ok(report)
}

pub fn run_tinygrad(context: &Context) -> Result<Vec<Case>> {
    let packages = installed("WAVESMITH_TINYGRAD", "tinygrad/runtime/support/elf.py")?;
    context.tools.require(&["python3"])?;
    for_each_kernel(context, |ir, target| {
        // tinygrad takes one kernel from each object.
        let (mut compiler, mut options) = (Compiler::new(), Options::default());
        let all = compiler.compile(&target.into(), Input::LlvmIr(ir), &options)?;
        options.entry = all.entry_points().last().map(|entry| entry.name.clone());
        let file = compiler.compile(&target.into(), Input::LlvmIr(ir), &options)?.into_elf();
        let mut python = Command::new("python3");
        let read =
            output(python.args(["-c", include_str!("tinygrad.py")]).env("PYTHONPATH", &packages), &file)?;
        ensure!(
            read == tinygrad_report(&CodeObject::parse(&file)?)?,
            "tinygrad loads something else: {read:.80}"
        );
        Ok(())
    })
}

/// The image runs from the descriptor to the end of the code.
fn tinygrad_report(object: &CodeObject<'_>) -> Result<String> {
    let (kernel, text) = object
        .kernels
        .first()
        .zip(object.segments.iter().find(|segment| segment.executable))
        .context("no kernel")?;
    let of = kernel.descriptor;
    let mut report = format!("{} {} {} {}\n", kernel.entry, of.lds_bytes, of.scratch_bytes, of.kernarg_bytes);
    for byte in &object.image(0)[kernel.descriptor_address as usize..(text.address + text.size) as usize] {
        write!(report, "{byte:02x}")?;
    }
    Ok(report + "\n")
}

fn for_each_kernel(
    context: &Context,
    check: impl Fn(&[u8], Target) -> Result<()> + Sync,
) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22"])?;
    context.tools.device_libraries()?;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benches/kernels");
    let names = KERNELS.into_iter().filter(|name| context.wants_stage("kernel") && context.wants_case(name));
    let jobs: Vec<_> =
        names.flat_map(|name| context.targets.iter().map(move |&target| (name, target))).collect();
    let case = |(name, target)| {
        let checked = || check(&context.tools.opencl_to_ir(&folder.join(name), &[], target)?, target);
        Case::new(name, target, Outcome::of(|| checked().map(|()| Outcome::Passed)))
    };
    Ok(jobs.into_par_iter().map(case).collect())
}
