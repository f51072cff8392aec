//! The kinds of events that the wait counters count.

use wavesmith_isa::{Feature, Target};

/// A kind of event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    Load,
    Sample,
    Ray,
    Store,
    Lds,
    /// Unlike the others, these complete in any order.
    Scalar,
    ColorExport,
    PositionExport,
    ParameterExport,
    /// A store that has yet to read its data.
    StoreData,
    ParameterLoad,
}

pub(super) const QUEUES: usize = Queue::ParameterLoad as usize + 1;
pub(crate) const EXPORT_QUEUES: [Queue; 5] = [
    Queue::ColorExport,
    Queue::PositionExport,
    Queue::ParameterExport,
    Queue::StoreData,
    Queue::ParameterLoad,
];

impl Queue {
    /// The queue that stands for this one on a target with fewer counters.
    pub(super) fn on(self, target: Target) -> Queue {
        match self {
            Queue::Sample | Queue::Ray if !target.has_feature(Feature::SplitCounters) => Queue::Load,
            Queue::Store if !target.has_feature(Feature::StoreCounter) => Queue::Load,
            queue => queue,
        }
    }

    pub(super) fn counter(self, target: Target) -> &'static str {
        match (self, target.has_feature(Feature::SplitCounters)) {
            (Queue::Load | Queue::Sample | Queue::Ray, false) => "vmcnt",
            (Queue::Store, false) => "vscnt",
            (Queue::Lds | Queue::Scalar, false) => "lgkmcnt",
            (Queue::Load, true) => "loadcnt",
            (Queue::Sample, true) => "samplecnt",
            (Queue::Ray, true) => "bvhcnt",
            (Queue::Store, true) => "storecnt",
            (Queue::Lds, true) => "dscnt",
            (Queue::Scalar, true) => "kmcnt",
            _ => "expcnt",
        }
    }

    /// The greatest count. Hardware stalls rather than pass it.
    pub(super) fn capacity(self, target: Target) -> usize {
        match self {
            Queue::Load => target.properties().max_load_count.into(),
            Queue::Lds => target.properties().max_lds_count.into(),
            Queue::Sample | Queue::Store | Queue::Scalar => 63,
            _ => 7,
        }
    }

    /// Whether an event holds on to its sources, and not to a result.
    pub(super) fn holds_sources(self) -> bool {
        matches!(self, Queue::ColorExport | Queue::PositionExport | Queue::ParameterExport | Queue::StoreData)
    }
}

/// How many events of each kind may stay in flight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Waits(pub(super) [u8; QUEUES]);

impl Waits {
    pub const NONE: Waits = Waits([u8::MAX; QUEUES]);

    pub fn with(mut self, queues: &[Queue], count: u32) -> Waits {
        for &queue in queues {
            if queue != Queue::Scalar || count == 0 {
                self.0[queue as usize] = count as u8;
            }
        }
        self
    }

    pub fn drains(self, queue: Queue) -> bool {
        self.0[queue as usize] == 0
    }
}
