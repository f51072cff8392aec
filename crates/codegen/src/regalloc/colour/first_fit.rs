//! First fit: gives each group the lowest base at which it fits.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use wavesmith_ir::reset;

use super::context::Context;
use super::group::{Alignment, Group, Groups};
use crate::analysis::ranges::Range;
use crate::mir::{Value, convention};
use crate::regalloc::bank::{Assignment, Bank};
use crate::regalloc::liveness::Liveness;

/// The registers that first fit can tell apart. What fits none of them is put just beyond, over any limit.
const REGISTERS: u16 = 256;

/// The orders that `retry` tries.
const RETRIES: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct RegisterSet(pub [u64; REGISTERS as usize / 64]);

impl RegisterSet {
    fn insert(&mut self, number: u16) {
        self.0[usize::from(number / 64)] |= 1 << (number % 64);
    }

    fn contains(&self, number: u16) -> bool {
        self.0.get(usize::from(number / 64)).is_none_or(|word| word >> (number % 64) & 1 == 1)
    }

    fn add(&mut self, other: &RegisterSet) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }

    /// Each number less by `count`, which is below 64.
    fn lowered(self, count: usize) -> RegisterSet {
        let word = |index: usize| u128::from(self.0.get(index).copied().unwrap_or(0));
        RegisterSet(std::array::from_fn(|index| ((word(index + 1) << 64 | word(index)) >> count) as u64))
    }

    pub fn first_absent(&self, Alignment { period, phase }: Alignment) -> u16 {
        let aligned = (u64::MAX / ((1 << period) - 1)) << phase;
        let mut free = self.0.iter().map(|word| !word & aligned).zip((0..).step_by(64));
        free.find(|&(word, _)| word != 0)
            .map_or(REGISTERS, |(word, first)| first + word.trailing_zeros() as u16)
    }
}

/// A cell of one level stands for 16 of the level below.
const FAN_OUT_BITS: u32 = 4;
const SUMMARY_LEVELS: usize = 3;

#[derive(Clone, Copy, Default)]
struct Summary {
    /// Busy at all of its points.
    throughout: RegisterSet,
    /// Busy at any of them.
    somewhere: RegisterSet,
}

/// Which registers are busy at each point, with summaries so that a long range takes few steps.
#[derive(Default)]
pub(super) struct BusyMap {
    points: Vec<RegisterSet>,
    summaries: [Vec<Summary>; SUMMARY_LEVELS],
    /// How many of those the function is long enough to need.
    levels: usize,
}

/// Splits `cells` into those before, within and after whole cells of the next level. The middle part is given in
/// cells of that level.
fn split(cells: std::ops::Range<usize>) -> [std::ops::Range<usize>; 3] {
    let whole = cells.start.div_ceil(1 << FAN_OUT_BITS)..cells.end >> FAN_OUT_BITS;
    match whole.is_empty() {
        true => [cells, 0..0, 0..0],
        false => {
            [cells.start..whole.start << FAN_OUT_BITS, whole.clone(), whole.end << FAN_OUT_BITS..cells.end]
        }
    }
}

/// The cells of summary `level` that hold the two ends of `range`.
fn end_cells(range: Range, level: usize) -> [usize; 2] {
    [range.start, range.end - 1].map(|point| (point >> (FAN_OUT_BITS * (level as u32 + 1))) as usize)
}

impl BusyMap {
    pub fn reset(&mut self, points: u32) {
        reset(&mut self.points, points as usize, RegisterSet::default());
        self.levels = ((points / 4).max(1).ilog2() / FAN_OUT_BITS).clamp(1, SUMMARY_LEVELS as u32) as usize;
        for (level, cells) in self.summaries[..self.levels].iter_mut().enumerate() {
            reset(cells, end_cells(Range::point(points), level)[0] + 1, Summary::default());
        }
    }

    fn mark(&mut self, range: Range, number: u16) {
        let [before, mut whole, after] = split(range.start as usize..range.end as usize);
        for part in [before, after] {
            self.points[part].iter_mut().for_each(|set| set.insert(number));
        }
        for (level, cells) in self.summaries[..self.levels].iter_mut().enumerate() {
            end_cells(range, level).into_iter().for_each(|cell| cells[cell].somewhere.insert(number));
            if whole.is_empty() {
                continue;
            }
            let [before, next, after] =
                if level + 1 < self.levels { split(whole) } else { [whole, 0..0, 0..0] };
            for cell in before.chain(after) {
                cells[cell].throughout.insert(number);
                cells[cell].somewhere.insert(number);
            }
            whole = next;
        }
    }

