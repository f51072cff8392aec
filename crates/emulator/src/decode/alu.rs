//! Where an ALU instruction's sources come from and where its results go, with all modifiers resolved.

use wavesmith_isa::{
    CompareForm, Extension, Feature, Format, Inst, Omod, Opcode, OpcodeFlags, Operand, Predicate, Reg,
    Select, Target, Unused, ValueType,
};

use super::errata::{MadOverlap, mad_overlap};
use crate::alu::{MAX_SOURCES, Operation};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::registers::{EXEC, VCC, Vector, scalar_number, vector_number};
use crate::word::{low_bits, sign_extend};

/// Where a source's bits lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Vector(Vector),
    Scalar(u8),
    Constant(u64),
    Scc,
    ExitingWave,
    /// Each lane reads its own bit of these SGPRs.
    Mask(u8),
    LaneNumber,
}

/// Which bits of a dword a source takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    Field {
        offset: u8,
        width: u8,
        signed: bool,
    },
    /// The offsets of the halves that become the low and the high half.
    Halves([u8; 2]),
    /// Of two dwords: which become the low and the high one, and whether the low one is negated.
    Dwords {
        from: [u8; 2],
        negates_low: bool,
    },
}

impl Part {
    const fn half(high: bool) -> Part {
        Part::Field { offset: 16 * high as u8, width: 16, signed: false }
    }

    #[inline]
    pub fn take(self, bits: u32) -> u32 {
        match self {
            Part::Whole | Part::Dwords { .. } => bits,
            Part::Field { offset, width, signed: true } => {
                sign_extend((bits >> offset).into(), width.into()) as u32
            }
            Part::Field { offset, width, .. } => bits >> offset & low_bits(width.into()) as u32,
            Part::Halves([low, high]) => bits >> low & 0xffff | bits >> high << 16,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Source {
    pub origin: Origin,
    pub wide: bool,
    pub part: Part,
    /// The bits of the top dword that `abs` clears and that `neg` flips.
    pub clear: u32,
    pub flip: u32,
    /// Every lane reads this lane of its quad.
    pub quad_lane: Option<u8>,
    /// None of the above, and no DPP: each lane reads its own bits as they are.
    pub unmodified: bool,
}

impl Source {
    const fn plain(origin: Origin, wide: bool) -> Source {
        Source { origin, wide, part: Part::Whole, clear: 0, flip: 0, quad_lane: None, unmodified: true }
    }

    /// An operand without modifiers.
    pub fn of(operand: Operand) -> Source {
        let Some(range) = operand.regs() else {
            return Source::plain(Origin::Constant(operand.constant().unwrap_or(0)), true);
        };
        let aperture = |high: u32, low: u32| Origin::Constant(u64::from(high) << 32 | u64::from(low));
        let origin = match (range.first, vector_number(range.first), scalar_number(range.first)) {
            (_, Some(number), _) => Origin::Vector(number),
            (_, _, Some(number)) => Origin::Scalar(number),
            (Reg::SHARED_BASE, ..) => aperture(SHARED_APERTURE, 0),
            (Reg::SHARED_LIMIT, ..) => aperture(SHARED_APERTURE, u32::MAX),
            (Reg::PRIVATE_BASE, ..) => aperture(PRIVATE_APERTURE, 0),
            (Reg::PRIVATE_LIMIT, ..) => aperture(PRIVATE_APERTURE, u32::MAX),
            (Reg::EXITING_WAVE, ..) => Origin::ExitingWave,
            _ => Origin::Scc,
        };
        Source::plain(origin, range.len > 1)
    }
}

/// Where in a register a narrow result goes, and what becomes of the rest.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    pub offset: u8,
    pub width: u8,
    pub rest: Unused,
}

/// What an instruction does to EXEC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExecWrite {
    None,
    /// EXEC gets the result, or a compare's mask, too.
    Copy,
    /// EXEC gets the result, and the destination gets the old EXEC.
    Save,
}

/// A scalar or vector ALU instruction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Alu {
    pub opcode: Opcode,
    pub operation: Operation,
    sources: [Source; MAX_SOURCES],
    source_count: u8,
    /// An SGPR for a scalar instruction and a VGPR for a vector one.
    pub destination: Option<Vector>,
    pub wide: bool,
    /// The high half of the result is undefined.
    pub spoils_high: bool,
    pub placement: Option<Placement>,
    /// The SGPRs that get a vector instruction's flags.
    pub flag_mask: Option<u8>,
    pub writes_scc: bool,
    pub exec_write: ExecWrite,
    /// The VGPR operands that m0 indexes: bits 0 to 2 for the sources, bit 3 for the destination.
    pub indexed: u8,
    pub extension: Extension,
    pub clamp: bool,
    pub omod: Omod,
    pub predicate: Predicate,
    pub source_kinds: u8,
}

