//! The errata of single instructions. Selection never makes these forms, but a text can hold them. Those that span
//! several instructions are left to the passes of `finish`.

use wavesmith_isa::{
    Encoding, Extension, Feature, Format, ImageOp, Inst, ModifierFlags, Opcode, OpcodeFlags, Operand, Target,
};

use super::body::Step;
use super::touch::{Dwords, Touch};
use super::{Checked, Refusal};

/// Refuses what [`mend`] cannot.
pub(super) fn check(target: Target, touches: &[Touch]) -> Checked<()> {
    let mut rest = touches.iter();
    while let Some(touch) = rest.next() {
        let second = (touch.step.inst.encoding == Encoding::Dual).then(|| rest.next()).flatten();
        if let Some((erratum, what)) = trigger(target, touch, second) {
            let message = format!("{what}, which runs into `{}` on {}", erratum.name(), target.name());
            return Err(Refusal::at(touch.step.line, message));
        }
    }
    Ok(())
}

/// `second` is the other half of a pair.
fn trigger(target: Target, touch: &Touch, second: Option<&Touch>) -> Option<(Feature, &'static str)> {
    use Opcode::*;
    let inst = &touch.step.inst;
    let (opcode, modifiers) = (inst.opcode, &inst.modifiers);
    let overwrites =
        |source: &Dwords| touch.writes.first().is_some_and(|it| source.iter().any(|own| it.contains(own)));
    let is_accumulator = |index: usize, source: &Dwords| {
        opcode.matrix().is_some_and(|it| index == 2 + usize::from(it.sparse)) && *source == touch.writes[0]
    };
    let is_reversed = matches!(opcode, VSubrevCoU32 | VSubrevCoCiU32 | VSubrevNcU32 | VSubrevU16)
        || matches!(
            opcode,
            VLshlrevB32 | VLshrrevB32 | VAshrrevI32 | VLshlrevB16 | VLshrrevB16 | VAshrrevI16
        );
    let image = opcode.image();
    let rules = [
        (
            Feature::MadIntraForwardingBug,
            matches!(opcode, VMadU64U32 | VMadI64I32) && touch.reads.iter().any(overwrites),
            "its result overlaps a source",
        ),
        (
            Feature::MatrixOperandHazard,
            opcode.matrix().is_some()
                && touch
                    .reads
                    .iter()
                    .enumerate()
                    .any(|(index, it)| overwrites(it) && !is_accumulator(index, it)),
            "its result overlaps a factor, or a part of the accumulator",
        ),
        (
            Feature::DualIssueInterlockHazard,
            second
                .is_some_and(|it| interlocks(target, inst, &it.step.inst) && it.reads.iter().any(overwrites)),
            "the halves read VGPRs of one parity, and the second needs what the first overwrites",
        ),
        (
            Feature::ReversedDppBug,
            is_reversed && matches!(modifiers.extension, Extension::Dpp(_) | Extension::Dpp8(_)),
            "it has DPP on reversed operands",
        ),
        (
            Feature::DotOpSelBug,
            opcode.format() == Format::Vop3p
                && opcode.name().starts_with("v_dot")
                && (modifiers.op_sel, modifiers.op_sel_hi) != (0, 0b111),
            "it is a dot product that selects halves",
        ),
        (
            Feature::Fp8ShortFormBug,
            opcode.is(OpcodeFlags::READS_BYTE) && !matches!(modifiers.extension, Extension::Sdwa(_)),
            "it widens an 8-bit float without SDWA",
        ),
        (Feature::PrefetchBug, opcode == SSetInstPrefetchDistance, "it sets the prefetch distance"),
        (
            Feature::ScratchSwizzleBug,
            opcode.format() == Format::Scratch && inst.sources[..2].iter().all(|it| it.regs().is_some()),
            "its address has both a vector and a scalar part",
        ),
        (
            Feature::Gather4D16Bug,
            image.is_some_and(|it| it.is_gather()) && modifiers.has(ModifierFlags::D16),
            "it gathers 16-bit values",
        ),
        (
            Feature::StoreD16Bug,
            image.is_some_and(|it| it.op == ImageOp::Store)
                && modifiers.has(ModifierFlags::D16)
                && modifiers.dmask.count_ones() > 1,
            "it stores several 16-bit values",
        ),
        (
            Feature::LdsBanksBug,
            opcode == VInterpP1llF16 || (opcode == VInterpP1F32 && touch.reads.iter().any(overwrites)),
            "its result overlaps its source, or it fetches two halves",
        ),
        (
            Feature::MsaaLoadSwizzleBug,
            image.is_some_and(|it| it.op == ImageOp::MsaaLoad),
            "it loads four samples at once",
        ),
    ];
    let broken = rules.into_iter().find(|&(erratum, applies, _)| applies && target.has_feature(erratum));
    broken.map(|(erratum, _, what)| (erratum, what))
}

/// Drops `dlc` from stores, and splits the pairs that interlock.
pub(crate) fn mend(target: Target, steps: &mut [Step]) {
    let mut rest = steps.iter_mut().map(|step| &mut step.inst);
    while let Some(inst) = rest.next() {
        inst.modifiers.cache.dlc &=
            !(inst.opcode.is(OpcodeFlags::STORES) && target.has_feature(Feature::StoreDlcBug));
        if inst.encoding == Encoding::Dual
            && let Some(second) = rest.next().filter(|second| interlocks(target, inst, second))
        {
            (inst.encoding, second.encoding) = (Encoding::Short, Encoding::Short);
        }
    }
}

/// Whether the two may not be a pair, since both read an even VGPR, or both an odd one, as their first or as their
/// second source.
pub(crate) fn interlocks(target: Target, first: &Inst, second: &Inst) -> bool {
    let parity = |source: Operand| Some(source.regs()?.first.as_vgpr()? % 2);
    let is_shared = |index: usize| {
        parity(first.sources[index]).is_some_and(|own| Some(own) == parity(second.sources[index]))
    };
    target.has_feature(Feature::DualIssueInterlockHazard) && (0..2).any(is_shared)
}
