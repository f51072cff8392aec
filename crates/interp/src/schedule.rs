//! The order in which a wave takes blocks.
//!
//! A wave always runs the earliest step at which lanes wait. Steps are in topological order, the blocks of a
//! loop stand together, and lanes that take a back edge wait at a step after them all. So a block runs once per
//! trip of its innermost loop, with every lane that reaches it on that trip. In a cycle with several entries
//! the IR promises no convergence, and lanes that go back simply run first; all meet again after it.

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_ir::analysis::{Cfg, Dominators, Loop, Loops};
use wavesmith_ir::{Block, Function};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Run(Block),
    /// Starts the next trip of the loop with this header.
    Repeat(Block),
}

#[derive(Debug)]
pub(crate) struct Schedule {
    pub steps: Vec<Step>,
    run_at: SecondaryMap<Block, usize>,
    repeat_at: SecondaryMap<Block, usize>,
}

impl Schedule {
    pub fn of(func: &Function) -> Schedule {
        let cfg = Cfg::of(func);
        let dominators = Dominators::of(&cfg);
        let loops = Loops::of(func, &cfg, &dominators);
        let list_of = |id: Option<Loop>| id.map_or(0, |id| id.index() + 1);
        // A header stands for its whole loop in the list of the loop around it.
        let mut members = vec![Vec::new(); loops.loops.len() + 1];
        for block in with_cycles_together(&cfg, &dominators) {
            let around = loops.headed_by(block).map_or(loops.innermost(block), |id| loops[id].parent);
            members[list_of(around)].push(Step::Run(block));
        }
        let mut schedule =
            Schedule { steps: Vec::new(), run_at: SecondaryMap::new(), repeat_at: SecondaryMap::new() };
        let mut stack: Vec<Step> = members[0].iter().rev().copied().collect();
        while let Some(step) = stack.pop() {
            match step {
                Step::Repeat(header) => schedule.repeat_at[header] = schedule.steps.len(),
                Step::Run(block) => {
                    schedule.run_at[block] = schedule.steps.len();
                    if let Some(id) = loops.headed_by(block) {
                        stack.push(Step::Repeat(block));
                        stack.extend(members[list_of(Some(id))].iter().rev());
                    }
                }
            }
            schedule.steps.push(step);
        }
        schedule
    }

    pub fn step_of(&self, block: Block) -> usize {
        self.run_at[block]
    }

    /// Where lanes wait after they go from the step `from` to `to`.
    pub fn destination(&self, from: usize, to: Block) -> usize {
        let is_back_edge = (self.run_at[to]..self.repeat_at[to]).contains(&from);
        if is_back_edge { self.repeat_at[to] } else { self.run_at[to] }
    }
}

/// Reverse postorder, except that a cycle with several entries is finished before what follows it. Without the
/// back edges of loops, such cycles are the strongly connected components, which Kosaraju's method finds.
fn with_cycles_together(cfg: &Cfg, dominators: &Dominators) -> Vec<Block> {
    let mut component = SecondaryMap::<Block, Option<usize>>::new();
    for &root in cfg.order() {
        let mut work = vec![root];
        while let Some(block) = work.pop() {
            if component[block].is_none() {
                component[block] = Some(cfg.position(root));
                work.extend(
                    cfg.predecessors(block).iter().filter(|&&from| !dominators.dominates(block, from)),
                );
            }
        }
    }
    let mut order = cfg.order().to_vec();
    order.sort_by_key(|&block| component[block]);
    order
}
