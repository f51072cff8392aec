//! The way of a vertex from ES to GS: through LDS where the two share their waves, and else through a ring.

use wavesmith_elf::pal::GraphicsRegisters;
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::op::{IntCond, MemFlags};
use wavesmith_ir::shader::Primitive;
use wavesmith_ir::{Location, Op, Value};
use wavesmith_isa::Feature;

use crate::exchange::{Record, Ring, RingSlot, lds_stride};
use crate::lowering::Lowering;
use crate::vertex::{self, Launch, ngg};
use crate::{Result, tessellation};

/// In the ring, each dword of a vertex is followed by that of the wave's other lanes.
const RING_SPACING: u32 = 4 * 64;

/// Runs the stage before, and stores what the geometry shader reads.
pub(super) fn run_vertices(lowering: &mut Lowering, registers: &mut GraphicsRegisters) -> Result<()> {
    let (launch, ports, zero) = (Launch::new(lowering), lowering.part.outputs.vertex, lowering.code.u32(0));
    let ring_base = lowering.program.first.is_none().then(|| lowering.next_system_sgpr());
    let outputs = vertex::run(lowering, launch)?;
    let record = match ring_base {
        Some(base) => {
            let base = lowering.register(base);
            Record::in_ring(Ring::new(lowering, RingSlot::VerticesOut, base), ports, zero, 4)
        }
        None => {
            let thread = lowering.thread(ngg::WAVE_INDEX);
            Record::in_lds(lowering, ports, zero, thread, lds_stride(ports.len()))
        }
    };
    record.store(lowering, &outputs);
    registers.es_vgpr_comp_cnt = Some(launch.component_count(lowering));
    if launch.patches.is_some() {
        tessellation::describe_ids(registers, lowering.needs.reads(BuiltIn::PrimitiveId));
    }
    Ok(())
}

/// ES, where it runs alone.
pub fn lower_export(lowering: &mut Lowering, registers: &mut GraphicsRegisters) -> Result<()> {
    run_vertices(lowering, registers)?;
    lowering.code.ret(&[]);
    Ok(())
}

pub(super) fn invocation(lowering: &mut Lowering) -> Value {
    match (lowering.program.first, lowering.target.has_feature(Feature::PackedNggInputs)) {
        (None, _) => lowering.register(Location::Vgpr(7)),
        (_, false) => lowering.read((Location::Vgpr(3), 0, 5)),
        (_, true) => lowering.read((Location::Vgpr(0), 27, 5)),
    }
}

/// The index of one of the primitive's vertices, unless the primitive is passed through.
pub fn vertex_in_group(lowering: &mut Lowering, corner: u32) -> Value {
    lowering.read(match lowering.target.has_feature(Feature::PackedNggInputs) {
        true => (Location::Vgpr([0, 2][corner as usize / 3]), corner % 3 * 9, 8),
        false => (Location::Vgpr([0, 1, 4][corner as usize / 2]), corner % 2 * 16, 16),
    })
}

pub(super) struct Inputs {
    ring: Option<Ring>,
    /// For each vertex of the primitive: its index in the group, or its offset in the ring in dwords.
    places: Vec<Value>,
}

impl Inputs {
    pub fn new(lowering: &mut Lowering, primitive: Primitive) -> Inputs {
        let ring = lowering.program.first.is_none().then(|| {
            let zero = lowering.code.u32(0);
            let mut ring = Ring::new(lowering, RingSlot::VerticesIn, zero);
            ring.access.flags |= MemFlags::INVARIANT;
            ring
        });
        let place = |corner: u32| match ring {
            // The primitive's id and the invocation's lie between them.
            Some(_) => lowering.register(Location::Vgpr([0, 1, 3, 4, 5, 6][corner as usize])),
            None => vertex_in_group(lowering, corner),
        };
        Inputs { ring, places: (0..primitive.vertices()).map(place).collect() }
    }

    pub fn record(&self, lowering: &mut Lowering, vertex: Value) -> Record {
        let place = match lowering.code.func.as_constant(vertex) {
            Some(corner) => self.places[(corner as usize).min(self.places.len() - 1)],
            None => (1..).zip(&self.places[1..]).fold(self.places[0], |earlier, (corner, &place)| {
                let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), vertex, corner);
                lowering.code.select(is_it, place, earlier)
            }),
        };
        let (ports, zero) = (lowering.part.inputs.vertex, lowering.code.u32(0));
        match self.ring {
            Some(ring) => Record::in_ring(ring, ports, lowering.scaled(place, 4), RING_SPACING),
            None => Record::in_lds(lowering, ports, zero, place, lds_stride(ports.len())),
        }
    }
}
