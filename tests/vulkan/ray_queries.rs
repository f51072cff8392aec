//! Ray queries: where their stacks are, where their structures come from, and what is refused.

use wavesmith::vulkan::{Binding, DescriptorKind, Layout, SetLayout, SpecValue};
use wavesmith::{Options, Output};
use wavesmith_emulator::resource::Buffer;
use wavesmith_isa::Feature;
use wavesmith_scene::{Builder, Geometry, Instance, Point, Primitives, Shape};

use crate::driver::{Driver, compile, representatives};

const STACKS: &[u8] = include_bytes!("shaders/ray-stacks.comp.spv");
const TIES: &[u8] = include_bytes!("shaders/ray-ties.comp.spv");
const HEAP: &[u8] = include_bytes!("shaders/ray-heap.comp.spv");

fn drivers() -> impl Iterator<Item = Driver> {
    representatives().filter(|driver| driver.machine.has_feature(Feature::Rays))
}

/// Triangles at whole z from 0.
fn layers(driver: &mut Driver, layers: u16, depths: &[f32]) -> [u32; 4] {
    let triangles = (0..layers).map(f32::from).map(|z| [[0.0, 0.0, z], [2.0, 0.0, z], [0.0, 2.0, z]]);
    scene(driver, triangles.collect(), Shape::Deep, depths)
}

/// The descriptor of `triangles`, in an instance at each of `depths`.
fn scene(driver: &mut Driver, triangles: Vec<[Point; 3]>, shape: Shape, depths: &[f32]) -> [u32; 4] {
    let mut builder = Builder::new(driver.machine).unwrap();
    builder.shape = shape;
    let geometry = Geometry { primitives: Primitives::Triangles(triangles), opaque: false };
    let bottom = builder.bottom_level(&[geometry]).unwrap();
    let mut instances =
        vec![Instance::new(&bottom, driver.device.memory.allocate(bottom.bytes())); depths.len()];
    instances.iter_mut().zip(depths).for_each(|(instance, &z)| instance.transform[2][3] = z);
    let address = driver.device.memory.allocate(builder.top_level(&instances).unwrap().bytes());
    [address as u32, (address >> 32) as u32, 0xdead, 0xdead]
}

/// Runs one workgroup whose first entry points at a descriptor of `rows` results, and then at `structures`.
fn run(driver: &mut Driver, output: &Output, structures: &[[u32; 4]], rows: usize) -> Vec<[u32; 4]> {
    let results = driver.device.memory.allocate(&vec![0xcd; 16 * rows]);
    let buffer = Buffer::raw(results, 16 * rows as u32).encode(driver.generation());
    let table =
        Vec::from_iter(buffer.iter().chain(structures.as_flattened()).flat_map(|it| it.to_le_bytes()));
    let table = driver.device.memory.allocate_table(&table) as u32;
    let program = driver.device.load(output.elf()).unwrap();
    if let Err(error) = driver.device.dispatch_pipeline(&program, [1; 3], &[table]) {
        panic!("{}: {error}", driver.target);
    }
    let words = driver.device.memory.read(results, 16 * rows).unwrap().as_chunks().0;
    words.as_chunks::<4>().0.iter().map(|row| row.map(u32::from_le_bytes)).collect()
}

#[test]
fn stacks_take_the_lds_that_is_left() {
    const LAYERS: u32 = 40;
    const ONCE: u32 = 1 << 16;
    let all: u32 =
        (0..3).flat_map(|instance| (0..LAYERS).map(move |layer| ONCE + 64 * instance + layer)).sum();
    let expected = Vec::from_iter((0..50).map(|lane| [all, all, 2 * lane * (ONCE + 1) + 1, 14]));
    // Three queries need two stacks, each for 64 lanes. The last two are the bytes that they take in LDS and in scratch.
    for (shared, entries, most, in_lds, in_scratch) in [
        (208, Some(8), None, 4096, 0),
        (208, Some(16), None, 8192, 0),
        (208, Some(8), Some(0), 0, 64),
        (40_000, Some(8), None, 4096, 0),
        (63_200, None, None, 2048, 64),
        (65_536, None, None, 0, 128),
    ] {
        for mut driver in drivers() {
            let mut options = Options::default();
            options.specialization = vec![(0, SpecValue::Int(i128::from(shared / 4)))];
            (options.pipeline.rays.stack_entries, options.pipeline.rays.lds_bytes) = (entries, most);
            let output = compile(STACKS, &driver.target, options).unwrap();
            let (statistics, case) = (&output.entry_points()[0].statistics, (driver.target, shared));
            assert_eq!(
                (statistics.lds_bytes - shared, statistics.scratch_bytes),
                (in_lds, in_scratch),
                "{case:?}"
            );
            let is_in_reach = driver.machine.has_feature(Feature::WideBvh) || shared < 32 << 10;
            let has_help = driver.machine.has_feature(Feature::RayStack) && in_lds > 0 && is_in_reach;
            assert_eq!(output.assembly().unwrap().contains("ds_bvh_stack"), has_help, "{case:?}");

            let scene = layers(&mut driver, LAYERS as u16, &[0.0, 40.0, 80.0]);
            assert_eq!(run(&mut driver, &output, &[scene], expected.len()), expected, "{case:?}");
        }
    }
}

