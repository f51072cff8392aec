//! Builds the DAG.
//!
//! Needs a structurized function and its memory layout. Guarantees blocks in layout order, launch values in place
//! of the entry's parameters, constants in place of addresses in LDS and in an entry point's private memory, and calls
//! on dwords.

mod calls;

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{IntCond, Space, SystemValue};
use wavesmith_ir::{
    Block, Convention, Flags, Function, Inst, Location, Module, Op, Terminator, Type, Value, ValueDef,
    clear_map, reset,
};
use wavesmith_isa::{Feature, Target};

use super::walk::Nodes;
use super::{Dag, Kind, Node, Phase};
use crate::analysis::variables::{VariableLayout, register};
use crate::mir::convention;
use crate::structurize::Structure;
use crate::{Callers, Options, Result};

struct Builder<'a> {
    dag: &'a mut Dag,
    module: &'a Module,
    callers: Callers,
    func: &'a Function,
    structure: &'a Structure,
    layout: &'a VariableLayout,
}

impl Dag {
    pub(crate) fn build(
        &mut self,
        module: &Module,
        func: &Function,
        structure: &Structure,
        layout: &VariableLayout,
        target: Target,
        options: &Options,
    ) -> Result<()> {
        (self.target, self.convention, self.attributes) =
            (target, func.signature.convention, func.attributes);
        let callers = options.callers;
        self.is_hsa = match self.convention {
            Convention::Function => !callers.shaders,
            Convention::GraphicsFunction => !callers.shaders && callers.kernels,
            convention => convention == Convention::Kernel,
        } && target.has_feature(Feature::Hsa);
        if !self.has_16_bit_arithmetic() {
            // What stands in for a missing instruction must round as that would.
            self.attributes.dynamic_rounding |= func.changes_float_mode();
        }
        self.attributes.wave_size = Some(target.wave_size().lanes());
        (self.phase, self.error, self.has_halves) = (Phase::Build, None, false);
        self.blocks.clone_from(&structure.blocks);
        self.spans.clear();
        self.launch_values.clear();
        self.calls.clear();
        self.passed_in_place.clear();
        self.nodes.clear();
        self.pool.clear();
        self.order.clear();
        clear_map(&mut self.constants);
        clear_map(&mut self.made);
        reset(&mut self.nodes_by_value, func.value_count(), None.into());
        let mut builder = Builder { dag: self, module, callers, func, structure, layout };
        structure.order.iter().for_each(|&block| builder.block(block));
        // Callees expect a descriptor, and PAL gives a kernel nothing to set up FLAT_SCRATCH from.
        let is_lone_shader = self.convention.is_entry()
            && !self.is_hsa
            && self.calls.is_empty()
            && !layout.reads_stack_pointer;
        self.has_flat_scratch = target.has_feature(Feature::ArchitectedScratch)
            || is_lone_shader && layout.has_private_access && target.has_scratch_mode(false, false);
        self.count_uses();
        self.error.take().map_or(Ok(()), Err)
    }
}

