//! Variants of the operations that walk a bounding volume hierarchy.

use super::MemFlags;
use crate::{Type, named_enum, record};

named_enum! {
    /// Which `image_bvh*_intersect_ray` is meant.
    pub enum RayForm {
        /// Node, extent, origin (3), direction (3) and its inverse (3). The last six may all be `B16`. Gives 4.
        Bvh = "bvh",
        /// The same with a `B64` node.
        Bvh64 = "bvh64",
        /// A `B64` base, extent, instance mask, origin (3), direction (3) and two nodes. Gives 10, and then the origin
        /// and the direction, which an instance transforms.
        Dual = "dual",
        /// The same with one node, which may have eight children.
        Bvh8 = "bvh8",
    }
}

impl RayForm {
    /// Whether it gives the ray back.
    pub fn enters_instances(self) -> bool {
        matches!(self, RayForm::Dual | RayForm::Bvh8)
    }

    pub fn results(self) -> usize {
        if self.enters_instances() { 16 } else { 4 }
    }
}

record! {
    /// Tests a ray against a node. The operands are the descriptor, and then those of the form.
    pub struct RayTest {
        form: RayForm,
        /// At most `INVARIANT`.
        flags: MemFlags,
    }
}

impl RayTest {
    pub const DESCRIPTOR_DWORDS: usize = 4;

    pub(crate) fn fits(self, args: &[Type], results: &[Type]) -> bool {
        use Type::*;
        let operands_fit = match (self.form, args.strip_prefix(&[B32; Self::DESCRIPTOR_DWORDS])) {
            (RayForm::Bvh, Some([B32, B32, B32, B32, B32, directions @ ..]))
            | (RayForm::Bvh64, Some([B64, B32, B32, B32, B32, directions @ ..])) => {
                directions == [B32; 6] || directions == [B16; 6]
            }
            (RayForm::Dual, Some([B64, rest @ ..])) => rest == [B32; 10],
            (RayForm::Bvh8, Some([B64, rest @ ..])) => rest == [B32; 9],
            _ => false,
        };
        operands_fit && MemFlags::INVARIANT.contains(self.flags) && are_dwords(results, self.form.results())
    }
}

named_enum! {
    pub enum StackForm {
        Push4Pop1 = "push4_pop1",
        Push8Pop1 = "push8_pop1",
        Push8Pop2 = "push8_pop2",
    }
}

impl StackForm {
    pub fn pushed(self) -> usize {
        if self == StackForm::Push4Pop1 { 4 } else { 8 }
    }

    pub fn popped(self) -> usize {
        if self == StackForm::Push8Pop2 { 2 } else { 1 }
    }
}

record! {
    /// Updates a lane's stack of nodes in LDS. Takes the stack's word, the last node, and the nodes to push. Gives
    /// those that it pops, and the new word.
    pub struct BvhStack {
        form: StackForm,
        /// The instruction's immediate, which holds the size of the stack in the target's own way.
        offset: u16,
    }
}

impl BvhStack {
    pub(crate) fn fits(self, args: &[Type], results: &[Type]) -> bool {
        are_dwords(args, 2 + self.form.pushed()) && are_dwords(results, 1 + self.form.popped())
    }
}

fn are_dwords(values: &[Type], count: usize) -> bool {
    values.len() == count && values.iter().all(|&ty| ty == Type::B32)
}
