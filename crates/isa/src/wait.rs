//! Wait counters, and the instructions that wait on them.

use crate::{Feature, Inst, Modifiers, Opcode, Operand, Target};

/// A hardware counter of operations in flight. Older targets count several kinds together: see
/// [`Target::counter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// `vmcnt`, or `loadcnt`.
    Load,
    /// `vscnt`, or `storecnt`.
    Store,
    /// `samplecnt`
    Sample,
    /// `lgkmcnt`, or `dscnt`.
    Lds,
    /// `kmcnt`: scalar memory and messages.
    Scalar,
    /// `expcnt`
    Export,
    /// `bvhcnt`
    Ray,
}

impl Counter {
    /// Every counter.
    pub const ALL: [Counter; 7] =
        [Self::Load, Self::Store, Self::Sample, Self::Lds, Self::Scalar, Self::Export, Self::Ray];
}

impl Target {
    /// The counter that does the work of `counter` here.
    #[inline]
    pub fn counter(self, counter: Counter) -> Counter {
        match counter {
            _ if self.has_feature(Feature::SplitCounters) => counter,
            Counter::Store if !self.has_feature(Feature::StoreCounter) => Counter::Load,
            Counter::Sample | Counter::Ray => Counter::Load,
            Counter::Scalar => Counter::Lds,
            _ => counter,
        }
    }

    /// The largest value of `counter`. Waiting for it waits for nothing.
    #[inline]
    pub fn counter_max(self, counter: Counter) -> u8 {
        match self.counter(counter) {
            Counter::Load => self.properties().max_load_count,
            Counter::Lds => self.properties().max_lds_count,
            Counter::Store | Counter::Sample => 63,
            Counter::Scalar => 31,
            Counter::Export | Counter::Ray => 7,
        }
    }
}

/// For each counter, the value that it must fall to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait([u8; Counter::ALL.len()]);

impl Default for Wait {
    fn default() -> Self {
        Self::NONE
    }
}

/// The gfx12 instruction for each counter.
const SPLIT_WAITS: [(Counter, Opcode); 7] = [
    (Counter::Load, Opcode::SWaitLoadcnt),
    (Counter::Store, Opcode::SWaitStorecnt),
    (Counter::Sample, Opcode::SWaitSamplecnt),
    (Counter::Lds, Opcode::SWaitDscnt),
    (Counter::Scalar, Opcode::SWaitKmcnt),
    (Counter::Export, Opcode::SWaitExpcnt),
    (Counter::Ray, Opcode::SWaitBvhcnt),
];

/// The gfx12 instructions that wait for one counter in their high byte and for LDS in their low byte.
const PAIRED_WAITS: [(Counter, Opcode); 2] =
    [(Counter::Load, Opcode::SWaitLoadcntDscnt), (Counter::Store, Opcode::SWaitStorecntDscnt)];

impl Wait {
    /// Waits for nothing.
    pub const NONE: Wait = Wait([u8::MAX; Counter::ALL.len()]);
    /// Waits for everything.
    pub const ALL: Wait = Wait([0; Counter::ALL.len()]);

