//! The search: a loop that visits one node on each trip, depth first and nearest first.
//!
//! When the stack has lost the next node, `climb` finds it.

use smallvec::SmallVec;
use wavesmith_ir::op::{Bank, IntCond, MemFlags, RayForm, RayTest, SystemValue};
use wavesmith_ir::{Flags, Op, Type, Value};
use wavesmith_isa::Feature;
use wavesmith_isa::descriptor::bvh::{BoxSort, Bvh};

use super::RayFlags;
use super::format::{self, INNER, NO_NODE, PROCEDURAL, ROOT, USER, narrow};
use super::paths::Walker;
use super::stack::END;
use super::state::*;

/// Boxes are tested less exactly than triangles, so they grow by this many 2^-24ths of their distance, as in GPURT.
const BOX_GROWTH: u8 = 6;
/// The alignment of code.
const CODE_ALIGN: u64 = 256;

/// The flags that a pointer carries to the hardware, where boxes are wide. It does not obey those that skip.
const POINTER_FLAGS: RayFlags = RayFlags::OPAQUE
    .union(RayFlags::NOT_OPAQUE)
    .union(RayFlags::CULL_BACK)
    .union(RayFlags::CULL_FRONT)
    .union(RayFlags::CULL_OPAQUE)
    .union(RayFlags::CULL_NOT_OPAQUE);

impl Walker<'_, '_> {
    /// `args` are those of `RayAction::Start`.
    pub fn start(&mut self, args: &[Value]) {
        let header = self.code.op(Op::Concat, &args[..2]);
        let is_null = self.compare(IntCond::Eq, header, 0);
        // Without a structure, the shader's own code is the memory that can be read.
        let counter = self.code.op(Op::System(SystemValue::ProgramCounter), &[]);
        let readable = self.code.op_imm(Op::And, counter, !(CODE_ALIGN - 1));
        let header = self.select(is_null, readable, header);
        let (offset, zero) = (format::load(self.code, header, 0, 1)[0], self.code.u32(0));
        let offset = self.select(is_null, zero, offset);
        let root = format::moved(self.code, header, offset);
        let root = format::halves(self.code, root);

        self.words[FLAGS] = args[2];
        self.words[MASK] = self.code.op_imm(Op::And, args[3], 0xff);
        self.set(WORLD_ORIGIN, &args[4..7]);
        (self.words[T_MIN], self.words[T_MAX]) = (args[7], args[11]);
        self.set(WORLD_DIRECTION, &args[8..11]);
        self.set(TOP_LEVEL, &root);
        self.enter_top_level();
        self.clear_stack();
        let [end, first] = [END, ROOT].map(|node| self.code.u32(node));
        self.words[PENDING] = self.select(is_null, end, first);
        self.set_to(PREVIOUS, !ROOT);
        self.set_to(IS_SECOND, 0);
        self.clear_hit(CANDIDATE);
        self.clear_hit(COMMITTED);
        self.words[COMMITTED.start + hit::T] = args[11];
        [RAY, SEARCH, COMMITTED, CANDIDATE].into_iter().for_each(|words| self.store(words));
    }

    pub fn top_level(&mut self) -> Value {
        self.code.op(Op::Concat, &self.get::<2>(TOP_LEVEL))
    }

    fn enter_top_level(&mut self) {
        let root = self.top_level();
        let [low, mut high] = format::pointer_to(self.code, root);
        if self.is_wide {
            let flags = self.code.op_imm(Op::Or, self.words[FLAGS], self.known.set.bits().into());
            let flags = self.code.op_imm(Op::And, flags, POINTER_FLAGS.bits().into());
            let flags = self.code.op_imm(Op::Shl, flags, format::POINTER_FLAGS_SHIFT.into());
            high = self.code.op(Op::Or, &[high, flags]);
        }
        self.set(LEVEL, &[low, high]);
        self.set(ORIGIN, &self.get::<3>(WORLD_ORIGIN));
        self.set(DIRECTION, &self.get::<3>(WORLD_DIRECTION));
        self.set_to(INSTANCE, ROOT << format::UNIT_LOG2);
        self.set_to(BELOW_INSTANCE, u32::MAX);
    }

