//! Lets a wave whose pixels are all dead branch to one last block, which sends the export that it owes.

use cranelift_entity::EntityRef;
use wavesmith_isa::{ExportTarget, Inst, Opcode, Operand, Target};

use crate::Result;
use crate::mir::program::{BlockData, Exit, Instruction, Program};
use crate::mir::{Block, Phase};

pub(crate) fn run(program: &mut Program, target: Target) -> Result<()> {
    let (mut tests, mut loc) = (Vec::new(), Default::default());
    program.expand(Phase::EarlyExits, |_, out| {
        loc = out.loc;
        tests.push(out.end_block(Exit::End));
        Ok(())
    })?;
    if tests.is_empty() {
        return Ok(());
    }
    let mov = target.by_wave_size(Opcode::SMovB32, Opcode::SMovB64);
    let insts = [
        Inst::new(mov, &[target.exec()], &[Operand::int(0)]),
        Inst::new(Opcode::Exp, &[], &[]).with_modifiers(target.empty_export(formatted_target(program))),
    ];
    let insts = insts.map(|inst| Instruction::new(inst, loc)).into();
    let taken = program.blocks.push(BlockData { insts, exit: Exit::End });
    for block in tests {
        let otherwise = Block::new(block.index() + 1);
        program.blocks[block].exit = Exit::Branch { opcode: Opcode::SCbranchScc0, taken, otherwise };
    }
    Ok(())
}

/// The first colour target has a format, unless the shader exports depth alone.
fn formatted_target(program: &Program) -> ExportTarget {
    let insts = program.blocks.values().flat_map(|block| &block.insts).map(|it| &it.inst);
    let exports = insts.filter(|inst| inst.opcode == Opcode::Exp);
    let is_depth = exports.map(|export| export.modifiers.imm == ExportTarget::MrtZ.bits());
    let is_depth_only = is_depth.reduce(|all, this| all && this) == Some(true);
    let has_epilog = program.blocks.values().any(|block| block.exit == Exit::Epilog);
    if is_depth_only && !has_epilog { ExportTarget::MrtZ } else { ExportTarget::Mrt(0) }
}
