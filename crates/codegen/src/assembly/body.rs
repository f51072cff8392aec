//! Parses a text whose operands are filled in, and resolves its labels. They are local to it.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wavesmith_isa::parse::{self, Cursor, PendingField, StatementKind, Symbol};
use wavesmith_isa::{Immediate, Inst, Opcode, OpcodeFlags, Target};

use super::{Checked, Refusal};

/// An instruction, or a half of a pair.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub inst: Inst,
    /// For a branch, the step that it leads to. The end of the text is the one after the last.
    pub destination: Option<usize>,
    pub line: usize,
}

#[derive(Default)]
struct Reader<'a> {
    steps: Vec<Step>,
    constants: FxHashMap<Cow<'a, str>, i64>,
    /// The steps at which each label stands, in order. Only a numbered one has several.
    labels: FxHashMap<Symbol<'a>, Vec<usize>>,
    branches: Vec<(usize, Symbol<'a>)>,
    line: usize,
}

pub(crate) fn read(text: &str, target: Target) -> Checked<Vec<Step>> {
    let (mut reader, mut counted) = (Reader::default(), 0);
    for statement in parse::statements(text) {
        let offset = statement.as_ref().map_or_else(|error| error.offset, |it| it.offset);
        let passed = text.as_bytes().get(counted..offset).unwrap_or_default();
        (reader.line, counted) = (reader.line + passed.iter().filter(|&&it| it == b'\n').count(), offset);
        let result = statement.map_err(|error| error.to_string());
        let result = result.and_then(|it| reader.statement(target, it.kind, it.rest));
        result.map_err(|message| Refusal::at(reader.line, message))?;
    }
    let Reader { mut steps, labels, branches, .. } = reader;
    for (step, label) in branches {
        let around = |number| {
            let places = labels.get(&Symbol::Numbered(number)).map_or(&[][..], Vec::as_slice);
            places.split_at(places.partition_point(|&at| at <= step))
        };
        let destination = match label {
            Symbol::Backward(number) => around(number).0.last(),
            Symbol::Forward(number) => around(number).1.first(),
            _ => labels.get(&label).and_then(|places| places.first()),
        };
        let outside = || Refusal::at(steps[step].line, format!("the label `{label}` is not in this block"));
        steps[step].destination = Some(*destination.ok_or_else(outside)?);
    }
    Ok(steps)
}

impl<'a> Reader<'a> {
    fn statement(
        &mut self,
        target: Target,
        kind: StatementKind<'a>,
        mut rest: Cursor<'a>,
    ) -> Result<(), String> {
        let assigned = match kind {
            StatementKind::Instruction => return self.instruction(target, rest),
            StatementKind::Label(label) => {
                let places = self.labels.entry(label.clone()).or_default();
                if !places.is_empty() && matches!(label, Symbol::Named(_)) {
                    return Err(format!("the label `{label}` is defined twice"));
                }
                places.push(self.steps.len());
                return Ok(());
            }
            StatementKind::Assignment(name) => self.assign(name, rest),
            StatementKind::Directive(".set" | ".equ") => {
                rest.name().and_then(|name| rest.expect(",").and_then(|()| self.assign(name, rest)))
            }
            // Alignment only affects speed.
            StatementKind::Directive(".p2align" | ".align" | ".balign") => Ok(()),
            StatementKind::Directive(name) => return Err(format!("the directive `{name}` is not supported")),
        };
        assigned.map_err(|error| error.to_string())
    }

    fn assign(&mut self, name: Cow<'a, str>, mut rest: Cursor<'a>) -> Result<(), parse::Error> {
        let value = rest.constant(&|name| self.constants.get(name).copied())?;
        self.constants.insert(name, value);
        rest.end()
    }

    fn instruction(&mut self, target: Target, text: Cursor<'a>) -> Result<(), String> {
        let parsed = parse::instruction(target, text, &|name| self.constants.get(name).copied());
        let parse::Instruction { inst, dual, pending } = parsed.map_err(|error| error.to_string())?;
        let is_relative = inst.opcode.info().immediate == Some(Immediate::Branch);
        match pending {
            _ if !inst.is_modelled() || inst.modifiers.has(wavesmith_isa::ModifierFlags::LDS) => {
                return Err("its waits and hazards are not modelled".to_owned());
            }
            _ if inst.opcode.is(OpcodeFlags::BRANCH)
                && (!is_relative || inst.def_regs().next().is_some()) =>
            {
                return Err("a jump or a call out of the block is not supported".to_owned());
            }
            Some(pending) if matches!(pending.field, PendingField::Literal) => {
                return Err("the address of a symbol is not supported; pass it as an operand".to_owned());
            }
            // Waits and nops may be put in, so no distance can be trusted.
            _ if is_relative => {
                let label = pending.and_then(|it| it.value.as_symbol().cloned());
                self.branches.push((self.steps.len(), label.ok_or("a branch must lead to a label")?));
            }
            // These hints count instructions too. Later passes make their own.
            _ if matches!(inst.opcode, Opcode::SClause | Opcode::SDelayAlu) => return Ok(()),
            _ => {}
        }
        let halves = [inst].into_iter().chain(dual);
        self.steps.extend(halves.map(|inst| Step { inst, destination: None, line: self.line }));
        Ok(())
    }
}
