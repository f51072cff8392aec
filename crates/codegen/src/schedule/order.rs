//! A new order for the units of a block, built from the front. A unit takes with it all that it depends on, so unlike
//! in the other steps, stores may move too.

use std::ops::Range;

use smallvec::SmallVec;

use super::region::{Region, Resources, Writers};
use crate::mir::{Block, Function, Inst};

pub(super) struct Order {
    /// For each unit, those that must go before it.
    pub needs: Vec<SmallVec<[usize; 4]>>,
    is_placed: Vec<bool>,
    placed: Vec<usize>,
}

impl Order {
    pub fn new(func: &Function, block: Block, region: &Region) -> Order {
        let mut writers = Writers::all(u32::MAX);
        let mut readers: [Vec<usize>; u8::BITS as usize] = Default::default();
        let mut needs = Vec::with_capacity(region.units.len());
        for (index, unit) in region.units.iter().enumerate() {
            let sources = func[block].insts[unit.range()].iter().flat_map(|inst| func.used_values(inst));
            let earlier = writers.of(unit.reads | unit.writes).map(|writer| writer as usize);
            let definers = sources.filter_map(|value| region.definer(value));
            let mut own: SmallVec<[usize; 4]> =
                definers.chain(earlier).filter(|&other| other < index).collect();
            unit.writes.positions().for_each(|resource| own.extend(readers[resource].drain(..)));
            unit.reads.positions().for_each(|resource| readers[resource].push(index));
            writers.set(unit.writes, index as u32);
            own.sort_unstable();
            own.dedup();
            needs.push(own);
        }
        Order { is_placed: vec![false; needs.len()], needs, placed: Vec::new() }
    }

    /// Runs of units whose last must stay the last: it orders everything, or may hold the block's branch.
    pub fn stretches(region: &Region) -> impl Iterator<Item = Range<usize>> {
        let runs = region.units.split_inclusive(|unit| unit.writes.contains(Resources::ORDER));
        runs.scan(0, |start, run| Some(std::mem::replace(start, *start + run.len())..*start))
    }

    /// Places `unit` after all that it needs, and gives those that were not placed before.
    pub fn place(&mut self, unit: usize) -> &[usize] {
        let (start, mut work) = (self.placed.len(), SmallVec::<[usize; 16]>::from_elem(unit, 1));
        while let Some(index) = work.pop() {
            if !std::mem::replace(&mut self.is_placed[index], true) {
                self.placed.push(index);
                work.extend_from_slice(&self.needs[index]);
            }
        }
        self.placed[start..].sort_unstable();
        &self.placed[start..]
    }

    /// Needs every unit placed. Gives the old order.
    pub fn apply(self, func: &mut Function, block: Block, region: &Region) -> Vec<Inst> {
        let insts = &mut func[block].insts;
        let new =
            self.placed.iter().flat_map(|&index| &insts[region.units[index].range()]).copied().collect();
        std::mem::replace(insts, new)
    }
}
