//! What becomes of the symbols that nothing defines, and of those that a later linker may replace.

use rustc_hash::FxHashSet;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::op::MachineOp;
use wavesmith_ir::{
    AddressForm, Flags, Function, Global, Inlining, Linkage, Module, Op, SourceLoc, Symbol, Terminator,
};

use super::{NAMES_SHOWN, Source};
use crate::link::is_device_library_name;
use crate::{Error, ErrorKind, Options};

/// The first use of a symbol.
#[derive(Clone, Copy)]
struct Use {
    symbol: Symbol,
    user: Symbol,
    loc: SourceLoc,
}

impl Source<'_> {
    /// Tells whether undefined symbols remain. If none may, they are refused, and the weak ones become null.
    pub(super) fn settle_undefined(&mut self, options: &Options, may_remain: bool) -> Result<bool, Error> {
        if self.is_open {
            let replaceable = self.module.functions.values_mut().filter(|it| it.linkage == Linkage::Weak);
            replaceable.for_each(|function| function.attributes.inlining = Inlining::Never);
        }
        if !self.module.symbols().any(|symbol| self.module.linkage(symbol).is_undefined()) {
            return Ok(false);
        }
        let mut uses = undefined_uses(&self.module, self.roots(options)?);
        let module = &mut self.module;
        if let Some(call) = uses.iter().find(|it| module.name(it.symbol).starts_with("llvm.")) {
            let message = format!("the intrinsic `{}` is not supported", module.name(call.symbol));
            return Err(Error::new(ErrorKind::Unsupported, message).at_source(self.input, call.loc));
        }
        if may_remain {
            return Ok(!uses.is_empty());
        }
        let is_null = |symbol: &Symbol| module.linkage(*symbol) == Linkage::UndefinedWeak;
        let null: FxHashSet<_> = uses.iter().map(|it| it.symbol).filter(is_null).collect();
        uses.retain(|it| !null.contains(&it.symbol));
        if !uses.is_empty() {
            return Err(self.refuse_undefined(&uses, options));
        }
        module.functions.values_mut().for_each(|function| make_null_in_code(function, &null));
        module.globals.values_mut().try_for_each(|global| make_null_in_data(global, &null))?;
        Ok(false)
    }

    fn refuse_undefined(&self, uses: &[Use], options: &Options) -> Error {
        let name = |symbol| format!("`{}`", self.module.name(symbol).escape_debug());
        let first = uses[0];
        let mut message = format!("{} is undefined, and {} uses it", name(first.symbol), name(first.user));
        let mut others: Vec<_> = uses[1..].iter().take(NAMES_SHOWN + 1).map(|it| name(it.symbol)).collect();
        others.iter_mut().skip(NAMES_SHOWN).for_each(|name| *name = "...".into());
        if !others.is_empty() {
            message += &format!("; also undefined: {}", others.join(", "));
        }
        let files = || options.libraries.iter().flat_map(|library| &*library.files);
        let wants_device_libraries = !files().any(|file| file.is_device_library)
            && uses.iter().any(|it| is_device_library_name(self.module.name(it.symbol)));
        let mut help = match wants_device_libraries {
            true => {
                "link ROCm's device libraries with --device-libs DIR, or another library with --library FILE"
            }
            false => {
                "link its definition with --library FILE, or leave it to a linker with --allow-undefined"
            }
        }
        .to_owned();
        if !options.libraries.is_empty() {
            help = format!(
                "it is not in {}; {help}",
                Vec::from_iter(files().map(|file| file.title())).join(", ")
            );
        }
        Error::new(ErrorKind::Invalid, message).at_source(self.input, first.loc).with_help(help)
    }
}

fn undefined_uses(module: &Module, mut pending: Vec<Symbol>) -> Vec<Use> {
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    let (mut uses, mut next) = (Vec::new(), 0);
    while let Some(&user) = pending.get(next) {
        next += 1;
        let mut visit = |symbol, loc| match seen.insert(symbol) {
            true if module.linkage(symbol).is_undefined() => uses.push(Use { symbol, user, loc }),
            true => pending.push(symbol),
            false => {}
        };
        match user {
            Symbol::Global(id) => {
                let global = &module.globals[id];
                global.relocations.iter().for_each(|it| visit(it.target, global.loc));
            }
            Symbol::Function(id) => {
                let function = &module.functions[id];
                for &inst in Cfg::of(function).order().iter().flat_map(|&block| &function[block].insts) {
                    function[inst].op.symbol().into_iter().for_each(|it| visit(it, function[inst].loc));
                }
            }
        }
    }
    uses
}

/// A call of such a function traps.
fn make_null_in_code(function: &mut Function, null: &FxHashSet<Symbol>) {
    for block in function.blocks.keys() {
        let mut kept = Vec::new();
        for inst in std::mem::take(&mut function[block].insts) {
            let (op, loc) = (function[inst].op, function[inst].loc);
            if !op.symbol().is_some_and(|symbol| null.contains(&symbol)) {
                kept.push(inst);
            } else if op.is_call() {
                let trap = Op::Machine(MachineOp::Trap, MachineOp::ABORT);
                kept.push(function.new_inst(trap, Flags::empty(), &[], &[], loc));
                function[block].terminator = Terminator::Unreachable;
                break;
            } else {
                let address = function.result(inst);
                let zero = function.constant(function.ty(address), 0);
                function.replace(address, zero);
            }
        }
        function[block].insts = kept;
    }
    function.resolve_aliases();
    super::empty_unreached_blocks(function);
}

fn make_null_in_data(global: &mut Global, null: &FxHashSet<Symbol>) -> Result<(), Error> {
    for pointer in global.relocations.extract_if(.., |pointer| null.contains(&pointer.target)) {
        if pointer.form != AddressForm::Absolute {
            let message = format!("`{}` holds the distance to a weak symbol that is undefined", global.name);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (start, bytes) = (pointer.offset as usize, pointer.addend.to_le_bytes());
        global.init.resize(global.init.len().max(start + bytes.len()), 0);
        global.init[start..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(())
}
