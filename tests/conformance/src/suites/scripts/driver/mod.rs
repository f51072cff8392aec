//! Does a Vulkan driver's work for a script: compiles its pipelines, and runs its commands on the emulator.
//!
//! A processor's second wave size also takes the other side of each choice that a driver has.

mod descriptors;
mod draw;
mod images;

use anyhow::{Context as _, Result};
use wavesmith::vulkan;
use wavesmith_emulator::{Device, Options, Program, UndefinedValues, WaveOrder};
use wavesmith_isa::Target;

use super::script::{BufferId, Command, Pipeline, Script, Shader, Source, SubgroupSize};
use super::{Unsupported, unsupported};
use crate::case::wave_sizes;
use crate::context::Context;
use crate::manifest::Row;
use crate::{compile, spirv};

struct Compiled {
    shaders: Vec<Shader>,
    description: vulkan::Pipeline,
    program: Program,
}

pub struct Driver<'a> {
    context: &'a Context,
    row: &'a Row,
    script: &'a Script,
    target: Target,
    is_second_run: bool,
    device: Device,
    /// One for each of the script's buffers.
    addresses: Vec<u64>,
    compiled: Vec<Compiled>,
}

impl<'a> Driver<'a> {
    pub fn new(
        context: &'a Context,
        row: &'a Row,
        script: &'a Script,
        target: Target,
        undefined: UndefinedValues,
    ) -> Self {
        let is_second_run = target.wave_size() != Target::new(target.processor()).wave_size();
        let wave_order = if is_second_run { WaveOrder::Backward } else { WaveOrder::Forward };
        let mut device = Device::new(Options { wave_order, undefined, ..Options::default() });
        let addresses =
            script.buffers.iter().map(|buffer| device.memory.allocate(&images::storage(buffer))).collect();
        Driver { context, row, script, target, is_second_run, device, addresses, compiled: Vec::new() }
    }

    pub fn run(mut self) -> Result<()> {
        for (line, command) in &self.script.commands {
            self.execute(command).with_context(|| format!("line {line}"))?;
        }
        // A script may be there only to see that a pipeline compiles.
        if self.compiled.is_empty() {
            for pipeline in self.script.pipelines.iter().filter(|pipeline| !pipeline.shaders.is_empty()) {
                self.compile(pipeline, vulkan::Pipeline::default())?;
            }
        }
        Ok(())
    }

    fn execute(&mut self, command: &Command) -> Result<()> {
        let script = self.script;
        match *command {
            Command::Write { buffer, offset, ref bytes } => {
                self.device.memory.write(self.addresses[buffer] + offset as u64, bytes)?;
            }
            Command::Copy { from, to } => {
                let bytes = self.contents(from)?.to_vec();
                self.device.memory.write(self.addresses[to], &bytes)?;
            }
            Command::Clear { pipeline, values } => self.clear(&script.pipelines[pipeline], values)?,
            Command::Dispatch { pipeline, groups } => {
                let pipeline = &script.pipelines[pipeline];
                let (index, user_data) = self.prepare(pipeline, vulkan::Pipeline::default())?;
                self.device.dispatch_pipeline(&self.compiled[index].program, groups, &user_data)?;
            }
            Command::Draw { pipeline, ref call } => self.draw(&script.pipelines[pipeline], call)?,
            Command::Expect { buffer, ref expectation } => {
                expectation
                    .check(&script.buffers[buffer], self.contents(buffer)?, |other| self.contents(other))?;
            }
        }
        Ok(())
    }

    fn contents(&self, buffer: BufferId) -> Result<&[u8]> {
        Ok(self.device.memory.read(self.addresses[buffer], self.script.buffers[buffer].bytes.len())?)
    }

    /// The index of the compiled pipeline, and the user data that binds its resources.
    fn prepare(
        &mut self,
        pipeline: &Pipeline,
        mut description: vulkan::Pipeline,
    ) -> Result<(usize, Vec<u32>)> {
        let (layout, user_data) = self.bind(pipeline)?;
        description.layout = Some(layout);
        description.robust_buffer_access = self.script.has_feature("robustBufferAccess");
        Ok((self.compile(pipeline, description)?, user_data))
    }

    fn compile(&mut self, pipeline: &Pipeline, description: vulkan::Pipeline) -> Result<usize> {
        let is_same =
            |other: &Compiled| other.shaders == pipeline.shaders && other.description == description;
        if let Some(index) = self.compiled.iter().position(is_same) {
            return Ok(index);
        }
        let (target, index) = (self.target_for(pipeline)?, self.compiled.len());
        let name = format!("{}.{index}", self.row.file());
        let modules = pipeline.shaders.iter().map(|shader| self.build(shader)).collect::<Result<Vec<_>>>()?;
        let mut shaders = Vec::new();
        for (given, module) in pipeline.shaders.iter().zip(&modules) {
            self.context.keep(&name, target, &format!("{}.spv", given.stage), module)?;
            let mut shader = vulkan::Shader::new(module);
            (shader.entry, shader.stage) = (Some(given.entry.as_str()), given.compiler_stage());
            shader.specialization = Some(&given.specialization);
            shaders.push(shader);
        }
        let mut options = compile::options();
        options.pipeline = description;
        let output = compile::link(self.context, &name, &shaders, target, &options)?
            .map_err(|refusal| Unsupported(refusal.reason().unwrap_or_default().to_owned()))?;
        let program = self.device.load(output.elf())?;
        self.compiled.push(Compiled {
            shaders: pipeline.shaders.clone(),
            description: options.pipeline,
            program,
        });
        Ok(index)
    }

    fn target_for(&self, pipeline: &Pipeline) -> Result<Target> {
        let mut sizes = wave_sizes(self.target);
        let target = match pipeline.shaders.iter().find_map(|shader| shader.subgroup_size) {
            None => Some(self.target),
            Some(SubgroupSize::Least) => sizes.next(),
            Some(SubgroupSize::Greatest) => sizes.last(),
            Some(SubgroupSize::Exactly(lanes)) => sizes.find(|target| target.wave_size().lanes() == lanes),
        };
        target.map_or_else(|| unsupported("a subgroup size that the processor lacks"), Ok)
    }

    fn build(&self, shader: &Shader) -> Result<Vec<u8>> {
        let tools = &self.context.tools;
        let environment = shader.environment.as_deref().map_or_else(|| self.row.column("target_env"), Ok)?;
        let module = match &shader.source {
            Source::Glsl(text) => spirv::from_glsl(tools, text.as_bytes(), shader.stage, environment)?,
            Source::Hlsl(text) => {
                spirv::from_hlsl(tools, text.as_bytes(), shader.stage, environment, &shader.entry)?
            }
            Source::Assembly(text) => spirv::assemble(tools, text.as_bytes(), environment)?,
            Source::Binary(bytes) => bytes.clone(),
        };
        if shader.passes.is_empty() { Ok(module) } else { spirv::optimize(tools, &module, &shader.passes) }
    }
}
