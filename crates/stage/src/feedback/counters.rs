//! How a group of a primitive shader takes its room in the buffers, and counts its primitives for queries.
//!
//! In the order of their ids, groups add all that they need to a counter for each buffer. One that does not get it all
//! gives the rest back later. A later group may see too high a count meanwhile, but would not have fitted anyway.
//! gfx11 has the counters in GDS, and gfx12 in the driver's control buffer.

use wavesmith_ir::feedback::{Buffer, MAX_BUFFERS};
use wavesmith_ir::op::{Access, AtomicOp, IntCond, MachineOp, MemFlags, Ordering, Scope, Space};
use wavesmith_ir::shader::MAX_STREAMS;
use wavesmith_ir::{Location, Op, Type, Value};
use wavesmith_isa::Opcode;

use crate::description::UserSgpr;
use crate::exchange;
use crate::flow::Field;
use crate::lowering::Lowering;

const ORDERED_ID: Field = (Location::Sgpr(2), 0, 12);
/// The dword of a descriptor with its size.
const BYTES: usize = 2;

/// Places in the control buffer, which starts with the dword from which each buffer's counter counts. Each has four
/// entries of 8 bytes: primitives that were offered and that were written, and an ordered id with a buffer's counter.
const PRIMITIVES: [u32; 2] = [16, 48];
const PAIRS: u32 = 80;
/// In GDS the buffers' counters come first. From here on each stream has the same two.
const FIRST_STREAM_REGISTER: u16 = 8;
/// Between two tries, in units of 64 cycles.
const PAUSE: u16 = 2;

/// What a group may write.
pub(super) struct Room {
    /// For each of the shader's buffers, its first byte.
    pub starts: Vec<Value>,
    pub primitives: [Option<Value>; MAX_STREAMS],
}

/// One buffer. All count dwords.
struct Claim<'a> {
    buffer: &'a Buffer,
    size: Value,
    needed: Value,
}

/// For the group's first wave, with all its lanes. `tell` runs in one of them.
pub(super) fn reserve(
    lowering: &mut Lowering,
    corners: u32,
    offered: [Option<Value>; MAX_STREAMS],
    tell: impl FnOnce(&mut Lowering, Room),
) {
    let (zero, has_gds) = (lowering.code.u32(0), lowering.target.has(Opcode::DsAddGsRegRtn));
    let of_stream =
        |counts: &[Option<Value>], buffer: &Buffer| counts[usize::from(buffer.stream)].unwrap_or(zero);
    let mut claims = Vec::new();
    for buffer in &lowering.interface.feedback.buffers {
        let bytes = super::descriptor(lowering, buffer)[BYTES];
        let size = lowering.code.op_imm(Op::LShr, bytes, 2);
        let all = lowering.scaled(of_stream(&offered, buffer), corners * buffer.stride);
        let is_bound = lowering.code.icmp(IntCond::Ne, size, zero);
        let needed = lowering.code.select(is_bound, all, zero);
        claims.push(Claim { buffer, size, needed });
    }
    let read_offset = |claim: &Claim| {
        // PAL writes them without invalidating the scalar cache.
        let address = control(lowering, 4 * u32::from(claim.buffer.index));
        lowering.code.load(
            Access { flags: MemFlags::COHERENT, ..Access::new(Space::Global, 4) },
            Type::B32,
            address,
        )
    };
    let offsets: Vec<Value> = claims.iter().map(read_offset).collect();
    let in_memory = (!has_gds).then(|| add_in_memory(lowering, &claims));
    let lane = lowering.lane();
    let after = lowering.begin_if_zero(lane);
    let counts = in_memory.unwrap_or_else(|| add_in_gds(lowering, &claims));

    let (mut primitives, mut starts) = (offered, Vec::new());
    for ((claim, count), offset) in claims.iter().zip(counts).zip(offsets) {
        let start = lowering.code.op(Op::IAdd, &[offset, count]);
        let free = lowering.code.op(Op::USubSat, &[claim.size, start]);
        let fitting = lowering.code.op_imm(Op::UDiv, free, (corners * claim.buffer.stride).into());
        let least = lowering.code.op(Op::UMin, &[of_stream(&primitives, claim.buffer), fitting]);
        primitives[usize::from(claim.buffer.stream)] = Some(least);
        starts.push(lowering.code.op_imm(Op::Shl, start, 2));
    }
    tell(lowering, Room { starts, primitives });
    for claim in &claims {
        let used = lowering.scaled(of_stream(&primitives, claim.buffer), corners * claim.buffer.stride);
        let is_short = lowering.code.icmp(IntCond::Ne, used, claim.needed);
        let (next, index) = (lowering.begin_if(is_short), claim.buffer.index);
        let change = lowering.code.op(Op::ISub, &[used, claim.needed]);
        add(lowering, index.into(), PAIRS + 8 * u32::from(index) + 4, change);
        lowering.end_if(next);
    }
    for (stream, counts) in (0..).zip(offered.into_iter().zip(primitives)) {
        for (half, count) in (0..).zip([counts.0, counts.1].into_iter().flatten()) {
            let place = PRIMITIVES[usize::from(half)] + 8 * u32::from(stream);
            let count = if has_gds { count } else { lowering.code.resize(count, Type::B64, false) };
            add(lowering, FIRST_STREAM_REGISTER + 2 * stream + half, place, count);
        }
    }
    lowering.end_if(after);
}

