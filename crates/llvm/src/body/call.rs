//! Calls of functions and intrinsics.

use std::borrow::Cow;

use wavesmith_ir::op::Space;
use wavesmith_ir::{Flags, Op, Type};

use super::Translator;
use crate::error::{Error, Result};
use crate::intrinsics::{Call, Intrinsic};
use crate::lower::{Operand, Parts, transfer};
use crate::syntax::instruction::{CallSite, Callee, Operation, Term, TermKind};
use crate::syntax::name::Name;
use crate::types::{Scalar, Ty};

impl<'a> Translator<'_, 'a> {
    pub(super) fn call(&mut self, operation: &Operation, site: &CallSite<'a>) -> Result<Operand> {
        let mut call = Call::new(operation.flags, operation.ty, &site.strings);
        match &site.callee {
            Callee::Intrinsic(name) => {
                let intrinsic = self.find_intrinsic(name, site.at);
                self.arguments(&operation.operands, site, &mut call)?;
                let intrinsic = match (intrinsic, self.context.outline) {
                    (Ok(intrinsic), _) => intrinsic,
                    // A library has code for other processors. The linker refuses the calls that it cannot fold away.
                    (Err(_), outline)
                        if self.context.reach.is_in_library()
                            && let Some(&symbol) = outline.symbol_names.get(name) =>
                    {
                        let callee = Term { ty: Ty::Void, at: site.at, kind: TermKind::Global(symbol) };
                        return self.call_function(&callee, site, call);
                    }
                    (Err(unknown), _) => return Err(unknown),
                };
                if let Name::Text(Cow::Borrowed(name)) = name {
                    self.keyword = name;
                }
                self.intrinsic(intrinsic, call)
            }
            Callee::Assembly(assembly) => {
                self.keyword = "asm";
                self.arguments(&operation.operands, site, &mut call)?;
                self.assembly(assembly, &call)
            }
            Callee::Value(callee) => {
                self.arguments(&operation.operands, site, &mut call)?;
                self.call_function(callee, site, call)
            }
        }
    }

    fn find_intrinsic(&mut self, name: &Name<'a>, at: u32) -> Result<Intrinsic> {
        if let Some(&known) = self.context.intrinsics.get(name) {
            return Ok(known);
        }
        let unknown = || Error::unsupported(at, format!("the intrinsic `{name}`"));
        let intrinsic =
            name.text().strip_prefix("llvm.").and_then(Intrinsic::from_name).ok_or_else(unknown)?;
        self.context.intrinsics.insert(name.clone(), intrinsic);
        Ok(intrinsic)
    }

    /// Also checks the attributes of the call.
    fn arguments(&mut self, terms: &[Term], site: &CallSite, call: &mut Call) -> Result<()> {
        for (align, attributes) in call.aligns.iter_mut().zip(&site.param_attributes) {
            *align = attributes.align.unwrap_or(1);
        }
        for term in terms {
            let arg = self.operand(term)?;
            self.locals.note_copy(&arg.parts);
            self.check_size()?;
            call.args.push(arg);
        }
        site.attributes.iter().try_for_each(|&set| self.context.check_attributes(set).map(drop))
    }

    fn call_function(&mut self, callee: &Term, site: &CallSite, call: Call) -> Result<Operand> {
        let at = site.at;
        let TermKind::Global(symbol) = callee.kind else {
            return Err(Error::unsupported(at, "an indirect call"));
        };
        let name = &self.context.outline.symbols[symbol].name;
        let (id, callee) = self.context.callee(symbol, at)?;
        if callee.convention.is_entry() {
            return Err(Error::unsupported(at, format!("a call to the entry point `@{name}`")));
        }
        let params = callee.params.iter().map(|param| param.ty);
        if callee.result != call.result || !params.eq(call.args.iter().map(|arg| arg.ty)) {
            return Err(self.invalid(format_args!("the types do not match the definition of `@{name}`")));
        }
        let mut args = Parts::new();
        for (param, arg) in callee.params.iter().zip(call.args) {
            let arg = match param.attributes.by_value {
                Some(ty) => self.copy_argument(&arg, ty, param.attributes.align)?,
                None => arg,
            };
            args.extend_from_slice(&arg.parts);
        }
        let types = self.part_types(call.result)?;
        let parts = self.b.inst(Op::Call(id), Flags::empty(), &args, &types).collect();
        Ok(Operand { ty: call.result, parts })
    }

    /// Gives a `byval` argument a copy of its own.
    fn copy_argument(&mut self, pointer: &Operand, ty: Ty, align: Option<u32>) -> Result<Operand> {
        let layout = self.context.types.layout(ty);
        let slot = self.new_slot(layout.size, align.unwrap_or(layout.align))?;
        let copy = Operand::single(Ty::Scalar(Scalar::Ptr(Space::Private)), slot);
        let (to, from) =
            (self.place(&copy, align.unwrap_or(layout.align))?, self.place(pointer, align.unwrap_or(1))?);
        let length = self.b.constant(Type::B32, layout.size);
        transfer::copy(&mut self.b, to, from, length);
        match pointer.ty {
            ty if ty == copy.ty => Ok(copy),
            ty @ Ty::Scalar(Scalar::Ptr(Space::Flat)) => self.cast_address_space(copy, ty),
            _ => Err(self.unsupported("`byval` outside private memory")),
        }
    }
}
