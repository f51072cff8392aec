//! Notices that a wave waits for another: it reads the same places over and over, and changes nothing.

use super::Caches;

/// This many repeated reads in a row are a wait.
const REPEATS: u32 = 4;
/// The most reads in one round of such a loop.
const MAX_READS: usize = 8;

/// The last execution of one instruction.
#[derive(Debug, Clone, Copy)]
pub(super) struct Poll {
    instruction: u64,
    /// That of its first lane.
    address: u64,
    pub time: u64,
    /// What the wave has invalidated since.
    pub invalidated: Caches,
}

#[derive(Debug, Default)]
pub(super) struct Polls {
    recent: Vec<Poll>,
    repeats: u32,
}

impl Polls {
    /// Notes a read. If it repeats one, gives that.
    pub fn note(&mut self, instruction: u64, address: u64, time: u64) -> Option<Poll> {
        let poll = Poll { instruction, address, time, invalidated: Caches::empty() };
        let earlier = match self.recent.iter_mut().find(|it| it.instruction == instruction) {
            Some(known) => Some(std::mem::replace(known, poll)).filter(|it| it.address == address),
            None => {
                if self.recent.len() == MAX_READS {
                    self.recent.clear();
                }
                self.recent.push(poll);
                None
            }
        };
        self.repeats = earlier.map_or(0, |_| self.repeats.saturating_add(1));
        earlier
    }

    pub fn invalidate(&mut self, caches: Caches) {
        self.recent.iter_mut().for_each(|poll| poll.invalidated |= caches);
    }

    pub fn is_waiting(&self) -> bool {
        self.repeats >= REPEATS
    }

    /// The wave has changed memory, or seen it change.
    pub fn move_on(&mut self) {
        self.repeats = 0;
    }
}
