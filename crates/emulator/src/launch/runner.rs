//! Runs the waves of one workgroup after another: their turns, their barriers and their statistics.

use wavesmith_isa::{Feature, Target, WaveSize};

use crate::alu::float::Mode;
use crate::check::hazards::Hazards;
use crate::check::queue::Queue;
use crate::decode::Code;
use crate::device::{Device, Program};
use crate::error::{Error, Fault, Site, Trap};
use crate::exec::{Lds, Machine, ScratchPlace, Setup, Staging, Stop};
use crate::memory::Memory;
use crate::options::{Statistics, WaveOrder};
use crate::timing::{Clock, waves_in_flight};
use crate::wave::Wave;
use crate::word::Word;

const MAX_SCRATCH_BYTES: u32 = 256 << 10;
/// In instructions. Long enough for a wave to reach its next barrier, as a rule.
const LONG_TURN: u64 = 20_000;
const SHORT_TURN: u64 = 64;
/// The scratch base lies this far before the first wave's memory, so that no wave's offset is 0.
const FIRST_SCRATCH_OFFSET: u64 = 0x8000;

/// Where the waves' scratch memory lies.
#[derive(Debug)]
pub(crate) struct Scratch {
    pub base: u64,
    /// For each wave of a group.
    pub offsets: Vec<u32>,
}

impl Scratch {
    fn place(memory: &mut Memory, setup: &Setup, waves: usize) -> Result<Scratch, Error> {
        let wave_bytes = setup.scratch_bytes.next_multiple_of(4) as usize * setup.lanes();
        let base = match setup.scratch {
            ScratchPlace::Anywhere => memory.next_table_address() - FIRST_SCRATCH_OFFSET,
            ScratchPlace::After(base) => base,
            ScratchPlace::Ring { waves: room, .. } if wave_bytes != 0 && waves > room as usize => {
                return Err(Error::Launch(format!(
                    "the scratch ring holds {room} waves, and {waves} run at once"
                )));
            }
            ScratchPlace::Ring { base, .. } => {
                return Ok(Scratch {
                    base,
                    offsets: (0..waves).map(|slot| (slot * wave_bytes) as u32).collect(),
                });
            }
        };
        Ok(Scratch {
            base,
            offsets: (0..waves).map(|_| (memory.allocate_undefined(wave_bytes) - base) as u32).collect(),
        })
    }
}

/// How far a wave has come.
#[derive(Debug)]
struct Progress<'a> {
    hazards: Hazards<'a>,
    /// How many barriers it has arrived at.
    arrivals: u32,
    arrival_time: u64,
    waiting: bool,
    ended: bool,
}

