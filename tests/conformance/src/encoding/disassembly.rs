//! Holds what an object says of itself against LLVM's disassembly of its code.

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSection};
use wavesmith_elf::{CodeObject, LoadedKernel, Symbol, SymbolKind};
use wavesmith_isa::{Os, Target, decode};
use wavesmith_test_support::{INPUT, Tools, llvm_disassembles, llvm_target_args};

/// llvm-objdump exits with 0 on garbage. It marks it in one of these ways.
const UNDECODED: [&str; 6] = [".long", ".byte", "<unknown>", "/*", "Invalid", "Error"];

pub fn check(tools: &Tools, file: &[u8], object: &CodeObject<'_>, target: Target) -> Result<()> {
    // A lone shader that only runs on into its epilog leaves the section empty, and llvm-objdump then omits it.
    let mut functions = object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
    let has_bytes = object.segments.iter().any(|segment| segment.executable && !segment.bytes.is_empty());
    let is_empty = functions.all(|symbol| symbol.size == 0);
    if is_empty && !has_bytes && object.kernels.is_empty() {
        return Ok(());
    }
    let text = object.segments.iter().find(|segment| segment.executable).context("there is no code")?;
    let listed = match llvm_disassembles(target) {
        true => list(tools, file, object, target)?,
        false => list_and_assemble(tools, text.bytes, target)?,
    };
    let instructions: Vec<_> = listed.iter().map(|(address, text)| (*address, text.as_str())).collect();
    // The listing of a relocatable object counts from the section's start.
    let shift = instructions.first().map_or(0, |first| text.address - first.0);
    for symbol in object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function) {
        let index =
            |address: u64| instructions.partition_point(|instruction| instruction.0 + shift < address);
        let body = &instructions[index(symbol.address)..index(symbol.address + symbol.size)];
        // A shader that runs on into an epilog may have nothing to do.
        let may_be_empty = symbol.size == 0 && object.kernel(symbol.name).is_none();
        ensure!(may_be_empty || !body.is_empty(), "`{}` has no instructions", symbol.name);
        check_function(object, symbol, &Usage::of(body), target)
            .with_context(|| format!("`{}`", symbol.name))?;
    }
    Ok(())
}

/// The code as llvm-objdump reads it, which must read each descriptor too.
fn list(tools: &Tools, file: &[u8], object: &CodeObject<'_>, target: Target) -> Result<Vec<(u64, String)>> {
    let mut args = llvm_target_args(target).to_vec();
    args.extend(["--disassemble-all", "--disassemble-zeroes", "--section=.text", INPUT].map(String::from));
    if !object.kernels.is_empty() {
        args.push("--section=.rodata".into());
    }
    let listing = tools.run("llvm-objdump-22", &args, file)?;
    let listing = String::from_utf8_lossy(&listing);
    let (data, code) = listing.split_once("Disassembly of section .text:").context("there is no code")?;

    let descriptors = data.lines().filter(|line| *line == ".end_amdhsa_kernel").count();
    ensure!(
        descriptors == object.kernels.len(),
        "it decodes {descriptors} of {} descriptors",
        object.kernels.len()
    );
    Ok(instructions(code)?.into_iter().map(|(address, text)| (address, text.into())).collect())
}

/// LLVM has no disassembler for GCN 1 and 2. There we read the code, and llvm-mc must make the same bytes of that text.
fn list_and_assemble(tools: &Tools, code: &[u8], target: Target) -> Result<Vec<(u64, String)>> {
    let listed = decoded(code, target)?;
    let text: String = listed.iter().flat_map(|(_, line)| [line.as_str(), "\n"]).collect();
    let assembled = super::assemble_with_llvm(tools, text.as_bytes(), Os::Pal.triple(), target)?;
    let assembled = object::File::parse(&*assembled)?;
    let theirs = assembled.section_by_name(".text").context("llvm-mc makes no code")?.data()?;
    ensure!(theirs == code, "llvm-mc makes other bytes of the instructions that we decode");
    Ok(listed)
}

/// The offset and text of each instruction, as we read it.
pub fn decoded(code: &[u8], target: Target) -> Result<Vec<(u64, String)>> {
    let words: Vec<_> = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut listed, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let decoded = decode(target, &words[at..])?;
        listed.push((4 * at as u64, decoded.display(target).to_string()));
        at += decoded.words;
    }
    Ok(listed)
}

