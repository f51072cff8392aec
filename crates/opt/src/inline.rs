//! Replaces every call by the callee's body.
//!
//! Bodies are copied from the top of the call graph down, so the work is linear in the size of the result, and
//! that size is checked before anything is copied. Lanes that enter a call together leave it together.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::shader::Shader;
use wavesmith_ir::{
    Block, Convention, FuncId, Function, Inst, Module, Op, Slot, Terminator, Type, Value, ValueDef,
    ValueList, limits, reset,
};

use crate::Error;
use crate::graph::{Change, Graph};

/// Calls and edges may pass any number of values. This many of them count as an instruction.
const VALUES_PER_INSTRUCTION: usize = 8;

struct Callee {
    /// Its reachable blocks, definitions before uses.
    order: Vec<Block>,
    /// Instructions, blocks and slots after inlining; `None` while its own callees are being measured.
    size: Option<usize>,
}

#[derive(Default)]
pub struct Inliner {
    callees: FxHashMap<FuncId, Callee>,
    copier: Copier,
}

fn callee_of(func: &Function, inst: Inst) -> Option<FuncId> {
    match func[inst].op {
        Op::Call(callee) => Some(callee),
        _ => None,
    }
}

fn calls(func: &Function, order: &[Block]) -> Vec<(FuncId, Inst)> {
    let insts = order.iter().flat_map(|&block| &func[block].insts);
    insts.filter_map(|&inst| Some((callee_of(func, inst)?, inst))).collect()
}

fn own_size(func: &Function, order: &[Block]) -> usize {
    let block_size = |&block: &Block| {
        let calls = func[block].insts.iter().filter(|&&inst| callee_of(func, inst).is_some());
        let passed =
            calls.map(|&call| func.args(call).len()).sum::<usize>() + func.terminator_uses(block).count();
        func[block].insts.len() + 1 + passed / VALUES_PER_INSTRUCTION
    };
    func.slots.len() + order.iter().map(block_size).sum::<usize>()
}

/// Leaves a shader with its entry point alone, which is what stage lowering needs.
pub fn inline_shader(shader: &mut Shader) -> Result<(), Error> {
    if shader.module.functions.len() > 1 {
        let mut entry = std::mem::replace(shader.function_mut(), Function::new("", Convention::Function));
        let graph = Graph::of(&entry);
        Inliner::default().run(&shader.module, &mut entry, &graph)?;
        shader.module.functions = [entry].into_iter().collect();
    }
    Ok(())
}

impl Inliner {
    pub fn run(&mut self, module: &Module, func: &mut Function, graph: &Graph) -> Result<Change, Error> {
        if !graph.insts(func).any(|inst| callee_of(func, inst).is_some()) {
            return Ok(Change::None);
        }
        let mut work = graph.order().to_vec();
        let size = self.measure(module, func, &work)?;
        let written = self.callees.iter().map(|(&id, callee)| own_size(&module.functions[id], &callee.order));
        let added = size.saturating_sub(own_size(func, &work) + written.sum::<usize>());
        for (amount, limit, what) in [
            (added, limits::MAX_INLINED, "that inlining may add"),
            (size, limits::MAX_INSTRUCTIONS, "after inlining"),
        ] {
            if amount > limit {
                return Err(Error::TooLarge { function: func.name.clone(), limit, what, loc: func.loc });
            }
        }
        func.reserve(size);
        while let Some(block) = work.pop() {
            self.expand_calls(module, func, block, &mut work);
        }
        func.resolve_aliases();
        Ok(Change::Edges)
    }

    /// Finds everything that `root` calls, and gives its size after inlining.
    fn measure(&mut self, module: &Module, root: &Function, order: &[Block]) -> Result<usize, Error> {
        self.callees.clear();
        let mut stack = vec![(None, calls(root, order), own_size(root, order))];
        let mut total = 0;
        while let Some((current, pending, size)) = stack.last_mut() {
            let Some(&(id, call)) = pending.last() else {
                total = *size;
                if let Some(callee) = current.and_then(|id| self.callees.get_mut(&id)) {
                    callee.size = Some(total);
                }
                stack.pop();
                continue;
            };
            let func = &module.functions[id];
            match self.callees.get(&id) {
                Some(Callee { size: Some(inlined), .. }) => {
                    *size = size.saturating_add(*inlined);
                    pending.pop();
                }
                Some(_) => {
                    let caller = current.map_or(root, |caller| &module.functions[caller]);
                    return Err(Error::Recursion { function: func.name.clone(), loc: caller[call].loc });
                }
                None => {
                    let order = Cfg::of(func).order().to_vec();
                    stack.push((Some(id), calls(func, &order), own_size(func, &order)));
                    self.callees.insert(id, Callee { order, size: None });
                }
            }
        }
        Ok(total)
    }

