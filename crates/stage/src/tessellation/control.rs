//! Tessellation control shaders. Each lane is one invocation, and the lanes of a patch are neighbours.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port, PortBank, PortSet, Ports};
use wavesmith_ir::op::{Scope, Spaces};
use wavesmith_ir::{Block, Location, Op, Value};

use super::sharing::{OwnIndex, Sharing};
use super::{RingPatch, State, factors};
use crate::exchange::{Held, Outputs, Record, Ring, RingSlot, lds_stride};
use crate::flow::Field;
use crate::lowering::{Lowering, PortValues, StageCode};

const PATCH_ID: Location = Location::Vgpr(0);
/// The patch's number in its group, and the lane's in its patch.
const PATCH_INDEX: Field = (Location::Vgpr(1), 0, 8);
const INVOCATION: Field = (Location::Vgpr(1), 8, 5);

/// What the rest of the program has settled.
pub(super) struct Setting {
    pub own: OwnIndex,
    pub sharing: Sharing,
    /// The inputs in LDS, and those that the lane has of its own vertex.
    pub inputs: PortSet,
    pub own_inputs: Outputs,
    pub points: u32,
    pub patches: u32,
    /// The lanes that must meet for a patch's to.
    pub scope: Scope,
    /// Where the group's patches and factors start in their rings.
    pub bases: [Location; 2],
}

struct Control {
    setting: Setting,
    patch: Value,
    /// For a vertex and for the patch: the outputs in registers, and where the others start in LDS.
    held: [Held; 2],
    shared: [Option<Value>; 2],
}

impl Sharing {
    /// The LDS that the outputs of one patch take, for its vertices and for itself.
    pub(super) fn lds_bytes(&self, points: u32) -> [u32; 2] {
        [points * lds_stride(self.vertex.shared.len()), lds_stride(self.patch.shared.len())]
    }
}

/// Runs the current part, and hands on its outputs.
pub(super) fn run(lowering: &mut Lowering, setting: Setting) {
    let bytes = setting.sharing.lds_bytes(setting.points);
    let is_shared = bytes != [0; 2] || lowering.interface.writes_memory;
    if setting.scope == Scope::Wave || !is_shared {
        drop_barriers(lowering);
    }
    let shared =
        bytes.map(|bytes| (bytes > 0).then(|| lowering.allocate_lds("outputs", setting.patches * bytes, 16)));
    let held = [setting.sharing.vertex, setting.sharing.patch].map(|split| Held::new(lowering, split.held()));
    let mut control = Control { setting, patch: lowering.read(PATCH_INDEX), held, shared };
    lowering.run(&mut control);
    control.hand_on(lowering);
}

/// The lanes of one wave need not wait for one another, and LDS keeps their accesses in order.
fn drop_barriers(lowering: &mut Lowering) {
    let func = &mut *lowering.code.func;
    for block in lowering.part.blocks.clone().map(Block::new) {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            if let Op::Fence(fence) = &mut func[inst].op
                && fence.spaces == Spaces::LDS
            {
                fence.scope = Scope::Wave;
            }
            func[inst].op != Op::Barrier
        });
        func[block].insts = insts;
    }
}

impl Control {
    /// The shared outputs of a vertex, or without one those of the patch.
    fn record(&self, lowering: &mut Lowering, vertex: Option<Value>) -> Option<Record> {
        let (start, sharing) = (self.shared[usize::from(vertex.is_none())]?, &self.setting.sharing);
        let ports = if vertex.is_some() { sharing.vertex.shared } else { sharing.patch.shared };
        let (points, stride) =
            (if vertex.is_some() { self.setting.points } else { 1 }, lds_stride(ports.len()));
        let first = lowering.scaled(self.patch, points * stride);
        let (start, index) = (lowering.advance(start, first), vertex.unwrap_or(lowering.code.u32(0)));
        Some(Record::in_lds(lowering, ports, start, index, stride))
    }

