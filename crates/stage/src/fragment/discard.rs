//! `OpKill`. Vulkan lets it end a lane or make it a helper, and real shaders rely on the derivatives after it.
//!
//! It needs a function whose only stage operation is `Discard`, and leaves `Demote` where a later instruction
//! needs helpers, and `Kill` elsewhere. A helper needs code to go on with: it takes the other side of the branch
//! that led it to the discard, which changes no value's dominance. A loop may count on the discard to end, so
//! discarded lanes leave it when their quad has no other lane there.

use cranelift_entity::{EntityRef, EntitySet};
use wavesmith_ir::analysis::{Cfg, Dominators, Loop, Loops};
use wavesmith_ir::op::{Access, IntCond, Space, StageOp};
use wavesmith_ir::{Block, Builder, Edge, Function, Inst, Op, SlotData, Terminator, Type, Value};

const DISCARD: Op = Op::Stage(StageOp::Discard);

pub fn lower(func: &mut Function) {
    let has = |wanted: fn(Op) -> bool| (func.blocks.keys()).any(|block| holds(func, block, wanted));
    if has(reads_neighbours) && has(|op| op == DISCARD) {
        resume_dead_ends(func);
        demote(func);
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        if func[inst].op == DISCARD {
            func[inst].op = Op::Kill;
        }
    }
}

/// A parameter load gets its whole quad even where lanes have ended.
fn reads_neighbours(op: Op) -> bool {
    op.needs_helper_lanes() && !matches!(op, Op::ParamLoad(_))
}

fn holds(func: &Function, block: Block, wanted: impl Fn(Op) -> bool) -> bool {
    func[block].insts.iter().any(|&inst| wanted(func[inst].op))
}

/// The blocks that reach one for which `is_goal` holds, or are one.
fn reaching(cfg: &Cfg, is_goal: impl Fn(Block) -> bool) -> EntitySet<Block> {
    let mut work: Vec<Block> = cfg.order().iter().copied().filter(|&block| is_goal(block)).collect();
    let mut found = EntitySet::new();
    while let Some(block) = work.pop() {
        if found.insert(block) {
            work.extend(cfg.predecessors(block));
        }
    }
    found
}

/// The instruction that ends all lanes of a block without successors.
fn ending(func: &Function, block: Block) -> Option<Op> {
    let &last = func[block].insts.last().filter(|_| func[block].terminator.edges().is_empty())?;
    Some(func[last].op).filter(|&op| op == DISCARD || op == Op::Kill)
}

/// Leads the discards from which no path goes on back to the branch that chose them.
fn resume_dead_ends(func: &mut Function) {
    let cfg = Cfg::of(func);
    if !cfg.order().iter().any(|&block| ending(func, block) == Some(DISCARD)) {
        return;
    }
    let is_end = |block: Block| {
        matches!(func[block].terminator, Terminator::Return(_)) && ending(func, block).is_none()
    };
    let (finishing, needy) =
        (reaching(&cfg, is_end), reaching(&cfg, |block| holds(func, block, reads_neighbours)));
    // The blocks that do nothing but discard, on every path.
    let mut bare = EntitySet::new();
    for &block in cfg.order().iter().rev() {
        let mut successors = func[block].terminator.successors().peekable();
        let discards = match successors.peek() {
            None => ending(func, block) == Some(DISCARD),
            Some(_) => successors.all(|next| bare.contains(next)),
        };
        if discards && !holds(func, block, |op| op != DISCARD && op.has_side_effect()) {
            bare.insert(block);
        }
    }
    let dominators = Dominators::of(&cfg);
    let mut ways_on: Vec<Option<Edge>> = vec![None; cfg.block_count()];
    for &block in cfg.order() {
        // It is inherited only by blocks that the branch's dead end dominates.
        let way_on = ways_on[block.index()].or(ways_on[dominators.parent(block).index()]);
        ways_on[block.index()] = way_on;
        if let Some(Edge { block: next, args }) = way_on.filter(|_| ending(func, block) == Some(DISCARD)) {
            let args = func[args].to_vec();
            Builder::new(func, block).jump(next, &args);
        }
        let Terminator::Branch(condition, edges) = func[block].terminator else { continue };
        let Some(side) = edges.iter().position(|edge| !finishing.contains(edge.block)) else { continue };
        let (dead_end, other) = (edges[side].block, edges[1 - side]);
        if !finishing.contains(other.block) || !needy.contains(other.block) {
            continue;
        }
        if bare.contains(dead_end) {
            let mut code = Builder::new(func, block);
            let survives = if side == 0 { code.not(condition) } else { condition };
            code.effect(DISCARD, &[survives]);
            func[block].terminator = Terminator::Jump(other);
        } else if cfg
            .predecessors(dead_end)
            .iter()
            .all(|&from| from == block || cfg.is_retreating(from, dead_end))
        {
            ways_on[dead_end.index()] = Some(other);
        }
    }
}

