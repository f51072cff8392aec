//! Compressed nodes of up to eight pairs of primitives.
//!
//! Such a node is 1,024 bits. A header comes first, then the leading bits that all vertices share on each axis, then
//! the vertices. Indices of primitives run up from a point that the header gives, and those of geometries down. The
//! pairs' records run down from the end.

use super::triangle::Shape;
use super::{Test, Vector, field};
use crate::error::Fault;

const NODE_BITS: i32 = 1024;
const HEADER_BITS: i32 = 52;
const PAIR_BITS: i32 = 29;

struct Node([u32; 32]);

impl Node {
    fn bits(&self, start: i32, width: i32) -> Result<u32, Fault> {
        if start < 0 || width < 0 || start + width > NODE_BITS {
            return Err(Fault::Illegal("a field lies outside its primitive node"));
        }
        let word = |index: i32| u64::from(self.0.get(index as usize).copied().unwrap_or(0));
        Ok(((word(start / 32 + 1) << 32 | word(start / 32)) >> (start % 32) & ((1 << width) - 1)) as u32)
    }

    fn header(&self, start: u32, width: u32) -> i32 {
        field(self.0[start as usize / 32], start % 32, width) as i32
    }

    fn vertex(&self, index: u32) -> Result<Vector, Fault> {
        let (widths, zeros) = ([0, 5, 10].map(|at| 1 + self.header(at, 5)), self.header(15, 5));
        let stride: i32 = widths.iter().sum();
        let mut shared = HEADER_BITS;
        let mut own = HEADER_BITS + 3 * (32 - zeros) - stride + index as i32 * stride;
        let mut vertex = [0.0; 3];
        for (coordinate, width) in vertex.iter_mut().zip(widths) {
            let leading = 32 - zeros - width;
            let bits = u64::from(self.bits(shared, leading)?) << width | u64::from(self.bits(own, width)?);
            *coordinate = f32::from_bits((bits << zeros) as u32);
            (shared, own) = (shared + leading, own + width);
        }
        Ok(vertex)
    }

    /// The first index is whole, and each later one replaces its low bits.
    fn index(&self, slot: i32, [whole, later]: [i32; 2], runs_down: bool) -> Result<u32, Fault> {
        let middle = self.header(42, 10);
        let read =
            |at: i32, width: i32| self.bits(if runs_down { middle - at - width } else { middle + at }, width);
        let first = read(0, whole)?;
        Ok(if slot == 0 { first } else { first >> later << later | read(whole + (slot - 1) * later, later)? })
    }
}

impl Test<'_> {
    /// For each of a pair: the distance, two marked barycentrics, and its index above a bit for the back face. Then
    /// for each its geometry's index, above two bits that say where its range goes on.
    pub(super) fn primitives(&mut self, pointer: u32) -> Result<[u32; 10], Fault> {
        let node = Node(self.load(pointer & !0xf)?);
        let (pair, last_pair) = ((pointer & 3 | pointer >> 1 & 4) as i32, node.header(28, 3));
        if node.header(31, 1) != 0 {
            return Err(Fault::Unmodelled("vertices of 16 bits"));
        }
        if !(self.bvh.pointer_flags && self.bvh.barycentrics) {
            return Err(Fault::Unmodelled("a pair of triangles without pointer flags or barycentrics"));
        }
        if pair > last_pair {
            return Err(Fault::Illegal("a primitive node lacks the pair that its pointer names"));
        }
        let record = node.bits(NODE_BITS - PAIR_BITS * (pair + 1), PAIR_BITS)?;
        let onward = if record & 1 != 0 { 3 } else { u32::from(pair == last_pair) };
        let mut results = [0; 10];
        for (side, own) in [record >> 15, record >> 1].into_iter().enumerate() {
            let (slot, corners) = (2 * pair + side as i32, [2, 6, 10].map(|at| field(own, at, 4)));
            let geometry = node.index(slot, [20, 24].map(|at| 2 * node.header(at, 4)), true);
            let shape = match corners {
                [0, 0, 0] if side == 1 => {
                    results[4..8].copy_from_slice(&[f32::INFINITY, 1.0, 1.0, 0.0].map(f32::to_bits));
                    results[9] = geometry.unwrap_or(0) << 2 | onward;
                    continue;
                }
                [15, 15, _] => Shape::Procedural,
                _ if own & 1 != 0 => return Err(Fault::Unmodelled("a triangle that is two-sided by itself")),
                [a, b, c] => Shape::Triangle([node.vertex(a)?, node.vertex(b)?, node.vertex(c)?]),
            };
            let outcome = self.primitive(shape, own & 2 != 0);
            let hit = outcome.hit;
            let [i, j] = outcome.marked([hit.weights[1], hit.weights[2]]);
            let index = node.index(slot, [32, 37].map(|at| node.header(at, 5)), false)?;
            let four = [hit.distance.to_bits(), i, j, index << 1 | u32::from(hit.denominator < 0.0)];
            results[4 * side..][..4].copy_from_slice(&four);
            results[8 + side] = geometry? << 2 | onward;
        }
        Ok(results)
    }
}
