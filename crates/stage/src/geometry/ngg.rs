//! A geometry shader as a primitive shader.
//!
//! Each invocation has room in LDS for all that it may emit. When the group has finished, each lane exports the vertex
//! in one of those places, and the primitive that ends there. Nothing is compacted: no primitive names an empty place.

use wavesmith_elf::pal::GraphicsRegisters;
use wavesmith_ir::op::stage::{Port, PortSet};
use wavesmith_ir::op::{Access, IntCond, Scope, Space};
use wavesmith_ir::shader::{MAX_STREAMS, Primitive};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::Feature;

use super::{Emitter, Modes, Streams};
use crate::description::ProvokingVertex;
use crate::exchange::{self, Outputs, Record, lds_stride};
use crate::feedback::ngg::{Primitives, Vertices};
use crate::lowering::Lowering;
use crate::vertex::ngg::{self, GROUP_VERTICES, Group, MAX_THREADS, NULL_PRIMITIVE, WAVE_INDEX};
use crate::vertex::outputs::Exports;
use crate::vertex::ranks;
use crate::{Result, feedback, within};

/// Beside a vertex's own ports: how many come before it in its strip.
const STRIP: Port = Port(u8::MAX);

/// The LDS that is left for outputs, whatever one primitive's inputs take.
pub(super) const OUTPUT_BYTES: u32 = 0xf000;
/// With more LDS than this, other stages cannot run beside a group.
pub(super) const BEST_LDS_BYTES: u32 = 0x8000;
const BEST_PRIMITIVES: u32 = 128;
/// What transform feedback takes beside the vertices, with room for aligning it.
const FEEDBACK_BYTES: u32 = 2 * (feedback::ngg::SHARED_BYTES + MAX_STREAMS as u32 * ranks::SET_BYTES);
/// Before gfx11 a group's limit on vertices must not be lower.
const LEAST_VERTEX_LIMIT: u32 = 29;

/// The vertices of one stream in LDS.
#[derive(Clone, Copy)]
struct Store {
    ports: PortSet,
    vertices: Value,
    /// For each invocation, the place after its last vertex.
    ends: Value,
}

impl Store {
    fn record(self, lowering: &mut Lowering, place: Value) -> Record {
        Record::in_lds(lowering, self.ports, self.vertices, place, lds_stride(self.ports.len()))
    }
}

struct Collector {
    stores: [Option<Store>; MAX_STREAMS],
    /// The invocation's first place.
    first: Value,
    /// For each stream, the variable that counts the vertices of its strip.
    strips: [Option<Value>; MAX_STREAMS],
}

impl Emitter for Collector {
    fn emit(&mut self, lowering: &mut Lowering, stream: usize, index: Value, mut outputs: Outputs) {
        let Some((store, strip)) = self.stores[stream].zip(self.strips[stream]) else { return };
        let before = exchange::read_variable(lowering, strip);
        outputs.0.push((STRIP, before, lowering.code.loc));
        super::count_on(lowering, strip, before);
        let stride = lds_stride(store.ports.len());
        let first = lowering.scaled(self.first, stride);
        let start = lowering.advance(store.vertices, first);
        Record::in_lds(lowering, store.ports, start, index, stride).store(lowering, &outputs);
    }

    fn cut(&mut self, lowering: &mut Lowering, stream: usize) {
        let zero = lowering.code.u32(0);
        self.strips[stream].into_iter().for_each(|strip| exchange::write_variable(lowering, strip, zero));
    }
}

