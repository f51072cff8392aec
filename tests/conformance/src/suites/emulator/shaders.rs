//! Pixel shaders compiled by llc, on resources whose contents make the results easy to work out by hand.
//! This checks descriptors, address layouts, interpolation and lane operations on each generation.

use std::fmt::Write;

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;
use wavesmith_emulator::resource::{
    AddressMode, Border, Buffer, Compare, Dimension, Filter, Format, Image, Number, Sampler,
};
use wavesmith_emulator::{Device, Memory, Options, Primitive, Sgpr, Vgprs, WaveLaunch};
use wavesmith_isa::Target;

use crate::case::{Case, Outcome, wave_sizes};
use crate::context::Context;

const SHADERS: &str = include_str!("shaders.txt");
const PARAMETERS: &str = "i32 inreg %table, <8 x i32> inreg %image, <4 x i32> inreg %sampler, <4 x i32> inreg %buffer, \
                          i32 inreg %mask, float %x, float %y, i32 %lane";
const ATTRIBUTES: &str = r#""InitialPSInputAddr"="7""#;
/// Lane 4 is a helper, and the lane after it is the one that is checked.
const COVERED: u64 = !(1 << 4);
const CHECKED_LANE: usize = 5;
const TOLERANCE: f32 = 1e-3;

/// One paragraph of the table.
struct Shader {
    name: &'static str,
    /// Which image and which sampler it gets.
    resources: &'static str,
    expected: &'static str,
    body: &'static str,
}

fn shaders(target: Target) -> impl Iterator<Item = Shader> {
    SHADERS.split("\n\n").skip(1).filter_map(move |paragraph| {
        let (head, body) = paragraph.split_once('\n')?;
        let [processors, name, resources, expected] = head.split('|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let applies = processors.split(' ').any(|prefix| target.name().starts_with(prefix));
        applies.then_some(Shader { name, resources, expected, body })
    })
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["llc-22"])?;
    let cases = context.targets.par_iter().map(|&processor| {
        let chosen: Vec<_> = shaders(processor).filter(|shader| context.wants_case(shader.name)).collect();
        let objects: Vec<_> = wave_sizes(processor)
            .map(|target| Ok((target, compile(context, target, &chosen)?)))
            .collect::<Result<_>>()?;
        let check = |shader| {
            objects
                .iter()
                .try_for_each(|(target, object)| check(shader, *target, object))
                .map(|()| Outcome::Passed)
        };
        Ok(chosen
            .iter()
            .map(|shader| Case::new(shader.name, processor, Outcome::of(|| check(shader))))
            .collect::<Vec<_>>())
    });
    Ok(cases.collect::<Result<Vec<_>>>()?.concat())
}

fn compile(context: &Context, target: Target, shaders: &[Shader]) -> Result<Vec<u8>> {
    let mut module = String::new();
    for Shader { name, body, .. } in shaders {
        let body = body.replace("SAMPLER", "IMAGE_ONLY, <4 x i32> %sampler, i1 false, i32 0, i32 0");
        let body =
            body.replace("IMAGE_ONLY", "<8 x i32> %image").replace("IMAGE", "<8 x i32> %image, i32 0, i32 0");
        let body = body.replace("F4", "<4 x float>").replace("@.", "@llvm.amdgcn.");
        writeln!(
            module,
            "define amdgpu_ps <4 x float> @\"{name}\"({PARAMETERS}) {ATTRIBUTES} {{\n{body}\nret <4 x float> %r\n}}"
        )?;
    }
    let object = context.tools.llc(module.as_bytes(), "amdgcn--amdpal", target)?;
    context.keep("shaders", target, "o", &object)?;
    Ok(object)
}

