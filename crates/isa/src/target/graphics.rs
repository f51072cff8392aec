//! What the graphics stages and the texture unit ask of a shader.

use super::{Feature, Generation, Target};

impl Target {
    /// Whether vertex shaders can run on the hardware's own vertex stage.
    pub fn has_legacy_vertex_stage(self) -> bool {
        self.generation() < Generation::Gfx11
    }

    /// Whether vertex shaders can run as primitive shaders (NGG).
    pub fn has_ngg(self) -> bool {
        self.generation() >= Generation::Gfx10
    }

    /// The user SGPRs of a graphics stage. A compute shader always has 16.
    pub fn graphics_user_sgprs(self) -> usize {
        if self.generation() >= Generation::Gfx9 { 32 } else { 16 }
    }

    /// Whether a primitive shader that passes its input on must still send `GS_ALLOC_REQ`.
    pub fn ngg_needs_allocation_message(self) -> bool {
        self.generation() < Generation::Gfx11
    }

    /// Whether all waves of a group must have started before that message.
    pub fn ngg_needs_launch_barrier(self) -> bool {
        self.has_feature(Feature::NggLaunchHazard)
    }

    /// Whether a primitive shader's inputs are packed: see [`Self::ngg_id_vgprs`]. Its vertex indices then take
    /// 9 bits each with their flag, instead of 10.
    pub fn has_packed_ngg_inputs(self) -> bool {
        self.generation() >= Generation::Gfx12
    }

    /// The VGPRs in which a primitive shader gets its primitive, vertex and instance ids.
    pub fn ngg_id_vgprs(self) -> [u8; 3] {
        if self.has_packed_ngg_inputs() { [1, 3, 4] } else { [2, 5, 8] }
    }

    /// Whether varyings are stored to a ring in memory, instead of being exported.
    pub fn has_attribute_ring(self) -> bool {
        self.generation() >= Generation::Gfx11
    }

    /// Whether those stores must be complete before the position is exported.
    pub fn attributes_precede_position(self) -> bool {
        self.has_feature(Feature::AttributeRingHazard)
    }

    /// Whether the first position export needs its valid-mask bit, lest a wave without lanes skip it and hang.
    pub fn position_needs_valid_mask(self) -> bool {
        self.has_feature(Feature::PositionSkipBug)
    }

    /// Whether the viewport index is exported in the upper half of the layer, not in a channel of its own.
    pub fn packs_viewport_with_layer(self) -> bool {
        self.generation() >= Generation::Gfx9
    }

    /// Whether clip and cull distances travel on the bus that carries the point size and the layer.
    pub fn distances_use_side_bus(self) -> bool {
        self.generation() >= Generation::Gfx10_3
    }

    /// The bits of the layer in a pixel shader's ancillary input.
    pub fn layer_bits(self) -> u32 {
        match self.generation() {
            Generation::Gfx8 | Generation::Gfx9 => 11,
            Generation::Gfx12 => 14,
            _ => 13,
        }
    }

    /// Whether pixel shaders load parameters into VGPRs, and interpolate there.
    pub fn has_parameter_loads(self) -> bool {
        self.generation() >= Generation::Gfx11
    }

    /// Whether a pixel shader that discards nothing may end without an export.
    pub fn may_omit_pixel_export(self) -> bool {
        self.generation() >= Generation::Gfx10
    }

    /// Whether exports have a flag for packed channels, and a null target.
    pub fn has_compressed_exports(self) -> bool {
        self.generation() < Generation::Gfx11
    }

    /// Whether the colour format of red and alpha takes alpha from the second channel, not the fourth.
    pub fn exports_alpha_second(self) -> bool {
        self.generation() >= Generation::Gfx10
    }

    /// Whether the two colours of dual-source blending are interleaved between neighbouring lanes.
    pub fn interleaves_dual_source(self) -> bool {
        self.generation() >= Generation::Gfx11
    }

    /// Whether alpha-to-coverage reads the depth export's alpha, if there is such an export.
    pub fn takes_coverage_from_depth_export(self) -> bool {
        self.generation() >= Generation::Gfx11
    }

    /// Whether a typed load must be aligned to its whole format, not only to one component.
    pub fn typed_loads_need_alignment(self) -> bool {
        self.has_feature(Feature::TypedLoadAlignmentBug)
    }

    /// Whether typed loads take a 2-bit alpha as unsigned, whatever the format says.
    pub fn has_unsigned_alpha_bug(self) -> bool {
        self.has_feature(Feature::UnsignedAlphaBug)
    }

    /// Whether drivers describe 1D images as 2D ones, because only those can be tiled.
    pub fn has_1d_images_as_2d(self) -> bool {
        self.generation() == Generation::Gfx9
    }

    /// Whether a gather from an integer image starts at the nearest texel, half a texel too far on.
    pub fn has_integer_gather_bug(self) -> bool {
        self.has_feature(Feature::IntegerGatherBug)
    }

    /// Whether a buffer descriptor with a stride still counts its size in bytes.
    pub fn counts_records_in_bytes(self) -> bool {
        self.generation() == Generation::Gfx8
    }

    /// The offset and width, in an image descriptor's fourth dword, of the logarithm of its sample count.
    pub fn image_samples_field(self) -> [u32; 2] {
        if self.generation() >= Generation::Gfx12 { [15, 5] } else { [16, 4] }
    }
}
