//! The memory behind `malloc`. The device library cuts small blocks from slabs, and asks the host for each slab and
//! each large block.

use rustc_hash::FxHashMap;

use crate::error::Fault;
use crate::memory::{HEAP, Memory};

/// The library's own records, which start as zeros.
const STATE_BYTES: u64 = 128 << 10;
/// It finds a block's slab by rounding down to this.
const ALIGN: u64 = 2 << 20;
/// Beyond this much `malloc` gives null.
const MAX_BYTES: u64 = 1 << 30;

/// The library reads the start of a slab with no acquire, trusting that no cache holds memory that is new. The memory
/// model would report that.
#[inline]
pub(crate) fn is_slab_header(address: u64) -> bool {
    const HEADER_BYTES: u64 = 16;
    HEAP.contains(&address) && address % ALIGN < HEADER_BYTES
}

#[derive(Debug, Default)]
pub(super) struct Heap {
    pub state: Option<u64>,
    /// The size of each allocation, by its address.
    sizes: FxHashMap<u64, u64>,
    in_use: u64,
    /// No address is used twice, so that an access to a freed block faults.
    passed: u64,
}

impl Heap {
    pub fn prepare(&mut self, memory: &mut Memory) {
        self.state = self.state.or_else(|| self.allocate(memory, STATE_BYTES));
    }

    pub fn allocate(&mut self, memory: &mut Memory, size: u64) -> Option<u64> {
        let address = HEAP.start + self.passed;
        if size > MAX_BYTES - self.in_use || address + size >= HEAP.end {
            return None;
        }
        self.in_use += size;
        self.passed += size.next_multiple_of(ALIGN) + ALIGN;
        self.sizes.insert(address, size);
        memory.allocate_zeros_at(address, size as usize);
        Some(address)
    }

    pub fn free(&mut self, memory: &mut Memory, address: u64) -> Result<(), Fault> {
        self.in_use -=
            self.sizes.remove(&address).ok_or(Fault::Illegal("a block is freed that is not allocated"))?;
        memory.free(address);
        Ok(())
    }
}
