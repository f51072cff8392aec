//! The plan of a pipeline: which of the hardware's stages runs each of Vulkan's.
//!
//! | Stages | Before gfx9 | From gfx9 | NGG |
//! |---|---|---|---|
//! | Vertex before tessellation; control | LS; HS | both in HS | both in HS |
//! | The stage before geometry; geometry | ES; GS and a copy shader in VS | both in GS, and the copy shader | both in GS |
//! | Vertex or evaluation, as the last | VS | VS | GS |
//! | Task; mesh | | | CS; GS |

use wavesmith_ir::Convention;
use wavesmith_ir::shader::{Domain, Interface, Primitive, ShaderStage, TessellationModes};
use wavesmith_isa::{Feature, Target, WaveSize};

use crate::description::{Pipeline, Primitives, SubgroupSizes};
use crate::vertex::ngg::MAX_THREADS;
use crate::{Result, geometry, mismatch};

use ShaderStage::{
    Compute, Fragment, Geometry, Mesh, Task, TessellationControl, TessellationEvaluation, Vertex,
};

/// What one of the hardware's stages runs.
#[derive(Clone, Copy, Debug)]
pub struct Program {
    pub convention: Convention,
    /// The stage that runs first in the same waves.
    pub first: Option<ShaderStage>,
    pub last: ShaderStage,
    /// It only copies the vertices that `last` has emitted.
    pub is_copy: bool,
    /// With its wave size.
    pub target: Target,
}

impl Program {
    pub fn stages(self) -> impl Iterator<Item = ShaderStage> {
        self.first.into_iter().chain([self.last])
    }

    fn require_wave_size(&mut self, sizes: &SubgroupSizes) -> Result<()> {
        let mut required = self.stages().filter_map(|stage| Some((stage, sizes.of(stage)?)));
        let Some((stage, lanes)) = required.next() else { return Ok(()) };
        let (name, start) = (self.target.name(), format!("the {stage} shader requires subgroups of {lanes}"));
        if let Some((other, own)) = required.find(|other| other.1 != lanes) {
            return mismatch(format!(
                "{start} and the {other} shader of {own}, but on {name} they share their waves"
            ));
        }
        let Some(target) = WaveSize::from_lanes(lanes).and_then(|size| self.target.with_wave_size(size).ok())
        else {
            return mismatch(format!("{start}, which {name} does not have"));
        };
        if self.convention == Convention::Geometry && target != self.target {
            return mismatch(format!("{start}, but without NGG the geometry stage has 64 lanes"));
        }
        self.target = target;
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Stages(u16);

impl Stages {
    fn has(self, stage: ShaderStage) -> bool {
        self.0 >> stage as u8 & 1 == 1
    }

    fn add(&mut self, stage: ShaderStage) {
        self.0 |= 1 << stage as u8;
    }

    fn iter(self) -> impl DoubleEndedIterator<Item = ShaderStage> {
        ShaderStage::ALL.iter().copied().filter(move |&stage| self.has(stage))
    }
}

pub struct Plan {
    /// Those that are compiled now, and with them those that are compiled apart.
    compiled: Stages,
    all: Stages,
    pub is_ngg: bool,
    /// What both tessellation stages and the description say, and the control points that the first makes.
    pub tessellation: TessellationModes,
    pub output_points: Option<u32>,
    /// Under `patch-id-bug`: a stage may read the id of a patch, so each has a group of its own. Linking finds this out.
    pub isolates_patches: bool,
    /// What reaches the rasteriser, and whether a fragment may span several pixels.
    pub rasterised: Primitives,
    pub shades_coarsely: bool,
    /// In the order of the pipeline. Each has a stage that is compiled now.
    pub programs: Vec<Program>,
}

/// What either of two sources says.
fn agreed<T: PartialEq + std::fmt::Display>(
    what: &str,
    first: Option<T>,
    second: Option<T>,
) -> Result<Option<T>> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => {
            mismatch(format!("the tessellation stages disagree on {what}: {first} and {second}"))
        }
        (first, second) => Ok(first.or(second)),
    }
}

