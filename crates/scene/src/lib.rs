//! Builds acceleration structures and binding tables on the host, in version 1 of the format of `docs/rays.md`.
//!
//! It serves tests, examples and the command line, and shares no code with the traversal that reads its output.
//! A structure holds no address of its own, so it can be put at any multiple of [`Structure::ALIGNMENT`].

mod bounds;
mod eight_wide;
mod four_wide;
mod launch;
mod obj;
mod tree;

use bitflags::bitflags;
use wavesmith_isa::{Feature, Target};

use bounds::Bounds;
pub use launch::Launch;
pub use obj::read_obj;
use tree::Tree;

pub type Point = [f32; 3];

/// The rows of an affine map, as in `VkTransformMatrixKHR`.
pub type Transform = [[f32; 4]; 3];

pub const IDENTITY: Transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

/// The most primitives or instances of one structure.
pub const MAX_LEAVES: usize = 1 << 22;

const HEADER_BYTES: usize = 128;
const BOX_BYTES: usize = 128;
const NO_NODE: u32 = u32::MAX;
const MAX_INDEX: u32 = (1 << 24) - 1;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0} cannot trace rays; that needs gfx1030 or later")]
    NoRays(&'static str),
    #[error("a structure is limited to {MAX_LEAVES} primitives, geometries or instances")]
    TooLarge,
    #[error("a structure holds triangles or boxes, and not both")]
    Mixed,
    #[error("primitive {primitive} of geometry {geometry} has a coordinate that is not finite")]
    NotFinite { geometry: usize, primitive: usize },
    #[error("instance {0} has a transform that is not finite, or has no inverse")]
    Transform(usize),
    #[error("instance {0} has a custom index or a record offset of more than 24 bits")]
    Index(usize),
    #[error(transparent)]
    Obj(#[from] tobj::LoadError),
    #[error("it has no faces")]
    NoFaces,
}

/// A primitive whose first coordinate is NaN is inactive, as in Vulkan: it keeps its index, and no ray hits it.
#[derive(Clone, Debug)]
pub enum Primitives {
    Triangles(Vec<[Point; 3]>),
    /// The least and the greatest corner of each.
    Boxes(Vec<[Point; 2]>),
}

impl Primitives {
    fn corners(&self) -> Vec<&[Point]> {
        match self {
            Primitives::Triangles(all) => all.iter().map(|corners| &corners[..]).collect(),
            Primitives::Boxes(all) => all.iter().map(|corners| &corners[..]).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Geometry {
    pub primitives: Primitives,
    pub opaque: bool,
}

bitflags! {
    /// `VkGeometryInstanceFlagsKHR`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstanceFlags: u32 {
        const CULL_DISABLE = 1;
        const FLIP_FACING = 2;
        const FORCE_OPAQUE = 4;
        const FORCE_NO_OPAQUE = 8;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instance<'a> {
    pub structure: &'a Structure,
    /// Where that is in the device's memory. 0 makes the instance inactive.
    pub address: u64,
    /// From the object's space to the world's.
    pub transform: Transform,
    pub custom_index: u32,
    pub mask: u8,
    pub record_offset: u32,
    pub flags: InstanceFlags,
}

impl<'a> Instance<'a> {
    /// In place, and seen by every ray.
    pub fn new(structure: &'a Structure, address: u64) -> Instance<'a> {
        let flags = InstanceFlags::empty();
        Instance {
            structure,
            address,
            transform: IDENTITY,
            custom_index: 0,
            mask: 0xff,
            record_offset: 0,
            flags,
        }
    }

    /// The id of node 0 of its structure, counted from address 0.
    fn node_base(&self) -> u64 {
        (self.address + u64::from(self.structure.root_offset)) >> 3 & ((1 << 45) - 1)
    }

    /// The bits above that id with which the hardware culls.
    fn pointer_flags(&self) -> u64 {
        let (has, has_boxes) = (|flag| self.flags.contains(flag), self.structure.has_boxes);
        let bits = [
            (54, has(InstanceFlags::FORCE_OPAQUE)),
            (55, has(InstanceFlags::FORCE_NO_OPAQUE)),
            (56, has(InstanceFlags::CULL_DISABLE) || has_boxes),
            (57, has(InstanceFlags::FLIP_FACING)),
            (62, has_boxes),
            (63, !has_boxes),
        ];
        bits.into_iter().map(|(bit, is_set)| u64::from(is_set) << bit).sum()
    }
}

/// A bottom level or a top level.
#[derive(Clone, Debug)]
pub struct Structure {
    bytes: Vec<u8>,
    root_offset: u32,
    bounds: Bounds,
    opacity: Opacity,
    has_boxes: bool,
}

impl Structure {
    pub const ALIGNMENT: u64 = 128;

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Balanced,
    /// Each box holds one further box, and otherwise leaves. Such a tree overflows every short stack.
    Deep,
    /// Half the children of each box are leaves, so that large subtrees lie beside them.
    Mixed,
}

#[derive(Clone, Copy, Debug)]
pub struct Builder {
    target: Target,
    pub shape: Shape,
}

bitflags! {
    /// What all primitives below a node have in common.
    #[derive(Clone, Copy, Debug)]
    struct Opacity: u32 {
        const OPAQUE = 1;
        const NOT_OPAQUE = 2;
    }
}

struct Leaf<'a> {
    bounds: Bounds,
    opacity: Opacity,
    /// Among the primitives of its geometry, or among the instances.
    index: u32,
    content: Content<'a>,
}

enum Content<'a> {
    Primitive { geometry: u32, corners: &'a [Point] },
    Instance { instance: &'a Instance<'a>, to_object: Transform },
}

impl Leaf<'_> {
    fn is_opaque(&self) -> bool {
        self.opacity.contains(Opacity::OPAQUE)
    }
}

#[derive(Clone, Copy)]
enum NodeType {
    Triangle = 0,
    Box = 5,
    Instance = 6,
    Procedural = 7,
}

impl NodeType {
    /// The id of such a node, so many bytes after the root.
    fn at(self, offset: usize) -> u32 {
        (offset >> 3) as u32 | self as u32
    }
}

impl Builder {
    pub fn new(target: impl Into<Target>) -> Result<Builder, Error> {
        let target = target.into();
        let builder = Builder { target, shape: Shape::default() };
        target.has_feature(Feature::Rays).then_some(builder).ok_or(Error::NoRays(target.name()))
    }

    pub fn bottom_level(&self, geometries: &[Geometry]) -> Result<Structure, Error> {
        let is_boxes = |geometry: &Geometry| matches!(geometry.primitives, Primitives::Boxes(_));
        let has_boxes = geometries.iter().any(is_boxes);
        if has_boxes && !geometries.iter().all(is_boxes) {
            return Err(Error::Mixed);
        }
        let (mut leaves, mut count) = (Vec::new(), 0);
        for (geometry, Geometry { primitives, opaque }) in geometries.iter().enumerate() {
            let all = primitives.corners();
            count += all.len().max(1);
            if count > MAX_LEAVES {
                return Err(Error::TooLarge);
            }
            let opacity = if *opaque { Opacity::OPAQUE } else { Opacity::NOT_OPAQUE };
            for (primitive, corners) in all.into_iter().enumerate().filter(|item| !item.1[0][0].is_nan()) {
                let bounds = Bounds::around(corners).ok_or(Error::NotFinite { geometry, primitive })?;
                let content = Content::Primitive { geometry: geometry as u32, corners };
                leaves.push(Leaf { bounds, opacity, index: primitive as u32, content });
            }
        }
        Ok(self.build(leaves, has_boxes))
    }

    pub fn top_level(&self, instances: &[Instance]) -> Result<Structure, Error> {
        if instances.len() > MAX_LEAVES {
            return Err(Error::TooLarge);
        }
        let mut leaves = Vec::new();
        for (index, instance) in instances.iter().enumerate() {
            let Instance { structure, transform, flags, .. } = instance;
            if instance.address == 0 || structure.bounds.is_empty() {
                continue;
            }
            if instance.custom_index.max(instance.record_offset) > MAX_INDEX {
                return Err(Error::Index(index));
            }
            let placed = structure.bounds.transformed(transform).zip(bounds::inverse(transform));
            let (bounds, to_object) = placed.ok_or(Error::Transform(index))?;
            let opacity = match flags {
                _ if flags.contains(InstanceFlags::FORCE_OPAQUE) => Opacity::OPAQUE,
                _ if flags.contains(InstanceFlags::FORCE_NO_OPAQUE) => Opacity::NOT_OPAQUE,
                _ => structure.opacity,
            };
            let content = Content::Instance { instance, to_object };
            leaves.push(Leaf { bounds, opacity, index: index as u32, content });
        }
        Ok(self.build(leaves, false))
    }

    fn build(&self, leaves: Vec<Leaf>, has_boxes: bool) -> Structure {
        let is_wide = self.target.has_feature(Feature::WideBvh);
        let tree = Tree::new(leaves, if is_wide { 8 } else { 4 }, self.shape);
        let (links, nodes) = match is_wide {
            true => (Vec::new(), eight_wide::encode(&tree)),
            false => four_wide::encode(&tree, self.target.has_feature(Feature::RayPointerFlags)),
        };
        let root = &tree.boxes[0];
        let root_offset = (HEADER_BYTES + 4 * links.len()).next_multiple_of(Structure::ALIGNMENT as usize);
        let mut words = vec![root_offset as u32, root.opacity.bits()];
        words.extend(root.bounds.words());
        words.resize(root_offset / 4 - links.len(), 0);
        words.extend(links.iter().rev().chain(&nodes));
        let bytes = words.into_iter().flat_map(u32::to_le_bytes).collect();
        Structure {
            bytes,
            root_offset: root_offset as u32,
            bounds: root.bounds,
            opacity: root.opacity,
            has_boxes,
        }
    }
}

fn bits(floats: &[f32]) -> impl Iterator<Item = u32> {
    floats.iter().copied().map(f32::to_bits)
}

fn halves(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}
