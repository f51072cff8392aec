//! Internal to Wavesmith: Vulkan resources and stages, lowered to the hardware's. No stability is promised.
//!
//! It needs shaders from the SPIR-V reader with their calls inlined, and the caller's description of their pipeline. It
//! plans the pipeline, links its stages, and merges those that share their waves. It guarantees functions without `Op::Stage` whose parameters are the registers of the launch, and gives the
//! PAL metadata that such a launch takes. It runs before the optimiser, and leaves the tidying to it.

mod buffer;
mod culling;
pub mod description;
mod exchange;
mod feedback;
mod flow;
mod fragment;
mod geometry;
mod halves;
mod layout;
mod link;
mod lowering;
mod mesh;
mod metadata;
mod needs;
mod part;
mod plan;
mod ray_pipeline;
mod rays;
mod resources;
mod tessellation;
mod texture;
mod user_data;
mod varyings;
mod vertex;

use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart};
use wavesmith_ir::op::{Access, MemFlags, Space};
use wavesmith_ir::shader::{Shader, ShaderStage};
use wavesmith_ir::{Convention, Function, Module, Op, Type, Value};
use wavesmith_isa::{Feature, Target};

pub use self::description::vertex_table::vertex_table;
use self::description::{Pipeline, UserSgpr};
pub use self::layout::heap_has_fmasks;
use self::lowering::{Context, Lowering, StageCode};
pub use self::metadata::State;
use self::part::Part;
use self::plan::Plan;
pub use self::ray_pipeline::{LoweredRayShader, LoweredRays, lower_rays, workgroups as ray_workgroups};
use self::user_data::DynamicEntries;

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

/// The function for one of the hardware's stages.
pub struct Lowered {
    pub function: Function,
    /// With its wave size.
    pub target: Target,
    /// The shaders that it comes from, each by its index among those given, in the order in which they run.
    pub shaders: Vec<(usize, ShaderStage)>,
}

/// Lowers a compute shader, or any of the stages of a graphics pipeline, which are then linked. Gives the functions in
/// the order of the pipeline, and adds their globals to `module`.
pub fn lower(
    mut shaders: Vec<Shader>,
    pipeline: &Pipeline,
    target: Target,
    module: &mut Module,
) -> Result<(Vec<Lowered>, State)> {
    pipeline.check()?;
    let mut plan = Plan::new(shaders.iter().map(|shader| &shader.interface), pipeline, target)?;
    mesh::check(shaders.iter().map(|shader| &shader.interface), &plan, target)?;
    // Only the last stage before the rasteriser is captured.
    for shader in shaders.iter_mut().filter(|shader| plan.after(shader.interface.stage).is_some()) {
        shader.interface.feedback = Default::default();
    }
    shaders.iter_mut().try_for_each(|shader| rays::lower_queries(shader, pipeline, target))?;
    let layout = match &pipeline.layout {
        Some(given) => given,
        None => &layout::choose(&shaders, target)?,
    };
    let (mut parts, mut funcs) = (Vec::with_capacity(shaders.len()), Vec::with_capacity(shaders.len()));
    let mut shaders = Vec::from_iter(shaders.into_iter().enumerate());
    shaders.sort_unstable_by_key(|(_, shader)| shader.interface.stage);
    for (input, shader) in shaders {
        let (part, func) = Part::new(input, shader, layout, module)?;
        parts.push(part);
        funcs.push(func);
    }
    let slots = link::link(&mut parts, &mut funcs, &plan, pipeline, target)?;
    plan.isolates_patches =
        target.has_feature(Feature::PatchIdBug) && tessellation::may_read_ids(&parts, &plan);
    for (part, func) in parts.iter_mut().zip(&mut funcs) {
        if culling::applies(part, func, &plan, pipeline) {
            part.repeat(func);
        }
    }
    let entries = DynamicEntries::new(pipeline, layout)?;
    let context = Context { pipeline, layout, entries, plan: &plan, slots: &slots };

    let (mut state, mut lowered) = (State::new(context), Vec::<Lowered>::with_capacity(plan.programs.len()));
    let (mut funcs, mut own, mut emitted) = (funcs.into_iter(), 0..0, None);
    for &program in &plan.programs {
        let mut function = match lowered.last().filter(|_| program.is_copy) {
            Some(geometry) => {
                let mut copy = Function::new(geometry.function.name.clone(), program.convention);
                copy.loc = geometry.function.loc;
                copy
            }
            None => {
                own = own.end..own.end + program.stages().filter(|&stage| plan.compiles(stage)).count();
                part::merge(&mut parts[own.clone()], &mut funcs)?
            }
        };
        let mut lowering = Lowering::new(&mut function, module, program, &parts[own.clone()], context)?;
        match (program.convention, program.last) {
            (_, ShaderStage::Task) => mesh::task::lower(&mut lowering, state.registers()),
            (_, ShaderStage::Mesh) => mesh::lower(&mut lowering, state.registers())?,
            (Convention::Compute, _) => {
                check_workgroup_size(&lowering)?;
                lowering.rewrite(&mut Compute);
                lowering.code.func.attributes.cu_mode = prefers_one_unit(&lowering);
            }
            (Convention::Pixel, _) => fragment::lower(&mut lowering, &slots, state.registers())?,
            (Convention::Local, _) => tessellation::hull::lower_local(&mut lowering, state.registers())?,
            (Convention::Hull, _) => tessellation::hull::lower(&mut lowering, state.registers())?,
            (Convention::Export, _) => geometry::lower_export(&mut lowering, state.registers())?,
            _ if let Some(emitted) = emitted.take() => {
                geometry::legacy::lower_copy(&mut lowering, state.registers(), &emitted)?;
            }
            (_, ShaderStage::Geometry) => emitted = geometry::lower(&mut lowering, state.registers())?,
            _ if let Some(again) = &lowering.part.again => {
                culling::lower(&mut lowering, again, state.registers())?
            }
            _ => vertex::lower_last(&mut lowering, state.registers())?,
        }
        state.add(lowering);
        let shaders = parts[own.clone()].iter().map(|part| (part.input, part.interface.stage)).collect();
        lowered.push(Lowered { function, target: program.target, shaders });
    }
    Ok((lowered, state))
}

fn check_workgroup_size(lowering: &Lowering) -> Result<()> {
    const SAFE_LANES: u32 = 256;
    let (target, lanes) = (lowering.target, lowering.code.func.attributes.workgroup_lanes());
    if target.has_feature(Feature::LargeWorkgroupBug)
        && lanes > SAFE_LANES
        && !lowering.pipeline.exclusive_compute
    {
        return Err(Error::Unsupported(format!(
            "a workgroup of {lanes} invocations can hang {}: the limit is {SAFE_LANES}, unless the description has `exclusive_compute`",
            target.name()
        )));
    }
    Ok(())
}

/// On one compute unit, a workgroup's LDS is faster and its barriers need not empty a cache. That must cost no wave,
/// and no register.
fn prefers_one_unit(lowering: &Lowering) -> bool {
    let in_lds = lowering.module.globals.values().filter(|global| global.space == Space::Lds);
    let bytes = in_lds.map(|it| it.size.next_multiple_of(it.align.into())).sum::<u64>().min(1 << 20) as u32;
    let (now, lanes) = (lowering.target, lowering.code.func.attributes.workgroup_lanes());
    let room = |target: Target| {
        (
            target.waves_for_workgroups(bytes, lanes),
            target.max_vgprs_for_waves(target.min_waves_for_workgroup(lanes)),
        )
    };
    bytes > 0 && !now.cu_mode() && room(now.with_cu_mode(true)) == room(now)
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
