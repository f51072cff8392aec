//! Barycentric coordinates, from the hardware's weights of its second and third vertex.
//!
//! The hardware may rotate a triangle's vertices. An SGPR has two bits for each quad, which say where the first went.

use wavesmith_ir::op::stage::Weight;
use wavesmith_ir::op::{IntCond, SystemValue};
use wavesmith_ir::{Op, Value};

use crate::description::Primitives;
use crate::lowering::Lowering;

/// `rotations` is that SGPR, which only triangles need.
pub fn coordinate(
    lowering: &mut Lowering,
    weight: Weight,
    [i, j]: [Value; 2],
    primitives: Primitives,
    rotations: Option<Value>,
) -> Value {
    let (code, vertex) = (&mut lowering.code, usize::from(weight.vertex));
    let [zero, one] = [0.0, 1.0].map(|value| code.f32(value));
    let both = code.op(Op::FAdd, &[i, j]);
    let shares = [code.op(Op::FSub, &[one, both]), i, j];
    match (primitives, rotations) {
        _ if weight.explicit => shares[vertex],
        (_, Some(rotations)) => {
            let lane = code.op(Op::System(SystemValue::LaneId), &[]);
            let halved = code.op_imm(Op::LShr, lane, 1);
            let args = [rotations, code.op_imm(Op::And, halved, !1), code.u32(2)];
            let rotation = code.op(Op::UBitField, &args);
            (1..3).fold(shares[vertex], |chosen, by| {
                let is_it = code.op_imm(Op::ICmp(IntCond::Eq), rotation, by as u64);
                code.select(is_it, shares[(vertex + by) % 3], chosen)
            })
        }
        (Primitives::Points, _) => [one, zero, zero][vertex],
        _ => [shares[0], both, zero][vertex],
    }
}
