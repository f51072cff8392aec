//! What makes a vertex shader a primitive shader. Primitives are passed through: nothing is culled.
//!
//! Each lane of a group stands for one primitive and, apart from that, for one vertex; it may have neither.

use wavesmith_elf::pal::{
    GeNggSubgrpCntl, GraphicsRegisters, PrimitiveType, VgtGsOnchipCntl, VgtGsOutPrimType, VgtShaderStagesEn,
};
use wavesmith_ir::op::{Access, Export, Fence, IntCond, Ordering, Scope, Space, Spaces, SystemValue};
use wavesmith_ir::{Block, Global, Location, Module, Op, Terminator, Type, Value};
use wavesmith_isa::{ExportTarget, Feature, message};

use crate::description::Primitives;
use crate::lowering::Lowering;

/// The most vertices, and the most primitives, in a group.
const GROUP_SIZE: u32 = 128;
/// What the hardware sizes its buffers for.
const MAX_THREADS: u32 = 256;

/// A field of a system SGPR: the register, the offset and the width.
type Field = (u8, u32, u32);
const GROUP_VERTICES: Field = (2, 12, 9);
const GROUP_PRIMITIVES: Field = (2, 22, 9);
const WAVE_VERTICES: Field = (3, 0, 8);
const WAVE_PRIMITIVES: Field = (3, 8, 8);
const WAVE_INDEX: Field = (3, 24, 4);
/// The group's place in the attribute ring, in blocks.
const RING_BLOCK: Field = (5, 0, 15);
const RING_BLOCK_BYTES: u64 = 512;

/// The indices of the primitive's vertices, as they are exported.
const CONNECTIVITY: Location = Location::Vgpr(0);
/// Where `GS_ALLOC_REQ` takes the number of primitives.
const PRIMITIVES_SHIFT: u32 = 12;

/// Values of `VGT_SHADER_STAGES_EN.ES_EN` and `SPI_SHADER_IDX_FORMAT`.
const ES_STAGE_REAL: u8 = 2;
const ONE_COMPONENT: u8 = 1;

fn read(lowering: &mut Lowering, (sgpr, offset, width): Field) -> Value {
    let register = lowering.register(Location::Sgpr(sgpr));
    lowering.field(register, offset, width)
}

fn lane(lowering: &mut Lowering) -> Value {
    lowering.code.op(Op::System(SystemValue::LaneId), &[])
}

/// This lane's number in its group.
pub(super) fn thread(lowering: &mut Lowering) -> Value {
    let (lane, wave) = (lane(lowering), read(lowering, WAVE_INDEX));
    lowering.pack(lane, wave, lowering.target.wave_size().lanes().ilog2())
}

/// The group's offset in the attribute ring.
pub(super) fn ring_offset(lowering: &mut Lowering) -> Value {
    let block = read(lowering, RING_BLOCK);
    lowering.code.op_imm(Op::IMul, block, RING_BLOCK_BYTES)
}

/// Goes on in a block that only the lanes for which `condition` holds enter. Gives the block after it.
fn begin_if(lowering: &mut Lowering, condition: Value) -> Block {
    let code = &mut lowering.code;
    let [inside, after] = [(); 2].map(|()| code.func.new_block());
    code.branch(condition, (inside, &[]), (after, &[]));
    code.func[code.block].merge = Some(after);
    code.block = inside;
    after
}

fn end_if(lowering: &mut Lowering, after: Block) {
    lowering.code.jump(after, &[]);
    lowering.code.block = after;
}

fn begin_lanes_below(lowering: &mut Lowering, count: Field) -> Block {
    let (lane, count) = (lane(lowering), read(lowering, count));
    let is_below = lowering.code.icmp(IntCond::Ult, lane, count);
    begin_if(lowering, is_below)
}

