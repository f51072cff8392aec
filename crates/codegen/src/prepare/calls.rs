//! Puts each call whose target may differ by lane in a loop over the distinct targets.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Function, Inst, Op, Type, Value};

pub(crate) fn loop_over_targets(func: &mut Function, calls: &[Inst]) {
    for block in func.blocks.keys() {
        if !func[block].insts.iter().any(|inst| calls.binary_search(inst).is_ok()) {
            continue;
        }
        let (insts, terminator) = (std::mem::take(&mut func[block].insts), func[block].terminator);
        let mut builder = Builder::new(func, block);
        for inst in insts {
            if calls.binary_search(&inst).is_ok() {
                write_loop(&mut builder, inst)
            } else {
                builder.keep(inst)
            }
        }
        builder.func[builder.block].terminator = terminator;
    }
    func.resolve_aliases();
}

/// The call stands inside the loop, so that lanes make it before they meet those with other targets.
fn write_loop(b: &mut Builder, call: Inst) {
    let (data, mut args) = (b.func[call], b.func.args(call).to_vec());
    let types: Vec<Type> = b.func.results(call).map(|result| b.ty(result)).collect();
    let [header, chosen, latch, done] = [(); 4].map(|()| b.func.new_block());
    b.loc = data.loc;
    b.jump(header, &[]);

    b.block = header;
    let first = b.op(Op::ReadFirstLane, &args[..1]);
    let is_chosen = b.icmp(IntCond::Eq, std::mem::replace(&mut args[0], first), first);
    let nothing: Vec<Value> = types.iter().map(|&ty| b.func.undef(ty)).collect();
    b.branch(is_chosen, (chosen, &[]), (latch, &nothing));

    b.block = chosen;
    let results: Vec<Value> = b.inst(data.op, data.flags, &args, &types).collect();
    b.jump(latch, &results);

    b.block = latch;
    for (result, ty) in b.func.results(call).zip(types) {
        let param = b.func.add_param(latch, ty);
        b.func.replace(result, param);
    }
    b.branch(is_chosen, (done, &[]), (header, &[]));
    b.block = done;
}
