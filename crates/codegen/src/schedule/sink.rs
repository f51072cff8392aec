//! Lowers the pressure of a block. Going backwards, a unit is taken as soon as all its users have been, provided
//! that it ends at least as many lives as it lengthens. So VGPR pressure rises nowhere.

use smallvec::SmallVec;

use super::live::Pressure;
use super::region::{Region, Writers};
use crate::mir::{Block, Function, Inst, Value};

#[derive(Default)]
pub(super) struct Sinker {
    /// The new order, backwards. Afterwards, the old one.
    insts: Vec<Inst>,
    /// For each unit, the first later one that writes what it reads.
    fences: Vec<u32>,
    is_taken: Vec<bool>,
    candidates: Vec<usize>,
}

impl Sinker {
    pub fn run(&mut self, func: &mut Function, block: Block, region: &mut Region) {
        let count = region.units.len();
        self.insts.clear();
        self.is_taken.clear();
        self.is_taken.resize(count, false);
        self.fences.resize(count, 0);
        let mut writers = Writers::all(u32::MAX);
        for (index, unit) in region.units.iter().enumerate().rev() {
            self.fences[index] = writers.of(unit.reads).min().unwrap_or(u32::MAX);
            writers.set(unit.writes, index as u32);
        }

        let insts = &func[block].insts;
        for cursor in (0..count).rev() {
            if !self.is_taken[cursor] {
                self.take(func, insts, region, cursor);
            }
            while let Some(index) = self.candidates.pop() {
                let may_move = region.units[index].is_movable && self.fences[index] as usize >= cursor;
                if may_move
                    && !self.is_taken[index]
                    && gains(func, &insts[region.units[index].range()], region)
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
    }
}

/// Whether `unit` has no users left above, and taking it now costs no registers.
fn gains(func: &Function, unit: &[Inst], region: &Region) -> bool {
    let mut change = Pressure::default();
    let mut sources: SmallVec<[Value; 16]> = unit.iter().flat_map(|inst| func.used_values(inst)).collect();
    for value in unit.iter().flat_map(|inst| func.defined_values(inst)) {
        let (local, before) = (region.locals[value], sources.len());
        sources.retain(|source| *source != value);
        if local.uses as usize > before - sources.len() {
            return false;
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
    (change.vectors, change.scalars) <= (0, 0)
}
