//! The emulated device of a run. It lays out memory, and the interpreter uses the same addresses.

use anyhow::{Context, Result};
use wavesmith::Output;
use wavesmith::vulkan::Layout;
use wavesmith_emulator::resource::{Buffer, Compare, Dimension, Filter, Format, Image, Number, Sampler};
use wavesmith_emulator::{
    Approximation, Argument, Device, Dispatch, Options, PixelInput, Primitive, Program, Sgpr,
    UndefinedValues, Vgprs, WaveLaunch, WaveResult,
};
use wavesmith_interp::Resources;
use wavesmith_ir::op::Dim;
use wavesmith_test_support::{bind, fragment_sgprs};

use crate::data::Data;
use crate::layout::{
    COUNTER_BYTES, DESCRIPTOR_SPACING, IMAGE_DEPTH, IMAGE_LEVELS, IMAGE_SIDE, INPUT_BYTES, INPUT_STRIDE,
    Pointer, RECORD_BYTES, SAMPLED_DIMS,
};
use crate::{Case, Setup};

/// A device whose memory is ready for a launch.
pub struct World {
    pub device: Device,
    pub data: Data,
    /// The address and the first contents of every buffer.
    pub buffers: Vec<(u64, Vec<u8>)>,
    pub resources: Resources,
    /// In the order of `layout::POINTERS`.
    pub pointers: [u64; 4],
    /// The block of arguments, for a shader.
    pub arguments: u64,
}

impl World {
    pub fn new(setup: &Setup) -> World {
        let options = Options {
            approximation: [Approximation::Nearest, Approximation::Low, Approximation::High]
                [setup.data as usize % 3],
            wave_order: setup.wave_order(),
            step_limit: 2_000_000,
            // Programs store unspecified results on purpose.
            undefined: UndefinedValues::AllowStores,
            ..Options::default()
        };
        let (device, data) = (Device::new(options), Data::new(setup));
        let mut world = World {
            device,
            data,
            buffers: Vec::new(),
            resources: Resources::default(),
            pointers: [0; 4],
            arguments: 0,
        };
        let Data { records, input, counters, texels, .. } = &mut world.data;
        let contents = [records, input, counters, texels].map(std::mem::take);
        let [records, input, counters, texels] = contents.map(|bytes| world.allocate(bytes));
        let table = world.descriptors(setup, [records, input, counters, texels]);
        world.pointers = [records, input, world.allocate(table), counters];
        let block =
            world.pointers.iter().flat_map(|pointer| pointer.to_le_bytes()).chain(world.data.words.clone());
        world.arguments = world.allocate(block.collect());
        world
    }

    fn allocate(&mut self, bytes: Vec<u8>) -> u64 {
        let address = self.device.memory.allocate(&bytes);
        self.buffers.push((address, bytes));
        address
    }

    /// The table, in the order of `layout::Descriptor`.
    fn descriptors(&mut self, setup: &Setup, [records, input, counters, texels]: [u64; 4]) -> Vec<u8> {
        let (half, items) = (INPUT_BYTES / 2, setup.items());
        let halves = [input, input + u64::from(half)];
        let mut entries = Vec::new();
        entries.extend(halves.map(|address| self.buffer(setup, address, 0, half)));
        entries.extend(halves.map(|address| self.buffer(setup, address, INPUT_STRIDE, half / INPUT_STRIDE)));
        entries.push(self.buffer(setup, records, 0, items * RECORD_BYTES));
        entries.push(self.buffer(setup, records, RECORD_BYTES, items));
        for channels in [4, 1] {
            let format = Format::uniform(channels, 32, Number::Uint);
            let size = [RECORD_BYTES / format.bytes() as u32, items, 1];
            entries.push(
                self.image(setup, Image { address: records, ..Image::new(Dimension::D2, format, size) }),
            );
        }
        let sampler = Sampler { compare: Compare::LessOrEqual, ..Sampler::new(Filter::Nearest) };
        entries.push(sampler.encode(setup.target.generation()).into());
        for dim in SAMPLED_DIMS {
            let (dimension, height, depth) = match dim {
                Dim::D1 => (Dimension::D1, 1, 1),
                Dim::D1Array => (Dimension::D1Array, 1, IMAGE_DEPTH),
                Dim::D2Array => (Dimension::D2Array, IMAGE_SIDE, IMAGE_DEPTH),
                Dim::D3 => (Dimension::D3, IMAGE_SIDE, IMAGE_DEPTH),
                _ => (Dimension::D2, IMAGE_SIDE, 1),
            };
            let image =
                Image::new(dimension, Format::uniform(4, 32, Number::Float), [IMAGE_SIDE, height, depth]);
            entries.extend(
                [texels, texels + 256]
                    .map(|address| self.image(setup, Image { address, levels: IMAGE_LEVELS, ..image })),
            );
        }
        entries.push(self.buffer(setup, input, 0, INPUT_BYTES));
        entries.push(self.buffer(setup, counters, 0, COUNTER_BYTES));
        entries.iter_mut().for_each(|entry| entry.resize(DESCRIPTOR_SPACING as usize / 4, 0));
        entries.into_iter().flatten().flat_map(u32::to_le_bytes).collect()
    }