/// The distance at which a ray crosses a triangle, by Cramer's rule.
fn crossing(origin: [f64; 3], direction: [f64; 3], triangle: [Point; 3]) -> Option<f64> {
    let from_first = |point: [f64; 3]| [0, 1, 2].map(|axis| point[axis] - f64::from(triangle[0][axis]));
    let [a, b, to] = [triangle[1].map(f64::from), triangle[2].map(f64::from), origin].map(from_first);
    let back = direction.map(|it| -it);
    let volume = |[x, y, z]: [[f64; 3]; 3]| -> f64 {
        (0..3).map(|i| x[i] * (y[(i + 1) % 3] * z[(i + 2) % 3] - y[(i + 2) % 3] * z[(i + 1) % 3])).sum()
    };
    let [u, v, t] = [[to, b, back], [a, to, back], [a, b, to]].map(|it| volume(it) / volume([a, b, back]));
    (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && t > 0.0).then_some(t)
}

/// The hardware's sort is not stable, and all boxes round a ray's origin tie.
#[test]
fn boxes_that_tie_are_each_visited_once() {
    let mut seed = 1u32;
    let mut random = move || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let triangles = Vec::from_iter((0..1000).map(|_| {
        let center = [(); 3].map(|()| random());
        [(); 3].map(|()| center.map(|it| it + 0.8 * random()))
    }));
    let expected = Vec::from_iter((0..64u32).map(|lane| {
        let origin = [lane & 3, lane >> 2 & 3, lane >> 4].map(|it| f64::from(it) / 4.0 - 0.4);
        let direction = [(3, 0.9), (5, 1.9), (7, 2.9)].map(|(count, mean)| f64::from(lane % count) - mean);
        let crossed = triangles
            .iter()
            .zip(0..)
            .filter_map(|(&it, index)| Some((crossing(origin, direction, it)?, index)));
        let mut crossed: Vec<(f64, u32)> = crossed.collect();
        crossed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let nearer = crossed.iter().take_while(|it| it.1 % 4 != lane % 4).count();
        [crossed.get(nearer).map_or(0, |it| it.1 + 1), nearer as u32, 0, 0]
    }));
    for mut driver in drivers().filter(|driver| driver.target.wave_size() == Some(64)) {
        for most in [None, Some(0)] {
            (driver.pipeline.rays.stack_entries, driver.pipeline.rays.lds_bytes) = (Some(8), most);
            let (output, scene) =
                (driver.compile(TIES), scene(&mut driver, triangles.clone(), Shape::Mixed, &[0.0]));
            assert_eq!(
                run(&mut driver, &output, &[scene], expected.len()),
                expected,
                "{} {most:?}",
                driver.target
            );
        }
    }
}

#[test]
fn a_heap_has_structures_and_a_miss_can_be_read() {
    for mut driver in drivers() {
        let scenes = [layers(&mut driver, 2, &[3.0]), [0; 4], layers(&mut driver, 1, &[20.0])];
        let output = driver.compile(HEAP);
        let results =
            Vec::from_iter(run(&mut driver, &output, &scenes, 3).iter().map(|it| it.map(f32::from_bits)));
        assert_eq!(results[0], [4.0, 3.0, 0.0, 2.0], "{}", driver.target);
        assert_eq!([results[1][0], results[2][0]], [9.0; 2], "{}", driver.target);
    }
}

fn complaint(target: &str, change: impl FnOnce(&mut Options)) -> Option<String> {
    let mut options = Options::default();
    change(&mut options);
    compile(STACKS, &target.parse().unwrap(), options).err().map(|error| error.to_string())
}

#[test]
fn only_its_own_kind_or_a_mutable_binding_holds_a_structure() {
    use DescriptorKind::*;
    for (kind, serves) in [
        (AccelerationStructure, true),
        (Mutable, true),
        (StorageBuffer, false),
        (CombinedImageSampler, false),
    ] {
        let bindings = vec![Binding::new(0, StorageBuffer, 0), Binding::new(1, kind, 16)];
        let found = complaint("gfx1030", |options| {
            options.pipeline.layout.insert(Layout::default()).sets.push(SetLayout::new(0, 0, bindings));
        });
        assert_eq!(found.as_ref().map(|it| it.contains("AccelerationStructure")), (!serves).then_some(true));
    }
}

#[test]
fn refusals_name_their_cause() {
    for (found, wanted) in [
        (complaint("gfx1010", |_| {}), "gfx1010 has no ray queries"),
        (complaint("gfx1100", |it| it.pipeline.rays.version = Some(2)), "`rays.version` is 2"),
        (complaint("gfx1100", |it| it.pipeline.rays.stack_entries = Some(4)), "`rays.stack_entries` is 4"),
    ] {
        assert!(found.as_ref().is_some_and(|it| it.contains(wanted)), "{found:?}");
    }
}
