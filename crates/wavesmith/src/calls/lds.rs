//! Gives addresses to the LDS variables of entry points whose callees use some.
//!
//! A variable that a function names has one address in all entry points, so that the function needs no table. It
//! may overlap those that no entry point reaches together with it. An entry point's other variables fill its gaps.
//! Dynamic LDS that a function names starts after the variables of all the entry points that reach it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use cranelift_entity::EntitySet;
use wavesmith_codegen::Limit;
use wavesmith_ir::op::{Space, SystemValue};
use wavesmith_ir::{FuncId, GlobalId, Module, Op, Type};
use wavesmith_isa::Target;

use super::graph::Graph;
use crate::compiler::limit_error;
use crate::source::Source;
use crate::{Diagnostic, Error};

/// What some code names in LDS.
#[derive(Default)]
struct Uses {
    fixed: BTreeSet<GlobalId>,
    /// If it needs the end of the fixed variables: the alignment of that.
    end_align: Option<u32>,
}

/// The LDS of an entry point, or of the unknown callers of an object's functions.
struct Layout {
    /// The entry point, or else the first of those functions that uses LDS.
    owner: FuncId,
    is_entry: bool,
    /// What its callees use.
    shared: Uses,
    /// Sorted and apart.
    taken: Vec<Range<u64>>,
    own: BTreeMap<GlobalId, u64>,
    end: u64,
}

impl Uses {
    fn of(module: &Module, graph: &Graph, id: FuncId) -> Uses {
        let mut uses = Uses::default();
        for op in graph.calls[id].operations(&module.functions[id]) {
            match op {
                Op::GlobalAddr(global) if module.globals[global].space == Space::Lds => {
                    if module.globals[global].size == 0 {
                        uses.end_align = uses.end_align.max(Some(module.globals[global].align));
                    } else {
                        uses.fixed.insert(global);
                    }
                }
                Op::System(SystemValue::FixedLdsSize) => uses.end_align = uses.end_align.max(Some(1)),
                _ => {}
            }
        }
        uses
    }

    fn is_empty(&self) -> bool {
        self.fixed.is_empty() && self.end_align.is_none()
    }
}

/// What the functions that `start` reaches use, with the first that uses anything.
fn reached(graph: &Graph, uses: &BTreeMap<FuncId, Uses>, start: &[FuncId]) -> Option<(FuncId, Uses)> {
    let (mut work, mut seen, mut found) = (start.to_vec(), EntitySet::new(), None);
    while let Some(id) = work.pop() {
        if !seen.insert(id) {
            continue;
        }
        work.extend(graph.callees(id));
        if let Some(used) = uses.get(&id) {
            let (_, all): &mut (_, Uses) = found.get_or_insert_with(|| (id, Uses::default()));
            all.fixed.extend(&used.fixed);
            all.end_align = all.end_align.max(used.end_align);
        }
    }
    found
}

/// Takes the lowest place that is free in all of `layouts`.
fn allocate(layouts: &mut [&mut Layout], size: u64, align: u32) -> u64 {
    let mut taken: Vec<_> = layouts.iter().flat_map(|layout| layout.taken.iter().cloned()).collect();
    taken.sort_unstable_by_key(|range| range.start);
    let mut start = 0;
    for range in taken {
        if range.start < start + size {
            start = start.max(range.end.next_multiple_of(align.into()));
        }
    }
    for layout in layouts {
        let index = layout.taken.partition_point(|range| range.start < start);
        match index.checked_sub(1).map(|before| &mut layout.taken[before]) {
            Some(before) if before.end == start => before.end += size,
            _ => layout.taken.insert(index, start..start + size),
        }
        layout.end = layout.end.max(start + size);
    }
    start
}

