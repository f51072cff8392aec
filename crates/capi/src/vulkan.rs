//! Vulkan shaders: specialisation, the pipeline description, linking, and cooperative matrices.

use std::ffi::{c_char, c_void};

use wavesmith::vulkan::{Pipeline, Shader, SpecValue};
use wavesmith::{Stage, Target};

use crate::{Failure, WavesmithCompiler, WavesmithOptions, WavesmithResult, guarded, items, string};

/// The value of a specialisation constant.
#[repr(C)]
pub struct WavesmithConstant {
    /// Its `constant_id`. One that the module lacks has no effect.
    pub id: u32,
    /// The bits as Vulkan passes them.
    pub bits: u64,
}

/// One stage of a pipeline.
#[repr(C)]
pub struct WavesmithShader {
    /// The module, and its size in bytes.
    pub spirv: *const c_void,
    pub size: usize,
    /// The entry point. It may be null if the module has only one of this stage.
    pub entry: *const c_char,
    /// Null stands for the constants of the options.
    pub constants: *const WavesmithConstant,
    pub constant_count: usize,
}

/// A form of `result = a * b + c`: the fields of `VkCooperativeMatrixPropertiesKHR`, with Vulkan's numbers.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WavesmithCooperativeMatrix {
    pub m_size: u32,
    pub n_size: u32,
    pub k_size: u32,
    /// This and the next three are each a `VkComponentTypeKHR`.
    pub a_type: u32,
    pub b_type: u32,
    pub c_type: u32,
    pub result_type: u32,
    pub saturating_accumulation: bool,
    /// A `VkScopeKHR`.
    pub scope: u32,
}

/// `VK_SCOPE_SUBGROUP_KHR`
const SUBGROUP: u32 = 3;

/// Gives the number of multiplies of cooperative matrices that a target has, and writes the first `capacity` of
/// them. A target that is null or unknown has none.
///
/// # Safety
/// `target` is null or ends in a NUL. `matrices` is null or has room for `capacity` of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_cooperative_matrices(
    target: *const c_char,
    matrices: *mut WavesmithCooperativeMatrix,
    capacity: usize,
) -> usize {
    // SAFETY: the caller's promise.
    let target = unsafe { string(target) };
    let Some(Ok(target)) = target.map(|name| name.parse::<Target>()) else { return 0 };
    let room = if matrices.is_null() { 0 } else { capacity };
    for (index, it) in target.cooperative_matrices().take(room).enumerate() {
        let matrix = WavesmithCooperativeMatrix {
            m_size: it.m,
            n_size: it.n,
            k_size: it.k,
            a_type: it.a as u32,
            b_type: it.b as u32,
            c_type: it.c as u32,
            result_type: it.result as u32,
            saturating_accumulation: it.saturating,
            scope: SUBGROUP,
        };
        // SAFETY: likewise. The memory need not be initialised.
        unsafe { matrices.add(index).write(matrix) };
    }
    target.cooperative_matrices().count()
}

fn specialization(constants: &[WavesmithConstant]) -> Vec<(u32, SpecValue)> {
    constants.iter().map(|constant| (constant.id, SpecValue::Bits(constant.bits))).collect()
}

/// Replaces the specialisation constants. They are copied.
///
/// # Safety
/// `constants` is null or points at `count` of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_options_set_constants(
    options: Option<&mut WavesmithOptions>,
    constants: *const WavesmithConstant,
    count: usize,
) {
    if let Some(options) = options {
        // SAFETY: the caller's promise.
        options.options.specialization =
            specialization(unsafe { items(constants, count) }.unwrap_or_default());
    }
}

/// Sets the pipeline description, as JSON, or with null the default one. If the text is wrong, this gives false,
/// and a compile with these options fails and says why.
///
/// # Safety
/// `json` is null or ends in a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_options_set_pipeline(
    options: Option<&mut WavesmithOptions>,
    json: *const c_char,
) -> bool {
    let Some(options) = options else { return false };
    // SAFETY: the caller's promise.
    let read =
        unsafe { string(json) }.map_or_else(|| Ok(Pipeline::default()), |json| Pipeline::from_json(&json));
    options.pipeline_fault = read.as_ref().err().map(ToString::to_string);
    options.options.pipeline = read.unwrap_or_default();
    options.pipeline_fault.is_none()
}

/// Compiles a vertex and a fragment shader into one pipeline. It is otherwise like `wavesmith_compile`.
///
/// # Safety
/// `target` is null or ends in a NUL. Each pointer in a shader is null, or points at what its field says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_link(
    compiler: Option<&mut WavesmithCompiler>,
    target: *const c_char,
    vertex: Option<&WavesmithShader>,
    fragment: Option<&WavesmithShader>,
    options: Option<&WavesmithOptions>,
) -> Box<WavesmithResult> {
    // SAFETY: the caller's promise.
    let (target, parts) = unsafe {
        let parts = |of: &WavesmithShader| {
            let constants = items(of.constants, of.constant_count).map(specialization);
            Some((items(of.spirv.cast::<u8>(), of.size)?, string(of.entry), constants))
        };
        (string(target), [vertex, fragment].map(|shader| shader.and_then(parts)))
    };
    guarded(compiler, target, options, |compiler, target, options| {
        let mut shaders = Vec::new();
        for (parts, stage) in parts.iter().zip([Stage::Vertex, Stage::Fragment]) {
            let (spirv, entry, constants) = parts.as_ref().ok_or_else(|| Failure::null("shader"))?;
            let shader = shaders.push_mut(Shader::new(spirv));
            (shader.stage, shader.entry, shader.specialization) =
                (Some(stage), entry.as_deref(), constants.as_deref());
        }
        compiler.link(target, &shaders, options).map_err(|error| {
            let stage = shaders.get(error.diagnostic().input).and_then(|shader| shader.stage);
            let place = stage.filter(|_| error.diagnostic().location.is_some());
            let Failure(status, message) = error.into();
            Failure(
                status,
                place.map(|stage| format!("{} shader, ", stage.name())).unwrap_or_default() + &message,
            )
        })
    })
}
