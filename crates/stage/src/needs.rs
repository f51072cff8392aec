//! One walk over a shader that finds the stage operations whose results are used.

use cranelift_entity::EntitySet;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, DescriptorPart, Varying};
use wavesmith_ir::op::{Spaces, StageOp};
use wavesmith_ir::{Function, Inst, Op, Value};

#[derive(Default)]
pub struct Needs {
    used: EntitySet<Value>,
    /// Those that are used, in no particular order.
    pub operations: Vec<(Inst, StageOp)>,
    /// It may discard or demote.
    pub kills: bool,
    /// It may come to see what others have written to global memory since its launch.
    pub acquires: bool,
}

impl Needs {
    pub fn of(func: &Function) -> Needs {
        let mut needs = Needs { used: EntitySet::with_capacity(func.value_count()), ..Needs::default() };
        for (block, data) in &func.blocks {
            for &inst in &data.insts {
                func.args(inst).iter().for_each(|&arg| _ = needs.used.insert(arg));
                match func[inst].op {
                    Op::Kill | Op::Demote | Op::Stage(StageOp::Discard) => needs.kills = true,
                    Op::Stage(op) => needs.operations.push((inst, op)),
                    Op::Fence(fence) => {
                        needs.acquires |= fence.ordering.acquires() && fence.spaces.contains(Spaces::GLOBAL)
                    }
                    _ => {}
                }
            }
            func.terminator_uses(block).for_each(|value| _ = needs.used.insert(value));
        }
        let mut operations = std::mem::take(&mut needs.operations);
        // A sampler is loaded with its image even where it is unused: that load can serve the branches after it.
        for pair in operations.windows(2) {
            if let [(first, StageOp::Descriptor(image)), (next, StageOp::Descriptor(sampler))] = *pair
                && (image.part, sampler.part, image.resource)
                    == (DescriptorPart::Image, DescriptorPart::Sampler, sampler.resource)
                && func.results(first).any(|value| needs.is_used(value))
            {
                needs.used.insert(func.result(next));
            }
        }
        operations.retain(|&(inst, op)| needs.is_live(func, inst, op));
        Needs { operations, ..needs }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.used.contains(value)
    }

    pub fn is_live(&self, func: &Function, inst: Inst, op: StageOp) -> bool {
        let mut results = func.results(inst);
        results.is_empty() || matches!(op, StageOp::Texture(_)) || results.any(|value| self.is_used(value))
    }

    pub fn built_ins(&self) -> impl Iterator<Item = BuiltInPart> {
        self.operations.iter().filter_map(|operation| match operation.1 {
            StageOp::ReadBuiltIn(part) => Some(part),
            _ => None,
        })
    }

    pub fn reads(&self, built_in: BuiltIn) -> bool {
        self.built_ins().any(|part| part.built_in == built_in)
    }

    pub fn inputs(&self) -> impl Iterator<Item = Varying> {
        self.operations.iter().filter_map(|operation| match operation.1 {
            StageOp::Input(varying) => Some(varying),
            _ => None,
        })
    }

    pub fn outputs(&self, func: &Function) -> impl Iterator<Item = (Varying, Value)> {
        self.operations.iter().filter_map(|&(inst, op)| match op {
            StageOp::Output(varying) => Some((varying, func.args(inst)[0])),
            _ => None,
        })
    }

    /// What the shader writes to each of the first `N` components of a built-in.
    pub fn written<const N: usize>(&self, func: &Function, built_in: BuiltIn) -> [Option<Value>; N] {
        let mut values = [None; N];
        for &(inst, op) in &self.operations {
            if let StageOp::WriteBuiltIn(part) = op
                && let Some(value) =
                    values.get_mut(usize::from(part.index)).filter(|_| part.built_in == built_in)
            {
                *value = Some(func.args(inst)[0]);
            }
        }
        values
    }
}
