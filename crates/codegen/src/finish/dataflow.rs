//! Forward analyses that edit the code as they go, run on the wave CFG to a fixed point.
//!
//! A block is visited again whenever the state at its entry grows, and only the edits of its last visit count.
//! An edit may shrink the state that leaves a block, but entry states never shrink, so the visits end, and each
//! block was last visited with a state that covers all its predecessors.

use crate::mir::program::{Instruction, Program};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use wavesmith_ir::{Block, reset};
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
        reset(&mut self.ranges, count, 0..0);
        reset(&mut self.queued, count, false);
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
        for (block, range) in program.blocks.values_mut().zip(&self.ranges) {
            if !range.is_empty() {
                apply(&mut block.insts, &self.edits[range.clone()]);
            }
        }
    }
}

/// Goes backwards, so that each instruction moves once. Only a removal leaves a gap to close.
fn apply(insts: &mut Vec<Instruction>, edits: &[(usize, Change)]) {
    let count = insts.len();
    let last_loc = insts.last().map(|last| last.loc).unwrap_or_default();
    for (index, change) in edits {
        match *change {
            Change::InsertBefore(inst) => insts.push(Instruction::new(inst, last_loc)),
            Change::Replace(inst) => insts[*index].inst = inst,
            Change::Remove => {}
        }
    }
    let (mut unmoved, mut filled) = (count, insts.len());
    for &(index, ref change) in edits.iter().rev().filter(|edit| !matches!(edit.1, Change::Replace(_))) {
        let loc = if index < count { insts[index].loc } else { last_loc };
        let first = index + usize::from(matches!(change, Change::Remove));
        filled -= unmoved - first;
        insts.copy_within(first..unmoved, filled);
        unmoved = index;
        if let Change::InsertBefore(inst) = *change {
            filled -= 1;
            insts[filled] = Instruction::new(inst, loc);
        }
    }
    insts.drain(unmoved..filled);
}
