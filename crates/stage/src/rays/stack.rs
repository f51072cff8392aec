//! The short stack of nodes that are yet to be visited.
//!
//! It is a ring, whose oldest entries are lost when it overflows. Popping a lost entry gives `NO_NODE`, and popping
//! an empty stack gives `END`. The code's own ring behaves as gfx11's instruction does: a pop leaves `NO_NODE` behind.

use wavesmith_ir::op::{Access, AtomicOp, Bank, BvhStack, IntCond, Ordering, Scope, Space, StackForm};
use wavesmith_ir::{Builder, Flags, Op, SlotData, Type, Value};
use wavesmith_isa::Target;

use super::format::NO_NODE;
use super::paths::Walker;
use super::state::*;

pub const END: u32 = NO_NODE - 1;
/// Among eight children, it hides itself and those before it.
const SKIP_REST: u32 = 0xffff_fff9;

/// The stacks of this many lanes interleave in LDS.
const LANES: u32 = 32;
const ENTRY_BYTES: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keeper {
    /// With the immediate of its instruction.
    Hardware(u16),
    /// The code, and where in LDS the stacks of all lanes start.
    Lds(Value),
    Scratch,
}

#[derive(Clone, Copy)]
pub struct Stack {
    keeper: Keeper,
    /// This lane's first entry.
    base: Value,
    entries: u32,
}

impl Stack {
    /// As far as gfx11's instruction is known to reach into LDS.
    pub const NARROW_REACH: u32 = 32 << 10;

    pub fn lds_bytes(lanes: u32, entries: u32) -> u32 {
        lanes.next_multiple_of(LANES) * entries * ENTRY_BYTES
    }

    /// In the LDS from `address` on, which ends within `NARROW_REACH` where boxes are four wide. `thread` numbers the
    /// lanes that share it.
    pub fn in_lds(code: &mut Builder, target: Target, address: Value, thread: Value, entries: u32) -> Stack {
        let stack = Stack::in_any_lds(code, address, thread, entries);
        let Some(immediate) = target.bvh_stack_offset(entries) else { return stack };
        Stack {
            keeper: Keeper::Hardware(immediate),
            base: code.op(Op::IAdd, &[address, stack.base]),
            entries,
        }
    }

    /// Likewise anywhere in LDS, and so without the hardware's help.
    pub(super) fn in_any_lds(code: &mut Builder, address: Value, thread: Value, entries: u32) -> Stack {
        let [lane, group] = [LANES - 1, !(LANES - 1)].map(|bits| code.op_imm(Op::And, thread, bits.into()));
        let group = code.op_imm(Op::Shl, group, entries.ilog2().into());
        let index = code.op(Op::Or, &[group, lane]);
        let base = code.op_imm(Op::Shl, index, ENTRY_BYTES.ilog2().into());
        Stack { keeper: Keeper::Lds(address), base, entries }
    }

    /// The first of `count` in a new slot.
    pub fn in_scratch(code: &mut Builder, entries: u32, count: u32) -> Stack {
        let slot = code.func.slots.push(SlotData { size: count * entries * ENTRY_BYTES, align: ENTRY_BYTES });
        let address = code.typed(Op::SlotAddr(slot), Type::B32, &[]);
        // The optimiser would make registers of it, and a chain of selects of each push.
        Stack { keeper: Keeper::Scratch, base: code.op(Op::Opaque(Bank::Any), &[address]), entries }
    }

    /// Another of those in its slot.
    pub(super) fn element(self, code: &mut Builder, index: Value) -> Stack {
        let offset = code.op_imm(Op::IMul, index, (self.entries * ENTRY_BYTES).into());
        Stack { base: code.flagged(Op::PtrAdd, INSIDE, &[self.base, offset]), ..self }
    }

    /// What a push adds to the stack's word.
    fn step(self) -> u32 {
        match self.keeper {
            Keeper::Hardware(_) => 1,
            Keeper::Lds(_) => LANES * ENTRY_BYTES,
            Keeper::Scratch => ENTRY_BYTES,
        }
    }
}

const INSIDE: Flags = Flags::NO_UNSIGNED_WRAP.union(Flags::IN_BOUNDS);

impl Walker<'_, '_> {
    fn is_in_hardware(&self) -> bool {
        matches!(self.stack.keeper, Keeper::Hardware(_))
    }

    /// gfx12's instruction counts its entries, and those of the bottom level.
    fn has_counting_stack(&self) -> bool {
        self.is_in_hardware() && self.is_wide
    }

    pub fn width(&self) -> usize {
        if self.is_wide { 8 } else { 4 }
    }

    /// The words that a visit leaves for `pop`.
    pub fn handed_words(&self) -> impl Iterator<Item = usize> + use<> {
        let count = if self.is_in_hardware() { self.width() } else { 1 };
        (CHILDREN..CHILDREN + count).chain((self.is_in_hardware() && !self.is_wide).then_some(FILTER))
    }

    pub fn clear_stack(&mut self) {
        if self.is_in_hardware() {
            self.words[STACK] =
                self.code.op_imm(Op::Shl, self.stack.base, self.target.bvh_stack_shift().into());
            return;
        }
        self.words[STACK_BASE] = self.stack.base;
        self.set_to(STACK, 0);
        let end = self.code.u32(END);
        self.push(end);
    }

