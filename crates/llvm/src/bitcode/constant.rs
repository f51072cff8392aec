//! Constants. They name each other by number, and are unfolded into terms where they are used.

use wavesmith_ir::limits;

use super::codes::constant;
use super::stream::Record;
use super::unit::{Fields, Unit, signed};
use super::{File, damaged};
use crate::error::{Error, Result, within};
use crate::syntax::instruction::{Compound, Limbs, Operation, Term, TermKind};
use crate::types::{Members, Scalar, Ty, Types};

/// A few records can stand for a huge tree. The terms within the constants of one function or variable may number
/// this many, and some more for each byte of the file, up to the last figure.
const FREE_TERMS: usize = 1 << 20;
const TERMS_PER_BYTE: usize = 16;
const MAX_TERMS: usize = 32 << 20;

pub struct Constants<'a> {
    file: &'a File<'a>,
    /// A function's records, and the number of its first constant.
    function: Option<(&'a Unit, u64)>,
    terms: usize,
}

impl<'a> Constants<'a> {
    pub fn new(file: &'a File<'a>, function: Option<(&'a Unit, u64)>) -> Constants<'a> {
        Constants { file, function, terms: 0 }
    }

    /// The number of the type, the code and the operands of a value that is a constant other than a symbol.
    #[inline]
    pub fn record(&self, number: u64) -> Option<(u32, u32, &'a [u64])> {
        let (unit, first) = match self.function {
            Some(function) if number >= function.1 => function,
            _ => (&self.file.unit, self.file.symbols.len() as u64),
        };
        let &(ty, record): &(u32, Record) =
            unit.constants.get(usize::try_from(number.checked_sub(first)?).ok()?)?;
        Some((ty, record.code, record.of(&unit.operands)))
    }

    pub fn term(&mut self, types: &mut Types, number: u64, at: u32) -> Result<Term> {
        self.nested(types, number, at, 0)
    }

    fn nested(&mut self, types: &mut Types, number: u64, at: u32, depth: usize) -> Result<Term> {
        let Some((ty, code, rest)) = self.record(number) else {
            if number >= self.file.symbols.len() as u64 {
                return Err(damaged(at, "a constant is not defined"));
            }
            let symbol = number as usize;
            return Ok(Term { ty: self.file.address_type(symbol, at)?, at, kind: TermKind::Global(symbol) });
        };
        let ty = self.file.ty(types, ty.into(), at)?;
        let kind = match code {
            constant::NULL => Some(TermKind::Zero),
            constant::UNDEF | constant::POISON => Some(TermKind::Undefined),
            constant::INTEGER
            | constant::WIDE_INTEGER
            | constant::BYTE
            | constant::WIDE_BYTE
            | constant::FLOAT => ty
                .element()
                .and_then(|element| number_of(code, rest, element))
                .map(|kind| splat(ty, at, kind)),
            _ => {
                within(depth + 1, limits::MAX_NESTING, at, "the nesting of the constant")?;
                self.compound(types, ty, code, Fields { rest, at }, depth + 1)?
            }
        };
        Ok(Term { ty, at, kind: kind.ok_or_else(|| damaged(at, "a constant does not fit its type"))? })
    }

    fn compound(
        &mut self,
        types: &mut Types,
        ty: Ty,
        code: u32,
        fields: Fields,
        depth: usize,
    ) -> Result<Option<TermKind>> {
        let Fields { rest, at } = fields;
        let is_data = matches!(code, constant::STRING | constant::C_STRING | constant::DATA);
        self.terms += if is_data { rest.len() / 4 } else { rest.len() };
        let most = (FREE_TERMS + TERMS_PER_BYTE.saturating_mul(self.file.bytes.len())).min(MAX_TERMS);
        within(self.terms, most, at, "the number of values that constants unfold to")?;
        let (count, element) = match ty {
            Ty::Vector(length, element) => (length.into(), Ty::Scalar(element)),
            Ty::Aggregate(id) if let Members::Array(length, element) = *types.members(id) => {
                (length, element)
            }
            Ty::Aggregate(id) => (types.members(id).count(), Ty::Void),
            _ => (u64::MAX, Ty::Void),
        };
        let has_zero = code == constant::C_STRING;
        Ok(Some(match (code, element) {
            _ if (is_data || code == constant::AGGREGATE)
                && count != rest.len() as u64 + u64::from(has_zero) =>
            {
                return Ok(None);
            }
            (constant::AGGREGATE, _) => Compound::List(self.terms(types, rest.iter(), at, depth)?).into(),
            (_, Ty::Scalar(scalar))
                if is_data && !scalar.is_pointer() && matches!(scalar.bits(), 8 | 16 | 32 | 64) =>
            {
                let size = scalar.bits() as usize / 8;
                let mut bytes = Vec::with_capacity(count as usize * size);
                for element in rest.iter().chain(has_zero.then_some(&0)) {
                    bytes.extend_from_slice(&element.to_le_bytes()[..size]);
                }
                Compound::Data(bytes).into()
            }
            _ if is_data => return Ok(None),
            _ => self.expression(types, ty, code, fields, depth)?.into_kind(ty),
        }))
    }

    fn terms<'n>(
        &mut self,
        types: &mut Types,
        numbers: impl Iterator<Item = &'n u64>,
        at: u32,
        depth: usize,
    ) -> Result<Vec<Term>> {
        numbers.map(|&number| self.nested(types, number, at, depth)).collect()
    }

    fn expression(
        &mut self,
        types: &mut Types,
        ty: Ty,
        code: u32,
        mut fields: Fields,
        depth: usize,
    ) -> Result<Operation> {
        let (file, at) = (self.file, fields.at);
        let mut operation = Operation { ty, ..Operation::default() };
        let refuse = |word| Err(Error::unsupported(at, format!("`{word}`")));
        let (word, operands): (_, &[u64]) = match (code, fields.rest) {
            (constant::UNARY, &[_, value, ..]) | (constant::CAST, &[_, _, value, ..]) => ("", &[value]),
            (constant::BINARY | constant::COMPARE, &[_, x, y, ..]) => ("", &[x, y]),
            (constant::SELECT, &[condition, x, y]) => ("select", &[condition, x, y]),
            (constant::EXTRACT_ELEMENT, &[_, vector, _, index]) => ("extractelement", &[vector, index]),
            (constant::INSERT_ELEMENT, &[vector, new, _, index]) => ("insertelement", &[vector, new, index]),
            (constant::SHUFFLE, &[x, y, mask]) | (constant::RESIZING_SHUFFLE, &[_, x, y, mask]) => {
                ("shufflevector", &[x, y, mask])
            }
            (constant::OLD_GEP | constant::OLD_INBOUNDS_GEP | constant::OLD_RANGED_GEP, _)
            | (constant::GEP | constant::RANGED_GEP, _) => {
                operation.ty = file.sized_type(types, fields.next()?, at)?;
                // Its flags, and the range that it promises to stay in.
                if !matches!(code, constant::OLD_GEP | constant::OLD_INBOUNDS_GEP) {
                    fields.next()?;
                }
                if code == constant::RANGED_GEP {
                    fields.next().and_then(|bits| fields.skip_range(bits))?;
                }
                if fields.rest.is_empty() || fields.rest.len() % 2 == 1 {
                    return Err(damaged(at, "a record is too short"));
                }
                operation.operands = self.terms(types, fields.rest.iter().skip(1).step_by(2), at, depth)?;
                operation.name("getelementptr");
                return Ok(operation);
            }
            (constant::BLOCK_ADDRESS, _) => return refuse("blockaddress"),
            (constant::DSO_LOCAL, _) => return refuse("dso_local_equivalent"),
            (constant::NO_CFI, _) => return refuse("no_cfi"),
            (constant::PTRAUTH | constant::PTRAUTH2, _) => return refuse("ptrauth"),
            _ => return Err(file.unknown(at, "constant record", code.into())),
        };
        operation.operands = self.terms(types, operands.iter(), at, depth)?;
        match code {
            constant::UNARY => file.unary(&mut operation, fields.next()?, at)?,
            constant::BINARY => file.binary(&mut operation, fields.next()?, at)?,
            constant::CAST => file.cast(&mut operation, fields.next()?, at)?,
            constant::COMPARE => file.comparison(&mut operation, fields.take(4)?[3], at)?,
            _ => operation.name(word),
        }
        Ok(operation)
    }
}

#[inline]
fn number_of(code: u32, operands: &[u64], ty: Scalar) -> Option<TermKind> {
    let (bits, &first) = (ty.bits(), operands.first()?);
    let top_mask = u64::MAX >> (bits.wrapping_neg() % 64);
    if ty.is_pointer() || ty.is_float() != (code == constant::FLOAT) {
        return None;
    }
    if bits <= 64 {
        return Some(TermKind::Bits(if ty.is_float() { first } else { signed(first) as u64 } & top_mask));
    }
    // A wide one leaves out the limbs that are zero, and a narrow one is extended with its sign.
    let is_wide = matches!(code, constant::WIDE_INTEGER | constant::WIDE_BYTE);
    let filler = std::iter::repeat(if is_wide { 0 } else { signed(first) >> 63 });
    let limbs = operands.iter().map(|&limb| signed(limb)).chain(filler).take(ty.part_count());
    let mut limbs: Limbs = limbs.map(|limb| limb as u64).collect();
    *limbs.last_mut()? &= top_mask;
    Some(Compound::Limbs(limbs).into())
}

/// A number that has the type of a vector is in each element.
#[inline]
fn splat(ty: Ty, at: u32, kind: TermKind) -> TermKind {
    match ty {
        Ty::Vector(_, element) => Compound::Splat(Term { ty: Ty::Scalar(element), at, kind }).into(),
        _ => kind,
    }
}
