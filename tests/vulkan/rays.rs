//! Ray-tracing pipelines: whole, joined and bound as they are; their stacks; and what is refused.
//!
//! Their modules need `--target-env spirv1.4`.

use std::ops::ControlFlow;

use wavesmith::vulkan::{
    self, Binding, DescriptorKind, Layout, PushConstants, RayCode, RayGroup, RayPipeline, SetLayout, Shader,
    SpecValue,
};
use wavesmith::{Compiler, Input, Options, Output, Stage};
use wavesmith_elf::pal;
use wavesmith_emulator::resource::Buffer;
use wavesmith_emulator::{Error, Program};
use wavesmith_isa::Feature;
use wavesmith_scene::{Builder, Geometry, Instance, Launch, Primitives};

use crate::driver::{Driver, representatives};

const GENERATION: &[u8] = include_bytes!("shaders/rows.rgen.spv");
const CLOSEST_HIT: &[u8] = include_bytes!("shaders/rows.rchit.spv");
const ANY_HIT: &[u8] = include_bytes!("shaders/rows.rahit.spv");
const INTERSECTION: &[u8] = include_bytes!("shaders/rows.rint.spv");
const MISS: &[u8] = include_bytes!("shaders/rows.rmiss.spv");
const HALVE: &[u8] = include_bytes!("shaders/halve.rcall.spv");
const DENORMAL: &[u8] = include_bytes!("shaders/denormal.rcall.spv");
const ALL: [&[u8]; 7] = [GENERATION, CLOSEST_HIT, ANY_HIT, INTERSECTION, MISS, HALVE, DENORMAL];

const GROUPS: [RayGroup; 6] = [
    RayGroup::General(0),
    RayGroup::Triangles { closest_hit: Some(1), any_hit: Some(2) },
    RayGroup::Procedural { intersection: 3, closest_hit: Some(1), any_hit: Some(2) },
    RayGroup::General(4),
    RayGroup::General(5),
    RayGroup::General(6),
];

/// Some waves of either size have tiles, and some have rows.
const SIZE: [u32; 3] = [67, 9, 2];
const DEPTHS: [u32; 4] = [0, 1, 3, 2];
/// The least normal single.
const TINY: u32 = 1 << 23;

fn drivers() -> impl Iterator<Item = Driver> {
    representatives().filter(|driver| driver.machine.has_feature(Feature::Rays))
}

fn options(change: impl FnOnce(&mut Options)) -> Options {
    let kinds = [DescriptorKind::AccelerationStructure, DescriptorKind::StorageBuffer];
    let bindings = (0..).zip(kinds).map(|(number, kind)| Binding::new(number, kind, 16 * number));
    let mut layout = Layout::default();
    layout.sets.push(SetLayout::new(0, 0, bindings.collect()));
    layout.push_constants = Some(PushConstants::new(1, 20));
    let mut options = Options::default();
    (options.pipeline.layout, options.verify) = (Some(layout), true);
    options.pipeline.rays.max_recursion_depth = Some(4);
    change(&mut options);
    options
}

fn link(target: &wavesmith::Target, modules: &[&[u8]], options: &Options) -> Result<Output, String> {
    let shaders = Vec::from_iter(modules.iter().map(|module| Shader::new(module)));
    Compiler::new().link(target, &shaders, options).map_err(|error| error.to_string())
}

/// What the shaders leave for one launch id.
fn expected([x, y, z]: [u32; 3], recurs: bool, has_denormal: bool) -> u32 {
    let own = match x % 4 {
        // The weight, half the kind, the distance, and 8 times the first attribute.
        0 => 100 + 127 + 5 + 2,
        1 if y % 2 == 0 => 200 + 127 + 5 + 2,
        2 => 300 + 20 + 8 + 24,
        // Only one shader keeps a denormal, and its own callee does not.
        _ => return z + 1000 + if z == 1 && has_denormal { TINY / 2 } else { 0 },
    };
    let depth = DEPTHS[y as usize % 4];
    (if recurs { 0 } else { depth }..=depth).fold(z, |sum, level| 3 * sum + own + level)
}

