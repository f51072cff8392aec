//! Runs the workgroups of one launch: their rooms, their scratch memory and their statistics.

use wavesmith_isa::{Feature, Target, WaveSize};

use super::group::{Group, Shared};
use super::residents::Residents;
use super::scratch::Scratch;
use crate::alu::float::Mode;
use crate::check::visibility::{Agent, Launch};
use crate::device::{Device, Program};
use crate::error::{Error, Fault};
use crate::exec::{Lds, Setup};
use crate::memory::Memory;
use crate::options::Statistics;
use crate::timing::{Clock, waves_in_flight};
use crate::wave::Wave;

const MAX_SCRATCH_BYTES: u32 = 256 << 10;

pub(crate) struct Runner<'a> {
    pub setup: Setup,
    shared: Shared<'a>,
    /// A room for each group that has been resident at the same time.
    groups: Vec<Group<'a>>,
    /// That of the group that was started last.
    room: usize,
    residents: Residents,
    total: Clock,
    waves_launched: u64,
    /// The errata that the launch itself runs into, for the first wave to report.
    errata: Vec<Fault>,
}

impl<'a> Runner<'a> {
    /// Prepares for groups of up to `max_waves`. Their scratch memory is a temporary of the device.
    pub fn new(
        memory: &mut Memory,
        program: &'a Program,
        mut setup: Setup,
        max_waves: usize,
    ) -> Result<Self, Error> {
        for (what, bytes, limit) in [
            ("LDS", setup.lds_bytes, program.target().lds_size()),
            ("scratch for each lane", setup.scratch_bytes, MAX_SCRATCH_BYTES),
            ("VGPRs for each lane", setup.vgprs.saturating_mul(4), program.target().addressable_vgprs() * 4),
        ] {
            if bytes > limit {
                return Err(Error::Launch(format!(
                    "it needs {bytes} bytes of {what}, and the limit is {limit}"
                )));
            }
        }
        let target = super::target_in(program.target(), setup.wave_size)?;
        if !target.has_feature(Feature::IeeeMode) {
            // The two switches are gone, and what remains behaves like this.
            setup.mode = Mode::new(setup.mode.0 as u8, true, false);
        }
        let scratch = Scratch::first(memory, &setup, max_waves)?;
        let code = program.code(setup.wave_size);
        let mut launch = Launch::default();
        launch.hears_other_groups = code.hears_other_groups;
        let mut runner = Runner {
            setup,
            shared: Shared { program, target, code, staging: Box::default(), launch },
            groups: vec![Group::new(target, &setup, scratch)],
            room: 0,
            residents: Residents::default(),
            total: Clock::default(),
            waves_launched: 0,
            errata: Vec::new(),
        };
        runner.avoid(Feature::SgprInitBug, setup.sgprs != Some(96), "a wave does not have exactly 96 SGPRs");
        Ok(runner)
    }

    pub fn target(&self) -> Target {
        self.shared.target
    }

    /// That of the first room.
    pub fn scratch(&self) -> &Scratch {
        &self.groups[0].scratch
    }

    /// Makes the launch fault if `is_triggered` and the processor has `erratum`.
    pub fn avoid(&mut self, erratum: Feature, is_triggered: bool, what: &'static str) {
        if is_triggered && self.target().has_feature(erratum) {
            self.errata.push(Fault::Erratum(erratum, what));
        }
    }

    /// For a PAL group of this many lanes, whose `LDS_SIZE` is `lds_blocks`.
    pub fn check_barrier_share(&mut self, lanes: usize, lds_blocks: u32) {
        let is_short = lds_blocks * self.target().properties().lds_encoding_granule < 4 << 10;
        let what = "a group of several waves has less than 4 KiB of LDS";
        self.avoid(Feature::BarrierCountBug, is_short && lanes > self.setup.lanes(), what);
    }

    /// For a compute or pixel shader whose waves start with this many user and system SGPRs.
    pub fn check_input_sgprs(&mut self, count: usize) {
        let is_short = count < 16 && self.setup.wave_size == WaveSize::Wave32;
        self.avoid(Feature::UserSgprInit16Bug, is_short, "a wave32 starts with fewer than 16 SGPRs");
    }

    /// Resets LDS and `count` waves. The caller then fills their input registers.
    pub fn start_group(
        &mut self,
        memory: &mut Memory,
        count: usize,
    ) -> Result<(&mut [Wave], &Scratch), Error> {
        let (setup, Shared { target, code, .. }) = (&self.setup, &self.shared);
        let entry = code.index_of(setup.entry).map_err(|fault| Error::Launch(fault.to_string()))?;
        let free = (0..self.groups.len()).find(|room| !self.residents.rooms.contains(room));
        self.room = free.unwrap_or(self.groups.len());
        if free.is_none() {
            let scratch = self.scratch().another(memory, setup, self.room)?;
            self.groups.push(Group::new(*target, setup, scratch));
        }
        let group = &mut self.groups[self.room];
        group.reset(memory, *target, setup, entry, count);
        Ok((&mut group.waves[..count], &group.scratch))
    }

