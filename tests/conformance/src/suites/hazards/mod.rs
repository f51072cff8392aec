//! Holds the compiler's hazard pass and the emulator's checker against llc's hazard passes.
//!
//! Each sequence of `hazards.txt` is tried with various instructions before its last one, in a straight line and
//! with a branch there. We must add all that llc adds, and nothing where it adds nothing. The emulator must
//! object to the bare sequence exactly when llc mends it, and accept both mended ones.

mod pairs;

use std::fmt::Write;

use anyhow::{Context as _, Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol};
use rayon::prelude::*;
use wavesmith_codegen::finish::hazards;
use wavesmith_codegen::mir::program::{BlockData, Exit, Instruction, Program};
use wavesmith_codegen::mir::text::print_program;
use wavesmith_emulator::check_hazards;
use wavesmith_isa::{
    Depctr, Dependency, Feature, Format, Inst, ModifierFlags, Opcode, Target, decode, encode,
};
use wavesmith_test_support::{INPUT, OUTPUT, Tools, llvm_target_args};

use crate::case::{Case, Outcome};
use crate::context::Context;

const COMPILER: &str = "llc-22";
const SALU: &str = "$sgpr40 = S_MOV_B32 0";
const VALU: &str = "$vgpr40 = V_MOV_B32_e32 0, implicit $exec";

/// An instruction to put before the last one, and up to how many times.
const FILLERS: [(&str, usize); 5] = [
    (SALU, 5),
    (VALU, 7),
    ("S_NOP 1", 1),
    ("$vgpr40 = V_MOV_B32_e32 $sgpr42, implicit $exec", 1),
    ("$sgpr44 = S_LOAD_DWORD_IMM $sgpr46_sgpr47, 0, 0", 1),
];

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&[COMPILER])?;
    let mut jobs = Vec::new();
    for section in include_str!("../hazards.txt").split("\n[").skip(1) {
        let (name, rest) = section.split_once(']').context("a sequence lacks its name")?;
        let mut lines = rest.trim().lines();
        let generations = lines.next().unwrap_or_default();
        let lines: Vec<_> = lines.collect();
        let applies = |target: &Target| {
            let own = format!("{:?}", target.generation()).to_lowercase();
            let lists = |sign: &str| generations.split(' ').any(|word| word.strip_prefix(sign) == Some(&own));
            let is_meant = (generations.starts_with("all") || lists("") || lists("+")) && !lists("-");
            (context.wants_case(name) && is_meant).then(|| (name, lines.clone(), *target, lists("+")))
        };
        jobs.extend(context.targets.iter().filter_map(applies));
    }
    let cases = jobs.into_par_iter().map(|(name, lines, processor, aco_adds_more)| {
        Case::new(
            name,
            processor,
            Outcome::in_each_wave_size(processor, |target| {
                check(&context.tools, &lines, target, aco_adds_more)
            }),
        )
    });
    Ok(cases.chain(pairs::run(context)).collect())
}

/// Each of `bodies` as it is, as llc mends it, and as we do.
fn mend(tools: &Tools, bodies: &[Vec<&str>], target: Target) -> Result<Vec<[Program; 3]>> {
    let module = module(bodies, target)?;
    let llc = |extra: &str, input: &[u8]| {
        let mut args = llvm_target_args(target).to_vec();
        args.extend(
            format!("-mtriple=amdgcn-amd-amdpal -x mir {extra} {INPUT} -o {OUTPUT}")
                .split(' ')
                .map(String::from),
        );
        tools.run(COMPILER, &args, input)
    };
    let assemble = |mir: &[u8]| llc("-start-after=branch-relaxation -filetype=obj", mir);
    let bare = assemble(module.as_bytes())?;
    let mended = llc("-run-pass=post-RA-hazard-rec,amdgpu-wait-sgpr-hazards", module.as_bytes())?;
    // In wave32 llc prints an operand that it cannot read back.
    let mended = String::from_utf8(mended)?
        .replace("implicit $mode, implicit $vcc_lo", "implicit $mode, implicit $vcc");
    let mended = assemble(mended.as_bytes())?;
    let versions = |index| {
        let (bare, theirs) = (function(&bare, index, target)?, function(&mended, index, target)?);
        let mut ours = bare.clone();
        hazards::resolve(&mut ours, target);
        Ok([bare, theirs, ours])
    };
    (0..bodies.len()).map(versions).collect()
}

fn listings([_, theirs, ours]: &[Program; 3], target: Target) -> String {
    format!("llc has\n{}and we have\n{}", print_program(theirs, target), print_program(ours, target))
}

/// A branch over several instructions.
fn diamond() -> Vec<&'static str> {
    [&["S_CBRANCH_SCC1 %bb.2, implicit $scc", "bb.1:"][..], &[SALU], &[VALU; 8], &["bb.2:"]].concat()
}

fn check(tools: &Tools, lines: &[&str], target: Target, aco_adds_more: bool) -> Result<Outcome> {
    let (last, first) = lines.split_last().context("an empty sequence")?;
    let repeated =
        FILLERS.into_iter().flat_map(|(filler, most)| (1..=most).map(move |count| vec![filler; count]));
    let bodies = repeated.chain([Vec::new(), diamond()]).map(|between| [first, &between, &[last]].concat());
    let mut adds_more = false;
    for programs in mend(tools, &Vec::from_iter(bodies), target)? {
        let paths = programs.each_ref().map(short_path);
        adds_more |= remedies(&paths[2]) != remedies(&paths[1]);
        compare(target, paths, aco_adds_more).with_context(|| listings(&programs, target))?;
    }
    ensure!(adds_more || !aco_adds_more, "we never add more than llc");
    Ok(Outcome::Passed)
}

