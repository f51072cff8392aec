//! Algebra of extensions and halves.

use super::{Expr, ValueGraph};
use crate::{Op, Type};

pub(super) fn resize<G: ValueGraph>(g: &mut G, expr: Expr<G::Value>) -> Option<G::Value> {
    let (op, ty, [a, ..]) = (expr.op, expr.ty, expr.args);
    if op == Op::SExt && g.is_non_negative(a) {
        return Some(g.cast(Op::ZExt, ty, a));
    }
    let from = g.ty(a);
    Some(match (op, g.source(a)?) {
        (Op::ZExt, (inner @ Op::ZExt, &[x])) | (Op::SExt, (inner @ Op::SExt, &[x])) => g.cast(inner, ty, x),
        (Op::ZExt, (Op::Trunc, &[x]))
            if g.ty(x) == ty && (ty == Type::B32 || g.possible_bits(x) <= from.mask()) =>
        {
            g.op_imm(Op::And, x, from.mask())
        }
        (Op::Trunc, (inner @ (Op::ZExt | Op::SExt | Op::Trunc), &[x]))
            if g.ty(x) >= ty || !g.expands(inner, ty) =>
        {
            g.resize(x, ty, inner == Op::SExt)
        }
        (Op::Trunc, (Op::Concat, &[low, _])) => g.resize(low, ty, false),
        (Op::Trunc, (Op::And, &[x, mask])) if g.as_constant(mask)? & ty.mask() == ty.mask() => {
            g.cast(op, ty, x)
        }
        (Op::Trunc, (Op::LShr | Op::AShr, &[x, by])) if from == Type::B64 && g.as_constant(by)? == 32 => {
            let high = g.op(Op::High, &[x]);
            g.resize(high, ty, false)
        }
        (Op::High, (Op::Concat, &[_, high])) => high,
        _ => return None,
    })
}

/// The two halves of one value are that value.
pub(super) fn concat<G: ValueGraph>(g: &G, expr: Expr<G::Value>) -> Option<G::Value> {
    let [low, high, _] = expr.args;
    let [whole] = g.matching(low, Op::Trunc).filter(|&[whole]| g.ty(whole) == expr.ty)?;
    let shifted = || g.matching(high, Op::Trunc).and_then(|[it]| g.matching_imm(it, Op::LShr));
    let is_high =
        g.matching(high, Op::High) == Some([whole]) || shifted() == Some((whole, g.ty(low).bits().into()));
    is_high.then_some(whole)
}
