//! Which wave or workgroup runs next, and for how many instructions.

use crate::options::WaveOrder;

/// In instructions. Long enough for a wave to reach its next barrier, as a rule.
const LONG_TURN: u64 = 20_000;
const SHORT_TURN: u64 = 64;

pub(super) struct Turns {
    order: WaveOrder,
    taken: u64,
    /// Sets the sequence apart from others of the same seed.
    stream: u64,
}

impl Turns {
    pub fn new(order: WaveOrder, stream: u64) -> Turns {
        Turns { order, taken: 0, stream }
    }

    /// One of `count`, and the length of its turn.
    pub fn next(&mut self, count: usize) -> (usize, u64) {
        let place = self.taken as usize % count;
        self.taken += 1;
        match self.order {
            WaveOrder::Forward => (place, LONG_TURN),
            WaveOrder::Backward => (count - 1 - place, LONG_TURN),
            WaveOrder::Shuffled(seed) => {
                let bits = [seed, self.stream, self.taken].into_iter().fold(0, scramble);
                (bits as u32 as usize % count, 1 + (bits >> 32) % SHORT_TURN)
            }
        }
    }
}

fn scramble(state: u64, input: u64) -> u64 {
    let product = u128::from(state ^ input ^ 0x5555_5555_5555_5555) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
