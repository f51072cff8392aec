//! The legacy geometry stage. It emits into a ring and tells the hardware, which starts a copy shader for each vertex.
//!
//! In the ring an invocation has the first dword of all its vertices, then the second, and so on. Each of those lies
//! beside the same of 15 other lanes.

use wavesmith_elf::pal::{GraphicsRegisters, VgtGsMode};
use wavesmith_ir::op::stage::PortSet;
use wavesmith_ir::op::{MemFlags, Ordering, Scope, Spaces};
use wavesmith_ir::shader::{MAX_STREAMS, Primitive, ShaderStage};
use wavesmith_ir::{Location, Op, Value};
use wavesmith_isa::message;

use super::{Emitter, Modes, Streams};
use crate::exchange::{Outputs, Record, Ring, RingSlot, lds_stride};
use crate::feedback::{self, legacy::Streamout};
use crate::flow::Field;
use crate::lowering::Lowering;
use crate::texture::STRIDE_FIELD;
use crate::vertex::ngg::{Group, MAX_THREADS};
use crate::vertex::outputs::Exports;
use crate::{Result, within};

/// With merged stages: where the wave's part of the ring starts, and the number that its messages carry.
const RING_BASE: Location = Location::Sgpr(2);
const WAVE_ID: Field = (Location::Sgpr(3), 16, 8);
/// Where the copy shader's vertex is in the ring, in dwords.
const VERTEX_OFFSET: Location = Location::Vgpr(0);

const WAVE_LANES: u32 = 64;
const INTERLEAVED_LANES: u32 = 16;
/// What a descriptor's stride can hold.
const MAX_INVOCATION_DWORDS: u32 = 4095;

/// Limits of a group of merged stages. Fewer primitives fit with adjacency or instances.
const MAX_GROUP_VERTICES: u32 = 255;
const MAX_INSTANCED_PRIMITIVES: u32 = 127;
const MAX_GROUP_OUTPUT: u32 = 0x8000;
/// With more LDS than this, other stages cannot run beside a group.
const GROUP_LDS_BYTES: u32 = 0x8000;

/// The value of `VGT_GS_MODE.ONCHIP` with ES's vertices in LDS, and GS's in the ring.
const ONLY_INPUTS_ON_CHIP: u8 = 1;
/// The groups of GS that may be ahead of the copy shader.
const GROUPS_AHEAD: u32 = 2;

/// What is in the ring.
pub struct Emitted {
    pub modes: Modes,
    pub streams: Streams,
}

impl Emitted {
    /// The dwords that an invocation has for a stream.
    fn dwords(&self, stream: usize) -> u32 {
        self.ports(stream).len() * self.modes.vertices
    }

    /// Those that it has for the streams before.
    fn start(&self, stream: usize) -> u32 {
        (0..stream).map(|before| self.dwords(before)).sum()
    }

    fn ports(&self, stream: usize) -> PortSet {
        self.streams[stream].as_ref().map(|stream| stream.ports).unwrap_or_default()
    }

    /// In the copy shader: the lane's vertex, which belongs to this stream.
    pub fn load(&self, lowering: &mut Lowering, stream: usize) -> Outputs {
        let (zero, offset) = (lowering.code.u32(0), lowering.register(VERTEX_OFFSET));
        let (mut ring, offset) = (Ring::new(lowering, RingSlot::EmittedIn, zero), lowering.scaled(offset, 4));
        ring.access.flags |= MemFlags::INVARIANT;
        let record =
            Record::in_ring(ring, self.ports(stream), offset, 4 * INTERLEAVED_LANES * self.modes.vertices);
        let mut outputs = record.load(lowering, PortSet::ALL);
        self.streams[stream].iter().for_each(|stream| stream.complete(lowering, &mut outputs));
        outputs
    }
}

struct Messenger<'a> {
    emitted: &'a Emitted,
    rings: [Option<Ring>; MAX_STREAMS],
    wave: Value,
}

impl Messenger<'_> {
    fn send(&self, lowering: &mut Lowering, action: u16, stream: usize) {
        let immediate = message::GS | action | (stream as u16) << message::GS_STREAM_SHIFT;
        lowering.code.effect(Op::SendMessage(immediate), &[self.wave]);
    }
}

impl Emitter for Messenger<'_> {
    fn emit(&mut self, lowering: &mut Lowering, stream: usize, index: Value, outputs: Outputs) {
        if let Some(ring) = self.rings[stream] {
            let (offset, spacing) = (lowering.scaled(index, 4), 4 * self.emitted.modes.vertices);
            Record::in_ring(ring, self.emitted.ports(stream), offset, spacing).store(lowering, &outputs);
        }
        self.send(lowering, message::GS_EMIT, stream);
    }

    fn cut(&mut self, lowering: &mut Lowering, stream: usize) {
        self.send(lowering, message::GS_CUT, stream);
    }
}

