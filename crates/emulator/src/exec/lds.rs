//! A workgroup's LDS, and the instructions that reach it.

use wavesmith_isa::{Access, Feature, Opcode, Operand};

use super::access::{Place, Transfer, wild};
use super::lds_loads::Arrival;
use super::{Machine, required_vgpr, vector_register};
use crate::check::queue::Queue;
use crate::check::visibility::History;
use crate::decode::Op;
use crate::error::Fault;
use crate::memory::Region;
use crate::word::{Word, lanes};

/// The local data share.
#[derive(Debug, Default)]
pub(crate) struct Lds {
    pub region: Region,
    pub(super) history: History,
    pub(super) arrivals: Vec<Arrival>,
}

impl Lds {
    pub fn reset(&mut self, bytes: u32) {
        self.region.reset_undefined(bytes as usize);
        self.history.clear();
        self.arrivals.clear();
    }
}

impl Machine<'_> {
    pub(super) fn lds_instruction(&mut self, op: &Op, access: Access) -> Result<(), Fault> {
        let inst = &op.inst;
        if let Access::LoadColumns { element_bits } = access {
            self.column_load(inst, element_bits.into())?;
            self.issue(Queue::Lds, op);
            return Ok(());
        }
        let mut first = Transfer::new(access, inst.defs[0], inst.sources[1])?;
        let second_data = vector_register(inst.sources[2]).unwrap_or(0);
        first.expected = second_data;
        let pair_offsets = |bytes: u8, stride64: bool| {
            inst.modifiers
                .pair_offsets()
                .map(|index| u32::from(index) * u32::from(bytes) * if stride64 { 64 } else { 1 })
        };
        let (second, offsets) = match access {
            Access::LoadPair { bytes, stride64 } => {
                first.access = Access::load(bytes);
                let result = first.result.map(|register| register + u16::from(bytes / 4));
                (Some(Transfer { result, ..first }), pair_offsets(bytes, stride64))
            }
            Access::StorePair { bytes, stride64 } => {
                first.access = Access::store(bytes);
                (Some(Transfer { data: second_data, ..first }), pair_offsets(bytes, stride64))
            }
            _ => (None, [inst.modifiers.offset as u32, 0]),
        };
        let register = required_vgpr(inst.sources[0])?;
        for lane in lanes(self.wave.exec()) {
            let base = self.vector_address(register, lane)?;
            for (transfer, offset) in std::iter::once(first).chain(second).zip(offsets) {
                let address = base.wrapping_add(offset);
                let wraps = address < base;
                self.avoid(
                    Feature::LdsOffsetBug,
                    wraps,
                    "only its offset brings a negative address into range",
                )?;
                self.check_m0_limit(address, lane)?;
                self.transfer(transfer, self.lds_place(address, transfer.access)?, lane)?;
            }
        }
        self.issue(Queue::Lds, op);
        Ok(())
    }

    #[inline]
    fn check_m0_limit(&self, address: u32, lane: usize) -> Result<(), Fault> {
        if self.target.has_feature(Feature::LdsNeedsM0)
            && u64::from(address) >= self.scalar_address(Operand::M0)?
        {
            return Err(wild(Place::Local(address), 0, 1, Some(lane)));
        }
        Ok(())
    }

    /// Checks the alignment that this chip needs.
    #[inline]
    pub(super) fn lds_place(&self, address: u32, access: Access) -> Result<Place<'static>, Fault> {
        let (Access::Load { bytes, .. } | Access::Store { bytes, .. }) = access else {
            return Ok(Place::Local(address));
        };
        match self.target.has_feature(Feature::UnalignedLds) {
            _ if address & (u32::from(bytes).next_power_of_two() - 1) == 0 => Ok(Place::Local(address)),
            false => Err(Fault::Illegal("an LDS access is not aligned")),
            _ if bytes > 4 && self.setup.wgp && self.target.has_feature(Feature::LdsMisalignedBug) => {
                Err(Fault::Erratum(
                    Feature::LdsMisalignedBug,
                    "in WGP mode an access of several dwords is not aligned",
                ))
            }
            _ => Ok(Place::Local(address)),
        }
    }

    /// `ds_append` and `ds_consume`: one update of a counter for the whole wave. Only in GDS does m0 give a base.
    pub(super) fn append(&mut self, op: &Op) -> Result<(), Fault> {
        let inst = &op.inst;
        self.wave.view.begin(&self.wave.counters, op.address, op.request);
        let place = Place::Local(inst.modifiers.offset as u32);
        let count = self.wave.exec().count_ones() as i32;
        let old = self.load(place, 0, 4, None)?;
        let new = old.bits.wrapping_add_signed(if inst.opcode == Opcode::DsAppend { count } else { -count });
        self.store(place, 0, 4, Word::tainted(new, old.poison != 0), 0)?;
        self.wave.view.note_change(self.launch);
        self.write_lanes(inst, |_| Some(old))
    }
}
