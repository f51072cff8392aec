//! From a draw's indices to the primitives that the rasteriser gets: assembly, tessellation if there is any, and then
//! the vertex stage, the geometry stage or the primitive shader.

use wavesmith_isa::registers::vgt_shader_stages_en::{GS_EN, GS_FAST_LAUNCH};
use wavesmith_isa::registers::{RegisterFile, VGT_GS_OUT_PRIM_TYPE};

use super::assembly::{assemble, drop_adjacent};
use super::batch::Batch;
use super::geometry::{self, GeometryStage};
use super::hull::{HullStage, MAX_CONTROL_POINTS};
use super::ngg::NggStage;
use super::outputs::Sink;
use super::require;
use super::rings::Rings;
use super::stages::{Last, Stages};
use super::state::{Draw, Topology};
use super::vertex::VertexStage;
use crate::device::Device;
use crate::error::Error;
use crate::options::Statistics;

enum LastStage<'a> {
    Vertex(Box<VertexStage<'a>>),
    Geometry(Box<GeometryStage<'a>>),
    Ngg(Box<NggStage<'a>>),
}

pub(super) fn run(
    device: &mut Device,
    stages: &Stages,
    state @ (registers, _): (&RegisterFile, &Rings),
    draw: &Draw,
    sink: &mut Sink,
) -> Result<Statistics, Error> {
    if let (Last::Ngg(shader), true) = (&stages.last, registers.is_set(GS_FAST_LAUNCH)) {
        return super::mesh::run(device, shader, registers, draw.mesh_groups, sink);
    }
    let (topology, provoking, memory) = (draw.topology, draw.provoking_vertex, &mut device.memory);
    if matches!(topology, Topology::Patches(_)) != stages.hull.is_some() {
        return Err(Error::Launch("a draw has patches exactly if its pipeline tessellates".into()));
    }
    if !(1..=MAX_CONTROL_POINTS).contains(&topology.corners()) {
        return Err(Error::Launch(format!("a patch has 1 to {MAX_CONTROL_POINTS} control points")));
    }
    let hull = stages.hull.as_ref().map(|hull| HullStage::new(memory, hull, state, topology.corners()));
    let mut hull = hull.transpose()?;
    let (ids, has_geometry) = (assemble(topology, provoking, &draw.indices), registers.is_set(GS_EN));
    let (ids, size) = match &hull {
        Some(hull) => (ids, hull.tessellator.corners()),
        None if has_geometry => (ids, topology.vertices()),
        None => (drop_adjacent(topology, ids), topology.corners()),
    };
    let mut last = match &stages.last {
        Last::Vertex(shader) => LastStage::Vertex(VertexStage::new(memory, shader, registers)?.into()),
        Last::Geometry(shaders, copy) => {
            LastStage::Geometry(GeometryStage::new(memory, (shaders, copy), state, size, provoking)?.into())
        }
        Last::Ngg(shader) => {
            if hull.is_some() && !has_geometry && registers.written(VGT_GS_OUT_PRIM_TYPE).is_some() {
                let corners = geometry::output_topology(registers, 0)?.corners();
                require(corners == size, "VGT_GS_OUT_PRIM_TYPE must name what the tessellator makes")?;
            }
            LastStage::Ngg(NggStage::new(memory, shader, registers, size, provoking)?.into())
        }
    };
    let mut shade = |device: &mut Device, batch: &Batch| match &mut last {
        LastStage::Vertex(stage) => stage.shade(device, 0, batch, sink),
        LastStage::Geometry(stage) => stage.shade(device, batch, sink),
        LastStage::Ngg(stage) => stage.shade(device, batch, sink),
    };
    for instance in 0..draw.instances.len() as u32 {
        match &mut hull {
            Some(hull) => hull.shade(device, &ids, instance, &mut shade)?,
            None => shade(device, &Batch::of_vertices(&ids, size, instance))?,
        }
    }
    let mut statistics = match &last {
        LastStage::Vertex(stage) => stage.statistics(),
        LastStage::Geometry(stage) => stage.statistics(),
        LastStage::Ngg(stage) => stage.statistics(),
    };
    hull.iter().for_each(|hull| statistics += hull.statistics());
    Ok(statistics)
}
