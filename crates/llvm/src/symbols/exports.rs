//! What the host can find in a module: entry points, variables, their aliases, and the kernels that run its
//! constructors and destructors.

use rustc_hash::FxHashMap;
use wavesmith_ir::op::Space;
use wavesmith_ir::{
    Alias, Attributes, Builder, Convention, Flags, FuncId, Function, KernelRole, Op, SourceLoc, limits,
};

use super::Context;
use crate::error::{Error, Result, within};
use crate::syntax::header;
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::{Term, TermKind};
use crate::syntax::name::Name;
use crate::syntax::symbol::{Form, Linkage, SymbolKind};
use crate::types::{Scalar, Ty};

/// Each list of functions, and the kernel that runs them under the name that runtimes know.
const LIFETIME_KERNELS: [(&str, &str, KernelRole); 2] = [
    ("llvm.global_ctors", "amdgcn.device.init", KernelRole::Init),
    ("llvm.global_dtors", "amdgcn.device.fini", KernelRole::Fini),
];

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
}

impl<'a> Context<'a> {
    /// Asks for all entry points, or for the one of this name and those that the runtime launches itself.
    pub fn request_entry_points(&mut self, only: Option<&str>) -> Result<()> {
        self.find_exports()?;
        let is_lifetime = |name: &str| LIFETIME_KERNELS.iter().any(|kernel| kernel.1 == name);
        let is_wanted = |name: &str| only.is_none_or(|only| only == name) || is_lifetime(name);
        for (index, symbol) in self.outline.symbols.iter().enumerate() {
            let SymbolKind::Definition { convention } = symbol.kind else { continue };
            if convention.is_empty() {
                continue;
            }
            let aliases = self.exports.function_aliases.remove(&index).unwrap_or_default();
            let keeps_name = aliases.is_empty() || self.outline.prefix(index)?.linkage != Linkage::Local;
            let named = keeps_name.then_some(index).into_iter().chain(aliases.iter().copied());
            let names: Vec<_> = named
                .map(|index| self.outline.symbols[index].name.symbol())
                .filter(|name| is_wanted(name))
                .collect();
            if !names.is_empty() && header::convention(convention, symbol.at)?.is_entry() {
                let (id, _) = self.request_function(index)?;
                if !aliases.is_empty() {
                    self.exports.renamed.push((id, names));
                }
            }
        }
        LIFETIME_KERNELS
            .into_iter()
            .try_for_each(|(list, kernel, role)| self.add_lifetime_kernel(list, kernel, role))
    }

    fn find_exports(&mut self) -> Result<()> {
        let symbols = self.outline.symbols.iter().enumerate();
        for (index, symbol) in symbols.filter(|(_, symbol)| symbol.kind == SymbolKind::Data) {
            let prefix = self.outline.prefix(index)?;
            match symbol.name.text() {
                // It has no value before the launch, and no address outside it.
                _ if matches!(prefix.pointer, Scalar::Ptr(Space::Lds | Space::Private)) => {}
                "llvm.global_ctors" | "llvm.global_dtors" => {}
                "llvm.used" | "llvm.compiler.used" if prefix.is_defined => {
                    let list = self.outline.value(&mut self.types, index)?;
                    self.keep_used(&list)?;
                }
                "llvm.used" | "llvm.compiler.used" => {}
                name if name.starts_with("llvm.") && prefix.linkage != Linkage::Local => {
                    Ignorable::SpecialGlobal.check(name, symbol.at)?;
                }
                _ if prefix.linkage == Linkage::Local => {}
                _ if prefix.form == Form::Alias => {
                    let target = self.resolve(index, symbol.at)?;
                    if self.outline.symbols[target].kind != SymbolKind::Data {
                        self.exports.function_aliases.entry(target).or_default().push(index);
                    } else if prefix.is_exported() {
                        self.exports.data_aliases.push((index, target));
                    }
                }
                // Such as a table of virtual functions, which nobody can tell from another module's copy.
                _ if prefix.linkage == Linkage::LinkOnce && prefix.unnamed => {}
                _ if prefix.is_exported() => self.exports.variables.push(index),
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
        if self.outline.symbols[index].kind == SymbolKind::Data && self.kept.insert(index) {
            let prefix = self.outline.prefix(index)?;
            if prefix.form != Form::Alias {
                self.placement(index)?;
                self.exports.variables.extend(prefix.is_exported().then_some(index));
            }
        }
        Ok(())
    }

    /// Constructors run by ascending priority and then in the list's order, and destructors the other way round.
    fn add_lifetime_kernel(&mut self, list: &'a str, kernel: &str, role: KernelRole) -> Result<()> {
        let Some(&index) = self.outline.symbol_names.get(&Name::Text(list.into())) else { return Ok(()) };
        let symbol = &self.outline.symbols[index];
        let mut calls = self.listed_functions(index)?;
        if calls.is_empty() {
            return Ok(());
        }
        calls.sort_by_key(|&(priority, _)| priority);
        if role == KernelRole::Fini {
            calls.reverse();
        }
        let mut func = Function::new(kernel, Convention::Kernel);
        func.attributes =
            Attributes { role, ieee: true, max_workgroup_size: Some(1), ..Attributes::default() };
        func.loc = SourceLoc(symbol.at);
        let mut b = Builder::new(&mut func, Function::ENTRY);
        b.loc = SourceLoc(symbol.at);
        for (_, callee) in calls {
            b.inst(Op::Call(callee), Flags::empty(), &[], &[]);
        }
        b.ret(&[]);
        self.output.module.functions.push(func);
        Ok(())
    }

    /// Reads an array of priorities, functions and data. The data only says what the function may be dropped with.
    fn listed_functions(&mut self, list: usize) -> Result<Vec<(u32, FuncId)>> {
        let (outline, mut calls) = (self.outline, Vec::new());
        if outline.symbols[list].kind != SymbolKind::Data || !outline.prefix(list)?.is_defined {
            return Ok(calls);
        }
        let refusal = |at| {
            let name = &outline.symbols[list].name;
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
                    if callee.convention.is_entry() || callee.result != Ty::Void || !callee.params.is_empty()
                    {
                        return Err(refusal(function.at));
                    }
                    calls.push((priority as u32, id));
                }
                _ => return Err(refusal(function.at)),
            }
        }
        Ok(calls)
    }

    /// Gives the entry points their names, and asks for the data that the host can find.
    pub(super) fn finish_exports(&mut self) -> Result<()> {
        let Exports { variables, data_aliases, renamed, .. } = std::mem::take(&mut self.exports);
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
        for index in variables {
            self.request_global(index)?;
        }
        data_aliases.into_iter().try_for_each(|(alias, target)| self.export_alias(alias, target))
    }

    fn export_alias(&mut self, alias: usize, target: usize) -> Result<()> {
        let symbol = &self.outline.symbols[alias];
        let (address, space) = self.request_global(target)?;
        let Some(base) = address.base.filter(|_| space != Space::Lds) else { return Ok(()) };
        let (weak, ty) =
            (self.outline.prefix(alias)?.is_weak(), self.outline.value_type(&mut self.types, alias)?);
        let global = &mut self.output.module.globals[base];
        let outside =
            || Error::unsupported(symbol.at, format!("an alias outside its variable (`@{}`)", symbol.name));
        let room = global.size.checked_sub(address.offset).ok_or_else(outside)?;
        let size = if ty.is_sized() { self.types.layout(ty).size.min(room) } else { room };
        global.aliases.push(Alias { name: symbol.name.symbol(), offset: address.offset, size, weak });
        Ok(())
    }
}
