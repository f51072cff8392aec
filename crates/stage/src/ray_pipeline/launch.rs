//! The compute shader that starts a pipeline.
//!
//! A workgroup is one wave, and the grid has one for each run of that many columns in a row. Rays that are neighbours
//! in both directions stay together longer, so the waves of some rows deal their lanes out again, in tiles.

use wavesmith_ir::op::{Axis, IntCond, SystemValue};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Op, Value};

use super::Linkage;
use super::inputs::{Input, Inputs};
use super::table::{Call, Region};
use crate::lowering::Lowering;

const TILE_WIDTH: u64 = 8;

pub fn lower(lowering: &mut Lowering, linkage: &Linkage) {
    let size = linkage.launch_size(lowering);
    let (id, mut inputs) = (launch_id(lowering, size[0], size[1]), Inputs::default());
    inputs.set(Input::LaunchId, &id);
    let is_inside = lowering.code.icmp(IntCond::Ult, id[0], size[0]);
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

fn launch_id(lowering: &mut Lowering, width: Value, height: Value) -> [Value; 3] {
    let (lanes, code) = (u64::from(lowering.target.wave_size().lanes()), &mut lowering.code);
    let [run, row, layer] =
        [Axis::X, Axis::Y, Axis::Z].map(|it| code.op(Op::System(SystemValue::group_id(it)), &[]));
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