pub(super) fn lower(
    lowering: &mut Lowering,
    registers: &mut GraphicsRegisters,
    modes: Modes,
    streams: Streams,
) -> Result<()> {
    within(
        modes.vertices.into(),
        MAX_THREADS.into(),
        "the number of vertices that a geometry shader emits with NGG",
    )?;
    let strip = PortSet::from_iter((modes.output != Primitive::Point).then_some(STRIP));
    let ports = streams.each_ref().map(|stream| Some(stream.as_ref()?.ports | strip));
    let bytes = ports.iter().flatten().map(|ports| 4 + modes.vertices * lds_stride(ports.len())).sum();
    let (group, splits_instances) = plan_group(lowering, modes, bytes)?;
    let stores = ports.map(|ports| {
        let bytes = group.output_vertices * lds_stride(ports?.len());
        let vertices = lowering.allocate_lds("emitted", bytes, 16);
        let ends = lowering.allocate_lds("ends", 4 * group.output_vertices / modes.vertices, 4);
        Some(Store { ports: ports?, vertices, ends })
    });

    // A primitive can end at each vertex.
    ngg::allocate_all(lowering, GROUP_VERTICES);
    let thread = lowering.thread(WAVE_INDEX);
    let after = super::begin_invocations(lowering);
    let (first, strips) =
        (lowering.scaled(thread, modes.vertices), stores.map(|it| it.map(|_| super::new_counter(lowering))));
    let counts = super::run(lowering, modes, &streams, &mut Collector { stores, first, strips });
    for (store, count) in stores.into_iter().zip(counts).filter_map(|(store, count)| store.zip(count)) {
        // A count beyond the room makes all of the invocation's places live, as they are.
        let (address, end) = (ngg::element(lowering, store.ends, thread), lowering.sum(first, count));
        lowering.code.store(Access::new(Space::Lds, 4), address, end);
    }
    if let Some(after) = after {
        lowering.end_if(after);
    }
    lowering.share_lds(Scope::Workgroup);

    if !lowering.interface.feedback.is_empty() {
        capture(lowering, modes, &streams, stores);
    }
    let drawn = super::rasterised(lowering);
    let (Some(store), Some(stream)) = (stores[drawn], &streams[drawn]) else {
        unreachable!("the stream that is rasterised has a use")
    };
    let places = lowering.read(GROUP_VERTICES);
    let has_place = lowering.code.icmp(IntCond::Ult, thread, places);
    let after = lowering.begin_if(has_place);
    let is_live = is_live(lowering, store, thread, modes);
    let mut outputs = store.record(lowering, thread).load(lowering, PortSet::ALL);
    let connectivity = connectivity(lowering, modes.output, thread, is_live, outputs.get(STRIP));
    ngg::export_primitive(lowering, connectivity);
    stream.complete(lowering, &mut outputs);
    let exports = Exports::new(lowering, &outputs)?;
    exports.emit(lowering);
    lowering.end_if(after);

    exports.describe(registers, lowering);
    feedback::ngg::describe(lowering, registers);
    group.describe(lowering, registers);
    registers.vgt_gs_instance_cnt.get_or_insert_default().en_max_vert_out_per_gs_instance = splits_instances;
    Ok(())
}

/// Numbers the primitives of each stream that is captured, and writes them.
fn capture(lowering: &mut Lowering, modes: Modes, streams: &Streams, stores: [Option<Store>; MAX_STREAMS]) {
    let (thread, places) = (lowering.thread(WAVE_INDEX), lowering.read(GROUP_VERTICES));
    let (has_place, zero) = (lowering.code.icmp(IntCond::Ult, thread, places), lowering.code.u32(0));
    let place = lowering.code.select(has_place, thread, zero);
    let (mut found, mut sets) = (Vec::new(), Vec::new());
    for (index, (store, stream)) in stores.into_iter().zip(streams).enumerate() {
        let is_captured = feedback::captures(&lowering.interface.feedback, index);
        let Some((store, stream)) = store.zip(stream.as_ref()).filter(|_| is_captured) else { continue };
        let both = [has_place, is_live(lowering, store, place, modes)];
        let is_live = lowering.code.op(Op::And, &both);
        let before = store.record(lowering, place).load(lowering, PortSet::from_iter([STRIP])).get(STRIP);
        let corners = connectivity(lowering, modes.output, place, is_live, before);
        sets.push(lowering.code.op_imm(Op::ICmp(IntCond::Ne), corners, NULL_PRIMITIVE.into()));
        let mut constants = Outputs::default();
        stream.complete(lowering, &mut constants);
        found.push((index, corners, Vertices { start: store.vertices, ports: store.ports, constants }));
    }
    let (mut primitives, all) = (<[_; MAX_STREAMS]>::default(), ranks::rank(lowering, MAX_THREADS, &sets));
    for (((index, connectivity, vertices), exists), ranks) in found.into_iter().zip(sets).zip(all) {
        let rank = lowering.code.select(exists, ranks.before, ranks.total);
        primitives[index] = Some(Primitives { count: ranks.total, rank, connectivity, vertices });
    }
    feedback::ngg::capture(lowering, modes.output.vertices(), &primitives);
}

