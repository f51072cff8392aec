//! Expands atomics into compare-and-swap loops where the target has no instruction, or one that may fail on the memory
//! in question. A loop works on the whole dword where the value is narrower. Private memory belongs to one lane, so
//! there a load and a store do. Its dwords are not consecutive, so a flat atomic of 64 bits must branch to that if its
//! address is private.

use cranelift_entity::EntitySet;
use wavesmith_ir::op::{
    Access, AtomicOp, BufferAccess, FloatCond, ImageAccess, ImageKind, IntCond, MemFlags, Ordering, Packed,
    Scope, Space,
};
use wavesmith_ir::{Builder, Flags, Function, Inst, Op, Type, Value};
use wavesmith_isa::{Feature, Reach, Target};

use crate::analysis::legality::{atomic_opcode, has_image_atomic, reach, vector_space};

/// `used` has the values that are read, on a target where that matters.
fn is_native(func: &Function, inst: Inst, target: Target, used: &EntitySet<Value>) -> bool {
    let (op, space, flags, scope) = match func[inst].op {
        Op::Atomic(_, access) if access.space == Space::Private => return false,
        Op::Atomic(op, access) => (op, vector_space(target, access.space), access.flags, access.scope),
        Op::BufferAtomic(op, buffer) => {
            // Without a scope, it asks for the instruction itself.
            let flags = if buffer.scope == Scope::Lane { MemFlags::all() } else { buffer.flags };
            (op, wavesmith_isa::Space::Buffer, flags, buffer.scope)
        }
        Op::ImageWrite(access) if access.kind == ImageKind::Atomic => {
            return has_image_atomic(target, access, func.ty(func.result(inst)));
        }
        _ => return true,
    };
    let is_allowed = match op {
        _ if space == wavesmith_isa::Space::Lds => true,
        // The three that PCIe carries.
        AtomicOp::Add | AtomicOp::Swap | AtomicOp::CompareSwap => true,
        AtomicOp::FAdd
        | AtomicOp::FMin
        | AtomicOp::FMax
        | AtomicOp::PackedFAdd
        | AtomicOp::PackedBfloatAdd => {
            // The targets whose atomics work on fine-grained memory keep denormals too.
            let reach = if flags.contains(MemFlags::NOT_REMOTE) { Reach::Device } else { reach(scope) };
            flags.contains(MemFlags::NATIVE_FLOAT) || target.has_remote_atomics(reach)
        }
        _ => flags.contains(MemFlags::NOT_REMOTE) || target.has_remote_atomics(reach(scope)),
    };
    let result = func.result(inst);
    let fits = |opcode| !(used.contains(result) && target.atomic_cannot_return(opcode));
    is_allowed && atomic_opcode(target, space, op, func.ty(result), true).is_some_and(fits)
}

fn used_values(func: &Function, target: Target) -> EntitySet<Value> {
    let mut used = EntitySet::new();
    if target.has_feature(Feature::ResultlessFloatAtomics) {
        for (block, data) in &func.blocks {
            used.extend(data.insts.iter().flat_map(|&inst| func.args(inst)).copied());
            used.extend(func.terminator_uses(block));
        }
    }
    used
}

/// `may_reach_private` tells whether a flat address can point into private memory.
pub(super) fn expand(func: &mut Function, target: Target, may_reach_private: bool) {
    let needs_branch =
        |func: &Function, inst| may_reach_private && may_span_private_dwords(func, inst, target);
    let (used, mut changed) = (used_values(func, target), false);
    for block in func.blocks.keys() {
        if func[block]
            .insts
            .iter()
            .all(|&inst| is_native(func, inst, target, &used) && !needs_branch(func, inst))
        {
            continue;
        }
        changed = true;
        let (insts, terminator) = (std::mem::take(&mut func[block].insts), func[block].terminator);
        let mut builder = Builder::new(func, block);
        for inst in insts {
            builder.loc = builder.func[inst].loc;
            let old = if needs_branch(builder.func, inst) {
                branch_on_space(&mut builder, inst, target, &used)
            } else if is_native(builder.func, inst, target, &used) {
                builder.keep(inst);
                continue;
            } else {
                Some(expand_one(&mut builder, inst))
            };
            if let Some(old) = old {
                builder.func.replace(builder.func.result(inst), old);
            }
        }
        builder.func[builder.block].terminator = terminator;
    }
    if changed {
        func.resolve_aliases();
    }
}

