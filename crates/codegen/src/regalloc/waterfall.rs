//! Expands an instruction whose scalar operands differ by lane into a loop over their distinct values.
//!
//! Each trip reads the operands of the first lane that is left, and runs the instruction for all lanes that agree.

use wavesmith_isa::{Inst, Opcode, Operand, OperandClass, Reg, RegRange, Target};

use super::lower::Emitter;
use crate::program::Exit;
use crate::{Error, Result};

/// The lanes at the start, those that agree, and a third that has two jobs in turn.
const MASKS: usize = 3;

/// The SGPRs that a loop needs, given the dwords of its operands. The masks follow those.
pub(crate) fn temporaries(target: Target, dwords: usize) -> usize {
    let mask = usize::from(target.wave_size().mask_dwords());
    dwords.next_multiple_of(mask) + MASKS * mask
}

/// `inst` has VGPRs in scalar operands. `temporaries` overlaps none of its sources, and SCC is dead.
pub(super) fn expand(target: Target, mut inst: Inst, temporaries: RegRange, out: &mut Emitter) -> Result<()> {
    use Opcode::*;
    let width = target.wave_size().mask_dwords();
    let last_mask =
        |index: u8| Operand::Reg(temporaries.first.offset(temporaries.len - index * width).range(width));
    let (all, agreeing, spare) = (last_mask(1), last_mask(2), last_mask(3));
    let exec = Operand::Reg(Reg::EXEC_LO.range(width));
    let on_masks = |wave32, wave64, def, sources: &[Operand]| {
        Inst::new(target.by_wave_size(wave32, wave64), &[def], sources)
    };

    out.push(on_masks(SMovB32, SMovB64, all, &[exec]));
    let header = out.next_block();
    out.end_block(Exit::Jump(header));

    // Descriptors come before a scalar offset, and the larger first, so each stays aligned.
    let mut pairs = Vec::new();
    let mut next = temporaries.first;
    for (source, row) in inst.sources.iter_mut().zip(inst.opcode.info().sources) {
        if let (OperandClass::Sgpr | OperandClass::Scalar, Some(vgprs)) =
            (row.class, source.regs().filter(|regs| regs.is_vgpr()))
        {
            *source = Operand::Reg(next.range(vgprs.len));
            pairs.extend(
                (0..vgprs.len)
                    .step_by(2)
                    .map(|at| (next.offset(at), vgprs.first.offset(at), (vgprs.len - at).min(2))),
            );
            for (scalar, vector) in next.range(vgprs.len).iter().zip(vgprs.iter()) {
                out.push(Inst::new(VReadfirstlaneB32, &[scalar.into()], &[vector.into()]));
            }
            next = next.offset(vgprs.len);
        }
    }
    if pairs.is_empty() {
        return Err(Error::internal("a loop over descriptors has none in VGPRs"));
    }
    for (index, (scalar, vector, len)) in pairs.into_iter().enumerate() {
        let sides = [scalar, vector].map(|first| Operand::Reg(first.range(len)));
        out.push(Inst::new(
            if len == 2 { VCmpEqU64 } else { VCmpEqU32 },
            &[if index == 0 { agreeing } else { spare }],
            &sides,
        ));
        if index > 0 {
            out.push(on_masks(SAndB32, SAndB64, agreeing, &[agreeing, spare]));
        }
    }
    out.push(on_masks(SAndSaveexecB32, SAndSaveexecB64, spare, &[agreeing]));
    out.push(inst);
    out.push(on_masks(SXorB32, SXorB64, exec, &[exec, spare]));
    let otherwise = out.next_block();
    out.end_block(Exit::Branch { opcode: SCbranchExecnz, taken: header, otherwise });
    out.push(on_masks(SMovB32, SMovB64, exec, &[all]));
    Ok(())
}
