//! Algebra of extensions, halves and conversions.

use wavesmith_ir::{Op, Type, Value, fold};

use super::{Node, Walk};

impl Walk<'_> {
    /// `value` cut or extended to `ty`.
    pub(super) fn fit(&mut self, value: Value, ty: Type, extend: Op) -> Value {
        match self.func.ty(value).cmp(&ty) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.cast(extend, ty, value),
            std::cmp::Ordering::Greater => self.cast(Op::Trunc, ty, value),
        }
    }

    pub(super) fn resize(&mut self, node: Node) -> Option<Value> {
        let (op, ty, [a, b, _]) = (node.op, node.ty, node.args);
        if op == Op::Concat {
            let [whole] = self.operands(b, Op::High)?;
            let is_low_half = self.operands(a, Op::Trunc) == Some([whole]);
            return is_low_half.then_some(whole);
        }
        if op == Op::SExt && self.is_non_negative(a) {
            return Some(self.cast(Op::ZExt, ty, a));
        }
        let from = self.func.ty(a);
        Some(match (op, self.source(a)?) {
            (Op::ZExt, (inner @ Op::ZExt, &[x])) | (Op::SExt, (inner @ Op::SExt, &[x])) => {
                self.cast(inner, ty, x)
            }
            (Op::ZExt, (Op::Trunc, &[x]))
                if self.func.ty(x) == ty && (ty == Type::B32 || self.possible(x) <= from.mask()) =>
            {
                self.emit_imm(Op::And, x, from.mask())
            }
            (Op::Trunc, (inner @ (Op::ZExt | Op::SExt | Op::Trunc), &[x])) => self.fit(x, ty, inner),
            (Op::Trunc, (Op::Concat, &[low, _])) => self.fit(low, ty, Op::ZExt),
            (Op::Trunc, (Op::And, &[x, mask])) if self.constant_of(mask)? & ty.mask() == ty.mask() => {
                self.cast(op, ty, x)
            }
            (Op::Trunc, (Op::LShr | Op::AShr, &[x, by]))
                if from == Type::B64 && self.constant_of(by)? == 32 =>
            {
                let high = self.emit(Op::High, &[x]);
                self.fit(high, ty, Op::ZExt)
            }
            (Op::High, (Op::Concat, &[_, high])) => high,
            _ => return None,
        })
    }

    pub(super) fn convert(&mut self, node: Node) -> Option<Value> {
        let (op, ty, a) = (node.op, node.ty, node.args[0]);
        if let Some(chosen) = self.fold_into_choice(node) {
            return Some(chosen);
        }
        match (op, self.source(a)?) {
            (Op::FToS | Op::FToU, (Op::FTrunc, &[x])) => Some(self.cast(op, ty, x)),
            (Op::SToF, (Op::SExt, &[x])) | (Op::UToF, (Op::ZExt, &[x])) if self.func.ty(x) == Type::B32 => {
                Some(self.cast(op, ty, x))
            }
            // Widening loses nothing.
            (Op::FConvert, (Op::FConvert, &[x])) if self.func.ty(x) == ty && ty < self.func.ty(a) => {
                let loses_denormals = !fold::keeps_denormals(ty, &self.func.attributes)
                    || ty == Type::B32 && !fold::keeps_denormals(Type::B64, &self.func.attributes);
                (!loses_denormals).then_some(x)
            }
            _ => None,
        }
    }
}
