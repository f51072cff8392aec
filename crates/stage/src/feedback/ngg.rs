//! Transform feedback in a primitive shader. The vertices are in LDS, and the lane of each primitive writes its corners.

use wavesmith_elf::pal::GraphicsRegisters;
use wavesmith_ir::feedback::MAX_BUFFERS;
use wavesmith_ir::op::stage::{Port, PortSet};
use wavesmith_ir::op::{Access, IntCond, Scope, Space};
use wavesmith_ir::shader::MAX_STREAMS;
use wavesmith_ir::{Op, Type, Value};

use super::{counters, ports_of};
use crate::exchange::{Outputs, Record, lds_stride};
use crate::lowering::Lowering;
use crate::vertex::ngg::{self, CONNECTIVITY, GROUP_PRIMITIVES, GROUP_SIZE, WAVE_INDEX};

/// With more LDS than this, other stages cannot run beside a group.
const VERTEX_BYTES: u32 = 0x8000;
/// Where the first wave leaves each buffer's start, and each stream's number of primitives.
pub const SHARED_BYTES: u32 = 4 * (MAX_BUFFERS + MAX_STREAMS) as u32;

/// The primitives of one stream.
pub struct Primitives {
    pub count: Value,
    /// The number among them of this lane's. It is at least `count` if the lane has none.
    pub rank: Value,
    /// Its corners, as they are exported.
    pub connectivity: Value,
    pub vertices: Vertices,
}

/// An array of records in LDS, and the ports that are the same in all.
pub struct Vertices {
    pub start: Value,
    pub ports: PortSet,
    pub constants: Outputs,
}

/// For the whole group. The vertices need only have been stored: this has the barrier for them.
pub fn capture(lowering: &mut Lowering, corners: u32, streams: &[Option<Primitives>; MAX_STREAMS]) {
    let (feedback, access) = (&lowering.interface.feedback, Access::new(Space::Lds, 4));
    let shared = lowering.allocate_lds("feedback", SHARED_BYTES, 16);
    let place = |lowering: &mut Lowering, index: usize| {
        let index = lowering.code.u32(index as u32);
        ngg::element(lowering, shared, index)
    };
    let (wave, buffers) = (lowering.read(WAVE_INDEX), feedback.buffers.len());
    let after = lowering.begin_if_zero(wave);
    let offered = streams.each_ref().map(|stream| stream.as_ref().map(|stream| stream.count));
    counters::reserve(lowering, corners, offered, |lowering, room| {
        for (index, value) in room.starts.into_iter().map(Some).chain(room.primitives).enumerate() {
            let address = place(lowering, index);
            value.into_iter().for_each(|value| lowering.code.store(access, address, value));
        }
    });
    lowering.end_if(after);
    lowering.share_lds(Scope::Workgroup);

    let read = |lowering: &mut Lowering, index: usize| {
        let address = place(lowering, index);
        lowering.code.load(access, Type::B32, address)
    };
    for (stream, primitives) in streams.iter().enumerate() {
        let Some(Primitives { rank, connectivity, vertices, .. }) = primitives else { continue };
        let fitting = read(lowering, buffers + stream);
        let fits = lowering.code.icmp(IntCond::Ult, *rank, fitting);
        let after = lowering.begin_if(fits);
        let mut places = Vec::new();
        for (index, buffer) in feedback.buffers.iter().enumerate() {
            if usize::from(buffer.stream) == stream {
                let start = read(lowering, index);
                let start = lowering.code.op(Op::ReadFirstLane, &[start]);
                places.push((buffer, [start, lowering.scaled(*rank, 4 * corners * buffer.stride)]));
            }
        }
        for corner in 0..corners {
            let index = ngg::corner(lowering, *connectivity, corner);
            let mut outputs = vertices.record(lowering, index).load(lowering, ports_of(feedback, stream));
            outputs.0.extend_from_slice(&vertices.constants.0);
            places
                .iter()
                .for_each(|&(buffer, place)| super::write(lowering, buffer, place, corner, &outputs));
        }
        lowering.end_if(after);
    }
}

impl Vertices {
    fn record(&self, lowering: &mut Lowering, index: Value) -> Record {
        Record::in_lds(lowering, self.ports, self.start, index, lds_stride(self.ports.len()))
    }

    /// Without a geometry shader: keeps what is captured of the lane's vertex.
    pub fn keep(lowering: &mut Lowering, start: Value, outputs: &Outputs) -> Vertices {
        let captured = lowering.interface.feedback.ports();
        let (constants, others): (Vec<_>, Vec<_>) =
            (outputs.0.iter().filter(|entry| captured.contains(entry.0)))
                .partition(|entry| lowering.code.func.as_constant(entry.1).is_some());
        let ports = others.iter().map(|entry: &(Port, _, _)| entry.0).collect();
        let (vertices, thread) =
            (Vertices { start, ports, constants: Outputs(constants) }, lowering.thread(WAVE_INDEX));
        vertices.record(lowering, thread).store(lowering, outputs);
        vertices
    }

    /// The LDS for those of a whole group.
    pub fn allocate(lowering: &mut Lowering) -> Value {
        lowering.allocate_lds("captured", group_size(lowering) * most_bytes(lowering), 16)
    }

    /// Captures the primitives that are passed through.
    pub fn capture(self, lowering: &mut Lowering) {
        let (count, rank) = (lowering.read(GROUP_PRIMITIVES), lowering.thread(WAVE_INDEX));
        let primitives =
            Primitives { count, rank, connectivity: lowering.register(CONNECTIVITY), vertices: self };
        let corners = lowering.plan.assembled(lowering.pipeline).vertices();
        capture(lowering, corners, &[Some(primitives), None, None, None]);
    }
}

fn most_bytes(lowering: &Lowering) -> u32 {
    lds_stride(lowering.interface.feedback.ports().len())
}

/// That of a group which passes its primitives through.
pub fn group_size(lowering: &Lowering) -> u32 {
    GROUP_SIZE.min(VERTEX_BYTES / most_bytes(lowering).max(1))
}

pub fn describe(lowering: &Lowering, registers: &mut GraphicsRegisters) {
    let stages = registers.vgt_shader_stages_en.get_or_insert_default();
    stages.ngg_wave_id_en = (!lowering.interface.feedback.is_empty()).then_some(true);
}
