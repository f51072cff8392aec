//! Fragment shader interlock, on the hardware's primitive ordered pixel shading (POPS).
//!
//! A wave waits for those that it overlaps once, at the last place that comes before each `Interlock` and is in no
//! loop. Its ordered section ends with the shader, as it must from gfx11 on. Code generation sees to a wave that ends early.

use wavesmith_ir::analysis::{Cfg, Dominators, Loops};
use wavesmith_ir::op::{Fence, IntCond, MachineOp, Ordering, Scope, Spaces, StageOp};
use wavesmith_ir::{Block, Function, Op, Type, Value};
use wavesmith_isa::{Feature, Hwreg, Target, message};

use crate::lowering::Lowering;

const INTERLOCK: Op = Op::Stage(StageOp::Interlock);

/// The fields of the collision SGPR, each with its offset and width.
const OWN_WAVE: [u32; 2] = [0, 10];
const NEWEST_OVERLAPPED: [u32; 2] = [16, 10];
const PACKER_OFFSET: u32 = 28;

/// Whether a wave gets the collision SGPR, and waits in a loop.
pub fn polls(target: Target) -> bool {
    target.has_feature(Feature::ExitingWaveRegister)
}

/// Replaces each `Interlock`. `collision` is that SGPR.
pub fn enter(lowering: &mut Lowering, collision: Option<Value>) {
    let func = &mut *lowering.code.func;
    let place = find_place(func);
    let rest = place.map(|block| {
        let first = func[block].insts.iter().position(|&inst| func[inst].op == INTERLOCK);
        let index = first.unwrap_or(func[block].insts.len());
        func[block].insts.split_off(index)
    });
    if let Some((block, rest)) = place.zip(rest) {
        lowering.code.block = block;
        match collision {
            Some(collision) => poll(lowering, collision),
            None => lowering.code.effect(Op::Machine(MachineOp::AwaitOverlapped, 0), &[]),
        }
        rest.into_iter().for_each(|inst| lowering.code.keep(inst));
    }
    let func = &mut *lowering.code.func;
    for block in func.blocks.keys() {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| func[inst].op != INTERLOCK);
        func[block].insts = insts;
    }
}

fn find_place(func: &Function) -> Option<Block> {
    let cfg = Cfg::of(func);
    let dominators = Dominators::of(&cfg);
    let loops = Loops::natural(&cfg, &dominators);
    let has_interlock = |&block: &Block| func[block].insts.iter().any(|&inst| func[inst].op == INTERLOCK);
    let mut place =
        cfg.order().iter().copied().filter(has_interlock).reduce(|a, b| dominators.common(a, b))?;
    while loops.innermost(place).is_some() {
        place = dominators.parent(place);
    }
    Some(place)
}

/// Waits until the newest wave that this one overlaps has left. Without an overlap, that wait could hang.
fn poll(lowering: &mut Lowering, collision: Value) {
    let has_register = lowering.target.has_feature(Feature::PackerRegister);
    let wraps_low = lowering.target.has_feature(Feature::OverlapWrapBug);
    let func = &mut *lowering.code.func;
    let (start, [join, header, sleep, awake, after]) =
        (lowering.code.block, [(); 5].map(|()| func.new_block()));
    func[after].terminator = func[start].terminator;
    func[header].merge = Some(awake);
    let overlaps = lowering.code.op_imm(Op::ICmp(IntCond::Slt), collision, 0);
    lowering.code.branch(overlaps, (join, &[]), (after, &[]));

    lowering.code.block = join;
    let packer = lowering.field(collision, PACKER_OFFSET, 1 + u32::from(has_register));
    let [own, mut newest] =
        [OWN_WAVE, NEWEST_OVERLAPPED].map(|[offset, width]| lowering.field(collision, offset, width));
    let code = &mut lowering.code;
    let (field, chosen) = if has_register {
        (Hwreg::PACKER, code.op_imm(Op::Shl, packer, 1))
    } else {
        (Hwreg::PACKERS_IN_MODE, packer)
    };
    let setting = code.op_imm(Op::IAdd, chosen, 1);
    code.effect(Op::Machine(MachineOp::SetRegister, field.bits()), &[setting]);
    if wraps_low {
        let has_wrapped = code.icmp(IntCond::Ugt, newest, own);
        let missing = code.resize(has_wrapped, Type::B32, false);
        newest = code.op(Op::IAdd, &[newest, missing]);
    }
    // Ids wrap, but none is ahead of this wave's. Counted from the one after it, they rise with time.
    let origin = code.op_imm(Op::IAdd, own, 1);
    let newest = code.op(Op::ISub, &[newest, origin]);
    code.jump(header, &[]);

    code.block = header;
    let exiting = code.typed(Op::Machine(MachineOp::ExitingWave, 0), Type::B32, &[]);
    let exiting = code.op(Op::ISub, &[exiting, origin]);
    let has_left = code.icmp(IntCond::Ult, newest, exiting);
    code.branch(has_left, (awake, &[]), (sleep, &[]));
    code.block = sleep;
    // From gfx10 a wave that leaves wakes the others.
    code.effect(Op::Machine(MachineOp::Sleep, if has_register { u16::MAX } else { 3 }), &[]);
    code.jump(header, &[]);
    code.block = awake;
    code.jump(after, &[]);
    code.block = after;
    // A selection that began here now begins after the wait. The block is in no loop, so it heads none.
    code.func[after].merge = code.func[start].merge.replace(after);
}

/// Comes directly before the exports.
pub fn leave(lowering: &mut Lowering) {
    let release = Fence { ordering: Ordering::Release, scope: Scope::Agent, spaces: Spaces::GLOBAL };
    lowering.code.effect(Op::Fence(release), &[]);
    if polls(lowering.target) {
        let nothing = lowering.code.func.undef(Type::B32);
        lowering.code.effect(Op::SendMessage(message::ORDERED_PS_DONE), &[nothing]);
    }
}
