//! The state of reading one module: which functions and globals have been asked for, and what they became.

mod globals;

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavesmith_ir::{FuncId, Function, GlobalId};

use crate::error::{Error, Result};
use crate::intrinsics::Intrinsic;
use crate::syntax::header::{self, Header};
use crate::syntax::metadata::Node;
use crate::syntax::outline::{Outline, SymbolKind};
use crate::syntax::tokens::{Name, Token};
use crate::types::Types;
use crate::{Output, SourceLines};

pub struct Context<'a> {
    pub outline: &'a Outline<'a>,
    pub types: Types,
    pub output: Output,
    /// The intrinsics seen so far, by their full names.
    pub intrinsics: FxHashMap<Name<'a>, Intrinsic>,
    /// The offset and `!dbg` node of each instruction, if they are wanted.
    pub debug_locations: Option<Vec<(u32, Node)>>,
    /// This and the next are keyed by the index of the symbol in the outline.
    functions: FxHashMap<usize, (FuncId, Rc<Header<'a>>)>,
    globals: FxHashMap<usize, GlobalId>,
    pending_functions: VecDeque<(FuncId, Rc<Header<'a>>)>,
    pending_globals: Vec<globals::Pending>,
    data_bytes: u64,
}

impl<'a> Context<'a> {
    pub fn new(outline: &'a Outline<'a>, source_lines: bool) -> Context<'a> {
        Context {
            outline,
            types: Types::default(),
            output: Output { triple: outline.triple.as_deref().map(str::to_owned), ..Output::default() },
            intrinsics: FxHashMap::default(),
            debug_locations: source_lines.then(Vec::new),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            pending_functions: VecDeque::new(),
            pending_globals: Vec::new(),
            data_bytes: 0,
        }
    }

    /// Asks for all entry points, or for the one of this name.
    pub fn request_entry_points(&mut self, only: Option<&str>) -> Result<()> {
        for (index, symbol) in self.outline.symbols.iter().enumerate() {
            let SymbolKind::Definition { convention, .. } = symbol.kind else { continue };
            if only.is_none_or(|name| name == symbol.name.symbol())
                && header::convention(convention, symbol.at)?.is_entry()
            {
                let (_, header) = self.request_function(index)?;
                let output = &mut self.output;
                output.wave_size = output.wave_size.or(header.attributes.wave_size);
                if output.target_cpu.is_none() {
                    output.target_cpu = header.target_cpu.as_deref().map(str::to_owned);
                }
            }
        }
        Ok(())
    }

    /// Asks for the function that a call at `at` names.
    pub fn callee(&mut self, name: &Name<'a>, at: u32) -> Result<(FuncId, Rc<Header<'a>>)> {
        let index = self.resolve(name, at)?;
        match self.outline.symbols[index].kind {
            SymbolKind::Definition { .. } => self.request_function(index),
            SymbolKind::Declaration => {
                Err(Error::unsupported(at, format!("a call to the undefined function `@{name}`")))
            }
            SymbolKind::Data => Err(Error::unsupported(at, format!("an indirect call through `@{name}`"))),
        }
    }

    fn request_function(&mut self, index: usize) -> Result<(FuncId, Rc<Header<'a>>)> {
        if let Some(known) = self.functions.get(&index) {
            return Ok(known.clone());
        }
        let symbol = &self.outline.symbols[index];
        let header = Header::parse(self.outline, &mut self.types, symbol, &mut self.output.warnings)?;
        let id = self.output.module.functions.push(Function::new("", header.convention));
        let function = (id, Rc::new(header));
        self.functions.insert(index, function.clone());
        self.pending_functions.push_back(function.clone());
        Ok(function)
    }

    /// A function that has been asked for, and whose place in the module is still to be filled.
    pub fn next_function(&mut self) -> Option<(FuncId, Rc<Header<'a>>)> {
        self.pending_functions.pop_front()
    }

    /// The index of a symbol, after following aliases.
    fn resolve(&mut self, name: &Name<'a>, at: u32) -> Result<usize> {
        let mut name = name.clone();
        for _ in 0..wavesmith_ir::limits::MAX_NESTING {
            let undeclared = || Error::invalid(at, format!("`@{name}` is not declared"));
            let index = *self.outline.symbol_names.get(&name).ok_or_else(undeclared)?;
            let symbol = &self.outline.symbols[index];
            if symbol.kind != SymbolKind::Data || self.globals.contains_key(&index) {
                return Ok(index);
            }
            let mut tokens = self.outline.tokens(symbol.at);
            globals::Prefix::parse(&mut tokens)?;
            if !tokens.eat_word("alias") {
                return Ok(index);
            }
            self.types.parse(self.outline, &mut tokens)?;
            tokens.expect(Token::Comma)?;
            let target_type = self.types.parse(self.outline, &mut tokens);
            if target_type.is_err() || tokens.peek() != Token::Global {
                return Err(Error::unsupported(symbol.at, "an alias of a constant expression"));
            }
            name = tokens.name(Token::Global)?;
        }
        Err(Error::limit(at, "the length of the chain of aliases", wavesmith_ir::limits::MAX_NESTING))
    }

    pub fn finish(mut self) -> Result<Output> {
        if !self.output.module.functions.is_empty() {
            self.request_exported_globals()?;
        }
        self.read_initializers()?;
        if let Some(locations) = &self.debug_locations {
            self.output.source_lines = SourceLines::resolve(self.outline, locations);
        }
        Ok(self.output)
    }
}
