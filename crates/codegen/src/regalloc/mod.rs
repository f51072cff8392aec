//! Register allocation, from machine IR to a `Program`.
//!
//! Needs both graphs and no dead code. The function is used up. Spills stay pseudo-instructions, for `frame`.
//! Each `Bank` of registers goes through the same steps:
//!
//! 1. `liveness`, along the bank's graph;
//! 2. `spill`, if more values are live at once than the bank may hold;
//! 3. `colour`, which gives each value its register.
//!
//! Before that, `agprs` moves values to the accumulation registers, if an instruction or the pressure calls for it.
//!
//! A value keeps one register for its whole life, so `lower` has copies to write only before an instruction that
//! reads a tuple, and on edges. Tuples can leave gaps that make a bank larger than its pressure. If a limit is then
//! exceeded, everything starts again with a lower bound on pressure.

mod agprs;
mod bank;
mod check;
mod colour;
mod copies;
mod fixed;
mod frame;
mod liveness;
mod lower;
mod operands;
mod prepare;
mod saves;
mod spill;
#[cfg(test)]
mod tests;
mod vcc;

use wavesmith_elf::Resources;
use wavesmith_isa::Feature;

use crate::analysis::graph::Graph;
use crate::mir::program::{Instruction, Program};
use crate::mir::registers::Registers;
use crate::mir::{Function, Lists, convention};
use crate::{Limit, Result};
use bank::{Assignment, Bank, PerBank};
use colour::{Colourer, Context, Vacancies};
use frame::RegisterLayout;
use liveness::{Liveness, Phi};
use prepare::Preparer;
use spill::Spills;

/// With fewer blocks, a second attempt is too rare and too cheap to be worth avoiding.
const MANY_BLOCKS: usize = 1000;

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub(crate) struct Allocator {
    preparer: Preparer,
    graph: Graph,
    liveness: Liveness,
    colourer: Colourer,
    assignment: Assignment,
    /// The function as it was before anything was spilled.
    unspilled: Option<Function>,
    requires_agprs: bool,
    /// For the spills of the vector bank.
    vacancies: Option<Vacancies>,
    lists: Lists<Instruction>,
}

pub(crate) struct Allocated {
    pub program: Program,
    pub resources: Resources,
    /// Of a function that is called: the registers that may differ when it returns.
    pub clobbers: Registers,
    pub clobbered_agprs: u32,
}

/// What one attempt may use.
struct Bounds {
    pressure: PerBank<u32>,
    /// Whether SGPRs may be spilled beyond the lanes that are set aside for them, to memory.
    scalars_in_memory: bool,
    /// The VGPRs of those lanes. They give way last, when no value can.
    lane_vgprs: u32,
    attempt: u32,
}

/// What a bank came to.
#[derive(Clone, Copy, Default)]
struct Usage {
    registers: u32,
    /// The lowest bound on pressure that gives this result.
    pressure: u32,
    spills: Spills,
    /// Whether a tuple is put together by copies from the same bank.
    has_copies: bool,
    values: u32,
    /// Those of `values` whose register regalloc2 chose.
    regalloc2_values: u32,
    /// In a function that is called: the registers that it changes.
    written: Registers,
}

impl Bounds {
    /// Makes the next attempt spill more of `bank`, unless it is all spilled already.
    fn tighten(&mut self, bank: Bank, usage: &Usage, excess: u32) -> bool {
        // Spilling stays a little short of the bound, so the room falls by less than that does. The step also
        // grows, so that even a hopeless case takes few attempts.
        let step = (excess + excess / 4).min(usage.pressure.div_ceil(4)).max(1 << (self.attempt / 2).min(8));
        let before = std::mem::replace(&mut self.pressure[bank], usage.pressure.saturating_sub(step));
        before > 0
    }
}

impl Allocator {
    /// With `verify`, regalloc2's checker runs, and so does a replay of the final code.
    pub(crate) fn run(&mut self, func: &mut Function, verify: bool) -> Result<Allocated> {
        self.unspilled = None;
        self.preparer.run(func, &mut self.assignment);
        fixed::split(func, &mut self.assignment)?;
        self.requires_agprs = func.target.addressable_agprs() > 0 && agprs::are_required(func)?;
        let mut bounds = Bounds {
            pressure: PerBank::new(func.max_sgprs, func.max_vgprs, func.max_vgprs, func.max_agprs),
            scalars_in_memory: false,
            lane_vgprs: func.max_vgprs,
            attempt: 0,
        };
        let layout = loop {
            if let Some(layout) = self.attempt(func, &mut bounds, verify)? {
                break layout;
            }
            if let Some(unspilled) = &self.unspilled {
                func.clone_from(unspilled);
                self.assignment.forget_spills(func);
            }
            bounds.attempt += 1;
        };
        let unspilled = self.unspilled.take();
        let mut trace = verify.then(check::Trace::default);
        let mut lowered = lower::run(func, &self.assignment, layout, &mut self.lists, trace.as_mut())?;
        let in_vcc = func.classes.keys().filter(|&value| self.assignment[value].bank == Bank::Vcc).count();
        lowered.resources.values += in_vcc as u32;
        if let Some(trace) = trace {
            trace.check(unspilled.as_ref().unwrap_or(func), &self.assignment)?;
        }
        Ok(lowered)
    }

