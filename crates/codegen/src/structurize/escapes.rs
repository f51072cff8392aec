//! Finds the values that are used outside the loop that defines them.
//!
//! Lanes may leave a loop on different trips, so such a value can be uniform inside and divergent outside. Its
//! outside uses get a `LoopOut` copy, made in the defining block, which can have a divergence of its own.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavesmith_ir::analysis::{Groups, Loop, Loops};
use wavesmith_ir::op::{Effect, ImageAccess};
use wavesmith_ir::{Block, Flags, Function, Inst, InstData, Op, SourceLoc, Terminator, Value, ValueList};

use super::order::Order;

/// The longest chain of instructions that is repeated for an operand.
const MAX_REPEAT_DEPTH: u32 = 6;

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
    if loops.loops.is_empty() {
        return Groups::new(0, &[]);
    }
    let mut marker = Marker {
        loops,
        homes: vec![None; func.value_count()],
        copies: FxHashMap::default(),
        escapes: Vec::new(),
    };
    for &block in &order.blocks[order.first_loop(loops)..] {
        let mut index = 0;
        while let Some(&inst) = func[block].insts.get(index) {
            let scalars = scalar_operands(func, inst);
            if scalars.iter().any(|&value| marker.left_by(value, block).is_some()) {
                index += marker.repeat_operands(func, block, index, scalars.len());
            }
            marker.rewrite_list(func, func[inst].args, block);
            index += 1;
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

/// The leading operands that must be uniform, or that cost a loop if they are not.
fn scalar_operands(func: &Function, inst: Inst) -> &[Value] {
    let count = match func[inst].op {
        Op::Assembly(..) => return func.args(inst),
        Op::BufferLoad(_) | Op::BufferStore(_) | Op::BufferAtomic(..) | Op::IntersectRay(_) => 4,
        Op::LoadToLds(load) if load.is_buffer => 4,
        Op::ImageRead(image) | Op::ImageWrite(image) => {
            ImageAccess::DESCRIPTOR_DWORDS + image.sampler_dwords()
        }
        _ => return &[],
    };
    &func.args(inst)[..count]
}

impl Marker<'_> {
    fn rewrite_list(&mut self, func: &mut Function, list: ValueList, block: Block) {
        for index in 0..list.len() {
            func[list][index] = self.seen_from(func, func[list][index], block);
        }
    }

    /// A scalar operand may have been merged with its like in an earlier loop. What is the same on every trip is
    /// therefore computed again, for the first `count` operands. Gives the number of new instructions.
    #[cold]
    fn repeat_operands(&mut self, func: &mut Function, block: Block, index: usize, count: usize) -> usize {
        let (args, mut repeated) = (func[func[block].insts[index]].args, Vec::new());
        for position in 0..count {
            let (value, length) = (func[args][position], repeated.len());
            match self.repeat(func, value, block, MAX_REPEAT_DEPTH, &mut repeated) {
                Some(again) => func[args][position] = again,
                None => repeated.truncate(length),
            }
        }
        self.homes.resize(func.value_count(), None);
        func[block].insts.splice(index..index, repeated.iter().map(|it| it.1));
        repeated.len()
    }

    /// `out` has each instruction that was repeated, with its copy.
    fn repeat(
        &self,
        func: &mut Function,
        value: Value,
        user: Block,
        depth: u32,
        out: &mut Vec<(Inst, Inst)>,
    ) -> Option<Value> {
        if func.producer(value).is_some_and(|inst| func[inst].op == Op::LoopOut) {
            return None;
        }
        if self.left_by(value, user).is_none() {
            return Some(value);
        }
        let (inst, depth) = (func.producer(value)?, depth.checked_sub(1)?);
        let result = |func: &Function, again| {
            func.results(inst).zip(func.results(again)).find(|it| it.0 == value).map(|it| it.1)
        };
        if let Some(&(_, again)) = out.iter().find(|it| it.0 == inst) {
            return result(func, again);
        }
        let InstData { op, flags, loc, .. } = func[inst];
        let is_timeless = match op {
            Op::Load(access) => access.is_plain() && access.is_invariant(),
            _ => op.effect() == Effect::Pure && !op.is_convergent() && !func.changes_float_mode(),
        };
        let mut args = is_timeless.then(|| func.args(inst).to_vec())?;
        for arg in &mut args {
            *arg = self.repeat(func, *arg, user, depth, out)?;
        }
        let types: Vec<_> = func.results(inst).map(|result| func.ty(result)).collect();
        let again = func.new_inst(op, flags, &args, &types, loc);
        out.push((inst, again));
        result(func, again)
    }

    /// The block that defines a value, and the outermost loop that it leaves on its way to `user`.
    #[inline]
    fn left_by(&self, value: Value, user: Block) -> Option<(Block, Loop)> {
        let block = self.homes[value.index()]?;
        let around = std::iter::successors(self.loops.innermost(block), |&id| self.loops[id].parent);
        Some((block, around.take_while(|&id| !self.loops.contains(id, user)).last()?))
    }

    fn seen_from(&mut self, func: &mut Function, value: Value, user: Block) -> Value {
        let Some((block, outermost)) = self.left_by(value, user) else { return value };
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
