//! Turns slots into values.
//!
//! A slot whose address only loads and stores see is cut into cells, each a variable. Parameters are placed on
//! the iterated dominance frontier of a variable's stores (Cytron et al.), and one walk of the dominator tree
//! renames. An access at a variable offset selects among all the places where it may lie. Dead parameters and
//! address arithmetic are left behind.

mod cells;
mod placement;
mod survey;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavesmith_ir::analysis::Groups;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Block, Builder, Function, Inst, Op, Slot, Type, Value};

use crate::graph::{Change, Graph, reset};
use cells::{Cell, Cells, Piece};
use survey::{SlotAccess, Survey};

/// Which accesses a slot may have, and still be promoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexing {
    Constant,
    Variable,
}

#[derive(Default)]
pub struct Promoter {
    survey: Survey,
    cells: Cells,
    /// What each cell holds at the point that the walk has reached.
    current: Vec<Option<Value>>,
    /// What to restore on leaving blocks.
    undo: Vec<(Cell, Option<Value>)>,
    spare: Vec<Inst>,
}

impl Promoter {
    pub fn run(&mut self, func: &mut Function, graph: &Graph, indexing: Indexing) -> Change {
        if !self.survey.choose(func, graph, indexing) {
            return Change::None;
        }
        self.cells.cut(func, &self.survey);
        let params = placement::place(func, graph, &self.survey, &self.cells);
        self.rename(func, graph, &params);
        func.resolve_aliases();
        Change::Code
    }

    fn rename(&mut self, func: &mut Function, graph: &Graph, params: &Groups<Block, Cell>) {
        reset(&mut self.current, self.cells.count(), None);
        self.undo.clear();
        let dominators = graph.dominators();
        let mut open: Vec<(Block, usize)> = Vec::new();
        for &block in dominators.preorder() {
            while let Some((_, mark)) = open.pop_if(|(above, _)| !dominators.dominates(*above, block)) {
                for (cell, value) in self.undo.drain(mark..).rev() {
                    self.current[cell.index()] = value;
                }
            }
            open.push((block, self.undo.len()));
            for &cell in &params[block] {
                let param = func.add_param(block, self.cells.ty(cell));
                self.set(cell, param);
            }
            self.rewrite_block(func, block);
            let mut terminator = func[block].terminator;
            for edge in terminator.edges_mut().iter_mut().filter(|edge| !params[edge.block].is_empty()) {
                let args: SmallVec<[Value; 16]> =
                    params[edge.block].iter().map(|&cell| self.get(func, cell)).collect();
                edge.args = func.extend_list(edge.args, &args);
            }
            func[block].terminator = terminator;
        }
    }

    fn set(&mut self, cell: Cell, value: Value) {
        self.undo.push((cell, self.current[cell.index()].replace(value)));
    }

    fn get(&self, func: &Function, cell: Cell) -> Value {
        self.current[cell.index()].unwrap_or_else(|| func.undef(self.cells.ty(cell)))
    }

    fn rewrite_block(&mut self, func: &mut Function, block: Block) {
        let mut insts = std::mem::replace(&mut func[block].insts, std::mem::take(&mut self.spare));
        let mut builder = Builder::new(func, block);
        for inst in insts.drain(..) {
            builder.loc = builder.func[inst].loc;
            if let Op::SlotAddr(slot) = builder.func[inst].op
                && self.survey.is_promoted(slot)
            {
                // From here on, the slot's addresses are offsets into it.
                let start = builder.u32(0);
                builder.func.replace(builder.func.result(inst), start);
            } else if let Some(access) = self.survey.promoted_access(builder.func, inst) {
                self.rewrite_access(&mut builder, inst, access);
            } else {
                builder.keep(inst);
            }
        }
        self.spare = insts;
    }

    fn rewrite_access(&mut self, builder: &mut Builder, inst: Inst, access: SlotAccess) {
        let SlotAccess { slot, ty, .. } = access;
        let address = builder.func.args(inst)[0];
        let mut loaded: SmallVec<[Option<Value>; 16]> =
            smallvec::smallvec![None; builder.func.results(inst).len()];
        for start in self.survey.places(builder.func, access) {
            let is_here =
                access.is_indexed().then(|| builder.op_imm(Op::ICmp(IntCond::Eq), address, start.into()));
            for (index, offset) in access.offsets(builder.func, start).enumerate() {
                if access.is_store {
                    let mut value = builder.func.args(inst)[index + 1];
                    if let Some(is_here) = is_here {
                        let old = self.read(builder, slot, offset, ty);
                        value = builder.select(is_here, value, old);
                    }
                    self.write(builder, slot, offset, value);
                } else {
                    let value = self.read(builder, slot, offset, ty);
                    loaded[index] = Some(match is_here.zip(loaded[index]) {
                        Some((is_here, elsewhere)) => builder.select(is_here, value, elsewhere),
                        None => value,
                    });
                }
            }
        }
        for (result, value) in builder.func.results(inst).zip(loaded) {
            builder.func.replace(result, value.unwrap_or(builder.func.undef(ty)));
        }
    }

    fn read(&self, builder: &mut Builder, slot: Slot, offset: u32, ty: Type) -> Value {
        match self.cells.piece(slot, offset, ty) {
            Piece::Whole(cell) => self.get(builder.func, cell),
            Piece::Halves(half) => {
                let halves = [0, half.bytes()].map(|step| self.read(builder, slot, offset + step, half));
                builder.op(Op::Concat, &halves)
            }
        }
    }

    fn write(&mut self, builder: &mut Builder, slot: Slot, offset: u32, value: Value) {
        match self.cells.piece(slot, offset, builder.ty(value)) {
            Piece::Whole(cell) => self.set(cell, builder.func.resolve(value)),
            Piece::Halves(half) => {
                for (op, step) in [(Op::Trunc, 0), (Op::High, half.bytes())] {
                    let part = builder.typed(op, half, &[value]);
                    self.write(builder, slot, offset + step, part);
                }
            }
        }
    }
}
