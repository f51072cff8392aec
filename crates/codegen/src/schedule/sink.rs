//! Lowers the pressure of a block. Going backwards, a unit is taken as soon as all its users have been.

use std::cmp::Reverse;

use smallvec::SmallVec;
use wavesmith_ir::reset;

use super::live::Pressure;
use super::region::{Region, Writers};
use crate::mir::{Block, Function, Inst, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// Only a unit that ends at least as many lives as it lengthens moves. VGPR pressure rises nowhere.
    Safe,
    /// Whole expressions move, each with its deepest operand first. Pressure may rise where they share values.
    Eager,
}

#[derive(Default)]
pub(super) struct Sinker {
    /// The new order, backwards. Afterwards, the old one.
    insts: Vec<Inst>,
    /// For each unit, the first later one that writes what it reads.
    fences: Vec<u32>,
    is_taken: Vec<bool>,
    /// For each unit, the longest chain that ends in it.
    depths: Vec<u32>,
    candidates: Vec<usize>,
}

impl Sinker {
    pub fn run(&mut self, func: &mut Function, block: Block, region: &mut Region, manner: Manner) {
        let count = region.units.len();
        self.insts.clear();
        reset(&mut self.is_taken, count, false);
        self.fences.resize(count, 0);
        let mut writers = Writers::all(u32::MAX);
        for (index, unit) in region.units.iter().enumerate().rev() {
            self.fences[index] = writers.of(unit.reads).min().unwrap_or(u32::MAX);
            writers.set(unit.writes, index as u32);
        }

        let insts = &func[block].insts;
        reset(&mut self.depths, count, 0);
        for (index, unit) in region.units.iter().enumerate().filter(|_| manner == Manner::Eager) {
            let sources = insts[unit.range()].iter().flat_map(|inst| func.used_values(inst));
            let deepest = sources.filter_map(|value| Some(self.depths[region.definer(value)?])).max();
            self.depths[index] = deepest.unwrap_or(0) + 1;
        }
        for cursor in (0..count).rev() {
            if !self.is_taken[cursor] {
                self.take(func, insts, region, cursor);
            }
            while let Some(index) = self.candidates.pop() {
                let may_move = region.units[index].is_movable && self.fences[index] as usize >= cursor;
                if may_move
                    && !self.is_taken[index]
                    && change(func, &insts[region.units[index].range()], region).is_some_and(|change| {
                        manner == Manner::Eager || (change.vectors, change.scalars) <= (0, 0)
                    })
                {
                    self.take(func, insts, region, index);
                }
            }
        }
        self.insts.reverse();
        std::mem::swap(&mut self.insts, &mut func[block].insts);
    }

    /// Takes back the last `run`.
    pub fn undo(&mut self, func: &mut Function, block: Block) {
        std::mem::swap(&mut self.insts, &mut func[block].insts);
    }

    fn take(&mut self, func: &Function, insts: &[Inst], region: &mut Region, index: usize) {
        self.is_taken[index] = true;
        let waiting = self.candidates.len();
        for inst in insts[region.units[index].range()].iter().rev() {
            self.insts.push(*inst);
            for value in func.used_values(inst) {
                let local = &mut region.locals[value];
                // From here on it says whether the value is live below the units that are left.
                local.outlives = true;
                local.uses -= 1;
                if local.uses == 0 {
                    self.candidates.extend(region.definer(value));
                }
            }
        }
        self.candidates[waiting..].sort_by_key(|&index| Reverse(self.depths[index]));
    }
}

/// What taking `unit` now does to the pressure. Nothing if it has users left above.
fn change(func: &Function, unit: &[Inst], region: &Region) -> Option<Pressure> {
    let mut change = Pressure::default();
    let mut sources: SmallVec<[Value; 16]> = unit.iter().flat_map(|inst| func.used_values(inst)).collect();
    for value in unit.iter().flat_map(|inst| func.defined_values(inst)) {
        let (local, before) = (region.locals[value], sources.len());
        sources.retain(|source| *source != value);
        if local.uses as usize > before - sources.len() {
            return None;
        }
        if local.outlives {
            change -= Pressure::of(func, value);
        }
    }
    sources.sort_unstable();
    sources.dedup();
    for &value in sources.iter().filter(|&&value| !region.locals[value].outlives) {
        change += Pressure::of(func, value);
    }
    Some(change)
}
