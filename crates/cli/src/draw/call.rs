//! What starts the first stage: vertices in a topology, patches, or workgroups.

use anyhow::Result;
use clap::ValueEnum;
use wavesmith::vulkan::{self, Pipeline, Primitives};
use wavesmith_elf::pal::{self, ApiStage};
use wavesmith_emulator::draw::{self, Draw, ProvokingVertex};

use crate::diagnostics::wrong_usage;
use crate::extent::Extent;

/// It bounds the emulator's memory.
pub const MAX_VERTICES: i64 = 1 << 24;
const DEFAULT_PATCH_POINTS: u32 = 3;

#[derive(Clone, Copy, clap::Args)]
#[group(skip)]
pub struct Args {
    /// How vertices form primitives, without tessellation [default: a list of what a geometry shader takes, else of the description's primitives]
    #[arg(long, value_enum)]
    topology: Option<Topology>,
    /// The control points of a patch, with tessellation [default: the description's, else 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=32))]
    patch_points: Option<u32>,
    /// The number of vertices [default: all indices, else all of the first vertex buffer, else 3 or one patch]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=MAX_VERTICES))]
    pub vertices: Option<u32>,
    /// The number of instances [default: 1]
    #[arg(long, value_name = "N")]
    instances: Option<u32>,
    /// The workgroups of the task shader, or else of the mesh shader [default: 1]
    #[arg(long, value_name = "X[,Y,Z]")]
    groups: Option<Extent>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Topology {
    Points,
    Lines,
    LineStrip,
    Triangles,
    TriangleStrip,
    TriangleFan,
    LinesWithAdjacency,
    LineStripWithAdjacency,
    TrianglesWithAdjacency,
    TriangleStripWithAdjacency,
}

impl Topology {
    fn parts(self) -> (draw::Topology, Primitives) {
        use draw::Topology::*;
        match self {
            Topology::Points => (Points, Primitives::Points),
            Topology::Lines => (Lines, Primitives::Lines),
            Topology::LineStrip => (LineStrip, Primitives::Lines),
            Topology::Triangles => (Triangles, Primitives::Triangles),
            Topology::TriangleStrip => (TriangleStrip, Primitives::Triangles),
            Topology::TriangleFan => (TriangleFan, Primitives::Triangles),
            Topology::LinesWithAdjacency => (AdjacentLines, Primitives::Lines),
            Topology::LineStripWithAdjacency => (AdjacentLineStrip, Primitives::Lines),
            Topology::TrianglesWithAdjacency => (AdjacentTriangles, Primitives::Triangles),
            Topology::TriangleStripWithAdjacency => (AdjacentTriangleStrip, Primitives::Triangles),
        }
    }

    /// Those of one primitive.
    fn vertices(self) -> u32 {
        match self {
            Topology::Points => 1,
            Topology::Lines | Topology::LineStrip => 2,
            Topology::Triangles | Topology::TriangleStrip | Topology::TriangleFan => 3,
            Topology::LinesWithAdjacency | Topology::LineStripWithAdjacency => 4,
            Topology::TrianglesWithAdjacency | Topology::TriangleStripWithAdjacency => 6,
        }
    }

    fn list_of(primitives: Primitives) -> Topology {
        match primitives {
            Primitives::Points => Topology::Points,
            Primitives::Lines => Topology::Lines,
            _ => Topology::Triangles,
        }
    }
}

impl Args {
    /// With a topology that suits a geometry shader which takes primitives of so many `vertices`.
    pub fn for_geometry(self, vertices: Option<u32>) -> Result<Args> {
        let fits = |topology: &Topology| Some(topology.vertices()) == vertices;
        let Some(list) = Topology::value_variants().iter().copied().find(fits) else { return Ok(self) };
        if self.topology.as_ref().is_some_and(|given| !fits(given)) {
            let name = list.to_possible_value().unwrap_or_default();
            return Err(wrong_usage(format!(
                "the geometry shader takes {}, which --topology does not give",
                name.get_name()
            )));
        }
        Ok(Args { topology: self.topology.or(Some(list)), ..self })
    }

    /// Tells the compiler what is drawn.
    pub fn describe(&self, pipeline: &mut Pipeline, is_tessellated: bool) {
        pipeline.primitives = self.topology.map_or(pipeline.primitives, |topology| topology.parts().1);
        let points = &mut pipeline.tessellation.control_points;
        if is_tessellated && points.is_some() {
            *points = self.patch_points.or(*points);
        }
    }

    /// A draw without vertices or targets.
    pub fn draw(
        &self,
        metadata: &pal::Pipeline,
        pipeline: &Pipeline,
        mut user_data: Vec<u32>,
        size: [u32; 2],
    ) -> Result<Draw> {
        let has = |stage| metadata.shaders.iter().any(|shader| shader.0 == stage);
        let (has_patches, has_meshes) = (has(ApiStage::Hull), has(ApiStage::Mesh));
        let misfits = [
            (self.groups.is_some() && !has_meshes, "--groups needs a mesh shader"),
            (self.patch_points.is_some() && !has_patches, "--patch-points needs tessellation shaders"),
            (
                self.topology.is_some() && has_patches,
                "tessellation takes patches; give --patch-points, and not --topology",
            ),
            (
                has_meshes && (self.topology.is_some() || self.vertices.or(self.instances).is_some()),
                "a mesh shader takes --groups, and not --topology, --vertices or --instances",
            ),
        ];
        if let Some(misfit) = misfits.iter().find(|misfit| misfit.0) {
            return Err(wrong_usage(misfit.1));
        }
        let topology = match has_patches {
            true => draw::Topology::Patches(self.patch_points(metadata, pipeline, &mut user_data)? as u8),
            false => self.topology.unwrap_or(Topology::list_of(pipeline.primitives)).parts().0,
        };
        let is_last = pipeline.provoking_vertex == vulkan::ProvokingVertex::Last;
        Ok(Draw {
            instances: 0..self.instances.unwrap_or(1),
            mesh_groups: self.groups.map_or([has_meshes.into(); 3], |groups| groups.sizes),
            provoking_vertex: if is_last { ProvokingVertex::Last } else { ProvokingVertex::First },
            user_data,
            ..Draw::new(topology, 0, size)
        })
    }

    /// If the patch size is dynamic, it also goes into `user_data`.
    fn patch_points(
        &self,
        metadata: &pal::Pipeline,
        pipeline: &Pipeline,
        user_data: &mut [u32],
    ) -> Result<u32> {
        let config =
            metadata.graphics_registers.as_ref().and_then(|registers| registers.vgt_ls_hs_config.as_ref());
        let fixed = config.map(|config| config.hs_num_input_cp).filter(|&points| points != 0);
        let points = self.patch_points.or(fixed).unwrap_or(DEFAULT_PATCH_POINTS);
        if let Some(fixed) = fixed.filter(|&fixed| fixed != points) {
            return Err(wrong_usage(format!(
                "the object was compiled for patches of {fixed} control points"
            )));
        }
        if let Some(entry) =
            pipeline.tessellation.state_entry.and_then(|entry| user_data.get_mut(entry as usize))
        {
            *entry = points;
        }
        Ok(points)
    }
}
