//! The reachable blocks, their order and their predecessors.

use cranelift_entity::EntityRef;

use super::Groups;
use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    position: Vec<u32>,
    predecessors: Groups<Block, Block>,
    /// Each block with the one that the search reached it from, in preorder.
    pub(super) search_tree: Vec<(Block, Block)>,
}

impl Cfg {
    pub fn of(func: &Function) -> Cfg {
        Cfg::new(func.blocks.len(), |block| func[block].terminator.successors())
    }

    /// Any graph of `blocks` blocks that is entered at block 0. Where the order is free, a block's first
    /// successor comes first.
    pub fn new<I: DoubleEndedIterator<Item = Block>>(blocks: usize, successors: impl Fn(Block) -> I) -> Cfg {
        let entry = Function::ENTRY;
        let mut position = vec![UNREACHED; blocks];
        let mut order = Vec::with_capacity(blocks);
        let mut search_tree = Vec::with_capacity(blocks);
        let mut stack = Vec::with_capacity(blocks);
        stack.push((entry, successors(entry)));
        search_tree.push((entry, entry));
        position[entry.index()] = 0;
        while let Some((block, rest)) = stack.last_mut() {
            let block = *block;
            match rest.next_back() {
                Some(next) if position[next.index()] == UNREACHED => {
                    position[next.index()] = 0;
                    search_tree.push((next, block));
                    stack.push((next, successors(next)));
                }
                Some(_) => {}
                None => {
                    order.push(block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut edges = Vec::with_capacity(order.len() * 2);
        for (index, &block) in order.iter().enumerate() {
            position[block.index()] = index as u32;
            edges.extend(successors(block).map(|next| (next, block)));
        }
        Cfg { order, position, predecessors: Groups::new(blocks, &edges), search_tree }
    }

    /// Counts unreachable blocks too.
    pub fn block_count(&self) -> usize {
        self.position.len()
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// Of a reachable block, in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.position[block.index()] as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.position.get(block.index()).is_some_and(|&position| position != UNREACHED)
    }

    /// One for each edge from a reachable block, in `order`.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// Whether the edge goes against `order`. Every cycle has such an edge.
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }
}
