//! Programs of our own, in which a comment names an instruction of its line and the calls that lead there.

use anyhow::{Context as _, Result, ensure};
use wavesmith::{Input, Library, Options};
use wavesmith_elf::CodeObject;
use wavesmith_isa::{Os, Target};
use wavesmith_test_support::{INPUT, OUTPUT, Programs, Tools};

use super::{TOOLS, instructions, verify};
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::{compile, encoding, spirv};

/// `// MNEMONIC FUNCTION CALLER:LINE ...`
const KERNEL: &str = "\
float outer(float x);
#ifndef CALLER
static float inner(float x) {
    return __builtin_amdgcn_sinf(x); // v_sin_f32 inner outer:7 k:13
}
float outer(float x) {
    x = inner(x);
    return __builtin_amdgcn_cosf(x); // v_cos_f32 outer k:13
}
#endif
#ifndef CALLEE
kernel void k(global float *y) {
    float x = outer(y[__builtin_amdgcn_workitem_id_x()]);
    y[0] = __builtin_truncf(x); // v_trunc_f32 k
}
#endif
";

const SHADER: &str = "\
#version 450
layout(location = 0) in float v;
layout(location = 0) out vec4 color;
float inner(float x) {
    return sin(x); // v_sin_f32 inner outer:8 main:12
}
float outer(float x) {
    x = inner(x);
    return floor(x); // v_floor_f32 outer main:12
}
void main() {
    float x = outer(v);
    color = vec4(x); // exp main
}
";

const OPTIMIZED: &str = "-O2";
const UNOPTIMIZED: &str = "-O2 -Xclang -disable-llvm-passes";

pub fn run(context: &Context) -> Result<Vec<Case>> {
    [&TOOLS[..], &encoding::TOOLS, &spirv::TOOLS]
        .iter()
        .try_for_each(|tools| context.tools.require(tools))?;
    let (tools, mut cases) = (&context.tools, Vec::new());
    for (index, (name, flags, library)) in [
        ("inlined-by-clang", format!("-S {OPTIMIZED}"), None),
        ("inlined-by-us", format!("-S {UNOPTIMIZED} -gembed-source"), None),
        ("bitcode", format!("-c {OPTIMIZED} -gembed-source"), None),
        ("unoptimized-bitcode", format!("-c {UNOPTIMIZED} -gline-tables-only"), None),
        ("library", format!("-S {OPTIMIZED} -DCALLER"), Some(format!("-c {OPTIMIZED} -DCALLEE"))),
    ]
    .into_iter()
    .enumerate()
    .filter(|(_, case)| context.wants_case(case.0))
    {
        cases.extend(context.targets_of(index).filter(|&it| Programs::Kernels.run_on(it)).map(|target| {
            let outcome = Outcome::of(|| {
                let mut options = compile::options();
                if let Some(flags) = &library {
                    options.libraries.push(Library::new("library", clang(tools, flags, target)?)?);
                }
                check(context, name, KERNEL, &clang(tools, &flags, target)?, target, &options)
            });
            Case::new(name, target, outcome)
        }));
    }
    let shaders =
        [("opline", "-g", false), ("non-semantic", "-gVS", false), ("inlined-by-spirv-opt", "-gVS", true)];
    for (index, (name, flag, optimizes)) in
        shaders.into_iter().enumerate().filter(|(_, case)| context.wants_case(case.0))
    {
        cases.extend(context.targets_of(index).filter(|&it| Programs::Shaders.run_on(it)).map(|target| {
            let outcome = Outcome::of(|| {
                let mut module = spirv::glslang(tools, SHADER.as_bytes(), "frag", "vulkan1.0", &[flag])?;
                if optimizes {
                    module = spirv::optimize(tools, &module, &["--inline-entry-points-exhaustive".into()])?;
                }
                check(context, name, SHADER, &module, target, &compile::options())
            });
            Case::new(name, target, outcome)
        }));
    }
    if context.wants_case("llc") {
        cases.extend(context.targets_of(0).filter(|&it| Programs::Kernels.run_on(it)).map(|target| {
            let outcome = Outcome::of(|| {
                let ir = clang(tools, &format!("-S {OPTIMIZED} -gembed-source"), target)?;
                let ir = tools.run(
                    "opt-22",
                    &["-passes=internalize,globaldce", "-internalize-public-api-list=k", INPUT, "-o", OUTPUT],
                    &ir,
                )?;
                for object in [tools.llc(&ir, Os::Hsa.triple(), target)?, tools.llc_and_link(&ir, target)?] {
                    check_marks(tools, KERNEL, &object, target)?;
                }
                Ok(Outcome::Passed)
            });
            Case::new("llc", target, outcome)
        }));
    }
    Ok(cases)
}

