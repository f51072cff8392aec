//! `wavesmith draw`: one draw on the emulator, into a PNG file.

mod call;
mod geometry;
mod triangle;
mod vertices;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::vulkan::{ColorTarget, Pipeline};
use wavesmith::{Input, Stage, Target};
use wavesmith_elf::pal;
use wavesmith_emulator::Device;
use wavesmith_emulator::draw::{
    self, Blend, BlendEquation, BlendFactor, BlendInput, BlendOp, DepthTarget, Draw, PolygonMode,
};
use wavesmith_emulator::resource::{Compare, Dimension, Format, Image, Number};

use crate::claims::Claims;
use crate::data::{Resource, Results};
use crate::diagnostics::{self, Message, Source, Status, wrong_usage};
use crate::picture::{MAX_SAMPLES, Picture, Size};
use crate::settings::{DEFAULT_TARGET, Settings};
use crate::unit::{Request, Unit};
use crate::{bind, files, stats};

const EXAMPLES: &str = "\
DATA is a file, or numbers after their type, such as f32:0,0.5,1. The types are u8 to u64, i8 to i64, f32 and f64.
--bind also takes the forms that `wavesmith run --help` lists, which print or save what the shaders wrote.

Examples:
  wavesmith draw plasma.frag.spv --size 640x360 --push f32:0.5 -o plasma.png
  wavesmith draw lit.vert.spv lit.frag.spv --vertex-buffer 16:mesh.bin --bind 0=camera.bin --bind 1=wood.png -o lit.png
  wavesmith draw planet.pipeline.json --vertices 24 --wireframe -o planet.png
  wavesmith draw gems.task.spv gems.mesh.spv gems.frag.spv --groups 8 -o gems.png
  wavesmith draw lit.co --pipeline lit.json --vertices 36 -o lit.png";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// SPIR-V of the stages of a pipeline, or of a fragment shader to run over the whole picture; a pipeline file; or a compiled pipeline
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The PNG file, or `-` for standard output
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    /// The processor to compile for and to emulate [default: gfx1030]
    #[arg(short, long, value_name = "NAME")]
    target: Option<Target>,
    /// The size of the picture
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "256x256")]
    size: Size,
    /// The samples in each pixel [default: the description's, else 1]
    #[arg(long, value_name = "N")]
    samples: Option<u32>,
    /// The background, each part from 0 to 1
    #[arg(long, value_name = "R,G,B[,A]", default_value = "0,0,0")]
    clear: Color,
    /// Draw only the edges of triangles
    #[arg(long)]
    wireframe: bool,
    #[command(flatten)]
    call: call::Args,
    /// Let a read miss a write that a flag has put before it, as in a race on purpose
    #[arg(long)]
    allow_stale_reads: bool,
    /// Write executed instructions and modelled cycles to this file, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    bindings: bind::Args,
    #[command(flatten)]
    vertex_data: vertices::Args,
}

#[derive(Clone, Copy)]
struct Color([f32; 4]);

impl FromStr for Color {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Color, &'static str> {
        let part = |text: &str| text.trim().parse().ok().filter(|part| (0.0..=1.0).contains(part));
        match text.split(',').map(part).collect::<Option<Vec<f32>>>().as_deref() {
            Some(&[red, green, blue]) => Ok(Color([red, green, blue, 1.0])),
            Some(&[red, green, blue, alpha]) => Ok(Color([red, green, blue, alpha])),
            _ => Err("expected three or four numbers from 0 to 1"),
        }
    }
}

pub fn run(args: &Args, format: diagnostics::Format) -> Result<Status> {
    let request = Request::new(args.inputs.clone(), true)?;
    let mut claims = Claims::of_inputs(request.files().chain(&args.settings.files()).map(PathBuf::as_path));
    claims.read(args.bindings.push_files().chain(args.vertex_data.files()));
    Resource::claim(args.bindings.resources(), &mut claims)?;
    args.stats.iter().try_for_each(|path| claims.append(path, "--stats"))?;
    claims.add(&args.output, "-o")?;

    let mut unit = request.read(&args.settings, &args.settings.options()?)?;
    let is_tessellated = unit.source_of(Stage::TessellationControl).is_some();
    let geometry = unit.source_of(Stage::Geometry).filter(|_| !is_tessellated);
    let call = args.call.for_geometry(geometry.and_then(|source| geometry::input_vertices(&source.bytes)))?;
    let pipeline = &mut unit.options.pipeline;
    call.describe(pipeline, is_tessellated);
    pipeline.multisample.samples = args.samples.or(pipeline.multisample.samples);

    let (object, pipeline) = if unit.is_object() {
        if args.target.is_some() || unit.options.entry.is_some() {
            return Err(wrong_usage("--target and --entry do not apply to a compiled pipeline"));
        }
        args.settings.check_for_object()?;
        (unit.sources[0].bytes.clone(), unit.options.pipeline.clone())
    } else {
        let output = compile(args, &mut unit, format)?;
        let pipeline = output.pipeline().cloned().unwrap_or_default();
        (output.into_elf(), pipeline)
    };

    let mut device = Device::new(wavesmith_emulator::Options::for_any_compiler());
    if args.allow_stale_reads {
        device.options.synchronization = wavesmith_emulator::Synchronization::Unchecked;
    }
    let program = device.load(&object).with_context(|| unit.name().to_owned())?;
    let metadata = program.pipeline().filter(|metadata| metadata.graphics_registers.is_some());
    let metadata = metadata.context(
        "the object is no graphics pipeline; `wavesmith run` launches kernels and compute shaders",
    )?;
    ensure!(
        [&[pal::Stage::Ps][..], &[pal::Stage::Vs, pal::Stage::Gs]]
            .iter()
            .all(|either| either.iter().any(|&stage| metadata.stage(stage).is_some())),
        "the object has only one stage, or a part of a pipeline; give the SPIR-V, or link all stages with `wavesmith compile --link`"
    );
    let mut results = Results::default();
    let user_data = args.bindings.user_data(&mut device, &program, &pipeline, &mut results)?;
    let mut draw = call.draw(metadata, &pipeline, user_data, args.size.0)?;
    draw.polygon_mode = if args.wireframe { PolygonMode::Line } else { PolygonMode::Fill };
    args.vertex_data.bind(&mut device, &program, &pipeline, &mut draw, call.vertices)?;
    let color = add_targets(args, &mut device, &pipeline, &mut draw)?;
    let statistics = device.draw(&program, &draw)?;
    diagnostics::warn_of_errata(&device, format);

    let samples = device.memory.read(color.address, color.bytes())?;
    files::write_binary(&args.output, &Picture::resolve(args.size.0, samples).to_png()?)?;
    results.deliver(&device)?;
    args.stats.iter().try_for_each(|path| stats::write_emulated(path, &statistics))?;
    Ok(Status::Done)
}

