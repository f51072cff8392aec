//! The dominator tree, by the SEMI-NCA algorithm (Georgiadis, Tarjan and Werneck).

use cranelift_entity::EntityRef;

use super::Cfg;
use crate::{Block, Function};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Block,
    /// Position in `preorder`.
    first: u32,
    /// Blocks dominated, itself included; 0 if it is unreachable.
    size: u32,
}

#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
}

impl Dominators {
    pub fn of(cfg: &Cfg) -> Dominators {
        let mut nodes = vec![Node::default(); cfg.block_count()];
        for (index, parent) in immediate_dominators(cfg).into_iter().enumerate() {
            let block = cfg.search_tree[index].0;
            nodes[block.index()] = Node { parent: cfg.search_tree[parent as usize].0, first: 0, size: 1 };
        }
        let below_entry = &cfg.order()[1..];
        for block in below_entry.iter().rev() {
            let Node { parent, size, .. } = nodes[block.index()];
            nodes[parent.index()].size += size;
        }
        let mut preorder = vec![Function::ENTRY; cfg.order().len()];
        let mut next_free = vec![1; cfg.block_count()];
        for &block in below_entry {
            let node = &mut nodes[block.index()];
            node.first = next_free[node.parent.index()];
            next_free[node.parent.index()] += node.size;
            next_free[block.index()] = node.first + 1;
            preorder[node.first as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The immediate dominator of a reachable block. That of the entry is the entry.
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block.index()].parent
    }

    /// A reachable block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.nodes[above.index()], self.nodes[below.index()]);
        below.size > 0 && below.first.wrapping_sub(above.first) < above.size
    }

    /// Each block, followed by all that it dominates. Siblings keep the order of the `Cfg`, so in a reducible
    /// graph only back edges go against this order.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }

    /// Whether every cycle is entered through one block only.
    pub fn is_reducible(&self, cfg: &Cfg) -> bool {
        cfg.order().iter().all(|&to| {
            cfg.predecessors(to).iter().all(|&from| !cfg.is_retreating(from, to) || self.dominates(to, from))
        })
    }
}

/// Indexed by, and giving, positions in the search tree.
fn immediate_dominators(cfg: &Cfg) -> Vec<u32> {
    let tree = &cfg.search_tree;
    let mut number = vec![0u32; cfg.block_count()];
    for (index, (block, _)) in tree.iter().enumerate() {
        number[block.index()] = index as u32;
    }
    let mut parent: Vec<u32> = tree.iter().map(|(_, from)| number[from.index()]).collect();
    // For each finished block: an ancestor, and the least semidominator on the path up to it.
    let mut ancestor = parent.clone();
    let mut least: Vec<u32> = (0..tree.len() as u32).collect();
    let mut semi = least.clone();
    let mut path = Vec::new();
    for index in (1..tree.len()).rev() {
        for from in cfg.predecessors(tree[index].0) {
            let from = number[from.index()] as usize;
            let mut top = from;
            while top > index && ancestor[top] as usize > index {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            semi[index] = semi[index].min(least[from]);
        }
        least[index] = semi[index];
    }
    for index in 1..tree.len() {
        while parent[index] > semi[index] {
            parent[index] = parent[parent[index] as usize];
        }
    }
    parent
}
