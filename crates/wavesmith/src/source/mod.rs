//! An input read into IR.

mod made_for;
mod undefined;

use wavesmith_debug::SourceMap;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::{BlockData, FuncId, Function, KernelRole, Module, Op, Symbol};
use wavesmith_isa as isa;

pub(crate) use self::made_for::MadeFor;
use crate::link::{self, Unlinked};
use crate::{Diagnostic, Error, ErrorKind, Input, Location, MAX_INPUT_BYTES, Options, Target};

/// How many entry points a message lists by name.
const NAMES_SHOWN: usize = 8;

pub(crate) struct Source<'a> {
    pub input: Input<'a>,
    pub module: Module,
    made_for: MadeFor,
    pub warnings: Vec<Diagnostic>,
    /// Whether other objects may be linked with this one, so that its functions get symbols.
    pub is_open: bool,
    /// The input names nothing for others, so its internal functions are what it is compiled for.
    is_all_internal: bool,
    /// The debug information of each input, with that of its libraries. Empty if there is none.
    pub maps: Vec<SourceMap>,
    unlinked: Unlinked,
}

impl<'a> Source<'a> {
    pub fn new(input: Input<'a>, module: Module) -> Self {
        Self {
            input,
            module,
            made_for: MadeFor::default(),
            warnings: Vec::new(),
            is_open: false,
            is_all_internal: false,
            maps: Vec::new(),
            unlinked: Unlinked::default(),
        }
    }

    /// Reads the input and settles its symbols. Also gives the machine to compile for.
    pub fn load(input: Input<'a>, target: &Target, options: &Options) -> Result<(Self, isa::Target), Error> {
        let mut source = Self::read(input, options)?;
        let entries = source.entry_points(options.entry.as_deref())?;
        let mut machine = source.machine(target, &entries, options)?;
        let has_entries =
            entries.iter().any(|&id| source.module.functions[id].attributes.role == KernelRole::Normal);
        source.is_open = options.export_functions || !has_entries;
        if source.is_open {
            // The linker that follows must find them, and an object has one kind of symbol.
            source.module.globals.values_mut().for_each(|global| global.hidden = false);
            source.is_all_internal = source.roots(options)?.is_empty();
        }
        if !options.libraries.is_empty() {
            machine = source.link(machine, options)?;
        }
        if source.settle_undefined(options, options.allow_undefined || !has_entries)? && !source.is_open {
            return Self::load(input, target, &Options { export_functions: true, ..options.clone() });
        }
        if source.roots(options)?.is_empty() {
            return Err(Error::new(ErrorKind::Unsupported, "the input has no kernel or shader")
                .with_help("nor does it define a function, or a variable that another module could use"));
        }
        source.module.inlinings = (!source.maps.is_empty()).then(Default::default);
        Ok((source, machine))
    }

    /// A library that leaves xnack or sramecc no choice narrows the machine.
    fn link(&mut self, mut machine: isa::Target, options: &Options) -> Result<isa::Target, Error> {
        let (roots, unlinked) = (self.roots(options)?, std::mem::take(&mut self.unlinked));
        let mut map = self.maps.pop().unwrap_or_default();
        let libraries =
            link::link(self.input, &mut self.module, &mut map, unlinked, &roots, machine, options)?;
        self.maps.extend((options.keeps_lines() && !map.is_empty()).then_some(map));
        for (library, made_for) in libraries {
            let (own, known) = (std::mem::replace(&mut self.made_for, made_for), self.warnings.len());
            machine = self
                .machine(&machine.into(), &[], options)
                .map_err(|it| it.in_library(library.as_deref()))?;
            self.warnings[known..].iter_mut().for_each(|warning| warning.library.clone_from(&library));
            self.made_for = own;
        }
        Ok(machine)
    }