fn check(shader: &Shader, target: Target, object: &[u8]) -> Result<()> {
    let (generation, mut device) = (target.generation(), Device::new(Options::for_any_compiler()));
    let program = device.load(object)?;
    let (shape, filter) = shader.resources.split_once(' ').unwrap_or((shader.resources, "linear"));
    let floats: Vec<u8> = (0..32u8).flat_map(|value| f32::from(value).to_le_bytes()).collect();
    let address = device.memory.allocate(&floats);
    let buffer = match shape {
        "records" => Buffer {
            format: Some(Format::uniform(2, 32, Number::Float)),
            ..Buffer::structured(generation, address, 16, 8)
        },
        _ => Buffer::raw(address, 120),
    };
    let words = image(&mut device.memory, shape)?.encode(generation).into_iter();
    let words = words.chain(sampler(filter)?.encode(generation)).chain(buffer.encode(generation));
    let by_lane = |value: fn(u32) -> u32| std::array::from_fn(|lane| value(lane as u32));
    let terms =
        |base: f32| [0.0, 10.0, 20.0, 30.0].map(|channel| [base + channel, 1.0, 0.25].map(f32::to_bits));
    let launch = WaveLaunch {
        exec: COVERED,
        sgprs: [Sgpr::GlobalTable]
            .into_iter()
            .chain(words.map(Sgpr::Value))
            .chain([Sgpr::PrimitiveMask])
            .collect(),
        vgprs: Vgprs::Quads(vec![
            by_lane(|lane| ((lane % 2) as f32).to_bits()),
            by_lane(|lane| ((lane / 2 % 2) as f32).to_bits()),
            by_lane(|lane| lane),
        ]),
        primitives: [(0, 100.0), (1, 300.0)]
            .map(|(first_quad, base)| Primitive {
                first_quad,
                attributes: vec![terms(base), terms(base + 100.0)],
            })
            .into(),
        ..WaveLaunch::new(shader.name, target.wave_size())
    };
    let result = device.run_wave(&program, &launch)?;
    for (index, expected) in shader.expected.split(' ').enumerate() {
        let value =
            f32::from_bits(result.vgprs[index][CHECKED_LANE].defined().context("a result is undefined")?);
        ensure!(
            (value - expected.parse::<f32>()?).abs() <= TOLERANCE,
            "component {index} is {value}, not {expected}"
        );
    }
    Ok(())
}

/// Each texel holds its own column, row, layer and level or sample.
fn image(memory: &mut Memory, shape: &str) -> Result<Image> {
    let (dimension, size) = match shape {
        "1d" => (Dimension::D1, [8, 1, 1]),
        "1darray" => (Dimension::D1Array, [8, 1, 3]),
        "2d" | "bytes" | "words" | "raw" | "records" => (Dimension::D2, [8, 16, 1]),
        "2darray" => (Dimension::D2Array, [8, 16, 3]),
        "3d" => (Dimension::D3, [8, 16, 4]),
        "cube" => (Dimension::Cube, [8, 8, 12]),
        "2dmsaa" => (Dimension::D2Multisample, [8, 16, 1]),
        _ => bail!("no image is called {shape}"),
    };
    let format = match shape {
        "bytes" => Format::uniform(4, 8, Number::Unorm),
        "words" => Format::uniform(1, 32, Number::Uint),
        _ => Format::uniform(4, 32, Number::Float),
    };
    let (levels, samples) = if dimension == Dimension::D2Multisample { (1, 4) } else { (4, 1) };
    let mut image = Image { levels, samples, ..Image::new(dimension, format, size) };
    image.address = memory.allocate(&vec![0; image.bytes()]);
    for (level, sample) in (0..levels).flat_map(|level| (0..samples).map(move |sample| (level, sample))) {
        let [width, height, depth] = image.level_size(level);
        for index in 0..width * height * depth {
            let [x, y, z] = [index % width, index / width % height, index / width / height];
            let values = [x, y, z, level + sample]
                .map(|value| if format.is_integer() { value } else { (value as f32).to_bits() });
            memory.write(
                image.texel_address(level, [x, y, z], sample),
                &format.pack(values).to_le_bytes()[..format.bytes()],
            )?;
        }
    }
    Ok(image)
}

fn sampler(name: &str) -> Result<Sampler> {
    let nearest = Sampler::new(Filter::Nearest);
    Ok(match name {
        "linear" => Sampler { compare: Compare::Less, ..Sampler::new(Filter::Linear) },
        "nearest" => nearest,
        "edges" => Sampler {
            address_modes: [AddressMode::MirroredRepeat, AddressMode::ClampToEdge, AddressMode::Repeat],
            ..nearest
        },
        "border" => {
            Sampler { address_modes: [AddressMode::ClampToBorder; 3], border: Border::OpaqueWhite, ..nearest }
        }
        "biased" => Sampler { lod_bias: -0.5, max_lod: 2.0, ..Sampler::new(Filter::Linear) },
        _ => bail!("no sampler is called {name}"),
    })
}
