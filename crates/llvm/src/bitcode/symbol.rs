//! The records of variables, aliases and functions. Operands that a record lacks count as zero.

use std::borrow::Cow;

use super::codes::{self, module};
use super::constant::Constants;
use super::unit::{Unit, text};
use super::{File, damaged};
use crate::error::{Error, Result};
use crate::syntax::attributes::ParamAttributes;
use crate::syntax::header::{Param, is_convention, is_notable_convention};
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::Term;
use crate::syntax::name::Name;
use crate::syntax::outline::Directory;
use crate::syntax::symbol::{Declaration, Form, Prefix, Suffix};
use crate::types::{Scalar, Ty, Types};

/// The positions of operands. The name comes first, in two.
const TYPE: usize = 2;
const VALUE: usize = 4;
const LINKAGE: usize = 5;

mod variable {
    /// Whether it is constant, a bit that is always set, and the address space.
    pub const FLAGS: usize = 3;
    pub const ALIGN: usize = 6;
    pub const SECTION: usize = 7;
    pub const VISIBILITY: usize = 8;
    pub const THREAD_LOCAL: usize = 9;
    pub const UNNAMED: usize = 10;
    pub const EXTERNALLY_INITIALIZED: usize = 11;
    pub const ATTRIBUTES: usize = 14;
}

mod alias {
    pub const SPACE: usize = 3;
    pub const VISIBILITY: usize = 6;
    pub const THREAD_LOCAL: usize = 8;
    pub const UNNAMED: usize = 9;
}

mod function {
    pub const CONVENTION: usize = 3;
    pub const IS_DECLARATION: usize = 4;
    pub const ATTRIBUTES: usize = 6;
    pub const SECTION: usize = 8;
    pub const VISIBILITY: usize = 9;
    pub const REFUSED: [(usize, &str); 4] =
        [(10, "gc"), (12, "prologue"), (15, "prefix"), (16, "personality")];
    pub const SPACE: usize = 18;
}

const HIDDEN: u64 = 1;
const GLOBALLY_UNNAMED: u64 = 1;

struct Stated {
    code: u32,
    at: u32,
    operands: Vec<u64>,
}

impl Stated {
    fn get(&self, position: usize) -> u64 {
        self.operands.get(position).copied().unwrap_or(0)
    }
}

/// An operand that is one more than the logarithm, or 0 for none.
#[inline]
pub fn alignment(operand: u64) -> Option<u32> {
    operand.checked_sub(1).map(|log2| 1 << log2.min(31))
}

/// The keyword of a calling convention that the text would accept.
pub fn convention(number: u64, at: u32) -> Result<&'static str> {
    match codes::convention(number) {
        word if word.is_empty() || is_convention(word) => Ok(word),
        "cc" => Err(Error::unsupported(at, format_args!("the calling convention `cc {number}`"))),
        word => Err(Ignorable::Convention.refusal(word, at)),
    }
}

impl<'a> File<'a> {
    fn stated(&self, symbol: usize) -> Result<Stated> {
        self.symbol_record(symbol).map(|(record, operands)| Stated {
            code: record.code,
            at: record.at,
            operands,
        })
    }

    /// The type of a symbol's address.
    pub(super) fn address_type(&self, symbol: usize, at: u32) -> Result<Ty> {
        let stated = self.stated(symbol)?;
        let space = match stated.code {
            module::VARIABLE => stated.get(variable::FLAGS) >> 2,
            module::FUNCTION => stated.get(function::SPACE),
            _ => stated.get(alias::SPACE),
        };
        Scalar::supported_pointer(space, at).map(Ty::Scalar)
    }

    pub fn prefix(&self, _: &Directory, symbol: usize) -> Result<Prefix> {
        self.prefix_of(&self.stated(symbol)?)
    }

    fn prefix_of(&self, stated: &Stated) -> Result<Prefix> {
        let (at, get) = (stated.at, |position| stated.get(position));
        let (mut prefix, visibility, thread_local, unnamed) = match stated.code {
            module::FUNCTION => (
                Prefix::new(Form::Function, get(function::IS_DECLARATION) == 0),
                get(function::VISIBILITY),
                0,
                0,
            ),
            module::ALIAS => (
                Prefix::new(Form::Alias, true),
                get(alias::VISIBILITY),
                get(alias::THREAD_LOCAL),
                get(alias::UNNAMED),
            ),
            module::VARIABLE => {
                let form = if get(variable::FLAGS) & 1 == 0 { Form::Variable } else { Form::Constant };
                let prefix = Prefix {
                    pointer: Scalar::supported_pointer(get(variable::FLAGS) >> 2, at)?,
                    externally_initialized: get(variable::EXTERNALLY_INITIALIZED) != 0,
                    ..Prefix::new(form, get(VALUE) != 0)
                };
                (prefix, get(variable::VISIBILITY), get(variable::THREAD_LOCAL), get(variable::UNNAMED))
            }
            _ => return Err(Ignorable::SymbolKeyword.refusal("ifunc", at)),
        };
        if thread_local != 0 {
            return Err(Error::unsupported(at, "a thread-local variable"));
        }
        let is_defined = prefix.linkage.has_body();
        prefix
            .keyword(codes::linkage(get(LINKAGE)).ok_or_else(|| self.unknown(at, "linkage", get(LINKAGE)))?);
        if prefix.linkage.has_body() != is_defined {
            return Err(damaged(at, "a variable's linkage does not fit its value"));
        }
        Ok(Prefix { hidden: visibility == HIDDEN, unnamed: unnamed == GLOBALLY_UNNAMED, ..prefix })
    }

