//! The table of types. An aggregate is laid out when it is first used.

use wavesmith_ir::limits;

use super::codes::ty;
use super::stream::Record;
use super::{File, damaged};
use crate::error::{Error, Result, within};
use crate::types::{Members, Scalar, Ty, Types};

/// The type of a function, with the numbers of the types in it.
pub struct Signature<'u> {
    pub is_variadic: bool,
    pub result: u64,
    pub params: &'u [u64],
}

impl File<'_> {
    pub(super) fn add_type(&mut self, record: Record) {
        // The name is that of the next struct.
        if !matches!(record.code, ty::COUNT | ty::NAME) {
            self.has_byte_types |= record.code == ty::BYTE;
            let is_compound = matches!(record.code, ty::ARRAY | ty::STRUCT | ty::NAMED_STRUCT | ty::FUNCTION);
            self.types.push((record, if is_compound { None } else { self.plain_type(record, 0).ok() }));
        }
    }

    #[inline]
    pub(super) fn ty(&self, types: &mut Types, number: u64, at: u32) -> Result<Ty> {
        match self.types.get(number as usize) {
            Some(&(_, Some(ty))) => Ok(ty),
            _ => self.nested_type(types, number, at, 0),
        }
    }

    #[inline]
    pub(super) fn sized_type(&self, types: &mut Types, number: u64, at: u32) -> Result<Ty> {
        self.ty(types, number, at).and_then(|ty| types.require_size(ty, at))
    }

    fn type_entry(&self, number: u64, at: u32) -> Result<(Record, Option<Ty>)> {
        let entry = usize::try_from(number).ok().and_then(|index| self.types.get(index));
        entry.copied().ok_or_else(|| damaged(at, "a type is not defined"))
    }

    pub(super) fn signature(&self, number: u64, at: u32) -> Result<Signature<'_>> {
        let (record, _) = self.type_entry(number, at)?;
        match (record.code, record.of(&self.unit.operands)) {
            (ty::FUNCTION, &[is_variadic, result, ref params @ ..]) => {
                Ok(Signature { is_variadic: is_variadic != 0, result, params })
            }
            _ => Err(damaged(at, "a function has the type of something else")),
        }
    }

    fn nested_type(&self, types: &mut Types, number: u64, at: u32, depth: usize) -> Result<Ty> {
        let (record, plain) = self.type_entry(number, at)?;
        if let Some(ty) = plain.or_else(|| types.named.get(&(number as u32)).copied()) {
            return Ok(ty);
        }
        within(depth + 1, limits::MAX_NESTING, at, "the nesting of the type")?;
        let mut member =
            |number| self.nested_type(types, number, at, depth + 1).and_then(|ty| types.require_size(ty, at));
        let members = match (record.code, record.of(&self.unit.operands)) {
            (ty::ARRAY, &[length, element]) => Members::Array(length, member(element)?),
            (ty::STRUCT | ty::NAMED_STRUCT, &[packed, ref fields @ ..]) => {
                let fields = fields.iter().map(|&field| member(field)).collect::<Result<_>>()?;
                Members::Struct { fields, packed: packed != 0 }
            }
            // Only an alias has it as the type of its value.
            (ty::FUNCTION, _) => return Ok(Ty::Opaque),
            _ => return self.plain_type(record, at),
        };
        let ty = types.aggregate(members, at)?;
        types.named.insert(number as u32, ty);
        Ok(ty)
    }

    fn plain_type(&self, record: Record, at: u32) -> Result<Ty> {
        let refuse = |name| Err(Error::unsupported(at, format!("the type `{name}`")));
        Ok(match (record.code, record.of(&self.unit.operands)) {
            (ty::VOID, _) => Ty::Void,
            (ty::METADATA, _) => Ty::Metadata,
            (ty::TOKEN, _) => Ty::Token,
            (ty::OPAQUE | ty::LABEL, _) => Ty::Opaque,
            (ty::HALF, _) => Ty::Scalar(Scalar::Half),
            (ty::BFLOAT, _) => Ty::Scalar(Scalar::BFloat),
            (ty::FLOAT, _) => Ty::Scalar(Scalar::Float),
            (ty::DOUBLE, _) => Ty::Scalar(Scalar::Double),
            (ty::INTEGER | ty::BYTE, &[bits]) => Ty::Scalar(Scalar::integer(bits, at)?),
            (ty::POINTER, &[space]) | (ty::TYPED_POINTER, &[_, space]) => {
                Ty::Scalar(Scalar::supported_pointer(space, at)?)
            }
            (ty::VECTOR, &[length, element] | &[length, element, 0]) => {
                let (record, element) = self.type_entry(element, at)?;
                let length = Ty::vector_length(length, at)?;
                match element {
                    Some(Ty::Scalar(element)) => Ty::Vector(length, element),
                    None if record.code != ty::VECTOR
                        && let Err(refusal) = self.plain_type(record, at) =>
                    {
                        return Err(refusal);
                    }
                    _ => return Err(Error::invalid(at, "the elements of a vector must be scalars")),
                }
            }
            (ty::VECTOR, [_, _, _]) => return Err(Error::unsupported(at, "a scalable vector")),
            (ty::X86_FP80, _) => return refuse("x86_fp80"),
            (ty::FP128, _) => return refuse("fp128"),
            (ty::PPC_FP128, _) => return refuse("ppc_fp128"),
            (ty::X86_AMX, _) => return refuse("x86_amx"),
            (ty::TARGET, _) => return refuse("target"),
            (code, _) => return Err(self.unknown(at, "type record", code.into())),
        })
    }
}
