//! Ray-tracing pipelines: a function for each shader, and a compute shader that starts them.
//!
//! It needs shaders from the SPIR-V reader with their calls inlined. A shader that traces has its own copy of the
//! traversal, and calls the others through the binding table. Those of a stage that is inlined are `func`s, which the
//! optimiser copies into their callers. The others are `graphics_func`s that a handle has the address of.

mod groups;
mod inlining;
mod inputs;
mod launch;
mod shader;
mod table;
mod trace;

use wavesmith_ir::op::StageOp;
use wavesmith_ir::shader::ShaderStage::{
    self, AnyHit, Callable, ClosestHit, Intersection, Miss, RayGeneration,
};
use wavesmith_ir::shader::{Interface, MAX_HIT_ATTRIBUTE_BYTES, Shader};
use wavesmith_ir::{Convention, FuncId, Function, Module, Passing, Type};
use wavesmith_isa::Target;

use self::inputs::{Input, InputSet, Inputs};
pub use self::launch::workgroups;
use crate::description::{Pipeline, RayGroup, UserSgpr};
use crate::lowering::{Context, Lowering};
use crate::part::Part;
use crate::plan::{Plan, Program};
use crate::user_data::{self, DynamicEntries, UserData};
use crate::varyings::Slots;
use crate::{Result, State, layout, mismatch, rays};

/// Without recursion, a stage calls only those before it.
const ORDER: [ShaderStage; 6] = [AnyHit, Callable, Intersection, Miss, ClosestHit, RayGeneration];

#[derive(Clone, Copy, Default)]
struct ByStage<T>([T; ORDER.len()]);

impl<T> std::ops::Index<ShaderStage> for ByStage<T> {
    type Output = T;

    fn index(&self, stage: ShaderStage) -> &T {
        &self.0[stage as usize - RayGeneration as usize]
    }
}

impl<T> std::ops::IndexMut<ShaderStage> for ByStage<T> {
    fn index_mut(&mut self, stage: ShaderStage) -> &mut T {
        &mut self.0[stage as usize - RayGeneration as usize]
    }
}

/// A pipeline or a library, whose functions are in the module.
pub struct LoweredRays {
    /// The entry point, if there is a ray generation shader. It is the module's last function.
    pub launch: Option<FuncId>,
    /// In the order of those given.
    pub shaders: Vec<LoweredRayShader>,
    pub groups: Vec<RayGroup>,
    pub is_library: bool,
    /// With its wave size.
    pub target: Target,
    pub state: State,
}

pub struct LoweredRayShader {
    pub stage: ShaderStage,
    pub function: FuncId,
    /// What stands for it in a handle, if its function gets no code of its own.
    pub number: u32,
    pub traces: bool,
}

/// The number of an inlined shader. 0 stands for none.
fn number_of(shader: u32) -> u32 {
    shader + 1
}

/// How many dwords a shader of this stage returns: see `Verdict`.
fn results(stage: ShaderStage, attribute_dwords: usize) -> usize {
    match stage {
        AnyHit => 1,
        Intersection => 3 + attribute_dwords,
        _ => 0,
    }
}

/// What the shaders of a pipeline must know to call each other.
struct Linkage {
    is_library: bool,
    groups: Vec<RayGroup>,
    /// Those that are in a group.
    shaders: ByStage<Vec<u32>>,
    is_inlined: ByStage<bool>,
    /// For the stages that are called by address.
    prototypes: ByStage<Option<FuncId>>,
    /// For each shader that has been lowered.
    functions: Vec<FuncId>,
    /// The inputs that some shader of the stage reads, or passes on.
    wanted: ByStage<InputSet>,
    attribute_dwords: usize,
    /// The most callable data, and the largest payload, that a shader declares it gets.
    incoming_bytes: [u32; 2],
    user_sgprs: Vec<UserSgpr>,
    launch_entry: u32,
}

impl Linkage {
    /// The user SGPRs that each call passes.
    fn passed_sgprs(&self) -> impl Iterator<Item = u8> {
        let is_read = |sgpr: &UserSgpr| matches!(sgpr, UserSgpr::Entry(_) | UserSgpr::SpillTable);
        (0..).zip(&self.user_sgprs).filter(move |it| is_read(it.1)).map(|it| it.0)
    }

    /// Whether a call can find a shader, if the pipeline itself has these for it.
    fn may_reach(&self, shaders: &[u32]) -> bool {
        self.is_library || !shaders.is_empty()
    }

