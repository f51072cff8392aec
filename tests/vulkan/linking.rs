//! What linking saves, which stages it refuses, and the join of stages that were compiled apart.

use wavesmith::vulkan::{self, Domain, GraphicsStage, Shader, UserSgpr};
use wavesmith::{Compiler, ErrorKind, Options, Output, Stage};
use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::{Buffer, Dimension, Format, Image, Number};
use wavesmith_test_support::{assemble, compile_apart, set_patch_size};

use crate::driver::{Driver, representatives};

const VERTEX: &[u8] = include_bytes!("shaders/chain.vert.spv");
const CONTROL: &[u8] = include_bytes!("shaders/chain.tesc.spv");
const EVALUATION: &[u8] = include_bytes!("shaders/chain.tese.spv");
const GEOMETRY: &[u8] = include_bytes!("shaders/chain.geom.spv");
const FRAGMENT: &[u8] = include_bytes!("shaders/chain.frag.spv");
const CHAIN: [&[u8]; 5] = [VERTEX, CONTROL, EVALUATION, GEOMETRY, FRAGMENT];

/// From a seed of 3: 7, and (3 + 1) * (3 + 3) with each sign.
const EXPECTED: [f32; 4] = [7.0, 24.0, -24.0, 1.0];

/// A geometry shader that takes lines, and may emit 300 vertices.
fn lines() -> Vec<u8> {
    let text = r#"
        OpCapability Geometry
        OpMemoryModel Logical GLSL450
        OpEntryPoint Geometry %main "main"
        OpExecutionMode %main InputLines
        OpExecutionMode %main OutputPoints
        OpExecutionMode %main OutputVertices 300
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %main = OpFunction %void None %function
        %start = OpLabel
        OpEmitVertex
        OpReturn
        OpFunctionEnd"#;
    assemble(text).unwrap()
}

fn pixel(driver: &mut Driver, output: &Output) -> [f32; 4] {
    let program = driver.device.load(output.elf()).unwrap();
    let [address, attributes] = [16, 48].map(|bytes| driver.device.memory.allocate(&vec![0; bytes]));
    let image = Image { address, ..Image::new(Dimension::D2, Format::uniform(4, 32, Number::Float), [1; 3]) };
    let mut draw = Draw::new(Topology::Patches(3), 3, [1, 1]);
    (draw.color_targets, draw.user_data) = (vec![Some(image.into())], vec![3f32.to_bits()]);
    draw.vertex_buffers = vec![Buffer::raw(attributes, 48)];
    set_patch_size(output.pipeline().unwrap(), &mut draw.user_data, 3);
    driver.device.draw(&program, &draw).unwrap_or_else(|error| panic!("{}: {error}", driver.target));
    let words = driver.device.memory.read(address, 16).unwrap().as_chunks().0;
    std::array::from_fn(|channel| f32::from_le_bytes(words[channel]))
}

fn link(target: &str, modules: &[&[u8]], options: &Options) -> Result<Output, wavesmith::Error> {
    let shaders = Vec::from_iter(modules.iter().map(|module| Shader::new(module)));
    Compiler::new().link(&target.parse().unwrap(), &shaders, options)
}

#[test]
fn dead_and_constant_varyings_go_and_the_rest_are_packed() {
    for mut driver in representatives() {
        let output = driver.link(&CHAIN);
        assert_eq!(pixel(&mut driver, &output), EXPECTED, "{}", driver.target);
        let registers = output.entry_points().iter().flat_map(|entry| &entry.registers);
        assert_eq!(registers.filter(|it| it.name.starts_with("SPI_PS_INPUT_CNTL")).count(), 1);
        let listing = output.assembly().unwrap();
        // Only the fragment shader has the 7.
        let (before, fragment) = listing.split_once("_amdgpu_ps_main:").unwrap();
        assert!(!before.contains("0x40e00000") && fragment.contains("0x40e00000"), "{listing}");
    }
}

#[test]
fn an_attribute_that_only_a_dead_varying_needs_is_not_fetched() {
    let fetches = |modules: &[&[u8]]| {
        link("gfx1030", modules, &Options::default()).unwrap().assembly().unwrap().contains("idxen")
    };
    assert!(fetches(&CHAIN[..4]) && !fetches(&CHAIN));
}

#[test]
fn the_order_of_the_shaders_does_not_matter() {
    let mut reversed = CHAIN;
    reversed.reverse();
    for mut driver in representatives() {
        let output = driver.link(&reversed);
        assert_eq!(pixel(&mut driver, &output), EXPECTED, "{}", driver.target);
        assert_eq!(output.entry_points()[0].shaders, [(0, Stage::Fragment)]);
    }
}

