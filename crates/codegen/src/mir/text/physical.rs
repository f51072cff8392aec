//! Writes and reads machine IR on registers.
//!
//! A block without an exit runs on into the next, and the last one ends the wave. An instruction with modifiers has
//! its assembly in a comment.

use std::fmt::Write;

use cranelift_entity::EntityRef;
use wavesmith_ir::text::{Parsed, Token, Tokens, to_text};
use wavesmith_isa::{Encoding, Half, Inst, Opcode, Operand, Target};

use super::fields::{Field, Record};
use crate::mir::program::{Builder, Exit, LatePseudo, Program, Statement, numbered_symbol, symbol_number};
use crate::mir::{Block, Frame, Phase};

const ENCODINGS: [(Encoding, &str); 3] =
    [(Encoding::Short, "short"), (Encoding::Long, "long"), (Encoding::Dual, "dual")];

pub fn print_program(program: &Program, target: Target) -> String {
    let mut out = format!("machine after {}\n", program.phase);
    out.extend(program.frame.record("frame", &Frame::default()).map(|line| line + "\n"));
    for (block, data) in &program.blocks {
        _ = writeln!(out, "{block}:");
        for statement in program.statements(block) {
            _ = match statement {
                Statement::Machine(it) if it.is_verbatim => {
                    writeln!(
                        out,
                        "    verbatim {} ; {}",
                        print_physical_inst(&it.inst),
                        it.inst.display(target)
                    )
                }
                Statement::Machine(it) if it.inst.modifiers != Default::default() => {
                    writeln!(out, "    {} ; {}", print_physical_inst(&it.inst), it.inst.display(target))
                }
                Statement::Machine(it) => writeln!(out, "    {}", print_physical_inst(&it.inst)),
                Statement::Pseudo(it) => writeln!(out, "    {}", print_pseudo(program, it.pseudo)),
            };
        }
        _ = match data.exit {
            Exit::Jump(to) if to.index() == block.index() + 1 => Ok(()),
            Exit::Jump(to) => writeln!(out, "    jump {to}"),
            Exit::Branch { opcode, taken, otherwise } => {
                writeln!(out, "    branch {} {taken}, {otherwise}", opcode.name())
            }
            Exit::End => writeln!(out, "    return"),
            Exit::Epilog => writeln!(out, "    epilog"),
            Exit::Return => writeln!(out, "    left"),
        };
    }
    out + "end\n"
}

pub fn print_physical_inst(inst: &Inst) -> String {
    let list = |operands: &[Operand]| {
        let count = operands.iter().rposition(|&it| it != Operand::Off).map_or(0, |last| last + 1);
        operands[..count].iter().map(Operand::text).collect::<Vec<_>>().join(", ")
    };
    let (defs, plain) = (list(&inst.defs), Inst::new(inst.opcode, &[], &[]));
    let equals = if defs.is_empty() { "" } else { " = " };
    let mut out =
        format!("{defs}{equals}{} {}", inst.opcode.name(), list(&inst.sources)).trim_end().to_owned();
    out.extend(inst.record("", &plain));
    let unusual = ENCODINGS.iter().filter(|it| it.0 == inst.encoding && it.0 != plain.encoding);
    unusual.fold(out, |out, (_, word)| format!("{out} !{word}"))
}

fn print_pseudo(program: &Program, pseudo: LatePseudo) -> String {
    match pseudo {
        LatePseudo::Spill(reg, area, index) => format!("spill {reg} {area} {index}"),
        LatePseudo::Reload(reg, area, index) => format!("reload {reg} {area} {index}"),
        LatePseudo::WholeWaveCopy(to, from) => format!("whole_wave_copy {to} {from}"),
        LatePseudo::Waterfall(sgprs, offset, inst) => {
            format!("waterfall {sgprs} {offset} {}", print_physical_inst(&inst))
        }
        LatePseudo::Abort(queue) => format!("abort {}", queue.text()),
        LatePseudo::DataAddress(reg, global) => format!("data_address {reg} {global}"),
        LatePseudo::Assembly(index) => format!("assembly {}", to_text(&program.assemblies[index])),
        LatePseudo::EndUnlessScc => "end_unless_scc".to_owned(),
        LatePseudo::Enter => "enter".to_owned(),
        LatePseudo::Call => "call".to_owned(),
        LatePseudo::TailCall => "tail_call".to_owned(),
        LatePseudo::Return => "leave".to_owned(),
    }
}

/// All that follows the phase.
pub(super) fn program(tokens: &mut Tokens, phase: Phase) -> Parsed<Program> {
    let mut out = Builder { program: Program { phase, ..Program::default() }, ..Builder::default() };
    tokens.end_line()?;
    if tokens.eat("frame") {
        out.program.frame.read_record(tokens)?;
        tokens.end_line()?;
    }
    while !tokens.eat("end") {
        tokens.expect(&out.block().to_string())?;
        tokens.expect(":")?;
        tokens.end_line()?;
        let exit = block(tokens, &mut out)?;
        out.end_block(exit);
    }
    Ok(out.program)
}

