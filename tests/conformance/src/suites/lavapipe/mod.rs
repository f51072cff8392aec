//! The README's scene, drawn from the same SPIR-V by us and by lavapipe, Mesa's software driver. It is lit,
//! textured and mip-mapped, and it discards.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith::vulkan::{Binding, ColorTarget, DescriptorKind, Layout, PushConstants, SetLayout, Shader};
use wavesmith::{Compiler, Options};
use wavesmith_emulator::Device;
use wavesmith_emulator::draw::{DepthTarget, Draw, Topology};
use wavesmith_emulator::resource::{Compare, Dimension, Filter, Format, Image, Number, Sampler};
use wavesmith_isa::{Feature, Target};

use crate::case::{Case, Outcome};
use crate::context::Context;

const SHADERS: [&[u8]; 2] = [include_bytes!("knot.vert.spv"), include_bytes!("knot.frag.spv")];
const SIZE: [u32; 2] = [320, 160];
const VERTICES: u32 = 15360;
const INSTANCES: u32 = 3;
const TEXTURE_SIZE: u32 = 128;
const LEVELS: u32 = TEXTURE_SIZE.ilog2() + 1;

/// A pixel is off if a channel differs by more than this, out of 255. Neighbouring levels differ by 64 in blue, and
/// Vulkan promises the level of detail to only four bits.
const CHANNEL_TOLERANCE: u8 = 4;
/// The share of pixels that may be off. Rounding decides on which side of an edge or a discard a few fall.
const SHARE_TOLERANCE: f64 = 0.005;

struct Scene {
    name: &'static str,
    samples: u32,
    /// Uses the legacy vertex stage where the processor has both.
    prefers_legacy: bool,
    /// Makes our draw wrong on purpose. The comparison must then notice.
    lod_bias: f32,
}

const SCENES: [Scene; 3] = [
    Scene { name: "knot", samples: 1, prefers_legacy: false, lod_bias: 0.0 },
    Scene { name: "knot-4-samples", samples: 4, prefers_legacy: true, lod_bias: 0.0 },
    Scene { name: "wrong-level-is-noticed", samples: 1, prefers_legacy: false, lod_bias: 0.25 },
];

type Pixel = [u8; 4];

pub fn run(context: &Context) -> Result<Vec<Case>> {
    let (folder, texels) = (tempfile::tempdir()?, texels());
    let source = include_bytes!("draw.c");
    for (name, bytes) in
        [("draw.c", &source[..]), ("vert", SHADERS[0]), ("frag", SHADERS[1]), ("texels", &texels)]
    {
        fs::write(folder.path().join(name), bytes)?;
    }
    output(folder.path(), Command::new("cc").args(["draw.c", "-lvulkan", "-o", "draw"]))?;

    let mut cases = Vec::new();
    for scene in SCENES.iter().filter(|scene| context.wants_stage("mixed") && context.wants_case(scene.name))
    {
        let numbers = [TEXTURE_SIZE, LEVELS, SIZE[0], SIZE[1], scene.samples, VERTICES, INSTANCES];
        let mut lavapipe = Command::new(folder.path().join("draw"));
        lavapipe.args(["vert", "frag", "texels"]).args(numbers.map(|number| number.to_string()));
        // Its usual levels of detail are approximations, which Vulkan allows.
        lavapipe.env("GALLIVM_PERF", "no_quad_lod").env("MESA_SHADER_CACHE_DISABLE", "true");
        let theirs = output(folder.path(), &mut lavapipe)?;
        let check = |target| {
            let ours = draw(scene, target, &texels)?;
            context.keep(scene.name, target, "rgba", ours.as_flattened())?;
            context.keep(scene.name, target, "lavapipe.rgba", &theirs)?;
            let share = share_off(&ours, theirs.as_chunks().0)?;
            ensure!(
                (share <= SHARE_TOLERANCE) == (scene.lod_bias == 0.0),
                "{:.2}% of the pixels differ",
                100.0 * share
            );
            Ok(Outcome::Passed)
        };
        let case = |&target| Case::new(scene.name, target, Outcome::in_each_wave_size(target, check));
        cases.par_extend(context.targets.par_iter().map(case));
    }
    Ok(cases)
}

fn output(folder: &Path, command: &mut Command) -> Result<Vec<u8>> {
    let advice = "the lavapipe set needs cc, libvulkan-dev and mesa-vulkan-drivers; .ci/tools installs them";
    let ended = command.current_dir(folder).output().context(advice)?;
    ensure!(ended.status.success(), "{advice}\n{}", String::from_utf8_lossy(&ended.stderr).trim_end());
    Ok(ended.stdout)
}