    /// The final values of a vertex's outputs, or of the patch's.
    fn collect(&self, lowering: &mut Lowering, vertex: Option<Value>, wanted: PortSet) -> Outputs {
        let mut values = self.held[usize::from(vertex.is_none())].load(lowering, wanted);
        let written =
            if vertex.is_some() { self.setting.sharing.vertex.kept } else { self.setting.sharing.patch.kept };
        if let Some(record) = self.record(lowering, vertex) {
            values.0.extend(record.load(lowering, wanted & written).0);
        }
        values
    }

    fn hand_on(&self, lowering: &mut Lowering) {
        if self.setting.sharing.gathers {
            lowering.share_lds(self.setting.scope);
        }
        let (passed, [patches, factors]) =
            (lowering.part.outputs, self.setting.bases.map(|base| lowering.register(base)));
        let ring = Ring::new(lowering, RingSlot::Patches, patches);
        let (patch, invocation) =
            (RingPatch::new(lowering, ring, passed, self.patch), lowering.read(INVOCATION));
        let values = self.collect(lowering, Some(invocation), passed.vertex);
        patch.vertex(lowering, invocation).store(lowering, &values);

        let after = (self.setting.points > 1).then(|| lowering.begin_if_zero(invocation));
        let values = self.collect(lowering, None, passed.patch | levels(lowering));
        factors::store(lowering, factors, self.patch, &values);
        patch.own().store(lowering, &values);
        if let Some(after) = after {
            lowering.end_if(after);
        }
    }
}

/// The levels that the tessellator may take.
pub(super) fn levels(lowering: &Lowering) -> PortSet {
    match lowering.plan.tessellation.domain {
        Some(domain) => factors::levels(domain).iter().copied().map(Port).collect(),
        None => PortSet::below(super::LEVELS),
    }
}

impl StageCode for Control {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        match part.built_in {
            BuiltIn::InvocationId if self.setting.points == 1 => lowering.code.u32(0),
            BuiltIn::InvocationId => lowering.read(INVOCATION),
            BuiltIn::PrimitiveId => lowering.register(PATCH_ID),
            BuiltIn::PatchVertices => State::InputPoints.read(lowering),
            _ => lowering.common_built_in(part),
        }
    }

    fn load_ports(
        &mut self,
        lowering: &mut Lowering,
        ports: Ports,
        [vertex, offset]: [Value; 2],
        wanted: &[bool],
    ) -> PortValues {
        let mut values = PortValues::from_elem(None, wanted.len());
        let record = if ports.bank == PortBank::VertexInput {
            if self.setting.own.is(vertex) && ports.fixed().is_some() {
                (ports.first..)
                    .zip(&mut values)
                    .for_each(|(port, value)| *value = self.setting.own_inputs.get(Port(port)));
            }
            let (points, stride) = (State::InputPoints.read(lowering), lds_stride(self.setting.inputs.len()));
            let bytes = lowering.scaled(points, stride);
            let start = lowering.product(self.patch, bytes);
            Some(Record::in_lds(lowering, self.setting.inputs, start, vertex, stride))
        } else {
            let vertex = (ports.bank == PortBank::VertexOutput).then_some(vertex);
            self.held[usize::from(vertex.is_none())].load_into(lowering, ports, offset, &mut values);
            self.record(lowering, vertex)
        };
        if let Some(record) = record {
            record.load_into(lowering, ports, offset, wanted, &mut values);
        }
        values
    }

    fn store_ports(
        &mut self,
        lowering: &mut Lowering,
        ports: Ports,
        [vertex, offset]: [Value; 2],
        values: &[Value],
    ) {
        let vertex = (ports.bank == PortBank::VertexOutput).then_some(vertex);
        self.held[usize::from(vertex.is_none())].store_from(lowering, ports, offset, values);
        if let Some(record) = self.record(lowering, vertex) {
            record.store_from(lowering, ports, offset, values);
        }
    }
}
