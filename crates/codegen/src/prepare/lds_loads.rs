//! Takes a load into LDS through registers where the target has no such instruction.

use wavesmith_ir::op::{Access, LdsLoad, MemFlags, Space, SystemValue};
use wavesmith_ir::{Builder, Flags, Function, Inst, Op, Type, Value};
use wavesmith_isa::Target;

use crate::analysis::legality::lds_load_opcode;

/// The only cache bit of LLVM's that means the same on all targets.
const STREAMING_POLICY: u8 = 2;

pub(super) fn expand(func: &mut Function, target: Target) {
    for block in func.blocks.keys() {
        let insts = std::mem::take(&mut func[block].insts);
        let mut builder = Builder::new(func, block);
        for inst in insts {
            match builder.func[inst].op {
                Op::LoadToLds(load) if lds_load_opcode(target, load).is_none() => {
                    expand_one(&mut builder, inst, load)
                }
                _ => builder.keep(inst),
            }
        }
    }
}

fn expand_one(builder: &mut Builder, inst: Inst, load: LdsLoad) {
    builder.loc = builder.func[inst].loc;
    let (args, (ty, count)) = (builder.func.args(inst).to_vec(), load.values());
    let (address, base) = (&args[..args.len() - 1], args[args.len() - 1]);
    // No access passes more caches than a volatile one.
    let flags = load.flags
        | match load.policy {
            0 => MemFlags::empty(),
            STREAMING_POLICY => MemFlags::NON_TEMPORAL,
            _ => MemFlags::VOLATILE,
        };
    let mut op = match load.is_buffer {
        true => Op::BufferLoad(load.as_buffer()),
        false => Op::Load(Access { flags, ..Access::new(Space::Global, 1) }),
    };
    op.align_log2_mut().into_iter().for_each(|align| *align = ty.bytes().ilog2() as u8);
    let values: Vec<Value> = builder.inst(op, Flags::empty(), address, &[ty; 4][..count]).collect();
    let lane = builder.typed(Op::System(SystemValue::LaneId), Type::B32, &[]);
    let distance = builder.op_imm(Op::Shl, lane, load.stride().ilog2().into());
    let mut operands = vec![builder.op(Op::PtrAdd, &[base, distance])];
    operands.extend(values.into_iter().map(|value| builder.resize(value, Type::B32, false)));
    builder.effect(Op::Store(Access::new(Space::Lds, 4)), &operands);
}
