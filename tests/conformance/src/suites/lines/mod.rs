//! Source lines, as LLVM's tools read them from our objects.

pub mod corpus;
pub mod frames;

use anyhow::{Context as _, Result, ensure};
use object::{Object, ObjectSection};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, Tools, llvm_disassembles, llvm_target_args};

use crate::encoding;

const TOOLS: [&str; 5] = ["clang-22", "opt-22", "llvm-dwarfdump-22", "llvm-objdump-22", "llvm-symbolizer-22"];

/// An instruction as `llvm-objdump -dl` shows it.
#[derive(PartialEq)]
struct Instruction {
    address: u64,
    mnemonic: String,
    /// 0 before the first line that is shown.
    line: u32,
}

fn verify(tools: &Tools, object: &[u8]) -> Result<()> {
    let report = String::from_utf8(tools.run("llvm-dwarfdump-22", &["--verify", INPUT], object)?)?;
    ensure!(
        report.contains("Verifying unit: 1 / 1") && !report.contains("warning"),
        "llvm-dwarfdump: {report}"
    );
    Ok(())
}

/// Where LLVM has no disassembler, we find the instructions and `llvm-symbolizer` their lines.
fn symbolized(tools: &Tools, object: &[u8], target: Target) -> Result<Vec<Instruction>> {
    let file = object::File::parse(object)?;
    let text = file.section_by_name(".text").context("there is no code")?;
    let listed = encoding::decoded(text.data()?, target)?;
    let mut args = ["--no-inlines", "--functions=none", "--obj", INPUT].map(String::from).to_vec();
    args.extend(listed.iter().map(|(offset, _)| format!("{:#x}", text.address() + offset)));
    let report = String::from_utf8(tools.run("llvm-symbolizer-22", &args, object)?)?;
    let lines =
        Vec::from_iter(report.lines().filter_map(|place| place.rsplit(':').nth(1)?.parse::<u32>().ok()));
    ensure!(
        lines.len() == listed.len(),
        "llvm-symbolizer answers for {} of {} addresses",
        lines.len(),
        listed.len()
    );
    let instruction = |((offset, code), line): ((u64, String), u32)| {
        let mnemonic = code.split(' ').next().unwrap_or_default().to_owned();
        Instruction { address: text.address() + offset, mnemonic, line }
    };
    Ok(listed.into_iter().zip(lines).map(instruction).collect())
}

fn instructions(tools: &Tools, object: &[u8], target: Target) -> Result<Vec<Instruction>> {
    if !llvm_disassembles(target) {
        return symbolized(tools, object, target);
    }
    let args = [&llvm_target_args(target)[..], &["-dl".into(), INPUT.into()]].concat();
    let listing = tools.run("llvm-objdump-22", &args, object)?;
    let (mut instructions, mut line) = (Vec::new(), 0);
    for text in String::from_utf8_lossy(&listing).lines() {
        if let Some(number) = text.strip_prefix("; ").and_then(|it| it.rsplit(':').next()?.parse().ok()) {
            line = number;
        } else if let Some((code, comment)) = text.strip_prefix('\t').and_then(|it| it.split_once("// ")) {
            let address = u64::from_str_radix(comment.split(':').next().context("no address")?, 16)?;
            let mnemonic = code.split_whitespace().next().unwrap_or_default().to_owned();
            instructions.push(Instruction { address, mnemonic, line });
        }
    }
    Ok(instructions)
}
