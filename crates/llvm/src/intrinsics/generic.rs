//! Target-independent intrinsics other than arithmetic: hints, block transfers, counters and traps.

use wavesmith_ir::op::{Access, MachineOp, MemFlags, Space, SystemValue};
use wavesmith_ir::{Builder, Op, Type};

use super::Call;
use crate::body::{StackIntrinsic, Translator};
use crate::error::Result;
use crate::lower::access::Place;
use crate::lower::bits::resize;
use crate::lower::int::Int;
use crate::lower::{Parts, single, transfer, vector};
use crate::types::{Scalar, Ty};

/// The number by which HSA's trap handler knows it.
const DEBUG_TRAP: u16 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Generic {
    /// Tells an optimiser something that we do not use. Any result is unspecified.
    Hint,
    /// Gives its first argument.
    Identity,
    /// Null, which says that the address of the return or of the frame is not known.
    ReturnAddress,
    Stack(StackIntrinsic),
    IsConstant,
    ObjectSize,
    PointerMask,
    Copy,
    Move,
    Fill,
    Machine(MachineOp, u16),
    /// A trap whose argument says which check failed. The handler has no use for that.
    FailedCheck,
    /// An integer of this type, at this offset from a pointer that the launch provides.
    LaunchValue(SystemValue, u8, Type),
}

impl Generic {
    pub fn from_name(name: &str) -> Option<Generic> {
        use Generic::*;
        Some(match name {
            "lifetime.start"
            | "lifetime.end"
            | "va_end"
            | "assume"
            | "donothing"
            | "sideeffect"
            | "prefetch"
            | "fake.use"
            | "invariant.start"
            | "invariant.end"
            | "var.annotation"
            | "dbg.value"
            | "dbg.addr"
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
            "returnaddress" | "frameaddress" => ReturnAddress,
            "stacksave" => Stack(StackIntrinsic::Save),
            "stackrestore" => Stack(StackIntrinsic::Restore),
            "va_start" => Stack(StackIntrinsic::StartArguments),
            "va_copy" => Stack(StackIntrinsic::CopyArguments),
            "is.constant" => IsConstant,
            "objectsize" => ObjectSize,
            "ptrmask" => PointerMask,
            "memcpy" | "memcpy.inline" => Copy,
            "memmove" => Move,
            "memset" | "memset.inline" => Fill,
            "trap" => Machine(MachineOp::Trap, MachineOp::ABORT),
            "ubsantrap" => FailedCheck,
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
            Generic::FailedCheck => {
                self.b.effect(Op::Machine(MachineOp::Trap, MachineOp::ABORT), &[]);
                self.require_type(call.result, Ty::Void).map(|()| Parts::new())
            }
            Generic::ReturnAddress => {
                let [depth] = self.exactly(&call.args)?;
                self.immediate(depth)?;
                let pointer = self.scalar(call.result, |scalar| matches!(scalar, Scalar::Ptr(_)))?;
                Ok(single(self.b.constant(pointer.part_type(), 0)))
            }
            Generic::Stack(intrinsic) => self.stack_intrinsic(intrinsic, &call.args, call.result),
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
            Generic::Copy | Generic::Move | Generic::Fill => self.transfer(generic, call),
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

    fn transfer(&mut self, kind: Generic, call: &Call) -> Result<Parts> {
        let [to, source, length, is_volatile] = self.exactly(&call.args)?;
        let flags = if self.switch_argument(is_volatile)? { MemFlags::VOLATILE } else { MemFlags::empty() };
        self.scalar(length.ty, |scalar| scalar.is_int() && scalar.bits() <= 64)?;
        let length = length.parts[0];
        let mut to = self.writable_place(to, call.aligns[0])?;
        to.access.flags = flags;
        if let Generic::Fill = kind {
            self.require_type(source.ty, Ty::int(8))?;
            transfer::fill(&mut self.b, to, source.parts[0], length);
            return Ok(Parts::new());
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
        Ok(Parts::new())
    }
}