/// Launches with a handle for each of `GROUPS`, and gives how often each id ran, and its sum. Without the last handle,
/// both callable records have the one before.
fn launch(
    driver: &mut Driver,
    output: &Output,
    program: &Program,
    handles: &[Vec<u8>],
) -> Result<Vec<[u32; 2]>, Error> {
    let (builder, memory) = (Builder::new(driver.machine).unwrap(), &mut driver.device.memory);
    let triangle = |x: f32| Primitives::Triangles(vec![[[x, 0.0, 5.0], [x + 1.0, 0.0, 5.0], [x, 1.0, 5.0]]]);
    let shapes =
        [triangle(0.0), triangle(10.0), Primitives::Boxes(vec![[[20.0, 0.0, 4.0], [21.0, 1.0, 10.0]]])];
    let levels = Vec::from_iter(shapes.into_iter().enumerate().map(|(index, primitives)| {
        builder.bottom_level(&[Geometry { primitives, opaque: index == 0 }]).unwrap()
    }));
    let instances = (0..).zip(&levels).map(|(record_offset, level)| Instance {
        record_offset,
        ..Instance::new(level, memory.allocate(level.bytes()))
    });
    let scene = builder.top_level(&Vec::from_iter(instances)).unwrap();
    let (scene, bytes) = (memory.allocate(scene.bytes()), 8 * SIZE.iter().product::<u32>());
    let results = memory.allocate(&vec![0; bytes as usize]);
    let buffer = Buffer::raw(results, bytes).encode(driver.machine.generation());
    let set = [scene as u32, (scene >> 32) as u32, 0, 0].into_iter().chain(buffer).flat_map(u32::to_le_bytes);
    let set = memory.allocate_table(&Vec::from_iter(set)) as u32;

    let hit = [(1, 100u32), (1, 200), (2, 300)]
        .map(|(group, weight)| [&handles[group][..], &weight.to_le_bytes()].concat());
    let (generation, miss) = (handles[0].clone(), vec![handles[3].clone()]);
    let callable = vec![handles[4].clone(), handles[handles.len() - 1].clone()];
    let address = Launch { generation, miss, hit: hit.into(), callable, size: SIZE }
        .write(|bytes| memory.allocate(bytes));
    assert_eq!(output.pipeline().unwrap().rays.launch_entry, Some(6));
    let user_data = [&[set], &DEPTHS[..], &[TINY, address as u32, (address >> 32) as u32]].concat();
    driver.device.dispatch_pipeline(program, output.rays().unwrap().workgroups(SIZE), &user_data)?;
    let words = driver.device.memory.read(results, bytes as usize)?.as_chunks().0;
    Ok(words.as_chunks().0.iter().map(|pair| pair.map(u32::from_le_bytes)).collect())
}

#[track_caller]
fn check(driver: &Driver, results: Result<Vec<[u32; 2]>, Error>, recurs: bool, has_denormal: bool) {
    let results = results.unwrap_or_else(|error| panic!("{}: {error}", driver.target));
    for (index, result) in (0..).zip(results) {
        let id = [index % SIZE[0], index / SIZE[0] % SIZE[1], index / SIZE[0] / SIZE[1]];
        assert_eq!(result, [1, expected(id, recurs, has_denormal)], "{}, at {id:?}", driver.target);
    }
}

fn run_whole(driver: &mut Driver, output: &Output) -> Result<Vec<[u32; 2]>, Error> {
    let (program, rays) = (driver.device.load(output.elf())?, output.rays().unwrap());
    let address = program.entry_address(pal::Stage::Cs).unwrap();
    let handles = Vec::from_iter((0..).map_while(|group| rays.handle(group, address)).map(Vec::from));
    launch(driver, output, &program, &handles)
}

/// The handles of `GROUPS`, from the word of each shader.
fn handles_of(words: &[u64]) -> Vec<Vec<u8>> {
    let word = |shader: Option<u32>| shader.map_or(0, |shader| words[shader as usize]);
    let handle = |group: RayGroup| {
        group.shaders().map(word).into_iter().chain([0]).flat_map(u64::to_le_bytes).collect()
    };
    GROUPS.map(handle).into()
}

/// The code of the entry point and of each function.
fn instructions(output: &Output) -> Vec<Vec<u8>> {
    let (raw, all) = (output.raw().unwrap(), output.entry_points().iter().chain(output.functions()));
    let extents = all.zip(raw.entry_offsets.iter().chain(&raw.function_offsets));
    extents
        .map(|(entry, &start)| raw.image[start as usize..][..entry.statistics.code_bytes as usize].to_vec())
        .collect()
}

fn called(output: &Output) -> Vec<Stage> {
    let shaders = output.rays().unwrap().shaders.iter();
    shaders
        .filter(|shader| matches!(shader.code, RayCode::Called { .. }))
        .map(|shader| shader.stage)
        .collect()
}

#[test]
fn a_small_closed_pipeline_is_one_function_without_scratch() {
    let options = options(|it| {
        (it.pipeline.rays.groups, it.specialization) =
            (GROUPS[..5].into(), vec![(0, SpecValue::Bool(false))]);
    });
    for mut driver in drivers() {
        let output = link(&driver.target, &ALL[..6], &options).unwrap();
        assert_eq!((output.functions().len(), output.entry_points()[0].statistics.scratch_bytes), (0, 0));
        let results = run_whole(&mut driver, &output);
        check(&driver, results, false, false);
    }
}

