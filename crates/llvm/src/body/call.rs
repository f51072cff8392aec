//! Calls of functions and intrinsics.

use std::borrow::Cow;

use super::Translator;
use crate::error::{Error, Result};
use crate::intrinsics::{Call, Intrinsic};
use crate::lower::Operand;
use crate::syntax::instruction::{CallSite, Callee, Operation, Term, TermKind};
use crate::syntax::name::Name;
use crate::types::Ty;

impl<'a> Translator<'_, 'a> {
    pub(super) fn call(&mut self, operation: &Operation, site: &CallSite<'a>) -> Result<Operand> {
        let mut call = Call::new(operation.flags, operation.ty, &site.strings);
        if !matches!(site.callee, Callee::Value(_)) && !site.attributes.is_empty() {
            self.context.callee_attributes(&site.attributes)?;
        }
        match &site.callee {
            Callee::Intrinsic(name) => {
                let intrinsic = self.find_intrinsic(name, site.at);
                if intrinsic.as_ref().is_ok_and(Intrinsic::is_hint) {
                    // LLVM drops some of a hint's numbers when it loads a file. They must not renumber other constants.
                    let mut terms = operation.operands.iter().filter(|term| term.bits().is_none());
                    terms.try_for_each(|term| self.operand(term).map(drop))?;
                } else {
                    self.arguments(&operation.operands, site, &mut call)?;
                }
                let intrinsic = match (intrinsic, self.context.outline) {
                    (Ok(intrinsic), _) => intrinsic,
                    // A library has code for other processors. The linker refuses the calls that it cannot fold away.
                    (Err(_), outline)
                        if self.context.reach.is_in_library()
                            && let Some(symbol) = outline.symbols.find(name) =>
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
                if self.is_printf(callee, &call) {
                    return self.printf(&operation.operands, call);
                }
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
        Ok(())
    }
}
