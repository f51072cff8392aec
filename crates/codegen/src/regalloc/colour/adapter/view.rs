//! The function that regalloc2 is shown.

use regalloc2::{Inst, InstRange, Operand, PReg, PRegSet, RegClass, VReg};

use crate::regalloc::graph::{Graph, Node};

/// Register 63 of `Int` means "none".
pub(super) const CLASS: RegClass = RegClass::Float;

/// A function as regalloc2 sees it: only those instructions that matter to the run.
#[derive(Default)]
pub(super) struct Code {
    vregs: usize,
    /// With one more at the end, where the last one's lists end.
    blocks: Vec<BlockStart>,
    insts: Vec<InstData>,
    /// The first is empty.
    clobber_sets: Vec<PRegSet>,
    last_clobbers: u64,
    pub operands: Vec<Operand>,
    pub params: Vec<VReg>,
    pub args: Vec<VReg>,
}

#[derive(Clone, Copy)]
struct BlockStart {
    inst: u32,
    param: u32,
    arg: u32,
}

#[derive(Clone, Copy)]
struct InstData {
    operands_start: u32,
    operands_end: u32,
    clobber_set: u32,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Ordinary,
    Branch,
    Return,
}

impl Code {
    pub fn clear(&mut self) {
        self.vregs = 0;
        self.blocks.clear();
        self.insts.clear();
        self.clobber_sets.clear();
        self.clobber_sets.push(PRegSet::empty());
        self.last_clobbers = 0;
        self.operands.clear();
        self.params.clear();
        self.args.clear();
    }

    pub fn new_vreg(&mut self) -> VReg {
        self.vregs += 1;
        VReg::new(self.vregs - 1, CLASS)
    }

    pub fn start_block(&mut self) {
        let [inst, param, arg] = [self.insts.len(), self.params.len(), self.args.len()].map(|len| len as u32);
        self.blocks.push(BlockStart { inst, param, arg });
    }

    fn operands_taken(&self) -> u32 {
        self.insts.last().map_or(0, |inst| inst.operands_end)
    }

    pub fn end_inst(&mut self, clobbers: u64) {
        if clobbers != 0 || self.operands.len() as u32 != self.operands_taken() {
            self.push_inst(clobbers, Kind::Ordinary);
        }
    }

    pub fn push_inst(&mut self, clobbers: u64, kind: Kind) {
        let (operands_start, operands_end) = (self.operands_taken(), self.operands.len() as u32);
        let clobber_set = if clobbers == 0 { 0 } else { self.add_clobber_set(clobbers) };
        self.insts.push(InstData { operands_start, operands_end, clobber_set, kind });
    }

    /// Each set is made from the one before, from which it seldom differs much.
    fn add_clobber_set(&mut self, clobbers: u64) -> u32 {
        let mut set = self.clobber_sets[self.clobber_sets.len() - 1];
        let mut changes = clobbers ^ std::mem::replace(&mut self.last_clobbers, clobbers);
        while changes != 0 {
            let register = PReg::new(changes.trailing_zeros() as usize, CLASS);
            if set.contains(register) {
                set.remove(register)
            } else {
                set.add(register)
            }
            changes &= changes - 1;
        }
        self.clobber_sets.push(set);
        self.clobber_sets.len() as u32 - 1
    }
}

pub(super) struct View<'a> {
    pub code: &'a Code,
    pub graph: &'a Graph,
}

impl View<'_> {
    fn bounds(&self, node: Node, field: impl Fn(&BlockStart) -> u32) -> std::ops::Range<usize> {
        field(&self.code.blocks[node.index()]) as usize..field(&self.code.blocks[node.index() + 1]) as usize
    }

    pub fn is_on_edge(&self, inst: Inst) -> bool {
        let insts = &self.code.insts;
        insts[inst.index()].kind != Kind::Ordinary
            || inst.index().checked_sub(1).is_some_and(|before| insts[before].kind != Kind::Ordinary)
    }
}

impl regalloc2::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.code.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.graph.len()
    }

    fn num_vregs(&self) -> usize {
        self.code.vregs
    }

    fn entry_block(&self) -> Node {
        Node::new(0)
    }

    fn block_insns(&self, node: Node) -> InstRange {
        let insts = self.bounds(node, |start| start.inst);
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, node: Node) -> &[Node] {
        self.graph.successors(node)
    }

    fn block_preds(&self, node: Node) -> &[Node] {
        self.graph.predecessors(node)
    }

    fn block_params(&self, node: Node) -> &[VReg] {
        &self.code.params[self.bounds(node, |start| start.param)]
    }

    fn branch_blockparams(&self, node: Node, _: Inst, _: usize) -> &[VReg] {
        &self.code.args[self.bounds(node, |start| start.arg)]
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.code.insts[inst.index()].kind == Kind::Return
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.code.insts[inst.index()].kind == Kind::Branch
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        let data = &self.code.insts[inst.index()];
        &self.code.operands[data.operands_start as usize..data.operands_end as usize]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.code.clobber_sets[self.code.insts[inst.index()].clobber_set as usize]
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
