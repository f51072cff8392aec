//! Replays the final code symbolically, sharing nothing with liveness, grouping or spilling.
//!
//! Lowering records what each instruction reads and writes, by the registers that it really names. Going backwards
//! along each graph, a read makes a demand: this location must hold that value. A copy passes a demand on, an edge
//! turns a parameter into its argument, and a write must meet it. What is left at the start must be the inputs.
//! Nothing here knows EXEC, so the rules for lanes are for executed tests to check.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use wavesmith_isa::{Operand, Reg, RegRange};

use super::bank::{Assignment, Bank};
use super::frame::RegisterLayout;
use super::operands::{self, Operands};
use crate::mir::pieces::Located;
use crate::mir::registers::Registers;
use crate::mir::{Arg, Block, Function, Inst, InstFlags, SpillArea, Value, text};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Register(Bank, Reg),
    Slot(SpillArea, u32),
}

impl Location {
    pub fn register(layout: &RegisterLayout, reg: Reg) -> Location {
        Location::Register(layout.bank_of(reg), reg)
    }

    fn slot(area: SpillArea, index: u32) -> Location {
        match area {
            SpillArea::Agprs => Location::Register(Bank::Accumulator, Reg::agpr(index as u8)),
            _ => Location::Slot(area, index),
        }
    }