/// All levels of a chessboard with a round hole in its alpha. Each level has a blue of its own.
fn texels() -> Vec<u8> {
    let level = |level: u32| {
        let size = TEXTURE_SIZE >> level;
        (0..size * size).flat_map(move |index| {
            let [u, v] = [index % size, index / size].map(|texel| (texel as f32 + 0.5) / size as f32);
            let square = ((4.0 * u) as u32 + (4.0 * v) as u32) % 2;
            let alpha = 0.5 + 4.0 * ((u - 0.5).hypot(v - 0.5) - 0.36);
            [0.3 + 0.7 * square as f32, u, 1.0 - (level % 4) as f32 / 4.0, alpha]
                .map(|part| (255.0 * part) as u8)
        })
    };
    (0..LEVELS).flat_map(level).collect()
}

fn draw(scene: &Scene, target: Target, texels: &[u8]) -> Result<Vec<Pixel>> {
    let (mut options, mut layout, samples) = (Options::default(), Layout::default(), scene.samples);
    layout.sets.push(SetLayout::new(0, 0, vec![Binding::new(0, DescriptorKind::CombinedImageSampler, 0)]));
    layout.push_constants = Some(PushConstants::new(1, 4));
    options.pipeline.layout = Some(layout);
    options.pipeline.color_targets = Some(vec![ColorTarget::new(0, "R8G8B8A8_UNORM".parse()?)]);
    options.pipeline.multisample.samples = Some(samples);
    options.pipeline.ngg =
        (scene.prefers_legacy && target.has_feature(Feature::LegacyVertexStage)).then_some(false);
    let output = Compiler::new().link(&target.into(), &SHADERS.map(Shader::new), &options)?;

    let mut device = Device::default();
    let program = device.load(output.elf())?;
    let rgba = Format::uniform(4, 8, Number::Unorm);
    let texture = Image {
        address: device.memory.allocate(texels),
        levels: LEVELS,
        ..Image::new(Dimension::D2, rgba, [TEXTURE_SIZE, TEXTURE_SIZE, 1])
    };
    let sampler = Sampler { lod_bias: scene.lod_bias, ..Sampler::new(Filter::Linear) };
    let set = texture.encode(target.generation()).into_iter().chain(sampler.encode(target.generation()));
    let set = device.memory.allocate_table(&set.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    let mut attachment = |format, clear: Pixel| Image {
        address: device.memory.allocate(&clear.repeat((SIZE[0] * SIZE[1] * samples) as usize)),
        samples,
        ..Image::new(
            if samples > 1 { Dimension::D2Multisample } else { Dimension::D2 },
            format,
            [SIZE[0], SIZE[1], 1],
        )
    };
    let color = attachment(rgba, [0; 4]);
    let depth = attachment(Format::uniform(1, 32, Number::Float), 1f32.to_le_bytes());
    let draw = Draw {
        instances: 0..INSTANCES,
        user_data: vec![set as u32, (SIZE[0] as f32 / SIZE[1] as f32).to_bits()],
        color_targets: vec![Some(color.into())],
        depth: Some(DepthTarget { image: depth, compare: Compare::LessOrEqual, write: true, bounds: None }),
        ..Draw::new(Topology::Triangles, VERTICES, SIZE)
    };
    device.draw(&program, &draw)?;

    let average = |pixel: &[Pixel]| {
        let sum = |channel: usize| pixel.iter().map(|sample| u32::from(sample[channel])).sum::<u32>();
        std::array::from_fn(|channel| ((sum(channel) + samples / 2) / samples) as u8)
    };
    Ok(device
        .memory
        .read(color.address, color.bytes())?
        .as_chunks()
        .0
        .chunks(samples as usize)
        .map(average)
        .collect())
}

fn share_off(ours: &[Pixel], theirs: &[Pixel]) -> Result<f64> {
    ensure!(ours.len() == theirs.len(), "lavapipe wrote {} pixels", theirs.len());
    let is_off = |(ours, theirs): &(&Pixel, &Pixel)| {
        ours.iter().zip(*theirs).any(|(ours, theirs)| ours.abs_diff(*theirs) > CHANNEL_TOLERANCE)
    };
    Ok(ours.iter().zip(theirs).filter(is_off).count() as f64 / ours.len() as f64)
}
