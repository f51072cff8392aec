//! The loops of a bank's graph. Each is a run of nodes in layout order, from its header to its last back edge.

use crate::analysis::graph::{Graph, Node};

#[derive(Clone, Copy)]
pub(super) struct Loop {
    pub header: Node,
    pub last: Node,
    /// The only node from which it is entered, if there is just one.
    pub preheader: Option<Node>,
    pub depth: u32,
}

pub(super) struct Loops {
    innermost: Vec<Option<Loop>>,
}

impl Loops {
    pub fn new(graph: &Graph) -> Loops {
        // Going backwards, a loop can be stretched over any that starts inside it and ends later.
        let mut lasts: Vec<Option<Node>> = vec![None; graph.len()];
        let mut later: Vec<(Node, Node)> = Vec::new();
        for header in (0..graph.len()).rev().map(Node::new) {
            let Some(&(mut last)) = graph.predecessors(header).last().filter(|&&it| it >= header) else {
                continue;
            };
            while let Some((_, inner_last)) = later.pop_if(|(inner, _)| *inner <= last) {
                last = last.max(inner_last);
            }
            later.push((header, last));
            lasts[header.index()] = Some(last);
        }

        let mut open: Vec<Loop> = Vec::new();
        let innermost = graph.nodes().map(|node| {
            while open.pop_if(|it| it.last < node).is_some() {}
            if let Some(last) = lasts[node.index()] {
                let entries = graph.predecessors(node);
                let preheader = (entries[0] < node && entries[1] >= node).then_some(entries[0]);
                open.push(Loop { header: node, last, preheader, depth: open.len() as u32 + 1 });
            }
            open.last().copied()
        });
        Loops { innermost: innermost.collect() }
    }

    pub fn innermost(&self, node: Node) -> Option<Loop> {
        self.innermost[node.index()]
    }

    pub fn depth(&self, node: Node) -> u32 {
        self.innermost(node).map_or(0, |it| it.depth)
    }
}
