//! Vulkan shaders: how to describe their pipeline, and how to link them.
//!
//! [`Compiler::compile`] takes SPIR-V as it takes any input, with [`Options::pipeline`] and
//! [`Options::specialization`]. [`Compiler::link`] makes one pipeline of several stages.
//!
//! ```
//! use wavesmith::vulkan::{Binding, DescriptorKind, Layout, PushConstants, SetLayout};
//!
//! let mut layout = Layout::default();
//! let bindings = vec![Binding::new(0, DescriptorKind::StorageBuffer, 0)];
//! layout.sets.push(SetLayout::new(0, 0, bindings));
//! layout.push_constants = Some(PushConstants::new(1, 16));
//! let mut options = wavesmith::Options::default();
//! options.pipeline.layout = Some(layout);
//! ```

mod join;
mod rays;

use std::time::Instant;

use wavesmith_elf::{Container, pal};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Inlinings, Module, Spares};
use wavesmith_isa::{self as isa, Feature};
use wavesmith_spirv as spirv;
pub use wavesmith_spirv::{ComponentType, CooperativeMatrix, SpecValue};
use wavesmith_stage as stage;
pub use wavesmith_stage::description::*;

pub use self::join::join;
pub use self::rays::{RayCode, RayPipeline, RayShader};
use crate::compiler::optimizer_error;
use crate::inspect::Observer;
use crate::monitor::Monitor;
use crate::package::{self, Compiled};
use crate::source::Source;
use crate::{Compiler, Error, ErrorKind, Input, Location, Options, Output, Stage, Target};

const STAGES: [(Stage, ShaderStage); 14] = [
    (Stage::Compute, ShaderStage::Compute),
    (Stage::Vertex, ShaderStage::Vertex),
    (Stage::TessellationControl, ShaderStage::TessellationControl),
    (Stage::TessellationEvaluation, ShaderStage::TessellationEvaluation),
    (Stage::Geometry, ShaderStage::Geometry),
    (Stage::Task, ShaderStage::Task),
    (Stage::Mesh, ShaderStage::Mesh),
    (Stage::Fragment, ShaderStage::Fragment),
    (Stage::RayGeneration, ShaderStage::RayGeneration),
    (Stage::Intersection, ShaderStage::Intersection),
    (Stage::AnyHit, ShaderStage::AnyHit),
    (Stage::ClosestHit, ShaderStage::ClosestHit),
    (Stage::Miss, ShaderStage::Miss),
    (Stage::Callable, ShaderStage::Callable),
];

impl Stage {
    fn of_shader(stage: ShaderStage) -> Stage {
        STAGES[stage as usize].0
    }
}

/// One stage of a pipeline.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shader<'a> {
    /// The module.
    pub spirv: &'a [u8],
    /// The entry point, if the module has several. By default, [`Options::entry`].
    pub entry: Option<&'a str>,
    /// Its stage, if that is needed to tell it from the others.
    pub stage: Option<Stage>,
    /// By default, [`Options::specialization`].
    pub specialization: Option<&'a [(u32, SpecValue)]>,
}

