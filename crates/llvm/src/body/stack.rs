//! Private memory that a function takes as it runs: `alloca`, and the further arguments of variadic calls.
//!
//! Those arguments lie one after another in the caller's frame, each at a multiple of 4 bytes, and a `va_list` is a flat
//! pointer to the next.

use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::op::{Access, Space};
use wavesmith_ir::{Block, Function, Inst, Op, Type, Value};

use super::Translator;
use super::convention::FLAT_POINTER;
use crate::error::Result;
use crate::lower::access::Place;
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, single, transfer};
use crate::syntax::attributes::ParamAttributes;
use crate::syntax::instruction::Term;
use crate::types::{Scalar, Ty};

const ARGUMENT_ALIGN: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub enum StackIntrinsic {
    Save,
    Restore,
    StartArguments,
    CopyArguments,
}

impl Translator<'_, '_> {
    pub(super) fn alloca(
        &mut self,
        ty: Ty,
        count: Option<&Term>,
        align: Option<u32>,
        pointer: Scalar,
    ) -> Result<Operand> {
        // Bitcode always states a count, and an unused constant would renumber the others.
        let count =
            count.filter(|count| count.bits() != Some(1)).map(|count| self.operand(count)).transpose()?;
        let layout = self.context.types.layout(ty);
        let align = align.unwrap_or_else(|| {
            let types = &self.context.types;
            let least = if self.context.outline.data_layout.is_none() { layout.default_align } else { 1 };
            types.preferred_align(ty).max(least)
        });
        let address = match count.as_ref().map(|count| (count, count.as_constant(&self.b))) {
            Some((count, None)) => {
                let int = Int(self.scalar(count.ty, Scalar::is_int)?.bits());
                let count = int.resize(&mut self.b, &count.parts, Int(32), false)[0];
                let bytes = self.b.op_imm(Op::IMul, count, layout.size);
                self.b.op(Op::StackAlloc(align.ilog2() as u8), &[bytes])
            }
            known => {
                let address =
                    self.new_slot(layout.size.saturating_mul(known.and_then(|it| it.1).unwrap_or(1)), align)?;
                let late = self.b.func.producer(address).filter(|_| self.b.block != Function::ENTRY);
                self.flow.late_allocas.extend(late.map(|inst| (self.b.block, inst)));
                address
            }
        };
        let address = match pointer {
            Scalar::Ptr(Space::Private) => address,
            Scalar::Ptr(Space::Flat) => self.b.op(Op::ToFlat(Space::Private), &[address]),
            _ => return Err(self.wrong_type(Ty::Scalar(pointer))),
        };
        Ok(Operand::single(Ty::Scalar(pointer), address))
    }

    /// A slot serves an `alloca` that runs once. One that a retreating edge leads over goes on the stack instead.
    pub(super) fn settle_allocas(&mut self, cfg: &Cfg) {
        let allocas: Vec<(Block, Inst)> = std::mem::take(&mut self.flow.late_allocas);
        if allocas.is_empty() {
            return;
        }
        let mut loop_end = None;
        let mut in_loop = Vec::with_capacity(cfg.order().len());
        for (position, &block) in cfg.order().iter().enumerate() {
            loop_end = loop_end.max(cfg.predecessors(block).iter().map(|&from| cfg.position(from)).max());
            in_loop.push(loop_end >= Some(position));
        }
        let func = &mut *self.b.func;
        for (block, inst) in allocas {
            if let Op::SlotAddr(slot) = func[inst].op
                && cfg.is_reachable(block)
                && in_loop[cfg.position(block)]
            {
                let bytes = func.constant(Type::B32, func.slots[slot].size.into());
                func[inst].op = Op::StackAlloc(func.slots[slot].align.ilog2() as u8);
                func[inst].args = func.new_list(&[bytes]);
            }
        }
    }

    /// Stores the further arguments of a call, and gives their flat address.
    pub(super) fn pack_arguments(
        &mut self,
        arguments: &[Operand],
        attributes: &[ParamAttributes],
    ) -> Result<Value> {
        let types = &self.context.types;
        let size_of = |(argument, attributes): (&Operand, &ParamAttributes)| {
            let room = attributes.by_reference.map_or(0, |ty| types.layout(ty).size);
            types.layout(attributes.by_value.unwrap_or(argument.ty)).size.max(room)
        };
        let sizes: Vec<u64> = arguments.iter().zip(attributes).map(size_of).collect();
        let room = |size: &u64| size.next_multiple_of(ARGUMENT_ALIGN.into());
        let slot = self.new_slot(sizes.iter().map(room).fold(0, u64::saturating_add), ARGUMENT_ALIGN)?;
        let (start, mut offset) = (Place::new(slot, Access::new(Space::Private, ARGUMENT_ALIGN)), 0);
        for ((argument, attributes), size) in arguments.iter().zip(attributes).zip(sizes) {
            let place = start.offset(&mut self.b, offset);
            if attributes.by_value.is_some() {
                let (from, length) =
                    (self.place(argument, attributes.align.unwrap_or(1))?, self.b.u32(size as u32));
                transfer::copy(&mut self.b, place, from, length);
            } else {
                self.store_to(place, argument)?;
            }
            offset += room(&size);
        }
        Ok(self.b.op(Op::ToFlat(Space::Private), &[slot]))
    }

    pub(super) fn va_arg(&mut self, list: &Term, ty: Ty) -> Result<Operand> {
        let list = self.operand(list)?;
        let list = self.writable_place(&list, ARGUMENT_ALIGN)?;
        let next =
            Place::new(list.load(&mut self.b, FLAT_POINTER)[0], Access::new(Space::Flat, ARGUMENT_ALIGN));
        let room = self.context.types.layout(ty).size.next_multiple_of(ARGUMENT_ALIGN.into());
        let after = next.offset(&mut self.b, room).address;
        list.store_units(&mut self.b, &[after]);
        self.load_from(next, ty)
    }

    pub fn stack_intrinsic(
        &mut self,
        intrinsic: StackIntrinsic,
        args: &[Operand],
        result: Ty,
    ) -> Result<Parts> {
        let is_pointer = |scalar| matches!(scalar, Scalar::Ptr(_));
        let (list, next) = match (intrinsic, args) {
            (StackIntrinsic::Save, []) => {
                let (ty, mark) =
                    (self.scalar(result, is_pointer)?.part_type(), self.b.op(Op::StackSave, &[]));
                return Ok(single(self.b.resize(mark, ty, false)));
            }
            (StackIntrinsic::Restore, [mark]) => {
                self.scalar(mark.ty, is_pointer)?;
                let mark = self.b.resize(mark.parts[0], Type::B32, false);
                self.b.effect(Op::StackRestore, &[mark]);
                return Ok(Parts::new());
            }
            (StackIntrinsic::StartArguments, [list]) => {
                let first = self.hidden_params.further_arguments;
                (list, first.ok_or_else(|| self.invalid("the function is not variadic"))?)
            }
            (StackIntrinsic::CopyArguments, [list, from]) => {
                (list, self.place(from, ARGUMENT_ALIGN)?.load(&mut self.b, FLAT_POINTER)[0])
            }
            _ => return Err(self.invalid("it has the wrong number of arguments")),
        };
        self.writable_place(list, ARGUMENT_ALIGN)?.store_units(&mut self.b, &[next]);
        Ok(Parts::new())
    }
}
