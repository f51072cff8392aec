//! Runs a lone pixel shader on four quads, with several patterns of covered pixels, and writes down what it did.
//!
//! The shader's parameters are fixed:
//!
//! ```text
//! i32 inreg %table, ptr addrspace(1) inreg %out, ptr addrspace(4) inreg %in, i32 inreg %primitive,
//! float %x, float %y, i32 %pixel
//! ```
//!
//! The quads lie side by side, and `%x` and `%y` are the centres of their pixels, a sixteenth apart. `%out` has two
//! dwords for each pixel. At these offsets `%in` has:
//!
//! | Offset | Contents |
//! |---|---|
//! | 0, 32 | two 16 by 16 images of one float, with all levels: `10000 * image + 1000 * level + 16 * row + column` |
//! | 64 | a sampler that takes the nearest texel of the nearest level |
//! | 80, 88 | pointers to the two image descriptors |
//! | 96, 112 | raw buffers over the same texels |
//! | 128 | a raw buffer over `%out`. llc lets helper lanes store through a pointer, but not through a buffer. |
//!
//! Channel 0 of attribute 0 interpolates to `2 * x`, and channel 1 to `2 * y`.
//!
//! A shader from SPIR-V has those two channels in its one input, and its pixels from (0.5, 0.5) to (7.5, 1.5) in
//! `FragCoord`. A storage buffer is `%out`, and an array of images has the two images, with that sampler.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use wavesmith_emulator::resource::{Buffer, Dimension, Filter, Format, Image, Number, Sampler};
use wavesmith_emulator::{
    Device, Options, PIXEL_INPUT_VGPRS, PixelInput, Primitive, Sgpr, Vgprs, WaveLaunch, WaveResult,
};
use wavesmith_isa::{Generation, Target};
use wavesmith_stage::description::{DescriptorKind, Layout};

use crate::{bind, fragment_sgprs};

const PIXELS: usize = 16;
const IMAGE_SIZE: u32 = 16;
/// All; some of each quad, but never the first; one pixel; and two whole quads.
const COVERAGES: [u16; 4] = [0xffff, 0x6c2e, 0x0800, 0xf0f0];

/// What the function exports and stores. It is the same on every target. A shader from SPIR-V has a layout.
pub fn shade(
    object: &[u8],
    function: &str,
    layout: Option<&Layout>,
    target: Target,
    options: Options,
) -> Result<String> {
    // In wave64 the quads lie across both halves of the wave.
    let first_lane = target.by_wave_size(0, 24);
    let mut text = String::new();
    for coverage in COVERAGES {
        let mut device = Device::new(options);
        let program = device.load(object)?;
        let out = device.memory.allocate(&[0; 8 * PIXELS]);
        let (table, words) = resources(&mut device, out, target.generation())?;
        let by_pixel = |value: fn(usize) -> u32| {
            std::array::from_fn(|lane| value(lane.wrapping_sub(first_lane) % PIXELS))
        };
        let place = vec![by_pixel(|pixel| centre(column(pixel))), by_pixel(|pixel| centre(line(pixel)))];
        let (sgprs, vgprs) = if let Some(layout) = layout {
            let mut inputs = vec![[0; 64]; PIXEL_INPUT_VGPRS];
            inputs[PixelInput::PerspectiveCenter.vgprs()].copy_from_slice(&place);
            inputs[PixelInput::PositionX.vgprs()]
                .fill(by_pixel(|pixel| (column(pixel) as f32 + 0.5).to_bits()));
            inputs[PixelInput::PositionY.vgprs()]
                .fill(by_pixel(|pixel| (line(pixel) as f32 + 0.5).to_bits()));
            (bound_sgprs(&mut device, layout, &words)?, Vgprs::PixelInputs(inputs))
        } else {
            let halves =
                [out, table].into_iter().flat_map(|address| [address as u32, (address >> 32) as u32]);
            let sgprs = [Sgpr::GlobalTable].into_iter().chain(halves.map(Sgpr::Value));
            let vgprs = [place, vec![by_pixel(|pixel| pixel as u32)]].concat();
            (sgprs.chain([Sgpr::PrimitiveMask]).collect(), Vgprs::Quads(vgprs))
        };
        let two = 2f32.to_bits();
        let launch = WaveLaunch {
            exec: u64::from(coverage) << first_lane,
            sgprs,
            vgprs,
            primitives: vec![Primitive {
                first_quad: 0,
                attributes: vec![[[0, two, 0], [0, 0, two], [0; 3], [0; 3]]],
            }],
            ..WaveLaunch::new(function, target.wave_size())
        };
        writeln!(text, "covered {coverage:04x}")?;
        let result = device.run_wave(&program, &launch).map_err(anyhow::Error::new);
        text += &result
            .and_then(|result| exports(&result, launch.exec, first_lane))
            .with_context(|| format!("coverage {coverage:04x}"))?;
        let (stored, _) = device.memory.read(out, 8 * PIXELS)?.as_chunks::<4>();
        for (index, dwords) in stored
            .chunks(PIXELS)
            .enumerate()
            .filter(|(_, dwords)| dwords.iter().any(|&dword| dword != [0; 4]))
        {
            text += &row(
                &format!("out {index}"),
                dwords.iter().map(|&dword| u32::from_le_bytes(dword).to_string()),
            );
        }
    }
    Ok(text)
}