    pub fn read(input: Input<'a>, options: &Options) -> Result<Self, Error> {
        if input.bytes().len() > MAX_INPUT_BYTES {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the input is larger than the limit of {MAX_INPUT_BYTES} bytes"),
            ));
        }
        match input {
            Input::LlvmIr(text) => Self::read_llvm(text, options),
            Input::IrText(text) => {
                Ok(Self::from_verified(input, parse_text(text, wavesmith_ir::text::parse_module)?))
            }
            Input::Module(module) => {
                wavesmith_ir::verify_module(module).map_err(|error| Error::new(ErrorKind::Invalid, error))?;
                Ok(Self::from_verified(input, module.clone()))
            }
            Input::Bundle(_) => {
                Err(Error::new(ErrorKind::Unsupported, "an offload bundle holds another bundle"))
            }
            Input::SpirV(_) => {
                Err(Error::new(ErrorKind::Unsupported, "this build of Wavesmith does not read SPIR-V")
                    .with_help("enable the cargo feature `spirv`"))
            }
        }
    }

    fn from_verified(input: Input<'a>, mut module: Module) -> Self {
        module.functions.values_mut().for_each(empty_unreached_blocks);
        Self::new(input, module)
    }

    #[cfg(feature = "llvm")]
    fn read_llvm(text: &'a [u8], options: &Options) -> Result<Self, Error> {
        use wavesmith_llvm as llvm;

        let refusal = |error| llvm_refusal(text, error);
        // A library may ask for what the entry points do not reach.
        let kept = (!options.libraries.is_empty()).then(|| std::sync::Arc::new(text.to_vec()));
        let parsed = kept.clone().map(|bytes| llvm::Parsed::new(bytes)).transpose().map_err(refusal)?;
        let read = |entry| {
            let options = llvm::Options {
                entry,
                export_functions: options.export_functions,
                source_lines: options.keeps_lines(),
            };
            parsed.as_ref().map_or_else(|| llvm::read(text, &options), |parsed| parsed.read(&options))
        };
        let mut output = read(options.entry.as_deref()).map_err(refusal)?;
        let functions = &output.module.functions;
        if let Some(name) = &options.entry
            && !output.module.entry_points().any(|id| functions[id].name == *name)
        {
            // The error will list the entry points that there are.
            output = read(None).unwrap_or(output);
        }
        let made_for = MadeFor::take(&mut output);
        let warnings = output.warnings.into_iter().map(|warning| {
            Diagnostic::new(warning.message)
                .at_source(Input::LlvmIr(text), wavesmith_ir::SourceLoc(warning.offset as u32))
        });
        Ok(Self {
            made_for,
            maps: Vec::from_iter(Some(output.source_map).filter(|map| !map.is_empty())),
            unlinked: Unlinked {
                links: output.links,
                file: parsed.zip(kept).map(|(parsed, bytes)| link::File::of_llvm_input(parsed, bytes)),
            },
            warnings: warnings.collect(),
            ..Self::new(Input::LlvmIr(text), output.module)
        })
    }

    #[cfg(not(feature = "llvm"))]
    fn read_llvm(_: &'a [u8], _: &Options) -> Result<Self, Error> {
        Err(Error::new(ErrorKind::Unsupported, "this build of Wavesmith does not read LLVM IR")
            .with_help("enable the cargo feature `llvm`"))
    }

    /// The entry points to compile. Those that the runtime launches itself come last.
    pub fn entry_points(&self, wanted: Option<&str>) -> Result<Vec<FuncId>, Error> {
        let name = |id: FuncId| self.module.functions[id].name.as_str();
        let is_wanted = |id: FuncId| wanted.is_none_or(|wanted| wanted == name(id));
        let has_role = |id: FuncId| self.module.functions[id].attributes.role != KernelRole::Normal;
        let mut chosen: Vec<_> =
            self.module.entry_points().filter(|&id| is_wanted(id) || has_role(id)).collect();
        chosen.sort_by_key(|&id| has_role(id));
        match wanted {
            _ if chosen.iter().any(|&id| is_wanted(id)) => Ok(chosen),
            Some(wanted) => {
                let mut names: Vec<_> = self.module.entry_points().map(name).take(NAMES_SHOWN + 1).collect();
                names.iter_mut().skip(NAMES_SHOWN).for_each(|name| *name = "...");
                let error =
                    Error::new(ErrorKind::Options, format!("the input has no entry point `{wanted}`"));
                Err(if names.is_empty() {
                    error
                } else {
                    error.with_help(format!("it has: {}", names.join(", ")))
                })
            }
            None => Ok(chosen),
        }
    }

    /// The functions to compile beside the entry points. Each gets its own symbol if it is public, and its aliases.
    pub fn exported_functions(&self) -> impl Iterator<Item = FuncId> {
        let is_named = |function: &Function| {
            function.linkage.is_public()
                || !function.aliases.is_empty()
                || self.is_all_internal && function.linkage.has_body()
        };
        let is_wanted = move |it: &Function| {
            self.is_open && is_named(it) || it.attributes.has_handle && it.linkage.has_body()
        };
        let functions = self.module.functions.iter();
        functions
            .filter(move |(_, it)| !it.signature.convention.is_entry() && is_wanted(it))
            .map(|(id, _)| id)
    }

    /// All that the object will have a name for.
    fn roots(&self, options: &Options) -> Result<Vec<Symbol>, Error> {
        let functions =
            self.entry_points(options.entry.as_deref())?.into_iter().chain(self.exported_functions());
        let globals = self.module.globals.iter().filter(|(_, global)| global.is_visible());
        Ok(functions.map(Symbol::Function).chain(globals.map(|(id, _)| Symbol::Global(id))).collect())
    }
}

/// The verifier does not look into these blocks, so they could name a function or a global that does not exist.
fn empty_unreached_blocks(function: &mut Function) {
    let cfg = Cfg::of(function);
    for (_, data) in function.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
        *data = BlockData::default();
    }
}

pub(crate) fn operations(function: &Function) -> impl Iterator<Item = Op> {
    function.blocks.values().flat_map(|block| &block.insts).map(|&inst| function[inst].op)
}

#[cfg(feature = "llvm")]
pub(crate) fn llvm_refusal(bytes: &[u8], error: wavesmith_llvm::Error) -> Error {
    let kind = match error.kind() {
        wavesmith_llvm::ErrorKind::Invalid => ErrorKind::Invalid,
        wavesmith_llvm::ErrorKind::Unsupported => ErrorKind::Unsupported,
        wavesmith_llvm::ErrorKind::Limit => ErrorKind::Limit,
    };
    let mut refusal = Error::new(kind, &error);
    refusal.diagnostic_mut().place_in(bytes, error.offset());
    refusal
}

/// Runs one of the parsers of our own text forms.
pub(crate) fn parse_text<T>(
    bytes: &[u8],
    parse: impl FnOnce(&str) -> wavesmith_ir::text::Parsed<T>,
) -> Result<T, Error> {
    parse(&String::from_utf8_lossy(bytes)).map_err(|error| {
        Error::new(ErrorKind::Invalid, &error.message).at(Some(Location::in_text(bytes, error.offset)))
    })
}