fn may_span_private_dwords(func: &Function, inst: Inst, target: Target) -> bool {
    let must_stay_whole = |access: Access| {
        access.ordering != Ordering::NotAtomic && !target.has_feature(Feature::WideFlatScratch)
    };
    let (access, value) = match func[inst].op {
        Op::Atomic(_, access) => (access, func.result(inst)),
        Op::Load(access) if must_stay_whole(access) && func.results(inst).len() == 1 => {
            (access, func.result(inst))
        }
        Op::Store(access) if must_stay_whole(access) => (access, func.args(inst)[1]),
        _ => return false,
    };
    access.space == Space::Flat
        && !access.flags.contains(MemFlags::NOT_PRIVATE)
        && func.ty(value) == Type::B64
}

/// Gives the old value, except for a store.
fn branch_on_space(
    builder: &mut Builder,
    inst: Inst,
    target: Target,
    used: &EntitySet<Value>,
) -> Option<Value> {
    let (op, args) = (builder.func[inst].op, builder.func.args(inst).to_vec());
    let results: &[Type] = if matches!(op, Op::Store(_)) { &[] } else { &[Type::B64] };
    let [private, shared, done] = [(); 3].map(|()| builder.func.new_block());
    let is_private = builder.typed(Op::IsSpace(Space::Private), Type::Bool, &args[..1]);
    builder.branch(is_private, (private, &[]), (shared, &[]));

    builder.block = private;
    let address = builder.typed(Op::FromFlat(Space::Private), Type::B32, &args[..1]);
    let access = Access::new(Space::Private, Type::B64.bytes());
    let old = match op {
        Op::Atomic(op, _) => Some(update_private(builder, op, Type::B64, address, &args[1..])),
        Op::Load(_) => Some(builder.load(access, Type::B64, address)),
        _ => {
            builder.effect(Op::Store(access), &[&[address], &args[1..]].concat());
            None
        }
    };
    builder.jump(done, old.as_slice());

    builder.block = shared;
    let old = match is_native(builder.func, inst, target, used) {
        true => builder.inst(op, Flags::empty(), &args, results).next(),
        false => Some(expand_one(builder, inst)),
    };
    builder.jump(done, old.as_slice());
    builder.block = done;
    old.map(|_| builder.func.add_param(done, Type::B64))
}

/// Gives the old value.
fn update_private(
    builder: &mut Builder,
    op: AtomicOp,
    ty: Type,
    address: Value,
    operands: &[Value],
) -> Value {
    let access = Access::new(Space::Private, ty.bytes());
    let old = builder.load(access, ty, address);
    let new = apply(builder, op, old, operands);
    builder.store(access, address, new);
    old
}

/// Gives the old value.
fn expand_one(builder: &mut Builder, inst: Inst) -> Value {
    let ty = builder.ty(builder.func.result(inst));
    let word = ty.max(Type::B32);
    let (op, load, swap) = match builder.func[inst].op {
        Op::Atomic(op, access) => {
            let access = Access { align_log2: word.bytes().ilog2() as u8, ..access };
            let load = Access { ordering: Ordering::Relaxed, ..access };
            (op, Op::Load(load), Op::Atomic(AtomicOp::CompareSwap, access))
        }
        Op::BufferAtomic(op, buffer) => {
            let load = BufferAccess { align_log2: 2, flags: MemFlags::COHERENT, ..buffer };
            (op, Op::BufferLoad(load), Op::BufferAtomic(AtomicOp::CompareSwap, buffer))
        }
        Op::ImageWrite(image) => {
            let swap = Op::ImageWrite(ImageAccess { atomic: AtomicOp::CompareSwap, ..image });
            (image.atomic, swap, swap)
        }
        _ => return builder.func.result(inst),
    };
    let mut address = builder.func.args(inst).to_vec();
    let is_image = matches!(swap, Op::ImageWrite(_));
    let data_index =
        if is_image { ImageAccess::DESCRIPTOR_DWORDS } else { address.len() - op.operand_count() };
    let operands: Vec<Value> = address.drain(data_index..data_index + op.operand_count()).collect();
    if matches!(load, Op::Load(access) if access.space == Space::Private) {
        return update_private(builder, op, ty, address[0], &operands);
    }
    let shift = (ty < word).then(|| {
        let offset_index = swap.address_operand();
        let low = builder.resize(address[offset_index], Type::B32, false);
        address[offset_index] = builder.op_imm(Op::And, address[offset_index], !3);
        let byte = builder.op_imm(Op::And, low, 3);
        builder.op_imm(Op::Shl, byte, 3)
    });
    // A load would convert a texel, so the first swap finds out what is there.
    let first = if is_image { builder.constant(word, 0) } else { builder.typed(load, word, &address) };
    let (retry, done) = (builder.func.new_block(), builder.func.new_block());
    let expected = builder.func.add_param(retry, word);
    builder.jump(retry, &[first]);

    builder.block = retry;
    let field = shift.map_or(expected, |shift| builder.op(Op::LShr, &[expected, shift]));
    let old = builder.resize(field, ty, false);
    let mut new = apply(builder, op, old, &operands);
    if let Some(shift) = shift {
        let changes = builder.op(Op::Xor, &[old, new]);
        let changes = builder.resize(changes, word, false);
        let changes = builder.op(Op::Shl, &[changes, shift]);
        new = builder.op(Op::Xor, &[expected, changes]);
    }
    address.splice(data_index..data_index, [expected, new]);
    let found = builder.typed(swap, word, &address);
    let is_done = builder.icmp(IntCond::Eq, found, expected);
    builder.branch(is_done, (done, &[]), (retry, &[found]));
    builder.block = done;
    old
}