    /// The test of wide boxes does this itself.
    fn invert_direction(&mut self) {
        for axis in (0..3).filter(|_| !self.is_wide) {
            self.words[INVERSE + axis] = self.code.op(Op::Rcp, &[self.words[DIRECTION + axis]]);
        }
    }

    /// Searches on to the next candidate, and gives whether there is one.
    pub fn proceed(&mut self) -> Value {
        // A block of its own marks where the lanes meet again.
        let first = self.code.func.new_block();
        self.code.jump(first, &[]);
        let second = self.code.func.new_block();
        self.code.block = first;
        self.code.jump(second, &[]);
        self.code.block = second;

        [RAY, SEARCH, COMMITTED].into_iter().for_each(|words| self.load(words));
        let has_ended = self.compare(IntCond::Eq, self.words[PENDING], END);
        self.choose(has_ended, Self::finish, Self::search);
        let exits = std::mem::take(&mut self.exits);
        self.join(&exits);
        self.code.func[first].merge = Some(self.code.block);
        [SEARCH, COMMITTED, CANDIDATE].into_iter().for_each(|words| self.store(words));
        self.words[HAS_CANDIDATE]
    }

    /// Leaves the search for good.
    pub fn finish(&mut self) {
        self.forget(SEARCH);
        self.set_to(PENDING, END);
        self.clear_hit(CANDIDATE);
        self.leave_with(false);
    }

    pub fn leave_with(&mut self, has_candidate: bool) {
        self.forget(INVERSE..WORDS);
        self.words[HAS_CANDIDATE] = self.code.bool(has_candidate);
        self.leave();
    }

    fn search(&mut self) {
        self.invert_direction();
        self.hand_on(self.words[PENDING]);
        self.set_to(FILTER, NO_NODE);
        for word in [MASK, FILTER].into_iter().filter(|_| self.is_wide) {
            // A constant would be put in its VGPR on every trip.
            self.words[word] = self.code.op(Op::Opaque(Bank::Vector), &[self.words[word]]);
        }
        let mut carried = SmallVec::<[usize; WORDS]>::from_iter(self.handed_words());
        carried.extend((PREVIOUS..SEARCH.end).chain(COMMITTED).chain(INVERSE..INVERSE + 3));
        let header = self.code.func.new_block();
        self.jump(header, &carried);
        self.arrive(header, &carried);

        self.pop();
        let (is_none, is_outside) =
            (self.compare(IntCond::Uge, self.words[NODE], END), self.popped_top_level());
        let turns = self.or(is_none, is_outside);
        self.when(turns, Self::turn_back);
        self.visit();
        self.jump(header, &carried);
        self.has_left = true;
    }

    /// The stack is empty, has lost the next node, or has given one of the top level.
    fn turn_back(&mut self) {
        let is_empty = self.compare(IntCond::Eq, self.words[NODE], END);
        self.when(is_empty, Self::finish);
        let is_lost = self.compare(IntCond::Eq, self.words[NODE], NO_NODE);
        self.choose(is_lost, Self::climb, Self::leave_instance);
    }

    pub fn leave_instance(&mut self) {
        self.enter_top_level();
        self.invert_direction();
    }

    /// Any hit ends some searches, so their range never shrinks and they may start with the likeliest box.
    fn order(&self) -> BoxSort {
        let is_free = self.known.set.contains(RayFlags::FIRST_HIT);
        if is_free && self.target.has_feature(Feature::RayPointerFlags) {
            BoxSort::Largest
        } else {
            BoxSort::Closest
        }
    }

    /// Tests `NODE` up to the distance `extent`. Gives its pointer, and the results.
    pub fn test(&mut self, extent: Value) -> (Value, SmallVec<[Value; 16]>) {
        let level = self.code.op(Op::Concat, &self.get::<2>(LEVEL));
        let units = self.code.typed(Op::ZExt, Type::B64, &[self.words[NODE]]);
        let pointer = self.code.op(Op::IAdd, &[level, units]);
        let descriptor = Bvh {
            sort: Some(self.order()),
            grow: BOX_GROWTH,
            pointer_flags: self.is_wide,
            // `climb` says why not.
            triangles_first: false,
            ..Bvh::whole_memory(self.target)
        };
        let mut args = SmallVec::<[Value; 16]>::from_iter(descriptor.dwords().map(|it| self.code.u32(it)));
        let ray = self.get::<6>(ORIGIN);
        let form = if self.is_wide {
            args.extend([level, extent, self.words[MASK]].into_iter().chain(ray).chain([self.words[NODE]]));
            RayForm::Bvh8
        } else {
            args.extend([pointer, extent].into_iter().chain(ray).chain(self.get::<3>(INVERSE)));
            RayForm::Bvh64
        };
        let op = Op::IntersectRay(RayTest { form, flags: MemFlags::INVARIANT });
        let results = self.code.inst(op, Flags::empty(), &args, &[Type::B32; 16][..form.results()]);
        let results = SmallVec::from_iter(results);
        if self.is_wide {
            self.set(ORIGIN, &results[results.len() - ray.len()..]);
        }
        (pointer, results)
    }

