//! Transform feedback. To gfx10.3 the streamout unit tells each wave where to write: see `legacy`. From gfx11 the
//! primitive shader finds that out for itself: see `ngg`.

mod counters;
pub mod legacy;
pub mod ngg;

use wavesmith_ir::feedback::{Buffer, Feedback, MAX_BUFFERS};
use wavesmith_ir::op::stage::PortSet;
use wavesmith_ir::op::{BufferAccess, MemFlags};
use wavesmith_ir::{Flags, Op, Value};

use crate::description::UserSgpr;
use crate::exchange::Outputs;
use crate::lowering::{Lowering, Values};

const DESCRIPTOR_BYTES: u32 = 16;

fn buffers_of(feedback: &Feedback, stream: usize) -> impl Iterator<Item = &Buffer> {
    feedback.buffers.iter().filter(move |buffer| usize::from(buffer.stream) == stream)
}

pub fn captures(feedback: &Feedback, stream: usize) -> bool {
    buffers_of(feedback, stream).next().is_some()
}

pub fn ports_of(feedback: &Feedback, stream: usize) -> PortSet {
    buffers_of(feedback, stream).flat_map(|buffer| &buffer.captures).map(|capture| capture.1).collect()
}

/// In dwords, as PAL's metadata has them.
pub fn strides(feedback: &Feedback) -> Option<[u32; MAX_BUFFERS]> {
    let mut strides = [0; MAX_BUFFERS];
    feedback.buffers.iter().for_each(|buffer| strides[usize::from(buffer.index)] = buffer.stride);
    (!feedback.is_empty()).then_some(strides)
}

fn descriptor(lowering: &mut Lowering, buffer: &Buffer) -> Values {
    let table = lowering.user_sgpr(UserSgpr::FeedbackTable);
    lowering.load_table(table, DESCRIPTOR_BYTES * u32::from(buffer.index), 4)
}

/// Writes the record that is `vertex` records after the one at `offset`. That counts bytes from `start`, which all lanes
/// share. No index is used, so the descriptor's stride does not matter.
fn write(
    lowering: &mut Lowering,
    buffer: &Buffer,
    [start, offset]: [Value; 2],
    vertex: u32,
    outputs: &Outputs,
) {
    let written = buffer.captures.iter().filter_map(|&(dword, port)| Some((dword, outputs.get(port)?)));
    let (dwords, descriptor) = (Vec::from_iter(written), descriptor(lowering, buffer));
    let access = BufferAccess { align_log2: 2, flags: MemFlags::NON_TEMPORAL, ..BufferAccess::default() };
    for run in dwords.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|run| run.chunks(4)) {
        let within = lowering.code.u32(4 * (vertex * buffer.stride + run[0].0));
        let mut args = descriptor.clone();
        args.extend([
            lowering.code.u32(0),
            lowering.code.flagged(Op::IAdd, Flags::NO_UNSIGNED_WRAP, &[offset, within]),
            start,
        ]);
        args.extend(run.iter().map(|dword| dword.1));
        lowering.code.effect(Op::BufferStore(access), &args);
    }
}
