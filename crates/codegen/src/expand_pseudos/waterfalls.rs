//! Expands an instruction whose scalar operands differ by lane into a loop over their distinct values.
//!
//! Each trip reads the operands of the first lane that is left, and runs the instruction for all lanes that agree.
//! A descriptor that is given as its address is loaded in the loop.

use cranelift_entity::EntityRef;
use wavesmith_ir::Block;
use wavesmith_isa::{Inst, Modifiers, Opcode, Operand, Reg, RegRange, Target};

use crate::Result;
use crate::mir::Phase;
use crate::mir::program::{Builder, Exit, LatePseudo, Program};
use crate::mir::waterfall::{ADDRESS_DWORDS, is_address, looped, scalar_dwords};

pub(crate) fn run(program: &mut Program, target: Target) -> Result<()> {
    program.expand(Phase::Waterfalls, |pseudo, out| {
        if let LatePseudo::Waterfall(temporaries, sampler_offset, inst) = pseudo {
            write_loop(target, inst, temporaries, sampler_offset.into(), out);
        }
        Ok(())
    })
}

/// `inst` has VGPRs in scalar operands. `temporaries` overlaps none of its sources, and SCC is dead.
fn write_loop(target: Target, mut inst: Inst, temporaries: RegRange, sampler_offset: i32, out: &mut Builder) {
    use Opcode::*;
    let width = target.wave_size().mask_dwords();
    let last_mask =
        |index: u8| Operand::Reg(temporaries.first.offset(temporaries.len - index * width).range(width));
    let (all, agreeing, spare) = (last_mask(1), last_mask(2), last_mask(3));
    let exec = Operand::Reg(Reg::EXEC_LO.range(width));
    let on_masks = |wave32, wave64, def, sources: &[Operand]| {
        Inst::new(target.by_wave_size(wave32, wave64), &[def], sources)
    };

    let rows = inst.opcode.info().sources;
    let has_address = inst
        .sources
        .iter()
        .zip(rows)
        .any(|(source, row)| looped(*source, row).is_some_and(|it| is_address(row, it.len.into())));

    out.push(on_masks(SMovB32, SMovB64, all, &[exec]));
    let (header, after) = (out.next_block(), Block::new(out.next_block().index() + 1));
    // Without a lane there is no address to load from.
    let skip = Exit::Branch { opcode: SCbranchExecz, taken: after, otherwise: header };
    out.end_block(if has_address { skip } else { Exit::Jump(header) });

    let mut pairs = Vec::new();
    let mut read_first = |scalars: Reg, vgprs: RegRange, is_address: bool, out: &mut Builder| {
        let pair = |at| (scalars.offset(at), vgprs.first.offset(at), (vgprs.len - at).min(2));
        let position = if is_address { 0 } else { pairs.len() };
        pairs.splice(position..position, (0..vgprs.len).step_by(2).map(pair));
        for (scalar, vector) in scalars.range(vgprs.len).iter().zip(vgprs.iter()) {
            out.push(Inst::new(VReadfirstlaneB32, &[scalar.into()], &[vector.into()]));
        }
    };
    // Descriptors come before a scalar offset, and the larger first, so each stays aligned.
    let (mut next, mut address) = (temporaries.first, None);
    for (index, (source, row)) in inst.sources.iter_mut().zip(rows).enumerate() {
        let Some(vgprs) = looped(*source, row) else { continue };
        let scalars = next.range(scalar_dwords(target, row, vgprs.len));
        if is_address(row, vgprs.len.into()) {
            let address = *address.get_or_insert_with(|| {
                let first = temporaries.first.offset(temporaries.len - 2 * width - ADDRESS_DWORDS);
                read_first(first, vgprs, true, out);
                Operand::Reg(first.range(ADDRESS_DWORDS))
            });
            let load = Inst::new(
                if scalars.len == 8 { SLoadB256 } else { SLoadB128 },
                &[scalars.into()],
                &[address],
            );
            out.push(load.with_modifiers(Modifiers::offset(if index == 0 { 0 } else { sampler_offset })));
        } else {
            read_first(next, vgprs, false, out);
        }
        (*source, next) = (scalars.into(), next.offset(scalars.len));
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
    out.end_block(Exit::Branch { opcode: SCbranchExecnz, taken: header, otherwise: after });
    out.push(on_masks(SMovB32, SMovB64, exec, &[all]));
}
