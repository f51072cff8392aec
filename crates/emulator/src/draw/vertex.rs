//! The legacy vertex stage, which runs a vertex shader, a domain shader or a copy shader.
//!
//! Vertices are never shared between primitives, so a wave with `n` triangles has `3 n` of them.

use wavesmith_isa::registers::*;

use super::batch::{Batch, Input, Limits, Reuse};
use super::inputs::{self, Launcher};
use super::outputs::{Layout, Outputs, Sink};
use super::require;
use super::streamout::Streamout;
use crate::device::Device;
use crate::error::Error;
use crate::launch::shader::Shader;
use crate::memory::Memory;
use crate::options::Statistics;

pub(super) struct VertexStage<'a> {
    launcher: Launcher<'a>,
    layout: Layout<'a>,
    streamout: Streamout<'a>,
}

impl<'a> VertexStage<'a> {
    pub fn new(memory: &mut Memory, shader: &'a Shader, registers: &'a RegisterFile) -> Result<Self, Error> {
        use vgt_shader_stages_en::{GS_EN, HS_EN};
        let is_domain = registers.is_set(HS_EN) && !registers.is_set(GS_EN);
        inputs::check_off_chip(registers, spi_shader_pgm_rsrc2_vs::OC_LDS_EN, is_domain)?;
        let mut launcher = Launcher::new(memory, shader, registers, None, shader.setup.lanes())?;
        launcher.runner.setup.follows_parameters = true;
        Ok(VertexStage {
            layout: Layout::new(launcher.runner.target(), registers),
            launcher,
            streamout: Streamout::new(registers)?,
        })
    }

    pub fn statistics(&self) -> Statistics {
        self.launcher.runner.statistics()
    }

    /// A stream that is neither rasterised nor captured is dropped.
    pub fn shade(
        &mut self,
        device: &mut Device,
        stream: usize,
        batch: &Batch,
        sink: &mut Sink,
    ) -> Result<(), Error> {
        let is_rasterised = self.streamout.is_rasterised(stream);
        if !is_rasterised && !self.streamout.is_on(stream) {
            return Ok(());
        }
        let lanes = self.launcher.runner.setup.lanes();
        for group in batch.groups(Limits { vertices: lanes, primitives: lanes, reuse: Reuse::None }) {
            self.run(device, stream, &group)?;
            if !is_rasterised {
                let is_silent = self.launcher.runner.waves()[0].exports.is_empty();
                require(is_silent, "a wave of a stream that is not rasterised must export nothing")?;
                continue;
            }
            let outputs =
                Outputs { layout: self.layout, waves: self.launcher.runner.waves(), memory: &device.memory };
            let vertices: Vec<_> =
                (0..group.inputs.len()).map(|thread| outputs.vertex(thread)).collect::<Result<_, _>>()?;
            vertices.chunks(group.size).try_for_each(|corners| sink(device, corners.to_vec()))?;
        }
        Ok(())
    }

    /// Runs one wave.
    fn run(&mut self, device: &mut Device, stream: usize, group: &Batch) -> Result<(), Error> {
        let Layout { target, registers, .. } = self.layout;
        let last = registers.get(spi_shader_pgm_rsrc1_vs::VGPR_COMP_CNT);
        let has_primitive_id = last >= 2
            && registers.is_set(vgt_primitiveid_en::PRIMITIVEID_EN)
            && matches!(group.inputs[0], Input::Vertex { .. });
        let streamout = self.streamout.admit(device, stream, group);
        self.launcher.run(device, group.name(), group.inputs.len(), |wave, start| {
            // A domain shader has the SGPR of the streamout configuration, with or without one.
            let next = wave.set_inputs(start.next_sgpr, streamout.iter().copied());
            let next = next + u8::from(streamout.is_empty() && group.off_chip.is_some());
            wave.set_inputs(next, group.off_chip.into_iter().chain(start.scratch_offset));
            inputs::activate(wave, group.inputs.len());
            inputs::set_vertices(wave, target, 0, last, &group.inputs);
            if has_primitive_id {
                wave.set_input(2, wave.exec(), |lane| group.primitives[lane / group.size].id);
            }
        })?;
        Ok(())
    }
}
