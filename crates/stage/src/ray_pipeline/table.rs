//! The launch's binding table, and calls through its records.

use wavesmith_ir::op::{Access, IntCond, MemFlags, Space};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Block, Flags, Location, Op, Type, Value};

use super::inputs::{Input, Inputs};
use super::{Linkage, results};
use crate::lowering::{Lowering, Values};

/// A record's data follows its handle.
pub const HANDLE_BYTES: u64 = 32;

/// Where `VkTraceRaysIndirectCommand2KHR` has the width, the height and the depth.
const SIZE_OFFSET: u64 = 88;
/// From a region's address to its stride.
const STRIDE_OFFSET: u64 = 16;

/// The offset of each region's address in that structure.
#[derive(Clone, Copy)]
pub enum Region {
    RayGeneration = 0,
    Miss = 16,
    Hit = 40,
    Callable = 64,
}

/// Branches that exclude each other, and meet with their results.
pub struct Choice {
    after: Block,
    /// The results where no case holds.
    defaults: Values,
}

impl Choice {
    pub fn new(lowering: &mut Lowering, defaults: &[Value]) -> Choice {
        let code = &mut lowering.code;
        // The current block may head a loop or another choice.
        let [first, after] = [(); 2].map(|()| code.func.new_block());
        code.jump(first, &[]);
        (code.block, code.func[first].merge) = (first, Some(after));
        defaults.iter().for_each(|_| _ = code.func.add_param(after, Type::B32));
        Choice { after, defaults: Values::from_slice(defaults) }
    }

    /// Only the lanes for which `condition` holds go on to the further cases.
    pub fn require(&self, lowering: &mut Lowering, condition: Value) {
        let next = lowering.code.func.new_block();
        lowering.code.branch(condition, (next, &[]), (self.after, &self.defaults));
        lowering.code.block = next;
    }

    pub fn case(
        &self,
        lowering: &mut Lowering,
        condition: Value,
        make: impl FnOnce(&mut Lowering) -> Values,
    ) {
        let [inside, next] = [(); 2].map(|()| lowering.code.func.new_block());
        lowering.code.branch(condition, (inside, &[]), (next, &[]));
        lowering.code.block = inside;
        let results = make(lowering);
        lowering.code.jump(self.after, &results);
        lowering.code.block = next;
    }

    /// The lanes that are left have these results, or else the defaults.
    pub fn finish(self, lowering: &mut Lowering, results: Option<&[Value]>) -> Values {
        lowering.code.jump(self.after, results.unwrap_or(&self.defaults));
        lowering.code.block = self.after;
        Values::from_slice(&lowering.code.func[self.after].params)
    }
}

fn load(lowering: &mut Lowering, base: Value, offset: u64, flags: MemFlags, types: &[Type]) -> Values {
    let address = lowering.code.op_imm(Op::PtrAdd, base, offset);
    let access = Access { flags: flags | MemFlags::INVARIANT, ..Access::new(Space::Constant, 8) };
    lowering.code.inst(Op::Load(access), Flags::empty(), &[address], types).collect()
}

/// What a call of a stage takes.
pub struct Call<'a> {
    pub stage: ShaderStage,
    /// The shaders that it can lead to, unless the pipeline is a library.
    pub shaders: &'a [u32],
    /// All but the record.
    pub inputs: &'a Inputs,
    /// Its results if the record has no shader.
    pub defaults: &'a [Value],
}

impl Linkage {
    fn read_launch(&self, lowering: &mut Lowering, offset: u64, types: &[Type]) -> Values {
        let halves = [0, 1].map(|half| lowering.entry(self.launch_entry + half));
        let launch = lowering.code.op(Op::Concat, &halves);
        load(lowering, launch, offset, MemFlags::SPECULATABLE, types)
    }

    pub(super) fn launch_size(&self, lowering: &mut Lowering) -> Values {
        self.read_launch(lowering, SIZE_OFFSET, &[Type::B32; 3])
    }

