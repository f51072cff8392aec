//! Internal to Wavesmith: Vulkan resources and stages, lowered to the hardware's. No stability is promised.
//!
//! It needs shaders from the SPIR-V reader with their calls inlined, and the caller's description of their pipeline. It
//! guarantees functions without `Op::Stage` whose parameters are the registers of the launch, and gives the
//! PAL metadata that such a launch takes. It runs before the optimiser, and leaves the tidying to it.

mod buffer;
pub mod description;
mod fragment;
mod layout;
mod lowering;
mod needs;
mod resources;
mod texture;
mod user_data;
mod varyings;
mod vertex;

use cranelift_entity::EntityRef;
use wavesmith_elf::SystemValues;
use wavesmith_elf::pal::{self, ApiStage, GraphicsRegisters, HardwareStage, PipelineKind};
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart};
use wavesmith_ir::op::{Access, MemFlags, Space};
use wavesmith_ir::shader::{Shader, ShaderStage};
use wavesmith_ir::{Convention, Function, GlobalId, Inst, Module, Op, Type, Value};
use wavesmith_isa::Target;

pub use self::description::vertex_table::vertex_table;
use self::description::{Layout, Pipeline, UserSgpr, Varying};
pub use self::layout::heap_has_fmasks;
use self::lowering::{Lowering, StageCode};
use self::needs::Needs;
use self::user_data::UserData;
use self::varyings::Slots;

/// Why shaders and a description make no pipeline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The description is wrong in itself, or lacks something that a shader uses.
    #[error("{0}")]
    Description(String),
    /// The processor lacks what a shader uses.
    #[error("{0}")]
    Unsupported(String),
    #[error("{what} is over the limit of {limit}")]
    Limit { what: &'static str, limit: u64 },
}

type Result<T> = std::result::Result<T, Error>;

fn mismatch<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Description(message.into()))
}

fn within(amount: u64, limit: u64, what: &'static str) -> Result<()> {
    if amount <= limit { Ok(()) } else { Err(Error::Limit { what, limit }) }
}

/// What a driver must know of lowered shaders.
#[derive(Debug)]
pub struct State {
    /// The layout that was given or chosen, with the user SGPRs of each stage.
    pub layout: Layout,
    /// What each attribute slot between the stages holds.
    pub varyings: Vec<Varying>,
    stages: Vec<StageState>,
    graphics: Option<GraphicsRegisters>,
    spill_threshold: u32,
    user_data_limit: u32,
}

#[derive(Debug)]
struct StageState {
    api: ApiStage,
    hardware: pal::Stage,
    user_sgprs: Vec<pal::UserData>,
    workgroup_size: Option<[u32; 3]>,
    writes_memory: bool,
}

/// Lowers a compute shader, or a vertex shader, a fragment shader or both, which are then linked. Gives their
/// functions in the same order, and adds their globals to `module`.
pub fn lower(
    mut shaders: Vec<Shader>,
    pipeline: &Pipeline,
    target: Target,
    module: &mut Module,
) -> Result<(Vec<Function>, State)> {
    use ShaderStage::{Fragment, Vertex};
    let stages: Vec<ShaderStage> = shaders.iter().map(|shader| shader.interface.stage).collect();
    if !matches!(stages[..], [_] | [Vertex, Fragment] | [Fragment, Vertex]) {
        let names = stages.iter().map(|stage| stage.name()).collect::<Vec<_>>().join(", ");
        return mismatch(format!("linking takes one vertex and one fragment shader, not these: {names}"));
    }
    if shaders.iter().any(|shader| !shader.interface.feedback.is_empty()) {
        return Err(Error::Unsupported("transform feedback".to_owned()));
    }
    pipeline.check()?;
    let layout = pipeline.layout.clone().map_or_else(|| layout::choose(&shaders, target), Ok)?;
    shaders.iter_mut().for_each(|shader| move_globals(shader, module));
    let needs: Vec<Needs> = shaders.iter().map(|shader| Needs::of(shader.function())).collect();
    let needs_of = |stage| stages.iter().position(|&other| other == stage).map(|index| &needs[index]);
    let slots = Slots::assign(needs_of(Vertex), needs_of(Fragment), pipeline)?;

    let mut state = State {
        layout,
        varyings: slots.contents.clone(),
        stages: Vec::new(),
        graphics: None,
        spill_threshold: pal::NO_SPILL,
        user_data_limit: 0,
    };
    let mut functions = Vec::new();
    for (shader, needs) in shaders.into_iter().zip(&needs) {
        let Shader { module: own, interface } = shader;
        let Some((_, mut func)) = own.functions.into_iter().next() else {
            return mismatch("a shader has no code");
        };
        let is_primitive = interface.stage == Vertex && vertex::uses_ngg(pipeline, target)?;
        if is_primitive {
            func.signature.convention = Convention::Primitive;
        }
        let mut lowering = Lowering::new(&mut func, &interface, needs, pipeline, &state.layout, target)?;
        match interface.stage {
            ShaderStage::Compute => lowering.rewrite(&mut Compute),
            Vertex => vertex::lower(&mut lowering, module, &slots, state.graphics.get_or_insert_default())?,
            other if other != Fragment => {
                return Err(Error::Unsupported(format!("the {other} stage is not supported")));
            }
            _ => fragment::lower(&mut lowering, &slots, state.graphics.get_or_insert_default())?,
        }
        let user_data = lowering.finish();
        state.add_stage(&func, interface.writes_memory, user_data);
        functions.push(func);
    }
    Ok((functions, state))
}

