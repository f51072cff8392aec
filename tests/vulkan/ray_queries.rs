//! Ray queries: where their stacks are, where their structures come from, and what is refused.

use wavesmith::vulkan::{Binding, DescriptorKind, Layout, SetLayout, SpecValue};
use wavesmith::{Options, Output};
use wavesmith_emulator::resource::Buffer;
use wavesmith_isa::Feature;
use wavesmith_scene::{Builder, Geometry, Instance, Primitives, Shape};

use crate::driver::{Driver, compile, representatives};

const STACKS: &[u8] = include_bytes!("shaders/ray-stacks.comp.spv");
const HEAP: &[u8] = include_bytes!("shaders/ray-heap.comp.spv");

fn drivers() -> impl Iterator<Item = Driver> {
    representatives().filter(|driver| driver.machine.has_feature(Feature::Rays))
}

/// The descriptor of `layers` triangles at whole z from 0, in an instance at each of `depths`.
fn layers(driver: &mut Driver, layers: u16, depths: &[f32]) -> [u32; 4] {
    let mut builder = Builder::new(driver.machine).unwrap();
    builder.shape = Shape::Deep;
    let triangles = (0..layers).map(f32::from).map(|z| [[0.0, 0.0, z], [2.0, 0.0, z], [0.0, 2.0, z]]);
    let geometry = Geometry { primitives: Primitives::Triangles(triangles.collect()), opaque: false };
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
        (208, None, None, 4096, 0),
        (208, Some(16), None, 8192, 0),
        (208, Some(8), Some(0), 0, 64),
        (40_000, None, None, 4096, 0),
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