/// Also tells whether each invocation needs a group of its own. One takes `bytes` of LDS.
fn plan_group(lowering: &mut Lowering, modes: Modes, bytes: u32) -> Result<(Group, bool)> {
    let corners = modes.input.vertices();
    let (input_bytes, lds) =
        (corners * lds_stride(lowering.part.inputs.vertex.len()), lowering.target.properties().lds_bytes);
    let lds = lds - if lowering.interface.feedback.is_empty() { 0 } else { FEEDBACK_BYTES };
    within((input_bytes + bytes).into(), lds.into(), "the LDS of one geometry shader invocation in bytes")?;
    let splits =
        modes.vertices * modes.invocations > MAX_THREADS || input_bytes + modes.invocations * bytes > lds;
    let together = if splits { 1 } else { modes.invocations };
    let limits = [
        if splits { 1 } else { BEST_PRIMITIVES },
        MAX_THREADS / corners,
        MAX_THREADS / (together * modes.vertices),
        BEST_LDS_BYTES / (input_bytes + together * bytes),
    ];
    let primitives = limits.into_iter().fold(u32::MAX, u32::min).max(1);
    lowering.code.func.attributes.reserved_lds = primitives * input_bytes;
    let least = if lowering.target.has_feature(Feature::LegacyVertexStage) { LEAST_VERTEX_LIMIT } else { 0 };
    let group = Group {
        vertices: (primitives * corners).max(least),
        primitives,
        instances: modes.invocations,
        amplification: modes.vertices,
        output_vertices: primitives * together * modes.vertices,
    };
    let lanes = group.output_vertices.max(primitives * corners);
    lowering.code.func.attributes.max_workgroup_size = Some(lanes);
    Ok((group, splits))
}

/// Whether a vertex has been emitted to this place.
fn is_live(lowering: &mut Lowering, store: Store, place: Value, modes: Modes) -> Value {
    // Exact while both are at most 256.
    let scaled = lowering.scaled(place, 0x1_0000_u32.div_ceil(modes.vertices));
    let invocation = match modes.vertices {
        size if size.is_power_of_two() => lowering.code.op_imm(Op::LShr, place, size.ilog2().into()),
        _ => lowering.code.op_imm(Op::LShr, scaled, 16),
    };
    let address = ngg::element(lowering, store.ends, invocation);
    let end = lowering.code.load(Access::new(Space::Lds, 4), Type::B32, address);
    lowering.code.icmp(IntCond::Ult, place, end)
}

/// The export of the primitive that ends at `place`. `before` is its vertex's place in its strip.
fn connectivity(
    lowering: &mut Lowering,
    primitive: Primitive,
    place: Value,
    is_live: Value,
    before: Option<Value>,
) -> Value {
    let shift = lowering.target.connectivity_bits();
    let pack = |fields: &[u32]| fields.iter().rev().fold(0, |bits, field| bits << shift | field);
    let (all, null) = (
        lowering.scaled(place, pack(&[1; 3][..primitive.vertices() as usize])),
        lowering.code.u32(NULL_PRIMITIVE),
    );
    let Some(before) = before else { return lowering.code.select(is_live, all, null) };
    // How far back each corner is. Every other triangle turns round, and keeps its provoking vertex.
    let back = if primitive == Primitive::Line {
        lowering.code.u32(1)
    } else {
        let turned =
            if lowering.pipeline.provoking_vertex == ProvokingVertex::Last { [1, 2, 0] } else { [2, 0, 1] };
        let (even, odd) = (lowering.code.u32(pack(&[2, 1, 0])), lowering.code.u32(pack(&turned)));
        let parity = lowering.code.op_imm(Op::And, before, 1);
        let is_even = lowering.code.op_imm(Op::ICmp(IntCond::Eq), parity, 0);
        lowering.code.select(is_even, even, odd)
    };
    let corners = lowering.code.op(Op::ISub, &[all, back]);
    let least = lowering.code.u32(primitive.vertices() - 2);
    let is_whole = lowering.code.icmp(IntCond::Ult, least, before);
    let exists = lowering.code.op(Op::And, &[is_live, is_whole]);
    lowering.code.select(exists, corners, null)
}
