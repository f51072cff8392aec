//! Random rays in random scenes: queries and pipelines must find what a search of every primitive finds.

mod scene;
mod search;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;
use wavesmith::vulkan::{RayGroup, Shader, SpecValue};
use wavesmith::{Input, Output};
use wavesmith_elf::pal::Stage;
use wavesmith_emulator::resource::Buffer;
use wavesmith_emulator::{Device, Options};
use wavesmith_isa::{Feature, Target};
use wavesmith_scene::{Builder, Instance, Launch, Primitives, Shape};
use wavesmith_test_support::bind;

use self::scene::{HIT_RECORDS, LIMITS, Ray, RayFlags, Scene, sphere};
use self::search::{HIT_WORDS, search};
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::{compile, encoding, spirv};

const SHADERS: &[u8] = include_bytes!("shaders.glsl");
const STAGES: [&str; 6] = ["comp", "rgen", "rmiss", "rchit", "rahit", "rint"];
const GROUPS: [RayGroup; 4] = [
    RayGroup::General(0),
    RayGroup::General(1),
    RayGroup::Triangles { closest_hit: Some(2), any_hit: Some(3) },
    RayGroup::Procedural { intersection: 4, closest_hit: Some(2), any_hit: Some(3) },
];
/// The compute shader's workgroup, which leaves a wave64 half empty.
const RAYS: u32 = 96;
/// Those of one compile.
const SCENES: usize = 4;
const CASES: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Query,
    InlinedPipeline,
    CallingPipeline,
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&spirv::TOOLS)?;
    context.tools.require(&encoding::TOOLS)?;
    let module = |stage: &str| {
        spirv::glslang(&context.tools, SHADERS, stage, "vulkan1.2", &[&format!("-D{}", stage.to_uppercase())])
    };
    let modules = STAGES.into_iter().map(module).collect::<Result<Vec<_>>>()?;
    let mut jobs = Vec::new();
    for index in 0..CASES {
        let form = [Form::Query, Form::InlinedPipeline, Form::CallingPipeline][index % 3];
        // Each rotation has other scenes.
        let (seed, is_tight) = (context.rotation * CASES + index, index / 3 % 2 == 1);
        let name = format!("{form:?} {index}{}", if is_tight { " with few registers" } else { "" });
        let targets = context.targets_of(index / 6).filter(|target| target.has_feature(Feature::Rays));
        if context.wants_stage("rays") && context.wants_case(&name) {
            jobs.extend(targets.map(|target| (name.clone(), target, form, is_tight, seed as u64)));
        }
    }
    let case = |(name, processor, form, is_tight, seed): (String, Target, Form, bool, u64)| {
        let outcome = Outcome::in_each_wave_size(processor, |target| {
            let rng = &mut Rng::with_seed(2 * seed + u64::from(target.wave_size().lanes() / 64));
            let flags = rng.bool().then(|| RayFlags::random(rng));
            let options = options(rng, form, is_tight, flags);
            let output = match form {
                Form::Query => compile::compile(context, &name, Input::SpirV(&modules[0]), target, &options),
                _ => {
                    let shaders = Vec::from_iter(modules[1..].iter().map(|module| Shader::new(module)));
                    compile::link(context, &name, &shaders, target, &options)
                }
            };
            let output = output?.map_err(|refusal| anyhow::anyhow!("{refusal:?}"))?;
            let used = output.entry_points()[0].statistics.vgprs;
            ensure!(options.max_vgprs.is_none_or(|limit| used <= limit), "it takes {used} VGPRs");
            let hits = (0..SCENES).map(|_| check(rng, &output, flags)).sum::<Result<usize>>()?;
            ensure!(hits > 0 || flags.is_some(), "no ray hits anything");
            Ok(Outcome::Passed)
        });
        Case::new(name, processor, outcome)
    };
    Ok(jobs.into_par_iter().map(case).collect())
}

