//! Our assembler beside llvm-mc: on llc's listings of the corpus, and on text as people write it.

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith_isa::{Feature, Os, Target, WaveSize};
use wavesmith_test_support::{INPUT, OUTPUT, Programs, llvm_target_args};

use super::{llvm_amdgpu, piglit};
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::encoding;
use crate::manifest::Row;

const TOOLS: [&str; 2] = ["llc-22", "llvm-mc-22"];
/// Files for every processor. They choose their lines with `.if`.
const WRITTEN: [(&str, &str); 2] =
    [("instructions.s", include_str!("instructions.s")), ("directives.s", include_str!("directives.s"))];

/// The files of this set's own.
pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&TOOLS)?;
    let files = WRITTEN.iter().filter(|(name, _)| context.wants_case(name));
    let jobs: Vec<_> = files
        .flat_map(|file| context.targets.iter().map(move |&target| (file, target)))
        .filter(|&((_, text), target)| Programs::Kernels.run_on(target) || !text.contains(".amdhsa_kernel"))
        .collect();
    let case = |(&(name, text), processor): (&(&str, &str), Target)| {
        let check = |target: Target| {
            let (lanes, graphics) = (target.wave_size().lanes(), u8::from(Programs::Shaders.run_on(target)));
            // A kernel's directives cannot be chosen with `.if`.
            let is_unified = target.has_feature(Feature::UnifiedRegisters);
            let text = if is_unified { text.to_owned() } else { text.replace(".amdhsa_accum_offset 4", "") };
            let text = format!(".set lanes, {lanes}\n.set graphics, {graphics}\n{text}");
            let theirs =
                encoding::assemble_with_llvm(&context.tools, text.as_bytes(), Os::Hsa.triple(), target)?;
            encoding::check_assembler(text.as_bytes(), &theirs, target).map(|()| Outcome::Passed)
        };
        Case::new(name, processor, Outcome::in_each_wave_size(processor, check))
    };
    Ok(jobs.into_par_iter().map(case).collect())
}

/// Kernels get HSA and shaders PAL, unless the test names a system.
pub fn run_llvm_amdgpu(context: &Context) -> Result<Vec<Case>> {
    run_listings(context, llvm_amdgpu::FOLDER, |row, processor| {
        let is_kernel = |convention| ["kernel", "func", "-"].contains(&convention);
        let triple = match row.column("triple")? {
            "-" | "amdgcn--" if row.column("conventions")?.split(',').all(is_kernel) => Os::Hsa.triple(),
            "-" | "amdgcn--" => Os::Pal.triple(),
            own => own,
        };
        let (ir, verdict) = (row.contents()?, llvm_amdgpu::llc_verdict(row, processor)?);
        let target = llvm_amdgpu::in_wave_size(&ir, processor, verdict == "wave64")?;
        Ok((verdict != "no").then(|| (ir, triple.to_owned(), target)))
    })
}

pub fn run_llvm_wide(context: &Context) -> Result<Vec<Case>> {
    run_listings(context, llvm_amdgpu::WIDE, |row, processor| {
        let ir = row.contents()?;
        let target = llvm_amdgpu::in_wave_size(&ir, processor, row.column("wave")? == "64")?;
        Ok(Some((ir, row.column("triple")?.to_owned(), target)))
    })
}

pub fn run_piglit(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22"])?;
    context.tools.device_libraries()?;
    run_listings(context, piglit::FOLDER, |row, target| {
        Ok(Some((piglit::to_ir(context, row, target)?, Os::Hsa.triple().to_owned(), target)))
    })
}

/// A file's IR, its triple and its target, unless llc is known to refuse it.
type Job = Option<(Vec<u8>, String, Target)>;

/// llc 22 loops for ever on some formatted accesses of 16-bit data, on a processor that has none.
fn may_hang_llc(ir: &[u8], target: Target) -> bool {
    let is_narrow_access = |line: &str| {
        ["amdgcn.image.", ".format.", ".tbuffer."].iter().any(|name| line.contains(name))
            && ["half", "i16", "bfloat"].iter().any(|ty| line.contains(ty))
    };
    !target.has_feature(Feature::D16) && String::from_utf8_lossy(ir).lines().any(is_narrow_access)
}

/// A file that LLVM's own tools refuse has no bytes to compare with. It is no case, and the run says how many there are.
fn run_listings(
    context: &Context,
    folder: &str,
    job: impl Fn(&Row, Target) -> Result<Job> + Sync,
) -> Result<Vec<Case>> {
    const NO_REFERENCE: &str = "LLVM makes no object";
    context.tools.require(&TOOLS)?;
    let mut cases = context.for_each_file(folder, |row, processor| {
        let outcome = Outcome::of(|| {
            let job = job(row, processor)?.filter(|(ir, triple, target)| {
                // We refuse HSA where the processor has none.
                (Programs::Kernels.run_on(*target) || !triple.contains("amdhsa"))
                    && !may_hang_llc(ir, *target)
            });
            let reference = job.and_then(|(ir, triple, target)| {
                let mut args = vec![format!("-mtriple={triple}")];
                args.extend(llvm_target_args(target));
                args.extend(["-O2", INPUT, "-o", OUTPUT].map(String::from));
                let listing = context.tools.run("llc-22", &args, &ir).ok()?;
                let object = encoding::assemble_with_llvm(&context.tools, &listing, &triple, target).ok()?;
                Some((listing, object, target))
            });
            let Some((listing, object, target)) = reference else {
                return Ok(Outcome::Unsupported(NO_REFERENCE.into()));
            };
            context.keep(row.file(), target, "llc.s", &listing)?;
            let wave32 = target.wave_size() == WaveSize::Wave32;
            encoding::check_assembler(&listing, &object, target)
                .with_context(|| if wave32 { "wave32" } else { "wave64" })?;
            Ok(Outcome::Passed)
        });
        vec![Case::new(row.file(), processor, outcome)]
    })?;
    let without =
        cases.extract_if(.., |case| case.outcome == Outcome::Unsupported(NO_REFERENCE.into())).count();
    println!("  {NO_REFERENCE} of {without} more");
    ensure!(!cases.is_empty() || without < 50, "{NO_REFERENCE} of any file");
    Ok(cases)
}
