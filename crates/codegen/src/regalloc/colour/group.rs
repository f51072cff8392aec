//! Ties values into groups: sets of values at fixed offsets from one base register.
//!
//! Each tuple result starts a group. So does each tuple that is read: its columns hold temporaries, which are live
//! at that instruction only and stand for the copies that would build it. The launch inputs form one group, pinned
//! to register 0. Groups then merge wherever that saves a copy and no column gets two values at one point. A value
//! that ends up with no tuple is *single*, and leaves its group again, unless the `Scope` takes it in.

mod build;
mod fixed;

use std::cmp::Reverse;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::context::Context;
use crate::analysis::ranges::{Range, RangeSet};
use crate::mir::{Arg, Value};
use crate::regalloc::Usage;
use crate::regalloc::bank::{Assignment, Place};

/// Merging never makes a group wider than this, unless one of the two already is: wide groups are hard to place.
const MAX_MERGED_WIDTH: usize = 8;

/// Which values stay in groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Tuples,
    All,
}

/// Values that share a register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Column(u32);
entity_impl!(Column);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group(u32);
entity_impl!(Group);

impl Group {
    /// That of the launch inputs, the outputs, the fixed pieces and the reserved registers.
    pub const PINNED: Group = Group(0);
}

struct ColumnData {
    /// Itself, until it is merged into another. The other fields count only until then.
    parent: Column,
    ranges: RangeSet,
    group: Group,
    offset: i32,
}

/// The base register is `phase` more than a multiple of `period`, a power of two.
#[derive(Clone, Copy)]
pub(super) struct Alignment {
    pub period: i32,
    pub phase: i32,
}

impl Alignment {
    pub const ANY: Alignment = Alignment { period: 1, phase: 0 };
    const PINNED: Alignment = Alignment { period: 1 << u16::BITS, phase: 0 };

    pub fn is_pinned(self) -> bool {
        self.period == Alignment::PINNED.period
    }

    /// The alignment of the register `offset` places on.
    fn shifted(self, offset: i32) -> Alignment {
        Alignment { phase: (self.phase + offset) & (self.period - 1), ..self }
    }

    fn and(self, other: Alignment) -> Option<Alignment> {
        let (strict, loose) = if self.period > other.period { (self, other) } else { (other, self) };
        (strict.phase & (loose.period - 1) == loose.phase).then_some(strict)
    }
}

pub(super) struct GroupData {
    /// Empty once it is merged into another.
    columns: SmallVec<[Column; MAX_MERGED_WIDTH]>,
    pub alignment: Alignment,
    /// Whether it is placed as a whole, before the single values.
    is_precoloured: bool,
    pub base: u16,
    /// Whether regalloc2 chose `base`.
    pub is_by_regalloc2: bool,
}

impl GroupData {
    pub fn width(&self) -> usize {
        self.columns.len()
    }
}

/// A register that a copy fills for one instruction.
#[derive(Clone, Copy)]
pub(super) struct Temporary {
    pub number: u16,
    pub range: Range,
}

#[derive(Default)]
pub(super) struct Groups {
    pub groups: PrimaryMap<Group, GroupData>,
    pub temporaries: Vec<Temporary>,
    columns: PrimaryMap<Column, ColumnData>,
    /// After `assign`, nothing for exactly the single values.
    column_of: Vec<PackedOption<Column>>,
    /// The first column of each of `Liveness::tuple_reads`.
    read_columns: Vec<Column>,
    /// Indices, with the loop depth that ranks them.
    order: Vec<(Reverse<u32>, u32)>,
    /// The pinned group holds what calls change, but only within its width, so it may not grow.
    has_calls: bool,
}

impl Groups {
    /// The groups that are left to first fit.
    pub fn unplaced(&self) -> impl Iterator<Item = (Group, &GroupData)> {
        self.groups
            .iter()
            .filter(|(_, data)| data.is_precoloured && !data.is_by_regalloc2 && data.width() > 0)
    }

    /// Where each column of `group` is occupied.
    pub fn occupancy(&self, group: Group) -> impl Iterator<Item = &[Range]> {
        self.groups[group].columns.iter().map(|&column| self.columns[column].ranges.ranges())
    }

    /// From the first point of `group` to its last.
    pub fn hull(&self, group: Group) -> Option<Range> {
        let ends = |ranges: &[Range]| Some(Range { start: ranges.first()?.start, end: ranges.last()?.end });
        self.occupancy(group).filter_map(ends).reduce(Range::hull)
    }

    pub fn is_single(&self, value: Value) -> bool {
        self.column_of[value.index()].is_none()
    }

