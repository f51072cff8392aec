//! The unit that tests one ray against the nodes of a bounding volume hierarchy, and the stack that serves it.
//!
//! The sources are AMD's ISA manuals, the model of the hardware in its GPURT library, and what RADV builds and
//! expects. Where those say nothing or disagree, the result is [`Fault::Unmodelled`].

mod boxes;
mod flags;
mod instance;
mod primitives;
pub(crate) mod stack;
mod triangle;

use wavesmith_isa::ImageOp;
use wavesmith_isa::descriptor::bvh::Bvh;

use crate::error::Fault;
use crate::word::Word;
use boxes::Child;
use flags::Flags;

/// The pointer to no node.
const INVALID: u32 = u32::MAX;

/// The types in the low bits of a pointer. Those below are triangles, and 7 is the shader's own.
const HALF_BOXES: u32 = 4;
const BOXES: u32 = 5;
const INSTANCE: u32 = 6;

/// Nodes are addressed in units of this many dwords.
const UNIT: usize = 16;

fn type_of(pointer: u32) -> u32 {
    pointer & 7
}

type Vector = [f32; 3];

fn vector(words: &[u32]) -> Vector {
    std::array::from_fn(|axis| f32::from_bits(words[axis]))
}

fn field(word: u32, offset: u32, width: u32) -> u32 {
    word >> offset & ((1 << width) - 1)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    pub extent: f32,
    pub origin: Vector,
    pub direction: Vector,
    pub inverse: Vector,
    /// Which instances it sees.
    pub mask: u8,
}

/// Fills the slice with the dwords at an address.
pub(crate) type Fetch<'a> = dyn FnMut(u64, &mut [u32]) -> Result<(), Fault> + 'a;

/// One lane's work.
pub(crate) struct Test<'a> {
    pub bvh: &'a Bvh,
    /// An instance transforms it.
    pub ray: Ray,
    /// What node offsets are added to: an address over 8, below the flags if the descriptor has them.
    pub base: u64,
    pub fetch: &'a mut Fetch<'a>,
}

/// What the widest instructions give. The others give the first four.
pub(crate) type Results = [Word; 10];

/// What a node of four boxes or one triangle holds for the ray.
enum Found {
    Boxes([Child; 4]),
    /// With its geometry's index.
    Triangle([u32; 4], u32),
    Nothing,
}

impl Test<'_> {
    /// `nodes` are offsets from the base. Only the dual form has a second.
    pub fn run(&mut self, op: ImageOp, nodes: [u32; 2]) -> Result<Results, Fault> {
        let is_wide = matches!(op, ImageOp::IntersectDual | ImageOp::Intersect8);
        if is_wide && self.base & 7 != 0 {
            return Err(Fault::Illegal("the base of a BVH has a node's type"));
        }
        if self.bvh.compressed && op != ImageOp::Intersect8 {
            return Err(Fault::Unmodelled("compressed nodes outside `image_bvh8_intersect_ray`"));
        }
        let [node, second] = nodes;
        let pair = match (op, type_of(node)) {
            (_, INSTANCE) if is_wide && self.bvh.instances => match type_of(second) {
                INSTANCE => return Err(Fault::Unmodelled("two instances in one test")),
                _ => return self.instance(node),
            },
            (_, ty) if self.bvh.compressed && ty < HALF_BOXES => {
                return Ok(self.primitives(node)?.map(Word::new));
            }
            (_, BOXES) if self.bvh.compressed => return Ok(padded(&self.quantised_boxes(node)?)),
            _ if self.bvh.compressed => [INVALID; 2],
            (ImageOp::Intersect8, 1) => [node - 1, node],
            (ImageOp::Intersect8, 2) => [0, 16].map(|step| (node & !7 | BOXES).wrapping_add(step)),
            (ImageOp::Intersect8, 3) => return Err(Fault::Unmodelled("boxes with shared exponents")),
            _ => nodes,
        };
        let found = [self.plain_node(pair[0], is_wide)?, self.plain_node(pair[1], is_wide)?];
        if let [Found::Boxes(first), Found::Boxes(second)] = &found {
            return Ok(padded(&boxes::order(self.bvh, [*first, *second])));
        }
        let mut results = padded(&[]);
        for (index, found) in found.into_iter().enumerate() {
            let (four, geometry) = match found {
                Found::Boxes(children) => (boxes::order_four(self.bvh, children), INVALID),
                Found::Triangle(four, geometry) => (four, geometry),
                Found::Nothing => continue,
            };
            results[4 * index..][..4].copy_from_slice(&four.map(Word::new));
            results[8 + index] = Word::new(geometry);
        }
        Ok(results)
    }

    fn plain_node(&mut self, node: u32, is_wide: bool) -> Result<Found, Fault> {
        Ok(match type_of(node) {
            0..HALF_BOXES => self.triangle(node, is_wide)?,
            HALF_BOXES if self.bvh.small_boxes => {
                return Err(Fault::Unmodelled("boxes with shared exponents"));
            }
            HALF_BOXES => Found::Boxes(self.half_boxes(node)?),
            BOXES => Found::Boxes(self.single_boxes(node)?),
            _ => Found::Nothing,
        })
    }

    fn flags(&self) -> Flags {
        if self.bvh.pointer_flags { Flags::of(self.base) } else { Flags::empty() }
    }

    fn load<const DWORDS: usize>(&mut self, node: u32) -> Result<[u32; DWORDS], Fault> {
        let base = if self.bvh.pointer_flags { Flags::strip(self.base) } else { self.base };
        let index = (base >> 3) + u64::from(node >> 3);
        if index + (DWORDS / UNIT) as u64 > self.bvh.nodes {
            return Err(Fault::Unmodelled("a node beyond the size in its descriptor"));
        }
        let mut words = [0; DWORDS];
        (self.fetch)(self.bvh.base + index * 4 * UNIT as u64, &mut words)?;
        Ok(words)
    }
}

fn padded(pointers: &[u32]) -> Results {
    std::array::from_fn(|index| Word::new(pointers.get(index).copied().unwrap_or(INVALID)))
}
