//! The state of reading one module: which functions and globals have been asked for, and what they became.

mod exports;
mod expression;
mod globals;
mod initializer;
mod linkage;
mod prototypes;
mod settings;

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::op::Space;
use wavesmith_ir::{Convention, FuncId, Function, Services, Symbol};

use crate::Output;
use crate::error::{Error, Result};
use crate::intrinsics::Intrinsic;
use crate::syntax::attributes::CalleeAttributes;
use crate::syntax::header::Header;
use crate::syntax::instruction::{Term, TermKind};
use crate::syntax::metadata::Node;
use crate::syntax::name::Name;
use crate::syntax::outline::Outline;
use crate::syntax::source_map;
use crate::syntax::symbol::{Form, SymbolKind};
use crate::types::Types;

pub use linkage::Reach;
pub use prototypes::Prototype;

pub struct Context<'a> {
    pub reach: Reach,
    pub outline: &'a Outline<'a>,
    pub types: Types,
    pub output: Output,
    /// The intrinsics seen so far, by their full names.
    pub intrinsics: FxHashMap<Name<'a>, Intrinsic>,
    /// The offset and `!dbg` node of each instruction and function, if they are wanted.
    pub debug_locations: Option<Vec<(u32, Node)>>,
    /// The instructions made so far that count towards `limits::MAX_EXPANSION`.
    pub expansion: usize,
    /// Code object version 4 has another layout of the hidden arguments.
    pub is_for_version_4: bool,
    /// This and the next are keyed by the index of the symbol in the outline.
    functions: FxHashMap<usize, (FuncId, Rc<Header<'a>>)>,
    globals: FxHashMap<usize, (expression::Constant, Space)>,
    /// The variables in `@llvm.used`, likewise.
    kept: FxHashSet<usize>,
    exports: exports::Exports,
    prototypes: FxHashMap<Prototype, FuncId>,
    checked_groups: FxHashMap<u32, CalleeAttributes>,
    /// The functions that have been asked for, and whose places in the module are still to be filled.
    pending_functions: VecDeque<(FuncId, Rc<Header<'a>>)>,
    pending_globals: Vec<globals::Pending>,
    data_bytes: u64,
    /// The end of the last variable that the input has given an address in LDS.
    laid_out_lds: u32,
    /// How many expressions and aliases enclose the constant that is being read.
    constant_depth: usize,
}

impl<'a> Context<'a> {
    pub fn new(outline: &'a Outline<'a>, source_lines: bool, reach: Reach) -> Context<'a> {
        Context {
            reach,
            outline,
            types: Types::default(),
            output: Output { processors: outline.processor.iter().cloned().collect(), ..Output::default() },
            intrinsics: FxHashMap::default(),
            debug_locations: source_lines.then(Vec::new),
            expansion: 0,
            is_for_version_4: false,
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            kept: FxHashSet::default(),
            exports: exports::Exports::default(),
            prototypes: FxHashMap::default(),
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
        let (index, name) = (self.resolve(symbol, at)?, &self.outline.symbols.name(symbol));
        match self.outline.symbols.kind(index) {
            SymbolKind::Definition { .. } | SymbolKind::Declaration => self.request_function(index),
            SymbolKind::Data => Err(Error::unsupported(at, format!("an indirect call through `@{name}`"))),
        }
    }

    /// Whether the symbol stands for a function, and not for data.
    pub fn names_function(&mut self, symbol: usize, at: u32) -> Result<bool> {
        self.resolve(symbol, at).map(|index| self.is_function(index))
    }

    fn request_function(&mut self, index: usize) -> Result<(FuncId, Rc<Header<'a>>)> {
        if let Some(known) = self.functions.get(&index) {
            return Ok(known.clone());
        }
        let mut header = Header::of(self, index)?;
        let id = self.output.module.functions.push(Function::new("", header.convention));
        self.note_function(Symbol::Function(id), index, &header);
        header.linkage = self.reach.linkage(index, header.linkage);
        let function = (id, Rc::new(header));
        self.functions.insert(index, function.clone());
        self.pending_functions.push_back(function.clone());
        Ok(function)
    }

    /// The index of a symbol, after following the aliases that are plain names.
    fn resolve(&mut self, mut index: usize, at: u32) -> Result<usize> {
        let outline = self.outline;
        for _ in 0..wavesmith_ir::limits::MAX_NESTING {
            if outline.symbols.kind(index) != SymbolKind::Data || self.globals.contains_key(&index) {
                return Ok(index);
            }
            let prefix = outline.prefix(index)?;
            if prefix.form != Form::Alias {
                return Ok(index);
            }
            self.note_alias(index, prefix.linkage);
            // What is wrong with any other alias is reported if it is asked for.
            let Ok(Term { kind: TermKind::Global(target), .. }) = outline.value(&mut self.types, index)
            else {
                return Ok(index);
            };
            index = target;
        }
        Err(Error::limit(at, "the length of the chain of aliases", wavesmith_ir::limits::MAX_NESTING))
    }

    /// Reads all that has been asked for, and all that this names.
    fn read_pending(&mut self) -> Result<()> {
        while !self.pending_functions.is_empty() || !self.pending_globals.is_empty() {
            while let Some((id, header)) = self.pending_functions.pop_front() {
                self.output.module.functions[id] = crate::body::translate(self, &header)?;
            }
            self.read_initializers()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Output> {
        self.read_pending()?;
        self.request_exported_data()?;
        self.read_pending()?;
        self.name_functions()?;
        self.check_hidden_arguments()?;
        if self.reach.is_in_library() && self.laid_out_lds > 0 {
            return Err(Error::unsupported(0, "linking LDS that has been laid out"));
        }
        let module = &mut self.output.module;
        let sized = self.functions.values().filter(|(_, header)| header.states_lds_size);
        let sized: FxHashSet<u32> = sized.map(|(_, header)| header.loc().0).collect();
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
            self.output.source_map = source_map::resolve(self.outline, locations);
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
