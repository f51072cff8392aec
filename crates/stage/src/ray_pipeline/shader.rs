//! Makes a function of one ray shader.

use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, RayField};
use wavesmith_ir::op::{Access, FloatCond, IntCond, MachineOp, Space, StageOp};
use wavesmith_ir::shader::{MAX_HIT_ATTRIBUTE_BYTES, ShaderStage};
use wavesmith_ir::{Block, Flags, Location, Op, Passing, SlotData, Type, Value};

use super::inputs::{Input, Inputs};
use super::table::{Call, Choice, HANDLE_BYTES, Region};
use super::{Linkage, results, trace};
use crate::lowering::{Lowering, StageCode, Values};
use crate::rays::{self, RayFlags};

/// The first result of an any-hit or an intersection shader. The second stage's further results are the distance, the
/// kind and the attributes of the last hit that was accepted.
#[derive(Clone, Copy)]
pub enum Verdict {
    Ignored,
    Accepted,
    /// It is accepted, and traversal ends.
    Final,
}

/// Dwords in private memory, which the optimiser makes values of.
#[derive(Clone, Copy)]
pub struct Variable(pub Value);

impl Variable {
    pub fn new(lowering: &mut Lowering, bytes: u32, align: u32) -> Variable {
        let slot = lowering.code.func.slots.push(SlotData { size: bytes, align });
        Variable(lowering.code.typed(Op::SlotAddr(slot), Type::B32, &[]))
    }

    pub fn read(self, lowering: &mut Lowering, count: usize) -> Values {
        if count == 0 {
            return Values::new();
        }
        lowering
            .code
            .inst(
                Op::Load(Access::new(Space::Private, 4)),
                Flags::empty(),
                &[self.0],
                &[Type::B32; 16][..count],
            )
            .collect()
    }

    pub fn write(self, lowering: &mut Lowering, dwords: &[Value]) {
        if !dwords.is_empty() {
            lowering.code.effect(Op::Store(Access::new(Space::Private, 4)), &[&[self.0], dwords].concat());
        }
    }
}

struct RayShader<'a> {
    linkage: &'a Linkage,
    inputs: Inputs,
    attributes: Variable,
    /// What an intersection shader will return.
    outcome: Variable,
    /// It takes the function's results.
    exit: Block,
    /// The built-in whose components were computed last, and where.
    computed: Option<(BuiltIn, Block, Values)>,
}

pub fn lower(lowering: &mut Lowering, linkage: &Linkage) {
    let (stage, attribute_dwords) = (lowering.interface.stage, linkage.attribute_dwords);
    let count = results(stage, attribute_dwords);
    linkage.passed_sgprs().for_each(|sgpr| _ = lowering.register(Location::Sgpr(sgpr)));
    let inputs = Inputs::receive(lowering.code.func, stage, attribute_dwords);
    let [attributes, outcome] =
        [MAX_HIT_ATTRIBUTE_BYTES, 4 * count.max(1) as u32].map(|bytes| Variable::new(lowering, bytes, 8));
    if lowering.needs.reads(BuiltIn::HitAttributes) {
        attributes.write(lowering, &inputs[Input::Attributes]);
    }
    if stage == ShaderStage::Intersection {
        let start = [lowering.code.u32(Verdict::Ignored as u32), inputs[Input::TMax][0]];
        outcome.write(lowering, &start);
    }

    // All lanes return together, wherever they have ended.
    let [first, exit] = [(); 2].map(|()| lowering.code.func.new_block());
    let returned = Values::from_iter((0..count).map(|_| lowering.code.func.add_param(exit, Type::B32)));
    lowering.code.jump(first, &[]);
    (lowering.code.block, lowering.code.func[first].merge) = (first, Some(exit));
    lowering.run(&mut RayShader { linkage, inputs, attributes, outcome, exit, computed: None });
    let at_end = match stage {
        ShaderStage::AnyHit => Values::from_slice(&[lowering.code.u32(Verdict::Accepted as u32)]),
        _ => outcome.read(lowering, count),
    };
    lowering.code.jump(exit, &at_end);
    lowering.code.block = exit;
    if stage == ShaderStage::RayGeneration && !linkage.is_inlined[stage] {
        // The entry point has nothing left to do, so no register is saved for it.
        lowering.code.effect(Op::Machine(MachineOp::EndProgram, 0), &[]);
    } else {
        lowering.code.ret(&returned);
    }

    let func = &mut *lowering.code.func;
    func.signature.inputs.clear();
    func.signature.returns = vec![Type::B32; count];
    func.attributes.input_sgprs = 0;
    if !linkage.is_inlined[stage] {
        func.signature.passing = vec![Passing::Scalar; linkage.passed_sgprs().count()];
        func.signature.passing.resize(func.param_types().count(), Passing::Vector);
        func.attributes.has_handle = true;
    }
}

