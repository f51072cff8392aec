//! Decides where each operand of a block of assembly goes, and checks its text against that.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::assembly::{Assembly, Constraint, Immediates, Place};
use wavesmith_isa::{Reg, RegRange, Target, parse};

use super::immediates;
use crate::assembly::survey::{self, Survey, is_numbered};
use crate::assembly::template::{self, Filling};
use crate::assembly::touch::{Declared, Dword};
use crate::assembly::{Checked, Refusal, body};
use crate::dag::{Dag, Kind, Node};
use crate::mir::Class;

/// How far apart the stand-ins of the two readings lie. It keeps every tuple aligned.
const STAND_IN_DISTANCE: u8 = 4;

#[derive(Clone)]
pub(super) enum Home {
    Immediate(Filling),
    /// This many registers of allocation's choice.
    Free(Class, u8),
    Named(RegRange, Part),
}

/// How much of a named register an operand is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    Low,
    High,
}

pub(super) struct Plan<'a> {
    pub assembly: &'a Assembly,
    /// One for each operand. A tied input has that of its output.
    pub homes: Vec<Home>,
    pub declared: Declared,
    pub survey: Survey,
}

impl<'a> Plan<'a> {
    pub fn new(dag: &Dag, node: Node, assembly: &'a Assembly) -> Checked<Plan<'a>> {
        let spans = assembly.spans();
        let args: Vec<&[Node]> =
            spans.map(|(it, span)| if it.is_output() { &[] } else { &dag.args(node)[span] }).collect();
        let mut homes = Vec::new();
        for (index, operand) in assembly.operands.iter().enumerate() {
            let source = assembly.tied_to(index).unwrap_or(index);
            let home = match operand.place {
                // An address counts as a constant in LLVM. Without an instruction, nothing needs its value.
                Place::None
                    if assembly.text.is_empty() && operand.immediates.contains(Immediates::NUMBER) =>
                {
                    Ok(Home::Immediate(Filling::Text(String::new())))
                }
                // Nor does anything need a register for what is undefined.
                Place::Named(_)
                    if assembly.text.is_empty()
                        && !operand.is_output()
                        && args[index].iter().all(|&arg| dag[arg].kind == Kind::Undef) =>
                {
                    Ok(Home::Immediate(Filling::Text(String::new())))
                }
                _ => home(dag, operand, args[source], &homes),
            };
            homes.push(home.map_err(|fault| Refusal::new(format!("operand {index} {fault}")))?);
        }
        let is_misplaced = |index: &usize| {
            let is_scalar = match homes[*index] {
                Home::Named(range, _) => !range.is_vgpr(),
                ref home => matches!(home, Home::Free(Class::Sgpr, _)),
            };
            is_scalar && dag.any_divergent(args[*index])
        };
        let misplaced: Vec<usize> = (0..homes.len()).filter(is_misplaced).collect();
        // Where there is no instruction to tell, an SGPR holds the first active lane's value.
        let Some(&first) = misplaced.first().filter(|_| !assembly.text.is_empty()) else {
            return Plan::with_homes(dag.target, assembly, homes);
        };
        // LLVM gives such an operand VGPRs, which is right wherever the text takes them.
        let mut moved = homes.clone();
        let can_move = misplaced.iter().all(|&index| assembly.operands[index].place == Place::Scalar);
        misplaced.iter().for_each(|&index| moved[index] = Home::Free(Class::Vgpr, args[index].len() as u8));
        if can_move && let Ok(plan) = Plan::with_homes(dag.target, assembly, moved) {
            return Ok(plan);
        }
        Plan::with_homes(dag.target, assembly, homes)?;
        Err(Refusal::new(format!(
            "operand {first} must be scalar, but may differ by lane; pass it through `readfirstlane`"
        )))
    }

    fn with_homes(target: Target, assembly: &'a Assembly, homes: Vec<Home>) -> Checked<Plan<'a>> {
        let mut plan = Plan { assembly, homes, declared: Declared::default(), survey: Survey::default() };
        let ranges = assembly.clobbers.iter().filter_map(|name| clobbered(name));
        plan.declared.clobbers.extend(ranges.flat_map(RegRange::iter).map(Dword::Named));
        for (index, (operand, home)) in assembly.operands.iter().zip(&plan.homes).enumerate() {
            let Home::Named(range, part) = *home else { continue };
            let overlaps = |(other, home): (&Constraint, &Home)| {
                let is_apart = |other: Part| part != other && ![part, other].contains(&Part::Whole);
                other.is_output() == operand.is_output()
                    && matches!(*home, Home::Named(it, part) if it.overlaps(range) && !is_apart(part))
            };
            if assembly.operands.iter().zip(&plan.homes).take(index).any(overlaps) {
                return Err(Refusal::new(format!("two operands are both in `{range}`")));
            }
            plan.declared.of(operand).extend(range.iter().map(Dword::Named));
        }
        if assembly.text.is_empty() {
            return Ok(plan);
        }
        let stand_ins = plan.stand_ins(target)?;
        for (operand, range) in assembly.operands.iter().zip(&stand_ins) {
            plan.declared.of(operand).extend(range.iter().flat_map(|it| it.iter()).map(Dword::Free));
        }
        let read = |distance: u8| {
            let name =
                |index: usize| stand_ins[index].map(|it| it.first.offset(distance).range(it.len).to_string());
            body::read(&plan.text(|index| name(index).unwrap_or_default(), "$")?, target)
        };
        plan.survey = survey::run(target, &[read(0)?, read(STAND_IN_DISTANCE)?], &plan.declared)?;
        Ok(plan)
    }

    /// Registers for the free operands, as low as they can be.
    fn stand_ins(&self, target: Target) -> Checked<Vec<Option<RegRange>>> {
        let (mut stand_ins, mut next_vgpr, mut next_agpr, mut next_sgpr) = (Vec::new(), 0u32, 0u32, 0u32);
        for (operand, home) in self.assembly.operands.iter().zip(&self.homes) {
            stand_ins.push(match (&operand.place, home) {
                (&Place::Tied(output), _) => stand_ins[usize::from(output)],
                (_, &Home::Free(class, dwords)) => {
                    let (next, alignment, count, first) = match class {
                        Class::Vgpr if operand.place == Place::Accumulator => (
                            &mut next_agpr,
                            target.vgpr_alignment(dwords),
                            target.addressable_agprs(),
                            Reg::agpr(0),
                        ),
                        Class::Vgpr => (
                            &mut next_vgpr,
                            target.vgpr_alignment(dwords),
                            target.addressable_vgprs(),
                            Reg::vgpr(0),
                        ),
                        _ => (
                            &mut next_sgpr,
                            target.sgpr_alignment(dwords),
                            target.addressable_sgprs(),
                            Reg::sgpr(0),
                        ),
                    };
                    let start = next.next_multiple_of(alignment.into());
                    *next = start + u32::from(dwords);
                    if *next + u32::from(STAND_IN_DISTANCE) > count {
                        return Err(Refusal::new("its operands take too many registers"));
                    }
                    Some(first.offset(start as u8).range(dwords))
                }
                _ => None,
            });
        }
        Ok(stand_ins)
    }

    /// The text with all operands filled in. `free` writes those whose registers are not known yet.
    pub fn text(&self, free: impl Fn(usize) -> String, dollar: &str) -> Checked<String> {
        let operands = self.homes.iter().enumerate().map(|(index, home)| match *home {
            Home::Immediate(ref filling) => filling.clone(),
            Home::Free(..) => Filling::Text(free(index)),
            Home::Named(range, part) => Filling::Text(format!("{range}{}", ["", ".l", ".h"][part as usize])),
        });
        // LLVM numbers the clobbers too. A name that is no register's can only stand in a comment.
        let clobbers = self.assembly.clobbers.iter().map(|name| clobbered(name).map(|it| it.to_string()));
        let fillings = operands.chain(clobbers.map(|name| Filling::Text(name.unwrap_or_default())));
        template::fill(&self.assembly.text, &Vec::from_iter(fillings), dollar)
    }
}

impl Declared {
    fn of(&mut self, operand: &Constraint) -> &mut std::collections::BTreeSet<Dword> {
        if operand.is_output() { &mut self.outputs } else { &mut self.inputs }
    }
}

/// Names such as `memory` or `cc` stand for no register. The text is checked, so a misspelt one does no harm.
fn clobbered(name: &str) -> Option<RegRange> {
    parse::register(split_part(name).0)
}

fn split_part(name: &str) -> (&str, Part) {
    match name.rsplit_once('.') {
        Some((register, "l")) => (register, Part::Low),
        Some((register, "h")) => (register, Part::High),
        _ => (name, Part::Whole),
    }
}

/// `args` are the dwords of an input, or of the input that is tied to an output.
fn home(dag: &Dag, operand: &Constraint, args: &[Node], earlier: &[Home]) -> Result<Home, String> {
    let constant =
        || args.iter().rev().try_fold(0, |bits: u64, &arg| Some(bits << 32 | dag.as_constant(arg)?));
    let is_untied_input = !operand.is_output() && !matches!(operand.place, Place::Tied(_));
    if is_untied_input
        && let Some(filling) = constant().and_then(|bits| immediates::filling(dag.target, operand, bits))
    {
        return Ok(Home::Immediate(filling));
    }
    let dwords =
        if operand.lane_mask { dag.target.wave_size().mask_dwords() } else { operand.dwords() as u8 };
    Ok(match &operand.place {
        Place::None if constant().is_some() => return Err("is out of range for its constraint".to_owned()),
        Place::None => return Err("must be a constant".to_owned()),
        Place::Accumulator if dag.target.addressable_agprs() == 0 => {
            return Err(format!("must be in AGPRs, which {} lacks", dag.target.name()));
        }
        Place::Vector | Place::Accumulator => Home::Free(Class::Vgpr, dwords),
        Place::Either if dag.any_divergent(args) => Home::Free(Class::Vgpr, dwords),
        Place::Scalar | Place::Either => Home::Free(Class::Sgpr, dwords),
        Place::Tied(output) => earlier[usize::from(*output)].clone(),
        Place::Named(name) => named(dag.target, operand, name, dwords)?,
    })
}

fn named(target: Target, operand: &Constraint, name: &str, dwords: u8) -> Result<Home, String> {
    let (register, part) = split_part(name);
    let is_usable = |reg: Reg| {
        is_numbered(reg)
            || matches!(reg, Reg::VCC_LO | Reg::VCC_HI | Reg::EXEC_LO | Reg::EXEC_HI | Reg::M0 | Reg::SCC)
    };
    let name = name.escape_debug();
    let range = parse::register(register).filter(|range| range.iter().all(is_usable));
    let mut range = range.ok_or_else(|| format!("cannot be in `{name}`"))?;
    if operand.lane_mask {
        range.len = range.len.min(dwords);
    }
    if range.len != dwords || (part != Part::Whole && (operand.bits > 16 || !range.is_vgpr())) {
        return Err(format!("has {} bits, which do not fit `{name}`", operand.bits));
    }
    if range.first.as_sgpr().is_some_and(|first| first % target.sgpr_alignment(dwords) != 0) {
        return Err(format!("cannot be in `{name}`, which is not aligned"));
    }
    Ok(Home::Named(range, part))
}
