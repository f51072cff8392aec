//! The errata that an instruction runs into only with certain values, or in certain launches.

use wavesmith_isa::{ExportTarget, Feature, Image, ImageOp, Inst, ModifierFlags, Opcode, Operand};

use super::{Flow, Machine, vector_register};
use crate::error::Fault;
use crate::output::Export;

/// The immediate of `s_trap` that HSA's handler takes for an abort.
const TRAP_ABORT: u16 = 2;
/// The value in a descriptor's swizzle that selects the first component.
const SELECT_X: u32 = 4;

impl Machine<'_> {
    /// Faults if `is_triggered` and the processor has `erratum`.
    #[inline]
    pub(super) fn avoid(
        &mut self,
        erratum: Feature,
        is_triggered: bool,
        what: &'static str,
    ) -> Result<(), Fault> {
        if is_triggered && self.target.has_feature(erratum) {
            return self.options.raise(Fault::Erratum(erratum, what), self.tolerated);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_shift_amount(&mut self, inst: &Inst) -> Result<(), Fault> {
        if !matches!(inst.opcode, Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64) {
            return Ok(());
        }
        let next = vector_register(inst.sources[0]).map(|amount| u32::from(amount) + 1);
        let is_last = next.is_some_and(|next| next % 8 == 0 && next == self.setup.vgprs);
        self.avoid(Feature::ShiftAmountBug, is_last, "a 64-bit shift has its amount in the last VGPR")
    }

    pub(super) fn check_image_errata(&mut self, inst: &Inst, image: Image) -> Result<(), Fault> {
        if image.is_gather() && inst.modifiers.has(ModifierFlags::D16) {
            let end = vector_register(inst.defs[0]).map_or(0, |first| u32::from(first) + 4);
            self.avoid(
                Feature::Gather4D16Bug,
                end > self.setup.vgprs,
                "the wave lacks four VGPRs from the result on",
            )?;
        }
        if image.op == ImageOp::Store && inst.modifiers.has(ModifierFlags::D16) {
            let first = vector_register(inst.sources[2]).map_or(0, u32::from);
            let is_short = first + inst.modifiers.dmask.count_ones() > self.setup.vgprs;
            self.avoid(
                Feature::StoreD16Bug,
                is_short,
                "the wave lacks a VGPR for each channel from the data on",
            )?;
        }
        if image.op == ImageOp::MsaaLoad {
            let component = inst.modifiers.dmask.trailing_zeros() % 4;
            let selected = self.descriptor::<4>(inst.sources[0])?[3] >> (3 * component) & 7;
            let is_swizzled = selected != SELECT_X + component;
            self.avoid(
                Feature::MsaaLoadSwizzleBug,
                is_swizzled,
                "the descriptor's swizzle would be ignored",
            )?;
        }
        Ok(())
    }

    pub(super) fn check_export_errata(&mut self, export: &Export) -> Result<(), Fault> {
        let is_skipped = export.target == ExportTarget::Position(0)
            && export.lanes == 0
            && !export.done
            && !export.valid_mask;
        self.avoid(
            Feature::PositionSkipBug,
            is_skipped,
            "a wave without lanes would skip its first position export",
        )?;
        let is_dropped = matches!(export.target, ExportTarget::Mrt(_) | ExportTarget::MrtZ)
            && export.data[0].is_none()
            && export.data.iter().any(Option::is_some);
        self.avoid(Feature::ExportMaskBug, is_dropped, "an export lacks its first channel")?;
        let is_empty = export.data.iter().all(Option::is_none);
        let lacks_format = self.setup.unformatted_targets.contains(&Some(export.target));
        self.avoid(
            Feature::EmptyExportBug,
            is_empty && lacks_format,
            "an empty export goes to a target that has no format",
        )
    }

    /// Where an abort can be a no-op it is one, so that only code which does not rely on it stops the dispatch.
    pub(super) fn trap(&mut self, code: u16) -> Result<Flow, Fault> {
        if code == TRAP_ABORT && self.target.has_feature(Feature::TrapNopBug) {
            self.wave.has_lost_abort = true;
            return Ok(Flow::Next);
        }
        if let Some(queue) = self.setup.queue.filter(|_| code == TRAP_ABORT) {
            let given = self.read_scalar(Operand::sgprs(0, 2));
            let is_wrong = given.poison != 0 || given.bits != queue;
            self.avoid(Feature::TrapQueueBug, is_wrong, "s[0:1] does not hold the queue's address")?;
        }
        Err(Fault::Trapped)
    }
}
