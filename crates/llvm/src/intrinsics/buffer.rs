//! The buffer intrinsics: `{raw,struct}[.ptr].{buffer,tbuffer}.*` and `s.buffer.load`.

use smallvec::SmallVec;
use wavesmith_ir::op::{AtomicOp, BufferAccess, BufferFormat, LdsLoad, MemFlags, Scope, Space};
use wavesmith_ir::{Flags, Op, Type, Value, limits};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::access::{from_units, units};
use crate::lower::bits::{Bits, resize};
use crate::lower::{Operand, Parts};
use crate::types::{Members, Scalar, Ty};

/// Bits of the last argument. The swizzle bit is 3 before gfx12 and 6 since.
const SWIZZLE_BITS: u64 = 1 << 3 | 1 << 6;
const VOLATILE_BIT: u64 = 1 << 31;
const POLICY_BITS: u64 = 0x7f;
/// Among the operands of a buffer access.
const OFFSET_OPERAND: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Action {
    Load,
    /// `s.buffer.load`, which has one offset.
    ScalarLoad,
    /// Each lane's value goes to its own place in LDS.
    LoadToLds,
    Store,
    Atomic(AtomicOp),
}

#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    action: Action,
    access: BufferAccess,
}

/// The operation that a buffer or image intrinsic names after `atomic.`.
pub fn atomic_op(name: &str) -> Option<AtomicOp> {
    Some(match name {
        "inc" => AtomicOp::IncWrap,
        "dec" => AtomicOp::DecWrap,
        "cond.sub.u32" => AtomicOp::SubIfAbove,
        "csub" | "sub.clamp.u32" => AtomicOp::SubSat,
        "add.flt" => AtomicOp::FAdd,
        "min.flt" => AtomicOp::FMin,
        "max.flt" => AtomicOp::FMax,
        "swap" | "cmpswap" | "add" | "sub" | "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax"
        | "fadd" | "fmin" | "fmax" => return AtomicOp::from_name(name),
        _ => return None,
    })
}

/// The flags and cache bits that the last argument of a buffer or image intrinsic holds.
pub fn cache_policy(bits: u64) -> (MemFlags, u8) {
    (
        if bits & VOLATILE_BIT == 0 { MemFlags::empty() } else { MemFlags::VOLATILE },
        (bits & POLICY_BITS) as u8,
    )
}

impl Buffer {
    pub fn from_name(name: &str) -> Option<Buffer> {
        use BufferFormat::*;
        let (family, rest) = name.split_once('.')?;
        let (mut flags, mut scope) = (MemFlags::empty(), Scope::Lane);
        let (action, format) = match (family, rest.strip_prefix("ptr.").unwrap_or(rest)) {
            ("s", "buffer.load") => {
                flags = MemFlags::INVARIANT;
                (Action::ScalarLoad, Raw)
            }
            ("raw" | "struct", operation) => match operation {
                "buffer.load" => (Action::Load, Raw),
                "atomic.buffer.load" => {
                    // Its cache bits say how far it reaches.
                    scope = Scope::Wave;
                    (Action::Load, Raw)
                }
                "buffer.load.lds" | "buffer.load.async.lds" => (Action::LoadToLds, Raw),
                "buffer.load.format" => (Action::Load, Described),
                "tbuffer.load" => (Action::Load, Typed),
                "buffer.store" => (Action::Store, Raw),
                "buffer.store.format" => (Action::Store, Described),
                "tbuffer.store" => (Action::Store, Typed),
                _ => (Action::Atomic(atomic_op(operation.strip_prefix("buffer.atomic.")?)?), Raw),
            },
            _ => return None,
        };
        Some(Buffer {
            action,
            access: BufferAccess { format, indexed: family == "struct", flags, scope, ..Default::default() },
        })
    }
}

type Operands = SmallVec<[Value; 16]>;