    fn visit(&mut self) {
        let (node, (pointer, results)) = (self.words[NODE], self.test(self.words[COMMITTED.start + hit::T]));
        self.set(CHILDREN, &results[..self.width()]);
        let kind = self.code.op_imm(Op::And, node, (INNER | USER).into());
        let has_boxes = self.compare(IntCond::Eq, kind, INNER);
        self.words[PREVIOUS] = self.code.not(node);
        if self.is_wide {
            self.words[LAST_BOXES] = self.select(has_boxes, node, self.words[LAST_BOXES]);
            return self.choose(has_boxes, Self::descend, |walker| {
                let is_instance = walker.compare(IntCond::Ugt, kind, INNER);
                let enter = |walker: &mut Self| walker.enter_wide_instance(&results);
                walker.choose(is_instance, enter, |walker| walker.visit_primitives(pointer, &results));
            });
        }
        self.choose(has_boxes, Self::descend, |walker| {
            let is_user = walker.compare(IntCond::Ugt, kind, INNER);
            let visit_user = |walker: &mut Self| {
                let is_box = format::has_any(walker.code, node, PROCEDURAL);
                walker.choose(is_box, |walker| walker.visit_box(pointer), Self::enter_narrow_instance);
            };
            walker.choose(is_user, visit_user, |walker| walker.visit_triangle(pointer, &results));
        });
    }

    /// An instance that the ray misses is entered too, with `NO_NODE` for its root, and left by the next pop.
    fn enter_instance(&mut self, level: [Value; 2], root: Value) {
        self.set(LEVEL, &level);
        self.words[INSTANCE] = format::in_bytes(self.code, self.words[NODE]);
        self.words[BELOW_INSTANCE] = self.code.op_imm(Op::ISub, self.words[STACK], 1);
        self.set_to(PREVIOUS, !ROOT);
        self.hand_on(root);
    }

    /// The hardware has transformed the ray, and gives the id of the root in a byte.
    fn enter_wide_instance(&mut self, results: &[Value]) {
        let args = [results[7], self.code.u32(0), self.code.u32(u8::BITS)];
        let root = self.code.op(Op::SBitField, &args);
        self.enter_instance([results[2], results[3]], root);
    }

    fn enter_narrow_instance(&mut self) {
        let (top_level, id) = (self.top_level(), format::in_bytes(self.code, self.words[NODE]));
        let address = format::node_at(self.code, top_level, id);
        let dwords = format::load(self.code, address, 0, 16);
        let at = |offset: u32| &dwords[offset as usize / 4..];
        for (world, own, is_point) in [(WORLD_ORIGIN, ORIGIN, true), (WORLD_DIRECTION, DIRECTION, false)] {
            let vector = self.get(world);
            let vector = format::transform(self.code, at(narrow::TO_OBJECT), vector, is_point);
            self.set(own, &vector);
        }
        self.invert_direction();
        self.words[INSTANCE_FLAGS] = at(narrow::OFFSET_AND_FLAGS)[0];

        let mask = self.code.op_imm(Op::Shl, self.words[MASK], format::INDEX_MASK.count_ones().into());
        let shared = self.code.op(Op::And, &[at(narrow::INDEX_AND_MASK)[0], mask]);
        let is_seen = self.compare(IntCond::Ne, shared, 0);
        let [root, none] = [ROOT, NO_NODE].map(|node| self.code.u32(node));
        let root = self.select(is_seen, root, none);
        let high = self.code.op_imm(Op::And, dwords[1], (1 << format::HIGH_ADDRESS_BITS) - 1);
        self.enter_instance([dwords[0], high], root);
    }
}
