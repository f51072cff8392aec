//! Cuts the arguments and results of calls into dwords, and puts each where the convention says.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Access, Axis, Space, SystemValue};
use wavesmith_ir::{
    Block, Convention, Flags, FuncId, Function, Inst, LaunchValues, Op, Passing, Slot, Terminator, Type,
    Value, ValueDef,
};
use wavesmith_isa::{Feature, Reg};

use super::Builder;
use crate::Error;
use crate::dag::walk::Nodes;
use crate::dag::{CallSite, Kind, Node};
use crate::mir::convention::{self, Home, LOCAL_ID_BITS, LOCAL_IDS, Parameters, STACK_ALIGN};

/// The most that one load or store of arguments moves.
const RUN_DWORDS: usize = 4;

impl Builder<'_> {
    pub(super) fn refuse(&mut self, message: String) {
        self.dag.error.get_or_insert(Error::unsupported(message, self.dag.loc));
    }

    /// The address `offset` bytes into this function's frame.
    fn in_frame(&mut self, offset: u32) -> Node {
        let base = self.dag.launch_value(Kind::FrameBase, Type::B32);
        self.above(base, offset)
    }

    fn above(&mut self, base: Node, offset: u32) -> Node {
        let offset = self.dag.u32(offset);
        self.dag.make(Op::IAdd, Type::B32, Flags::NO_UNSIGNED_WRAP, &[base, offset])
    }

    /// A variable that needs more alignment than the stack has lies somewhere in a larger room.
    pub(super) fn slot_address(&mut self, slot: Slot) -> Node {
        let (offset, align) = (self.layout.slots[&slot], self.func.slots[slot].align);
        if self.dag.convention.is_entry() {
            return self.dag.u32(offset);
        }
        if align <= STACK_ALIGN {
            return self.in_frame(offset);
        }
        let beyond = self.in_frame(offset + align - STACK_ALIGN);
        self.dag.op_imm(Op::And, beyond, u64::from(!(align - 1)))
    }

    pub(super) fn split(&mut self, values: &[Node]) -> Nodes {
        let mut dwords = Nodes::new();
        for &value in values {
            match self.dag.ty(value) {
                Type::B64 => dwords.extend(self.dag.halves(value)),
                _ => dwords.push(self.dag.low(value)),
            }
        }
        dwords
    }

    /// A value of `ty` from the next of `dwords`.
    fn join(&mut self, dwords: &mut impl Iterator<Item = Node>, ty: Type) -> Node {
        let mut next = || dwords.next().unwrap_or_else(|| self.dag.undef(Type::B32));
        let (low, high) = (next(), (ty == Type::B64).then(next));
        match high {
            Some(high) => self.dag.concat(low, high),
            None => self.narrow(low, ty),
        }
    }

    pub(super) fn receive_params(&mut self) {
        let (func, homes) = (self.func, Parameters::of(self.func, self.dag.target).homes);
        let mut dwords = Vec::with_capacity(homes.len());
        for home in homes {
            dwords.push(match home {
                Home::Register(reg) => self.dag.launch_value(Kind::Input(reg), Type::B32),
                Home::Stack(offset) => {
                    let (address, access) = (self.in_frame(offset), Access::new(Space::Private, 4));
                    let load = self.dag.push_parts(Op::Load(access), &[address], [Type::B32]);
                    self.dag.part(load, 0)
                }
            });
        }
        let mut dwords = dwords.into_iter();
        for (index, &param) in func[Function::ENTRY].params.iter().enumerate() {
            let is_scalar = func.signature.passing.get(index) == Some(&Passing::Scalar);
            let own = dwords.by_ref().take(1 + usize::from(func.ty(param) == Type::B64));
            let own: Nodes = own.map(|dword| if is_scalar { self.uniform(dword) } else { dword }).collect();
            let node = self.join(&mut own.into_iter(), func.ty(param));
            self.define(param, node);
        }
    }

    fn uniform(&mut self, value: Node) -> Node {
        if self.dag.is_divergent(value) { self.dag.op(Op::ReadFirstLane, &[value]) } else { value }
    }

    pub(super) fn call(&mut self, block: Block, inst: Inst, id: FuncId, args: &[Node]) {
        let (func, callee) = (self.func, &self.module.functions[id]);
        let (op, convention) = (func[inst].op, callee.signature.convention);
        let results = convention::results(&callee.signature).filter(|_| !convention.is_entry());
        let Some(results) = results else {
            let why = if convention.is_entry() { "is an entry point" } else { "has too many results" };
            return self.refuse(format!("`{}` cannot be called: it {why}", callee.name));
        };
        let (address, args) = args.split_at(usize::from(op == Op::CallIndirect(id)));
        let Parameters { homes, stack_bytes } = Parameters::of(callee, self.dag.target);
        let is_tail = convention == func.signature.convention
            && stack_bytes <= self.layout.argument_bytes
            && self.may_be_tail(block, inst, &homes);

        let mut passed: Vec<(Reg, Node)> = Vec::new();
        if convention == Convention::Function {
            self.pass_launch_values(callee, &mut passed);
        }
        let mut on_stack = Vec::new();
        for (home, dword) in homes.into_iter().zip(self.split(args)) {
            match home {
                Home::Register(reg) => passed.push((reg, dword)),
                Home::Stack(_) => on_stack.push(dword),
            }
        }
        self.store_arguments(&on_stack, is_tail);

        let (sources, mut operands): (Vec<Reg>, Nodes) = passed.into_iter().unzip();
        operands.extend(self.split(address));
        let node = self.dag.push_parts(op, &operands, results.iter().map(|_| Type::B32));
        let parts: Nodes = (0..results.len()).map(|index| self.dag.part(node, index)).collect();
        let mut parts = parts.into_iter();
        for result in func.results(inst) {
            let value = self.join(&mut parts, func.ty(result));
            self.define(result, value);
        }
        self.dag.calls.push(CallSite { node, convention, sources, results, is_tail });
    }

    /// A tail call hands on the room in which this function got its own arguments.
    fn store_arguments(&mut self, dwords: &[Node], is_tail: bool) {
        if dwords.is_empty() {
            return;
        }
        let base = match is_tail {
            true => self.in_frame(0),
            false => self.dag.push(Op::StackSave, Type::B32, Flags::empty(), &[]),
        };
        for (run, offset) in dwords.chunks(RUN_DWORDS).zip((0..).step_by(4 * RUN_DWORDS)) {
            if !run.iter().all(|&dword| self.dag.is_undef(dword)) {
                let operands = [&[self.above(base, offset)], run].concat();
                let store = Op::Store(Access::new(Space::Private, STACK_ALIGN));
                self.dag.push(store, Type::B32, Flags::empty(), &operands);
            }
        }
    }

    /// Of a function that may be unknown, what this one cannot give is left undefined.
    fn pass_launch_values(&mut self, callee: &Function, passed: &mut Vec<(Reg, Node)>) {
        let needed = callee.attributes.launch_values;
        let has_group_ids = self.dag.target.has_feature(Feature::ArchitectedSgprs);
        let is_given = |this: &Self, value| callee.linkage.has_body() || this.is_given(value);
        for value in needed.values() {
            let is_group_id = Axis::ALL.iter().any(|&axis| value == SystemValue::group_id(axis));
            let Some(first) = convention::launch_register(value).filter(|_| is_given(self, value)) else {
                continue;
            };
            let node = self.system_value(value);
            if is_group_id && has_group_ids {
                // The callee reads the trap registers, which the launch fills only if it is asked to.
                self.dag.passed_in_place.push(node);
            } else {
                passed.extend(first.range(2).iter().zip(self.split(&[node])));
            }
        }
        if !needed.intersects(LaunchValues::LOCAL_IDS) || !is_given(self, SystemValue::LocalIdX) {
            return;
        }
        let is_needed =
            |axis: &&Axis| needed.contains(LaunchValues::read_by(Op::System(SystemValue::local_id(**axis))));
        let mut packed = self.dag.u32(0);
        for &axis in Axis::ALL.iter().filter(is_needed) {
            let id = self.system_value(SystemValue::local_id(axis));
            if let Some(reg) = self.packed_ids() {
                self.dag.passed_in_place.push(id);
                packed = self.dag.launch_value(Kind::Input(reg), Type::B32);
            } else {
                let field = self.dag.op_imm(Op::Shl, id, (LOCAL_ID_BITS * axis as u32).into());
                packed = self.dag.op(Op::Or, &[packed, field]);
            }
        }
        passed.push((LOCAL_IDS, packed));
    }

    /// The register in which the local ids arrive as a callee wants them.
    fn packed_ids(&self) -> Option<Reg> {
        match self.dag.convention {
            Convention::Function => Some(LOCAL_IDS),
            _ => self.dag.target.has_feature(Feature::PackedWorkItemIds).then_some(Reg::vgpr(0)),
        }
    }

    /// Whether the wave can leave for good at `call`: no lane waits elsewhere, and nothing here is needed again.
    fn may_be_tail(&self, block: Block, call: Inst, homes: &[Home]) -> bool {
        let func = self.func;
        let preserved = convention::preserved(func.signature.convention, self.dag.target);
        let has_variables = !self.layout.slots.is_empty() || self.layout.is_dynamic;
        self.dag.blocks[self.dag.block].plan.stop.is_none()
            && func[block].insts.last() == Some(&call)
            && (func[call].flags.contains(Flags::TAIL) || !has_variables)
            && !homes.iter().any(|home| matches!(*home, Home::Register(reg) if preserved.contains(reg)))
            && only_returns(func, block, func.results(call).collect())
    }
}

/// Whether all that follows `block` is to return `values`.
fn only_returns(func: &Function, mut block: Block, mut values: Vec<Value>) -> bool {
    for _ in 0..func.blocks.len() {
        match func[block].terminator {
            Terminator::Return(returned) => {
                let is_same = |(index, value): (usize, &Value)| {
                    values.get(index) == Some(value) || func.def(*value) == ValueDef::Undef
                };
                let types = || func[returned].iter().map(|&value| func.ty(value));
                return types().eq(values.iter().map(|&value| func.ty(value)))
                    && func[returned].iter().enumerate().all(is_same);
            }
            Terminator::Jump(edge) if func[edge.block].insts.is_empty() => {
                for value in &mut values {
                    let position = func[edge.args].iter().position(|arg| arg == value);
                    *value = position.map_or(*value, |position| func[edge.block].params[position]);
                }
                block = edge.block;
            }
            _ => return false,
        }
    }
    false
}