impl<'a> Shader<'a> {
    /// The module's only entry point.
    pub fn new(spirv: &'a [u8]) -> Shader<'a> {
        Shader { spirv, entry: None, stage: None, specialization: None }
    }

    fn read(
        &self,
        memory: &mut spirv::Memory,
        machine: isa::Target,
        options: &Options,
    ) -> Result<wavesmith_ir::shader::Shader, Error> {
        let stage = self
            .stage
            .map(|stage| STAGES.iter().find(|it| it.0 == stage).map_or(ShaderStage::Compute, |it| it.1));
        let entry = self.entry.or(options.entry.as_deref());
        let specialization = self.specialization.unwrap_or(&options.specialization);
        // Only compute shaders have matrices. The plan refuses a size that does not exist.
        let required = options.pipeline.subgroup_sizes.compute;
        let matrix_unit = matrix_unit(machine).map(|unit| match required {
            Some(lanes @ (32 | 64)) => spirv::MatrixUnit { lanes, ..unit },
            _ => unit,
        });
        let heap_has_fmasks = stage::heap_has_fmasks(options.pipeline.layout.as_ref(), machine);
        memory
            .read(self.spirv, &spirv::Options { entry, stage, specialization, matrix_unit, heap_has_fmasks })
            .map_err(reader_error)
    }

    fn words(&self) -> u32 {
        (self.spirv.len() / 4) as u32
    }
}

fn inline(
    shader: &mut wavesmith_ir::shader::Shader,
    inlinings: Option<Inlinings>,
    spares: &mut Spares,
) -> Result<(), Error> {
    shader.module.inlinings = inlinings;
    wavesmith_opt::inline_shader(shader, spares).map_err(|error| optimizer_error(Input::SpirV(&[]), error))
}

/// The shader whose waves the one at `index` shares. Its places in the input follow those of that one.
fn first_half(stages: &[ShaderStage], index: usize, machine: isa::Target) -> Option<usize> {
    let find = |stage| stages.iter().position(|&other| other == stage);
    match stages[index] {
        _ if !machine.has_feature(Feature::MergedStages) => None,
        ShaderStage::Geometry if stages.contains(&ShaderStage::TessellationControl) => {
            find(ShaderStage::TessellationEvaluation)
        }
        ShaderStage::Geometry => find(ShaderStage::TessellationEvaluation).or(find(ShaderStage::Vertex)),
        ShaderStage::TessellationControl => find(ShaderStage::Vertex),
        _ => None,
    }
}

/// Points an error at the one of `inputs`, laid end to end, that it is in.
fn in_inputs(error: Error, inputs: &[usize], shaders: &[Shader]) -> Error {
    match (error.diagnostic().location, inputs) {
        (Some(Location::Word(word)), &[first, second]) if word >= shaders[first].words() as usize => {
            error.at(Some(Location::Word(word - shaders[first].words() as usize))).in_input(second)
        }
        _ => error.in_input(inputs[0]),
    }
}

fn shader_machine(target: &Target) -> Result<isa::Target, Error> {
    let machine = target.machine_for(None)?;
    match machine.has_feature(isa::Feature::Graphics) {
        true => Ok(machine),
        false => Err(package::no_graphics(machine, "SPIR-V shaders")),
    }
}

fn matrix_unit(machine: isa::Target) -> Option<spirv::MatrixUnit> {
    let multiplies = |factor| {
        let matrix = isa::Matrix::wmma(isa::Element::F32, [factor; 2], 16, false);
        matrix.opcode().is_some_and(|opcode| machine.has(opcode))
    };
    multiplies(isa::Element::F16).then(|| spirv::MatrixUnit {
        lanes: machine.wave_size().lanes(),
        is_replicated: machine.has_feature(Feature::ReplicatedMatrices),
        has_float8: multiplies(isa::Element::Fp8),
    })
}

impl Target {
    /// The multiplies of cooperative matrices that compile for the processor, in either wave size: what a driver
    /// answers to `vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR`. Shaders may use bfloat16 and float8 exactly if
    /// one of these does.
    ///
    /// ```
    /// use wavesmith::{Target, vulkan::ComponentType};
    ///
    /// let has_float8 = |target: Target| target.cooperative_matrices().any(|it| it.a == ComponentType::Float8E4M3);
    /// assert!(has_float8("gfx1201".parse()?) && !has_float8("gfx1100".parse()?));
    /// # Ok::<(), wavesmith::Error>(())
    /// ```
    pub fn cooperative_matrices(&self) -> impl Iterator<Item = CooperativeMatrix> + use<> {
        matrix_unit(self.machine).into_iter().flat_map(spirv::MatrixUnit::multiplies)
    }

