//! Writes the text form.

use std::fmt::Write;

use super::{FORMAT_VERSION, Parsed, Text, Tokens, to_text};
use crate::analysis::Cfg;
use crate::{Block, Edge, Function, Inst, Linkage, Location, Module, Terminator, Type, Value, ValueDef};

impl Text for Location {
    fn print(&self, out: &mut String) {
        _ = match self {
            Location::Sgpr(number) => write!(out, "sgpr.{number}"),
            Location::Vgpr(number) => write!(out, "vgpr.{number}"),
        };
    }

    fn parse(tokens: &mut Tokens) -> Parsed<Location> {
        let file = if tokens.eat("sgpr") {
            Location::Sgpr
        } else {
            tokens.expect("vgpr").map(|()| Location::Vgpr)?
        };
        tokens.after_dot().map(file)
    }
}

pub fn print_module(module: &Module) -> String {
    let functions = module.functions.values().map(|func| print_function(func, &|_| None));
    functions.fold(print_header(module), |out, text| out + "\n" + &text)
}

/// All of a module that stands before its functions.
pub fn print_header(module: &Module) -> String {
    let mut out = format!("ir {FORMAT_VERSION}\n");
    for (id, global) in &module.globals {
        let (name, space, size, align) = (to_text(&global.name), global.space, global.size, global.align);
        _ = write!(out, "global {id} {name} {space} size {size} align {align}");
        out.push_str(if global.read_only { " read_only" } else { "" });
        out.push_str(&linkage(global.linkage, global.hidden));
        if !global.init.is_empty() {
            _ = write!(out, " init {}", to_text(&global.init));
        }
        for pointer in &global.relocations {
            _ = write!(out, " {} {} {} {}", pointer.form, pointer.offset, pointer.target, pointer.addend);
        }
        for alias in &global.aliases {
            _ = write!(out, " alias {}", to_text(alias));
        }
        out.push('\n');
    }
    for (id, assembly) in &module.assemblies {
        _ = writeln!(out, "assembly {id} {}", to_text(assembly));
    }
    for format in &module.printf_formats {
        _ = writeln!(out, "printf {}", to_text(format));
    }
    out
}

/// Prints the reachable blocks. `note` may give a comment for the line that defines a value.
pub fn print_function(func: &Function, note: &dyn Fn(Value) -> Option<&'static str>) -> String {
    let signature = &func.signature;
    let mut out = format!("{} {}", signature.convention, to_text(&func.name));
    out.push_str(&linkage(func.linkage, func.hidden));
    if !signature.returns.is_empty() {
        let returns = signature.returns.iter().enumerate();
        let returns = returns.map(|(index, ty)| format!("{ty}{}", place(signature.outputs.get(index))));
        _ = write!(out, " -> ({})", join(returns));
    }
    _ = writeln!(out, " {}", to_text(&func.attributes));
    for arg in &signature.kernel_args {
        _ = writeln!(out, "    arg {}", to_text(arg));
    }
    for alias in &func.aliases {
        _ = writeln!(out, "    alias {}", to_text(alias));
    }
    if !signature.vector_hint.is_empty() {
        _ = writeln!(out, "    vector_hint {}", to_text(&signature.vector_hint));
    }
    for (slot, data) in &func.slots {
        _ = writeln!(out, "    slot {slot} size {} align {}", data.size, data.align);
    }
    let cfg = Cfg::of(func);
    for block in func.blocks.keys().filter(|&block| cfg.is_reachable(block)) {
        out.push_str(&block_header(func, &cfg, block));
        end_line(
            &mut out,
            func[block].params.iter().filter_map(|&param| Some(format!("{param} {}", note(param)?))),
        );
        for &inst in &func[block].insts {
            out.push_str(&instruction(func, inst));
            end_line(&mut out, func.results(inst).take(1).filter_map(note).map(String::from));
        }
        _ = writeln!(out, "    {}", terminator(func, block));
    }
    out + "end\n"
}

fn linkage(linkage: Linkage, hidden: bool) -> String {
    let linkage = if linkage == Linkage::default() { String::new() } else { format!(" {linkage}") };
    linkage + if hidden { " hidden" } else { "" }
}

fn end_line(out: &mut String, notes: impl Iterator<Item = String>) {
    let notes = join(notes);
    _ = if notes.is_empty() { writeln!(out) } else { writeln!(out, "  ; {notes}") };
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn place(location: Option<&Location>) -> String {
    location.map_or_else(String::new, |location| format!(" in {}", to_text(location)))
}

/// `B32` goes without saying.
fn suffix(ty: Type) -> String {
    if ty == Type::B32 { String::new() } else { format!(":{ty}") }
}

fn operand(func: &Function, value: Value) -> String {
    let value = func.resolve(value);
    let ty = func.ty(value);
    match func.def(value) {
        ValueDef::Const(bits) if ty == Type::Bool => (bits != 0).to_string(),
        ValueDef::Const(bits) if ty.signed(bits).unsigned_abs() < 4096 => {
            format!("{}{}", ty.signed(bits), suffix(ty))
        }
        ValueDef::Const(bits) => format!("{bits:#x}{}", suffix(ty)),
        ValueDef::Undef => format!("undef{}", suffix(ty)),
        _ => value.to_string(),
    }
}

fn operands(func: &Function, values: &[Value]) -> String {
    join(values.iter().map(|&value| operand(func, value)))
}

fn block_header(func: &Function, cfg: &Cfg, block: Block) -> String {
    let data = &func[block];
    let mut out = block.to_string();
    if !data.params.is_empty() {
        let inputs = if block == Function::ENTRY { &func.signature.inputs[..] } else { &[] };
        let params = data.params.iter().enumerate();
        let params = params.map(|(index, &v)| match func.signature.passing.get(index) {
            Some(passing) if block == Function::ENTRY => format!("{v}{} as {passing}", suffix(func.ty(v))),
            _ => format!("{v}{}{}", suffix(func.ty(v)), place(inputs.get(index))),
        });
        _ = write!(out, "({})", join(params));
    }
    out.push(':');
    for (word, target) in [("merge", data.merge), ("continue", data.continue_at)] {
        match target {
            Some(target) if cfg.is_reachable(target) => _ = write!(out, " {word} {target}"),
            Some(_) => _ = write!(out, " {word} never"),
            None => {}
        }
    }
    out
}

fn instruction(func: &Function, inst: Inst) -> String {
    let data = &func[inst];
    let results = join(func.results(inst).map(|value| format!("{value}{}", suffix(func.ty(value)))));
    let assign = if results.is_empty() { "" } else { " = " };
    let flags = if data.flags.is_empty() { String::new() } else { format!(" !{}", to_text(&data.flags)) };
    let line = format!("    {results}{assign}{} {}", to_text(&data.op), operands(func, func.args(inst)));
    line.trim_end().to_owned() + &flags
}

fn terminator(func: &Function, block: Block) -> String {
    let edge = |edge: &Edge| match &func[edge.args] {
        [] => edge.block.to_string(),
        args => format!("{}({})", edge.block, operands(func, args)),
    };
    match &func[block].terminator {
        Terminator::Jump(to) => format!("jump {}", edge(to)),
        Terminator::Branch(condition, [a, b]) => {
            format!("branch {}, {}, {}", operand(func, *condition), edge(a), edge(b))
        }
        Terminator::Return(values) => {
            format!("return {}", operands(func, &func[*values])).trim_end().to_owned()
        }
        Terminator::Unreachable => "unreachable".to_owned(),
    }
}
