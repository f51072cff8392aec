//! Instruction selection, driven by the divergence bits.
//!
//! Needs a legal DAG with use counts. Guarantees machine IR on the lane graph, with legal operands, except that a
//! uniform value that only the vector unit computes may stand in a scalar's place: `fix_sgpr_copies` repairs that.
//! Every live node is selected in order, and a user that folds it leaves its instruction to `dead_code`.

mod address;
mod alu;
mod assembly;
mod buffer;
mod calls;
mod compare;
mod conversion;
mod descriptor;
mod emit;
mod fuse;
mod global;
mod graphics;
mod halves;
mod image;
mod integer;
mod launch;
mod lds_loads;
mod matrix;
mod memory;
mod opcodes;
mod parts;
mod rays;
mod rules;
mod sync;
mod wave;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::Effect;
use wavesmith_ir::{Module, Op, SourceLoc, Type, reset};

use crate::abi::{Callees, Launch};
use crate::dag::{Dag, Kind, Node};
use crate::mir::{self, Arg, Block, Class, Inst, Test, Value};
use crate::{Error, Result};
use emit::Dwords;

/// The memory of the selector's tables of these names.
#[derive(Default)]
pub(crate) struct Tables {
    places: Vec<Dwords>,
    extends_sign: Vec<bool>,
    feeds_lanes: Vec<bool>,
    vgpr_copies: Vec<(Class, Arg, Value)>,
    sgpr_copies: Vec<(Class, Arg, Value)>,
}

struct Selector<'a> {
    module: &'a Module,
    callees: &'a Callees,
    dag: &'a Dag,
    func: &'a mut mir::Function,
    /// Where each node's value is. A narrow value has anything in its other bits.
    places: &'a mut [Dwords],
    /// The narrow loads that extend their sign, for their only user.
    extends_sign: &'a mut [bool],
    /// The conditions that divergent nodes use as lane masks.
    feeds_lanes: &'a mut [bool],
    /// By block and last dword of an accumulator: the matrix products there that start from it.
    products: FxHashMap<(Block, Node), matrix::Products>,
    block: Block,
    code: Vec<Inst>,
    loc: SourceLoc,
    /// Copies of constants and scalars that this block used lately, the latest first.
    vgpr_copies: &'a mut Vec<(Class, Arg, Value)>,
    sgpr_copies: &'a mut Vec<(Class, Arg, Value)>,
    /// The constants of a store, their VGPRs, and where they were last used.
    stored_constants: Option<(emit::Args, emit::Args, usize)>,
    /// The 64-bit constants that this block has put in SGPRs, each with where it was last used.
    wide_constants: Vec<(u64, Dwords, usize)>,
    /// The latest first.
    descriptors: Vec<descriptor::Assembled>,
    /// The condition that SCC holds.
    scc: Option<Node>,
    /// The kernel's argument pointer, and where the hidden arguments start from there.
    hidden_args: (Dwords, u32),
    /// The SGPRs with the first dwords of the kernel's arguments.
    preloaded: wavesmith_isa::RegRange,
    /// Whether some load of the function goes straight to LDS.
    loads_to_lds: bool,
    /// The queue's address, if an abort needs it.
    queue: Dwords,
    /// A scalar load may still be reading memory that a later store changes.
    scalar_load_may_race: bool,
    plans: assembly::Plans<'a>,
    error: Option<Error>,
}

