//! Addresses as a base and a constant offset.

use wavesmith_ir::assembly::AssemblyKind;
use wavesmith_ir::op::{MemFlags, Spaces};
use wavesmith_ir::{Builder, Flags, Function, Op, Value};

#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// `None` for an address that is only a constant.
    pub base: Option<Value>,
    pub offset: i64,
    /// What the addition promises.
    pub flags: Flags,
}

/// How a part of an address gets to the width of the whole.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Widening {
    None,
    Unsigned,
    Signed,
}

impl Widening {
    /// What an operation must promise to give the same if its operands are widened first.
    pub fn promise(self) -> Flags {
        match self {
            Widening::None => Flags::empty(),
            Widening::Unsigned => Flags::NO_UNSIGNED_WRAP,
            Widening::Signed => Flags::NO_SIGNED_WRAP,
        }
    }
}

const EVERY_PROMISE: Flags = Flags::NO_UNSIGNED_WRAP.union(Flags::IN_BOUNDS);

impl Address {
    pub fn of(func: &Function, value: Value) -> Address {
        let constant = |value| func.as_constant(value).map(|bits| func.ty(value).signed(bits));
        if let Some(offset) = constant(value) {
            return Address { base: None, offset, flags: EVERY_PROMISE };
        }
        if let Some(inst) = func.producer(value)
            && matches!(func[inst].op, Op::PtrAdd | Op::IAdd)
            && let Some(offset) = constant(func.args(inst)[1])
        {
            return Address {
                base: Some(func.args(inst)[0]),
                offset,
                flags: func[inst].flags & EVERY_PROMISE,
            };
        }
        Address { base: Some(value), offset: 0, flags: EVERY_PROMISE }
    }

    /// Appends what computes this address, with the type of `like`.
    pub fn build(self, builder: &mut Builder, like: Value, is_pointer: bool) -> Value {
        let offset = builder.constant(builder.ty(like), self.offset as u64);
        match self.base {
            None => offset,
            Some(base) if self.offset == 0 => base,
            Some(base) if is_pointer => builder.flagged(Op::PtrAdd, self.flags, &[base, offset]),
            Some(base) => builder.flagged(Op::IAdd, self.flags - Flags::IN_BOUNDS, &[base, offset]),
        }
    }
}

/// The address `bytes` further into an access that starts at `start`.
pub fn advance(builder: &mut Builder, start: Value, bytes: u64, is_pointer: bool) -> Value {
    if bytes == 0 {
        return start;
    }
    let address = Address::of(builder.func, start);
    Address { offset: address.offset.wrapping_add(bytes as i64), ..address }.build(builder, start, is_pointer)
}

/// The memories whose contents decide what a reading operation gives.
pub fn spaces_read(op: Op) -> Spaces {
    let (flags, spaces) = match op {
        Op::Load(access) => (access.flags, access.space.writable()),
        Op::BufferLoad(buffer) => (buffer.flags, Spaces::GLOBAL),
        Op::ImageRead(image) => (image.flags, Spaces::GLOBAL),
        Op::IntersectRay(test) => (test.flags, Spaces::GLOBAL),
        Op::LoadTransposed(_) => return Spaces::GLOBAL,
        Op::LoadColumns(_) => return Spaces::LDS,
        _ => return Spaces::empty(),
    };
    if flags.contains(MemFlags::INVARIANT) { Spaces::empty() } else { spaces }
}

/// The memories that may look different to this lane after `op`.
pub fn spaces_changed(op: Op) -> Spaces {
    match op {
        Op::Store(access) if access.is_plain() => access.space.writable(),
        Op::BufferStore(buffer) if buffer.is_plain() => Spaces::GLOBAL,
        Op::BvhStack(_) => Spaces::LDS,
        Op::Kill
        | Op::Demote
        | Op::IsLive
        | Op::QuadIsLive
        | Op::Export(_)
        | Op::ExportRow(_)
        | Op::Opaque(_) => Spaces::empty(),
        Op::Assembly(AssemblyKind::Volatile, _) => Spaces::empty(),
        _ if op.has_side_effect() => Spaces::all(),
        _ => Spaces::empty(),
    }
}

/// Whether a reading operation may see the writes of others with no fence before it.
pub fn is_coherent(op: Op) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) => access.flags.contains(MemFlags::COHERENT),
        Op::BufferLoad(buffer) => buffer.flags.contains(MemFlags::COHERENT) || buffer.policy != 0,
        Op::ImageRead(image) => image.flags.contains(MemFlags::COHERENT) || image.policy != 0,
        _ => false,
    }
}

/// Whether `op` is a load that gives the same wherever it stands, and so may be moved down.
pub fn is_invariant_load(op: Op) -> bool {
    matches!(op, Op::Load(_) | Op::BufferLoad(_)) && !op.has_side_effect() && spaces_read(op).is_empty()
}

/// Whether `op` is an invariant load that may also run where it was not reached.
pub fn is_speculatable_load(op: Op) -> bool {
    let flags = match op {
        Op::Load(access) => access.flags,
        Op::BufferLoad(buffer) => buffer.flags,
        _ => return false,
    };
    flags.contains(MemFlags::SPECULATABLE) && is_invariant_load(op)
}
