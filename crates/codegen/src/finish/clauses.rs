//! Puts `s_clause` before runs of vector loads that probably touch neighbouring memory, so that other waves'
//! loads do not come between them. Loads that depend on one another already have a wait between them.

use crate::mir::program::{Instruction, Program};
use wavesmith_isa::{Feature, Format, Inst, Opcode, OpcodeFlags, Operand, Target};

/// What the loads of one clause have in common: format, use of the sampler, and descriptor or base.
fn family(target: Target, inst: &Inst) -> Option<(Format, bool, Operand)> {
    let (opcode, format) = (inst.opcode, inst.opcode.format());
    let is_load = format.is_vmem() && opcode.is(OpcodeFlags::LOADS) && !opcode.is_atomic();
    let is_barred = opcode == Opcode::ImageMsaaLoad
        || (target.has_feature(Feature::NsaClauseBug) && !inst.nsa.vgprs().is_empty());
    (is_load && !is_barred).then(|| {
        let base = inst.sources[usize::from(format.is_flat_like())];
        (format, opcode.image().is_some_and(|image| image.has_sampler()), base)
    })
}

pub fn run(spare: &mut Vec<Instruction>, program: &mut Program, target: Target) {
    if !target.has(Opcode::SClause) {
        return;
    }
    let max_length = if target.has_feature(Feature::LongClauseBug) { 32 } else { 63 };
    let belong_together = |first: &Instruction, second: &Instruction| {
        family(target, &first.inst).is_some_and(|first| Some(first) == family(target, &second.inst))
    };
    for block in program.blocks.values_mut() {
        if block.insts.array_windows().any(|[first, second]| belong_together(first, second)) {
            spare.clear();
            for clause in block.insts.chunk_by(belong_together).flat_map(|run| run.chunks(max_length)) {
                if clause.len() > 1 {
                    spare.push(Instruction::new(
                        Inst::with_imm(Opcode::SClause, clause.len() as u16 - 1),
                        clause[0].loc,
                    ));
                }
                spare.extend_from_slice(clause);
            }
            std::mem::swap(&mut block.insts, spare);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn groups_runs_of_loads() {
        let insts =
            [vec![load(0), store(9), load(1), load(2), mov(8, 9)], (10..45).map(load).collect()].concat();
        let text = after("gfx1100", vec![(insts, Exit::End)], |program, target| {
            run(&mut Vec::new(), program, target)
        });
        let clauses: Vec<_> =
            text.split("; ").enumerate().filter(|(_, line)| line.starts_with("s_clause")).collect();
        assert_eq!(clauses, [(2, "s_clause 0x1"), (6, "s_clause 0x1f"), (39, "s_clause 0x2")]);
    }
}
