//! Elements of vectors, and members of arrays and structs. A variable index becomes a chain of selects.

use std::ops::Range;

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Builder, Value};

use super::Translator;
use crate::error::Result;
use crate::lower::bits::{concat, is_undef};
use crate::lower::int::{Int, select};
use crate::lower::{Operand, Parts};
use crate::syntax::instruction::Term;
use crate::types::{Scalar, Ty};

/// Which element an instruction names.
enum Index {
    Constant(usize),
    OutOfRange,
    /// A `B32`.
    Variable(Value),
}

fn is_index(b: &mut Builder, index: Value, position: usize) -> Value {
    Int(32).compare_imm(b, IntCond::Eq, &[index], position as i64)
}

impl Translator<'_, '_> {
    fn vector_operand(&mut self, term: &Term) -> Result<(Operand, Scalar)> {
        let vector = self.operand(term)?;
        let Ty::Vector(_, element) = vector.ty else { return Err(self.wrong_type(vector.ty)) };
        Ok((vector, element))
    }

    fn element_index(&mut self, term: &Term, length: usize) -> Result<Index> {
        let index = self.operand(term)?;
        let int = Int(self.scalar(index.ty, Scalar::is_int)?.bits());
        Ok(match index.as_constant(&self.b) {
            Some(index) if index < length as u64 => Index::Constant(index as usize),
            None if !is_undef(&self.b, index.parts[0]) => {
                Index::Variable(int.resize(&mut self.b, &index.parts, Int(32), false)[0])
            }
            _ => Index::OutOfRange,
        })
    }

    pub(super) fn extract_element(&mut self, terms: &[Term]) -> Result<Operand> {
        let (vector, element) = self.vector_operand(&terms[0])?;
        let ty = Ty::Scalar(element);
        let parts = match self.element_index(&terms[1], vector.ty.length())? {
            Index::Constant(index) => vector.element(&mut self.b, index),
            Index::OutOfRange => self.undefined(ty)?,
            Index::Variable(index) => {
                let b = &mut self.b;
                let first = vector.element(b, 0);
                (1..vector.ty.length()).fold(first, |earlier, position| {
                    let (is_chosen, candidate) = (is_index(b, index, position), vector.element(b, position));
                    select(b, is_chosen, &candidate, &earlier)
                })
            }
        };
        Ok(Operand { ty, parts })
    }

    pub(super) fn insert_element(&mut self, terms: &[Term]) -> Result<Operand> {
        let (mut vector, element) = self.vector_operand(&terms[0])?;
        let new = self.operand_of_type(&terms[1], Ty::Scalar(element))?.parts;
        let index = self.element_index(&terms[2], vector.ty.length())?;
        let b = &mut self.b;
        match index {
            Index::OutOfRange => {}
            Index::Constant(index) if vector.ty.is_packed() => {
                let mut pair = [vector.element(b, index ^ 1)[0]; 2];
                pair[index % 2] = new[0];
                vector.parts[index / 2] = concat(b, pair[0], pair[1]);
            }
            Index::Constant(index) => vector.parts[index * new.len()..][..new.len()].copy_from_slice(&new),
            Index::Variable(index) => {
                let mut elements = Parts::new();
                for position in 0..vector.ty.length() {
                    let (is_chosen, old) = (is_index(b, index, position), vector.element(b, position));
                    elements.extend(select(b, is_chosen, &new, &old));
                }
                vector = Operand::pack(b, vector.ty, elements);
            }
        }
        Ok(vector)
    }

    pub(super) fn shuffle_vector(&mut self, terms: &[Term]) -> Result<Operand> {
        let (first, element) = self.vector_operand(&terms[0])?;
        let second = self.operand_of_type(&terms[1], first.ty)?;
        let mask = self.operand(&terms[2])?;
        let Ty::Vector(result_length, Scalar::Int(32)) = mask.ty else {
            return Err(self.wrong_type(mask.ty));
        };
        let (ty, length) = (Ty::Vector(result_length, element), first.ty.length());
        let mut picks = Vec::with_capacity(mask.parts.len());
        for &index in &mask.parts {
            picks.push(match self.b.func.as_constant(index).map(|index| index as usize) {
                Some(index) if index < length => Some((&first, index)),
                Some(index) if index < 2 * length => Some((&second, index - length)),
                None if is_undef(&self.b, index) => None,
                _ => return Err(self.invalid("the mask must hold constants that name elements")),
            });
        }
        let undefined = self.undefined(Ty::Scalar(element))?;
        let b = &mut self.b;
        let pick = |b: &mut Builder, pick: Option<(&Operand, usize)>| {
            pick.map_or_else(|| undefined.clone(), |(source, index)| source.element(b, index))
        };
        if !ty.is_packed() {
            return Ok(Operand { ty, parts: picks.iter().flat_map(|&chosen| pick(b, chosen)).collect() });
        }
        let parts = picks.chunks(2).map(|pair| match *pair {
            [Some((source, low)), Some((other, high))]
                if source.ty.is_packed()
                    && std::ptr::eq(source, other)
                    && low % 2 == 0
                    && high == low + 1 =>
            {
                source.parts[low / 2]
            }
            _ => {
                let (low, high) = (pick(b, pair[0]), pick(b, pair[1]));
                concat(b, low[0], high[0])
            }
        });
        Ok(Operand { ty, parts: parts.collect() })
    }

    /// The type of a member, and its place among the parts.
    fn member_path(&self, mut ty: Ty, indices: &[Term]) -> Result<(Ty, Range<usize>)> {
        let mut start = 0;
        for index in indices {
            let Ty::Aggregate(id) = ty else { return Err(self.wrong_type(ty)) };
            let member = index.bits().and_then(|index| self.context.types.member(id, index));
            let member = member.ok_or_else(|| self.invalid("the index names no member"))?;
            start += member.first_part as usize;
            ty = member.ty;
        }
        Ok((ty, start..start + self.context.types.layout(ty).parts as usize))
    }

    pub(super) fn extract_value(&mut self, terms: &[Term]) -> Result<Operand> {
        let aggregate = self.operand(&terms[0])?;
        let (ty, range) = self.member_path(aggregate.ty, &terms[1..])?;
        Ok(Operand { ty, parts: Parts::from_slice(&aggregate.parts[range]) })
    }

    pub(super) fn insert_value(&mut self, terms: &[Term]) -> Result<Operand> {
        let mut aggregate = self.operand(&terms[0])?;
        let new = self.operand(&terms[1])?;
        let (ty, range) = self.member_path(aggregate.ty, &terms[2..])?;
        self.require_type(new.ty, ty)?;
        aggregate.parts[range].copy_from_slice(&new.parts);
        Ok(aggregate)
    }

    /// The type `{ first, second }`.
    pub fn pair_type(&mut self, first: Ty, second: Ty) -> Result<Ty> {
        let members = crate::types::Members::Struct { fields: vec![first, second], packed: false };
        self.context.types.aggregate(members, self.at)
    }
}
