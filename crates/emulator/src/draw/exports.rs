//! Reads a pixel wave's exports in the formats that the registers state.

use wavesmith_isa::registers::db_shader_control::*;
use wavesmith_isa::registers::{CB_SHADER_MASK, RegisterFile, SPI_SHADER_COL_FORMAT, SPI_SHADER_Z_FORMAT};
use wavesmith_isa::{ExportTarget, Feature, Target};

use super::require;
use crate::error::Error;
use crate::output::Export;
use crate::resource::{Format, Number};

/// The values of `SPI_SHADER_COL_FORMAT` and `SPI_SHADER_Z_FORMAT`.
mod format {
    pub const NONE: u8 = 0;
    pub const R32: u8 = 1;
    pub const GR32: u8 = 2;
    pub const AR32: u8 = 3;
    pub const FP16: u8 = 4;
    pub const UNORM16: u8 = 5;
    pub const SNORM16: u8 = 6;
    pub const UINT16: u8 = 7;
    pub const SINT16: u8 = 8;
    pub const ABGR32: u8 = 9;
}

/// What one pixel exports for one target, as register values.
pub(super) struct Color {
    pub channels: [u32; 4],
    /// For dual-source blending.
    pub second: Option<[u32; 4]>,
    /// The channels that the shader writes.
    pub mask: u8,
    /// Its integers lose the bits that the target has no room for, and are not clamped.
    pub wraps: bool,
}

pub(super) struct PixelExports<'a> {
    exports: &'a [Export],
    registers: &'a RegisterFile,
    target: Target,
    formats: [u8; 8],
    masks: [u8; 8],
}

fn packed_number(code: u8) -> Option<Number> {
    match code {
        format::FP16 => Some(Number::Float),
        format::UNORM16 => Some(Number::Unorm),
        format::SNORM16 => Some(Number::Snorm),
        format::UINT16 => Some(Number::Uint),
        format::SINT16 => Some(Number::Sint),
        _ => None,
    }
}

impl<'a> PixelExports<'a> {
    /// Checks the order and the flags of the exports.
    pub fn new(exports: &'a [Export], registers: &'a RegisterFile, target: Target) -> Result<Self, Error> {
        let nibbles =
            |register| std::array::from_fn(|index| (registers.get(register) >> (4 * index) & 0xf) as u8);
        let (formats, masks): ([u8; 8], _) = (nibbles(SPI_SHADER_COL_FORMAT), nibbles(CB_SHADER_MASK));
        let kills = registers.is_set(KILL_ENABLE);
        match exports.split_last() {
            None => require(
                target.has_feature(Feature::OptionalPixelExport) && !kills,
                "the pixel shader must export something",
            )?,
            Some((last, others)) => {
                require(
                    last.done && others.iter().all(|export| !export.done),
                    "the last export alone must have `done`",
                )?;
                require(last.valid_mask || !target.has_export_modes(), "the last export must have `vm`")?;
            }
        }
        let late_depth = exports.iter().skip(1).any(|export| export.target == ExportTarget::MrtZ);
        require(
            !late_depth || !target.has_feature(Feature::CoverageFromDepthExport),
            "depth must be exported first",
        )?;
        for export in exports.iter().filter(|export| export.data.iter().any(Option::is_some)) {
            let code = match export.target {
                ExportTarget::Mrt(index) | ExportTarget::DualSourceBlend(index) => {
                    formats[usize::from(index)]
                }
                ExportTarget::MrtZ => registers.get(SPI_SHADER_Z_FORMAT) as u8,
                _ => format::NONE,
            };
            require(code != format::NONE, "the pixel shader exports to a target that has no format")?;
            let compressed = packed_number(code).is_some() && target.has_export_modes();
            require(
                export.compressed == compressed,
                "an export must be compressed exactly if its format is packed",
            )?;
        }
        Ok(PixelExports { exports, registers, target, formats, masks })
    }

    /// The pixels that were not discarded.
    pub fn survivors(&self, covered: u64) -> Result<u64, Error> {
        let alive = self.exports.last().map_or(covered, |export| export.lanes & covered);
        require(
            alive == covered || self.registers.is_set(KILL_ENABLE),
            "the pixel shader discards, but KILL_ENABLE is off",
        )?;
        let exported = |target| self.find(target).is_some_and(|export| export.lanes & alive == alive);
        let mut colors =
            (0..).zip(self.formats).filter(|&(_, code)| code != format::NONE).map(|(index, _)| index);
        // A shader with no colour may have a format for its empty export.
        let complete = self.masks == [0; 8]
            || colors.all(|index| {
                exported(ExportTarget::Mrt(index)) || exported(ExportTarget::DualSourceBlend(index))
            });
        let needs_depth = [Z_EXPORT_ENABLE, STENCIL_TEST_VAL_EXPORT_ENABLE, MASK_EXPORT_ENABLE]
            .iter()
            .any(|&field| self.registers.is_set(field));
        require(
            alive == 0 || (complete && (!needs_depth || exported(ExportTarget::MrtZ))),
            "a live pixel lacks an export that the registers list",
        )?;
        Ok(alive)
    }

