//! Fetches an ALU instruction's sources, applies its operation and places its results.

use wavesmith_isa::{Extension, Omod, Operand, Unused};

use super::Machine;
use super::cross_lane::dpp_source;
use crate::alu::{Env, MAX_SOURCES, Operation, ResultColumns, SourceColumns};
use crate::column::{Column, quads};
use crate::decode::alu::{Alu, ExecWrite, INDEXED_DESTINATION, Origin, Part, Placement, Source};
use crate::error::{Fault, Sink};
use crate::registers::{EXEC, M0, Vector};
use crate::word::{GARBAGE, Wide, Word, lanes, low_bits};

/// The operands of the vector instruction that is being executed.
#[derive(Debug)]
pub(crate) struct Staging {
    /// Those that cannot be read where they lie.
    sources: [[Column; 2]; MAX_SOURCES],
    /// The second is for the other half of a dual-issue pair.
    results: [ResultColumns; 2],
}

impl Default for Staging {
    fn default() -> Self {
        const PAIR: [Column; 2] = [Column::UNDEFINED; 2];
        const RESULTS: ResultColumns = ResultColumns { value: PAIR, flag: Column::ZERO };
        Staging { sources: [PAIR; MAX_SOURCES], results: [RESULTS; 2] }
    }
}

impl Machine<'_> {
    pub(super) fn env(&self) -> Env {
        Env {
            mode: self.wave.mode,
            approximation: self.options.approximation,
            clamp: false,
            omod: Omod::None,
            predicate: wavesmith_isa::Predicate::False,
            source_kinds: 0,
        }
    }

    #[inline]
    fn prepare(&self, alu: &Alu) -> (Operation, Env) {
        let Alu { clamp, omod, predicate, source_kinds, .. } = *alu;
        let operation = match self.wave.mode.rounds_to_nearest() {
            true => alu.operation,
            false => alu.operation.with_directed_rounding(alu.opcode),
        };
        (operation, Env { clamp, omod, predicate, source_kinds, ..self.env() })
    }

    /// A scalar operand or a constant. `Off` is 0.
    pub(super) fn read_scalar(&self, operand: Operand) -> Wide {
        self.uniform(&Source::of(operand))
    }

    /// A source that is the same in every lane, after its modifiers.
    #[inline(always)]
    fn uniform(&self, source: &Source) -> Wide {
        let value = match source.origin {
            Origin::Scalar(first) if source.wide => self.wave.pair(first),
            Origin::Scalar(register) => self.wave.scalar(register).into(),
            Origin::Constant(bits) => Wide::new(if source.wide { bits } else { bits & low_bits(32) }),
            Origin::ExitingWave => self.wave.turn.map_or(Word::UNDEFINED, |turn| turn.exiting_wave()).into(),
            _ => self.wave.scc.into(),
        };
        if source.unmodified { value } else { modified(source, value) }
    }

    #[inline]
    pub(super) fn scalar_alu(&mut self, alu: &Alu) {
        let mut sources = [Wide::default(); MAX_SOURCES];
        sources.iter_mut().zip(alu.sources()).for_each(|(value, source)| *value = self.uniform(source));
        let (operation, env) = self.prepare(alu);
        let (value, flag) = operation.evaluate(&sources, &env);
        let mut write = |register, value: Wide| match alu.wide {
            true => self.wave.set_pair(register, value),
            false => self.wave.set_scalar(register, value.low()),
        };
        if let Some(register) = alu.destination {
            write(register as u8, if alu.exec_write == ExecWrite::Save { sources[1] } else { value });
        }
        if alu.exec_write != ExecWrite::None {
            write(EXEC, value);
        }
        if alu.writes_scc {
            self.wave.scc = flag.low();
        }
    }

    #[inline]
    pub(super) fn vector_alu(&mut self, alu: &Alu) -> Result<(), Fault> {
        let indexed;
        let alu = match alu.indexed | self.wave.indexed_operands {
            0 => alu,
            _ if self.wave.exec() == 0 => alu,
            operands => {
                indexed = self.apply_index(*alu, operands)?;
                &indexed
            }
        };
        let active = self.compute(alu, 0);
        self.commit(alu, 0, active);
        Ok(())
    }

    /// Both halves read their sources before either writes.
    pub(super) fn dual_alu(&mut self, pair: &[Alu; 2]) {
        let active = [0, 1].map(|slot| self.compute(&pair[slot], slot));
        (0..2).for_each(|slot| self.commit(&pair[slot], slot, active[slot]));
    }

    /// Adds m0 to the numbers of the VGPRs in `operands`.
    fn apply_index(&mut self, mut alu: Alu, operands: u8) -> Result<Alu, Fault> {
        let m0 = self.wave.scalar(M0);
        let index = if alu.indexed == 0 { m0.field(0, 8) } else { m0 };
        self.forbid_undefined(index.poison != 0, Sink::Address, None)?;
        let moved = |register: Vector| u32::from(register).wrapping_add(index.bits);
        for (position, source) in alu.sources_mut().iter_mut().enumerate().take(3) {
            if let (Origin::Vector(register), 1) = (source.origin, operands >> position & 1) {
                let last = moved(register).saturating_add(source.wide.into());
                // Reading beyond the wave's registers is harmless, and compilers leave it unguarded.
                source.origin = match last < self.setup.vgprs {
                    true => Origin::Vector(self.claim_vgpr(moved(register), false)?),
                    false => Origin::Constant(GARBAGE.into()),
                };
            }
        }
        if let Some(register) = alu.destination.filter(|_| operands & INDEXED_DESTINATION != 0) {
            self.claim_vgpr(moved(register).saturating_add(alu.wide.into()), true)?;
            alu.destination = Some(moved(register) as Vector);
        }
        Ok(alu)
    }

    /// Leaves the results in staging slot `slot`, and returns the lanes that have one.
    #[inline]
    fn compute(&mut self, alu: &Alu, slot: usize) -> u64 {
        let mut active = self.wave.exec();
        if active == 0 {
            return 0;
        }
        for (index, source) in alu.sources().iter().enumerate() {
            active = self.stage(alu, source, index, active);
        }
        let (operation, env) = self.prepare(alu);
        let Staging { sources: staged, results } = &mut *self.staging;
        let mut sources: SourceColumns = staged.each_ref().map(|pair| pair.each_ref());
        let mut poisoned = 0;
        for (columns, source) in sources.iter_mut().zip(alu.sources()) {
            if let (Origin::Vector(register), true) = (source.origin, source.unmodified) {
                *columns =
                    [self.wave.vector(register), self.wave.vector(register + Vector::from(source.wide))];
            }
            poisoned |= columns[0].poisoned | columns[usize::from(source.wide)].poisoned;
        }
        let results = &mut results[slot];
        let mut one_by_one = active;
        if let Some(sweep) = operation.wave.filter(|_| !alu.clamp && alu.omod == Omod::None) {
            sweep(&sources, results, &env, quads(active));
            (results.value[0].poisoned, results.value[1].poisoned, results.flag.poisoned) = (0, 0, 0);
            one_by_one &= poisoned;
        }
        if one_by_one != 0 {
            evaluate_lanes(operation, &env, alu.sources(), &sources, results, one_by_one);
        }
        active
    }

    /// Copies a source to the staging area, unless it can be read where it lies. Returns the lanes that
    /// may still write.
    #[inline]
    fn stage(&mut self, alu: &Alu, source: &Source, index: usize, active: u64) -> u64 {
        match source.origin {
            Origin::Vector(_) if source.unmodified => {}
            Origin::Vector(register) => return self.stage_modified(alu, source, register, index, active),
            Origin::Mask(first) => self.staging.sources[index][0].spread(self.wave.mask(first), active),
            Origin::LaneNumber => {
                let column = &mut self.staging.sources[index][0];
                (column.bits, column.poisoned) = (std::array::from_fn(|lane| lane as u32), 0);
            }
            _ => {
                let value = self.uniform(source);
                let [low, high] = &mut self.staging.sources[index];
                low.fill(value.low());
                if source.wide {
                    high.fill(value.high());
                }
            }
        }
        active
    }

    fn stage_modified(
        &mut self,
        alu: &Alu,
        source: &Source,
        register: Vector,
        index: usize,
        exec: u64,
    ) -> u64 {
        let mut active = exec;
        for half in 0..=Vector::from(source.wide) {
            let (from, to) =
                (self.wave.vector(register + half), &mut self.staging.sources[index][usize::from(half)]);
            to.poisoned = 0;
            if let Some(quad_lane) = source.quad_lane {
                lanes(exec).for_each(|lane| to.set(lane, from.get(lane & !3 | usize::from(quad_lane))));
            } else if index == 0 && matches!(alu.extension, Extension::Dpp(_) | Extension::Dpp8(_)) {
                for lane in lanes(exec) {
                    match dpp_source(alu.extension, lane, exec, from) {
                        Some(word) => to.set(lane, word),
                        None => active &= !(1 << lane),
                    }
                }
            } else {
                to.merge(from, exec);
            }
        }
        let [low, high] = &mut self.staging.sources[index];
        modify(source, low, high);
        active
    }

    #[inline]
    fn commit(&mut self, alu: &Alu, slot: usize, active: u64) {
        let results = &self.staging.results[slot];
        match (alu.destination, alu.placement) {
            (Some(register), Some(placement)) => {
                let column = self.wave.vector_mut(register);
                lanes(active).for_each(|lane| {
                    column.set(lane, place(column.get(lane), results.value[0].get(lane), placement))
                });
            }
            (Some(register), None) => {
                self.wave.vector_mut(register).merge(&results.value[0], active);
                if alu.wide {
                    let high = if alu.spoils_high { &Column::UNDEFINED } else { &results.value[1] };
                    self.wave.vector_mut(register + 1).merge(high, active);
                }
            }
            (None, _) => {}
        }
        if let Some(first) = alu.flag_mask {
            self.wave.set_mask(first, results.flag.collect(active));
        }
        if alu.exec_write != ExecWrite::None {
            self.wave.set_mask(EXEC, results.flag.collect(active));
        }
    }
}

