//! Vulkan shaders: specialisation, the pipeline description, and linking.

use std::ffi::{c_char, c_void};

use wavesmith::Stage;
use wavesmith::vulkan::{Pipeline, Shader, SpecValue};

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
