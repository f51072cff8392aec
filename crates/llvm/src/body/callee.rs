//! Calls of ordinary functions, and the start and the end of such a function.

use wavesmith_ir::op::{Access, Space};
use wavesmith_ir::{
    Convention, Flags, FuncId, Function, Inlining, LaunchValues, Linkage, Op, Passing, Type, Value,
};

use super::Translator;
use super::convention::{Cursor, PRIVATE_POINTER};
use crate::error::Result;
use crate::intrinsics::Call;
use crate::lower::access::Place;
use crate::lower::{Operand, Parts};
use crate::symbols::Prototype;
use crate::syntax::attributes::ParamAttributes;
use crate::syntax::header::{self, Header};
use crate::syntax::instruction::{CallSite, Tail, Term, TermKind};
use crate::types::{Scalar, Ty};

/// What a call says of itself, beside its arguments.
struct Site<'s> {
    convention: Convention,
    /// `Flags::TAIL` and `Flags::NO_INLINE`.
    flags: Flags,
    /// If its type is variadic.
    fixed_params: Option<usize>,
    unused_launch_values: LaunchValues,
    result_attributes: ParamAttributes,
    /// One for each argument.
    param_attributes: &'s [ParamAttributes],
}

enum Target {
    Function(FuncId),
    Address(Value),
}

/// The parameters that a function has beside those of its type.
#[derive(Clone, Copy, Default)]
pub struct HiddenParams {
    /// Where a result goes that exceeds the registers.
    result: Option<Value>,
    pub further_arguments: Option<Value>,
}

/// What a parameter's attributes say of how it is passed.
fn manner(attributes: &ParamAttributes) -> impl PartialEq {
    (attributes.in_sgprs, attributes.extension, attributes.by_value.map(|ty| (ty, attributes.align)))
}

/// The launch values that llc's code would not pass. No such code calls an internal function by its name.
fn promised_values(callee: &Header) -> LaunchValues {
    if callee.linkage == Linkage::Internal {
        LaunchValues::empty()
    } else {
        callee.attributes.unused_launch_values
    }
}

/// A call need not repeat what its callee states.
fn either(site: ParamAttributes, callee: ParamAttributes) -> ParamAttributes {
    ParamAttributes {
        in_sgprs: site.in_sgprs || callee.in_sgprs,
        extension: site.extension.or(callee.extension),
        by_value: site.by_value.or(callee.by_value),
        align: site.align.or(callee.align),
        ..site
    }
}

impl Translator<'_, '_> {
    pub(super) fn call_function(&mut self, callee: &Term, site: &CallSite, call: Call) -> Result<Operand> {
        let (at, stated) = (site.at, self.context.callee_attributes(&site.attributes)?.attributes);
        let mut flags = Flags::empty();
        flags.set(Flags::TAIL, matches!(site.tail, Tail::May | Tail::Must));
        flags.set(Flags::NO_INLINE, stated.inlining == Inlining::Never);
        let site = Site {
            convention: header::convention(site.convention, at)?,
            flags,
            fixed_params: site.fixed_params,
            unused_launch_values: stated.unused_launch_values,
            result_attributes: site.result_attributes,
            param_attributes: &site.param_attributes,
        };
        match callee.kind {
            TermKind::Global(symbol) if self.context.names_function(symbol, at)? => {
                let (id, header) = self.context.callee(symbol, at)?;
                self.call_named(id, &header, &site, call)
            }
            _ => {
                let address = self.operand(callee)?;
                self.call_through(&address, &site, call)
            }
        }
    }

    /// A call that does not fit its callee's type goes through the address, with what its own type asks for.
    fn call_named(&mut self, id: FuncId, callee: &Header, site: &Site, call: Call) -> Result<Operand> {
        if callee.convention.is_entry() {
            return Err(self.unsupported(format_args!("a call to the entry point `@{}`", callee.name)));
        }
        let fixed = site.fixed_params.unwrap_or(call.args.len());
        let fits = callee.result == call.result
            && callee.is_variadic == site.fixed_params.is_some()
            && callee.params.iter().map(|param| param.ty).eq(call.args.iter().take(fixed).map(|arg| arg.ty));
        let (mut attributes, mut result_attributes) =
            (site.param_attributes.to_vec(), site.result_attributes);
        let mut is_direct = fits;
        if fits {
            let stated = callee.params.iter().map(|param| param.attributes).chain([callee.result_attributes]);
            for (own, stated) in attributes[..fixed].iter_mut().chain([&mut result_attributes]).zip(stated) {
                // A definition knows best. A declaration may have left out what the call supplies.
                *own = if callee.linkage.has_body() { stated } else { either(*own, stated) };
                is_direct &= manner(own) == manner(&stated);
            }
        }
        let target = match is_direct {
            true => Target::Function(id),
            false => Target::Address(self.b.typed(Op::FunctionAddr(id), Type::B64, &[])),
        };
        let site = Site {
            convention: callee.convention,
            unused_launch_values: promised_values(callee),
            result_attributes,
            param_attributes: &attributes,
            ..*site
        };
        self.emit_call(target, &site, call)
    }

