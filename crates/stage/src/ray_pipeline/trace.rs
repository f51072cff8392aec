//! `OpTraceRayKHR`: a search whose candidates go to any-hit and intersection shaders, and then the call of a
//! closest-hit or a miss shader.
//!
//! All traces of a wave share the stacks at the start of LDS. No search is under way when the next starts, since only
//! the shaders that run after one may trace.

use wavesmith_ir::op::IntCond;
use wavesmith_ir::op::stage::{RayAction, RayField, RayOp};
use wavesmith_ir::shader::{MAX_HIT_ATTRIBUTE_BYTES, ShaderStage};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::Target;

use super::inputs::{Input, Inputs};
use super::shader::{Variable, Verdict};
use super::table::{Call, Choice, Region};
use super::{Linkage, results};
use crate::description::Pipeline;
use crate::lowering::{Lowering, Values};
use crate::rays::{self, KnownRay, RayFlags, Stack, Traversal};

/// Among the operands of `StageOp::Trace`.
pub const FLAGS: usize = 2;
const MASK: usize = 3;
const RECORD_OFFSET: usize = 4;
const RECORD_STRIDE: usize = 5;
const MISS_INDEX: usize = 6;
const ORIGIN: usize = 7;
const T_MIN: usize = 10;
const DIRECTION: usize = 11;
const T_MAX: usize = 14;

/// The values of `RayField::Kind`.
const CANDIDATE_BOX: u64 = 1;
const COMMITTED_NONE: u64 = 0;
const COMMITTED_TRIANGLE: u64 = 1;
/// `HitKindBackFacingTriangleKHR`. That of the front is one less.
const BACK_FACING: u32 = 0xff;

/// What the entry point must reserve.
pub fn lds_bytes(pipeline: &Pipeline, target: Target) -> u32 {
    Stack::lds_bytes(target.wave_size().lanes(), pipeline.rays.entries())
}

struct Trace<'a> {
    linkage: &'a Linkage,
    traversal: Traversal,
    ray: Value,
    args: &'a [Value],
    /// Those that all its calls share.
    inputs: Inputs,
    /// Those for triangles.
    any_hits: Vec<u32>,
    /// The kind and the attributes of the last box that was committed.
    reported: Variable,
}

/// `inputs` has the launch id and the payload.
pub fn lower(lowering: &mut Lowering, linkage: &Linkage, mut inputs: Inputs, args: &[Value]) {
    let (wishes, any_hits) = (&lowering.pipeline.rays, linkage.any_hits_with(None));
    let mut skipped = RayFlags::empty();
    skipped.set(RayFlags::SKIP_TRIANGLES, wishes.skip_triangles);
    let has = |stage| linkage.may_reach(&linkage.shaders[stage]);
    skipped.set(RayFlags::SKIP_BOXES, wishes.skip_boxes || !has(ShaderStage::Intersection));
    skipped.set(RayFlags::SKIP_CLOSEST_HIT, !has(ShaderStage::ClosestHit));
    let known = KnownRay::of(lowering.code.func, args[FLAGS]).with(skipped);
    let known = KnownRay { accepts_triangles: !linkage.may_reach(&any_hits), ..known };

    let (target, start, lane) = (lowering.target, lowering.code.u32(0), lowering.lane());
    let stack = Stack::in_lds(&mut lowering.code, target, start, lane, wishes.entries());
    inputs.set(Input::Flags, &[args[FLAGS]]);
    inputs.set(Input::Mask, &[lowering.code.op_imm(Op::And, args[MASK], 0xff)]);
    inputs.set(Input::Origin, &args[ORIGIN..T_MIN]);
    inputs.set(Input::TMin, &[args[T_MIN]]);
    inputs.set(Input::Direction, &args[DIRECTION..T_MAX]);
    inputs.set(Input::TMax, &[args[T_MAX]]);
    let (ray, reported) =
        (rays::new_ray(&mut lowering.code), Variable::new(lowering, 4 + MAX_HIT_ATTRIBUTE_BYTES, 4));
    let trace = Trace {
        linkage,
        traversal: Traversal { target, stack, known },
        ray,
        args,
        inputs,
        any_hits,
        reported,
    };
    trace.search(lowering);
    trace.finish(lowering);
}

