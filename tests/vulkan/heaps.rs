//! Descriptors that a shader finds in heaps.

use wavesmith::vulkan::{Heaps, Layout};
use wavesmith_emulator::resource::Dimension::{D2, D2Multisample};
use wavesmith_emulator::resource::{AddressMode, Buffer, Filter, Format, Image, Number, Sampler};
use wavesmith_isa::Feature;

use crate::driver::{Driver, compile, drivers};

const HEAPS: &[u8] = include_bytes!("shaders/heaps.comp.spv");

fn table(driver: &mut Driver, elements: &[Vec<u32>], stride: usize) -> u32 {
    let padded = elements.iter().flat_map(|dwords| dwords.iter().chain([&0; 16]).take(stride / 4));
    let bytes: Vec<u8> = padded.flat_map(|dword| dword.to_le_bytes()).collect();
    driver.device.memory.allocate_table(&bytes) as u32
}

/// Gives the heaps that the compiler reports.
fn run(driver: &mut Driver) -> Heaps {
    let output = driver.compile(HEAPS);
    let heaps = output.pipeline().unwrap().layout.as_ref().unwrap().heaps.unwrap();
    let (generation, results) = (driver.generation(), driver.device.memory.allocate(&[0xcd; 32]));
    let [float, int] = [Number::Float, Number::Sint].map(|number| Format::uniform(1, 32, number));
    let mut resources =
        vec![[0, 16].into_iter().flat_map(|at| Buffer::raw(results + at, 16).encode(generation)).collect()];
    for (image, first) in [
        (Image::new(D2, float, [2, 2, 1]), 10),
        (Image::new(D2, float, [2, 2, 1]), 20),
        (Image { samples: 2, ..Image::new(D2Multisample, float, [1; 3]) }, 30),
        (Image::new(D2, int, [2, 1, 1]), 40),
    ] {
        let image = driver.counting(image, first);
        resources.push(driver.encode(image));
    }
    let samplers = [AddressMode::Repeat, AddressMode::ClampToEdge].map(|mode| {
        Sampler { address_modes: [mode; 3], ..Sampler::new(Filter::Nearest) }.encode(generation).to_vec()
    });
    let mut entries = [0; 8];
    entries[heaps.resource_entry as usize] = table(driver, &resources, if heaps.fmasks { 64 } else { 32 });
    entries[heaps.sampler_entry as usize] = table(driver, &samplers, 16);
    let program = driver.device.load(output.elf()).unwrap();
    driver.device.dispatch_pipeline(&program, [1; 3], &entries).unwrap();
    let words = driver.device.memory.read(results, 32).unwrap().as_chunks().0.iter();
    let values: Vec<i32> = words.map(|&word| i32::from_le_bytes(word)).collect();
    assert_eq!(values, [11, 30, 45, 0, 20, 31, 46, 1], "{}", driver.target);
    heaps
}

#[test]
fn each_lane_finds_its_descriptors() {
    for mut driver in drivers() {
        assert_eq!(run(&mut driver).fmasks, driver.machine.has_feature(Feature::Fmask));
        let mut layout = Layout::default();
        layout.heaps = Some(Heaps::new(5, 2));
        driver.pipeline.layout = Some(layout);
        assert_eq!(run(&mut driver), Heaps::new(5, 2));
    }
}

#[test]
fn a_layout_gives_each_heap_an_entry() {
    for (heaps, complaint) in
        [(None, "heap, which the layout lacks"), (Some(Heaps::new(3, 3)), "overlap from entry 3")]
    {
        let mut options = wavesmith::Options::default();
        options.pipeline.layout.insert(Layout::default()).heaps = heaps;
        let error = compile(HEAPS, &"gfx1100".parse().unwrap(), options).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}