/// Leaves no LDS variable in any function, nor in the entry points that reach one which had some.
pub(super) fn place(source: &mut Source<'_>, graph: &Graph, machine: Target) -> Result<(), Error> {
    let module = &source.module;
    let (entries, functions): (Vec<FuncId>, Vec<FuncId>) =
        graph.members.iter().partition(|&&id| module.functions[id].signature.convention.is_entry());
    let mut uses: BTreeMap<_, _> = functions.iter().map(|&id| (id, Uses::of(module, graph, id))).collect();
    uses.retain(|_, used| !used.is_empty());
    if uses.is_empty() {
        return Ok(());
    }
    let layout = |owner: FuncId, shared, is_entry| {
        let end = u64::from(module.functions[owner].attributes.reserved_lds);
        Layout {
            owner,
            is_entry,
            shared,
            taken: Vec::from_iter((end > 0).then_some(0..end)),
            own: BTreeMap::new(),
            end,
        }
    };
    let launched = entries.iter().filter_map(|&id| Some(layout(id, reached(graph, &uses, &[id])?.1, true)));
    let mut layouts: Vec<Layout> = launched.collect();
    let exposed =
        Vec::from_iter(functions.iter().copied().filter(|&id| graph.has_foreign_callers(module, id)));
    layouts.extend(reached(graph, &uses, &exposed).map(|(user, shared)| layout(user, shared, false)));

    let (shared, shared_end) = lay_out(module, graph, &uses, &mut layouts);
    for layout in &layouts {
        let (owner, limit) = (&source.module.functions[layout.owner], machine.lds_size());
        if layout.end > limit.into() {
            return Err(limit_error(
                &owner.name,
                Limit::Lds { bytes: layout.end, limit, processor: machine.name() },
            ));
        }
        if !layout.is_entry {
            let message = format!("`{}` uses LDS, which only the kernels of this object reserve", owner.name);
            source.warnings.push(Diagnostic::new(message).at_source(source.input, owner.loc));
        }
    }
    for &id in uses.keys() {
        rewrite(&mut source.module, graph, id, shared_end, |global| shared.get(&global).copied());
    }
    for Layout { owner, own, end, .. } in layouts.into_iter().filter(|layout| layout.is_entry) {
        rewrite(&mut source.module, graph, owner, end, |global| {
            own.get(&global).or(shared.get(&global)).copied()
        });
        source.module.functions[owner].attributes.reserved_lds = end as u32;
    }
    Ok(())
}

/// Gives the addresses of the variables that functions name, and of their dynamic LDS.
fn lay_out(
    module: &Module,
    graph: &Graph,
    uses: &BTreeMap<FuncId, Uses>,
    layouts: &mut [Layout],
) -> (BTreeMap<GlobalId, u64>, u64) {
    let extent = |id: GlobalId| (module.globals[id].size, module.globals[id].align);
    let mut users: BTreeMap<GlobalId, usize> =
        uses.values().flat_map(|it| &it.fixed).map(|&id| (id, 0)).collect();
    layouts.iter().flat_map(|layout| &layout.shared.fixed).for_each(|id| *users.entry(*id).or_default() += 1);
    // What most share goes lowest, where it leaves no gap in the others.
    let mut order: Vec<GlobalId> = users.keys().copied().collect();
    order.sort_by_key(|id| (Reverse(users[id]), Reverse(extent(*id).1), extent(*id).0));
    let mut shared = BTreeMap::new();
    for id in order {
        let mut sharing: Vec<_> =
            layouts.iter_mut().filter(|layout| layout.shared.fixed.contains(&id)).collect();
        shared.insert(id, allocate(&mut sharing, extent(id).0, extent(id).1));
    }

    let (mut shared_end, mut shared_align) = (0, 1);
    for layout in layouts.iter_mut() {
        let own = if layout.is_entry { Uses::of(module, graph, layout.owner) } else { Uses::default() };
        let mut order: Vec<GlobalId> = own.fixed.difference(&layout.shared.fixed).copied().collect();
        order.sort_by_key(|&id| (Reverse(extent(id).1), extent(id).0));
        for id in order {
            let address = allocate(&mut [&mut *layout], extent(id).0, extent(id).1);
            layout.own.insert(id, address);
        }
        let align = own.end_align.max(layout.shared.end_align).unwrap_or(1);
        layout.end = layout.end.next_multiple_of(align.into());
        if layout.shared.end_align.is_some() {
            (shared_end, shared_align) = (layout.end.max(shared_end), align.max(shared_align));
        }
    }
    shared_end = shared_end.next_multiple_of(shared_align.into());
    layouts.iter_mut().filter(|layout| layout.shared.end_align.is_some()).for_each(|it| it.end = shared_end);
    (shared, shared_end)
}

/// Replaces the variables of a function by numbers. One that has no `address` is dynamic, and lies at `end`.
fn rewrite(
    module: &mut Module,
    graph: &Graph,
    id: FuncId,
    end: u64,
    address: impl Fn(GlobalId) -> Option<u64>,
) {
    let func = &mut module.functions[id];
    for &block in &graph.calls[id].blocks {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            let number = match func[inst].op {
                Op::GlobalAddr(global) if module.globals[global].space == Space::Lds => address(global),
                Op::System(SystemValue::FixedLdsSize) => None,
                _ => return true,
            };
            let number = func.constant(Type::B32, number.unwrap_or(end));
            func.replace(func.result(inst), number);
            false
        });
        func[block].insts = insts;
    }
    func.resolve_aliases();
}
