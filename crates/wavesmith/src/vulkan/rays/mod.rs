//! Ray-tracing pipelines, as a driver sees them.

mod compile;
pub(super) mod join;

use wavesmith_elf::{Container, Resources};
use wavesmith_isa as isa;

use super::RayGroup;
use crate::{Error, ErrorKind, Output, Stage, package};

/// What a driver needs to fill the binding table of a ray-tracing pipeline, and to launch it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RayPipeline {
    /// In the order in which they were given.
    pub shaders: Vec<RayShader>,
    /// Those of the description, or the default ones.
    pub groups: Vec<RayGroup>,
    /// The stack that the entry point's scratch memory has room for. At first it is Vulkan's default size.
    pub stack_bytes: u32,
    /// All its shaders are called by address, and allow for any others.
    is_joinable: bool,
    /// The lanes of a wave, and so of a workgroup.
    lanes: u32,
    /// What the entry point needs without the shaders that it calls.
    launch: Resources,
}

/// One shader of a ray-tracing pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RayShader {
    /// Its stage.
    pub stage: Stage,
    /// Where its code is.
    pub code: RayCode,
    /// What `vkGetRayTracingShaderGroupStackSizeKHR` answers. The frame of an inlined shader is its caller's.
    pub stack_bytes: u32,
    /// It traces rays.
    pub traces: bool,
}

/// Where the code of a [`RayShader`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RayCode {
    /// In its callers, which know it by this number.
    Inlined(u32),
    /// In a function of its own.
    Called {
        /// Its index in [`Output::functions`].
        function: usize,
        /// Where it starts in the raw image, and in the ELF's `.text`.
        offset: u64,
    },
}

impl RayShader {
    /// What stands for it in a handle, if the raw image or the ELF's `.text` is at `code_address`.
    pub fn word(&self, code_address: u64) -> u64 {
        match self.code {
            RayCode::Inlined(number) => number.into(),
            RayCode::Called { offset, .. } => code_address.wrapping_add(offset),
        }
    }
}

impl RayPipeline {
    /// `shaderGroupHandleSize`.
    pub const HANDLE_BYTES: usize = 32;

    /// The handle of a group, if the raw image or the ELF's `.text` is at `code_address`. `None` past the last group.
    pub fn handle(&self, group: usize, code_address: u64) -> Option<[u8; Self::HANDLE_BYTES]> {
        let mut handle = [0; Self::HANDLE_BYTES];
        for (bytes, shader) in handle.chunks_exact_mut(8).zip(self.groups.get(group)?.shaders()) {
            if let Some(shader) = shader {
                bytes.copy_from_slice(&self.shaders.get(shader as usize)?.word(code_address).to_le_bytes());
            }
        }
        Some(handle)
    }

    /// The workgroups to dispatch for a launch of this width, height and depth.
    pub fn workgroups(&self, size: [u32; 3]) -> [u32; 3] {
        wavesmith_stage::ray_workgroups(size, self.lanes)
    }

    /// The scratch memory that each lane needs for a stack of this size, as `vkCmdSetRayTracingPipelineStackSizeKHR`
    /// gives it.
    pub fn scratch_bytes(&self, stack_bytes: u32) -> u32 {
        self.launch.scratch_bytes.saturating_add(stack_bytes)
    }

    fn checked_scratch(&self, stack_bytes: u32, machine: isa::Target) -> Result<u32, Error> {
        let (bytes, limit) = (self.scratch_bytes(stack_bytes), machine.max_scratch_per_lane());
        if bytes <= limit {
            return Ok(bytes);
        }
        let message =
            format!("the stack needs {bytes} bytes for each lane, and {} has {limit}", machine.name());
        Err(Error::new(ErrorKind::Limit, message).with_help("a lower `rays.max_recursion_depth` needs less"))
    }

    /// Fills in where the functions of `output` start.
    fn find_functions(&mut self, output: &Output) {
        let mut offsets = None;
        for shader in &mut self.shaders {
            if let RayCode::Called { function, offset } = &mut shader.code {
                let all = offsets.get_or_insert_with(|| output.program.function_offsets());
                *offset = all[output.entry_points().len() + *function];
            }
        }
    }

    /// Vulkan's default size of the stack for a pipeline of these shaders. The depth is 31 unless it is given.
    pub fn default_stack_bytes<'a>(
        shaders: impl Iterator<Item = &'a RayShader> + Clone,
        max_recursion_depth: Option<u32>,
    ) -> u32 {
        let most = |stage| {
            let frames = shaders.clone().filter(|it| it.stage == stage).map(|it| it.stack_bytes);
            u64::from(frames.max().unwrap_or(0))
        };
        let recurs = shaders.clone().any(|it| it.traces && it.stage != Stage::RayGeneration);
        let depth = if recurs { max_recursion_depth.unwrap_or(super::Rays::MAX_RECURSION_DEPTH) } else { 1 };
        let level = most(Stage::ClosestHit).max(most(Stage::Miss));
        let last = level.max(most(Stage::Intersection) + most(Stage::AnyHit));
        let between = u64::from(depth.saturating_sub(1)).saturating_mul(level);
        let total = between.saturating_add(most(Stage::RayGeneration) + last + 2 * most(Stage::Callable));
        u32::try_from(total).unwrap_or(u32::MAX)
    }
}

impl Output {
    /// For a ray-tracing pipeline, or a library of its shaders.
    pub fn rays(&self) -> Option<&RayPipeline> {
        self.rays.as_deref()
    }

    /// Makes the scratch memory in a ray-tracing pipeline's metadata and statistics that for a stack of this size.
    pub fn set_ray_stack_size(&mut self, stack_bytes: u32) -> Result<(), Error> {
        let is_launched = !self.entry_points().is_empty();
        let Some(rays) = &mut self.rays else {
            return Err(Error::new(ErrorKind::Options, "only a ray-tracing pipeline has a stack size"));
        };
        if let (true, Container::Pal(metadata)) = (is_launched, &mut self.program.container) {
            let bytes = rays.checked_scratch(stack_bytes, self.program.target)?;
            self.program.functions[0].resources.scratch_bytes = bytes;
            self.compiled[0].statistics.scratch_bytes = bytes;
            let settings = &mut metadata.hardware_stages[0].1;
            (settings.scratch_memory_size, settings.scratch_en) = (bytes, settings.scratch_en || bytes > 0);
        }
        rays.stack_bytes = stack_bytes;
        package::list_registers(&self.program, &mut self.compiled);
        self.elf = self.program.to_elf()?;
        Ok(())
    }
}
