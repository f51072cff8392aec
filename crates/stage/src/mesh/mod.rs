//! Mesh shaders, as primitive shaders whose launch is that of a grid, and the task shaders before them.
//!
//! The invocations of a workgroup run the shader's own code, which leaves its outputs in [`Storage`]. Then the group
//! allocates what it has made, and each thread exports one vertex and one primitive, or from gfx11 several.

mod exports;
mod launch;
mod storage;
pub mod task;

use wavesmith_elf::pal::{
    GeNggSubgrpCntl, GraphicsRegisters, SpiShaderGsMeshletDim, SpiShaderGsMeshletExpAlloc,
};
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Ports};
use wavesmith_ir::op::{IntCond, Ordering, Scope, Spaces, StageOp};
use wavesmith_ir::shader::{Interface, Primitive, ShaderStage};
use wavesmith_ir::{Op, Value};
use wavesmith_isa::{Feature, Target};

use self::launch::{Counts, Ids, Stragglers};
use self::storage::Storage;
use crate::lowering::{Lowering, PortValues, StageCode};
use crate::plan::Plan;
use crate::vertex::{ngg, state};
use crate::{Error, Result, mismatch, within};

/// The sizes of a mesh shader's group.
#[derive(Clone, Copy)]
struct Shape {
    size: [u32; 3],
    invocations: u32,
    /// The most that it makes.
    vertices: u32,
    primitives: u32,
    primitive: Primitive,
    /// Those that are launched, and those of them that hold an invocation.
    waves: u32,
    working_waves: u32,
    lanes: u32,
}

impl Shape {
    fn of(lowering: &Lowering) -> Result<Shape> {
        let (interface, lanes) = (lowering.interface, lowering.target.wave_size().lanes());
        let modes =
            interface.output_vertices.zip(interface.output_primitives).zip(interface.output_primitive);
        let Some(((vertices, primitives), primitive)) = modes else {
            return mismatch(
                "a mesh shader must declare its kind of primitive, OutputVertices and OutputPrimitivesEXT",
            );
        };
        let size = lowering.code.func.attributes.workgroup_size.unwrap_or([1; 3]);
        let invocations: u32 = size.iter().product();
        for (amount, what) in [
            (invocations, "the size of a mesh shader's workgroup"),
            (vertices, "the number of a mesh shader's vertices"),
            (primitives, "the number of a mesh shader's primitives"),
        ] {
            within(amount.into(), ngg::MAX_THREADS.into(), what)?;
        }
        let (vertices, primitives) = (vertices.max(1), primitives.max(1));
        // Without rows, each vertex and each primitive needs a thread of its own.
        let has_rows = lowering.target.has_feature(Feature::MeshletLaunch);
        let threads = if has_rows { invocations } else { invocations.max(vertices).max(primitives) };
        let [waves, working_waves] = [threads, invocations].map(|count| count.div_ceil(lanes));
        Ok(Shape { size, invocations, vertices, primitives, primitive, waves, working_waves, lanes })
    }

    /// All the lanes of its waves can export.
    fn threads(self) -> u32 {
        self.waves * self.lanes
    }
}

/// Refuses a pipeline whose mesh, task and fragment shaders do not suit the processor, or each other.
pub fn check<'a>(
    shaders: impl Iterator<Item = &'a Interface> + Clone,
    plan: &Plan,
    target: Target,
) -> Result<()> {
    let find = |stage| shaders.clone().find(|interface| interface.stage == stage);
    let (task, mesh, fragment) =
        (find(ShaderStage::Task), find(ShaderStage::Mesh), find(ShaderStage::Fragment));
    let read = fragment.map_or(0, |fragment| fragment.primitive_locations);
    if (plan.has(ShaderStage::Mesh) || read != 0) && !target.has_feature(Feature::MeshShaders) {
        let what = if plan.has(ShaderStage::Mesh) { "mesh and task shaders" } else { "per-primitive inputs" };
        return Err(Error::Unsupported(format!("{} has no {what}", target.name())));
    }
    let sizes = [task, mesh].map(|shader| shader.map(|it| it.payload_bytes.unwrap_or(0)));
    if let [Some(written), Some(read)] = sizes
        && read > written
    {
        return mismatch(format!(
            "the mesh shader's payload has {read} bytes, and the task shader's only {written}"
        ));
    }
    Ok(())
}

struct Mesh {
    ids: Ids,
    counts: Counts,
    storage: Storage,
    payload: Option<[Value; 4]>,
}