    /// Records the registers of the placed groups, which take the first `registers`.
    pub fn assign(&mut self, cx: &Context, registers: u32, assignment: &mut Assignment) -> Usage {
        let Context { func, bank, liveness, .. } = *cx;
        let mut regalloc2_values = 0;
        for &value in &liveness.values {
            match self.column_of[value.index()].map(|column| self.locate(column)) {
                Some((data, number)) if data.is_precoloured => {
                    assignment[value].number = number;
                    regalloc2_values += u32::from(data.is_by_regalloc2);
                }
                _ => self.column_of[value.index()] = None.into(),
            }
        }
        assignment.tuples.resize(func.pool().len(), Place::default());
        self.temporaries.clear();
        let mut has_copies = false;
        for (index, read) in liveness.tuple_reads.iter().enumerate() {
            let base = self.locate(self.read_columns[index]).1;
            assignment.tuples[read.dwords.start as usize] = Place { bank, number: base };
            for (&arg, number) in read.dwords.of(func).iter().zip(base..) {
                let is_in_place =
                    |value| !self.is_single(value) && assignment[value] == Place { bank, number };
                if arg != Arg::Undef && !arg.value().is_some_and(is_in_place) {
                    self.temporaries.push(Temporary { number, range: read.range });
                    has_copies |= arg.value().is_some_and(|value| assignment[value].bank == bank);
                }
            }
        }
        let (registers, values) = (registers.max(cx.launched), liveness.values.len() as u32);
        Usage { registers, has_copies, values, regalloc2_values, ..Usage::default() }
    }

    /// The group of `column`, and its register if that group is placed.
    fn locate(&mut self, column: Column) -> (&GroupData, u16) {
        let (group, offset) = self.position(column);
        let data = &self.groups[group];
        (data, data.base + offset as u16)
    }

    fn root(&mut self, mut column: Column) -> Column {
        while self.columns[column].parent != column {
            let grandparent = self.columns[self.columns[column].parent].parent;
            self.columns[column].parent = grandparent;
            column = grandparent;
        }
        column
    }

    fn position(&mut self, column: Column) -> (Group, i32) {
        let root = self.root(column);
        (self.columns[root].group, self.columns[root].offset)
    }

    /// Returns its first column. The others are numbered on from there.
    fn new_group(&mut self, width: u32, alignment: Alignment, is_precoloured: bool) -> Column {
        let (group, first) = (self.groups.next_key(), self.columns.next_key());
        let mut columns = SmallVec::new();
        for offset in 0..width as i32 {
            let parent = self.columns.next_key();
            columns.push(self.columns.push(ColumnData {
                parent,
                ranges: RangeSet::default(),
                group,
                offset,
            }));
        }
        self.groups.push(GroupData { columns, alignment, is_precoloured, base: 0, is_by_regalloc2: false });
        first
    }

    /// Merges the groups of `a` and `b` so that the two share a register, if that is possible.
    fn merge(&mut self, a: Column, b: Column) -> bool {
        let (mut left, mut right) = (self.position(a), self.position(b));
        if left.0 == right.0 {
            return left.1 == right.1;
        }
        if left.1 < right.1
            || (left.1 == right.1 && self.groups[left.0].width() < self.groups[right.0].width())
        {
            (left, right) = (right, left);
        }
        // `right` starts `shift` columns into `left`.
        let (left, right, shift) = (left.0, right.0, (left.1 - right.1) as usize);
        let (kept, gone) = (&self.groups[left], &self.groups[right]);
        let widest = MAX_MERGED_WIDTH.max(kept.width()).max(gone.width());
        let Some(alignment) = kept.alignment.and(gone.alignment.shifted(-(shift as i32))) else {
            return false;
        };
        let mut pairs = kept.columns[shift..].iter().zip(&gone.columns);
        if shift + gone.width() > widest
            || (gone.alignment.is_pinned() && shift > 0)
            || (self.has_calls && kept.alignment.is_pinned() && shift + gone.width() > kept.width())
            || (self.has_calls && gone.alignment.is_pinned() && kept.width() > gone.width())
            || pairs.any(|(&a, &b)| self.columns[a].ranges.overlaps(self.columns[b].ranges.ranges()))
        {
            return false;
        }

        let is_precoloured = kept.is_precoloured || gone.is_precoloured;
        let moved = std::mem::take(&mut self.groups[right].columns);
        let kept = &mut self.groups[left];
        (kept.alignment, kept.is_precoloured) = (alignment, is_precoloured);
        for (&column, offset) in moved.iter().zip(shift..) {
            let data = &mut self.columns[column];
            if let Some(&target) = kept.columns.get(offset) {
                data.parent = target;
                let ranges = std::mem::take(&mut data.ranges);
                self.columns[target].ranges.absorb(ranges);
            } else {
                (data.group, data.offset) = (left, offset as i32);
                kept.columns.push(column);
            }
        }
        true
    }
}
