//! Variables, addresses, loads, stores and atomics.

use smallvec::SmallVec;
use wavesmith_ir::op::{Access, AtomicOp, IntCond, MemFlags, Ordering, Space};
use wavesmith_ir::{Builder, Flags, Op, SlotData, Type, Value, limits};

use super::Translator;
use crate::error::{Result, within};
use crate::lower::access::{self, Place, from_units};
use crate::lower::bits::Bits;
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, do_while, single, vector};
use crate::syntax::instruction::{Memory, Term};
use crate::types::{Scalar, Ty};

impl Translator<'_, '_> {
    /// Gives the address of a new private variable.
    pub(super) fn new_slot(&mut self, size: u64, align: u32) -> Result<Value> {
        within(size.max(align.into()), limits::MAX_DATA_BYTES, self.at, "the size of the variable in bytes")?;
        let slot = self.b.func.slots.push(SlotData { size: size as u32, align });
        Ok(self.b.typed(Op::SlotAddr(slot), Type::B32, &[]))
    }

    /// The constant part of the offset is added last, where an access can absorb it.
    pub(super) fn element_pointer(
        &mut self,
        mut flags: Flags,
        mut pointee: Ty,
        inputs: &[Term],
    ) -> Result<Operand> {
        let base = self.operand(&inputs[0])?;
        let pointer = self.element(base.ty, |element| element.is_pointer() && element != Scalar::Resource)?;
        let mut ty = base.ty;
        let mut operands: SmallVec<[Operand; 3]> = SmallVec::new();
        let mut terms: SmallVec<[(Int, u64); 2]> = SmallVec::new();
        let (mut constant, mut is_first) = (0u64, true);
        operands.push(base);
        for index in &inputs[1..] {
            let index = self.operand(index)?;
            let int = Int(self.element(index.ty, Scalar::is_int)?.bits());
            if let Ty::Vector(length, _) = index.ty {
                if matches!(ty, Ty::Vector(other, _) if other != length) {
                    return Err(self.wrong_type(index.ty));
                }
                ty = Ty::Vector(length, pointer);
            }
            let known = self.constant_index(&index, int);
            let types = &self.context.types;
            let step = if is_first { Some(types.stride(pointee)) } else { types.step(pointee, known) };
            let step = step.ok_or_else(|| self.invalid("the index does not fit the type"))?;
            (pointee, is_first) = (step.ty, false);
            if let Some(index) = known {
                constant = constant.wrapping_add(step.bytes(index));
            } else if step.stride != 0 {
                // Adding this term first may leave the object, unless no term is negative.
                if constant != 0 && !flags.contains(Flags::NO_UNSIGNED_WRAP) {
                    flags = Flags::empty();
                }
                operands.push(index);
                terms.push((int, step.stride));
            }
        }
        let sum = Sum { flags, terms: &terms, constant };
        Ok(match ty {
            Ty::Scalar(_) => Operand { ty, parts: sum.emit(&mut self.b, &|index| &operands[index].parts) },
            _ => vector::map(&mut self.b, ty, &operands, &mut |b, args| sum.emit(b, &|index| &args[index])),
        })
    }

    /// The value of an index that is a constant, or a vector of one constant.
    fn constant_index(&self, index: &Operand, int: Int) -> Option<i64> {
        if index.ty.is_packed() || int.is_wide() || index.parts.iter().any(|&part| part != index.parts[0]) {
            return None;
        }
        let spare = 64 - int.0;
        self.b.func.as_constant(index.parts[0]).map(|bits| (bits << spare) as i64 >> spare)
    }

    /// Where a pointer points. The access is ordinary, with this alignment.
    pub fn place(&self, pointer: &Operand, align: u32) -> Result<Place> {
        match (pointer.ty, &pointer.parts[..]) {
            (Ty::Scalar(Scalar::Ptr(space)), &[address]) => {
                Ok(Place::new(address, Access::new(space, align)))
            }
            (Ty::Scalar(Scalar::BufferPtr), &[address, a, b, c, d]) => {
                Ok(Place { address, buffer: Some([a, b, c, d]), access: Access::new(Space::Global, align) })
            }
            (Ty::Scalar(Scalar::Inert(number)), _) => {
                Err(self.unsupported(format_args!("an access of `addrspace({number})`")))
            }
            _ => Err(self.wrong_type(pointer.ty)),
        }
    }

    /// As `place`, for an access that writes. Constant memory is written as the global memory that it is.
    pub fn writable_place(&self, pointer: &Operand, align: u32) -> Result<Place> {
        let mut place = self.place(pointer, align)?;
        match place.access.space {
            Space::Constant => place.access.space = Space::Global,
            Space::Constant32 => return Err(self.unsupported_use("to `addrspace(6)`")),
            _ => {}
        }
        Ok(place)
    }

