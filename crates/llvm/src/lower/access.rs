//! Loads, stores and atomics of scalars and vectors, through plain and buffer pointers.

use smallvec::SmallVec;
use wavesmith_ir::op::{Access, AtomicOp, BufferAccess, Fence, Ordering, Scope, Spaces};
use wavesmith_ir::{Builder, Flags, Op, Type, Value, limits};

use super::Parts;
use super::bits::Bits;
use crate::types::{Ty, container};

/// Where an access goes, and how.
#[derive(Clone, Copy)]
pub struct Place {
    /// With `buffer`, an offset into it.
    pub address: Value,
    pub buffer: Option<[Value; 4]>,
    pub access: Access,
}

/// How a dense scalar or vector moves: the number of values and their type.
pub fn units(ty: Ty) -> (usize, Type) {
    let (count, stride) = ty.parts();
    if stride >= 8 && stride == container(stride).bits() && ty.bits().is_multiple_of(stride) {
        return (count, container(stride));
    }
    let bytes = ty.bits().div_ceil(8);
    let unit = 1 << bytes.trailing_zeros().min(2);
    ((bytes / unit) as usize, container(unit * 8))
}

/// Turns what `units` asked for into parts.
pub fn from_units(b: &mut Builder, ty: Ty, values: Parts) -> Parts {
    let stride = b.ty(values[0]).bits();
    if stride == ty.parts().1 { values } else { Bits { parts: &values, stride }.read(b, 0, ty) }
}

impl Place {
    pub fn new(address: Value, access: Access) -> Place {
        Place { address, buffer: None, access }
    }

    /// A constant number of bytes further on, within the same object.
    pub fn offset(self, b: &mut Builder, bytes: u64) -> Place {
        if bytes == 0 {
            return self;
        }
        let distance = b.constant(b.ty(self.address), bytes);
        self.advance(b, distance, bytes)
    }

    /// `distance` bytes further on, within the same object. The distance is a multiple of `multiple`.
    pub fn advance(self, b: &mut Builder, distance: Value, multiple: u64) -> Place {
        let distance = super::bits::resize(b, distance, b.ty(self.address), false);
        let address =
            b.flagged(Op::PtrAdd, Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP, &[self.address, distance]);
        Place { address, access: self.access.at_offset(multiple), ..self }
    }

    pub fn load(self, b: &mut Builder, ty: Ty) -> Parts {
        let (count, unit) = units(ty);
        let values = self.load_units(b, count, unit);
        from_units(b, ty, values)
    }

    pub fn store(self, b: &mut Builder, ty: Ty, parts: &[Value]) {
        let (count, unit) = units(ty);
        if unit.bits() == ty.parts().1 {
            return self.store_units(b, parts);
        }
        let values = Bits::of(ty, parts).split(b, 0, count as u32 * unit.bits(), unit.bits());
        self.store_units(b, &values);
    }

    pub fn load_units(self, b: &mut Builder, count: usize, unit: Type) -> Parts {
        let mut values = Parts::new();
        while values.len() < count {
            let place = self.offset(b, values.len() as u64 * u64::from(unit.bytes()));
            let types =
                &[unit; limits::MAX_ACCESS_VALUES][..limits::MAX_ACCESS_VALUES.min(count - values.len())];
            values.extend(place.emit(b, Op::Load(place.access), &[], types));
        }
        values
    }

    pub fn store_units(self, b: &mut Builder, values: &[Value]) {
        let mut offset = 0;
        for run in values.chunks(limits::MAX_ACCESS_VALUES) {
            let place = self.offset(b, offset);
            place.emit(b, Op::Store(place.access), run, &[]);
            offset += run.len() as u64 * u64::from(b.ty(run[0]).bytes());
        }
    }

    /// Gives the old value.
    pub fn atomic(self, b: &mut Builder, op: AtomicOp, operands: &[Value]) -> Value {
        self.emit(b, Op::Atomic(op, self.access), operands, &[b.ty(operands[0])]).at(0)
    }

    /// Emits a `Load`, `Store` or `Atomic`, or what does the same to a buffer.
    fn emit(self, b: &mut Builder, op: Op, data: &[Value], types: &[Type]) -> wavesmith_ir::Results {
        let mut args = SmallVec::<[Value; 24]>::new();
        let Some(descriptor) = self.buffer else {
            args.push(self.address);
            args.extend_from_slice(data);
            return b.inst(op, Flags::empty(), &args, types);
        };
        let Access { align_log2, flags, ordering, scope, .. } = self.access;
        let mut buffer = BufferAccess { align_log2, flags, ..BufferAccess::default() };
        if ordering != Ordering::NotAtomic {
            buffer.scope = scope.max(Scope::Wave);
        }
        let op = match op {
            Op::Atomic(atomic, _) => Op::BufferAtomic(atomic, buffer),
            Op::Store(_) => Op::BufferStore(buffer),
            _ => Op::BufferLoad(buffer),
        };
        let zero = b.u32(0);
        args.extend(descriptor.into_iter().chain([zero, self.address, zero]).chain(data.iter().copied()));
        if ordering.releases() {
            fence(b, Ordering::Release, scope);
        }
        let results = b.inst(op, Flags::empty(), &args, types);
        if ordering.acquires() {
            fence(b, Ordering::Acquire, scope);
        }
        results
    }
}

pub fn fence(b: &mut Builder, ordering: Ordering, scope: Scope) {
    b.effect(Op::Fence(Fence { ordering, scope, spaces: Spaces::GLOBAL | Spaces::LDS }), &[]);
}
