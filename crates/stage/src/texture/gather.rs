//! Gathers of integers under `integer-gather-bug`, which start at the nearest texel, half a texel too far on.

use wavesmith_ir::op::{Dim, ImageAccess};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::descriptor::UNNORMALIZED;

use crate::lowering::Lowering;

/// The data format of four 8-bit channels.
const FOUR_BYTES: u32 = 10;
/// From the number formats UINT and SINT down to USCALED and SSCALED.
const TO_SCALED: u32 = 2;

impl Lowering<'_> {
    /// Steps back by half a texel. That is not exact at a cube's edges, so where floats can hold a cube's texels it
    /// is read as floats instead. Gives whether it is.
    pub(super) fn mend_integer_gather(
        &mut self,
        descriptors: &mut [Value],
        dim: Dim,
        coordinates: &mut [Value],
    ) -> Option<Value> {
        let (image, sampler) = descriptors.split_at_mut(ImageAccess::DESCRIPTOR_DWORDS);
        let (fields, level, half) = (self.image_fields(), self.code.u32(0), self.code.f32(-0.5));
        let is_scaled = (dim == Dim::Cube).then(|| self.field_is(image, fields.format, FOUR_BYTES));
        let counts_texels = (dim == Dim::D2).then(|| self.field_is(sampler, UNNORMALIZED, 1));
        for (coordinate, extent) in coordinates.iter_mut().zip(self.extents(image, dim, level)) {
            let one = self.code.u32(1);
            let extent = counts_texels.map_or(extent, |counts| self.code.select(counts, one, extent));
            let extent = self.code.typed(Op::UToF, Type::B32, &[extent]);
            let texel = self.code.op(Op::Rcp, &[extent]);
            let moved = self.float(Op::FMulAdd, &[texel, half, *coordinate]);
            *coordinate =
                is_scaled.map_or(moved, |is_scaled| self.code.select(is_scaled, *coordinate, moved));
        }
        let (is_scaled, number) = (is_scaled?, fields.number_format);
        let dword = &mut image[number.dword()];
        let scaled = self.code.op_imm(Op::ISub, *dword, (TO_SCALED << number.shift()).into());
        *dword = self.code.select(is_scaled, scaled, *dword);
        Some(is_scaled)
    }

    /// A signed conversion suits bytes of either kind.
    pub(super) fn unscale(&mut self, is_scaled: Value, texels: &mut [Value]) {
        for texel in texels {
            let integer = self.code.typed(Op::FToS, Type::B32, &[*texel]);
            *texel = self.code.select(is_scaled, integer, *texel);
        }
    }
}
