//! Attributes. A function or a call names a list of groups, each of which is for itself, its result or a parameter.

use std::borrow::Cow;

use super::unit::{Fields, text};
use super::{File, codes, damaged};
use crate::error::{Error, Result};
use crate::syntax::attributes::{AttributeSet, FunctionAttributes, ParamAttributes};
use crate::syntax::ignored::Ignorable;
use crate::types::Types;

/// What a group is for. The parameters count from 1.
const RESULT: u64 = 0;
const FUNCTION: u64 = u32::MAX as u64;

enum Attribute<'u> {
    /// With its number or the number of its type, or else 0.
    Keyword(&'static str, u64),
    String(&'u [u64], &'u [u64]),
}

impl File<'_> {
    /// Reads the list with this number, of which 0 is the empty one. Each set of the function goes to `add_set`.
    pub(super) fn attribute_list(
        &self,
        types: &mut Types,
        (number, at): (u64, u32),
        result: &mut ParamAttributes,
        params: &mut [ParamAttributes],
        mut add_set: impl FnMut(AttributeSet),
    ) -> Result<()> {
        let Some(index) = number.checked_sub(1) else { return Ok(()) };
        let list = usize::try_from(index).ok().and_then(|index| self.attribute_lists.get(index));
        let list = list.ok_or_else(|| damaged(at, "a list of attributes is not defined"))?;
        let mut total = 0;
        for &group in list.of(&self.unit.operands) {
            let (target, fields) = self.group(group, at)?;
            total += fields.rest.len();
            match (target, u32::try_from(group)) {
                _ if total / 8 > self.bytes.len() => {
                    return Err(damaged(at, "a list of attributes repeats"));
                }
                (FUNCTION, Ok(group)) => add_set(AttributeSet { group: Some(group), at }),
                (RESULT, _) => self.param_attributes(types, fields, result)?,
                _ => {
                    let param = params.get_mut(target as usize - 1);
                    let param = param.ok_or_else(|| damaged(at, "attributes are for no parameter"))?;
                    self.param_attributes(types, fields, param)?;
                }
            }
        }
        Ok(())
    }

    /// What it is for, and its attributes.
    fn group(&self, number: u64, at: u32) -> Result<(u64, Fields<'_>)> {
        match *self.attribute_group(number)? {
            [_, target @ ..=FUNCTION, ref rest @ ..] => Ok((target, Fields { rest, at })),
            _ => Err(damaged(at, "a group of attributes is not defined")),
        }
    }

    fn param_attributes(
        &self,
        types: &mut Types,
        mut fields: Fields,
        attributes: &mut ParamAttributes,
    ) -> Result<()> {
        let at = fields.at;
        while !fields.rest.is_empty() {
            match self.attribute(&mut fields)? {
                Attribute::Keyword("align", align) if align.is_power_of_two() => {
                    attributes.align = Some(align.min(1 << 31) as u32);
                }
                Attribute::Keyword("align", _) => {
                    return Err(Error::invalid(at, "the alignment is not a power of two"));
                }
                Attribute::Keyword(word, ty) if let Some(field) = attributes.type_field(word) => {
                    *field = Some(self.sized_type(types, ty, at)?);
                }
                Attribute::Keyword(word, _) if attributes.keyword(word) => {}
                Attribute::Keyword(word, _) => return Err(Ignorable::ParamKeyword.refusal(word, at)),
                Attribute::String(key, _) => return Err(Ignorable::ParamKeyword.refusal(&text(key), at)),
            }
        }
        Ok(())
    }

    pub fn attributes(&self, set: AttributeSet, attributes: &mut FunctionAttributes) -> Result<bool> {
        let at = set.at;
        let (_, mut fields) = self.group(set.group.map_or(u64::MAX, u64::from), at)?;
        while !fields.rest.is_empty() {
            match self.attribute(&mut fields)? {
                Attribute::Keyword("denormal_fpenv", modes) => {
                    for (is_for_singles, mode) in [(false, modes), (true, modes >> 4)] {
                        let (output, input) = (codes::denormal_mode(mode), codes::denormal_mode(mode >> 2));
                        attributes.denormals(is_for_singles, output, input, at)?;
                    }
                }
                Attribute::Keyword(word, _) => attributes.keyword(word, at)?,
                Attribute::String(key, value) => {
                    attributes.string(&text(key), Cow::Owned(text(value)), at)?
                }
            }
        }
        Ok(true)
    }

    fn attribute<'u>(&self, fields: &mut Fields<'u>) -> Result<Attribute<'u>> {
        const KEYWORD: u64 = 0;
        const NUMBER: u64 = 1;
        const KEY: u64 = 3;
        const KEY_AND_VALUE: u64 = 4;
        const TYPE: u64 = 6;
        const RANGE: u64 = 7;
        const RANGES: u64 = 8;
        let form = fields.next()?;
        if let KEY | KEY_AND_VALUE = form {
            let key = terminated(fields)?;
            return Ok(Attribute::String(key, if form == KEY { &[] } else { terminated(fields)? }));
        }
        let number = fields.next()?;
        let word = codes::attribute(number).ok_or_else(|| self.unknown(fields.at, "attribute", number))?;
        match form {
            KEYWORD => {}
            NUMBER | TYPE => return Ok(Attribute::Keyword(word, fields.next()?)),
            RANGE | RANGES => {
                let (count, bits) = (if form == RANGE { 1 } else { fields.next()? }, fields.next()?);
                (0..count).try_for_each(|_| fields.skip_range(bits))?;
            }
            _ => return Err(self.unknown(fields.at, "form of attribute", form)),
        }
        Ok(Attribute::Keyword(word, 0))
    }
}

/// Letters up to a zero.
fn terminated<'u>(fields: &mut Fields<'u>) -> Result<&'u [u64]> {
    let letters = fields.take(fields.rest.iter().take_while(|&&letter| letter != 0).count() as u64)?;
    fields.next().map(|_| letters)
}
