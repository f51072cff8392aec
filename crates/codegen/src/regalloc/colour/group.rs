//! Ties values into groups: sets of values at fixed offsets from one base register.
//!
//! Each tuple result starts a group. So does each tuple that is read: its columns hold temporaries, which are live
//! at that instruction only and stand for the copies that would build it. The launch inputs form one group, pinned
//! to register 0. Groups then merge wherever that saves a copy and no column gets two values at one point. A value
//! that ends up with no tuple is *single*, and leaves its group again, unless the `Scope` takes it in.

mod fixed;

use std::cmp::Reverse;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;
use wavesmith_ir::reset;
use wavesmith_isa::Reg;

use super::context::Context;
use crate::analysis::graph::Graph;
use crate::analysis::ranges::{Range, RangeSet};
use crate::mir::{Arg, Function, Value};
use crate::regalloc::Usage;
use crate::regalloc::bank::{Assignment, Bank, Place};
use crate::regalloc::liveness::{Dwords, Liveness, TupleRead};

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
    const PINNED: Alignment = Alignment { period: Reg::COUNT as i32, phase: 0 };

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
}

impl Groups {
    pub fn build(&mut self, cx: &Context, assignment: &Assignment, scope: Scope) {
        let Context { func, bank, graph, liveness, reserved, .. } = *cx;
        self.groups.clear();
        self.columns.clear();
        reset(&mut self.column_of, func.classes.len(), None.into());
        reset(&mut self.read_columns, liveness.tuple_reads.len(), Column(0));
        let takes_all = scope == Scope::All;
        let mut builder = Builder { out: self, func, bank, liveness, assignment, takes_all };
        let pinned = builder.pin_inputs(graph, reserved);
        builder.pin_pieces(pinned);
        for &result in &liveness.tuple_results {
            builder.add_result(result, result.len);
        }
        builder.merge_ties();
        builder.merge_phis(graph);
        builder.merge_reads();
        builder.fill_fixed_reads();
        builder.merge_outputs(graph, pinned);
        for accumulation in &liveness.accumulations {
            builder.merge_values(accumulation.result, accumulation.addend);
        }
        if takes_all {
            liveness.values.iter().for_each(|&value| _ = builder.column(value));
        }
    }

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
            || pairs.any(|(&a, &b)| self.columns[a].ranges.overlaps(&self.columns[b].ranges))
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

struct Builder<'a> {
    out: &'a mut Groups,
    func: &'a Function,
    bank: Bank,
    liveness: &'a Liveness,
    assignment: &'a Assignment,
    takes_all: bool,
}

impl<'a> Builder<'a> {
    fn own(&self, arg: Arg) -> Option<Value> {
        arg.value().filter(|&value| self.assignment[value].bank == self.bank)
    }

    fn alignment(&self, width: u32) -> Alignment {
        match self.bank {
            Bank::Scalar => {
                Alignment { period: self.func.target.sgpr_alignment(width as u8).into(), phase: 0 }
            }
            _ => Alignment::ANY,
        }
    }

    /// Puts `value`, which has no column yet, in one that is free where it is live.
    fn insert(&mut self, value: Value, column: Column) {
        self.out.column_of[value.index()] = column.into();
        self.out.columns[column].ranges.absorb(RangeSet::new(self.liveness.ranges(value)));
    }

    /// Tries to give `value` the register of `column`.
    fn join(&mut self, value: Value, column: Column) -> bool {
        if let Some(own) = self.out.column_of[value.index()].expand() {
            return self.out.merge(own, column);
        }
        let root = self.out.root(column);
        let fits = !self.out.columns[root].ranges.overlaps(&RangeSet::new(self.liveness.ranges(value)));
        if fits {
            self.insert(value, root);
        }
        fits
    }

    /// Returns the column of register 0. The others are numbered on from there.
    fn pin_inputs(&mut self, graph: &Graph, reserved: &[u16]) -> Column {
        let func = self.func;
        let inputs = func.inputs.iter().filter(|&&(value, _)| self.assignment[value].bank == self.bank);
        let numbers = (inputs.clone().map(|&(_, reg)| reg))
            .chain(func.outputs.iter().copied())
            .chain(self.fixed_registers())
            .filter_map(|reg| number_in(self.bank, reg))
            .chain(reserved.iter().map(|&number| number.into()));
        let width = numbers.max().map_or(0, |highest| highest + 1);
        let first = self.out.new_group(width, Alignment::PINNED, true);
        for &number in reserved {
            self.out.columns[Column(first.0 + u32::from(number))]
                .ranges
                .insert(Range { start: 0, end: graph.points() });
        }
        for &(value, reg) in &func.inputs {
            if let Some((value, number)) = self.own(value.into()).zip(number_in(self.bank, reg)) {
                match reserved.contains(&(number as u16)) {
                    // It is copied at once, and its column is full already.
                    true => self.out.column_of[value.index()] = Column(first.0 + number).into(),
                    false => self.insert(value, Column(first.0 + number)),
                }
            }
        }
        first
    }

    fn add_result(&mut self, result: Dwords, width: u32) -> Column {
        let first = self.out.new_group(width, self.alignment(width), true);
        for (value, column) in result.of(self.func).iter().zip(first.0..) {
            if let Some(value) = value.value() {
                self.insert(value, Column(column));
            }
        }
        first
    }

