//! An input read into IR.

mod made_for;

use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::{BlockData, FuncId, Function, KernelRole, Module, Op, SourceLoc};

use self::made_for::MadeFor;
use crate::{Diagnostic, Error, ErrorKind, Input, Location, MAX_INPUT_BYTES, Options};

/// How many entry points a message lists by name.
const NAMES_SHOWN: usize = 8;

pub(crate) struct Source<'a> {
    pub input: Input<'a>,
    pub module: Module,
    made_for: MadeFor,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Source<'a> {
    pub fn new(input: Input<'a>, module: Module) -> Self {
        Self { input, module, made_for: MadeFor::default(), warnings: Vec::new() }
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

        let refusal = |error: llvm::Error| {
            let kind = match error.kind() {
                llvm::ErrorKind::Invalid => ErrorKind::Invalid,
                llvm::ErrorKind::Unsupported => ErrorKind::Unsupported,
                llvm::ErrorKind::Limit => ErrorKind::Limit,
            };
            // Bitcode has no line to show.
            let is_text = !text[..text.len().min(64)].contains(&0);
            Error::new(kind, &error).at(is_text.then(|| Location::in_text(text, error.offset())))
        };
        let read = |entry| llvm::read(text, &llvm::Options { entry, ..llvm::Options::default() });
        let mut output = read(options.entry.as_deref()).map_err(refusal)?;
        let functions = &output.module.functions;
        if let Some(name) = &options.entry
            && !output.module.entry_points().any(|id| functions[id].name == *name)
        {
            // The error will list the entry points that there are.
            output = read(None).unwrap_or(output);
        }
        let warnings = output.warnings.into_iter().map(|warning| Diagnostic {
            location: Some(Location::in_text(text, warning.offset)),
            ..Diagnostic::new(warning.message)
        });
        Ok(Self {
            made_for: MadeFor {
                processors: output.processors,
                wave_size: output.wave_size,
                xnack: output.xnack,
                sramecc: output.sramecc,
                version: output.code_object_version.and_then(crate::CodeObjectVersion::from_number),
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

    /// The entry points to compile. There is at least one, and those that the runtime launches itself come last.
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
            None => Err(Error::new(ErrorKind::Unsupported, "the input has no kernel or shader")
                .with_help("an ordinary function is compiled only into the entry points that call it")),
        }
    }

    /// The function of an entry point, moved out of the module unless a call needs it there.
    pub fn take(&mut self, id: FuncId, is_called: bool) -> Function {
        let function = &mut self.module.functions[id];
        if is_called {
            function.clone()
        } else {
            std::mem::replace(function, Function::new("", function.signature.convention))
        }
    }

    /// Whether any function calls an entry point.
    pub fn calls_entry_points(&self) -> bool {
        let is_entry = |id: FuncId| self.module.functions[id].signature.convention.is_entry();
        self.module
            .functions
            .values()
            .flat_map(operations)
            .any(|op| matches!(op, Op::Call(id) if is_entry(id)))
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

pub(crate) fn locate(input: Input<'_>, loc: SourceLoc) -> Option<Location> {
    match input {
        _ if loc == SourceLoc::default() => None,
        Input::LlvmIr(text) | Input::IrText(text) => Some(Location::in_text(text, loc.0 as usize)),
        Input::SpirV(_) => Some(Location::Word(loc.0 as usize)),
        Input::Module(_) | Input::Bundle(_) => None,
    }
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
