//! Makes a failing program small, by trying simpler ones that fail in the same way.

use std::cmp::Ordering;
use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::{
    Block, FuncId, Function, Inst, Module, Op, SourceLoc, Symbol, Terminator, Value, ValueDef, verify_module,
};

use crate::generate::PINNED;
use crate::spirv::switch_selector;
use crate::{Case, Checker, Failure, Format, Optimization, Outcome};

/// Bounds the work on one program.
const MAX_TRIES: usize = 6000;

/// One way to make a function simpler. Each is tried on runs of candidates, from long to short.
#[derive(Clone, Copy)]
enum Edit {
    /// Makes a branch a jump along this edge.
    Decide(usize),
    /// Makes the header of a construct jump to its merge block, whose parameters become constants.
    Skip,
    /// Removes instructions that have an effect. Their results become constants.
    RemoveEffect,
    /// Replaces results by constants.
    MakeConstant,
    /// Replaces a result by this operand.
    Bypass(usize),
    /// Replaces block parameters by what their first edge passes.
    Forward,
}

const EDITS: [Edit; 9] = [
    Edit::Skip,
    Edit::RemoveEffect,
    Edit::Decide(0),
    Edit::Decide(1),
    Edit::MakeConstant,
    Edit::Forward,
    Edit::Bypass(0),
    Edit::Bypass(1),
    Edit::Bypass(2),
];

#[derive(Clone, Copy)]
enum Candidate {
    Branch(Block),
    Inst(Inst),
    Operand(Inst, usize),
    Param(Value, Value),
}

struct Shrinker<'a> {
    checker: &'a mut Checker,
    best: Case,
    failure: Failure,
    tries: usize,
}

/// The smallest program found that has a failure of the same kind, and that failure.
pub fn shrink(checker: &mut Checker, case: Case, failure: Failure) -> (Case, Failure) {
    let mut shrinker = Shrinker { checker, best: case, failure, tries: 0 };
    shrinker.attempt(|case| case.module.functions.values_mut().for_each(tidy));
    loop {
        shrinker.simplify_setup();
        if shrinker.best.setup.format == Format::Ir {
            shrinker.attempt(|case| case.module.functions.values_mut().for_each(drop_meetings));
        }
        shrinker.simplify_callees();
        let functions = shrinker.best.module.functions.keys().rev();
        let steps: Vec<(FuncId, Edit)> = functions.flat_map(|id| EDITS.map(|edit| (id, edit))).collect();
        if steps.into_iter().filter(|&(id, edit)| shrinker.apply(id, edit)).count() == 0 {
            shrinker.attempt(|case| case.module.functions.values_mut().for_each(join_blocks));
            shrinker.attempt(|case| case.module.globals.clear());
            shrinker.attempt(|case| case.module.functions.values_mut().for_each(|func| func.slots.clear()));
            return (shrinker.best, shrinker.failure);
        }
    }
}

impl Shrinker<'_> {
    fn attempt(&mut self, change: impl FnOnce(&mut Case)) -> bool {
        self.tries += 1;
        let mut case = self.best.clone();
        change(&mut case);
        match verify_module(&case.module).map(|()| self.checker.check(&case)) {
            Ok(Outcome::Failed(failure)) if failure.kind == self.failure.kind => {
                (self.best, self.failure) = (case, failure);
                true
            }
            _ => false,
        }
    }

    fn simplify_setup(&mut self) {
        self.attempt(|case| case.setup.optimization = Optimization::None);
        self.attempt(|case| case.setup.tight = false);
        self.attempt(|case| case.setup.groups = 1);
        let is_fixed = self.best.is_pixel()
            || self.best.module.functions[self.best.entry()].attributes.workgroup_size.is_some();
        for width in [1, 4, 16, 32] {
            if !is_fixed && self.best.setup.groups == 1 && width < self.best.setup.group[0] {
                self.attempt(|case| case.setup.group[0] = width);
            }
        }
    }

    fn simplify_callees(&mut self) {
        for id in self.best.module.globals.keys() {
            self.attempt(|case| case.module.globals[id].relocations.clear());
        }
        for id in self.best.module.functions.keys().rev().skip(1) {
            if !self.attempt(|case| drop_function(&mut case.module, id)) && self.best.may_call() {
                for index in (0..self.best.module.functions[id][Function::ENTRY].params.len()).rev() {
                    self.attempt(|case| drop_param(&mut case.module, id, index));
                }
            }
        }
    }

    /// Tells whether the edit succeeded anywhere.
    fn apply(&mut self, id: FuncId, edit: Edit) -> bool {
        let mut has_shrunk = false;
        let mut length = candidates(&self.best, id, edit).len();
        while length > 0 {
            let mut end = usize::MAX;
            loop {
                let list = candidates(&self.best, id, edit);
                end = end.min(list.len());
                if end == 0 || self.tries >= MAX_TRIES {
                    break;
                }
                let run: Range<usize> = end.saturating_sub(length)..end;
                end = run.start;
                has_shrunk |= self.attempt(|case| rewrite(&mut case.module.functions[id], edit, &list[run]));
            }
            length /= if length > 8 { 4 } else { 2 };
        }
        has_shrunk
    }
}

