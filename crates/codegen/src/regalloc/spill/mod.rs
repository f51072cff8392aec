//! Lowers the pressure of a bank by keeping values in slots.
//!
//! `choose` sweeps the code in layout order and *cuts* a value wherever too many are live: from there to its next
//! use it has no register. `slots` finds room for the values that were cut. `rewrite` stores each one right after
//! its definition, and reloads it before each use that no earlier copy reaches. A copy reaches only what it
//! dominates, so the result is SSA without new parameters. Constants are made again instead, and a parameter that
//! is cut before its first use is passed in its slot.
//!
//! A store runs with the lanes of the definition and a reload with those of the use, so helper lanes need no more
//! care than this: no reload of a VGPR is used past a write of EXEC inside a block.

mod choose;
mod context;
mod loops;
mod rewrite;
mod slots;

use super::bank::{Assignment, Bank};
use super::colour::Vacancies;
use super::liveness::Liveness;
use super::operands;
use crate::analysis::graph::Graph;
use crate::mir::{Arg, Function};
use context::{Context, Decisions};
use loops::Loops;
pub(super) use slots::Spills;

pub(super) fn run(
    func: &mut Function,
    bank: Bank,
    graph: &Graph,
    liveness: &Liveness,
    assignment: &mut Assignment,
    room: u32,
    agprs: Option<Vacancies>,
) -> Spills {
    let cx = Context { bank, graph, liveness, loops: Loops::new(graph), room };
    let mut decisions = Decisions::with_capacity(func.classes.len());
    // A whole-wave constant has the value only in the lanes that its definition ran.
    if bank != Bank::WholeWave {
        for inst in func.insts().filter(|inst| operands::is_move(inst)) {
            let (defs, sources) = (func.defs(inst), func.sources(inst));
            for pair in defs.iter().zip(sources).filter(|_| defs.len() == sources.len()) {
                if let (&Arg::Value(value), &Arg::Const(bits)) = pair {
                    decisions[value].constant = Some(bits);
                }
            }
        }
    }
    let choice = choose::run(func, &cx, assignment, &mut decisions);
    let spills = slots::assign(&cx, &mut decisions, agprs);
    rewrite::run(func, &cx, &decisions, &choice, assignment);
    spills
}
