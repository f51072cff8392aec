//! One workgroup on its compute unit: the turns of its waves, and their barriers.

use wavesmith_isa::{Feature, Opcode, Target};

use super::scratch::Scratch;
use super::turns::Turns;
use crate::check::hazards::Hazards;
use crate::check::visibility::{Agent, Knowledge, Launch};
use crate::decode::Code;
use crate::device::{Device, Program};
use crate::error::{Error, Fault, Site, Trap};
use crate::exec::{Lds, Machine, Setup, Staging, Stop};
use crate::memory::Memory;
use crate::options::WaveOrder;
use crate::wave::Wave;
use crate::word::Wide;

/// What the turns of all waves work with.
pub(super) struct Shared<'a> {
    pub program: &'a Program,
    /// The program's, in the wave size of this launch.
    pub target: Target,
    pub code: &'a Code,
    pub staging: Box<Staging>,
    pub launch: Launch,
}

/// How far a wave has come.
#[derive(Debug)]
struct Progress<'a> {
    /// The launch's, unless it has jumped to another of a driver's shaders.
    program: Option<&'a Program>,
    hazards: Hazards<'a>,
    /// How many barriers it has arrived at.
    arrivals: u32,
    arrival_time: u64,
    waiting: bool,
    ended: bool,
}

/// The room for one workgroup. The next one takes it over.
pub(super) struct Group<'a> {
    pub scratch: Scratch,
    pub lds: Lds,
    pub waves: Vec<Wave>,
    /// For each wave that was started.
    progress: Vec<Progress<'a>>,
    /// What those who leave a barrier know, by its parity: no wave is ever more than one barrier ahead of another.
    barriers: [Knowledge; 2],
    turns: Turns,
}

impl<'a> Group<'a> {
    pub fn new(target: Target, setup: &Setup, scratch: Scratch) -> Self {
        let wave = |index| Wave::new(index as u32, setup.lanes(), [setup.vgprs, setup.agprs], target);
        Group {
            waves: (0..scratch.offsets.len()).map(wave).collect(),
            scratch,
            lds: Lds::default(),
            progress: Vec::new(),
            barriers: Default::default(),
            turns: Turns::new(WaveOrder::Forward, 0),
        }
    }

    /// Resets LDS and `count` waves, which start at the instruction `entry`.
    pub fn reset(&mut self, memory: &mut Memory, target: Target, setup: &Setup, entry: usize, count: usize) {
        self.lds.reset(setup.lds_bytes);
        self.progress.clear();
        self.barriers = Default::default();
        for (wave, &offset) in self.waves.iter_mut().zip(&self.scratch.offsets).take(count) {
            wave.reset(entry, setup.mode, target);
            let scratch = self.scratch.base + u64::from(offset);
            if let Some((region, _)) = memory.find_mut(scratch) {
                region.forget();
            }
            if setup.has_dynamic_stack {
                wave.stack_limit = scratch + setup.wave_scratch_bytes() as u64;
            }
            if target.has_feature(Feature::ArchitectedScratch) && setup.scratch_bytes != 0 {
                wave.flat_scratch = [Wide::new(scratch).low(), Wide::new(scratch).high()];
            }
            self.progress.push(Progress {
                program: None,
                hazards: Hazards::new(target, setup.wave_size),
                arrivals: 0,
                arrival_time: 0,
                waiting: false,
                ended: false,
            });
        }
    }

    /// Gives the waves their names. `first` is that of the first.
    pub fn place(&mut self, first: Agent, order: WaveOrder) {
        self.turns = Turns::new(order, first.serial.into());
        for (index, wave) in (0..).zip(&mut self.waves) {
            wave.view.agent = Agent { serial: first.serial + u32::from(index), index, ..first };
        }
    }

    pub fn started(&self) -> &[Wave] {
        &self.waves[..self.progress.len()]
    }

    pub fn has_ended(&self) -> bool {
        self.progress.iter().all(|progress| progress.ended)
    }

