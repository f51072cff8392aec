//! Printed programs, line by line, with what each line came from.

use wavesmith_codegen::dag::{Dag, Node};
use wavesmith_codegen::mir::program::{Program, Statement};
use wavesmith_codegen::{Snapshot, mir};
use wavesmith_elf::Listing;
use wavesmith_ir::{Block, Function, SourceLoc, Value};

use super::pressure;

/// The representation that a pass works on. Within one, a value keeps its name from pass to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// SSA IR.
    Ir,
    /// The selection DAG.
    Dag,
    /// Machine instructions on SSA values.
    Machine,
    /// Machine instructions on registers.
    Physical,
}

/// Whether lanes may see different values. In machine code: whether the value is in VGPRs or a lane mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// All lanes see the same.
    Uniform,
    /// They may not.
    Divergent,
}

/// One line of a printed program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The line itself.
    pub text: String,
    /// The instruction of the input that it came from: a byte offset in text, a word offset in SPIR-V.
    pub origin: Option<u32>,
    /// Of the value that it defines, once that is known.
    pub divergence: Option<Divergence>,
    /// It runs in whole-quad mode. Only machine IR knows this.
    pub whole_quad: bool,
    /// In finished code: how many SGPRs and VGPRs hold values that the wave may still read.
    pub live_registers: Option<[u32; 2]>,
}

impl Row {
    fn of(loc: SourceLoc, is_divergent: Option<bool>) -> Row {
        let divergence = is_divergent.map(|is| if is { Divergence::Divergent } else { Divergence::Uniform });
        Row { origin: (loc != SourceLoc::default()).then_some(loc.0), divergence, ..Row::default() }
    }
}

pub(super) fn of_snapshot(snapshot: Snapshot<'_>) -> (Form, Vec<Row>) {
    let text = snapshot.to_string();
    match snapshot {
        Snapshot::Ir(function) => (Form::Ir, ir_rows(&text, function, |_| None)),
        Snapshot::Structured(function, structure) => {
            (Form::Ir, ir_rows(&text, function, |value| Some(structure.is_divergent(value))))
        }
        Snapshot::Dag(dag) => (Form::Dag, dag_rows(&text, dag)),
        Snapshot::Machine(function) => (Form::Machine, machine_rows(&text, function)),
        Snapshot::Physical(program, _) => (Form::Physical, physical_rows(&text, program)),
    }
}

/// The number in a name such as `b12` or `n7` at the start of `text`.
fn leading_number(text: &str) -> Option<u32> {
    let digits = text.trim_start_matches(|c: char| c.is_ascii_lowercase());
    digits[..digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len())].parse().ok()
}

/// All forms but the DAG print a block as its name, then one indented line for each instruction.
fn by_position(text: &str, describe: impl Fn(Block, usize) -> Option<Row>) -> Vec<Row> {
    let (mut block, mut position) = (None, 0);
    let row = |line: &str| {
        let known = if line.starts_with(' ') {
            position += 1;
            block.and_then(|block| describe(block, position - 1))
        } else {
            (block, position) = (leading_number(line).map(Block::from_u32), 0);
            None
        };
        Row { text: line.to_owned(), ..known.unwrap_or_default() }
    };
    text.lines().map(row).collect()
}

fn ir_rows(text: &str, function: &Function, is_divergent: impl Fn(Value) -> Option<bool>) -> Vec<Row> {
    by_position(text, |block, position| {
        let inst = *function.blocks.get(block)?.insts.get(position)?;
        Some(Row::of(function[inst].loc, function.results(inst).next().and_then(&is_divergent)))
    })
}

fn dag_rows(text: &str, dag: &Dag) -> Vec<Row> {
    let row = |line: &str| {
        let node = line.strip_prefix("    ").and_then(leading_number).map(Node::from_u32);
        let known = node.map(|node| Row::of(dag[node].loc, Some(dag.is_divergent(node))));
        Row { text: line.to_owned(), ..known.unwrap_or_default() }
    };
    text.lines().map(row).collect()
}

fn machine_rows(text: &str, function: &mir::Function) -> Vec<Row> {
    by_position(text, |block, position| {
        let inst = function.blocks.get(block)?.insts.get(position)?;
        let class = function.def(inst, 0).first().and_then(|&arg| function.class_of(arg));
        let row = Row::of(inst.loc, class.map(|class| class != mir::Class::Sgpr));
        Some(Row { whole_quad: inst.flags.contains(mir::InstFlags::IN_WQM), ..row })
    })
}

fn physical_rows(text: &str, program: &Program) -> Vec<Row> {
    let row = |statement| match statement {
        Statement::Machine(it) => Row::of(it.loc, writes_lanes(&it.inst)),
        Statement::Pseudo(it) => Row::of(it.loc, None),
    };
    let rows: Vec<Vec<Row>> =
        program.blocks.keys().map(|block| program.statements(block).map(row).collect()).collect();
    by_position(text, |block, position| rows.get(block.as_u32() as usize)?.get(position).cloned())
}

fn writes_lanes(inst: &wavesmith_isa::Inst) -> Option<bool> {
    inst.def_regs().next().map(|registers| registers.is_vgpr())
}

/// `origins` has one entry for each line of the listing.
pub(super) fn of_listing(listing: &Listing<'_>, origins: &[SourceLoc]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (index, (line, live)) in
        listing.lines.iter().zip(pressure::live_registers(&listing.lines)).enumerate()
    {
        rows.extend(
            listing.label(line.offset).map(|label| Row { text: format!("{label}:"), ..Row::default() }),
        );
        let lanes = line.decoded.and_then(|decoded| writes_lanes(&decoded.inst));
        let known = Row::of(origins.get(index).copied().unwrap_or_default(), lanes);
        rows.push(Row { text: format!("    {}", listing.text(line)), live_registers: Some(live), ..known });
    }
    rows
}
