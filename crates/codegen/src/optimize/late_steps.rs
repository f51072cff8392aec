//! Moves the step of a vector that a loop carries behind the last use of its old value, so that both fit one register.
//! Selection folds constant steps into the offsets of accesses, which then read the old pointer after the new one is made.
//!
//! Needs machine IR on the lane graph.

use rustc_hash::FxHashMap;
use wavesmith_isa::Opcode::{VAddCoCiU32, VAddCoU32, VAddNcU32};

use crate::mir::{Arg, Block, Class, Function, Inst, Value};

pub(crate) fn run(func: &mut Function) {
    // For each value that goes round a loop, the parameter that it becomes.
    let mut olds = FxHashMap::default();
    for (block, data) in &func.blocks {
        if let [header] = data.lane.successors[..]
            && header <= block
        {
            let pairs = data.lane.args.iter().zip(&func[header].lane.params);
            let vectors = pairs.filter(|&(_, &param)| func.classes[param] == Class::Vgpr);
            olds.extend(vectors.filter_map(|(arg, &param)| Some((arg.value()?, param))));
        }
    }
    if olds.is_empty() {
        return;
    }
    for block in func.blocks.keys() {
        if func[block].loop_depth > 0
            && func[block].insts.iter().any(|inst| stepped(func, &olds, inst).is_some())
        {
            defer(func, block, &olds);
        }
    }
}

/// The old value, if `inst` adds to that for the next trip.
fn stepped(func: &Function, olds: &FxHashMap<Value, Value>, inst: &Inst) -> Option<Value> {
    inst.opcode().filter(|opcode| matches!(opcode, VAddNcU32 | VAddCoU32 | VAddCoCiU32))?;
    let old = *olds.get(&func.defs(inst)[0].value()?)?;
    let is_free = func.operands(inst).iter().all(|arg| !matches!(arg, Arg::Fixed(_)));
    (is_free && func.sources(inst).contains(&old.into())).then_some(old)
}

fn defer(func: &mut Function, block: Block, olds: &FxHashMap<Value, Value>) {
    let (insts, end) = (&func[block].insts, func[block].tail_start());
    let mut last_uses = FxHashMap::default();
    for (position, inst) in insts.iter().enumerate() {
        last_uses.extend(func.used_values(inst).map(|value| (value, position)));
    }
    // The position that each instruction goes to or behind.
    let mut places: Vec<usize> = (0..insts.len()).collect();
    for (start, inst) in insts[..end].iter().enumerate().filter(|it| it.1.opcode() != Some(VAddCoCiU32)) {
        let has_carry = insts[..end].get(start + 1).is_some_and(|it| it.opcode() == Some(VAddCoCiU32));
        let span = start..start + 1 + usize::from(has_carry && inst.opcode() == Some(VAddCoU32));
        let step = &insts[span.clone()];
        let mut results = step.iter().flat_map(|inst| func.defined_values(inst));
        let last = step
            .iter()
            .try_fold(0, |last: usize, inst| Some(last.max(last_uses[&stepped(func, olds, inst)?])));
        if let Some(last) = last.filter(|last| (span.end..end).contains(last))
            && results.all(|value| last_uses.get(&value).is_none_or(|at| span.contains(at)))
        {
            places[span].fill(last);
        }
    }
    let mut order: Vec<usize> = (0..insts.len()).collect();
    order.sort_by_key(|&position| (places[position], places[position] != position));
    func[block].insts = order.into_iter().map(|position| insts[position]).collect();
}
