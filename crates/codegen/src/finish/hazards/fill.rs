//! Puts useful instructions where CDNA 3 needs wait states between two vector ones, as after most compares.
//!
//! Needs the waits in place, and moves nothing across one. It only guesses at what the rules will ask for, within a
//! block, and the rules then run as ever.

use wavesmith_isa::{Extension, Feature, Format, Opcode, OpcodeFlags, Operand, Target};

use super::cdna::shifts_result;
use super::{Cdna3, Issue, Remedy, Rule};
use crate::finish::footprint::Footprint;
use crate::mir::program::{Instruction, Program};

/// How far from a gap a filler is looked for.
const WINDOW: usize = 16;
/// The most wait states that are worth filling.
const LONGEST_GAP: usize = 2;

pub fn run(program: &mut Program, target: Target) {
    if !target.has_feature(Feature::ValuCoexecutionHazard) {
        return;
    }
    for insts in program.blocks.values_mut().map(|block| &mut block.insts[..]) {
        let mut start = 0;
        while let Some(quiet) = insts[start..].iter().position(opens_gap) {
            start = fill_run(target, insts, start + quiet);
        }
    }
}

/// Whether what uses its result may have to wait.
#[inline]
fn opens_gap(Instruction { inst, .. }: &Instruction) -> bool {
    inst.opcode.format().is_valu()
        && (inst.def_regs().any(|range| !range.is_vgpr())
            || inst.opcode.is(OpcodeFlags::TRANSCENDENTAL)
            || shifts_result(inst))
}

/// Fills the gaps from `start` on, until there can be none, and tells where that is.
fn fill_run(target: Target, insts: &mut [Instruction], start: usize) -> usize {
    let (mut rules, mut at, mut end) = (Cdna3::default(), start, start + 1);
    let must_wait = |rules: &Cdna3, next: &Issue| {
        let mut remedy = Remedy::default();
        rules.check(next, &mut remedy);
        remedy.wait_states != 0
    };
    while at < end.min(insts.len()) {
        let inst = insts[at].inst;
        let next = Issue::new(target, &inst);
        if must_wait(&rules, &next) {
            let is_ready = |filler: &Issue| !must_wait(&rules, filler);
            if let Some(later) = later_filler(target, &insts[at..], is_ready) {
                insts[at..=at + later].rotate_right(1);
                continue;
            }
            if let Some(earlier) = earlier_filler(target, &insts[..=at], is_ready) {
                insts[earlier..at].rotate_left(1);
                rules.record(&Issue::new(target, &insts[at - 1].inst));
                continue;
            }
            rules = Cdna3::default();
        }
        rules.record(&next);
        end = if opens_gap(&insts[at]) { at + 1 + LONGEST_GAP } else { end };
        at += 1;
    }
    at
}

fn can_be_passed(Instruction { inst, is_verbatim, .. }: &Instruction) -> bool {
    let is_barrier = inst.opcode.format() == Format::Sopp
        || inst.opcode.is(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::BRANCH)
        // It would make room in the shadow of a product, and stall there.
        || inst.opcode.matrix().is_some();
    !is_barrier && !is_verbatim
}

/// Whether it has wait states of its own, which the rules here do not know.
fn crosses_lanes(Instruction { inst, .. }: &Instruction) -> bool {
    inst.opcode.is(OpcodeFlags::CROSS_LANE) || matches!(inst.modifiers.extension, Extension::Dpp(_))
}

/// The parts of a symbol's address must keep their distance.
fn can_fill(instruction: &Instruction) -> bool {
    let (inst, format) = (&instruction.inst, instruction.inst.opcode.format());
    (format.is_valu() || format.is_salu())
        && !matches!(inst.opcode, Opcode::SGetpcB64 | Opcode::VAccvgprReadB32 | Opcode::VAccvgprWriteB32)
        && inst.sources.iter().all(|it| matches!(it, Operand::Off | Operand::Reg(_) | Operand::Const(_)))
        && !crosses_lanes(instruction)
}

fn are_independent(a: &Footprint, b: &Footprint) -> bool {
    !a.reads.meets(&b.writes) && !a.writes.meets(&(b.reads | b.writes))
}

/// One of `insts` that can go before the first.
fn later_filler(target: Target, insts: &[Instruction], is_ready: impl Fn(&Issue) -> bool) -> Option<usize> {
    let mut passed = Footprint::default();
    insts.iter().take(WINDOW).take_while(|it| can_be_passed(it)).position(|instruction| {
        let filler = Issue::new(target, &instruction.inst);
        let fits = can_fill(instruction) && are_independent(&filler.footprint, &passed) && is_ready(&filler);
        passed.reads |= filler.footprint.reads;
        passed.writes |= filler.footprint.writes;
        fits
    })
}

/// One of `insts` that can go just before the last, and fills no gap where it is.
fn earlier_filler(target: Target, insts: &[Instruction], is_ready: impl Fn(&Issue) -> bool) -> Option<usize> {
    let (_, before) = insts.split_last().filter(|(last, _)| can_be_passed(last) && !crosses_lanes(last))?;
    let mut passed = Footprint::default();
    let nearest = (0..before.len()).rev().take(WINDOW);
    nearest.take_while(|&at| can_be_passed(&before[at]) && !crosses_lanes(&before[at])).find(|&at| {
        let filler = Issue::new(target, &before[at].inst);
        let fits = at + 1 < before.len()
            && can_fill(&before[at])
            && !before[at.saturating_sub(LONGEST_GAP)..=at].iter().any(opens_gap)
            && are_independent(&filler.footprint, &passed)
            && is_ready(&filler);
        passed.reads |= filler.footprint.reads;
        passed.writes |= filler.footprint.writes;
        fits
    })
}
