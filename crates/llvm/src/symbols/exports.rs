//! What the host can find in a module: entry points, functions, variables, their aliases, and the kernels that run its
//! constructors and destructors.

use rustc_hash::FxHashMap;
use wavesmith_ir::op::Space;
use wavesmith_ir::{
    Alias, Convention, FuncId, KernelRole, LIFETIME_KERNELS, LifetimeCall, Linkage, SourceLoc, limits,
};

use super::{Context, Reach};
use crate::Options;
use crate::error::{Error, Result, within};
use crate::syntax::header;
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::{Term, TermKind};
use crate::syntax::name::Name;
use crate::syntax::symbol::{Form, Prefix, SymbolKind};
use crate::types::{Scalar, Ty};

const LIFETIME_LISTS: [(&str, KernelRole); 2] =
    [("llvm.global_ctors", KernelRole::Init), ("llvm.global_dtors", KernelRole::Fini)];

/// Symbols, by their indices in the outline.
#[derive(Default)]
pub struct Exports {
    variables: Vec<usize>,
    /// Each alias of data, with what it resolves to.
    data_aliases: Vec<(usize, usize)>,
    /// The aliases of each function.
    function_aliases: FxHashMap<usize, Vec<usize>>,
    /// The names of each entry point that has others than its own.
    renamed: Vec<(FuncId, Vec<String>)>,
    /// Whether a linker may follow, so that functions and hidden variables count too.
    is_for_linker: bool,
}

impl<'a> Context<'a> {
    /// Asks for all that the host or another module will look for.
    pub fn request_roots(&mut self, options: &Options) -> Result<()> {
        let is_entry = |(_, kind)| match kind {
            SymbolKind::Definition { convention } => !matches!(convention, "" | "amdgpu_gfx"),
            _ => false,
        };
        self.exports.is_for_linker = options.export_functions || !self.outline.symbols.kinds().any(is_entry);
        self.find_exports()?;
        self.request_entry_points(options.entry)?;
        self.list_lifetime_calls()?;
        if self.reach == Reach::All {
            self.output.module.add_lifetime_kernels(&std::mem::take(&mut self.output.links.lifetime_calls));
        }
        if self.exports.is_for_linker { self.request_public_functions() } else { Ok(()) }
    }

    /// If the module offers nothing at all, its internal functions are read instead.
    fn request_public_functions(&mut self) -> Result<()> {
        let mut internal = Vec::new();
        for (index, kind) in self.outline.symbols.kinds() {
            if !matches!(kind, SymbolKind::Definition { convention: "" | "amdgpu_gfx" }) {
                continue;
            }
            if self.outline.linkage(index)?.is_public() || self.exports.function_aliases.contains_key(&index)
            {
                self.request_function(index)?;
            } else {
                internal.push(index);
            }
        }
        let Exports { variables, data_aliases, .. } = &self.exports;
        if self.output.module.functions.is_empty() && variables.is_empty() && data_aliases.is_empty() {
            internal.into_iter().try_for_each(|index| self.request_function(index).map(drop))?;
        }
        Ok(())
    }

    /// Asks for all entry points, or for the one of this name and those that the runtime launches itself.
    fn request_entry_points(&mut self, only: Option<&str>) -> Result<()> {
        let is_lifetime = |name: &str| LIFETIME_KERNELS.iter().any(|kernel| kernel.0 == name);
        let is_wanted = |name: &str| only.is_none_or(|only| only == name) || is_lifetime(name);
        for (index, kind) in self.outline.symbols.kinds() {
            let SymbolKind::Definition { convention } = kind else { continue };
            if matches!(convention, "" | "amdgpu_gfx") {
                continue;
            }
            let aliases = self.exports.function_aliases.remove(&index).unwrap_or_default();
            let keeps_name = aliases.is_empty() || self.outline.linkage(index)? != Linkage::Internal;
            let named = keeps_name.then_some(index).into_iter().chain(aliases.iter().copied());
            let names: Vec<_> = named
                .map(|index| self.outline.symbols.name(index).symbol())
                .filter(|name| is_wanted(name))
                .collect();
            if !names.is_empty()
                && header::convention(convention, self.outline.symbols.get(index).at)?.is_entry()
            {
                let (id, _) = self.request_function(index)?;
                if !aliases.is_empty() {
                    self.exports.renamed.push((id, names));
                }
            }
        }
        Ok(())
    }

    fn is_exported(&self, prefix: &Prefix) -> bool {
        prefix.linkage.is_public() && (!prefix.hidden || self.exports.is_for_linker)
    }

    fn find_exports(&mut self) -> Result<()> {
        for (index, _) in self.outline.symbols.kinds().filter(|&(_, kind)| kind == SymbolKind::Data) {
            let (symbol, prefix) = (self.outline.symbols.get(index), self.outline.prefix(index)?);
            match symbol.name.text() {
                // It has no value before the launch, and no address outside it.
                _ if matches!(prefix.pointer, Scalar::Ptr(Space::Lds | Space::Private)) => {}
                "llvm.global_ctors" | "llvm.global_dtors" => {}
                "llvm.used" | "llvm.compiler.used" if prefix.linkage.has_body() => {
                    let list = self.outline.value(&mut self.types, index)?;
                    self.keep_used(&list)?;
                }
                "llvm.used" | "llvm.compiler.used" => {}
                name if name.starts_with("llvm.") && prefix.linkage != Linkage::Internal => {
                    Ignorable::SpecialGlobal.check(name, symbol.at)?;
                }
                _ if prefix.linkage == Linkage::Internal => {}
                _ if prefix.form == Form::Alias => {
                    let target = self.resolve(index, symbol.at)?;
                    if self.outline.symbols.kind(target) != SymbolKind::Data {
                        self.exports.function_aliases.entry(target).or_default().push(index);
                    } else if prefix.linkage.is_public() && !prefix.hidden {
                        self.exports.data_aliases.push((index, target));
                    }
                }
                // Such as a table of virtual functions, which nobody can tell from another module's copy.
                _ if prefix.linkage == Linkage::LinkOnce && prefix.unnamed => {}
                _ if self.is_exported(&prefix) => self.exports.variables.push(index),
                _ => {}
            }
        }
        Ok(())
    }

