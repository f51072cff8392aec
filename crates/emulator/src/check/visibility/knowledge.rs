//! What a wave knows about the writes of others, and how much of that it can pass on.

use super::Caches;
use super::clock::{Clock, Counts};

/// How far apart two waves may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distance {
    Wave,
    /// A workgroup on one compute unit.
    Unit,
    /// A workgroup in WGP mode.
    Pair,
    Device,
}

impl Distance {
    /// The vector caches that one has and the other does not.
    pub fn caches(self) -> Caches {
        match self {
            Distance::Wave | Distance::Unit => Caches::empty(),
            Distance::Pair => Caches::UNIT,
            Distance::Device => Caches::UNIT | Caches::ARRAY,
        }
    }
}

/// A wave of a launch.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Agent {
    /// Waves are numbered in the order of their launch.
    pub serial: u32,
    pub workgroup: [u32; 3],
    /// Its place in its workgroup.
    pub index: u8,
    pub is_in_wgp: bool,
}

impl Agent {
    /// The serial number of its workgroup's first wave.
    pub fn group(self) -> u32 {
        self.serial - u32::from(self.index)
    }

    pub(super) fn distance(self, other: Agent) -> Distance {
        match self.group() == other.group() {
            _ if self.serial == other.serial => Distance::Wave,
            true => self.distance_in_group(),
            false => Distance::Device,
        }
    }

    pub(super) fn distance_in_group(self) -> Distance {
        if self.is_in_wgp { Distance::Pair } else { Distance::Unit }
    }
}

/// Sets of writes. Each is a prefix of each wave's queues.
#[derive(Debug, Clone, Default)]
pub(crate) struct Knowledge {
    /// Those that the program has put before this point, and that a read must therefore see.
    pub(super) ordered: Clock,
    /// Those in global memory that have finished by now.
    pub(super) done: Clock,
    pub(super) done_in_lds: Clock,
    /// Those that had finished when the cache was last invalidated.
    pub(super) past_unit: Clock,
    pub(super) past_array: Clock,
    pub(super) past_scalar: Clock,
    /// Those that were past the array's cache when the unit's was invalidated, which it refills from.
    pub(super) past_both: Clock,
    /// Those that have left their L2 cache, where there are several.
    pub(super) written_back: Clock,
}

impl Knowledge {
    pub(super) fn join(&mut self, other: &Knowledge) {
        self.ordered.join(&other.ordered);
        self.done.join(&other.done);
        self.done_in_lds.join(&other.done_in_lds);
        self.past_unit.join(&other.past_unit);
        self.past_array.join(&other.past_array);
        self.past_scalar.join(&other.past_scalar);
        self.past_both.join(&other.past_both);
        self.written_back.join(&other.written_back);
    }
}

/// What a write or an arrival at a barrier tells the waves that see it.
#[derive(Debug, Clone)]
pub(super) struct Message {
    pub from: Agent,
    pub knew: Knowledge,
    /// The sender's own earlier events.
    pub issued: Counts,
    /// Those of them that nothing can overtake any more.
    pub done: Counts,
    /// Those that no access from the same compute unit can.
    pub done_in_unit: Counts,
}

impl Message {
    /// An invalidate counts only for the waves that share the cache.
    pub fn heard_at(self, distance: Distance) -> Knowledge {
        let Message { from, mut knew, issued, done, done_in_unit } = self;
        if distance == Distance::Wave {
            return knew;
        }
        let done = if distance == Distance::Unit { done_in_unit } else { done };
        knew.ordered.raise(from.serial, issued);
        knew.done.raise(from.serial, done);
        knew.done_in_lds.raise(from.serial, done);
        if distance == Distance::Device {
            return Knowledge {
                ordered: knew.ordered,
                done: knew.done,
                done_in_lds: knew.done_in_lds,
                written_back: knew.written_back,
                ..Knowledge::default()
            };
        }
        if distance == Distance::Pair {
            (knew.past_unit, knew.past_both) = Default::default();
        }
        knew
    }
}