fn verdict(target: Target, insts: &[Inst]) -> Result<Result<(), wavesmith_emulator::Fault>> {
    let mut words = Vec::new();
    insts.iter().try_for_each(|inst| encode(target, inst, &mut words))?;
    Ok(check_hazards(target, &words))
}

fn compare(target: Target, [bare, theirs, ours]: [Vec<Inst>; 3], aco_adds_more: bool) -> Result<()> {
    let [given, needed, added] = [&bare, &theirs, &ours].map(|insts| remedies(insts));
    ensure!(added.iter().zip(needed).all(|(&added, needed)| added >= needed), "we add less");
    ensure!(needed != given || added == given || aco_adds_more, "we add something needless");
    let verdict = |insts: &[Inst]| verdict(target, insts);
    verdict(&theirs)?.context("the emulator objects to llc's code")?;
    verdict(&ours)?.context("the emulator objects to our code")?;
    ensure!(verdict(&bare)?.is_err() == (needed != given), "the emulator misjudges the bare code");
    Ok(())
}

/// How much of each kind of remedy there is: wait states, other instructions, and waits for each dependency.
fn remedies(insts: &[Inst]) -> [usize; 2 + Dependency::ALL.len()] {
    let waits_for = |inst: &Inst, dependency| match (inst.opcode, dependency) {
        (Opcode::SWaitcntDepctr, _) => Depctr(inst.modifiers.imm).drains(dependency),
        (_, Dependency::VaVdst) => inst.opcode.format() == Format::Ldsdir && inst.modifiers.wait < 15,
        (_, Dependency::VmVsrc) => inst.modifiers.has(ModifierFlags::WAIT_VMEM_SOURCES),
        _ => false,
    };
    let nops = insts.iter().filter(|inst| inst.opcode == Opcode::SNop);
    std::array::from_fn(|kind| match kind {
        0 => nops.clone().map(|nop| usize::from(nop.modifiers.imm) + 1).sum(),
        1 => {
            insts.iter().filter(|inst| !matches!(inst.opcode, Opcode::SNop | Opcode::SWaitcntDepctr)).count()
        }
        _ => insts.iter().any(|inst| waits_for(inst, Dependency::ALL[kind - 2])).into(),
    })
}

/// A module with a function for each of `bodies`.
fn module(bodies: &[Vec<&str>], target: Target) -> Result<String> {
    // In a function that can be called, llc would assume the worst about what came before.
    let mut text = String::from("--- |\n");
    (0..bodies.len())
        .try_for_each(|index| writeln!(text, "  define amdgpu_cs void @f{index}() {{ ret void }}"))?;
    for (index, body) in bodies.iter().enumerate() {
        writeln!(
            text,
            "---\nname: f{index}\nmachineFunctionInfo: {{isEntryFunction: true}}\nbody: |\n  bb.0:"
        )?;
        for line in body.iter().chain(&["S_ENDPGM 0"]) {
            writeln!(text, "  {line}")?;
        }
        text += "...\n";
    }
    let spellings = [
        ("$mask", target.by_wave_size("$vcc_lo", "$vcc")),
        ("$lanes", target.by_wave_size("$exec_lo", "$exec")),
        ("$pair", target.by_wave_size("$sgpr4", "$sgpr4_sgpr5")),
        ("MASK_MOV", target.by_wave_size("S_MOV_B32", "S_MOV_B64")),
        ("_VBUFFER", if target.has_feature(Feature::CacheScopes) { "_VBUFFER" } else { "" }),
        (
            "DS_WRITE_B32",
            if target.has_feature(Feature::LdsNeedsM0) { "DS_WRITE_B32" } else { "DS_WRITE_B32_gfx9" },
        ),
    ];
    Ok(spellings.into_iter().fold(text, |text, (word, spelling)| text.replace(word, spelling)))
}

/// Reads a function of [`module`] back: one block, or three if it has a branch.
fn function(file: &[u8], index: usize, target: Target) -> Result<Program> {
    let file = object::File::parse(file)?;
    let symbol = file.symbol_by_name(&format!("f{index}")).context("a function is missing")?;
    let text = file.section_by_name(".text").context("no code")?;
    let bytes =
        text.data_range(symbol.address(), symbol.size())?.context("a function lies outside the code")?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();

    let mut program = Program::default();
    let mut block = program.blocks.push(BlockData::default());
    let (mut position, mut join) = (0, None);
    loop {
        if let Some((_, next)) = join.filter(|&(start, _)| start == position) {
            block = next;
        }
        let decoded = decode(target, &words[position..])?;
        position += decoded.words;
        match decoded.inst.opcode {
            Opcode::SEndpgm => return Ok(program),
            opcode @ Opcode::SCbranchScc1 => {
                let [otherwise, taken] = [(); 2].map(|()| program.blocks.push(BlockData::default()));
                program.blocks[block].exit = Exit::Branch { opcode, taken, otherwise };
                program.blocks[otherwise].exit = Exit::Jump(taken);
                (block, join) =
                    (otherwise, Some((position + usize::from(decoded.inst.modifiers.imm), taken)));
            }
            _ => program.blocks[block].insts.push(Instruction::new(decoded.inst, Default::default())),
        }
    }
}

/// What runs if the branch is taken.
fn short_path(program: &Program) -> Vec<Inst> {
    let mut path = Vec::new();
    for block in program.blocks.values().step_by(2) {
        path.extend(block.insts.iter().map(|instruction| instruction.inst));
        if let Exit::Branch { opcode, .. } = block.exit {
            path.push(Inst::new(opcode, &[], &[]));
        }
    }
    path
}