pub fn lower(lowering: &mut Lowering, registers: &mut GraphicsRegisters) -> Result<()> {
    let shape = Shape::of(lowering)?;
    let attributes = &mut lowering.code.func.attributes;
    (attributes.workgroup_size, attributes.max_workgroup_size) = (None, Some(shape.threads()));
    lowering.activate_all_lanes();
    let (storage, counts) = (Storage::new(lowering, shape), Counts::new(lowering, shape));
    let payload = task::read_payload(lowering);
    let ids = Ids::new(lowering, shape, registers.mesh_linear_dispatch_from_task == Some(true));
    let stragglers = Stragglers::new(lowering, shape, ids.thread);
    launch::adapt_barriers(lowering, shape, stragglers, storage.writes_ring());

    let is_invocation = (shape.invocations < shape.threads()).then(|| {
        let is_below = lowering.code.op_imm(Op::ICmp(IntCond::Ult), ids.thread, shape.invocations.into());
        lowering.begin_if(is_below)
    });
    let mut mesh = Mesh { ids, counts, storage, payload };
    lowering.run(&mut mesh);
    is_invocation.into_iter().for_each(|after| lowering.end_if(after));

    // Pixels are shaded once the last wave has exported, and another wave's stores must not be behind.
    let Mesh { ids, counts, storage, .. } = mesh;
    let target = lowering.target;
    let rasterizes_early =
        lowering.slots.sources.is_empty() && target.has_feature(Feature::EarlyRasterizationHazard);
    if storage.writes_ring() && target.has_feature(Feature::AttributeRingHazard)
        || lowering.writes_memory() && rasterizes_early
    {
        lowering.fence(Ordering::Release, Scope::Agent, Spaces::GLOBAL);
    }
    let counts = counts.share(lowering, shape, ids.thread, stragglers, storage.uses_lds());
    let is_first_wave = (shape.waves > 1).then(|| lowering.begin_if_zero(ids.wave));
    ngg::request(lowering, counts);
    is_first_wave.into_iter().for_each(|after| lowering.end_if(after));
    describe(lowering, shape, registers);
    exports::emit(lowering, registers, (shape, &ids, &storage), counts)?;
    lowering.code.ret(&[]);
    Ok(())
}

fn describe(lowering: &Lowering, shape: Shape, registers: &mut GraphicsRegisters) {
    let Shape { size: [x, y, z], invocations, vertices, primitives, .. } = shape;
    state::describe_stages(lowering, registers, false);
    state::describe_primitive(registers, shape.primitive);
    registers.vgt_shader_stages_en.get_or_insert_default().gs_fast_launch =
        lowering.target.mesh_launch_mode();
    let group = ngg::Group {
        vertices: 1,
        primitives: 1,
        instances: 1,
        amplification: vertices,
        output_vertices: vertices,
    };
    group.describe(lowering, registers);
    let threads = invocations.max(vertices).max(primitives);
    registers.ge_ngg_subgrp_cntl =
        Some(GeNggSubgrpCntl { prim_amp_factor: threads, threads_per_subgroup: threads });
    (registers.es_vgpr_comp_cnt, registers.gs_vgpr_comp_cnt) = (Some(0), Some(0));
    if lowering.target.has_feature(Feature::MeshletLaunch) {
        registers.spi_shader_gs_meshlet_dim = Some(SpiShaderGsMeshletDim {
            num_thread_x: x - 1,
            num_thread_y: y - 1,
            num_thread_z: z - 1,
            threadgroup_size: invocations - 1,
        });
        registers.spi_shader_gs_meshlet_exp_alloc =
            Some(SpiShaderGsMeshletExpAlloc { max_exp_verts: vertices, max_exp_prims: primitives });
    }
}

impl StageCode for Mesh {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        match part.built_in {
            BuiltIn::LocalIndex => self.ids.thread,
            BuiltIn::SubgroupId => self.ids.wave,
            BuiltIn::LocalId => self.ids.local(lowering, part.index.into()),
            BuiltIn::WorkgroupId => self.ids.group[usize::from(part.index)],
            _ => task::grid_built_in(lowering, part),
        }
    }

    fn load_ports(
        &mut self,
        lowering: &mut Lowering,
        ports: Ports,
        address: [Value; 2],
        wanted: &[bool],
    ) -> PortValues {
        self.storage.load(lowering, ports, address, wanted)
    }

    fn store_ports(&mut self, lowering: &mut Lowering, ports: Ports, address: [Value; 2], values: &[Value]) {
        self.storage.store(lowering, ports, address, values);
    }

    fn act(&mut self, lowering: &mut Lowering, _: StageOp, args: &[Value]) {
        self.counts.set(lowering, [args[0], args[1]]);
    }

    fn payload(&self) -> Option<[Value; 4]> {
        self.payload
    }
}
