//! Loads, stores and atomics, once a lane knows where they go.

use wavesmith_isa::{Access, AtomicOp, Feature, Half, NumberType, Operand, Setting, Space as Addressing};

use super::{Machine, required_vgpr, vector_register};
use crate::alu::{MAX_SOURCES, atomic};
use crate::check::queue::Queue;
use crate::check::visibility::{Touch, View};
use crate::decode::Op;
use crate::error::{Fault, Sink, Space};
use crate::host::is_slab_header;
use crate::registers::Vector;
use crate::resource::{Buffer, Element};
use crate::word::{Wide, Word};

/// Where a load into LDS puts the data of its lanes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Destination {
    pub base: u32,
    /// Narrow data is extended to a dword, and three dwords leave a gap of one.
    pub stride: u32,
}

/// Where one lane's access starts.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place<'a> {
    Global(u64),
    Local(u32),
    /// Scratch is a swizzled buffer too.
    Buffer(&'a Buffer, Element),
}

/// The VGPRs of an access.
#[derive(Debug, Clone, Copy)]
pub(super) struct Transfer {
    pub access: Access,
    pub result: Option<Vector>,
    /// Where a load goes that has no result.
    pub to_lds: Option<Destination>,
    pub data: Vector,
    /// What a compare-and-swap compares with.
    pub expected: Vector,
}

impl Transfer {
    pub fn new(access: Access, result: Operand, data: Operand) -> Result<Transfer, Fault> {
        let (data, expected) = match access {
            Access::Load { .. }
            | Access::LoadPair { .. }
            | Access::LoadFormat { .. }
            | Access::LoadColumns { .. }
            | Access::LoadTransposed { .. } => (0, 0),
            Access::Atomic(_, ty) => {
                let data = required_vgpr(data)?;
                (data, data + ty.bits() as Vector / 32)
            }
            _ => (required_vgpr(data)?, 0),
        };
        Ok(Transfer { access, result: vector_register(result), to_lds: None, data, expected })
    }

    /// The counter of a vector memory instruction.
    pub fn queue(&self) -> Queue {
        if self.result.is_some() || matches!(self.access, Access::Load { .. }) {
            Queue::Load
        } else {
            Queue::Store
        }
    }
}

/// The offset and the size of each register's share of `bytes` bytes.
#[inline]
pub(super) fn parts(bytes: u8) -> impl Iterator<Item = (u32, usize)> {
    (0..u32::from(bytes).div_ceil(4)).map(move |index| (4 * index, usize::from(bytes).min(4)))
}

fn shift_of(half: Option<Half>) -> u32 {
    if half == Some(Half::High) { 16 } else { 0 }
}

