//! What the search does at a primitive: cull it, commit it, or stop with it as the candidate.

use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Op, Value};

use super::RayFlags;
use super::format::{self, NO_NODE, narrow};
use super::paths::Walker;
use super::state::*;

type Hit = [Value; hit::DWORDS];

impl Walker<'_, '_> {
    /// One in the node at `pointer`, of which nothing more is known yet.
    fn new_hit(&mut self, kind: u32, pointer: Value) -> Hit {
        let mut new = [self.code.func.undef(wavesmith_ir::Type::B32); hit::DWORDS];
        (new[hit::KIND], new[hit::IS_OPAQUE_BOX]) = (self.code.u32(kind), self.code.u32(0));
        new[hit::INSTANCE] = self.words[INSTANCE];
        [new[hit::PRIMITIVE], new[hit::PRIMITIVE + 1]] = format::halves(self.code, pointer);
        new
    }

    /// Leaves the search, which will go on at `pending`.
    fn offer(&mut self, candidate: &Hit, pending: Value) {
        self.set(CANDIDATE.start, candidate);
        self.words[PENDING] = pending;
        self.leave_with(true);
    }

    fn offer_box(&mut self, mut candidate: Hit, is_opaque: Value) {
        let is_kept = self.keeps_opacity(is_opaque);
        self.when(is_kept, |walker| {
            let [no, yes, none] = [0, 1, NO_NODE].map(|it| walker.code.u32(it));
            candidate[hit::IS_OPAQUE_BOX] = walker.select(is_opaque, yes, no);
            walker.offer(&candidate, none);
        });
    }

    /// Commits a triangle, or has `offer` make it the candidate.
    fn take_triangle(&mut self, triangle: &Hit, is_opaque: Value, offer: impl FnOnce(&mut Self)) {
        let accepts = self.code.bool(self.known.accepts_triangles);
        let commits = self.or(accepts, is_opaque);
        let commit = |walker: &mut Self| {
            walker.set(COMMITTED.start, triangle);
            let ends = walker.has(RayFlags::FIRST_HIT);
            walker.when(ends, Self::finish);
        };
        self.choose(commits, commit, offer);
    }

    fn keeps_opacity(&mut self, is_opaque: Value) -> Value {
        let [opaque, other] = [RayFlags::CULL_OPAQUE, RayFlags::CULL_NOT_OPAQUE].map(|flag| self.lacks(flag));
        self.select(is_opaque, opaque, other)
    }

    /// What the ray's flags make of the opacity of the leaf at `pointer`, whose indices are at `offset`.
    fn narrow_opacity(&mut self, pointer: Value, offset: u32) -> Value {
        let [is_forced, is_allowed] = [self.has(RayFlags::OPAQUE), self.lacks(RayFlags::NOT_OPAQUE)];
        let pointer = format::halves(self.code, pointer);
        let address = format::address_of(self.code, pointer);
        let geometry = format::load(self.code, address, offset + 4, 1)[0];
        let bits = self.code.op(Op::Or, &[geometry, self.words[INSTANCE_FLAGS]]);
        let is_opaque = self.compare(IntCond::Uge, bits, narrow::OPAQUE);
        let is_opaque = self.and(is_opaque, is_allowed);
        self.or(is_opaque, is_forced)
    }

    /// The hardware has applied all flags, so those that are known only save the test.
    fn wide_opacity(&mut self, dword: Value) -> Value {
        match self.known.set.intersects(RayFlags::OPAQUE | RayFlags::NOT_OPAQUE) {
            true => self.code.bool(self.known.set.contains(RayFlags::OPAQUE)),
            false => self.compare(IntCond::Sge, dword, 0),
        }
    }

    /// 1 if a triangle of a narrow structure shows its back, from the hardware's word and its instance's flags.
    pub fn narrow_back_face(&mut self, facing: Value, flags: Value) -> Value {
        let flips = self.code.op_imm(Op::Shl, flags, (31 - narrow::FLIPS_FACING_BIT).into());
        let sign = self.code.op(Op::Xor, &[facing, flips]);
        self.code.op_imm(Op::LShr, sign, 31)
    }

    fn keeps_facing(&mut self, facing: Value) -> Value {
        if self.known.has(RayFlags::CULL_BACK | RayFlags::CULL_FRONT) == Some(false) {
            return self.code.bool(true);
        }
        let flags = self.words[INSTANCE_FLAGS];
        let back = self.narrow_back_face(facing, flags);
        let is_back = self.compare(IntCond::Ne, back, 0);
        let [back, front] = [RayFlags::CULL_BACK, RayFlags::CULL_FRONT].map(|flag| self.lacks(flag));
        let (is_kept, keeps_both) =
            (self.select(is_back, back, front), format::has_any(self.code, flags, narrow::KEEPS_BOTH_FACES));
        self.or(is_kept, keeps_both)
    }

    fn is_in_range(&mut self, t: Value) -> Value {
        self.code.fcmp(FloatCond::Olt, t, self.words[COMMITTED.start + hit::T])
    }

