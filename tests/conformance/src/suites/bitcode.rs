//! Bitcode beside text: a module must give the same object in both, byte for byte.

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use wavesmith::{Compiler, ErrorKind, Input, Library, Options};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT};

use super::{calls, llvm_amdgpu, piglit};
use crate::case::{Case, Outcome};
use crate::context::Context;

const TOOLS: [&str; 2] = ["llvm-as-22", "llvm-dis-22"];
const SAME_OBJECT: &str = "the same object";
const SAME_REFUSAL: &str = "refused in both forms";

const HIP_PROGRAM: &str = include_str!("../../calls/virtual.cpp");
const ZIG_PROGRAM: &str = include_str!("../../calls/debug.zig");
const OPENCL_PROGRAM: &str = "
    __attribute__((reqd_work_group_size(64, 1, 1), vec_type_hint(uint4)))
    kernel void k(global float4 *restrict out, global const float4 *restrict in, local int *count) {
        size_t i = get_global_id(0);
        if (atomic_inc(count) == 3) printf(\"%f\\n\", in[i].x);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = pow(sin(in[i]), 1.5f) / tgamma(in[i + *count]);
    }";

/// Options that make clang write other blocks and records.
const FORMS: [&str; 7] = [
    "-O0",
    "-O2 -ffast-math",
    "-O0 -g",
    "-O2 -gdwarf-5 -gembed-source -fno-discard-value-names",
    "-O2 -flto=thin",
    "-O2 -flto=full",
    "-O2 -Xclang -emit-llvm-uselists",
];

/// What clang and Zig write, beside the text that llvm-dis makes of it.
pub fn run(context: &Context) -> Result<Vec<Case>> {
    let tools = &context.tools;
    tools.require(&["clang-22", "zig", "llvm-dis-22"])?;
    let mut options = Options::default();
    options.libraries = vec![Library::device_libraries(tools.device_libraries()?)?];
    let clang = ["cl", "hip"].iter().flat_map(|language| FORMS.map(|form| format!("{language} {form}")));
    let names = clang.chain(["zig Debug", "zig ReleaseFast"].map(String::from));
    let names = names.filter(|name| context.wants_case(name)).enumerate();
    let jobs = names.flat_map(|(index, name)| context.targets_of(index).map(move |it| (name.clone(), it)));
    let check = |name: &str, target: Target| {
        let cpu = target.name();
        let clang =
            |machine: &str| format!("-x {name} {machine}={cpu} -nogpulib -c -emit-llvm {INPUT} -o {OUTPUT}");
        let (program, args, file, source) = match name.split_once(' ') {
            Some(("zig", mode)) => {
                let output = format!("-fno-emit-bin -femit-llvm-bc={OUTPUT}");
                let args = format!("build-obj a.zig -target amdgcn-amdhsa -mcpu {cpu} -O {mode} {output}");
                ("zig", args, "a.zig", ZIG_PROGRAM.to_owned())
            }
            Some(("cl", _)) => {
                ("clang-22", clang("-target amdgcn-amd-amdhsa -mcpu"), INPUT, OPENCL_PROGRAM.to_owned())
            }
            _ => {
                let machine = "--cuda-device-only --no-gpu-bundle-output -nogpuinc -std=c++17 --offload-arch";
                ("clang-22", clang(machine), INPUT, calls::with_prelude(HIP_PROGRAM))
            }
        };
        let bitcode =
            tools.run_on(program, &Vec::from_iter(args.split(' ')), &[(file, source.as_bytes())])?;
        let text = tools.run("llvm-dis-22", &[INPUT, "-o", OUTPUT], &bitcode)?;
        match compare(context, name, &text, &bitcode, target, &options)? {
            Some(refusal) => bail!("both forms are refused: {refusal}"),
            None => Ok(Outcome::Passed),
        }
    };
    let case =
        |(name, target): (String, Target)| Case::new(&name, target, Outcome::of(|| check(&name, target)));
    Ok(Vec::from_iter(jobs).into_par_iter().map(case).collect())
}

pub fn run_llvm_amdgpu(context: &Context) -> Result<Vec<Case>> {
    run_texts(context, llvm_amdgpu::FOLDER, |row, processor| {
        let (text, verdict) = (row.contents()?, llvm_amdgpu::llc_verdict(row, processor)?);
        Ok((llvm_amdgpu::in_wave_size(&text, processor, verdict == "wave64")?, text))
    })
}

pub fn run_llvm_wide(context: &Context) -> Result<Vec<Case>> {
    run_texts(context, llvm_amdgpu::WIDE, |row, processor| {
        let text = row.contents()?;
        Ok((llvm_amdgpu::in_wave_size(&text, processor, row.column("wave")? == "64")?, text))
    })
}

pub fn run_piglit(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22"])?;
    context.tools.device_libraries()?;
    run_texts(context, piglit::FOLDER, |row, target| Ok((target, piglit::to_ir(context, row, target)?)))
}

/// Each text of a set, beside the bitcode that llvm-as makes of it.
fn run_texts(
    context: &Context,
    folder: &str,
    text: impl Fn(&crate::manifest::Row, Target) -> Result<(Target, Vec<u8>)> + Sync,
) -> Result<Vec<Case>> {
    context.tools.require(&TOOLS)?;
    let mut options = Options::default();
    options.allow_undefined = true;
    context.for_each_file(folder, |row, processor| {
        // LLVM's machine IR has no bitcode.
        if row.file().ends_with(".mir") {
            return Vec::new();
        }
        let mut part = SAME_OBJECT;
        let outcome = Outcome::of(|| {
            let (target, text) = text(row, processor)?;
            let bitcode = context.tools.run("llvm-as-22", &[INPUT, "-o", OUTPUT], &text)?;
            if compare(context, row.file(), &text, &bitcode, target, &options)?.is_some() {
                part = SAME_REFUSAL;
            }
            Ok(Outcome::Passed)
        });
        vec![Case { part: Some(part.to_owned()), ..Case::new(row.file(), processor, outcome) }]
    })
}

/// Fails unless both forms give one object, or are refused alike. Gives the refusal.
fn compare(
    context: &Context,
    name: &str,
    text: &[u8],
    bitcode: &[u8],
    target: Target,
    options: &Options,
) -> Result<Option<wavesmith::Error>> {
    let mut compiler = Compiler::new();
    let mut compile = |bytes, extension: &str| {
        context.keep(name, target, extension, bytes)?;
        let output = Input::detect(bytes).and_then(|input| compiler.compile(&target.into(), input, options));
        if let (Ok(output), Some(_)) = (&output, &context.keep) {
            context.keep(name, target, &format!("{extension}.s"), output.assembly()?.as_bytes())?;
        }
        anyhow::Ok(output)
    };
    match (compile(text, "ll")?, compile(bitcode, "bc")?) {
        (Ok(text), Ok(bitcode)) => ensure!(text.elf() == bitcode.elf(), "the objects differ"),
        // The messages may differ, because llvm-as renames intrinsics.
        (Err(text), Err(bitcode)) if text.kind() == bitcode.kind() && text.kind() != ErrorKind::Internal => {
            return Ok(Some(text));
        }
        (Ok(_), Err(error)) => bail!("only the bitcode is refused: {}", error.diagnostic().message),
        (Err(error), Ok(_)) => bail!("only the text is refused: {}", error.diagnostic().message),
        (Err(text), Err(bitcode)) => bail!("the text gives `{text}`, and the bitcode `{bitcode}`"),
    }
    Ok(None)
}
