//! Gives each instruction its shortest encoding, exchanging sources where that helps.
//!
//! Before gfx10 the long encodings hold no literal, so this pass is also what makes a literal legal there.

use crate::mir::program::Program;
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{
    Compare, CompareForm, Encoding, Feature, Format, Inst, ModifierFlags, Modifiers, Opcode, Operand, Target,
    ValueType, is_encodable,
};

/// A multiply-add, and its short forms: accumulating, with a literal addend, and with a literal factor.
const MULTIPLY_ADDS: [(Opcode, [Opcode; 3]); 3] = [
    (VFmaF32, [VFmacF32, VFmaakF32, VFmamkF32]),
    (VMadF32, [VMacF32, VMadakF32, VMadmkF32]),
    (VFmaF16, [VFmacF16, VFmaakF16, VFmamkF16]),
];

pub fn run(program: &mut Program, target: Target) {
    // Of the two forms of a scalar load's offset register, tinygrad's emulator, the outside judge of CDNA, reads one.
    let keeps_zero_offsets = !target.has_feature(Feature::Graphics);
    for instruction in
        program.blocks.values_mut().flat_map(|block| &mut block.insts).filter(|it| !it.is_verbatim)
    {
        let inst = &mut instruction.inst;
        if keeps_zero_offsets && inst.opcode.format() == Format::Smem {
            let is_register_alone = inst.sources[1].regs().is_some() && inst.modifiers.offset == 0;
            inst.modifiers.flags.set(ModifierFlags::ZERO_OFFSET, is_register_alone);
        } else if inst.encoding == Encoding::Long {
            shrink_vector(target, inst);
        } else if let Some(shorter) = with_16_bit_immediate(inst).filter(|shorter| target.has(shorter.opcode))
        {
            *inst = shorter;
        }
    }
}

pub(super) fn shrink_vector(target: Target, inst: &mut Inst) {
    if (Modifiers { op_sel: 0, ..inst.modifiers }) != Modifiers::default() {
        return;
    }
    if let Some(&(_, forms)) = MULTIPLY_ADDS.iter().find(|row| row.0 == inst.opcode) {
        if let Some(short) = short_multiply_add(target, inst, forms) {
            *inst = short;
        }
    } else if fits_short(target, inst) {
        inst.encoding = Encoding::Short;
    } else if let Some(commuted) = inst.commuted().filter(|commuted| fits_short(target, commuted)) {
        *inst = commuted.with_encoding(Encoding::Short);
    }
}

/// Answers the common case itself, and leaves halves of registers to the encoder.
#[inline]
fn fits_short(target: Target, inst: &Inst) -> bool {
    if !target.has_short(inst.opcode) || !(inst.sources[1].is_vgpr() || inst.sources[1] == Operand::Off) {
        return false;
    }
    let info = inst.opcode.info();
    if !info.has_masks() && !info.has_halves() && inst.modifiers.op_sel == 0 {
        return true;
    }
    let mut operands = info.defs.iter().zip(&inst.defs).chain(info.sources.iter().zip(&inst.sources));
    let is_plain = operands.all(|(row, &operand)| match row.ty {
        ValueType::LaneMask => operand == target.vcc() || operand == Operand::Off,
        ty => !(ty.is_16_bit() && target.has_feature(Feature::True16)),
    });
    (is_plain && inst.modifiers.op_sel == 0) || is_encodable(target, &inst.with_encoding(Encoding::Short))
}

fn short_multiply_add(
    target: Target,
    inst: &Inst,
    [accumulate, add_literal, multiply_literal]: [Opcode; 3],
) -> Option<Inst> {
    let ty = inst.opcode.info().sources[0].ty;
    let is_literal = |operand| matches!(operand, Operand::Const(bits) if !target.is_inline(ty, bits));
    let [left, right, addend, _] = inst.sources;
    let (opcode, swap) = if addend == inst.defs[0] {
        (accumulate, !right.is_vgpr())
    } else if is_literal(addend) {
        (add_literal, !right.is_vgpr())
    } else if is_literal(left) || is_literal(right) {
        (multiply_literal, is_literal(left))
    } else {
        return None;
    };
    let sources = if swap { [right, left, addend] } else { [left, right, addend] };
    let short = Inst::new(opcode, &inst.defs[..1], &sources).with_encoding(Encoding::Short);
    // The usual case needs no encoder: it reads what the long form read.
    let is_usual = opcode == accumulate && !ty.is_16_bit();
    let fits = || {
        if is_usual { sources[1].is_vgpr() && target.has_short(opcode) } else { is_encodable(target, &short) }
    };
    (inst.modifiers.op_sel == 0 && fits()).then_some(short)
}

/// The SOPK form of a scalar instruction whose literal fits 16 bits.
#[inline]
fn with_16_bit_immediate(inst: &Inst) -> Option<Inst> {
    let is_literal =
        |operand: &Operand| matches!(*operand, Operand::Const(bits) if !ValueType::B32.is_inline(bits));
    if !inst.opcode.format().is_salu() {
        return None;
    }
    let position = inst.sources[..2].iter().position(is_literal)?;
    let value = inst.sources[position].constant()? as u32;
    let other = inst.sources[1 - position];
    let signed = i16::try_from(value as i32).ok().map(i16::cast_unsigned);
    let (short, imm) = match inst.opcode {
        SMovB32 => (Inst::new(SMovkI32, &inst.defs[..1], &[]), signed?),
        SAddI32 if other == inst.defs[0] => (Inst::new(SAddkI32, &[other], &[other]), signed?),
        SMulI32 if other == inst.defs[0] => (Inst::new(SMulkI32, &[other], &[other]), signed?),
        opcode => {
            let compare = if position == 0 { opcode.info().swapped? } else { opcode }.compare()?;
            let short = Compare { form: CompareForm::ScalarImmediate, ..compare }.opcode()?;
            let imm = if compare.ty.is_signed() { signed } else { u16::try_from(value).ok() };
            (Inst::new(short, &[], &[other.regs()?.into()]), imm?)
        }
    };
    Some(short.with_modifiers(Modifiers::imm(imm)))
}
