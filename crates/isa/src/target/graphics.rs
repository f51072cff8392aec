//! Exports, and the inputs of the graphics stages.

use super::{Feature, Target};
use crate::layout::{Field, LayoutKind};
use crate::{ExportTarget, Generation, ModifierFlags, Modifiers, Opcode};

impl Target {
    /// Where GS runs in the waves of ES: the VGPRs of the primitive, which come before those of the vertex.
    pub fn geometry_vgprs(self) -> u8 {
        if self.has_feature(Feature::PackedNggInputs) { 3 } else { 5 }
    }

    /// Which of those has the primitive's id.
    pub fn primitive_id_vgpr(self) -> u8 {
        if self.has_feature(Feature::PackedNggInputs) { 1 } else { 2 }
    }

    /// Which of a vertex's VGPRs has the instance's id.
    pub fn instance_id_vgpr(self) -> u8 {
        if self.has_feature(Feature::PackedNggInputs) { 1 } else { 3 }
    }

    /// The distance between the indices of vertices in a primitive's export.
    pub fn connectivity_bits(self) -> u32 {
        if self.has_feature(Feature::PackedNggInputs) { 9 } else { 10 }
    }

    /// The value of `GS_FAST_LAUNCH` that starts mesh shaders, if it has them.
    pub fn mesh_launch_mode(self) -> Option<u8> {
        match self.generation() {
            Generation::Gfx6
            | Generation::Gfx7
            | Generation::Gfx8
            | Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2
            | Generation::Cdna3
            | Generation::Gfx10 => None,
            Generation::Gfx11 => Some(2),
            Generation::Gfx10_3 | Generation::Gfx12 => Some(1),
        }
    }

    /// The offset and the width of the layer, and of the viewport, in the second dword of a primitive's export.
    pub fn primitive_payload_fields(self) -> [[u32; 2]; 2] {
        [if self.has_feature(Feature::WidePrimitiveLayer) { [0, 13] } else { [17, 3] }, [20, 4]]
    }

    /// Whether pixel shaders load parameters into VGPRs, and interpolate there.
    pub fn has_parameter_loads(self) -> bool {
        self.has(Opcode::LdsParamLoad)
    }

    /// Whether exports have the `compr` and `vm` bits, and the null target.
    pub fn has_export_modes(self) -> bool {
        self.has_field(LayoutKind::Exp, Field::Compressed)
    }

    /// Whether it can export to `destination`.
    pub fn has_export(self, destination: ExportTarget) -> bool {
        match destination {
            ExportTarget::Null => self.has_export_modes(),
            ExportTarget::Parameter(_) => !self.has_feature(Feature::AttributeRing),
            ExportTarget::Primitive | ExportTarget::Position(4..) => self.has_feature(Feature::Ngg),
            ExportTarget::DualSourceBlend(_) => self.has_feature(Feature::InterleavedDualSource),
            _ => true,
        }
    }

    /// The modifiers of the export that ends a pixel shader which has nothing to export. `formatted` is a
    /// target for which the pipeline has a format.
    pub fn empty_export(self, formatted: ExportTarget) -> Modifiers {
        let (destination, flags) = match self.has_feature(Feature::EmptyExportBug) {
            true => (formatted, ModifierFlags::DONE),
            false => (ExportTarget::Null, ModifierFlags::DONE | ModifierFlags::VALID_MASK),
        };
        Modifiers { flags, ..Modifiers::imm(destination.bits()) }
    }
}
