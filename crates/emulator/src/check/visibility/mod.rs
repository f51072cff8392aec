//! The memory model: whether a read could miss a write that the program has put before it.
//!
//! Memory itself is always up to date. Beside it lies the last write to each byte, and each wave has vector clocks of
//! the writes that are ordered before it, that have finished, and that are past each of its caches. Barriers carry
//! these from wave to wave. So does a write that a read sees, if no cache between the two could have hidden it.
//!
//! Nothing depends on luck. Any line may be in any cache, the waves of a workgroup in WGP mode may be on different
//! compute units, and two workgroups share only the last-level cache. Where LLVM and ACO wait for different things,
//! the weaker demand holds.

mod clock;
mod knowledge;
mod polls;
mod shadow;
mod view;

use std::cell::Cell;
use std::rc::Rc;

pub(crate) use self::knowledge::{Agent, Knowledge};
use self::knowledge::{Distance, Message};
use self::shadow::Shadow;
pub(crate) use self::view::{Touch, View};
use super::queue::Queue;
use crate::options::Synchronization;

bitflags::bitflags! {
    /// The caches in front of the one that the whole device shares.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Caches: u8 {
        /// A compute unit's vector cache: L1 on GCN, and L0 on RDNA.
        const UNIT = 1 << 0;
        /// RDNA's GL1, behind both others, or one of the L2 caches of CDNA 3.
        const ARRAY = 1 << 1;
        const SCALAR = 1 << 2;
    }
}

/// What a memory instruction does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Load,
    ScalarLoad,
    Store,
    Atomic,
    AtomicWithResult,
}

impl Kind {
    fn is_atomic(self) -> bool {
        matches!(self, Kind::Atomic | Kind::AtomicWithResult)
    }
}

/// A memory instruction, as the caches see it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Request {
    pub kind: Kind,
    /// The caches that it goes past, and those that the processor lacks.
    pub passes: Caches,
}

impl Request {
    /// Whether it can see what another workgroup writes.
    pub fn hears_other_groups(self) -> bool {
        let first = if self.kind == Kind::ScalarLoad { Caches::SCALAR } else { Caches::UNIT };
        !matches!(self.kind, Kind::Store | Kind::Atomic) && self.passes.contains(first | Caches::ARRAY)
    }
}

/// One instruction's access to memory.
#[derive(Debug, Clone)]
struct Record {
    message: Message,
    /// The instruction's address.
    instruction: u64,
    request: Request,
    queue: Queue,
    /// Its number in that queue.
    event: u32,
    time: u64,
    /// An atomic passes on the messages of those before it. This is the widest step between them.
    span: Distance,
    /// The last read that saw it, whose other lanes need not look again.
    seen_at: Cell<u64>,
}

/// The last accesses to an address space.
#[derive(Debug, Default)]
pub(crate) struct History {
    writes: Shadow<Rc<Record>>,
    /// Only for [`Synchronization::Sequential`].
    reads: Shadow<Rc<Record>>,
}

impl History {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.reads.clear();
    }
}

/// What the waves of one launch have in common. It starts with all caches clean.
#[derive(Debug, Default)]
pub(crate) struct Launch {
    pub synchronization: Synchronization,
    /// Whether any instruction of the program can see what another workgroup writes.
    pub hears_other_groups: bool,
    /// How often memory has changed.
    pub changes: u64,
    /// Counts reads and records.
    time: u64,
    global: History,
}

impl Launch {
    /// A barrier of the whole grid has opened, and every wave now sees all writes. ROCm 6.4 invalidates the caches
    /// before that barrier and not after it, which programs cannot mend, so that is not held against them.
    pub fn publish_all(&mut self) {
        self.global.clear();
    }

    /// All workgroups before `group` have ended. Their writes stay of interest only if others can learn of them.
    pub fn retire_before(&mut self, group: u32) {
        if !self.hears_other_groups && self.synchronization != Synchronization::Sequential {
            self.global.writes.forget_before(group);
        }
    }
}
