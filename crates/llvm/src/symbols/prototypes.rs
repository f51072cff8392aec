//! The signatures of indirect calls.

use wavesmith_ir::{Convention, FuncId, Function, LaunchValues, Linkage, Passing, Type};

use super::Context;

#[derive(PartialEq, Eq, Hash)]
pub struct Prototype {
    pub convention: Convention,
    pub params: Vec<Type>,
    pub passing: Vec<Passing>,
    pub omitted_values: LaunchValues,
    pub returns: Vec<Type>,
}

impl Context<'_> {
    /// Calls with one signature share a function of the module.
    pub fn prototype(&mut self, prototype: Prototype) -> FuncId {
        *self.prototypes.entry(prototype).or_insert_with_key(|it| {
            let mut func = Function::new("", it.convention);
            (func.linkage, func.attributes.omitted_values) = (Linkage::Prototype, it.omitted_values);
            (func.signature.passing, func.signature.returns) = (it.passing.clone(), it.returns.clone());
            it.params.iter().for_each(|&ty| _ = func.add_param(Function::ENTRY, ty));
            self.output.module.functions.push(func)
        })
    }
}
