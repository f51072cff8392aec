//! One walk over a shader that finds the stage operations whose results are used.

use std::ops::Range;

use cranelift_entity::EntityRef;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, DescriptorPart, Port, PortBank, Ports, Varying};
use wavesmith_ir::op::{Scope, Spaces, StageOp};
use wavesmith_ir::{Block, Function, Inst, Op, Value};

/// Few shaders have more.
const USUAL_OPERATIONS: usize = 48;

#[derive(Default)]
pub struct Needs {
    /// For each value.
    used: Vec<bool>,
    /// Those that are used, in no particular order.
    pub operations: Vec<(Inst, StageOp)>,
    /// A bit for each bank that it may store to with `StorePorts`.
    stored_banks: u8,
    /// It may discard or demote.
    pub kills: bool,
    /// It may come to see what others have written to global memory since its launch.
    pub acquires: bool,
}

/// One dword of a load or a store.
#[derive(Clone, Copy)]
pub struct PortAccess {
    pub inst: Inst,
    /// They start at this dword.
    pub ports: Ports,
    pub value: Value,
}

impl PortAccess {
    fn new(inst: Inst, ports: Ports, (index, value): (u8, Value)) -> PortAccess {
        PortAccess { inst, ports: ports.skip(index), value }
    }
}

impl Needs {
    pub fn of(func: &Function, blocks: Range<usize>) -> Needs {
        let (mut needs, mut used) = (Needs::default(), vec![false; func.value_count()]);
        let mut operations = Vec::with_capacity(USUAL_OPERATIONS);
        for block in blocks.map(Block::new) {
            for &inst in &func[block].insts {
                func.args(inst).iter().for_each(|arg| used[arg.index()] = true);
                match &func[inst].op {
                    Op::Kill | Op::Demote | Op::Stage(StageOp::Discard) => needs.kills = true,
                    &Op::Stage(op) => {
                        if let StageOp::StorePorts(ports) = op {
                            needs.stored_banks |= 1 << ports.bank as u8;
                        }
                        operations.push((inst, op));
                    }
                    Op::Fence(fence) => {
                        // Within its workgroup there is only its own code to write.
                        let is_remote =
                            fence.spaces.contains(Spaces::GLOBAL) && fence.scope > Scope::Workgroup;
                        needs.acquires |= fence.ordering.acquires() && is_remote
                    }
                    _ => {}
                }
            }
            func.terminator_uses(block).for_each(|value| used[value.index()] = true);
        }
        needs.used = used;
        // A sampler is loaded with its image even where it is unused: that load can serve the branches after it.
        for pair in operations.windows(2) {
            if let [(first, StageOp::Descriptor(image)), (next, StageOp::Descriptor(sampler))] = *pair
                && (image.part, sampler.part, image.resource)
                    == (DescriptorPart::Image, DescriptorPart::Sampler, sampler.resource)
                && func.results(first).any(|value| needs.is_used(value))
            {
                needs.used[func.result(next).index()] = true;
            }
        }
        operations.retain(|&(inst, op)| needs.is_live(func, inst, op));
        Needs { operations, ..needs }
    }

    /// Puts constants in the place of results.
    pub fn settle(&mut self, func: &mut Function, results: &[(Value, u32)]) {
        if results.is_empty() {
            return;
        }
        for &(result, bits) in results {
            let constant = func.constant(func.ty(result), bits.into());
            func.replace(result, constant);
            self.used[result.index()] = false;
        }
        func.resolve_aliases();
        let mut operations = std::mem::take(&mut self.operations);
        operations.retain(|&(inst, op)| self.is_live(func, inst, op));
        self.operations = operations;
    }

    /// Each dword that is loaded from a bank and used.
    pub fn loads(&self, func: &Function, bank: PortBank) -> impl Iterator<Item = PortAccess> {
        let loads = self.operations.iter().filter_map(move |&(inst, op)| match op {
            StageOp::LoadPorts(ports) if ports.bank == bank => Some((inst, ports)),
            _ => None,
        });
        let dwords =
            |(inst, ports)| (0..).zip(func.results(inst)).map(move |it| PortAccess::new(inst, ports, it));
        loads.flat_map(dwords).filter(|access| self.is_used(access.value))
    }

    /// Each dword that is stored to a bank. The outputs of a stage without banks count as those of a vertex.
    pub fn stores(&self, func: &Function, bank: PortBank) -> impl Iterator<Item = PortAccess> {
        let may_store = bank == PortBank::VertexOutput || self.stored_banks >> bank as u8 & 1 == 1;
        let operations = if may_store { &self.operations[..] } else { &[] };
        let stores = operations.iter().filter_map(move |&(inst, op)| {
            let whole = |Port(first)| (Ports { bank: PortBank::VertexOutput, first, ..Ports::default() }, 0);
            let (ports, skipped) = match op {
                StageOp::StorePorts(ports) => (ports, Ports::ADDRESS_OPERANDS),
                StageOp::Output(varying) => whole(Port::at(varying.location, varying.component)),
                StageOp::WriteBuiltIn(part) => whole(Port::of(part)?),
                _ => return None,
            };
            (ports.bank == bank).then(|| (inst, ports, &func.args(inst)[skipped..]))
        });
        stores.flat_map(|(inst, ports, values)| {
            values.iter().zip(0..).map(move |(&value, index)| PortAccess::new(inst, ports, (index, value)))
        })
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.used.get(value.index()) == Some(&true)
    }

    pub fn is_live(&self, func: &Function, inst: Inst, op: StageOp) -> bool {
        let mut results = func.results(inst);
        results.is_empty()
            || matches!(op, StageOp::Texture(_) | StageOp::ReportHit)
            || results.any(|value| self.is_used(value))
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
