//! The signatures of indirect calls.

use wavesmith_ir::{Convention, FuncId, Function, Linkage, Passing, Type};

use super::Context;

/// The convention, the parameters, how they are passed, and the results.
pub type Prototypes = rustc_hash::FxHashMap<(Convention, Vec<Type>, Vec<Passing>, Vec<Type>), FuncId>;

impl Context<'_> {
    pub fn prototype(&mut self, convention: Convention, params: Vec<Type>, passing: Vec<Passing>, returns: Vec<Type>) -> FuncId {
        let key = (convention, params, passing, returns);
        *self.prototypes.entry(key).or_insert_with_key(|(_, params, passing, returns)| {
            let mut func = Function::new("", convention);
            func.linkage = Linkage::Prototype;
            (func.signature.passing, func.signature.returns) = (passing.clone(), returns.clone());
            params.iter().for_each(|&ty| _ = func.add_param(Function::ENTRY, ty));
            self.output.module.functions.push(func)
        })
    }
}