impl Translator<'_, '_> {
    pub(super) fn buffer_intrinsic(&mut self, buffer: Buffer, call: &Call) -> Result<Parts> {
        let data_count = match buffer.action {
            Action::Load | Action::ScalarLoad => 0,
            Action::LoadToLds => return self.buffer_load_to_lds(buffer, call),
            Action::Store => 1,
            Action::Atomic(op) => op.operand_count(),
        };
        let (data, rest) = call.args.split_at_checked(data_count).ok_or_else(|| self.wrong_count())?;
        let (mut access, mut address) = self.buffer_address(buffer, rest)?;
        let ty = data.first().map_or(call.result, |data| data.ty);
        if let (Ty::Aggregate(_), Action::Load) = (ty, buffer.action) {
            return self.load_with_status(access, ty, &address);
        }
        let element = self.element(ty, |_| true)?;
        self.require_dense(ty)?;
        access.align_log2 = ty.bits().div_ceil(8).trailing_zeros().min(2) as u8;
        match (buffer.action, access.format) {
            (Action::Atomic(op), _) => {
                let op = match (op, ty) {
                    (AtomicOp::FAdd, Ty::Vector(2, Scalar::Half)) => AtomicOp::PackedFAdd,
                    (AtomicOp::FAdd, Ty::Vector(2, Scalar::BFloat)) => AtomicOp::PackedBfloatAdd,
                    (_, Ty::Scalar(_)) if element != Scalar::BFloat => op,
                    _ => {
                        return Err(
                            self.unsupported_use(format_args!("on `{}`", self.context.types.show(ty)))
                        );
                    }
                };
                address.extend(self.atomic_operands(data)?);
                self.checked(
                    Op::BufferAtomic(op, access),
                    Flags::empty(),
                    &address,
                    &self.part_types(call.result)?,
                )
            }
            (Action::Store, BufferFormat::Raw) => {
                let (count, unit) = raw_units(ty);
                let bits = Bits::of(ty, &data[0].parts);
                let values = bits.split(&mut self.b, 0, count as u32 * unit.bits(), unit.bits());
                for (index, run) in values.chunks(limits::MAX_ACCESS_VALUES).enumerate() {
                    let mut operands = self.run_address(&address, index, unit);
                    operands.extend_from_slice(run);
                    self.b.effect(Op::BufferStore(access), &operands);
                }
                Ok(Parts::new())
            }
            (_, BufferFormat::Raw) => {
                let (count, unit) = raw_units(ty);
                let mut values = Parts::new();
                for (index, types) in vec![unit; count].chunks(limits::MAX_ACCESS_VALUES).enumerate() {
                    let operands = self.run_address(&address, index, unit);
                    values.extend(self.b.inst(Op::BufferLoad(access), Flags::empty(), &operands, types));
                }
                Ok(from_units(&mut self.b, ty, values))
            }
            (Action::Store, _) => {
                address.extend(data[0].unpacked(&mut self.b));
                self.checked(Op::BufferStore(access), Flags::empty(), &address, &[])
            }
            _ => {
                self.element(ty, |element| matches!(element.bits(), 16 | 32))?;
                let types = vec![element.part_type(); ty.length()];
                let channels = self.checked(Op::BufferLoad(access), Flags::empty(), &address, &types)?;
                Ok(Operand::pack(&mut self.b, ty, channels).parts)
            }
        }
    }

    fn load_with_status(&mut self, access: BufferAccess, result: Ty, address: &[Value]) -> Result<Parts> {
        let ty = self.without_status(result)?;
        self.element(ty, |_| true)?;
        self.require_dense(ty)?;
        let (count, unit) = raw_units(ty);
        let format = match access.format {
            BufferFormat::Raw if count == 1 || unit == Type::B32 && count <= 4 => BufferFormat::RawSparse,
            BufferFormat::Described if ty.element().is_some_and(|it| it.bits() == 32) => BufferFormat::Sparse,
            _ => return Err(self.unsupported_use("with a fault status")),
        };
        let types: Vec<_> = std::iter::repeat_n(unit, count).chain([Type::B32]).collect();
        let mut values =
            self.checked(Op::BufferLoad(BufferAccess { format, ..access }), Flags::empty(), address, &types)?;
        let status = values.pop();
        Ok(from_units(&mut self.b, ty, values).into_iter().chain(status).collect())
    }

    /// The type of the data in the result of a load, which may have a fault status beside it.
    pub(super) fn without_status(&self, result: Ty) -> Result<Ty> {
        let Ty::Aggregate(id) = result else { return Ok(result) };
        match self.context.types.members(id) {
            Members::Struct { fields, .. } if let [data, Ty::I32] = fields[..] => Ok(data),
            _ => Err(self.wrong_type(result)),
        }
    }

    /// The data of a buffer or image atomic. `cmpswap` names the new value before the expected one, and the IR after it.
    pub(super) fn atomic_operands(&self, data: &[Operand]) -> Result<Parts> {
        data.iter().rev().map(|arg| self.value(arg)).collect()
    }

    /// The LDS address and the size follow the descriptor, and an offset for both sides precedes the policy.
    fn buffer_load_to_lds(&mut self, buffer: Buffer, call: &Call) -> Result<Parts> {
        let [descriptor, base, size, middle @ .., offset, policy] = &call.args[..] else {
            return Err(self.wrong_count());
        };
        let args: Vec<Operand> = [descriptor].into_iter().chain(middle).chain([policy]).cloned().collect();
        let (access, address) = self.buffer_address(buffer, &args)?;
        self.load_to_lds(access, address, [base, size, offset])
    }