pub(crate) fn run(
    module: &Module,
    callees: &Callees,
    dag: &Dag,
    launch: &Launch,
    tables: &mut Tables,
    func: &mut mir::Function,
) -> Result<()> {
    func.blocks.reserve(dag.blocks.len());
    func.reserve(dag.node_count());
    let Tables { places, extends_sign, feeds_lanes, vgpr_copies, sgpr_copies } = tables;
    reset(places, dag.node_count(), Dwords::NONE);
    reset(extends_sign, dag.node_count(), false);
    reset(feeds_lanes, dag.node_count(), false);
    vgpr_copies.clear();
    sgpr_copies.clear();
    let code = func.lists.take(room_for(dag, mir::Function::ENTRY) + 2 * dag.launch_values.len());
    let mut selector = Selector {
        module,
        callees,
        dag,
        plans: assembly::Plans::new(module, dag, func)?,
        func,
        places,
        extends_sign,
        block: mir::Function::ENTRY,
        code,
        loc: SourceLoc::default(),
        vgpr_copies,
        sgpr_copies,
        stored_constants: None,
        wide_constants: Vec::new(),
        feeds_lanes,
        products: FxHashMap::default(),
        descriptors: Vec::new(),
        scc: None,
        hidden_args: (Dwords::NONE, launch.hidden_offset),
        preloaded: launch.preloaded(),
        loads_to_lds: false,
        queue: Dwords::NONE,
        scalar_load_may_race: false,
        error: None,
    };
    if selector.func.frame.callable || !dag.calls.is_empty() {
        calls::choose_call_sgprs(selector.func);
    }
    dag.blocks.keys().for_each(|block| selector.declare_block(block));
    selector.launch_values(launch);
    for block in dag.blocks.keys() {
        selector.block = block;
        if block != mir::Function::ENTRY {
            selector.code = selector.func.lists.take(room_for(dag, block));
        }
        for &node in dag.nodes_of(block).iter().filter(|&&node| dag.is_live(node)) {
            selector.loc = dag[node].loc;
            selector.node(node);
        }
        selector.func[block].insts = std::mem::take(&mut selector.code);
        selector.forget_copies();
        selector.scc = None;
    }
    selector.plans.check_m0(dag, selector.func)?;
    selector.error.map_or(Ok(()), Err)
}

/// For the instructions of `block`, and those that later passes add. An exit alone needs none.
fn room_for(dag: &Dag, block: Block) -> usize {
    (dag.nodes_of(block).len() - 1) * 5 / 4
}