pub(crate) const INDEXED_DESTINATION: u8 = 1 << 3;

fn is_wide(ty: ValueType) -> bool {
    matches!(ty, ValueType::B64 | ValueType::I64 | ValueType::F64 | ValueType::V2B32 | ValueType::V2F32)
}

/// The offset and the width of what SDWA selects.
fn selected(select: Select) -> (u8, u8) {
    [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)][select as usize]
}

impl Alu {
    /// `None` unless the instruction is a function of each lane's own sources.
    pub fn new(target: Target, inst: &Inst) -> Option<Alu> {
        use Opcode::*;
        let (opcode, info, modifiers) = (inst.opcode, inst.opcode.info(), &inst.modifiers);
        if !info.format.is_salu() && !info.format.is_valu() {
            return None;
        }
        let defs =
            || inst.defs.iter().zip(info.defs).filter_map(|(def, operand)| Some((def.regs()?, operand.ty)));
        let value = defs().find(|&(_, ty)| ty != ValueType::LaneMask);
        let mask = defs().find(|&(_, ty)| ty == ValueType::LaneMask);
        let mut alu = Alu {
            opcode,
            operation: Operation::of(opcode, target)?,
            sources: [Source::plain(Origin::Constant(0), false); MAX_SOURCES],
            source_count: 0,
            destination: value.and_then(|(range, _)| {
                vector_number(range.first).or(scalar_number(range.first).map(Vector::from))
            }),
            wide: info.defs.first().is_some_and(|def| is_wide(def.ty)),
            spoils_high: mad_overlap(target, inst) == MadOverlap::HighAddend,
            placement: placement(target, inst),
            flag_mask: mask.and_then(|(range, _)| scalar_number(range.first)),
            writes_scc: opcode.is(OpcodeFlags::WRITES_SCC),
            exec_write: match opcode.is(OpcodeFlags::WRITES_EXEC) {
                true if info.name.contains("saveexec") => ExecWrite::Save,
                true => ExecWrite::Copy,
                false => ExecWrite::None,
            },
            indexed: match opcode {
                VMovrelsB32 => 1,
                VMovreldB32 => INDEXED_DESTINATION,
                VMovrelsdB32 => 1 | INDEXED_DESTINATION,
                _ => 0,
            },
            extension: modifiers.extension,
            clamp: modifiers.clamp,
            omod: modifiers.omod,
            predicate: opcode.compare().map_or(Predicate::False, |compare| compare.predicate),
            source_kinds: match opcode {
                VBitop3B32 | VBitop3B16 => modifiers.imm as u8,
                _ if opcode.is(OpcodeFlags::MIXED) => modifiers.op_sel_hi,
                _ => modifiers.neg,
            },
        };
        (0..info.sources.len()).for_each(|index| alu.push(explicit_source(target, inst, index)));
        alu.add_implicit_sources(inst);
        Some(alu)
    }

