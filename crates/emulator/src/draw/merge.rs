//! The output merger: the depth and stencil tests, and blending, one sample at a time.

use super::exports::Color;
use super::raster::Face;
use super::state::{Blend, BlendFactor, BlendInput, BlendOp, ColorTarget, DepthTarget, Draw, StencilOp};
use crate::error::Error;
use crate::memory::Memory;
use crate::resource::{Image, Number, Select};
use crate::word::lanes;

/// One sample of the targets.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pixel: [u32; 2],
    layer: u32,
    index: u32,
}

impl Sample {
    pub fn of(face: &Face, pixel: [u32; 2], index: usize) -> Sample {
        Sample { pixel, layer: face.vertices[0].layer, index: index as u32 }
    }

    fn address(self, image: &Image) -> u64 {
        let layer = (image.base_layer + self.layer).min(image.level_size(image.base_level)[2] - 1);
        image.texel_address(image.base_level, [self.pixel[0], self.pixel[1], layer], self.index)
    }

    fn read(self, memory: &Memory, image: &Image) -> Result<[u32; 4], Error> {
        Ok(Select::gather(image.select, image.read(memory, self.address(image))?, image.format.one()))
    }

    fn write(self, memory: &mut Memory, image: &Image, values: [u32; 4]) -> Result<(), Error> {
        let texel = image.format.pack(Select::scatter(image.select, values));
        memory.write(self.address(image), &texel.to_le_bytes()[..image.format.bytes()])
    }
}

/// Tests all that a face covers, where no pixel shader runs.
pub(super) fn test_face(memory: &mut Memory, draw: &Draw, face: &Face) -> Result<(), Error> {
    for pixel in face.bounds[1].clone().flat_map(|y| face.bounds[0].clone().map(move |x| [x, y])) {
        test_pixel(memory, draw, face, pixel, face.coverage(pixel), (None, None))?;
    }
    Ok(())
}

/// Those of `samples` that pass, given the depth and the stencil reference that a shader exported for them.
pub(super) fn test_pixel(
    memory: &mut Memory,
    draw: &Draw,
    face: &Face,
    pixel: [u32; 2],
    samples: u8,
    (depth, reference): (Option<f32>, Option<u8>),
) -> Result<u8, Error> {
    if draw.depth.is_none() && draw.stencil.is_none() {
        return Ok(samples);
    }
    let limits = draw.depth_limits.get(face.vertices[0].viewport).or(draw.depth_limits.first());
    lanes(samples.into()).try_fold(0, |passed, sample| {
        let depth = depth.unwrap_or_else(|| face.interpolate(face.sample_position(pixel, sample)).depth);
        let depth = limits.map_or(depth, |&[least, greatest]| depth.max(least).min(greatest));
        let passes = test(memory, draw, Sample::of(face, pixel, sample), face.is_front, depth, reference)?;
        Ok(passed | u8::from(passes) << sample)
    })
}

/// Runs both tests, and updates both buffers.
fn test(
    memory: &mut Memory,
    draw: &Draw,
    sample: Sample,
    is_front: bool,
    depth: f32,
    reference: Option<u8>,
) -> Result<bool, Error> {
    let mut depth_passes = true;
    if let Some(target) = &draw.depth {
        let stored = f32::from_bits(sample.read(memory, &target.image)?[0]);
        if target.bounds.is_some_and(|[least, greatest]| stored < least || stored > greatest) {
            return Ok(false);
        }
        depth_passes = target.compare.passes(as_stored(target, depth), stored);
    }
    let mut stencil_passes = true;
    if let Some(target) = &draw.stencil {
        let (face, stored) =
            (target.faces[usize::from(!is_front)], sample.read(memory, &target.image)?[0] as u8);
        let reference = reference.unwrap_or(face.reference);
        stencil_passes = face.compare.passes(reference & face.compare_mask, stored & face.compare_mask);
        let op = match (stencil_passes, depth_passes) {
            (false, _) => face.fail,
            (true, false) => face.depth_fail,
            (true, true) => face.pass,
        };
        let new = stored & !face.write_mask | updated(op, stored, reference) & face.write_mask;
        sample.write(memory, &target.image, [new.into(), 0, 0, 0])?;
    }
    let passes = depth_passes && stencil_passes;
    if let Some(target) = draw.depth.as_ref().filter(|target| passes && target.write) {
        sample.write(memory, &target.image, [depth.to_bits(), 0, 0, 0])?;
    }
    Ok(passes)
}

fn as_stored(target: &DepthTarget, depth: f32) -> f32 {
    let format = target.image.format;
    f32::from_bits(format.unpack(format.pack([depth.to_bits(), 0, 0, 0]))[0])
}