    /// Runs the started waves to their end, with no other group beside them.
    pub fn run_group(&mut self, device: &mut Device, id: [u32; 3]) -> Result<&[Wave], Error> {
        self.place_group(device, id)?;
        let group = &mut self.groups[self.room];
        while !group.has_ended() {
            group.run_round(device, &mut self.shared, &self.setup, 0)?;
        }
        self.retire(self.room);
        Ok(self.waves())
    }

    /// Lets the started group join those that run, and runs them until the next may start.
    pub fn admit_group(&mut self, device: &mut Device, id: [u32; 3]) -> Result<(), Error> {
        self.place_group(device, id)?;
        self.residents.admit(self.room);
        while !self.residents.takes_another(device, &self.setup, self.scratch().offsets.len())? {
            self.run_residents(device)?;
        }
        Ok(())
    }

    /// Keeps the started group for the caller to give turns to, and gives its room.
    pub fn hold_group(&mut self, device: &mut Device, id: [u32; 3]) -> Result<usize, Error> {
        self.place_group(device, id)?;
        self.residents.rooms.push(self.room);
        Ok(self.room)
    }

    /// Gives each wave of a held group a turn, and tells whether all have ended.
    pub fn run_held(&mut self, device: &mut Device, room: usize) -> Result<bool, Error> {
        self.groups[room].run_round(device, &mut self.shared, &self.setup, 0)?;
        Ok(self.groups[room].has_ended())
    }

    pub fn first_wave(&mut self, room: usize) -> &mut Wave {
        &mut self.groups[room].waves[0]
    }

    /// The held groups have ended.
    pub fn release_groups(&mut self) {
        std::mem::take(&mut self.residents.rooms).into_iter().for_each(|room| self.retire(room));
    }

    /// Runs the admitted groups to their end.
    pub fn finish_groups(&mut self, device: &mut Device) -> Result<(), Error> {
        while !self.residents.rooms.is_empty() {
            self.run_residents(device)?;
        }
        Ok(())
    }

    /// Those of the group that was started last.
    pub fn waves(&self) -> &[Wave] {
        self.groups[self.room].started()
    }

    /// That of the group that was started last.
    pub fn lds(&mut self) -> &mut Lds {
        &mut self.groups[self.room].lds
    }

    pub fn statistics(&self) -> Statistics {
        let lds_per_wave = self.setup.lds_bytes / self.scratch().offsets.len().max(1) as u32;
        let in_flight = waves_in_flight(self.target(), self.setup.vgprs, lds_per_wave);
        Statistics {
            executed_instructions: self.total.instructions,
            cycles: self.total.cycles(in_flight),
            waves: self.waves_launched,
        }
    }

    fn place_group(&mut self, device: &mut Device, workgroup: [u32; 3]) -> Result<(), Error> {
        let group = &mut self.groups[self.room];
        if self.waves_launched + group.waves.len() as u64 > u32::MAX.into() {
            return Err(Error::Launch("it has 2^32 waves or more".into()));
        }
        let is_in_wgp = self.setup.wgp && self.shared.target.has_feature(Feature::Wgp);
        let first = Agent { serial: self.waves_launched as u32, workgroup, index: 0, is_in_wgp };
        group.place(first, device.options.wave_order);
        self.waves_launched += group.started().len() as u64;
        self.shared.launch.synchronization = device.options.synchronization;
        std::mem::take(&mut self.errata).into_iter().try_for_each(|fault| {
            let raised = device.options.raise(fault, &mut device.tolerated);
            raised.map_err(|fault| group.trap(&self.shared, 0, fault))
        })
    }

    fn run_residents(&mut self, device: &mut Device) -> Result<(), Error> {
        self.residents.run_round(device, &mut self.groups, &mut self.shared, &self.setup)?;
        while let Some(place) = self.residents.rooms.iter().position(|&room| self.groups[room].has_ended()) {
            let room = self.residents.rooms.remove(place);
            self.retire(room);
        }
        Ok(())
    }

    /// Accounts for a group that has ended, and is no longer resident.
    fn retire(&mut self, room: usize) {
        for wave in self.groups[room].started() {
            self.total += wave.clock;
        }
        let oldest = self.residents.rooms.first().map(|&room| self.groups[room].waves[0].view.agent.serial);
        self.shared.launch.retire_before(oldest.unwrap_or(u32::MAX));
    }
}

/// The low and the high half.
pub(crate) fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
