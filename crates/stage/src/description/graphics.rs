//! Vertex input, varyings and colour targets.

use wavesmith_ir::op::stage;
use wavesmith_ir::shader::MAX_LOCATIONS;

use super::{Format, Pipeline, check_distinct};
use crate::{Result, mismatch, within};

const MAX_VERTEX_BINDINGS: u64 = 32;
const MAX_ATTRIBUTE_OFFSET: u64 = u16::MAX as u64;
pub(crate) const MAX_COLOR_TARGETS: usize = 8;

/// Of a write mask.
const ALL_CHANNELS: u32 = 0b1111;
const ALPHA: u32 = 0b1000;

described! {
    /// Where a vertex shader's inputs come from. A location that no attribute covers reads (0, 0, 0, 1).
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct VertexInput {
        /// A binding that is left out advances with each vertex. Strides are in the buffers' descriptors.
        pub bindings: Vec<VertexBinding>,
        /// In any order.
        pub attributes: Vec<VertexAttribute>,
        /// Each draw sets the bindings and the attributes, so the code does not depend on the two lists. The vertex
        /// buffer table is then the one that `vertex_table` makes.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub dynamic: bool,
    }
}

described! {
    /// One vertex buffer.
    #[derive(Copy)]
    pub struct VertexBinding {
        /// Its index in the vertex buffer table.
        pub binding: u32,
        /// When it advances.
        #[cfg_attr(feature = "serde", serde(default))]
        pub rate: Rate,
        /// The instances that share an element, 1 by default. With 0 all do.
        pub divisor: Option<u32>,
        /// Its address and stride are multiples of this. Knowing so saves loads of 8- and 16-bit components.
        pub alignment: Option<u32>,
    }
}

impl VertexBinding {
    /// The buffer `binding`, which advances at `rate`.
    pub fn new(binding: u32, rate: Rate) -> VertexBinding {
        VertexBinding { binding, rate, divisor: None, alignment: None }
    }
}

described! {
    /// When a vertex buffer advances.
    #[derive(Copy, Default)]
    pub enum Rate {
        /// With each vertex.
        #[default]
        Vertex,
        /// With each instance.
        Instance,
    }
}

described! {
    /// One input of a vertex shader.
    #[derive(Copy)]
    pub struct VertexAttribute {
        /// Its location. Three or four 64-bit components take the next one too.
        pub location: u32,
        /// Its buffer.
        pub binding: u32,
        /// Its format in memory.
        pub format: Format,
        /// In bytes from the start of an element.
        #[cfg_attr(feature = "serde", serde(default))]
        pub offset: u32,
    }
}

impl VertexAttribute {
    /// The attribute at `location`.
    pub fn new(location: u32, binding: u32, format: Format, offset: u32) -> VertexAttribute {
        VertexAttribute { location, binding, format, offset }
    }
}

impl VertexInput {
    pub(crate) fn binding(&self, number: u32) -> VertexBinding {
        let given = self.bindings.iter().find(|given| given.binding == number);
        given.copied().unwrap_or(VertexBinding::new(number, Rate::Vertex))
    }

    pub(super) fn check(&self) -> Result<()> {
        check_distinct("vertex binding", self.bindings.iter().map(|binding| binding.binding))?;
        check_distinct("vertex attribute", self.attributes.iter().map(|attribute| attribute.location))?;
        self.attributes.iter().try_for_each(|attribute| {
            within(
                u64::from(attribute.location) + 1,
                MAX_LOCATIONS as u64,
                "the number of vertex attributes",
            )?;
            within(u64::from(attribute.binding) + 1, MAX_VERTEX_BINDINGS, "the number of vertex bindings")?;
            within(attribute.offset.into(), MAX_ATTRIBUTE_OFFSET, "the offset of a vertex attribute")
        })
    }
}

described! {
    /// The class of a topology.
    #[derive(Copy, Default)]
    pub enum Primitives {
        /// Points.
        Points,
        /// Lists and strips of lines.
        Lines,
        /// Lists, strips and fans of triangles.
        #[default]
        Triangles,
    }
}

described! {
    /// Vulkan's `VkProvokingVertexModeEXT`.
    #[derive(Copy, Default)]
    pub enum ProvokingVertex {
        /// The first vertex of each primitive.
        #[default]
        First,
        /// The last.
        Last,
    }
}

described! {
    /// What one attribute slot carries from the vertex to the fragment shader.
    #[derive(Copy)]
    pub enum Varying {
        /// The four components at a location.
        Location(u32),
        /// Clip distances 0 to 3, or with 1, 4 to 7.
        ClipDistances(u32),
        /// Likewise cull distances.
        CullDistances(u32),
        /// The viewport's index.
        ViewportIndex,
        /// The primitive's number in the draw.
        PrimitiveId,
    }
}