fn options(rng: &mut Rng, form: Form, is_tight: bool, flags: Option<RayFlags>) -> wavesmith::Options {
    let mut options = compile::options();
    options.specialization.extend(flags.map(|flags| (0, SpecValue::Bits(flags.bits().into()))));
    let limits = if form == Form::CallingPipeline { (48, 56) } else { (32, 40) };
    (options.max_vgprs, options.max_sgprs) = is_tight.then_some(limits).unzip();
    let rays = &mut options.pipeline.rays;
    rays.stack_entries = rng.bool().then_some(8);
    rays.lds_bytes = (rng.u8(..4) == 0).then_some(0);
    if form != Form::Query {
        (rays.groups, rays.inline) = (GROUPS.into(), Some(form == Form::InlinedPipeline));
    }
    options
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Traces rays through a new scene, and gives how many hit.
fn check(rng: &mut Rng, output: &Output, flags: Option<RayFlags>) -> Result<usize> {
    let scene = Scene::random(rng);
    let clear_rays = std::iter::repeat_with(|| Ray::random(rng, flags))
        .filter_map(|ray| Some((ray, search(&scene, &ray).ok()?)));
    let rays = Vec::from_iter(clear_rays.take(RAYS as usize));

    let mut device = Device::new(Options::default());
    let program = device.load(output.elf())?;
    let top = build(&mut device, &scene, program.target(), rng)?;
    let blank = vec![0xcd; 4 * HIT_WORDS * rays.len()];
    let buffers = [&bytes(rays.iter().flat_map(|ray| ray.0.words())), &spheres(&scene), &blank]
        .map(|contents| Buffer::raw(device.memory.allocate(contents), contents.len() as u32));
    let description = output.pipeline().context("there is no description")?;
    let layout = description.layout.as_ref().context("there is no layout")?;
    let mut user_data = bind(&mut device, layout, &[], |binding, _| {
        Ok(match binding.binding {
            0 => vec![top as u32, (top >> 32) as u32],
            index => buffers[index as usize - 1].encode(program.target().generation()).into(),
        })
    })?;
    let mut groups = [1; 3];
    if let Some((pipeline, entry)) = output.rays().zip(description.rays.launch_entry) {
        let code = program.entry_address(Stage::Cs).context("there is no entry point")?;
        let handle = |group: u32| pipeline.handle(group as usize, code).into_iter().flatten();
        let launch = Launch {
            generation: handle(0).collect(),
            miss: vec![handle(1).collect()],
            hit: (0..HIT_RECORDS).map(|at| handle(2 + at % 2).chain(at.to_le_bytes()).collect()).collect(),
            callable: Vec::new(),
            size: [RAYS, 1, 1],
        };
        let address = launch.write(|contents| device.memory.allocate(contents));
        user_data.resize(user_data.len().max(entry as usize + 2), 0);
        user_data[entry as usize..][..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
        groups = pipeline.workgroups(launch.size);
    }
    device.dispatch_pipeline(&program, groups, &user_data)?;

    let results = device.memory.read(buffers[2].address, blank.len())?;
    let words = Vec::from_iter(results.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    for ((ray, found), words) in rays.iter().zip(words.as_chunks().0) {
        found.check(ray, words).with_context(|| format!("{ray:?}"))?;
    }
    Ok(rays.iter().filter(|ray| ray.1.is_hit()).count())
}

/// The address of the top level.
fn build(device: &mut Device, scene: &Scene, target: Target, rng: &mut Rng) -> Result<u64> {
    let mut builder = || {
        let mut builder = Builder::new(target)?;
        builder.shape = [Shape::Balanced, Shape::Deep, Shape::Mixed][rng.usize(..3)];
        anyhow::Ok(builder)
    };
    let mut models = Vec::new();
    for geometries in &scene.models {
        let structure = builder()?.bottom_level(geometries)?;
        models.push((device.memory.allocate(structure.bytes()), structure));
    }
    let instances = scene.instances.iter().map(|placed| Instance {
        structure: &models[placed.model].1,
        address: if placed.is_active { models[placed.model].0 } else { 0 },
        transform: placed.transform,
        custom_index: placed.custom_index,
        mask: placed.mask,
        record_offset: placed.record,
        flags: placed.flags,
    });
    Ok(device.memory.allocate(builder()?.top_level(&Vec::from_iter(instances))?.bytes()))
}

fn spheres(scene: &Scene) -> Vec<u8> {
    let mut table = vec![[0.0; 4]; LIMITS.iter().product()];
    for (geometries, part) in scene.models.iter().zip(table.chunks_mut(LIMITS[1] * LIMITS[2])) {
        for (geometry, part) in geometries.iter().zip(part.chunks_mut(LIMITS[2])) {
            if let Primitives::Boxes(boxes) = &geometry.primitives {
                boxes.iter().zip(part).for_each(|(corners, place)| *place = sphere(corners));
            }
        }
    }
    bytes(table.into_flattened().into_iter().map(f32::to_bits))
}
