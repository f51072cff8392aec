//! What instruction selection asks about exports, images, flat addresses and lanes.

use super::{Generation, Target};
use crate::ExportTarget;

impl Target {
    /// Whether `v_sin` and `v_cos` take any number of turns, and not only 256 either way.
    pub fn has_full_range_trig(self) -> bool {
        self.generation() >= Generation::Gfx10
    }

    /// Whether the flat apertures can be read as registers.
    pub fn has_aperture_registers(self) -> bool {
        self.generation() >= Generation::Gfx9
    }

    /// Whether a flat access of several dwords works on private memory.
    pub fn has_wide_flat_scratch(self) -> bool {
        self.generation() >= Generation::Gfx9
    }

    /// Whether `ds_bpermute_b32` reaches every lane, and not only those of the same half of a wave64.
    pub fn permutes_whole_wave(self) -> bool {
        !(Generation::Gfx10..Generation::Gfx12).contains(&self.generation()) || !self.is_wave64()
    }

    /// Whether an image access without a sampler has the bits `unorm`, which it then sets, and `lwe`.
    pub fn marks_unsampled_images(self) -> bool {
        self.generation() < Generation::Gfx12
    }

    /// Whether exports have the `compr` and `vm` bits, and the null target.
    pub fn has_export_modes(self) -> bool {
        self.generation() < Generation::Gfx11
    }

    /// Whether it can export to `destination`.
    pub fn has_export_target(self, destination: ExportTarget) -> bool {
        match destination {
            ExportTarget::Null | ExportTarget::Parameter(_) => self.has_export_modes(),
            ExportTarget::Primitive | ExportTarget::Position(4) => self.generation() >= Generation::Gfx10,
            ExportTarget::DualSourceBlend(_) => self.generation() >= Generation::Gfx11,
            _ => true,
        }
    }
}
