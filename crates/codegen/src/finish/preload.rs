//! Puts the code that loads a kernel's preloaded arguments before the kernel. Firmware that fills those SGPRs itself
//! jumps over it.

use wavesmith_elf::KernelInputs;
use wavesmith_ir::SourceLoc;
use wavesmith_isa::{
    Access, Counter, Inst, Memory, Modifiers, Opcode, Reg, RegRange, Space, Target, Wait, encode,
};

use super::Code;
use crate::{Error, Result};

const WORDS: usize = KernelInputs::PRELOAD_SKIP as usize / 4;

/// `segment` and the next SGPR have the address of the arguments.
pub fn run(code: &mut Code, target: Target, segment: Reg, preloaded: RegRange) -> Result<()> {
    let mut insts = Vec::new();
    let mut done = 0;
    while done < preloaded.len {
        let first = preloaded.first.offset(done);
        let fits = |&dwords: &u8| {
            dwords <= preloaded.len - done
                && first.index().is_multiple_of(target.sgpr_alignment(dwords).into())
        };
        let dwords = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
        let opcode = Memory { space: Space::Scalar, access: Access::load(4 * dwords) }.opcode();
        let load = opcode.map(|it| Inst::new(it, &[first.range(dwords).into()], &[segment.range(2).into()]));
        insts.extend(load.map(|load| load.with_modifiers(Modifiers::offset(4 * i32::from(done)))));
        done += dwords;
    }
    Wait::NONE.with(Counter::Scalar, 0).on(target).emit(target, |wait| insts.push(wait));

    let mut words = Vec::with_capacity(WORDS);
    let put = |inst: &Inst, words: &mut Vec<u32>| encode(target, inst, words).map_err(Error::internal);
    insts.iter().try_for_each(|inst| put(inst, &mut words))?;
    let padding = WORDS - words.len() - 1;
    put(&Inst::with_imm(Opcode::SBranch, padding as u16), &mut words)?;
    (0..padding).try_for_each(|_| put(&Inst::with_imm(Opcode::SNop, 0), &mut words))?;

    code.words.splice(..0, words);
    code.locs.splice(..0, std::iter::repeat_n(SourceLoc::default(), insts.len() + 1 + padding));
    for reference in &mut code.references {
        reference.literal_offset += KernelInputs::PRELOAD_SKIP;
        reference.pc_offset += KernelInputs::PRELOAD_SKIP;
    }
    Ok(())
}