    /// Completes the place of an access of a `ty`.
    #[inline]
    fn finish_place(&self, mut place: Place, ty: Ty, memory: &Memory) -> Result<Place> {
        let Memory { align, is_volatile, sync } = *memory;
        let align = if sync.is_none() && self.context.outline.data_layout.is_none() {
            self.context.types.align_without_layout(ty, align)
        } else {
            align.unwrap_or_else(|| self.context.types.layout(ty).align)
        };
        place.access = Access::new(place.access.space, align);
        place.access.flags.set(MemFlags::VOLATILE, is_volatile);
        if let Some(sync) = sync {
            (place.access.scope, place.access.ordering) = sync;
            if !Int(ty.bits()).is_native() {
                return Err(
                    self.unsupported(format_args!("an atomic access of `{}`", self.context.types.show(ty)))
                );
            }
            if align < ty.bits() / 8 {
                return Err(self.unsupported("an atomic access that is not aligned to its size"));
            }
        }
        Ok(place)
    }

    pub(super) fn load(&mut self, ty: Ty, pointer: &Term, memory: &Memory) -> Result<Operand> {
        let pointer = self.operand(pointer)?;
        let place = self.finish_place(self.place(&pointer, 1)?, ty, memory)?;
        if memory.sync.is_some() {
            let whole = place.load_units(&mut self.b, 1, Int(ty.bits()).part_type());
            return Ok(Operand { ty, parts: from_units(&mut self.b, ty, whole) });
        }
        self.load_from(place, ty)
    }

    pub fn load_from(&mut self, place: Place, ty: Ty) -> Result<Operand> {
        if let Ty::Scalar(_) = ty {
            return Ok(Operand { ty, parts: place.load(&mut self.b, ty) });
        }
        let mut parts = Parts::new();
        for (leaf, offset) in self.context.types.leaves(ty, self.at)? {
            self.require_dense(leaf)?;
            parts.extend_from_slice(&place.offset(&mut self.b, offset).load(&mut self.b, leaf));
        }
        Ok(Operand { ty, parts })
    }

    pub(super) fn store(&mut self, value: &Term, pointer: &Term, memory: &Memory) -> Result<()> {
        let (ty, value, pointer) = (value.ty, self.operand(value)?, self.operand(pointer)?);
        let place = self.finish_place(self.writable_place(&pointer, 1)?, ty, memory)?;
        if memory.sync.is_some() {
            let whole = whole(&mut self.b, &value);
            place.store_units(&mut self.b, &[whole]);
            return Ok(());
        }
        self.store_to(place, &value)
    }

    pub fn store_to(&mut self, place: Place, value: &Operand) -> Result<()> {
        let mut rest = &value.parts[..];
        for (leaf, offset) in self.context.types.leaves(value.ty, self.at)? {
            self.require_dense(leaf)?;
            let parts;
            (parts, rest) = rest.split_at(leaf.parts().0);
            place.offset(&mut self.b, offset).store(&mut self.b, leaf, parts);
        }
        Ok(())
    }

    pub(super) fn fence(&mut self, memory: &Memory) -> Result<()> {
        match memory.sync {
            None | Some((_, Ordering::Relaxed)) => return Err(self.invalid("it must acquire or release")),
            Some((scope, ordering)) => access::fence(&mut self.b, ordering, scope),
        }
        Ok(())
    }

    pub(super) fn compare_exchange(
        &mut self,
        terms: &[Term],
        memory: &Memory,
        on_failure: Ordering,
    ) -> Result<Operand> {
        let (pointer, expected) = (self.operand(&terms[0])?, self.operand(&terms[1])?);
        self.scalar(expected.ty, |scalar| !scalar.is_float())?;
        let new = self.operand_of_type(&terms[2], expected.ty)?;
        let mut place = self.finish_place(self.writable_place(&pointer, 1)?, new.ty, memory)?;
        place.access.ordering = match (place.access.ordering, on_failure) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Relaxed, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (on_success, _) => on_success,
        };
        let old = place.atomic(&mut self.b, AtomicOp::CompareSwap, &[expected.parts[0], new.parts[0]]);
        let swapped = self.b.icmp(IntCond::Eq, old, expected.parts[0]);
        Ok(Operand { ty: self.pair_type(new.ty, Ty::BOOL)?, parts: Parts::from_slice(&[old, swapped]) })
    }

    pub(super) fn atomic_rmw(&mut self, op: AtomicOp, terms: &[Term], memory: &Memory) -> Result<Operand> {
        let (pointer, value) = (self.operand(&terms[0])?, self.operand(&terms[1])?);
        let mut place = self.finish_place(self.writable_place(&pointer, 1)?, value.ty, memory)?;
        place.access.flags.set(MemFlags::NATIVE_FLOAT, self.header.unsafe_float_atomics);
        self.atomic_update(place, op, value)
    }

    /// Gives the old value.
    pub fn atomic_update(&mut self, place: Place, op: AtomicOp, value: Operand) -> Result<Operand> {
        let ty = value.ty;
        if !Int(ty.bits()).is_native() {
            return Err(self.wrong_type(ty));
        }
        let op = match float_update(op) {
            None if op == AtomicOp::Swap => op,
            None => self.scalar(ty, Scalar::is_int).map(|_| op)?,
            Some((plain, packed)) => match (self.element(ty, Scalar::is_float)?, ty.length(), packed) {
                (Scalar::Half | Scalar::Float | Scalar::Double, 1, _) => op,
                (Scalar::Half, 2, Some(packed)) => packed,
                (Scalar::BFloat, 2, _) if op == AtomicOp::FAdd => AtomicOp::PackedBfloatAdd,
                (element, ..) => return Ok(update_by_swapping(&mut self.b, place, plain, element, value)),
            },
        };
        let operand = whole(&mut self.b, &value);
        let old = place.atomic(&mut self.b, op, &[operand]);
        Ok(Operand { ty, parts: from_units(&mut self.b, ty, single(old)) })
    }
}

