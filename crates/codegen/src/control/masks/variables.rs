//! Makes SSA, on the wave graph, of masks that are written more than once.
//!
//! Blocks are filled in layout order, and values are looked up on demand (after Braun et al., "Simple and Efficient
//! Construction of SSA Form"). Since the blocks that may write a variable are known beforehand, a lookup goes
//! straight to a block's dominator when no write lies between the two.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::analysis::{Cfg, Dominators};

use crate::mir::{Arg, Block, Class, Function, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Variable(u32);
entity_impl!(Variable);

pub(super) struct Variables {
    /// The wave graph, once a variable is read.
    graph: Option<(Cfg, Dominators)>,
    writers: PrimaryMap<Variable, SmallVec<[Block; 4]>>,
    /// The latest value of a variable in a block; `None` is undefined.
    values: FxHashMap<(Variable, Block), Option<Value>>,
    /// Back-edge arguments that are still to be looked up: the latch, the argument's position, the variable.
    open: Vec<(Block, usize, Variable)>,
}

impl Variables {
    pub fn new() -> Variables {
        Variables { graph: None, writers: PrimaryMap::new(), values: FxHashMap::default(), open: Vec::new() }
    }

    pub fn declare(&mut self) -> Variable {
        self.writers.push(SmallVec::new())
    }

    pub fn may_write(&mut self, variable: Variable, block: Block) {
        self.writers[variable].push(block);
    }

    /// Ends the calls of `may_write`.
    pub fn seal(&mut self) {
        self.writers.values_mut().for_each(|blocks| blocks.sort_unstable());
    }

    pub fn write(&mut self, variable: Variable, block: Block, value: Option<Value>) {
        self.values.insert((variable, block), value);
    }

    /// The value so far in `block`. All earlier blocks must be complete.
    pub fn read(&mut self, func: &mut Function, variable: Variable, block: Block) -> Option<Value> {
        let (cfg, dominators) = self.graph.get_or_insert_with(|| {
            let cfg = Cfg::new(func.blocks.len(), |block| func[block].wave.successors.iter().copied());
            let dominators = Dominators::of(&cfg);
            (cfg, dominators)
        });
        let writers = &self.writers[variable];
        let is_written = |after: Block, before: usize| {
            writers
                .get(writers.partition_point(|&writer| writer <= after))
                .is_some_and(|writer| writer.index() < before)
        };
        let mut stack: SmallVec<[Block; 16]> = [block].into_iter().collect();
        while let Some(&at) = stack.last() {
            if self.values.contains_key(&(variable, at)) {
                stack.pop();
                continue;
            }
            let (above, predecessors) = (dominators.parent(at), cfg.predecessors(at));
            let latch = predecessors.iter().copied().find(|&from| from >= at);
            let joins = predecessors.len() > 1
                && is_written(above, latch.map_or(at.index(), |latch| latch.index() + 1));
            let sources: SmallVec<[Block; 4]> = match joins {
                true => predecessors.iter().copied().filter(|&from| from < at).collect(),
                false => Some(above).filter(|_| at != Function::ENTRY).into_iter().collect(),
            };
            let depth = stack.len();
            stack
                .extend(sources.iter().copied().filter(|&from| !self.values.contains_key(&(variable, from))));
            if stack.len() > depth {
                continue;
            }
            let value_from = |from: Block| self.values[&(variable, from)];
            let mut value = sources.first().and_then(|&first| value_from(first));
            if joins && (latch.is_some() || sources.iter().any(|&from| value_from(from) != value)) {
                let param = func.new_value(Class::Mask);
                func[at].wave.params.push(param);
                sources.iter().for_each(|&from| {
                    func[from].wave.args.push(value_from(from).map_or(Arg::Undef, Arg::Value))
                });
                if let Some(latch) = latch {
                    self.open.push((latch, func[latch].wave.args.len(), variable));
                    func[latch].wave.args.push(Arg::Undef);
                }
                value = Some(param);
            }
            self.values.insert((variable, at), value);
        }
        self.values[&(variable, block)]
    }

    /// Fills in the back edges, once all blocks are complete.
    pub fn close_loops(mut self, func: &mut Function) {
        while let Some((latch, index, variable)) = self.open.pop() {
            func[latch].wave.args[index] = self.read(func, variable, latch).map_or(Arg::Undef, Arg::Value);
        }
    }
}
