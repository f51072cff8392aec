//! Which waits, invalidates and cache bits a litmus program needs: those without which a wave breaks one of the rules
//! in [`Rule`]. Anything else is spare, unless a register needs it.
//!
//! This shares nothing with the emulator's model. It looks at one wave's instructions at a time, knows no address, and
//! is told what the program means: the size of an access says whether it is data or a flag.

use wavesmith_isa::{
    Counter, Depctr, Dependency, Feature, Format, Inst, Opcode, Operand, Scope, Target, Wait,
};

use super::programs::{self, Program, Test};
use crate::suites::memory_model::guarantees::transfer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Data has been written before a flag or a barrier tells of it, unless one keeps its place behind the other.
    Release,
    /// The flag has been read before the data is, with the same exception.
    Acquire,
    /// The read of the data goes past each cache that its writer does not share. Or that has been invalidated since
    /// the flag was read, the outer one first.
    Fresh,
    /// Likewise for a flag that is read over and over, between one read and the next.
    Poll,
    /// A store to a flag has a scope that includes those who wait for it.
    Publish,
}

/// How many levels of vector caches the agents do not share. Stores write through all of them but an L2.
fn private_levels(program: &Program, target: Target) -> usize {
    match program.spans_groups() {
        true => 1 + usize::from(target.has_feature(Feature::Wgp) || target.has_feature(Feature::ScopeBits)),
        false => usize::from(!target.cu_mode()),
    }
}

/// For the inner and the outer level.
type Levels = [bool; 2];

fn scope_levels(inst: &Inst) -> Levels {
    [Scope::ShaderEngine, Scope::Device].map(|scope| inst.modifiers.cache.scope >= scope)
}

pub fn waits_for_sources(inst: &Inst) -> bool {
    inst.opcode == Opcode::SWaitcntDepctr && Depctr(inst.modifiers.imm).drains(Dependency::VmVsrc)
}

/// The way that an access or a signal takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Path {
    Vector,
    Scalar,
    Lds,
    Barrier,
}

#[derive(Clone, Copy)]
pub struct Executed<'a> {
    pub address: u64,
    pub inst: &'a Inst,
    /// Its compiler gave it cache bits. A scalar load without any reads arguments.
    pub is_shared: bool,
}

/// An access in flight.
struct Pending {
    counter: Counter,
    path: Path,
    is_data_write: bool,
    is_lds_write: bool,
    is_flag_read: bool,
    has_left_wave: bool,
}

struct Wave<'a> {
    program: &'a Program,
    target: Target,
    levels: usize,
    pending: Vec<Pending>,
    /// Whether it has read a flag or passed a barrier, and the levels that have been invalidated since.
    fresh: Option<Levels>,
    /// The address of the last read of a flag, if no other access has followed.
    polled_at: Option<u64>,
    /// It has yet to reach the barrier before which the program clears LDS.
    is_clearing: bool,
    /// Data that it has written lies in an L2 that the others do not share.
    is_dirty: bool,
}

/// The first rule that a wave breaks, given the instructions that it executes.
pub fn broken<'a>(
    program: &Program,
    target: Target,
    steps: impl Iterator<Item = Executed<'a>>,
) -> Option<Rule> {
    // A wave's own accesses stay in order, in its own cache.
    if program.scope == programs::Scope::Wave {
        return None;
    }
    let levels = private_levels(program, target);
    let is_clearing = program.clears_data() || program.has_local_flags;
    let mut wave = Wave {
        program,
        target,
        levels,
        pending: Vec::new(),
        fresh: None,
        polled_at: None,
        is_clearing,
        is_dirty: false,
    };
    { steps }.try_for_each(|step| wave.step(step)).err()
}

fn require(holds: bool, rule: Rule) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule) }
}

