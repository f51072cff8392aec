//! Colour write masks drop work, and nothing that an attachment depends on.

use wavesmith::vulkan::ColorTarget;
use wavesmith_emulator::draw::{
    self, Blend, BlendEquation, BlendFactor, BlendInput, BlendOp, Draw, Topology,
};
use wavesmith_emulator::resource::{Dimension, Format, Image, Number};

use crate::driver::{Driver, representatives};

const SHADERS: [&[u8]; 2] =
    [include_bytes!("shaders/cover.vert.spv"), include_bytes!("shaders/squares.frag.spv")];
const BEFORE: f32 = 8.0;
/// The shader writes the squares of these.
const PAINT: [f32; 4] = [2.0, 3.0, 4.0, 0.5];

/// The pixel's first sample after a draw, and the fragment shader's instructions.
fn paint(driver: &mut Driver, mask: u32, blend: bool, covers: bool) -> ([f32; 4], u32) {
    let mut target = ColorTarget::new(0, "R32G32B32A32_SFLOAT".parse().unwrap());
    (target.write_mask, target.blend) = (Some(mask), blend);
    (driver.pipeline.color_targets, driver.pipeline.multisample.alpha_to_coverage) =
        (Some(vec![target]), covers);
    let output = driver.link(&SHADERS);
    let program = driver.device.load(output.elf()).unwrap();

    let address = driver.device.memory.allocate(&BEFORE.to_le_bytes().repeat(4));
    let image = Image { address, ..Image::new(Dimension::D2, Format::uniform(4, 32, Number::Float), [1; 3]) };
    let by_alpha = BlendEquation {
        source: BlendFactor::Alpha(BlendInput::Source),
        destination: BlendFactor::One,
        op: BlendOp::Add,
    };
    let blend = blend.then_some(Blend { color: by_alpha, alpha: by_alpha, constant: [0.0; 4] });
    let mut draw = Draw::new(Topology::Triangles, 3, [1, 1]);
    draw.color_targets = vec![Some(draw::ColorTarget { blend, write_mask: mask as u8, ..image.into() })];
    (draw.user_data, draw.alpha_to_coverage) = (PAINT.map(f32::to_bits).into(), covers);
    driver
        .device
        .draw(&program, &draw)
        .unwrap_or_else(|error| panic!("{}, mask {mask}: {error}", driver.target));
    let pixel = driver.device.memory.read(address, 16).unwrap().as_chunks().0;
    (
        std::array::from_fn(|at| f32::from_le_bytes(pixel[at])),
        output.entry_points()[1].statistics.instructions,
    )
}

#[test]
fn masked_channels_are_not_computed() {
    for mut driver in representatives() {
        let mut lengths = Vec::new();
        for (mask, blend) in [(15, false), (7, false), (2, false), (0, true), (2, true), (8, true)] {
            let (pixel, length) = paint(&mut driver, mask, blend, false);
            let written = PAINT.map(|part| if blend { BEFORE + part * part / 4.0 } else { part * part });
            let expected = std::array::from_fn(|at| if mask >> at & 1 == 1 { written[at] } else { BEFORE });
            assert_eq!(pixel, expected, "{}, mask {mask}", driver.target);
            lengths.push(length);
        }
        assert!(lengths[..4].is_sorted_by(|a, b| a > b), "{}: {lengths:?}", driver.target);
    }
}

#[test]
fn coverage_keeps_a_masked_alpha() {
    for mut driver in representatives() {
        // An alpha of a quarter leaves the only sample out.
        for mask in [0, 1] {
            let (pixel, length) = paint(&mut driver, mask, false, true);
            assert_eq!(pixel, [BEFORE; 4], "{}", driver.target);
            assert!(length > paint(&mut driver, mask, false, false).1, "{}", driver.target);
        }
    }
}
