//! Calls and returns, the dynamic stack, and what a callee reads of the launch.

use wavesmith_ir::op::{Access, Bank, IntCond, Space, SystemValue};
use wavesmith_ir::{Convention, Flags, Op, Passing, Type, Value};

use super::callees::{Family, TABLE_LENGTH};
use super::memory::LOCAL_BYTES;
use super::{Class, PINNED, Writer};

/// Bounds the instructions that the calls of one function run.
const MAX_WORK: u32 = 20_000;

impl Writer<'_> {
    pub(super) fn call(&mut self) {
        let Some(family) = self.shared.rng.choice(&self.shared.families).cloned() else { return };
        if let Some(results) = self.call_earlier(&family, false) {
            self.consume_results(results, &family);
        }
    }

    pub(super) fn return_from_function(&mut self, classes: &[Class]) {
        let alike: Vec<_> = self.shared.families.iter().filter(|family| family.returns == classes).collect();
        let family =
            self.shared.rng.choice(alike).cloned().filter(|_| self.shared.keeps_calls && self.chance(60));
        let values = family.and_then(|family| self.call_earlier(&family, true));
        let values = values.unwrap_or_else(|| self.expressions(classes));
        self.code.ret(&values);
    }

    /// Calls the function's own family, if it may and fuel is left.
    pub(super) fn recurse(&mut self) {
        let Some((family, fuel)) = self.recursion.clone() else { return };
        let (has_fuel, less) = self.burn(fuel);
        self.when(has_fuel, |writer| {
            if let Some(results) = writer.call_member(&family, Some(less), false) {
                writer.consume_results(results, &family);
            }
        });
    }

    /// Likewise as a tail call, which ends the function.
    pub(super) fn return_by_recursion(&mut self) {
        let Some((family, fuel)) = self.recursion.clone() else { return };
        let (has_fuel, less) = self.burn(fuel);
        let [deeper, done] = self.branch(has_fuel);
        self.meet(&[deeper]);
        let values =
            self.call_member(&family, Some(less), true).unwrap_or_else(|| self.expressions(&family.returns));
        self.code.ret(&values);
        self.meet(&[done]);
        self.return_from_function(&family.returns);
    }

    fn burn(&mut self, fuel: Value) -> (Value, Value) {
        self.at(PINNED, |writer| {
            (writer.code.op_imm(Op::ICmp(IntCond::Ne), fuel, 0), writer.code.op_imm(Op::ISub, fuel, 1))
        })
    }

    fn expressions(&mut self, classes: &[Class]) -> Vec<Value> {
        classes.iter().map(|&class| self.expression(class, u32::from(classes.len() < 8))).collect()
    }

    fn consume_results(&mut self, results: Vec<Value>, family: &Family) {
        results.into_iter().zip(&family.returns).for_each(|(value, &class)| self.consume(value, class));
    }

    fn call_earlier(&mut self, family: &Family, is_last: bool) -> Option<Vec<Value>> {
        let work = self.work_of_calls + self.context.repeats * family.work;
        if family.is_convergent && self.context.unconverged
            || family.needs_lockstep && !self.context.lockstep
            || self.is_graphics_function() && family.convention != Convention::GraphicsFunction
            || work > MAX_WORK
        {
            return None;
        }
        self.work_of_calls = work;
        let fuel = family.has_fuel.then(|| {
            let uniform = self.chance(30);
            self.trip_bound(uniform, false)
        });
        self.call_member(family, fuel, is_last)
    }

    fn call_member(&mut self, family: &Family, fuel: Option<Value>, is_last: bool) -> Option<Vec<Value>> {
        let lent = match self.borrowed {
            _ if !family.borrows => None,
            Some(borrowed) if is_last => Some(borrowed),
            _ => Some(self.private_memory()?.0),
        };
        let variables = self.pass_variables(&family.variables)?;
        let (op, target) = self.target(family);
        let mut args = Vec::from_iter(target);
        args.extend(family.anchors.iter().flat_map(|_| self.anchors.values()));
        args.extend(variables.into_iter().chain(fuel).chain(lent));
        for &(class, passing) in &family.params {
            args.push(match passing {
                // A variable that was uniform may have become divergent.
                Passing::Scalar if self.chance(20) => self.constant(class),
                Passing::Scalar => self.uniformly(true, |writer| writer.fresh(class)),
                _ => self.expression(class, u32::from(family.params.len() < 8)),
            });
        }
        let spares_frame = self.shared.keeps_calls && lent.is_none_or(|lent| Some(lent) == self.borrowed);
        let flags = if spares_frame && (is_last || self.chance(30)) { Flags::TAIL } else { Flags::empty() };
        let types: Vec<Type> = family.returns.iter().map(|class| class.ty()).collect();
        Some(self.code.inst(op, flags, &args, &types).collect())
    }

    fn target(&mut self, family: &Family) -> (Op, Option<Value>) {
        let Some((prototype, table)) = family.indirect.filter(|_| self.chance(80)) else {
            return (Op::Call(self.pick(&family.members)), None);
        };
        let (uniform, is_from_table) = (family.needs_lockstep || self.chance(30), self.chance(50));
        let address = self.uniformly(uniform, |writer| {
            if !is_from_table {
                let condition = writer.opaque_condition(50);
                let [one, other] = [(); 2].map(|()| Op::FunctionAddr(writer.pick(&family.members)));
                let [one, other] = [one, other].map(|address| writer.code.op(address, &[]));
                return writer.code.select(condition, one, other);
            }
            let choice = writer.trip_bound(uniform, family.needs_lockstep);
            writer.at(PINNED, |writer| {
                let index = writer.code.op_imm(Op::And, choice, (TABLE_LENGTH - 1).into());
                let offset = writer.code.op_imm(Op::Shl, index, 3);
                let table = writer.code.typed(Op::GlobalAddr(table), Type::B64, &[]);
                let entry = writer.advanced(table, offset);
                writer.code.load(Access::new(Space::Constant, 8), Type::B64, entry)
            })
        });
        (Op::CallIndirect(prototype), Some(address))
    }

    pub(super) fn is_graphics_function(&self) -> bool {
        self.code.func.signature.convention == Convention::GraphicsFunction
    }

    /// Statements that have a block of the stack, whose size may differ by lane.
    pub(super) fn with_stack_block(&mut self, room: u32) {
        let (uniform, align_log2) = (self.chance(40), self.pick(&[4, 4, 4, 5, 8]));
        let mark = (self.context.repeats > 6 || self.chance(50)).then(|| self.code.op(Op::StackSave, &[]));
        let word = self.uniformly(uniform, |writer| writer.word(0));
        let (start, block) = self.at(PINNED, |writer| {
            let extra = writer.code.op_imm(Op::And, word, 0x70);
            let bytes = writer.code.op_imm(Op::IAdd, extra, LOCAL_BYTES.into());
            let start = writer.code.op(Op::StackAlloc(align_log2), &[bytes]);
            (start, if writer.chance(50) { start } else { writer.advanced(start, extra) })
        });
        if align_log2 > 4 {
            let hidden = self.code.op(Op::Opaque(Bank::Any), &[start]);
            let low_bits = self.code.op_imm(Op::And, hidden, (1 << align_log2) - 1);
            self.consume(low_bits, Class::WORD);
        }
        self.fill(Space::Private, block, LOCAL_BYTES);
        self.stack_blocks.push(block);
        self.context.depth += 1;
        let size = self.below(room);
        self.statements(size / 2);
        self.call();
        self.statements(size / 2);
        self.context.depth -= 1;
        self.stack_blocks.pop();
        let load = Op::Load(Access::new(Space::Private, 16));
        for word in self.code.inst(load, Flags::empty(), &[block], &[Type::B32; LOCAL_BYTES as usize / 4]) {
            if self.chance(40) {
                self.consume(word, Class::WORD);
            }
        }
        mark.into_iter().for_each(|mark| self.code.effect(Op::StackRestore, &[mark]));
    }

    /// Reads a count or a size, which both the hidden arguments and the dispatch packet have at these offsets.
    pub(super) fn read_launch_size(&mut self) {
        if self.is_graphics_function() || !self.shared.is_kernel() {
            return;
        }
        let (block, offset) =
            (self.pick(&[SystemValue::HiddenArgPtr, SystemValue::DispatchPtr]), self.pick(&[4, 12]));
        let address = self.at(PINNED, |writer| {
            let block = writer.code.op(Op::System(block), &[]);
            writer.advanced_by(block, offset)
        });
        let value = self.code.load(Access::new(Space::Constant, 4), Type::B32, address);
        self.consume(value, Class::WORD);
    }
}
