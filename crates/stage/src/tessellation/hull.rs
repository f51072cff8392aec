//! The programs of LS and HS: the size of a group, and the way of its control points into the control shader.

use wavesmith_elf::pal::{GraphicsRegisters, VgtLsHsConfig};
use wavesmith_ir::op::Scope;
use wavesmith_ir::op::stage::{BuiltIn, PortSet};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Location, Op};
use wavesmith_isa::Feature;

use super::RingPatch;
use super::control::{self, Setting};
use super::sharing::{OwnIndex, Sharing};
use crate::description::MAX_CONTROL_POINTS;
use crate::exchange::{Outputs, Record, lds_stride};
use crate::flow::{FIRST_LANES, Field, SECOND_LANES};
use crate::lowering::Lowering;
use crate::vertex::{self, Launch};
use crate::{Result, halves, mismatch, within};

const WAVE_INDEX: Field = (Location::Sgpr(5), 0, 3);
/// Among the VGPRs of a vertex: its number in the group, where the wave gets none.
const VERTEX_INDEX: u8 = 1;
/// With merged stages: where the group's patches and factors start in their rings.
const RING_BASES: [Location; 2] = [Location::Sgpr(2), Location::Sgpr(4)];
/// The VGPRs of HS.
const HULL_VGPRS: u8 = 2;

/// The most lanes in a group, and the number that runs best.
const MAX_LANES: u32 = 256;
const BEST_LANES: u32 = 192;
/// Drivers size the ring of factors for this many in a group.
const MAX_PATCHES: u32 = 64;
/// A group's part of the ring of patches.
const RING_BYTES: u32 = 0x8000;
/// With more LDS than this, other stages cannot run beside a group. LS cannot have more if it runs alone.
const BEST_LDS_BYTES: u32 = 0x8000;

/// Runs the vertex shader, and puts these of its outputs in LDS.
fn run_vertices(
    lowering: &mut Lowering,
    registers: &mut GraphicsRegisters,
    ports: PortSet,
) -> Result<Outputs> {
    let launch = Launch::new(lowering);
    let outputs = vertex::run(lowering, launch)?;
    let has_wave_id = lowering.target.has_feature(Feature::HullWaveId);
    let index = if has_wave_id { lowering.thread(WAVE_INDEX) } else { launch.vgpr(lowering, VERTEX_INDEX) };
    let start = lowering.code.u32(0);
    Record::in_lds(lowering, ports, start, index, lds_stride(ports.len())).store(lowering, &outputs);
    registers.ls_vgpr_comp_cnt = Some(launch.component_count(lowering));
    Ok(outputs)
}

/// LS, where it runs alone.
pub fn lower_local(lowering: &mut Lowering, registers: &mut GraphicsRegisters) -> Result<()> {
    run_vertices(lowering, registers, lowering.part.outputs.vertex)?;
    lowering.code.ret(&[]);
    Ok(())
}

