//! What transform feedback counts for a driver, which scripts cannot see, and what culling saves.

use wavesmith::vulkan::{Shader, SpecValue, UserSgpr};
use wavesmith::{Compiler, Options, Output};
use wavesmith_emulator::draw::{Draw, FeedbackBuffer, Topology};
use wavesmith_isa::Feature;

use crate::driver::{Driver, drivers, representatives};

const CAPTURED: [&[u8]; 2] =
    [include_bytes!("shaders/captured.vert.spv"), include_bytes!("shaders/captured.geom.spv")];
const CULLED: &[u8] = include_bytes!("shaders/culled.vert.spv");

/// Draws 100 triangles into buffers of these sizes, which hold 8 bytes already. Gives how far each is then filled.
fn capture(driver: &mut Driver, shaders: &[&[u8]], sizes: [u32; 2]) -> [u32; 2] {
    let output = driver.link(shaders);
    let (program, mut draw) =
        (driver.device.load(output.elf()).unwrap(), Draw::new(Topology::Triangles, 300, [1, 1]));
    let counters = [8u32; 2].map(|filled| driver.device.memory.allocate(&filled.to_le_bytes()));
    for (index, size) in sizes.into_iter().enumerate() {
        let address = driver.device.memory.allocate(&vec![0; size as usize]);
        draw.feedback[index] = Some(FeedbackBuffer { address, size, counter: Some(counters[index]) });
    }
    driver.device.draw(&program, &draw).unwrap_or_else(|error| panic!("{}: {error}", driver.target));
    counters
        .map(|address| u32::from_le_bytes(driver.device.memory.read(address, 4).unwrap().try_into().unwrap()))
}

#[test]
fn only_whole_primitives_are_counted_as_written() {
    for mut driver in drivers() {
        assert_eq!(capture(&mut driver, &CAPTURED[..1], [64, 616]), [8, 608], "{}", driver.target);
        assert_eq!(
            driver.device.captured_primitives(),
            [[100, 50], [0; 2], [0; 2], [0; 2]],
            "{}",
            driver.target
        );
    }
}

#[test]
fn each_stream_of_the_last_stage_counts_apart() {
    for mut driver in representatives() {
        assert_eq!(capture(&mut driver, &CAPTURED, [1000, 608]), [408, 608], "{}", driver.target);
        assert_eq!(
            driver.device.captured_primitives(),
            [[100, 100], [0; 2], [200, 150], [0; 2]],
            "{}",
            driver.target
        );
    }
}

#[test]
fn state_that_cannot_be_obeyed_is_refused() {
    let refusal = |options: &Options| {
        let output = Compiler::new().link(&"gfx1030".parse().unwrap(), &[Shader::new(CAPTURED[0])], options);
        output.err().unwrap().to_string()
    };
    let mut options = Options::default();
    options.pipeline.ngg = Some(true);
    assert!(refusal(&options).contains("NGG on gfx1030 has no transform feedback"));
    options.pipeline.rasterization_stream = 4;
    assert!(refusal(&options).contains("the number of streams"));
}

fn culls(output: &Output) -> bool {
    let layout = output.pipeline().unwrap().layout.as_ref().unwrap();
    layout.user_sgprs.vertex.as_ref().unwrap().contains(&UserSgpr::CullingTableLow)
}

#[test]
fn a_culled_triangle_has_no_attributes_computed() {
    // Its corners, its w and its cull distance.
    let seen = [-1.0, -1.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0];
    let unseen = [
        ("back", [-1.0, -1.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        ("aside", [1.1, -1.0, 2.1, 1.0, 3.1, 0.0, 1.0, 1.0]),
        ("small", [0.0, 0.0, 0.05, 0.1, 0.1, 0.05, 1.0, 1.0]),
        ("empty", [-1.0, -1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]),
        ("behind", [-1.0, -1.0, 0.0, 1.0, 1.0, 0.0, -1.0, 1.0]),
        ("distant", [-1.0, -1.0, 0.0, 1.0, 1.0, 0.0, 1.0, -1.0]),
    ];
    for mut driver in drivers() {
        assert!(!culls(&driver.compile(CULLED)));
        driver.pipeline.ngg_culling = true;
        let output = driver.compile(CULLED);
        assert_eq!(
            culls(&output),
            driver.machine.has_feature(Feature::Ngg) && !driver.machine.has_feature(Feature::NggBug)
        );
        if !culls(&output) {
            continue;
        }
        let program = driver.device.load(output.elf()).unwrap();
        let mut cost = |triangle: [f32; 8]| {
            let mut draw = Draw::new(Topology::Triangles, 3, [4, 4]);
            (draw.user_data, draw.cull) = (triangle.map(f32::to_bits).into(), [false, true]);
            let statistics = driver.device.draw(&program, &draw);
            statistics.unwrap_or_else(|error| panic!("{}: {error}", driver.target)).executed_instructions
        };
        assert!(cost(seen) > 1000);
        for (name, triangle) in unseen {
            assert!(cost(triangle) < 400, "{name}");
        }
    }
}

#[test]
fn a_shader_that_looks_at_other_lanes_does_not_cull() {
    let (mut options, mut shader) = (Options::default(), Shader::new(CULLED));
    (options.pipeline.ngg_culling, shader.specialization) = (true, Some(&[(0, SpecValue::Bits(1))][..]));
    assert!(!culls(&Compiler::new().link(&"gfx1100".parse().unwrap(), &[shader], &options).unwrap()));
}
