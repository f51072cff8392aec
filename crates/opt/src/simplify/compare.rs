//! Algebra of comparisons and selects.

use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Flags, Op, Type, Value, fold};

use super::{Node, Walk};

impl Walk<'_> {
    fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    /// `value` as a condition and the two constants that it chooses between.
    pub(super) fn choice(&self, value: Value) -> Option<(Value, [u64; 2])> {
        match self.source(value)? {
            (Op::Select, &[condition, a, b]) => {
                Some((condition, [self.constant_of(a)?, self.constant_of(b)?]))
            }
            (Op::ZExt, &[x]) if self.func.ty(x) == Type::Bool => Some((x, [1, 0])),
            (Op::SExt, &[x]) if self.func.ty(x) == Type::Bool => Some((x, [self.func.ty(value).mask(), 0])),
            _ => None,
        }
    }

    /// Applies `node`, whose other operand is constant if it has one, to both constants of a choice.
    pub(super) fn fold_into_choice(&mut self, node: Node) -> Option<Value> {
        let [a, b, _] = node.args;
        let (condition, options) = self.choice(a)?;
        let other = if self.is_undef(b) { 0 } else { self.constant_of(b)? };
        let [first, second] = options.map(|bits| {
            fold::evaluate(node.op, self.func.ty(a), node.ty, &[bits, other], &self.func.attributes)
        });
        let [first, second] = [first?, second?].map(|bits| self.constant(node.ty, bits));
        Some(self.emit(Op::Select, &[condition, first, second]))
    }

    pub(super) fn integer_compare(&mut self, cond: IntCond, node: Node) -> Option<Value> {
        let [a, b, _] = node.args;
        let ty = self.func.ty(a);
        if a == b {
            return Some(self.boolean(fold::compare(cond, ty, 0, 0)));
        }
        if let Some(narrow) = self.compare_unextended(cond, a, b) {
            return Some(narrow);
        }
        let k = self.constant_of(b)?;
        let is_equality = matches!(cond, IntCond::Eq | IntCond::Ne);
        let possible = self.possible(a);
        let is_decided = match is_equality {
            true => k & !possible != 0,
            false if cond.is_signed() && !self.is_non_negative(a) => false,
            false => fold::compare(cond, ty, 0, k) == fold::compare(cond, ty, possible, k),
        };
        if is_decided {
            return Some(self.boolean(fold::compare(cond, ty, 0, k)));
        }
        if let Some(decided) = self.fold_into_choice(node) {
            return Some(decided);
        }
        let (op, &[x, y]) = self.source(a).filter(|_| is_equality)? else { return None };
        match (op, self.constant_of(y)) {
            (Op::IAdd | Op::PtrAdd, Some(term)) => Some(self.emit_imm(node.op, x, k.wrapping_sub(term))),
            (Op::ISub | Op::Xor, _) if k == 0 => Some(self.emit(node.op, &[x, y])),
            _ => None,
        }
    }

    /// Compares 64-bit values that were extended from 32 bits by what they were extended from.
    fn compare_unextended(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        let (extend @ (Op::ZExt | Op::SExt), &[x]) = self.source(a)? else { return None };
        if self.func.ty(x) != Type::B32 {
            return None;
        }
        let y = match self.constant_of(b) {
            Some(k)
                if k == if extend == Op::ZExt {
                    k & Type::B32.mask()
                } else {
                    Type::B32.signed(k) as u64
                } =>
            {
                self.constant(Type::B32, k)
            }
            _ => self.operands(b, extend).map(|[y]| y).filter(|&y| self.func.ty(y) == Type::B32)?,
        };
        let cond = match cond {
            _ if extend == Op::SExt => cond,
            IntCond::Slt => IntCond::Ult,
            IntCond::Sle => IntCond::Ule,
            IntCond::Sgt => IntCond::Ugt,
            IntCond::Sge => IntCond::Uge,
            _ => cond,
        };
        Some(self.emit(Op::ICmp(cond), &[x, y]))
    }

    pub(super) fn float_compare(&mut self, cond: FloatCond, node: Node) -> Option<Value> {
        match cond {
            FloatCond::False | FloatCond::True => Some(self.boolean(cond == FloatCond::True)),
            _ if self.is_undef(node.args[1]) => None,
            _ => self.fold_into_choice(node),
        }
    }

    pub(super) fn select(&mut self, node: Node) -> Option<Value> {
        let [condition, a, b] = node.args;
        if let Some(bits) = self.constant_of(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if a == b || self.is_undef(b) || self.is_undef(condition) {
            return Some(a);
        }
        if self.is_undef(a) {
            return Some(b);
        }
        if let Some(opposite) = self.complement_of(condition) {
            return Some(self.emit(Op::Select, &[opposite, b, a]));
        }
        if node.ty == Type::Bool {
            return self.select_booleans(condition, a, b);
        }
        let side = |value, index: usize| match self.operands::<3>(value, Op::Select) {
            Some(inner) if inner[0] == condition => inner[index],
            _ => value,
        };
        let sides = [side(a, 1), side(b, 2)];
        if sides != [a, b] {
            return Some(self.emit(Op::Select, &[condition, sides[0], sides[1]]));
        }
        if let Some((op @ Op::ToFlat(_), &[x])) = self.source(a)
            && let Some([y]) = self.operands(b, op)
        {
            let chosen = self.emit(Op::Select, &[condition, x, y]);
            return Some(self.cast(op, node.ty, chosen));
        }
        self.select_extremum(condition, a, b)
    }

    /// Whether exactly one of two conditions holds.
    fn are_opposite(&self, a: Value, b: Value) -> bool {
        match self.source(a).zip(self.source(b)) {
            Some(((Op::ICmp(first), x), (Op::ICmp(second), y))) => first.inverse() == second && x == y,
            Some(((Op::FCmp(first), x), (Op::FCmp(second), y))) => first.inverse() == second && x == y,
            _ => self.complement_of(a) == Some(b) || self.complement_of(b) == Some(a),
        }
    }

    fn select_booleans(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let known = |value, as_condition: u64| {
            let is_opposite = || self.are_opposite(value, condition).then_some(as_condition ^ 1);
            self.constant_of(value).or((value == condition).then_some(as_condition)).or_else(is_opposite)
        };
        let (op, is_inverted, other) = match (known(a, 1), known(b, 0)) {
            (Some(1), _) => (Op::Or, false, b),
            (_, Some(0)) => (Op::And, false, a),
            (Some(_), _) => (Op::And, true, b),
            (_, Some(_)) => (Op::Or, true, a),
            _ => return None,
        };
        let condition = if is_inverted { self.not(condition) } else { condition };
        Some(self.emit(op, &[condition, other]))
    }

    /// A select between the two values that its condition compares.
    fn select_extremum(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        use IntCond::*;
        let (Op::ICmp(cond), &[x, y]) = self.source(condition)? else { return None };
        let cond = match () {
            _ if [x, y] == [a, b] => cond,
            _ if [y, x] == [a, b] => cond.swapped(),
            _ => return None,
        };
        let op = match cond {
            // One of two equal values may be uniform where the other is not, and a user may need that.
            Eq | Ne => return None,
            Ult | Ule => Op::UMin,
            Ugt | Uge => Op::UMax,
            Slt | Sle => Op::SMin,
            Sgt | Sge => Op::SMax,
        };
        Some(self.flagged(op, Flags::empty(), &[a, b]))
    }
}