    pub fn value_type(&self, _: &Directory, types: &mut Types, symbol: usize) -> Result<Ty> {
        let stated = self.stated(symbol)?;
        self.ty(types, stated.get(TYPE), stated.at)
    }

    pub fn value(&self, _: &Directory, types: &mut Types, symbol: usize) -> Result<Term> {
        let stated = self.stated(symbol)?;
        let is_variable = stated.code == module::VARIABLE;
        let number = stated.get(VALUE).wrapping_sub(is_variable.into());
        let value = Constants::new(self, None).term(types, number, stated.at)?;
        if is_variable && value.ty != self.ty(types, stated.get(TYPE), stated.at)? {
            return Err(damaged(stated.at, "a variable has a value of another type"));
        }
        Ok(value)
    }

    pub fn suffix(&self, _: &Directory, symbol: usize) -> Result<Suffix<'_>> {
        let stated = self.stated(symbol)?;
        let mut suffix = self.shared_suffix(symbol, stated.get(variable::SECTION), stated.at)?;
        suffix.align = alignment(stated.get(variable::ALIGN));
        let (list, unused) = ((stated.get(variable::ATTRIBUTES), stated.at), &mut ParamAttributes::default());
        self.attribute_list(&mut Types::default(), list, unused, &mut [], |set| suffix.attributes.push(set))?;
        Ok(suffix)
    }

    /// The section, and the attachments that stand in the module.
    fn shared_suffix(&self, symbol: usize, section: u64, at: u32) -> Result<Suffix<'_>> {
        let mut suffix = Suffix::default();
        if let Some(index) = section.checked_sub(1) {
            let name =
                self.sections.get(index as usize).ok_or_else(|| damaged(at, "a section is not defined"))?;
            suffix.section = Some((Cow::Borrowed(name), at));
        }
        for pairs in self.unit.attached_to(symbol as u64) {
            self.attachments(0, pairs, at, &mut suffix.attachments)?;
        }
        Ok(suffix)
    }

    pub fn declaration(&self, _: &Directory, types: &mut Types, symbol: usize) -> Result<Declaration<'_>> {
        let stated = self.stated(symbol)?;
        let (at, prefix, body) = (stated.at, self.prefix_of(&stated)?, self.symbols[symbol].body);
        let convention = convention(stated.get(function::CONVENTION), at)?;
        let convention = if is_notable_convention(convention) { convention } else { "" };
        let signature = self.signature(stated.get(TYPE), at)?;
        let result = self.ty(types, signature.result, at)?;
        let mut suffix = self.shared_suffix(symbol, stated.get(function::SECTION), at)?;
        let mut result_attributes = ParamAttributes::default();
        let mut attributes = vec![ParamAttributes::default(); signature.params.len()];
        let list = (stated.get(function::ATTRIBUTES), at);
        self.attribute_list(types, list, &mut result_attributes, &mut attributes, |set| {
            suffix.attributes.push(set)
        })?;
        let mut params = Vec::with_capacity(attributes.len());
        for (&ty, attributes) in signature.params.iter().zip(attributes) {
            params.push(Param { name: None, ty: self.sized_type(types, ty, at)?, attributes, at });
        }
        if let Some((_, word)) = function::REFUSED.iter().find(|refused| stated.get(refused.0) != 0) {
            return Err(Error::unsupported(at, format!("a function with `{word}`")));
        }
        if prefix.linkage.has_body() {
            let unit = self.function(body)?;
            for record in &unit.own_attachments {
                self.attachments(body + 1, record.of(&unit.operands), at, &mut suffix.attachments)?;
            }
            // Those of a kernel go into its metadata.
            if convention.ends_with("_kernel") {
                self.name_params(unit, &mut params)?;
            }
        }
        let is_variadic = signature.is_variadic;
        Ok(Declaration {
            convention,
            prefix,
            result,
            result_attributes,
            params,
            is_variadic,
            suffix,
            body_start: body,
        })
    }

    fn name_params(&self, unit: &Unit, params: &mut [Param]) -> Result<()> {
        let first = (self.symbols.len() + self.unit.constants.len()) as u64;
        self.value_names(unit, |is_block, number, letters| {
            if let (false, Some(param)) = (is_block, params.get_mut(number.wrapping_sub(first) as usize)) {
                param.name = Some(Name::Text(text(letters).into()));
            }
        })
    }

    /// Visits the names in a function: whether each is a block's, the number, and the letters.
    pub(super) fn value_names(&self, unit: &Unit, mut visit: impl FnMut(bool, u64, &[u64])) -> Result<()> {
        const BLOCK_NAME: u32 = 2;
        let Some(span) = unit.value_names else { return Ok(()) };
        let (mut block, mut operands) = (self.block(span), Vec::new());
        while let Some(record) = block.next_record(&mut operands)? {
            if let [number, ref letters @ ..] = operands[..] {
                visit(record.code == BLOCK_NAME, number, letters);
            }
            operands.clear();
        }
        Ok(())
    }
}
