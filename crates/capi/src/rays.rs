//! Ray-tracing pipelines: handles and stack sizes.

use wavesmith::vulkan::RayPipeline;

use crate::WavesmithResult;
use crate::vulkan::STAGE_BITS;

/// A ray-tracing pipeline, or a library of its shaders.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WavesmithRayPipeline {
    /// It is 0 for any other result.
    pub shader_count: usize,
    pub group_count: usize,
    /// Vulkan's default size of the stack, which the entry point's scratch memory has room for.
    pub stack_bytes: u32,
    /// A lane's scratch memory must hold this and the stack.
    pub launch_scratch_bytes: u32,
    /// This entry of user data and the next take the address of the launch's `VkTraceRaysIndirectCommand2KHR`.
    pub launch_entry: u32,
}

/// One of its shaders.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WavesmithRayShader {
    /// A `VkShaderStageFlagBits`. It is 0 past the last shader.
    pub stage: u32,
    /// What `vkGetRayTracingShaderGroupStackSizeKHR` answers.
    pub stack_bytes: u32,
    /// What stands for it in a handle.
    pub word: u64,
}

/// What `vkGetRayTracingShaderGroupHandlesKHR` gives for one group.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WavesmithRayHandle {
    pub bytes: [u8; 32],
}

fn rays(result: Option<&WavesmithResult>) -> Option<&RayPipeline> {
    result?.output()?.rays()
}

/// Describes a result that is a ray-tracing pipeline or a library.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_ray_pipeline(result: Option<&WavesmithResult>) -> WavesmithRayPipeline {
    let describe = |rays: &RayPipeline| {
        Some(WavesmithRayPipeline {
            shader_count: rays.shaders.len(),
            group_count: rays.groups.len(),
            stack_bytes: rays.stack_bytes,
            launch_scratch_bytes: rays.scratch_bytes(0),
            launch_entry: result?.output()?.pipeline()?.rays.launch_entry?,
        })
    };
    rays(result).and_then(describe).unwrap_or_default()
}

/// One of its shaders, in the order in which they were given, if the raw image or the ELF's `.text` is at
/// `code_address`.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_ray_shader(
    result: Option<&WavesmithResult>,
    index: usize,
    code_address: u64,
) -> WavesmithRayShader {
    let Some(shader) = rays(result).and_then(|rays| rays.shaders.get(index)) else {
        return Default::default();
    };
    let stage = STAGE_BITS.iter().find(|known| known.1 == shader.stage).map_or(0, |known| known.0);
    WavesmithRayShader { stage, stack_bytes: shader.stack_bytes, word: shader.word(code_address) }
}

/// Likewise writes the handle of one of its groups. It gives false past the last, or if `handle` is null.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_ray_handle(
    result: Option<&WavesmithResult>,
    group: usize,
    code_address: u64,
    handle: Option<&mut WavesmithRayHandle>,
) -> bool {
    let bytes = rays(result).and_then(|rays| rays.handle(group, code_address));
    handle.zip(bytes).map(|(handle, bytes)| handle.bytes = bytes).is_some()
}
