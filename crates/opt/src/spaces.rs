//! Finds the block parameters that are flat addresses into one known space, and passes the narrow address instead.
//!
//! `simplify` follows such addresses through arithmetic, and removes the conversions that this leaves.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::Space;
use wavesmith_ir::{Block, Builder, Function, Inst, Op, Type, Value, ValueDef};

use crate::graph::{Change, Graph};

/// Walks of the function after which the search is given up. Each carries a fact over one more back edge.
const MAX_WALKS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Null, undefined, or not seen yet.
    Any,
    Only(Space),
    Unknown,
}

impl Origin {
    fn meet(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::Any, origin) | (origin, Origin::Any) => origin,
            _ if self == other => self,
            _ => Origin::Unknown,
        }
    }
}

pub fn run(func: &mut Function, graph: &Graph) -> Change {
    let is_flat = |inst: Inst| matches!(func[inst].op, Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) if access.space == Space::Flat);
    if !graph.insts(func).any(is_flat) {
        return Change::None;
    }
    let mut origins = vec![Origin::Any; func.value_count()];
    func[Function::ENTRY].params.iter().for_each(|param| origins[param.index()] = Origin::Unknown);
    if (0..MAX_WALKS).all(|_| propagate(func, graph, &mut origins)) {
        return Change::None;
    }
    let mut changed = false;
    for &block in graph.order() {
        for index in 0..func[block].params.len() {
            if let Origin::Only(space) = origins[func[block].params[index].index()] {
                narrow_param(func, graph, block, index, space);
                changed = true;
            }
        }
        graph.retain_params(func, block, |func, param| func.resolve(param) == param);
    }
    if changed {
        func.resolve_aliases();
    }
    Change::Code.only_if(changed)
}

/// Tells whether a parameter has changed.
fn propagate(func: &Function, graph: &Graph, origins: &mut [Origin]) -> bool {
    let origin = |origins: &[Origin], value: Value| match func.def(value) {
        _ if func.ty(value) != Type::B64 => Origin::Unknown,
        ValueDef::Const(1..) => Origin::Unknown,
        _ => origins[value.index()],
    };
    let mut changed = false;
    for &block in graph.order() {
        for &inst in &func[block].insts {
            let found = match (func[inst].op, func.args(inst)) {
                (Op::ToFlat(Space::Flat | Space::Constant32), _) => Origin::Unknown,
                (Op::ToFlat(space), _) => Origin::Only(space),
                (Op::PtrAdd, &[base, _]) if func.as_constant(base).is_none() => origin(origins, base),
                (Op::Select, &[_, a, b]) => origin(origins, a).meet(origin(origins, b)),
                _ => Origin::Unknown,
            };
            func.results(inst).for_each(|result| origins[result.index()] = found);
        }
        for edge in func[block].terminator.edges() {
            for (param, &arg) in func[edge.block].params.iter().zip(&func[edge.args]) {
                let met = origins[param.index()].meet(origin(origins, arg));
                changed |= std::mem::replace(&mut origins[param.index()], met) != met;
            }
        }
    }
    changed
}

/// Adds a narrow parameter to `block`, and replaces the one at `index` by its flat form.
fn narrow_param(func: &mut Function, graph: &Graph, block: Block, index: usize, space: Space) {
    for from in graph.sources(block) {
        let mut terminator = func[from].terminator;
        for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.block == block) {
            let flat = func[edge.args][index];
            let narrow = Builder::new(func, from).op(Op::FromFlat(space), &[flat]);
            edge.args = func.extend_list(edge.args, &[narrow]);
        }
        func[from].terminator = terminator;
    }
    let narrow = func.add_param(block, space.address_type());
    let flat = Builder::new(func, block).typed(Op::ToFlat(space), Type::B64, &[narrow]);
    func[block].insts.rotate_right(1);
    func.replace(func[block].params[index], flat);
}
