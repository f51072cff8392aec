//! The errata that one instruction alone runs into, whatever its registers hold.

use wavesmith_isa::{Decoded, Extension, Feature, Format, Immediate, Inst, Opcode, OpcodeFlags, Target};

use crate::error::Fault;

pub(super) fn of(target: Target, decoded: &Decoded) -> Option<Fault> {
    let inst = &decoded.inst;
    let (opcode, modifiers) = (inst.opcode, &inst.modifiers);
    let (format, offset) = (opcode.format(), modifiers.offset);
    let is_negative_scratch = format == Format::Scratch && offset < 0;
    let rules = [
        (
            Feature::NegativeScratchOffsetBug,
            is_negative_scratch && inst.sources[1].regs().is_some(),
            "a negative immediate goes with an SGPR offset",
        ),
        (
            Feature::NegativeUnalignedScratchOffsetBug,
            is_negative_scratch && offset % 4 != 0,
            "a negative immediate is no multiple of 4",
        ),
        (
            Feature::Offset3fBug,
            opcode.info().immediate == Some(Immediate::Branch) && modifiers.imm == 0x3f,
            "a branch has the offset 0x3f",
        ),
        (Feature::PrefetchBug, opcode == Opcode::SSetInstPrefetchDistance, "s_inst_prefetch can hang"),
        (Feature::FlatOffsetBug, format == Format::Flat && offset != 0, "a flat access has an offset"),
        (
            Feature::StoreDlcBug,
            modifiers.cache.dlc && opcode.is(OpcodeFlags::STORES),
            "a store or an atomic has dlc",
        ),
        (
            Feature::NsaSizeBug,
            format == Format::Mimg && decoded.words > 3,
            "an image instruction is longer than 3 dwords",
        ),
        (
            Feature::LongClauseBug,
            opcode == Opcode::SClause && modifiers.imm & 0x3f >= 32,
            "a clause has over 32 instructions",
        ),
        (
            Feature::MadIntraForwardingBug,
            mad_overlap(target, inst) == MadOverlap::Harmful,
            "the result overlaps a source",
        ),
        (
            Feature::LdsBanksBug,
            opcode == Opcode::VInterpP1llF16
                || (opcode == Opcode::VInterpP1F32 && inst.defs[0] == inst.sources[0]),
            "an interpolation overwrites its source, or fetches two halves",
        ),
        (Feature::MatrixOperandHazard, overwrites_own_matrix(inst), "the result overlaps a source"),
        (
            Feature::Fp8ShortFormBug,
            opcode.is(OpcodeFlags::READS_BYTE) && !matches!(modifiers.extension, Extension::Sdwa(_)),
            "an 8-bit float is widened without SDWA",
        ),
        (Feature::ReversedDppBug, is_reversed_dpp(inst), "DPP would move the second source, not the first"),
        (Feature::DotOpSelBug, selects_halves_of_dot(inst), "a dot product selects halves"),
        (
            Feature::DualIssueInterlockHazard,
            decoded.dual.is_some_and(|second| reads_like_parities(inst, &second)),
            "the halves of a pair read VGPRs of one parity in the same place",
        ),
    ];
    let broken =
        rules.into_iter().find(|&(erratum, is_triggered, _)| is_triggered && target.has_feature(erratum));
    broken.map(|(erratum, _, what)| Fault::Erratum(erratum, what))
}

/// The accumulator may be the result, but only as a whole.
fn overwrites_own_matrix(inst: &Inst) -> bool {
    let Some((matrix, result)) = inst.opcode.matrix().zip(inst.defs[0].regs()) else { return false };
    let accumulator = 2 + usize::from(matrix.sparse);
    inst.sources.iter().enumerate().any(|(index, source)| {
        source.regs().is_some_and(|range| range.overlaps(result) && (index != accumulator || range != result))
    })
}

fn is_reversed_dpp(inst: &Inst) -> bool {
    use Opcode::*;
    let subtracts = matches!(inst.opcode, VSubrevCoU32 | VSubrevCoCiU32 | VSubrevNcU32 | VSubrevU16);
    let shifts = matches!(
        inst.opcode,
        VLshlrevB32 | VLshrrevB32 | VAshrrevI32 | VLshlrevB16 | VLshrrevB16 | VAshrrevI16
    );
    (subtracts || shifts) && matches!(inst.modifiers.extension, Extension::Dpp(_) | Extension::Dpp8(_))
}

fn selects_halves_of_dot(inst: &Inst) -> bool {
    inst.opcode.format() == Format::Vop3p
        && inst.opcode.name().starts_with("v_dot")
        && (inst.modifiers.op_sel != 0 || inst.modifiers.op_sel_hi != 0b111)
}

fn reads_like_parities(x: &Inst, y: &Inst) -> bool {
    let numbers =
        |inst: &Inst| inst.sources.map(|source| source.regs().and_then(|range| range.first.as_vgpr()));
    numbers(x)
        .into_iter()
        .zip(numbers(y))
        .take(2)
        .any(|pair| matches!(pair, (Some(x), Some(y)) if (x ^ y) & 1 == 0))
}

/// How the result of a 64-bit multiply-add lies over its sources, on chips that write it too early.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MadOverlap {
    None,
    /// Only over the high half of the addend. That spoils the high half of the result, which LLVM
    /// accepts when it wants a 32-bit multiply-add.
    HighAddend,
    Harmful,
}

pub(super) fn mad_overlap(target: Target, inst: &Inst) -> MadOverlap {
    let is_affected = matches!(inst.opcode, Opcode::VMadU64U32 | Opcode::VMadI64I32)
        && target.has_feature(Feature::MadIntraForwardingBug);
    let Some(result) = inst.defs[0].regs().filter(|_| is_affected) else { return MadOverlap::None };
    if inst.source_regs().any(|source| result.contains(source.first)) {
        MadOverlap::Harmful
    } else if inst.source_regs().any(|source| result.overlaps(source)) {
        MadOverlap::HighAddend
    } else {
        MadOverlap::None
    }
}