    fn find(&self, target: ExportTarget) -> Option<&Export> {
        self.exports.iter().find(|export| export.target == target)
    }

    fn values(&self, target: ExportTarget, lane: usize) -> Option<[u32; 4]> {
        Some(self.find(target)?.channels(lane).map(|word| word.bits))
    }

    /// The depth, the stencil reference and the sample mask.
    pub fn depth(&self, lane: usize) -> (Option<f32>, Option<u8>, u8) {
        let Some([x, y, z, _]) = self.values(ExportTarget::MrtZ, lane) else { return (None, None, u8::MAX) };
        let (stencil, mask) = if self.registers.get(SPI_SHADER_Z_FORMAT) == format::UINT16.into() {
            (x >> 16, y)
        } else {
            (y, z)
        };
        (
            self.registers.is_set(Z_EXPORT_ENABLE).then_some(f32::from_bits(x)),
            self.registers.is_set(STENCIL_TEST_VAL_EXPORT_ENABLE).then_some(stencil as u8),
            if self.registers.is_set(MASK_EXPORT_ENABLE) { mask as u8 } else { u8::MAX },
        )
    }

    /// The alpha that becomes coverage, if the shader lets it.
    pub fn coverage_alpha(&self, lane: usize) -> Result<Option<f32>, Error> {
        if self.registers.is_set(ALPHA_TO_MASK_DISABLE) {
            return Ok(None);
        }
        let reads_depth = self.target.has_feature(Feature::CoverageFromDepthExport)
            || self.registers.is_set(COVERAGE_TO_MASK_ENABLE);
        let code = self.registers.get(SPI_SHADER_Z_FORMAT) as u8;
        let channels = match self.values(ExportTarget::MrtZ, lane).filter(|_| reads_depth) {
            Some(values) => {
                require(
                    matches!(code, format::AR32 | format::ABGR32),
                    "the depth export lacks the alpha for coverage",
                )?;
                Some(self.expand(code, values))
            }
            None => self.color(0, lane).map(|color| color.channels),
        };
        Ok(channels.map(|channels| f32::from_bits(channels[3])))
    }

    /// The colour for the target at `location`. Exports are numbered without the targets that get none.
    pub fn color(&self, location: usize, lane: usize) -> Option<Color> {
        let mask = *self.masks.get(location).filter(|&&mask| mask != 0)?;
        let index = self.masks[..location].iter().filter(|&&mask| mask != 0).count() as u8;
        // From GFX11 each of the two exports holds both colours, for the even and for the odd pixels.
        let swapped = ExportTarget::DualSourceBlend(lane as u8 % 2);
        let (first, second) = match self.find(swapped) {
            Some(_) if location == 0 => (self.values(swapped, lane & !1)?, self.values(swapped, lane | 1)),
            _ if self.target.has_feature(Feature::InterleavedDualSource) => {
                (self.values(ExportTarget::Mrt(index), lane)?, None)
            }
            _ => (self.values(ExportTarget::Mrt(index), lane)?, self.values(ExportTarget::Mrt(1), lane)),
        };
        let code = self.formats[usize::from(index)];
        Some(Color {
            channels: self.expand(code, first),
            second: second.map(|values| self.expand(code, values)),
            mask,
            wraps: matches!(code, format::UINT16 | format::SINT16)
                && self.target.has_feature(Feature::ColorClampBug),
        })
    }

    fn expand(&self, code: u8, [x, y, z, w]: [u32; 4]) -> [u32; 4] {
        if let Some(number) = packed_number(code) {
            return Format::uniform(4, 16, number).unpack(u128::from(y) << 32 | u128::from(x));
        }
        let one = 1f32.to_bits();
        match code {
            format::R32 => [x, 0, 0, one],
            format::GR32 => [x, y, 0, one],
            format::AR32 => [x, 0, 0, if self.target.has_feature(Feature::AlphaSecond) { y } else { w }],
            _ => [x, y, z, w],
        }
    }
}
