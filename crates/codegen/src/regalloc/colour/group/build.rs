//! Makes the groups of a function, and merges them: ties first, then phis, reads and outputs.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavesmith_ir::reset;
use wavesmith_isa::Reg;

use super::{Alignment, Column, Group, Groups, MAX_MERGED_WIDTH, Scope};
use crate::analysis::graph::Graph;
use crate::analysis::ranges::Range;
use crate::mir::{Arg, Function, Value};
use crate::regalloc::bank::{Assignment, Bank};
use crate::regalloc::colour::context::Context;
use crate::regalloc::liveness::{Dwords, Liveness, TupleRead};

impl Groups {
    pub fn build(&mut self, cx: &Context, assignment: &Assignment, scope: Scope) {
        let Context { func, bank, graph, liveness, reserved, .. } = *cx;
        self.groups.clear();
        self.columns.clear();
        reset(&mut self.column_of, func.classes.len(), None.into());
        reset(&mut self.read_columns, liveness.tuple_reads.len(), Column(0));
        self.has_calls = !liveness.clobbers.is_empty();
        let takes_all = scope == Scope::All;
        let mut builder = Builder { out: self, func, bank, liveness, assignment, takes_all };
        let pinned = builder.pin_inputs(graph, reserved);
        builder.pin_pieces(pinned);
        builder.pin_clobbers(pinned, reserved);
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
}

pub(super) struct Builder<'a> {
    pub out: &'a mut Groups,
    func: &'a Function,
    pub bank: Bank,
    pub liveness: &'a Liveness,
    assignment: &'a Assignment,
    takes_all: bool,
}

impl<'a> Builder<'a> {
    fn own(&self, arg: Arg) -> Option<Value> {
        arg.value().filter(|&value| self.assignment[value].bank == self.bank)
    }

    fn alignment(&self, width: u32) -> Alignment {
        let period = match self.bank {
            Bank::Scalar => self.func.target.sgpr_alignment(width as u8),
            _ => self.func.target.vgpr_alignment(width as u8),
        };
        Alignment { period: period.into(), phase: 0 }
    }

    /// Puts `value`, which has no column yet, in one that is free where it is live.
    pub(super) fn insert(&mut self, value: Value, column: Column) {
        self.out.column_of[value.index()] = column.into();
        self.out.columns[column].ranges.add(self.liveness.ranges(value));
    }

    /// Tries to give `value` the register of `column`.
    fn join(&mut self, value: Value, column: Column) -> bool {
        if let Some(own) = self.out.column_of[value.index()].expand() {
            return self.out.merge(own, column);
        }
        let root = self.out.root(column);
        let fits = !self.out.columns[root].ranges.overlaps(self.liveness.ranges(value));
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
    pub(super) fn fill_read(&mut self, read: &TupleRead, first: Column) {
        let args = read.dwords.of(self.func);
        let mut is_tried: SmallVec<[bool; 16]> = SmallVec::from_elem(false, args.len());
        for start in 0..args.len() {
            let Some(value) = self.own(args[start]).filter(|_| !is_tried[start]) else { continue };
            // Values that lie at the right distances move together, so all their temporaries must make way.
            let mut roots: SmallVec<[Column; MAX_MERGED_WIDTH]> = SmallVec::new();
            let place = self.position(args[start]);
            for index in start..if place.is_some() { args.len() } else { start + 1 } {
                let beside = place.map(|(group, offset)| (group, offset + (index - start) as i32));
                if !is_tried[index] && self.position(args[index]) == beside {
                    is_tried[index] = true;
                    roots.push(self.out.root(Column(first.0 + index as u32)));
                }
            }
            roots.iter().for_each(|&root| self.out.columns[root].ranges.remove(read.range));
            if !self.join(value, roots[0]) {
                roots.iter().for_each(|&root| self.out.columns[root].ranges.insert(read.range));
            }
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
pub(super) fn number_in(bank: Bank, reg: Reg) -> Option<u32> {
    match bank {
        Bank::Scalar => reg.as_sgpr().map(u32::from),
        Bank::Vector => reg.as_vgpr().map(u32::from),
        Bank::Accumulator => reg.as_agpr().map(u32::from),
        _ => None,
    }
}