    /// Starts the group of `read`. A tied one is that of its result.
    fn add_read(&mut self, read: &TupleRead) -> Column {
        let width = read.dwords.len.max(read.tied.len);
        // The group that a tuple result already has is left behind, with nothing that refers to it.
        if let Some(result) = read.tied.of(self.func).first().and_then(|def| def.value())
            && let Some(column) = self.out.column_of[result.index()].expand()
        {
            let (group, _) = self.out.position(column);
            self.out.groups[group].columns.clear();
        }
        let first = self.add_result(read.tied, width);
        for (_, column) in read.dwords.of(self.func).iter().zip(first.0..).filter(|it| *it.0 != Arg::Undef) {
            self.out.columns[Column(column)].ranges.insert(read.range);
        }
        first
    }

    /// Replaces as many temporaries of `read` as possible by the values that they would copy.
    fn fill_read(&mut self, read: &TupleRead, first: Column) {
        let args = read.dwords.of(self.func);
        let mut start = 0;
        while start < args.len() {
            let Some(value) = self.own(args[start]) else {
                start += 1;
                continue;
            };
            // Values that lie in order move together, so all their temporaries must make way.
            let columns =
                (start..start + self.run_length(&args[start..])).map(|index| Column(first.0 + index as u32));
            let roots: SmallVec<[Column; MAX_MERGED_WIDTH]> = columns.map(|it| self.out.root(it)).collect();
            roots.iter().for_each(|&root| self.out.columns[root].ranges.remove(read.range));
            if !self.join(value, roots[0]) {
                roots.iter().for_each(|&root| self.out.columns[root].ranges.insert(read.range));
            }
            start += roots.len();
        }
    }

    fn position(&mut self, arg: Arg) -> Option<(Group, i32)> {
        let column = self.out.column_of[self.own(arg)?.index()].expand()?;
        Some(self.out.position(column))
    }

    /// How many of `args`, from the first, lie in order in one group. At least that one.
    fn run_length(&mut self, args: &[Arg]) -> usize {
        let Some((group, start)) = self.position(args[0]) else { return 1 };
        args.iter()
            .zip(start..)
            .take_while(|&(&arg, offset)| self.position(arg) == Some((group, offset)))
            .count()
    }

    /// The first column of `read`, if its values already lie in order.
    fn find_in_place(&mut self, read: &TupleRead) -> Option<Column> {
        let args = read.dwords.of(self.func);
        let first = self.out.column_of[self.own(args[0])?.index()].expand()?;
        let (group, start) = self.out.position(first);
        if self.run_length(args) < args.len() {
            return None;
        }
        let needed = self.alignment(read.dwords.len).shifted(-start);
        let data = &mut self.out.groups[group];
        data.alignment = data.alignment.and(needed)?;
        Some(first)
    }

    fn merge_ties(&mut self) {
        let ties = || self.liveness.tuple_reads.iter().enumerate().filter(|(_, read)| read.tied.len > 0);
        let (starts, fills) = (ties(), ties());
        // All temporaries claim their room before any merge can take it.
        for (index, read) in starts {
            self.out.read_columns[index] = self.add_read(read);
        }
        for (index, read) in fills {
            self.fill_read(read, self.out.read_columns[index]);
        }
    }

    fn merge_values(&mut self, a: Value, b: Value) {
        let has_column = |value: Value| self.out.column_of[value.index()].is_some();
        let (host, guest) = if has_column(b) && !has_column(a) { (b, a) } else { (a, b) };
        let column = self.column(host);
        self.join(guest, column);
    }

    /// Gives `value` a group of its own if it has none.
    fn column(&mut self, value: Value) -> Column {
        self.out.column_of[value.index()].expand().unwrap_or_else(|| {
            let column = self.out.new_group(1, Alignment::ANY, self.takes_all);
            self.insert(value, column);
            column
        })
    }

    /// Indices into a list with these loop depths, deepest first.
    fn by_depth(&mut self, depths: impl Iterator<Item = u32>) -> Vec<(Reverse<u32>, u32)> {
        let mut order = std::mem::take(&mut self.out.order);
        order.clear();
        order.extend(depths.map(Reverse).zip(0..));
        order.sort_unstable();
        order
    }

    fn merge_phis(&mut self, graph: &Graph) {
        let (func, phis) = (self.func, &self.liveness.phis);
        let order = self.by_depth(phis.iter().map(|phi| func[graph.block(phi.from)].loop_depth));
        for phi in order.iter().map(|&(_, index)| phis[index as usize]) {
            if let Some(arg) = phi.arg {
                self.merge_values(phi.param, arg);
            }
        }
        self.out.order = order;
    }

    fn merge_reads(&mut self) {
        let reads = &self.liveness.tuple_reads;
        let order = self.by_depth(reads.iter().map(|read| read.loop_depth));
        for index in order
            .iter()
            .map(|&(_, index)| index as usize)
            .filter(|&index| reads[index].tied.len == 0 && reads[index].fixed.is_none())
        {
            let read = &reads[index];
            self.out.read_columns[index] = self.find_in_place(read).unwrap_or_else(|| {
                let first = self.add_read(read);
                self.fill_read(read, first);
                first
            });
        }
        self.out.order = order;
    }

    fn merge_outputs(&mut self, graph: &Graph, pinned: Column) {
        let func = self.func;
        let links = graph.nodes().map(|node| &func[graph.block(node)].lane);
        for exit in links.filter(|it| it.successors.is_empty()) {
            for (&arg, &reg) in exit.args.iter().zip(&func.outputs) {
                if let Some((value, number)) = self.own(arg).zip(number_in(self.bank, reg)) {
                    self.join(value, Column(pinned.0 + number));
                }
            }
        }
    }
}

/// The number of `reg`, if it is one that inputs and outputs of `bank` can have.
fn number_in(bank: Bank, reg: Reg) -> Option<u32> {
    match bank {
        Bank::Scalar => reg.as_sgpr().map(u32::from),
        Bank::Vector => reg.as_vgpr().map(u32::from),
        _ => None,
    }
}
