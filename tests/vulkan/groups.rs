//! The errata of gfx6 and gfx7 that limit groups of patches and workgroups.

use wavesmith::vulkan::{GraphicsStage, Shader};
use wavesmith::{Compiler, Options};
use wavesmith_emulator::Device;
use wavesmith_test_support::assemble;

use crate::driver::compile;

const VERTEX: &[u8] = include_bytes!("shaders/chain.vert.spv");
const CONTROL: &[u8] = include_bytes!("shaders/chain.tesc.spv");
const EVALUATION: &[u8] = include_bytes!("shaders/chain.tese.spv");
const GEOMETRY: &[u8] = include_bytes!("shaders/chain.geom.spv");
const FRAGMENT: &[u8] = include_bytes!("shaders/chain.frag.spv");

/// In a group, if each has three control points.
fn patches(target: &str, modules: &[&[u8]]) -> u32 {
    let mut options = Options::default();
    options.pipeline.tessellation.control_points = Some(3);
    (options.pipeline.apart.stages, options.pipeline.apart.locations) =
        (vec![GraphicsStage::Geometry], Some(8));
    let shaders = Vec::from_iter(modules.iter().map(|module| Shader::new(module)));
    let output = Compiler::new().link(&target.parse().unwrap(), &shaders, &options).unwrap();
    let mut registers = output.entry_points().iter().flat_map(|entry| &entry.registers);
    registers.find(|it| it.name == "VGT_LS_HS_CONFIG").unwrap().value & 0xff
}

#[test]
fn a_group_of_patches_is_one_wave_on_gfx6() {
    let chain = [VERTEX, CONTROL, EVALUATION, GEOMETRY, FRAGMENT];
    assert_eq!(["gfx600", "gfx602", "gfx700"].map(|target| patches(target, &chain)), [21, 21, 64]);
}

#[test]
fn a_patch_whose_id_may_be_read_has_its_own_group_with_one_shader_engine() {
    // The geometry shader is compiled apart.
    let first = [VERTEX, CONTROL, EVALUATION];
    assert_eq!(["gfx600", "gfx601", "gfx602"].map(|target| patches(target, &first)), [21, 1, 1]);
}

fn compute_shader(invocations: u32) -> Vec<u8> {
    let text = format!(
        r#"
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize {invocations} 1 1
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#
    );
    assemble(&text).unwrap()
}

#[test]
fn large_workgroups_need_the_drivers_promise() {
    for (name, is_at_risk) in [("gfx600", true), ("gfx700", false), ("gfx704", true), ("gfx705", true)] {
        for (invocations, is_exclusive) in [(256, false), (257, false), (1024, true)] {
            let mut options = Options::default();
            options.pipeline.exclusive_compute = is_exclusive;
            let output = compile(&compute_shader(invocations), &name.parse().unwrap(), options);
            if is_at_risk && invocations == 257 {
                assert!(output.unwrap_err().to_string().contains("exclusive_compute"), "{name}");
                continue;
            }
            // On the last two, the emulator also wants LDS for the group's barrier.
            let mut device = Device::default();
            let program = device.load(output.unwrap().elf()).unwrap();
            let waves = device.dispatch_pipeline(&program, [1; 3], &[]).map(|it| it.waves);
            assert_eq!(waves, Ok(invocations.div_ceil(64).into()), "{name}");
        }
    }
}
