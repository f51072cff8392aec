//! Forward analyses that edit the code as they go, run on the wave CFG to a fixed point.
//!
//! A block is visited again whenever the state at its entry grows, and only the edits of its last visit count.
//! An edit may shrink the state that leaves a block, but entry states never shrink, so the visits end, and each
//! block was last visited with a state that covers all its predecessors.

use crate::program::{Instruction, Program};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use wavesmith_ir::Block;
use wavesmith_isa::Inst;

/// What is known at one point. The default holds at the function's entry.
pub trait State: Clone + Default {
    /// Takes on the worse of the two in every respect, and tells whether that changed anything.
    fn join(&mut self, other: &Self) -> bool;
}

/// A change at one index of a block. The index after the last instruction is that of the exit.
pub enum Change {
    InsertBefore(Inst),
    Replace(Inst),
    Remove,
}

/// Edits in ascending order of index, with insertions ahead of a replacement or removal at the same index.
pub type Edits = Vec<(usize, Change)>;

#[derive(Default)]
pub struct Editor {
    edits: Edits,
    /// Each block's part of `edits`.
    ranges: Vec<Range<usize>>,
    /// Blocks to visit, by sweep and then in layout order.
    queue: BinaryHeap<Reverse<(u32, Block)>>,
    queued: Vec<bool>,
    spare: Vec<Instruction>,
}

impl Editor {
    /// `visit` takes a state through one block and appends the block's edits.
    pub fn run<S: State>(
        &mut self,
        program: &mut Program,
        mut visit: impl FnMut(&Program, Block, &mut S, &mut Edits),
    ) {
        let count = program.blocks.len();
        let mut entries: Vec<Option<S>> = vec![None; count];
        self.edits.clear();
        self.ranges.clear();
        self.ranges.resize(count, 0..0);
        self.queued.clear();
        self.queued.resize(count, false);
        self.queue.extend(program.blocks.keys().next().map(|entry| Reverse((0, entry))));

        while let Some(Reverse((sweep, block))) = self.queue.pop() {
            self.queued[block.index()] = false;
            let mut state = entries[block.index()].get_or_insert_default().clone();
            let start = self.edits.len();
            visit(program, block, &mut state, &mut self.edits);
            self.ranges[block.index()] = start..self.edits.len();
            for successor in program.blocks[block].exit.successors() {
                let grew = match &mut entries[successor.index()] {
                    Some(entry) => entry.join(&state),
                    unvisited => {
                        *unvisited = Some(state.clone());
                        true
                    }
                };
                if grew && !std::mem::replace(&mut self.queued[successor.index()], true) {
                    self.queue.push(Reverse((sweep + u32::from(successor <= block), successor)));
                }
            }
        }
        self.apply(program);
    }

    fn apply(&mut self, program: &mut Program) {
        for (block, range) in
            program.blocks.values_mut().zip(&self.ranges).filter(|(_, range)| !range.is_empty())
        {
            let mut copied = 0;
            self.spare.clear();
            self.spare.reserve(block.insts.len() + range.len());
            for &(index, ref change) in &self.edits[range.clone()] {
                self.spare.extend_from_slice(&block.insts[copied..index]);
                copied = index + usize::from(!matches!(change, Change::InsertBefore(_)));
                if let &(Change::InsertBefore(inst) | Change::Replace(inst)) = change {
                    let loc = block
                        .insts
                        .get(index)
                        .or(block.insts.last())
                        .map(|cause| cause.loc)
                        .unwrap_or_default();
                    self.spare.push(Instruction { inst, loc });
                }
            }
            self.spare.extend_from_slice(&block.insts[copied..]);
            std::mem::swap(&mut block.insts, &mut self.spare);
        }
    }
}
