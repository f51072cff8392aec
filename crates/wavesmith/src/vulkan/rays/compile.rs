//! Compiles the shaders of a ray-tracing pipeline, or of a library, into one object.
//!
//! Any function may hold code of any shader, so places in the input count through all modules, laid end to end.

use std::time::Instant;

use wavesmith_debug::SourceMap;
use wavesmith_elf::{Container, Resources, pal};
use wavesmith_ir::{Convention, Function, Inlinings, Linkage, Module};
use wavesmith_isa as isa;
use wavesmith_stage::{self as stage, LoweredRays};

use super::{RayCode, RayPipeline, RayShader};
use crate::monitor::Monitor;
use crate::package::{self, Compiled};
use crate::source::Source;
use crate::vulkan::{Shader, inline, stage_error};
use crate::{Compiler, Diagnostic, Error, Input, Location, Output, Stage, Target};

/// Each module is only a place for messages to point into.
const INPUT: Input<'static> = Input::SpirV(&[]);

/// Points a message at the shader that it is in. `starts` has the first word of each.
fn locate(diagnostic: &mut Diagnostic, starts: &[u32]) {
    if let Some(Location::Word(word)) = &mut diagnostic.location {
        diagnostic.input = starts.partition_point(|&start| start as usize <= *word) - 1;
        *word -= starts[diagnostic.input] as usize;
    }
}

impl Compiler {
    /// `read` has what the reader made of `shaders`, and `maps` their debug information if that is kept.
    pub(in crate::vulkan) fn run_rays(
        &mut self,
        target: &Target,
        shaders: &[Shader<'_>],
        mut read: Vec<wavesmith_ir::shader::Shader>,
        maps: &[SourceMap],
        started: Instant,
        monitor: &mut Monitor<'_>,
    ) -> Result<Output, Error> {
        let (mut source, mut starts, mut end) = (Source::new(INPUT, Module::default()), Vec::new(), 0u32);
        source.module.inlinings = maps.iter().any(|map| !map.is_empty()).then(Inlinings::default);
        let mut whole = SourceMap::default();
        for (index, (shader, given)) in read.iter_mut().zip(shaders).enumerate() {
            package::choose_abi(target, shader.module.functions.values())?;
            shader.module.functions.values_mut().for_each(|func| func.shift_locs(end));
            maps.get(index).into_iter().for_each(|map| whole.append(map, end));
            starts.push(end);
            end = end
                .checked_add(given.words())
                .filter(|&words| words as usize <= crate::MAX_INPUT_BYTES)
                .ok_or_else(|| {
                    let message =
                        format!("the shaders together exceed the limit of {} words", crate::MAX_INPUT_BYTES);
                    Error::new(crate::ErrorKind::Limit, message)
                })?;
        }
        source.maps = vec![whole];
        let mut result = self.compile_rays(source, read, target.machine_for(None)?, started, monitor);
        match &mut result {
            Ok(output) => output.warnings.iter_mut().for_each(|warning| locate(warning, &starts)),
            Err(error) => locate(error.diagnostic_mut(), &starts),
        }
        result
    }

    fn compile_rays(
        &mut self,
        mut source: Source<'_>,
        mut read: Vec<wavesmith_ir::shader::Shader>,
        machine: isa::Target,
        started: Instant,
        monitor: &mut Monitor<'_>,
    ) -> Result<Output, Error> {
        let (options, module) = (monitor.options, &mut source.module);
        for shader in &mut read {
            inline(shader, module.inlinings.clone(), &mut self.reader.spares)?;
        }
        if let [shader] = &read[..] {
            monitor.enter(&shader.function().name, 0);
            monitor.after_ir("read", &shader.module, shader.function());
            monitor.proceed()?;
        }
        let lowered = stage::lower_rays(read, &options.pipeline, machine, module).map_err(stage_error)?;
        show(module, monitor)?;

        source.is_open = lowered.is_library;
        let roots = lowered.launch.into_iter().chain(source.exported_functions()).collect();
        let mut compiled = self.compile_with_calls(&mut source, roots, lowered.target, monitor)?;
        let mut rays = describe(&lowered, &mut compiled);
        let depth = options.pipeline.rays.max_recursion_depth;
        rays.stack_bytes = RayPipeline::default_stack_bytes(rays.shaders.iter(), depth);
        let metadata = match compiled.first_mut().filter(|_| lowered.launch.is_some()) {
            Some(Compiled { code, .. }) => {
                code.function.resources.scratch_bytes =
                    rays.checked_scratch(rays.stack_bytes, lowered.target)?;
                lowered.state.metadata([(&mut code.function, code.system)].into_iter())
            }
            None => pal::Pipeline { spill_threshold: pal::NO_SPILL, ..pal::Pipeline::default() },
        };
        let container = Container::Pal(Box::new(metadata));
        let mut output = package::finish(source, lowered.target, container, compiled, started, options)?;
        rays.find_functions(&output);
        (output.pipeline, output.rays) = (Some(lowered.state.pipeline), Some(Box::new(rays)));
        _ = monitor.after("write", None, None);
        Ok(output)
    }
}

/// Shows an observer the whole module. A step has one function apart from its module, and that is the last.
fn show(module: &mut Module, monitor: &mut Monitor<'_>) -> Result<(), Error> {
    let Some(last) = module.functions.keys().next_back() else { return Ok(()) };
    let mut stand_in = Function::new("", Convention::Function);
    stand_in.linkage = Linkage::Prototype;
    let function = std::mem::replace(&mut module.functions[last], stand_in);
    monitor.enter(&function.name, 0);
    monitor.after_ir("stage", module, &function);
    module
        .functions
        .values()
        .filter(|it| it.linkage.has_body())
        .for_each(|it| monitor.verify("stage", module, it));
    module.functions[last] = function;
    monitor.proceed()
}

/// Also tells each of `compiled` which shaders it runs.
fn describe(lowered: &LoweredRays, compiled: &mut [Compiled]) -> RayPipeline {
    let entries = usize::from(lowered.launch.is_some());
    let mut shaders = Vec::with_capacity(lowered.shaders.len());
    for (index, shader) in lowered.shaders.iter().enumerate() {
        let own = compiled.iter().position(|it| it.interface.id == Some(shader.function));
        let (code, stack_bytes) = match own {
            Some(own) => {
                (RayCode::Called { function: own - entries, offset: 0 }, compiled[own].own.scratch_bytes)
            }
            None => (RayCode::Inlined(shader.number), 0),
        };
        let stage = Stage::of_shader(shader.stage);
        if own.is_some() || stage == Stage::RayGeneration {
            compiled[own.unwrap_or(0)].interface.shaders.push((index, stage));
        }
        shaders.push(RayShader { stage, code, stack_bytes, traces: shader.traces });
    }
    let mut launch = Resources::default();
    if let [Compiled { interface, own, .. }] = &mut compiled[..entries] {
        if interface.shaders.is_empty() {
            let generating = shaders.iter().enumerate().filter(|it| it.1.stage == Stage::RayGeneration);
            interface.shaders.extend(generating.map(|(index, shader)| (index, shader.stage)));
        }
        launch = *own;
    }
    let (groups, lanes) = (lowered.groups.clone(), lowered.target.wave_size().lanes());
    RayPipeline { shaders, groups, stack_bytes: 0, is_joinable: lowered.is_library, lanes, launch }
}
