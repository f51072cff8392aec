//! Algebra of integers and booleans.

use wavesmith_ir::{Flags, Op, Type, Value, fold};

use super::{Node, Walk};

impl Walk<'_> {
    pub(super) fn arithmetic(&mut self, node: Node) -> Option<Value> {
        let [a, b, _] = node.args;
        let unsigned = match node.op {
            Op::SDiv => Some(Op::UDiv),
            Op::SRem => Some(Op::URem),
            _ => None,
        };
        if let Some(op) = unsigned.filter(|_| self.is_non_negative(a) && self.is_non_negative(b)) {
            return Some(self.flagged(op, node.flags, &[a, b]));
        }
        match (node.op, self.constant_of(b)) {
            (Op::IAdd, Some(k)) => self.add_constant(node, k),
            (Op::IMul, Some(k)) => self.multiply_by_constant(node, k),
            (Op::ISub, Some(k)) => {
                let flags =
                    if k == node.ty.sign_bit() { Flags::empty() } else { node.flags & Flags::NO_SIGNED_WRAP };
                Some(self.flagged_imm(Op::IAdd, flags, a, k.wrapping_neg()))
            }
            (_, Some(k)) => self.divide_by_constant(node, k),
            (Op::IAdd, None) => self.add(a, b).or_else(|| self.add(b, a)),
            (Op::ISub, None) => self.subtract(a, b),
            _ => None,
        }
    }

    pub(super) fn add_constant(&mut self, node: Node, k: u64) -> Option<Value> {
        let (a, ty) = (node.args[0], node.ty);
        if k == 0 {
            return Some(a);
        }
        if let Some((x, inner)) = self.with_constant(a, node.op) {
            let mut flags = node.flags & self.flags_of(a);
            let sum = inner.wrapping_add(k);
            if ty.signed(inner).checked_add(ty.signed(k)) != Some(ty.signed(sum)) {
                flags -= Flags::NO_SIGNED_WRAP;
            }
            return Some(self.flagged_imm(node.op, flags, x, sum));
        }
        let [from, x] = self.operands(a, Op::ISub).filter(|_| node.op == Op::IAdd)?;
        let from = self.constant(ty, self.constant_of(from)?.wrapping_add(k));
        Some(self.emit(Op::ISub, &[from, x]))
    }

    fn add(&mut self, a: Value, b: Value) -> Option<Value> {
        let [x, y] = self.operands(b, Op::ISub)?;
        if y == a {
            return Some(x);
        }
        (self.constant_of(x) == Some(0)).then(|| self.emit(Op::ISub, &[a, y]))
    }

    fn subtract(&mut self, a: Value, b: Value) -> Option<Value> {
        let split = |value| self.with_constant(value, Op::IAdd).unwrap_or((value, 0));
        let ((x, first), (y, second)) = (split(a), split(b));
        if x == y {
            return Some(self.constant(self.func.ty(a), first.wrapping_sub(second)));
        }
        if let Some([x, y]) = self.operands(a, Op::IAdd).filter(|terms| terms.contains(&b)) {
            return Some(if x == b { y } else { x });
        }
        let [x, y] = self.operands(b, Op::ISub)?;
        if x == a {
            return Some(y);
        }
        (self.constant_of(x) == Some(0)).then(|| self.emit(Op::IAdd, &[a, y]))
    }

    /// `value` as something times a constant.
    pub(super) fn scaled(&self, value: Value) -> Option<(Value, u64)> {
        let shifted =
            || self.with_constant(value, Op::Shl).filter(|&(_, by)| by < self.func.ty(value).bits().into());
        self.with_constant(value, Op::IMul).or_else(|| shifted().map(|(x, by)| (x, 1 << by)))
    }

    fn multiply_by_constant(&mut self, node: Node, k: u64) -> Option<Value> {
        let a = node.args[0];
        if let Some((x, inner)) = self.scaled(a) {
            let flags = node.flags & self.flags_of(a) & Flags::NO_UNSIGNED_WRAP;
            return Some(self.flagged_imm(Op::IMul, flags, x, inner.wrapping_mul(k)));
        }
        if k == node.ty.mask() {
            let zero = self.constant(node.ty, 0);
            return Some(self.emit(Op::ISub, &[zero, a]));
        }
        let flags = if k == node.ty.sign_bit() { node.flags - Flags::NO_SIGNED_WRAP } else { node.flags };
        k.is_power_of_two().then(|| self.flagged_imm(Op::Shl, flags, a, k.ilog2().into()))
    }

    fn divide_by_constant(&mut self, node: Node, k: u64) -> Option<Value> {
        let a = node.args[0];
        let is_exact = node.flags.contains(Flags::EXACT) && k < node.ty.sign_bit();
        Some(match node.op {
            Op::UDiv if k.is_power_of_two() => self.flagged_imm(Op::LShr, node.flags, a, k.ilog2().into()),
            Op::SDiv if k.is_power_of_two() && is_exact => {
                self.flagged_imm(Op::AShr, node.flags, a, k.ilog2().into())
            }
            Op::SDiv if k == 1 => a,
            Op::URem if self.possible(a) < k => a,
            Op::URem if k.is_power_of_two() => self.emit_imm(Op::And, a, k - 1),
            Op::SRem if k == 1 => self.constant(node.ty, 0),
            _ => return None,
        })
    }

    pub(super) fn logic(&mut self, node: Node) -> Option<Value> {
        let (op, ty, [a, b, _]) = (node.op, node.ty, node.args);
        if let Some(k) = self.constant_of(b) {
            return self.logic_with_constant(node, k);
        }
        if a == b {
            return Some(if op == Op::Xor { self.constant(ty, 0) } else { a });
        }
        if self.complement_of(a) == Some(b) || self.complement_of(b) == Some(a) {
            return Some(self.constant(ty, if op == Op::And { 0 } else { u64::MAX }));
        }
        [(a, b), (b, a)].into_iter().find_map(|(outer, other)| match (op, self.source(outer)?) {
            (Op::Xor, (Op::Xor, &[x, y])) if x == other || y == other => Some(if x == other { y } else { x }),
            (Op::And, (Op::And, args)) | (Op::Or, (Op::Or, args)) if args.contains(&other) => Some(outer),
            (Op::And, (Op::Or, args)) | (Op::Or, (Op::And, args)) if args.contains(&other) => Some(other),
            _ => None,
        })
    }

    fn logic_with_constant(&mut self, node: Node, k: u64) -> Option<Value> {
        let (op, ty, [a, b, _]) = (node.op, node.ty, node.args);
        let covers = self.possible(a) & !k == 0;
        match op {
            Op::And if covers => return Some(a),
            Op::Or if covers => return Some(b),
            Op::Or | Op::Xor if k == 0 => return Some(a),
            _ => {}
        }
        if let Some((x, inner)) = self.with_constant(a, op) {
            let both = fold::evaluate(op, ty, ty, &[inner, k], &self.func.attributes)?;
            return Some(self.emit_imm(op, x, both));
        }
        let flags = self.flags_of(a);
        match (op, self.source(a)?) {
            (Op::Xor, (Op::ICmp(cond), &[x, y])) => Some(self.emit(Op::ICmp(cond.inverse()), &[x, y])),
            (Op::Xor, (Op::FCmp(cond), &[x, y])) => {
                Some(self.flagged(Op::FCmp(cond.inverse()), flags, &[x, y]))
            }
            // What is added or set lies wholly above the mask.
            (Op::And, (Op::IAdd | Op::Or | Op::Xor, &[x, y])) => {
                let is_above = |term| self.possible(term).trailing_zeros() >= u64::BITS - k.leading_zeros();
                let kept = [(x, y), (y, x)].into_iter().find(|&(_, other)| is_above(other))?.0;
                Some(self.emit(Op::And, &[kept, b]))
            }
            _ => None,
        }
    }

    pub(super) fn shift(&mut self, node: Node) -> Option<Value> {
        let (op, ty, [a, b, _]) = (node.op, node.ty, node.args);
        let width = u64::from(ty.bits());
        if op == Op::AShr && self.is_non_negative(a) {
            return Some(self.flagged(Op::LShr, node.flags, &[a, b]));
        }
        let Some(k) = self.constant_of(b) else {
            let (amount, mask) = self.with_constant(b, Op::And)?;
            return (ty >= Type::B32 && !mask & (width - 1) == 0).then(|| self.emit(op, &[a, amount]));
        };
        if k == 0 {
            return Some(a);
        }
        if k >= width {
            return (ty >= Type::B32).then(|| self.emit_imm(op, a, k % width));
        }
        let (inner_op, &[x, inner]) = self.source(a)? else { return None };
        let inner = self.constant_of(inner)?;
        let flags = node.flags & self.flags_of(a);
        match (op, inner_op) {
            (Op::Shl, Op::IMul) => {
                Some(self.flagged_imm(Op::IMul, flags & Flags::NO_UNSIGNED_WRAP, x, inner << k))
            }
            _ if inner >= width => None,
            (Op::AShr, Op::AShr) => Some(self.emit_imm(op, x, (inner + k).min(width - 1))),
            _ if op == inner_op && inner + k < width => Some(self.flagged_imm(op, flags, x, inner + k)),
            (Op::LShr, Op::Shl) if inner == k => Some(self.emit_imm(Op::And, x, ty.mask() >> k)),
            (Op::Shl, Op::LShr | Op::AShr) if inner == k => Some(self.emit_imm(Op::And, x, ty.mask() << k)),
            _ => None,
        }
    }

    pub(super) fn extremum(&mut self, node: Node) -> Option<Value> {
        let [a, b, _] = node.args;
        if node.op == Op::IAbs {
            return self.is_non_negative(a).then_some(a);
        }
        if a == b || self.operands::<2>(a, node.op).is_some_and(|inner| inner.contains(&b)) {
            return Some(a);
        }
        let k = self.constant_of(b)?;
        if matches!(node.op, Op::SMin | Op::SMax) && !(self.is_non_negative(a) && self.is_non_negative(b)) {
            return None;
        }
        let (lesser, greater) = match () {
            _ if self.possible(a) <= k => (a, b),
            _ if k == 0 => (b, a),
            _ => return None,
        };
        Some(if matches!(node.op, Op::UMin | Op::SMin) { lesser } else { greater })
    }
}
