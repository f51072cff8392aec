//! A pixel's exports: depth first, then each colour in the format that its attachment needs.

use wavesmith_elf::pal::{CbShaderMask, GraphicsRegisters, SpiShaderColFormat};
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::op::{Export, Pack, StageOp};
use wavesmith_ir::{Block, Op, Value};
use wavesmith_isa::{ExportTarget, Feature};

use super::{dual_source, interlock};
use crate::description::{ColorTarget, Format, MAX_COLOR_TARGETS, Numeric};
use crate::lowering::{Channels, Lowering};
use crate::{Result, within};

/// The values of `SPI_SHADER_COL_FORMAT` and `SPI_SHADER_Z_FORMAT`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ExportFormat {
    Red = 1,
    RedGreen,
    RedAlpha,
    Half,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Full,
}

impl ExportFormat {
    /// The cheapest format that loses nothing that the attachment keeps.
    fn of(format: Format, blends: bool, needs_alpha: bool) -> ExportFormat {
        let has = |channel| format.position(channel).is_some();
        match (format.widest(), format.numeric) {
            (..=16, Numeric::Uint) => ExportFormat::Uint16,
            (..=16, Numeric::Sint) => ExportFormat::Sint16,
            (..=11, _) | (16, Numeric::Sfloat) => ExportFormat::Half,
            // These two cannot be blended.
            (..=16, Numeric::Unorm) if !blends => ExportFormat::Unorm16,
            (..=16, Numeric::Snorm) if !blends => ExportFormat::Snorm16,
            _ => match (has(1), has(2), has(3) || needs_alpha) {
                (false, false, false) => ExportFormat::Red,
                (true, false, false) => ExportFormat::RedGreen,
                (false, false, true) => ExportFormat::RedAlpha,
                _ => ExportFormat::Full,
            },
        }
    }

    fn channels(self) -> u8 {
        match self {
            ExportFormat::Red => 0b0001,
            ExportFormat::RedGreen => 0b0011,
            ExportFormat::RedAlpha => 0b1001,
            _ => 0b1111,
        }
    }

    fn packing(self) -> Option<Pack> {
        match self {
            ExportFormat::Half => Some(Pack::HalfTowardZero),
            ExportFormat::Unorm16 => Some(Pack::Unorm),
            ExportFormat::Snorm16 => Some(Pack::Snorm),
            ExportFormat::Uint16 => Some(Pack::Unsigned),
            ExportFormat::Sint16 => Some(Pack::Signed),
            _ => None,
        }
    }
}

struct Color {
    /// The second colour of dual-source blending has location 1.
    location: usize,
    format: ExportFormat,
    attachment: Option<Format>,
    channels: Channels,
}

pub(super) struct Outputs {
    /// Depth, stencil reference, sample mask, and the alpha for coverage.
    pub depth: Channels,
    colors: Vec<Color>,
    is_dual_source: bool,
}

impl Outputs {
    pub fn collect(lowering: &Lowering) -> Result<Outputs> {
        let (func, needs, pipeline) = (&*lowering.code.func, lowering.needs, lowering.pipeline);
        let (mut written, mut second) = ([[None; 4]; MAX_COLOR_TARGETS], [None; 4]);
        for (varying, value) in needs.outputs(func) {
            within(
                u64::from(varying.location) + 1,
                MAX_COLOR_TARGETS as u64,
                "the number of colour outputs",
            )?;
            let channels =
                if varying.second_source { &mut second } else { &mut written[usize::from(varying.location)] };
            channels[usize::from(varying.component)] = Some(value).filter(|_| pipeline.uses_color(varying));
        }
        let target_at = |location: usize| match &pipeline.color_targets {
            Some(targets) => targets.iter().find(|target| target.location == location as u32).copied(),
            None => Some(ColorTarget::new(location as u32, Format::WIDEST)),
        };
        let is_dual_source = match pipeline.color_targets {
            Some(_) => target_at(0).is_some_and(|target| target.dual_source),
            None => second != [None; 4],
        };
        let covers = pipeline.multisample.alpha_to_coverage;
        let format_at = |location| match target_at(location) {
            Some(ColorTarget { format, blend, dual_source, .. }) => {
                let blends = blend || dual_source;
                Some(ExportFormat::of(format, blends, blends || covers && location == 0))
            }
            None => (covers && location == 0).then_some(ExportFormat::RedAlpha),
        };
        let color = |location, target, channels| {
            let attachment = target_at(target).map(|it| it.format);
            Some(Color { location, format: format_at(target)?, attachment, channels })
        };
        let colors = if is_dual_source {
            [color(0, 0, written[0]), color(1, 0, second)].into_iter().flatten().collect()
        } else {
            let used = written.into_iter().enumerate().filter(|pair| pair.1 != [None; 4]);
            used.filter_map(|(location, channels)| color(location, location, channels)).collect()
        };

        // After early tests, a depth or stencil value comes too late.
        let is_late = !lowering.interface.early_fragment_tests;
        let [depth, stencil, mask] =
            [(BuiltIn::FragDepth, is_late), (BuiltIn::StencilRef, is_late), (BuiltIn::SampleMask, true)]
                .map(|(built_in, counts)| needs.written::<1>(func, built_in)[0].filter(|_| counts));
        let carries_alpha = covers
            && depth.or(stencil).or(mask).is_some()
            && lowering.target.has_feature(Feature::CoverageFromDepthExport);
        Ok(Outputs {
            depth: [depth, stencil, mask, written[0][3].filter(|_| carries_alpha)],
            colors,
            is_dual_source,
        })
    }

