//! Our own stand-in for a Vulkan driver: it compiles a script's pipelines, and launches them on the emulator.
//!
//! A processor's second wave size also takes the other side of each choice that a driver has.

mod descriptors;
mod draw;
mod images;
mod rays;

use std::rc::Rc;

use anyhow::{Context, Result};
use wavesmith::{Output, vulkan};
use wavesmith_emulator::{Device, Options, Program, UndefinedValues, WaveOrder};
use wavesmith_isa::Target;
use wavesmith_scene::Shape;

use super::driver::Driver;
use super::rays::{StructureId, Trace};
use super::script::{BufferId, ClearValues, DrawCall, Groups, Pipeline, PipelineId, Script};
use super::shaders::Shaders;

pub struct Direct<'a> {
    script: &'a Script,
    shaders: Shaders<'a>,
    target: Target,
    is_second_run: bool,
    device: Device,
    /// One for each of the script's buffers.
    addresses: Vec<u64>,
    /// Likewise for its acceleration structures.
    structures: Vec<u64>,
    loaded: Vec<(Rc<Output>, Program)>,
}

impl<'a> Direct<'a> {
    pub fn new(script: &'a Script, shaders: Shaders<'a>, target: Target) -> Result<Self> {
        let is_second_run = target.wave_size() != Target::new(target.processor()).wave_size();
        let wave_order = if is_second_run { WaveOrder::Backward } else { WaveOrder::Forward };
        let undefined = UndefinedValues::Forbid;
        let mut device = Device::new(Options { wave_order, undefined, ..Options::default() });
        let addresses =
            script.buffers.iter().map(|buffer| device.memory.allocate(&images::storage(buffer))).collect();
        let shape = if is_second_run { Shape::Deep } else { Shape::Balanced };
        let structures = rays::build(script, target, shape, &mut device.memory)?;
        Ok(Direct {
            script,
            shaders,
            target,
            is_second_run,
            device,
            addresses,
            structures,
            loaded: Vec::new(),
        })
    }

    fn contents(&self, buffer: BufferId) -> Result<Vec<u8>> {
        let read = |(start, size)| self.device.memory.read(self.addresses[buffer] + start, size);
        let parts = images::parts(&self.script.buffers[buffer]).into_iter().map(read);
        Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The index of the loaded pipeline, and the user data that binds its resources.
    fn prepare(
        &mut self,
        pipeline: &Pipeline,
        mut description: vulkan::Pipeline,
    ) -> Result<(usize, Vec<u32>)> {
        let (layout, user_data) = self.bind(pipeline)?;
        description.layout = Some(layout);
        if self.is_second_run {
            (description.rays.stack_entries, description.rays.inline) = (Some(8), Some(false));
        }
        if self.shaders.is_apart {
            description.rays.lds_bytes = Some(0);
        }
        Ok((self.load(pipeline, description)?, user_data))
    }

    fn load(&mut self, pipeline: &Pipeline, description: vulkan::Pipeline) -> Result<usize> {
        let output = self.shaders.compile(pipeline, description)?;
        if let Some(index) = self.loaded.iter().position(|other| Rc::ptr_eq(&other.0, &output)) {
            return Ok(index);
        }
        let program = self.device.load(output.elf())?;
        self.loaded.push((output, program));
        Ok(self.loaded.len() - 1)
    }
}

impl Driver for Direct<'_> {
    fn write(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut contents = self.contents(buffer)?;
        let place = contents.get_mut(offset..offset + bytes.len()).context("the write leaves its buffer")?;
        place.copy_from_slice(bytes);
        for (index, (start, size)) in images::parts(&self.script.buffers[buffer]).into_iter().enumerate() {
            self.device.memory.write(self.addresses[buffer] + start, &contents[index * size..][..size])?;
        }
        Ok(())
    }

    fn read(&mut self, buffer: BufferId) -> Result<Vec<u8>> {
        self.contents(buffer)
    }

    fn address(&self, buffer: BufferId) -> u64 {
        self.addresses[buffer]
    }

    fn structure_address(&self, structure: StructureId) -> u64 {
        self.structures[structure]
    }

    fn trace(&mut self, pipeline: PipelineId, trace: &Trace) -> Result<()> {
        self.trace_rays(pipeline, trace)
    }

    fn clear(&mut self, pipeline: PipelineId, values: ClearValues) -> Result<()> {
        self.clear_attachments(&self.script.pipelines[pipeline], values)
    }

    fn dispatch(&mut self, pipeline: PipelineId, groups: Groups) -> Result<()> {
        let groups = self.counts(groups)?;
        let (index, user_data) = self.prepare(&self.script.pipelines[pipeline], Default::default())?;
        self.device.dispatch_pipeline(&self.loaded[index].1, groups, &user_data)?;
        Ok(())
    }

    fn draw(&mut self, pipeline: PipelineId, call: &DrawCall) -> Result<()> {
        let call = self.direct_call(call)?;
        self.launch_draw(&self.script.pipelines[pipeline], &call)
    }

    fn compile(&mut self, pipeline: PipelineId) -> Result<()> {
        self.load(&self.script.pipelines[pipeline], Default::default()).map(drop)
    }
}
