//! Tessellation, and what a stage must know of those that are compiled apart from it.

use wavesmith_ir::shader::{self, MAX_LOCATIONS, ShaderStage};

use super::check_entries;
use crate::{Result, mismatch, within};

pub(crate) const MAX_CONTROL_POINTS: u32 = 32;

described! {
    /// What the tessellation stages need. A count or a domain that neither they nor this state is read, when
    /// drawing, from `state_entry`.
    #[derive(Copy, Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Tessellation {
        /// The control points of a patch that is drawn. Without it the patch size is dynamic.
        pub control_points: Option<u32>,
        /// The origin of the domain is the lower left corner, as in OpenGL.
        pub lower_left_origin: bool,
        /// The control points that the control shader makes, if it is compiled apart.
        pub output_points: Option<u32>,
        /// The domain, if only a stage that is compiled apart declares it.
        pub domain: Option<Domain>,
        /// Likewise `PointMode`.
        pub point_mode: bool,
        /// The entry of user data that has the control points that are drawn in byte 0, those that are made in
        /// byte 1, and the domain in byte 2. By default it is the first free one, which is then reported.
        pub state_entry: Option<u32>,
    }
}

described! {
    /// What a patch is divided into. The numbers are those of `VGT_TF_PARAM.TYPE`.
    #[derive(Copy)]
    pub enum Domain {
        /// Lines.
        Isolines = 0,
        /// Triangles, over a triangle.
        Triangles = 1,
        /// Triangles, over a square.
        Quads = 2,
    }
}

impl From<Domain> for shader::Domain {
    fn from(domain: Domain) -> shader::Domain {
        shader::Domain::ALL[domain as usize]
    }
}

impl From<shader::Domain> for Domain {
    fn from(domain: shader::Domain) -> Domain {
        [Domain::Isolines, Domain::Triangles, Domain::Quads][domain as usize]
    }
}

impl Tessellation {
    pub(super) fn check(&self) -> Result<()> {
        for points in self.control_points.into_iter().chain(self.output_points) {
            within(points.into(), MAX_CONTROL_POINTS.into(), "the number of control points")?;
            if points == 0 {
                return mismatch("a patch needs at least one control point");
            }
        }
        self.state_entry.into_iter().try_for_each(|entry| check_entries(entry, 1))
    }
}

described! {
    /// For pipeline libraries and shader objects.
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Apart {
        /// The pipeline's other stages. Those that it cannot be without need not be named, and those that are compiled
        /// may be.
        pub stages: Vec<GraphicsStage>,
        /// No stage before the last that makes vertices has an output at this location or above. By default 32.
        pub locations: Option<u32>,
        /// The entry of user data that has the address of the second of two stages that share their waves. By
        /// default it is the second free one, which is then reported.
        pub next_stage_entry: Option<u32>,
    }
}

impl Apart {
    pub(super) fn check(&self) -> Result<()> {
        within(self.locations.unwrap_or(0).into(), MAX_LOCATIONS as u64, "the number of locations")?;
        self.next_stage_entry.into_iter().try_for_each(|entry| check_entries(entry, 1))
    }
}

described! {
    /// A stage of a graphics pipeline.
    #[derive(Copy)]
    #[allow(missing_docs)]
    pub enum GraphicsStage {
        Vertex,
        TessellationControl,
        TessellationEvaluation,
        Geometry,
        Task,
        Mesh,
        Fragment,
    }
}

impl From<GraphicsStage> for ShaderStage {
    fn from(stage: GraphicsStage) -> ShaderStage {
        ShaderStage::ALL[ShaderStage::Vertex as usize + stage as usize]
    }
}

impl GraphicsStage {
    pub(crate) const BEFORE_RASTERIZER: [GraphicsStage; 6] = {
        use GraphicsStage::*;
        [Vertex, TessellationControl, TessellationEvaluation, Geometry, Task, Mesh]
    };
}
