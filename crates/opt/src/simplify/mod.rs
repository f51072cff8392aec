//! One walk down the dominator tree that folds constants and branches, applies algebra, numbers values and
//! drops redundant loads and parameters.
//!
//! Each instruction is seen once, after its operands have reached their final form. What a rule builds goes
//! through the same steps. Instructions that fall out of use are left for `dead_code`.

mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod known;
mod memory;
mod numbering;
mod pointers;

use cranelift_entity::EntityRef;
use wavesmith_ir::analysis::Dominators;
use wavesmith_ir::op::{Effect, Spaces, SystemValue};
use wavesmith_ir::{Block, Flags, Function, Inst, Module, Op, SourceLoc, Type, Value, ValueDef, fold};

use crate::graph::{Change, Graph, reset};
use memory::Versions;
use numbering::Table;

/// Rules may call rules this deep.
const MAX_DEPTH: u32 = 6;

#[derive(Default)]
pub struct Simplifier {
    table: Table,
    /// For each value, the bits that are known to be zero.
    zeros: Vec<u64>,
    /// For each condition, a block in which its outcome is known.
    outcomes: Vec<Option<(Block, bool)>>,
    /// For each block that has been walked and can be reached, the state of memory at its end.
    exits: Vec<Option<Versions>>,
    /// The instructions of the current block so far.
    output: Vec<Inst>,
    settled_loop_params: bool,
}

impl Simplifier {
    pub fn run(&mut self, module: &Module, func: &mut Function, graph: &Graph) -> Change {
        self.table.reset(graph.order().iter().map(|&block| func[block].insts.len()).sum());
        reset(&mut self.zeros, func.value_count(), 0);
        reset(&mut self.outcomes, if graph.order().len() > 1 { func.value_count() } else { 0 }, None);
        reset(&mut self.exits, func.blocks.len(), None);
        let mut walk = Walk {
            written: memory::written_in_cycles(func, graph),
            state: self,
            module,
            func,
            graph,
            dominators: graph.dominators(),
            block: Function::ENTRY,
            loc: SourceLoc::default(),
            versions: Versions::default(),
            clock: 0,
            depth: 0,
            change: Change::None,
        };
        walk.run();
        walk.change
    }

    /// Whether the last run learnt something about a loop after it had walked it.
    pub fn settled_loop_params(&self) -> bool {
        self.settled_loop_params
    }
}

struct Walk<'a> {
    state: &'a mut Simplifier,
    module: &'a Module,
    func: &'a mut Function,
    graph: &'a Graph,
    dominators: &'a Dominators,
    /// The memories that a trip round a cycle may change.
    written: Spaces,
    block: Block,
    loc: SourceLoc,
    versions: Versions,
    /// The latest version that was handed out.
    clock: u32,
    depth: u32,
    change: Change,
}

/// A pure operation with one result. Operands that it lacks are undefined values.
#[derive(Clone, Copy)]
struct Node {
    op: Op,
    flags: Flags,
    ty: Type,
    args: [Value; 3],
}