impl Plan {
    pub fn new<'a>(
        shaders: impl Iterator<Item = &'a Interface> + Clone,
        pipeline: &Pipeline,
        target: Target,
    ) -> Result<Plan> {
        let (compiled, all) = stages(shaders.clone(), pipeline)?;
        let find = |stage| shaders.clone().find(|interface| interface.stage == stage);
        let given = pipeline.tessellation;
        let tessellation = TessellationModes {
            domain: given.domain.map(Into::into),
            point_mode: given.point_mode,
            ..TessellationModes::default()
        };
        let mut plan = Plan {
            compiled,
            all,
            is_ngg: false,
            tessellation,
            output_points: given.output_points,
            isolates_patches: false,
            rasterised: pipeline.primitives,
            shades_coarsely: pipeline.coarse_shading
                || shaders.clone().any(|interface| interface.has_shading_rate),
            programs: Vec::new(),
        };
        for interface in [TessellationControl, TessellationEvaluation].into_iter().filter_map(find) {
            let (modes, own) = (&mut plan.tessellation, interface.tessellation);
            modes.domain = agreed("the domain", modes.domain, own.domain)?;
            modes.spacing = agreed("the spacing", modes.spacing, own.spacing)?;
            modes.winding = agreed("the winding", modes.winding, own.winding)?;
            modes.point_mode |= own.point_mode;
            plan.output_points =
                agreed("the number of control points", plan.output_points, interface.output_vertices)?;
        }
        if compiled.has(TessellationEvaluation) && plan.tessellation.domain.is_none() {
            return mismatch("neither the tessellation stages nor the description have a domain");
        }
        let made = match [Geometry, Mesh].into_iter().find(|&stage| all.has(stage)) {
            Some(stage) => find(stage).and_then(|interface| interface.output_primitive),
            None => plan.tessellated().filter(|_| all.has(TessellationEvaluation)),
        };
        plan.rasterised = made.map_or(pipeline.primitives, |made| match made {
            Primitive::Point => Primitives::Points,
            Primitive::Line => Primitives::Lines,
            _ => Primitives::Triangles,
        });
        let geometry = find(Geometry).map(geometry::Modes::of).transpose()?;
        if let Some((modes, made)) =
            geometry.zip(plan.tessellated()).filter(|_| all.has(TessellationEvaluation))
            && modes.input != made
        {
            return mismatch(format!(
                "the geometry shader takes {}, and tessellation makes {made}",
                modes.input
            ));
        }
        if compiled.iter().any(|stage| (Vertex..=Geometry).contains(&stage)) {
            let captures =
                shaders.clone().any(|it| !it.feedback.is_empty() && plan.after(it.stage).is_none());
            plan.is_ngg = plan.chooses_ngg(geometry, captures, pipeline, target)?;
        }
        plan.is_ngg |= all.has(Mesh);
        plan.programs = all.iter().flat_map(|stage| plan.programs_of(stage, target)).flatten().collect();
        plan.programs.retain(|program| program.stages().any(|stage| compiled.has(stage)));
        plan.programs.retain(|program| !program.is_copy || compiled.has(Geometry));
        for program in &mut plan.programs {
            program.require_wave_size(&pipeline.subgroup_sizes)?;
        }
        Ok(plan)
    }

    /// Whether the pipeline has the stage, here or apart.
    pub fn has(&self, stage: ShaderStage) -> bool {
        self.all.has(stage)
    }

    pub fn compiles(&self, stage: ShaderStage) -> bool {
        self.compiled.has(stage)
    }

    pub fn before(&self, stage: ShaderStage) -> Option<ShaderStage> {
        self.all.iter().rfind(|&other| other < stage)
    }

    /// The stage that takes its outputs, unless they go to the rasteriser.
    pub fn after(&self, stage: ShaderStage) -> Option<ShaderStage> {
        self.all.iter().find(|&other| other > stage && other != Fragment)
    }

    /// What the tessellator makes, if that is known.
    pub fn tessellated(&self) -> Option<Primitive> {
        match self.tessellation.domain {
            _ if self.tessellation.point_mode => Some(Primitive::Point),
            Some(Domain::Isolines) => Some(Primitive::Line),
            domain => domain.map(|_| Primitive::Triangle),
        }
    }

    /// What is rasterised, if no geometry or mesh shader has a say.
    pub fn assembled(&self, pipeline: &Pipeline) -> Primitive {
        self.tessellated().filter(|_| self.has(TessellationEvaluation)).unwrap_or(match pipeline.primitives {
            Primitives::Points => Primitive::Point,
            Primitives::Lines => Primitive::Line,
            Primitives::Triangles => Primitive::Triangle,
        })
    }

    fn chooses_ngg(
        &self,
        geometry: Option<geometry::Modes>,
        captures: bool,
        pipeline: &Pipeline,
        target: Target,
    ) -> Result<bool> {
        let is_at_risk = self.has(TessellationEvaluation)
            && self.has(Geometry)
            && target.has_feature(Feature::TessellatedInstancesBug);
        let is_too_large = is_at_risk
            && geometry.is_some_and(|modes| {
                modes.may_split_instances()
                    || target.has_feature(Feature::TessellatedGroupBug) && !modes.surely_fits(3)
            });
        // Where there is a streamout unit, a primitive shader cannot capture.
        let has_legacy = target.has_feature(Feature::LegacyVertexStage);
        // Both halves must make the same choice, although only one sees the geometry shader.
        let is_apart = self.has(Geometry)
            && self.before(Geometry).is_some_and(|first| self.compiles(first) != self.compiles(Geometry));
        match pipeline.ngg {
            Some(true) if !target.has_feature(Feature::Ngg) => {
                mismatch(format!("{} has no NGG", target.name()))
            }
            Some(false) if !has_legacy => mismatch(format!("{} has only NGG", target.name())),
            Some(true) if is_too_large => mismatch(format!(
                "after tessellation, NGG on {} cannot run a geometry shader whose invocations make so much; leave `ngg` out",
                target.name()
            )),
            Some(true) if captures && has_legacy => {
                mismatch(format!("NGG on {} has no transform feedback; leave `ngg` out", target.name()))
            }
            Some(chosen) => Ok(chosen),
            None => Ok(target.has_feature(Feature::Ngg)
                && !(target.has_feature(Feature::NggBug)
                    || is_too_large
                    || has_legacy
                        && (captures || is_apart || geometry.is_some_and(|it| it.vertices > MAX_THREADS)))),
        }
    }

    /// Those that end with `stage`.
    fn programs_of(&self, stage: ShaderStage, target: Target) -> [Option<Program>; 2] {
        let merges = target.has_feature(Feature::MergedStages);
        let convention = match (stage, self.after(stage)) {
            (Compute | Task, _) => Convention::Compute,
            (Fragment, _) => Convention::Pixel,
            (TessellationControl, _) => Convention::Hull,
            (Vertex | TessellationEvaluation, Some(_)) if merges => return [None; 2],
            (Vertex, Some(TessellationControl)) => Convention::Local,
            (Vertex | TessellationEvaluation, Some(_)) => Convention::Export,
            _ if self.is_ngg => Convention::Primitive,
            (Geometry, _) => Convention::Geometry,
            _ => Convention::Vertex,
        };
        let first = self.before(stage).filter(|_| merges && matches!(stage, TessellationControl | Geometry));
        let is_legacy_geometry = convention == Convention::Geometry;
        // Its ring is laid out for 64 lanes.
        let target = if is_legacy_geometry {
            target.with_wave_size(WaveSize::Wave64).unwrap_or(target)
        } else {
            target
        };
        let program = Program { convention, first, last: stage, is_copy: false, target };
        let copy = Program { convention: Convention::Vertex, first: None, is_copy: true, ..program };
        [Some(program), is_legacy_geometry.then_some(copy)]
    }
}