#[test]
fn stages_that_are_compiled_apart_draw_the_same() {
    for mut driver in representatives() {
        let (linked, shaders) = (driver.link(&CHAIN), CHAIN.map(Shader::new));
        for knows_patches in [false, true] {
            let compile = |shader: Shader, options: &Options| {
                Ok(Compiler::new().link(&driver.target, &[shader], options)?)
            };
            let joined =
                compile_apart(&linked, &shaders, &Options::default(), knows_patches, compile).unwrap();
            assert_eq!(pixel(&mut driver, &joined), EXPECTED, "{}", driver.target);
        }
    }
}

#[test]
fn a_first_half_jumps_to_the_address_in_its_entry() {
    let mut options = Options::default();
    options.pipeline.apart.stages = vec![GraphicsStage::Geometry];
    let output = link("gfx1100", &[VERTEX], &options).unwrap();
    let description = output.pipeline().unwrap();
    let entry = UserSgpr::Entry(description.apart.next_stage_entry.unwrap());
    let list = description.layout.as_ref().unwrap().user_sgprs.geometry.as_ref().unwrap();
    let sgpr = 8 + list.iter().position(|&it| it == entry).unwrap();
    let listing = output.assembly().unwrap();
    assert!(
        listing.contains(&format!("s_mov_b32 s6, s{sgpr}")) && listing.contains("s_setpc_b64 s[6:7]"),
        "{listing}"
    );
}

#[test]
fn stages_that_do_not_fit_are_refused_by_name() {
    type Change = fn(&mut vulkan::Pipeline);
    let refusal = |target, modules: &[&[u8]], change: Change| {
        let mut options = Options::default();
        change(&mut options.pipeline);
        let error = link(target, modules, &options).unwrap_err();
        assert_ne!(error.kind(), ErrorKind::Internal);
        error.to_string()
    };
    let lines = lines();
    let cases: [(&[&[u8]], Change, &str); 8] = [
        (&[VERTEX, CONTROL, EVALUATION, FRAGMENT], |_| (), "reads location 9, component 0"),
        (&[VERTEX, CONTROL, FRAGMENT], |_| (), "also need a tessellation_evaluation shader"),
        (&[VERTEX, GEOMETRY, GEOMETRY], |_| (), "one geometry shader"),
        (&[VERTEX, CONTROL, EVALUATION, &lines], |_| (), "takes lines, and tessellation makes triangles"),
        (&[VERTEX, &lines], |_| (), "emits with NGG is over the limit of 256"),
        (&CHAIN, |it| it.tessellation.domain = Some(Domain::Quads), "disagree on the domain"),
        (&CHAIN, |it| it.tessellation.control_points = Some(33), "control points is over the limit of 32"),
        (&[CONTROL], |it| it.apart.locations = Some(3), "uses location 3"),
    ];
    for (modules, change, expected) in cases {
        let message = refusal("gfx1100", modules, change);
        assert!(message.contains(expected), "{message}");
    }
    // The legacy stage can emit so many.
    link("gfx1030", &[VERTEX, &lines], &Options::default()).unwrap();
}

#[test]
fn a_join_refuses_stages_of_different_pipelines() {
    let mut options = Options::default();
    options.pipeline.layout =
        link("gfx1100", &[VERTEX], &options).unwrap().pipeline().unwrap().layout.clone();
    options.pipeline.layout.as_mut().unwrap().user_sgprs = Default::default();
    let [vertex, geometry, fragment] =
        [VERTEX, GEOMETRY, FRAGMENT].map(|it| link("gfx1100", &[it], &options).unwrap());
    let refusal = |parts: &[&Output]| vulkan::join(parts).unwrap_err().to_string();
    assert_eq!(vulkan::join(&[&fragment, &vertex]).unwrap().entry_points().len(), 2);
    assert!(refusal(&[&vertex, &geometry]).contains("for a pipeline without a geometry shader"));
    assert!(refusal(&[&geometry, &fragment]).contains("for a pipeline with a vertex shader"));
    assert!(refusal(&[&vertex, &vertex]).contains("twice"));
    assert!(refusal(&[&vertex, &link("gfx1201", &[FRAGMENT], &options).unwrap()]).contains("their targets"));
    assert!(
        refusal(&[&vertex, &link("gfx1100", &[FRAGMENT], &Options::default()).unwrap()])
            .contains("their layouts")
    );
    assert!(refusal(&[]).contains("nothing"));
}
