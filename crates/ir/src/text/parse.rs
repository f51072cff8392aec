//! Reads the text form. Values and blocks may have any name; the result is verified.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::{FORMAT_VERSION, ParseError, Parsed, Token, Tokens};
use crate::{
    AddressForm, Block, Edge, Flags, Function, Global, GlobalId, Linkage, Module, Op, Relocation, Slot,
    SlotData, SourceLoc, Terminator, Type, Value, limits, verify_module,
};

/// Reads the text form, and verifies the result.
pub fn parse_module(text: &str) -> Parsed<Module> {
    if text.len() > limits::MAX_INPUT_BYTES {
        let message = format!("the input is larger than the limit of {} bytes", limits::MAX_INPUT_BYTES);
        return Err(ParseError { offset: 0, message });
    }
    let mut tokens = Tokens::new(text);
    let mut module = Module::default();
    if tokens.eat("ir") {
        let version: u32 = tokens.integer()?;
        if version != FORMAT_VERSION {
            return Err(
                tokens.error(format!("IR version {version} is unknown; this release reads {FORMAT_VERSION}"))
            );
        }
        tokens.end_line()?;
    }
    while tokens.peek() != Token::End {
        if tokens.eat("global") {
            let global = parse_global(&mut tokens, module.globals.next_key())?;
            module.globals.push(global);
        } else if tokens.eat("assembly") {
            tokens.expect(&module.assemblies.next_key().to_string())?;
            module.assemblies.push(tokens.parse()?);
        } else if tokens.eat("printf") {
            module.printf_formats.push(tokens.parse()?);
        } else {
            module.functions.push(parse_function(&mut tokens)?);
        }
        tokens.end_line()?;
    }
    verify_module(&module)
        .map_err(|error| ParseError { offset: error.loc.0 as usize, message: error.to_string() })?;
    Ok(module)
}

fn size_and_align<T: TryFrom<i128>>(tokens: &mut Tokens) -> Parsed<(T, u32)> {
    tokens.expect("size")?;
    let size = tokens.integer()?;
    tokens.expect("align")?;
    Ok((size, tokens.integer()?))
}

fn parse_global(tokens: &mut Tokens, id: GlobalId) -> Parsed<Global> {
    let loc = SourceLoc(tokens.offset() as u32);
    tokens.expect(&id.to_string())?;
    let (name, space) = (tokens.parse()?, tokens.parse()?);
    let (size, align) = size_and_align(tokens)?;
    let read_only = tokens.eat("read_only");
    let (linkage, hidden) = parse_linkage(tokens)?;
    let init = if tokens.eat("init") { tokens.parse()? } else { Vec::new() };
    let mut relocations = Vec::new();
    while AddressForm::from_name(tokens.peek_text()).is_some() {
        relocations.push(Relocation {
            form: tokens.parse()?,
            offset: tokens.parse()?,
            target: tokens.parse()?,
            addend: tokens.parse()?,
        });
    }
    let mut aliases = Vec::new();
    while tokens.eat("alias") {
        aliases.push(tokens.parse()?);
    }
    Ok(Global { name, space, size, align, init, relocations, read_only, linkage, hidden, aliases, loc })
}

fn parse_linkage(tokens: &mut Tokens) -> Parsed<(Linkage, bool)> {
    let is_stated = Linkage::from_name(tokens.peek_text()).is_some();
    let mut linkage = if is_stated { tokens.parse()? } else { Linkage::default() };
    if linkage == Linkage::Exported && tokens.eat("weak") {
        linkage = Linkage::Weak;
    }
    Ok((linkage, tokens.eat("hidden")))
}