fn updated(op: StencilOp, stored: u8, reference: u8) -> u8 {
    match op {
        StencilOp::Keep => stored,
        StencilOp::Zero => 0,
        StencilOp::Replace => reference,
        StencilOp::IncrementClamp => stored.saturating_add(1),
        StencilOp::DecrementClamp => stored.saturating_sub(1),
        StencilOp::Invert => !stored,
        StencilOp::IncrementWrap => stored.wrapping_add(1),
        StencilOp::DecrementWrap => stored.wrapping_sub(1),
    }
}

pub(super) fn write_color(
    memory: &mut Memory,
    target: &ColorTarget,
    sample: Sample,
    color: &Color,
) -> Result<(), Error> {
    let (image, mask) = (&target.image, target.write_mask & color.mask);
    let blend = target.blend.filter(|_| !image.format.is_integer() && target.logic_op.is_none());
    let logic_op = target.logic_op.filter(|_| !matches!(image.format.number, Number::Float | Number::Srgb));
    let channels = if color.wraps && image.format.is_integer() {
        wrapped(image, color.channels)
    } else {
        color.channels
    };
    if mask == 0xf && blend.is_none() && logic_op.is_none() {
        return sample.write(memory, image, channels);
    }
    let old = sample.read(memory, image)?;
    let new = blend.map_or(channels, |blend| blended(&blend, image.format.number, color, old));
    let new = logic_op.map_or(new, |table| combined(table, image, new, old));
    sample.write(
        memory,
        image,
        [0, 1, 2, 3].map(|channel| if mask >> channel & 1 != 0 { new[channel] } else { old[channel] }),
    )
}

fn wrapped(image: &Image, channels: [u32; 4]) -> [u32; 4] {
    let fields = Select::scatter(image.select, channels).into_iter().zip(image.format.bits).rev();
    let texel =
        fields.fold(0, |texel, (value, width)| texel << width | u128::from(value) & ((1 << width) - 1));
    Select::gather(image.select, image.format.unpack(texel), image.format.one())
}

fn combined(table: u8, image: &Image, new: [u32; 4], old: [u32; 4]) -> [u32; 4] {
    let [new, old] = [new, old].map(|values| image.format.pack(Select::scatter(image.select, values)));
    let cases = [new & old, new & !old, !new & old, !new & !old];
    let texel = (0..4).filter(|case| table >> case & 1 != 0).fold(0, |bits, case| bits | cases[case]);
    Select::gather(image.select, image.format.unpack(texel), image.format.one())
}

fn blended(blend: &Blend, number: Number, color: &Color, old: [u32; 4]) -> [u32; 4] {
    const ALPHA: usize = 3;
    let input = |input, channel: usize| {
        let value = match input {
            BlendInput::Source => f32::from_bits(color.channels[channel]),
            BlendInput::Destination => f32::from_bits(old[channel]),
            BlendInput::Constant => blend.constant[channel],
            BlendInput::SecondSource => color.second.map_or(0.0, |second| f32::from_bits(second[channel])),
        };
        match number {
            Number::Unorm | Number::Srgb => value.clamp(0.0, 1.0),
            Number::Snorm => value.clamp(-1.0, 1.0),
            _ => value,
        }
    };
    [0, 1, 2, ALPHA].map(|channel| {
        let factor = |factor| match factor {
            BlendFactor::Zero => 0.0,
            BlendFactor::One => 1.0,
            BlendFactor::Color(of) => input(of, channel),
            BlendFactor::OneMinusColor(of) => 1.0 - input(of, channel),
            BlendFactor::Alpha(of) => input(of, ALPHA),
            BlendFactor::OneMinusAlpha(of) => 1.0 - input(of, ALPHA),
            BlendFactor::SourceAlphaSaturate if channel == ALPHA => 1.0,
            BlendFactor::SourceAlphaSaturate => {
                input(BlendInput::Source, ALPHA).min(1.0 - input(BlendInput::Destination, ALPHA))
            }
        };
        let equation = if channel == ALPHA { blend.alpha } else { blend.color };
        let (new, old) = (input(BlendInput::Source, channel), input(BlendInput::Destination, channel));
        let (new_term, old_term) = (new * factor(equation.source), old * factor(equation.destination));
        let value = match equation.op {
            BlendOp::Add => new_term + old_term,
            BlendOp::Subtract => new_term - old_term,
            BlendOp::ReverseSubtract => old_term - new_term,
            BlendOp::Min => new.min(old),
            BlendOp::Max => new.max(old),
        };
        value.to_bits()
    })
}