impl Wave<'_> {
    fn step(&mut self, step: Executed) -> Result<(), Rule> {
        use Opcode::*;
        let inst = step.inst;
        if let Some(wait) = Wait::from_inst(self.target, inst) {
            self.wait(wait);
        }
        match inst.opcode {
            _ if waits_for_sources(inst) => self.pending.iter_mut().for_each(|it| it.has_left_wave = true),
            BufferWbinvl1 | BufferWbinvl1Vol | BufferGl0Inv => self.invalidate([true, false]),
            BufferGl1Inv => self.invalidate([false, true]),
            GlobalInv => self.invalidate(scope_levels(inst)),
            BufferInv => self.invalidate(self.passes(inst)),
            BufferWbl2 => self.write_back(inst),
            SBarrier | SBarrierSignal => self.release(Path::Barrier)?,
            opcode if opcode.memory().is_some() || opcode == DsAppend => self.access(step)?,
            _ => {}
        }
        if matches!(inst.opcode, SBarrier | SBarrierWait) && !std::mem::take(&mut self.is_clearing) {
            self.fresh = Some([false; 2]);
        }
        Ok(())
    }

    fn wait(&mut self, wait: Wait) {
        for counter in Counter::ALL {
            let Some(count) = wait.get(counter) else { continue };
            let (mut allowed, target) = (usize::from(count), self.target);
            for index in (0..self.pending.len()).rev() {
                let pending = &self.pending[index];
                match pending.path {
                    _ if target.counter(pending.counter) != counter => {}
                    Path::Scalar if count != 0 => {}
                    _ if allowed > 0 => allowed -= 1,
                    _ => _ = self.pending.remove(index),
                }
            }
        }
    }

    /// An invalidate of the outer level is lost on what the inner one has fetched before it.
    fn invalidate(&mut self, [inner, outer]: Levels) {
        if let Some(fresh) = self.fresh.as_mut().filter(|_| !self.pending.iter().any(|it| it.is_flag_read)) {
            *fresh = [inner || (fresh[0] && (fresh[1] || !outer)), outer || fresh[1]];
        }
    }

    /// The data is in flight once more.
    fn write_back(&mut self, inst: &Inst) {
        let is_data_write = self.is_dirty && self.passes(inst)[1];
        self.is_dirty &= !is_data_write;
        self.pending.push(Pending {
            counter: Counter::Store,
            path: Path::Vector,
            is_data_write,
            is_lds_write: false,
            is_flag_read: false,
            has_left_wave: false,
        });
    }

    fn release(&self, signal: Path) -> Result<(), Rule> {
        let (shares_unit, is_gcn) = (self.levels == 0, !self.target.has_feature(Feature::Wgp));
        let stays_ahead = |write: &Pending| match write.path {
            Path::Lds => signal == Path::Lds || (shares_unit && write.has_left_wave),
            _ => shares_unit && (signal == Path::Vector || is_gcn || write.has_left_wave),
        };
        let matters = |it: &&Pending| it.is_data_write || (it.is_lds_write && signal == Path::Barrier);
        require(!self.is_dirty && self.pending.iter().filter(matters).all(stays_ahead), Rule::Release)
    }

    fn passes(&self, inst: &Inst) -> Levels {
        let cache = inst.modifiers.cache;
        match self.target.has_feature(Feature::CacheScopes) {
            true => scope_levels(inst),
            // That bit is `sc1`.
            false if self.target.has_feature(Feature::ScopeBits) && inst.opcode.format() != Format::Smem => {
                [cache.dlc; 2]
            }
            false => {
                [cache.glc, if self.target.has_feature(Feature::DlcBypass) { cache.dlc } else { cache.glc }]
            }
        }
    }

    fn is_fresh(&self, inst: &Inst, path: Path) -> bool {
        let (passes, fresh) = (self.passes(inst), self.fresh.unwrap_or([true; 2]));
        match path {
            // Nothing keeps the scalar cache up to date, and no compiler invalidates it.
            Path::Scalar => passes[0] && (self.levels < 2 || passes[1] || fresh[1]),
            Path::Vector => (0..self.levels).all(|level| passes[level] || fresh[level]),
            Path::Lds | Path::Barrier => true,
        }
    }

    fn access(&mut self, step: Executed) -> Result<(), Rule> {
        let Executed { address, inst, .. } = step;
        let (path, counter) = match inst.opcode.format() {
            Format::Ds => (Path::Lds, Counter::Lds),
            Format::Smem => (Path::Scalar, Counter::Scalar),
            _ if inst.defs[0] == Operand::Off => (Path::Vector, Counter::Store),
            _ => (Path::Vector, Counter::Load),
        };
        let (reads, writes, bytes) = match transfer(inst) {
            _ if path == Path::Scalar && !step.is_shared => (false, false, 0),
            Some((loads, bytes)) => (loads, !loads, bytes),
            None => (true, true, 4),
        };
        let (is_flag, is_data) = (bytes == 4, bytes == 8);
        // In a total order the data is its own flag: a read that misses a write tells that write of its wave.
        let is_sequential = self.program.test == Test::SequentialStoreBuffering;
        let clears = self.is_clearing;
        let signals = !clears && ((is_flag && writes) || (is_sequential && is_data && reads));
        let listens = !clears && ((is_flag && reads) || (is_sequential && is_data && writes));
        if signals {
            self.release(path)?;
        }
        if is_data && reads {
            let stays_ahead = |flag: &Pending| match flag.path {
                Path::Lds => path == Path::Lds,
                Path::Vector => self.levels == 0,
                _ => false,
            };
            require(self.pending.iter().filter(|it| it.is_flag_read).all(stays_ahead), Rule::Acquire)?;
            require(self.is_fresh(inst, path), Rule::Fresh)?;
        }
        let has_scope_bits = self.target.has_feature(Feature::ScopeBits);
        self.is_dirty |= has_scope_bits
            && self.levels == 2
            && is_data
            && !reads
            && path == Path::Vector
            && !self.passes(inst)[1];
        // The shared cache performs all atomics.
        if is_flag && reads != writes && !clears {
            let is_scoped =
                path == Path::Vector && (has_scope_bits || self.target.has_feature(Feature::CacheScopes));
            require(
                reads || !is_scoped || !self.passes(inst)[..self.levels].contains(&false),
                Rule::Publish,
            )?;
            require(writes || self.polled_at != Some(address) || self.is_fresh(inst, path), Rule::Poll)?;
        }
        if is_flag || is_data {
            self.polled_at = (is_flag && reads).then_some(address);
        }
        if listens {
            self.fresh = Some([false; 2]);
        }
        self.pending.push(Pending {
            counter,
            path,
            is_data_write: is_data && writes,
            is_lds_write: path == Path::Lds && writes,
            is_flag_read: listens,
            has_left_wave: false,
        });
        Ok(())
    }
}
