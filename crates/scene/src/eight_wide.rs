//! The nodes of RDNA 4. A primitive node holds one primitive, with all bits of its coordinates.

use std::array::from_fn;

use crate::bounds::Bounds;
use crate::tree::{Node, Tree, box_id};
use crate::{BOX_BYTES, Content, Leaf, NodeType, Opacity, Point, bits, halves};

const NODE_WORDS: usize = 32;
/// A child's planes are this many steps of its parent's grid.
const STEPS: f64 = 4096.0;
const NO_CHILD: [u32; 3] = [u32::MAX, 0xfff, 0];
const NO_ORIENTATION: u32 = 0x7f;

pub fn encode(tree: &Tree) -> Vec<u32> {
    let leaf_bytes = tree.leaves.first().map_or(0, |leaf| Child::of_leaf(leaf).nodes as usize * BOX_BYTES);
    let (mut words, mut leaves) = (Vec::new(), Vec::new());
    for (index, node) in tree.boxes.iter().enumerate() {
        let offsets =
            [node.boxes.start * BOX_BYTES, tree.boxes.len() * BOX_BYTES + node.leaves.start * leaf_bytes];
        let own_leaves = &tree.leaves[node.leaves.clone()];
        let children = tree.boxes[node.boxes.clone()].iter().map(Child::of_box);
        let children = Vec::from_iter(children.chain(own_leaves.iter().map(Child::of_leaf)));
        let grid = Grid::over(&node.bounds);
        words.extend(offsets.map(|offset| (offset >> 3) as u32).into_iter().chain([node.parent]));
        words.extend(grid.words(children.len()).chain([NO_ORIENTATION]));
        words.extend(grid.children(&children, 8));
        own_leaves.iter().for_each(|leaf| add_leaf(&mut leaves, leaf, box_id(index)));
    }
    words.extend(leaves);
    words
}

struct Child {
    bounds: Bounds,
    opacity: Opacity,
    mask: u8,
    kind: NodeType,
    /// Its size.
    nodes: u32,
}

impl Child {
    fn new(bounds: Bounds, opacity: Opacity, kind: NodeType) -> Child {
        Child { bounds, opacity, mask: 0xff, kind, nodes: 1 }
    }

    fn of_box(node: &Node) -> Child {
        Child::new(node.bounds, node.opacity, NodeType::Box)
    }

    /// The primitive node itself says if it is procedural.
    fn of_leaf(leaf: &Leaf) -> Child {
        let child = Child::new(leaf.bounds, leaf.opacity, NodeType::Triangle);
        match leaf.content {
            Content::Primitive { .. } => child,
            Content::Instance { instance, .. } => {
                Child { mask: instance.mask, kind: NodeType::Instance, nodes: 2, ..child }
            }
        }
    }
}

/// A box whose sides are powers of two, on which the children's planes are quantised.
struct Grid {
    origin: Point,
    /// Biased as in a float.
    exponents: [u32; 3],
}

impl Grid {
    fn over(bounds: &Bounds) -> Grid {
        // From 13 on, a step is no denormal.
        let fits =
            |axis| (13..255).find(|&exponent| bounds.is_empty() || side(exponent) >= bounds.extent(axis));
        let origin = if bounds.is_empty() { [0.0; 3] } else { bounds.min };
        Grid { origin, exponents: from_fn(|axis| fits(axis).unwrap_or(255)) }
    }

    /// A box has at least one child, which may be one that nothing hits.
    fn words(&self, children: usize) -> impl Iterator<Item = u32> {
        let [x, y, z] = self.exponents;
        bits(&self.origin).chain([x | y << 8 | z << 16 | (children.saturating_sub(1) as u32) << 28])
    }

    fn children(&self, children: &[Child], slots: usize) -> impl Iterator<Item = u32> {
        (0..slots).flat_map(move |slot| children.get(slot).map_or(NO_CHILD, |child| self.child(child)))
    }

    fn child(&self, child: &Child) -> [u32; 3] {
        let steps = |point: Point, axis: usize| {
            (f64::from(point[axis]) - f64::from(self.origin[axis])) / side(self.exponents[axis]) * STEPS
        };
        let field = |step: f64| step.clamp(0.0, STEPS - 1.0) as u32;
        // The upper plane is one step beyond its field, so a flat box keeps a thickness.
        let min: [u32; 3] = from_fn(|axis| field(steps(child.bounds.min, axis).floor()));
        let max: [u32; 3] = from_fn(|axis| field(steps(child.bounds.max, axis).floor()));
        [
            min[0] | min[1] << 12 | child.opacity.bits() << 24,
            min[2] | max[0] << 12 | u32::from(child.mask) << 24,
            max[1] | max[2] << 12 | (child.kind as u32) << 24 | child.nodes << 28,
        ]
    }
}

fn side(exponent: u32) -> f64 {
    2f64.powi(exponent as i32 - 127)
}

fn add_leaf(words: &mut Vec<u32>, leaf: &Leaf, parent: u32) {
    match leaf.content {
        Content::Primitive { geometry, corners } => words.extend(primitive(leaf, geometry, corners)),
        Content::Instance { instance, to_object } => {
            let structure = instance.structure;
            let grid = Grid::over(&structure.bounds);
            words.extend(bits(to_object.as_flattened()));
            words.extend(halves(instance.node_base() | instance.pointer_flags()));
            words.extend([parent, instance.record_offset | u32::from(instance.mask) << 24]);
            words.extend(grid.words(1));
            words.extend(grid.children(&[Child::new(structure.bounds, Opacity::empty(), NodeType::Box)], 4));
            // The second node is not the hardware's.
            words.extend(bits(instance.transform.as_flattened()));
            words.extend([instance.custom_index, leaf.index, structure.root_offset]);
            words.resize(words.len().next_multiple_of(NODE_WORDS), 0);
        }
    }
}

/// Vertices follow the header, the two indices lie on either side of a stated bit, and the last bits describe the pair.
fn primitive(leaf: &Leaf, geometry: u32, corners: &[Point]) -> [u32; NODE_WORDS] {
    const VERTICES: u32 = 52;
    const INDEX_BITS: u32 = 28;
    const MIDPOINT: u32 = 384;
    const PAIR: u32 = 1024 - 29;
    let is_triangle = corners.len() == 3;
    let mut node = [0; NODE_WORDS];
    let mut put = |bit: u32, value: u32| {
        let parts = halves(u64::from(value) << (bit % 32));
        node[bit as usize / 32..].iter_mut().zip(parts).for_each(|(word, part)| *word |= part);
    };
    for axis in 0..3 {
        put(5 * axis, if is_triangle { 31 } else { 0 });
    }
    for (bit, width) in [(20, INDEX_BITS / 2), (24, INDEX_BITS / 2), (32, INDEX_BITS), (37, INDEX_BITS)] {
        put(bit, width);
    }
    put(42, MIDPOINT);
    bits(corners.as_flattened()).zip(0..).for_each(|(word, index)| put(VERTICES + 32 * index, word));
    put(MIDPOINT - INDEX_BITS, geometry);
    put(MIDPOINT, leaf.index);
    // The range ends here. Two vertex indices of 15 mark a procedural primitive.
    put(PAIR, 1);
    put(PAIR + 16, leaf.is_opaque().into());
    put(PAIR + 17, if is_triangle { 0x210 } else { 0x0ff });
    node
}
