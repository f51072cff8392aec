//! What is live at the end of each block.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_ir::analysis::Groups;

use crate::analysis::live_spans::{LiveSpans, Predecessors};
use crate::mir::{Block, BlockData, Class, Function, Links, Value};

/// A number of registers of each file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pressure {
    pub vectors: i32,
    pub scalars: i32,
}

impl Pressure {
    pub fn of(func: &Function, value: Value) -> Pressure {
        match func.classes[value] {
            Class::Vgpr => Pressure { vectors: 1, scalars: 0 },
            Class::Sgpr => Pressure { vectors: 0, scalars: 1 },
            Class::Mask => Pressure { vectors: 0, scalars: func.target.wave_size().mask_dwords().into() },
        }
    }

    pub fn max(self, other: Pressure) -> Pressure {
        Pressure { vectors: self.vectors.max(other.vectors), scalars: self.scalars.max(other.scalars) }
    }

    pub fn exceeds(self, limit: Pressure) -> bool {
        self.vectors > limit.vectors || self.scalars > limit.scalars
    }
}

impl Add for Pressure {
    type Output = Pressure;

    fn add(self, other: Pressure) -> Pressure {
        Pressure { vectors: self.vectors + other.vectors, scalars: self.scalars + other.scalars }
    }
}

impl Sub for Pressure {
    type Output = Pressure;

    fn sub(self, other: Pressure) -> Pressure {
        Pressure { vectors: self.vectors - other.vectors, scalars: self.scalars - other.scalars }
    }
}

impl AddAssign for Pressure {
    fn add_assign(&mut self, other: Pressure) {
        *self = *self + other;
    }
}

impl SubAssign for Pressure {
    fn sub_assign(&mut self, other: Pressure) {
        *self = *self - other;
    }
}

/// The lane graph or the wave graph. Its nodes are the blocks that have an edge in it.
struct Graph {
    /// For each block, how many nodes come before it. One more stands at the end.
    nodes: Vec<u32>,
    predecessors: Groups<Block, Block>,
    /// For each node, how much more is live at its end than at the end of the one before.
    steps: Vec<Pressure>,
}

impl Graph {
    fn new(func: &Function, links: fn(&BlockData) -> &Links) -> Graph {
        let (mut nodes, mut edges) =
            (vec![0; func.blocks.len() + 1], Vec::with_capacity(2 * func.blocks.len()));
        for (from, data) in &func.blocks {
            for &to in &links(data).successors {
                (nodes[from.index()], nodes[to.index()]) = (1, 1);
                edges.push((to, from));
            }
        }
        let count = nodes.iter_mut().fold(0, |count, node| count + std::mem::replace(node, count)) as usize;
        for block in edges.iter_mut().flat_map(|(to, from)| [to, from]) {
            *block = Block::from_u32(nodes[block.index()]);
        }
        Graph { nodes, predecessors: Groups::new(count, &edges), steps: vec![Pressure::default(); count + 1] }
    }

    fn node(&self, block: Block) -> Option<u32> {
        Some(self.nodes[block.index()]).filter(|&node| node < self.nodes[block.index() + 1])
    }
}

impl Predecessors for Graph {
    fn node_count(&self) -> u32 {
        self.steps.len() as u32 - 1
    }

    fn predecessors_of(&self, node: u32) -> impl Iterator<Item = u32> {
        self.predecessors[Block::from_u32(node)].iter().map(|before| before.as_u32())
    }
}

#[derive(Default)]
pub(super) struct LiveOut {
    totals: SecondaryMap<Block, Pressure>,
    /// The live values that a block defines or uses, in order of the blocks.
    mentioned: Vec<(Block, Value)>,
    /// Where each block's part of `mentioned` starts and ends.
    parts: SecondaryMap<Block, [u32; 2]>,
    /// The block that defines each value, and the last one seen to mention it.
    homes: SecondaryMap<Value, [u32; 2]>,
    remote_uses: Vec<(Value, Block)>,
    spans: LiveSpans,
}

impl LiveOut {
    pub fn compute(&mut self, func: &Function) {
        self.totals.clear();
        self.mentioned.clear();
        self.parts.clear();
        if func.blocks.len() == 1 {
            return;
        }
        self.find_remote_uses(func);
        self.totals.resize(func.blocks.len());
        self.follow(func, Graph::new(func, |data| &data.lane), |class| class == Class::Vgpr);
        self.follow(func, Graph::new(func, |data| &data.wave), |class| class != Class::Vgpr);
        self.mentioned.sort_unstable();
        let mut end = 0;
        for part in self.mentioned.chunk_by(|a, b| a.0 == b.0) {
            self.parts[part[0].0] = [end, end + part.len() as u32];
            end += part.len() as u32;
        }
    }

    /// All that its successors need, other than its arguments.
    pub fn total(&self, block: Block) -> Pressure {
        self.totals[block]
    }

    /// The part of `total` that `block` defines or uses.
    pub fn mentioned(&self, block: Block) -> impl Iterator<Item = Value> {
        let [start, end] = self.parts[block];
        self.mentioned[start as usize..end as usize].iter().map(|it| it.1)
    }

    fn find_remote_uses(&mut self, func: &Function) {
        self.remote_uses.clear();
        self.homes.clear();
        self.homes.resize(func.classes.len());
        for (block, data) in &func.blocks {
            let number = block.index() as u32;
            let defined = data.insts.iter().flat_map(|inst| func.defined_values(inst));
            for value in data.lane.params.iter().chain(&data.wave.params).copied().chain(defined) {
                self.homes[value] = [number; 2];
            }
            let passed = data.lane.args.iter().chain(&data.wave.args).filter_map(|arg| arg.value());
            data.insts.iter().flat_map(|inst| func.used_values(inst)).chain(passed).for_each(|value| {
                if std::mem::replace(&mut self.homes[value][1], number) != number {
                    self.remote_uses.push((value, block));
                }
            });
        }
        self.remote_uses.sort_unstable();
    }

    /// Adds the values that live along `graph`.
    fn follow(&mut self, func: &Function, mut graph: Graph, lives_on_it: impl Fn(Class) -> bool) {
        self.spans.start(&graph);
        let by_value = self.remote_uses.chunk_by(|a, b| a.0 == b.0);
        for uses in by_value.filter(|uses| lives_on_it(func.classes[uses[0].0])) {
            let (value, users) = (uses[0].0, uses.iter().map(|it| it.1));
            let (home, weight) = (Block::from_u32(self.homes[value][0]), Pressure::of(func, value));
            let used_in = users.clone().filter_map(|block| graph.node(block));
            let spans = self.spans.find(&graph, graph.nodes[home.index()], used_in);
            for span in spans {
                graph.steps[span.start as usize] += weight;
                graph.steps[span.end as usize] -= weight;
            }
            let is_live_out = |node: u32| {
                spans.get(spans.partition_point(|it| it.end <= node)).is_some_and(|it| it.start <= node)
            };
            let outlived = users.chain([home]).filter(|&block| graph.node(block).is_some_and(is_live_out));
            self.mentioned.extend(outlived.map(|block| (block, value)));
        }
        let mut live = Pressure::default();
        for (block, &step) in
            func.blocks.keys().filter(|&block| graph.node(block).is_some()).zip(&graph.steps)
        {
            live += step;
            self.totals[block] += live;
        }
    }
}