    pub fn mark_point(&mut self, point: u32, registers: &RegisterSet) {
        self.points[point as usize].add(registers);
        for (level, cells) in self.summaries[..self.levels].iter_mut().enumerate() {
            cells[end_cells(Range::point(point), level)[0]].somewhere.add(registers);
        }
    }

    pub fn busy_in(&self, ranges: &[Range]) -> RegisterSet {
        let mut busy = RegisterSet::default();
        for &range in ranges {
            let [before, mut whole, after] = split(range.start as usize..range.end as usize);
            for part in [before, after] {
                self.points[part].iter().for_each(|set| busy.add(set));
            }
            for (level, cells) in self.summaries[..self.levels].iter().enumerate() {
                end_cells(range, level).into_iter().for_each(|cell| busy.add(&cells[cell].throughout));
                if whole.is_empty() {
                    continue;
                }
                let [before, next, after] =
                    if level + 1 < self.levels { split(whole) } else { [whole, 0..0, 0..0] };
                before.chain(after).for_each(|cell| busy.add(&cells[cell].somewhere));
                whole = next;
            }
        }
        busy
    }

    pub fn occupy(&mut self, ranges: &[Range], number: u16) {
        if number < REGISTERS {
            ranges.iter().for_each(|&range| self.mark(range, number));
        }
    }
}

/// A single value for which regalloc2 found no register.
#[derive(Clone, Copy)]
pub(super) struct Leftover {
    pub value: Value,
    /// Values that regalloc2 coalesced have the same.
    pub slot: u32,
}

type Priority = (bool, usize, u32);

#[derive(Default)]
pub(super) struct FirstFit {
    /// One more than the highest register of any group.
    pub registers: u32,
    busy: BusyMap,
    order: Vec<(Reverse<Priority>, Group)>,
    /// The register that was last given to a value of each of regalloc2's slots.
    hints: Vec<u16>,
    /// The registers that calls change, by point.
    clobbers: Vec<(u32, RegisterSet)>,
    /// Registers that cost a save, and the limit below which any other is better.
    costly: Option<(RegisterSet, u32)>,
}

impl FirstFit {
    /// Comes first for each bank.
    pub fn start(&mut self, cx: &Context) {
        let (func, of_vgprs) = (cx.func, cx.bank.holds_vgprs());
        self.clobbers.clear();
        self.clobbers.extend(
            cx.liveness.clobbers.iter().map(|it| (it.point, RegisterSet(it.registers.bits(of_vgprs)))),
        );
        // Higher VGPRs would cost waves instead.
        self.costly = (func.frame.callable && cx.bank == Bank::Scalar).then(|| {
            (RegisterSet(convention::preserved(func.convention, func.target).bits(false)), cx.limit())
        });
    }

    pub fn clear(&mut self, points: u32) {
        self.busy.reset(points);
        self.clobbers.iter().for_each(|(point, registers)| self.busy.mark_point(*point, registers));
        self.registers = 0;
    }

    pub fn put(&mut self, groups: &mut Groups, group: Group, base: u16) {
        for (ranges, number) in groups.occupancy(group).zip(base..) {
            self.busy.occupy(ranges, number);
        }
        self.registers = self.registers.max(u32::from(base) + groups.groups[group].width() as u32);
        groups.groups[group].base = base;
    }

    /// A bit for each SGPR that is busy anywhere in `range`.
    pub fn busy_sgprs(&self, range: Range) -> u128 {
        let RegisterSet([low, high, ..]) = self.busy.busy_in(&[range]);
        u128::from(high) << 64 | u128::from(low)
    }

    /// Places the groups widest first, and then largest first.
    pub fn place_by_size(&mut self, groups: &mut Groups) {
        self.order.clear();
        self.order.extend(groups.unplaced().map(|(group, data)| {
            let area = groups.occupancy(group).flatten().fold(0, |sum: u32, it| sum.saturating_add(it.len()));
            (Reverse((data.alignment.is_pinned(), data.width(), area)), group)
        }));
        self.order.sort_unstable();
        self.place_in_order(groups);
    }

