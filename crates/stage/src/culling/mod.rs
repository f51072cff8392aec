//! A primitive shader that culls triangles, for a vertex or an evaluation shader.
//!
//! The shader's code is there twice, and the optimiser drops from each copy what is not used of it. The first gives
//! positions and cull distances. The vertices of the triangles that remain then move to the first lanes of the group, and
//! the second copy computes their other outputs. Primitives keep their lanes.

mod screen;

use cranelift_entity::EntityRef;
use wavesmith_elf::pal::GraphicsRegisters;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port, PortBank, PortSet};
use wavesmith_ir::op::{Access, Effect, Export, FloatCond, IntCond, Scope, Space, SystemValue};
use wavesmith_ir::shader::{Primitive, ShaderStage};
use wavesmith_ir::{Block, Function, Op, Type, Value};
use wavesmith_isa::{ExportTarget, Feature};

use self::screen::Screen;
use crate::description::{Pipeline, ProvokingVertex, Varying};
use crate::exchange::{self, Held, Outputs, Record, lds_stride};
use crate::flow::{FIRST_LANES, SECOND_LANES};
use crate::lowering::Lowering;
use crate::part::Part;
use crate::plan::Plan;
use crate::vertex::ngg::{self, GROUP_PRIMITIVES, GROUP_SIZE, NULL_PRIMITIVE, WAVE_INDEX};
use crate::vertex::outputs::Exports;
use crate::vertex::ranks::{self, Ranks};
use crate::vertex::{self, Launch, PATCH_ID, state};
use crate::{Result, geometry};

/// A vertex's record in LDS first has what `Screen::project` gives, and a bit for each cull distance that is negative.
/// Once it has moved it has its position, and the VGPRs that it was launched with.
const OUTSIDE: Port = Port(3);
const FIRST_VGPR: u8 = 4;
/// Which of those a vertex shader's primitive id takes the place of.
const SPARE_VGPR: u8 = 2;

/// Whether the part is to cull. One whose effects or results would change if it ran twice, or in another lane, does not.
pub fn applies(part: &Part, func: &Function, plan: &Plan, pipeline: &Pipeline) -> bool {
    let interface = &part.interface;
    let is_repeatable = |op| match op {
        Op::Stage(_) => true,
        Op::Store(access) => access.space == Space::Private,
        Op::System(value) => value == SystemValue::WaveSize,
        op => matches!(op.effect(), Effect::Pure | Effect::Read),
    };
    let mut insts = part.blocks.clone().flat_map(|block| &func[Block::new(block)].insts);
    pipeline.ngg_culling
        && plan.is_ngg
        && matches!(interface.stage, ShaderStage::Vertex | ShaderStage::TessellationEvaluation)
        && plan.after(interface.stage).is_none()
        && plan.assembled(pipeline) == Primitive::Triangle
        && interface.feedback.is_empty()
        && !interface.writes_memory
        && written(part, func).meets(position())
        && insts.all(|&inst| is_repeatable(func[inst].op))
}

fn written(part: &Part, func: &Function) -> PortSet {
    part.needs.stores(func, PortBank::VertexOutput).map(|store| store.ports.candidates()).collect()
}

fn ports(built_in: BuiltIn) -> impl Iterator<Item = Port> {
    (0..).map_while(move |index| Port::of(BuiltInPart { built_in, index }))
}

fn position() -> PortSet {
    ports(BuiltIn::Position).collect()
}

fn values(lowering: &Lowering, all: impl IntoIterator<Item = (Port, Value)>) -> Outputs {
    Outputs(all.into_iter().map(|(port, value)| (port, value, lowering.code.loc)).collect())
}

struct Group {
    thread: Value,
    records: Value,
    /// What a vertex takes with it.
    moved: PortSet,
    /// A byte for each vertex: whether a triangle needs it, and later the lane that it has moved to.
    places: Value,
    /// For each vertex, the id of the primitive that it provokes, if that is wanted.
    ids: Option<Value>,
    screen: Screen,
}

