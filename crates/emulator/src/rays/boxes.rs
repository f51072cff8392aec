//! Nodes of boxes: their three formats, the slab test, and the order of the children that are hit.

use wavesmith_isa::descriptor::bvh::{BoxSort, Bvh};

use super::flags::Flags;
use super::{BOXES, HALF_BOXES, INVALID, Test, Vector, field, type_of, vector};
use crate::alu::float::widen_half;
use crate::error::Fault;

/// The index of the rotation that leaves a node's boxes along the axes.
const NO_ROTATION: u32 = 0x7f;
const PLANE_BITS: u32 = 12;

/// Batcher's networks. Among equal keys they decide the order, which a stable sort would not match.
const SORT_FOUR: [(usize, usize); 5] = [(0, 2), (1, 3), (0, 1), (2, 3), (1, 2)];
const MERGE_FOURS: [(usize, usize); 9] =
    [(0, 4), (1, 5), (2, 6), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6)];

#[derive(Clone, Copy)]
pub(super) struct Child {
    pointer: u32,
    key: f32,
}

const MISSED: Child = Child { pointer: INVALID, key: 0.0 };

impl Test<'_> {
    /// The pointers, then each box's lower and upper corner, then a byte of contents for each.
    pub(super) fn single_boxes(&mut self, node: u32) -> Result<[Child; 4], Fault> {
        let words = self.load::<32>(node)?;
        Ok(std::array::from_fn(|index| match self.flags().culls_box(words[28] >> (8 * index)) {
            true => MISSED,
            false => self.slabs(words[index], [4, 7].map(|at| vector(&words[at + 6 * index..]))),
        }))
    }

    pub(super) fn half_boxes(&mut self, node: u32) -> Result<[Child; 4], Fault> {
        let words = self.load::<16>(node)?;
        let half = |at: usize| widen_half((words[4 + at / 2] >> (16 * (at % 2))) as u16) as f32;
        let corner = |first: usize| std::array::from_fn(|axis| half(first + axis));
        Ok(std::array::from_fn(|index| self.slabs(words[index], [0, 3].map(|at| corner(at + 6 * index)))))
    }

    pub(super) fn quantised_boxes(&mut self, node: u32) -> Result<[u32; 8], Fault> {
        let words = self.load::<32>(node)?;
        if field(words[7], 0, 7) != NO_ROTATION {
            return Err(Fault::Unmodelled("oriented boxes"));
        }
        if field(words[6], 24, 1) != 0 {
            return Err(Fault::Unmodelled("a node that asks not to be sorted"));
        }
        let children = self.quantised([words[0], words[1]], &words[3..7], &words[8..], self.flags());
        Ok(order(self.bvh, children))
    }

    /// `frame` is an origin, then the exponents of the extents and the count. Children lie one after another, boxes
    /// from the first of `next` and all others from the second.
    pub(super) fn quantised(
        &self,
        mut next: [u32; 2],
        frame: &[u32],
        records: &[u32],
        flags: Flags,
    ) -> [[Child; 4]; 2] {
        let (origin, mut children) = (vector(frame), [[MISSED; 4]; 2]);
        let corner = |planes: [u32; 3]| {
            std::array::from_fn(|axis| {
                let exponent = field(frame[3], 8 * axis as u32, 8) as i32 - 127 - PLANE_BITS as i32;
                let distance = (f64::from(planes[axis]) * 2f64.powi(exponent)) as f32;
                origin[axis] + if distance.is_subnormal() { 0.0 } else { distance }
            })
        };
        let records = records.as_chunks::<3>().0;
        let count = 1 + field(frame[3], 28, records.len().ilog2()) as usize;
        for (index, record) in records[..count].iter().enumerate() {
            let [[x0, y0], [z0, x1], [y1, z1]] =
                record.map(|word| [0, PLANE_BITS].map(|at| field(word, at, PLANE_BITS)));
            let (contents, mask) = (field(record[0], 24, 4), (record[1] >> 24) as u8);
            let (ty, size) = (field(record[2], 24, 4), record[2] >> 28);
            let next = &mut next[usize::from(ty != BOXES)];
            let pointer = *next | ty;
            *next = next.wrapping_add(size << 4);
            let is_repeated = children.as_flattened().iter().any(|it| it.pointer == pointer);
            if !flags.culls_box(contents) && mask & self.ray.mask != 0 && !is_repeated {
                children[index / 4][index % 4] =
                    self.slabs(pointer, [[x0, y0, z0], [x1 + 1, y1 + 1, z1 + 1]].map(corner));
            }
        }
        children
    }

    /// An axis that gives no number does not count, and a box without any is missed.
    fn slabs(&self, pointer: u32, corners: [Vector; 2]) -> Child {
        let ray = &self.ray;
        let (mut entry, mut exit) = (f32::NAN, f32::NAN);
        for axis in 0..3 {
            let [low, high] = corners.map(|corner| (corner[axis] - ray.origin[axis]) * ray.inverse[axis]);
            let (near, far) = if ray.inverse[axis] >= 0.0 { (low, high) } else { (high, low) };
            (entry, exit) = (entry.max(near), exit.min(far));
        }
        let (start, end) = (entry.max(0.0), exit.min(ray.extent));
        let growth = 1.0 + f32::from(self.bvh.grow) * (f32::EPSILON / 2.0);
        if entry.is_nan() || exit.is_nan() || start > end * growth {
            return MISSED;
        }
        let key = match self.bvh.sort {
            None | Some(BoxSort::Closest) => start,
            Some(BoxSort::Largest) => start - end,
            Some(BoxSort::Midpoint) => entry + exit,
        };
        Child { pointer, key }
    }
}

fn apply(bvh: &Bvh, network: &[(usize, usize)], children: &mut [Child]) {
    let rank = |child: Child| {
        let class = match type_of(child.pointer) {
            _ if child.pointer == INVALID => 3,
            _ if !bvh.triangles_first => 0,
            // Uncompressed, this type stands for two triangles.
            1 => 0,
            0..HALF_BOXES => 1,
            _ => 2,
        };
        (class, child.key)
    };
    for &(a, b) in network.iter().filter(|_| bvh.sort.is_some()) {
        if rank(children[b]) < rank(children[a]) {
            children.swap(a, b);
        }
    }
}

pub(super) fn order_four(bvh: &Bvh, mut children: [Child; 4]) -> [u32; 4] {
    apply(bvh, &SORT_FOUR, &mut children);
    children.map(|child| child.pointer)
}

pub(super) fn order(bvh: &Bvh, mut fours: [[Child; 4]; 2]) -> [u32; 8] {
    fours.iter_mut().for_each(|four| apply(bvh, &SORT_FOUR, four));
    if bvh.wide_sort {
        apply(bvh, &MERGE_FOURS, fours.as_flattened_mut());
    }
    std::array::from_fn(|index| fours.as_flattened()[index].pointer)
}