#[test]
fn only_what_recurs_or_has_its_own_modes_is_called() {
    for mut driver in drivers() {
        let output =
            link(&driver.target, &ALL, &options(|it| it.pipeline.rays.groups = GROUPS.into())).unwrap();
        assert_eq!(called(&output), [Stage::ClosestHit, Stage::Callable, Stage::Callable]);
        let results = run_whole(&mut driver, &output);
        check(&driver, results, true, true);
    }
}

#[test]
fn null_records_and_regions_have_no_shaders() {
    for (mut driver, inline) in drivers().zip([true, false].into_iter().cycle()) {
        let options =
            options(|it| (it.pipeline.rays.groups, it.pipeline.rays.inline) = (GROUPS.into(), Some(inline)));
        let output = link(&driver.target, &ALL, &options).unwrap();
        let program = driver.device.load(output.elf()).unwrap();
        let generation = output.rays().unwrap().handle(0, program.entry_address(pal::Stage::Cs).unwrap());
        let handles = [generation.unwrap().into(), vec![0; 32], vec![0; 32], Vec::new(), Vec::new()];
        let results = launch(&mut driver, &output, &program, &handles).unwrap();
        let layers = results.chunks((SIZE[0] * SIZE[1]) as usize);
        assert!(
            (0..).zip(layers).all(|(z, layer)| layer.iter().all(|&it| it == [1, z])),
            "{}",
            driver.target
        );
    }
}

#[test]
fn a_pipeline_may_skip_triangles_or_boxes() {
    for (mut driver, skips_boxes) in drivers().zip([true, false].into_iter().cycle()) {
        let options = options(|it| {
            let rays = &mut it.pipeline.rays;
            (rays.groups, rays.skip_boxes, rays.skip_triangles) = (GROUPS.into(), skips_boxes, !skips_boxes);
        });
        let output = link(&driver.target, &ALL, &options).unwrap();
        let sums =
            [0, 1, 2].map(|x| expected([if (x == 2) == skips_boxes { 3 } else { x }, 0, 0], true, true));
        assert_eq!(
            run_whole(&mut driver, &output).unwrap()[..3],
            sums.map(|sum| [1, sum]),
            "{}",
            driver.target
        );
    }
}

#[test]
fn the_stack_size_is_what_the_calls_need() {
    let mut driver = drivers().next().unwrap();
    let options =
        options(|it| (it.pipeline.rays.groups, it.pipeline.rays.inline) = (GROUPS.into(), Some(false)));
    let mut output = link(&driver.target, &ALL, &options).unwrap();
    assert_eq!(called(&output).len(), ALL.len());
    let results = run_whole(&mut driver, &output);
    check(&driver, results, true, true);
    let too_shallow = RayPipeline::default_stack_bytes(output.rays().unwrap().shaders.iter(), Some(1));
    output.set_ray_stack_size(too_shallow).unwrap();
    let error = run_whole(&mut driver, &output).unwrap_err().to_string();
    assert!(error.contains("scratch"), "{error}");
    assert!(output.set_ray_stack_size(u32::MAX).unwrap_err().to_string().contains("bytes for each lane"));
}

#[test]
fn shaders_that_were_compiled_alone_are_joined_or_bound_as_they_are() {
    for mut driver in drivers() {
        let parts = ALL.map(|module| link(&driver.target, &[module], &options(|_| {})).unwrap());
        // The part with the entry point need not be the first.
        let joined = vulkan::join(&Vec::from_iter(parts.iter().rev())).unwrap();
        let program = driver.device.load(joined.elf()).unwrap();
        let (address, shaders) =
            (program.entry_address(pal::Stage::Cs).unwrap(), &joined.rays().unwrap().shaders);
        let words = Vec::from_iter(shaders.iter().rev().map(|shader| shader.word(address)));
        assert_eq!(joined.rays().unwrap().handle(6, address).unwrap()[..8], words[0].to_le_bytes());
        let results = launch(&mut driver, &joined, &program, &handles_of(&words));
        check(&driver, results, true, true);

        // A driver that binds them as they are runs the same code, with what the first part reserves.
        let [alone, whole] = [&parts[0], &joined].map(|it| it.entry_points()[0].statistics);
        assert!(
            whole.vgprs <= alone.vgprs && whole.sgprs <= alone.sgprs && whole.lds_bytes == alone.lds_bytes
        );
        assert!(joined.functions().iter().all(|it| it.statistics.vgprs <= whole.vgprs));
        let mut apart = Vec::from_iter(parts.iter().rev().flat_map(instructions));
        let launch = apart.remove(ALL.len() - 1);
        assert!([vec![launch], apart].concat() == instructions(&joined));
    }
}