fn move_globals(shader: &mut Shader, module: &mut Module) {
    let first = module.globals.len();
    for (_, mut global) in std::mem::take(&mut shader.module.globals) {
        global.name = format!("{}.{}", global.name, module.globals.len());
        module.globals.push(global);
    }
    let func = shader.function_mut();
    for inst in (0..func.inst_count()).map(Inst::new).filter(|_| first > 0) {
        if let Op::GlobalAddr(id) = &mut func[inst].op {
            *id = GlobalId::new(first + id.index());
        }
    }
}

struct Compute;

impl StageCode for Compute {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        if part.built_in != BuiltIn::WorkgroupCount {
            return lowering.common_built_in(part);
        }
        let halves = [UserSgpr::WorkgroupCountsLow, UserSgpr::WorkgroupCountsHigh]
            .map(|half| lowering.user_sgpr(half));
        let counts = lowering.code.op(Op::Concat, &halves);
        let address = lowering.code.op_imm(Op::PtrAdd, counts, 4 * u64::from(part.index));
        let flags = MemFlags::INVARIANT | MemFlags::SPECULATABLE;
        lowering.code.load(Access { flags, ..Access::new(Space::Constant, 4) }, Type::B32, address)
    }
}

impl State {
    fn add_stage(&mut self, func: &Function, writes_memory: bool, user_data: UserData) {
        let lists = &mut self.layout.user_sgprs;
        let (api, hardware, list) = match func.signature.convention {
            Convention::Vertex => (ApiStage::Vertex, pal::Stage::Vs, &mut lists.vertex),
            Convention::Primitive => (ApiStage::Vertex, pal::Stage::Gs, &mut lists.vertex),
            Convention::Pixel => (ApiStage::Pixel, pal::Stage::Ps, &mut lists.fragment),
            _ => (ApiStage::Compute, pal::Stage::Cs, &mut lists.compute),
        };
        self.spill_threshold = self.spill_threshold.min(user_data.spill_threshold);
        self.user_data_limit = self.user_data_limit.max(user_data.limit);
        let user_sgprs = user_data.sgprs.iter().map(|&sgpr| user_data::to_pal(sgpr)).collect();
        *list = Some(user_data.sgprs);
        let workgroup_size = func.attributes.workgroup_size;
        self.stages.push(StageState { api, hardware, user_sgprs, workgroup_size, writes_memory });
    }

    /// The metadata for the compiled functions, in their order, each with the system values that it takes.
    /// The functions get the names that PAL expects.
    pub fn metadata<'a>(
        &self,
        compiled: impl Iterator<Item = (&'a mut wavesmith_elf::Function, SystemValues)>,
        target: Target,
    ) -> pal::Pipeline {
        let mut pipeline = pal::Pipeline {
            api: Some("Vulkan".to_owned()),
            graphics_registers: self.graphics.clone(),
            kind: Some(PipelineKind::VsPs),
            spill_threshold: self.spill_threshold,
            user_data_limit: self.user_data_limit,
            ..pal::Pipeline::default()
        };
        let graphics = self.graphics.as_ref();
        for (stage, (function, system)) in self.stages.iter().zip(compiled) {
            function.name = stage.hardware.entry_symbol();
            let mut settings = HardwareStage::new(function, target, &stage.user_sgprs);
            if stage.hardware != pal::Stage::Cs {
                (settings.uses_uavs, settings.writes_uavs) =
                    (Some(stage.writes_memory), Some(stage.writes_memory));
            }
            match stage.hardware {
                pal::Stage::Cs => {
                    settings.threadgroup_dimensions = stage.workgroup_size;
                    (pipeline.kind, pipeline.compute_registers) =
                        (Some(PipelineKind::Compute), Some(system.into()));
                }
                pal::Stage::Ps => {
                    settings.uses_prim_id = Some(self.varyings.contains(&Varying::PrimitiveId));
                    pipeline.ps_sample_mask = graphics.map(GraphicsRegisters::uses_sample_mask);
                    settings.writes_depth =
                        graphics.and_then(|state| Some(state.db_shader_control?.z_export_enable));
                    pipeline.num_interpolants = graphics.map(|state| state.spi_ps_input_cntl.len() as u32);
                }
                hardware => {
                    pipeline.kind =
                        Some(if hardware == pal::Stage::Gs { PipelineKind::Ngg } else { PipelineKind::VsPs });
                    pipeline.ngg_subgroup_size = graphics.and_then(|state| state.max_verts_per_subgroup);
                    pipeline.uses_viewport_array_index =
                        graphics.and_then(|state| Some(state.pa_cl_vs_out_cntl?.use_vtx_viewport_indx));
                }
            }
            pipeline.hardware_stages.push((stage.hardware, settings));
            let shader = pal::Shader { hardware_mapping: vec![stage.hardware], ..pal::Shader::default() };
            pipeline.shaders.push((stage.api, shader));
        }
        pipeline
    }
}
