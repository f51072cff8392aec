//! Target-independent intrinsics other than arithmetic: hints, block transfers, masked accesses and traps.

use wavesmith_ir::op::{Access, MachineOp, MemFlags, Space, SystemValue};
use wavesmith_ir::{Builder, Op, Type};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::access::Place;
use crate::lower::bits::resize;
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, if_then, single, transfer, vector};
use crate::types::{Scalar, Ty};

/// The numbers that HSA's trap handler knows.
const ABORT_TRAP: u16 = 2;
const DEBUG_TRAP: u16 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Generic {
    /// Tells an optimiser something that we do not use. Any result is unspecified.
    Hint,
    /// Gives its first argument.
    Identity,
    IsConstant,
    ObjectSize,
    PointerMask,
    Copy,
    Move,
    Fill,
    /// `masked.load` or `masked.gather`.
    MaskedLoad,
    /// `masked.store` or `masked.scatter`.
    MaskedStore,
    Machine(MachineOp, u16),
    /// An integer of this type, at this offset from a pointer that the launch provides.
    LaunchValue(SystemValue, u8, Type),
}

impl Generic {
    pub fn from_name(name: &str) -> Option<Generic> {
        use Generic::*;
        Some(match name {
            "lifetime.start"
            | "lifetime.end"
            | "assume"
            | "donothing"
            | "sideeffect"
            | "prefetch"
            | "fake.use"
            | "invariant.start"
            | "invariant.end"
            | "var.annotation"
            | "dbg.value"
            | "dbg.declare"
            | "dbg.assign"
            | "dbg.label"
            | "pseudoprobe"
            | "experimental.noalias.scope.decl"
            | "experimental.convergence.entry"
            | "experimental.convergence.anchor"
            | "experimental.convergence.loop" => Hint,
            "expect"
            | "expect.with.probability"
            | "ssa.copy"
            | "annotation"
            | "ptr.annotation"
            | "launder.invariant.group"
            | "strip.invariant.group" => Identity,
            "is.constant" => IsConstant,
            "objectsize" => ObjectSize,
            "ptrmask" => PointerMask,
            "memcpy" | "memcpy.inline" => Copy,
            "memmove" => Move,
            "memset" | "memset.inline" => Fill,
            "masked.load" | "masked.gather" => MaskedLoad,
            "masked.store" | "masked.scatter" => MaskedStore,
            "trap" => Machine(MachineOp::Trap, ABORT_TRAP),
            "debugtrap" => Machine(MachineOp::Trap, DEBUG_TRAP),
            "readcyclecounter" => Machine(MachineOp::Clock, 0),
            "readsteadycounter" => Machine(MachineOp::RealTime, 0),
            _ => {
                let (what, axis) = name.strip_prefix("r600.read.")?.rsplit_once('.')?;
                let axis = ["x", "y", "z"].iter().position(|&known| known == axis)? as u8;
                match what {
                    "local.size" => LaunchValue(SystemValue::DispatchPtr, 4 + 2 * axis, Type::B16),
                    "global.size" => LaunchValue(SystemValue::DispatchPtr, 12 + 4 * axis, Type::B32),
                    "ngroups" => LaunchValue(SystemValue::HiddenArgPtr, 4 * axis, Type::B32),
                    _ => return None,
                }
            }
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn generic_intrinsic(&mut self, generic: Generic, call: &Call) -> Result<Parts> {
        match generic {
            Generic::Hint => self.undefined(call.result),
            Generic::Identity => Ok(self.like_result(call, 1)?.0[0].parts.clone()),
            Generic::IsConstant => {
                let [value] = self.exactly(&call.args)?;
                let is_constant = value.parts.iter().all(|&part| self.b.func.as_constant(part).is_some());
                Ok(single(self.b.bool(is_constant)))
            }
            Generic::ObjectSize => {
                let [_, wants_minimum, _, _] = self.exactly(&call.args)?;
                let int = Int(self.scalar(call.result, Scalar::is_int)?.bits());
                let unknown = if self.switch_argument(wants_minimum)? { 0 } else { -1 };
                Ok(int.constant(&mut self.b, unknown))
            }
            Generic::PointerMask => {
                let [pointer, mask] = self.exactly(&call.args)?;
                let bits = self.element(pointer.ty, |element| matches!(element, Scalar::Ptr(_)))?.bits();
                self.require_type(mask.ty, pointer.ty.with_element(Scalar::Int(bits as u16)))?;
                let masked =
                    &mut |b: &mut Builder, args: &[Parts]| Int(bits).op(b, Op::And, &args[0], &args[1]);
                Ok(vector::map(&mut self.b, pointer.ty, &call.args, masked).parts)
            }
            Generic::Copy | Generic::Move | Generic::Fill => {
                self.transfer(generic, call).map(|()| Parts::new())
            }
            Generic::MaskedLoad => self.masked_load(call),
            Generic::MaskedStore => self.masked_store(call).map(|()| Parts::new()),
            Generic::Machine(op, immediate) => self.direct(Op::Machine(op, immediate), call, &call.args),
            Generic::LaunchValue(pointer, offset, ty) => {
                let b = &mut self.b;
                let base =
                    Place::new(b.typed(Op::System(pointer), Type::B64, &[]), Access::new(Space::Constant, 4));
                let value = base.offset(b, offset.into()).load_units(b, 1, ty)[0];
                Ok(single(resize(b, value, Type::B32, false)))
            }
        }
    }

    fn transfer(&mut self, kind: Generic, call: &Call) -> Result<()> {
        let [to, source, length, is_volatile] = self.exactly(&call.args)?;
        let flags = if self.switch_argument(is_volatile)? { MemFlags::VOLATILE } else { MemFlags::empty() };
        self.scalar(length.ty, |scalar| scalar.is_int() && scalar.bits() <= 64)?;
        let length = length.parts[0];
        let mut to = self.writable_place(to, call.aligns[0])?;
        to.access.flags = flags;
        if let Generic::Fill = kind {
            self.require_type(source.ty, Ty::int(8))?;
            transfer::fill(&mut self.b, to, source.parts[0], length);
            return Ok(());
        }
        let mut from = self.place(source, call.aligns[1])?;
        from.access.flags = flags;
        match kind {
            Generic::Copy => transfer::copy(&mut self.b, to, from, length),
            _ if to.buffer.or(from.buffer).is_some() => {
                return Err(self.unsupported_use("on `ptr addrspace(7)`"));
            }
            _ => transfer::copy_overlapping(&mut self.b, to, from, length),
        }
        Ok(())
    }

    /// Before LLVM 22 the alignment is an argument after the pointer; since, it is the pointer's attribute.
    fn masked_alignment<'c>(
        &self,
        args: &'c [Operand],
        expected: usize,
        attribute: u32,
    ) -> Result<(u32, &'c [Operand])> {
        match args.split_first() {
            Some((align, rest)) if rest.len() == expected => Ok((self.field(align, 32)?, rest)),
            _ => Ok((attribute, args)),
        }
    }

    /// The place of each element of a masked access, given one pointer or a vector of them.
    fn masked_places(&mut self, pointer: &Operand, align: u32, ty: Ty, mask: &Operand) -> Result<Vec<Place>> {
        let Ty::Vector(length, element) = ty else { return Err(self.wrong_type(ty)) };
        self.require_type(mask.ty, Ty::Vector(length, Scalar::Int(1)))?;
        let step = self
            .context
            .types
            .step(ty, None)
            .ok_or_else(|| self.unsupported_use(format_args!("of `{element}`")))?;
        let places = (0..ty.length()).map(|index| match pointer.ty {
            Ty::Vector(count, scalar) if count == length => {
                let own = Operand { ty: Ty::Scalar(scalar), parts: pointer.element(&mut self.b, index) };
                self.place(&own, align)
            }
            _ => {
                // The address of an element that is masked off need not lie in the object.
                let mut place = self.place(pointer, align)?;
                place.address = self.b.op_imm(Op::PtrAdd, place.address, step.bytes(index as i64));
                place.access = place.access.at_offset(step.bytes(index as i64));
                Ok(place)
            }
        });
        places.collect()
    }

    fn masked_load(&mut self, call: &Call) -> Result<Parts> {
        let (pointer, rest) = call.args.split_first().ok_or_else(|| self.wrong_count())?;
        let (align, rest) = self.masked_alignment(rest, 2, call.aligns[0])?;
        let [mask, fallback] = self.exactly(rest)?;
        self.require_type(fallback.ty, call.result)?;
        let places = self.masked_places(pointer, align, call.result, mask)?;
        let ty = Ty::Scalar(self.element(call.result, |_| true)?);
        let mut elements = Parts::new();
        for (index, place) in places.into_iter().enumerate() {
            let otherwise = fallback.element(&mut self.b, index);
            elements.extend(if_then(&mut self.b, mask.parts[index], &otherwise, &mut |b| place.load(b, ty)));
        }
        Ok(Operand::pack(&mut self.b, call.result, elements).parts)
    }

    fn masked_store(&mut self, call: &Call) -> Result<()> {
        let [value, pointer, rest @ ..] = &call.args[..] else { return Err(self.wrong_count()) };
        let (align, rest) = self.masked_alignment(rest, 1, call.aligns[1])?;
        let [mask] = self.exactly(rest)?;
        self.element(pointer.ty, |element| !matches!(element, Scalar::Ptr(space) if space.is_constant()))?;
        let ty = Ty::Scalar(self.element(value.ty, |_| true)?);
        for (index, place) in self.masked_places(pointer, align, value.ty, mask)?.into_iter().enumerate() {
            if_then(&mut self.b, mask.parts[index], &[], &mut |b| {
                let element = value.element(b, index);
                place.store(b, ty, &element);
                Parts::new()
            });
        }
        Ok(())
    }
}
