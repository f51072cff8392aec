//! Hands a patch's levels to the tessellator.

use wavesmith_ir::op::stage::Port;
use wavesmith_ir::op::{IntCond, Scope};
use wavesmith_ir::shader::Domain;
use wavesmith_ir::{Op, Value};
use wavesmith_isa::Feature;

use super::State;
use crate::exchange::{Outputs, Ring, RingSlot};
use crate::lowering::Lowering;

/// It stands before the factors of a group, and says that there are some.
const CONTROL_WORD: u32 = 1 << 31;

/// The ports of the levels, in the order in which the tessellator reads them.
pub(super) fn levels(domain: Domain) -> &'static [u8] {
    match domain {
        Domain::Isolines => &[1, 0],
        Domain::Triangles => &[0, 1, 2, 4],
        Domain::Quads => &[0, 1, 2, 3, 4, 5],
    }
}

/// For one lane of each patch. `patch` counts within the group, whose factors start at `base`.
pub(super) fn store(lowering: &mut Lowering, base: Value, patch: Value, values: &Outputs) {
    let (mut ring, zero) = (Ring::new(lowering, RingSlot::TessellationFactors, base), lowering.code.u32(0));
    if lowering.target.has_feature(Feature::CacheScopes) {
        // The tessellator reads past L2.
        ring.access.scope = Scope::System;
    }
    let has_control_word = lowering.target.has_feature(Feature::TessControlWord);
    if has_control_word {
        let (after, word) = (lowering.begin_if_zero(patch), lowering.code.u32(CONTROL_WORD));
        ring.store(lowering, zero, &[word]);
        lowering.end_if(after);
    }
    let known = lowering.plan.tessellation.domain;
    for &domain in Domain::ALL.iter().filter(|&&domain| known.is_none_or(|known| known == domain)) {
        let after = known.is_none().then(|| {
            let drawn = State::Domain.read(lowering);
            let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), drawn, domain as u64);
            lowering.begin_if(is_it)
        });
        let factors: Vec<Value> =
            levels(domain).iter().map(|&port| values.get(Port(port)).unwrap_or(zero)).collect();
        let start = lowering.scaled(patch, 4 * factors.len() as u32);
        for (bytes, four) in (4 * u32::from(has_control_word)..).step_by(16).zip(factors.chunks(4)) {
            let bytes = lowering.code.u32(bytes);
            let offset = lowering.sum(start, bytes);
            ring.store(lowering, offset, four);
        }
        if let Some(after) = after {
            lowering.end_if(after);
        }
    }
}
