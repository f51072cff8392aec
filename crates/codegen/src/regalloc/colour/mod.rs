//! Gives each value of a bank its register.
//!
//! Needs a pressure within the bank's limit. The result may still exceed that limit, through gaps between tuples.
//!
//! `group` ties the values of tuples together. `adapter` has regalloc2 allocate the wide tuples of SGPRs and all single
//! values, and `first_fit` places what regalloc2 cannot express or finds no room for. If gaps then cost a wave or
//! break the limit, `first_fit` tries to do better with all values. Last, `pairs` mends the banks for dual issue.

mod adapter;
mod context;
mod first_fit;
mod group;
mod pairs;
mod vacancies;

use wavesmith_isa::Target;

use super::Usage;
use super::bank::{Assignment, Bank};
use crate::Result;
use adapter::{Ion, Singles, Tuples};
pub(super) use context::Context;
use first_fit::FirstFit;
use group::{Group, Groups, Scope};
use pairs::Pairs;
pub(super) use vacancies::Vacancies;

/// regalloc2's time grows with the product of a bank's points and its pressure. Above this, first fit is used.
const MOST_REGALLOC2_AREA: u64 = 1 << 18;

/// Who chooses the registers that regalloc2 could choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Regalloc2,
    FirstFit,
}

#[derive(Default)]
pub(super) struct Colourer {
    /// For tests: the method for every bank that it can colour, whatever that costs in time or waves.
    pub forced: Option<Method>,
    groups: Groups,
    first_fit: FirstFit,
    ion: Ion,
    tuples: Tuples,
    singles: Singles,
    pairs: Pairs,
}

impl Colourer {
    pub fn run(&mut self, cx: &Context, assignment: &mut Assignment) -> Result<Usage> {
        let mut usage = self.colour(cx, assignment)?;
        // Around calls, and beside inline assembly's own, one register is not as good as another.
        let is_plain = cx.liveness.clobbers.is_empty() && !cx.func.frame.callable && cx.reserved.is_empty();
        if cx.bank == Bank::Vector
            && cx.func.target.has_dual_issue()
            && is_plain
            && usage.registers <= cx.limit()
        {
            let Colourer { groups, singles, pairs, .. } = self;
            let is_by_regalloc2 = |value| groups.is_single(value) && !singles.is_leftover(value);
            pairs.run(cx, groups, is_by_regalloc2, assignment, &mut usage);
        }
        Ok(usage)
    }

    /// What the last bank leaves free of its first `limit` registers.
    pub fn vacancies(&self, cx: &Context, assignment: &Assignment, limit: u32) -> Vacancies {
        Vacancies::new(cx, &self.groups.temporaries, assignment, limit)
    }

    fn colour(&mut self, cx: &Context, assignment: &mut Assignment) -> Result<Usage> {
        let is_large = u64::from(cx.graph.points()) * u64::from(cx.liveness.pressure) > MOST_REGALLOC2_AREA;
        let method = match self.forced {
            // A whole-wave value's definition need not dominate its uses along the wave graph, as regalloc2 demands.
            _ if cx.bank == Bank::WholeWave => Method::FirstFit,
            // Nearly all its values are in tuples.
            _ if cx.bank == Bank::Accumulator => Method::FirstFit,
            // regalloc2 would have to be shown some 150 clobbers at each call, and is blind to the cost of saves.
            _ if !cx.liveness.clobbers.is_empty() || (cx.func.frame.callable && cx.bank == Bank::Scalar) => {
                Method::FirstFit
            }
            Some(method) => method,
            None if is_large => Method::FirstFit,
            None => Method::Regalloc2,
        };
        self.first_fit.start(cx);
        let mut best = match method {
            Method::Regalloc2 => self.by_regalloc2(cx, assignment)?,
            Method::FirstFit => {
                self.place_all(cx, assignment);
                self.groups.assign(cx, self.first_fit.registers, assignment)
            }
        };
        if self.forced == Some(Method::Regalloc2) || next_goal(cx, best.registers).is_none() {
            return Ok(best);
        }
        if method == Method::Regalloc2 {
            self.place_all(cx, assignment);
        }
        while next_goal(cx, best.registers)
            .is_some_and(|goal| self.first_fit.retry(&mut self.groups, cx.graph.points(), goal))
        {
            best = self.groups.assign(cx, self.first_fit.registers, assignment);
        }
        Ok(best)
    }

    fn by_regalloc2(&mut self, cx: &Context, assignment: &mut Assignment) -> Result<Usage> {
        let Colourer { groups, first_fit, ion, tuples, singles, .. } = self;
        let mut place_tuples = |by_regalloc2| -> Result<u32> {
            groups.build(cx, assignment, Scope::Tuples);
            first_fit.clear(cx.graph.points());
            if by_regalloc2 {
                first_fit.put(groups, Group::PINNED, 0);
                tuples.run(cx, ion, groups, first_fit)?;
            }
            first_fit.place_by_size(groups);
            Ok(first_fit.registers)
        };
        // Blocks leave wider gaps than first fit does, so they are given up where SGPRs are scarce.
        if cx.bank != Bank::Scalar || place_tuples(true)? > cx.free_sgprs() {
            place_tuples(false)?;
        }
        let mut colouring = groups.assign(cx, first_fit.registers, assignment);
        // Tuples that break the limit by themselves are placed again or spilled.
        if first_fit.registers <= cx.limit() {
            let liveness = cx.liveness;
            let leftovers = singles.run(cx, ion, groups, colouring.registers, assignment)?;
            first_fit.place_leftovers(cx, leftovers, groups, assignment);
            for &value in liveness.values.iter().filter(|&&value| groups.is_single(value)) {
                colouring.registers = colouring.registers.max(u32::from(assignment[value].number) + 1);
                colouring.regalloc2_values += 1;
            }
            colouring.regalloc2_values -= leftovers.len() as u32;
        }
        Ok(colouring)
    }

    fn place_all(&mut self, cx: &Context, assignment: &Assignment) {
        self.groups.build(cx, assignment, Scope::All);
        self.first_fit.clear(cx.graph.points());
        match cx.bank {
            Bank::Accumulator => self.first_fit.place_by_size(&mut self.groups),
            _ => self.first_fit.place_by_start(&mut self.groups),
        }
    }
}

/// The most registers with which `bank` would be better off than with `registers`: within its limit, or with one
/// more wave.
fn next_goal(cx: &Context, registers: u32) -> Option<u32> {
    let (func, target, limit) = (cx.func, cx.func.target, cx.limit());
    let (waves, for_waves): (_, fn(_, _) -> _) = match cx.bank {
        Bank::Vector => (target.waves_for_vgprs(registers), Target::max_vgprs_for_waves),
        Bank::Scalar => {
            let all = registers + target.extra_sgprs(true, false);
            (target.waves_for_sgprs(all), Target::max_sgprs_for_waves)
        }
        Bank::Accumulator => (func.max_waves, Target::max_vgprs_for_waves),
        _ => return None,
    };
    let goal =
        if waves < func.max_waves && registers <= limit { for_waves(target, waves + 1) } else { limit };
    (cx.fewest_registers()..registers).contains(&goal).then_some(goal)
}
