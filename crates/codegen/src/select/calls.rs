//! Calls, the addresses of symbols, and the stack pointer.

use wavesmith_ir::{Op, Symbol, Type};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::Reg;

use super::Selector;
use super::assembly::{Draft, class_of};
use super::emit::Dwords;
use crate::Error;
use crate::dag::{Kind, Node};
use crate::mir::convention::{self, CALL_SGPR_CHOICES, CallSgprs, STACK_POINTER};
use crate::mir::registers::Registers;
use crate::mir::{self, Arg, Call, Class, InstFlags, Piece, Pseudo, Site};

/// Moves the SGPRs for calls out of the way of those that inline assembly keeps.
pub(super) fn choose_call_sgprs(func: &mut mir::Function) {
    let is_free =
        |it: &CallSgprs| it.all().iter().all(|reg| func.may_allocate(reg) && !func.kept.contains(&reg));
    func.frame.call_sgprs = CALL_SGPR_CHOICES.into_iter().map(CallSgprs).find(is_free).unwrap_or_default();
}

impl Selector<'_> {
    /// That of an undefined symbol is in a table, which the loader fills.
    pub(super) fn symbol_address(&mut self, symbol: Symbol) -> Dwords {
        let address = self.new_place(Type::B64, Class::Sgpr);
        let source = match symbol {
            Symbol::Global(id) => Arg::Global(id),
            Symbol::Function(id) => Arg::Function(id),
        };
        self.emit(Pseudo::DataAddress, &[&address], &[&[source]]);
        if self.module.defines(symbol) {
            return address;
        }
        let (load, [loaded, _]) = self.with_defs(SLoadB64, &[&address, &[]]);
        self.push(load.with_flags(InstFlags::INVARIANT));
        loaded
    }

    /// The offset in each lane's scratch that the stack pointer or the frame pointer stands for.
    pub(super) fn stack_address(&mut self, pointer: Reg) -> Dwords {
        let (pointer, shift) = ([Arg::Fixed(pointer)], self.func.frame.scale(self.func.target).ilog2());
        let (inst, [address, _]) = match shift {
            0 => self.with_defs(SMovB32, &[&pointer]),
            _ => self.with_defs(SLshrB32, &[&pointer, &[Arg::Const(shift)]]),
        };
        let order = if self.func.frame.is_dynamic { InstFlags::ORDERED } else { InstFlags::empty() };
        self.push(inst.with_flags(order));
        address
    }

    pub(super) fn set_stack_pointer(&mut self, address: Arg) {
        let shift = [Arg::Const(self.func.frame.scale(self.func.target).ilog2())];
        let address = [self.first_lane(address)];
        let inst = self.func.new_inst(SLshlB32, &[&[Arg::Fixed(STACK_POINTER)]], &[&address, &shift]);
        self.push(inst.with_flags(InstFlags::ORDERED));
    }

    /// The register that a scratch instruction can take in place of `base`.
    pub(super) fn stack_register(&self, base: Node) -> Option<Reg> {
        match self.dag[base].kind {
            Kind::FrameBase => self.func.frame.base(),
            Kind::Op(Op::StackSave) if !self.func.frame.is_dynamic => Some(STACK_POINTER),
            _ => None,
        }
    }

    pub(super) fn call(&mut self, node: Node, op: Op) -> Dwords {
        let (site, mut draft) = (self.dag.call_site(node), Draft::default());
        let mut operands = self.tuple(self.dag.args(node));
        if let Op::Call(id) = op {
            operands.extend_from_slice(&self.symbol_address(Symbol::Function(id)));
        }
        let (own, (args, address)) = (self.func.frame.call_sgprs, operands.split_at(site.sources.len()));
        let defined = site.sources.iter().copied().zip(args).filter(|it| *it.1 != Arg::Undef);
        for (reg, &arg) in defined.chain(own.callee().iter().zip(address)) {
            let value = self.value_in(class_of(reg), arg);
            draft.add(false, class_of(reg), Site::Fixed(reg), &[value]);
        }
        let mut fixed = draft.pieces.iter().filter_map(Piece::fixed).chain(site.results.iter().copied());
        if let Some(reg) = fixed.find(|reg| self.func.kept.contains(reg)) {
            let message = format!("inline assembly keeps a value in `{reg}`, which a call needs");
            self.error.get_or_insert(Error::unsupported(message, self.loc));
        }
        let results = self.new_tuple(Class::Vgpr, site.results.len());
        for (&reg, &value) in site.results.iter().zip(&results) {
            draft.add(true, Class::Vgpr, Site::Fixed(reg), &[value]);
        }
        for reg in [Reg::M0, Reg::VCC_LO] {
            draft.add(true, Class::Sgpr, Site::Any, &[Arg::Fixed(reg)]);
        }

        let target = self.func.target;
        let (by_callee, clobbered_agprs) = match self.callees.of(op) {
            Some(summary) => (summary.clobbers, summary.clobbered_agprs),
            None => (convention::clobbered(site.convention, target), convention::clobbered_agprs(target)),
        };
        // Beside the callee, the code round the call writes some.
        let mut clobbers = by_callee | site.results.iter().copied().collect::<Registers>();
        clobbers.insert(convention::RETURN_ADDRESS.range(2));
        clobbers.insert(own.all());
        if self.func.frame.descriptor.is_some() {
            clobbers.insert(convention::SCRATCH_DESCRIPTOR.range(4));
        }
        let id = self.func.calls.push(Call {
            pieces: draft.pieces,
            clobbers,
            clobbered_agprs,
            is_tail: site.is_tail,
        });
        let lists = &draft.lists;
        let sources: [&[Arg]; 3] = [&lists[2], &lists[3], &[Arg::Call(id)]];
        let inst = self.func.new_inst(Pseudo::Call, &[&lists[0], &lists[1]], &sources);
        self.push(inst.with_flags(InstFlags::ORDERED));
        self.forget_copies();
        self.set_parts(node, results.into_iter().map(Dwords::from))
    }
}
