//! Primitive shaders (NGG), and the simplest of them, which passes its primitives through.
//!
//! Each lane of a group stands for one primitive and, apart from that, for one vertex; it may have neither.

use wavesmith_elf::pal::{GeNggSubgrpCntl, GraphicsRegisters, VgtGsOnchipCntl};
use wavesmith_ir::op::{Access, Export, Scope, Space};
use wavesmith_ir::{Block, Location, Op, Type, Value};
use wavesmith_isa::{ExportTarget, Feature, message};

use super::state;
use crate::description::ProvokingVertex;
use crate::feedback;
use crate::flow::{FIRST_LANES, Field, SECOND_LANES};
use crate::lowering::Lowering;

/// The most vertices, and the most primitives, in a group without a geometry shader.
pub const GROUP_SIZE: u32 = 128;
/// The most lanes in any group.
pub const MAX_THREADS: u32 = 256;

/// What the group can export at most.
pub const GROUP_VERTICES: Field = (Location::Sgpr(2), 12, 9);
pub const GROUP_PRIMITIVES: Field = (Location::Sgpr(2), 22, 9);
pub const WAVE_INDEX: Field = (Location::Sgpr(3), 24, 4);
/// The group's place in the attribute ring, in blocks.
const RING_BLOCK: Field = (Location::Sgpr(5), 0, 15);
const RING_BLOCK_BYTES: u64 = 512;

/// The indices of the primitive's vertices, as they are exported.
pub const CONNECTIVITY: Location = Location::Vgpr(0);
/// In that export: there is no primitive.
pub const NULL_PRIMITIVE: u32 = 1 << 31;
/// Where `GS_ALLOC_REQ` takes the number of primitives.
const PRIMITIVES_SHIFT: u32 = 12;

/// A value of `SPI_SHADER_IDX_FORMAT`.
const ONE_COMPONENT: u8 = 1;

/// The group's offset in the attribute ring.
pub fn ring_offset(lowering: &mut Lowering) -> Value {
    let block = lowering.read(RING_BLOCK);
    lowering.code.op_imm(Op::IMul, block, RING_BLOCK_BYTES)
}

/// Exports the primitives, and goes on in a block for the lanes with a vertex. Gives the block after it, and if asked
/// the id of the primitive that each vertex provokes.
pub(super) fn begin_vertices(lowering: &mut Lowering, finds_id: bool) -> (Block, Option<Value>) {
    lowering.code.func.attributes.max_workgroup_size = Some(GROUP_SIZE);
    lowering.activate_all_lanes();
    if lowering.target.has_feature(Feature::NggAllocationMessage) {
        if lowering.target.has_feature(Feature::NggLaunchHazard) {
            lowering.code.effect(Op::Barrier, &[]);
        }
        allocate_all(lowering, GROUP_PRIMITIVES);
    }
    let id_table = finds_id.then(|| lowering.allocate_lds("primitive_ids", 4 * GROUP_SIZE, 4));

    let after = lowering.begin_lanes_below(SECOND_LANES);
    let connectivity = lowering.register(CONNECTIVITY);
    export_primitive(lowering, connectivity);
    if let Some(table) = id_table {
        let is_last = lowering.pipeline.provoking_vertex == ProvokingVertex::Last;
        let corner = u32::from(is_last) * (lowering.plan.assembled(lowering.pipeline).vertices() - 1);
        let provoking = self::corner(lowering, connectivity, corner);
        leave_id(lowering, table, provoking);
    }
    lowering.end_if(after);
    if finds_id {
        lowering.share_lds(Scope::Workgroup);
    }

    let end = lowering.begin_lanes_below(FIRST_LANES);
    (end, id_table.map(|table| find_id(lowering, table)))
}

/// Puts the id of the lane's primitive in a table, for the vertex that provokes it.
pub fn leave_id(lowering: &mut Lowering, table: Value, vertex: Value) {
    let address = element(lowering, table, vertex);
    let id = lowering.register(Location::Vgpr(lowering.target.primitive_id_vgpr()));
    lowering.code.store(Access::new(Space::Lds, 4), address, id);
}

/// That of the lane's vertex. One that provokes nothing gets any value.
pub fn find_id(lowering: &mut Lowering, table: Value) -> Value {
    let thread = lowering.thread(WAVE_INDEX);
    let address = element(lowering, table, thread);
    lowering.code.load(Access::new(Space::Lds, 4), Type::B32, address)
}

/// The index of one vertex in a primitive's export.
pub fn corner(lowering: &mut Lowering, connectivity: Value, corner: u32) -> Value {
    lowering.field(connectivity, corner * lowering.target.connectivity_bits(), MAX_THREADS.ilog2())
}