/// The address and text of each instruction.
fn instructions(listing: &str) -> Result<Vec<(u64, &str)>> {
    let mut instructions = Vec::new();
    for line in listing.lines().filter(|line| line.starts_with('\t')) {
        let (text, comment) = line.split_once("//").with_context(|| format!("cannot read `{line}`"))?;
        let (address, words) = comment.split_once(':').with_context(|| format!("cannot read `{line}`"))?;
        // A branch's comment ends in the name of a symbol, which may be anything.
        let words = words.split('<').next().unwrap_or(words);
        if UNDECODED.iter().any(|mark| text.contains(mark) || words.contains(mark)) {
            bail!("it does not decode `{}`", line.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        instructions.push((u64::from_str_radix(address.trim(), 16)?, text.trim()));
    }
    Ok(instructions)
}

/// What a function's instructions name.
#[derive(Default)]
struct Usage {
    sgprs: u32,
    vgprs: u32,
    vcc: bool,
    flat_scratch: bool,
    scratch: bool,
    returns: bool,
}

impl Usage {
    fn of(body: &[(u64, &str)]) -> Self {
        let mut usage = Self::default();
        for (_, text) in body {
            usage.scratch |= text.starts_with("scratch_");
            usage.returns |= *text == "s_setpc_b64 s[30:31]";
            for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"_[:".contains(c)) {
                let word = word.trim_start_matches('[');
                usage.vcc |= word.starts_with("vcc");
                usage.flat_scratch |= word.starts_with("flat_scratch");
                // `v7`, or `v[4:7` without its bracket.
                let last = |file| word.strip_prefix(file)?.rsplit(':').next()?.parse::<u32>().ok();
                let is_register = |file| {
                    word.strip_prefix(file).is_some_and(|rest: &str| !rest.starts_with(char::is_alphabetic))
                };
                for (file, count) in [('s', &mut usage.sgprs), ('v', &mut usage.vgprs)] {
                    *count = last(file).filter(|_| is_register(file)).map_or(0, |last| last + 1).max(*count);
                }
            }
        }
        usage
    }
}

fn check_function(object: &CodeObject<'_>, symbol: &Symbol<'_>, usage: &Usage, target: Target) -> Result<()> {
    let pipeline = object.pipeline();
    let stages = pipeline.into_iter().flat_map(|pipeline| &pipeline.hardware_stages);
    let mut functions = pipeline.into_iter().flat_map(|pipeline| &pipeline.shader_functions);
    let (sgprs, vgprs, scratch) = if let Some(kernel) = object.kernel(symbol.name) {
        ensure!(kernel.entry == symbol.address, "the descriptor points elsewhere");
        check_descriptor(kernel, target)?;
        (kernel.metadata.sgpr_count, kernel.metadata.vgpr_count, kernel.metadata.private_segment_fixed_size)
    } else if let Some(stage) =
        stages.map(|entry| &entry.1).find(|stage| stage.entry_point_symbol == symbol.name)
    {
        ensure!(stage.wavefront_size == target.wave_size().lanes(), "the wave size is wrong");
        ensure!(stage.user_sgprs <= stage.sgpr_count, "the user SGPRs are not allocated");
        (stage.sgpr_count, stage.vgpr_count, stage.scratch_memory_size)
    } else if pipeline.is_none() {
        // HSA counts a function's registers in each kernel that reaches it, and the emulator holds waves to that.
        return Ok(());
    } else {
        let is_here = |name: &str| {
            object.symbol(name).is_some_and(|it| (it.address, it.size) == (symbol.address, symbol.size))
        };
        let (_, function) = functions.find(|entry| is_here(&entry.0)).context("it has no metadata")?;
        (function.sgpr_count, function.vgpr_count, function.stack_frame_size_in_bytes)
    };
    let needed_sgprs = usage.sgprs + target.extra_sgprs(usage.vcc, usage.flat_scratch);
    ensure!(needed_sgprs <= sgprs, "the code needs {needed_sgprs} SGPRs, the metadata says {sgprs}");
    ensure!(usage.vgprs <= vgprs, "the code needs {} VGPRs, the metadata says {vgprs}", usage.vgprs);
    // A function may reach into its caller's frame, and a dynamic stack may have no fixed part.
    let has_stack = match (object.kernel(symbol.name), pipeline) {
        (Some(kernel), _) => kernel.metadata.uses_dynamic_stack,
        _ => {
            usage.returns
                || pipeline.is_some_and(|it| {
                    it.hardware_stages
                        .iter()
                        .any(|(_, stage)| stage.entry_point_symbol == symbol.name && stage.scratch_en)
                })
        }
    };
    ensure!(!usage.scratch || scratch > 0 || has_stack, "the code uses scratch, the metadata gives it none");
    Ok(())
}

fn check_descriptor(kernel: &LoadedKernel, target: Target) -> Result<()> {
    let LoadedKernel { descriptor, metadata, .. } = kernel;
    let agreements = [
        (
            "VGPRs",
            descriptor.vgprs == metadata.vgpr_count.max(1).next_multiple_of(target.vgpr_encoding_granule()),
        ),
        ("SGPRs", descriptor.sgprs.is_none_or(|sgprs| sgprs >= metadata.sgpr_count)),
        (
            "user SGPRs",
            (descriptor.inputs.user_sgprs.count()..=metadata.sgpr_count)
                .contains(&descriptor.inputs.user_sgpr_count),
        ),
        ("LDS", descriptor.lds_bytes == metadata.group_segment_fixed_size),
        ("scratch", descriptor.scratch_bytes == metadata.private_segment_fixed_size),
        ("a dynamic stack", descriptor.uses_dynamic_stack == metadata.uses_dynamic_stack),
        (
            "enabling scratch",
            descriptor.scratch_bytes == 0 && !descriptor.uses_dynamic_stack || descriptor.inputs.scratch,
        ),
        ("arguments", descriptor.kernarg_bytes == metadata.kernarg_segment_size),
        (
            "the wave size",
            descriptor.mode.wave_size == target.wave_size()
                && metadata.wavefront_size == target.wave_size().lanes(),
        ),
    ];
    match agreements.into_iter().find(|agreement| !agreement.1) {
        Some((subject, _)) => bail!("descriptor and metadata disagree on {subject}"),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_are_counted_in_every_spelling() {
        let usage = Usage::of(&[
            (0, "image_sample v[0:3], [v4, v9], s[8:15] dmask:0xf"),
            (8, "v_add_f32 v1, -|s17|, vcc_lo"),
        ]);
        assert_eq!((usage.vgprs, usage.sgprs, usage.vcc), (10, 18, true));
    }

    #[test]
    fn garbage_is_noticed() {
        assert!(instructions("\ts_nop 0   // 000100: BF800000\n").is_ok());
        assert!(instructions("\t.long 0xffffffff   // 000100: FFFFFFFF\n").is_err());
    }
}