impl RayShader<'_> {
    fn record(&self, lowering: &mut Lowering) -> Value {
        lowering.code.op(Op::Concat, &self.inputs[Input::Record])
    }

    /// The components of a built-in that takes some work.
    fn compute(&self, lowering: &mut Lowering, built_in: BuiltIn) -> Values {
        let pair = |input| [self.inputs[input][0], self.inputs[input][1]];
        let (code, target) = (&mut lowering.code, lowering.target);
        let field = match built_in {
            BuiltIn::LaunchSize => return self.linkage.launch_size(lowering),
            BuiltIn::ShaderRecord => {
                let record = self.record(lowering);
                let data = lowering.code.op_imm(Op::PtrAdd, record, HANDLE_BYTES);
                return [Op::Trunc, Op::High]
                    .map(|half| lowering.code.typed(half, Type::B32, &[data]))
                    .into_iter()
                    .collect();
            }
            BuiltIn::HitPositions => return rays::positions(code, target, pair(Input::Triangle)),
            BuiltIn::ObjectOrigin | BuiltIn::ObjectDirection => {
                let is_point = built_in == BuiltIn::ObjectOrigin;
                let world = &self.inputs[if is_point { Input::Origin } else { Input::Direction }];
                let vector = [world[0], world[1], world[2]];
                return Values::from_slice(&rays::to_object(
                    code,
                    target,
                    pair(Input::Instance),
                    vector,
                    is_point,
                ));
            }
            BuiltIn::InstanceId => RayField::InstanceId,
            BuiltIn::CustomIndex => RayField::CustomIndex,
            BuiltIn::ObjectToWorld => RayField::ObjectToWorld,
            _ => RayField::WorldToObject,
        };
        rays::of_instance(code, target, field, pair(Input::Instance))
    }

    /// What the any-hit shader says of a hit that is reported.
    fn judge(&self, lowering: &mut Lowering, distance: Value, kind: Value, attributes: &[Value]) -> Value {
        let (shaders, accepted) = (
            self.linkage.any_hits_with(Some(lowering.part.input as u32)),
            lowering.code.u32(Verdict::Accepted as u32),
        );
        if !self.linkage.may_reach(&shaders) {
            return accepted;
        }
        let mut inputs = self.inputs.clone();
        inputs.set(Input::TMax, &[distance]);
        inputs.set(Input::Kind, &[kind]);
        inputs.set(Input::Attributes, attributes);
        let choice = Choice::new(lowering, &[accepted]);
        let is_judged = lowering.code.op_imm(Op::ICmp(IntCond::Eq), inputs[Input::Opaque][0], 0);
        choice.require(lowering, is_judged);
        let call =
            Call { stage: ShaderStage::AnyHit, shaders: &shaders, inputs: &inputs, defaults: &[accepted] };
        let record = self.record(lowering);
        let verdict = self.linkage.call(lowering, record, call);
        choice.finish(lowering, Some(&verdict))[0]
    }
}

