//! Exports, and the inputs of the graphics stages.

use super::{Feature, Target};
use crate::layout::{Field, LayoutKind};
use crate::{ExportTarget, ModifierFlags, Modifiers, Opcode};

impl Target {
    /// The VGPRs in which a primitive shader gets its primitive, vertex and instance ids.
    pub fn ngg_id_vgprs(self) -> [u8; 3] {
        if self.has_feature(Feature::PackedNggInputs) { [1, 3, 4] } else { [2, 5, 8] }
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
