use std::path::Path;

use wavesmith_elf::{Container, Program, RawProgram};
use wavesmith_ir::SourceLoc;

use crate::{Abi, Diagnostic, Error, Statistics, Target};

/// The result of a compile.
#[derive(Clone, Debug)]
pub struct Output {
    pub(crate) elf: Vec<u8>,
    pub(crate) program: Program,
    /// The entry points, and then the functions.
    pub(crate) compiled: Vec<EntryPoint>,
    /// For each of those, where each instruction came from.
    pub(crate) origins: Vec<Vec<SourceLoc>>,
    pub(crate) warnings: Vec<Diagnostic>,
    #[cfg(feature = "spirv")]
    pub(crate) pipeline: Option<crate::vulkan::Pipeline>,
    #[cfg(feature = "spirv")]
    pub(crate) rays: Option<Box<crate::vulkan::RayPipeline>>,
}

impl Output {
    /// The code object.
    pub fn elf(&self) -> &[u8] {
        &self.elf
    }

    /// The code object, without a copy.
    pub fn into_elf(self) -> Vec<u8> {
        self.elf
    }

    /// The same code as one flat image, for a driver that programs the registers itself.
    pub fn raw(&self) -> Result<Raw, Error> {
        let RawProgram { image, align, pointers, mut entry_offsets } = self.program.to_raw()?;
        let function_offsets = entry_offsets.split_off(self.entry_points().len());
        Ok(Raw { image, align, entry_offsets, function_offsets, pointer_offsets: pointers })
    }

    /// The same object as text that LLVM's assembler reads. It shows the source that the input embeds.
    pub fn assembly(&self) -> Result<String, Error> {
        Ok(self.program.to_assembly()?)
    }

    /// Likewise, and shows also the source files that `read` gives. Their paths are the input's to choose.
    pub fn assembly_with_source(
        &self,
        mut read: impl FnMut(&Path) -> Option<Vec<u8>>,
    ) -> Result<String, Error> {
        Ok(self.program.to_assembly_with(&mut read)?)
    }

    /// The target, with the wave size and the ABI that were used. Some stages of a pipeline may have another size.
    pub fn target(&self) -> Target {
        Target::from(self.program.target).with_abi(self.abi())
    }

    /// The ABI that was used.
    pub fn abi(&self) -> Abi {
        match self.program.container {
            Container::Hsa => Abi::Hsa,
            Container::Pal(_) => Abi::Pal,
        }
    }

    /// What was compiled, in the order of the input.
    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.compiled[..self.compiled.partition_point(|entry| entry.stage != Stage::Function)]
    }

    /// The functions that have code of their own, because they are called, exported or have their address taken.
    /// Their statistics leave out their callees.
    pub fn functions(&self) -> &[EntryPoint] {
        &self.compiled[self.entry_points().len()..]
    }

    /// What the user should know although the compile succeeded, such as that a shader spills.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

/// Code followed by its data, with every PC-relative reference resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Raw {
    /// What to copy to the GPU.
    pub image: Vec<u8>,
    /// Its address there must be a multiple of this.
    pub align: u64,
    /// Where each of [`Output::entry_points`] starts in the image.
    pub entry_offsets: Vec<u64>,
    /// Likewise for [`Output::functions`].
    pub function_offsets: Vec<u64>,
    /// The 64-bit words of the image to which its address must be added.
    pub pointer_offsets: Vec<u64>,
}

/// One compiled kernel, shader or function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name in the input.
    pub name: String,
    /// Its symbol in the object.
    pub symbol: String,
    /// What kind of program it is.
    pub stage: Stage,
    /// From SPIR-V: the one or two shaders that it runs, each with its index among those that were linked. `stage` is
    /// that of the last. A geometry shader's copy shader has the same as the program before it. The entry point of a
    /// ray-tracing pipeline has its ray generation shaders, and each of its functions has one shader.
    pub shaders: Vec<(usize, Stage)>,
    /// Where a shader runs, by PAL's name: `ls`, `hs`, `es`, `gs`, `vs`, `ps` or `cs`. NGG runs in `gs`.
    pub hardware_stage: Option<&'static str>,
    /// The registers that a driver must program to start it. A function in an unlinked object has none.
    pub registers: Vec<Register>,
    /// What it costs.
    pub statistics: Statistics,
}

/// The kind of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// An OpenCL or HIP kernel.
    Kernel,
    /// A compute shader.
    Compute,
    /// A vertex shader.
    Vertex,
    /// A fragment, or pixel, shader.
    Fragment,
    /// One of [`Output::functions`], which nothing launches.
    Function,
    /// A tessellation control, or hull, shader.
    TessellationControl,
    /// A tessellation evaluation, or domain, shader.
    TessellationEvaluation,
    /// A geometry shader.
    Geometry,
    /// A task, or amplification, shader.
    Task,
    /// A mesh shader.
    Mesh,
    /// A ray generation shader. As an entry point: the compute shader that starts a ray-tracing pipeline.
    RayGeneration,
    /// An intersection shader.
    Intersection,
    /// An any-hit shader.
    AnyHit,
    /// A closest-hit shader.
    ClosestHit,
    /// A miss shader.
    Miss,
    /// A callable shader.
    Callable,
}

impl Stage {
    /// The stages of Vulkan shaders: compute, and then the others in the order of a pipeline.
    pub const SHADERS: [Stage; 8] = [
        Stage::Compute,
        Stage::Vertex,
        Stage::TessellationControl,
        Stage::TessellationEvaluation,
        Stage::Geometry,
        Stage::Task,
        Stage::Mesh,
        Stage::Fragment,
    ];

    /// The stages of a ray-tracing pipeline.
    pub const RAYS: [Stage; 6] = [
        Stage::RayGeneration,
        Stage::Intersection,
        Stage::AnyHit,
        Stage::ClosestHit,
        Stage::Miss,
        Stage::Callable,
    ];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Stage::Kernel => "kernel",
            Stage::Compute => "compute",
            Stage::Vertex => "vertex",
            Stage::Fragment => "fragment",
            Stage::Function => "function",
            Stage::TessellationControl => "tessellation_control",
            Stage::TessellationEvaluation => "tessellation_evaluation",
            Stage::Geometry => "geometry",
            Stage::Task => "task",
            Stage::Mesh => "mesh",
            Stage::RayGeneration => "ray_generation",
            Stage::Intersection => "intersection",
            Stage::AnyHit => "any_hit",
            Stage::ClosestHit => "closest_hit",
            Stage::Miss => "miss",
            Stage::Callable => "callable",
        }
    }
}

/// From the name of one of [`Stage::SHADERS`] or [`Stage::RAYS`].
impl std::str::FromStr for Stage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Stage, Error> {
        let stages = || Stage::SHADERS.into_iter().chain(Stage::RAYS);
        stages().find(|stage| stage.name() == name).ok_or_else(|| {
            let names = Vec::from_iter(stages().map(Stage::name)).join(", ");
            Error::new(
                crate::ErrorKind::Options,
                format!("`{}` is no stage; these are: {names}", name.escape_debug()),
            )
        })
    }
}

/// The value of one hardware register.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Register {
    /// AMD's name for it, such as `COMPUTE_PGM_RSRC1`. Its address differs between generations.
    /// `REGISTER.FIELD` is one field of a register whose other fields are the driver's.
    pub name: String,
    /// What to write to it.
    pub value: u32,
}