fn bound_sgprs(device: &mut Device, layout: &Layout, words: &[u32; 36]) -> Result<Vec<Sgpr>> {
    let user_data = bind(device, layout, &[], |binding, element| {
        let (image, sampler) = (&words[8 * (element as usize % 2)..][..8], &words[16..20]);
        Ok(match binding.kind {
            DescriptorKind::StorageBuffer => words[32..].to_vec(),
            DescriptorKind::SampledImage => image.to_vec(),
            DescriptorKind::Sampler => sampler.to_vec(),
            DescriptorKind::CombinedImageSampler => [image, sampler].concat(),
            kind => bail!("there is no {kind:?}"),
        })
    })?;
    fragment_sgprs(device, layout, &user_data)
}

fn column(pixel: usize) -> usize {
    pixel / 4 * 2 + pixel % 2
}

fn line(pixel: usize) -> usize {
    pixel / 2 % 2
}

fn centre(index: usize) -> u32 {
    ((index as f32 + 0.5) / IMAGE_SIZE as f32).to_bits()
}

fn row(title: &str, cells: impl Iterator<Item = String>) -> String {
    cells.fold(format!("  {title:8}"), |row, cell| format!("{row} {cell:>5}")) + "\n"
}

/// A row for each channel that any pixel exports. As in a draw, only `covered` pixels count.
fn exports(result: &WaveResult, covered: u64, first_lane: usize) -> Result<String> {
    ensure!(
        result.exports.iter().filter(|export| export.done).count() == 1,
        "exactly one export must be `done`"
    );
    let mut text = String::new();
    for export in result.exports.iter().filter(|export| export.lanes != 0) {
        ensure!(export.lanes & !(0xffff << first_lane) == 0, "a lane without a pixel exports");
        for (name, words) in
            "xyzw".chars().zip(&export.data).filter_map(|(name, words)| Some((name, words.as_ref()?)))
        {
            let cells =
                (first_lane..first_lane + PIXELS).map(|lane| match (export.lanes & covered) >> lane & 1 {
                    0 => Ok(".".to_owned()),
                    _ => words[lane]
                        .defined()
                        .map(|bits| f32::from_bits(bits).to_string())
                        .context("an export is undefined"),
                });
            text += &row(&format!("export {name}"), cells.collect::<Result<Vec<_>>>()?.into_iter());
        }
    }
    Ok(text)
}

/// Gives the address and the contents of `%in`.
fn resources(device: &mut Device, out: u64, generation: Generation) -> Result<(u64, [u32; 36])> {
    let table = device.memory.allocate(&[0; 144]);
    let mut words = [0; 36];
    words[32..].copy_from_slice(&Buffer::raw(out, 8 * PIXELS as u32).encode(generation));
    words[16..20].copy_from_slice(&Sampler::new(Filter::Nearest).encode(generation));
    for index in 0..2 {
        let shape =
            Image::new(Dimension::D2, Format::uniform(1, 32, Number::Float), [IMAGE_SIZE, IMAGE_SIZE, 1]);
        let mut image = Image { levels: IMAGE_SIZE.ilog2() + 1, ..shape };
        image.address = device.memory.allocate(&vec![0; image.bytes()]);
        for level in 0..image.levels {
            let size = IMAGE_SIZE >> level;
            for (row, column) in (0..size * size).map(|texel| (texel / size, texel % size)) {
                let value = (10_000 * index as u32 + 1000 * level + 16 * row + column) as f32;
                device.memory.write(image.texel_address(level, [column, row, 0], 0), &value.to_le_bytes())?;
            }
        }
        let pointer = table + 32 * index as u64;
        words[8 * index..][..8].copy_from_slice(&image.encode(generation));
        words[20 + 2 * index..][..2].copy_from_slice(&[pointer as u32, (pointer >> 32) as u32]);
        words[24 + 4 * index..][..4]
            .copy_from_slice(&Buffer::raw(image.address, image.bytes() as u32).encode(generation));
    }
    device.memory.write(table, words.map(u32::to_le_bytes).as_flattened())?;
    Ok((table, words))
}