/// The stages that are compiled, and all that the pipeline has.
fn stages<'a>(shaders: impl Iterator<Item = &'a Interface>, pipeline: &Pipeline) -> Result<(Stages, Stages)> {
    let mut compiled = Stages::default();
    for stage in shaders.map(|interface| interface.stage) {
        if compiled.has(stage) {
            return mismatch(format!("a pipeline takes one {stage} shader, not several"));
        }
        compiled.add(stage);
    }
    let mut all = compiled;
    pipeline.apart.stages.iter().filter(|_| !compiled.has(Compute)).for_each(|&stage| all.add(stage.into()));
    let names = all.iter().map(ShaderStage::name).collect::<Vec<_>>();
    let (takes_vertices, makes_meshes) =
        (all.iter().any(|stage| (Vertex..=Geometry).contains(&stage)), all.has(Task) || all.has(Mesh));
    if names.is_empty() || all.has(Compute) && names.len() > 1 || takes_vertices && makes_meshes {
        return mismatch(format!("no pipeline has these stages together: {}", names.join(", ")));
    }
    let named = all;
    if all.has(TessellationControl) || all.has(TessellationEvaluation) {
        [TessellationControl, TessellationEvaluation].into_iter().for_each(|stage| all.add(stage));
    }
    [(takes_vertices, Vertex), (makes_meshes, Mesh)]
        .into_iter()
        .filter(|it| it.0)
        .for_each(|it| all.add(it.1));
    // A gap between linked stages is more likely a slip than a wish.
    let is_inside = |stage| compiled.iter().any(|it| it < stage) && compiled.iter().any(|it| it > stage);
    match all.iter().find(|&stage| !named.has(stage) && is_inside(stage)) {
        Some(missing) => mismatch(format!("these stages also need a {missing} shader: {}", names.join(", "))),
        None => Ok((compiled, all)),
    }
}
