//! Each stage runs in the subgroup size that it requires.

use wavesmith::vulkan::Shader;
use wavesmith::{Compiler, Options};
use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::Buffer;
use wavesmith_isa::Feature;

use crate::driver::{Driver, representatives};

const STAGES: [&[u8]; 5] = [
    include_bytes!("shaders/lanes.vert.spv"),
    include_bytes!("shaders/lanes.tesc.spv"),
    include_bytes!("shaders/lanes.tese.spv"),
    include_bytes!("shaders/lanes.geom.spv"),
    include_bytes!("shaders/lanes.frag.spv"),
];

/// 0 requires nothing.
fn require(driver: &mut Driver, lanes: [u32; 5]) {
    let it = &mut driver.pipeline.subgroup_sizes;
    [it.vertex, it.tessellation_control, it.tessellation_evaluation, it.geometry, it.fragment] =
        lanes.map(|lanes| Some(lanes).filter(|&lanes| lanes != 0));
    driver.pipeline.tessellation.control_points = Some(3);
}

/// The size that each stage sees.
fn draw(driver: &mut Driver, required: [u32; 5]) -> [u32; 5] {
    require(driver, required);
    let (output, generation) = (driver.link(&STAGES), driver.generation());
    // The listing, too, must know each function's size.
    let assembled = wavesmith::assemble(&output.target(), output.assembly().unwrap().as_bytes()).unwrap();
    let program = driver.device.load(assembled.elf()).unwrap();
    let result = driver.device.memory.allocate(&[0; 80]);
    let set = Buffer::raw(result, 80).encode(generation).map(u32::to_le_bytes);
    let mut draw = Draw::new(Topology::Patches(3), 3 * 24, [4, 4]);
    draw.user_data = vec![driver.device.memory.allocate_table(set.as_flattened()) as u32];
    driver
        .device
        .draw(&program, &draw)
        .unwrap_or_else(|error| panic!("{}, {required:?}: {error}", driver.target));
    let words = driver.device.memory.read(result, 80).unwrap().as_chunks().0;
    std::array::from_fn(|stage| {
        let [size, bits, last_lane] = [0, 1, 2].map(|at| u32::from_le_bytes(words[4 * stage + at]));
        assert!(
            size == bits && last_lane < size,
            "{}, stage {stage}: {size}, {bits}, {last_lane}",
            driver.target
        );
        size
    })
}

#[test]
fn stages_of_one_pipeline_differ() {
    for mut driver in representatives().filter(|driver| driver.target.wave_sizes().count() == 2) {
        let own = driver.target.wave_size().unwrap();
        assert_eq!(draw(&mut driver, [64, 64, 32, 32, 64]), [64, 64, 32, 32, 64]);
        assert_eq!(draw(&mut driver, [32, 0, 0, 64, 0]), [32, 32, 64, 64, own]);
        if driver.machine.has_feature(Feature::LegacyVertexStage) {
            driver.pipeline.ngg = Some(false);
            assert_eq!(draw(&mut driver, [0, 64, 0, 0, 32]), [64, 64, 64, 64, 32]);
        }
    }
}

#[test]
fn sizes_that_cannot_be_are_refused() {
    let mut driver = representatives().next().unwrap();
    for (target, lanes, ngg, message) in [
        (
            "gfx1100",
            [32, 64, 0, 0, 0],
            None,
            "and the tessellation_control shader of 64, but on gfx1100 they share",
        ),
        ("gfx1100", [0, 0, 0, 0, 16], None, "the fragment shader requires subgroups of 16, which gfx1100"),
        ("gfx803", [32, 0, 0, 0, 0], None, "which gfx803 does not have"),
        ("gfx1030", [0, 0, 32, 0, 0], Some(false), "without NGG the geometry stage has 64 lanes"),
    ] {
        require(&mut driver, lanes);
        let mut options = Options::default();
        (options.pipeline, options.pipeline.ngg) = (driver.pipeline.clone(), ngg);
        let error =
            Compiler::new().link(&target.parse().unwrap(), &STAGES.map(Shader::new), &options).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}