impl Builder<'_> {
    fn node(&mut self, value: Value) -> Node {
        self.dag.nodes_by_value[value.index()].expand().unwrap_or_else(|| {
            let node = match self.func.def(value) {
                ValueDef::Const(bits) => self.dag.constant(self.func.ty(value), bits),
                _ => self.dag.undef(self.func.ty(value)),
            };
            self.dag.nodes_by_value[value.index()] = node.into();
            node
        })
    }

    fn block(&mut self, block: Block) {
        let (func, start) = (self.func, self.dag.order.len());
        (self.dag.block, self.dag.loc) = (self.dag.spans.next_key(), func.loc);
        let is_entry = self.dag.convention.is_entry();
        if block == Function::ENTRY && !is_entry {
            self.receive_params();
        }
        for (index, &param) in func[block].params.iter().enumerate() {
            let node = match block {
                Function::ENTRY if !is_entry => break,
                Function::ENTRY => self.input(func.signature.inputs[index], func.ty(param)),
                _ => self.analysed(Kind::Param, param, &[]),
            };
            self.define(param, node);
        }
        func[block].insts.iter().for_each(|&inst| self.inst(block, inst));
        let mut args: Nodes = func.terminator_uses(block).map(|value| self.node(value)).collect();
        if let Terminator::Return(_) = func[block].terminator {
            for (arg, location) in args.iter_mut().zip(&func.signature.outputs) {
                *arg = self.output(*arg, *location);
            }
            if !is_entry {
                if convention::results(&func.signature).is_none() {
                    self.refuse("it has more results than registers for them".to_owned());
                }
                args = self.split(&args);
            }
        }
        self.dag.push(Kind::Exit, Type::B32, Flags::empty(), &args);
        self.dag.spans.push(start..self.dag.order.len());
    }

    fn define(&mut self, value: Value, node: Node) {
        self.dag.nodes_by_value[value.index()] = node.into();
    }

    /// A node that takes its bit from the analysis.
    fn analysed(&mut self, kind: Kind, value: Value, args: &[Node]) -> Node {
        let node = self.dag.push(kind, self.func.ty(value), Flags::empty(), args);
        self.dag.nodes[node].divergent = self.structure.is_divergent(value);
        node
    }

    fn input(&mut self, location: Location, ty: Type) -> Node {
        let dword = self.dag.launch_value(Kind::Input(register(location)), Type::B32);
        self.narrow(dword, ty)
    }

    /// The value in the low bits of a register.
    fn narrow(&mut self, dword: Node, ty: Type) -> Node {
        if ty != Type::Bool {
            return self.dag.resize(dword, ty, false);
        }
        let bit = self.dag.op_imm(Op::And, dword, 1);
        self.dag.op_imm(Op::ICmp(IntCond::Ne), bit, 0)
    }

    fn output(&mut self, value: Node, location: Location) -> Node {
        let dword = self.dag.low(value);
        match location {
            Location::Sgpr(_) => self.dag.op(Op::ReadFirstLane, &[dword]),
            Location::Vgpr(_) if self.func.attributes.wqm_outputs => self.dag.op(Op::Wqm, &[dword]),
            Location::Vgpr(_) => dword,
        }
    }

    fn inst(&mut self, block: Block, inst: Inst) {
        let (func, data) = (self.func, &self.func[inst]);
        let mut args = Nodes::new();
        func.args(inst).iter().for_each(|&arg| args.push(self.node(arg)));
        let mut results = func.results(inst);
        let ty = results.clone().next().map_or(Type::B32, |first| func.ty(first));
        self.dag.loc = data.loc;
        self.dag.has_halves |= ty == Type::B16;
        let node = match data.op {
            Op::Assembly(..) if results.is_empty() => self.dag.make(data.op, ty, data.flags, &args),
            Op::Assembly(..)
            | Op::Load(_)
            | Op::BufferLoad(_)
            | Op::ImageRead(_)
            | Op::DivScale
            | Op::MatrixProduct(_)
            | Op::ConvertFloats(_)
            | Op::SwapRuns(..)
            | Op::LoadColumns(_)
            | Op::IntersectRay(_)
            | Op::BvhStack(_)
            | Op::LoadTransposed(_) => {
                let node = self.dag.push_parts(data.op, &args, results.map(|result| func.ty(result)));
                for (index, result) in results.enumerate() {
                    self.define(result, self.dag.part(node, index));
                }
                return;
            }
            Op::Call(id) | Op::CallIndirect(id) => return self.call(block, inst, id, &args),
            // A shader elsewhere answers itself for the helper lanes and the exports of what it calls.
            op if !self.dag.convention.is_entry()
                && (op.concerns_live_lanes() || (self.callers.shaders && op.needs_entry_point())) =>
            {
                self.refuse(format!(
                    "`{}` is not supported in a function that is not inlined",
                    data.op.name()
                ));
                return;
            }
            Op::LoopOut => self.analysed(data.op.into(), results.at(0), &args),
            // Expanded at once, so that its parts combine with their users.
            Op::ToBFloat if !self.dag.target.has(wavesmith_isa::Opcode::VCvtPkBf16F32) => {
                self.dag.round_to_bfloat(args[0])
            }
            Op::PtrAdd => self.dag.make(Op::IAdd, ty, data.flags, &args),
            Op::SlotAddr(slot) => self.slot_address(slot),
            Op::GlobalAddr(global) if let Some(&offset) = self.layout.lds.get(&global) => {
                self.dag.u32(offset)
            }
            Op::GlobalAddr(_) if ty == Type::B32 => {
                let whole = self.dag.typed(data.op, Type::B64, &[]);
                self.dag.low(whole)
            }
            Op::ToFlat(Space::Global | Space::Constant | Space::Flat)
            | Op::FromFlat(Space::Global | Space::Constant | Space::Flat) => args[0],
            Op::System(value) => self.system_value(value),
            op => self.dag.make(op, ty, data.flags, &args),
        };
        if let Some(result) = results.next() {
            self.define(result, node);
        }
    }

    fn is_given(&self, value: SystemValue) -> bool {
        use SystemValue::*;
        let dag = &*self.dag;
        match value {
            LaneId | WaveSize | FixedLdsSize | ProgramCounter => true,
            KernargPtr | HiddenArgPtr | DispatchPtr | QueuePtr | DispatchId | LdsKernelId => {
                matches!(dag.convention, Convention::Kernel | Convention::Function)
            }
            GroupIdX | GroupIdY | GroupIdZ | WaveId if dag.convention == Convention::GraphicsFunction => {
                dag.target.has_feature(Feature::ArchitectedSgprs)
            }
            _ => matches!(dag.convention, Convention::Kernel | Convention::Compute | Convention::Function),
        }
    }

    fn system_value(&mut self, value: SystemValue) -> Node {
        use SystemValue::*;
        let (is_given, dag) = (self.is_given(value), &mut *self.dag);
        match value {
            _ if !is_given => dag.refuse(&format!("`{value}` in a {} shader", dag.convention), value.ty()),
            _ if dag.compute_known(Op::System(value).into(), Type::B32, Flags::empty(), &[]).0 == 0 => {
                dag.u32(0)
            }
            KernargPtr if !dag.convention.is_entry() => dag.constant(Type::B64, 0),
            LdsKernelId if dag.convention.is_entry() => dag.u32(dag.attributes.lds_kernel_id),
            WaveSize => dag.u32(dag.target.wave_size().lanes()),
            FixedLdsSize => dag.u32(self.layout.lds_bytes),
            LaneId | WaveId => dag.typed(Op::System(value), Type::B32, &[]),
            _ => dag.system(value),
        }
    }
}