    /// What the list names must stay. Without a symbol that matters only in a section that a loader reads.
    fn keep_used(&mut self, list: &Term) -> Result<()> {
        let TermKind::Global(symbol) = list.kind else {
            return list.children().iter().try_for_each(|term| self.keep_used(term));
        };
        let index = self.resolve(symbol, list.at)?;
        if self.outline.symbols.kind(index) == SymbolKind::Data && self.kept.insert(index) {
            let prefix = self.outline.prefix(index)?;
            if prefix.form != Form::Alias {
                self.placement(index)?;
                let exported = self.is_exported(&prefix).then_some(index);
                self.exports.variables.extend(exported);
            }
        }
        Ok(())
    }

    /// Asks for the constructors and destructors.
    pub fn list_lifetime_calls(&mut self) -> Result<()> {
        for (list, role) in LIFETIME_LISTS {
            let Some(index) = self.outline.symbols.find(&Name::Text(list.into())) else { continue };
            let symbol = &self.outline.symbols.get(index);
            for (priority, function) in self.listed_functions(index)? {
                self.output.links.lifetime_calls.push(LifetimeCall {
                    role,
                    priority,
                    function,
                    loc: SourceLoc(symbol.at),
                });
            }
        }
        Ok(())
    }

    /// Reads an array of priorities, functions and data. The data only says what the function may be dropped with.
    fn listed_functions(&mut self, list: usize) -> Result<Vec<(u32, FuncId)>> {
        let (outline, mut calls) = (self.outline, Vec::new());
        if outline.symbols.kind(list) != SymbolKind::Data || !outline.linkage(list)?.has_body() {
            return Ok(calls);
        }
        let refusal = |at| {
            let name = &outline.symbols.name(list);
            Error::unsupported(at, format!("anything but a `void ()` function in `@{name}`"))
        };
        for entry in outline.value(&mut self.types, list)?.children() {
            let (priority, function) = match entry.children() {
                [priority, function, ..] if let Some(priority) = priority.bits() => (priority, function),
                _ if entry.bits() == Some(0) => continue,
                _ => return Err(refusal(entry.at)),
            };
            match function.kind {
                TermKind::Zero => {}
                TermKind::Global(symbol) => {
                    let (id, callee) = self.callee(symbol, function.at)?;
                    // HIP's constructors are kernels.
                    let is_shader = callee.convention.is_entry() && callee.convention != Convention::Kernel;
                    if is_shader || callee.result != Ty::Void || !callee.params.is_empty() {
                        return Err(refusal(function.at));
                    }
                    calls.push((priority as u32, id));
                }
                _ => return Err(refusal(function.at)),
            }
        }
        Ok(calls)
    }

    /// Gives entry points and functions the names of their aliases.
    pub(super) fn name_functions(&mut self) -> Result<()> {
        let Exports { function_aliases, renamed, is_for_linker, .. } = std::mem::take(&mut self.exports);
        for (target, aliases) in function_aliases.into_iter().filter(|_| is_for_linker) {
            let Some(&(id, _)) = self.functions.get(&target) else { continue };
            for index in aliases {
                let (name, weak) =
                    (self.outline.symbols.name(index).symbol(), self.outline.linkage(index)?.is_weak());
                self.output.module.functions[id].aliases.push(Alias { name, weak, ..Alias::default() });
            }
        }
        let (functions, mut copied) = (&mut self.output.module.functions, 0);
        for (id, mut names) in renamed {
            // A descriptor belongs to one name, and so each further name gets a kernel of its own.
            for name in names.drain(1..) {
                let mut copy = functions[id].clone();
                copied += copy.inst_count();
                let what = "the number of instructions in the aliases of entry points";
                within(copied, limits::MAX_INSTRUCTIONS, copy.loc.0, what)?;
                copy.name = name;
                functions.push(copy);
            }
            functions[id].name = names.remove(0);
        }
        Ok(())
    }

    /// Asks for the data that the host can find.
    pub(super) fn request_exported_data(&mut self) -> Result<()> {
        for index in std::mem::take(&mut self.exports.variables) {
            self.request_global(index)?;
        }
        let data_aliases = std::mem::take(&mut self.exports.data_aliases);
        data_aliases.into_iter().try_for_each(|(alias, target)| self.export_alias(alias, target))
    }

    fn export_alias(&mut self, alias: usize, target: usize) -> Result<()> {
        let symbol = &self.outline.symbols.get(alias);
        let (address, space) = self.request_global(target)?;
        let Some(wavesmith_ir::Symbol::Global(base)) = address.base.filter(|_| space != Space::Lds) else {
            return Ok(());
        };
        let (weak, ty) =
            (self.outline.linkage(alias)?.is_weak(), self.outline.value_type(&mut self.types, alias)?);
        let global = &mut self.output.module.globals[base];
        let outside =
            || Error::unsupported(symbol.at, format!("an alias outside its variable (`@{}`)", symbol.name));
        let room = global.size.checked_sub(address.offset).ok_or_else(outside)?;
        let size = if ty.is_sized() { self.types.layout(ty).size.min(room) } else { room };
        global.aliases.push(Alias { name: symbol.name.symbol(), offset: address.offset, size, weak });
        Ok(())
    }
}