/// The address of a dword in a table in LDS.
pub fn element(lowering: &mut Lowering, table: Value, index: Value) -> Value {
    let offset = lowering.scaled(index, 4);
    lowering.advance(table, offset)
}

pub fn export_primitive(lowering: &mut Lowering, connectivity: Value) {
    let flags = Export { done: true, ..Export::default() };
    lowering.export(ExportTarget::Primitive, [Some(connectivity), None, None, None], flags);
}

/// The group's first wave asks for room for all that it can export.
pub fn allocate_all(lowering: &mut Lowering, primitives: Field) {
    let wave = lowering.read(WAVE_INDEX);
    let after = lowering.begin_if_zero(wave);
    let (vertices, primitives) = (lowering.read(GROUP_VERTICES), lowering.read(primitives));
    allocate(lowering, vertices, primitives);
    lowering.end_if(after);
}

pub fn allocate(lowering: &mut Lowering, vertices: Value, primitives: Value) {
    let counts = pack_counts(lowering, vertices, primitives);
    request(lowering, counts);
}

/// Both numbers in one dword, as `request` takes them.
pub fn pack_counts(lowering: &mut Lowering, vertices: Value, primitives: Value) -> Value {
    lowering.pack(vertices, primitives, PRIMITIVES_SHIFT)
}

pub fn unpack_counts(lowering: &mut Lowering, counts: Value) -> [Value; 2] {
    [
        lowering.field(counts, 0, PRIMITIVES_SHIFT),
        lowering.code.op_imm(Op::LShr, counts, PRIMITIVES_SHIFT.into()),
    ]
}

pub fn request(lowering: &mut Lowering, counts: Value) {
    lowering.code.effect(Op::SendMessage(message::GS_ALLOC_REQ), &[counts]);
}

/// The number of the primitive's VGPRs that must be filled, less one. The last count stands for all.
pub fn primitive_component_count(lowering: &Lowering) -> u8 {
    let is_read = |&vgpr: &u8| lowering.code.func.signature.inputs.contains(&Location::Vgpr(vgpr));
    (0..lowering.target.geometry_vgprs()).rfind(is_read).unwrap_or(0).min(3)
}

/// The sizes of a group.
pub struct Group {
    pub vertices: u32,
    pub primitives: u32,
    /// For each of those primitives.
    pub instances: u32,
    /// The most vertices that an instance makes, and that the group does.
    pub amplification: u32,
    pub output_vertices: u32,
}

impl Group {
    pub fn describe(&self, lowering: &Lowering, registers: &mut GraphicsRegisters) {
        registers.gs_vgpr_comp_cnt = Some(primitive_component_count(lowering));
        // The launch then gives indices, which the code scales.
        registers.vgt_esgs_ring_itemsize =
            (!lowering.target.has_feature(Feature::PackedNggInputs)).then_some(1);
        registers.vgt_gs_onchip_cntl = Some(VgtGsOnchipCntl {
            es_verts_per_subgroup: self.vertices,
            gs_prims_per_subgroup: self.primitives,
            gs_inst_prims_per_subgrp: self.primitives * self.instances,
        });
        registers.max_verts_per_subgroup = Some(self.output_vertices);
        registers.vgt_gs_max_vert_out = Some(self.amplification);
        if lowering.plan.is_ngg {
            registers.ge_ngg_subgrp_cntl = Some(GeNggSubgrpCntl {
                prim_amp_factor: self.amplification,
                threads_per_subgroup: MAX_THREADS,
            });
            registers.spi_shader_idx_format = Some(ONE_COMPONENT);
        }
    }
}

pub(super) fn describe_passthrough(lowering: &Lowering, registers: &mut GraphicsRegisters, finds_id: bool) {
    let stages = registers.vgt_shader_stages_en.get_or_insert_default();
    stages.primgen_passthru_en = !lowering.target.has_feature(Feature::PackedNggInputs);
    stages.primgen_passthru_no_msg = !lowering.target.has_feature(Feature::NggAllocationMessage);
    feedback::ngg::describe(lowering, registers);
    describe_group(lowering, registers, finds_id);
}

/// One without a geometry shader.
pub fn describe_group(lowering: &Lowering, registers: &mut GraphicsRegisters, finds_id: bool) {
    let size = feedback::ngg::group_size(lowering);
    let group =
        Group { vertices: size, primitives: size, instances: 1, amplification: 1, output_vertices: size };
    group.describe(lowering, registers);
    registers.ngg_disable_provok_reuse = Some(finds_id);
    state::describe_primitive(registers, lowering.plan.assembled(lowering.pipeline));
}
