//! The mesh shader: a primitive shader that nothing feeds, with one group for each workgroup of a grid.

use wavesmith_isa::registers::vgt_shader_stages_en::{
    GS_EN, GS_FAST_LAUNCH, HS_EN, NGG_WAVE_ID_EN, PRIMGEN_PASSTHRU_EN, PRIMGEN_PASSTHRU_NO_MSG,
};
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

use super::ngg::{Counts, NggGroup};
use super::outputs::Sink;
use super::{geometry, inputs, require, ring};
use crate::device::Device;
use crate::error::Error;
use crate::launch::compute::{in_squares, item_id};
use crate::launch::shader::Shader;
use crate::options::Statistics;
use crate::wave::Wave;
use crate::word::{Word, low_bits};

/// Vulkan's limits on a grid, which the fields of the launch are made for.
const MAX_AXIS: u32 = 0xffff;
const MAX_GROUPS: u64 = 1 << 22;
/// Without `Feature::MeshletLaunch` the group's number comes as a vertex's id would.
const GROUP_NUMBER_VGPR: usize = 5;
/// The groups that are in flight together have different ids below this.
const ORDERED_IDS: u32 = 1 << 11;

/// The number of workgroups in a grid of mesh or task shaders.
pub(super) fn count(groups: [u32; 3]) -> Result<u32, Error> {
    let total = groups.iter().fold(1u64, |total, &count| total.saturating_mul(count.into()));
    match total <= MAX_GROUPS {
        true => Ok(total as u32),
        false => Err(Error::Launch(format!("a grid of {groups:?} has more than {MAX_GROUPS} workgroups"))),
    }
}

/// What the registers say about each group.
struct Shape {
    lanes: usize,
    /// Of the workgroup, where the launch gives local ids.
    size: Option<[u32; 3]>,
    in_squares: bool,
    most: Counts,
}

impl Shape {
    fn read(target: Target, registers: &RegisterFile) -> Result<Shape, Error> {
        require(
            Some(registers.get(GS_FAST_LAUNCH)) == target.mesh_launch_mode().map(u32::from),
            "GS_FAST_LAUNCH must be the processor's mode for mesh shaders",
        )?;
        // Where there is no ES, RADV leaves `GS_EN` off and PAL turns it on.
        require(
            (registers.is_set(GS_EN) || !registers.has(vgt_shader_stages_en::ES_EN))
                && ![HS_EN, PRIMGEN_PASSTHRU_EN, PRIMGEN_PASSTHRU_NO_MSG]
                    .iter()
                    .any(|&it| registers.is_set(it)),
            "a mesh shader needs GS_EN, and neither tessellation nor pass-through",
        )?;
        let entering = match registers.has(VGT_GS_ONCHIP_CNTL) {
            true => [vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP],
            false => [ge_cntl::VERTS_PER_SUBGRP, ge_cntl::PRIMS_PER_SUBGRP],
        };
        let get = |field| registers.get(field) as usize;
        require(
            entering.map(get) == [1, 1],
            "one vertex and one primitive must enter a mesh shader's group",
        )?;
        let (vertices, primitives) =
            (get(GE_MAX_OUTPUT_PER_SUBGROUP), get(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR));
        if !target.has_feature(Feature::MeshletLaunch) {
            let lanes = get(VGT_GS_MAX_VERT_OUT).max(primitives);
            require(get(VGT_GS_MAX_VERT_OUT) > 0, "a mesh shader needs VGT_GS_MAX_VERT_OUT")?;
            return Ok(Shape { lanes, size: None, in_squares: false, most: Counts { vertices, primitives } });
        }
        use {
            spi_shader_gs_meshlet_ctrl::*, spi_shader_gs_meshlet_dim::*, spi_shader_gs_meshlet_exp_alloc::*,
        };
        let size = [NUM_THREAD_X, NUM_THREAD_Y, NUM_THREAD_Z].map(|field| registers.get(field) + 1);
        let lanes = get(THREADGROUP_SIZE) + 1;
        require(size.iter().product::<u32>() as usize <= lanes, "THREADGROUP_SIZE must cover the workgroup")?;
        let most = Counts {
            vertices: vertices.min(get(MAX_EXP_VERTS)),
            primitives: primitives.min(get(MAX_EXP_PRIMS)),
        };
        let in_squares =
            in_squares([INTERLEAVE_BITS_X, INTERLEAVE_BITS_Y].map(|it| registers.get(it)), size)?;
        Ok(Shape { lanes, size: Some(size), in_squares, most })
    }

    fn set_ids(&self, wave: &mut Wave, number: u32, [x, y, z]: [u32; 3]) {
        let Some([width, height, depth]) = self.size else {
            // Only the group's first thread has it.
            return wave.set_input(GROUP_NUMBER_VGPR, u64::from(wave.index == 0), |_| number);
        };
        wave.set_inputs(4, [x | y << 16, ring::GROUP_PLACE | z << 16]);
        let threads = inputs::share(wave, (width * height * depth) as usize);
        wave.set_input(0, low_bits(threads.len() as u32), |lane| {
            let [x, y, z] = item_id((threads.start + lane) as u32, [width, height, depth], self.in_squares);
            x | y << 10 | z << 20
        });
    }
}

pub(super) fn run(
    device: &mut Device,
    shader: &Shader,
    registers: &RegisterFile,
    groups: [u32; 3],
    sink: &mut Sink,
) -> Result<Statistics, Error> {
    let (shape, total) = (Shape::read(shader.program().target(), registers)?, count(groups)?);
    if shape.size.is_some() && total > 0 && groups.iter().any(|&count| count > MAX_AXIS) {
        return Err(Error::Launch(format!("a grid of {groups:?} has more than {MAX_AXIS} along an axis")));
    }
    let corners = geometry::output_topology(registers, 0)?.corners();
    let mut group = NggGroup::new(&mut device.memory, shader, registers, shape.lanes, corners)?;
    // A vertex that no primitive names need not be written, and neither need a culled primitive.
    group.launcher.runner.setup.follows_vertices = true;
    for number in 0..total {
        let id = [number % groups[0], number / groups[0] % groups[1], number / groups[0] / groups[1]];
        group.run(device, id, shape.lanes, |wave, start| {
            // The shader has to set EXEC itself.
            wave.set_exec(1);
            if registers.is_set(NGG_WAVE_ID_EN) {
                wave.set_scalar(2, Word::UNDEFINED.with_field(0, 12, Word::new((number + 1) % ORDERED_IDS)));
            }
            wave.set_scalar(3, Word::UNDEFINED.with_field(24, 8, Word::new(wave.index | start.waves << 4)));
            shape.set_ids(wave, number, id);
        })?;
        let allocated = group.allocation()?.ok_or(Error::Contract("a mesh shader must send GS_ALLOC_REQ"))?;
        require(
            allocated.vertices <= shape.most.vertices && allocated.primitives <= shape.most.primitives,
            "a mesh shader allocates more than the registers allow",
        )?;
        require(
            allocated.primitives != 0 || allocated.vertices == 0,
            "a mesh shader that allocates no primitive must allocate no vertex",
        )?;
        let mut exports = group.launcher.runner.waves().iter().flat_map(|wave| &wave.exports);
        require(
            shape.size.is_none() || exports.all(|export| export.row.is_some()),
            "each export of a mesh shader must name its row",
        )?;
        group
            .primitives(&device.memory, allocated)?
            .into_iter()
            .try_for_each(|corners| sink(device, corners))?;
    }
    Ok(group.launcher.runner.statistics())
}
