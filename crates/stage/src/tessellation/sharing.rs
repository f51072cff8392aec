//! Finds the ports of a control shader that its invocations share. The others stay in registers.
//!
//! A vertex's ports are its invocation's own if no other touches them. A patch's are the first invocation's own if that
//! runs every store to them, and no other invocation reads what it has not written itself.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use wavesmith_ir::analysis::{Cfg, Dominators};
use wavesmith_ir::op::stage::{BuiltIn, PortBank, PortSet};
use wavesmith_ir::op::{IntCond, StageOp};
use wavesmith_ir::{Block, Function, Inst, Op, Terminator, Type, Value};

use crate::needs::PortAccess;
use crate::part::Part;

/// The values that are the invocation's number.
pub(super) struct OwnIndex(EntitySet<Value>);

impl OwnIndex {
    pub fn of(part: &Part, func: &mut Function, points: u32) -> OwnIndex {
        let mut values = EntitySet::new();
        let is_id = |op| matches!(op, StageOp::ReadBuiltIn(part) if part.built_in == BuiltIn::InvocationId);
        values.extend(part.needs.operations.iter().filter(|it| is_id(it.1)).map(|it| func.result(it.0)));
        values.extend((points == 1).then(|| func.constant(Type::B32, 0)));
        OwnIndex(values)
    }

    pub fn is(&self, value: Value) -> bool {
        self.0.contains(value)
    }

    fn is_foreign(&self, func: &Function, access: &PortAccess) -> bool {
        !self.is(func.args(access.inst)[0])
    }

    /// The inputs that must be in LDS although each lane has those of its own vertex.
    pub fn foreign_inputs(&self, part: &Part, func: &Function) -> PortSet {
        let loads = part.needs.loads(func, PortBank::VertexInput);
        loads
            .filter(|load| self.is_foreign(func, load) || load.ports.fixed().is_none())
            .map(|load| load.ports.span())
            .collect()
    }

    /// The successor of `block` that only the first invocation goes on to, if there is one.
    fn first_successor(&self, func: &Function, block: Block) -> Option<Block> {
        let Terminator::Branch(condition, edges) = func[block].terminator else { return None };
        let test = func.producer(condition)?;
        let (Op::ICmp(cond), &[a, b]) = (func[test].op, func.args(test)) else { return None };
        let taken = match (
            cond,
            self.is(a).then_some(b).or(self.is(b).then_some(a)).and_then(|it| func.as_constant(it))?,
        ) {
            (IntCond::Eq, 0) => 0,
            (IntCond::Ne, 0) => 1,
            _ => return None,
        };
        Some(edges[taken].block)
    }
}

/// The output ports of one bank that matter, and those of them that are in LDS.
#[derive(Clone, Copy, Default)]
pub(super) struct Split {
    pub kept: PortSet,
    pub shared: PortSet,
}

impl Split {
    /// `seed` must be shared, and `wanted` is read after the shader.
    fn new(loads: &[PortAccess], stores: &[PortAccess], wanted: PortSet, seed: PortSet) -> Split {
        let all =
            |accesses: &[PortAccess]| accesses.iter().map(|it| it.ports.candidates()).collect::<PortSet>();
        let kept = all(stores) & (wanted | all(loads));
        // An access that is indexed finds all its ports in one place.
        let (mut shared, mut before) = (seed & kept, PortSet::default());
        while shared != before {
            before = shared;
            let spans = loads.iter().chain(stores).map(|it| it.ports.span());
            shared |= spans.filter(|span| span.meets(before)).collect();
        }
        Split { kept, shared }
    }

    pub fn held(self) -> PortSet {
        self.kept - self.shared
    }
}

pub(super) struct Sharing {
    pub vertex: Split,
    pub patch: Split,
    /// An invocation hands on what others have written.
    pub gathers: bool,
    /// Patches may pass different numbers of barriers, which the hardware cannot tell apart.
    pub has_uneven_barriers: bool,
}

impl Sharing {
    /// The part's body must be reachable. `levels` are the patch's ports that the tessellator may take.
    pub fn of(part: &Part, func: &Function, own: &OwnIndex, levels: PortSet) -> Sharing {
        let accesses = |bank| {
            (Vec::from_iter(part.needs.loads(func, bank)), Vec::from_iter(part.needs.stores(func, bank)))
        };
        let (loads, stores) = accesses(PortBank::VertexOutput);
        let foreign = |accesses: &[PortAccess]| -> PortSet {
            accesses.iter().filter(|it| own.is_foreign(func, it)).map(|it| it.ports.candidates()).collect()
        };
        let vertex = Split::new(&loads, &stores, part.outputs.vertex, foreign(&loads) | foreign(&stores));
        let writes_foreign = foreign(&stores).meets(vertex.shared);

        let (loads, stores) = accesses(PortBank::PatchOutput);
        let places = Places::of(part, func, own);
        let is_everyones = |it: &&PortAccess| places.everyone.contains(it.inst) && it.ports.fixed().is_some();
        let is_others = |it: &&PortAccess| !places.first_only.contains(it.inst);
        let uneven: PortSet =
            stores.iter().filter(|it| !is_everyones(it)).map(|it| it.ports.candidates()).collect();
        let stray = stores.iter().filter(|it| is_others(it) && !is_everyones(it));
        let seen = loads.iter().filter(is_others).map(|it| it.ports.candidates() & uneven);
        let seed = stray.map(|it| it.ports.candidates()).chain(seen).collect();
        let patch = Split::new(&loads, &stores, part.outputs.patch | levels, seed);
        Sharing {
            vertex,
            patch,
            gathers: writes_foreign || !patch.shared.is_empty(),
            has_uneven_barriers: places.has_uneven_barriers,
        }
    }
}

/// The operations that only the first invocation runs, and those that all do.
#[derive(Default)]
struct Places {
    first_only: EntitySet<Inst>,
    everyone: EntitySet<Inst>,
    has_uneven_barriers: bool,
}

impl Places {
    fn of(part: &Part, func: &Function, own: &OwnIndex) -> Places {
        let cfg = Cfg::of(func);
        let (dominators, mut places) = (Dominators::of(&cfg), Places::default());
        let is_own = |block: &&Block| part.blocks.contains(&block.index());
        let end = cfg
            .order()
            .iter()
            .filter(is_own)
            .find(|&&block| matches!(func[block].terminator, Terminator::Return(_)));
        let (mut first_only, mut loop_end) = (SecondaryMap::<Block, bool>::new(), 0);
        for &block in cfg.order().iter().filter(is_own) {
            let is_entered =
                matches!(*cfg.predecessors(block), [only] if own.first_successor(func, only) == Some(block));
            first_only[block] = is_entered || first_only[dominators.parent(block)];
            let latches = cfg.predecessors(block).iter().filter(|&&from| cfg.is_retreating(from, block));
            loop_end = latches.map(|&latch| cfg.position(latch) + 1).fold(loop_end, usize::max);
            let is_everyones = end.is_some_and(|&end| dominators.dominates(block, end));
            if !is_everyones || cfg.position(block) < loop_end {
                places.has_uneven_barriers |=
                    func[block].insts.iter().any(|&inst| func[inst].op == Op::Barrier);
            }
            if first_only[block] {
                places.first_only.extend(func[block].insts.iter().copied());
            } else if is_everyones {
                places.everyone.extend(func[block].insts.iter().copied());
            }
        }
        places
    }
}