described! {
    /// Multisampling.
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Multisample {
        /// 1, which is the default, 2, 4, 8 or 16.
        pub samples: Option<u32>,
        /// Each sample's x and y in sixteenths of a pixel. By default, Vulkan's standard locations.
        pub positions: Option<Vec<[u8; 2]>>,
        /// The fragment shader runs once for each sample, whatever its inputs.
        pub sample_shading: bool,
        /// The first colour's alpha masks samples.
        pub alpha_to_coverage: bool,
    }
}

impl Multisample {
    pub(crate) fn sample_positions(&self) -> &[[u8; 2]] {
        #[rustfmt::skip]
        let standard: &[[u8; 2]] = match self.samples {
            Some(2) => &[[12, 12], [4, 4]],
            Some(4) => &[[6, 2], [14, 6], [2, 10], [10, 14]],
            Some(8) => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
            Some(16) => &[
                [9, 9], [7, 5], [5, 10], [12, 7], [3, 6], [10, 13], [13, 11], [11, 3],
                [6, 14], [8, 1], [4, 2], [2, 12], [0, 8], [15, 4], [14, 15], [1, 0],
            ],
            _ => &[[8, 8]],
        };
        self.positions.as_deref().unwrap_or(standard)
    }

    pub(super) fn check(&self) -> Result<()> {
        let (samples, positions) = (self.samples.unwrap_or(1), self.sample_positions());
        if !samples.is_power_of_two() || samples > 16 {
            return mismatch(format!("{samples} samples are not possible; there are 1, 2, 4, 8 or 16"));
        } else if positions.len() != samples as usize
            || positions.as_flattened().iter().any(|&part| part >= 16)
        {
            return mismatch(format!(
                "{samples} samples need as many positions, each of two numbers below 16"
            ));
        }
        Ok(())
    }
}

described! {
    /// One colour attachment. What a shader writes to a location without one is dropped.
    #[derive(Copy)]
    pub struct ColorTarget {
        /// The location of the shader's output.
        pub location: u32,
        /// The attachment's format.
        pub format: Format,
        /// Blending is on.
        #[cfg_attr(feature = "serde", serde(default))]
        pub blend: bool,
        /// Blending reads the output with `Index` 1. Only for location 0, and with no other target.
        #[cfg_attr(feature = "serde", serde(default))]
        pub dual_source: bool,
        /// The channels that are written, as `VkColorComponentFlags`. By default, all.
        pub write_mask: Option<u32>,
    }
}

impl ColorTarget {
    /// An attachment without blending.
    pub fn new(location: u32, format: Format) -> ColorTarget {
        ColorTarget { location, format, blend: false, dual_source: false, write_mask: None }
    }

    /// The channels of the shader's output that the attachment depends on.
    fn channels_read(&self) -> u32 {
        let written = self.write_mask.unwrap_or(ALL_CHANNELS);
        // Any blend factor may be the alpha. Dual-source blending must have both its exports.
        written | if self.blend && written != 0 || self.dual_source { ALPHA } else { 0 }
    }

    pub(super) fn check_all(targets: &[ColorTarget]) -> Result<()> {
        check_distinct("colour target", targets.iter().map(|target| target.location))?;
        targets.iter().try_for_each(|target| {
            within(u64::from(target.location) + 1, MAX_COLOR_TARGETS as u64, "the number of colour targets")?;
            if target.dual_source && (target.location != 0 || targets.len() > 1) {
                return mismatch("dual-source blending takes one colour target, at location 0");
            } else if target.format.widest() > 32 {
                return mismatch(format!("{} is no colour format", target.format));
            } else if let Some(mask) = target.write_mask.filter(|&mask| mask > ALL_CHANNELS) {
                let location = target.location;
                return mismatch(format!(
                    "the write mask of colour target {location} is {mask}, and has only 4 bits"
                ));
            }
            Ok(())
        })
    }
}

impl Pipeline {
    /// Whether one dword that a fragment shader writes has any effect.
    pub(crate) fn uses_color(&self, output: stage::Varying) -> bool {
        let Some(targets) = &self.color_targets else { return true };
        let target = targets.iter().find(|target| target.location == u32::from(output.location));
        let target = target.filter(|target| target.dual_source || !output.second_source);
        let covers = self.multisample.alpha_to_coverage && output.location == 0 && !output.second_source;
        (target.map_or(0, ColorTarget::channels_read) | if covers { ALPHA } else { 0 }) >> output.component
            & 1
            != 0
    }
}