    #[inline]
    pub fn sources(&self) -> &[Source] {
        &self.sources[..self.source_count.into()]
    }

    pub fn sources_mut(&mut self) -> &mut [Source] {
        &mut self.sources[..self.source_count.into()]
    }

    fn push(&mut self, source: Source) {
        self.sources[usize::from(self.source_count)] = source;
        self.source_count += 1;
    }

    fn add_implicit_sources(&mut self, inst: &Inst) {
        let (opcode, format, imm) = (inst.opcode, inst.opcode.format(), inst.modifiers.imm);
        if format == Format::Sopk {
            let unsigned =
                opcode.compare().is_some_and(|c| c.form == CompareForm::ScalarImmediate && !c.ty.is_signed());
            let value = if unsigned { imm.into() } else { imm as i16 as u32 };
            self.push(Source::plain(Origin::Constant(value.into()), false));
        }
        let origin = match opcode {
            Opcode::VMbcntLoU32B32 | Opcode::VMbcntHiU32B32 => Origin::LaneNumber,
            _ if opcode.is(OpcodeFlags::READS_SCC) => Origin::Scc,
            _ if opcode.is(OpcodeFlags::READS_VCC) => Origin::Mask(VCC),
            _ if opcode.is(OpcodeFlags::READS_EXEC) && format.is_salu() => Origin::Scalar(EXEC),
            _ => return,
        };
        self.push(Source::plain(origin, self.wide && origin == Origin::Scalar(EXEC)));
    }
}

fn explicit_source(target: Target, inst: &Inst, index: usize) -> Source {
    let (info, modifiers) = (inst.opcode.info(), &inst.modifiers);
    let bit = |mask: u8| mask >> index & 1 != 0;
    let is_tied = info.tied == Some(index as u8);
    let is_mixed = inst.opcode.is(OpcodeFlags::MIXED) && !is_tied;
    let mut ty = info.sources[index].ty;
    let mut source = Source { wide: is_wide(ty), ..Source::of(inst.sources[index]) };
    match source.origin {
        Origin::Scalar(first) if ty == ValueType::LaneMask => {
            return Source::plain(Origin::Mask(first), false);
        }
        Origin::Constant(bits)
            if inst.opcode == Opcode::VPkFmacF16
                && target.has_feature(Feature::SplatFmac)
                && inst.sources[index] == Operand::Const(bits)
                && ty.is_inline(bits) =>
        {
            source.origin = Origin::Constant((bits & 0xffff) * 0x1_0001);
        }
        Origin::Constant(bits)
            if inst.reads_single_for_half(index) && inst.sources[index] == Operand::Const(bits) =>
        {
            let single = ty.inline_code(bits).and_then(|code| ValueType::F32.inline_value(code));
            source.origin = Origin::Constant(single.unwrap_or(bits));
        }
        _ => {}
    }
    if is_mixed && !bit(modifiers.op_sel_hi) {
        ty = ValueType::F32;
    }
    let is_pair = matches!(ty, ValueType::V2B16 | ValueType::V2F16 | ValueType::V2BF16);
    source.part = match modifiers.extension {
        Extension::Sdwa(sdwa) if index < 2 && sdwa.sources[index] != Select::Dword => {
            let (offset, width) = selected(sdwa.sources[index]);
            Part::Field { offset, width, signed: bit(sdwa.sext) }
        }
        _ if inst.opcode.is(OpcodeFlags::READS_BYTE) => {
            Part::Field { offset: 8 * modifiers.byte(inst.opcode).unwrap_or(0), width: 8, signed: false }
        }
        _ if matches!(ty, ValueType::V2B32 | ValueType::V2F32) => Part::Dwords {
            from: [modifiers.op_sel, modifiers.op_sel_hi].map(|mask| bit(mask).into()),
            negates_low: bit(modifiers.neg),
        },
        _ if is_pair && info.format == Format::Vop3p => {
            Part::Halves([modifiers.op_sel, modifiers.op_sel_hi].map(|mask| 16 * u8::from(bit(mask))))
        }
        _ if ty.is_16_bit() => {
            Part::half(if is_tied { modifiers.op_sel & 8 != 0 } else { bit(modifiers.op_sel) })
        }
        _ => Part::Whole,
    };
    if ty == ValueType::V2F32 {
        source.flip = u32::from(bit(modifiers.neg_hi)) << 31;
    } else if info.takes_float_modifiers(index) {
        let sign = if ty.is_16_bit() || is_pair { 1 << 15 } else { 1 << 31 };
        let high_flipped =
            is_pair && bit(if info.format == Format::Vop3p { modifiers.neg_hi } else { modifiers.neg });
        // The dot products of 8-bit floats have no high halves to negate either.
        let has_abs_for_high = is_mixed || info.sources[0].ty == ValueType::B32;
        source.clear =
            if bit(modifiers.abs) || (has_abs_for_high && bit(modifiers.neg_hi)) { sign } else { 0 };
        source.flip = if bit(modifiers.neg) { sign } else { 0 } | u32::from(high_flipped) << 31;
    }
    source.quad_lane = quad_lane(inst.opcode, index);
    let crosses_lanes = source.quad_lane.is_some()
        || (index == 0 && matches!(modifiers.extension, Extension::Dpp(_) | Extension::Dpp8(_)));
    source.unmodified = source.part == Part::Whole && source.clear | source.flip == 0 && !crosses_lanes;
    source
}