fn evaluate_lanes(
    operation: Operation,
    env: &Env,
    sources: &[Source],
    columns: &SourceColumns,
    results: &mut ResultColumns,
    active: u64,
) {
    for lane in lanes(active) {
        let mut values = [Wide::default(); MAX_SOURCES];
        for ((value, [low, high]), source) in values.iter_mut().zip(columns).zip(sources) {
            *value = Wide::join(low.get(lane), if source.wide { high.get(lane) } else { Word::ZERO });
        }
        let (value, flag) = operation.evaluate(&values, env);
        results.value[0].set(lane, value.low());
        results.value[1].set(lane, value.high());
        results.flag.set(lane, flag.low());
    }
}

/// Applies a scalar source's selection, `abs` and `neg`.
fn modified(source: &Source, value: Wide) -> Wide {
    let (value, shift) = match source.part {
        Part::Dwords { from, negates_low } => {
            let [low, high] = from.map(|index| if index == 0 { value.low() } else { value.high() });
            (Wide::join(Word { bits: low.bits ^ u32::from(negates_low) << 31, ..low }, high), 32)
        }
        _ if source.wide => (value, 32),
        _ => (value.low().map(|bits| source.part.take(bits)).into(), 0),
    };
    let cleared = value.map(|bits| bits & !(u64::from(source.clear) << shift));
    Wide { bits: cleared.bits ^ u64::from(source.flip) << shift, ..cleared }
}

/// Applies a VGPR source's selection, `abs` and `neg`.
#[inline]
fn modify(source: &Source, low: &mut Column, high: &mut Column) {
    if let Part::Dwords { from, negates_low } = source.part {
        match from {
            [0, 0] => high.clone_from(low),
            [0, _] => {}
            [_, 0] => std::mem::swap(low, high),
            _ => low.clone_from(high),
        }
        low.bits.iter_mut().for_each(|bits| *bits ^= u32::from(negates_low) << 31);
    } else if source.part != Part::Whole {
        low.rearrange(|bits| source.part.take(bits));
    }
    let top = if source.wide { high } else { low };
    if source.clear != 0 {
        top.rearrange(|bits| bits & !source.clear);
    }
    if source.flip != 0 {
        top.bits.iter_mut().for_each(|bits| *bits ^= source.flip);
    }
}

fn place(old: Word, result: Word, placement: Placement) -> Word {
    let (offset, width) = (placement.offset.into(), placement.width.into());
    match placement.rest {
        Unused::Preserve => old.with_field(offset, width, result),
        Unused::Pad => Word::ZERO.with_field(offset, width, result),
        Unused::Sext => result.sign_extended(width).map(|bits| bits << offset),
    }
}