    /// The value that `counter` must fall to, if it is waited for.
    #[inline]
    pub fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != u8::MAX)
    }

    /// Also waits until `counter` is at most `count`.
    #[inline]
    #[must_use]
    pub fn with(mut self, counter: Counter, count: u8) -> Wait {
        self.0[counter as usize] = self.0[counter as usize].min(count);
        self
    }

    /// No longer waits for `counter`.
    #[must_use]
    pub fn without(mut self, counter: Counter) -> Wait {
        self.0[counter as usize] = u8::MAX;
        self
    }

    /// Waits for both.
    #[must_use]
    pub fn merge(self, other: Wait) -> Wait {
        Wait(std::array::from_fn(|index| self.0[index].min(other.0[index])))
    }

    /// The same wait in terms of the counters that `target` has.
    #[must_use]
    pub fn on(self, target: Target) -> Wait {
        Counter::ALL.into_iter().fold(Wait::NONE, |wait, counter| match self.get(counter) {
            Some(count) if count < target.counter_max(counter) => wait.with(target.counter(counter), count),
            _ => wait,
        })
    }

    /// The immediate of `s_waitcnt`, which covers loads, LDS and exports.
    pub fn pack(self, target: Target) -> u16 {
        let [load, lds, export] = [Counter::Load, Counter::Lds, Counter::Export]
            .map(|counter| u16::from(self.0[counter as usize].min(target.counter_max(counter))));
        if target.has_feature(Feature::ContiguousWaitcnt) {
            load << 10 | lds << 4 | export
        } else {
            load >> 4 << 14 | lds << 8 | export << 4 | load & 0xf
        }
    }

    /// Reads the immediate of `s_waitcnt`.
    pub fn unpack(target: Target, imm: u16) -> Wait {
        let (load, lds, export) = if target.has_feature(Feature::ContiguousWaitcnt) {
            (imm >> 10, imm >> 4, imm)
        } else {
            (imm >> 14 << 4 | imm & 0xf, imm >> 8, imm >> 4)
        };
        let fields = [(Counter::Load, load), (Counter::Lds, lds), (Counter::Export, export)];
        let add = |wait: Wait, (counter, bits): (Counter, u16)| {
            wait.with(counter, bits as u8 & target.counter_max(counter))
        };
        fields.into_iter().fold(Wait::NONE, add).on(target)
    }

    /// What `inst` waits for, if it is a wait on these counters.
    pub fn from_inst(target: Target, inst: &Inst) -> Option<Wait> {
        let imm = inst.modifiers.imm;
        let only = |counter, bits: u16| Wait::NONE.with(counter, bits as u8 & target.counter_max(counter));
        let counter_in =
            |table: &[(Counter, Opcode)]| table.iter().find(|row| row.1 == inst.opcode).map(|row| row.0);
        let wait = match inst.opcode {
            Opcode::SWaitcnt => Wait::unpack(target, imm),
            Opcode::SWaitcntVscnt => only(Counter::Store, imm),
            Opcode::SWaitcntVmcnt => only(Counter::Load, imm),
            Opcode::SWaitcntLgkmcnt => only(Counter::Lds, imm),
            Opcode::SWaitcntExpcnt => only(Counter::Export, imm),
            _ => match counter_in(&PAIRED_WAITS) {
                Some(counter) => only(counter, imm >> 8).merge(only(Counter::Lds, imm)),
                None => only(counter_in(&SPLIT_WAITS)?, imm),
            },
        };
        Some(wait.on(target))
    }

    /// Passes the instructions that do this wait to `emit`.
    pub fn emit(self, target: Target, mut emit: impl FnMut(Inst)) {
        let mut wait = self.on(target);
        if !target.has_feature(Feature::SplitCounters) {
            if wait.without(Counter::Store) != Wait::NONE {
                emit(Inst::with_imm(Opcode::SWaitcnt, wait.pack(target)));
            }
            if let Some(count) = wait.get(Counter::Store) {
                emit(
                    Inst::new(Opcode::SWaitcntVscnt, &[], &[Operand::Null])
                        .with_modifiers(Modifiers::imm(count.into())),
                );
            }
            return;
        }
        for (counter, opcode) in PAIRED_WAITS {
            if let (Some(count), Some(lds)) = (wait.get(counter), wait.get(Counter::Lds)) {
                emit(Inst::with_imm(opcode, u16::from_le_bytes([lds, count])));
                wait = wait.without(counter).without(Counter::Lds);
            }
        }
        for (counter, opcode) in SPLIT_WAITS {
            if let Some(count) = wait.get(counter) {
                emit(Inst::with_imm(opcode, count.into()));
            }
        }
    }
}
