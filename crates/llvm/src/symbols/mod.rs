//! The state of reading one module: which functions and globals have been asked for, and what they became.

mod exports;
mod expression;
mod globals;
mod initializer;
mod settings;

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::op::Space;
use wavesmith_ir::{Convention, FuncId, Function, Services};

use crate::error::{Error, Result};
use crate::intrinsics::Intrinsic;
use crate::syntax::header::Header;
use crate::syntax::instruction::{Term, TermKind};
use crate::syntax::metadata::Node;
use crate::syntax::name::Name;
use crate::syntax::outline::Outline;
use crate::syntax::symbol::{Form, SymbolKind};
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
    /// The instructions made so far that count towards `limits::MAX_EXPANSION`.
    pub expansion: usize,
    /// This and the next are keyed by the index of the symbol in the outline.
    functions: FxHashMap<usize, (FuncId, Rc<Header<'a>>)>,
    globals: FxHashMap<usize, (expression::Constant, Space)>,
    /// The variables in `@llvm.used`, likewise.
    kept: FxHashSet<usize>,
    exports: exports::Exports,
    checked_groups: FxHashMap<u32, bool>,
    /// The functions that have been asked for, and whose places in the module are still to be filled.
    pub pending_functions: VecDeque<(FuncId, Rc<Header<'a>>)>,
    pending_globals: Vec<globals::Pending>,
    data_bytes: u64,
    /// The end of the last variable that the input has given an address in LDS.
    laid_out_lds: u32,
    /// How many expressions and aliases enclose the constant that is being read.
    constant_depth: usize,
}

impl<'a> Context<'a> {
    pub fn new(outline: &'a Outline<'a>, source_lines: bool) -> Context<'a> {
        Context {
            outline,
            types: Types::default(),
            output: Output { processors: outline.processor.iter().cloned().collect(), ..Output::default() },
            intrinsics: FxHashMap::default(),
            debug_locations: source_lines.then(Vec::new),
            expansion: 0,
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            kept: FxHashSet::default(),
            exports: exports::Exports::default(),
            checked_groups: FxHashMap::default(),
            pending_functions: VecDeque::new(),
            pending_globals: Vec::new(),
            data_bytes: 0,
            laid_out_lds: 0,
            constant_depth: 0,
        }
    }

    /// Asks for the function that a call at `at` names.
    pub fn callee(&mut self, symbol: usize, at: u32) -> Result<(FuncId, Rc<Header<'a>>)> {
        let (index, name) = (self.resolve(symbol, at)?, &self.outline.symbols[symbol].name);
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
        let header = Header::of(self, index)?;
        let id = self.output.module.functions.push(Function::new("", header.convention));
        let function = (id, Rc::new(header));
        self.functions.insert(index, function.clone());
        self.pending_functions.push_back(function.clone());
        Ok(function)
    }

    /// The index of a symbol, after following the aliases that are plain names.
    fn resolve(&mut self, mut index: usize, at: u32) -> Result<usize> {
        let outline = self.outline;
        for _ in 0..wavesmith_ir::limits::MAX_NESTING {
            if outline.symbols[index].kind != SymbolKind::Data
                || self.globals.contains_key(&index)
                || outline.prefix(index)?.form != Form::Alias
            {
                return Ok(index);
            }
            // What is wrong with any other alias is reported if it is asked for.
            let Ok(Term { kind: TermKind::Global(target), .. }) = outline.value(&mut self.types, index)
            else {
                return Ok(index);
            };
            index = target;
        }
        Err(Error::limit(at, "the length of the chain of aliases", wavesmith_ir::limits::MAX_NESTING))
    }

    pub fn finish(mut self) -> Result<Output> {
        if self.output.module.functions.is_empty() {
            return Ok(self.output);
        }
        self.check_hidden_arguments()?;
        self.finish_exports()?;
        self.read_initializers()?;
        let module = &mut self.output.module;
        let sized = self.functions.values().filter(|(_, header)| header.states_lds_size);
        let sized: FxHashSet<u32> = sized.map(|(_, header)| header.at).collect();
        let has_other_lds =
            module.globals.values().any(|global| global.space == Space::Lds && global.size > 0);
        for func in module.functions.values_mut().filter(|func| func.signature.convention.is_entry()) {
            // Without the input's own figure, or with variables still to place, all that it has laid out is kept free.
            if !sized.contains(&func.loc.0) || has_other_lds {
                func.attributes.reserved_lds = func.attributes.reserved_lds.max(self.laid_out_lds);
            }
            if module.printf_formats.is_empty() && func.signature.convention == Convention::Kernel {
                func.attributes.unused_services |= Services::PRINTF;
            }
        }
        if let Some(locations) = &self.debug_locations {
            self.output.source_lines = SourceLines::resolve(self.outline, locations);
        }
        Ok(self.output)
    }

    /// Mesa's runtime lays them out in a way of its own.
    fn check_hidden_arguments(&self) -> Result<()> {
        match &self.outline.triple {
            Some((triple, at))
                if triple.contains("mesa3d")
                    && self.intrinsics.contains_key(&Name::Text("llvm.amdgcn.implicitarg.ptr".into())) =>
            {
                Err(Error::unsupported(*at, "reading the hidden arguments of `mesa3d`"))
            }
            _ => Ok(()),
        }
    }
}
