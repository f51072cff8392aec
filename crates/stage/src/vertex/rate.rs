//! A primitive's shading rate, as the hardware takes it.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::Feature;
use wavesmith_isa::registers::pa_cl_vs_out_cntl::USE_VTX_VRS_RATE;

use crate::Result;
use crate::lowering::Lowering;

/// Vulkan's bits for a fragment of 2 or 4 pixels across, and down.
const AXES: [u64; 2] = [0b1100, 0b0011];

/// Four bits from `offset` on. Two pixels are the most each way.
pub fn exported(lowering: &mut Lowering, rate: Value, offset: u64) -> Result<Value> {
    lowering.require_field(USE_VTX_VRS_RATE, "`PrimitiveShadingRateKHR`")?;
    let places = if lowering.target.has_feature(Feature::WidthFirstRates) { [2, 0] } else { [0, 2] };
    let code = &mut lowering.code;
    let bits = [0, 1].map(|axis| {
        let asked = code.op_imm(Op::And, rate, AXES[axis]);
        let is_coarse = code.op_imm(Op::ICmp(IntCond::Ne), asked, 0);
        let bit = code.resize(is_coarse, Type::B32, false);
        code.op_imm(Op::Shl, bit, offset + places[axis])
    });
    Ok(code.op(Op::Or, &bits))
}
