//! The variables of a program that becomes SPIR-V. They are private memory, which expressions read and assignments
//! write all over the program, and which callees reach as module variables and through pointer parameters.

use wavesmith_ir::op::{Access, Space};
use wavesmith_ir::{Flags, Function, Op, SlotData, Type, Value};

use super::{Class, PINNED, Writer};
use crate::layout::{INDEXED_BYTES, PRIVATE_ALIGN};

/// In bytes.
const SIZES: &[u32] = &[4, 4, 4, 8, 12, 16, 16, 20, 28, INDEXED_BYTES, 2 * INDEXED_BYTES];

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub address: Value,
    pub bytes: u32,
    /// Every function has it.
    is_global: bool,
}

impl super::Shared {
    /// Gives a callee parameters for the module's variables, and then for those of `sizes`.
    pub(super) fn receive_variables(&self, func: &mut Function, sizes: &[u32]) -> Vec<Variable> {
        let globals = self.global_variables.iter().map(|&bytes| (bytes, true));
        let all = globals.chain(sizes.iter().map(|&bytes| (bytes, false)));
        let param = |(bytes, is_global)| Variable {
            address: func.add_param(Function::ENTRY, Type::B32),
            bytes,
            is_global,
        };
        all.map(param).collect()
    }
}

impl Writer<'_> {
    /// The sizes of up to `most` variables. They differ, so that no call passes one variable twice.
    pub(super) fn variable_sizes(shared: &mut super::Shared, most: u32) -> Vec<u32> {
        let count = if shared.has_variables() { shared.rng.u32(..=most) } else { 0 };
        let mut sizes: Vec<u32> = (0..count).map(|_| SIZES[shared.rng.usize(..SIZES.len())]).collect();
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    }

    /// The arguments for the parameters of `receive_variables`.
    pub(super) fn pass_variables(&mut self, sizes: &[u32]) -> Option<Vec<Value>> {
        let (globals, locals): (Vec<Variable>, Vec<_>) = self.in_memory.iter().partition(|it| it.is_global);
        let chosen = sizes.iter().map(|&bytes| {
            let fitting: Vec<_> = locals.iter().filter(|local| local.bytes == bytes).collect();
            self.shared.rng.choice(fitting)
        });
        globals.iter().map(Some).chain(chosen).map(|variable| Some(variable?.address)).collect()
    }

    /// Declares and fills a function's own variables, among them one for each that a callee takes.
    pub(super) fn declare_in_memory(&mut self, is_entry_point: bool) {
        let globals = if is_entry_point { self.shared.global_variables.clone() } else { Vec::new() };
        let mut locals = Self::variable_sizes(self.shared, 4);
        locals.extend(self.shared.families.iter().flat_map(|family| &family.variables));
        let all =
            globals.into_iter().map(|bytes| (bytes, true)).chain(locals.into_iter().map(|it| (it, false)));
        for (bytes, is_global) in all {
            let align = if is_global { PRIVATE_ALIGN } else { 16 };
            let slot = self.code.func.slots.push(SlotData { size: bytes, align });
            let (address, is_constant) =
                (self.at(PINNED, |it| it.code.op(Op::SlotAddr(slot), &[])), self.chance(40));
            let mut args = vec![address];
            args.extend(
                (0..bytes / 4).map(|_| if is_constant { self.constant(Class::WORD) } else { self.word(0) }),
            );
            self.code.effect(Op::Store(Access::new(Space::Private, 16)), &args);
            self.in_memory.push(Variable { address, bytes, is_global });
        }
    }

    /// The address of some neighbouring words of a variable, and their count, which is at most `most`.
    fn words_in_memory(&mut self, most: u32) -> Option<(Value, u32)> {
        let &Variable { address, bytes, .. } = self.shared.rng.choice(&self.in_memory)?;
        let count = most.min(bytes / 4);
        let offset = 4 * self.below(bytes / 4 - count + 1);
        Some((self.at(PINNED, |writer| writer.code.op_imm(Op::PtrAdd, address, offset.into())), count))
    }

    fn load_words(&mut self, address: Value, count: u32) -> Vec<Value> {
        let load = Op::Load(Access::new(Space::Private, 4));
        self.code.inst(load, Flags::empty(), &[address], &vec![Type::B32; count as usize]).collect()
    }

    pub(super) fn read_variable(&mut self) -> Option<Value> {
        let (address, _) = self.words_in_memory(1)?;
        Some(self.load_words(address, 1)[0])
    }

    /// Writes `word` to a variable. Its neighbours may be written with it, as a composite.
    pub(super) fn assign_variable(&mut self, word: Value) {
        let most = self.pick(&[1, 1, 1, 2, 4, 8]);
        let Some((address, count)) = self.words_in_memory(most) else { return };
        let mut words = self.load_words(address, count);
        words[0] = if self.chance(25) { word } else { self.code.op(Op::IAdd, &[words[0], word]) };
        words.rotate_left(1);
        words.insert(0, address);
        self.code.effect(Op::Store(Access::new(Space::Private, 4)), &words);
    }

    /// What all variables hold.
    pub(super) fn read_all_variables(&mut self) -> Vec<Value> {
        self.in_memory.clone().iter().flat_map(|it| self.load_words(it.address, it.bytes / 4)).collect()
    }
}
