//! Checks machine IR on registers:
//!
//! - its pseudo-instructions and pairs are those of its phase, and each slot lies in the frame;
//! - each instruction can be encoded: before `shrink` in some way, and afterwards as it stands;
//! - branches are exits and lead to blocks, and a symbol follows an `s_getpc_b64` in its block.

use wavesmith_isa::{Encoding, Inst, Opcode, Operand, Target, Wait, encode, encode_dual, is_encodable};

use super::program::{Exit, Instruction, LatePseudo, Program};
use super::verify::{Check, require};
use super::{Block, Frame, Phase, SpillArea, convention, waterfall};
use crate::{Error, Result};

pub fn verify_program(program: &Program, target: Target) -> Result<()> {
    let at = |block: Block, check: Check| check.map_err(|message| format!("{block}: {message}"));
    require(!program.blocks.is_empty(), "there is no block")
        .and_then(|()| require(fits(&program.frame, target), "the frame is too large"))
        .and_then(|()| {
            program.pseudos.iter().try_for_each(|it| at(it.block, check_pseudo(program, target, it.pseudo)))
        })
        .and_then(|()| {
            program.blocks.keys().try_for_each(|block| at(block, check_block(program, target, block)))
        })
        .map_err(|message| Error::internal(format!("invalid machine IR: {message}")))
}

fn fits(frame: &Frame, target: Target) -> bool {
    let sizes = [frame.bytes, frame.vector_slots, frame.whole_wave_slots, frame.scalars_in_memory];
    sizes.iter().all(|&size| size <= target.max_scratch_per_lane())
        && frame.saved_agprs <= target.addressable_agprs() - convention::clobbered_agprs(target)
        && frame.first_spill_vgpr <= target.addressable_vgprs()
        && frame.vgprs(target) <= target.addressable_vgprs()
}

fn check_pseudo(program: &Program, target: Target, pseudo: LatePseudo) -> Check {
    let (frame, end) = (&program.frame, pseudo.expanded_by());
    require(program.phase < end, format_args!("a pseudo-instruction is left for `{end}`"))?;
    match pseudo {
        LatePseudo::Spill(reg, area, index) | LatePseudo::Reload(reg, area, index) => {
            let slots = match area {
                SpillArea::Scalar => frame.scalars_in_lanes + frame.scalars_in_memory,
                SpillArea::Vector => frame.vector_slots,
                SpillArea::WholeWave => frame.whole_wave_slots,
                SpillArea::Agprs => target.addressable_agprs(),
            };
            let is_slot = index < slots && reg.is_vgpr() != (area == SpillArea::Scalar);
            require(is_slot, format_args!("the frame has no {area} slot {index} for {reg}"))
        }
        LatePseudo::Waterfall(temporaries, _, inst) => {
            let rows = inst.opcode.info().sources.iter().zip(inst.sources);
            let looped =
                rows.filter_map(|(row, source)| Some((row, waterfall::looped(source, row)?.len.into())));
            let looped: Vec<_> = looped.collect();
            require(!looped.is_empty(), "a waterfall has no VGPR in a scalar operand")?;
            let needed = waterfall::temporaries(target, &looped);
            require(usize::from(temporaries.len) == needed, format_args!("a waterfall needs {needed} SGPRs"))
        }
        _ => Ok(()),
    }
}

fn check_block(program: &Program, target: Target, block: Block) -> Check {
    let data = &program.blocks[block];
    require(data.exit.successors().all(|to| program.blocks.is_valid(to)), "its exit leads to no block")?;
    let is_conditional = |opcode: Opcode| opcode.opposite_branch().is_some();
    require(
        !matches!(data.exit, Exit::Branch { opcode, .. } if !is_conditional(opcode)),
        "its exit is no branch",
    )?;
    let (mut insts, mut has_pc) = (data.insts.iter(), false);
    while let Some(Instruction { inst, is_verbatim, .. }) = insts.next() {
        let encoded = match inst.encoding {
            Encoding::Dual => {
                let may_pair = *is_verbatim || program.phase >= Phase::DualIssue;
                let second =
                    insts.next().map(|it| &it.inst).filter(|it| it.encoding == Encoding::Dual && may_pair);
                encode_dual(target, inst, second.ok_or("a half of a pair is out of place")?, &mut Vec::new())
            }
            // Until then a wait is only a request, which may lack its operand.
            _ if program.phase < Phase::Waits && Wait::from_inst(target, inst).is_some() => Ok(()),
            _ if program.phase < Phase::Shrink && has_short_form(target, inst) => Ok(()),
            _ => encode(target, inst, &mut Vec::new()),
        };
        let symbols = inst.sources.iter().filter(|source| matches!(source, Operand::Symbol(..))).count();
        (encoded.map_err(|error| error.to_string()))
            .and(require(inst.opcode != Opcode::SBranch && !is_conditional(inst.opcode), "it is no exit"))
            .and(require(symbols <= has_pc.into(), "one symbol may follow an `s_getpc_b64`"))
            .map_err(|message| format!("`{}`: {message}", super::text::print_physical_inst(inst)))?;
        has_pc |= inst.opcode == Opcode::SGetpcB64;
    }
    Ok(())
}

fn has_short_form(target: Target, inst: &Inst) -> bool {
    [Some(*inst), inst.commuted()]
        .iter()
        .flatten()
        .any(|it| is_encodable(target, &it.with_encoding(Encoding::Short)))
}