/// `again` is the second copy of the current part.
pub fn lower<'a>(
    lowering: &mut Lowering<'a>,
    again: &'a Part,
    registers: &mut GraphicsRegisters,
) -> Result<()> {
    lowering.code.func.attributes.max_workgroup_size = Some(GROUP_SIZE);
    lowering.activate_all_lanes();
    let (launch, written) = (Launch::new(lowering), written(lowering.part, lowering.code.func));
    let passes_id = lowering.slots.find(Varying::PrimitiveId).is_some();
    let finds_id = passes_id && launch.patches.is_none();
    let most_bytes = lds_stride(u32::from(FIRST_VGPR) + 4);
    let mut group = Group {
        thread: lowering.thread(WAVE_INDEX),
        records: lowering.allocate_lds("vertices", GROUP_SIZE * most_bytes, 16),
        moved: position(),
        places: lowering.allocate_lds("places", GROUP_SIZE, 4),
        ids: finds_id.then(|| lowering.allocate_lds("primitive_ids", 4 * GROUP_SIZE, 4)),
        screen: Screen::new(lowering, !written.meets(ports(BuiltIn::ViewportIndex).collect())),
    };
    let held = Held::new(lowering, position());
    group.place_vertices(lowering, launch, &held)?;
    let corners = [0, 1, 2].map(|corner| geometry::vertex_in_group(lowering, corner));
    let verdict =
        group.test_primitives(lowering, corners, written.meets(ports(BuiltIn::CullDistance).collect()));

    // Both copies read the same VGPRs.
    if passes_id && !finds_id {
        launch.vgpr(lowering, PATCH_ID);
    }
    let has_more = passes_id || !((written & lowering.part.outputs.vertex) - position()).is_empty();
    let vgprs: Vec<u8> = (0..4).filter(|&index| has_more && launch.reads(lowering, index)).collect();
    let spare = finds_id.then_some(SPARE_VGPR);
    group.moved |= vgprs.iter().copied().chain(spare).map(|index| Port(FIRST_VGPR + index)).collect();
    let total = group.compact(lowering, launch, &held, &vgprs);
    group.export_primitives(lowering, corners, verdict, total);

    let has_vertex = lowering.code.icmp(IntCond::Ult, group.thread, total);
    let after = lowering.begin_if(has_vertex);
    let moved = group.record(lowering, group.moved, group.thread).load(lowering, PortSet::ALL);
    let zero = lowering.code.u32(0);
    let vgprs = [0, 1, 2, 3].map(|index| moved.get(Port(FIRST_VGPR + index)).unwrap_or(zero));
    lowering.turn_to(again);
    let mut outputs = vertex::run(lowering, launch.moved(vgprs))?;
    outputs.0.retain(|entry| !position().contains(entry.0));
    outputs.0.extend(moved.0.iter().filter(|entry| position().contains(entry.0)));
    let id = passes_id.then(|| vgprs[usize::from(spare.unwrap_or(PATCH_ID))]);
    outputs.0.extend(values(lowering, ports(BuiltIn::PrimitiveId).zip(id)).0);
    let exports = Exports::new(lowering, &outputs)?.without_cull_distances();
    exports.emit(lowering);
    lowering.end_if(after);
    lowering.code.ret(&[]);

    exports.describe(registers, lowering);
    state::describe_stages(lowering, registers, passes_id);
    registers.es_vgpr_comp_cnt = Some(launch.component_count(lowering));
    ngg::describe_group(lowering, registers, finds_id);
    Ok(())
}

impl Group {
    fn record(&self, lowering: &mut Lowering, ports: PortSet, index: Value) -> Record {
        Record::in_lds(lowering, ports, self.records, index, lds_stride(ports.len()))
    }

    fn place(&self, lowering: &mut Lowering, vertex: Value) -> Value {
        let address = lowering.advance(self.places, vertex);
        let byte = lowering.code.load(Access::new(Space::Lds, 1), Type::B8, address);
        lowering.code.resize(byte, Type::B32, false)
    }

    fn set_place(&self, lowering: &mut Lowering, vertex: Value, value: Value) {
        let (address, byte) =
            (lowering.advance(self.places, vertex), lowering.code.resize(value, Type::B8, false));
        lowering.code.store(Access::new(Space::Lds, 1), address, byte);
    }

    /// Runs the first copy, and leaves its position in `held`.
    fn place_vertices(&self, lowering: &mut Lowering, launch: Launch, held: &Held) -> Result<()> {
        let zero = lowering.code.u32(0);
        self.set_place(lowering, self.thread, zero);
        let after = lowering.begin_lanes_below(FIRST_LANES);
        let outputs = vertex::run(lowering, launch)?;
        let mut clip = [0.0, 0.0, 0.0, 1.0].map(|part| lowering.code.f32(part));
        ports(BuiltIn::Position)
            .zip(&mut clip)
            .for_each(|(port, part)| *part = outputs.get(port).unwrap_or(*part));
        held.store(lowering, &values(lowering, ports(BuiltIn::Position).zip(clip)));
        let distances = (0..).zip(ports(BuiltIn::CullDistance).filter_map(|port| outputs.get(port)));
        let outside = distances.fold(zero, |bits, (index, distance)| {
            let is_negative = lowering.code.fcmp(FloatCond::Olt, distance, zero);
            let bit = lowering.code.resize(is_negative, Type::B32, false);
            lowering.pack(bits, bit, index)
        });
        let projected = self.screen.project(lowering, clip);
        let record = values(lowering, (0..).map(Port).zip(projected).chain([(OUTSIDE, outside)]));
        self.record(lowering, position(), self.thread).store(lowering, &record);
        lowering.end_if(after);
        lowering.share_lds(Scope::Workgroup);
        Ok(())
    }

