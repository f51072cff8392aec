//! `switch`, as a search among ranges of cases.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Value};

use super::Translator;
use super::control::{LabelId, Target};
use crate::error::{Error, Result};
use crate::lower::int::Int;
use crate::syntax::instruction::{Mention, Term};
use crate::types::Scalar;

/// Up to this many ranges are tested one after another; more are halved first.
const MAX_CHAIN: usize = 8;

/// Consecutive values that lead to one block.
#[derive(Clone, Copy)]
struct Cases {
    first: u64,
    last: u64,
    target: LabelId,
}

impl Translator<'_, '_> {
    pub(super) fn switch(&mut self, terms: &[Term], labels: &[Mention]) -> Result<()> {
        let value = self.operand(&terms[0])?;
        let scalar = self.scalar(value.ty, Scalar::is_int)?;
        if scalar.bits() > 64 {
            return Err(self.unsupported_use("on more than 64 bits"));
        }
        let default = self.branch_target(labels[0])?;
        let mut cases = Vec::with_capacity(terms.len());
        for (term, &label) in terms.iter().zip(labels).skip(1) {
            self.require_type(term.ty, value.ty)?;
            let case = term.bits().ok_or_else(|| Error::invalid(term.at, "a case must be a number"))?;
            cases.push(Cases { first: case, last: case, target: self.branch_target(label)? });
        }
        cases.sort_unstable_by_key(|case| case.first);
        if cases.windows(2).any(|pair| pair[0].first == pair[1].first) {
            return Err(self.invalid("a case is listed twice"));
        }
        cases.retain(|case| case.target != default);
        cases.dedup_by(|next, range| {
            let joins = range.target == next.target && range.last + 1 == next.first;
            range.last = if joins { next.last } else { range.last };
            joins
        });
        let int = Int(scalar.bits().max(32).next_power_of_two());
        let value = Int(scalar.bits()).resize(&mut self.b, &value.parts, int, false)[0];
        self.search(value, &mut cases, default);
        Ok(())
    }

    fn search(&mut self, value: Value, cases: &mut [Cases], default: LabelId) {
        if cases.len() <= MAX_CHAIN {
            return self.chain(value, cases, default);
        }
        let (lower, upper) = cases.split_at_mut(cases.len() / 2);
        let pivot = self.b.constant(self.b.ty(value), upper[0].first);
        let is_lower = self.b.icmp(IntCond::Ult, value, pivot);
        let blocks = [self.b.func.new_block(), self.b.func.new_block()];
        self.branch_to(is_lower, Target::Block(blocks[0]), Target::Block(blocks[1]));
        for (block, half) in blocks.into_iter().zip([lower, upper]) {
            self.b.block = block;
            self.search(value, half, default);
        }
    }

    /// Branches once for each target.
    fn chain(&mut self, value: Value, cases: &mut [Cases], default: LabelId) {
        if cases.is_empty() {
            return self.jump_to(Target::Label(default));
        }
        cases.sort_by_key(|case| case.target);
        let mut groups = cases.chunk_by(|a, b| a.target == b.target).peekable();
        while let Some(group) = groups.next() {
            let mut matches = self.is_among(value, group[0]);
            for &range in &group[1..] {
                let here = self.is_among(value, range);
                matches = self.b.op(Op::Or, &[matches, here]);
            }
            let next = groups.peek().map(|_| self.b.func.new_block());
            self.branch_to(
                matches,
                Target::Label(group[0].target),
                next.map_or(Target::Label(default), Target::Block),
            );
            self.b.block = next.unwrap_or(self.b.block);
        }
    }

    fn is_among(&mut self, value: Value, Cases { first, last, .. }: Cases) -> Value {
        let b = &mut self.b;
        let (cond, left, right) = match first {
            _ if first == last => (IntCond::Eq, value, first),
            0 => (IntCond::Ule, value, last),
            _ => (IntCond::Ule, b.op_imm(Op::ISub, value, first), last - first),
        };
        b.op_imm(Op::ICmp(cond), left, right)
    }
}
