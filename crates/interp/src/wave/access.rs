//! Loads, stores and atomics, through addresses and through buffer descriptors.

use wavesmith_ir::op::{BufferAccess, BufferFormat, LdsLoad, Space};
use wavesmith_ir::{Inst, Op, Type, Value};

use super::{Group, LANE_SPACING, Wave, has, lanes_of};
use crate::memory::WINDOW;
use crate::pure::update;
use crate::{Buffer, Fault, Memory, Scalar};

/// The high halves of flat addresses that reach LDS and private memory.
pub(super) const LDS_APERTURE: u64 = 0x0001_0000_0000_0000;
pub(super) const PRIVATE_APERTURE: u64 = 0x0002_0000_0000_0000;

/// Where one value of an access lies.
#[derive(Clone, Copy)]
pub(super) enum Place {
    At(Space, u64),
    /// Outside a buffer or an image: it reads as this, and is not written.
    Outside(Scalar),
}

impl Wave<'_> {
    pub(super) fn access_memory(&mut self, group: &mut Group, inst: Inst) -> Result<(), Fault> {
        let func = self.frame.func;
        let (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) = func[inst].op else {
            return Ok(());
        };
        let (address, data) = (func.args(inst)[0], &func.args(inst)[1..]);
        self.for_each_lane(inst, |wave, lane| {
            let address = wave.get(address, lane).known().ok_or(Fault::Unspecified("an address"))?;
            if address % u64::from(access.align()) != 0 {
                return Err(Fault::Misaligned { address, align: access.align() });
            }
            wave.transfer(group, inst, data, lane, |offset, _| {
                Place::At(access.space, address.wrapping_add(offset))
            })
        })
    }

    pub(super) fn access_buffer(&mut self, group: &mut Group, inst: Inst) -> Result<(), Fault> {
        let func = self.frame.func;
        let (Op::BufferLoad(access) | Op::BufferStore(access) | Op::BufferAtomic(_, access)) = func[inst].op
        else {
            return Ok(());
        };
        let (address, data) = func.args(inst).split_at(BufferAccess::ADDRESS_OPERANDS);
        let ty = func.ty(data.first().copied().unwrap_or_else(|| func.result(inst)));
        if access.format.has_status() {
            return Err(Fault::NotModelled("sparse buffers"));
        } else if access.swizzled || access.format != BufferFormat::Raw && ty != Type::B32 {
            return Err(Fault::NotModelled("swizzled buffers, or formats other than 32-bit channels"));
        }
        self.for_each_lane(inst, |wave, lane| {
            let buffer =
                *group.resources.buffers.get(&wave.words(address, lane)?).ok_or(Fault::UnboundDescriptor)?;
            let [index] = if access.indexed { wave.words(&address[4..], lane)? } else { [0] };
            let [offset, scalar_offset] = wave.words(&address[5..], lane)?.map(u64::from);
            wave.transfer(group, inst, data, lane, |more, ty| {
                place_in_buffer(buffer, index, offset + more, scalar_offset, ty)
            })
        })
    }

    pub(super) fn load_to_lds(&mut self, group: &mut Group, inst: Inst, load: LdsLoad) -> Result<(), Fault> {
        let (args, (ty, count)) = (self.frame.func.args(inst), load.values());
        if load.swizzled {
            return Err(Fault::NotModelled("swizzled buffers"));
        }
        let mut agreed = None;
        self.for_each_lane(inst, |wave, lane| {
            let [base] = wave.words(&args[args.len() - 1..], lane)?;
            if *agreed.get_or_insert(base) != base {
                return Err(Fault::Unspecified("an LDS address that the lanes do not agree on"));
            }
            for more in (0..4 * count as u64).step_by(4) {
                let from = if load.is_buffer {
                    let buffer = group
                        .resources
                        .buffers
                        .get(&wave.words(args, lane)?)
                        .ok_or(Fault::UnboundDescriptor)?;
                    let [index] = if load.indexed { wave.words(&args[4..], lane)? } else { [0] };
                    let [offset, scalar_offset] = wave.words(&args[5..], lane)?.map(u64::from);
                    place_in_buffer(*buffer, index, offset + more, scalar_offset, ty)
                } else {
                    let address = wave.get(args[0], lane).known().ok_or(Fault::Unspecified("an address"))?;
                    Place::At(Space::Global, address.wrapping_add(more))
                };
                let to =
                    Place::At(Space::Lds, u64::from(base) + u64::from(load.stride()) * lane as u64 + more);
                let value = wave.load(group, from, lane, ty)?;
                wave.store(group, to, lane, Type::B32, Scalar::exact(0))?;
                wave.store(group, to, lane, ty, value)?;
            }
            Ok(())
        })
    }

    /// The first `N` operands, which must be specified.
    pub(super) fn words<const N: usize>(&self, operands: &[Value], lane: usize) -> Result<[u32; N], Fault> {
        let mut words = [0; N];
        for (word, &operand) in words.iter_mut().zip(operands) {
            *word = self.get(operand, lane).known().ok_or(Fault::Unspecified("a descriptor or an offset"))?
                as u32;
        }
        Ok(words)
    }

    /// Runs an access in each active lane. A helper's fault only makes its results unspecified.
    pub(super) fn for_each_lane(
        &mut self,
        inst: Inst,
        mut access: impl FnMut(&mut Self, usize) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let func = self.frame.func;
        for lane in lanes_of(self.frame.active) {
            match access(self, lane) {
                Err(_) if has(self.helpers, lane) => {
                    func.results(inst)
                        .for_each(|result| self.set(result, lane, Scalar::any(func.ty(result))));
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Does one lane's load, store or atomic. `place` is given each value's offset and type.
    pub(super) fn transfer(
        &mut self,
        group: &mut Group,
        inst: Inst,
        data: &[Value],
        lane: usize,
        place: impl Fn(u64, Type) -> Place,
    ) -> Result<(), Fault> {
        let func = self.frame.func;
        let atomic = match func[inst].op {
            Op::Atomic(op, _) | Op::BufferAtomic(op, _) => Some(op),
            Op::ImageWrite(image) if !func.results(inst).is_empty() => Some(image.atomic),
            _ => None,
        };
        for (index, result) in (0..).zip(func.results(inst)) {
            let ty = func.ty(result);
            let place = place(index * u64::from(ty.bytes()), ty);
            let mut old = self.load(group, place, lane, ty)?;
            if let Some(op) = atomic {
                let operands = [data[0], data[data.len() - 1]].map(|operand| self.get(operand, lane));
                self.store(group, place, lane, ty, update(op, &func.attributes, ty, old, &operands))?;
                if has(self.helpers, lane) {
                    old = Scalar::any(ty);
                }
            }
            self.set(result, lane, old);
        }
        for (index, &value) in (0..).zip(data).filter(|_| atomic.is_none()) {
            let ty = func.ty(value);
            self.store(group, place(index * u64::from(ty.bytes()), ty), lane, ty, self.get(value, lane))?;
        }
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        group: &mut Group,
        place: Place,
        lane: usize,
        ty: Type,
    ) -> Result<Scalar, Fault> {
        match place {
            Place::Outside(value) => Ok(value),
            Place::At(space, address) => {
                let (memory, at) = self.locate(group, space, address, lane);
                memory.load(at, ty).ok_or(Fault::WildAddress { space, address })
            }
        }
    }

    fn store(
        &mut self,
        group: &mut Group,
        place: Place,
        lane: usize,
        ty: Type,
        value: Scalar,
    ) -> Result<(), Fault> {
        let Place::At(space, address) = place else { return Ok(()) };
        let is_private =
            space == Space::Private || space == Space::Flat && address >> 32 << 32 == PRIVATE_APERTURE;
        if has(self.helpers, lane) && !is_private {
            return Ok(());
        }
        let (memory, at) = self.locate(group, space, address, lane);
        memory.store(at, ty, value).ok_or(Fault::WildAddress { space, address })
    }

    fn locate<'b>(
        &'b mut self,
        group: &'b mut Group,
        space: Space,
        address: u64,
        lane: usize,
    ) -> (&'b mut Memory, u64) {
        let low = address & Type::B32.mask();
        match (space, address - low) {
            (Space::Lds, _) | (Space::Flat, LDS_APERTURE) => (&mut group.lds, low),
            (Space::Private, _) | (Space::Flat, PRIVATE_APERTURE) => {
                (&mut self.private, lane as u64 * LANE_SPACING + low)
            }
            (Space::Constant32, _) => (group.memory, WINDOW | low),
            _ => (group.memory, address),
        }
    }
}

/// Processors differ on values that are partly in range, and on whether the scalar offset counts.
fn place_in_buffer(buffer: Buffer, index: u32, offset: u64, scalar_offset: u64, ty: Type) -> Place {
    let (records, stride) = (u64::from(buffer.records), u64::from(buffer.stride));
    let end = offset + scalar_offset + u64::from(ty.bytes());
    let (is_inside, is_outside) = match stride {
        0 => (end <= records, offset >= records),
        _ => (index < buffer.records && end <= stride, index >= buffer.records),
    };
    if is_inside {
        return Place::At(Space::Global, buffer.address + u64::from(index) * stride + offset + scalar_offset);
    }
    Place::Outside(if is_outside { Scalar::exact(0) } else { Scalar::any(ty) })
}