impl StageCode for RayShader<'_> {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        let (built_in, index, stage) = (part.built_in, usize::from(part.index), lowering.interface.stage);
        match (built_in, Input::behind(built_in, stage)) {
            (BuiltIn::HitAttributes, _) => return self.attributes.0,
            (BuiltIn::TMax, _) if stage == ShaderStage::Intersection => {
                return self.outcome.read(lowering, 2)[1];
            }
            (BuiltIn::LaunchSize, _) | (_, [Input::Record | Input::Triangle] | [.., Input::Instance]) => {}
            (_, &[input, ..]) => return self.inputs[input][index],
            (_, []) => return lowering.common_built_in(part),
        }
        let block = lowering.code.block;
        let components = match self.computed.take() {
            Some((last, place, components)) if (last, place) == (built_in, block) => components,
            _ => self.compute(lowering, built_in),
        };
        self.computed.insert((built_in, block, components)).2[index]
    }

    fn act(&mut self, lowering: &mut Lowering, op: StageOp, args: &[Value]) {
        if let StageOp::IgnoreHit | StageOp::EndRay = op {
            let verdict = if op == StageOp::EndRay { Verdict::Final } else { Verdict::Ignored };
            let verdict = lowering.code.u32(verdict as u32);
            return lowering.code.jump(self.exit, &[verdict]);
        }
        let (mut inputs, data) = (Inputs::default(), args[args.len() - 1]);
        inputs.set(Input::LaunchId, &self.inputs[Input::LaunchId]);
        inputs.set(Input::Data, &[data]);
        // A callee that declares more than it is given must not reach the rest of the frame.
        if let Some(Op::SlotAddr(slot)) = base_of(lowering, data) {
            let size = &mut lowering.code.func.slots[slot].size;
            *size = self.linkage.incoming_bytes[usize::from(op == StageOp::Trace)].max(*size);
        }
        let stage = ShaderStage::Callable;
        if op == StageOp::Trace {
            trace::lower(lowering, self.linkage, inputs, args);
        } else if self.linkage.may_reach(&self.linkage.shaders[stage]) {
            let call = Call { stage, shaders: &self.linkage.shaders[stage], inputs: &inputs, defaults: &[] };
            self.linkage.call_indexed(lowering, Region::Callable, args[0], call);
        }
    }

    fn report_hit(&mut self, lowering: &mut Lowering, distance: Value, kind: Value) -> Value {
        let [no, yes] = [0, 1].map(|bit| lowering.code.u32(bit));
        let choice = Choice::new(lowering, &[no]);
        let ends = [(self.inputs[Input::TMin][0], distance), (distance, self.outcome.read(lowering, 2)[1])];
        let within = ends.map(|(low, high)| lowering.code.fcmp(FloatCond::Ole, low, high));
        let is_within = lowering.code.op(Op::And, &within);
        choice.require(lowering, is_within);

        let attributes = self.attributes.read(lowering, self.linkage.attribute_dwords);
        let verdict = self.judge(lowering, distance, kind, &attributes);
        let is_accepted = lowering.code.op_imm(Op::ICmp(IntCond::Ne), verdict, Verdict::Ignored as u64);
        choice.require(lowering, is_accepted);
        let outcome = [&[verdict, distance, kind], &attributes[..]].concat();
        self.outcome.write(lowering, &outcome);

        let code = &mut lowering.code;
        let wants_first =
            code.op_imm(Op::And, self.inputs[Input::Flags][0], RayFlags::FIRST_HIT.bits().into());
        let reasons = [
            code.op_imm(Op::ICmp(IntCond::Eq), verdict, Verdict::Final as u64),
            code.op_imm(Op::ICmp(IntCond::Ne), wants_first, 0),
        ];
        let (is_last, next) = (code.op(Op::Or, &reasons), code.func.new_block());
        code.branch(is_last, (self.exit, &outcome), (next, &[]));
        code.block = next;
        choice.finish(lowering, Some(&[yes]))[0]
    }
}

/// The operation that an address is an offset from.
fn base_of(lowering: &Lowering, address: Value) -> Option<Op> {
    let func = &*lowering.code.func;
    let mut inst = func.producer(func.resolve(address))?;
    while func[inst].op == Op::PtrAdd {
        inst = func.producer(func.resolve(func.args(inst)[0]))?;
    }
    Some(func[inst].op)
}