    /// The entry after the last.
    fn free_entry(&mut self) -> (Access, Value) {
        let ring = (self.stack.entries - 1) * self.stack.step();
        let offset = self.code.op_imm(Op::And, self.words[STACK], ring.into());
        let (space, parts) = match self.stack.keeper {
            Keeper::Lds(start) => {
                (Space::Lds, [start, self.code.op(Op::Or, &[offset, self.words[STACK_BASE]])])
            }
            _ => (Space::Private, [self.words[STACK_BASE], offset]),
        };
        (Access::new(space, ENTRY_BYTES), self.code.flagged(Op::PtrAdd, INSIDE, &parts))
    }

    fn move_stack(&mut self, op: Op) {
        self.words[STACK] = self.code.op_imm(op, self.words[STACK], self.stack.step().into());
    }

    fn push(&mut self, node: Value) {
        let (access, address) = self.free_entry();
        self.code.store(access, address, node);
        self.move_stack(Op::IAdd);
    }

    /// Pushes those of `nodes` that exist, which come first, from the last on.
    fn push_all(&mut self, nodes: &[Value]) {
        let [node, later @ ..] = nodes else { return };
        if self.stack.keeper == Keeper::Scratch || self.is_wide {
            let exists = self.compare(IntCond::Ne, *node, NO_NODE);
            return self.when(exists, |walker| {
                walker.push_all(later);
                walker.push(*node);
            });
        }
        // A store to LDS is cheaper than a branch. In a full ring it marks the oldest entry as lost.
        self.push_all(later);
        let (before, exists) = (self.words[STACK], self.compare(IntCond::Ne, *node, NO_NODE));
        self.push(*node);
        self.words[STACK] = self.select(exists, self.words[STACK], before);
    }

    /// Hands on the children of a node of boxes.
    pub fn descend(&mut self) {
        if !self.is_in_hardware() {
            self.push_all(&self.get::<8>(CHILDREN)[1..self.width()]);
        }
    }

    /// Hands on only `node`, which may be `NO_NODE`.
    pub fn hand_on(&mut self, node: Value) {
        if !self.is_in_hardware() {
            self.words[CHILDREN] = node;
        } else if self.is_wide {
            let skip = self.code.u32(SKIP_REST);
            self.set(CHILDREN + 6, &[skip, node]);
        } else {
            let none = self.code.u32(NO_NODE);
            self.set(CHILDREN, &[node, none, none, none]);
        }
    }

    pub fn hand_on_nothing(&mut self) {
        match (self.is_in_hardware(), self.is_wide) {
            (false, _) => self.set_to(CHILDREN, NO_NODE),
            (true, true) => self.set_to(CHILDREN + 7, SKIP_REST),
            // No test gives this value.
            (true, false) => self.set_to(FILTER, END),
        }
    }

    /// Sets `NODE` to the nearest that was handed on, or else to the top of the stack.
    pub fn pop(&mut self) {
        if let Keeper::Hardware(offset) = self.stack.keeper {
            let form = if self.is_wide { StackForm::Push8Pop1 } else { StackForm::Push4Pop1 };
            let mut args = [self.words[STACK]; 10];
            args[1] = self.words[FILTER];
            args[2..].copy_from_slice(&self.get::<8>(CHILDREN));
            let (op, args) = (Op::BvhStack(BvhStack { form, offset }), &args[..2 + form.pushed()]);
            let results = self.code.inst(op, Flags::empty(), args, &[Type::B32; 2]);
            (self.words[NODE], self.words[STACK]) = (results.at(0), results.at(1));
            if !self.is_wide {
                self.set_to(FILTER, NO_NODE);
            }
            return;
        }
        self.words[NODE] = self.words[CHILDREN];
        let is_none = self.compare(IntCond::Eq, self.words[NODE], NO_NODE);
        self.when(is_none, |walker| {
            walker.move_stack(Op::ISub);
            let ((access, address), none) = (walker.free_entry(), walker.code.u32(NO_NODE));
            if access.space == Space::Lds {
                let access = Access { ordering: Ordering::Relaxed, scope: Scope::Lane, ..access };
                let swap = Op::Atomic(AtomicOp::Swap, access);
                walker.words[NODE] = walker.code.typed(swap, Type::B32, &[address, none]);
            } else {
                walker.words[NODE] = walker.code.load(access, Type::B32, address);
                walker.code.store(access, address, none);
            }
        });
    }

    /// After a lost entry, so that the stack never seems empty.
    pub fn undo_pop(&mut self) {
        if !self.has_counting_stack() {
            self.move_stack(Op::IAdd);
        }
    }

    /// Whether the last pop went past the entries of the instance that the ray is in.
    pub fn popped_top_level(&mut self) -> Value {
        match self.has_counting_stack() {
            // The highest bit says so.
            true => self.compare(IntCond::Slt, self.words[STACK], 0),
            false => self.code.icmp(IntCond::Sle, self.words[STACK], self.words[BELOW_INSTANCE]),
        }
    }
}
