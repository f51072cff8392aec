//! Adds the empty blocks that planning and register allocation rely on.
//!
//! Each loop gets a preheader, where entering lanes meet, and a latch, where continuing lanes do. A branch leads
//! only to blocks of its own loop that have no other predecessor and no parameters.

use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;
use wavesmith_ir::analysis::{Cfg, Dominators, Loop, Loops};
use wavesmith_ir::{Block, Builder, Edge, Function, Terminator, Value, ValueList};

/// Gives each loop's latch.
pub(super) fn normalize(
    func: &mut Function,
    cfg: &Cfg,
    dominators: &Dominators,
    loops: &mut Loops,
) -> PrimaryMap<Loop, Block> {
    let mut edge_counts: Vec<usize> = func.blocks.keys().map(|block| cfg.predecessors(block).len()).collect();
    for &block in cfg.order() {
        if let [from] = *cfg.predecessors(block) {
            drop_params(func, from, block);
        }
    }
    let strays = latches_that_stray(cfg, dominators, loops);
    let mut latches = PrimaryMap::new();
    for id in loops.loops.keys() {
        let (header, parent) = (loops[id].header, loops[id].parent);
        let (inside, outside): (SmallVec<[Block; 4]>, SmallVec<[Block; 4]>) =
            cfg.predecessors(header).iter().copied().partition(|&from| loops.contains(id, from));
        let latch = funnel(func, &inside, header, strays[id.index()]);
        loops.place(latch, Some(id), false);
        edge_counts.push(inside.len());
        latches.push(latch);
        let is_preheader =
            |from: Block| func[from].terminator.edges().len() == 1 && loops.innermost(from) == parent;
        if !matches!(outside[..], [only] if is_preheader(only)) {
            loops.place(funnel(func, &outside, header, false), parent, loops.is_on_way_out(header));
            edge_counts.push(outside.len());
        }
    }
    for &block in cfg.order() {
        let Terminator::Branch(condition, edges) = func[block].terminator else { continue };
        let inside = loops.innermost(block);
        let edges = edges.map(|edge| {
            let stays = loops.innermost(edge.block) == inside;
            if stays && edge.args.is_empty() && edge_counts[edge.block.index()] == 1 {
                return edge;
            }
            let between = func.new_block();
            func[between].terminator = Terminator::Jump(edge);
            loops.place(between, inside, !stays || loops.is_on_way_out(edge.block));
            Edge { block: between, args: ValueList::default() }
        });
        func[block].terminator = Terminator::Branch(condition, edges);
    }
    func.resolve_aliases();
    latches
}

/// Replaces the parameters of a block that has one predecessor by what that passes.
fn drop_params(func: &mut Function, from: Block, block: Block) {
    let edge = func[from].terminator.edges_mut().iter_mut().find(|edge| edge.block == block);
    let args = edge.map(|edge| std::mem::take(&mut edge.args)).unwrap_or_default();
    for (index, param) in std::mem::take(&mut func[block].params).into_iter().enumerate() {
        func.replace(param, func[args][index]);
    }
}

/// Leads the edges from `sources` to `target` through a new block. It has parameters for the arguments in which
/// they differ, or for all.
fn funnel(func: &mut Function, sources: &[Block], target: Block, takes_all: bool) -> Block {
    let block = func.new_block();
    let mut common: Option<Vec<Option<Value>>> = None;
    for edge in
        sources.iter().flat_map(|&from| func[from].terminator.edges()).filter(|edge| edge.block == target)
    {
        let args = func[edge.args].iter().map(|&arg| Some(func.resolve(arg)).filter(|_| !takes_all));
        match &mut common {
            Some(common) => {
                common.iter_mut().zip(args).for_each(|(same, arg)| *same = same.filter(|&it| Some(it) == arg))
            }
            None => common = Some(args.collect()),
        }
    }
    let common = common.unwrap_or_default();
    for &from in sources {
        let mut terminator = func[from].terminator;
        for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.block == target) {
            *edge = Edge { block, args: func.filter_list(edge.args, |index| common[index].is_none()) };
        }
        func[from].terminator = terminator;
    }
    let pass_on = |(index, same): (usize, &Option<Value>)| {
        same.unwrap_or_else(|| func.add_param(block, func.ty(func[target].params[index])))
    };
    let args: Vec<Value> = common.iter().enumerate().map(pass_on).collect();
    Builder::new(func, block).jump(target, &args);
    block
}

/// The latch must be a loop's last block. A way out that hangs off one edge is laid out right after that edge; any
/// other may come between the latch and its dominators, and then the latch takes all that it needs as parameters.
fn latches_that_stray(cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> Vec<bool> {
    let around = |block| loops.headed_by(block).map_or(loops.innermost(block), |id| loops[id].parent);
    let mut strays = vec![false; loops.loops.len()];
    for &block in cfg.order().iter().filter(|&&block| loops.is_on_way_out(block)) {
        let Some(id) = around(block) else { continue };
        let mut above = dominators.parent(block);
        let is_in_inner_loop = loops.innermost(above) != Some(id);
        while let Some(inner) = loops.innermost(above).filter(|&inner| inner != id) {
            above = dominators.parent(loops[inner].header);
        }
        let is_join =
            cfg.predecessors(block).iter().filter(|&&from| !cfg.is_retreating(from, block)).count() > 1;
        let is_root = above == loops[id].header || !loops.is_on_way_out(above);
        strays[id.index()] |= is_root && (is_join || is_in_inner_loop);
    }
    strays
}