    /// Keeps the memory of a program that is done with.
    pub(crate) fn recycle(&mut self, program: Program) {
        program.blocks.into_iter().for_each(|(_, data)| self.lists.keep(data.insts));
    }

    /// Allocates all banks. If they do not fit, tightens `bounds` instead.
    fn attempt(
        &mut self,
        func: &mut Function,
        bounds: &mut Bounds,
        verify: bool,
    ) -> Result<Option<RegisterLayout>> {
        let mut layout = RegisterLayout::new(func, bounds.lane_vgprs);
        // VGPRs come first, since spilling them takes SGPRs.
        let mut pressure = self.measure(func, Bank::Vector, &layout);
        if self.requires_agprs || (func.max_agprs > 0 && pressure > bounds.pressure[Bank::Vector]) {
            if !self.allocate_agprs(func, bounds, &mut layout, verify)? {
                return Ok(None);
            }
            pressure = self.measure(func, Bank::Vector, &layout);
        }
        layout.usage[Bank::Vector] = self.fill(func, Bank::Vector, pressure, bounds, &layout, verify)?;
        if self.preparer.has_whole_wave || !func.whole_wave.is_empty() {
            layout.usage[Bank::WholeWave] = self.allocate(func, Bank::WholeWave, bounds, &layout, verify)?;
            layout.align_whole_wave();
        }
        if !vgprs_fit(func, &layout, bounds)? {
            return Ok(None);
        }

        layout.plan_saves(func);
        layout.reserve_sgprs(func, bounds.scalars_in_memory);
        let scalar = self.allocate(func, Bank::Scalar, bounds, &layout, verify)?;
        layout.usage[Bank::Scalar] = scalar;
        layout.plan_saves(func);
        // Saves can be the first use of scratch, or move slots out of reach.
        if !bounds.scalars_in_memory && layout.lacks_sgprs() {
            bounds.scalars_in_memory = true;
            return Ok(None);
        }
        if layout.scalar_slots_in_memory() > 0 && !bounds.scalars_in_memory {
            bounds.scalars_in_memory = true;
            return Ok(None);
        }
        let excess = scalar.registers.saturating_sub(func.max_sgprs);
        if excess > 0 && !bounds.tighten(Bank::Scalar, &scalar, excess) {
            let special = func.special_sgprs();
            return Err(
                Limit::Sgprs { needed: scalar.registers + special, limit: func.max_sgprs + special }.into()
            );
        }
        Ok((vgprs_fit(func, &layout, bounds)? && excess == 0).then_some(layout))
    }

    /// Needs the vector bank measured. If the AGPRs do not fit, tightens `bounds` instead.
    fn allocate_agprs(
        &mut self,
        func: &mut Function,
        bounds: &mut Bounds,
        layout: &mut RegisterLayout,
        verify: bool,
    ) -> Result<bool> {
        let bank = Bank::Accumulator;
        self.unspilled.get_or_insert_with(|| func.clone());
        let free = |bank, bound: u32| bound.saturating_sub(layout.reserved(bank).len() as u32);
        let room = agprs::Room {
            vgprs: free(Bank::Vector, bounds.pressure[Bank::Vector]),
            agprs: free(bank, bounds.pressure[bank]),
            spare_agprs: free(bank, bounds.pressure[bank].min(func.spare_agprs())),
        };
        agprs::run(func, &self.graph, &self.liveness, &mut self.assignment, room);
        let pressure = self.measure(func, bank, layout).min(bounds.pressure[bank]);

        let Allocator { graph, liveness, colourer, assignment, .. } = self;
        let reserved = layout.reserved(bank);
        let cx = Context { func, bank, graph, liveness, reserved, launched: 0, is_topmost: true, verify };
        let usage = Usage { pressure, ..colourer.run(&cx, assignment)? };
        if usage.registers > func.max_agprs {
            return match bounds.tighten(bank, &usage, usage.registers - func.max_agprs) {
                true => Ok(false),
                false => Err(Limit::Agprs { needed: usage.registers, limit: func.max_agprs }.into()),
            };
        }
        // A register that would have to be saved for the caller is no better than scratch.
        let unsaved = if func.frame.callable { convention::clobbered_agprs(func.target) } else { u32::MAX };
        let for_spills = func.spare_agprs().min(unsaved).max(usage.registers);
        self.vacancies = Some(colourer.vacancies(&cx, assignment, for_spills));
        let moves = |phi: &Phi| phi.arg.is_some_and(|arg| assignment[arg] != assignment[phi.param]);
        layout.usage[bank] = usage;
        layout.follow_agprs(func, liveness.phis.iter().any(moves));
        Ok(true)
    }

