//! Groups leaves into boxes, by splitting at the median of the longest axis.

use std::ops::Range;

use crate::bounds::Bounds;
use crate::{BOX_BYTES, Leaf, NO_NODE, NodeType, Opacity, Shape};

/// The root is box 0. The children of a box follow one another, which eight-wide nodes need.
pub struct Tree<'a> {
    pub boxes: Vec<Node>,
    pub leaves: Vec<Leaf<'a>>,
}

pub struct Node {
    pub bounds: Bounds,
    pub opacity: Opacity,
    /// The id of the box above.
    pub parent: u32,
    pub boxes: Range<usize>,
    pub leaves: Range<usize>,
}

pub fn box_id(index: usize) -> u32 {
    NodeType::Box.at(index * BOX_BYTES)
}

impl<'a> Tree<'a> {
    pub fn new(leaves: Vec<Leaf<'a>>, width: usize, shape: Shape) -> Tree<'a> {
        let mut tree = Tree { boxes: Vec::new(), leaves: Vec::new() };
        let mut waiting = std::collections::VecDeque::from([(leaves, NO_NODE)]);
        while let Some((below, parent)) = waiting.pop_front() {
            let bounds = below.iter().map(|leaf| leaf.bounds).fold(Bounds::EMPTY, Bounds::union);
            let opacity = below.iter().fold(Opacity::all(), |common, leaf| common & leaf.opacity);
            let mut groups = vec![below];
            while let count = groups.len()
                && count < width
                && let Some(largest) =
                    groups.iter_mut().filter(|group| group.len() > 1).max_by_key(|group| group.len())
            {
                let halves = shape == Shape::Balanced || shape == Shape::Mixed && count < width / 2;
                let rest = split(largest, halves);
                groups.push(rest);
            }
            let (index, first_leaf) = (tree.boxes.len(), tree.leaves.len());
            let next_box = |waiting: usize| index + 1 + waiting;
            let first_box = next_box(waiting.len());
            for group in groups {
                match group.len() {
                    0 | 1 => tree.leaves.extend(group),
                    _ => waiting.push_back((group, box_id(index))),
                }
            }
            let (boxes, leaves) = (first_box..next_box(waiting.len()), first_leaf..tree.leaves.len());
            tree.boxes.push(Node { bounds, opacity, parent, boxes, leaves });
        }
        tree
    }
}

/// Takes off half of `group`, or one leaf.
fn split<'a>(group: &mut Vec<Leaf<'a>>, halves: bool) -> Vec<Leaf<'a>> {
    let centers = group.iter().map(|leaf| leaf.bounds.center()).map(|min| Bounds { min, max: min });
    let spread = centers.fold(Bounds::EMPTY, Bounds::union);
    let axis = (0..3).max_by(|&a, &b| spread.extent(a).total_cmp(&spread.extent(b))).unwrap_or(0);
    let at = if halves { group.len() / 2 } else { group.len() - 1 };
    group.select_nth_unstable_by(at, |a, b| a.bounds.center()[axis].total_cmp(&b.bounds.center()[axis]));
    group.split_off(at)
}