pub(super) fn lower(
    lowering: &mut Lowering,
    registers: &mut GraphicsRegisters,
    modes: Modes,
    streams: Streams,
) -> Result<Emitted> {
    let emitted = Emitted { modes, streams };
    let dwords = emitted.start(MAX_STREAMS);
    within(
        dwords.into(),
        MAX_INVOCATION_DWORDS.into(),
        "the number of components that a geometry shader emits",
    )?;
    let after = super::begin_invocations(lowering);
    let [base, wave] = match after {
        Some(_) => [lowering.register(RING_BASE), lowering.read(WAVE_ID)],
        None => [(); 2].map(|()| lowering.next_system_sgpr()).map(|sgpr| lowering.register(sgpr)),
    };
    let rings = std::array::from_fn(|stream| {
        emitted.streams[stream].as_ref().map(|_| {
            let base = lowering.code.op_imm(Op::IAdd, base, (4 * WAVE_LANES * emitted.start(stream)).into());
            let mut ring = Ring::new(lowering, RingSlot::EmittedOut, base);
            // The driver leaves the stride to the shader.
            let stride = u64::from(4 * emitted.dwords(stream)) << STRIDE_FIELD[0];
            ring.descriptor[1] = lowering.code.op_imm(Op::Or, ring.descriptor[1], stride);
            ring
        })
    });
    super::run(lowering, modes, &emitted.streams, &mut Messenger { emitted: &emitted, rings, wave });
    // The copy shader starts as soon as this arrives.
    lowering.fence(Ordering::Release, Scope::Agent, Spaces::GLOBAL);
    lowering.code.effect(Op::SendMessage(message::GS_DONE), &[wave]);
    if let Some(after) = after {
        lowering.end_if(after);
    }
    describe(lowering, registers, &emitted);
    Ok(emitted)
}

fn describe(lowering: &mut Lowering, registers: &mut GraphicsRegisters, emitted: &Emitted) {
    let (modes, is_merged) = (emitted.modes, lowering.program.first.is_some());
    registers.vgt_gs_mode = registers.vgt_gs_mode.map(|mode| VgtGsMode {
        // 3 for up to 128 vertices, down to 0 for 1024.
        cut_mode: Some(10 - modes.vertices.next_power_of_two().max(128).ilog2() as u8),
        es_write_optimize: Some(!is_merged),
        onchip: is_merged.then_some(ONLY_INPUTS_ON_CHIP),
        ..mode
    });
    registers.vgt_gs_vert_itemsize = Some(std::array::from_fn(|stream| emitted.ports(stream).len()));
    registers.vgt_gsvs_ring_offset = Some(std::array::from_fn(|stream| emitted.start(stream + 1)));
    registers.vgt_gsvs_ring_itemsize = Some(emitted.start(MAX_STREAMS));
    registers.vgt_gs_per_vs = Some(GROUPS_AHEAD);
    registers.vgt_gs_max_vert_out = Some(modes.vertices);
    let inputs = lowering.part.inputs.vertex.len();
    if !is_merged {
        registers.vgt_esgs_ring_itemsize = Some(inputs);
        return;
    }

    let (corners, stride) = (modes.input.vertices(), lds_stride(inputs));
    let is_special = modes.invocations > 1 || corners > Primitive::Triangle.vertices();
    let limits = [
        WAVE_LANES,
        if is_special { MAX_INSTANCED_PRIMITIVES / modes.invocations } else { WAVE_LANES },
        MAX_GROUP_VERTICES / corners,
        MAX_GROUP_OUTPUT / (modes.invocations * modes.vertices),
        GROUP_LDS_BYTES / (corners * stride).max(1),
    ];
    let primitives = limits.into_iter().fold(u32::MAX, u32::min);
    lowering.code.func.attributes.reserved_lds = primitives * corners * stride;
    lowering.code.func.attributes.max_workgroup_size = Some(primitives * corners.max(modes.invocations));
    let output = primitives * modes.invocations * modes.vertices;
    let group = Group {
        // The hardware tests this only after it has let a whole primitive in.
        vertices: primitives * corners - (corners - 1),
        primitives,
        instances: modes.invocations,
        amplification: modes.vertices,
        output_vertices: output.min(MAX_THREADS),
    };
    group.describe(lowering, registers);
    registers.max_prims_per_subgroup = Some(output);
}

pub fn lower_copy(
    lowering: &mut Lowering,
    registers: &mut GraphicsRegisters,
    emitted: &Emitted,
) -> Result<()> {
    lowering.enter(Some(ShaderStage::Geometry));
    let (streamout, rasterised) = (Streamout::new(lowering), super::rasterised(lowering));
    let streams = Vec::from_iter((0..MAX_STREAMS).filter(|&stream| emitted.streams[stream].is_some()));
    for &stream in &streams {
        // A wave has the vertices of one stream.
        let after =
            streamout.as_ref().filter(|_| streams.len() > 1).map(|unit| unit.begin_stream(lowering, stream));
        let outputs = emitted.load(lowering, stream);
        streamout.iter().for_each(|unit| unit.write(lowering, stream, &outputs));
        if stream == rasterised {
            let exports = Exports::new(lowering, &outputs)?;
            exports.emit(lowering);
            exports.describe(registers, lowering);
        }
        after.into_iter().for_each(|after| lowering.end_if(after));
    }
    lowering.code.ret(&[]);
    feedback::legacy::describe(lowering, registers, rasterised);
    registers.vs_vgpr_comp_cnt = Some(0);
    Ok(())
}
