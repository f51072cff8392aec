//! GFX8 and GFX9, where every rule is a least number of wait states between two instructions.

use wavesmith_isa::Generation;

use super::{EXEC_SET, VCC_SET, forbid};
use crate::check::effects::{Class, Effects};
use crate::error::Fault;
use crate::wave::M0;

const REMEMBERED: usize = 8;

/// What was issued in the last few wait states.
#[derive(Debug, Default)]
pub(super) struct WaitStates<'code> {
    ring: [Option<&'code Effects>; REMEMBERED],
    now: usize,
}

impl<'code> WaitStates<'code> {
    pub fn step(&mut self, next: &'code Effects, generation: Generation) -> Result<(), Fault> {
        if next.is(Class::VMEM) {
            let hit = self.valu_wrote(next.reads.scalar, 5);
            forbid(hit, "vector memory reads an SGPR within 5 states of a VALU write")?;
        }
        if next.is(Class::VALU) {
            self.check_valu(next)?;
        }
        if next.is(Class::SET_REGISTER | Class::GET_REGISTER) {
            let hit = self
                .within(2, |e| e.is(Class::SET_REGISTER) && e.hardware_register == next.hardware_register);
            forbid(hit, "a hardware register is accessed within 2 states of s_setreg")?;
        }
        if next.is(Class::MESSAGE) || (next.is(Class::EARLY_M0) && generation == Generation::Gfx9) {
            let hit = self.within(1, |e| e.is(Class::SALU) && e.writes.scalar >> M0 & 1 != 0);
            forbid(hit, "m0 is read within 1 state of a SALU write")?;
        }
        self.push(Some(next));
        for _ in 0..next.extra_states {
            self.push(None);
        }
        Ok(())
    }

    fn check_valu(&self, next: &Effects) -> Result<(), Fault> {
        forbid(
            self.within(1, |e| e.late_store_data.meets(next.writes.vector)),
            "VALU overwrites the data of a store of over 64 bits within 1 state",
        )?;
        forbid(
            next.lane_select != 0 && self.valu_wrote(next.lane_select, 4),
            "an SGPR selects a lane within 4 states of a VALU write",
        )?;
        forbid(
            next.is(Class::DIV_FMAS) && self.valu_wrote(VCC_SET, 4),
            "v_div_fmas reads VCC within 4 states of a VALU write",
        )?;
        if next.is(Class::DPP) {
            // It reads its destination too, for the lanes that it does not write.
            let read = next.reads.vector | next.writes.vector;
            let hit = self.within(2, |e| e.is(Class::VALU) && e.writes.vector.meets(read));
            forbid(hit, "DPP reads a VGPR within 2 states of a VALU write")?;
            forbid(self.valu_wrote(EXEC_SET, 5), "DPP follows a VALU write of EXEC within 5 states")?;
        }
        Ok(())
    }

    fn push(&mut self, issued: Option<&'code Effects>) {
        self.now = (self.now + 1) % REMEMBERED;
        self.ring[self.now] = issued;
    }

    /// Whether fewer than `states` wait states have passed since an instruction that `matches`.
    fn within(&self, states: usize, matches: impl Fn(&Effects) -> bool) -> bool {
        (0..states).any(|back| self.ring[(self.now + REMEMBERED - back) % REMEMBERED].is_some_and(&matches))
    }

    fn valu_wrote(&self, scalars: u128, states: usize) -> bool {
        self.within(states, |e| e.is(Class::VALU) && e.writes.scalar & scalars != 0)
    }
}
