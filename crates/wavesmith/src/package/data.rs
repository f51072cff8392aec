//! Chooses the globals that go into the object.

use wavesmith_elf::{Data, DataPointer, DataSymbol, Function, PointerForm};
use wavesmith_ir::{AddressForm, Alias, Global, Module, Symbol};

/// The globals that the host or the code can reach, in the module's order. References arrive as
/// indices of globals and leave as indices in the result.
pub(super) fn collect(module: Module, functions: &mut [Function]) -> Vec<Data> {
    let globals: Vec<Global> = module.globals.into_iter().map(|(_, global)| global).collect();
    let is_exported = |&index: &usize| {
        let global = &globals[index];
        global.is_exported() || !global.aliases.is_empty()
    };
    let referenced =
        functions.iter().flat_map(|function| &function.references).map(|reference| reference.data);
    let mut pending: Vec<usize> = (0..globals.len()).filter(is_exported).chain(referenced).collect();
    let mut reached = vec![false; globals.len()];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            pending
                .extend(globals[index].relocations.iter().map(|relocation| global_index(relocation.target)));
        }
    }

    let running_count =
        |count: &mut usize, &reached: &bool| Some(std::mem::replace(count, *count + usize::from(reached)));
    let new_index: Vec<usize> = reached.iter().scan(0, running_count).collect();
    for reference in functions.iter_mut().flat_map(|function| &mut function.references) {
        reference.data = new_index[reference.data];
    }
    let to_data = |global: Global| {
        let pointers = global.relocations.iter().map(|relocation| DataPointer {
            form: match relocation.form {
                AddressForm::Absolute => PointerForm::Absolute,
                AddressForm::Distance32 => PointerForm::Distance32,
                AddressForm::Distance64 => PointerForm::Distance64,
            },
            offset: relocation.offset,
            data: new_index[global_index(relocation.target)],
            addend: relocation.addend,
        });
        let is_exported = global.is_exported();
        let own = Alias { name: global.name, offset: 0, size: global.size, weak: global.linkage.is_weak() };
        let names = is_exported.then_some(own).into_iter().chain(global.aliases);
        Data {
            pointers: pointers.collect(),
            symbols: names
                .map(|Alias { name, offset, size, weak }| DataSymbol { name, offset, size, weak })
                .collect(),
            bytes: global.init,
            size: global.size,
            align: global.align.into(),
            writable: !global.read_only,
        }
    };
    globals
        .into_iter()
        .zip(reached)
        .filter(|(_, reached)| *reached)
        .map(|(global, _)| to_data(global))
        .collect()
}

fn global_index(symbol: Symbol) -> usize {
    let Symbol::Global(id) = symbol else { panic!("the address of a function is stored in data") };
    id.as_u32() as usize
}
