//! Mesh and task shaders: where outputs wait, stages that are compiled apart, and what is refused.
//!
//! Their modules need `--target-env spirv1.4`.

use spirv::{Decoration, ExecutionMode, ExecutionModel, Op};
use wavesmith::vulkan::{Shader, SpecValue, Varying};
use wavesmith::{Compiler, Options, Output};
use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::{Dimension, Format, Image, Number};
use wavesmith_isa::Feature;

use crate::driver::{Driver, compile, drivers, representatives};

const TASK: &[u8] = include_bytes!("shaders/dots.task.spv");
const MESH: &[u8] = include_bytes!("shaders/dots.mesh.spv");
const FRAGMENT: &[u8] = include_bytes!("shaders/dots.frag.spv");

fn has_meshes(driver: &Driver) -> bool {
    driver.machine.has_feature(Feature::MeshShaders)
}

fn link(target: &wavesmith::Target, modules: &[&[u8]], options: &Options) -> Result<Output, String> {
    let shaders = Vec::from_iter(modules.iter().map(|module| Shader::new(module)));
    Compiler::new().link(target, &shaders, options).map_err(|error| error.to_string())
}

/// `module` after `change` has seen the operands of each instruction with this opcode.
fn edited(module: &[u8], op: Op, change: impl Fn(&mut [u32])) -> Vec<u8> {
    let mut words = Vec::from_iter(module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let mut start = 5;
    while let Some(&first) = words.get(start) {
        let end = start + (first >> 16) as usize;
        if first & 0xffff == op as u32 {
            change(&mut words[start + 1..end]);
        }
        start = end;
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn with_mode(module: &[u8], mode: ExecutionMode, value: u32) -> Vec<u8> {
    edited(module, Op::ExecutionMode, |operands| {
        if operands[1] == mode as u32 {
            operands[2] = value;
        }
    })
}

#[test]
fn only_the_outputs_of_other_invocations_take_lds() {
    for mut driver in drivers().filter(has_meshes) {
        for writes_another in [false, true] {
            let mut options = Options::default();
            (options.specialization, options.verify) = (vec![(0, SpecValue::Bool(writes_another))], true);
            let output = link(&driver.target, &[TASK, MESH, FRAGMENT], &options).unwrap();
            let uses_lds = output.entry_points().iter().any(|entry| entry.statistics.lds_bytes > 0);
            assert_eq!(uses_lds, writes_another, "{}", driver.target);

            let program = driver.device.load(output.elf()).unwrap();
            let address = driver.device.memory.allocate(&[0; 8 * 16]);
            let image = Image::new(Dimension::D2, Format::uniform(4, 32, Number::Float), [8, 1, 1]);
            let mut draw = Draw::new(Topology::Points, 0, [8, 1]);
            (draw.color_targets, draw.mesh_groups) = (vec![Some(Image { address, ..image }.into())], [1; 3]);
            driver.device.draw(&program, &draw).unwrap_or_else(|error| panic!("{}: {error}", driver.target));
            let words = driver.device.memory.read(address, 8 * 16).unwrap().as_chunks().0;
            for (index, pixel) in words.chunks(4).enumerate() {
                let mut expected = [-1.0, -1.0, 100.0 + index as f32, 1.0];
                expected[index % 2] = index as f32;
                assert_eq!(pixel, expected.map(f32::to_le_bytes), "{}, pixel {index}", driver.target);
            }
        }
    }
}

#[test]
fn the_slots_of_primitives_follow_those_of_vertices() {
    for mut driver in representatives().filter(has_meshes) {
        driver.pipeline = driver.compile(MESH).pipeline().unwrap().clone();
        assert_eq!(driver.pipeline.primitive_varyings, [Varying::Location(2)]);
        // The fragment shader cannot tell that a vertex has more than it reads.
        driver.pipeline.varyings.as_mut().unwrap().push(Varying::Location(9));
        let output = driver.compile(FRAGMENT);
        let registers = &output.entry_points()[0].registers;
        let input = registers.iter().find(|it| it.name == "SPI_PS_INPUT_CNTL_2").unwrap();
        assert_eq!(input.value & 0x3f, 3, "{}", driver.target);
    }
}

#[test]
fn earlier_chips_refuse_them() {
    for driver in representatives().filter(|driver| !has_meshes(driver)) {
        for (module, what) in [
            (TASK, "mesh and task shaders"),
            (MESH, "mesh and task shaders"),
            (FRAGMENT, "per-primitive inputs"),
        ] {
            let error = compile(module, &driver.target, Options::default()).unwrap_err().to_string();
            assert!(error.contains(&format!("{} has no {what}", driver.target.name())), "{error}");
        }
    }
}

#[test]
fn limits_and_mismatches_are_named() {
    let per_vertex = edited(FRAGMENT, Op::Decorate, |operands| {
        if operands[1] == Decoration::PerPrimitiveEXT as u32 {
            operands[1] = Decoration::Flat as u32;
        }
    });
    // The built-in `WorkgroupSize` overrides the mode.
    let wide = edited(MESH, Op::SpecConstant, |operands| operands[2] = 257);
    let small_payload = edited(TASK, Op::TypeFloat, |operands| operands[1] = 16);
    let other_vendor =
        |module, model: ExecutionModel| edited(module, Op::EntryPoint, |it| it[0] = model as u32);
    let cases: [(&[&[u8]], &str); 8] = [
        (
            &[&with_mode(MESH, ExecutionMode::OutputVertices, 257)],
            "a mesh shader's vertices is over the limit of 256",
        ),
        (
            &[&with_mode(MESH, ExecutionMode::OutputPrimitivesEXT, 257)],
            "a mesh shader's primitives is over the limit of 256",
        ),
        (&[&wide], "a mesh shader's workgroup is over the limit of 256"),
        (&[MESH, &per_vertex], "location 2 is per primitive in only one of"),
        (&[&small_payload, MESH], "payload has 4 bytes, and the task shader's only 2"),
        (&[include_bytes!("shaders/cover.vert.spv"), MESH], "mesh"),
        (&[&other_vendor(MESH, ExecutionModel::MeshNV)], "MeshNV"),
        (&[&other_vendor(TASK, ExecutionModel::TaskNV)], "TaskNV"),
    ];
    for (modules, message) in cases {
        let error = link(&"gfx1100".parse().unwrap(), modules, &Options::default()).expect_err(message);
        assert!(error.contains(message), "{error}");
    }
}