    /// `global.load.lds` and `load.to.lds`.
    pub(super) fn pointer_load_to_lds(&mut self, call: &Call) -> Result<Parts> {
        let [pointer, base, size, offset, policy] = self.exactly(&call.args)?;
        let (place, bits) = (self.place(pointer, 1)?, self.immediate(policy)?);
        let (flags, policy) = cache_policy(bits);
        let address = match place.buffer {
            Some(descriptor) => {
                let zero = self.b.u32(0);
                descriptor.into_iter().chain([zero, place.address, zero]).collect()
            }
            None if matches!(place.access.space, Space::Global | Space::Constant) => {
                Operands::from_slice(&[place.address])
            }
            None => return Err(self.unsupported_use("from this address space")),
        };
        let swizzled = place.buffer.is_some() && bits & SWIZZLE_BITS != 0;
        self.load_to_lds(
            BufferAccess { flags, policy, swizzled, ..Default::default() },
            address,
            [base, size, offset],
        )
    }

    /// `address` is a global one, or that of a buffer access.
    fn load_to_lds(
        &mut self,
        access: BufferAccess,
        mut address: Operands,
        [base, size, offset]: [&Operand; 3],
    ) -> Result<Parts> {
        let bytes = match self.immediate(size)? {
            bytes @ (1 | 2 | 4 | 12 | 16) => bytes as u8,
            bytes => return Err(self.unsupported_use(format_args!("of {bytes} bytes"))),
        };
        self.scalar(base.ty, |scalar| scalar == Scalar::Ptr(Space::Lds))?;
        let (offset, is_buffer) = (self.dword(offset)?, address.len() > 1);
        let b = &mut self.b;
        if is_buffer {
            address[OFFSET_OPERAND] = b.op(Op::IAdd, &[address[OFFSET_OPERAND], offset]);
        } else {
            let distance = resize(b, offset, Type::B64, true);
            address[0] = b.op(Op::PtrAdd, &[address[0], distance]);
        }
        let start = b.op(Op::PtrAdd, &[base.parts[0], offset]);
        address.push(b.op(Op::ReadFirstLane, &[start]));
        let BufferAccess { indexed, swizzled, flags, policy, .. } = access;
        b.effect(Op::LoadToLds(LdsLoad { bytes, is_buffer, indexed, swizzled, flags, policy }), &address);
        Ok(Parts::new())
    }

    /// Reads the descriptor, [index,] offset, [scalar offset,] [format,] and cache policy.
    fn buffer_address(
        &mut self,
        Buffer { action, mut access }: Buffer,
        args: &[Operand],
    ) -> Result<(BufferAccess, Operands)> {
        let [descriptor, middle @ .., policy] = args else { return Err(self.wrong_count()) };
        let mut operands = Operands::from_slice(self.descriptor(descriptor, 4)?);
        let mut middle = middle.iter();
        for is_given in [access.indexed, true, action != Action::ScalarLoad] {
            let given = is_given
                .then(|| middle.next().ok_or_else(|| self.wrong_count()).and_then(|arg| self.dword(arg)));
            operands.push(given.transpose()?.unwrap_or_else(|| self.b.u32(0)));
        }
        match (middle.as_slice(), access.format) {
            ([format], BufferFormat::Typed) => access.typed_format = self.immediate(format)? as u8 & 0x7f,
            ([], BufferFormat::Raw | BufferFormat::Described) => {}
            _ => return Err(self.wrong_count()),
        }
        let bits = self.immediate(policy)?;
        let (flags, policy) = cache_policy(bits);
        Ok((
            BufferAccess {
                flags: access.flags | flags,
                policy,
                swizzled: bits & SWIZZLE_BITS != 0,
                ..access
            },
            operands,
        ))
    }

    /// A descriptor of this many dwords, as a vector or as `ptr addrspace(8)`.
    pub(super) fn descriptor<'c>(&self, arg: &'c Operand, dwords: u16) -> Result<&'c [Value]> {
        if (arg.ty, dwords) != (Ty::Scalar(Scalar::Resource), 4) {
            self.require_type(arg.ty, Ty::Vector(dwords, Scalar::Int(32)))?;
        }
        Ok(&arg.parts)
    }

    /// The address operands of one of the accesses that a long vector is cut into.
    fn run_address(&mut self, address: &Operands, run: usize, unit: Type) -> Operands {
        let mut operands = address.clone();
        if run > 0 {
            let bytes = (run * limits::MAX_ACCESS_VALUES) as u64 * u64::from(unit.bytes());
            operands[OFFSET_OPERAND] = self.b.op_imm(Op::IAdd, address[OFFSET_OPERAND], bytes);
        }
        operands
    }
}

/// The hardware checks the range of each dword, so whatever is a whole number of them moves as dwords.
fn raw_units(ty: Ty) -> (usize, Type) {
    if ty.bits().is_multiple_of(32) { (ty.bits() as usize / 32, Type::B32) } else { units(ty) }
}
