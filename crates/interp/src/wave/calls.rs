//! Calls, returns and the stack.
//!
//! Lanes whose indirect call has the same target run it together. Each lane has a stack of its own.

use cranelift_entity::EntityRef;
use wavesmith_ir::{FuncId, Function, Inst, Op, Passing, Value};

use super::{Frame, Group, LANE_SPACING, Progress, SLOT_GAP, Wave, lanes_of};
use crate::{Fault, Scalar};

const MAX_CALL_DEPTH: usize = 1024;
const MAX_STACK_BYTES: u64 = 1 << 21;

impl<'a> Wave<'a> {
    /// Enters the target of the first active lane. The others wait for their turn.
    pub(super) fn call_indirect(&mut self, group: &Group<'a>, inst: Inst, like: FuncId) -> Result<(), Fault> {
        let (args, mut together) = (self.frame.func.args(inst), 0);
        let target = self.get(args[0], self.frame.active.trailing_zeros() as usize).bits;
        for lane in lanes_of(self.frame.active) {
            together |= u64::from(self.known(args[0], lane, "the target of a call")? == target) << lane;
        }
        let functions = &group.program.module.functions;
        let callee = group.program.function_at(target);
        let callee = callee.filter(|&callee| is_called_alike(&functions[callee], &functions[like]));
        self.frame.yet_to_call = self.frame.active & !together;
        self.frame.active = together;
        self.start_call(group, callee.ok_or(Fault::WildCall(target))?, &args[1..])
    }

    pub(super) fn start_call(&mut self, group: &Group<'a>, id: FuncId, args: &[Value]) -> Result<(), Fault> {
        let callee = &group.program.module.functions[id];
        if !callee.linkage.has_body() {
            return Err(Fault::NotModelled("a call to an undefined function"));
        } else if self.callers.len() == MAX_CALL_DEPTH {
            return Err(Fault::CallDepth);
        }
        let first = self.frame.active.trailing_zeros() as usize;
        for (&arg, _) in args.iter().zip(&callee.signature.passing).filter(|it| *it.1 == Passing::Scalar) {
            if lanes_of(self.frame.active).any(|lane| self.get(arg, lane) != self.get(arg, first)) {
                return Err(Fault::Unspecified("a scalar argument that differs by lane"));
            }
        }
        let start = self.frame.tops.iter().copied().max().unwrap_or(self.frame.stack.end);
        let mut frame = Frame::new(group.program, id, self.size, self.frame.active, start);
        for (param, &arg) in callee[Function::ENTRY].params.iter().zip(args) {
            frame.values[param.index() * self.size..][..self.size].copy_from_slice(self.lanes(arg));
        }
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        self.reserve_slots();
        Ok(())
    }

    pub(super) fn finish_call(&mut self) -> Progress {
        let Some(caller) = self.callers.pop() else { return Progress::Ended };
        let callee = std::mem::replace(&mut self.frame, caller);
        if !callee.slots.is_empty() || !callee.tops.is_empty() {
            lanes_of(self.frame.active).for_each(|lane| self.release_from(lane, callee.stack.start));
        }
        let Frame { func, block, next, .. } = self.frame;
        for (result, returned) in func.results(func[block].insts[next - 1]).zip(&callee.returned) {
            lanes_of(callee.finished).for_each(|lane| self.set(result, lane, returned[lane]));
        }
        let frame = &mut self.frame;
        frame.back_from_call |= callee.finished;
        frame.active = std::mem::take(&mut frame.yet_to_call);
        match frame.active {
            0 => frame.active = std::mem::take(&mut frame.back_from_call),
            _ => frame.next -= 1,
        }
        Progress::Running
    }

    pub(super) fn reserve_slots(&mut self) {
        for lane in lanes_of(self.frame.active) {
            for (slot, address) in self.frame.func.slots.values().zip(&self.frame.slots) {
                self.private.reserve(lane as u64 * LANE_SPACING + address, slot.size as usize);
            }
        }
    }

    pub(super) fn use_stack(&mut self, inst: Inst) -> Result<(), Fault> {
        let func = self.frame.func;
        self.frame.tops.resize(self.size, self.frame.stack.end);
        for lane in lanes_of(self.frame.active) {
            let top = self.frame.tops[lane];
            match func[inst].op {
                Op::StackAlloc(align_log2) => {
                    let bytes = self.known(func.args(inst)[0], lane, "the size of an allocation")?;
                    let address = (top + SLOT_GAP).next_multiple_of(1 << align_log2);
                    if address + bytes > MAX_STACK_BYTES {
                        return Err(Fault::StackOverflow);
                    }
                    self.private.reserve(lane as u64 * LANE_SPACING + address, bytes as usize);
                    self.frame.tops[lane] = address + bytes + 1;
                    self.set(func.result(inst), lane, Scalar::exact(address));
                }
                Op::StackSave => self.set(func.result(inst), lane, Scalar::exact(top)),
                _ => {
                    let mark = self.known(func.args(inst)[0], lane, "the mark of a stack")?;
                    if !(self.frame.stack.end..=top).contains(&mark) {
                        return Err(Fault::Unspecified("a stack after a restore without its save"));
                    }
                    self.release_from(lane, mark);
                    self.frame.tops[lane] = mark;
                }
            }
        }
        Ok(())
    }

    fn release_from(&mut self, lane: usize, start: u64) {
        let base = lane as u64 * LANE_SPACING;
        self.private.release(base + start..base + LANE_SPACING);
    }

    fn known(&self, value: Value, lane: usize, what: &'static str) -> Result<u64, Fault> {
        self.get(value, lane).known().ok_or(Fault::Unspecified(what))
    }
}

fn is_called_alike(one: &Function, other: &Function) -> bool {
    let params = |func: &Function| -> Vec<_> {
        let passing = func.signature.passing.iter().copied().chain(std::iter::repeat(Passing::Vector));
        func[Function::ENTRY].params.iter().map(|&param| func.ty(param)).zip(passing).collect()
    };
    one.signature.convention == other.signature.convention
        && one.signature.returns == other.signature.returns
        && params(one) == params(other)
}
