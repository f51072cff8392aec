//! Repeats an instruction of the global wave sync until it has gone through, where the hardware does not.

use wavesmith_ir::op::{IntCond, MachineOp};
use wavesmith_ir::{Builder, Function, Op, Type};
use wavesmith_isa::{Feature, Hwreg, Target};

pub(super) fn add_retries(func: &mut Function, target: Target) {
    if !target.has_feature(Feature::GwsReplayBug) {
        return;
    }
    let is_sync = |op| matches!(op, Op::Machine(MachineOp::GridBarrier | MachineOp::InitGridBarrier, _));
    let violation = |op| Op::Machine(op, Hwreg::MEMORY_VIOLATION.bits());
    for block in func.blocks.keys() {
        if !func[block].insts.iter().any(|&inst| is_sync(func[inst].op)) {
            continue;
        }
        let (insts, terminator) = (std::mem::take(&mut func[block].insts), func[block].terminator);
        let mut builder = Builder::new(func, block);
        for inst in insts {
            if !is_sync(builder.func[inst].op) {
                builder.keep(inst);
                continue;
            }
            builder.loc = builder.func[inst].loc;
            let [attempt, done] = [(); 2].map(|()| builder.func.new_block());
            let zero = builder.constant(Type::B32, 0);
            builder.jump(attempt, &[]);
            builder.block = attempt;
            builder.effect(violation(MachineOp::SetRegister), &[zero]);
            builder.keep(inst);
            let status = builder.typed(violation(MachineOp::GetRegister), Type::B32, &[]);
            let was_dropped = builder.icmp(IntCond::Ne, status, zero);
            builder.branch(was_dropped, (attempt, &[]), (done, &[]));
            builder.block = done;
        }
        builder.func[builder.block].terminator = terminator;
    }
}