fn parse_function(tokens: &mut Tokens) -> Parsed<Function> {
    let loc = SourceLoc(tokens.offset() as u32);
    let convention = tokens.parse()?;
    let mut func = Function::new(tokens.parse::<String>()?, convention);
    func.loc = loc;
    (func.linkage, func.hidden) = parse_linkage(tokens)?;
    if tokens.eat("->") {
        tokens.expect("(")?;
        func.signature.returns = tokens.list(")", |tokens| {
            let ty = tokens.parse()?;
            if tokens.eat("in") {
                func.signature.outputs.push(tokens.parse()?);
            }
            Ok(ty)
        })?;
    }
    if !tokens.at_line_end() {
        func.attributes = tokens.parse()?;
    }
    tokens.end_line()?;
    loop {
        if tokens.eat("arg") {
            func.signature.kernel_args.push(tokens.parse()?);
        } else if tokens.peek_text() == "alias" && next_word(tokens) == "{" {
            tokens.advance();
            func.aliases.push(tokens.parse()?);
        } else if tokens.peek_text() == "vector_hint" && next_word(tokens).starts_with('"') {
            tokens.advance();
            func.signature.vector_hint = tokens.parse()?;
        } else if tokens.eat("slot") {
            tokens.expect(&Slot::new(func.slots.len()).to_string())?;
            let (size, align) = size_and_align(tokens)?;
            func.slots.push(SlotData { size, align });
        } else {
            break;
        }
        tokens.end_line()?;
    }
    let mut body = Body { func, values: FxHashMap::default(), blocks: FxHashMap::default() };
    while !tokens.eat("end") {
        body.block(tokens)?;
    }
    body.finish()
}

/// What follows the next word, which tells a keyword from a block's name.
fn next_word<'a>(tokens: &Tokens<'a>) -> &'a str {
    let mut ahead = tokens.clone();
    ahead.advance();
    ahead.peek_text()
}

/// A name's meaning, and where it was first used if it has no definition yet.
struct Named<T> {
    item: T,
    undefined_at: Option<usize>,
}

struct Body<'a> {
    func: Function,
    values: FxHashMap<&'a str, Named<Value>>,
    blocks: FxHashMap<&'a str, Named<Block>>,
}

impl<'a> Body<'a> {
    fn finish(mut self) -> Parsed<Function> {
        let values = self.values.iter().filter_map(|(name, named)| Some((named.undefined_at?, *name)));
        let blocks = self.blocks.iter().filter_map(|(name, named)| Some((named.undefined_at?, *name)));
        if let Some((offset, name)) = values.chain(blocks).min() {
            return Err(ParseError { offset, message: format!("`{name}` is not defined") });
        }
        self.func.resolve_aliases();
        Ok(self.func)
    }

    fn block_named(&mut self, tokens: &mut Tokens<'a>) -> Parsed<&mut Named<Block>> {
        let (undefined_at, is_first) = (Some(tokens.offset()), self.blocks.is_empty());
        let named = self.blocks.entry(tokens.word()?).or_insert_with(|| Named {
            item: if is_first { Function::ENTRY } else { self.func.new_block() },
            undefined_at,
        });
        Ok(named)
    }

    fn meeting_point(&mut self, tokens: &mut Tokens<'a>, word: &str) -> Parsed<Option<Block>> {
        if !tokens.eat(word) {
            return Ok(None);
        }
        Ok(Some(if tokens.eat("never") { self.func.new_block() } else { self.block_named(tokens)?.item }))
    }

    fn block(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        let named = self.block_named(tokens)?;
        let block = named.item;
        if named.undefined_at.take().is_none() {
            return Err(tokens.error("this block is defined twice"));
        }
        if tokens.eat("(") {
            tokens.list(")", |tokens| {
                let name = tokens.word()?;
                let param = self.func.add_param(block, type_suffix(tokens)?);
                if block == Function::ENTRY && tokens.eat("in") {
                    self.func.signature.inputs.push(tokens.parse()?);
                } else if block == Function::ENTRY && tokens.eat("as") {
                    self.func.signature.passing.push(tokens.parse()?);
                }
                self.define(tokens, name, param)
            })?;
        }
        tokens.expect(":")?;
        self.func[block].merge = self.meeting_point(tokens, "merge")?;
        self.func[block].continue_at = self.meeting_point(tokens, "continue")?;
        loop {
            tokens.end_line()?;
            if let Some(terminator) = self.terminator(tokens)? {
                self.func[block].terminator = terminator;
                return tokens.end_line();
            }
            self.instruction(tokens, block)?;
        }
    }

