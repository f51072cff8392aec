//! Compressed images with several samples. Each pixel stores its distinct colours, called fragments, and its
//! FMASK says which of them each sample has.

use wavesmith_ir::op::{Dim, ImageAccess, ImageKind, IntCond, MemFlags};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::Feature;

use crate::lowering::Lowering;

/// Each sample has a fragment of its own, as in an image without an FMASK.
const IDENTITY: u32 = 0x7654_3210;
/// Of a sample's four bits. The fourth says that its fragment is unknown, and fragment 0 then stands in.
const FRAGMENT_BITS: u32 = 3;

impl Lowering<'_> {
    /// Whether there is a mask, and the mask. It is `None` if no image of the shader can have one.
    fn load_fmask(&mut self, dim: Dim, operands: &[Value]) -> Option<[Value; 2]> {
        let is_placed = self.places.iter().any(|place| place.binding.fmask_offset.is_some());
        (is_placed && self.target.has_feature(Feature::Fmask)).then(|| {
            let flags = self.relaxed(MemFlags::empty());
            let access =
                ImageAccess { kind: ImageKind::Load, dim, channels: 1, flags, ..ImageAccess::default() };
            [self.is_bound(operands), self.code.typed(Op::ImageRead(access), Type::B32, operands)]
        })
    }

    pub fn fragment_mask(&mut self, dim: Dim, args: &[Value]) -> Value {
        let identity = self.code.u32(IDENTITY);
        self.load_fmask(dim, args)
            .map_or(identity, |[is_bound, mask]| self.code.select(is_bound, mask, identity))
    }

    pub fn fragment(&mut self, dim: Dim, args: &[Value]) -> Value {
        let &[ref operands @ .., sample, samples] = args else { unreachable!("it takes a sample") };
        let Some([mut is_mapped, mask]) = self.load_fmask(dim, operands) else { return sample };
        if self.pipeline.robust_image_access {
            // The mask would give a fragment that exists to a sample that does not.
            let exists = self.code.icmp(IntCond::Ult, sample, samples);
            is_mapped = self.code.op(Op::And, &[is_mapped, exists]);
        }
        let field = [mask, self.code.op_imm(Op::Shl, sample, 2), self.code.u32(FRAGMENT_BITS)];
        let fragment = self.code.op(Op::UBitField, &field);
        self.code.select(is_mapped, fragment, sample)
    }
}
