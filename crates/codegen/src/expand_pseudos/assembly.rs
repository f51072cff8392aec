//! Puts the instructions of inline assembly in the program, with its labels and branches as blocks.
//!
//! They are marked as verbatim. From here on the passes see them like any other, and change none.

use cranelift_entity::EntityRef;
use wavesmith_ir::Block;
use wavesmith_isa::{Opcode, Target};

use crate::Result;
use crate::assembly::body::{self, Step};
use crate::assembly::errata;
use crate::mir::Phase;
use crate::mir::program::{Builder, Exit, LatePseudo, Program};

pub(crate) fn run(program: &mut Program, target: Target) -> Result<()> {
    let texts = std::mem::take(&mut program.assemblies);
    program.expand(Phase::Assembly, |pseudo, out| {
        if let LatePseudo::Assembly(index) = pseudo {
            let text = &texts[index];
            let mut steps = body::read(text, target).map_err(|refusal| refusal.into_error(text, out.loc))?;
            errata::mend(target, &mut steps);
            write(&steps, out);
        }
        Ok(())
    })
}

fn write(steps: &[Step], out: &mut Builder) {
    // The steps that begin a block, besides the one that is open.
    let branches = steps.iter().enumerate().filter_map(|(index, step)| Some([index + 1, step.destination?]));
    let mut starts: Vec<usize> = branches.flatten().collect();
    starts.sort_unstable();
    starts.dedup();
    let first = out.next_block().index();
    let block_at = |step: usize| Block::new(first + starts.partition_point(|&start| start < step));
    if starts.first() == Some(&0) {
        out.end_block(Exit::Jump(block_at(0)));
    }
    for (index, step) in steps.iter().enumerate() {
        let next = block_at(index + 1);
        let exit = match (step.destination.map(block_at), step.inst.opcode) {
            (Some(to), Opcode::SBranch) => Exit::Jump(to),
            (Some(taken), opcode) => Exit::Branch { opcode, taken, otherwise: next },
            (None, _) => {
                out.push_verbatim(step.inst);
                Exit::Jump(next)
            }
        };
        if starts.binary_search(&(index + 1)).is_ok() {
            out.end_block(exit);
        }
    }
}
