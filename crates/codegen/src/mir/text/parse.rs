//! Reads machine IR. Blocks are numbered from `b0` on; a value is `%`, its class's letter, and any name.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use wavesmith_ir::text::{Parsed, Token, Tokens};
use wavesmith_isa::{Opcode, Reg, Target};

use super::fields::{Field, Record};
use super::physical;
use crate::mir::program::Program;
use crate::mir::{
    Arg, Arrival, AssemblyId, Block, BlockData, CallId, Class, Function, Inst, Links, Op, Phase, Pseudo,
    Test, Value,
};

/// The most dwords in one operand, unless it is cut into pieces.
const MAX_TUPLE: usize = 32;

pub enum Code {
    Ssa(Box<Function>),
    Physical(Box<Program>),
}

/// Text that names no phase is taken to follow `select`, or `masks` if it has wave edges.
pub fn parse(text: &str, target: Target) -> Parsed<Code> {
    let mut tokens = Tokens::new(text);
    tokens.expect("machine")?;
    let convention = if tokens.peek_text() == "after" { Default::default() } else { tokens.parse()? };
    let phase = if tokens.eat("after") { Some(tokens.parse()?) } else { None };
    let code = match phase {
        Some(phase) if phase < Phase::Select => return Err(tokens.error("machine IR begins with `select`")),
        Some(phase) if phase >= Phase::Regalloc => {
            Code::Physical(Box::new(physical::program(&mut tokens, phase)?))
        }
        _ => {
            let func = Function::new(target, convention);
            let mut parser = Parser { tokens, func, values: FxHashMap::default(), blocks_named: 1 };
            parser.function()?;
            parser.func.phase = phase.unwrap_or(parser.func.phase);
            tokens = parser.tokens;
            Code::Ssa(Box::new(parser.func))
        }
    };
    tokens.end_line()?;
    tokens.take(Token::End, "the end of the file")?;
    Ok(code)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    func: Function,
    values: FxHashMap<&'a str, Value>,
    blocks_named: usize,
}

