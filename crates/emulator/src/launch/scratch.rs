//! Places the scratch memory of a workgroup's waves.

use crate::error::Error;
use crate::exec::{ScratchPlace, Setup};
use crate::memory::Memory;

/// The scratch base lies this far before the first wave's memory, so that no wave's offset is 0.
const FIRST_SCRATCH_OFFSET: u64 = 0x8000;

/// Where the waves' scratch memory lies.
#[derive(Debug, Clone)]
pub(crate) struct Scratch {
    pub base: u64,
    /// For each wave of a group.
    pub offsets: Vec<u32>,
}

impl Scratch {
    /// For the first group of `waves`.
    pub(super) fn first(memory: &mut Memory, setup: &Setup, waves: usize) -> Result<Scratch, Error> {
        let base = match setup.scratch {
            ScratchPlace::Anywhere => memory.next_table_address() - FIRST_SCRATCH_OFFSET,
            ScratchPlace::After(base) | ScratchPlace::Ring { base, .. } => base,
        };
        Scratch::place(memory, setup, base, waves, 0)
    }

    /// For a group that is resident beside this one, in the room with this number.
    pub(super) fn another(&self, memory: &mut Memory, setup: &Setup, room: usize) -> Result<Scratch, Error> {
        match setup.scratch_bytes {
            0 => Ok(self.clone()),
            _ => Scratch::place(memory, setup, self.base, self.offsets.len(), room),
        }
    }

    fn place(
        memory: &mut Memory,
        setup: &Setup,
        base: u64,
        waves: usize,
        room: usize,
    ) -> Result<Scratch, Error> {
        let wave_bytes = setup.wave_scratch_bytes();
        let slots = room * waves..(room + 1) * waves;
        let offsets = match setup.scratch {
            ScratchPlace::Ring { waves: held, .. } if wave_bytes != 0 && slots.end > held as usize => {
                return Err(Error::Launch(format!(
                    "the scratch ring holds {held} waves, and {waves} run at once"
                )));
            }
            ScratchPlace::Ring { .. } => slots.map(|slot| (slot * wave_bytes) as u32).collect(),
            _ => slots.map(|_| (memory.allocate_undefined(wave_bytes) - base) as u32).collect(),
        };
        Ok(Scratch { base, offsets })
    }
}
