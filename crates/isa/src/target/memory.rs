//! Sizes of memories, offset ranges, and the operands of buffer and image instructions.

use super::{Feature, Target};
use crate::layout::{Field, LayoutKind};
use crate::{Image, ImageOp, ModifierFlags, Modifiers, Opcode, Space};
use std::ops::RangeInclusive;

impl Target {
    /// The bytes of LDS that one workgroup may use.
    pub fn lds_size(self) -> u32 {
        self.properties().lds_bytes >> u32::from(self.has_feature(Feature::HalfLds))
    }

    /// The most lanes in a workgroup.
    pub fn max_workgroup_size(self) -> u32 {
        self.properties().workgroup_size
    }

    /// The bytes of scratch that one lane may use.
    pub fn max_scratch_per_lane(self) -> u32 {
        let properties = self.properties();
        ((1 << properties.scratch_size_bits) - 1) * properties.scratch_granule / self.wave_size.lanes()
    }

    /// The immediate byte offsets that work in `space`. Scratch has further limits on some targets: see
    /// [`Feature::NegativeScratchOffsetBug`] and [`Feature::NegativeUnalignedScratchOffsetBug`].
    pub fn offset_range(self, space: Space) -> RangeInclusive<i32> {
        let properties = self.properties();
        match space {
            Space::Lds => 0..=0xffff,
            Space::Scalar => properties.scalar_offsets.clone(),
            Space::ScalarBuffer => properties.scalar_buffer_offsets.clone(),
            Space::Buffer | Space::TypedBuffer => properties.buffer_offsets.clone(),
            Space::Flat if self.has_feature(Feature::FlatOffsetBug) => 0..=0,
            Space::Flat => properties.flat_offsets.clone(),
            Space::Global | Space::Scratch => properties.global_offsets.clone(),
        }
    }

    /// The bytes in one step of the immediate offset in `space`. [`Modifiers::offset`] counts bytes everywhere.
    #[inline]
    pub fn offset_unit(self, space: Space) -> i32 {
        let is_scalar = matches!(space, Space::Scalar | Space::ScalarBuffer);
        if is_scalar && self.has_feature(Feature::DwordScalarOffsets) { 4 } else { 1 }
    }

    /// Whether `offset` is in [`Target::offset_range`], and a whole number of steps.
    #[inline]
    pub fn takes_offset(self, space: Space, offset: i32) -> bool {
        self.offset_range(space).contains(&offset) && offset & (self.offset_unit(space) - 1) == 0
    }

    /// Whether a buffer instruction can take a 64-bit address: see [`ModifierFlags::ADDR64`].
    #[inline]
    pub fn has_addr64(self) -> bool {
        self.has_field(LayoutKind::Mubuf, Field::Addr64)
    }

    /// Whether a scalar load takes an offset register and an immediate offset together.
    pub fn has_smem_register_and_offset(self) -> bool {
        self.has_field(LayoutKind::Smem, Field::Soffset)
    }

    /// Whether a scratch instruction may have a vector address, a scalar one, both or neither.
    pub fn has_scratch_mode(self, vector: bool, scalar: bool) -> bool {
        vector != scalar
            || self.has_feature(if vector {
                Feature::ScratchWithBothAddresses
            } else {
                Feature::ScratchWithoutAddress
            })
    }

    /// How many separate address operands `image` may have. 1 means that all must be consecutive.
    pub fn max_image_address_operands(self, image: Image) -> u8 {
        match self.image_layout(image) {
            LayoutKind::Vsample => 4,
            _ if self.has_feature(Feature::NsaSizeBug) => 5,
            _ => self.properties().image_addresses,
        }
    }

    /// Whether an image access without a sampler has the bits `unorm`, which it then sets, and `lwe`.
    pub fn marks_unsampled_images(self) -> bool {
        self.has_field(LayoutKind::Mimg, Field::Unorm)
    }

    /// The `dmask` and the flags that every ray instruction has without saying so.
    pub(crate) fn ray_modifiers(self) -> (u8, ModifierFlags) {
        let unorm = if self.marks_unsampled_images() { ModifierFlags::UNORM } else { ModifierFlags::empty() };
        (0xf, ModifierFlags::R128 | unorm)
    }

    /// With `a16`, what each half of a ray's last three addresses holds: 0 to 2 are its direction, and 3 to 5 the
    /// inverse. Where addresses come in groups this follows LLVM, and not the manuals' table.
    pub fn ray_halves(self) -> [usize; 6] {
        if self.has_feature(Feature::PartialNsa) { [0, 3, 1, 4, 2, 5] } else { [0, 1, 2, 3, 4, 5] }
    }

    /// The immediate of `ds_bvh_stack*` for a stack of so many entries, if there can be one.
    pub fn bvh_stack_offset(self, entries: u32) -> Option<u16> {
        match entries {
            _ if !self.has_feature(Feature::RayStack) => None,
            _ if self.has_feature(Feature::WideBvh) => (1..32).contains(&entries).then_some(entries as u16),
            8 | 16 | 32 | 64 => Some((entries.ilog2() as u16 - 3) << 12),
            _ => None,
        }
    }

    /// The word of an empty stack is the LDS address of its first entry, shifted left by this. Entries lie 128 bytes
    /// apart.
    pub fn bvh_stack_shift(self) -> u32 {
        if self.has_feature(Feature::WideBvh) { 13 } else { 16 }
    }

    /// The number of address registers of an image instruction.
    pub fn image_address_dwords(self, image: Image, modifiers: &Modifiers) -> u8 {
        let a16 = modifiers.has(ModifierFlags::A16);
        image.address_dwords(modifiers.dim, a16, image.g16 || (a16 && !self.has_feature(Feature::G16)))
    }

    /// Whether `image` returns four values of the one component that `dmask` selects.
    pub fn image_returns_four(self, image: Image) -> bool {
        image.is_gather() || (image.op == ImageOp::MsaaLoad && self.has_feature(Feature::MsaaLoadGathers))
    }

    /// Whether the atomic `opcode` works only with a result.
    pub fn atomic_must_return(self, opcode: Opcode) -> bool {
        matches!(opcode, Opcode::BufferAtomicCsubU32 | Opcode::GlobalAtomicCsubU32)
            && !self.has_feature(Feature::CsubWithoutResult)
    }

    /// Whether the atomic `opcode` works only without one.
    pub fn atomic_cannot_return(self, opcode: Opcode) -> bool {
        self.has_feature(Feature::ResultlessFloatAtomics)
            && opcode.format().is_vmem()
            && opcode.atomic().is_some_and(|(_, ty)| ty.is_float())
    }

    /// The number of data registers of an image instruction.
    pub fn image_data_dwords(self, image: Image, modifiers: &Modifiers) -> u8 {
        if image.is_ray() {
            return if image.gives_ray_back() { 10 } else { 4 };
        }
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
