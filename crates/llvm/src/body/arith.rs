//! Arithmetic, comparisons and `select`.

use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Builder, Flags, Op, Type, Value};

use super::Translator;
use crate::error::Result;
use crate::lower::bits::Bits;
use crate::lower::int::{Int, select};
use crate::lower::{Operand, Parts, float, single, vector};
use crate::syntax::instruction::Term;
use crate::types::{Scalar, ScalarClass, Ty};

impl Translator<'_, '_> {
    pub(super) fn arithmetic(
        &mut self,
        op: Op,
        flags: Flags,
        class: ScalarClass,
        terms: &[Term],
    ) -> Result<Operand> {
        let x = self.operand(&terms[0])?;
        let element = self.element(x.ty, class)?;
        let Some(y) = terms.get(1) else { return Ok(vector::apply(&mut self.b, op, flags, element, &[x])) };
        let y = self.operand_of_type(y, x.ty)?;
        Ok(vector::apply(&mut self.b, op, flags, element, &[x, y]))
    }

    pub(super) fn integer_compare(&mut self, cond: IntCond, terms: &[Term]) -> Result<Operand> {
        self.compare(
            terms,
            |element| !element.is_float(),
            |b, element, x, y| match element {
                Scalar::Resource | Scalar::BufferPtr => {
                    let [x, y] =
                        [x, y].map(|parts| Bits { parts, stride: 32 }.split(b, 0, element.bits(), 64));
                    Int(element.bits()).compare(b, cond, &x, &y)
                }
                _ => Int(element.bits()).compare(b, cond, x, y),
            },
        )
    }

    pub(super) fn float_compare(&mut self, cond: FloatCond, flags: Flags, terms: &[Term]) -> Result<Operand> {
        self.compare(terms, Scalar::is_float, |b, element, x, y| match cond {
            FloatCond::False | FloatCond::True => b.bool(cond == FloatCond::True),
            _ => {
                let args = [x[0], y[0]].map(|side| float::promote(b, element, side));
                b.inst(Op::FCmp(cond), flags, &args, &[Type::Bool]).at(0)
            }
        })
    }

    fn compare(
        &mut self,
        terms: &[Term],
        class: ScalarClass,
        compare: impl Fn(&mut Builder, Scalar, &[Value], &[Value]) -> Value,
    ) -> Result<Operand> {
        let x = self.operand(&terms[0])?;
        let element = self.element(x.ty, class)?;
        let y = self.operand_of_type(&terms[1], x.ty)?;
        Ok(match x.ty.with_element(Scalar::Int(1)) {
            Ty::BOOL => Operand::single(Ty::BOOL, compare(&mut self.b, element, &x.parts, &y.parts)),
            ty => vector::map(&mut self.b, ty, &[x, y], &mut |b, args| {
                single(compare(b, element, &args[0], &args[1]))
            }),
        })
    }

    pub(super) fn select(&mut self, flags: Flags, terms: &[Term]) -> Result<Operand> {
        let condition = self.operand(&terms[0])?;
        let x = self.operand(&terms[1])?;
        let y = self.operand_of_type(&terms[2], x.ty)?;
        let ty = x.ty;
        if condition.ty != Ty::BOOL {
            self.require_type(condition.ty, ty.with_element(Scalar::Int(1)))?;
            let choose = &mut |b: &mut Builder, args: &[Parts]| select(b, args[0][0], &args[1], &args[2]);
            return Ok(vector::map(&mut self.b, ty, &[condition, x, y], choose));
        }
        let b = &mut self.b;
        let parts = match (&x.parts[..], &y.parts[..]) {
            (&[x], &[y]) => single(b.inst(Op::Select, flags, &[condition.parts[0], x, y], &[b.ty(x)]).at(0)),
            (x, y) => select(b, condition.parts[0], x, y),
        };
        Ok(Operand { ty, parts })
    }
}
