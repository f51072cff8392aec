//! Buffer instructions, and the conversion of formatted data that they share with images.

use half::f16;
use wavesmith_isa::{Access, Feature, Half, Inst, Memory, ModifierFlags, Space};

use super::access::{Place, Transfer, parts};
use super::{Machine, required_vgpr, vector_register};
use crate::decode::Op;
use crate::error::Fault;
use crate::registers::Vector;
use crate::resource::{Buffer, Element, Format, Number, Select, Swizzle};
use crate::word::{Word, lanes};

/// The registers that hold the components of formatted data.
#[derive(Debug, Clone, Copy)]
pub(super) struct Components {
    pub first: Vector,
    /// Where the first one starts, if they are 16 bits wide.
    pub half: Option<Half>,
    pub number: Number,
}

impl Machine<'_> {
    pub(super) fn buffer_instruction(&mut self, op: &Op, memory: Memory) -> Result<(), Fault> {
        let inst = &op.inst;
        let to_lds = self.lds_destination(inst, memory.access)?;
        let transfer = Transfer { to_lds, ..Transfer::new(memory.access, inst.defs[0], inst.sources[3])? };
        if self.wave.exec() != 0 {
            let mut buffer = self.buffer_of(inst, memory.space)?;
            self.memory.rings.check(self.target, buffer.address, op.request, inst.modifiers.cache.scope)?;
            let mut scalar_offset = self.scalar_address(inst.sources[2])? as u32;
            if self.target.has_feature(Feature::UncheckedSoffset) && !buffer.add_lane {
                // The range check does not see it.
                buffer.address = buffer.address.wrapping_add(std::mem::take(&mut scalar_offset).into());
            }
            for lane in lanes(self.wave.exec()) {
                let (buffer, element) = match inst.modifiers.has(ModifierFlags::ADDR64) {
                    true => {
                        (&self.moved_by_lane(inst, &buffer, scalar_offset, lane)?, Element::private(0, lane))
                    }
                    false => (&buffer, self.element(inst, &buffer, scalar_offset, lane)?),
                };
                if !self.target.has_feature(Feature::UnalignedBuffers) {
                    self.check_alignment(memory.access, buffer, element)?;
                }
                match memory.access {
                    Access::LoadFormat { .. } | Access::StoreFormat { .. } => {
                        self.formatted(transfer, buffer, element)?
                    }
                    _ => self.transfer(transfer, Place::Buffer(buffer, element), lane)?,
                }
            }
            self.clear_fault_status(inst);
            if transfer.result.is_none() && buffer.swizzle == Some(Swizzle::ATTRIBUTE_RING) {
                self.note_ring_store()?;
            }
        }
        self.issue_transfer(op, transfer.queue(), to_lds);
        Ok(())
    }

    /// The descriptor, with a typed instruction's own format in it.
    fn buffer_of(&self, inst: &Inst, space: Space) -> Result<Buffer, Fault> {
        let buffer = Buffer::decode(&self.descriptor(inst.sources[0])?, self.generation());
        if space != Space::TypedBuffer {
            return Ok(buffer);
        }
        let code = u32::from(inst.modifiers.imm);
        let format = match self.target.has_feature(Feature::UnifiedFormats) {
            true => Format::from_unified_code(code, self.generation()),
            false => Format::from_split_code(code & 0xf, code >> 4),
        };
        let format = format.ok_or(Fault::Illegal("the instruction's format is invalid"))?;
        Ok(Buffer { format: Some(format), select: Select::IDENTITY, ..buffer })
    }

    /// With `addr64`: a buffer without an end, which starts at the lane's address.
    fn moved_by_lane(
        &self,
        inst: &Inst,
        buffer: &Buffer,
        scalar_offset: u32,
        lane: usize,
    ) -> Result<Buffer, Fault> {
        if buffer.swizzle.is_some() || buffer.add_lane {
            return Err(Fault::Illegal("a 64-bit address goes with a swizzled buffer"));
        }
        let own = self.pointer(required_vgpr(inst.sources[1])?, lane)?;
        let offset = u64::from(scalar_offset) + inst.modifiers.offset as u64;
        let address = buffer.address.wrapping_add(own).wrapping_add(offset);
        Ok(Buffer { address, stride: 0, records: u32::MAX, ..*buffer })
    }

    /// The hardware would ignore the low bits of the address.
    fn check_alignment(&self, access: Access, buffer: &Buffer, element: Element) -> Result<(), Fault> {
        let (Access::Load { bytes, .. } | Access::Store { bytes, .. }) = access else { return Ok(()) };
        let size = bytes.min(4);
        if !buffer.address_of(element).is_multiple_of(size.into())
            && buffer.contains(element, size.into(), self.generation())
        {
            return Err(Fault::Illegal("a buffer access is not aligned"));
        }
        Ok(())
    }

    #[inline]
    fn element(
        &self,
        inst: &Inst,
        buffer: &Buffer,
        scalar_offset: u32,
        lane: usize,
    ) -> Result<Element, Fault> {
        let first = vector_register(inst.sources[1]).unwrap_or(0);
        let indexed = inst.modifiers.has(ModifierFlags::IDXEN);
        let index = indexed.then(|| self.vector_address(first, lane)).transpose()?;
        let own = match inst.modifiers.has(ModifierFlags::OFFEN) {
            true => self.vector_address(first + Vector::from(indexed), lane)?,
            false => 0,
        };
        if buffer.add_lane && (own as i32) < 0 && self.target.has_feature(Feature::RangeCheckedScratch) {
            return Err(Fault::Illegal("a register part of a scratch address is negative"));
        }
        Ok(Element {
            index,
            offset: own.wrapping_add_signed(inst.modifiers.offset),
            scalar_offset,
            lane: lane as u32,
        })
    }

    fn formatted(&mut self, transfer: Transfer, buffer: &Buffer, element: Element) -> Result<(), Fault> {
        let (lane, place) = (element.lane as usize, Place::Buffer(buffer, element));
        let format = buffer.format.unwrap_or(Format::uniform(0, 0, Number::Uint));
        let inside = buffer.contains(element, format.bytes() as u32, self.generation());
        let place = (inside && buffer.format.is_some()).then_some(place);
        match (transfer.access, transfer.result, place) {
            (Access::LoadFormat { components, half }, Some(first), _) => {
                let (texel, poisoned) =
                    place.map_or(Ok((0, false)), |place| self.load_texel(place, format, lane))?;
                let values = Select::gather(buffer.select, self.unpack(format, texel), format.one());
                let words =
                    values.into_iter().take(components.into()).map(|bits| Word::tainted(bits, poisoned));
                self.write_components(Components { first, half, number: format.number }, lane, words);
                Ok(())
            }
            (Access::StoreFormat { components, half }, _, Some(place)) => {
                let registers = Components { first: transfer.data, half, number: format.number };
                let words = [0, 1, 2, 3].map(|i| {
                    if i < components.into() { self.read_component(registers, i, lane) } else { Word::ZERO }
                });
                self.store_texel(place, format, Select::scatter(buffer.select, words), lane)
            }
            _ => Ok(()),
        }
    }

    fn unpack(&self, format: Format, texel: u128) -> [u32; 4] {
        let mut channels = format.unpack(texel);
        if format.bits[3] == 2 && self.target.has_feature(Feature::UnsignedAlphaBug) {
            let number = match format.number {
                Number::Snorm => Number::Unorm,
                Number::Sscaled => Number::Uscaled,
                Number::Sint => Number::Uint,
                unsigned => unsigned,
            };
            channels[3] = Format { number, ..format }.unpack(texel)[3];
        }
        channels
    }

    /// A texel's bits, and whether any is undefined.
    fn load_texel(&mut self, place: Place, format: Format, lane: usize) -> Result<(u128, bool), Fault> {
        parts(format.bytes() as u8).try_fold((0, false), |(texel, poisoned), (offset, size)| {
            let word = self.load(place, offset, size, Some(lane))?;
            Ok((texel | u128::from(word.bits) << (8 * offset), poisoned || word.poison != 0))
        })
    }

    pub(super) fn store_texel(
        &mut self,
        place: Place,
        format: Format,
        channels: [Word; 4],
        lane: usize,
    ) -> Result<(), Fault> {
        let texel = format.pack(channels.map(|word| word.bits));
        let poisoned = channels[..format.channels()].iter().any(|word| word.poison != 0);
        parts(format.bytes() as u8).try_for_each(|(offset, size)| {
            self.store(place, offset, size, Word::tainted((texel >> (8 * offset)) as u32, poisoned), lane)
        })
    }

    /// The register and the bit offset of a 16-bit component. GFX8 gives each one a register.
    fn half_position(&self, registers: Components, index: Vector) -> (Vector, u32) {
        let position = index + Vector::from(registers.half == Some(Half::High));
        match self.target.has_feature(Feature::UnpackedD16) {
            true => (registers.first + index, 0),
            false => (registers.first + position / 2, u32::from(position % 2) * 16),
        }
    }

    pub(super) fn write_components(
        &mut self,
        registers: Components,
        lane: usize,
        words: impl Iterator<Item = Word>,
    ) {
        for (index, word) in (0..).zip(words) {
            if registers.half.is_none() {
                self.wave.vector_mut(registers.first + index).set(lane, word);
                continue;
            }
            let narrow = match registers.number {
                Number::Uint | Number::Sint => word,
                _ => Word { bits: f16::from_f32(f32::from_bits(word.bits)).to_bits().into(), ..word },
            };
            let (register, offset) = self.half_position(registers, index);
            let old = if self.target.has_feature(Feature::UnpackedD16) {
                Word::ZERO
            } else {
                self.wave.vector(register).get(lane)
            };
            self.wave.vector_mut(register).set(lane, old.with_field(offset, 16, narrow));
        }
    }

    pub(super) fn read_component(&self, registers: Components, index: Vector, lane: usize) -> Word {
        if registers.half.is_none() {
            return self.wave.vector(registers.first + index).get(lane);
        }
        let (register, offset) = self.half_position(registers, index);
        let narrow = self.wave.vector(register).get(lane).field(offset, 16);
        match registers.number {
            Number::Uint => narrow,
            Number::Sint => narrow.sign_extended(16),
            _ => Word::tainted(f16::from_bits(narrow.bits as u16).to_f32().to_bits(), narrow.poison != 0),
        }
    }

    /// All memory is resident, so the last register of a load with `tfe` or `lwe` reports no fault.
    pub(super) fn clear_fault_status(&mut self, inst: &Inst) {
        let last = inst.defs[0].regs().and_then(|range| range.iter().last()?.as_vgpr());
        if let Some(register) =
            last.filter(|_| inst.modifiers.flags.intersects(ModifierFlags::TFE | ModifierFlags::LWE))
        {
            self.wave.set_input(register.into(), self.wave.exec(), |_| 0);
        }
    }
}
