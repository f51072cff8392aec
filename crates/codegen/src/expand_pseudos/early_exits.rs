//! Lets a wave whose pixels are all dead branch to one last block, which sends the export that it owes.

use cranelift_entity::EntityRef;
use wavesmith_isa::{
    Counter, ExportTarget, Feature, Inst, Modifiers, Opcode, Operand, Reg, Target, Wait, message,
};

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
    let mut insts = leave_ordered_section(program, target);
    insts.extend([
        Inst::new(mov, &[target.exec()], &[Operand::int(0)]),
        Inst::new(Opcode::Exp, &[], &[]).with_modifiers(target.empty_export(formatted_target(program))),
    ]);
    let insts = insts.into_iter().map(|inst| Instruction::new(inst, loc)).collect();
    let taken = program.blocks.push(BlockData { insts, exit: Exit::End });
    for block in tests {
        let otherwise = Block::new(block.index() + 1);
        program.blocks[block].exit = Exit::Branch { opcode: Opcode::SCbranchScc0, taken, otherwise };
    }
    Ok(())
}

/// Later waves go on when they get the message, or else the export. Without the message they would wait for ever.
fn leave_ordered_section(program: &Program, target: Target) -> Vec<Inst> {
    let mut own = program.blocks.values().flat_map(|block| &block.insts).filter(|it| !it.is_verbatim);
    let mut insts = Vec::new();
    if own
        .any(|it| it.inst.opcode == Opcode::SWaitEvent || it.inst.sources.contains(&Reg::EXITING_WAVE.into()))
    {
        let counters = [Counter::Load, Counter::Store, Counter::Sample, Counter::Scalar];
        let wait = counters.into_iter().fold(Wait::NONE, |wait, counter| wait.with(counter, 0));
        wait.on(target).emit(target, |inst| insts.push(inst));
        if target.has_feature(Feature::ExitingWaveRegister) {
            insts.push(
                Inst::new(Opcode::SSendmsg, &[], &[])
                    .with_modifiers(Modifiers::imm(message::ORDERED_PS_DONE)),
            );
        }
    }
    insts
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