    /// The bank whose graph it follows.
    fn graph(self) -> Bank {
        match self {
            Location::Register(bank, _) if bank.follows_lanes() => Bank::Vector,
            Location::Slot(SpillArea::Vector, _) => Bank::Vector,
            _ => Bank::Scalar,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Read(Location, Value),
    Write(Location, Value),
    Copy {
        to: Location,
        from: Location,
    },
    Swap(Location, Location),
    /// What a call changes beside its results, and how many AGPRs.
    Clobber(Registers, u32),
}

/// The effects of each block of the machine IR.
#[derive(Default)]
pub(super) struct Trace {
    blocks: Vec<Vec<Effect>>,
}

type Demands = FxHashMap<Location, Value>;
type Check = std::result::Result<(), String>;

impl Trace {
    pub fn start_block(&mut self) {
        self.blocks.push(Vec::new());
    }

    pub fn push(&mut self, effect: Effect) {
        if let Some(effects) = self.blocks.last_mut() {
            effects.push(effect);
        }
    }

    pub fn add_inst(
        &mut self,
        func: &Function,
        inst: &Inst,
        operands: &Operands,
        layout: &RegisterLayout,
    ) -> Result<()> {
        check_constraints(func, inst, operands, layout).map_err(|message| {
            Error::internal(format!("wrong allocation: `{}` {message}", text::print_inst(func, inst)))
        })?;
        let located = |(reg, arg): (Reg, &Arg)| Some((Location::register(layout, reg), arg.value()?));
        for index in 0..inst.source_count() {
            for (location, value) in
                source_regs(operands, index).zip(func.source(inst, index)).filter_map(located)
            {
                self.push(Effect::Read(location, value));
                if let Some(&Arg::Slot(area, slot)) = func.sources(inst).last() {
                    self.push(Effect::Write(Location::slot(area, slot), value));
                }
            }
        }
        for (index, &def) in operands.defs.iter().enumerate() {
            for (location, value) in regs(def).zip(func.def(inst, index)).filter_map(located) {
                if let Some(&Arg::Slot(area, slot)) = func.sources(inst).last() {
                    self.push(Effect::Read(Location::slot(area, slot), value));
                }
                self.push(Effect::Write(location, value));
            }
        }
        Ok(())
    }

    /// As `add_inst`, for an instruction whose `pieces` are in `ranges`.
    pub fn add_pieces(
        &mut self,
        func: &Function,
        inst: &Inst,
        pieces: &Located,
        ranges: &[RegRange],
        layout: &RegisterLayout,
    ) -> Result<()> {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let mut is_right = true;
        for ((piece, positions), &range) in pieces.iter().cloned().zip(ranges) {
            is_right &= is_aligned(func, range) && piece.fixed().is_none_or(|reg| reg == range.first);
            is_right &= piece.is_in_agprs(pieces) == range.first.is_agpr();
            let args = range.iter().zip(&func.pool()[positions]);
            let dwords = args.filter_map(|(reg, arg)| Some((reg, arg.value()?, piece)));
            if piece.list.is_result() { &mut writes } else { &mut reads }.extend(dwords);
        }
        let is_early = inst.flags.contains(InstFlags::EARLY_CLOBBER);
        for (index, &(reg, ..)) in writes.iter().enumerate() {
            is_right &= is_for_values(func, layout, reg)
                && writes[..index].iter().all(|it| it.0 != reg)
                && !(is_early && reads.iter().any(|it| it.0 == reg && !it.2.is_replaced(pieces)));
        }
        if !is_right {
            let inst = text::print_inst(func, inst);
            return Err(Error::internal(format!("wrong allocation: `{inst}` has its pieces in {ranges:?}")));
        }
        reads
            .into_iter()
            .for_each(|(reg, value, _)| self.push(Effect::Read(Location::register(layout, reg), value)));
        if let Some(call) = func.call(inst).filter(|call| !call.is_tail) {
            self.push(Effect::Clobber(
                call.clobbers - writes.iter().map(|it| it.0).collect(),
                call.clobbered_agprs,
            ));
        }
        writes
            .into_iter()
            .for_each(|(reg, value, _)| self.push(Effect::Write(Location::register(layout, reg), value)));
        Ok(())
    }

    /// `func` is the function before spilling, which still has all its parameters.
    pub fn check(&self, func: &Function, assignment: &Assignment) -> Result<()> {
        [Bank::Vector, Bank::Scalar]
            .into_iter()
            .try_for_each(|bank| Replay { trace: self, func, assignment, bank }.run())
            .map_err(|message| Error::internal(format!("wrong allocation: {message}")))
    }
}

fn regs(operand: Operand) -> impl Iterator<Item = Reg> {
    operand.regs().into_iter().flat_map(|range| range.iter())
}

fn source_regs(operands: &Operands, index: usize) -> impl Iterator<Item = Reg> {
    let loose = if index == operands::IMAGE_ADDRESSES { &operands.loose[..] } else { &[] };
    loose.iter().map(|&number| Reg::vgpr(number)).chain(regs(operands.sources[index]))
}

fn is_aligned(func: &Function, range: RegRange) -> bool {
    match range.first.as_sgpr() {
        Some(first) => first % func.target.sgpr_alignment(range.len) == 0,
        None => {
            !range.is_vgpr()
                || range.first.index().is_multiple_of(func.target.vgpr_alignment(range.len).into())
        }
    }
}

fn is_for_values(func: &Function, layout: &RegisterLayout, reg: Reg) -> bool {
    let (bank, number, count) = match (reg.as_sgpr(), reg.as_vgpr()) {
        (Some(number), _) => (Bank::Scalar, number, func.max_sgprs),
        (_, Some(number)) => (Bank::Vector, number, layout.bank_vgprs().min(func.max_vgprs)),
        _ if let Some(number) = reg.as_agpr() => (Bank::Accumulator, number, func.max_agprs),
        _ => return true,
    };
    u32::from(number) < count && !layout.reserved(bank).contains(&number.into())
}

fn check_constraints(func: &Function, inst: &Inst, operands: &Operands, layout: &RegisterLayout) -> Check {
    let require = |holds: bool, message: &str| if holds { Ok(()) } else { Err(message.to_owned()) };
    for range in operands.defs.iter().chain(&operands.sources).filter_map(|operand| operand.regs()) {
        require(is_aligned(func, range), "has a misaligned tuple")?;
    }
    let tied = operands::tied_source(func, inst);
    for reg in operands.defs.into_iter().flat_map(regs) {
        let is_allowed = is_for_values(func, layout, reg) || func.writes_fixed(inst, reg);
        require(is_allowed, "writes a register that is not for values")?;
        let is_wide = inst.flags.contains(InstFlags::WHOLE_WAVE);
        require(!is_wide || !layout.bank_of(reg).follows_lanes(), "writes other blocks' lanes")?;
        if operands::clobbers_early(func, inst) {
            let untied = (0..inst.source_count()).filter(|&index| Some(index) != tied);
            let mut read =
                untied.flat_map(|index| source_regs(operands, index).zip(func.source(inst, index)));
            require(!read.any(|(it, arg)| it == reg && arg.value().is_some()), "overwrites a source early")?;
        }
    }
    Ok(())
}

struct Replay<'a> {
    trace: &'a Trace,
    func: &'a Function,
    assignment: &'a Assignment,
    /// Stands for its graph.
    bank: Bank,
}

impl Replay<'_> {
    fn run(&self) -> Check {
        let func = self.func;
        let mut at_start: SecondaryMap<Block, Demands> = SecondaryMap::new();
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for block in func.blocks.keys().rev() {
                let demands =
                    self.block(block, &at_start).map_err(|message| format!("in {block}, {message}"))?;
                has_grown |= demands.len() > at_start[block].len();
                at_start[block] = demands;
            }
        }
        for (&location, &value) in &at_start[Function::ENTRY] {
            if !matches!(location, Location::Register(_, reg) if func.inputs.contains(&(value, reg))) {
                return Err(format!("{location:?} never gets {value}"));
            }
        }
        Ok(())
    }

    fn block(
        &self,
        block: Block,
        at_start: &SecondaryMap<Block, Demands>,
    ) -> std::result::Result<Demands, String> {
        let mut demands = self.demands_at_end(block, at_start)?;
        for &effect in self.trace.blocks[block.index()].iter().rev() {
            match effect {
                Effect::Read(location, value) => self.demand(&mut demands, location, value)?,
                Effect::Write(location, value) => {
                    if let Some(wanted) =
                        demands.remove(&location).filter(|&it| it != self.assignment.original(value))
                    {
                        return Err(format!("{value} overwrites {wanted} in {location:?}"));
                    }
                }
                Effect::Clobber(registers, agprs) => {
                    let is_lost = |location: &Location| match *location {
                        Location::Register(Bank::Scalar | Bank::Vector, reg) => registers.contains(reg),
                        Location::Register(_, reg) => reg.as_agpr().is_some_and(|it| u32::from(it) < agprs),
                        Location::Slot(..) => false,
                    };
                    if let Some((location, wanted)) = demands.iter().find(|it| is_lost(it.0)) {
                        return Err(format!("a call overwrites {wanted} in {location:?}"));
                    }
                }
                Effect::Copy { to, from } => {
                    if let Some(value) = demands.remove(&to) {
                        self.demand(&mut demands, from, value)?;
                    }
                }
                Effect::Swap(a, b) => {
                    let swapped = [(b, demands.remove(&a)), (a, demands.remove(&b))];
                    demands
                        .extend(swapped.into_iter().filter_map(|(location, value)| Some((location, value?))));
                }
            }
        }
        Ok(demands)
    }

    fn demands_at_end(
        &self,
        block: Block,
        at_start: &SecondaryMap<Block, Demands>,
    ) -> std::result::Result<Demands, String> {
        let (func, mut demands) = (self.func, Demands::default());
        let links = self.bank.links(&func[block]);
        for &next in &links.successors {
            let params = &self.bank.links(&func[next]).params;
            let args: FxHashMap<Value, Arg> =
                params.iter().copied().zip(links.args.iter().copied()).collect();
            for (&location, &value) in &at_start[next] {
                if let Arg::Value(value) = args.get(&value).copied().unwrap_or(value.into()) {
                    self.demand(&mut demands, location, value)?;
                }
            }
        }
        if func[block].lane.successors.is_empty() {
            for (arg, &reg) in func[block].lane.args.iter().zip(&func.outputs) {
                let bank = if reg.is_vgpr() { Bank::Vector } else { Bank::Scalar };
                if let Some(value) = arg.value() {
                    self.demand(&mut demands, Location::Register(bank, reg), value)?;
                }
            }
        }
        Ok(demands)
    }

    fn demand(&self, demands: &mut Demands, location: Location, value: Value) -> Check {
        let value = self.assignment.original(value);
        if location.graph() != self.bank {
            return Ok(());
        }
        match demands.insert(location, value) {
            Some(other) if other != value => Err(format!("{location:?} must hold both {value} and {other}")),
            _ => Ok(()),
        }
    }
}