/// Exports the primitives, and goes on in a block that leads the lanes with a vertex to the shader's body.
/// Given where a primitive's id is, it gives the id of the primitive that each vertex provokes.
pub(super) fn prologue(
    lowering: &mut Lowering,
    module: &mut Module,
    primitive_id: Option<Location>,
) -> Option<Value> {
    lowering.code.func.attributes.max_workgroup_size = Some(GROUP_SIZE);
    let all_lanes = lowering.code.constant(Type::B64, u64::MAX);
    lowering.code.effect(Op::InitExec, &[all_lanes]);
    if lowering.target.has_feature(Feature::NggAllocationMessage) {
        request_allocation(lowering);
    }
    let id_table = primitive_id.map(|_| {
        let table = module.globals.push(Global {
            name: format!("primitive_ids.{}", module.globals.len()),
            space: Space::Lds,
            size: 4 * u64::from(GROUP_SIZE),
            align: 4,
            ..Global::default()
        });
        lowering.code.typed(Op::GlobalAddr(table), Type::B32, &[])
    });

    let after = begin_lanes_below(lowering, WAVE_PRIMITIVES);
    let connectivity = lowering.register(CONNECTIVITY);
    lowering.export(
        ExportTarget::Primitive,
        [Some(connectivity), None, None, None],
        Export { done: true, ..Export::default() },
    );
    if let Some((table, id)) = id_table.zip(primitive_id) {
        let provoking = lowering.field(connectivity, 0, GROUP_SIZE.ilog2());
        let (address, id) = (element(lowering, table, provoking), lowering.register(id));
        lowering.code.store(Access::new(Space::Lds, 4), address, id);
    }
    end_if(lowering, after);
    if id_table.is_some() {
        let fence = |ordering| Op::Fence(Fence { ordering, scope: Scope::Workgroup, spaces: Spaces::LDS });
        for op in [fence(Ordering::Release), Op::Barrier, fence(Ordering::Acquire)] {
            lowering.code.effect(op, &[]);
        }
    }

    let end = begin_lanes_below(lowering, WAVE_VERTICES);
    for block in lowering.code.func.blocks.values_mut() {
        if let Terminator::Return(args) = block.terminator {
            block.terminator = Terminator::Jump(wavesmith_ir::Edge { block: end, args });
        }
    }
    lowering.code.func[end].terminator = Terminator::Return(Default::default());
    lowering.code.jump(lowering.body, &[]);
    id_table.map(|table| {
        // A vertex that provokes nothing gets any value.
        let thread = thread(lowering);
        let address = element(lowering, table, thread);
        lowering.code.load(Access::new(Space::Lds, 4), Type::B32, address)
    })
}

fn element(lowering: &mut Lowering, table: Value, index: Value) -> Value {
    let offset = lowering.code.op_imm(Op::Shl, index, 2);
    lowering.code.op(Op::PtrAdd, &[table, offset])
}

/// The group's first wave asks for room for all that came in.
fn request_allocation(lowering: &mut Lowering) {
    if lowering.target.has_feature(Feature::NggLaunchHazard) {
        lowering.code.effect(Op::Barrier, &[]);
    }
    let wave = read(lowering, WAVE_INDEX);
    let is_first = lowering.code.op_imm(Op::ICmp(IntCond::Eq), wave, 0);
    let after = begin_if(lowering, is_first);
    let (vertices, primitives) = (read(lowering, GROUP_VERTICES), read(lowering, GROUP_PRIMITIVES));
    let counts = lowering.pack(vertices, primitives, PRIMITIVES_SHIFT);
    lowering.code.effect(Op::SendMessage(message::GS_ALLOC_REQ), &[counts]);
    end_if(lowering, after);
}

pub(super) fn describe(
    registers: &mut GraphicsRegisters,
    stages: &mut VgtShaderStagesEn,
    lowering: &Lowering,
    passes_primitive_id: bool,
) {
    stages.primgen_en = true;
    stages.primgen_passthru_no_msg = !lowering.target.has_feature(Feature::NggAllocationMessage);
    if !lowering.target.has_feature(Feature::PackedNggInputs) {
        (stages.es_stage_en, stages.primgen_passthru_en) = (ES_STAGE_REAL, true);
        registers.vgt_esgs_ring_itemsize = Some(1);
    }
    registers.vgt_gs_onchip_cntl = Some(VgtGsOnchipCntl {
        es_verts_per_subgroup: GROUP_SIZE,
        gs_prims_per_subgroup: GROUP_SIZE,
        gs_inst_prims_per_subgrp: GROUP_SIZE,
    });
    registers.ge_ngg_subgrp_cntl =
        Some(GeNggSubgrpCntl { prim_amp_factor: 1, threads_per_subgroup: MAX_THREADS });
    registers.max_verts_per_subgroup = Some(GROUP_SIZE);
    registers.vgt_gs_max_vert_out = Some(1);
    registers.spi_shader_idx_format = Some(ONE_COMPONENT);
    registers.ngg_disable_provok_reuse = Some(passes_primitive_id);
    let outprim_type = Some(match lowering.pipeline.primitives {
        Primitives::Points => PrimitiveType::PointList,
        Primitives::Lines => PrimitiveType::LineStrip,
        Primitives::Triangles => PrimitiveType::TriStrip,
    });
    registers.vgt_gs_out_prim_type = Some(VgtGsOutPrimType { outprim_type });
}
