//! Has LLVM's tools judge an object of ours and its assembly.

mod assembler;
mod disassembly;
mod sections;

use anyhow::{Context, Result, ensure};
use wavesmith_elf::{CodeObject, pal};
use wavesmith_isa::{Os, Target};
use wavesmith_test_support::{INPUT, OUTPUT, Tools, llvm_target_args};

pub use disassembly::decoded;

/// The programs that [`check`] runs.
pub const TOOLS: [&str; 2] = ["llvm-mc-22", "llvm-objdump-22"];

/// Checks that llvm-objdump decodes every instruction and descriptor, that descriptors and metadata
/// agree with that code, and that llvm-mc and our assembler turn the assembly into the same bytes and
/// metadata. So must our assembler with our disassembly.
pub fn check(tools: &Tools, file: &[u8], assembly: &str, target: Target) -> Result<()> {
    let object = CodeObject::parse(file)?;
    disassembly::check(tools, file, &object, target).context("llvm-objdump")?;
    let theirs = check_assembly(tools, file, &object, assembly, target).context("llvm-mc")?;
    check_assembler(assembly.as_bytes(), &theirs, target).context("our assembler")?;
    // An HSA object records a wave size only for its kernels.
    let has_wave_size = object.abi != Os::Hsa || !object.kernels.is_empty();
    let listed = if has_wave_size { target } else { object.target };
    check_assembler(object.disassemble().as_bytes(), &theirs, listed)
        .context("our assembler, on our disassembly")
}

/// Checks that our assembler makes of `text` what llvm-mc made of it.
pub fn check_assembler(text: &[u8], theirs: &[u8], target: Target) -> Result<()> {
    assembler::compare(wavesmith::assemble(&target.into(), text)?.elf(), theirs)
}

/// The relocatable object that llvm-mc makes of `text`.
pub fn assemble_with_llvm(tools: &Tools, text: &[u8], triple: &str, target: Target) -> Result<Vec<u8>> {
    let mut args = vec![format!("--triple={triple}")];
    args.extend(llvm_target_args(target));
    args.extend(["--filetype=obj", INPUT, "-o", OUTPUT].map(String::from));
    tools.run("llvm-mc-22", &args, text)
}

fn check_assembly(
    tools: &Tools,
    file: &[u8],
    object: &CodeObject<'_>,
    assembly: &str,
    target: Target,
) -> Result<Vec<u8>> {
    let raw_word = assembly.lines().find(|line| line.trim_start().starts_with(".long"));
    ensure!(raw_word.is_none(), "the assembly holds `{}`", raw_word.unwrap_or_default().trim());

    let system = if object.abi == Os::Hsa { Os::Hsa } else { Os::Pal };
    let assembled = assemble_with_llvm(tools, assembly.as_bytes(), system.triple(), target)?;
    sections::compare(file, &assembled)?;

    let theirs = CodeObject::parse(&assembled)?;
    ensure!(theirs.target == object.target, "the ELF flags differ");
    let kernels = |object: &CodeObject<'_>| {
        object.kernels.iter().map(|kernel| kernel.metadata.clone()).collect::<Vec<_>>()
    };
    ensure!(kernels(&theirs) == kernels(object), "the kernels' metadata differs");
    ensure!(
        theirs.pipeline().map(sorted) == object.pipeline().map(sorted),
        "the pipeline's metadata differs"
    );
    Ok(assembled)
}

/// The order of a map's keys has no meaning.
fn sorted(pipeline: &pal::Pipeline) -> pal::Pipeline {
    let mut pipeline = pipeline.clone();
    pipeline.hardware_stages.sort_by_key(|entry| entry.0);
    pipeline.shaders.sort_by_key(|entry| entry.0);
    pipeline.shader_functions.sort_by(|a, b| a.0.cmp(&b.0));
    pipeline
}