    /// Finds the liveness of `bank`, and gives its pressure.
    fn measure(&mut self, func: &Function, bank: Bank, layout: &RegisterLayout) -> u32 {
        let (Allocator { graph, liveness, assignment, .. }, reserved) = (self, layout.reserved(bank));
        graph.build(func, |data| bank.links(data));
        liveness.compute(func, bank, graph, assignment);
        liveness.measure_calls(func, bank, reserved);
        liveness.pressure.max(liveness.pressure_at_calls) + reserved.len() as u32
    }

    fn allocate(
        &mut self,
        func: &mut Function,
        bank: Bank,
        bounds: &Bounds,
        layout: &RegisterLayout,
        verify: bool,
    ) -> Result<Usage> {
        let pressure = self.measure(func, bank, layout);
        self.fill(func, bank, pressure, bounds, layout, verify)
    }

    /// Spills and colours the bank that was last measured.
    fn fill(
        &mut self,
        func: &mut Function,
        bank: Bank,
        pressure: u32,
        bounds: &Bounds,
        layout: &RegisterLayout,
        verify: bool,
    ) -> Result<Usage> {
        let Allocator { graph, liveness, colourer, assignment, vacancies, .. } = self;
        let (reserved, vacancies) = (layout.reserved(bank), vacancies.take());
        let bound = bounds.pressure[bank].min(bank.limit(func));
        let mut spills = Spills::default();
        if pressure > bound {
            self.unspilled.get_or_insert_with(|| func.clone());
            // Spilling right up to the bound would leave no room for the gaps between tuples.
            let mut margin = bound / 16;
            if bank == Bank::Vector && bounds.attempt == 0 && func.blocks.len() > MANY_BLOCKS {
                margin = margin.max(spill_vgprs(func, assignment));
            }
            let room = bound.saturating_sub(reserved.len() as u32 + 1 + margin);
            spills = spill::run(func, bank, graph, liveness, assignment, room, vacancies);
            graph.number_points(func);
            liveness.compute(func, bank, graph, assignment);
        } else if 2 * pressure < bound && liveness.hold_unread_results(func, graph) && bank != Bank::Scalar {
            // The waits that this saves are not worth a wave.
            let waves = |vgprs| func.target.waves_for_vgprs(vgprs).min(func.max_waves);
            liveness.measure_pressure(graph);
            if waves(liveness.pressure + 2) < waves(pressure) {
                liveness.compute(func, bank, graph, assignment);
            }
        }

        let is_topmost = !self.preparer.has_whole_wave && func.whole_wave.is_empty();
        let cx = Context {
            func,
            bank,
            graph,
            liveness,
            reserved,
            launched: layout.launched[bank],
            is_topmost,
            verify,
        };
        let mut usage = Usage { pressure: pressure.min(bound), spills, ..colourer.run(&cx, assignment)? };
        if func.frame.callable && bank != Bank::WholeWave && usage.registers <= cx.limit() {
            usage.written = saves::written(func, bank, liveness, assignment);
        }
        Ok(usage)
    }
}

/// About how many VGPRs the SGPRs will be spilled to, in a function whose values leave none free.
#[cold]
fn spill_vgprs(func: &Function, assignment: &Assignment) -> u32 {
    let (mut graph, mut liveness) = (Graph::default(), Liveness::default());
    graph.build(func, |data| Bank::Scalar.links(data));
    liveness.compute(func, Bank::Scalar, &graph, assignment);
    let slots = func.frame.mask_slots + liveness.pressure.saturating_sub(func.max_sgprs / 2);
    slots.div_ceil(func.target.wave_size().lanes()).min(frame::lane_vgprs(func.max_vgprs, func.max_vgprs)) + 1
}

/// If the VGPRs of all banks are too many, tightens `bounds`.
fn vgprs_fit(func: &Function, layout: &RegisterLayout, bounds: &mut Bounds) -> Result<bool> {
    let excess = layout.vgprs().saturating_sub(func.max_vgprs);
    if excess == 0 {
        return Ok(true);
    }
    let order = match layout.usage[Bank::WholeWave].registers > func.max_vgprs / 4 {
        true => [Bank::WholeWave, Bank::Vector],
        false => [Bank::Vector, Bank::WholeWave],
    };
    if order.into_iter().any(|bank| bounds.tighten(bank, &layout.usage[bank], excess)) {
        return Ok(false);
    }
    // The AGPRs may have taken them.
    let agprs = &layout.usage[Bank::Accumulator];
    if func.target.has_feature(Feature::UnifiedRegisters)
        && agprs.registers > 0
        && bounds.tighten(Bank::Accumulator, agprs, excess)
    {
        return Ok(false);
    }
    let for_lanes = layout.frame().scalars_in_lanes.div_ceil(func.target.wave_size().lanes());
    bounds.lane_vgprs = for_lanes.saturating_sub(excess).max(1);
    match bounds.lane_vgprs < for_lanes {
        true => Ok(false),
        false => Err(Limit::Vgprs { needed: layout.vgprs(), limit: func.max_vgprs }.into()),
    }
}
