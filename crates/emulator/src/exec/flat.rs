//! Accesses by address: scalar loads, and flat, global and scratch instructions.

use wavesmith_isa::{Access, Feature, FlatScratchSetup, Inst, Memory, Space};

use super::access::{Place, Transfer, parts};
use super::{Machine, required_vgpr, scalar_register, vector_register};
use crate::check::queue::Queue;
use crate::decode::Op;
use crate::error::{Fault, Sink};
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE, WINDOW, is_cut_short};
use crate::registers::{FLAT_SCRATCH, Vector};
use crate::resource::{Buffer, Element};
use crate::word::{Wide, Word, lanes, low_bits};

#[inline]
fn whole_pointer(address: u64) -> Result<u64, Fault> {
    if is_cut_short(address) {
        Err(Fault::Illegal("a pointer is not sign-extended from bit 47"))
    } else {
        Ok(address)
    }
}

/// What a driver maps after each buffer, where scalar loads can overrun it.
const PADDING_BYTES: u64 = 4096;

impl Machine<'_> {
    pub(super) fn scalar_load(&mut self, op: &Op, memory: Memory) -> Result<(), Fault> {
        let inst = &op.inst;
        let Access::Load { bytes, signed, .. } = memory.access else { return Err(Fault::UnknownInstruction) };
        let offset = self.scalar_address(inst.sources[1])?.wrapping_add_signed(inst.modifiers.offset.into());
        // The low bits of the address are ignored.
        let align = !(u64::from(bytes.min(4)) - 1);
        let (address, limit) = match memory.space {
            Space::Scalar => {
                (whole_pointer(self.scalar_address(inst.sources[0])?.wrapping_add(offset))?, u64::MAX)
            }
            _ => {
                let buffer = Buffer::decode(&self.descriptor(inst.sources[0])?, self.generation());
                let size = u64::from(buffer.records) * u64::from(buffer.stride.max(1));
                let strays = buffer.address == 0 || offset + u64::from(bytes) > size + PADDING_BYTES;
                let what = "a scalar load reaches beyond the page after its buffer, or has a null descriptor";
                self.avoid(Feature::ScalarBoundsBug, strays, what)?;
                (buffer.address.wrapping_add(offset), size.saturating_sub(offset & align))
            }
        };
        let first = scalar_register(inst.defs[0]);
        for (register, (at, size)) in (first..).zip(parts(bytes)).filter(|_| inst.defs[0].regs().is_some()) {
            let word = match u64::from(at) < limit {
                true => match self.load(Place::Global(address & align), at, size, None) {
                    // A wide load may fetch dwords that nothing uses.
                    Err(fault @ Fault::Stale(_)) if bytes > 4 => {
                        self.wave.stale_fetch = Some(fault);
                        Word::UNDEFINED
                    }
                    word => word?,
                },
                false => Word::ZERO,
            };
            self.wave.set_scalar(register, if signed { word.sign_extended(8 * size as u32) } else { word });
        }
        self.issue(Queue::Scalar, op);
        Ok(())
    }

    pub(super) fn flat_instruction(&mut self, op: &Op, memory: Memory) -> Result<(), Fault> {
        let inst = &op.inst;
        let to_lds = self.lds_destination(inst, memory.access)?;
        let transfer = Transfer { to_lds, ..Transfer::new(memory.access, inst.defs[0], inst.sources[2])? };
        if memory.space == Space::Flat {
            return self.generic_access(op, transfer);
        }
        if self.wave.exec() != 0 {
            match memory.space {
                Space::Global => self.global_access(inst, transfer)?,
                _ => self.scratch_access(inst, transfer)?,
            }
        }
        self.issue_transfer(op, transfer.queue(), to_lds);
        Ok(())
    }

    #[inline]
    pub(super) fn pointer(&self, first: Vector, lane: usize) -> Result<u64, Fault> {
        Ok(u64::from(self.vector_address(first + 1, lane)?) << 32
            | u64::from(self.vector_address(first, lane)?))
    }

    fn global_access(&mut self, inst: &Inst, transfer: Transfer) -> Result<(), Fault> {
        let register = required_vgpr(inst.sources[0])?;
        let has_base = inst.sources[1].regs().is_some();
        let base = self.scalar_address(inst.sources[1])?.wrapping_add_signed(inst.modifiers.offset.into());
        let address = |this: &Self, lane| {
            let own = if has_base {
                this.vector_address(register, lane)?.into()
            } else {
                this.pointer(register, lane)?
            };
            whole_pointer(base.wrapping_add(own))
        };
        if let Access::LoadTransposed { element_bytes } = transfer.access {
            return self.transposed_load(inst.defs[0], element_bytes, address);
        }
        lanes(self.wave.exec())
            .try_for_each(|lane| self.transfer(transfer, Place::Global(address(self, lane)?), lane))
    }

    fn scratch_access(&mut self, inst: &Inst, transfer: Transfer) -> Result<(), Fault> {
        let (scratch, base) = (self.flat_scratch()?, self.scalar_address(inst.sources[1])? as u32);
        lanes(self.wave.exec()).try_for_each(|lane| {
            let own = vector_register(inst.sources[0])
                .map_or(Ok(0), |register| self.vector_address(register, lane))?;
            if ((base | own) as i32) < 0 && !self.target.has_feature(Feature::SignedScratchAddresses) {
                return Err(Fault::Illegal("a register part of a scratch address is negative"));
            }
            let has_both = inst.sources[..2].iter().all(|part| part.regs().is_some());
            let carries = (own & 3) + (base.wrapping_add_signed(inst.modifiers.offset) & 3) > 3;
            self.avoid(
                Feature::ScratchSwizzleBug,
                has_both && carries,
                "the parts of the address carry out of bit 1",
            )?;
            let offset = base.wrapping_add(own).wrapping_add_signed(inst.modifiers.offset);
            self.transfer(transfer, Place::Buffer(&scratch, Element::private(offset, lane)), lane)
        })
    }

    fn generic_access(&mut self, op: &Op, transfer: Transfer) -> Result<(), Fault> {
        let (register, scratch) = (required_vgpr(op.inst.sources[0])?, self.flat_scratch());
        let (mut reaches_lds, mut reaches_memory) = (false, false);
        for lane in lanes(self.wave.exec()) {
            // The aperture is chosen before the offset is added.
            let pointer = self.pointer(register, lane)?;
            let address = pointer.wrapping_add_signed(op.inst.modifiers.offset.into());
            let place = match (pointer >> 32) as u32 {
                SHARED_APERTURE => self.lds_place(address as u32, transfer.access)?,
                PRIVATE_APERTURE => Place::Buffer(
                    scratch.as_ref().map_err(Fault::clone)?,
                    Element::private(address as u32, lane),
                ),
                _ => Place::Global(address),
            };
            *if matches!(place, Place::Local(_)) { &mut reaches_lds } else { &mut reaches_memory } = true;
            self.transfer(transfer, place, lane)?;
        }
        // On GCN the counter that a flat access does not need may fall at any time.
        let in_order = self.target.has_feature(Feature::OrderedFlatCounts);
        if reaches_lds || in_order {
            self.issue_owning(Queue::Lds, op, reaches_lds);
        }
        if reaches_memory || !reaches_lds || in_order {
            self.issue_owning(transfer.queue(), op, reaches_memory);
        }
        Ok(())
    }

    /// The scratch memory that FLAT_SCRATCH points to.
    fn flat_scratch(&self) -> Result<Buffer, Fault> {
        let base = match self.target.properties().flat_scratch_setup {
            FlatScratchSetup::SizeAndOffset => {
                let blocks = Wide::from(self.wave.scalar(FLAT_SCRATCH + 1));
                Wide { bits: WINDOW + (blocks.bits << 8), ..blocks }
            }
            FlatScratchSetup::Address if !self.target.has_feature(Feature::ArchitectedScratch) => {
                self.wave.pair(FLAT_SCRATCH)
            }
            FlatScratchSetup::Address | FlatScratchSetup::HardwareRegisters => {
                Wide::join(self.wave.flat_scratch[0], self.wave.flat_scratch[1])
            }
        };
        self.forbid_undefined(base.poison != 0, Sink::Address, None)?;
        // An address has 48 bits, and ACO leaves others above them.
        Ok(Buffer::scratch(base.bits & low_bits(48), self.wave.lanes as u32))
    }
}