    /// Expands the calls in `first`, and adds the copied blocks, which may hold more, to `work`.
    fn expand_calls(&mut self, module: &Module, func: &mut Function, first: Block, work: &mut Vec<Block>) {
        if !func[first].insts.iter().any(|&inst| callee_of(func, inst).is_some()) {
            return;
        }
        let mut pending = std::mem::take(&mut func[first].insts);
        pending.reverse();
        let terminator = func[first].terminator;
        let mut block = first;
        while let Some(inst) = pending.pop() {
            let Some(id) = callee_of(func, inst) else {
                func[block].insts.push(inst);
                continue;
            };
            let (callee, order) = (&module.functions[id], &self.callees[&id].order);
            self.copier.begin(func, inst, callee);
            if let Terminator::Return(values) = callee[Function::ENTRY].terminator {
                let start = pending.len();
                self.copier.copy_insts(func, callee, Function::ENTRY, &mut pending);
                pending[start..].reverse();
                for (result, &value) in func.results(inst).zip(&callee[values]) {
                    let value = self.copier.value(func, callee, value);
                    func.replace(result, value);
                }
                continue;
            }
            // A block of its own marks where the returns meet: `block` and the callee's entry may name others.
            let (call, after) = (func.new_block(), func.new_block());
            for result in func.results(inst) {
                let param = func.add_param(after, func.ty(result));
                func.replace(result, param);
            }
            let entry = self.copier.copy_body(func, callee, order, after);
            work.extend(order.iter().map(|original| self.copier.blocks[original.index()]));
            func[block].terminator = Terminator::Jump(func.edge(call, &[]));
            func[call].terminator = Terminator::Jump(func.edge(entry, &[]));
            func[call].merge = Some(after);
            block = after;
        }
        func[block].terminator = terminator;
    }
}

/// Maps the values, blocks and slots of a callee to those of one copy.
#[derive(Default)]
struct Copier {
    values: Vec<Value>,
    blocks: Vec<Block>,
    first_slot: usize,
}

impl Copier {
    fn begin(&mut self, func: &mut Function, call: Inst, callee: &Function) {
        if self.values.len() < callee.value_count() {
            self.values.resize(callee.value_count(), func.undef(Type::B32));
        }
        for (param, &arg) in callee[Function::ENTRY].params.iter().zip(func.args(call)) {
            self.values[param.index()] = func.resolve(arg);
        }
        self.first_slot = func.slots.len();
        for &slot in callee.slots.values() {
            func.slots.push(slot);
        }
    }

    fn value(&self, func: &mut Function, callee: &Function, value: Value) -> Value {
        match callee.def(value) {
            ValueDef::Const(bits) => func.constant(callee.ty(value), bits),
            ValueDef::Undef => func.undef(callee.ty(value)),
            _ => self.values[value.index()],
        }
    }

    fn list(&self, func: &mut Function, callee: &Function, list: ValueList) -> SmallVec<[Value; 16]> {
        callee[list].iter().map(|&value| self.value(func, callee, value)).collect()
    }

    fn copy_insts(&mut self, func: &mut Function, callee: &Function, block: Block, copies: &mut Vec<Inst>) {
        for &inst in &callee[block].insts {
            let data = &callee[inst];
            let op = match data.op {
                Op::SlotAddr(slot) => Op::SlotAddr(Slot::new(self.first_slot + slot.index())),
                op => op,
            };
            let args = self.list(func, callee, data.args);
            let types: SmallVec<[Type; 16]> = callee.results(inst).map(|result| callee.ty(result)).collect();
            let copy = func.new_inst(op, data.flags, &args, &types, data.loc);
            for (result, copied) in callee.results(inst).zip(func.results(copy)) {
                self.values[result.index()] = copied;
            }
            copies.push(copy);
        }
    }

    /// Copies the blocks in `order`, with returns that jump to `after`, and gives the copy of the entry.
    fn copy_body(&mut self, func: &mut Function, callee: &Function, order: &[Block], after: Block) -> Block {
        // Stands for the meeting points that the callee never reaches.
        let never = func.new_block();
        reset(&mut self.blocks, callee.blocks.len(), never);
        for &block in order {
            self.blocks[block.index()] = func.new_block();
        }
        for &block in order {
            let (original, copy) = (&callee[block], self.blocks[block.index()]);
            for &param in original.params.iter().filter(|_| block != Function::ENTRY) {
                self.values[param.index()] = func.add_param(copy, callee.ty(param));
            }
            let mut insts = Vec::with_capacity(original.insts.len());
            self.copy_insts(func, callee, block, &mut insts);
            let mut terminator = original.terminator;
            for edge in terminator.edges_mut() {
                let args = self.list(func, callee, edge.args);
                *edge = func.edge(self.blocks[edge.block.index()], &args);
            }
            match &mut terminator {
                Terminator::Branch(condition, _) => *condition = self.value(func, callee, *condition),
                Terminator::Return(values) => {
                    let args = self.list(func, callee, *values);
                    terminator = Terminator::Jump(func.edge(after, &args));
                }
                _ => {}
            }
            let data = &mut func[copy];
            (data.insts, data.terminator) = (insts, terminator);
            data.merge = original.merge.map(|merge| self.blocks[merge.index()]);
            data.continue_at = original.continue_at.map(|next| self.blocks[next.index()]);
        }
        self.blocks[Function::ENTRY.index()]
    }
}
