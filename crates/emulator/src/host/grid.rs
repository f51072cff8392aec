//! The barriers of a whole grid. Up to gfx10.3 the device library uses the hardware's global wave sync, and later a
//! counter in memory. Every launch is a cooperative one.

use crate::memory::Memory;

/// In the library's `mg_info`, after a pointer, the grid's number and count, and two sums of work-items: a dword that
/// counts arrivals in its low half and finished barriers in its high one, a spare one, and the workgroups.
const COUNTER: usize = 32;
const GROUPS: usize = 40;
const INFO_BYTES: usize = 48;
const ARRIVALS: u32 = 0xffff;
const BARRIERS: usize = 64;

/// One of the hardware's.
#[derive(Debug, Clone, Copy, Default)]
struct Barrier {
    /// How many waves wait before the one that opens it. `None` until it is initialised.
    awaited: Option<u32>,
    waiting: u32,
    openings: u64,
}

/// What a wave waits for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ticket {
    id: usize,
    openings: u64,
}

#[derive(Debug, Default)]
pub(crate) struct GridSync {
    /// Of the `mg_info`, if the kernel has that argument.
    pub(super) address: Option<u64>,
    pub groups: u64,
    barriers: Vec<Barrier>,
}

impl GridSync {
    /// The runtime prepares the first barrier for one wave of each workgroup.
    pub(super) fn new(groups: u64, memory: Option<&mut Memory>) -> GridSync {
        let count = u32::try_from(groups).unwrap_or(u32::MAX);
        let mut barriers = vec![Barrier::default(); BARRIERS];
        barriers[0].awaited = count.checked_sub(1);
        let mut info = [0; INFO_BYTES];
        info[GROUPS..][..4].copy_from_slice(&count.to_le_bytes());
        GridSync { address: memory.map(|memory| memory.allocate_table(&info)), groups, barriers }
    }

    /// Whether an atomic that leaves `value` at `address` opens the barrier in memory.
    #[inline]
    pub fn is_opened_by(&self, address: u64, value: u32) -> bool {
        self.address.is_some_and(|info| info + COUNTER as u64 == address) && value & ARRIVALS == 0
    }

    /// How many workgroups wait at a barrier of the device library.
    pub fn waiting(&self, memory: &Memory) -> usize {
        let counter =
            self.address.and_then(|info| memory.read(info + COUNTER as u64, 4).ok()?.try_into().ok());
        let in_memory = counter.map_or(0, u32::from_le_bytes) & ARRIVALS;
        self.barriers.first().map_or(0, |barrier| barrier.waiting).max(in_memory) as usize
    }

    /// `ds_gws_init`. Only a kernel has barriers.
    pub fn initialize(&mut self, id: usize, count: u32) -> Option<()> {
        self.barriers.get_mut(id % BARRIERS).map(|barrier| barrier.awaited = Some(count))
    }

    /// `ds_gws_barrier`. The wave that opens it says how many wait the next time.
    pub fn arrive(&mut self, id: usize, count: u32) -> Option<Ticket> {
        let barrier = self.barriers.get_mut(id % BARRIERS)?;
        let ticket = Ticket { id: id % BARRIERS, openings: barrier.openings };
        if barrier.waiting >= barrier.awaited? {
            *barrier = Barrier { awaited: Some(count), waiting: 0, openings: barrier.openings + 1 };
        } else {
            barrier.waiting += 1;
        }
        Some(ticket)
    }

    pub fn admits(&self, ticket: Ticket) -> bool {
        self.barriers[ticket.id].openings != ticket.openings
    }
}
