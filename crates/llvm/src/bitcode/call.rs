//! The record of a call.

use super::codes::{self, FLOAT_FLAGS, constant};
use super::unit::{Fields, text};
use super::{Body, damaged, symbol};
use crate::error::Result;
use crate::syntax::attributes::ParamAttributes;
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::{Callee, InlineAssembly, Instruction, Tail};
use crate::syntax::metadata::Item;
use crate::types::{Ty, Types};

/// Bits of the operand that has the calling convention in the ten above the lowest.
const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const EXPLICIT_TYPE: u64 = 1 << 15;
const NO_TAIL: u64 = 1 << 16;
const HAS_FLAGS: u64 = 1 << 17;

impl<'a> Body<'a> {
    pub(super) fn call(
        &mut self,
        types: &mut Types,
        fields: &mut Fields,
        inst: &mut Instruction<'a>,
    ) -> Result<()> {
        let (file, at, operation, site) = (self.file, fields.at, &mut inst.operation, &mut inst.call);
        operation.name("call");
        let (attributes, marks) = (fields.next()?, fields.next()?);
        if marks & EXPLICIT_TYPE == 0 {
            return Err(damaged(at, "a call has no type"));
        }
        if marks & HAS_FLAGS != 0 {
            operation.flags = codes::flags(fields.next()?, FLOAT_FLAGS);
        }
        (site.at, site.convention) = (at, symbol::convention(marks >> 1 & 0x3ff, at)?);
        let kinds = [(NO_TAIL, Tail::Never), (MUST_TAIL, Tail::Must), (TAIL, Tail::May)];
        site.tail = kinds.iter().find(|kind| marks & kind.0 != 0).map_or(Tail::None, |kind| kind.1);
        let signature = file.signature(fields.next()?, at)?;
        operation.ty = file.ty(types, signature.result, at)?;
        site.fixed_params = signature.is_variadic.then_some(signature.params.len());
        site.callee = self.callee(types, fields)?;

        site.strings.clear();
        let mut has_metadata = false;
        for &param in signature.params {
            match file.ty(types, param, at)? {
                // Only strings matter. The number is that of metadata, though it counts back like a value's.
                Ty::Metadata => {
                    has_metadata = true;
                    if let Item::String(string) =
                        file.item(self.index + 1, self.absolute(fields.next()?).into(), at)?
                    {
                        site.strings.push(string);
                    }
                }
                ty => operation.operands.push(self.implied(types, fields, ty)?),
            }
        }
        let mut count = signature.params.len();
        while signature.is_variadic && !fields.rest.is_empty() {
            operation.operands.push(self.typed(types, fields)?);
            count += 1;
        }

        site.result_attributes = ParamAttributes::default();
        site.attributes.clear();
        site.param_attributes.clear();
        site.param_attributes.resize(count, ParamAttributes::default());
        let (result, params) = (&mut site.result_attributes, &mut site.param_attributes);
        file.attribute_list(types, (attributes, at), result, params, |set| site.attributes.push(set))?;
        if has_metadata {
            let mut params = signature.params.iter();
            site.param_attributes
                .retain(|_| params.next().is_none_or(|&ty| file.ty(types, ty, at) != Ok(Ty::Metadata)));
        }
        Ok(())
    }

    fn callee(&mut self, types: &mut Types, fields: &mut Fields) -> Result<Callee<'a>> {
        let number = self.absolute(fields.rest.first().map_or(0, |&distance| distance));
        let symbols = &self.directory.symbols;
        if let Some(name) = ((number as usize) < symbols.count()).then(|| symbols.name(number as usize))
            && name.text().starts_with("llvm.")
        {
            return fields.next().map(|_| Callee::Intrinsic(name));
        }
        let Some((_, constant::ASSEMBLY, rest)) = self.constants.record(number.into()) else {
            return self.typed(types, fields).map(Callee::Value);
        };
        fields.next()?;
        // Its type, its keywords, and two strings with their lengths.
        let mut fields = Fields { rest, at: fields.at };
        let has_side_effects = fields.take(2)?[1] & 1 != 0;
        let mut string =
            || fields.next().and_then(|length| fields.take(length)).map(|letters| text(letters).into());
        Ok(Callee::Assembly(InlineAssembly { text: string()?, constraints: string()?, has_side_effects }))
    }

    /// Checks an operand bundle of the next call.
    pub(super) fn bundle(&self, mut fields: Fields) -> Result<()> {
        let tag = self.file.bundle_tags.get(fields.next()? as usize);
        let tag = tag.ok_or_else(|| damaged(fields.at, "an operand bundle is not defined"))?;
        Ignorable::Bundle.check(&text(tag.of(&self.file.unit.operands)), fields.at)
    }
}
