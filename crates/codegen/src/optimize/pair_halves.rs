//! Has two 16-bit loads fill the halves of one register, where their only user would pack them into one.
//!
//! Needs machine IR on the lane graph. Both loads stay where they are, and the second is tied to the first.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_isa::{Access, Feature, Half, Memory, Opcode, Space};

use crate::mir::{Arg, Block, Function, Inst, InstFlags, Value};

/// The selector with which `v_perm_b32` joins the low halves of its sources.
const LOW_HALVES: Arg = Arg::Const(0x0504_0100);

pub(crate) fn run(func: &mut Function) {
    if func.target.has_feature(Feature::EccD16Bug) {
        return;
    }
    let mut uses = None;
    for block in func.blocks.keys() {
        if func[block].insts.iter().any(|inst| halves(func, inst).is_some()) {
            let uses = uses.get_or_insert_with(|| count_uses(func));
            pair(func, block, uses);
        }
    }
}

/// The low and the high half that `inst` packs.
fn halves(func: &Function, inst: &Inst) -> Option<[Value; 2]> {
    match (inst.opcode()?, func.sources(inst)) {
        (Opcode::VPermB32, &[Arg::Value(high), Arg::Value(low), LOW_HALVES]) => Some([low, high]),
        _ => None,
    }
}

fn count_uses(func: &Function) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(func.classes.len());
    for data in func.blocks.values() {
        let passed = data.lane.args.iter().filter_map(|arg| arg.value());
        data.insts
            .iter()
            .flat_map(|inst| func.used_values(inst))
            .chain(passed)
            .for_each(|value| uses[value] += 1);
    }
    uses
}

/// The form of `inst` that fills only `half`, if it is a plain load of 16 bits.
fn into_half(func: &Function, inst: &Inst, half: Half) -> Option<Opcode> {
    let Memory { space, access: Access::Load { bytes: 2, half: None, .. } } = inst.opcode()?.memory()? else {
        return None;
    };
    let is_plain = space != Space::Flat && inst.flags.difference(InstFlags::INVARIANT).is_empty();
    let access = Access::Load { bytes: 2, signed: false, half: Some(half) };
    Memory { space, access }.opcode().filter(|&opcode| is_plain && func.target.has(opcode))
}

fn pair(func: &mut Function, block: Block, uses: &SecondaryMap<Value, u32>) {
    let mut insts = std::mem::take(&mut func[block].insts);
    let (mut loads, mut is_dropped) = (FxHashMap::default(), vec![false; insts.len()]);
    for position in 0..insts.len() {
        let inst = insts[position];
        if let ([Arg::Value(value)], Some(_)) = (func.defs(&inst), into_half(func, &inst, Half::Low)) {
            loads.extend((uses[*value] == 1).then_some((*value, position)));
        }
        let Some([Some(&low), Some(&high)]) = halves(func, &inst).map(|it| it.map(|half| loads.get(&half)))
        else {
            continue;
        };
        // Between loads of different kinds there would be a wait.
        if insts[low].opcode().map(Opcode::format) != insts[high].opcode().map(Opcode::format) {
            continue;
        }
        let [(first, first_half), (second, second_half)] = if low < high {
            [(low, Half::Low), (high, Half::High)]
        } else {
            [(high, Half::High), (low, Half::Low)]
        };
        let (partial, whole) = (func.defs(&insts[first])[0], func.defs(&inst)[0]);
        insts[first] = rewritten(func, &insts[first], first_half, partial, &[]);
        insts[second] = rewritten(func, &insts[second], second_half, whole, &[partial]);
        is_dropped[position] = true;
    }
    let mut is_dropped = is_dropped.into_iter();
    insts.retain(|_| is_dropped.next() == Some(false));
    func[block].insts = insts;
}

/// `load` into `half` of `result`, whose other half is that of `kept`, if there is one.
fn rewritten(func: &mut Function, load: &Inst, half: Half, result: Arg, kept: &[Arg]) -> Inst {
    let opcode = into_half(func, load, half).expect("a target has the loads of both halves, or of neither");
    let old: SmallVec<[SmallVec<[Arg; 4]>; 3]> =
        (0..load.source_count()).map(|index| func.source(load, index).into()).collect();
    let sources: SmallVec<[&[Arg]; 4]> = old.iter().map(|source| &source[..]).chain([kept]).collect();
    let mut inst = func.with_operands(load, &[&[result]], &sources);
    inst.op = opcode.into();
    inst
}