pub(crate) struct Runner<'a> {
    program: &'a Program,
    /// The program's, in the wave size of this launch.
    target: Target,
    code: &'a Code,
    pub setup: Setup,
    pub scratch: Scratch,
    pub lds: Lds,
    waves: Vec<Wave>,
    progress: Vec<Progress<'a>>,
    staging: Box<Staging>,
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
        let target = program.target().with_wave_size(setup.wave_size);
        let target = target.map_err(|_| Error::Launch("this processor has no wave32".into()))?;
        if !target.has_feature(Feature::IeeeMode) {
            // The two switches are gone, and what remains behaves like this.
            setup.mode = Mode::new(setup.mode.0 as u8, true, false);
        }
        let scratch = Scratch::place(memory, &setup, max_waves)?;
        Ok(Runner {
            program,
            target,
            code: program.code(setup.wave_size),
            setup,
            scratch,
            lds: Lds::default(),
            waves: (0..max_waves)
                .map(|index| Wave::new(index as u32, setup.lanes(), setup.vgprs, target))
                .collect(),
            progress: Vec::new(),
            staging: Box::default(),
            total: Clock::default(),
            waves_launched: 0,
            errata: Vec::new(),
        })
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// Makes the launch fault if `is_triggered` and the processor has `erratum`.
    pub fn avoid(&mut self, erratum: Feature, is_triggered: bool, what: &'static str) {
        if is_triggered && self.target.has_feature(erratum) {
            self.errata.push(Fault::Erratum(erratum, what));
        }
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
        let (setup, target) = (self.setup, self.target);
        let entry = self.code.index_of(setup.entry).map_err(|fault| Error::Launch(fault.to_string()))?;
        self.lds.reset(setup.lds_bytes, count);
        self.progress.clear();
        for (wave, &offset) in self.waves.iter_mut().zip(&self.scratch.offsets).take(count) {
            wave.reset(entry, setup.mode);
            let scratch = self.scratch.base + u64::from(offset);
            if let Some((region, _)) = memory.find_mut(scratch) {
                region.forget();
            }
            if target.has_feature(Feature::ArchitectedScratch) && setup.scratch_bytes != 0 {
                wave.flat_scratch = split(scratch).map(Word::new);
            }
            self.progress.push(Progress {
                hazards: Hazards::new(target, setup.wave_size),
                arrivals: 0,
                arrival_time: 0,
                waiting: false,
                ended: false,
            });
        }
        Ok((&mut self.waves[..count], &self.scratch))
    }

    /// Runs the started waves to their end.
    pub fn run_group(&mut self, device: &mut Device, id: [u32; 3]) -> Result<&[Wave], Error> {
        for fault in std::mem::take(&mut self.errata) {
            device.options.raise(fault, &mut device.tolerated).map_err(|fault| self.trap(id, 0, fault))?;
        }
        let count = self.progress.len();
        let mut turns = Turns::new(device.options.wave_order, count, self.waves_launched);
        let mut running = count;
        while running > 0 {
            let (index, length) = turns.next();
            if self.may_run(index) {
                self.take_turn(device, index, length).map_err(|fault| self.trap(id, index, fault))?;
                running -= usize::from(self.progress[index].ended);
            }
        }
        for wave in &self.waves[..count] {
            self.total.instructions += wave.clock.instructions;
            self.total.issue += wave.clock.issue;
            self.total.stall += wave.clock.stall;
        }
        self.waves_launched += count as u64;
        Ok(&self.waves[..count])
    }

    pub fn waves(&self) -> &[Wave] {
        &self.waves
    }

    pub fn statistics(&self) -> Statistics {
        let lds_per_wave = self.setup.lds_bytes / self.waves.len().max(1) as u32;
        let in_flight = waves_in_flight(self.target, self.setup.vgprs, lds_per_wave);
        Statistics {
            executed_instructions: self.total.instructions,
            cycles: self.total.issue + self.total.stall / in_flight,
            waves: self.waves_launched,
        }
    }

    /// A wave leaves a barrier once every wave that has not ended has arrived there. The wave with the
    /// fewest arrivals can always run, so a group cannot deadlock.
    fn may_run(&mut self, index: usize) -> bool {
        let Progress { arrivals, waiting, ended, .. } = self.progress[index];
        if waiting && self.progress.iter().all(|other| other.ended || other.arrivals >= arrivals) {
            if self.progress.iter().all(|other| other.arrivals <= arrivals) {
                let last = self.progress.iter().map(|other| other.arrival_time).max().unwrap_or(0);
                let waiters = self.waves.iter_mut().zip(&self.progress).filter(|(_, other)| other.waiting);
                waiters.for_each(|(wave, _)| wave.clock.stall_until(last));
            }
            self.progress[index].waiting = false;
        }
        !ended && !self.progress[index].waiting
    }

    fn take_turn(&mut self, device: &mut Device, index: usize, length: u64) -> Result<(), Fault> {
        let (wave, progress) = (&mut self.waves[index], &mut self.progress[index]);
        let mut machine = Machine {
            wave,
            memory: &mut device.memory,
            lds: &mut self.lds,
            staging: &mut self.staging,
            options: &device.options,
            tolerated: &mut device.tolerated,
            setup: &self.setup,
            target: self.target,
            base: self.program.base,
        };
        let stop = machine.run(self.code, &mut progress.hazards, length)?;
        if let Stop::Arrive | Stop::ArriveAndWait = stop {
            progress.arrivals += 1;
            progress.arrival_time = wave.clock.now();
            self.lds.arrive(index, wave.counters.in_flight(Queue::Lds));
        }
        progress.waiting = matches!(stop, Stop::Wait | Stop::ArriveAndWait);
        progress.ended = stop == Stop::End;
        Ok(())
    }

    fn trap(&self, workgroup: [u32; 3], index: usize, fault: Fault) -> Error {
        let address = self.code.ops[self.waves[index].pc].address;
        let instruction = self.program.disassemble(address, self.setup.wave_size);
        Error::Trap(Box::new(Trap {
            site: Site { address, instruction, workgroup, wave: index as u32 },
            fault,
        }))
    }
}

/// The low and the high half.
pub(crate) fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Which wave runs next, and for how many instructions.
struct Turns {
    order: WaveOrder,
    count: usize,
    taken: u64,
    group: u64,
}

impl Turns {
    fn new(order: WaveOrder, count: usize, group: u64) -> Turns {
        Turns { order, count, taken: 0, group }
    }

    fn next(&mut self) -> (usize, u64) {
        let place = self.taken as usize % self.count;
        self.taken += 1;
        match self.order {
            WaveOrder::Forward => (place, LONG_TURN),
            WaveOrder::Backward => (self.count - 1 - place, LONG_TURN),
            WaveOrder::Shuffled(seed) => {
                let [first, second] = split([seed, self.group, self.taken].into_iter().fold(0, scramble));
                (first as usize % self.count, 1 + u64::from(second) % SHORT_TURN)
            }
        }
    }
}

fn scramble(state: u64, input: u64) -> u64 {
    let product = u128::from(state ^ input ^ 0x5555_5555_5555_5555) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
