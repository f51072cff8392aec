//! Sizes of memories, offset ranges, and the operands of buffer and image instructions.

use super::{Feature, Generation, Target};
use crate::{ExportTarget, Image, ImageOp, ModifierFlags, Modifiers, Opcode, Space};
use std::ops::RangeInclusive;

/// Where the sum of "flat scratch init" and the wave's offset goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlatScratchSetup {
    /// To `flat_scratch_hi`, in units of 256 bytes. `flat_scratch_lo` gets the size for each lane.
    SizeAndOffset,
    /// To `flat_scratch`, as a 64-bit address.
    Address,
    /// Likewise, but by `s_setreg`.
    HardwareRegisters,
}

impl Target {
    /// The bytes of LDS that one workgroup may use.
    pub fn lds_size(self) -> u32 {
        64 * 1024
    }

    /// The most lanes in a workgroup.
    pub fn max_workgroup_size(self) -> u32 {
        1024
    }

    /// The unit, in bytes, in which a wave is given scratch.
    pub fn scratch_granule(self) -> u32 {
        if self.generation() >= Generation::Gfx11 { 256 } else { 1024 }
    }

    /// The bytes of scratch that one lane may use.
    pub fn max_scratch_per_lane(self) -> u32 {
        let size_bits = match self.generation() {
            Generation::Gfx12 => 18,
            Generation::Gfx11 => 15,
            _ => 13,
        };
        ((1 << size_bits) - 1) * self.scratch_granule() / self.wave_size.lanes()
    }

    /// The immediate byte offsets that work in `space`. Scratch has further limits on some targets: see
    /// [`Feature::NegativeScratchOffsetBug`] and [`Feature::NegativeUnalignedScratchOffsetBug`].
    pub fn offset_range(self, space: Space) -> RangeInclusive<i32> {
        use Generation::*;
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        match (space, self.generation()) {
            (Space::Lds, _) => unsigned(16),
            (Space::ScalarBuffer | Space::Buffer | Space::TypedBuffer, Gfx12) => unsigned(23),
            (_, Gfx12) => signed(24),
            (Space::ScalarBuffer, _) | (Space::Scalar, Gfx8) => unsigned(20),
            (Space::Scalar, _) => signed(21),
            (Space::Buffer | Space::TypedBuffer, _) => unsigned(12),
            (_, Gfx8) => 0..=0,
            (Space::Flat, _) if self.has_feature(Feature::FlatOffsetBug) => 0..=0,
            (Space::Flat, Gfx10 | Gfx10_3) => unsigned(11),
            (Space::Flat, _) => unsigned(12),
            (_, Gfx10 | Gfx10_3) => signed(12),
            _ => signed(13),
        }
    }

    /// Whether a scalar load takes an offset register and an immediate offset together.
    pub fn has_smem_register_and_offset(self) -> bool {
        self.generation() >= Generation::Gfx9
    }

    /// Whether a buffer instruction's scalar offset may be an inline constant other than 0.
    pub fn has_constant_soffset(self) -> bool {
        self.generation() < Generation::Gfx12
    }

    /// Whether a scratch instruction may have a vector address, a scalar one, both or neither.
    pub fn has_scratch_mode(self, vector: bool, scalar: bool) -> bool {
        self.generation()
            >= match (vector, scalar) {
                (true, true) => Generation::Gfx11,
                (false, false) => Generation::Gfx10_3,
                _ => Generation::Gfx9,
            }
    }

    /// How many separate address operands `image` may have. 1 means that all must be consecutive.
    pub fn max_image_address_operands(self, image: Image) -> u8 {
        match self.generation() {
            Generation::Gfx8 | Generation::Gfx9 => 1,
            _ if self.has_feature(Feature::NsaSizeBug) => 5,
            Generation::Gfx10 | Generation::Gfx10_3 => 13,
            Generation::Gfx12 if image.has_sampler() || image.op == ImageOp::MsaaLoad => 4,
            _ => 5,
        }
    }

    /// Whether the last of those operands may hold all the remaining addresses, in consecutive registers.
    pub fn has_partial_nsa(self) -> bool {
        self.generation() >= Generation::Gfx11
    }

    /// The number of address registers of an image instruction.
    pub fn image_address_dwords(self, image: Image, modifiers: &Modifiers) -> u8 {
        let a16 = modifiers.has(ModifierFlags::A16);
        image.address_dwords(modifiers.dim, a16, image.g16 || (a16 && !self.has_feature(Feature::G16)))
    }

    /// Whether `image` returns four values of the one component that `dmask` selects.
    pub fn image_returns_four(self, image: Image) -> bool {
        image.is_gather() || (image.op == ImageOp::MsaaLoad && self.generation() >= Generation::Gfx11)
    }

    /// Whether the atomic `opcode` works only with a result.
    pub fn atomic_must_return(self, opcode: Opcode) -> bool {
        matches!(opcode, Opcode::BufferAtomicCsubU32 | Opcode::GlobalAtomicCsubU32)
            && self.generation() < Generation::Gfx12
    }

    /// How a wave makes scratch reachable by flat instructions, unless it has [`Feature::ArchitectedScratch`].
    pub fn flat_scratch_setup(self) -> FlatScratchSetup {
        match self.generation() {
            Generation::Gfx8 => FlatScratchSetup::SizeAndOffset,
            Generation::Gfx9 => FlatScratchSetup::Address,
            _ => FlatScratchSetup::HardwareRegisters,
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

    /// Whether it can export to `destination`.
    pub fn has_export(self, destination: ExportTarget) -> bool {
        match destination {
            ExportTarget::Null | ExportTarget::Parameter(_) => self.generation() < Generation::Gfx11,
            ExportTarget::Primitive | ExportTarget::Position(4..) => self.generation() >= Generation::Gfx10,
            ExportTarget::DualSourceBlend(_) => self.generation() >= Generation::Gfx11,
            _ => true,
        }
    }

    /// The number of data registers of an image instruction.
    pub fn image_data_dwords(self, image: Image, modifiers: &Modifiers) -> u8 {
        let components =
            if self.image_returns_four(image) { 4 } else { modifiers.dmask.count_ones().max(1) as u8 };
        let status = modifiers.flags.intersects(ModifierFlags::TFE | ModifierFlags::LWE);
        u8::from(status)
            + if modifiers.has(ModifierFlags::D16) { self.d16_dwords(components) } else { components }
    }

    /// The number of registers that hold `components` 16-bit values of a format or image access.
    pub fn d16_dwords(self, components: u8) -> u8 {
        if self.has_feature(Feature::UnpackedD16) { components } else { components.div_ceil(2) }
    }
}
