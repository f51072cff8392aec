//! The lane graph or the wave graph, and the numbering of points in it.
//!
//! Instructions are numbered in layout order, with one extra number for each boundary between blocks. Number `i`
//! has two points: it reads at `2 * i` and writes at `2 * i + 1`. A boundary reads the arguments of the block
//! before it, and writes the parameters of the block after it.

use cranelift_entity::EntityRef;
/// A block that is in the graph. Nodes are numbered densely, in layout order.
pub(crate) use regalloc2::Block as Node;
use smallvec::SmallVec;
use wavesmith_ir::reset;

use super::live_spans::Predecessors;
use super::ranges::Range;
use crate::mir::{Block, BlockData, Function, Links};

#[derive(Default)]
pub(crate) struct Graph {
    blocks: Vec<Block>,
    nodes: Vec<Node>,
    /// The number of the boundary before each node, and of the last one.
    boundaries: Vec<u32>,
    successors: Vec<SmallVec<[Node; 2]>>,
    /// In layout order.
    predecessors: Vec<SmallVec<[Node; 2]>>,
}

impl Graph {
    pub fn build(&mut self, func: &Function, links: impl Fn(&BlockData) -> &Links) {
        self.blocks.clear();
        reset(&mut self.nodes, func.blocks.len(), Node::invalid());
        // Any valid node marks a block as reached until its turn comes.
        self.nodes[Function::ENTRY.index()] = Node::new(0);
        for (block, data) in &func.blocks {
            if self.nodes[block.index()].is_invalid() {
                continue;
            }
            self.nodes[block.index()] = Node::new(self.blocks.len());
            self.blocks.push(block);
            for next in links(data).successors.iter().filter(|&&next| next > block) {
                self.nodes[next.index()] = Node::new(0);
            }
        }
        self.number_points(func);

        self.successors.clear();
        self.predecessors.clear();
        self.predecessors.resize_with(self.blocks.len(), SmallVec::new);
        for (index, &block) in self.blocks.iter().enumerate() {
            let mut successors = SmallVec::new();
            for next in &links(&func[block]).successors {
                let next = self.nodes[next.index()];
                successors.push(next);
                self.predecessors[next.index()].push(Node::new(index));
            }
            self.successors.push(successors);
        }
    }

    /// All that is needed again when only the instructions have changed.
    pub fn number_points(&mut self, func: &Function) {
        self.boundaries.clear();
        self.boundaries.push(0);
        self.boundaries.extend(self.blocks.iter().scan(0, |number, &block| {
            *number += func[block].insts.len() as u32 + 1;
            Some(*number)
        }));
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        (0..self.len()).map(Node::new)
    }

    pub fn node(&self, block: Block) -> Option<Node> {
        Some(self.nodes[block.index()]).filter(|node| node.is_valid())
    }

    pub fn block(&self, node: Node) -> Block {
        self.blocks[node.index()]
    }

    pub fn successors(&self, node: Node) -> &[Node] {
        &self.successors[node.index()]
    }

    pub fn predecessors(&self, node: Node) -> &[Node] {
        &self.predecessors[node.index()]
    }

    /// From the point at which its parameters are written to that at which its arguments are read.
    pub fn span(&self, node: Node) -> Range {
        Range { start: 2 * self.boundaries[node.index()] + 1, end: 2 * self.boundaries[node.index() + 1] + 1 }
    }

    /// One more than the last point.
    pub fn points(&self) -> u32 {
        2 * self.boundaries[self.len()] + 2
    }
}

impl Predecessors for Graph {
    fn node_count(&self) -> u32 {
        self.len() as u32
    }

    fn predecessors_of(&self, node: u32) -> impl Iterator<Item = u32> {
        self.predecessors[node as usize].iter().map(|before| before.raw_u32())
    }
}
