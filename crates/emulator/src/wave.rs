//! The registers of one wave.

use std::ops::Range;

use wavesmith_isa::Target;

use crate::alu::float::Mode;
use crate::check::counters::Counters;
use crate::decode::Needs;
use crate::output::{Export, Message};
use crate::timing::Clock;
use crate::word::{GARBAGE, Wide, Word, lanes, low_bits};

/// The most lanes that a wave has.
pub const MAX_LANES: usize = 64;

// Scalar registers are numbered as GFX10 encodes them, on every generation.
/// Only GCN has FLAT_SCRATCH among the SGPRs.
pub(crate) const FLAT_SCRATCH: u8 = 102;
pub(crate) const VCC: u8 = 106;
pub(crate) const TTMP: u8 = 108;
pub(crate) const M0: u8 = 124;
pub(crate) const NULL: u8 = 125;
pub(crate) const EXEC: u8 = 126;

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

/// Everything that one wave owns.
#[derive(Debug)]
pub(crate) struct Wave {
    /// Its place in its workgroup.
    pub index: u32,
    pub lanes: usize,
    /// The index of its next instruction.
    pub pc: usize,
    scalars: [Word; 128],
    pub scc: Word,
    pub vectors: Vec<Column>,
    pub mode: Mode,
    /// Where FLAT_SCRATCH is a hardware register and not an SGPR pair.
    pub flat_scratch: [Word; 2],
    /// Which operands m0 indexes, after `s_set_gpr_idx_on`.
    pub indexed_operands: u8,
    pub counters: Counters,
    pub clock: Clock,
    /// The SGPRs that it has touched so far.
    pub used: Needs,
    /// Its last store to the attribute ring, as a number among its stores.
    pub last_ring_store: Option<u32>,
    /// Whether it has gone on past an `s_trap` that should have stopped it.
    pub has_lost_abort: bool,
    pub exports: Vec<Export>,
    pub messages: Vec<Message>,
}

impl Wave {
    pub fn new(index: u32, lanes: usize, vgprs: u32, target: Target) -> Wave {
        Wave {
            index,
            lanes,
            pc: 0,
            scalars: [Word::UNDEFINED; 128],
            scc: Word::UNDEFINED,
            vectors: vec![Column::UNDEFINED; vgprs as usize],
            mode: Mode::default(),
            flat_scratch: [Word::UNDEFINED; 2],
            indexed_operands: 0,
            counters: Counters::new(target),
            clock: Clock::default(),
            used: Needs::default(),
            last_ring_store: None,
            has_lost_abort: false,
            exports: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// Makes every register undefined and every lane active.
    pub fn reset(&mut self, pc: usize, mode: Mode) {
        (self.pc, self.mode, self.indexed_operands, self.clock) = (pc, mode, 0, Clock::default());
        self.scalars = [Word::UNDEFINED; 128];
        self.scalars[usize::from(NULL)] = Word::ZERO;
        self.set_exec(u64::MAX);
        self.scc = Word::UNDEFINED.field(0, 1);
        self.flat_scratch = [Word::UNDEFINED; 2];
        self.vectors.fill(Column::UNDEFINED);
        self.counters.reset();
        (self.last_ring_store, self.has_lost_abort) = (None, false);
        self.exports.clear();
        self.messages.clear();
    }

    /// The lanes that exist.
    #[inline]
    pub fn all_lanes(&self) -> u64 {
        low_bits(self.lanes as u32)
    }

    #[inline]
    pub fn scalar(&self, register: u8) -> Word {
        self.scalars[usize::from(register % 128)]
    }

    #[inline]
    pub fn set_scalar(&mut self, register: u8, word: Word) {
        if register != NULL {
            self.scalars[usize::from(register % 128)] = word;
        }
    }

    #[inline]
    pub fn pair(&self, register: u8) -> Wide {
        if register == NULL {
            Wide::new(0)
        } else {
            Wide::join(self.scalar(register), self.scalar(register + 1))
        }
    }

    #[inline]
    pub fn set_pair(&mut self, register: u8, value: Wide) {
        if register != NULL {
            self.set_scalar(register, value.low());
            self.set_scalar(register + 1, value.high());
        }
    }

    /// A lane mask: one register or two, by the size of the wave.
    #[inline]
    pub fn mask(&self, register: u8) -> Wide {
        if self.lanes == MAX_LANES { self.pair(register) } else { self.scalar(register).into() }
    }

    #[inline]
    pub fn set_mask(&mut self, register: u8, mask: Wide) {
        if self.lanes == MAX_LANES {
            self.set_pair(register, mask)
        } else {
            self.set_scalar(register, mask.low())
        }
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC).bits
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.set_pair(EXEC, Wide::new(mask & self.all_lanes()));
    }

    #[inline]
    pub fn vector(&self, register: u8) -> &Column {
        &self.vectors[usize::from(register)]
    }

    #[inline]
    pub fn vector_mut(&mut self, register: u8) -> &mut Column {
        &mut self.vectors[usize::from(register)]
    }

    /// Fills the lanes of `active` in a VGPR at launch. Hardware drops an input that has no register.
    pub fn set_input(&mut self, register: usize, active: u64, value: impl Fn(usize) -> u32) {
        if let Some(column) = self.vectors.get_mut(register) {
            lanes(active).for_each(|lane| column.set(lane, Word::new(value(lane))));
        }
    }

    /// Fills consecutive SGPRs at launch, and returns the first one after them.
    pub fn set_inputs(&mut self, first: u8, values: impl IntoIterator<Item = u32>) -> u8 {
        values.into_iter().fold(first, |register, value| {
            self.set_scalar(register, Word::new(value));
            register.saturating_add(1)
        })
    }
}
