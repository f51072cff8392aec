//! What a Vulkan driver does with a compute shader: it compiles scale.comp for a descriptor layout of its own,
//! fills that layout, and dispatches. The emulator stands in for the GPU.
//!
//!     cargo run --example driver

use anyhow::Result;
use wavesmith::vulkan::{Binding, DescriptorKind, Layout, PushConstants, SetLayout, SpecValue, UserSgpr};
use wavesmith::{Compiler, Input, Options, Output};
use wavesmith_emulator::Device;
use wavesmith_emulator::resource::Buffer;

/// Where this driver keeps things in user data.
const FACTOR_ENTRY: u32 = 0;
const SET_ENTRY: u32 = 1;
const RESULT_ENTRY: u32 = 2;
/// Where binding 0 is in the set.
const SOURCE_OFFSET: u32 = 64;

fn compile(processor: &str) -> Result<Output> {
    // The result is a dynamic buffer, so its descriptor is in user data and not in the set.
    let mut result = Binding::new(3, DescriptorKind::StorageBuffer, 0);
    result.dynamic_entry = Some(RESULT_ENTRY);
    let source = Binding::new(0, DescriptorKind::StorageBuffer, SOURCE_OFFSET);

    let mut layout = Layout::default();
    layout.sets.push(SetLayout::new(0, SET_ENTRY, vec![source, result]));
    layout.push_constants = Some(PushConstants::new(FACTOR_ENTRY, 4));
    let entries = (0..RESULT_ENTRY + 4).map(UserSgpr::Entry);
    layout.user_sgprs.compute = Some([UserSgpr::GlobalTable].into_iter().chain(entries).collect());

    let mut options = Options::default();
    options.pipeline.layout = Some(layout);
    options.specialization.push((7, SpecValue::Float(0.5)));
    Ok(Compiler::new().compile(
        &processor.parse()?,
        Input::SpirV(include_bytes!("scale.comp.spv")),
        &options,
    )?)
}

fn dispatch(output: &Output, factor: f32, numbers: &[f32]) -> Result<Vec<f32>> {
    let mut device = Device::default();
    let program = device.load(output.elf())?;
    let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    let [source, result] = [(); 2].map(|()| device.memory.allocate(&bytes));
    let descriptor = |address| Buffer::raw(address, bytes.len() as u32).encode(program.target().generation());

    let mut set = vec![0; SOURCE_OFFSET as usize];
    set.extend(descriptor(source).into_iter().flat_map(u32::to_le_bytes));
    let mut user_data = [0; RESULT_ENTRY as usize + 4];
    user_data[FACTOR_ENTRY as usize] = factor.to_bits();
    user_data[SET_ENTRY as usize] = device.memory.allocate_table(&set) as u32;
    user_data[RESULT_ENTRY as usize..].copy_from_slice(&descriptor(result));

    device.dispatch_pipeline(&program, [numbers.len().div_ceil(4) as u32, 1, 1], &user_data)?;
    Ok(device
        .memory
        .read(result, bytes.len())?
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_le_bytes(bytes))
        .collect())
}

fn main() -> Result<()> {
    let output = compile("gfx1100")?;
    for register in &output.entry_points()[0].registers {
        println!("{} = {:#x}", register.name, register.value);
    }
    println!("{:?}", dispatch(&output, 10.0, &[1.0, 2.0, 3.0, 4.0])?);
    Ok(())
}

#[test]
fn the_shader_finds_its_resources_where_the_driver_put_them() -> Result<()> {
    for processor in ["gfx803", "gfx1030", "gfx1201:wave64"] {
        let results = dispatch(&compile(processor)?, 10.0, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        assert_eq!(results, [10.5, 20.5, 30.5, 40.5, 50.5, 60.5]);
    }
    Ok(())
}