/// In-register interpolation finds P0, P10 and P20 in the first three lanes of each quad.
fn quad_lane(opcode: Opcode, index: usize) -> Option<u8> {
    use Opcode::*;
    match (opcode, index) {
        (VInterpP10F32 | VInterpP10F16F32 | VInterpP10RtzF16F32, 0) => Some(1),
        (VInterpP10F32 | VInterpP10F16F32 | VInterpP10RtzF16F32, 2) => Some(0),
        (VInterpP2F32 | VInterpP2F16F32 | VInterpP2RtzF16F32, 0) => Some(2),
        _ => None,
    }
}

fn placement(target: Target, inst: &Inst) -> Option<Placement> {
    use Opcode::*;
    let half =
        |high: bool| Some(Placement { offset: 16 * u8::from(high), width: 16, rest: Unused::Preserve });
    let def = inst.opcode.info().defs.first()?;
    match (inst.opcode, inst.modifiers.extension) {
        (_, Extension::Sdwa(sdwa)) => {
            let (offset, width) = selected(sdwa.dst);
            (sdwa.dst != Select::Dword).then_some(Placement { offset, width, rest: sdwa.unused })
        }
        (opcode, _) if opcode.is(OpcodeFlags::WRITES_BYTE) => {
            Some(Placement { offset: 8 * inst.modifiers.byte(opcode)?, width: 8, rest: Unused::Preserve })
        }
        (VFmaMixloF16 | VMadMixloF16, _) => half(false),
        (VFmaMixhiF16 | VMadMixhiF16, _) => half(true),
        _ if def.ty.is_16_bit() && keeps_other_half(target, inst.opcode) => {
            half(inst.modifiers.op_sel & 8 != 0)
        }
        _ => None,
    }
}

/// GFX8 clears the rest of a 16-bit result's register, and so does GFX9 in the instructions it inherited.
pub(crate) fn keeps_other_half(target: Target, opcode: Opcode) -> bool {
    match target.format(opcode) {
        _ if !target.has_feature(Feature::ClearsOtherHalf) => true,
        _ if !target.has_feature(Feature::OpSel) => false,
        Some(Format::Vop3 | Format::Vop3interp) => !opcode.name().contains("legacy"),
        _ => matches!(opcode, Opcode::VMacF16 | Opcode::VMadakF16 | Opcode::VMadmkF16),
    }
}
