//! Binds descriptors as a compute shader's layout asks, and runs one invocation of it.

use wavesmith::vulkan::{DescriptorKind, Pipeline, Shader};
use wavesmith::{Compiler, Input, Options, Output};
use wavesmith_emulator::resource::{Buffer, Dimension, Format, Image};
use wavesmith_emulator::{Device, Error};
use wavesmith_isa::{Feature, Generation, Target};
use wavesmith_test_support::Programs;

pub fn compile(
    module: &[u8],
    target: &wavesmith::Target,
    mut options: Options,
) -> Result<Output, wavesmith::Error> {
    options.verify = true;
    Compiler::new().compile(target, Input::SpirV(module), &options)
}

/// A driver for each processor that has shaders, in each of its wave sizes.
pub fn drivers() -> impl Iterator<Item = Driver> {
    let sizes = |target: wavesmith::Target| target.wave_sizes().collect::<Vec<_>>();
    Programs::Shaders.processors().flat_map(move |name| {
        let target: wavesmith::Target = name.parse().unwrap();
        sizes(target).into_iter().map(move |lanes| Driver {
            target: target.with_wave_size(lanes).unwrap(),
            machine: target.name().parse().unwrap(),
            device: Device::default(),
            pipeline: Pipeline::default(),
        })
    })
}

/// Likewise for one processor of each generation.
pub fn representatives() -> impl Iterator<Item = Driver> {
    drivers().filter(|driver| Target::representatives().any(|it| it.name() == driver.target.name()))
}

pub struct Driver {
    pub target: wavesmith::Target,
    pub machine: Target,
    pub device: Device,
    pub pipeline: Pipeline,
}

impl Driver {
    pub fn generation(&self) -> Generation {
        self.machine.generation()
    }

    /// `image` with memory, whose texels hold `first`, `first + 1` and so on in each channel.
    pub fn counting(&mut self, image: Image, first: i32) -> Image {
        let format: Format = image.format;
        let texels = (first..).take(image.bytes() / format.bytes()).flat_map(|value| {
            let bits = if format.is_integer() { value as u32 } else { (value as f32).to_bits() };
            format.pack([bits; 4]).to_le_bytes().into_iter().take(format.bytes())
        });
        Image { address: self.device.memory.allocate(&texels.collect::<Vec<u8>>()), ..image }
    }

    pub fn encode(&self, mut image: Image) -> Vec<u32> {
        if image.dimension == Dimension::D1Array && self.machine.has_feature(Feature::Promotes1dImages) {
            image.dimension = Dimension::D2Array;
        }
        image.encode(self.generation()).into()
    }

    pub fn compile(&self, module: &[u8]) -> Output {
        let mut options = Options::default();
        options.pipeline = self.pipeline.clone();
        compile(module, &self.target, options).unwrap_or_else(|error| panic!("{}: {error}", self.target))
    }

    pub fn link(&self, modules: &[&[u8]]) -> Output {
        let mut options = Options::default();
        (options.pipeline, options.verify) = (self.pipeline.clone(), true);
        let shaders = Vec::from_iter(modules.iter().map(|module| Shader::new(module)));
        let output = Compiler::new().link(&self.target, &shaders, &options);
        output.unwrap_or_else(|error| panic!("{}: {error}", self.target))
    }

    /// Binding 0 takes the result. Each later one gets its dwords in every element, as far as there is room.
    pub fn run<const N: usize>(
        &mut self,
        module: &[u8],
        bindings: &[Vec<u32>],
    ) -> Result<[[i32; 4]; N], Error> {
        let output = self.compile(module);
        let result = self.device.memory.allocate(&vec![0xcd; 16 * N]);
        let first = Buffer::raw(result, 16 * N as u32).encode(self.generation()).to_vec();
        let mut table = vec![0; 1024];
        for binding in &output.pipeline().unwrap().layout.as_ref().unwrap().sets[0].bindings {
            let dwords = binding.binding.checked_sub(1).map_or(&first, |index| &bindings[index as usize]);
            let bytes = dwords.iter().flat_map(|dword| dword.to_le_bytes());
            let is_inline = binding.kind == DescriptorKind::InlineUniformBlock;
            let room = if is_inline { table.len() } else { binding.element_bytes() as usize };
            let elements = table[binding.offset as usize..].chunks_mut(room);
            for element in elements.take(binding.count.unwrap() as usize) {
                element.iter_mut().zip(bytes.clone()).for_each(|(place, byte)| *place = byte);
            }
        }
        let table = self.device.memory.allocate_table(&table) as u32;
        let program = self.device.load(output.elf())?;
        self.device.dispatch_pipeline(&program, [1; 3], &[table])?;
        let words = self.device.memory.read(result, 16 * N)?.as_chunks().0;
        Ok(std::array::from_fn(|row| std::array::from_fn(|at| i32::from_le_bytes(words[4 * row + at]))))
    }

    #[track_caller]
    pub fn expect<const N: usize>(&mut self, module: &[u8], bindings: &[Vec<u32>], expected: [[i32; 4]; N]) {
        match self.run(module, bindings) {
            Ok(result) => assert_eq!(result, expected, "{}", self.target),
            Err(error) => panic!("{}: {error}", self.target),
        }
    }
}
