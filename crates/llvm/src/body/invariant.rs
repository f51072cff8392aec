//! Marks the loads through a kernel's `noalias readonly` arguments: nothing writes what they read.

use cranelift_entity::{EntityRef, EntitySet};
use wavesmith_ir::op::MemFlags;
use wavesmith_ir::{Function, Inst, Op, Value, ValueDef};

/// `roots` are the values of those arguments.
pub fn mark_loads(func: &mut Function, roots: &[Value]) {
    // Each pair says that the second value may point wherever the first does.
    let mut flows = Vec::new();
    for (_, block) in &func.blocks {
        for edge in block.terminator.edges() {
            flows.extend(func[edge.args].iter().copied().zip(func[edge.block].params.iter().copied()));
        }
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        flows.extend(sources(func, inst).iter().map(|&source| (source, func.result(inst))));
    }
    flows.sort_unstable();

    let is_origin = |value| match func.def(value) {
        ValueDef::Result(inst) => sources(func, inst).is_empty(),
        ValueDef::Const(_) => true,
        _ => false,
    };
    let mut is_root = EntitySet::new();
    is_root.extend(roots.iter().copied());
    let others =
        flows.iter().map(|flow| flow.0).filter(|&value| is_origin(value) && !is_root.contains(value));
    let from_elsewhere = reached(&flows, others.collect(), &is_root);
    let from_roots = reached(&flows, roots.to_vec(), &is_root);

    for inst in (0..func.inst_count()).map(Inst::new) {
        if let (Op::Load(mut access), &[address]) = (func[inst].op, func.args(inst))
            && access.is_plain()
            && from_roots.contains(address)
            && !from_elsewhere.contains(address)
        {
            access.flags |= MemFlags::INVARIANT;
            func[inst].op = Op::Load(access);
        }
    }
}

/// The operands whose object the result of an instruction points into.
fn sources(func: &Function, inst: Inst) -> &[Value] {
    match func[inst].op {
        Op::PtrAdd | Op::ToFlat(_) | Op::FromFlat(_) => &func.args(inst)[..1],
        Op::Select => &func.args(inst)[1..],
        _ => &[],
    }
}

/// All that the values flow to, without entering a root.
fn reached(
    flows: &[(Value, Value)],
    mut pending: Vec<Value>,
    is_root: &EntitySet<Value>,
) -> EntitySet<Value> {
    let mut seen = EntitySet::new();
    while let Some(value) = pending.pop() {
        if seen.insert(value) {
            let first = flows.partition_point(|flow| flow.0 < value);
            let targets = flows[first..].iter().take_while(|flow| flow.0 == value).map(|flow| flow.1);
            pending.extend(targets.filter(|&target| !is_root.contains(target)));
        }
    }
    seen
}
