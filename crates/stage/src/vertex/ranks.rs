//! Numbers some of the lanes of a primitive shader's group, without gaps.

use wavesmith_ir::op::{Access, Scope, Space};
use wavesmith_ir::{Location, Op, Type, Value};

use super::ngg::WAVE_INDEX;
use crate::flow::Field;
use crate::lowering::Lowering;

const WAVE_COUNT: Field = (Location::Sgpr(3), 28, 4);
/// The most LDS for one set: a byte for each wave.
pub const SET_BYTES: u32 = 8;

#[derive(Clone, Copy)]
pub struct Ranks {
    /// The members in the lanes before this one, and in all.
    pub before: Value,
    pub total: Value,
}

/// For all lanes of a group that has at most `threads`. Each of `sets` says whether this lane is a member. It has one
/// barrier.
pub fn rank(lowering: &mut Lowering, threads: u32, sets: &[Value]) -> Vec<Ranks> {
    let lanes = lowering.target.wave_size().lanes();
    let word = if threads <= 4 * lanes { Type::B32 } else { Type::B64 };
    let (wave, waves) = (lowering.read(WAVE_INDEX), lowering.read(WAVE_COUNT));
    let publish = |&is_member: &Value| {
        let mask =
            lowering.code.typed(Op::Ballot, if lanes == 32 { Type::B32 } else { Type::B64 }, &[is_member]);
        let (count, counts) = (
            lowering.code.op(Op::Popcount, &[mask]),
            lowering.allocate_lds("counts", word.bytes(), word.bytes()),
        );
        let (address, count) = (lowering.advance(counts, wave), lowering.code.resize(count, Type::B8, false));
        lowering.code.store(Access::new(Space::Lds, 1), address, count);
        (mask, counts)
    };
    let published: Vec<_> = sets.iter().map(publish).collect();
    lowering.share_lds(Scope::Workgroup);
    let number = |(mask, counts)| {
        let counts = lowering.code.load(Access::new(Space::Lds, word.bytes()), word, counts);
        let mut before = sum_first(lowering, counts, wave);
        for (op, half) in [Op::MbcntLo, Op::MbcntHi].into_iter().zip(dwords(lowering, mask)) {
            before = lowering.code.op(op, &[half, before]);
        }
        let total = sum_first(lowering, counts, waves);
        Ranks { before, total: lowering.code.op(Op::ReadFirstLane, &[total]) }
    };
    published.into_iter().map(number).collect()
}

fn dwords(lowering: &mut Lowering, value: Value) -> Vec<Value> {
    match lowering.code.ty(value) {
        Type::B64 => {
            vec![lowering.code.resize(value, Type::B32, false), lowering.code.op(Op::High, &[value])]
        }
        _ => vec![value],
    }
}

/// The sum of the first `count` bytes, which may be none or all.
fn sum_first(lowering: &mut Lowering, bytes: Value, count: Value) -> Value {
    // The others are shifted out in two steps, since no shift takes a whole width.
    let (half, kept) = (lowering.code.u32(4 * lowering.code.ty(bytes).bytes()), lowering.scaled(count, 4));
    let (step, zero) = (lowering.code.op(Op::ISub, &[half, kept]), lowering.code.u32(0));
    let rest = (0..2).fold(bytes, |bytes, _| lowering.code.op(Op::Shl, &[bytes, step]));
    dwords(lowering, rest)
        .into_iter()
        .fold(zero, |sum, dword| lowering.code.op(Op::SadU8, &[dword, zero, sum]))
}
