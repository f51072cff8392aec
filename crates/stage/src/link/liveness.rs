//! Finds the inputs that lead only to outputs which nothing reads. The optimiser drops the code between them.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use wavesmith_ir::op::stage::{Port, PortBank, PortSet, Ports};
use wavesmith_ir::op::{Effect, StageOp};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Block, Function, Op, Terminator, Value, ValueDef, ValueList};

use crate::description::Pipeline;
use crate::part::Part;
use crate::tessellation::LEVELS;

/// Needs the part's `outputs`.
pub(super) fn drop_dead_loads(part: &mut Part, func: &mut Function) {
    let has_levels = part.interface.stage == ShaderStage::TessellationControl;
    let patch = part.outputs.patch | PortSet::below(if has_levels { LEVELS } else { Port(0) });
    let mut roots = Vec::new();
    for (bank, read) in [(PortBank::VertexOutput, part.outputs.vertex), (PortBank::PatchOutput, patch)] {
        let read = read | part.needs.loads(func, bank).map(|load| load.ports.candidates()).collect();
        for store in part.needs.stores(func, bank).filter(|store| store.ports.candidates().meets(read)) {
            roots.extend(func.args(store.inst).iter().take(Ports::ADDRESS_OPERANDS).chain([&store.value]));
        }
    }
    let live = live_values(part, func, roots);
    let loads = [PortBank::VertexInput, PortBank::PatchInput].map(|bank| part.needs.loads(func, bank));
    let dead: Vec<_> =
        loads.into_iter().flatten().filter(|it| !live.contains(it.value)).map(|it| (it.value, 0)).collect();
    part.needs.settle(func, &dead);
}

/// Likewise for a fragment shader with outputs that no attachment takes.
pub(super) fn drop_masked_inputs(part: &mut Part, func: &mut Function, pipeline: &Pipeline) {
    let is_masked = |op| matches!(op, StageOp::Output(varying) if !pipeline.uses_color(varying));
    let operations = || part.needs.operations.iter().copied();
    if !operations().any(|it| is_masked(it.1)) {
        return;
    }
    let is_root =
        |op| matches!(op, StageOp::Output(_) | StageOp::WriteBuiltIn(_) | StageOp::Discard) && !is_masked(op);
    let roots = operations().filter(|it| is_root(it.1)).flat_map(|it| func.args(it.0)).copied().collect();
    let live = live_values(part, func, roots);
    let inputs = operations().filter(|it| matches!(it.1, StageOp::Input(_))).map(|it| func.result(it.0));
    let dead: Vec<_> = inputs.filter(|&value| !live.contains(value)).map(|value| (value, 0)).collect();
    part.needs.settle(func, &dead);
}

/// All that `pending`, the branches and the effects on memory depend on.
fn live_values(part: &Part, func: &Function, mut pending: Vec<Value>) -> EntitySet<Value> {
    let mut incoming = SecondaryMap::<Block, Vec<ValueList>>::new();
    for data in part.blocks.clone().map(|block| &func[Block::new(block)]) {
        for &inst in &data.insts {
            let is_root = match func[inst].op {
                Op::Stage(StageOp::Texture(_)) => part.interface.writes_memory,
                Op::Stage(_) => false,
                op => !matches!(op.effect(), Effect::Pure | Effect::Read | Effect::Convergent),
            };
            pending.extend(func.args(inst).iter().filter(|_| is_root));
        }
        if let Terminator::Branch(condition, _) = data.terminator {
            pending.push(condition);
        }
        for edge in data.terminator.edges().iter().filter(|edge| !edge.args.is_empty()) {
            incoming[edge.block].push(edge.args);
        }
    }
    let mut live = EntitySet::with_capacity(func.value_count());
    while let Some(value) = pending.pop() {
        match func.def(value) {
            _ if !live.insert(value) => {}
            ValueDef::Result(inst) => pending.extend(func.args(inst)),
            ValueDef::Param(block) => {
                let index = func[block].params.iter().position(|&param| param == value);
                pending.extend(incoming[block].iter().filter_map(|&args| func[args].get(index?)));
            }
            _ => {}
        }
    }
    live
}