    /// Marks the vertices that are needed. Gives `NULL_PRIMITIVE` or 0.
    fn test_primitives(&self, lowering: &mut Lowering, corners: [Value; 3], has_distances: bool) -> Value {
        let ([zero, one, null], verdict) =
            ([0, 1, NULL_PRIMITIVE].map(|it| lowering.code.u32(it)), exchange::new_variable(lowering));
        exchange::write_variable(lowering, verdict, null);
        let after = lowering.begin_lanes_below(SECOND_LANES);
        let wanted = if has_distances { position() } else { PortSet::below(OUTSIDE) };
        let records =
            corners.map(|corner| self.record(lowering, position(), corner).load(lowering, wanted).0);
        let mut is_culled =
            self.screen.is_invisible(lowering, records.each_ref().map(|it| [it[0].1, it[1].1, it[2].1]));
        let masks = records.iter().filter_map(|record| Some(record.get(usize::from(OUTSIDE.0))?.1));
        if let Some(shared) = masks.reduce(|all, mask| lowering.code.op(Op::And, &[all, mask])) {
            let is_outside = lowering.code.icmp(IntCond::Ne, shared, zero);
            is_culled = lowering.code.op(Op::Or, &[is_culled, is_outside]);
        }
        let remains = lowering.code.not(is_culled);
        let kept = lowering.begin_if(remains);
        exchange::write_variable(lowering, verdict, zero);
        corners.into_iter().for_each(|corner| self.set_place(lowering, corner, one));
        if let Some(ids) = self.ids {
            let provoking =
                corners[if lowering.pipeline.provoking_vertex == ProvokingVertex::Last { 2 } else { 0 }];
            ngg::leave_id(lowering, ids, provoking);
        }
        lowering.end_if(kept);
        lowering.end_if(after);
        lowering.share_lds(Scope::Workgroup);
        exchange::read_variable(lowering, verdict)
    }

    /// Moves those vertices' records to the front, and asks for room to export them. Gives their number.
    fn compact(&self, lowering: &mut Lowering, launch: Launch, held: &Held, vgprs: &[u8]) -> Value {
        let mark = self.place(lowering, self.thread);
        let is_needed = lowering.code.op_imm(Op::ICmp(IntCond::Ne), mark, 0);
        let Ranks { before, total } = ranks::rank(lowering, GROUP_SIZE, &[is_needed])[0];
        allocate(lowering, total);
        let after = lowering.begin_if(is_needed);
        let mut record = held.load(lowering, position());
        let id = self.ids.map(|ids| (SPARE_VGPR, ngg::find_id(lowering, ids)));
        let launched: Vec<_> =
            vgprs.iter().map(|&index| (index, launch.vgpr(lowering, index))).chain(id).collect();
        record.0.extend(
            values(lowering, launched.into_iter().map(|(index, value)| (Port(FIRST_VGPR + index), value))).0,
        );
        self.record(lowering, self.moved, before).store(lowering, &record);
        self.set_place(lowering, self.thread, before);
        lowering.end_if(after);
        lowering.share_lds(Scope::Workgroup);
        total
    }

    fn export_primitives(
        &self,
        lowering: &mut Lowering,
        corners: [Value; 3],
        verdict: Value,
        vertices: Value,
    ) {
        let count = primitive_count(lowering, vertices);
        let has_primitive = lowering.code.icmp(IntCond::Ult, self.thread, count);
        let after = lowering.begin_if(has_primitive);
        let connectivity = (0..).zip(corners).fold(verdict, |bits, (corner, vertex)| {
            let place = self.place(lowering, vertex);
            lowering.pack(bits, place, corner * lowering.target.connectivity_bits())
        });
        ngg::export_primitive(lowering, connectivity);
        lowering.end_if(after);
    }
}

/// A group exports all its primitives, if only as null ones, unless no vertex is left.
fn primitive_count(lowering: &mut Lowering, vertices: Value) -> Value {
    let (all, zero) = (lowering.read(GROUP_PRIMITIVES), lowering.code.u32(0));
    let is_empty = lowering.code.icmp(IntCond::Eq, vertices, zero);
    lowering.code.select(is_empty, zero, all)
}

fn allocate(lowering: &mut Lowering, vertices: Value) {
    let wave = lowering.read(WAVE_INDEX);
    let after = lowering.begin_if_zero(wave);
    let counts = [vertices, primitive_count(lowering, vertices)];
    let needs_placeholder = lowering.target.has_feature(Feature::NggEmptyGroupBug);
    let [room, primitives] =
        counts.map(|count| lowering.code.op_imm(Op::UMax, count, needs_placeholder.into()));
    ngg::allocate(lowering, room, primitives);
    if needs_placeholder {
        let (lane, zero, not_a_number) = (lowering.lane(), lowering.code.u32(0), lowering.code.u32(u32::MAX));
        let either = lowering.code.op(Op::Or, &[lane, vertices]);
        let next = lowering.begin_if_zero(either);
        ngg::export_primitive(lowering, zero);
        let valid_mask = lowering.target.has_feature(Feature::PositionSkipBug);
        let flags = Export { done: true, valid_mask, ..Export::default() };
        lowering.export(ExportTarget::Position(0), [Some(not_a_number); 4], flags);
        lowering.end_if(next);
    }
    lowering.end_if(after);
}