    fn call_through(&mut self, address: &Operand, site: &Site, call: Call) -> Result<Operand> {
        if site.convention.is_entry() {
            return Err(self.unsupported("a call with the convention of an entry point"));
        }
        match address.ty {
            Ty::Scalar(Scalar::Ptr(space)) if space.address_type() == Type::B64 => {
                self.emit_call(Target::Address(address.parts[0]), site, call)
            }
            ty => Err(self.wrong_type(ty)),
        }
    }

    fn emit_call(&mut self, target: Target, site: &Site, call: Call) -> Result<Operand> {
        let fixed = site.fixed_params.unwrap_or(call.args.len());
        if fixed > call.args.len() {
            return Err(self.invalid("it has the wrong number of arguments"));
        }
        if !call.result.is_sized() {
            self.require_type(call.result, Ty::Void)?;
        }
        let (mut cursor, mut values) = (Cursor::new(site.convention), Parts::new());
        let returns = self.result_types(site.convention, call.result, &site.result_attributes)?;
        let layout = self.context.types.layout(call.result);
        if returns.is_none() {
            values.push(self.new_slot(layout.size, layout.align)?);
            cursor.add(Type::B32, Passing::Vector);
        }
        for (argument, attributes) in call.args[..fixed].iter().zip(site.param_attributes) {
            self.send_argument(&mut cursor, argument, attributes, &mut values)?;
        }
        if site.fixed_params.is_some() {
            values.push(self.pack_arguments(&call.args[fixed..], &site.param_attributes[fixed..])?);
            cursor.add(Type::B64, Passing::Vector);
        }
        let mut flags = call.flags | site.flags;
        if returns.is_none() || site.fixed_params.is_some() {
            flags.remove(Flags::TAIL);
        }
        let types = returns.as_deref().unwrap_or_default();
        let stored_result = values.first().copied().filter(|_| returns.is_none());
        let op = match target {
            Target::Function(id) => Op::Call(id),
            Target::Address(address) => {
                let prototype = Prototype {
                    convention: site.convention,
                    params: values.iter().map(|&value| self.b.ty(value)).collect(),
                    omitted_values: cursor.omitted(site.unused_launch_values),
                    passing: cursor.finish(),
                    returns: types.to_vec(),
                };
                values.insert(0, address);
                Op::CallIndirect(self.context.prototype(prototype))
            }
        };
        let registers: Parts = self.b.inst(op, flags, &values, types).collect();
        match stored_result {
            Some(slot) => {
                self.load_from(Place::new(slot, Access::new(Space::Private, layout.align)), call.result)
            }
            None => self.take_from_registers(call.result, &site.result_attributes, &registers),
        }
    }

    /// Declares the result, which comes before the parameters if it goes through memory.
    pub(super) fn begin_function(&mut self) -> Result<Cursor> {
        let header = self.header;
        let mut cursor = Cursor::new(header.convention);
        match self.result_types(header.convention, header.result, &header.result_attributes)? {
            Some(types) => self.b.func.signature.returns = types.to_vec(),
            None => {
                let pointer =
                    self.receive_argument(&mut cursor, PRIVATE_POINTER, &ParamAttributes::default())?;
                self.hidden_params.result = Some(pointer.parts[0]);
            }
        }
        Ok(cursor)
    }

    pub(super) fn end_params(&mut self, mut cursor: Cursor) {
        if self.header.is_variadic {
            self.hidden_params.further_arguments = Some(self.b.func.add_param(Function::ENTRY, Type::B64));
            cursor.add(Type::B64, Passing::Vector);
        }
        self.b.func.attributes.omitted_values = cursor.omitted(promised_values(self.header));
        self.b.func.signature.passing = cursor.finish();
    }

    /// Gives the values that a function returns.
    pub(super) fn send_result(&mut self, result: &Operand) -> Result<Parts> {
        let Some(address) = self.hidden_params.result else {
            return self.put_in_registers(result, &self.header.result_attributes);
        };
        let align = self.context.types.layout(result.ty).align;
        self.store_to(Place::new(address, Access::new(Space::Private, align)), result).map(|()| Parts::new())
    }
}
