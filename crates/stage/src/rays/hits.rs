//! What a shader does between the steps of a search: commit the candidate, and read it or the committed hit.
//!
//! The search keeps only what the hardware's tests give. All else is loaded from the nodes when it is read.

use std::ops::Range;

use wavesmith_ir::op::FloatCond;
use wavesmith_ir::op::stage::RayField;
use wavesmith_ir::{Op, Value};

use super::RayFlags;
use super::format::{self, INDEX_MASK, INNER, ROOT, narrow};
use super::paths::Walker;
use super::stack::END;
use super::state::*;
use crate::lowering::Values;

impl Walker<'_, '_> {
    pub fn clear_hit(&mut self, words: Range<usize>) {
        let (first, root) = (words.start, self.top_level());
        match words == COMMITTED {
            true => words.for_each(|word| self.set_to(word, 0)),
            false => self.forget(words),
        }
        self.set_to(first + hit::INSTANCE, ROOT << format::UNIT_LOG2);
        let pointer = format::pointer_to(self.code, root);
        self.set(first + hit::PRIMITIVE, &pointer);
    }

    pub fn terminate(&mut self) {
        self.set_to(PENDING, END);
        self.store(PENDING..PENDING + 1);
    }

    pub fn confirm(&mut self) {
        self.load(CANDIDATE);
        let always = self.code.bool(true);
        self.commit(always);
    }

    pub fn generate(&mut self, t: Value) {
        [T_MIN..T_MIN + 1, COMMITTED, CANDIDATE].into_iter().for_each(|words| self.load(words));
        let is_beyond = self.code.fcmp(FloatCond::Oge, t, self.words[T_MIN]);
        let is_near = self.code.fcmp(FloatCond::Ole, t, self.words[COMMITTED.start + hit::T]);
        let is_in_range = self.and(is_beyond, is_near);
        self.words[CANDIDATE.start + hit::T] = t;
        self.commit(is_in_range);
    }

    fn commit(&mut self, condition: Value) {
        for (to, from) in COMMITTED.zip(CANDIDATE) {
            self.words[to] = self.select(condition, self.words[from], self.words[to]);
        }
        self.store(COMMITTED);
        if self.known.has(RayFlags::FIRST_HIT) != Some(false) {
            [FLAGS, PENDING].into_iter().for_each(|word| self.load(word..word + 1));
            let (is_first, end) = (self.has(RayFlags::FIRST_HIT), self.code.u32(END));
            let ends = self.and(is_first, condition);
            self.words[PENDING] = self.select(ends, end, self.words[PENDING]);
            self.store(PENDING..PENDING + 1);
        }
    }

    fn fetch<const N: usize>(&mut self, first: usize) -> [Value; N] {
        self.load(first..first + N);
        self.get(first)
    }

    /// The address of the instance of the hit at `first`.
    fn instance(&mut self, first: usize) -> Value {
        let [id] = self.fetch(first + hit::INSTANCE);
        self.load(TOP_LEVEL..TOP_LEVEL + 2);
        let root = self.top_level();
        format::node_at(self.code, root, id)
    }

    /// The primitive's index, or with `second` the geometry word, from a leaf of a narrow structure.
    fn leaf_index(&mut self, first: usize, second: bool) -> Value {
        let pointer = self.fetch(first + hit::PRIMITIVE);
        let is_box = format::has_any(self.code, pointer[0], INNER);
        let [of_box, of_triangle] =
            [narrow::BOX_INDICES, narrow::TRIANGLE_INDICES].map(|it| self.code.u32(it));
        let (offset, leaf) =
            (self.select(is_box, of_box, of_triangle), format::address_of(self.code, pointer));
        let address = format::moved(self.code, leaf, offset);
        format::load(self.code, address, 4 * u32::from(second), 1)[0]
    }

    pub fn read(&mut self, field: RayField, committed: bool) -> Values {
        use RayField::*;
        let first = if committed { COMMITTED.start } else { CANDIDATE.start };
        let word = match field {
            Flags => FLAGS,
            Mask => MASK,
            TMin => T_MIN,
            Origin => WORLD_ORIGIN,
            Direction => WORLD_DIRECTION,
            ObjectOrigin if !committed => ORIGIN,
            ObjectDirection if !committed => DIRECTION,
            Kind if committed => first + hit::KIND,
            T => first + hit::T,
            Barycentrics => first + hit::BARYCENTRICS,
            Opaque => first + hit::IS_OPAQUE_BOX,
            Primitive => first + hit::PRIMITIVE,
            Kind | FrontFace | PrimitiveIndex | GeometryIndex => {
                return Values::from_slice(&[self.read_number(field, first)]);
            }
            Positions => {
                let primitive = self.fetch(first + hit::PRIMITIVE);
                return format::positions(self.code, self.target, primitive);
            }
            _ => return self.read_instance(field, first),
        };
        let words = word..word + field.dwords();
        self.load(words.clone());
        if field == Barycentrics && self.is_wide {
            self.words[word + 1] = self.code.op(Op::FAbs, &[self.words[word + 1]]);
        }
        Values::from_slice(&self.words[words])
    }

    fn read_number(&mut self, field: RayField, first: usize) -> Value {
        let (word, op, operand) = match (field, self.is_wide) {
            (RayField::Kind, _) => (self.fetch::<1>(first + hit::KIND)[0], Op::ISub, hit::TRIANGLE),
            (RayField::PrimitiveIndex, false) => return self.leaf_index(first, false),
            (RayField::PrimitiveIndex, true) => (self.fetch::<1>(first + hit::FACING)[0], Op::LShr, 1),
            (RayField::GeometryIndex, false) => (self.leaf_index(first, true), Op::And, INDEX_MASK),
            (RayField::GeometryIndex, true) => {
                let [word] = self.fetch(first + hit::GEOMETRY);
                (self.code.op_imm(Op::LShr, word, 2), Op::And, INDEX_MASK)
            }
            (_, false) => {
                let ([facing], instance) = (self.fetch(first + hit::FACING), self.instance(first));
                let flags = format::load(self.code, instance, narrow::OFFSET_AND_FLAGS, 1)[0];
                (self.narrow_back_face(facing, flags), Op::Xor, 1)
            }
            (_, true) => {
                let [facing] = self.fetch(first + hit::FACING);
                (self.code.op_imm(Op::And, facing, 1), Op::Xor, 1)
            }
        };
        self.code.op_imm(op, word, operand.into())
    }

    fn read_instance(&mut self, field: RayField, first: usize) -> Values {
        let instance = self.instance(first);
        let instance = format::halves(self.code, instance);
        let (word, is_point) = match field {
            RayField::Instance => return Values::from_slice(&instance),
            RayField::ObjectOrigin => (WORLD_ORIGIN, true),
            RayField::ObjectDirection => (WORLD_DIRECTION, false),
            _ => return format::of_instance(self.code, self.target, field, instance),
        };
        let vector = self.fetch(word);
        Values::from_slice(&format::to_object(self.code, self.target, instance, vector, is_point))
    }
}
