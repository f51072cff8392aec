//! The nodes of RDNA 2 and 3.

use crate::bounds::Bounds;
use crate::tree::{Tree, box_id};
use crate::{BOX_BYTES, Content, InstanceFlags, Leaf, NO_NODE, NodeType, Opacity, bits, halves};

/// Each such step of the nodes has a link to the parent.
const LINK_STEP: usize = 64;
/// The barycentrics are the weights of the second and the third corner.
const BARYCENTRIC_ORDER: u32 = 0b10_01;

/// The links, and the dwords of the nodes. With `culls` they hold what the hardware culls by.
pub fn encode(tree: &Tree, culls: bool) -> (Vec<u32>, Vec<u32>) {
    let mut words = vec![0; tree.boxes.len() * BOX_BYTES / 4];
    let mut leaf_ids = Vec::new();
    for leaf in &tree.leaves {
        let offset = 4 * words.len();
        leaf_ids.push(add_leaf(&mut words, leaf, culls).at(offset));
    }
    let mut links = vec![NO_NODE; 4 * words.len() / LINK_STEP];
    for (index, (node, place)) in tree.boxes.iter().zip(words.chunks_mut(BOX_BYTES / 4)).enumerate() {
        let boxes = node.boxes.clone().map(|at| (box_id(at), tree.boxes[at].bounds, tree.boxes[at].opacity));
        let leaves =
            node.leaves.clone().map(|at| (leaf_ids[at], tree.leaves[at].bounds, tree.leaves[at].opacity));
        let mut children = Vec::from_iter(boxes.chain(leaves));
        children.iter().for_each(|child| links[child.0 as usize >> 3] = box_id(index));
        children.resize(4, (NO_NODE, Bounds::EMPTY, Opacity::empty()));
        let flags = children.iter().rev().fold(0, |flags, child| flags << 8 | child.2.bits());
        let ids = children.iter().map(|child| child.0);
        let all = ids.chain(children.iter().flat_map(|child| child.1.words())).chain(culls.then_some(flags));
        place.iter_mut().zip(all).for_each(|(place, word)| *place = word);
    }
    (links, words)
}

fn add_leaf(words: &mut Vec<u32>, leaf: &Leaf, culls: bool) -> NodeType {
    let opaque = u32::from(leaf.is_opaque());
    match leaf.content {
        Content::Primitive { geometry, corners: corners @ [_, _, _] } => {
            let id = BARYCENTRIC_ORDER | (opaque & u32::from(culls)) << 7;
            words.extend(bits(corners.as_flattened()).chain([
                0,
                0,
                0,
                leaf.index,
                geometry | opaque << 31,
                0,
                id,
            ]));
            NodeType::Triangle
        }
        Content::Primitive { geometry, .. } => {
            words.extend([leaf.index, geometry | opaque << 31].into_iter().chain([0; 14]));
            NodeType::Procedural
        }
        Content::Instance { instance, to_object } => {
            let has = |flag| u32::from(instance.flags.contains(flag));
            let flags = has(InstanceFlags::FORCE_OPAQUE) << 31
                | (1 - has(InstanceFlags::FORCE_NO_OPAQUE)) << 30
                | has(InstanceFlags::CULL_DISABLE) << 29
                | has(InstanceFlags::FLIP_FACING) << 28;
            words.extend(halves(instance.node_base() | if culls { instance.pointer_flags() } else { 0 }));
            words.extend([
                instance.custom_index | u32::from(instance.mask) << 24,
                instance.record_offset | flags,
            ]);
            words.extend(bits(to_object.as_flattened()));
            words.extend([leaf.index, instance.structure.root_offset, 0, 0]);
            words.extend(bits(instance.transform.as_flattened()));
            NodeType::Instance
        }
    }
}