/// Of two singles whose low halves are zero.
fn bfloat_sum(builder: &mut Builder, terms: [Value; 2]) -> Value {
    let sum = builder.op(Op::FAdd, &terms);
    let upper = builder.op_imm(Op::LShr, sum, 16);
    let terms = [builder.op_imm(Op::And, upper, 1), builder.op_imm(Op::IAdd, sum, 0x7fff)];
    let (rounded, quiet) = (builder.op(Op::IAdd, &terms), builder.op_imm(Op::Or, sum, 0x40_0000));
    let is_nan = builder.fcmp(FloatCond::Uno, sum, sum);
    let result = builder.select(is_nan, quiet, rounded);
    builder.typed(Op::High, Type::B16, &[result])
}

/// The value that `op` leaves in memory.
fn apply(builder: &mut Builder, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    let operand = operands[0];
    let simple = match op {
        AtomicOp::Swap => return operand,
        AtomicOp::CompareSwap => {
            let matches = builder.icmp(IntCond::Eq, old, operand);
            return builder.select(matches, operands[1], old);
        }
        AtomicOp::Nand => {
            let both = builder.op(Op::And, &[old, operand]);
            return builder.not(both);
        }
        AtomicOp::IncWrap => {
            let (wraps, next) = (builder.icmp(IntCond::Uge, old, operand), builder.op_imm(Op::IAdd, old, 1));
            let zero = builder.constant(builder.ty(old), 0);
            return builder.select(wraps, zero, next);
        }
        AtomicOp::DecWrap => {
            // Zero wraps to the largest value, which no operand is above.
            let previous = builder.op_imm(Op::ISub, old, 1);
            return builder.op(Op::UMin, &[previous, operand]);
        }
        AtomicOp::SubIfAbove => {
            let (fits, less) =
                (builder.icmp(IntCond::Uge, old, operand), builder.op(Op::ISub, &[old, operand]));
            return builder.select(fits, less, old);
        }
        AtomicOp::OrderedAdd => {
            let ids = [old, operand].map(|pair| builder.op_imm(Op::And, pair, u32::MAX.into()));
            let (is_next, stepped) =
                (builder.icmp(IntCond::Eq, ids[0], ids[1]), builder.op_imm(Op::IAdd, old, 1));
            let [before, more] = [old, operand].map(|pair| builder.op_imm(Op::And, pair, u64::MAX << 32));
            let parts = [builder.op(Op::IAdd, &[before, more]), builder.op_imm(Op::And, stepped, 0xfff)];
            let new = builder.op(Op::Or, &parts);
            return builder.select(is_next, new, old);
        }
        AtomicOp::PackedBfloatAdd => {
            let lows = [old, operand].map(|pair| builder.op_imm(Op::Shl, pair, 16));
            let highs = [old, operand].map(|pair| builder.op_imm(Op::And, pair, 0xffff_0000));
            let halves = [lows, highs].map(|terms| bfloat_sum(builder, terms));
            return builder.op(Op::Concat, &halves);
        }
        AtomicOp::Add => Op::IAdd,
        AtomicOp::Sub => Op::ISub,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
        AtomicOp::SMin => Op::SMin,
        AtomicOp::SMax => Op::SMax,
        AtomicOp::UMin => Op::UMin,
        AtomicOp::UMax => Op::UMax,
        AtomicOp::SubSat => Op::USubSat,
        AtomicOp::FAdd => Op::FAdd,
        AtomicOp::FSub => Op::FSub,
        AtomicOp::FMin => Op::FMin,
        AtomicOp::FMax => Op::FMax,
        AtomicOp::FMinimum => Op::FMinimum,
        AtomicOp::FMaximum => Op::FMaximum,
        AtomicOp::PackedFAdd => Op::Packed(Packed::FAdd),
        AtomicOp::PackedFSub => Op::Packed(Packed::FSub),
        AtomicOp::PackedFMin => Op::Packed(Packed::FMin),
        AtomicOp::PackedFMax => Op::Packed(Packed::FMax),
    };
    builder.op(simple, &[old, operand])
}