fn demote(func: &mut Function) {
    let cfg = Cfg::of(func);
    let needy = reaching(&cfg, |block| holds(func, block, reads_neighbours));
    let mut demoted = Vec::new();
    for &block in cfg.order().iter().filter(|&&block| needy.contains(block)) {
        let mut is_needed = func[block].terminator.successors().any(|next| needy.contains(next));
        for index in (0..func[block].insts.len()).rev() {
            let inst = func[block].insts[index];
            is_needed |= reads_neighbours(func[inst].op);
            if is_needed && func[inst].op == DISCARD {
                func[inst].op = Op::Demote;
                demoted.push((block, func.args(inst)[0]));
            }
        }
    }
    let has_loops = || {
        cfg.order()
            .iter()
            .any(|&from| func[from].terminator.successors().any(|to| cfg.is_retreating(from, to)))
    };
    if !demoted.is_empty() && has_loops() {
        bound_loops(func, &cfg, demoted);
    }
}

/// A variable that says whether the lane has passed the discards in loops. The optimiser makes values of it.
struct Survival(Value);

impl Survival {
    fn new(func: &mut Function) -> Survival {
        let slot = func.slots.push(SlotData { size: 4, align: 4 });
        let mut code = Builder::new(func, Function::ENTRY);
        let (survival, always) = (Survival(code.op(Op::SlotAddr(slot), &[])), code.bool(true));
        survival.write(&mut code, always);
        survival
    }

    fn write(&self, code: &mut Builder, survives: Value) {
        let dword = code.resize(survives, Type::B32, false);
        code.store(Access::new(Space::Private, 4), self.0, dword);
    }

    fn read(&self, code: &mut Builder) -> Value {
        let dword = code.load(Access::new(Space::Private, 4), Type::B32, self.0);
        code.op_imm(Op::ICmp(IntCond::Ne), dword, 0)
    }
}

/// `demoted` has the block and the operand of each discard that leaves helpers.
fn bound_loops(func: &mut Function, cfg: &Cfg, mut demoted: Vec<(Block, Value)>) {
    let dominators = Dominators::of(cfg);
    let loops = Loops::natural(cfg, &dominators);
    demoted.retain(|&(block, _)| loops.innermost(block).is_some());
    if demoted.is_empty() {
        return;
    }
    let (survival, mut bounded) = (Survival::new(func), EntitySet::<Loop>::new());
    for &(block, survives) in &demoted {
        let mut code = Builder::new(func, block);
        let before = survival.read(&mut code);
        let after = code.op(Op::And, &[before, survives]);
        survival.write(&mut code, after);
        let mut around = loops.innermost(block);
        while let Some(id) = around.filter(|&id| bounded.insert(id)) {
            around = loops.loops[id].parent;
        }
    }
    for id in loops.loops.keys().filter(|&id| bounded.contains(id)) {
        let exit = regular_exit(func, cfg, &dominators, &loops, id);
        let mut code = Builder::new(func, exit.map_or(loops.loops[id].header, |exit| exit.0));
        let survives = survival.read(&mut code);
        match (exit, code.func[code.block].terminator) {
            (Some((block, side)), Terminator::Branch(condition, edges)) => {
                // Helpers leave with the last survivor. One more trip would spoil the values that it needs of them.
                let goes_on = if side == 0 { code.not(condition) } else { condition };
                let leads = code.op(Op::And, &[survives, goes_on]);
                let stays = code.op(Op::QuadAny, &[leads]);
                let (op, forced) = if side == 0 { (Op::Or, code.not(stays)) } else { (Op::And, stays) };
                func[block].terminator = Terminator::Branch(code.op(op, &[condition, forced]), edges);
            }
            _ => {
                let stays = code.op(Op::QuadAny, &[survives]);
                code.effect(Op::Kill, &[stays]);
            }
        }
    }
}

/// The first branch that every iteration passes and that can leave the loop for good code, and its side that does.
fn regular_exit(
    func: &Function,
    cfg: &Cfg,
    dominators: &Dominators,
    loops: &Loops,
    id: Loop,
) -> Option<(Block, usize)> {
    let header = loops.loops[id].header;
    let latches = cfg.predecessors(header).iter().copied().filter(|&from| loops.contains(id, from));
    let last = latches.reduce(|a, b| dominators.common(a, b))?;
    let passed =
        std::iter::successors(Some(last), |&block| (block != header).then(|| dominators.parent(block)));
    let leaves = |next: Block| !loops.contains(id, next) && ending(func, next).is_none();
    passed.filter_map(|block| Some((block, func[block].terminator.successors().position(leaves)?))).last()
}
