//! Gives each lane its own top of the stack, as an ordinary value.
//!
//! The wave's stack pointer only rises, to the highest top of any lane: a callee also writes the scratch of the lanes
//! that wait elsewhere. Afterwards no `StackAlloc` is left, and `StackSave` and `StackRestore` read and write that
//! pointer.

use wavesmith_ir::analysis::{Cfg, Dominators};
use wavesmith_ir::op::{ReduceOp, Reduction};
use wavesmith_ir::ssa::SsaBuilder;
use wavesmith_ir::{Builder, Flags, Function, Op, Type, Value};

use crate::mir::convention::STACK_ALIGN;

/// `has_calls` tells whether anything needs the wave's pointer.
pub(super) fn allocate_by_lane(func: &mut Function, has_calls: bool) {
    let (cfg, mut ssa, mut top) = (Cfg::of(func), SsaBuilder::default(), None);
    for &block in cfg.order() {
        let insts = std::mem::take(&mut func[block].insts);
        let mut b = Builder::new(func, block);
        let top = *top.get_or_insert_with(|| ssa.declare(&[b.typed(Op::StackSave, Type::B32, &[])]));
        for inst in insts {
            b.loc = b.func[inst].loc;
            match b.func[inst].op {
                Op::StackAlloc(align_log2) => {
                    let (start, size) = (ssa.read(b.func, top, block, |_| false), b.func.args(inst)[0]);
                    let address = align_up(&mut b, start, STACK_ALIGN.max(1 << align_log2));
                    let end = b.flagged(Op::IAdd, Flags::NO_UNSIGNED_WRAP, &[address, size]);
                    if has_calls {
                        raise_pointer(&mut b, end);
                    }
                    ssa.write(top, block, end, |_| false);
                    b.func.replace(b.func.result(inst), address);
                }
                Op::StackSave => {
                    let mark = ssa.read(b.func, top, block, |_| false);
                    b.func.replace(b.func.result(inst), mark);
                }
                Op::StackRestore => ssa.write(top, block, b.func.args(inst)[0], |_| false),
                _ => b.keep(inst),
            }
        }
    }
    ssa.finish(func, &cfg, &Dominators::of(&cfg), usize::MAX);
    func.resolve_aliases();
}

fn align_up(b: &mut Builder, address: Value, align: u32) -> Value {
    let beyond = b.op_imm(Op::IAdd, address, u64::from(align - 1));
    b.op_imm(Op::And, beyond, u64::from(!(align - 1)))
}

fn raise_pointer(b: &mut Builder, end: Value) {
    let highest = b.op(Op::Reduce(Reduction { op: ReduceOp::UMax, ..Reduction::default() }), &[end]);
    let (needed, pointer) = (align_up(b, highest, STACK_ALIGN), b.typed(Op::StackSave, Type::B32, &[]));
    let raised = b.op(Op::UMax, &[pointer, needed]);
    b.effect(Op::StackRestore, &[raised]);
}