    pub(super) fn region(&self, lowering: &mut Lowering, region: Region) -> Value {
        self.read_launch(lowering, region as u64, &[Type::B64])[0]
    }

    /// Calls the shader of the record with this index. A region whose address is null has no shaders.
    pub(super) fn call_indexed(
        &self,
        lowering: &mut Lowering,
        region: Region,
        index: Value,
        call: Call,
    ) -> Values {
        let (choice, start) = (Choice::new(lowering, call.defaults), self.region(lowering, region));
        let stride = self.read_launch(lowering, region as u64 + STRIDE_OFFSET, &[Type::B32])[0];
        let exists = lowering.code.op_imm(Op::ICmp(IntCond::Ne), start, 0);
        choice.require(lowering, exists);
        let offset = lowering.code.op(Op::IMul, &[index, stride]);
        let offset = lowering.code.resize(offset, Type::B64, false);
        let record = lowering.code.op(Op::PtrAdd, &[start, offset]);
        self.dispatch(lowering, choice, record, call)
    }

    /// Calls the shader of the record at this address.
    pub(super) fn call(&self, lowering: &mut Lowering, record: Value, call: Call) -> Values {
        let choice = Choice::new(lowering, call.defaults);
        self.dispatch(lowering, choice, record, call)
    }

    fn dispatch(&self, lowering: &mut Lowering, choice: Choice, record: Value, call: Call) -> Values {
        let (stage, mut args) = (call.stage, self.arguments(lowering, record, &call));
        let types = vec![Type::B32; results(stage, self.attribute_dwords)];
        let make = |lowering: &mut Lowering, op, args: &[Value]| {
            lowering.code.inst(op, Flags::empty(), args, &types).collect::<Values>()
        };
        let offset = match stage {
            ShaderStage::AnyHit => 8,
            ShaderStage::Intersection => 16,
            _ => 0,
        };
        if let Some(prototype) = self.prototypes[stage] {
            let address = load(lowering, record, offset, MemFlags::empty(), &[Type::B64])[0];
            let exists = lowering.code.op_imm(Op::ICmp(IntCond::Ne), address, 0);
            choice.require(lowering, exists);
            args.insert(0, address);
            let results = make(lowering, Op::CallIndirect(prototype), &args);
            return choice.finish(lowering, Some(&results));
        }
        let callee = |shader: u32| Op::Call(self.functions[shader as usize]);
        // A launch has a ray generation shader.
        if let (ShaderStage::RayGeneration, &[only]) = (stage, call.shaders) {
            make(lowering, callee(only), &args);
            return choice.finish(lowering, None);
        }
        let number = load(lowering, record, offset, MemFlags::empty(), &[Type::B32])[0];
        for &shader in call.shaders {
            let is_it = lowering.code.op_imm(Op::ICmp(IntCond::Eq), number, super::number_of(shader).into());
            choice.case(lowering, is_it, |lowering| make(lowering, callee(shader), &args));
        }
        choice.finish(lowering, None)
    }

    /// What no shader of the stage reads is left undefined.
    fn arguments(&self, lowering: &mut Lowering, record: Value, call: &Call) -> Vec<Value> {
        let mut args =
            Vec::from_iter(self.passed_sgprs().map(|sgpr| lowering.register(Location::Sgpr(sgpr))));
        let halves = [Op::Trunc, Op::High].map(|half| lowering.code.typed(half, Type::B32, &[record]));
        let undefined = lowering.code.func.undef(Type::B32);
        for &input in Input::of_stage(call.stage) {
            let given = match input {
                _ if !self.wanted[call.stage].has(input) => &[],
                Input::Record => &halves[..],
                _ => &call.inputs[input],
            };
            let padded = given.iter().copied().chain(std::iter::repeat(undefined));
            args.extend(padded.take(input.dwords(self.attribute_dwords)));
        }
        args
    }
}