fn candidates(case: &Case, id: FuncId, edit: Edit) -> Vec<Candidate> {
    let func = &case.module.functions[id];
    let cfg = Cfg::of(func);
    let blocks = cfg.order().iter().copied();
    let insts = blocks.clone().flat_map(|block| &func[block].insts).copied();
    let is_free = |inst: &Inst| func[*inst].loc == SourceLoc::default();
    match edit {
        Edit::Decide(_) => {
            // The loops and switches of SPIR-V go only as a whole.
            let is_plain = |block: Block| {
                let heads_selection = func[block].merge.is_some() && func[block].continue_at.is_none();
                case.setup.format == Format::Ir || heads_selection && switch_selector(func, block).is_none()
            };
            let branches = blocks.filter(|&block| func[block].terminator.edges().len() == 2);
            branches.filter(|&block| is_plain(block)).map(Candidate::Branch).collect()
        }
        Edit::Skip => {
            let has_merge = |&block: &Block| func[block].merge.is_some_and(|merge| cfg.is_reachable(merge));
            blocks.filter(has_merge).map(Candidate::Branch).collect()
        }
        Edit::RemoveEffect => insts
            .filter(|&inst| func[inst].op.has_side_effect() && !matches!(func[inst].op, Op::Export(_)))
            .map(Candidate::Inst)
            .collect(),
        Edit::MakeConstant => insts
            .filter(is_free)
            .filter(|&inst| !func[inst].op.has_side_effect())
            .map(Candidate::Inst)
            .collect(),
        Edit::Bypass(index) => {
            let fits = |&inst: &Inst| {
                let operand = func.args(inst).get(index).map(|&arg| func.ty(arg));
                func.results(inst).len() == 1 && operand == Some(func.ty(func.result(inst)))
            };
            insts.filter(is_free).filter(fits).map(|inst| Candidate::Operand(inst, index)).collect()
        }
        Edit::Forward => {
            let first_edges = blocks.skip(1).filter_map(|block| {
                func[cfg.predecessors(block)[0]].terminator.edges().iter().find(|edge| edge.block == block)
            });
            let pairs = first_edges.flat_map(|edge| func[edge.block].params.iter().zip(&func[edge.args]));
            pairs.map(|(&param, &arg)| Candidate::Param(param, arg)).collect()
        }
    }
}

fn rewrite(func: &mut Function, edit: Edit, run: &[Candidate]) {
    let mut removed = SecondaryMap::<Inst, bool>::new();
    let mut removed_groups = Vec::new();
    for &candidate in run {
        match (candidate, edit) {
            (Candidate::Branch(block), Edit::Decide(index)) => {
                func[block].terminator = Terminator::Jump(func[block].terminator.edges()[index]);
                if func[block].continue_at.is_none() {
                    func[block].merge = None;
                }
            }
            (Candidate::Branch(block), _) => skip(func, block),
            (Candidate::Inst(inst), _) if func[inst].loc.0 > PINNED.0 => removed_groups.push(func[inst].loc),
            (Candidate::Inst(inst), _) => removed[inst] = true,
            (Candidate::Operand(inst, index), _) => {
                func.replace(func.result(inst), func.args(inst)[index]);
                removed[inst] = true;
            }
            (Candidate::Param(param, arg), _) => func.replace(param, arg),
        }
    }
    for block in func.blocks.keys() {
        let insts = std::mem::take(&mut func[block].insts).into_iter();
        let (gone, kept): (Vec<Inst>, _) =
            insts.partition(|&inst| removed[inst] || removed_groups.contains(&func[inst].loc));
        func[block].insts = kept;
        for inst in gone {
            for result in func.results(inst) {
                if func.def(result) == ValueDef::Result(inst) {
                    let one = func.constant(func.ty(result), 1);
                    func.replace(result, one);
                }
            }
        }
    }
    func.resolve_aliases();
    tidy(func);
}