impl Trace<'_> {
    fn act(&self, lowering: &mut Lowering, action: RayAction, args: &[Value]) -> Values {
        self.traversal.emit(&mut lowering.code, RayOp::new(action), &[&[self.ray], args].concat())
    }

    fn read(&self, lowering: &mut Lowering, field: RayField, committed: bool) -> Values {
        self.traversal.emit(&mut lowering.code, RayOp::read(field, committed), &[self.ray])
    }

    fn is_kind(&self, lowering: &mut Lowering, kind: u64, committed: bool) -> Value {
        let found = self.read(lowering, RayField::Kind, committed)[0];
        lowering.code.op_imm(Op::ICmp(IntCond::Eq), found, kind)
    }

    fn surely_has(&self, flags: RayFlags) -> bool {
        self.traversal.known.has(flags) == Some(true)
    }

    fn search(&self, lowering: &mut Lowering) {
        self.act(lowering, RayAction::Start, &[&self.args[..=MASK], &self.args[ORIGIN..=T_MAX]].concat());
        let no_candidates = RayFlags::OPAQUE | RayFlags::CULL_NOT_OPAQUE | RayFlags::SKIP_TRIANGLES;
        let has_triangles = !self.traversal.known.accepts_triangles && !self.surely_has(no_candidates);
        let has_boxes = !self.surely_has(RayFlags::SKIP_BOXES);
        let code = &mut lowering.code;
        let [header, body] = [(); 2].map(|()| code.func.new_block());
        code.jump(header, &[]);
        code.block = header;
        code.jump(body, &[]);
        code.block = body;
        let waits = self.act(lowering, RayAction::Proceed, &[])[0];
        if !has_triangles && !has_boxes {
            return;
        }
        let code = &mut lowering.code;
        let [candidate, latch, done] = [(); 3].map(|()| code.func.new_block());
        (code.func[header].merge, code.func[header].continue_at) = (Some(done), Some(latch));
        code.branch(waits, (candidate, &[]), (done, &[]));
        code.block = candidate;
        let choice = Choice::new(lowering, &[]);
        if has_triangles && has_boxes {
            let is_box = self.is_kind(lowering, CANDIDATE_BOX, false);
            choice.case(lowering, is_box, |lowering| {
                self.intersect_box(lowering);
                Values::new()
            });
        }
        if has_triangles {
            self.judge_triangle(lowering)
        } else {
            self.intersect_box(lowering)
        }
        choice.finish(lowering, None);
        lowering.code.jump(latch, &[]);
        lowering.code.block = latch;
        lowering.code.jump(header, &[]);
        lowering.code.block = done;
    }

    /// The inputs for a shader of `stage`. Its kind and its attributes are those of a triangle.
    fn hit_inputs(&self, lowering: &mut Lowering, stage: ShaderStage) -> Inputs {
        let (mut inputs, wanted) = (self.inputs.clone(), self.linkage.wanted[stage]);
        for &input in Input::of_stage(stage).iter().filter(|&&input| wanted.has(input)) {
            let field = match input {
                Input::TMax => RayField::T,
                Input::Instance => RayField::Instance,
                Input::PrimitiveIndex => RayField::PrimitiveIndex,
                Input::GeometryIndex => RayField::GeometryIndex,
                Input::Kind => RayField::FrontFace,
                Input::Triangle => RayField::Primitive,
                Input::Attributes => RayField::Barycentrics,
                Input::Opaque => RayField::Opaque,
                Input::ObjectOrigin => RayField::ObjectOrigin,
                Input::ObjectDirection => RayField::ObjectDirection,
                _ => continue,
            };
            // A box has no distance of its own.
            let committed = stage == ShaderStage::ClosestHit
                || (stage, input) == (ShaderStage::Intersection, Input::TMax);
            let mut dwords = self.read(lowering, field, committed);
            if input == Input::Kind {
                let back = lowering.code.u32(BACK_FACING);
                dwords[0] = lowering.code.op(Op::ISub, &[back, dwords[0]]);
            }
            inputs.set(input, &dwords);
        }
        inputs
    }

    /// Calls the shader that the hit's record has for the stage. Vulkan counts four bits of the offset and the stride.
    fn call_for_hit(&self, lowering: &mut Lowering, call: Call) -> Values {
        let committed = call.stage == ShaderStage::ClosestHit;
        let [first, geometry] = [RayField::RecordOffset, RayField::GeometryIndex]
            .map(|field| self.read(lowering, field, committed)[0]);
        let code = &mut lowering.code;
        let [offset, stride] =
            [RECORD_OFFSET, RECORD_STRIDE].map(|at| code.op_imm(Op::And, self.args[at], 0xf));
        let parts = [code.op(Op::IMul, &[geometry, stride]), code.op(Op::IAdd, &[first, offset])];
        let index = code.op(Op::IAdd, &parts);
        self.linkage.call_indexed(lowering, Region::Hit, index, call)
    }

    /// Runs `commit` unless the hit is ignored.
    fn obey(&self, lowering: &mut Lowering, verdict: Value, commit: impl FnOnce(&mut Lowering)) {
        let is_accepted = lowering.code.op_imm(Op::ICmp(IntCond::Ne), verdict, Verdict::Ignored as u64);
        let after = lowering.begin_if(is_accepted);
        commit(lowering);
        let is_final = lowering.code.op_imm(Op::ICmp(IntCond::Eq), verdict, Verdict::Final as u64);
        let ended = lowering.begin_if(is_final);
        self.act(lowering, RayAction::Terminate, &[]);
        lowering.end_if(ended);
        lowering.end_if(after);
    }

    fn judge_triangle(&self, lowering: &mut Lowering) {
        let (stage, defaults) = (ShaderStage::AnyHit, &[lowering.code.u32(Verdict::Accepted as u32)]);
        let inputs = &self.hit_inputs(lowering, stage);
        let verdict =
            self.call_for_hit(lowering, Call { stage, shaders: &self.any_hits, inputs, defaults })[0];
        self.obey(lowering, verdict, |lowering| _ = self.act(lowering, RayAction::Confirm, &[]));
    }

    fn intersect_box(&self, lowering: &mut Lowering) {
        let (stage, undefined) = (ShaderStage::Intersection, lowering.code.func.undef(Type::B32));
        let mut defaults = Values::from_elem(undefined, results(stage, self.linkage.attribute_dwords));
        defaults[0] = lowering.code.u32(Verdict::Ignored as u32);
        let (inputs, shaders) = (&self.hit_inputs(lowering, stage), &self.linkage.shaders[stage]);
        let outcome = self.call_for_hit(lowering, Call { stage, shaders, inputs, defaults: &defaults });
        self.obey(lowering, outcome[0], |lowering| {
            self.act(lowering, RayAction::Generate, &[outcome[1]]);
            self.reported.write(lowering, &outcome[2..]);
        });
    }

    fn finish(&self, lowering: &mut Lowering) {
        let (choice, misses) = (Choice::new(lowering, &[]), &self.linkage.shaders[ShaderStage::Miss]);
        let is_miss = self.is_kind(lowering, COMMITTED_NONE, true);
        choice.case(lowering, is_miss, |lowering| {
            if !self.linkage.may_reach(misses) {
                return Values::new();
            }
            let index = lowering.code.op_imm(Op::And, self.args[MISS_INDEX], 0xffff);
            let call =
                Call { stage: ShaderStage::Miss, shaders: misses, inputs: &self.inputs, defaults: &[] };
            self.linkage.call_indexed(lowering, Region::Miss, index, call)
        });
        if !self.surely_has(RayFlags::SKIP_CLOSEST_HIT) {
            let skips =
                lowering.code.op_imm(Op::And, self.args[FLAGS], RayFlags::SKIP_CLOSEST_HIT.bits().into());
            let is_called = lowering.code.op_imm(Op::ICmp(IntCond::Eq), skips, 0);
            choice.require(lowering, is_called);
            self.call_closest_hit(lowering);
        }
        choice.finish(lowering, None);
    }

    fn call_closest_hit(&self, lowering: &mut Lowering) {
        let stage = ShaderStage::ClosestHit;
        let mut inputs = self.hit_inputs(lowering, stage);
        if !self.surely_has(RayFlags::SKIP_BOXES) {
            let is_triangle = self.is_kind(lowering, COMMITTED_TRIANGLE, true);
            let reported = self.reported.read(lowering, 1 + self.linkage.attribute_dwords);
            for (input, of_box) in [(Input::Kind, &reported[..1]), (Input::Attributes, &reported[1..])] {
                let mut dwords = Values::from_slice(of_box);
                for (dword, &of_triangle) in dwords.iter_mut().zip(&inputs[input]) {
                    *dword = lowering.code.select(is_triangle, of_triangle, *dword);
                }
                inputs.set(input, &dwords);
            }
        }
        self.call_for_hit(
            lowering,
            Call { stage, shaders: &self.linkage.shaders[stage], inputs: &inputs, defaults: &[] },
        );
    }
}
