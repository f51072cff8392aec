//! The registers of one wave.

use wavesmith_isa::Target;

use crate::alu::float::Mode;
use crate::check::counters::Counters;
use crate::check::visibility::View;
use crate::column::{Column, MAX_LANES};
use crate::error::Fault;
use crate::host::Ticket;
use crate::output::{Export, Message};
use crate::registers::{EXEC, FIRST_AGPR, NULL, Needs, Vector};
use crate::timing::{Clock, Pipeline};
use crate::word::{Wide, Word, lanes, low_bits};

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
    /// Its VGPRs, and then its AGPRs.
    pub vectors: Vec<Column>,
    /// The VGPRs that it lacks.
    gap: Vector,
    pub mode: Mode,
    /// Where FLAT_SCRATCH is a hardware register and not an SGPR pair.
    pub flat_scratch: [Word; 2],
    /// The address at which its dynamic stack overflows.
    pub stack_limit: u64,
    /// Which operands m0 indexes, after `s_set_gpr_idx_on`.
    pub indexed_operands: u8,
    pub counters: Counters,
    pub view: View,
    pub clock: Clock,
    pub pipeline: Pipeline,
    /// The SGPRs that it has touched so far.
    pub used: Needs,
    /// Its last store to the attribute ring, as a number among its stores.
    pub last_ring_store: Option<u32>,
    /// Whether it has gone on past an `s_trap` that should have stopped it.
    pub has_lost_abort: bool,
    /// Why a dword of a scalar load was left undefined. It is the fault if an undefined value is then used.
    pub stale_fetch: Option<Fault>,
    /// It stands at a barrier of the global wave sync.
    pub ticket: Option<Ticket>,
    /// In a draw whose pixels are ordered.
    pub turn: Option<Ranking>,
    pub exports: Vec<Export>,
    pub messages: Vec<Message>,
}

/// A wave's place among those of its draw.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Ranking {
    pub id: u32,
    /// The newest earlier wave with which it shares a pixel.
    pub overlapped: Option<u32>,
    /// The oldest wave that has not left its ordered section.
    pub exiting: u32,
    pub has_left: bool,
    pub has_packer: bool,
    pub awaits_event: bool,
}

impl Wave {
    pub fn new(index: u32, lanes: usize, [vgprs, agprs]: [u32; 2], target: Target) -> Wave {
        Wave {
            index,
            lanes,
            pc: 0,
            scalars: [Word::UNDEFINED; 128],
            scc: Word::UNDEFINED,
            vectors: vec![Column::UNDEFINED; (vgprs + agprs) as usize],
            gap: FIRST_AGPR - vgprs as Vector,
            mode: Mode::default(),
            flat_scratch: [Word::UNDEFINED; 2],
            stack_limit: u64::MAX,
            indexed_operands: 0,
            counters: Counters::new(target),
            view: View::new(target),
            clock: Clock::default(),
            pipeline: Pipeline::default(),
            used: Needs::default(),
            last_ring_store: None,
            has_lost_abort: false,
            stale_fetch: None,
            ticket: None,
            turn: None,
            exports: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// Makes every register undefined and every lane active.
    pub fn reset(&mut self, pc: usize, mode: Mode, target: Target) {
        (self.pc, self.mode, self.indexed_operands, self.clock) = (pc, mode, 0, Clock::default());
        self.scalars = [Word::UNDEFINED; 128];
        self.scalars[usize::from(NULL)] = Word::ZERO;
        self.set_exec(u64::MAX);
        self.scc = Word::UNDEFINED.field(0, 1);
        self.flat_scratch = [Word::UNDEFINED; 2];
        self.vectors.fill(Column::UNDEFINED);
        self.counters.reset();
        self.pipeline = Pipeline::default();
        self.view = View::new(target);
        (self.last_ring_store, self.has_lost_abort) = (None, false);
        (self.stale_fetch, self.turn) = (None, None);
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
    fn place_of(&self, register: Vector) -> usize {
        usize::from(register - register / FIRST_AGPR * self.gap)
    }

    #[inline]
    pub fn vector(&self, register: Vector) -> &Column {
        &self.vectors[self.place_of(register)]
    }

    #[inline]
    pub fn vector_mut(&mut self, register: Vector) -> &mut Column {
        let place = self.place_of(register);
        &mut self.vectors[place]
    }

    /// Fills the lanes of `active` in a VGPR at launch. Hardware drops an input that has no register.
    pub fn set_input(&mut self, register: usize, active: u64, value: impl Fn(usize) -> u32) {
        if let Some(column) = self.vectors.get_mut(register) {
            lanes(active).for_each(|lane| column.set(lane, Word::new(value(lane))));
        }
    }

    /// Fills the SGPRs from s0 on at launch. A driver may leave some undefined.
    pub fn set_user_sgprs(&mut self, words: &[Word]) {
        (0..).zip(words).for_each(|(register, &word)| self.set_scalar(register, word));
    }

    /// Fills consecutive SGPRs at launch, and returns the first one after them.
    pub fn set_inputs(&mut self, first: u8, values: impl IntoIterator<Item = u32>) -> u8 {
        values.into_iter().fold(first, |register, value| {
            self.set_scalar(register, Word::new(value));
            register.saturating_add(1)
        })
    }
}
