//! What a script needs of a driver, and the run of its commands on one.

use anyhow::{Context, Result};

use super::rays::{StructureId, Trace};
use super::script::{Assembly, BufferId, ClearValues, Command, DrawCall, Groups, PipelineId, Script};

/// Holds the buffers of one script. Each call has ended when it returns.
pub trait Driver {
    fn write(&mut self, buffer: BufferId, offset: usize, bytes: &[u8]) -> Result<()>;
    /// Of an image, the first level.
    fn read(&mut self, buffer: BufferId) -> Result<Vec<u8>>;
    /// The device address of what is no image.
    fn address(&self, buffer: BufferId) -> u64;
    fn structure_address(&self, structure: StructureId) -> u64;
    fn clear(&mut self, pipeline: PipelineId, values: ClearValues) -> Result<()>;
    fn dispatch(&mut self, pipeline: PipelineId, groups: Groups) -> Result<()>;
    fn draw(&mut self, pipeline: PipelineId, call: &DrawCall) -> Result<()>;
    fn trace(&mut self, pipeline: PipelineId, trace: &Trace) -> Result<()>;
    /// Compiles a pipeline that no command runs.
    fn compile(&mut self, pipeline: PipelineId) -> Result<()>;

    /// The counts of a dispatch, which may be in a buffer.
    fn counts(&mut self, groups: Groups) -> Result<[u32; 3]> {
        match groups {
            Groups::Direct(counts) => Ok(counts),
            Groups::Indirect(buffer) => dwords(&self.read(buffer)?),
        }
    }

    /// The direct draw that does the same.
    fn direct_call(&mut self, call: &DrawCall) -> Result<DrawCall> {
        let Some(buffer) = call.indirect else { return Ok(call.clone()) };
        let bytes = self.read(buffer)?;
        if let Assembly::MeshTasks(_) = call.assembly {
            return Ok(DrawCall { assembly: Assembly::MeshTasks(dwords(&bytes)?), ..DrawCall::default() });
        }
        let [count, instances, first_index, first, first_instance] = match call.is_indexed {
            true => dwords(&bytes)?,
            false => {
                dwords(&bytes).map(|[count, instances, first, base]| [count, instances, 0, first, base])?
            }
        };
        let instances = first_instance..first_instance + instances;
        Ok(DrawCall { first, first_index, count, instances, indirect: None, ..call.clone() })
    }
}

fn dwords<const N: usize>(bytes: &[u8]) -> Result<[u32; N]> {
    let dwords = bytes.as_chunks().0.first_chunk().context("the indirect command is too short")?;
    Ok(dwords.map(u32::from_le_bytes))
}

pub fn run(script: &Script, driver: &mut impl Driver) -> Result<()> {
    for (line, command) in &script.commands {
        execute(script, driver, command).with_context(|| format!("line {line}"))?;
    }
    // A script may be there only to see that a pipeline compiles.
    if !script.runs_shaders() {
        for (id, _) in script.pipelines.iter().enumerate().filter(|(_, it)| !it.shaders.is_empty()) {
            driver.compile(id)?;
        }
    }
    Ok(())
}

fn execute(script: &Script, driver: &mut impl Driver, command: &Command) -> Result<()> {
    match *command {
        Command::Write { buffer, offset, ref bytes } => driver.write(buffer, offset, bytes),
        Command::Copy { from, to } => driver.read(from).and_then(|bytes| driver.write(to, 0, &bytes)),
        Command::CopyAddress { of, to } => driver.write(to, 0, &driver.address(of).to_le_bytes()),
        Command::CopyStructureAddress { of, to } => {
            driver.write(to, 0, &driver.structure_address(of).to_le_bytes())
        }
        Command::Clear { pipeline, values } => driver.clear(pipeline, values),
        Command::Dispatch { pipeline, groups } => driver.dispatch(pipeline, groups),
        Command::Draw { pipeline, ref call } => driver.draw(pipeline, call),
        Command::Trace { pipeline, ref trace } => driver.trace(pipeline, trace),
        Command::Expect { buffer, ref expectation } => {
            let other = expectation.other().map(|other| driver.read(other)).transpose()?;
            expectation.check(&script.buffers[buffer], &driver.read(buffer)?, &other.unwrap_or_default())
        }
    }
}
