//! Tessellation.
//!
//! A group has whole patches. Their control points go from the vertex to the control shader through LDS, or stay in
//! their lanes. The control shader's outputs go to the evaluation shader through a ring, in which each patch has its
//! own ports and then those of its vertices.

mod control;
pub mod evaluation;
mod factors;
pub mod hull;
mod sharing;

use wavesmith_elf::pal::{GraphicsRegisters, VgtTfParam};
use wavesmith_ir::Value;
use wavesmith_ir::op::stage::{BuiltIn, Port};
use wavesmith_ir::shader::{Domain, Primitive, ShaderStage, Spacing, Winding};

use crate::description::Pipeline;
use crate::exchange::{Record, Ring};
use crate::lowering::Lowering;
use crate::part::{Part, Passed};
use crate::plan::Plan;

/// A patch's ports below this are its tessellation levels.
pub const LEVELS: Port = Port(6);

/// The bytes of the entry that has what was not known when compiling.
#[derive(Clone, Copy)]
enum State {
    InputPoints,
    OutputPoints,
    Domain,
}

impl State {
    fn known(self, plan: &Plan, pipeline: &Pipeline) -> Option<u32> {
        match self {
            State::InputPoints => pipeline.tessellation.control_points,
            State::OutputPoints => plan.output_points,
            State::Domain => plan.tessellation.domain.map(|domain| domain as u32),
        }
    }

    fn read(self, lowering: &mut Lowering) -> Value {
        match self.known(lowering.plan, lowering.pipeline) {
            Some(value) => lowering.code.u32(value),
            None => {
                let entry = lowering.entry(lowering.entries.tessellation);
                lowering.field(entry, 8 * self as u32, 8)
            }
        }
    }
}

/// Whether a stage needs that entry.
pub fn reads_state(stage: ShaderStage, plan: &Plan, pipeline: &Pipeline) -> bool {
    let needed: &[State] = match stage {
        ShaderStage::TessellationControl => &[State::InputPoints, State::Domain],
        ShaderStage::TessellationEvaluation => &[State::OutputPoints],
        _ => &[],
    };
    needed.iter().any(|state| state.known(plan, pipeline).is_none())
}

/// One patch in the ring.
#[derive(Clone, Copy)]
struct RingPatch {
    ring: Ring,
    passed: Passed,
    start: Value,
}

impl RingPatch {
    fn bytes(passed: Passed, points: u32) -> u32 {
        4 * (passed.patch.len() + points * passed.vertex.len())
    }

    /// `index` counts within the group.
    fn new(lowering: &mut Lowering, ring: Ring, passed: Passed, index: Value) -> RingPatch {
        let bytes = match lowering.plan.output_points {
            Some(points) => lowering.code.u32(RingPatch::bytes(passed, points)),
            None => {
                let points = State::OutputPoints.read(lowering);
                let parts = [
                    lowering.scaled(points, 4 * passed.vertex.len()),
                    lowering.code.u32(4 * passed.patch.len()),
                ];
                lowering.sum(parts[0], parts[1])
            }
        };
        RingPatch { ring, passed, start: lowering.product(index, bytes) }
    }

    fn own(self) -> Record {
        Record::in_ring(self.ring, self.passed.patch, self.start, 4)
    }

    fn vertex(self, lowering: &mut Lowering, index: Value) -> Record {
        let (offset, skipped) = (
            lowering.scaled(index, 4 * self.passed.vertex.len()),
            lowering.code.u32(4 * self.passed.patch.len()),
        );
        let start = lowering.sum(self.start, offset);
        Record::in_ring(self.ring, self.passed.vertex, lowering.sum(start, skipped), 4)
    }
}

/// Patches are numbered anew for each instance only if no group or wave has those of two.
pub fn describe_ids(registers: &mut GraphicsRegisters, uses_id: bool) {
    let parameters = registers.ia_multi_vgt_param.get_or_insert_default();
    if uses_id {
        (parameters.switch_on_eoi, parameters.partial_es_wave_on) = (Some(true), Some(true));
    }
}

/// Whether any stage may read the id of a patch. One that is compiled apart may.
pub fn may_read_ids(parts: &[Part], plan: &Plan) -> bool {
    let last = if plan.has(ShaderStage::Geometry) { ShaderStage::Geometry } else { ShaderStage::Fragment };
    [ShaderStage::TessellationControl, ShaderStage::TessellationEvaluation, last].into_iter().any(|stage| {
        let part = parts.iter().find(|part| part.interface.stage == stage);
        part.is_none_or(|part| part.needs.reads(BuiltIn::PrimitiveId))
    })
}

/// The tessellator's settings. A stage that is compiled without the other gives only those that it knows.
pub fn describe(plan: &Plan, pipeline: &Pipeline, registers: &mut GraphicsRegisters) {
    let modes = plan.tessellation;
    let is_whole =
        plan.compiles(ShaderStage::TessellationControl) && plan.compiles(ShaderStage::TessellationEvaluation);
    let partitioning = modes.spacing.or(is_whole.then_some(Spacing::Equal)).map(|spacing| match spacing {
        Spacing::Equal => 0,
        Spacing::FractionalOdd => 2,
        Spacing::FractionalEven => 3,
    });
    let winding = modes.winding.or(is_whole.then_some(Winding::Clockwise));
    let topology = match plan.tessellated() {
        Some(Primitive::Point) => Some(0),
        Some(Primitive::Line) => Some(1),
        made => made.and(winding).map(|winding| {
            2 + u8::from((winding == Winding::CounterClockwise) != pipeline.tessellation.lower_left_origin)
        }),
    };
    let domain = modes.domain.map(|domain: Domain| domain as u8);
    registers.vgt_tf_param = Some(VgtTfParam { domain, partitioning, topology });
}