    /// The any-hit shaders that share a group with this intersection shader, or with none.
    fn any_hits_with(&self, intersection: Option<u32>) -> Vec<u32> {
        let groups = self.groups.iter().map(|group| group.shaders());
        let mut found = Vec::from_iter(groups.filter(|it| it[2] == intersection).filter_map(|it| it[1]));
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Notes what a shader reads.
    fn add(&mut self, part: &Part) {
        let Interface { stage, incoming_bytes, hit_attribute_bytes, .. } = part.interface;
        for read in part.needs.built_ins() {
            self.wanted[stage].add(Input::behind(read.built_in, stage));
        }
        self.attribute_dwords = self.attribute_dwords.max(hit_attribute_bytes.div_ceil(4) as usize);
        let most = &mut self.incoming_bytes[usize::from(stage != Callable)];
        *most = incoming_bytes.max(*most);
    }

    /// Adds what shaders only pass on, and the prototypes.
    fn complete(&mut self, module: &mut Module) {
        let (of_any_hit, reads_id) =
            (self.wanted[AnyHit], self.wanted.0.iter().any(|it| it.has(Input::LaunchId)));
        self.wanted[Intersection].add_all(of_any_hit);
        self.wanted[Intersection].add(&[Input::Flags, Input::TMin, Input::TMax]);
        if !self.shaders[AnyHit].is_empty() {
            self.wanted[Intersection].add(&[Input::Record, Input::Opaque]);
        }
        for stage in ORDER {
            self.wanted[stage].add(if reads_id { &[Input::LaunchId, Input::Data] } else { &[Input::Data] });
            if self.is_library {
                (self.wanted[stage], self.attribute_dwords) =
                    (InputSet::ALL, MAX_HIT_ATTRIBUTE_BYTES as usize / 4);
            }
            if !self.is_inlined[stage] {
                self.prototypes[stage] = Some(module.functions.push(self.prototype(stage)));
            }
        }
    }

    fn prototype(&self, stage: ShaderStage) -> Function {
        let mut func = Function::new(stage.name(), Convention::GraphicsFunction);
        func.linkage = wavesmith_ir::Linkage::Prototype;
        self.passed_sgprs().for_each(|_| _ = func.add_param(Function::ENTRY, Type::B32));
        func.signature.passing = vec![Passing::Scalar; self.passed_sgprs().count()];
        Inputs::receive(&mut func, stage, self.attribute_dwords);
        func.signature.passing.resize(func.param_types().count(), Passing::Vector);
        func.signature.returns = vec![Type::B32; results(stage, self.attribute_dwords)];
        func
    }
}

/// Each shader may see what any other has written, or has come to see.
fn share_effects(parts: &mut [Part], is_library: bool) {
    let any = |has: fn(&Part) -> bool| is_library || parts.iter().any(has);
    let writes = any(|it| it.interface.writes_memory);
    let reaches_buffers = any(|it| it.interface.may_write_buffers || it.interface.uses_heaps);
    let acquires = any(|it| it.needs.acquires);
    let sees_others = parts.iter().any(|it| it.interface.sees_other_shaders);
    for part in parts {
        part.interface.sees_other_shaders = sees_others;
        (part.interface.writes_memory, part.interface.may_write_buffers) = (writes, reaches_buffers);
        part.needs.acquires = acquires;
    }
}

/// Lowers the shaders of a ray-tracing pipeline or of a library. Adds their functions and globals to `module`.
pub fn lower_rays(
    mut shaders: Vec<Shader>,
    pipeline: &Pipeline,
    target: Target,
    module: &mut Module,
) -> Result<LoweredRays> {
    pipeline.check()?;
    let stages = Vec::from_iter(shaders.iter().map(|shader| shader.interface.stage));
    if let Some(other) = stages.iter().find(|stage| !stage.is_ray()) {
        return mismatch(format!("a ray-tracing pipeline has no {other} shader"));
    }
    rays::require(target, "ray-tracing pipelines")?;
    shaders.iter_mut().try_for_each(|shader| rays::lower_queries(shader, pipeline, target))?;
    let first_generation = stages.iter().position(|&stage| stage == RayGeneration);
    let is_library = pipeline.rays.library.unwrap_or(stages.len() == 1 || first_generation.is_none());
    if !is_library && first_generation.is_none() {
        return mismatch("a ray-tracing pipeline that is no library needs a ray generation shader");
    }
    let groups = groups::settle(&pipeline.rays.groups, &stages)?;
    let plan = Plan::new([&Interface::default()].into_iter(), pipeline, target)?;
    let (program, slots) = (plan.programs[0], Slots::default());
    let layout = match &pipeline.layout {
        Some(given) => given,
        None => &layout::choose(&shaders, target)?,
    };
    let context = Context {
        pipeline,
        layout,
        entries: DynamicEntries::new(pipeline, layout)?,
        plan: &plan,
        slots: &slots,
    };
    let made =
        shaders.into_iter().enumerate().map(|(input, shader)| Part::new(input, shader, layout, module));
    let (mut parts, funcs): (Vec<Part>, Vec<Function>) = made.collect::<Result<_>>()?;
    share_effects(&mut parts, is_library);

    let launch_entry = user_data::launch_entry(pipeline, layout)?;
    let user_data = UserData::of_rays(&funcs, &parts, launch_entry, is_library, context)?;
    let (is_inlined, modes) =
        inlining::choose(&parts, &funcs, if is_library { Some(false) } else { pipeline.rays.inline });
    let mut linkage = Linkage {
        is_library,
        shaders: ByStage::default(),
        is_inlined,
        prototypes: ByStage::default(),
        functions: vec![FuncId::default(); parts.len()],
        wanted: ByStage::default(),
        attribute_dwords: 0,
        incoming_bytes: [0; 2],
        user_sgprs: user_data.sgprs.clone(),
        launch_entry,
        groups,
    };
    let mut grouped = Vec::from_iter(linkage.groups.iter().flat_map(|group| group.shaders()).flatten());
    grouped.sort_unstable();
    grouped.dedup();
    grouped.into_iter().for_each(|shader| linkage.shaders[stages[shader as usize]].push(shader));
    parts.iter().for_each(|part| linkage.add(part));
    linkage.complete(module);

    let mut funcs = Vec::from_iter(funcs.into_iter().enumerate());
    funcs.sort_by_key(|&(index, _)| ORDER.iter().position(|&stage| stage == stages[index]));
    let mut start = None;
    for (index, mut func) in funcs {
        let stage = stages[index];
        if Some(index) == first_generation {
            start = Some((func.name.clone(), func.loc));
        }
        func.name += &if stages.len() > 1 { format!(".{stage}.{index}") } else { format!(".{stage}") };
        let convention = if is_inlined[stage] { Convention::Function } else { Convention::GraphicsFunction };
        let (program, own) = (Program { convention, ..program }, &parts[index..=index]);
        let mut lowering =
            Lowering::with_user_data(&mut func, module, program, own, context, user_data.clone());
        shader::lower(&mut lowering, &linkage);
        lowering.finish();
        linkage.functions[index] = module.functions.push(func);
    }

    let mut state = State::new(context);
    state.pipeline.rays.launch_entry = Some(launch_entry);
    state.pipeline.layout.get_or_insert_default().user_sgprs.compute = Some(user_data.sgprs.clone());
    let traces = |part: &Part| part.needs.operations.iter().any(|it| it.1 == StageOp::Trace);
    let mut launch = None;
    if let Some((name, loc)) = start {
        let mut func = Function::new(name, Convention::Compute);
        let (attributes, lanes) = (&mut func.attributes, program.target.wave_size().lanes());
        modes.apply(attributes);
        (attributes.workgroup_size, attributes.max_workgroup_size) = (Some([lanes, 1, 1]), Some(lanes));
        if is_library || parts.iter().any(traces) {
            attributes.reserved_lds = trace::lds_bytes(pipeline, program.target);
        }
        func.loc = loc;
        let own = Module { functions: [func].into_iter().collect(), ..Module::default() };
        let (part, mut func) =
            Part::new(0, Shader { module: own, interface: Interface::default() }, layout, module)?;
        let own = [part];
        let mut lowering = Lowering::with_user_data(&mut func, module, program, &own, context, user_data);
        launch::lower(&mut lowering, &linkage);
        state.add(lowering);
        launch = Some(module.functions.push(func));
    }
    let shaders = (0..).zip(&parts).map(|(index, part)| LoweredRayShader {
        stage: part.interface.stage,
        function: linkage.functions[index as usize],
        number: number_of(index),
        traces: traces(part),
    });
    let shaders = shaders.collect();
    Ok(LoweredRays { launch, shaders, groups: linkage.groups, is_library, target: program.target, state })
}