impl Walk<'_> {
    fn run(&mut self) {
        for &block in self.dominators.preorder() {
            if !self.enter(block) {
                continue;
            }
            let mut insts = std::mem::take(&mut self.func[block].insts);
            insts.drain(..).for_each(|inst| self.visit(inst));
            self.leave();
            insts.append(&mut self.state.output);
            self.func[block].insts = insts;
        }
        self.state.settled_loop_params = self.settle_loop_params();
        if self.change != Change::None {
            self.func.resolve_aliases();
        }
    }

    fn visit(&mut self, inst: Inst) {
        let data = self.func[inst];
        self.loc = data.loc;
        for index in 0..data.args.len() {
            self.func[data.args][index] = self.func.resolve(self.func[data.args][index]);
        }
        if data.op.effect() != Effect::Pure {
            return self.visit_impure(inst);
        }
        if self.func.results(inst).len() == 1 && data.args.len() <= 3 {
            let result = self.func.result(inst);
            let node = self.node(data.op, data.flags, self.func.ty(result), &self.func[data.args]);
            self.func[inst].op = node.op;
            self.func[data.args].copy_from_slice(&node.args[..data.args.len()]);
            let zeros = self.zeros_of(node);
            if let Some(simpler) = self.simplify(node, zeros) {
                return self.replace(result, simpler);
            }
            self.state.zeros[result.index()] = zeros;
        }
        self.keep_unless_known(inst, 0);
    }

    fn note(&mut self, change: Change) {
        self.change = self.change.max(change);
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.func.replace(old, new);
        self.note(Change::Code);
    }

    /// Puts a constant second where the operation allows it.
    fn node(&self, mut op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Node {
        let mut args = [self.func.undef(Type::B32); 3];
        args[..operands.len()].copy_from_slice(operands);
        if operands.len() > 1 && self.constant_of(args[0]).is_some() && self.constant_of(args[1]).is_none() {
            let swapped = match op {
                Op::ICmp(cond) => Some(Op::ICmp(cond.swapped())),
                Op::FCmp(cond) => Some(Op::FCmp(cond.swapped())),
                _ => op.is_commutative().then_some(op),
            };
            if let Some(swapped) = swapped {
                op = swapped;
                args.swap(0, 1);
            }
        }
        Node { op, flags, ty, args }
    }

    /// A simpler value that equals `node`, whose known zeros are given.
    fn simplify(&mut self, node: Node, zeros: u64) -> Option<Value> {
        use Op::*;
        if zeros & node.ty.mask() == node.ty.mask() {
            return Some(self.constant(node.ty, 0));
        }
        if let Some(folded) = self.fold(node) {
            return Some(folded);
        }
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let simpler = match node.op {
            IAdd | ISub | IMul | UDiv | SDiv | URem | SRem => self.arithmetic(node),
            And | Or | Xor => self.logic(node),
            Shl | LShr | AShr => self.shift(node),
            UMin | UMax | SMin | SMax | IAbs => self.extremum(node),
            ICmp(cond) => self.integer_compare(cond, node),
            FCmp(cond) => self.float_compare(cond, node),
            Select => self.select(node),
            ZExt | SExt | Trunc | High | Concat => self.resize(node),
            FConvert | SToF | UToF | FToS | FToU => self.convert(node),
            PtrAdd | FromFlat(_) | IsSpace(_) => self.pointer(node),
            System(SystemValue::WaveSize) => {
                self.func.attributes.wave_size.map(|size| self.constant(node.ty, size.into()))
            }
            _ => self.float(node),
        };
        self.depth -= 1;
        simpler
    }

    /// Evaluates an operation on constants. Zero stands in for what is undefined.
    fn fold(&mut self, node: Node) -> Option<Value> {
        let mut bits = [0; 3];
        for (bits, &arg) in bits.iter_mut().zip(&node.args) {
            *bits = match self.func.def(arg) {
                ValueDef::Const(bits) => bits,
                ValueDef::Undef => 0,
                _ => return None,
            };
        }
        let only_moves_bits = matches!(node.op, Op::Trunc | Op::High | Op::Concat);
        if only_moves_bits && node.args.iter().all(|&arg| self.is_undef(arg)) {
            return Some(self.func.undef(node.ty));
        }
        let result =
            fold::evaluate(node.op, self.func.ty(node.args[0]), node.ty, &bits, &self.func.attributes)?;
        Some(self.constant(node.ty, result))
    }

    /// The simplest value for a pure operation, appended to the block if it is new.
    fn emit_typed(&mut self, op: Op, flags: Flags, ty: Type, args: &[Value]) -> Value {
        let node = self.node(op, flags, ty, args);
        let zeros = self.zeros_of(node);
        if let Some(simpler) = self.simplify(node, zeros) {
            return simpler;
        }
        let inst = self.func.new_inst(node.op, flags, &node.args[..args.len()], &[ty], self.loc);
        let result = self.func.result(inst);
        self.state.zeros.resize(self.func.value_count(), 0);
        self.state.zeros[result.index()] = zeros;
        self.note(Change::Code);
        self.keep_unless_known(inst, 0);
        self.func.resolve(result)
    }

    fn flagged(&mut self, op: Op, flags: Flags, args: &[Value]) -> Value {
        self.emit_typed(op, flags, op.result_type(|index| self.func.ty(args[index])), args)
    }

    fn emit(&mut self, op: Op, args: &[Value]) -> Value {
        self.flagged(op, Flags::empty(), args)
    }

    fn cast(&mut self, op: Op, ty: Type, value: Value) -> Value {
        self.emit_typed(op, Flags::empty(), ty, &[value])
    }

    fn flagged_imm(&mut self, op: Op, flags: Flags, value: Value, bits: u64) -> Value {
        let constant = self.constant(if op.is_shift() { Type::B32 } else { self.func.ty(value) }, bits);
        self.flagged(op, flags, &[value, constant])
    }

    fn emit_imm(&mut self, op: Op, value: Value, bits: u64) -> Value {
        self.flagged_imm(op, Flags::empty(), value, bits)
    }

    fn not(&mut self, value: Value) -> Value {
        self.emit_imm(Op::Xor, value, u64::MAX)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    fn constant_of(&self, value: Value) -> Option<u64> {
        self.func.as_constant(value)
    }

    fn is_undef(&self, value: Value) -> bool {
        self.func.def(value) == ValueDef::Undef
    }

    /// The operation that computes `value`, with its operands.
    fn source(&self, value: Value) -> Option<(Op, &[Value])> {
        self.func.producer(value).map(|inst| (self.func[inst].op, self.func.args(inst)))
    }

    fn flags_of(&self, value: Value) -> Flags {
        self.func.producer(value).map_or(Flags::empty(), |inst| self.func[inst].flags)
    }

    /// The operands of `value`, if `op` computes it.
    #[inline(always)]
    fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.source(value).filter(|(found, _)| *found == op)?.1.try_into().ok()
    }

    /// The operands of `value`, if `op` computes it and the second is a constant.
    #[inline(always)]
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [first, second] = self.operands(value, op)?;
        Some((first, self.constant_of(second)?))
    }

    /// What `value` is the bitwise complement of.
    fn complement_of(&self, value: Value) -> Option<Value> {
        self.with_constant(value, Op::Xor)
            .filter(|&(_, bits)| bits == self.func.ty(value).mask())
            .map(|(of, _)| of)
    }
}
