//! Finds the values that are used outside the loop that defines them.
//!
//! Lanes may leave a loop on different trips, so such a value can be uniform inside and divergent outside. Its
//! outside uses get a `LoopOut` copy, made in the defining block, which can have a divergence of its own.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavesmith_ir::analysis::{Groups, Loop, Loops};
use wavesmith_ir::{Block, Flags, Function, Inst, Op, SourceLoc, Terminator, Value, ValueList};

use super::order::Order;

#[derive(Clone, Copy)]
pub(super) struct Escape {
    /// The `LoopOut`.
    pub inst: Inst,
    pub block: Block,
}

impl Escape {
    /// Whether lanes can part ways in any loop that the value leaves, out to `outermost`.
    pub fn is_temporal(self, outermost: Loop, loops: &Loops, divergent_loops: &[bool]) -> bool {
        let around = std::iter::successors(loops.innermost(self.block), |&id| loops[id].parent);
        around.take_while(|&id| id >= outermost).any(|id| divergent_loops[id.index()])
    }
}

/// By the outermost loop that the value leaves.
pub(super) type Escapes = Groups<Loop, Escape>;

struct Marker<'a> {
    loops: &'a Loops,
    /// For the values that are defined in a loop.
    homes: Vec<Option<Block>>,
    copies: FxHashMap<(Value, Loop), Value>,
    escapes: Vec<(Loop, Escape)>,
}

pub(super) fn mark(func: &mut Function, order: &Order, loops: &Loops) -> Escapes {
    let Some(first_loop) = loops.loops.values().map(|data| order.position(data.header)).min() else {
        return Groups::new(0, &[]);
    };
    let mut marker = Marker {
        loops,
        homes: vec![None; func.value_count()],
        copies: FxHashMap::default(),
        escapes: Vec::new(),
    };
    for &block in &order.blocks[first_loop..] {
        for index in 0..func[block].insts.len() {
            let args = func[func[block].insts[index]].args;
            marker.rewrite_list(func, args, block);
        }
        match func[block].terminator {
            Terminator::Branch(condition, edges) => {
                func[block].terminator = Terminator::Branch(marker.seen_from(func, condition, block), edges);
            }
            Terminator::Jump(edge) => marker.rewrite_list(func, edge.args, block),
            Terminator::Return(values) => marker.rewrite_list(func, values, block),
            Terminator::Unreachable => {}
        }
        if loops.innermost(block).is_some() {
            let results = func[block].insts.iter().flat_map(|&inst| func.results(inst));
            func[block]
                .params
                .iter()
                .copied()
                .chain(results)
                .for_each(|value| marker.homes[value.index()] = Some(block));
        }
    }
    for (_, escape) in &marker.escapes {
        func[escape.block].insts.push(escape.inst);
    }
    Groups::new(loops.loops.len(), &marker.escapes)
}

impl Marker<'_> {
    fn rewrite_list(&mut self, func: &mut Function, list: ValueList, block: Block) {
        for index in 0..list.len() {
            func[list][index] = self.seen_from(func, func[list][index], block);
        }
    }

    fn seen_from(&mut self, func: &mut Function, value: Value, user: Block) -> Value {
        let Some(block) = self.homes[value.index()] else { return value };
        let around = std::iter::successors(self.loops.innermost(block), |&id| self.loops[id].parent);
        let Some(outermost) = around.take_while(|&id| !self.loops.contains(id, user)).last() else {
            return value;
        };
        *self.copies.entry((value, outermost)).or_insert_with(|| {
            let inst =
                func.new_inst(Op::LoopOut, Flags::empty(), &[value], &[func.ty(value)], SourceLoc::default());
            self.escapes.push((outermost, Escape { inst, block }));
            func.result(inst)
        })
    }
}

/// Removes the copies of values that leave only loops which all lanes leave together.
pub(super) fn drop_needless(func: &mut Function, escapes: &Escapes, loops: &Loops, divergent_loops: &[bool]) {
    let mut blocks = Vec::new();
    for id in loops.loops.keys() {
        for escape in escapes[id].iter().filter(|escape| !escape.is_temporal(id, loops, divergent_loops)) {
            func.replace(func.result(escape.inst), func.args(escape.inst)[0]);
            blocks.push(escape.block);
        }
    }
    if blocks.is_empty() {
        return;
    }
    blocks.sort_unstable();
    blocks.dedup();
    for block in blocks {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| func[inst].op != Op::LoopOut || func.producer(func.result(inst)).is_some());
        func[block].insts = insts;
    }
    func.resolve_aliases();
}
