//! Programs in C++ and Zig: their LLVM IR, and the results of their native runs.

use anyhow::{Result, ensure};
use wavesmith_isa::{Target, WaveSize};
use wavesmith_test_support::{Arg, Buffer, INPUT, Launch, OUTPUT, Scalar, Tolerance, Tools, Values};

pub const TOOLS: [&str; 4] = ["clang-22", "g++", "zig", "bash"];

const PRELUDE: &str = include_str!("../../../calls/prelude.h");
const ZIG_FILE: &str = "program.zig";
/// The work-items of a launch, and the results of each.
const ITEMS: u32 = 70;
const WORDS: u32 = 8;

pub fn with_prelude(source: &str) -> String {
    format!("#define ITEMS {ITEMS}\n#define WORDS {WORDS}\n{PRELUDE}#line 1\n{source}")
}

/// The IR of one half of a program, or of the whole.
pub fn cpp_to_ir(
    tools: &Tools,
    source: &str,
    level: &str,
    half: Option<usize>,
    target: Target,
) -> Result<Vec<u8>> {
    let fixed =
        "-x hip --cuda-device-only -nogpulib -nogpuinc -std=c++17 -mcode-object-version=5 -S -emit-llvm";
    let mut args: Vec<String> =
        fixed.split(' ').chain([level, INPUT, "-o", OUTPUT]).map(String::from).collect();
    args.push(format!("--offload-arch={}", target.name()));
    args.extend(half.into_iter().flat_map(|half| ["-fgpu-rdc".into(), format!("-DPART={half}")]));
    args.extend((target.wave_size() == WaveSize::Wave64).then(|| "-mwavefrontsize64".into()));
    tools.run("clang-22", &args, with_prelude(source).as_bytes())
}

pub fn cpp_launch(tools: &Tools, source: &str) -> Result<Launch> {
    let script = format!("g++ -x c++ -std=c++17 -O1 -fno-strict-aliasing {INPUT} -o native && ./native");
    expecting(&tools.run("bash", &["-c", &script], with_prelude(source).as_bytes())?)
}

pub fn zig_to_ir(tools: &Tools, source: &str, target: Target) -> Result<Vec<u8>> {
    let has_wave32 = target.with_wave_size(WaveSize::Wave32).is_ok();
    let wave = match target.wave_size() {
        WaveSize::Wave32 => "+wavefrontsize32",
        WaveSize::Wave64 if has_wave32 => "+wavefrontsize64-wavefrontsize32",
        WaveSize::Wave64 => "",
    };
    let args = format!(
        "build-obj {ZIG_FILE} -target amdgcn-amdhsa -mcpu {}{wave} -O Debug -fno-emit-bin -femit-llvm-ir={OUTPUT}",
        target.name()
    );
    tools.run_on("zig", &Vec::from_iter(args.split(' ')), &[(ZIG_FILE, source.as_bytes())])
}

pub fn zig_launch(tools: &Tools, source: &str) -> Result<Launch> {
    let source = format!("{source}\npub const main = print;");
    expecting(&tools.run_on("zig", &["run", ZIG_FILE], &[(ZIG_FILE, source.as_bytes())])?)
}

fn expecting(results: &[u8]) -> Result<Launch> {
    ensure!(results.len() == (4 * WORDS * ITEMS) as usize, "the native run printed {} bytes", results.len());
    let after = Some((Values::from_bytes(Scalar::Unsigned(4), results), Tolerance::Exact));
    Ok(super::launch("k", ITEMS, Arg::Buffer(Buffer { before: None, after })))
}
