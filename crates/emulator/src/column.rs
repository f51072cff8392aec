//! A dword in each lane of a wave.

use std::ops::Range;

use crate::word::{GARBAGE, Wide, Word, lanes};

/// The most lanes that a wave has.
pub const MAX_LANES: usize = 64;

/// One dword for each lane: a VGPR, or an operand on its way.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub bits: [u32; MAX_LANES],
    /// Has a meaning only in the lanes of `poisoned`, so that defined values never touch it.
    poison: [u32; MAX_LANES],
    /// The lanes that have an undefined bit.
    pub poisoned: u64,
}

impl Column {
    pub const UNDEFINED: Column =
        Column { bits: [GARBAGE; MAX_LANES], poison: [u32::MAX; MAX_LANES], poisoned: u64::MAX };

    pub const ZERO: Column = Column { bits: [0; MAX_LANES], poison: [0; MAX_LANES], poisoned: 0 };

    #[inline]
    pub fn get(&self, lane: usize) -> Word {
        let poison = if self.poisoned >> lane & 1 != 0 { self.poison[lane] } else { 0 };
        Word { bits: self.bits[lane], poison }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, word: Word) {
        self.bits[lane] = word.bits;
        self.poison[lane] = word.poison;
        self.poisoned = self.poisoned & !(1 << lane) | u64::from(word.poison != 0) << lane;
    }

    /// Gives every lane the same value.
    #[inline]
    pub fn fill(&mut self, word: Word) {
        self.bits = [word.bits; MAX_LANES];
        self.poisoned = 0;
        if word.poison != 0 {
            self.poison = [word.poison; MAX_LANES];
            self.poisoned = u64::MAX;
        }
    }

    /// Copies the lanes of `active`.
    #[inline]
    pub fn merge(&mut self, from: &Column, active: u64) {
        let (to_halves, from_halves) = (self.bits.as_chunks_mut::<32>().0, from.bits.as_chunks::<32>().0);
        for (half, mask) in [active as u32, (active >> 32) as u32].into_iter().enumerate() {
            match mask {
                0 => {}
                u32::MAX => to_halves[half] = from_halves[half],
                _ => blend(&mut to_halves[half], &from_halves[half], mask),
            }
        }
        self.poisoned = self.poisoned & !active | from.poisoned & active;
        lanes(from.poisoned & active).for_each(|lane| self.poison[lane] = from.poison[lane]);
    }

    /// Moves or masks the bits of every lane, and their poison alike.
    #[inline]
    pub fn rearrange(&mut self, rearrange: impl Fn(u32) -> u32) {
        self.bits.iter_mut().for_each(|bits| *bits = rearrange(*bits));
        for lane in lanes(self.poisoned) {
            self.set(lane, Word { bits: self.bits[lane], poison: rearrange(self.poison[lane]) });
        }
    }

    /// Spreads a lane mask, one bit to each lane of `active` at least.
    pub fn spread(&mut self, mask: Wide, active: u64) {
        for quad in quads(active) {
            self.bits.as_chunks_mut().0[quad] =
                QUAD_MASKS[(mask.bits >> (4 * quad)) as usize % 16].map(|all| all & 1);
        }
        self.poisoned = mask.poison;
        lanes(mask.poison & active).for_each(|lane| self.poison[lane] = 1);
    }

    /// The inverse of [`spread`](Self::spread) for a column of zeros and ones, with zeros outside the lanes of `active`.
    pub fn collect(&self, active: u64) -> Wide {
        let bits = quads(active).fold(0, |bits, quad| {
            let [a, b, c, d] = self.bits.as_chunks().0[quad];
            bits | u64::from(a | b << 1 | c << 2 | d << 3) << (4 * quad)
        });
        Wide { bits: bits & active, poison: self.poisoned & active }
    }

    pub fn words(&self) -> [Word; MAX_LANES] {
        std::array::from_fn(|lane| self.get(lane))
    }
}

/// The quads from the first that has a lane of `active` to the last.
#[inline]
pub(crate) fn quads(active: u64) -> Range<usize> {
    active.trailing_zeros() as usize / 4
        ..(MAX_LANES - active.leading_zeros() as usize).div_ceil(4).min(MAX_LANES / 4)
}

/// Four bits of a mask, each widened to a dword. The host's vector unit selects with these.
const QUAD_MASKS: [[u32; 4]; 16] = {
    let mut masks = [[0; 4]; 16];
    let mut index = 0;
    while index < 64 {
        masks[index / 4][index % 4] = if (index / 4) >> (index % 4) & 1 != 0 { u32::MAX } else { 0 };
        index += 1;
    }
    masks
};

fn blend(to: &mut [u32; 32], from: &[u32; 32], mask: u32) {
    for (quad, (to, from)) in to.as_chunks_mut::<4>().0.iter_mut().zip(from.as_chunks::<4>().0).enumerate() {
        let taken = QUAD_MASKS[(mask >> (4 * quad)) as usize % 16];
        *to = [0, 1, 2, 3].map(|lane| to[lane] & !taken[lane] | from[lane] & taken[lane]);
    }
}