/// The offset of a `getelementptr`.
struct Sum<'s> {
    flags: Flags,
    /// The type and stride of each variable index.
    terms: &'s [(Int, u64)],
    constant: u64,
}

impl Sum<'_> {
    /// `operand` gives the pointer, then the variable indices.
    fn emit<'v>(&self, b: &mut Builder, operand: &dyn Fn(usize) -> &'v [Value]) -> Parts {
        let mut pointer = Parts::from_slice(operand(0));
        let ty = b.ty(pointer[0]);
        let mut scaling = self.flags & Flags::NO_UNSIGNED_WRAP;
        scaling.set(Flags::NO_SIGNED_WRAP, self.flags.contains(Flags::IN_BOUNDS));
        for (position, &(int, stride)) in self.terms.iter().enumerate() {
            let index = int.resize(b, operand(position + 1), Int(ty.bits()), true)[0];
            let (op, factor) = match stride {
                _ if stride.is_power_of_two() && stride <= ty.mask() => (Op::Shl, b.u32(stride.ilog2())),
                _ => (Op::IMul, b.constant(ty, stride)),
            };
            let offset = if stride == 1 { index } else { b.inst(op, scaling, &[index, factor], &[ty]).at(0) };
            pointer[0] = b.inst(Op::PtrAdd, self.flags, &[pointer[0], offset], &[ty]).at(0);
        }
        if self.constant & ty.mask() != 0 {
            let offset = b.constant(ty, self.constant);
            pointer[0] = b.inst(Op::PtrAdd, self.flags, &[pointer[0], offset], &[ty]).at(0);
        }
        pointer
    }
}

/// A scalar or vector of 8, 16, 32 or 64 bits as one value.
fn whole(b: &mut Builder, value: &Operand) -> Value {
    let bits = value.ty.bits();
    Bits::of(value.ty, &value.parts).split(b, 0, bits, bits)[0]
}

/// A float update that the IR has no atomic for, as a loop round a compare-and-swap.
fn update_by_swapping(b: &mut Builder, place: Place, op: Op, element: Scalar, value: Operand) -> Operand {
    let ty = value.ty;
    let plain = Place { access: Access { ordering: Ordering::NotAtomic, ..place.access }, ..place };
    let guess = plain.load_units(b, 1, Int(ty.bits()).part_type());
    let old = do_while(b, &guess, &mut |b, state| {
        let old = Operand { ty, parts: from_units(b, ty, single(state[0])) };
        let new = vector::apply(b, op, Flags::empty(), element, &[old, value.clone()]);
        let new = whole(b, &new);
        let seen = place.atomic(b, AtomicOp::CompareSwap, &[state[0], new]);
        (single(seen), b.icmp(IntCond::Ne, seen, state[0]))
    });
    Operand { ty, parts: from_units(b, ty, old) }
}

/// For a float atomic: its arithmetic, and the atomic that does it to two halves.
fn float_update(op: AtomicOp) -> Option<(Op, Option<AtomicOp>)> {
    Some(match op {
        AtomicOp::FAdd => (Op::FAdd, Some(AtomicOp::PackedFAdd)),
        AtomicOp::FSub => (Op::FSub, Some(AtomicOp::PackedFSub)),
        AtomicOp::FMin => (Op::FMin, Some(AtomicOp::PackedFMin)),
        AtomicOp::FMax => (Op::FMax, Some(AtomicOp::PackedFMax)),
        AtomicOp::FMinimum => (Op::FMinimum, None),
        AtomicOp::FMaximum => (Op::FMaximum, None),
        _ => return None,
    })
}