fn skip(func: &mut Function, header: Block) {
    let Some(merge) = func[header].merge.take() else { return };
    let params = func[merge].params.clone();
    let args: Vec<Value> = params.into_iter().map(|param| func.constant(func.ty(param), 1)).collect();
    func[header].terminator = Terminator::Jump(func.edge(merge, &args));
    func[header].continue_at = None;
}

/// Removes the instructions and block parameters that nothing needs.
fn tidy(func: &mut Function) {
    let cfg = Cfg::of(func);
    let mut work: Vec<Value> = Vec::new();
    for &block in cfg.order() {
        let effects = func[block].insts.iter().filter(|&&inst| func[inst].op.has_side_effect());
        work.extend(effects.flat_map(|&inst| func.args(inst)));
        match func[block].terminator {
            Terminator::Branch(condition, _) => work.push(condition),
            Terminator::Return(values) => work.extend(&func[values]),
            _ => {}
        }
    }
    let mut needed = SecondaryMap::<Value, bool>::new();
    while let Some(value) = work.pop() {
        match func.def(value) {
            _ if std::mem::replace(&mut needed[value], true) => {}
            ValueDef::Result(inst) => work.extend(func.args(inst)),
            ValueDef::Param(block) => {
                let index = func[block].params.iter().position(|&param| param == value);
                let edges = cfg.predecessors(block).iter().flat_map(|&from| func[from].terminator.edges());
                work.extend(
                    edges.filter(|edge| edge.block == block).filter_map(|edge| func[edge.args].get(index?)),
                );
            }
            _ => {}
        }
    }
    for &block in cfg.order() {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| {
            func[inst].op.has_side_effect() || func.results(inst).any(|result| needed[result])
        });
        func[block].insts = insts;
        let mut terminator = func[block].terminator;
        for edge in terminator.edges_mut() {
            let params = func[edge.block].params.clone();
            edge.args = func.filter_list(edge.args, |index| needed[params[index]]);
        }
        func[block].terminator = terminator;
    }
    cfg.order()[1..].iter().for_each(|&block| func[block].params.retain(|&param| needed[param]));
}

fn drop_meetings(func: &mut Function) {
    func.blocks.values_mut().for_each(|block| (block.merge, block.continue_at) = (None, None));
}

/// Appends each block to its only predecessor, where that just jumps to it.
fn join_blocks(func: &mut Function) {
    let cfg = Cfg::of(func);
    let meetings: Vec<Block> =
        func.blocks.values().flat_map(|block| [block.merge, block.continue_at]).flatten().collect();
    for &block in cfg.order().iter().rev() {
        let Terminator::Jump(edge) = func[block].terminator else { continue };
        let next = edge.block;
        if cfg.predecessors(next).len() == 1
            && func[next].params.is_empty()
            && func[next].merge.is_none()
            && !meetings.contains(&next)
        {
            let next = std::mem::take(&mut func[next]);
            func[block].insts.extend(next.insts);
            func[block].terminator = next.terminator;
        }
    }
}

/// Removes a function that nothing refers to, and numbers the later ones again.
fn drop_function(module: &mut Module, gone: FuncId) {
    let renumber = |id: &mut FuncId| match (*id).cmp(&gone) {
        Ordering::Less => {}
        // The verifier refuses this.
        Ordering::Equal => *id = FuncId::from_u32(u32::MAX - 1),
        Ordering::Greater => *id = FuncId::from_u32(id.as_u32() - 1),
    };
    let functions = std::mem::take(&mut module.functions).into_iter();
    module.functions = functions.filter(|&(id, _)| id != gone).map(|(_, func)| func).collect();
    for func in module.functions.values_mut() {
        for inst in (0..func.inst_count()).map(Inst::new) {
            if let Op::Call(id) | Op::CallIndirect(id) | Op::FunctionAddr(id) = &mut func[inst].op {
                renumber(id);
            }
        }
    }
    for pointer in module.globals.values_mut().flat_map(|global| &mut global.relocations) {
        if let Symbol::Function(id) = &mut pointer.target {
            renumber(id);
        }
    }
}

/// Removes a parameter of a function that is only called directly. Its uses get a constant.
fn drop_param(module: &mut Module, callee: FuncId, index: usize) {
    let func = &mut module.functions[callee];
    let param = func[Function::ENTRY].params.remove(index);
    if !func.signature.passing.is_empty() {
        func.signature.passing.remove(index);
    }
    let one = func.constant(func.ty(param), 1);
    func.replace(param, one);
    func.resolve_aliases();
    for func in module.functions.values_mut() {
        for inst in (0..func.inst_count()).map(Inst::new) {
            if func[inst].op == Op::Call(callee) {
                func[inst].args = func.filter_list(func[inst].args, |position| position != index);
            }
        }
        tidy(func);
    }
}
