//! Transform feedback in the legacy vertex stage. Each lane has one corner of one primitive, and the streamout unit says
//! how many of the wave's fit.

use wavesmith_elf::pal::{GraphicsRegisters, VgtStrmoutBufferConfig, VgtStrmoutConfig};
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Block, Location, Op};

use super::{buffers_of, captures};
use crate::exchange::Outputs;
use crate::lowering::Lowering;

/// Fields of the first SGPR, by offset and width.
const VERTEX_COUNT: [u32; 2] = [16, 7];
const STREAM: [u32; 2] = [24, 2];

pub struct Streamout {
    config: Location,
    /// The number of the wave's first vertex, and for each buffer the dword from which that counts.
    first_vertex: Location,
    offsets: Vec<Location>,
}

impl Streamout {
    /// Takes its SGPRs, which directly follow the user SGPRs, if the shader captures anything.
    pub fn new(lowering: &mut Lowering) -> Option<Streamout> {
        let buffers = &lowering.interface.feedback.buffers;
        (!buffers.is_empty()).then(|| Streamout {
            config: lowering.next_system_sgpr(),
            first_vertex: lowering.next_system_sgpr(),
            offsets: buffers.iter().map(|_| lowering.next_system_sgpr()).collect(),
        })
    }

    /// Goes on in a block for the waves of this stream. Gives the block after it.
    pub fn begin_stream(&self, lowering: &mut Lowering, stream: usize) -> Block {
        let own = lowering.read((self.config, STREAM[0], STREAM[1]));
        let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), own, stream as u64);
        lowering.begin_if(is_it)
    }

    pub fn write(&self, lowering: &mut Lowering, stream: usize, outputs: &Outputs) {
        let feedback = &lowering.interface.feedback;
        if !captures(feedback, stream) {
            return;
        }
        let after = lowering.begin_lanes_below((self.config, VERTEX_COUNT[0], VERTEX_COUNT[1]));
        let (lane, first) = (lowering.lane(), lowering.register(self.first_vertex));
        for (buffer, &offset) in feedback.buffers.iter().zip(&self.offsets) {
            if usize::from(buffer.stream) == stream {
                let parts =
                    [lowering.code.op_imm(Op::IMul, first, buffer.stride.into()), lowering.register(offset)];
                let dwords = lowering.code.op(Op::IAdd, &parts);
                let place =
                    [lowering.code.op_imm(Op::Shl, dwords, 2), lowering.scaled(lane, 4 * buffer.stride)];
                super::write(lowering, buffer, place, 0, outputs);
            }
        }
        lowering.end_if(after);
    }
}

pub fn describe(lowering: &Lowering, registers: &mut GraphicsRegisters, rasterised: usize) {
    let feedback = &lowering.interface.feedback;
    if feedback.is_empty() && rasterised == 0 {
        return;
    }
    let masks: [u8; 4] =
        std::array::from_fn(|stream| buffers_of(feedback, stream).map(|it| 1 << it.index).sum());
    let streams = (0..).zip(masks).map(|(stream, mask)| u32::from(mask != 0) << stream).sum();
    registers.vgt_strmout_config =
        Some(VgtStrmoutConfig { rast_stream: rasterised as u8, ..VgtStrmoutConfig::from_flags(streams) });
    registers.vgt_strmout_buffer_config = Some(VgtStrmoutBufferConfig(masks));
    registers.vs_streamout_en = Some(!feedback.is_empty());
    [
        registers.vs_so_base0_en,
        registers.vs_so_base1_en,
        registers.vs_so_base2_en,
        registers.vs_so_base3_en,
    ] = [0, 1, 2, 3].map(|index| Some(feedback.buffers.iter().any(|buffer| buffer.index == index)));
}