/// HS, with LS if that shares its waves.
pub fn lower(lowering: &mut Lowering, registers: &mut GraphicsRegisters) -> Result<()> {
    let (is_merged, drawn) =
        (lowering.program.first.is_some(), lowering.pipeline.tessellation.control_points);
    if !lowering.enter(Some(ShaderStage::TessellationControl)) {
        lowering.code.func.attributes.max_workgroup_size = Some(MAX_LANES);
        lowering.activate_all_lanes();
        let after = lowering.begin_lanes_below(FIRST_LANES);
        run_vertices(lowering, registers, lowering.part.outputs.vertex)?;
        lowering.end_if(after);
        halves::jump_to_second(lowering, HULL_VGPRS);
        return Ok(());
    }

    let (part, points) = (lowering.part, output_points(lowering)?);
    let (own, levels) = (OwnIndex::of(part, lowering.code.func, points), control::levels(lowering));
    // The analysis needs a path to the part. The real one replaces this.
    lowering.code.jump(part.body, &[]);
    let sharing = Sharing::of(part, lowering.code.func, &own, levels);
    let keeps_lanes = is_merged && lowering.parts.len() == 2 && drawn == Some(points);
    let inputs = if keeps_lanes { own.foreign_inputs(part, lowering.code.func) } else { part.inputs.vertex };
    let input_bytes = drawn.unwrap_or(MAX_CONTROL_POINTS) * lds_stride(inputs.len());
    let mut patches =
        patches_in_group(lowering, points, input_bytes + sharing.lds_bytes(points).iter().sum::<u32>())?;
    let lanes = lowering.target.wave_size().lanes();
    if sharing.has_uneven_barriers && !lanes.is_multiple_of(points) {
        patches = patches.min(lanes / points);
    }
    let attributes = &mut lowering.code.func.attributes;
    attributes.reserved_lds = patches * input_bytes;
    let most_points = if is_merged { drawn.unwrap_or(MAX_CONTROL_POINTS).max(points) } else { points };
    attributes.max_workgroup_size = Some(patches * most_points);
    let scope = if lanes.is_multiple_of(points) || patches * points <= lanes {
        Scope::Wave
    } else {
        Scope::Workgroup
    };

    let (mut own_inputs, mut after) = (Outputs::default(), None);
    if keeps_lanes {
        let count = [lowering.register(FIRST_LANES.0), lowering.code.u32(FIRST_LANES.1)];
        lowering.code.effect(Op::InitExecFromInput, &count);
        lowering.enter(lowering.program.first);
        own_inputs = run_vertices(lowering, registers, inputs)?;
        if !inputs.is_empty() {
            lowering.share_lds(scope);
        }
    } else if is_merged {
        lowering.activate_all_lanes();
        if lowering.enter(lowering.program.first) {
            let after = lowering.begin_lanes_below(FIRST_LANES);
            run_vertices(lowering, registers, inputs)?;
            lowering.end_if(after);
        }
        if !inputs.is_empty() {
            lowering.share_lds(Scope::Workgroup);
        }
        after = Some(lowering.begin_lanes_below(SECOND_LANES));
    }
    lowering.enter(Some(ShaderStage::TessellationControl));
    let bases = if is_merged { RING_BASES } else { [(); 2].map(|()| lowering.next_system_sgpr()) };
    control::run(lowering, Setting { own, sharing, inputs, own_inputs, points, patches, scope, bases });
    if let Some(after) = after {
        lowering.end_if(after);
    }
    lowering.code.ret(&[]);
    describe(lowering, registers, points, patches);
    Ok(())
}

fn output_points(lowering: &Lowering) -> Result<u32> {
    let modes = lowering.plan.tessellation;
    if modes.winding.is_some() && lowering.plan.tessellated().is_none() {
        return mismatch(
            "the tessellation control shader has a winding, so it needs the description's `domain`",
        );
    }
    let Some(points @ 1..) = lowering.plan.output_points else {
        return mismatch(
            "neither the tessellation stages nor the description say how many control points are made",
        );
    };
    within(points.into(), MAX_CONTROL_POINTS.into(), "the number of control points")?;
    Ok(points)
}

/// Each takes `lds_bytes`.
fn patches_in_group(lowering: &Lowering, points: u32, lds_bytes: u32) -> Result<u32> {
    let is_merged = lowering.program.first.is_some();
    let most_lds = if is_merged { lowering.target.properties().lds_bytes } else { BEST_LDS_BYTES };
    within(lds_bytes.into(), most_lds.into(), "the LDS of one patch in bytes")?;
    if lowering.plan.isolates_patches {
        return Ok(1);
    }
    let by_lanes = match lowering.pipeline.tessellation.control_points {
        drawn if lowering.target.has_feature(Feature::HullGroupBug) => {
            lowering.target.wave_size().lanes() / drawn.unwrap_or(MAX_CONTROL_POINTS).max(points)
        }
        Some(drawn) => BEST_LANES / drawn.max(points),
        None => MAX_LANES / MAX_CONTROL_POINTS,
    };
    let by_ring = RING_BYTES / RingPatch::bytes(lowering.part.outputs, points).max(1);
    Ok(by_lanes.min(by_ring).min(BEST_LDS_BYTES / lds_bytes.max(1)).clamp(1, MAX_PATCHES))
}

fn describe(lowering: &Lowering, registers: &mut GraphicsRegisters, points: u32, patches: u32) {
    let pipeline = lowering.pipeline;
    registers.vgt_ls_hs_config = Some(VgtLsHsConfig {
        num_patches: patches,
        hs_num_input_cp: pipeline.tessellation.control_points.unwrap_or(0),
        hs_num_output_cp: points,
    });
    (registers.vgt_hos_min_tess_level, registers.vgt_hos_max_tess_level) = (Some(1), Some(64));
    super::describe_ids(registers, lowering.needs.reads(BuiltIn::PrimitiveId));
    // The patches of a group go to one shader engine.
    registers.ia_multi_vgt_param.get_or_insert_default().primgroup_size = patches - 1;
}
