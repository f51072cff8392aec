//! What a caller says about a pipeline: where resources are, and the fixed state that bears on the code.
//!
//! Start from `Default::default()` or `new`, and set fields. With the cargo feature `serde` each type reads and
//! writes the form that `wavesmith compile --pipeline` takes.

#![warn(missing_docs)]

/// Declares a type of the description.
macro_rules! described {
    ($(#[$meta:meta])* pub $kind:ident $name:ident $body:tt) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(rename_all = "snake_case", deny_unknown_fields))]
        #[non_exhaustive]
        $(#[$meta])*
        pub $kind $name $body
    };
}

mod format;
mod graphics;
#[cfg(feature = "serde")]
mod json;
mod layout;
mod overlap;
mod ray_groups;
mod rays;
mod stages;
mod subgroups;
pub(crate) mod vertex_table;

pub(crate) use format::Numeric;
pub use format::{Format, FormatError};
pub(crate) use graphics::MAX_COLOR_TARGETS;
pub use graphics::{
    ColorTarget, Multisample, Primitives, ProvokingVertex, Rate, Varying, VertexAttribute, VertexBinding,
    VertexInput,
};
#[cfg(feature = "serde")]
pub use json::JsonError;
pub(crate) use layout::check_entries;
pub use layout::{Binding, DescriptorKind, Heaps, Layout, PushConstants, SetLayout, UserSgpr, UserSgprs};
pub use ray_groups::RayGroup;
pub use rays::Rays;
pub(crate) use stages::MAX_CONTROL_POINTS;
pub use stages::{Apart, Domain, GraphicsStage, Tessellation};
pub use subgroups::SubgroupSizes;
pub use vertex_table::{VERTEX_TABLE_DWORDS, VertexBuffer};

use crate::{Result, mismatch, within};
use wavesmith_ir::shader::MAX_STREAMS;

described! {
    /// The state of one pipeline. What is left out gets a default that suits any shader.
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Pipeline {
        #[cfg(feature = "serde")]
        version: json::Version,
        /// Where descriptors and push constants are. Without one, a layout is chosen and reported.
        pub layout: Option<Layout>,
        /// An access outside a buffer must not affect any access inside it.
        pub robust_buffer_access: bool,
        /// A read outside an image gives zeros, as `robustImageAccess2` demands.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub robust_image_access: bool,
        /// What the driver's descriptors may hold.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub descriptors: Descriptors,
        /// Required subgroup sizes. They take the place of the target's wave size.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub subgroup_sizes: SubgroupSizes,
        /// The driver runs no other compute work, on any queue, beside a dispatch of this pipeline. gfx6 and gfx703
        /// to gfx705 need that for workgroups of more than 256 invocations.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub exclusive_compute: bool,
        /// The value of `DeviceIndex`.
        pub device_index: u32,
        /// Without it, each location reads four 32-bit components from the binding of its own number.
        pub vertex_input: Option<VertexInput>,
        /// What is drawn.
        pub primitives: Primitives,
        /// Which vertex of a primitive gives its flat varyings.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub provoking_vertex: ProvokingVertex,
        /// Whether the vertex shader runs as a primitive shader. By default it does from gfx1010 on.
        pub ngg: Option<bool>,
        /// A primitive shader without a geometry shader culls triangles, unless it has side effects or looks at other lanes.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub ngg_culling: bool,
        /// Which of a geometry shader's streams is rasterised.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub rasterization_stream: u32,
        /// Each view is drawn to the layer of its index.
        pub multiview: bool,
        /// What each attribute slot holds, for stages that are compiled apart. Without it, location n is slot n.
        pub varyings: Option<Vec<Varying>>,
        /// Likewise for the slots after those, which a mesh shader fills for each primitive.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub primitive_varyings: Vec<Varying>,
        /// Patches, and the tessellator.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub tessellation: Tessellation,
        /// The stages of the pipeline that are not compiled with these.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub apart: Apart,
        /// The draw or an attachment may give a shading rate of more than one pixel.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub coarse_shading: bool,
        /// Samples and coverage.
        pub multisample: Multisample,
        /// Without it, each location that the shader writes has four 32-bit components.
        pub color_targets: Option<Vec<ColorTarget>>,
        /// Ray queries and ray-tracing pipelines.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_default"))]
        pub rays: Rays,
    }
}

described! {
    /// What a driver's descriptors may hold that a shader must allow for. By default they may hold all of it, as
    /// RADV's and PAL's do. Each `false` saves a few instructions.
    #[derive(Copy)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Descriptors {
        /// An image or a texel buffer may be a null descriptor, whose size, levels and samples are 0. So may a
        /// buffer, which the scalar unit of gfx6 and gfx7 must not read.
        pub null: bool,
        /// A sampler may have `TRUNC_COORD`, which a gather must clear.
        pub truncated_coordinates: bool,
        /// An image may have `WRITE_COMPRESS_ENABLE`, which reads must clear on some processors.
        pub write_compression: bool,
        /// A 2D storage image may be one slice of a 3D image, which gfx9 must address as 3D.
        pub slice_views: bool,
    }
}

impl Default for Descriptors {
    fn default() -> Descriptors {
        Descriptors { null: true, truncated_coordinates: true, write_compression: true, slice_views: true }
    }
}

/// A key that is left at its default is not written, so that releases which lack it can read the description.
#[cfg(feature = "serde")]
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Pipeline {
    /// Adds what was chosen for later stages that were compiled apart.
    #[doc(hidden)]
    pub fn absorb(&mut self, later: &Pipeline) {
        let (own, other) = (&mut self.tessellation, later.tessellation);
        own.output_points = own.output_points.or(other.output_points);
        (own.domain, own.state_entry) = (own.domain.or(other.domain), own.state_entry.or(other.state_entry));
        self.varyings = self.varyings.take().or_else(|| later.varyings.clone());
        if self.primitive_varyings.is_empty() {
            self.primitive_varyings.clone_from(&later.primitive_varyings);
        }
        if let Some((own, other)) = self.layout.as_mut().zip(later.layout.as_ref()) {
            for &stage in wavesmith_ir::shader::ShaderStage::ALL {
                other.user_sgprs.of(stage).iter().for_each(|list| own.user_sgprs.set(stage, list.clone()));
            }
        }
    }

    /// Checks what can be checked without the shaders.
    pub(crate) fn check(&self) -> Result<()> {
        self.layout.iter().try_for_each(Layout::check)?;
        self.vertex_input.iter().try_for_each(VertexInput::check)?;
        self.color_targets.iter().try_for_each(|targets| ColorTarget::check_all(targets))?;
        within(u64::from(self.rasterization_stream) + 1, MAX_STREAMS as u64, "the number of streams")?;
        self.tessellation.check()?;
        self.apart.check()?;
        self.rays.check()?;
        self.multisample.check()
    }
}

/// Refuses a list that names something twice.
fn check_distinct(what: &str, numbers: impl Iterator<Item = u32>) -> Result<()> {
    let mut numbers: Vec<u32> = numbers.collect();
    numbers.sort_unstable();
    match numbers.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => mismatch(format!("the pipeline description has {what} {} twice", pair[0])),
        None => Ok(()),
    }
}
