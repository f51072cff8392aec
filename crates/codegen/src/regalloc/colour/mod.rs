//! Gives each value of a bank its register.

mod adapter;
mod context;
mod first_fit;
mod group;

use wavesmith_isa::Target;

use super::bank::{Assignment, Bank};
use crate::Result;
use crate::mir::Function;
use adapter::Adapter;
pub(super) use context::Context;
use first_fit::FirstFit;
use group::{Groups, Scope};

/// regalloc2's time grows with the product of a bank's points and its pressure. Above this, first fit does its job.
const MOST_REGALLOC2_AREA: u64 = 1 << 18;

#[derive(Default)]
pub(super) struct Colourer {
    groups: Groups,
    first_fit: FirstFit,
    adapter: Adapter,
}

impl Colourer {
    /// Returns how many registers the bank takes, and whether a tuple is put together by copies from it.
    pub fn run(&mut self, cx: &Context, launched: u32, assignment: &mut Assignment) -> Result<(u32, bool)> {
        let Colourer { groups, first_fit, adapter } = self;
        let Context { func, bank, graph, liveness, reserved, .. } = *cx;
        let mut has_copies = false;
        let fewest = (liveness.pressure + reserved.len() as u32).max(launched);
        let is_large = u64::from(graph.points()) * u64::from(liveness.pressure) > MOST_REGALLOC2_AREA;
        if is_large {
            groups.build(cx, assignment, Scope::All);
            first_fit.place_by_start(groups, graph.points());
        } else {
            groups.build(cx, assignment, Scope::Tuples);
            first_fit.place_by_size(groups, graph.points());
        }
        let mut registers = first_fit.registers.max(fewest);
        if first_fit.registers <= if bank.holds_vgprs() { func.max_vgprs } else { func.max_sgprs } {
            has_copies = groups.assign(func, bank, liveness, assignment);
            let leftovers = adapter.run(cx, groups, registers, assignment)?;
            first_fit.place_leftovers(leftovers, registers, liveness, groups, assignment);
            let numbers = liveness.values.iter().map(|&value| u32::from(assignment[value].number) + 1);
            registers = numbers.fold(first_fit.registers.max(launched), u32::max);
        }

        let goal = |registers| next_goal(func, bank, registers).filter(|&goal| goal >= fewest);
        if goal(registers).is_some() && !is_large {
            groups.build(cx, assignment, Scope::All);
            first_fit.place_by_start(groups, graph.points());
        }
        while goal(registers).is_some_and(|goal| first_fit.retry(groups, graph.points(), goal)) {
            has_copies = groups.assign(func, bank, liveness, assignment);
            registers = first_fit.registers.max(launched);
        }
        Ok((registers, has_copies))
    }
}

/// The most registers with which `bank` would be better off than with `registers`: within its limit, or with one
/// more wave.
fn next_goal(func: &Function, bank: Bank, registers: u32) -> Option<u32> {
    let target = func.target;
    let (limit, waves, for_waves): (_, _, fn(_, _) -> _) = match bank {
        Bank::Vector => (func.max_vgprs, target.waves_for_vgprs(registers), Target::max_vgprs_for_waves),
        Bank::Scalar => {
            let all = registers + target.extra_sgprs(true, false);
            (func.max_sgprs, target.waves_for_sgprs(all), Target::max_sgprs_for_waves)
        }
        _ => return None,
    };
    let goal =
        if waves < func.max_waves && registers <= limit { for_waves(target, waves + 1) } else { limit };
    (goal < registers).then_some(goal)
}
