//! One run of a kernel: its grid, its arguments and the results that it must leave.

use anyhow::{Context, Result, bail, ensure};
use wavesmith_elf::hsa::ValueKind;
use wavesmith_elf::pal;
use wavesmith_emulator::{Argument, Device, Dispatch, Options, Statistics, resource};
use wavesmith_stage::description::Layout;

use crate::{Scalar, Tolerance, Values, bind};

/// What a buffer holds where a test gives it no contents. A missing store cannot pass for a zero.
const FILLER: u8 = 0xcd;

/// One run of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    /// In work-items.
    pub grid: [u32; 3],
    pub group: [u32; 3],
    pub offset: [u64; 3],
    pub dimensions: u32,
    pub dynamic_lds_bytes: u32,
    pub args: Vec<Arg>,
}

/// One explicit argument.
#[derive(Clone, Debug)]
pub enum Arg {
    Value(Values),
    Buffer(Buffer),
    /// So many bytes of LDS if the kernel takes a local pointer here, and otherwise a null pointer.
    Unbacked(u32),
}

/// Global memory that the kernel gets a pointer to.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub before: Option<Values>,
    pub after: Option<(Values, Tolerance)>,
}

impl Buffer {
    /// The contents at the start of the run.
    pub fn initial_bytes(&self) -> Vec<u8> {
        let mut bytes = self.before.as_ref().map(Values::to_bytes).unwrap_or_default();
        bytes.resize(self.after.as_ref().map_or(0, |(values, _)| values.size()).max(bytes.len()), FILLER);
        bytes
    }
}

impl Launch {
    /// The buffers with their argument numbers.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.args.iter().enumerate().filter_map(|(index, arg)| match arg {
            Arg::Buffer(buffer) => Some((index, buffer)),
            _ => None,
        })
    }

    /// Runs the kernel of `object` on a new emulated device. Gives the final contents of [`Self::buffers`].
    pub fn emulate(&self, object: &[u8], options: Options) -> Result<(Vec<Vec<u8>>, Statistics)> {
        self.emulate_padded(object, options, 0)
    }

    /// Likewise, with `padding` zero bytes after each buffer.
    pub fn emulate_padded(
        &self,
        object: &[u8],
        options: Options,
        padding: usize,
    ) -> Result<(Vec<Vec<u8>>, Statistics)> {
        let mut device = Device::new(options);
        let program = device.load(object)?;
        let kernel = program.kernels().iter().find(|kernel| kernel.metadata.name == self.kernel);
        let kind = |index: usize| Some(kernel?.metadata.args.get(index)?.value_kind);
        let mut buffers = Vec::new();
        let arguments = self.args.iter().enumerate().map(|(index, arg)| match arg {
            Arg::Value(values) => Argument::Value(values.to_bytes()),
            Arg::Unbacked(size) if kind(index) == Some(ValueKind::DynamicSharedPointer) => {
                Argument::Local(*size)
            }
            Arg::Unbacked(_) => Argument::Buffer(0),
            Arg::Buffer(buffer) => {
                let bytes = buffer.initial_bytes();
                let address = device.memory.allocate(&[&bytes[..], &vec![0; padding]].concat());
                buffers.push((address, bytes.len()));
                Argument::Buffer(address)
            }
        });
        let dispatch = Dispatch {
            dimensions: self.dimensions,
            global_offset: self.offset,
            dynamic_lds_bytes: self.dynamic_lds_bytes,
            ..Dispatch::new(&self.kernel, self.grid, self.group, arguments.collect())
        };
        let statistics = device.dispatch(&program, &dispatch)?;
        let results =
            buffers.into_iter().map(|(address, size)| Ok(device.memory.read(address, size)?.to_vec()));
        Ok((results.collect::<Result<_>>()?, statistics))
    }

    /// Runs a compute pipeline with this layout. The buffers are its descriptors, in the layout's order, and the
    /// values are its push constants. Gives the final contents of [`Self::buffers`].
    pub fn emulate_pipeline(&self, object: &[u8], layout: &Layout, options: Options) -> Result<Vec<Vec<u8>>> {
        let mut device = Device::new(options);
        let program = device.load(object)?;
        let stage = program.pipeline().and_then(|pipeline| pipeline.stage(pal::Stage::Cs));
        let size = stage.and_then(|stage| stage.threadgroup_dimensions).context("it is no compute shader")?;
        ensure!(self.group == size, "the shader's workgroup is {size:?}");
        ensure!((0..3).all(|axis| self.grid[axis].is_multiple_of(size[axis])), "a workgroup is partial");
        let (mut buffers, mut push_constants) = (Vec::new(), Vec::new());
        for arg in &self.args {
            match arg {
                Arg::Value(values) => push_constants.extend(values.to_bytes()),
                Arg::Buffer(buffer) => {
                    let bytes = buffer.initial_bytes();
                    buffers.push((device.memory.allocate(&bytes), bytes.len()));
                }
                Arg::Unbacked(_) => bail!("a shader takes only buffers and values"),
            }
        }
        let mut unbound = buffers.iter();
        let user_data = bind(&mut device, layout, &push_constants, |_, _| {
            let &(address, size) = unbound.next().context("the shader has more descriptors than buffers")?;
            Ok(resource::Buffer::raw(address, size as u32).encode(program.target().generation()).into())
        })?;
        ensure!(unbound.next().is_none(), "the shader has fewer descriptors than buffers");
        device.dispatch_pipeline(&program, [0, 1, 2].map(|axis| self.grid[axis] / size[axis]), &user_data)?;
        buffers.into_iter().map(|(address, size)| Ok(device.memory.read(address, size)?.to_vec())).collect()
    }

    /// Fails unless `results`, the contents of [`Self::buffers`] after a run, are the expected ones.
    pub fn check(&self, results: &[Vec<u8>]) -> Result<()> {
        for ((index, buffer), bytes) in self.buffers().zip(results) {
            if let Some((expected, tolerance)) = &buffer.after {
                expected
                    .check(&bytes[..expected.size()], *tolerance)
                    .with_context(|| format!("argument {index}"))?;
            }
        }
        Ok(())
    }

    /// Fails unless `results` are those of another run, within the tolerance of each output buffer.
    pub fn check_against(&self, reference: &[Vec<u8>], results: &[Vec<u8>]) -> Result<()> {
        for ((index, buffer), (reference, bytes)) in self.buffers().zip(reference.iter().zip(results)) {
            let (scalar, tolerance) = match &buffer.after {
                Some((values, tolerance)) => (values.scalar, *tolerance),
                None => (Scalar::Unsigned(1), Tolerance::Exact),
            };
            Values::from_bytes(scalar, reference)
                .check(bytes, tolerance)
                .with_context(|| format!("argument {index}"))?;
        }
        Ok(())
    }
}
