//! Instance nodes, which take a ray into another hierarchy.

use super::flags::Flags;
use super::{INVALID, Results, Test, Vector, boxes, field};
use crate::error::Fault;
use crate::word::Word;

impl Test<'_> {
    /// Three rows of a matrix, the pointer, the root, and the shader's own 24 bits below the mask. In compressed form
    /// up to four quantised boxes follow, which are the roots.
    pub(super) fn instance(&mut self, node: u32) -> Result<Results, Fault> {
        let words = self.load::<16>(node)?;
        if self.flags().intersects(Flags::SKIP_TRIANGLES | Flags::SKIP_PROCEDURAL) {
            // GPURT culls by them here, and RADV says that they do not work.
            return Err(Fault::Unmodelled("flags that skip triangles or boxes at an instance"));
        }
        let mut roots = INVALID;
        if (words[15] >> 24) as u8 & self.ray.mask != 0 {
            let transform = |[x, y, z]: Vector, is_point: bool| -> Vector {
                std::array::from_fn(|row| {
                    let [a, b, c, d] = std::array::from_fn(|column| f32::from_bits(words[4 * row + column]));
                    x.mul_add(a, y.mul_add(b, if is_point { z.mul_add(c, d) } else { z * c }))
                })
            };
            (self.ray.origin, self.ray.direction) =
                (transform(self.ray.origin, true), transform(self.ray.direction, false));
            self.ray.inverse = self.ray.direction.map(f32::recip);
            roots = words[14];
            if self.bvh.compressed {
                let boxes = self.load::<16>(node.wrapping_add(8))?;
                let [children, _] = self.quantised([0; 2], &boxes[..4], &boxes[4..], Flags::empty());
                roots =
                    u32::from_le_bytes(boxes::order_four(self.bvh, children).map(|pointer| pointer as u8));
            }
        }
        let pointer = self.flags().enter(u64::from(words[13]) << 32 | u64::from(words[12]));
        let mut results = [Word::UNDEFINED; 10];
        for (index, value) in
            [(2, pointer as u32), (3, (pointer >> 32) as u32), (6, field(words[15], 0, 24)), (7, roots)]
        {
            results[index] = Word::new(value);
        }
        Ok(results)
    }
}
