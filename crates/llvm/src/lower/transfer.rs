//! `memcpy`, `memmove` and `memset`: straight code for short constant lengths, else loops.

use wavesmith_ir::op::{IntCond, Space};
use wavesmith_ir::{Builder, Op, Type, Value};

use super::access::Place;
use super::bits::{concat, resize};
use super::{Parts, do_while, if_then, single};

/// The longest transfer that is written out. Straight code lets the variables at its ends stay in registers.
const MAX_STRAIGHT_BYTES: u64 = 512;
/// The longest overlapping move that is loaded whole before any of it is stored.
const MAX_BUFFERED_BYTES: u64 = 128;
/// What one trip of a loop moves.
const CHUNK_BYTES: u64 = 16;

#[derive(Clone, Copy)]
enum Source {
    Memory(Place),
    /// One byte, repeated in each of `B8`, `B16` and `B32`.
    Fill([Value; 3]),
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Place,
    from: Source,
}

pub fn copy(b: &mut Builder, to: Place, from: Place, length: Value) {
    Transfer { to, from: Source::Memory(from) }.forward(b, length);
}

pub fn fill(b: &mut Builder, to: Place, byte: Value, length: Value) {
    let pair = concat(b, byte, byte);
    Transfer { to, from: Source::Fill([byte, pair, concat(b, pair, pair)]) }.forward(b, length);
}

/// Neither place may be in a buffer.
pub fn copy_overlapping(b: &mut Builder, to: Place, from: Place, length: Value) {
    let transfer = Transfer { to, from: Source::Memory(from) };
    if !to.access.space.writable().intersects(from.access.space.writable()) {
        return transfer.forward(b, length);
    }
    if let Some(bytes @ ..=MAX_BUFFERED_BYTES) = b.func.as_constant(length) {
        let runs: Vec<_> =
            runs(0, bytes).map(|run| (run.0, transfer.offset(b, run.0).read(b, run.1, run.2))).collect();
        for (offset, values) in runs {
            to.offset(b, offset).store_units(b, &values);
        }
        return;
    }
    let [target, source] = [to, from].map(|place| match place.access.space {
        space if space == Space::Flat || to.access.space == from.access.space => place.address,
        space => b.op(Op::ToFlat(space), &[place.address]),
    });
    let moves_up = b.icmp(IntCond::Ugt, target, source);
    let [backward, forward, done] = [(); 3].map(|()| b.func.new_block());
    b.branch(moves_up, (backward, &[]), (forward, &[]));
    b.block = backward;
    transfer.backward(b, length);
    b.jump(done, &[]);
    b.block = forward;
    transfer.forward(b, length);
    b.jump(done, &[]);
    b.block = done;
}

/// Covers a range of bytes with accesses: the offset of each, its number of values and their type.
fn runs(mut offset: u64, end: u64) -> impl Iterator<Item = (u64, usize, Type)> {
    std::iter::from_fn(move || {
        let (count, unit) = match end - offset {
            0 => return None,
            1 => (1, Type::B8),
            2 | 3 => (1, Type::B16),
            left => (left.min(CHUNK_BYTES) / 4, Type::B32),
        };
        let start = offset;
        offset += count * u64::from(unit.bytes());
        Some((start, count as usize, unit))
    })
}

impl Transfer {
    fn moved(self, b: &mut Builder, step: &dyn Fn(Place, &mut Builder) -> Place) -> Transfer {
        let from =
            if let Source::Memory(place) = self.from { Source::Memory(step(place, b)) } else { self.from };
        Transfer { to: step(self.to, b), from }
    }

    fn offset(self, b: &mut Builder, bytes: u64) -> Transfer {
        self.moved(b, &|place, b| place.offset(b, bytes))
    }

    fn read(self, b: &mut Builder, count: usize, unit: Type) -> Parts {
        match self.from {
            Source::Memory(place) => place.load_units(b, count, unit),
            Source::Fill(patterns) => Parts::from_elem(patterns[unit.bytes().ilog2() as usize], count),
        }
    }

    fn straight(self, b: &mut Builder, start: u64, end: u64) {
        for (offset, count, unit) in runs(start, end) {
            let here = self.offset(b, offset);
            let values = here.read(b, count, unit);
            here.to.store_units(b, &values);
        }
    }

    fn forward(self, b: &mut Builder, length: Value) {
        let constant = b.func.as_constant(length);
        if let Some(bytes @ ..=MAX_STRAIGHT_BYTES) = constant {
            return self.straight(b, 0, bytes);
        }
        let [zero, whole, length] = bounds(b, length);
        self.repeat(b, zero, whole, CHUNK_BYTES, Op::IAdd);
        match constant {
            Some(bytes) => self.straight(b, bytes - bytes % CHUNK_BYTES, bytes),
            None => self.repeat(b, whole, length, 1, Op::IAdd),
        }
    }

    fn backward(self, b: &mut Builder, length: Value) {
        let [zero, whole, length] = bounds(b, length);
        self.repeat(b, length, whole, 1, Op::ISub);
        self.repeat(b, whole, zero, CHUNK_BYTES, Op::ISub);
    }

    /// Moves the bytes between two offsets, `step` at a time, going up (`IAdd`) or down (`ISub`).
    fn repeat(self, b: &mut Builder, start: Value, end: Value, step: u64, direction: Op) {
        let has_work = b.icmp(IntCond::Ne, start, end);
        if_then(b, has_work, &[], &mut |b| {
            do_while(b, &[start], &mut |b, state| {
                let next = b.op_imm(direction, state[0], step);
                let offset = if direction == Op::IAdd { state[0] } else { next };
                self.moved(b, &|place, b| place.advance(b, offset, step)).straight(b, 0, step);
                (single(next), b.icmp(IntCond::Ne, next, end))
            });
            Parts::new()
        });
    }
}

/// Zero, the end of the last whole chunk, and the length, in one type.
fn bounds(b: &mut Builder, length: Value) -> [Value; 3] {
    let is_short =
        b.func.as_constant(length).map_or(b.ty(length) < Type::B64, |bytes| bytes <= u32::MAX.into());
    let ty = if is_short { Type::B32 } else { Type::B64 };
    let length = resize(b, length, ty, false);
    [b.constant(ty, 0), b.op_imm(Op::And, length, !(CHUNK_BYTES - 1)), length]
}