    /// Places the groups in the order in which their live ranges start, which leaves no gap between single values.
    pub fn place_by_start(&mut self, groups: &mut Groups) {
        self.order.clear();
        self.order.extend(groups.unplaced().map(|(group, data)| {
            let start = groups.hull(group).map_or(0, |hull| hull.start);
            (Reverse((data.alignment.is_pinned(), 0, !start)), group)
        }));
        self.order.sort_unstable();
        self.place_in_order(groups);
    }

    /// Looks for an order in which the placed groups take at most `goal` registers. After each try, those that did
    /// not fit go first.
    pub fn retry(&mut self, groups: &mut Groups, points: u32, goal: u32) -> bool {
        for _ in 0..RETRIES {
            if self.registers <= goal {
                break;
            }
            self.order.sort_by_key(|&(_, group)| {
                let data = &groups.groups[group];
                (!data.alignment.is_pinned(), u32::from(data.base) + data.width() as u32 <= goal)
            });
            self.clear(points);
            self.place_in_order(groups);
        }
        self.registers <= goal
    }

    fn place_in_order(&mut self, groups: &mut Groups) {
        for index in 0..self.order.len() {
            let group = self.order[index].1;
            let data = &groups.groups[group];
            let mut base = 0;
            if !data.alignment.is_pinned() {
                let mut taken = RegisterSet::default();
                for (offset, ranges) in groups.occupancy(group).enumerate() {
                    taken.add(&self.busy.busy_in(ranges).lowered(offset));
                }
                base = taken.first_absent(data.alignment);
                if let Some((costly, limit)) = self.costly {
                    (0..data.width()).for_each(|offset| taken.add(&costly.lowered(offset)));
                    let cheap = taken.first_absent(data.alignment);
                    base = if u32::from(cheap) + data.width() as u32 <= limit { cheap } else { base };
                }
            }
            self.put(groups, group, base);
        }
    }

    pub fn place_leftovers(
        &mut self,
        cx: &Context,
        leftovers: &[Leftover],
        groups: &Groups,
        assignment: &mut Assignment,
    ) {
        if leftovers.is_empty() {
            return;
        }
        let liveness = cx.liveness;
        leftovers.iter().for_each(|leftover| assignment[leftover.value].number = REGISTERS);
        for &value in liveness.values.iter().filter(|&&value| groups.is_single(value)) {
            self.busy.occupy(liveness.ranges(value), assignment[value].number);
        }
        let slots = leftovers.iter().map(|it| it.slot as usize + 1).max().unwrap_or(0);
        reset(&mut self.hints, slots, REGISTERS);
        // What a loop carries goes first, into a register that suits all of its values. It then needs no copies.
        for carried in carried_by_loops(cx, leftovers).chunk_by(|a, b| a.slot == b.slot) {
            let mut busy = RegisterSet::default();
            carried.iter().for_each(|it| busy.add(&self.busy.busy_in(liveness.ranges(it.value))));
            self.hints[carried[0].slot as usize] = busy.first_absent(Alignment::ANY);
            carried.iter().for_each(|&leftover| self.place_leftover(leftover, liveness, assignment));
        }
        for &leftover in leftovers {
            if assignment[leftover.value].number == REGISTERS {
                self.place_leftover(leftover, liveness, assignment);
            }
        }
    }

    fn place_leftover(&mut self, leftover: Leftover, liveness: &Liveness, assignment: &mut Assignment) {
        let (ranges, hint) = (liveness.ranges(leftover.value), &mut self.hints[leftover.slot as usize]);
        let busy = self.busy.busy_in(ranges);
        if busy.contains(*hint) {
            *hint = busy.first_absent(Alignment::ANY);
        }
        assignment[leftover.value].number = *hint;
        self.busy.occupy(ranges, *hint);
    }
}

/// The leftovers that are passed along an edge in a loop, or are the parameters that take them, by their slots.
fn carried_by_loops(cx: &Context, leftovers: &[Leftover]) -> Vec<Leftover> {
    let in_loops = cx.liveness.phis.iter().filter(|phi| cx.func[cx.graph.block(phi.from)].loop_depth > 0);
    let passed = FxHashSet::from_iter(in_loops.flat_map(|phi| phi.arg.into_iter().chain([phi.param])));
    let mut carried = Vec::from_iter(leftovers.iter().copied().filter(|it| passed.contains(&it.value)));
    carried.sort_by_key(|it| it.slot);
    carried
}