impl Selector<'_> {
    /// Makes the block with its parameters, and notes what its nodes need to know of their users.
    fn declare_block(&mut self, block: Block) {
        let (dag, source) = (self.dag, &self.dag.blocks[block]);
        let mut data =
            mir::BlockData { plan: source.plan, loop_depth: source.loop_depth, ..Default::default() };
        data.lane.successors = source.successors.clone();
        for &node in dag.nodes_of(block) {
            match dag[node].kind {
                Kind::Param => {
                    let class = if dag.is_divergent(node) { Class::Vgpr } else { Class::Sgpr };
                    let place = self.new_place(dag.ty(node), class);
                    data.lane.params.extend(place.iter().filter_map(|arg| arg.value()));
                    self.places[node.index()] = place;
                }
                Kind::Op(Op::LoadToLds(_)) => self.loads_to_lds = true,
                Kind::Op(Op::SExt) if dag.is_live(node) && dag[dag.arg(node, 0)].uses == 1 => {
                    self.extends_sign[dag.arg(node, 0).index()] = true;
                }
                Kind::Op(Op::Select | Op::And | Op::Or) if dag.is_divergent(node) => {
                    dag.args(node).iter().for_each(|arg| self.feeds_lanes[arg.index()] = true);
                }
                Kind::Op(Op::MatrixProduct(_)) if dag.is_live(node) => self.declare_product(node),
                _ => {}
            }
        }
        self.func.blocks.push(data);
    }

    /// Constants are cheaper to make again than to keep across a block's end, or across a call.
    fn forget_copies(&mut self) {
        self.vgpr_copies.clear();
        self.stored_constants = None;
        self.sgpr_copies.clear();
        self.wide_constants.clear();
    }

    fn node(&mut self, node: Node) {
        let place = match self.dag[node].kind {
            Kind::Op(Op::Assembly(kind, _)) => self.assembly(node, kind),
            Kind::Op(op) => match op.effect() {
                Effect::Pure => self.pure(node, op),
                Effect::Read | Effect::Write => self.access(node, op),
                Effect::Convergent => self.across_lanes(node, op),
                Effect::Ordered => self.ordered(node, op),
            },
            Kind::AnyExt => self.arg(node, 0),
            Kind::MadWide { signed } => self.mad_wide(node, signed),
            Kind::Exit => return self.exit(node),
            _ => return,
        };
        self.places[node.index()] = place;
    }

    /// Refuses the function because the target lacks `what`.
    fn refuse(&mut self, what: &str) {
        self.error.get_or_insert(Error::unsupported(
            format!("{} has no {what}", self.func.target.name()),
            self.loc,
        ));
    }

    fn exit(&mut self, node: Node) {
        let (dag, block) = (self.dag, self.block);
        self.drain_scalar_loads();
        match dag.blocks[block].successors[..] {
            [_, _] => self.branch(dag.arg(node, 0)),
            [next] => {
                let classes =
                    self.func[next].lane.params.iter().map(|&param| self.func.classes[param]).collect();
                self.pass(dag.args(node), classes);
            }
            _ => {
                let classes =
                    self.func.outputs.iter().map(|reg| if reg.is_vgpr() { Class::Vgpr } else { Class::Sgpr });
                self.pass(dag.args(node), classes.collect());
            }
        }
    }

    fn branch(&mut self, condition: Node) {
        let (test, inverted) = if self.dag.blocks[self.block].splits_lanes {
            let (condition, inverted) =
                self.dag.complement_of(condition).map_or((condition, false), |inner| (inner, true));
            // EXEC is narrowed best, with `v_cmpx`, by a compare that holds for the lanes which go on at once.
            let is_opposite = self.true_arm_runs_first() == inverted && self.is_foldable(condition);
            match is_opposite
                .then(|| self.compare(condition, true))
                .flatten()
                .and_then(|mask| mask[0].value())
            {
                Some(inverse) => (Test::Lanes(inverse), !inverted),
                None => (Test::Lanes(self.mask_value(condition)), inverted),
            }
        } else {
            (Test::Scc, self.set_scc(condition))
        };
        let data = &mut self.func[self.block];
        data.test = test;
        if inverted {
            data.lane.successors.reverse();
        }
    }

    /// Of this block's branch. An arm that only passes values on does not count as running.
    fn true_arm_runs_first(&self) -> bool {
        let arms = &self.dag.blocks[self.block].successors;
        let first = &self.dag.blocks[arms[0].min(arms[1])];
        let only_passes_on = self.dag.nodes_of(arms[0].min(arms[1])).len() == 1
            && matches!(first.successors[..], [next] if first.plan.stop.is_some_and(|stop| stop < next));
        (arms[0] < arms[1]) != only_passes_on
    }

    /// Passes `values` along this block's only edge, as values of `classes`.
    fn pass(&mut self, values: &[Node], classes: Vec<Class>) {
        let is_bare = self.code.is_empty();
        let mut args = Vec::with_capacity(classes.len());
        for &value in values {
            let place = self.place(value);
            args.extend(place.iter().take(if self.dag.ty(value) == Type::B64 { 2 } else { 1 }));
        }
        for (arg, class) in args.iter_mut().zip(classes) {
            let needs_copy = match *arg {
                Arg::Undef => false,
                Arg::Value(value) => class == Class::Vgpr && self.func.classes[value] != class,
                _ => true,
            };
            if needs_copy {
                *arg = self.copy(class, *arg).into();
            }
        }
        self.func[self.block].lane.args = args;
        // An arm that only passes values on costs no branch or mask while it stays empty.
        let before = Block::new(self.block.index().saturating_sub(1));
        if is_bare && self.func[before].lane.successors.len() == 2 && before != self.block {
            self.func[before].insts.append(&mut self.code);
        }
    }
}