impl Parser<'_> {
    fn function(&mut self) -> Parsed<()> {
        loop {
            self.tokens.end_line()?;
            if self.tokens.eat("input") {
                let (value, reg) = (self.value()?, Reg::read(&mut self.tokens)?);
                self.func.add_input(value, reg);
            } else if self.tokens.eat("output") {
                let reg = Reg::read(&mut self.tokens)?;
                self.func.outputs.push(reg);
            } else if self.tokens.eat("kept") {
                self.func.kept.push(Reg::read(&mut self.tokens)?);
            } else if self.tokens.eat("assembly") {
                self.tokens.expect(&self.func.assemblies.next_key().to_string())?;
                self.func.assemblies.push(Field::read(&mut self.tokens)?);
            } else if self.tokens.eat("call") {
                self.tokens.expect(&self.func.calls.next_key().to_string())?;
                self.func.calls.push(Field::read(&mut self.tokens)?);
            } else if self.tokens.eat("limits") {
                self.func.read_record(&mut self.tokens)?;
            } else if self.tokens.eat("frame") {
                self.func.frame.read_record(&mut self.tokens)?;
            } else if self.tokens.eat("whole_wave") {
                self.func.whole_wave = self.parenthesised(Self::value)?;
            } else {
                break;
            }
        }
        while !self.tokens.eat("end") {
            let block = self.block()?;
            self.func.blocks.push(block);
        }
        if self.blocks_named > self.func.blocks.len() {
            return Err(self.tokens.error(format!("`b{}` is not defined", self.blocks_named - 1)));
        }
        Ok(())
    }

    fn parenthesised<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if self.tokens.eat("(") {
            while !self.tokens.eat(")") {
                items.push(item(self)?);
                self.tokens.eat(",");
            }
        }
        Ok(items)
    }

    fn block_name(&mut self) -> Parsed<Block> {
        let block: Block = self.tokens.parse()?;
        self.blocks_named = self.blocks_named.max(block.index() + 1);
        Ok(block)
    }

    fn block(&mut self) -> Parsed<BlockData> {
        let mut data = BlockData::default();
        self.tokens.expect(&self.func.blocks.next_key().to_string())?;
        data.lane.params = self.parenthesised(Self::value)?;
        if self.tokens.eat("wave") {
            data.wave.params = self.parenthesised(Self::value)?;
        }
        self.tokens.expect(":")?;
        while !self.tokens.at_line_end() {
            match self.tokens.word()? {
                "restore" => data.plan.arrival = Arrival::Restore(self.block_name()?),
                "flip" => data.plan.arrival = Arrival::Flip(self.block_name()?),
                "gather" => data.plan.arrival = Arrival::Gather(self.block_name()?),
                "stop" => data.plan.stop = Some(self.block_name()?),
                "depth" => data.loop_depth = self.tokens.integer::<u16>()?.into(),
                other => return Err(self.tokens.error(format!("a block cannot be `{other}`"))),
            }
        }
        loop {
            self.tokens.end_line()?;
            if self.tokens.peek_text() == "end" || self.tokens.clone().parse::<Block>().is_ok() {
                return Ok(data);
            } else if self.tokens.eat("lane") {
                self.edges(&mut data.lane, &mut data.test)?;
            } else if self.tokens.eat("wave") {
                self.func.phase = Phase::Masks;
                self.edges(&mut data.wave, &mut data.test)?;
            } else {
                data.insts.push(self.inst()?);
            }
        }
    }

    fn edges(&mut self, links: &mut Links, test: &mut Test) -> Parsed<()> {
        links.successors.clear();
        if !self.tokens.eat("return") {
            links.successors.push(self.block_name()?);
            if self.tokens.eat(",") {
                links.successors.push(self.block_name()?);
            }
        }
        links.args = self.parenthesised(Self::arg)?;
        if self.tokens.eat("if") {
            *test = match () {
                () if self.tokens.eat("scc") => Test::Scc,
                () if self.tokens.eat("no_lanes") => Test::NoLanes,
                () => Test::Lanes(self.value()?),
            };
        }
        Ok(())
    }

    fn inst(&mut self) -> Parsed<Inst> {
        let op = |name| Opcode::from_name(name).map(Op::from).or(Pseudo::from_name(name).map(Op::from));
        let mut defs = Vec::new();
        if op(self.tokens.peek_text()).is_none() {
            defs = self.operands(Inst::MAX_DEFS)?;
            self.tokens.expect("=")?;
        }
        let op = op(self.tokens.word()?).ok_or_else(|| self.tokens.error("unknown instruction"))?;
        let sources = self.operands(Inst::MAX_SOURCES)?;
        let has_pieces = matches!(op, Op::Pseudo(Pseudo::Assembly | Pseudo::Call));
        if !has_pieces && defs.iter().chain(&sources).any(|it| it.len() > MAX_TUPLE) {
            return Err(self.tokens.error("too many operands"));
        }
        let [defs, sources] =
            [&defs, &sources].map(|operands| operands.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let mut inst = self.func.new_inst(op, &defs, &sources);
        inst.read_record(&mut self.tokens)?;
        if self.tokens.eat("!") {
            inst.flags = self.tokens.parse()?;
        }
        Ok(inst)
    }

    fn operands(&mut self, most: usize) -> Parsed<Vec<Vec<Arg>>> {
        let mut operands = Vec::new();
        let mut more = !self.tokens.at_line_end() && !matches!(self.tokens.peek_text(), "{" | "!");
        while more {
            let mut operand = Vec::new();
            if self.tokens.eat("[") {
                while !self.tokens.eat("]") {
                    operand.push(self.arg()?);
                }
            } else if !self.tokens.eat("off") {
                operand.push(self.arg()?);
            }
            if operand.len() > Inst::MAX_DWORDS || operands.len() == most {
                return Err(self.tokens.error("too many operands"));
            }
            operands.push(operand);
            more = self.tokens.eat(",");
        }
        Ok(operands)
    }

    fn arg(&mut self) -> Parsed<Arg> {
        Ok(match self.tokens.peek_text() {
            "%" => self.value()?.into(),
            text if self.tokens.peek() == Token::Integer => match text.starts_with('-') {
                true => Arg::Const(self.tokens.integer::<i32>()? as u32),
                false => Arg::Const(self.tokens.integer()?),
            },
            _ if self.tokens.eat("global") => Arg::Global(self.tokens.parse()?),
            _ if self.tokens.eat("block") => Arg::Assembly(AssemblyId::new(self.tokens.numbered("a")?)),
            _ if self.tokens.eat("function") => Arg::Function(self.tokens.parse()?),
            _ if self.tokens.eat("site") => Arg::Call(CallId::new(self.tokens.numbered("c")?)),
            _ if self.tokens.eat("undef") => Arg::Undef,
            _ if self.tokens.eat("scratch") => Arg::ScratchDescriptor,
            _ => Arg::Fixed(Reg::read(&mut self.tokens)?),
        })
    }

    fn value(&mut self) -> Parsed<Value> {
        self.tokens.expect("%")?;
        let name = self.tokens.word()?;
        let class =
            Class::from_name(&name[..1]).ok_or_else(|| self.tokens.error("a value starts with s, v or m"))?;
        Ok(*self.values.entry(name).or_insert_with(|| self.func.new_value(class)))
    }
}
