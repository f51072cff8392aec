//! Hands out GPU addresses in the driver's place, so that they lie where the emulator wants them.

use std::collections::BTreeMap;
use std::ops::Range;

use wavesmith_emulator::Memory;

/// Unmapped bytes before each allocation, so that a wild access hits nothing.
const GAP: u64 = 1 << 16;
/// Below 2⁴⁰, which is all that some registers hold before GFX9.
const LOWER: Range<u64> = 0x10_0000_0000..0x100_0000_0000;
const WINDOW: u64 = (Memory::table_address_high() as u64) << 32;
/// RADV's rays count on the upper half, where the kernel puts its memory.
const UPPER: Range<u64> = 0xffff_8010_0000_0000..0xffff_8100_0000_0000;
/// Of the window of code and tables. The rest is for the emulator's own.
const WINDOW_SHARE: u64 = 1 << 31;

#[derive(Clone, Copy)]
pub enum Area {
    /// What a 32-bit pointer can reach.
    Window,
    Lower,
    Upper,
}

/// The end of each allocation, by its start.
pub struct Addresses(BTreeMap<u64, u64>);

impl Addresses {
    pub const fn new() -> Addresses {
        Addresses(BTreeMap::new())
    }

    /// Memory in which the emulator's own tables have the same addresses, whatever the driver allocates.
    pub fn empty_memory() -> Memory {
        let mut memory = Memory::default();
        memory.map(WINDOW + WINDOW_SHARE, &mut [], false);
        memory
    }

    /// The lowest free place.
    pub fn allocate(&mut self, size: u64, alignment: u64, area: Area) -> Option<u64> {
        let space = match area {
            Area::Window => WINDOW..WINDOW + WINDOW_SHARE,
            Area::Lower => LOWER,
            Area::Upper => UPPER,
        };
        let after = |end: u64| (end + GAP).next_multiple_of(alignment.max(GAP));
        let mut start = after(space.start);
        for (&next, &end) in self.0.range(space.clone()) {
            if start + size + GAP <= next {
                break;
            }
            start = after(end);
        }
        (start + size <= space.end).then(|| {
            self.0.insert(start, start + size);
            start
        })
    }

    pub fn free(&mut self, start: u64) {
        self.0.remove(&start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_place_is_used_again_if_it_is_large_enough() {
        let mut addresses = Addresses::new();
        let [first, second] = [(); 2].map(|()| addresses.allocate(GAP, 4096, Area::Window).unwrap());
        assert_eq!(second, first + 2 * GAP);
        addresses.free(first);
        assert_eq!(addresses.allocate(GAP + 1, 4096, Area::Window), Some(second + 2 * GAP));
        assert_eq!(addresses.allocate(GAP, 4096, Area::Window), Some(first));
        assert_eq!(addresses.allocate(WINDOW_SHARE, 4096, Area::Window), None);
    }
}
