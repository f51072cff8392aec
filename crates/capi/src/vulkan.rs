//! Vulkan shaders: specialisation, the pipeline description, linking, and cooperative matrices.

use std::ffi::{c_char, c_void};

use wavesmith::vulkan::{Pipeline, Shader, SpecValue};
use wavesmith::{Stage, Target};

use crate::{
    Failure, WavesmithCompiler, WavesmithOptions, WavesmithResult, WavesmithStatus, guarded, items,
    result_of, string,
};

/// The value of a specialisation constant.
#[repr(C)]
pub struct WavesmithConstant {
    /// Its `constant_id`. One that the module lacks has no effect.
    pub id: u32,
    /// The bits as Vulkan passes them.
    pub bits: u64,
}

/// One shader of a pipeline.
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

/// A shader and its place in a pipeline.
#[repr(C)]
pub struct WavesmithStage {
    /// A `VkShaderStageFlagBits`, or 0 for the stage of the entry point.
    pub stage: u32,
    pub shader: WavesmithShader,
}

pub(crate) const STAGE_BITS: [(u32, Stage); 14] = [
    (0x1, Stage::Vertex),
    (0x2, Stage::TessellationControl),
    (0x4, Stage::TessellationEvaluation),
    (0x8, Stage::Geometry),
    (0x10, Stage::Fragment),
    (0x20, Stage::Compute),
    (0x40, Stage::Task),
    (0x80, Stage::Mesh),
    (0x100, Stage::RayGeneration),
    (0x200, Stage::AnyHit),
    (0x400, Stage::ClosestHit),
    (0x800, Stage::Miss),
    (0x1000, Stage::Intersection),
    (0x2000, Stage::Callable),
];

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
    let (target, members) = unsafe {
        let member = |(shader, stage): (Option<&WavesmithShader>, _)| {
            Member::new(shader.ok_or_else(|| Failure::null("shader"))?, Some(stage))
        };
        (
            string(target),
            [(vertex, Stage::Vertex), (fragment, Stage::Fragment)].into_iter().map(member).collect(),
        )
    };
    link(compiler, target, members, options)
}

/// Likewise for any legal set of stages, in any order. The groups of a ray-tracing pipeline count them in this order.
///
/// # Safety
/// `target` is null or ends in a NUL. `stages` is null or points at `count` of them, as for `wavesmith_link`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_link_stages(
    compiler: Option<&mut WavesmithCompiler>,
    target: *const c_char,
    stages: *const WavesmithStage,
    count: usize,
    options: Option<&WavesmithOptions>,
) -> Box<WavesmithResult> {
    // SAFETY: the caller's promise.
    let (target, members) = unsafe { (string(target), Member::all(stages, count)) };
    link(compiler, target, members, options)
}

/// Makes one pipeline of results that each have some of its stages, or of ray-tracing libraries, and compiles nothing.
///
/// # Safety
/// `parts` is null or points at `count` results, each of which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_join(
    parts: *const Option<&WavesmithResult>,
    count: usize,
) -> Box<WavesmithResult> {
    // SAFETY: the caller's promise.
    let parts = unsafe { items(parts, count) };
    result_of(|| {
        let outputs = parts
            .ok_or_else(|| Failure::null("list of parts"))?
            .iter()
            .map(|part| part.and_then(WavesmithResult::output));
        let outputs: Option<Vec<_>> = outputs.collect();
        let outputs = outputs
            .ok_or_else(|| Failure(WavesmithStatus::Options, "a part has no compiled code".to_owned()))?;
        WavesmithResult::new(wavesmith::vulkan::join(&outputs)?)
    })
}

/// What a `Shader` borrows.
pub(crate) struct Member<'a> {
    spirv: &'a [u8],
    stage: Option<Stage>,
    entry: Option<String>,
    constants: Option<Vec<(u32, SpecValue)>>,
}

impl<'a> Member<'a> {
    /// # Safety
    /// Each pointer in `shader` is null, or points at what its field says.
    unsafe fn new(shader: &WavesmithShader, stage: Option<Stage>) -> Result<Member<'a>, Failure> {
        // SAFETY: the caller's promise.
        unsafe {
            let spirv = items(shader.spirv.cast(), shader.size).ok_or_else(|| Failure::null("shader"))?;
            let constants = items(shader.constants, shader.constant_count).map(specialization);
            Ok(Member { spirv, stage, entry: string(shader.entry), constants })
        }
    }

    /// # Safety
    /// `stages` is null or points at `count` of them, each as for `new`.
    pub unsafe fn all(stages: *const WavesmithStage, count: usize) -> Result<Vec<Member<'a>>, Failure> {
        let member = |it: &WavesmithStage| {
            let stage = STAGE_BITS.iter().find(|known| known.0 == it.stage).map(|known| known.1);
            if stage.is_none() && it.stage != 0 {
                return Err(Failure(
                    WavesmithStatus::Options,
                    format!("{:#x} is no stage that is compiled", it.stage),
                ));
            }
            // SAFETY: the caller's promise.
            unsafe { Member::new(&it.shader, stage) }
        };
        // SAFETY: likewise.
        unsafe { items(stages, count) }
            .ok_or_else(|| Failure::null("list of stages"))?
            .iter()
            .map(member)
            .collect()
    }

    pub fn shader(&self) -> Shader<'_> {
        let mut shader = Shader::new(self.spirv);
        (shader.stage, shader.entry) = (self.stage, self.entry.as_deref());
        shader.specialization = self.constants.as_deref();
        shader
    }
}

fn link(
    compiler: Option<&mut WavesmithCompiler>,
    target: Option<String>,
    members: Result<Vec<Member>, Failure>,
    options: Option<&WavesmithOptions>,
) -> Box<WavesmithResult> {
    guarded(compiler, target, options, |compiler, target, options| {
        let members = members?;
        compiler.link(target, &Vec::from_iter(members.iter().map(Member::shader)), options).map_err(|error| {
            let index = error.diagnostic().input;
            let place = match members.get(index).filter(|_| error.diagnostic().location.is_some()) {
                Some(Member { stage: Some(stage), .. }) => format!("{} shader, ", stage.name()),
                Some(_) => format!("shader {index}, "),
                None => String::new(),
            };
            let Failure(status, message) = error.into();
            Failure(status, place + &message)
        })
    })
}