impl Machine<'_> {
    pub(super) fn memory_instruction(&mut self, op: &Op, memory: wavesmith_isa::Memory) -> Result<(), Fault> {
        match memory.space {
            Addressing::Scalar | Addressing::ScalarBuffer => self.scalar_load(op, memory),
            Addressing::Lds => self.lds_instruction(op, memory.access),
            Addressing::Buffer | Addressing::TypedBuffer => self.buffer_instruction(op, memory),
            Addressing::Flat | Addressing::Global | Addressing::Scratch => self.flat_instruction(op, memory),
        }
    }

    /// Does a plain load, store or atomic for one lane.
    #[inline]
    pub(super) fn transfer(&mut self, transfer: Transfer, place: Place, lane: usize) -> Result<(), Fault> {
        match (transfer.access, transfer.result) {
            (Access::Load { bytes, signed, half }, Some(first)) => {
                for (register, (offset, size)) in (first..).zip(parts(bytes)) {
                    let word = self.load(place, offset, size, Some(lane))?;
                    let word = if signed { word.sign_extended(8 * size as u32) } else { word };
                    let kept =
                        half.map(|_| self.beside_half(register, lane).with_field(shift_of(half), 16, word));
                    self.wave.vector_mut(register).set(lane, kept.unwrap_or(word));
                }
                Ok(())
            }
            (access, None) if let Some(to) = transfer.to_lds => self.load_to_lds(access, place, to, lane),
            (Access::Store { bytes, half }, _) => {
                (transfer.data..).zip(parts(bytes)).try_for_each(|(register, (offset, size))| {
                    let word = self.wave.vector(register).get(lane).field(shift_of(half), 8 * size as u32);
                    self.store(place, offset, size, word, lane)
                })
            }
            (Access::Atomic(op, ty) | Access::AtomicReturn(op, ty), _) => {
                self.atomic(transfer, op, ty, place, lane)
            }
            _ => Err(Fault::UnknownInstruction),
        }
    }

    /// What a load of half a register leaves in the other half.
    fn beside_half(&self, register: Vector, lane: usize) -> Word {
        match self.target.sramecc() {
            Setting::On if self.target.has_feature(Feature::EccD16Bug) => Word::ZERO,
            Setting::Any if self.target.has_feature(Feature::EccD16Bug) => Word::UNDEFINED,
            _ => self.wave.vector(register).get(lane),
        }
    }

    fn atomic(
        &mut self,
        transfer: Transfer,
        op: AtomicOp,
        ty: NumberType,
        place: Place,
        lane: usize,
    ) -> Result<(), Fault> {
        let operation = atomic::operation(op, ty).ok_or(Fault::UnknownInstruction)?;
        let wide = ty.bits() == 64;
        let address = match place {
            Place::Global(address) => address,
            Place::Local(address) => address.into(),
            Place::Buffer(buffer, element) => buffer.address_of(element),
        };
        if !address.is_multiple_of(u64::from(ty.bits() / 8)) {
            return Err(Fault::Illegal("an atomic is not aligned"));
        }
        let mut sources = [Wide::default(); MAX_SOURCES];
        let high = if wide { self.load(place, 4, 4, Some(lane))? } else { Word::ZERO };
        sources[0] = Wide::join(self.load(place, 0, 4, Some(lane))?, high);
        let read = |first: Vector| {
            let high = if wide { self.wave.vector(first + 1).get(lane) } else { Word::ZERO };
            Wide::join(self.wave.vector(first).get(lane), high)
        };
        sources[1] = read(transfer.data);
        if op == AtomicOp::CompareSwap {
            sources[2] = read(transfer.expected);
        }
        let (new, _) = operation.evaluate(&sources, &self.env());
        let words = [(sources[0].low(), new.low()), (sources[0].high(), new.high())];
        for (index, (old, new)) in (0..=Vector::from(wide)).zip(words) {
            self.store(place, 4 * u32::from(index), 4, new, lane)?;
            if new != old {
                self.wave.view.note_change(self.launch);
            }
            if let Some(first) = transfer.result {
                self.wave.vector_mut(first + index).set(lane, old);
            }
        }
        if self.grid.is_opened_by(address, new.low().bits) {
            self.launch.publish_all();
        }
        Ok(())
    }

    /// Loads up to four bytes from `offset` past `place`. What a buffer does not contain reads as 0.
    #[inline]
    pub(super) fn load(
        &mut self,
        place: Place,
        offset: u32,
        size: usize,
        lane: Option<usize>,
    ) -> Result<Word, Fault> {
        let (space, start, offset_in_access) = match place {
            Place::Global(address) => (Space::Global, address, offset),
            Place::Local(address) => (Space::Local, address.into(), offset),
            Place::Buffer(buffer, element) => match element.advanced(offset) {
                element if !buffer.contains(element, size as u32, self.generation()) => {
                    return Ok(Word::ZERO);
                }
                element if buffer.splits(element, size) => {
                    return (0..size as u32).try_fold(Word::ZERO, |word, byte| {
                        Ok(word.with_field(8 * byte, 8, self.load(place, offset + byte, 1, lane)?))
                    });
                }
                element => (space_of(buffer), self.address_in(buffer, element)?, 0),
            },
        };
        let found = if space == Space::Local {
            if !self.lds.arrivals.is_empty() {
                self.check_arrivals(start + u64::from(offset), size)?;
            }
            Some((&self.lds.region, start as usize))
        } else {
            self.memory.find(start)
        };
        let word = found.and_then(|(region, at)| region.load(at, at + offset_in_access as usize, size));
        let Some(word) = word else {
            let is_allowed = space == Space::Local && self.options.loads_outside_lds;
            return if is_allowed { Ok(Word::UNDEFINED) } else { Err(wild(place, offset, size, lane)) };
        };
        self.note_read(space, start + u64::from(offset_in_access), size)?;
        Ok(word)
    }

    /// Stores up to four bytes. What a buffer does not contain is dropped.
    #[inline]
    pub(super) fn store(
        &mut self,
        place: Place,
        offset: u32,
        size: usize,
        word: Word,
        lane: usize,
    ) -> Result<(), Fault> {
        let (space, address) = match place {
            Place::Global(address) => (Space::Global, address.wrapping_add(offset.into())),
            Place::Local(address) => (Space::Local, u64::from(address) + u64::from(offset)),
            Place::Buffer(buffer, element) => match element.advanced(offset) {
                element if !buffer.contains(element, size as u32, self.generation()) => return Ok(()),
                element if buffer.splits(element, size) => {
                    return (0..size as u32).try_for_each(|byte| {
                        self.store(place, offset + byte, 1, word.field(8 * byte, 8), lane)
                    });
                }
                element => (space_of(buffer), self.address_in(buffer, element)?),
            },
        };
        if space == Space::Local && !self.lds.arrivals.is_empty() {
            self.check_arrivals(address, size)?;
        }
        let found = match space {
            Space::Local => Some((&mut self.lds.region, address as usize)),
            _ => self.memory.find_mut(address),
        };
        let stored =
            found.and_then(|(region, at)| region.store(at, size, word).map(|()| region.tracks_poison()));
        let tracked = stored.ok_or_else(|| wild(place, offset, size, Some(lane)))?;
        if let Some((view, touch)) = self.touch(space, address, size) {
            view.write(touch);
        }
        self.forbid_undefined(word.poison != 0 && !tracked, Sink::Memory, Some(lane))
    }

    /// A large frame could reach across the gap to another wave's scratch, so the limit is checked by itself.
    #[inline]
    fn address_in(&self, buffer: &Buffer, element: Element) -> Result<u64, Fault> {
        match buffer.address_of(element) {
            address
                if address >= self.wave.stack_limit && buffer.add_lane && (element.offset as i32) >= 0 =>
            {
                Err(Fault::StackOverflow(self.setup.scratch_bytes))
            }
            address => Ok(address),
        }
    }

    /// Faults if the bytes could be stale.
    #[inline]
    pub(super) fn note_read(&mut self, space: Space, address: u64, size: usize) -> Result<(), Fault> {
        self.touch(space, address, size).map_or(Ok(()), |(view, touch)| view.read(touch))
    }

    /// An access as the memory model sees it. No other wave shares scratch.
    #[inline]
    fn touch(&mut self, space: Space, address: u64, size: usize) -> Option<(&mut View, Touch<'_>)> {
        let lds = (space == Space::Local).then_some(&mut self.lds.history);
        let touch = Touch { launch: self.launch, lds, counters: &self.wave.counters, address, size };
        (space != Space::Private && !is_slab_header(address)).then_some((&mut self.wave.view, touch))
    }
}

fn space_of(buffer: &Buffer) -> Space {
    if buffer.add_lane { Space::Private } else { Space::Global }
}

#[cold]
pub(super) fn wild(place: Place, offset: u32, size: usize, lane: Option<usize>) -> Fault {
    let (space, address) = match place {
        Place::Global(address) => (Space::Global, address.wrapping_add(offset.into())),
        Place::Local(address) => (Space::Local, u64::from(address) + u64::from(offset)),
        Place::Buffer(buffer, element) if buffer.add_lane => {
            (Space::Private, element.advanced(offset).offset.into())
        }
        Place::Buffer(buffer, element) => (Space::Global, buffer.address_of(element.advanced(offset))),
    };
    Fault::WildAddress { space, address, size: size as u32, lane: lane.map(|lane| lane as u32) }
}
