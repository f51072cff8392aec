//! The compute shader that starts a pipeline.
//!
//! A workgroup is one wave, and the grid has one for each run of that many columns in a row. Rays that are neighbours
//! in both directions stay together longer, so the waves of some rows deal their lanes out again, in tiles.

use wavesmith_ir::op::{Axis, IntCond, SystemValue};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Builder, Op, Value};

use super::Linkage;
use super::inputs::{Input, Inputs};
use super::table::{Call, Region};
use crate::lowering::Lowering;

const TILE_WIDTH: u64 = 8;
/// The ids of workgroups have 16 bits in Y and Z. A longer axis is cut into slices, whose number goes above the run's in X.
const SLICE: u32 = 1 << 15;

/// The grid for a launch. Vulkan allows at most 2^30 rays, so only one axis can be too long.
pub fn workgroups([width, height, depth]: [u32; 3], lanes: u32) -> [u32; 3] {
    let (runs, longer) = (width.div_ceil(lanes), height.max(depth));
    if longer <= u16::MAX.into() || runs == 0 {
        return [runs, height, depth];
    }
    [runs.next_power_of_two().saturating_mul(longer.div_ceil(SLICE)), height.min(SLICE), depth.min(SLICE)]
}

pub fn lower(lowering: &mut Lowering, linkage: &Linkage) {
    let size = linkage.launch_size(lowering);
    let (id, mut inputs) = (launch_id(lowering, [size[0], size[1], size[2]]), Inputs::default());
    inputs.set(Input::LaunchId, &id);
    let [x, y, z] = [0, 1, 2].map(|axis| lowering.code.icmp(IntCond::Ult, id[axis], size[axis]));
    let is_inside = lowering.code.op(Op::And, &[y, z]);
    let is_inside = lowering.code.op(Op::And, &[x, is_inside]);
    let after = lowering.begin_if(is_inside);
    let (stage, record) = (ShaderStage::RayGeneration, linkage.region(lowering, Region::RayGeneration));
    linkage.call(
        lowering,
        record,
        Call { stage, shaders: &linkage.shaders[stage], inputs: &inputs, defaults: &[] },
    );
    lowering.end_if(after);
    lowering.code.ret(&[]);
}

/// The run, the row and the layer of this workgroup.
fn place(code: &mut Builder, [width, height, depth]: [Value; 3], lanes: u64) -> [Value; 3] {
    let [x, y, z] = [Axis::X, Axis::Y, Axis::Z].map(|it| code.op(Op::System(SystemValue::group_id(it)), &[]));
    let last = code.op_imm(Op::ISub, width, 1);
    let last = code.op_imm(Op::Or, last, lanes - 1);
    let (unused, most) = (code.op(Op::LeadingZeros, &[last]), code.u32(u32::BITS - lanes.ilog2()));
    let run_bits = code.op(Op::ISub, &[most, unused]);
    let slice = code.op(Op::LShr, &[x, run_bits]);
    let (above, start) = (code.op(Op::Shl, &[slice, run_bits]), code.op_imm(Op::IMul, slice, SLICE.into()));
    let (is_tall, zero) = (code.icmp(IntCond::Ugt, height, depth), code.u32(0));
    let (top, front) = (code.select(is_tall, start, zero), code.select(is_tall, zero, start));
    [code.op(Op::ISub, &[x, above]), code.op(Op::IAdd, &[y, top]), code.op(Op::IAdd, &[z, front])]
}

fn launch_id(lowering: &mut Lowering, size @ [width, height, _]: [Value; 3]) -> [Value; 3] {
    let (lanes, code) = (u64::from(lowering.target.wave_size().lanes()), &mut lowering.code);
    let [run, row, layer] = place(code, size, lanes);
    let (lane, rows) = (code.op(Op::System(SystemValue::LocalIdX), &[]), lanes / TILE_WIDTH);
    let (left, top) = (code.op_imm(Op::IMul, run, lanes), code.op_imm(Op::And, row, !(rows - 1)));
    let fits = [(left, lanes, width), (top, rows, height)].map(|(start, extent, size)| {
        let last = code.op_imm(Op::Or, start, extent - 1);
        code.icmp(IntCond::Ult, last, size)
    });
    // At the right and the lower edge, each wave keeps its row.
    let is_tiled = code.op(Op::And, &fits);
    let tile = code.op_imm(Op::And, row, rows - 1);
    let tile = code.op_imm(Op::IMul, tile, TILE_WIDTH);
    let (column, depth) =
        (code.op_imm(Op::And, lane, TILE_WIDTH - 1), code.op_imm(Op::UDiv, lane, TILE_WIDTH));
    let (in_tile, y) = (code.op(Op::Or, &[tile, column]), code.op(Op::Or, &[top, depth]));
    let x = code.select(is_tiled, in_tile, lane);
    [code.op(Op::Or, &[left, x]), code.select(is_tiled, y, row), layer]
}