    /// The instructions of the wave that has come furthest.
    pub fn age(&self) -> u64 {
        self.started().iter().map(|wave| wave.clock.instructions).max().unwrap_or(0)
    }

    /// Offers as many turns as there are waves, and tells whether those that ran only wait for memory to change.
    /// Such a wave gives up its turn after `patience` instructions.
    pub fn run_round(
        &mut self,
        device: &mut Device,
        shared: &mut Shared<'a>,
        setup: &Setup,
        patience: u64,
    ) -> Result<bool, Error> {
        let (count, mut waits) = (self.progress.len(), None);
        for _ in 0..count {
            let (index, length) = self.turns.next(count);
            if self.may_run(index) {
                let stop = self.take_turn(device, shared, setup, index, patience..patience + length);
                let stop = stop.map_err(|fault| self.trap(shared, index, fault))?;
                waits = Some(waits.unwrap_or(true) && stop == Stop::Poll);
            }
        }
        Ok(waits == Some(true))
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
            self.waves[index].view.leave(&self.barriers[arrivals as usize % 2]);
        }
        !ended && !self.progress[index].waiting
    }

    fn take_turn(
        &mut self,
        device: &mut Device,
        shared: &mut Shared<'a>,
        setup: &Setup,
        index: usize,
        length: std::ops::Range<u64>,
    ) -> Result<Stop, Fault> {
        let (wave, progress) = (&mut self.waves[index], &mut self.progress[index]);
        let (program, code) =
            progress.program.map_or((shared.program, shared.code), |it| (it, it.code(setup.wave_size)));
        let mut machine = Machine {
            wave,
            memory: &mut device.memory,
            lds: &mut self.lds,
            launch: &mut shared.launch,
            grid: &mut device.host.grid,
            streams: &mut device.streams,
            staging: &mut shared.staging,
            options: &device.options,
            tolerated: &mut device.tolerated,
            trace: device.trace.as_mut(),
            setup,
            target: shared.target,
            base: program.base,
        };
        let mut stop = match machine.run(code, &mut progress.hazards, length) {
            Err(Fault::WildJump(offset))
                if matches!(code.ops[wave.pc].inst.opcode, Opcode::SSetpcB64 | Opcode::SSwappcB64) =>
            {
                let other = shared.program.other_at(
                    &device.memory,
                    program.base.wrapping_add(offset),
                    setup.wave_size,
                );
                let (program, index) = other.ok_or(Fault::WildJump(offset))?;
                (progress.program, wave.pc) = (Some(program), index);
                wave.clock.take_branch();
                Stop::Pause
            }
            result => result?,
        };
        if stop == Stop::Poll && device.host.serve(&mut device.memory, &mut device.console)? {
            wave.view.note_change(&mut shared.launch);
            stop = Stop::Pause;
        }
        if let Stop::Arrive | Stop::ArriveAndWait = stop {
            progress.arrivals += 1;
            progress.arrival_time = wave.clock.now();
            wave.view.arrive(&wave.counters, &mut self.barriers[progress.arrivals as usize % 2]);
        }
        progress.waiting = matches!(stop, Stop::Wait | Stop::ArriveAndWait);
        progress.ended = stop == Stop::End;
        Ok(stop)
    }

    pub fn trap(&self, shared: &Shared, index: usize, mut fault: Fault) -> Error {
        let (program, wave_size) =
            (self.progress[index].program.unwrap_or(shared.program), shared.target.wave_size());
        let text = |address| program.disassemble(address, wave_size);
        let source = |address| program.lines.as_ref()?.describe(address);
        if let Fault::Stale(read) = &mut fault {
            read.write.source = source(read.write.address);
            read.write.instruction = text(read.write.address);
        }
        let wave = &self.waves[index];
        let (address, workgroup) = (program.code(wave_size).ops[wave.pc].address, wave.view.agent.workgroup);
        let site = Site {
            address,
            instruction: text(address),
            workgroup,
            wave: wave.index,
            source: source(address),
        };
        Error::Trap(Box::new(Trap { site, fault }))
    }
}