    fn needs_null_export(&self, lowering: &Lowering) -> bool {
        let is_empty = self.colors.is_empty() && self.depth == [None; 4];
        is_empty
            && (lowering.needs.kills
                || lowering.interface.interlocks
                || !lowering.target.has_feature(Feature::OptionalPixelExport))
    }

    pub fn describe(&self, registers: &mut GraphicsRegisters, lowering: &Lowering) {
        // Exports are numbered without gaps, but the mask is by attachment.
        let (mut formats, mut masks) = (SpiShaderColFormat::default(), CbShaderMask::default());
        for (format, color) in formats.0.iter_mut().zip(&self.colors) {
            (*format, masks.0[color.location]) = (color.format as u8, color.format.channels());
        }
        if self.needs_null_export(lowering) {
            // Without room for an export the hardware would ignore which lanes are left.
            formats.0[0] = ExportFormat::Red as u8;
        }
        (registers.spi_shader_col_format, registers.cb_shader_mask) = (Some(formats), Some(masks));
        registers.spi_shader_z_format = Some(match self.depth.iter().rposition(Option::is_some) {
            None => 0,
            Some(0) => ExportFormat::Red as u8,
            Some(1) => ExportFormat::RedGreen as u8,
            Some(_) => ExportFormat::Full as u8,
        });
    }

    /// Gives the block that lanes which are discarded must reach too, if there is one.
    pub fn emit(&self, lowering: &mut Lowering) -> Option<Block> {
        let target = lowering.target;
        let (mut exports, mut meeting) = (Vec::new(), None);
        if self.depth != [None; 4] {
            lowering.stand_at(|op| matches!(op, StageOp::WriteBuiltIn(_)));
            exports.push((ExportTarget::MrtZ, self.depth, false, lowering.code.loc));
        }
        for (index, color) in (0..).zip(&self.colors) {
            let compressed = color.format.packing().is_some() && target.has_export_modes();
            lowering.stand_at(|op| matches!(op, StageOp::Output(it) if usize::from(it.location) + usize::from(it.second_source) == color.location));
            exports.push((ExportTarget::Mrt(index), convert(lowering, color), compressed, lowering.code.loc));
        }
        let interleaves = self.is_dual_source && target.has_feature(Feature::InterleavedDualSource);
        if interleaves && lowering.needs.kills {
            let values = exports.iter_mut().flat_map(|export| export.1.iter_mut().flatten());
            meeting = Some(dual_source::start_meeting(&mut lowering.code, values));
        }
        if let [.., first, second] = &mut exports[..]
            && interleaves
        {
            [first.1, second.1] = dual_source::interleave(&mut lowering.code, first.1, second.1);
            [first.0, second.0] = [0, 1].map(ExportTarget::DualSourceBlend);
        }
        if self.needs_null_export(lowering) {
            let null = if target.has_export_modes() { ExportTarget::Null } else { ExportTarget::Mrt(0) };
            exports.push((null, [None; 4], false, lowering.code.loc));
        }
        if lowering.interface.interlocks {
            interlock::leave(lowering);
        }
        for (index, &(to, channels, compressed, loc)) in exports.iter().enumerate() {
            lowering.code.loc = loc;
            let done = index + 1 == exports.len();
            let valid_mask = done && target.has_export_modes();
            lowering.export(to, channels, Export { compressed, done, valid_mask, ..Export::default() });
        }
        meeting
    }
}

/// Brings integers into the range of their attachment. Packing does so for 16 bits.
fn clamp_integers(lowering: &mut Lowering, color: &Color) -> Channels {
    std::array::from_fn(|channel| {
        let (value, code) = (color.channels[channel]?, &mut lowering.code);
        let width = color.attachment.and_then(|format| format.widths().nth(format.position(channel)?));
        Some(match (color.format, width) {
            (ExportFormat::Uint16, Some(width @ ..16)) => code.op_imm(Op::UMin, value, (1 << width) - 1),
            (ExportFormat::Sint16, Some(width @ ..16)) => {
                let most = (1 << (width - 1)) - 1;
                let below = code.op_imm(Op::SMin, value, most);
                code.op_imm(Op::SMax, below, !most)
            }
            _ => value,
        })
    })
}

fn convert(lowering: &mut Lowering, color: &Color) -> Channels {
    let must_clamp = lowering.target.has_feature(Feature::ColorClampBug);
    let [red, green, blue, alpha] = if must_clamp { clamp_integers(lowering, color) } else { color.channels };
    if let Some(pack) = color.format.packing() {
        let zero = lowering.code.u32(0);
        let mut pair = |low: Option<Value>, high: Option<Value>| {
            low.or(high)
                .map(|_| lowering.code.op(Op::Pack(pack), &[low.unwrap_or(zero), high.unwrap_or(zero)]))
        };
        return [pair(red, green), pair(blue, alpha), None, None];
    }
    match color.format {
        ExportFormat::Red => [red, None, None, None],
        ExportFormat::RedGreen => [red, green, None, None],
        ExportFormat::RedAlpha if lowering.target.has_feature(Feature::AlphaSecond) => {
            [red, alpha, None, None]
        }
        ExportFormat::RedAlpha => [red, None, None, alpha],
        _ => color.channels,
    }
}
