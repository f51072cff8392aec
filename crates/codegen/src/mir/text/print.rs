//! Writes machine IR.

use std::fmt::Write;

use cranelift_entity::EntityRef;
use wavesmith_ir::text::to_text;
use wavesmith_isa::Modifiers;

use super::fields::{Field, Record};
use crate::mir::{Arg, Arrival, Block, Frame, Function, Inst, Links, Op, Test, Value};

pub fn print_function(func: &Function) -> String {
    let mut out = format!("machine {} after {}\n", func.convention, func.phase);
    for &(value, reg) in &func.inputs {
        _ = writeln!(out, "input {} {reg}", arg(func, value.into()));
    }
    for reg in &func.outputs {
        _ = writeln!(out, "output {reg}");
    }
    let limits = func.record("limits", &Function::new(func.target, func.convention));
    for line in limits.into_iter().chain(func.frame.record("frame", &Frame::default())) {
        _ = writeln!(out, "{line}");
    }
    for reg in &func.kept {
        _ = writeln!(out, "kept {reg}");
    }
    for (id, assembly) in &func.assemblies {
        _ = writeln!(out, "assembly {id} {}", assembly.text());
    }
    for (id, call) in &func.calls {
        _ = writeln!(out, "call {id} {}", call.text());
    }
    if !func.whole_wave.is_empty() {
        _ = writeln!(out, "whole_wave{}", values(func, &func.whole_wave));
    }
    for (block, data) in &func.blocks {
        _ = writeln!(out, "{}", header(func, block));
        for inst in &data.insts {
            _ = writeln!(out, "    {}", print_inst(func, inst));
        }
        let test = match data.test {
            Test::None => String::new(),
            Test::Scc => " if scc".to_owned(),
            Test::NoLanes => " if no_lanes".to_owned(),
            Test::Lanes(mask) => format!(" if {}", arg(func, mask.into())),
        };
        let (lane_test, wave_test) = if func.has_wave_graph() { ("", &*test) } else { (&*test, "") };
        for (word, links, test) in [("lane", &data.lane, lane_test), ("wave", &data.wave, wave_test)] {
            if !links.successors.is_empty() || !links.args.is_empty() {
                _ = writeln!(out, "    {word} {}{test}", edges(func, links));
            }
        }
    }
    out + "end\n"
}

pub fn print_inst(func: &Function, inst: &Inst) -> String {
    let def_count =
        (0..Inst::MAX_DEFS).rposition(|index| !func.def(inst, index).is_empty()).map_or(0, |last| last + 1);
    let mut out = join((0..def_count).map(|index| operand(func, func.def(inst, index))), ", ");
    out += if def_count > 0 { " = " } else { "" };
    out += match inst.op {
        Op::Machine(opcode) => opcode.name(),
        Op::Pseudo(pseudo) => pseudo.name(),
    };
    for index in 0..inst.source_count() {
        _ = write!(out, "{} {}", if index > 0 { "," } else { "" }, operand(func, func.source(inst, index)));
    }
    let mut plain = inst.with_modifiers(inst.opcode().map_or_else(Modifiers::default, Modifiers::for_opcode));
    (plain.loose_addresses, plain.sampler_offset) = (0, 0);
    out.extend(inst.record("", &plain));
    if !inst.flags.is_empty() {
        _ = write!(out, " !{}", to_text(&inst.flags));
    }
    out
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

fn arg(func: &Function, arg: Arg) -> String {
    match arg {
        Arg::Value(value) => format!("%{}{}", func.classes[value], value.index()),
        Arg::Const(bits) if (bits as i32).unsigned_abs() < 4096 => (bits as i32).to_string(),
        Arg::Const(bits) => format!("{bits:#x}"),
        Arg::Undef => "undef".to_owned(),
        Arg::Fixed(reg) => reg.to_string(),
        Arg::ScratchDescriptor => "scratch".to_owned(),
        Arg::Global(global) => format!("global {global}"),
        Arg::Function(id) => format!("function {id}"),
        Arg::Call(id) => format!("site {id}"),
        Arg::Assembly(id) => format!("block {id}"),
        Arg::Slot(area, index) => format!("{area} {index}"),
    }
}

fn operand(func: &Function, args: &[Arg]) -> String {
    match *args {
        [] => "off".to_owned(),
        [only] => arg(func, only),
        _ => format!("[{}]", join(args.iter().map(|&it| arg(func, it)), " ")),
    }
}

fn in_parentheses(func: &Function, args: impl Iterator<Item = Arg>) -> String {
    let list = join(args.map(|it| arg(func, it)), ", ");
    if list.is_empty() { list } else { format!("({list})") }
}

fn values(func: &Function, values: &[Value]) -> String {
    in_parentheses(func, values.iter().map(|&value| value.into()))
}

fn edges(func: &Function, links: &Links) -> String {
    let targets = join(links.successors.iter().map(Block::to_string), ", ");
    (if targets.is_empty() { "return".to_owned() } else { targets })
        + &in_parentheses(func, links.args.iter().copied())
}

fn header(func: &Function, block: Block) -> String {
    let data = &func[block];
    let wave = if data.wave.params.is_empty() { "" } else { " wave" };
    let mut out =
        format!("{block}{}{wave}{}:", values(func, &data.lane.params), values(func, &data.wave.params));
    _ = match data.plan.arrival {
        Arrival::Together => Ok(()),
        Arrival::Restore(from) => write!(out, " restore {from}"),
        Arrival::Flip(from) => write!(out, " flip {from}"),
        Arrival::Gather(from) => write!(out, " gather {from}"),
    };
    if let Some(stop) = data.plan.stop {
        _ = write!(out, " stop {stop}");
    }
    if data.loop_depth > 0 {
        _ = write!(out, " depth {}", data.loop_depth);
    }
    out
}
