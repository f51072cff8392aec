//! Chooses the globals that go into the object, and the symbols that it leaves to other objects.

use std::collections::{HashMap, HashSet};

use wavesmith_elf::{Binding, Data, DataPointer, DataSymbol, Import, Item, PointerForm, Program};
use wavesmith_ir::{AddressForm, Alias, FuncId, Global, GlobalId, Module, Symbol};

/// Gives `program` the globals that the host or the code can reach, in the module's order. `ids` has the id in
/// `module` of each of its functions; one that is not among them is imported. References arrive as ids in the module,
/// and leave as indices in the program.
pub(super) fn collect(module: Module, ids: &[Option<FuncId>], program: &mut Program) {
    if module.globals.is_empty() && program.functions.iter().all(|function| function.references.is_empty()) {
        return rename_locals(program);
    }
    let reached = reached_globals(&module, program);
    let mut items = HashMap::new();
    let globals = module.globals.keys().filter(|id| reached[id.as_u32() as usize]);
    items.extend(globals.enumerate().map(|(index, id)| (Symbol::Global(id), Item::Data(index))));
    let functions = ids.iter().enumerate();
    items.extend(functions.filter_map(|(index, &id)| Some((Symbol::Function(id?), Item::Function(index)))));

    let imports = &mut program.imports;
    let mut item_of = |symbol| {
        *items.entry(symbol).or_insert_with(|| {
            imports.push(import(&module, symbol));
            Item::Import(imports.len() - 1)
        })
    };
    for reference in program.functions.iter_mut().flat_map(|function| &mut function.references) {
        reference.item = item_of(symbol_of(reference.item));
    }
    let pointers = |global: &Global| {
        Vec::from_iter(global.relocations.iter().map(|relocation| DataPointer {
            form: match relocation.form {
                AddressForm::Absolute => PointerForm::Absolute,
                AddressForm::Distance32 => PointerForm::Distance32,
                AddressForm::Distance64 => PointerForm::Distance64,
            },
            offset: relocation.offset,
            item: item_of(relocation.target),
            addend: relocation.addend,
        }))
    };
    let is_kept = |id: &GlobalId| reached[id.as_u32() as usize];
    let kept = module.globals.iter().filter(|(id, _)| is_kept(id)).map(|(_, global)| global);
    let pointers = Vec::from_iter(kept.map(pointers));
    let kept = module.globals.into_iter().filter(|(id, _)| is_kept(id));
    program.data = kept.zip(pointers).map(|((_, global), pointers)| to_data(global, pointers)).collect();
    rename_locals(program);
}

fn symbol_of(item: Item) -> Symbol {
    match item {
        Item::Data(id) => Symbol::Global(GlobalId::from_u32(id as u32)),
        Item::Function(id) => Symbol::Function(FuncId::from_u32(id as u32)),
        Item::Import(_) => unreachable!("the code generator names what the module declares"),
    }
}

fn reached_globals(module: &Module, program: &Program) -> Vec<bool> {
    let exported = module.globals.iter().filter(|(_, it)| it.is_visible()).map(|(id, _)| Symbol::Global(id));
    let referenced = program.functions.iter().flat_map(|it| &it.references).map(|it| symbol_of(it.item));
    let mut pending: Vec<_> = exported.chain(referenced).collect();
    let mut reached = vec![false; module.globals.len()];
    while let Some(symbol) = pending.pop() {
        if let Symbol::Global(id) = symbol
            && module.globals[id].linkage.has_body()
            && !std::mem::replace(&mut reached[id.as_u32() as usize], true)
        {
            pending.extend(module.globals[id].relocations.iter().map(|relocation| relocation.target));
        }
    }
    reached
}

fn import(module: &Module, symbol: Symbol) -> Import {
    let (name, linkage) = match symbol {
        Symbol::Global(id) => (&module.globals[id].name, module.globals[id].linkage),
        Symbol::Function(id) => (&module.functions[id].name, module.functions[id].linkage),
    };
    Import { name: name.clone(), weak: linkage.is_weak() }
}

fn to_data(global: Global, pointers: Vec<DataPointer>) -> Data {
    let (is_exported, weak) = (global.is_exported(), global.linkage.is_weak());
    let own = Alias { name: global.name, offset: 0, size: global.size, weak };
    let names = is_exported.then_some(own).into_iter().chain(global.aliases);
    Data {
        pointers,
        symbols: names
            .map(|Alias { name, offset, size, weak }| DataSymbol { name, offset, size, weak })
            .collect(),
        bytes: global.init,
        size: global.size,
        align: global.align.into(),
        writable: !global.read_only,
        replaceable: is_exported && weak,
    }
}

/// Internal functions of different files may share a name, or have one that assembly cannot spell.
pub(crate) fn rename_locals(program: &mut Program) {
    let is_local =
        |it: &wavesmith_elf::Function| it.callable.as_ref().is_some_and(|it| it.binding == Binding::Local);
    if !program.functions.iter().any(is_local) {
        return;
    }
    let mut taken = HashSet::new();
    for function in &program.functions {
        taken.extend((!is_local(function)).then(|| function.name.clone()));
        taken.extend(
            function.kernel.iter().map(|_| format!("{}{}", function.name, wavesmith_elf::DESCRIPTOR_SUFFIX)),
        );
        taken.extend(function.callable.iter().flat_map(|it| &it.aliases).map(|alias| alias.0.clone()));
    }
    taken.extend(program.data.iter().flat_map(|data| &data.symbols).map(|symbol| symbol.name.clone()));
    taken.extend(program.imports.iter().map(|import| import.name.clone()));
    for (index, function) in program.functions.iter_mut().enumerate().filter(|(_, it)| is_local(it)) {
        let name = &mut function.name;
        if name.is_empty() || name.starts_with('.') || name.contains(char::is_control) {
            *name = format!("__unnamed_{index}");
        }
        while !taken.insert(name.clone()) {
            *name += &format!(".{index}");
        }
    }
}
