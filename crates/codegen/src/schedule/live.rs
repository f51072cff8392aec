//! What is live at the end of each block. A walk goes back from each use outside a value's own block.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_ir::analysis::Groups;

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

/// The number of the last walk that found its value live at the start and at the end of a block.
#[derive(Clone, Copy, Default)]
struct Marks {
    at_start: u32,
    at_end: u32,
}

#[derive(Default)]
pub(super) struct LiveOut {
    totals: SecondaryMap<Block, Pressure>,
    /// The live values that a block defines or uses, in order of the blocks.
    mentioned: Vec<(Block, Value)>,
    /// The block that defines each value, and the last one seen to mention it.
    homes: SecondaryMap<Value, [u32; 2]>,
    remote_uses: Vec<(Value, Block)>,
    marks: SecondaryMap<Block, Marks>,
    pending: Vec<Block>,
}

impl LiveOut {
    pub fn compute(&mut self, func: &Function) {
        self.totals.clear();
        self.mentioned.clear();
        if func.blocks.len() == 1 {
            return;
        }
        self.find_remote_uses(func);
        let (lane, wave) = (predecessors(func, |data| &data.lane), predecessors(func, |data| &data.wave));
        self.marks.clear();
        self.marks.resize(func.blocks.len());
        self.totals.resize(func.blocks.len());
        let remote_uses = std::mem::take(&mut self.remote_uses);
        for (uses, number) in remote_uses.chunk_by(|a, b| a.0 == b.0).zip(1..) {
            let predecessors = if func.classes[uses[0].0] == Class::Vgpr { &lane } else { &wave };
            self.walk(func, predecessors, uses, number);
        }
        self.remote_uses = remote_uses;
        self.mentioned.sort_unstable();
    }

    /// All that its successors need, other than its arguments.
    pub fn total(&self, block: Block) -> Pressure {
        self.totals[block]
    }

    /// The part of `total` that `block` defines or uses.
    pub fn mentioned(&self, block: Block) -> impl Iterator<Item = Value> {
        let from = &self.mentioned[self.mentioned.partition_point(|it| it.0 < block)..];
        from.iter().take_while(move |it| it.0 == block).map(|it| it.1)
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

    fn walk(
        &mut self,
        func: &Function,
        predecessors: &Groups<Block, Block>,
        uses: &[(Value, Block)],
        number: u32,
    ) {
        let value = uses[0].0;
        let (home, weight) = (Block::new(self.homes[value][0] as usize), Pressure::of(func, value));
        self.pending.extend(uses.iter().map(|it| it.1));
        self.pending.iter().chain([&home]).for_each(|&block| self.marks[block].at_start = number);
        while let Some(block) = self.pending.pop() {
            for &before in &predecessors[block] {
                let seen =
                    std::mem::replace(&mut self.marks[before], Marks { at_start: number, at_end: number });
                if seen.at_end != number {
                    self.totals[before] += weight;
                }
                if seen.at_start != number && before > home {
                    self.pending.push(before);
                }
            }
        }
        let blocks = uses.iter().map(|it| it.1).chain([home]);
        self.mentioned
            .extend(blocks.filter(|&block| self.marks[block].at_end == number).map(|block| (block, value)));
    }
}

fn predecessors(func: &Function, links: fn(&BlockData) -> &Links) -> Groups<Block, Block> {
    let edges = func
        .blocks
        .iter()
        .flat_map(|(block, data)| links(data).successors.iter().map(move |&to| (to, block)));
    Groups::new(func.blocks.len(), &edges.collect::<Vec<_>>())
}