/// The address of a byte in the control buffer.
fn control(lowering: &mut Lowering, offset: u32) -> Value {
    let low = lowering.user_sgpr(UserSgpr::FeedbackControl);
    let start = lowering.code.typed(Op::ToFlat(Space::Constant32), Type::B64, &[low]);
    lowering.code.op_imm(Op::PtrAdd, start, offset.into())
}

fn atomic(lowering: &mut Lowering, op: AtomicOp, address: Value, operand: Value) -> Value {
    let ty = lowering.code.ty(operand);
    let plain = Access::new(Space::Global, ty.bytes());
    let access =
        Access { flags: MemFlags::NOT_REMOTE, ordering: Ordering::Relaxed, scope: Scope::Agent, ..plain };
    lowering.code.typed(Op::Atomic(op, access), ty, &[address, operand])
}

/// Adds to a counter, which is this register in GDS or at this place in the control buffer. Gives its old value.
fn add(lowering: &mut Lowering, register: u16, place: u32, amount: Value) -> Value {
    if lowering.target.has(Opcode::DsAddGsRegRtn) {
        return lowering.code.typed(
            Op::Machine(MachineOp::AddToStreamRegister, register),
            Type::B32,
            &[amount],
        );
    }
    let address = control(lowering, place);
    atomic(lowering, AtomicOp::Add, address, amount)
}

/// Gives the old counts. Every group must take its turn, or the next would wait for ever.
fn add_in_gds(lowering: &mut Lowering, claims: &[Claim]) -> Vec<Value> {
    let id = lowering.read(ORDERED_ID);
    lowering.code.effect(Op::Machine(MachineOp::OrderedTurn, 0), &[id]);
    let counts =
        claims.iter().map(|claim| add(lowering, claim.buffer.index.into(), 0, claim.needed)).collect();
    lowering.code.effect(Op::Machine(MachineOp::OrderedTurn, 1), &[id]);
    counts
}

/// Likewise, with a lane for each pair, so that all their ids advance whichever buffers a pipeline uses.
fn add_in_memory(lowering: &mut Lowering, claims: &[Claim]) -> Vec<Value> {
    let (zero, lane, result) = (lowering.code.u32(0), lowering.lane(), exchange::new_variable(lowering));
    exchange::write_variable(lowering, result, zero);
    // The driver makes the ids agree when it binds buffers. Without any they may not.
    let sizes = claims.iter().fold(zero, |all, claim| lowering.code.op(Op::Or, &[all, claim.size]));
    let (is_bound, pairs) =
        (lowering.code.icmp(IntCond::Ne, sizes, zero), lowering.code.u32(MAX_BUFFERS as u32));
    let pairs = lowering.code.select(is_bound, pairs, zero);
    let has_pair = lowering.code.icmp(IntCond::Ult, lane, pairs);
    let after = lowering.begin_if(has_pair);
    let needed = claims.iter().fold(zero, |others, claim| {
        let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), lane, claim.buffer.index.into());
        lowering.code.select(is_it, claim.needed, others)
    });
    let (id, first, offset) = (lowering.read(ORDERED_ID), control(lowering, PAIRS), lowering.scaled(lane, 8));
    let offset = lowering.code.resize(offset, Type::B64, false);
    let (address, operand) = (lowering.advance(first, offset), lowering.code.op(Op::Concat, &[id, needed]));

    let [attempt, wait, done] = [(); 3].map(|()| lowering.code.func.new_block());
    lowering.end_if(attempt);
    let old = atomic(lowering, AtomicOp::OrderedAdd, address, operand);
    let (due, count) = (lowering.code.resize(old, Type::B32, false), lowering.code.op(Op::High, &[old]));
    let is_its_turn = lowering.code.icmp(IntCond::Eq, due, id);
    lowering.code.branch(is_its_turn, (done, &[]), (wait, &[]));
    lowering.code.block = wait;
    lowering.code.effect(Op::Machine(MachineOp::Sleep, PAUSE), &[]);
    lowering.code.jump(attempt, &[]);
    lowering.code.block = done;
    exchange::write_variable(lowering, result, count);
    lowering.end_if(after);

    let counts = exchange::read_variable(lowering, result);
    claims.iter().map(|claim| lowering.code.op_imm(Op::ReadLane, counts, claim.buffer.index.into())).collect()
}
