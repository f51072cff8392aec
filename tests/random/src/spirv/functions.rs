//! Functions and calls. The first call of a function settles how it takes its arguments.

use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use wavesmith_ir::{FuncId, Function, Value};

use super::memory::{Place, Root};
use super::variables::Storage;
use super::{Def, Id, Ty, Writer, list};
use crate::generate::Class;

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Value(Class),
    /// A pointer to a copy of the value, as glslang passes it.
    Copy(Class),
    /// A pointer to a variable of so many words.
    Variable(u32),
    /// An offset into an object that the callee names itself.
    Offset(Root),
    /// Nothing: the callee names the object.
    Global(Place),
}

#[derive(Clone)]
pub struct Signature {
    pub function: FuncId,
    id: Id,
    params: Vec<Passing>,
    /// Results go through pointers after the parameters, instead of being returned.
    has_outputs: bool,
}

impl Signature {
    pub fn of_entry_point(function: FuncId, id: Id) -> Signature {
        Signature { function, id, params: Vec::new(), has_outputs: false }
    }
}

fn result_classes(func: &Function) -> Vec<Class> {
    func.signature.returns.iter().copied().map(Class::Int).collect()
}

impl Writer<'_, '_> {
    fn return_type(&mut self, classes: &[Class], has_outputs: bool) -> Id {
        match classes.is_empty() || has_outputs {
            true => self.shared.declarations.declare("OpTypeVoid".to_owned()),
            false => self.ty(Ty::tuple(classes)),
        }
    }

    fn function_pointer(&mut self, ty: impl Into<Ty>) -> Id {
        let pointee = self.ty(ty);
        self.shared.declarations.pointer("Function", pointee)
    }

    pub(super) fn local_variable(&mut self, ty: impl Into<Ty>, initializer: Option<Id>) -> Id {
        let (pointer, id) = (self.function_pointer(ty), self.shared.declarations.fresh());
        _ = writeln!(self.variables, "{id} = OpVariable {pointer} Function {}", list(initializer));
        id
    }

    pub(super) fn function(mut self) -> Result<String> {
        let Signature { id, params, has_outputs, .. } = self.signature.clone();
        let mut declared = Vec::new();
        for (&value, passing) in self.func[Function::ENTRY].params.iter().zip(params) {
            let param = self.shared.declarations.fresh();
            let (ty, def) = match passing {
                Passing::Value(class) => (Some(self.ty(class)), Def::Number(param, class)),
                Passing::Copy(class) => {
                    (Some(self.function_pointer(class)), Def::Number(self.emit(class, "Load", param), class))
                }
                Passing::Variable(words) => {
                    let root = Root::Variable { id: param, storage: Storage::Function, words };
                    (Some(self.function_pointer(self.shape(words))), Def::Pointer(root.into()))
                }
                Passing::Offset(root) => {
                    (Some(self.ty(Class::WORD)), Def::Pointer(Place { dynamic: Some(param), ..root.into() }))
                }
                Passing::Global(place) => (None, Def::Pointer(place)),
            };
            declared.extend(ty.map(|ty| (param, ty)));
            self.defs[value] = Some(def);
        }
        let classes = result_classes(self.func);
        for &class in classes.iter().filter(|_| has_outputs) {
            let param = self.shared.declarations.fresh();
            declared.push((param, self.function_pointer(class)));
            self.outputs.push(param);
        }
        let returned = self.return_type(&classes, has_outputs);
        let types = list(declared.iter().map(|param| param.1));
        let ty = self.shared.declarations.declare(format!("OpTypeFunction {returned} {types}"));
        let control =
            ["None", "Inline", "DontInline"][self.choose("inline", declared.len() as u32, 3) as usize];
        let params: String =
            declared.iter().map(|(id, ty)| format!("{id} = OpFunctionParameter {ty}\n")).collect();
        Ok(format!("{id} = OpFunction {returned} {control} {ty}\n{params}{}OpFunctionEnd\n", self.blocks()?))
    }

    fn passing(&self, index: u32, arg: Value) -> Result<Passing> {
        let class = Class::Int(self.func.ty(arg));
        Ok(match self.defs[arg] {
            Some(Def::Pointer(place)) => match (place.root, place.constant, place.dynamic) {
                (Root::Variable { storage: Storage::Function, words, .. }, 0, None) => {
                    Passing::Variable(words)
                }
                (Root::Variable { storage: Storage::Function, .. }, ..) => {
                    bail!("part of a variable is passed")
                }
                (_, _, None) => Passing::Global(place),
                (root, ..) => Passing::Offset(root),
            },
            _ if self.choose("copy", index, 3) == 0 => Passing::Copy(class),
            _ => Passing::Value(class),
        })
    }

    pub(super) fn call(&mut self, function: FuncId, args: &[Value], results: &[Value]) -> Result<()> {
        let params =
            (0..).zip(args).map(|(index, &arg)| self.passing(index, arg)).collect::<Result<Vec<_>>>()?;
        let known = self.shared.signatures.iter().find(|known| known.function == function).cloned();
        let signature = known.unwrap_or_else(|| {
            let (id, has_outputs) =
                (self.shared.declarations.fresh(), self.choose("out", args.len() as u32, 3) == 0);
            let signature = Signature { function, id, params: params.clone(), has_outputs };
            self.shared.signatures.push(signature.clone());
            signature
        });
        ensure!(signature.params == params, "two calls of {function} pass different objects");

        let mut operands = vec![signature.id];
        for (&arg, passing) in args.iter().zip(params) {
            operands.push(match (passing, self.defs[arg]) {
                (Passing::Value(class), _) => self.operand(arg, class)?,
                (Passing::Copy(class), _) => {
                    let (copy, value) = (self.local_variable(class, None), self.operand(arg, class)?);
                    self.effect(format_args!("OpStore {copy} {value}"));
                    copy
                }
                (Passing::Variable(_), Some(Def::Pointer(Place { root: Root::Variable { id, .. }, .. }))) => {
                    id
                }
                (Passing::Offset(_), Some(Def::Pointer(place))) => self.index(place, 1),
                _ => continue,
            });
        }
        let classes = result_classes(&self.shared.case.module.functions[function]);
        let outputs: Vec<Id> = classes
            .iter()
            .filter(|_| signature.has_outputs)
            .map(|&it| self.local_variable(it, None))
            .collect();
        let returned = self.return_type(&classes, signature.has_outputs);
        let result = self.emit_as(returned, "FunctionCall", list(operands.iter().chain(&outputs)));
        for ((output, &class), &value) in outputs.iter().zip(&classes).zip(results) {
            let id = self.emit(class, "Load", output);
            self.define(value, id, class);
        }
        if !signature.has_outputs {
            self.take_apart(result, &Ty::tuple(&classes), results);
        }
        Ok(())
    }

    pub(super) fn return_from_function(&mut self, values: &[Value]) -> Result<()> {
        if !values.is_empty() && !self.signature.has_outputs {
            let result = self.construct(&Ty::tuple(&result_classes(self.func)), values)?;
            self.effect(format_args!("OpReturnValue {result}"));
            return Ok(());
        }
        for (output, &value) in self.outputs.clone().into_iter().zip(values) {
            let value = self.integer(value)?;
            self.effect(format_args!("OpStore {output} {value}"));
        }
        self.effect("OpReturn");
        Ok(())
    }
}
