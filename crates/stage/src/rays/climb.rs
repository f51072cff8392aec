//! Finds the next node when the stack has lost it: the one that follows the last in the order of the search.
//!
//! It tests the parent of the last node again, and takes the child after it, or else goes on upwards. So each primitive
//! is met once at any depth, if a second test gives the children in the same order although the ray's range may differ.
//! The hardware's sort is not stable. It does keep that order where it goes by distance alone, for a child that is out
//! of range then sorts as it did in range: after all nearer ones. Sorting triangles first would reorder boxes that tie.

use smallvec::SmallVec;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Value};

use super::format::{self, INNER, NO_NODE, ROOT};
use super::paths::Walker;
use super::state::*;

impl Walker<'_, '_> {
    /// Sets `NODE`, or finishes.
    pub fn climb(&mut self) {
        self.undo_pop();
        self.words[DONE] = self.code.not(self.words[PREVIOUS]);
        let mut carried = SmallVec::<[usize; WORDS]>::from_slice(&[DONE, BELOW_INSTANCE, INSTANCE]);
        carried.extend((LEVEL..DIRECTION + 3).chain(INVERSE..INVERSE + 3));
        if self.is_wide {
            // A primitive has no link. Its parent is the last node of boxes, or above that.
            self.words[STAYS] = self.is_unlinked();
            self.words[NODE] = self.select(self.words[STAYS], self.words[LAST_BOXES], self.words[DONE]);
            carried.extend([NODE, STAYS]);
        }
        let header = self.code.func.new_block();
        self.jump(header, &carried);
        self.arrive(header, &carried);

        self.go_up();
        let next = self.find_next();
        let is_exhausted = self.compare(IntCond::Eq, next, NO_NODE);
        self.when(is_exhausted, |walker| {
            walker.words[STAYS] = walker.code.bool(false);
            walker.jump(header, &carried);
            walker.has_left = true;
        });
        if self.is_wide {
            self.words[LAST_BOXES] = self.words[NODE];
        }
        self.words[NODE] = next;
        self.forget(DONE..STAYS + 1);
    }

    fn is_unlinked(&mut self) -> Value {
        let is_inner = format::has_any(self.code, self.words[DONE], INNER);
        self.not(is_inner)
    }

    /// Moves `NODE` to its parent. That of a bottom level's root is the parent of its instance.
    fn go_up(&mut self) {
        let from = if self.is_wide { NODE } else { DONE };
        let is_at_root = self.compare(IntCond::Eq, self.words[DONE], ROOT);
        self.when(is_at_root, |walker| {
            walker.words[DONE] = walker.code.op_imm(Op::LShr, walker.words[INSTANCE], format::UNIT_LOG2);
            walker.words[from] = walker.words[DONE];
            walker.leave_instance();
        });
        let (level, from) = (self.get(LEVEL), self.words[from]);
        let parent = format::parent(self.code, self.target, level, from);
        self.words[NODE] = if self.is_wide { self.select(self.words[STAYS], from, parent) } else { parent };
        let has_ended = self.compare(IntCond::Eq, self.words[NODE], NO_NODE);
        self.when(has_ended, Self::finish);
    }

    /// The child of `NODE` after `DONE`. A box that is now out of range has none, as all after it are too. Sets `DONE`
    /// for the level above.
    fn find_next(&mut self) -> Value {
        let (done, t) = (self.words[DONE], self.words[COMMITTED.start + hit::T]);
        let is_sought = if self.is_wide { self.is_unlinked() } else { self.code.bool(false) };
        // Only the whole range is sure to show whose child a primitive is.
        let extent = self.select(is_sought, self.words[T_MAX], t);
        let (_, results) = self.test(extent);
        let (children, none) = (&results[..self.width()], self.code.u32(NO_NODE));
        let (mut next, mut is_missing) = (none, is_sought);
        for (index, &child) in children.iter().enumerate() {
            let is_other = self.code.icmp(IntCond::Ne, child, done);
            is_missing = self.and(is_missing, is_other);
            next = children.get(index + 1).map_or(next, |&after| self.select(is_other, next, after));
        }
        self.words[DONE] = self.select(is_missing, done, self.words[NODE]);
        next
    }
}