#[test]
fn the_dump_after_stage_lowering_compiles_to_the_same_instructions() {
    let target = "gfx1100".parse().unwrap();
    for modules in [&ALL[..], &ALL[..1], &ALL[1..2], &ALL[1..], &[GENERATION, MISS, HALVE]] {
        let (options, mut text) = (options(|_| {}), String::new());
        let shaders = Vec::from_iter(modules.iter().map(|module| Shader::new(module)));
        let mut observer = |step: &wavesmith::inspect::Step| {
            text.extend(step.text().filter(|_| step.pass == "stage"));
            ControlFlow::Continue(())
        };
        let direct = Compiler::new().link_observed(&target, &shaders, &options, &mut observer).unwrap();
        let again = Compiler::new().compile(&target, Input::IrText(text.as_bytes()), &options).unwrap();
        assert!(instructions(&direct) == instructions(&again), "{} shaders", modules.len());
    }
}

#[test]
fn what_makes_no_pipeline_is_refused() {
    let target: wavesmith::Target = "gfx1030".parse().unwrap();
    let refuses = |modules: &[&[u8]], change: fn(&mut Options), cause: &str| {
        let message = link(&target, modules, &options(change)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    };
    refuses(&ALL[1..], |it| it.pipeline.rays.library = Some(false), "needs a ray generation shader");
    refuses(&ALL, |it| it.pipeline.rays.groups = vec![RayGroup::General(1)], "its stage is closest_hit");
    refuses(&ALL, |it| it.pipeline.rays.groups = vec![RayGroup::General(7)], "there are only 7");
    refuses(&ALL, |it| it.pipeline.rays.launch_entry = Some(5), "takes entry 5");
    refuses(&ALL, |it| it.pipeline.rays.max_recursion_depth = Some(32), "limit of 31");
    refuses(&[GENERATION, include_bytes!("shaders/dots.frag.spv")], |_| {}, "has no fragment shader");
    let message = link(&"gfx1010".parse().unwrap(), &[HALVE], &Options::default()).unwrap_err();
    assert!(message.contains("gfx1010 has no ray-tracing pipelines"), "{message}");

    let library = link(&target, &[GENERATION], &options(|_| {})).unwrap();
    for (other, cause) in [
        (link(&target, &[MISS], &Options::default()), "their layouts"),
        (link(&target.with_wave_size(64).unwrap(), &[MISS], &options(|_| {})), "wave sizes"),
        (link(&target, &[MISS], &options(|it| it.pipeline.rays.stack_entries = Some(8))), "stack_entries"),
        (link(&target, &[GENERATION, MISS], &options(|_| {})), "only ray-tracing libraries"),
    ] {
        let message = vulkan::join(&[&library, &other.unwrap()]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_axis_may_be_longer_than_the_ids_of_workgroups() {
    // Only the last generation cuts the ids to 16 bits.
    let mut driver = drivers().last().unwrap();
    let output = link(
        &driver.target,
        &[include_bytes!("shaders/count.rgen.spv")],
        &options(|it| it.pipeline.rays.library = Some(false)),
    )
    .unwrap();
    let (program, rays) = (driver.device.load(output.elf()).unwrap(), output.rays().unwrap());
    let handle = rays.handle(0, program.entry_address(pal::Stage::Cs).unwrap()).unwrap();
    for size in [[1, 65_541, 1], [1, 1, 65_536], [70, 5, 3]] {
        let (memory, bytes) = (&mut driver.device.memory, 4 * size.iter().product::<u32>());
        let counts = memory.allocate(&vec![0; bytes as usize]);
        let set = [0; 4].into_iter().chain(Buffer::raw(counts, bytes).encode(driver.machine.generation()));
        let set = memory.allocate_table(&Vec::from_iter(set.flat_map(u32::to_le_bytes))) as u32;
        let address =
            Launch { generation: handle.into(), size, ..Launch::default() }.write(|it| memory.allocate(it));
        let user_data = [set, 0, 0, 0, 0, 0, address as u32, (address >> 32) as u32];
        driver.device.dispatch_pipeline(&program, rays.workgroups(size), &user_data).unwrap();
        let counts = driver.device.memory.read(counts, bytes as usize).unwrap().as_chunks().0;
        assert!(counts.iter().all(|&count| u32::from_le_bytes(count) == 1), "{size:?}");
    }
}
