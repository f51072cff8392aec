//! The packets that draw and dispatch.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use wavesmith_elf::pal::Stage;
use wavesmith_emulator::Options;
use wavesmith_emulator::draw::Draw;
use wavesmith_emulator::resource::Buffer;
use wavesmith_isa::Feature;
use wavesmith_isa::registers::*;

use crate::packet::{Opcode, Packet, address, bits};
use crate::processor::{Processor, SHADER_REGISTERS};
use crate::{contract, state};

/// The values of `SOURCE_SELECT`.
const INDICES_FROM_MEMORY: u32 = 0;
pub const COUNTED_INDICES: u32 = 2;
/// By `INDEX_TYPE`.
const INDEX_BYTES: [usize; 3] = [2, 4, 1];

/// In a mesh shader of one wave, ACO does not wait for the stores to the attribute ring.
static MESH_ERRATA: LazyLock<Vec<Feature>> =
    LazyLock::new(|| [Options::for_aco().tolerate, &[Feature::AttributeRingHazard]].concat());

impl Processor<'_> {
    pub fn choose_strictness(&mut self) {
        let options = match self.substitute {
            Some(_) => Options::default(),
            None if self.registers.is_set(vgt_shader_stages_en::GS_FAST_LAUNCH) => {
                Options { tolerate: &MESH_ERRATA, ..Options::for_aco() }
            }
            None => Options::for_aco(),
        };
        let Options { conformant_truncation, step_limit, .. } = self.device.options;
        self.device.options = Options { conformant_truncation, step_limit, ..options };
    }

    pub fn dispatch(&mut self, size: [u32; 3], initiator: u32) -> Result<()> {
        self.registers.set(COMPUTE_DISPATCH_INITIATOR, initiator);
        contract::check_dispatch(&self.registers)?;
        self.choose_strictness();
        let Some(substitute) = &mut self.substitute else {
            self.executed += self.device.dispatch_registers(self.target, &self.registers, size)?;
            return Ok(());
        };
        substitute.launches += 1;
        let program = self.device.load(&substitute.elf)?;
        let mut groups = size;
        if self.registers.is_set(compute_dispatch_initiator::USE_THREAD_DIMENSIONS) {
            let shader = program.pipeline().and_then(|pipeline| pipeline.stage(Stage::Cs));
            let group =
                shader.and_then(|it| it.threadgroup_dimensions).context("the workgroup has no size")?;
            groups = [0, 1, 2].map(|axis| size[axis].div_ceil(group[axis]));
        }
        self.executed += self.device.dispatch_pipeline(&program, groups, &substitute.user_data)?;
        Ok(())
    }

    pub fn dispatch_indirect(&mut self, packet: Packet) -> Result<()> {
        let (place, initiator) = match *packet.body {
            [offset, initiator] => (self.argument_base + u64::from(offset), initiator),
            // The form of the compute rings.
            [low, high, initiator] => (address(low, high), initiator),
            _ => bail!("the packet has the wrong size"),
        };
        let size = self.read(place, 3)?;
        self.dispatch([size[0], size[1], size[2]], initiator)
    }

    /// The index buffer is its address, and how many indices it holds.
    pub fn draw(&mut self, count: u32, index_buffer: (u64, u32), initiator: u32) -> Result<()> {
        if self.registers.is_set(vgt_shader_stages_en::GS_FAST_LAUNCH) {
            return self.draw_mesh(self.flattened_grid(count)?, initiator);
        }
        self.registers.set(VGT_DRAW_INITIATOR, initiator);
        contract::check_draw(&self.registers)?;
        let indices = match self.registers.get(vgt_draw_initiator::SOURCE_SELECT) {
            INDICES_FROM_MEMORY => self.indices(count, index_buffer)?,
            COUNTED_INDICES => (0..count).map(Some).collect(),
            other => bail!("{} = {other} is not modelled", vgt_draw_initiator::SOURCE_SELECT),
        };
        let instances = self.registers.get(VGT_NUM_INSTANCES);
        let draw = Draw { indices, instances: 0..instances, ..state::read(self.target, &self.registers)? };
        self.launch(draw)
    }

    /// Runs the driver's shaders, or their substitute.
    pub fn launch(&mut self, draw: Draw) -> Result<()> {
        self.choose_strictness();
        let Some(substitute) = &mut self.substitute else {
            self.executed += self.device.draw_registers(self.target, &self.registers, &draw)?;
            self.device.save_stream_counters(&mut self.registers);
            return Ok(());
        };
        substitute.launches += 1;
        let generation = self.target.generation();
        let draw = Draw {
            base_vertex: substitute.base_vertex,
            instances: substitute.base_instance..substitute.base_instance + draw.instances.end,
            draw_index: substitute.draw_index,
            view_index: substitute.view_index(),
            feedback: substitute.feedback,
            user_data: substitute.user_data.clone(),
            vertex_buffers: substitute
                .vertex_buffers
                .iter()
                .map(|words| Buffer::decode(words, generation))
                .collect(),
            ..draw
        };
        let program = self.device.load(&substitute.elf)?;
        self.executed += self.device.draw(&program, &draw)?;
        Ok(())
    }

    /// An index past the end of the buffer is 0.
    fn indices(&self, count: u32, (start, room): (u64, u32)) -> Result<Vec<Option<u32>>> {
        let kind = self.registers.get(vgt_index_type::INDEX_TYPE);
        let Some(&size) = INDEX_BYTES.get(kind as usize) else { bail!("there is no index type {kind}") };
        let present = size * count.min(room) as usize;
        let bytes = if present == 0 { &[] } else { self.device.memory.read(start, present)? };
        let restart = self.registers.get(VGT_MULTI_PRIM_IB_RESET_INDX) & u32::MAX >> (32 - 8 * size);
        let restart = self.registers.is_set(vgt_multi_prim_ib_reset_en::RESET_EN).then_some(restart);
        let stored = bytes
            .chunks(size)
            .map(|index| index.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)));
        let all = stored.chain(std::iter::repeat(0)).take(count as usize);
        Ok(all.map(|index| Some(index).filter(|_| Some(index) != restart)).collect())
    }

    /// The packet names the user SGPRs that get each draw's first vertex, first instance and number.
    pub fn draw_indirect(&mut self, packet: Packet) -> Result<()> {
        let is_indexed = matches!(packet.opcode, Opcode::DrawIndexIndirect | Opcode::DrawIndexIndirectMulti);
        let [offset, vertex_register, instance_register] = packet.words()?;
        ensure!(
            vertex_register >> 16 == 0 && instance_register >> 16 == 0,
            "an SGPR for the first index is not modelled"
        );
        let (draws, stride, number_register, initiator) = match packet.body[3..] {
            [initiator] => (1, 0, 0, initiator),
            [control, most, low, high, stride, initiator] => {
                let counted =
                    if bits(control, 30, 1) == 1 { self.read(address(low, high), 1)?[0] } else { most };
                (counted.min(most), stride, bits(control, 0, 16) * bits(control, 31, 1), initiator)
            }
            _ => bail!("the packet has the wrong size"),
        };
        for number in 0..draws {
            let place = self.argument_base + u64::from(offset) + u64::from(number) * u64::from(stride);
            let arguments = self.read(place, 4 + u32::from(is_indexed))?;
            let (first_index, rest) =
                if is_indexed { (arguments[2], &arguments[3..]) } else { (0, &arguments[2..]) };
            for (register, value) in
                [(vertex_register, rest[0]), (instance_register, rest[1]), (number_register, number)]
            {
                if register != 0 {
                    self.set(SHADER_REGISTERS, register, &[value])?;
                }
            }
            self.registers.set(VGT_NUM_INSTANCES, arguments[1]);
            let index_bytes =
                INDEX_BYTES.get(self.registers.get(vgt_index_type::INDEX_TYPE) as usize).unwrap_or(&0);
            let start = self.index_buffer.0 + u64::from(first_index) * *index_bytes as u64;
            self.draw(arguments[0], (start, self.index_buffer.1.saturating_sub(first_index)), initiator)?;
        }
        Ok(())
    }
}
