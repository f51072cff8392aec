//! Finds the targets of indirect calls.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::Space;
use wavesmith_ir::{AddressForm, Flags, GlobalId, Inst, Op, Relocation, Symbol, Type};

use super::Walk;
use crate::graph::Change;

/// A longer table is not searched at each load.
const MAX_TABLE_POINTERS: usize = 1024;

impl Walk<'_> {
    /// Makes a call direct if its target is known, and takes what the call passes.
    pub(super) fn find_callee(&mut self, inst: Inst) -> Option<()> {
        let Op::CallIndirect(prototype) = self.func[inst].op else { return None };
        let mut target = self.func.args(inst)[0];
        while let (
            Op::ToFlat(Space::Global | Space::Constant) | Op::FromFlat(Space::Global | Space::Constant),
            &[same],
        ) = self.source(target)?
        {
            target = same;
        }
        let (Op::FunctionAddr(callee), _) = self.source(target)? else { return None };
        if self.module.functions[callee].is_called_like(&self.module.functions[prototype]) {
            let args = self.func.filter_list(self.func[inst].args, |index| index > 0);
            (self.func[inst].op, self.func[inst].args) = (Op::Call(callee), args);
            self.state.found_callee = true;
            self.note(Change::Code);
        }
        Some(())
    }

    /// Replaces a load of one address from a constant, such as a table of virtual functions.
    pub(super) fn read_stored_address(&mut self, load: Inst, table: GlobalId, offset: u64) -> Option<()> {
        let (pointers, result) = (&self.module.globals[table].relocations, self.func.result(load));
        if self.func.results(load).len() > 1
            || self.ty(result) != Type::B64
            || pointers.len() > MAX_TABLE_POINTERS
        {
            return None;
        }
        let &Relocation { target, addend, form, .. } =
            pointers.iter().find(|pointer| pointer.offset == offset)?;
        let op = match target {
            _ if form != AddressForm::Absolute => return None,
            Symbol::Function(id) => Op::FunctionAddr(id),
            Symbol::Global(id) if self.module.globals[id].space.address_type() == Type::B64 => {
                Op::GlobalAddr(id)
            }
            Symbol::Global(_) => return None,
        };
        let base = self.emit(op, Type::B64, Flags::empty(), &[]);
        let address = self.op_imm(Op::PtrAdd, base, addend as u64);
        self.replace(result, address);
        Some(())
    }
}