    fn define(&mut self, tokens: &Tokens, name: &'a str, value: Value) -> Parsed<()> {
        match self.values.insert(name, Named { item: value, undefined_at: None }) {
            Some(Named { undefined_at: None, .. }) => {
                return Err(tokens.error(format!("`{name}` is defined twice")));
            }
            Some(Named { item, .. }) => self.func.replace(item, value),
            None => {}
        }
        Ok(())
    }

    fn instruction(&mut self, tokens: &mut Tokens<'a>, block: Block) -> Parsed<()> {
        let loc = SourceLoc(tokens.offset() as u32);
        let mut ahead = tokens.clone();
        ahead.advance();
        let (mut names, mut types) = (Vec::new(), Vec::new());
        if matches!(ahead.peek_text(), "=" | ":" | ",") {
            let results = tokens.list("=", |tokens| Ok((tokens.word()?, type_suffix(tokens)?)))?;
            (names, types) = results.into_iter().unzip();
        }
        let op: Op = tokens.parse()?;
        let args = self.operands(tokens)?;
        let flags = if tokens.eat("!") { tokens.parse()? } else { Flags::empty() };
        let inst = self.func.new_inst(op, flags, &args, &types, loc);
        self.func[block].insts.push(inst);
        names
            .into_iter()
            .zip(self.func.results(inst))
            .try_for_each(|(name, value)| self.define(tokens, name, value))
    }

    fn terminator(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Option<Terminator>> {
        Ok(Some(if tokens.eat("jump") {
            Terminator::Jump(self.edge(tokens)?)
        } else if tokens.eat("branch") {
            let condition = self.operand(tokens)?;
            let mut edge = || tokens.expect(",").and_then(|()| self.edge(tokens));
            Terminator::Branch(condition, [edge()?, edge()?])
        } else if tokens.eat("return") {
            let values = self.operands(tokens)?;
            Terminator::Return(self.func.new_list(&values))
        } else if tokens.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn edge(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Edge> {
        let block = self.block_named(tokens)?.item;
        let args =
            if tokens.eat("(") { tokens.list(")", |tokens| self.operand(tokens))? } else { Vec::new() };
        Ok(self.func.edge(block, &args))
    }

    fn operands(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Vec<Value>> {
        let mut values = Vec::new();
        let mut more = !tokens.at_line_end() && tokens.peek_text() != "!";
        while more {
            values.push(self.operand(tokens)?);
            more = tokens.eat(",");
        }
        Ok(values)
    }

    fn operand(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Value> {
        match (tokens.peek(), tokens.peek_text()) {
            (Token::Integer, _) => {
                let (value, ty) = (tokens.integer::<i128>()?, type_suffix(tokens)?);
                if value > ty.mask().into() || value < -i128::from(ty.sign_bit()) {
                    return Err(tokens.error(format!("{value} does not fit in {ty}")));
                }
                Ok(self.func.constant(ty, value as u64))
            }
            (Token::Float, _) => {
                let (text, ty) = (tokens.advance(), type_suffix(tokens)?);
                let bits = match ty {
                    Type::B32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
                    Type::B64 => text.parse::<f64>().ok().map(f64::to_bits),
                    _ => None,
                };
                let bits = bits.ok_or_else(|| tokens.error("write a float of this width as its bits"))?;
                Ok(self.func.constant(ty, bits))
            }
            (_, "true" | "false") => Ok(self.func.constant(Type::Bool, tokens.parse::<bool>()?.into())),
            (_, "undef") => {
                tokens.advance();
                Ok(self.func.undef(type_suffix(tokens)?))
            }
            _ => {
                let undefined_at = Some(tokens.offset());
                let entry = self.values.entry(tokens.take(Token::Word, "a value")?);
                Ok(entry
                    .or_insert_with(|| Named { item: self.func.placeholder(Type::B32), undefined_at })
                    .item)
            }
        }
    }
}

fn type_suffix(tokens: &mut Tokens) -> Parsed<Type> {
    if tokens.eat(":") { tokens.parse() } else { Ok(Type::B32) }
}