    fn buffer(&mut self, setup: &Setup, address: u64, stride: u32, records: u32) -> Vec<u32> {
        let generation = setup.target.generation();
        let buffer = if stride == 0 {
            Buffer::raw(address, records)
        } else {
            Buffer::structured(generation, address, stride, records)
        };
        let words =
            Buffer { format: Some(Format::uniform(4, 32, Number::Uint)), ..buffer }.encode(generation);
        self.resources.buffers.insert(words, wavesmith_interp::Buffer { address, stride, records });
        words.into()
    }

    fn image(&mut self, setup: &Setup, image: Image) -> Vec<u32> {
        let words = image.encode(setup.target.generation());
        let levels = (0..image.levels)
            .map(|level| (image.address + image.level_offset(level), image.slice_bytes(level)))
            .collect();
        let channels = image.format.channels() as u32;
        self.resources.images.insert(words, wavesmith_interp::Image { size: image.size, channels, levels });
        words.into()
    }

    /// Runs the compiled case. A pixel shader gives what its wave left.
    pub fn run(&mut self, case: &Case, output: &Output) -> Result<Option<WaveResult>> {
        let (program, setup) = (self.device.load(output.elf())?, &case.setup);
        let symbol = &output.entry_points()[0].symbol;
        let layout = output.pipeline().and_then(|pipeline| pipeline.layout.as_ref());
        let (sgprs, attributes) = match (layout, case.is_pixel()) {
            (None, false) if case.stands_for_shader() => {
                let user_data = [0, self.arguments as u32, (self.arguments >> 32) as u32];
                self.device.dispatch_pipeline(&program, [setup.groups, 1, 1], &user_data)?;
                return Ok(None);
            }
            (None, false) => {
                let words = Argument::Value(self.data.words.clone());
                let arguments = self.pointers.map(Argument::Buffer).into_iter().chain([words]).collect();
                self.device
                    .dispatch(&program, &Dispatch::new(symbol, setup.grid(), setup.group, arguments))?;
                return Ok(None);
            }
            (Some(layout), false) => {
                let user_data = self.bind(layout)?;
                self.device.dispatch_pipeline(&program, [setup.groups, 1, 1], &user_data)?;
                return Ok(None);
            }
            (None, true) => {
                let [low, high] = [self.arguments as u32, (self.arguments >> 32) as u32].map(Sgpr::Value);
                let sgprs = vec![Sgpr::GlobalTable, Sgpr::Value(0), low, high, Sgpr::PrimitiveMask];
                (sgprs, self.data.attributes.clone())
            }
            (Some(layout), true) => {
                let user_data = self.bind(layout)?;
                let attributes = slots(&program)?.map(|slot| self.data.attributes[slot]).collect();
                (fragment_sgprs(&mut self.device, layout, &user_data)?, attributes)
            }
        };
        let mut inputs = vec![[0; 64]; PixelInput::PerspectiveCenter.vgprs().start];
        inputs.extend(self.data.barycentrics);
        let launch = WaveLaunch {
            exec: setup.coverage,
            sgprs,
            vgprs: Vgprs::PixelInputs(inputs),
            primitives: vec![Primitive { first_quad: 0, attributes }],
            ..WaveLaunch::new(symbol, setup.target.wave_size())
        };
        Ok(Some(self.device.run_wave(&program, &launch)?))
    }

    /// A binding's number is its entry in the descriptor table, and the arguments are the push constants.
    fn bind(&mut self, layout: &Layout) -> Result<Vec<u32>> {
        let contents = |address| {
            let buffer = self.buffers.iter().find(|buffer| buffer.0 == address);
            buffer.map(|buffer| &buffer.1).context("there is no such buffer")
        };
        let table = contents(self.pointers[Pointer::Descriptors as usize])?;
        bind(&mut self.device, layout, contents(self.arguments)?, |binding, element| {
            let entry = &table[((binding.binding + element) * DESCRIPTOR_SPACING) as usize..];
            let (dwords, _) = entry[..binding.kind.bytes() as usize].as_chunks();
            Ok(dwords.iter().map(|&dword| u32::from_le_bytes(dword)).collect())
        })
    }
}

/// The slot that each attribute of a fragment shader comes from.
fn slots(program: &Program) -> Result<impl Iterator<Item = usize>> {
    let registers = program.pipeline().and_then(|pipeline| pipeline.graphics_registers.as_ref());
    let controls = &registers.context("the object has no graphics registers")?.spi_ps_input_cntl;
    Ok(controls.iter().map(|control| control.offset.into()))
}
