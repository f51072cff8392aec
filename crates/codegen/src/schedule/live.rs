//! What is live at the end of each block.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::analysis::graph::{Graph, Node};
use crate::analysis::live_spans::LiveSpans;
use crate::mir::{Block, Class, Function, Value};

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
    graph: Graph,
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
        self.graph.build(func, |data| &data.lane);
        self.follow(func, |class| class == Class::Vgpr);
        self.graph.build(func, |data| &data.wave);
        self.follow(func, |class| class != Class::Vgpr);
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
    fn follow(&mut self, func: &Function, lives_on_it: impl Fn(Class) -> bool) {
        let (graph, mut steps) = (&self.graph, vec![Pressure::default(); self.graph.len() + 1]);
        let node = |block| graph.node(block).map(Node::raw_u32);
        self.spans.start(graph);
        let by_value = self.remote_uses.chunk_by(|a, b| a.0 == b.0);
        for uses in by_value.filter(|uses| lives_on_it(func.classes[uses[0].0])) {
            let (value, users) = (uses[0].0, uses.iter().map(|it| it.1));
            let (home, weight) = (Block::from_u32(self.homes[value][0]), Pressure::of(func, value));
            let Some(first) = node(home) else { continue };
            let spans = self.spans.find(graph, first, users.clone().filter_map(node));
            for span in spans {
                steps[span.start as usize] += weight;
                steps[span.end as usize] -= weight;
            }
            let is_live_out = |node: u32| {
                spans.get(spans.partition_point(|it| it.end <= node)).is_some_and(|it| it.start <= node)
            };
            let outlived = users.chain([home]).filter(|&block| node(block).is_some_and(is_live_out));
            self.mentioned.extend(outlived.map(|block| (block, value)));
        }
        let mut live = Pressure::default();
        for (node, step) in graph.nodes().zip(steps) {
            live += step;
            self.totals[graph.block(node)] += live;
        }
    }
}
