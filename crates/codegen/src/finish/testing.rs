//! Short ways to write programs in tests.

pub use crate::mir::program::Exit;
pub use wavesmith_isa::Opcode::*;
pub use wavesmith_isa::{Inst, Operand, Reg};

use crate::mir::program::{BlockData, Instruction, Program};
use cranelift_entity::EntityRef;
use wavesmith_ir::Block;
use wavesmith_isa::{Opcode, Target};

pub fn v(number: u8) -> Operand {
    Operand::vgpr(number)
}

pub fn s(number: u8) -> Operand {
    Operand::sgpr(number)
}

pub fn op(opcode: Opcode, defs: &[Operand], sources: &[Operand]) -> Inst {
    Inst::new(opcode, defs, sources)
}

pub fn mov(to: u8, from: u8) -> Inst {
    op(VMovB32, &[v(to)], &[v(from)])
}

pub fn load(to: u8) -> Inst {
    op(GlobalLoadB32, &[v(to)], &[v(100), Operand::sgprs(20, 2)])
}

pub fn store(from: u8) -> Inst {
    op(GlobalStoreB32, &[], &[v(100), Operand::sgprs(20, 2), v(from)])
}

pub fn scalar_load(to: u8, base: u8) -> Inst {
    op(SLoadB32, &[s(to)], &[Operand::sgprs(base, 2)])
}

pub fn jump(to: usize) -> Exit {
    Exit::Jump(Block::new(to))
}

pub fn branch(opcode: Opcode, taken: usize, otherwise: usize) -> Exit {
    Exit::Branch { opcode, taken: Block::new(taken), otherwise: Block::new(otherwise) }
}

pub fn program(blocks: Vec<(Vec<Inst>, Exit)>) -> Program {
    let located = |inst| Instruction::new(inst, Default::default());
    let blocks = blocks
        .into_iter()
        .map(|(insts, exit)| BlockData { insts: insts.into_iter().map(located).collect(), exit });
    Program { blocks: blocks.collect(), ..Program::default() }
}

/// The program after `pass`, on one line and without the first label.
pub fn after(
    target: &str,
    blocks: Vec<(Vec<Inst>, Exit)>,
    pass: impl FnOnce(&mut Program, Target),
) -> String {
    let (mut program, target) = (program(blocks), target.parse().unwrap());
    pass(&mut program, target);
    let mut lines = Vec::new();
    for (block, data) in &program.blocks {
        lines.push(format!("block{}:", block.index()));
        lines.extend(data.insts.iter().map(|it| it.inst.display(target).to_string()));
        lines.extend(program.exit_instructions(block).map(|(opcode, destination)| match destination {
            Some(to) => format!("{} block{}", opcode.name(), to.index()),
            None => opcode.name().to_owned(),
        }));
    }
    lines[1..].join("; ")
}
