//! Lets branches reach any distance by hopping: the code is cut into stretches, and after each stands an island
//! of `s_branch` instructions, one for every far destination that some branch must pass it to reach.
//!
//! Unlike a computed jump this needs no SGPRs and leaves SCC alone, so it works at any register pressure and
//! after the hazard pass. It runs only if some branch is out of range.

use super::footprint::issues;
use crate::mir::program::{BlockData, Exit, Instruction, Program};
use crate::{Error, Result};
use cranelift_entity::{EntityRef, PrimaryMap};
use std::collections::BTreeSet;
use wavesmith_ir::Block;
use wavesmith_isa::{Counter, Encoding, Feature, Opcode, Target, Wait, encoded_words};

/// A branch reaches 32,767 words. It may have to cross two stretches and one island, or one and two.
const STRETCH_WORDS: usize = 8 * 1024;
/// Islands of up to this many branches are always in reach.
pub const FAR_DESTINATIONS: usize = 12_000;
const DUAL_WORDS: usize = 3;
const EXIT_WORDS: usize = 2;

/// `starts` has the first word of each block, and the end of the last.
pub fn insert(program: &mut Program, starts: &[usize], target: Target) -> Result<()> {
    let stretches = cut(program, starts, target)?;
    // Island n lies between stretches n and n + 1. This is the first one on the way, if the way is long.
    let first_hop = |from: usize, to: Block| match stretches[to.index()] {
        stretch if stretch > from + 1 => Some(from),
        stretch if stretch + 1 < from => Some(from - 1),
        _ => None,
    };
    let next_hop = |island: usize, to: Block| match stretches[to.index()] {
        stretch if stretch > island + 1 => Some(island + 1),
        stretch if stretch < island => Some(island - 1),
        _ => None,
    };
    let mut hops = BTreeSet::new();
    for (block, data) in &program.blocks {
        for to in data.exit.successors() {
            let mut island = first_hop(stretches[block.index()], to);
            while let Some(new) = island.filter(|&island| hops.insert((island, to))) {
                island = next_hop(new, to);
            }
        }
    }

    let hops = Vec::from_iter(hops);
    let hops_before = |stretch: usize| hops.partition_point(|&(island, _)| island < stretch);
    let stretch_end = |stretch: usize| stretches.partition_point(|&other| other <= stretch);
    let destination = |island: Option<usize>, to: Block| match island {
        Some(island) => Block::new(stretch_end(island) + hops.partition_point(|&hop| hop < (island, to))),
        None => Block::new(to.index() + hops_before(stretches[to.index()])),
    };
    let mut waiting = hops.iter().peekable();
    for (block, mut data) in std::mem::take(&mut program.blocks) {
        let stretch = stretches[block.index()];
        while let Some(&(island, to)) = waiting.next_if(|hop| hop.0 < stretch) {
            program.blocks.push(BlockData {
                insts: Vec::new(),
                exit: Exit::Jump(destination(next_hop(island, to), to)),
            });
        }
        data.exit = data.exit.map(|to| destination(first_hop(stretch, to), to));
        program.blocks.push(data);
    }
    Ok(())
}

/// Splits blocks so that each stretch ends with one, and returns the stretch of every block.
fn cut(program: &mut Program, starts: &[usize], target: Target) -> Result<Vec<usize>> {
    let mut pieces = PrimaryMap::<Block, BlockData>::new();
    let (mut stretches, mut first_pieces, mut last_pieces) = (Vec::new(), Vec::new(), Vec::new());
    let (mut stretch, mut words) = (0, 0);
    for (block, data) in std::mem::take(&mut program.blocks) {
        first_pieces.push(pieces.next_key());
        let size = starts[block.index() + 1] - starts[block.index()] + EXIT_WORDS;
        if words + size < STRETCH_WORDS {
            words += size;
            last_pieces.push(pieces.push(data));
            stretches.push(stretch);
            continue;
        }
        let (mut start, mut clause_end) = (0, 0);
        let ends = issues(&data.insts).map(|(index, issue)| (index, Some(&issue[0].inst)));
        for (index, inst) in ends.chain([(data.insts.len(), None)]) {
            if words >= STRETCH_WORDS && index >= clause_end {
                let mut insts = data.insts[start..index].to_vec();
                // The jump over the island is a branch that the hazard pass has not seen.
                if target.has_feature(Feature::LdsBranchVmemWarHazard) {
                    Wait::NONE
                        .with(Counter::Store, 0)
                        .emit(target, |inst| insts.push(Instruction::new(inst, Default::default())));
                }
                pieces.push(BlockData { insts, exit: Exit::Jump(Block::new(pieces.len() + 1)) });
                stretches.push(stretch);
                (start, stretch, words) = (index, stretch + 1, 0);
            }
            words += match inst {
                None => EXIT_WORDS,
                Some(inst) if inst.encoding == Encoding::Dual => DUAL_WORDS,
                Some(inst) => encoded_words(target, inst).map_err(Error::internal)?,
            };
            if let Some(clause) = inst.filter(|inst| inst.opcode == Opcode::SClause) {
                clause_end = index + 2 + usize::from(clause.modifiers.imm);
            }
        }
        last_pieces.push(pieces.push(BlockData { insts: data.insts[start..].to_vec(), exit: data.exit }));
        stretches.push(stretch);
    }
    for last in last_pieces {
        pieces[last].exit = pieces[last].exit.map(|to| first_pieces[to.index()]);
    }
    program.blocks = pieces;
    Ok(stretches)
}

#[cfg(test)]
mod tests {
    use super::super::emit;
    use super::super::testing::*;
    use super::*;
    use wavesmith_isa::decode;

    /// Follows the code with the given outcomes of its conditional branches, and counts the moves on the way.
    fn moves_on_path(words: &[u32], target: Target, outcomes: &[bool]) -> usize {
        let (mut position, mut moves, mut outcomes) = (0, 0, outcomes.iter());
        loop {
            let decoded = decode(target, &words[position..]).unwrap();
            position += decoded.words;
            let is_taken = match decoded.inst.opcode {
                SEndpgm => return moves,
                SBranch => true,
                SCbranchScc1 => *outcomes.next().unwrap(),
                SCbranchScc0 => !*outcomes.next().unwrap(),
                opcode => {
                    moves += usize::from(opcode == VMovB32);
                    false
                }
            };
            if is_taken {
                position = position.strict_add_signed((decoded.inst.modifiers.imm as i16).into());
            }
        }
    }

    #[test]
    fn a_loop_of_any_length_can_be_skipped_and_repeated() {
        for (target, length) in
            [("gfx900", 16_382), ("gfx900", 16_383), ("gfx900", 16_384), ("gfx1010", 40_000)]
        {
            let target = target.parse().unwrap();
            let mut program = program(vec![
                (vec![mov(0, 1)], branch(SCbranchScc1, 2, 1)),
                (vec![mov(0, 1); length], branch(SCbranchScc1, 1, 2)),
                (vec![mov(0, 1)], Exit::End),
            ]);
            let words = emit::run(&mut program, target).unwrap().words;
            assert_eq!(program.blocks.len() > 3, length > 16_383);
            assert_eq!(moves_on_path(&words, target, &[true]), 2);
            assert_eq!(moves_on_path(&words, target, &[false, true, false]), 2 + 2 * length);
        }
    }
}