/// Links the shaders. A fragment shader that comes alone gets a vertex shader that covers the picture.
fn compile(args: &Args, unit: &mut Unit, format: diagnostics::Format) -> Result<wavesmith::Output> {
    unit.options.pipeline.color_targets.get_or_insert(vec![ColorTarget::new(0, "R8G8B8A8_UNORM".parse()?)]);
    for source in &unit.sources {
        match Input::detect(&source.bytes) {
            Ok(Input::SpirV(_)) => {}
            Ok(_) => bail!("{} is not SPIR-V; compile it first, and draw the object", source.name),
            Err(error) => return Err(Message::refusal(&error, [source]).into()),
        }
    }
    ensure!(unit.has_stage(Stage::Fragment) != Some(false), "the input has no fragment shader");
    for (given, needed) in [
        (Stage::TessellationEvaluation, Stage::TessellationControl),
        (Stage::TessellationControl, Stage::Vertex),
        (Stage::Geometry, Stage::Vertex),
    ] {
        let is_missing = unit.has_stage(given) == Some(true) && unit.has_stage(needed) == Some(false);
        ensure!(!is_missing, "a draw with a {} shader also needs a {} shader", given.name(), needed.name());
    }
    let lacks = |stage| stage == Stage::Fragment || unit.has_stage(stage) == Some(false);
    if unit.sources.len() == 1 && Stage::SHADERS.into_iter().all(lacks) {
        unit.add(Source { name: "<cover>".into(), bytes: triangle::vertex_shader() }, triangle::ENTRY);
    }
    unit.compile_alone(&args.settings, args.target.map_or_else(|| DEFAULT_TARGET.parse(), Ok)?, format)
}

/// Adds a cleared colour target at location 0 and a depth buffer, and gives the colour target.
fn add_targets(args: &Args, device: &mut Device, pipeline: &Pipeline, draw: &mut Draw) -> Result<Image> {
    let ([width, height], samples) = (args.size.0, pipeline.multisample.samples.unwrap_or(1));
    let count = u64::from(width * height) * u64::from(samples);
    ensure!(count <= MAX_SAMPLES, "the picture has {count} samples, and the limit is {MAX_SAMPLES}");
    let mut image = |format, texel: [u8; 4]| {
        let dimension = if samples > 1 { Dimension::D2Multisample } else { Dimension::D2 };
        let address = device.memory.allocate(&texel.repeat(count as usize));
        Image { address, samples, ..Image::new(dimension, format, [width, height, 1]) }
    };
    let described = pipeline.color_targets.iter().flatten().find(|target| target.location == 0);
    let name = described.map(|target| target.format.to_string()).unwrap_or_default();
    ensure!(!name.contains("INT"), "a picture cannot show {name}, whose channels are integers");
    let number = if name.contains("SRGB") { Number::Srgb } else { Number::Unorm };
    let color = image(Format::uniform(4, 8, number), args.clear.0.map(|part| (255.0 * part).round() as u8));

    let over = |source| BlendEquation {
        source,
        destination: BlendFactor::OneMinusAlpha(BlendInput::Source),
        op: BlendOp::Add,
    };
    let blend = described.is_some_and(|target| target.blend).then(|| Blend {
        color: over(BlendFactor::Alpha(BlendInput::Source)),
        alpha: over(BlendFactor::One),
        constant: [0.0; 4],
    });
    let write_mask = described.and_then(|target| target.write_mask).unwrap_or(0b1111) as u8;
    draw.color_targets = vec![Some(draw::ColorTarget { blend, write_mask, ..color.into() })];
    draw.depth = Some(DepthTarget {
        image: image(Format::uniform(1, 32, Number::Float), 1f32.to_le_bytes()),
        compare: Compare::LessOrEqual,
        write: true,
        bounds: None,
    });
    Ok(color)
}
