//! Tessellation evaluation shaders.

use wavesmith_ir::op::MemFlags;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, PortBank, Ports};
use wavesmith_ir::shader::Domain;
use wavesmith_ir::{Op, Value};

use super::{RingPatch, State};
use crate::exchange::{Ring, RingSlot};
use crate::lowering::{Lowering, PortValues, StageCode};
use crate::vertex::{Launch, PATCH_ID};

/// Among the vertex's VGPRs, after the two coordinates: the patch's number in its group.
const PATCH_INDEX: u8 = 2;

struct Evaluation {
    launch: Launch,
    patch: RingPatch,
}

pub fn run(lowering: &mut Lowering, launch: Launch) {
    let base = lowering.register(launch.patches.unwrap_or_else(|| unreachable!("its launch has patches")));
    let mut ring = Ring::new(lowering, RingSlot::Patches, base);
    ring.access.flags |= MemFlags::INVARIANT;
    let index = launch.vgpr(lowering, PATCH_INDEX);
    let patch = RingPatch::new(lowering, ring, lowering.part.inputs, index);
    lowering.run(&mut Evaluation { launch, patch });
}

impl StageCode for Evaluation {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        match (part.built_in, part.index) {
            (BuiltIn::TessCoord, 0 | 1) => self.launch.vgpr(lowering, part.index),
            (BuiltIn::TessCoord, _) if lowering.plan.tessellation.domain == Some(Domain::Triangles) => {
                let others = [0, 1].map(|axis| self.launch.vgpr(lowering, axis));
                let parts = [lowering.code.f32(1.0), lowering.code.op(Op::FAdd, &others)];
                lowering.code.op(Op::FSub, &parts)
            }
            (BuiltIn::PrimitiveId, _) => self.launch.vgpr(lowering, PATCH_ID),
            (BuiltIn::PatchVertices, _) => State::OutputPoints.read(lowering),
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
        let record = if ports.bank == PortBank::PatchInput {
            self.patch.own()
        } else {
            self.patch.vertex(lowering, vertex)
        };
        let mut values = PortValues::from_elem(None, wanted.len());
        record.load_into(lowering, ports, offset, wanted, &mut values);
        values
    }
}