fn clang(tools: &Tools, flags: &str, target: Target) -> Result<Vec<u8>> {
    let args = format!(
        "-x cl -target amdgcn-amd-amdhsa -mcpu={} -nogpulib -emit-llvm -g -fdebug-compilation-dir=/src {flags} {INPUT} -o {OUTPUT}",
        target.name()
    );
    tools.run("clang-22", &Vec::from_iter(args.split(' ')), KERNEL.as_bytes())
}

fn check(
    context: &Context,
    name: &str,
    source: &str,
    input: &[u8],
    target: Target,
    options: &Options,
) -> Result<Outcome> {
    let output = match compile::compile(context, name, Input::detect(input)?, target, options)? {
        Ok(output) => output,
        Err(refusal) => return Ok(refusal),
    };
    let (tools, assembly) = (&context.tools, output.assembly()?);
    verify(tools, output.elf())?;
    check_marks(tools, source, output.elf(), target)?;
    let system = CodeObject::parse(output.elf())?.abi;
    let lines = |object: &[u8]| {
        anyhow::Ok(Vec::from_iter(instructions(tools, object, target)?.into_iter().map(|it| it.line)))
    };
    for (assembler, object) in [
        ("llvm-mc", encoding::assemble_with_llvm(tools, assembly.as_bytes(), system.triple(), target)?),
        ("our assembler", wavesmith::assemble(&target.into(), assembly.as_bytes())?.into_elf()),
    ] {
        verify(tools, &object).context(assembler)?;
        ensure!(lines(&object)? == lines(output.elf())?, "{assembler} makes other lines of the listing");
    }
    Ok(Outcome::Passed)
}

/// `llvm-objdump`, `llvm-symbolizer` and our reader must all find what the comments say.
fn check_marks(tools: &Tools, source: &str, object: &[u8], target: Target) -> Result<()> {
    let (instructions, parsed) = (instructions(tools, object, target)?, CodeObject::parse(object)?);
    let lines = parsed.lines()?.context("we read no lines")?;
    let code = parsed.segments.iter().find(|segment| segment.executable).context("there is no code")?;
    for (number, mark) in
        (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once("// ")?.1)))
    {
        let mut words = mark.split(' ');
        let (mnemonic, function) = words.next().zip(words.next()).context("a mark is incomplete")?;
        let expected =
            Vec::from_iter([format!("{function}:{number}")].into_iter().chain(words.map(String::from)));
        let found =
            instructions.iter().find(|it| it.mnemonic.starts_with(mnemonic)).context(mnemonic.to_owned())?;
        ensure!(found.line == number, "llvm-objdump has `{mnemonic}` on line {}", found.line);

        let args = ["--inlines", "--functions=short", "--obj", INPUT, &format!("{:#x}", found.address)];
        let report = String::from_utf8(tools.run("llvm-symbolizer-22", &args, object)?)?;
        let report = Vec::from_iter(report.lines());
        let frame = |pair: &[&str]| Some(format!("{}:{}", pair[0], pair.get(1)?.rsplit(':').nth(1)?));
        let theirs = Vec::from_iter(report.chunks(2).filter_map(frame));
        // The listing of a relocatable object counts from the section's start.
        let place = lines
            .place_at(found.address - instructions[0].address + code.address)
            .context("we read no line")?;
        let ours = Vec::from_iter(
            lines.table.frames(place).map(|it| format!("{}:{}", lines.table[it.subprogram].name, it.line)),
        );
        // clang may put a stub round an OpenCL kernel.
        let has_only_stubs = theirs.iter().skip(expected.len()).all(|frame| frame == "k:12");
        ensure!(
            theirs.starts_with(&expected) && has_only_stubs,
            "llvm-symbolizer has `{mnemonic}` in {theirs:?}"
        );
        ensure!(ours == theirs, "we read `{mnemonic}` as in {ours:?}");
    }
    Ok(())
}
