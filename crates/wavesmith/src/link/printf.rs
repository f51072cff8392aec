//! Carries a library's printf formats into the linked module.
//!
//! A format reads `ID:REST`. HIP's have the id 0, and a hash finds them. OpenCL's are numbered anew in each file, and
//! the code stores the number at the start of each record.

use wavesmith_elf::hsa::{HIDDEN_ARGS, ValueKind};
use wavesmith_ir::op::SystemValue;
use wavesmith_ir::{Function, Inst, Op, Type};

use super::{Linker, Place};
use crate::{Error, ErrorKind};

/// It gives the address of a new record.
const ALLOCATOR: &str = "__printf_alloc";

fn split(format: &str) -> (u64, &str) {
    format.split_once(':').and_then(|(id, rest)| Some((id.parse().ok()?, rest))).unwrap_or((0, format))
}

/// Whether `inst` makes the address of the hidden argument that points at the buffer.
fn finds_buffer(function: &Function, inst: Inst) -> bool {
    let (Op::PtrAdd, &[base, offset]) = (function[inst].op, function.args(inst)) else { return false };
    let is_buffer = |&(kind, at, _): &(ValueKind, u32, u32)| {
        kind == ValueKind::HiddenPrintfBuffer && function.as_constant(offset) == Some(at.into())
    };
    function.producer(base).is_some_and(|it| function[it].op == Op::System(SystemValue::HiddenArgPtr))
        && HIDDEN_ARGS.iter().any(is_buffer)
}

impl Linker<'_> {
    /// `function` is a copy of the one at `place`, whose symbols have not been renumbered.
    pub(super) fn take_printf_formats(
        &mut self,
        place: &Place,
        function: &mut Function,
    ) -> Result<(), Error> {
        let (module, formats) = (&place.piece.module, &mut self.output.printf_formats);
        if module.printf_formats.is_empty() {
            return Ok(());
        }
        let allocates =
            |inst: Inst| matches!(function[inst].op, Op::Call(id) if module.functions[id].name == ALLOCATOR);
        let insts = || function.blocks.values().flat_map(|block| &block.insts).copied();
        let is_id_store = |&inst: &Inst| {
            place.piece.links.printf_id_stores.contains(&inst)
                || matches!(function[inst].op, Op::Store(_))
                    && function.producer(function.args(inst)[0]).is_some_and(allocates)
        };
        let (hashed, numbered): (Vec<_>, Vec<_>) =
            module.printf_formats.iter().partition(|format| split(format).0 == 0);
        let stores: Vec<_> = insts().filter(|_| !numbered.is_empty()).filter(is_id_store).collect();
        // Where the allocator has been inlined, the stores of the numbers cannot be told from others.
        let hides_stores = function.name != ALLOCATOR
            && place.piece.links.printf_id_stores.is_empty()
            && insts().any(|inst| finds_buffer(function, inst));
        let mut is_complete = numbered.is_empty()
            || (!hides_stores && stores.len() >= insts().filter(|&inst| allocates(inst)).count());
        for format in hashed {
            if !formats.contains(format) {
                formats.push(format.clone());
            }
        }
        for store in stores {
            let old = function.as_constant(function.args(store)[1]);
            let Some((_, rest)) =
                numbered.iter().map(|format| split(format)).find(|format| Some(format.0) == old)
            else {
                is_complete = false;
                break;
            };
            let known =
                formats.iter().map(|format| split(format)).find(|format| format.0 != 0 && format.1 == rest);
            let id = known.map(|format| format.0).unwrap_or_else(|| {
                let id = formats.iter().map(|format| split(format).0).max().unwrap_or(0) + 1;
                formats.push(format!("{id}:{rest}"));
                id
            });
            function.args_mut(store)[1] = function.constant(Type::B32, id);
        }
        if is_complete {
            return Ok(());
        }
        let message = format!(
            "`{}` cannot be linked: the numbers of its printf formats cannot be found",
            function.name
        );
        Err(self.place(Error::new(ErrorKind::Unsupported, message), place))
    }
}
