//! GCN, where most rules are a least number of wait states between two instructions.

use wavesmith_isa::{Feature, Target};

use super::{EXEC_SET, VCC_SET, forbid};
use crate::check::effects::{Class, Effects};
use crate::check::queue::Queue;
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
    let broken = (next.is(Class::EARLY_M0) || next.loads_to_lds) && previous.is_some_and(sets_m0);
    forbid(broken, Feature::ReadM0Hazard, "m0 is read within 1 state of a SALU write")
}

pub(super) fn interpolated_lane(previous: Option<&Effects>, next: &Effects) -> Result<(), Fault> {
    let interpolates = |it: &&Effects| it.class.contains(Class::VALU | Class::EARLY_M0);
    let broken = next.reads_one_lane
        && previous.filter(interpolates).is_some_and(|it| it.writes.vector.meets(next.reads.vector));
    forbid(broken, Feature::InterpolatedLaneHazard, "a lane is read within 1 state of its interpolation")
}

/// The SGPRs that VALU, and that SALU, wrote in each of the last wait states, the newest first.
#[derive(Debug, Default)]
pub(super) struct ScalarWrites([(u128, u128); 4]);

impl ScalarWrites {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        let is_early = |&(by_valu, by_salu): &(u128, u128)| {
            next.reads.scalar & (by_valu | if next.reads_scalar_buffer { by_salu } else { 0 }) != 0
        };
        let broken = next.is(Class::SMEM) && self.0.iter().any(is_early);
        let written_by = |unit| if next.is(unit) { next.writes.scalar } else { 0 };
        for _ in 0..=next.extra_states {
            self.0.rotate_right(1);
            self.0[0] = (written_by(Class::VALU), written_by(Class::SALU));
        }
        forbid(
            broken,
            Feature::ScalarLoadOperandHazard,
            "a scalar load reads an SGPR within 4 states of its write",
        )
    }
}

/// VCC's zero flag, where the end of any scalar load may spoil it.
#[derive(Debug, Default)]
pub(super) struct LoadedVccFlag {
    is_loading: bool,
    is_spoilt: bool,
}

impl LoadedVccFlag {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.is(Class::SMEM) {
            (self.is_loading, self.is_spoilt) = (true, true);
        } else if next.counter_waits.is_some_and(|waits| waits.drains(Queue::Scalar)) {
            self.is_loading = false;
        } else if next.writes.scalar & VCC_SET == VCC_SET {
            self.is_spoilt = self.is_loading;
        }
        let broken = self.is_spoilt && next.is(Class::BRANCH) && next.reads.scalar & VCC_SET != 0;
        forbid(
            broken,
            Feature::ScalarLoadVcczHazard,
            "a branch tests VCC, which was not written since a scalar load ended",
        )
    }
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
    /// See [`Feature::FewWaitStates`].
    has_few: bool,
    /// The export counter guards the data of stores instead.
    counts_store_data: bool,
}

impl<'code> WaitStates<'code> {
    pub fn new(target: Target) -> Self {
        WaitStates {
            has_few: target.has_feature(Feature::FewWaitStates),
            counts_store_data: target.has_feature(Feature::StoreDataHazard),
            ..Self::default()
        }
    }

    /// The same rules, with no past.
    pub fn emptied(&self) -> Self {
        WaitStates { ring: Default::default(), ..*self }
    }

    pub fn step(&mut self, next: &'code Effects) -> Result<(), Fault> {
        if next.is(Class::VMEM) && !self.has_few {
            let hit = self.valu_wrote(next.reads.scalar, 5);
            too_soon(hit, "vector memory reads an SGPR within 5 states of a VALU write")?;
        }
        if next.is(Class::VALU) {
            self.check_valu(next)?;
        }
        if next.is(Class::SET_REGISTER | Class::GET_REGISTER) {
            let hit = self.within(if self.has_few && next.is(Class::SET_REGISTER) { 1 } else { 2 }, |e| {
                e.is(Class::SET_REGISTER) && e.hardware_register == next.hardware_register
            });
            too_soon(hit, "a hardware register is accessed within 2 states of s_setreg")?;
        }
        if next.is(Class::MESSAGE) && !self.has_few {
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
            !self.counts_store_data && self.within(1, |e| e.late_store_data.meets(next.writes.vector)),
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