    pub fn visit_box(&mut self, pointer: Value) {
        self.hand_on_nothing();
        let is_wanted = self.lacks(RayFlags::SKIP_BOXES);
        self.when(is_wanted, |walker| {
            let (candidate, is_opaque) =
                (walker.new_hit(hit::BOX, pointer), walker.narrow_opacity(pointer, narrow::BOX_INDICES));
            walker.offer_box(candidate, is_opaque);
        });
    }

    /// The results are the distance, a denominator for all three, and the barycentrics.
    pub fn visit_triangle(&mut self, pointer: Value, results: &[Value]) {
        self.hand_on_nothing();
        if self.known.set.contains(RayFlags::SKIP_TRIANGLES) {
            return;
        }
        let scale = self.code.op(Op::Rcp, &[results[1]]);
        let t = self.code.op(Op::FMul, &[results[0], scale]);
        let tests = [
            self.code.fcmp(FloatCond::Ogt, t, self.words[T_MIN]),
            self.lacks(RayFlags::SKIP_TRIANGLES),
            self.keeps_facing(results[1]),
        ];
        let is_near = self.is_in_range(t);
        let is_hit = tests.into_iter().fold(is_near, |all, test| self.and(all, test));
        self.when(is_hit, |walker| {
            let is_opaque = walker.narrow_opacity(pointer, narrow::TRIANGLE_INDICES);
            let is_kept = walker.keeps_opacity(is_opaque);
            walker.when(is_kept, |walker| {
                let mut triangle = walker.new_hit(hit::TRIANGLE, pointer);
                (triangle[hit::T], triangle[hit::FACING]) = (t, results[1]);
                for index in 0..2 {
                    triangle[hit::BARYCENTRICS + index] =
                        walker.code.op(Op::FMul, &[results[2 + index], scale]);
                }
                let none = walker.code.u32(NO_NODE);
                walker.take_triangle(&triangle, is_opaque, |walker| walker.offer(&triangle, none));
            });
        });
    }

    /// A box, or a pair of triangles that the hardware has culled by facing and opacity. Each has four results: the
    /// distance, the barycentrics with "is a box" and "is not opaque" for signs, and its index and facing. Then come
    /// the geometries of both.
    pub fn visit_primitives(&mut self, pointer: Value, results: &[Value]) {
        self.hand_on_nothing();
        let is_box = self.compare(IntCond::Slt, results[1], 0);
        let visit_box = |walker: &mut Self| {
            let is_wanted = walker.lacks(RayFlags::SKIP_BOXES);
            walker.when(is_wanted, |walker| {
                let (mut candidate, is_opaque) =
                    (walker.new_hit(hit::BOX, pointer), walker.wide_opacity(results[2]));
                (candidate[hit::FACING], candidate[hit::GEOMETRY]) = (results[3], results[8]);
                walker.offer_box(candidate, is_opaque);
            });
        };
        self.choose(is_box, visit_box, |walker| walker.visit_pair(pointer, results));
    }

    /// Takes the nearer triangle. Only if that is a candidate can the other matter, and the node is then visited again.
    fn visit_pair(&mut self, pointer: Value, results: &[Value]) {
        if self.known.set.contains(RayFlags::SKIP_TRIANGLES) {
            return;
        }
        let (never, was_visited) = (self.code.f32(f32::INFINITY), self.words[IS_SECOND]);
        let [first, second] = [results[0], results[4]].map(|t| {
            let is_beyond = self.code.fcmp(FloatCond::Ogt, t, self.words[T_MIN]);
            self.select(is_beyond, t, never)
        });
        let mut takes_second = self.code.fcmp(FloatCond::Olt, second, first);
        if !self.known.accepts_triangles && !self.known.set.contains(RayFlags::OPAQUE) {
            let is_again = self.compare(IntCond::Ne, was_visited, 0);
            takes_second = self.code.op(Op::Xor, &[takes_second, is_again]);
            self.set_to(IS_SECOND, 0);
        }
        let t = self.select(takes_second, second, first);
        let (is_near, is_wanted) = (self.is_in_range(t), self.lacks(RayFlags::SKIP_TRIANGLES));
        let is_hit = self.and(is_near, is_wanted);
        self.when(is_hit, |walker| {
            let mut triangle = walker.new_hit(hit::TRIANGLE, pointer);
            triangle[hit::T] = t;
            let barycentrics = [(hit::BARYCENTRICS, 1, 5), (hit::BARYCENTRICS + 1, 2, 6)];
            for (word, a, b) in barycentrics.into_iter().chain([(hit::FACING, 3, 7), (hit::GEOMETRY, 8, 9)]) {
                triangle[word] = walker.select(takes_second, results[b], results[a]);
            }
            let is_opaque = walker.wide_opacity(triangle[hit::BARYCENTRICS + 1]);
            walker.take_triangle(&triangle, is_opaque, |walker| {
                let other = walker.select(takes_second, first, second);
                let (is_near, is_new) =
                    (walker.is_in_range(other), walker.compare(IntCond::Eq, was_visited, 0));
                let returns = walker.and(is_near, is_new);
                let [no, yes, none] = [0, 1, NO_NODE].map(|it| walker.code.u32(it));
                walker.words[IS_SECOND] = walker.select(returns, yes, no);
                let pending = walker.select(returns, walker.words[NODE], none);
                walker.offer(&triangle, pending);
            });
        });
    }
}
