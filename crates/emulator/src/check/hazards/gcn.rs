//! GFX8 and GFX9, where most rules are a least number of wait states between two instructions.

use wavesmith_isa::Feature;

use super::{EXEC_SET, VCC_SET, forbid};
use crate::check::effects::{Class, Effects};
use crate::error::Fault;
use crate::registers::M0;

const REMEMBERED: usize = 8;

fn too_soon(broken: bool, what: &'static str) -> Result<(), Fault> {
    forbid(broken, Feature::WaitStateHazard, what)
}

fn sets_m0(issued: &Effects) -> bool {
    issued.is(Class::SALU) && issued.writes.scalar >> M0 & 1 != 0
}

pub(super) fn read_m0(previous: Option<&Effects>, next: &Effects) -> Result<(), Fault> {
    let broken = next.is(Class::EARLY_M0) && previous.is_some_and(sets_m0);
    forbid(broken, Feature::ReadM0Hazard, "m0 is read within 1 state of a SALU write")
}

/// The flag that says whether VCC is zero.
#[derive(Debug, Default)]
pub(super) struct VccFlag {
    is_stale: bool,
}

impl VccFlag {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.writes.scalar & VCC_SET != 0 {
            self.is_stale = next.writes.scalar & VCC_SET != VCC_SET;
        }
        let broken = self.is_stale && next.is(Class::BRANCH) && next.reads.scalar & VCC_SET != 0;
        forbid(broken, Feature::PartialVccHazard, "a branch tests VCC after a write of half of it")
    }
}

/// What was issued in the last few wait states.
#[derive(Debug, Default)]
pub(super) struct WaitStates<'code> {
    ring: [Option<&'code Effects>; REMEMBERED],
    now: usize,
}

impl<'code> WaitStates<'code> {
    pub fn step(&mut self, next: &'code Effects) -> Result<(), Fault> {
        if next.is(Class::VMEM) {
            let hit = self.valu_wrote(next.reads.scalar, 5);
            too_soon(hit, "vector memory reads an SGPR within 5 states of a VALU write")?;
        }
        if next.is(Class::VALU) {
            self.check_valu(next)?;
        }
        if next.is(Class::SET_REGISTER | Class::GET_REGISTER) {
            let hit = self
                .within(2, |e| e.is(Class::SET_REGISTER) && e.hardware_register == next.hardware_register);
            too_soon(hit, "a hardware register is accessed within 2 states of s_setreg")?;
        }
        if next.is(Class::MESSAGE) {
            too_soon(self.within(1, sets_m0), "a message reads m0 within 1 state of a SALU write")?;
        }
        if next.is(Class::VALU | Class::VMEM | Class::LDS | Class::EXPORT) {
            let hit = self.within(2, |e| e.is(Class::SET_VSKIP));
            too_soon(hit, "a vector instruction follows s_setreg of VSKIP within 2 states")?;
        }
        self.push(Some(next));
        for _ in 0..next.extra_states {
            self.push(None);
        }
        Ok(())
    }

    fn check_valu(&self, next: &Effects) -> Result<(), Fault> {
        too_soon(
            self.within(1, |e| e.late_store_data.meets(next.writes.vector)),
            "VALU overwrites the data of a store of over 64 bits within 1 state",
        )?;
        too_soon(
            next.lane_select != 0 && self.valu_wrote(next.lane_select, 4),
            "an SGPR selects a lane within 4 states of a VALU write",
        )?;
        too_soon(
            next.is(Class::DIV_FMAS) && self.valu_wrote(VCC_SET, 4),
            "v_div_fmas reads VCC within 4 states of a VALU write",
        )?;
        if next.is(Class::DPP) {
            // It reads its destination too, for the lanes that it does not write.
            let read = next.reads.vector | next.writes.vector;
            let hit = self.within(2, |e| e.is(Class::VALU) && e.writes.vector.meets(read));
            too_soon(hit, "DPP reads a VGPR within 2 states of a VALU write")?;
            too_soon(self.valu_wrote(EXEC_SET, 5), "DPP follows a VALU write of EXEC within 5 states")?;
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
