//! Copies one definition into the linked module, and renumbers all that it names.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::{Block, BlockData, Builder, FuncId, Function, Inst, Linkage, Op, Symbol, Type};

use super::{Linker, Place};
use crate::Error;

impl Linker<'_> {
    /// Fills `symbol` from `place`.
    pub(super) fn copy(&mut self, place: &Place, symbol: Symbol) -> Result<(), Error> {
        if !Arc::ptr_eq(&place.piece, &self.input) {
            self.check_piece(place)?;
            self.source_map.append(&place.piece.source_map, self.starts[place.file]);
        }
        match (place.symbol, symbol) {
            (Symbol::Function(original), Symbol::Function(id)) => {
                let mut function = match place.file {
                    0 => place.piece.module.functions[original].clone(),
                    _ => self.folded(place, original)?.function.clone(),
                };
                let Function { linkage, loc, .. } = self.output.functions[id];
                (function.linkage, function.loc) = (linkage, loc);
                if place.file != 0 {
                    function.aliases.clear();
                }
                if !Arc::ptr_eq(&place.piece, &self.input) {
                    self.take_printf_formats(place, &mut function)?;
                }
                self.renumber(place, &mut function)?;
                self.output.functions[id] = function;
            }
            (_, Symbol::Global(id)) => {
                let mut pointers = std::mem::take(&mut self.output.globals[id].relocations);
                for pointer in &mut pointers {
                    let (target, offset) = self.reference(&place.with(pointer.target))?;
                    (pointer.target, pointer.addend) = (target, pointer.addend.wrapping_add(offset as i64));
                }
                self.output.globals[id].relocations = pointers;
            }
            _ => unreachable!("a copy is of the kind of its original"),
        }
        Ok(())
    }

    fn renumber(&mut self, place: &Place, function: &mut Function) -> Result<(), Error> {
        let is_foreign = !Arc::ptr_eq(&place.piece, &self.input);
        let (cfg, mut known) = (Cfg::of(function), FxHashMap::default());
        for block in function.blocks.keys() {
            if !cfg.is_reachable(block) {
                function[block] = BlockData::default();
            }
            let count = function[block].insts.len();
            for inst in std::mem::replace(&mut function[block].insts, Vec::with_capacity(count)) {
                function[inst].loc = self.moved(place, function[inst].loc);
                if let Some(named) = function[inst].op.symbol() {
                    let (mut found, offset) = match known.entry(named) {
                        Entry::Occupied(entry) => entry.into_mut(),
                        Entry::Vacant(entry) => entry.insert(self.resolve(&place.with(named))?),
                    }
                    .clone();
                    if matches!(function[inst].op, Op::Call(_)) {
                        found = self.variant(found, function, inst)?;
                    }
                    let target = (self.admit(found)?, offset);
                    self.redirect(place, function, block, inst, target);
                } else if let Op::Assembly(_, id) = &mut function[inst].op
                    && is_foreign
                {
                    *id = self.output.assemblies.push(place.piece.module.assemblies[*id].clone());
                }
                function[block].insts.push(inst);
            }
        }
        Ok(())
    }

    /// Makes `inst`, which is about to be appended to `block`, name `target`.
    fn redirect(
        &mut self,
        place: &Place,
        function: &mut Function,
        block: Block,
        inst: Inst,
        target: (Symbol, u64),
    ) {
        let (op, loc) = (function[inst].op, function[inst].loc);
        let b = &mut Builder { func: function, block, loc };
        let (op, args) = match (op, target) {
            (Op::GlobalAddr(_), (Symbol::Global(id), 0)) => (Op::GlobalAddr(id), None),
            (Op::GlobalAddr(_), (Symbol::Global(id), offset)) => {
                let ty = b.ty(b.func.result(inst));
                (Op::IAdd, Some(vec![b.typed(Op::GlobalAddr(id), ty, &[]), b.constant(ty, offset)]))
            }
            (Op::FunctionAddr(_), (Symbol::Function(id), _)) => (Op::FunctionAddr(id), None),
            (Op::CallIndirect(_), (Symbol::Function(id), _)) => (Op::CallIndirect(id), None),
            (Op::Call(declared), (Symbol::Function(id), _)) => {
                let declared = &place.piece.module.functions[declared];
                if declared.is_called_like(&self.output.functions[id]) {
                    (Op::Call(id), None)
                } else {
                    // The types agree, but not how they are extended or passed. The convention decides what happens.
                    let args = [&[b.typed(Op::FunctionAddr(id), Type::B64, &[])], b.func.args(inst)].concat();
                    (Op::CallIndirect(self.prototype_of(declared)), Some(args))
                }
            }
            _ => unreachable!("a symbol is resolved to one of its kind"),
        };
        function[inst].op = op;
        if let Some(args) = args {
            function[inst].args = function.new_list(&args);
        }
    }

    fn prototype_of(&mut self, function: &Function) -> FuncId {
        let mut prototype = function.stub();
        prototype.linkage = Linkage::Prototype;
        self.output.functions.push(prototype)
    }
}