    /// The vertex buffer table for a draw whose shader was compiled with [`VertexInput::dynamic`]. `buffers` go by
    /// binding. A shader whose last input is at location n reads only the first `4 + 12 * (n + 1)` dwords.
    ///
    /// An attribute that lies outside its buffer reads zeros, with an alpha of 1 if its format has none.
    pub fn vertex_table(
        &self,
        input: &VertexInput,
        buffers: &[VertexBuffer],
    ) -> Result<[u32; VERTEX_TABLE_DWORDS], Error> {
        stage::vertex_table(self.machine, input, buffers).map_err(stage_error)
    }
}

/// The name and the stage of each entry point of a module. One of a stage that is not compiled has `None`.
pub fn entry_points(spirv: &[u8]) -> Result<Vec<(String, Option<Stage>)>, Error> {
    let entries = spirv::entry_points(spirv).map_err(reader_error)?;
    Ok(entries.into_iter().map(|entry| (entry.name, entry.stage.map(Stage::of_shader))).collect())
}

/// The ids of a module's specialisation constants.
pub fn specialization_ids(spirv: &[u8]) -> Result<Vec<u32>, Error> {
    spirv::specialization_ids(spirv).map_err(reader_error)
}

/// Each entry point of a module alone, as the optimiser would get it. Those for ray tracing stay together.
pub(crate) fn lower(target: &Target, bytes: &[u8], options: &Options) -> Result<Module, Error> {
    let (mut module, machine) = (Module::default(), shader_machine(target)?);
    let (mut memory, mut for_rays) = (spirv::Memory::default(), Vec::new());
    for (name, stage) in entry_points(bytes)? {
        let mut shader =
            Shader { entry: Some(&name), stage, ..Shader::new(bytes) }.read(&mut memory, machine, options)?;
        inline(&mut shader, None, &mut memory.spares)?;
        if shader.interface.stage.is_ray() {
            for_rays.push(shader);
            continue;
        }
        let (lowered, _) =
            stage::lower(vec![shader], &options.pipeline, machine, &mut module).map_err(stage_error)?;
        module.functions.extend(lowered.into_iter().map(|lowered| lowered.function));
    }
    if !for_rays.is_empty() {
        stage::lower_rays(for_rays, &options.pipeline, machine, &mut module).map_err(stage_error)?;
    }
    Ok(module)
}

impl Compiler {
    /// Compiles any stages of one pipeline, or any one shader. Outputs that the next stage does not read are dropped,
    /// constant ones move into it, and the rest are packed.
    ///
    /// A ray-tracing pipeline has any number of shaders of each stage: see [`Rays`] and [`Output::rays`].
    pub fn link(
        &mut self,
        target: &Target,
        shaders: &[Shader<'_>],
        options: &Options,
    ) -> Result<Output, Error> {
        self.guarded(Monitor::new(options, None), |compiler, monitor| {
            compiler.run_vulkan(target, &[shaders], monitor)
        })
    }

    /// Likewise, and shows `observer` each shader after each pass.
    pub fn link_observed<'a>(
        &mut self,
        target: &Target,
        shaders: &[Shader<'_>],
        options: &'a Options,
        observer: &'a mut Observer<'a>,
    ) -> Result<Output, Error> {
        self.guarded(Monitor::new(options, Some(observer)), |compiler, monitor| {
            compiler.run_vulkan(target, &[shaders], monitor)
        })
    }

    /// The entry points of a module make a pipeline if they can, and otherwise an unlinked object.
    pub(crate) fn run_spirv(
        &mut self,
        target: &Target,
        bytes: &[u8],
        monitor: &mut Monitor<'_>,
    ) -> Result<Output, Error> {
        let mut entries = entry_points(bytes)?;
        entries.retain(|entry| monitor.options.entry.as_ref().is_none_or(|name| *name == entry.0));
        if entries.len() < 2 {
            return self.run_vulkan(target, &[&[Shader::new(bytes)]], monitor);
        }
        let shaders: Vec<Shader> = entries
            .iter()
            .map(|(name, stage)| Shader { entry: Some(name), stage: *stage, ..Shader::new(bytes) })
            .collect();
        let stages: Option<Vec<Stage>> = shaders.iter().map(|shader| shader.stage).collect();
        let is_ray = |shader: &Shader| shader.stage.is_some_and(|stage| Stage::RAYS.contains(&stage));
        if shaders.iter().any(is_ray) && !shaders.iter().all(is_ray) {
            let error = Error::new(ErrorKind::Options, "the module has shaders for ray tracing, and others");
            return Err(error.with_help("choose an entry point, or link those of one pipeline"));
        }
        let size = if is_ray(&shaders[0]) || stages.is_some_and(|stages| is_whole_pipeline(&stages)) {
            shaders.len()
        } else {
            1
        };
        let pipelines: Vec<&[Shader]> = shaders.chunks(size).collect();
        // All of them are the one input.
        let mut output = self.run_vulkan(target, &pipelines, monitor).map_err(|error| error.in_input(0))?;
        output.warnings.iter_mut().for_each(|warning| warning.input = 0);
        Ok(output)
    }

    fn run_vulkan(
        &mut self,
        target: &Target,
        pipelines: &[&[Shader<'_>]],
        monitor: &mut Monitor<'_>,
    ) -> Result<Output, Error> {
        let (started, machine, options) = (Instant::now(), shader_machine(target)?, monitor.options);
        // Each stage's module is only a place for messages to point into.
        let input = Input::SpirV(&[]);
        let (mut module, mut compiled, mut last_state) =
            (Module::default(), Vec::<Compiled>::with_capacity(2), None);
        // Several pipelines are all of one input.
        let inputs = pipelines.iter().take(usize::from(options.keeps_lines())).copied().flatten();
        let mut maps = Vec::from_iter(inputs.map(|shader| spirv::source_map(shader.spirv)));
        module.inlinings = maps.iter().any(|map| !map.is_empty()).then(Inlinings::default);
        for shaders in pipelines {
            let mut read = Vec::with_capacity(shaders.len());
            for (index, shader) in shaders.iter().enumerate() {
                read.push(
                    shader.read(&mut self.reader, machine, options).map_err(|error| error.in_input(index))?,
                );
            }
            let stages = Vec::from_iter(read.iter().map(|shader| shader.interface.stage));
            if stages.iter().any(|stage| stage.is_ray()) {
                return self.run_rays(target, shaders, read, &maps, started, monitor);
            }
            for (index, shader) in read.iter_mut().enumerate() {
                let first = first_half(&stages, index, machine);
                if let Some(first) = first {
                    shader
                        .module
                        .functions
                        .values_mut()
                        .for_each(|func| func.shift_locs(shaders[first].words()));
                    if let Ok([map, own]) = maps.get_disjoint_mut([first, index]) {
                        map.append(own, shaders[first].words());
                    }
                }
                inline(shader, module.inlinings.clone(), &mut self.reader.spares).map_err(|error| {
                    in_inputs(error, &Vec::from_iter(first.into_iter().chain([index])), shaders)
                })?;
                package::choose_abi(target, shader.module.functions.values())?;
            }
            // An observer sees one entry point after the other, so those of a link begin after lowering.
            let is_single = read.len() == 1;
            if let [shader] = &read[..] {
                monitor.enter(&shader.function().name, compiled.len());
                monitor.after_ir("read", &shader.module, shader.function());
                monitor.proceed()?;
            }
            let (mut lowered, mut state) =
                stage::lower(read, &options.pipeline, machine, &mut module).map_err(stage_error)?;
            state.follow_inputs(&mut lowered);
            for (index, stage::Lowered { mut function, target: machine, shaders: parts }) in
                lowered.into_iter().enumerate()
            {
                monitor.enter(&function.name, compiled.len());
                if !is_single || index > 0 {
                    monitor.after_ir("read", &module, &function);
                }
                monitor.after_ir("stage", &module, &function);
                let inputs = Vec::from_iter(parts.iter().map(|part| part.0));
                let entry = self.compile_function(input, &mut module, &mut function, machine, monitor);
                self.reader.spares.keep(function);
                let mut entry = entry.map_err(|error| in_inputs(error, &inputs, shaders))?;
                entry.interface.input = inputs[0];
                entry.interface.shaders =
                    parts.into_iter().map(|(input, stage)| (input, Stage::of_shader(stage))).collect();
                compiled.push(entry);
            }
            last_state = Some(state);
        }

        let state = last_state.filter(|_| pipelines.len() == 1);
        let metadata = match &state {
            Some(state) => {
                state.metadata(compiled.iter_mut().map(|entry| (&mut entry.code.function, entry.code.system)))
            }
            None => unlinked(&mut compiled),
        };
        let container = Container::Pal(Box::new(metadata));
        let mut sizes = compiled.iter().map(|entry| entry.code.function.mode.wave_size);
        let only_size = sizes.next().filter(|&first| sizes.all(|size| size == first));
        let machine = only_size.and_then(|size| machine.with_wave_size(size).ok()).unwrap_or(machine);
        let mut source = Source::new(input, module);
        source.maps = maps;
        let mut output = package::finish(source, machine, container, compiled, started, monitor.options)?;
        output.pipeline = state.map(|state| state.pipeline);
        _ = monitor.after("write", None, None);
        Ok(output)
    }
}

/// Whether these are exactly the stages of a pipeline that draws.
fn is_whole_pipeline(stages: &[Stage]) -> bool {
    use Stage::*;
    let forms: [&[Stage]; 6] = [
        &[Vertex],
        &[Vertex, Geometry],
        &[Vertex, TessellationControl, TessellationEvaluation],
        &[Vertex, TessellationControl, TessellationEvaluation, Geometry],
        &[Mesh],
        &[Task, Mesh],
    ];
    let is_form =
        |form: &&[Stage]| form.len() + 1 == stages.len() && form.iter().all(|stage| stages.contains(stage));
    stages.contains(&Fragment) && forms.iter().any(is_form)
}

/// Entry points of different stages may share a name, which their symbols then cannot.
fn unlinked(compiled: &mut [Compiled]) -> pal::Pipeline {
    let (mut names, mut taken) = (std::collections::BTreeSet::new(), std::collections::BTreeMap::new());
    for entry in compiled {
        if !names.insert(entry.interface.name.as_str()) {
            let name = format!("{}.{}", entry.interface.name, entry.interface.convention);
            let count = taken.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
            entry.code.function.name = if *count == 0 { name } else { format!("{name}.{count}") };
        }
    }
    pal::Pipeline { spill_threshold: pal::NO_SPILL, ..pal::Pipeline::default() }
}

impl Output {
    /// For a pipeline from SPIR-V: the description that it was compiled with, with what was left open filled
    /// in. That is the layout, each stage's user SGPRs, and the varyings.
    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.as_ref()
    }
}

fn reader_error(error: spirv::Error) -> Error {
    let kind = match error.cause {
        spirv::Cause::Invalid(_) | spirv::Cause::NotSpirv => ErrorKind::Invalid,
        spirv::Cause::Unsupported(_) | spirv::Cause::Assembly | spirv::Cause::Source => {
            ErrorKind::Unsupported
        }
        spirv::Cause::Limit { .. } => ErrorKind::Limit,
        spirv::Cause::Options(_) => ErrorKind::Options,
    };
    match error.instruction {
        Some((word, name)) => {
            Error::new(kind, format!("{name}: {}", error.cause)).at(Some(Location::Word(word as usize)))
        }
        None => Error::new(kind, error.cause),
    }
}

fn stage_error(error: stage::Error) -> Error {
    let kind = match error {
        stage::Error::Description(_) => ErrorKind::Options,
        stage::Error::Unsupported(_) => ErrorKind::Unsupported,
        stage::Error::Limit { .. } => ErrorKind::Limit,
    };
    Error::new(kind, error)
}