fn block(tokens: &mut Tokens, out: &mut Builder) -> Parsed<Exit> {
    loop {
        let exit = match () {
            () if tokens.peek_text() == "end" => return Ok(Exit::End),
            () if tokens.clone().parse::<Block>().is_ok() => return Ok(Exit::Jump(out.next_block())),
            () if tokens.eat("jump") => Some(Exit::Jump(tokens.parse()?)),
            () if tokens.eat("branch") => {
                let (opcode, taken, ()) = (opcode(tokens)?, tokens.parse()?, tokens.expect(",")?);
                Some(Exit::Branch { opcode, taken, otherwise: tokens.parse()? })
            }
            () if tokens.eat("return") => Some(Exit::End),
            () if tokens.eat("epilog") => Some(Exit::Epilog),
            () if tokens.eat("left") => Some(Exit::Return),
            () => statement(tokens, out).map(|()| None)?,
        };
        tokens.end_line()?;
        if let Some(exit) = exit {
            return Ok(exit);
        }
    }
}

fn statement(t: &mut Tokens, out: &mut Builder) -> Parsed<()> {
    let pseudo = match () {
        () if t.eat("spill") => LatePseudo::Spill(Field::read(t)?, t.parse()?, t.parse()?),
        () if t.eat("reload") => LatePseudo::Reload(Field::read(t)?, t.parse()?, t.parse()?),
        () if t.eat("whole_wave_copy") => LatePseudo::WholeWaveCopy(Field::read(t)?, Field::read(t)?),
        () if t.eat("waterfall") => LatePseudo::Waterfall(Field::read(t)?, t.parse()?, inst(t)?),
        () if t.eat("abort") => LatePseudo::Abort(Field::read(t)?),
        () if t.eat("data_address") => LatePseudo::DataAddress(Field::read(t)?, t.parse()?),
        () if t.eat("end_unless_scc") => LatePseudo::EndUnlessScc,
        () if t.eat("enter") => LatePseudo::Enter,
        () if t.eat("call") => LatePseudo::Call,
        () if t.eat("tail_call") => LatePseudo::TailCall,
        () if t.eat("leave") => LatePseudo::Return,
        () if t.eat("assembly") => {
            out.program.assemblies.push(t.parse()?);
            LatePseudo::Assembly(out.program.assemblies.len() - 1)
        }
        () if t.eat("verbatim") => return inst(t).map(|inst| out.push_verbatim(inst)),
        () => return inst(t).map(|inst| out.push(inst)),
    };
    out.push_pseudo(pseudo);
    Ok(())
}

fn opcode(tokens: &mut Tokens) -> Parsed<Opcode> {
    Opcode::from_name(tokens.word()?).ok_or_else(|| tokens.error("unknown instruction"))
}

fn inst(tokens: &mut Tokens) -> Parsed<Inst> {
    let mut defs = [Operand::Off; 2];
    if Opcode::from_name(tokens.peek_text()).is_none() {
        operands(tokens, &mut defs)?;
        tokens.expect("=")?;
    }
    let mut inst = Inst::new(opcode(tokens)?, &defs, &[]);
    if !tokens.at_line_end() && !matches!(tokens.peek_text(), "{" | "!") {
        operands(tokens, &mut inst.sources)?;
    }
    inst.read_record(tokens)?;
    if tokens.eat("!") {
        let found = ENCODINGS.iter().find(|it| tokens.eat(it.1));
        inst.encoding = found.ok_or_else(|| tokens.expected("an encoding"))?.0;
    }
    Ok(inst)
}

fn operands(tokens: &mut Tokens, operands: &mut [Operand]) -> Parsed<()> {
    for operand in operands {
        *operand = Operand::read(tokens)?;
        if !tokens.eat(",") {
            return Ok(());
        }
    }
    Err(tokens.error("too many operands"))
}

impl Field for Operand {
    fn text(&self) -> String {
        match *self {
            Operand::Off => "off".to_owned(),
            Operand::Null => "null".to_owned(),
            Operand::Reg(range) => range.text(),
            Operand::Const(bits) if (bits as i64).unsigned_abs() < 4096 => (bits as i64).to_string(),
            Operand::Const(bits) => format!("{bits:#x}"),
            Operand::Literal(bits) => format!("literal {bits:#x}"),
            Operand::Symbol(global, Half::Low) => format!("low {}", numbered_symbol(global)),
            Operand::Symbol(global, Half::High) => format!("high {}", numbered_symbol(global)),
        }
    }

    fn read(tokens: &mut Tokens) -> Parsed<Operand> {
        Ok(match () {
            () if tokens.peek() == Token::Integer => Operand::Const(tokens.integer::<i128>()? as u64),
            () if tokens.eat("off") => Operand::Off,
            () if tokens.eat("null") => Operand::Null,
            () if tokens.eat("literal") => Operand::Literal(tokens.integer()?),
            () if tokens.eat("low") => Operand::Symbol(symbol_number(tokens.parse()?), Half::Low),
            () if tokens.eat("high") => Operand::Symbol(symbol_number(tokens.parse()?), Half::High),
            () => Operand::Reg(Field::read(tokens)?),
        })
    }
}
